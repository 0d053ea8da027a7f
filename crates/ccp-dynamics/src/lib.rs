//! A rigid-body time stepper that produces frictional contact problems.
//!
//! A [`Scene`] is a built-in one or a file. A [`Simulation`] advances it in steps that it divides
//! until they meet its accuracy, and hands each [`Problem`](ccp_core::Problem) to a solver.
//!
//! ```
//! use ccp_dynamics::{Scene, Simulation};
//!
//! let scene = Scene::open("ball-on-plane", &[("speed", "2"), ("duration", "0.5")])?;
//! let mut simulation = Simulation::new(&scene)?;
//! let last = simulation.run()?.last().unwrap();
//! // A sliding ball ends up rolling at 5/7 of its speed.
//! assert!((last.velocity[0] - 10.0 / 7.0).abs() < 1e-6);
//! # Ok::<(), ccp_dynamics::Error>(())
//! ```
//!
//! A program can build a scene from its fields, and act on it between steps.
//!
//! ```
//! use ccp_dynamics::{Scene, Simulation};
//!
//! let puck = serde_json::json!({"name": "puck", "shape": {"sphere": {"radius": 0.1}}, "mass": 2});
//! let fields = serde_json::json!({"step": 0.01, "duration": 1, "gravity": [0, 0, 0], "bodies": [puck]});
//! let mut simulation = Simulation::new(&Scene::from_fields(fields, &[])?)?;
//! let puck = simulation.body_index("puck")?;
//! while !simulation.is_finished() {
//!     let speed = simulation.velocities()[puck][0];
//!     simulation.set_force(puck, [40.0 * (3.0 - speed), 0.0, 0.0])?;
//!     simulation.step()?;
//! }
//! assert!((simulation.velocities()[puck][0] - 3.0).abs() < 1e-6 && simulation.warnings().is_empty());
//! # Ok::<(), ccp_dynamics::Error>(())
//! ```

mod assemble;
mod body;
mod checkpoint;
mod collision;
mod contact_law;
mod control;
mod crowd;
mod divided;
mod error;
mod events;
mod fill;
mod fixed;
mod forces;
mod geometry;
mod impact;
mod joint;
mod json;
mod lead;
mod length;
mod limits;
mod link;
mod linkage;
mod loops;
mod material;
mod math;
mod monitor;
mod pace;
mod passing;
mod record;
mod redundancy;
mod scene;
mod settings;
mod simulation;
mod sites;
mod solving;
mod spec;
mod spring;
mod stage;
mod standing;
mod stiffness;
mod substep;
mod surface;
mod tally;
mod tumble;
mod warning;
mod world;

pub use body::Body;
pub use error::Error;
pub use forces::{ContactForce, ContactState, Reaction};
pub use record::Record;
pub use scene::Scene;
pub use simulation::{Simulation, Step};
#[doc(hidden)]
pub use surface::Surface;
pub use warning::{Warning, WarningKind};
