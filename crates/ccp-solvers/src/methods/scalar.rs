//! Accelerated projected gradients on the scalar operator.

use crate::settings::require;
use crate::{Method, SolveError, Solver, Step, Task};

pub(super) struct Scalar;

struct Run<'a>(&'a Task, Vec<f64>, Vec<f64>, f64, f64);

impl Solver for Scalar {
    fn name(&self) -> String {
        "auto".into()
    }

    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        let largest = task.problem().summary().largest_eigenvalue.unwrap_or(1.0);
        require("auto", "step", largest, 0.0.., "positive")?;
        Ok(Box::new(Run(task, task.start().to_vec(), task.start().to_vec(), 0.9 / largest, 0.0)))
    }
}

impl Method for Run<'_> {
    fn step(&mut self) -> Step {
        let Self(task, x, y, step, age) = self;
        let mut next = task.problem().constraint_velocities(y);
        if task.model() == ccp_core::Model::Coulomb {
            task.problem().cones().add_coulomb_term(&mut next);
        }
        next.iter_mut().zip(&*y).for_each(|(u, y)| *u = y - *step * *u);
        task.problem().cones().project(&mut next);
        let uphill: f64 = (0..x.len()).map(|i| (y[i] - next[i]) * (next[i] - x[i])).sum();
        *age = if uphill > 0.0 { 0.0 } else { *age + 1.0 };
        (0..x.len()).for_each(|i| y[i] = next[i] + *age / (*age + 3.0) * (next[i] - x[i]));
        *x = next;
        Step::Iterated
    }

    fn impulses(&mut self, out: &mut [f64]) {
        out.copy_from_slice(&self.1);
    }
}
