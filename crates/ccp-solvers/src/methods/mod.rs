//! The built-in methods, one module each.

mod reference;
mod scalar;

pub use reference::reference;

use crate::Registry;

pub(crate) fn register(registry: &mut Registry) {
    registry.register("auto", "The default", |_| Ok(scalar::Scalar));
}
