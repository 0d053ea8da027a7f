//! The iterations that several solvers share. They work on a scaled system. `auto` runs them one
//! after another on its islands; alone, each is wrapped as a method.

/// Declares `shader_constants`, which gives some of a module's constants in the GPU's language.
macro_rules! share_with_shaders {
    ($($type:ident: $($name:ident),+;)+) => {
        #[cfg(feature = "gpu")]
        pub(crate) fn shader_constants() -> String {
            [$($(format!("const {}: {} = {:?};\n", stringify!($name), stringify!($type), $name)),+),+].concat()
        }
    };
}

mod alone;
pub(crate) mod direct;
pub(crate) mod ipm;
pub(crate) mod momentum;
pub(crate) mod nesterov;
pub(crate) mod newton;
mod readout;
pub(crate) mod smoothed;
pub(crate) mod smoother;
pub(crate) mod splitting;
pub(crate) mod sweeps;
pub(crate) mod velocities;

pub(crate) use alone::{Engine, newton_matrix, run_alone, run_on_products};
pub(crate) use readout::Readout;
