//! Every choice that `auto` makes. `plan` says what it does with a problem, and `tuning` has the numbers.

mod cost;
mod device;
mod factoring;
mod inner;
mod island;
mod islands;
mod plan;
mod proximal;
mod running;
mod schedule;
mod soft;
mod stage;
mod tuning;

use ccp_core::Form;

pub(crate) use islands::modelled_costs;
pub(crate) use plan::suits_dense_path;
pub(crate) use soft::start_after_opening;

use crate::driver::{Method, Task};
use crate::engine::velocities::{self, Role};
use crate::error::SolveError;

pub(crate) const OPENING: Role = Role { allowance: plan::opening_allowance, next: Some(start_after_opening) };

pub(crate) fn start(task: &Task) -> Result<Box<dyn Method + '_>, SolveError> {
    if task.form() == Some(Form::Dual) || task.is_on_gpu() {
        islands::start_stages(task)
    } else {
        velocities::start(task, OPENING)
    }
}
