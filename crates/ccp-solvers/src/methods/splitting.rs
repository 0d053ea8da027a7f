//! The splitting between bodies and constraints, as a solver.

use ccp_core::Form;

use crate::engine::splitting::{self, Matrix, Refactor};
use crate::{Capabilities, Method, Settings, SolveError, Solver, Task};

/// Factors M + DρDᵀ once, and then takes one solve with it in each iteration. M may be coupled or singular.
#[derive(Debug, Clone, Default)]
pub struct Splitting {
    matrix: Matrix,
    refactor: Refactor,
}

impl Splitting {
    pub(crate) fn from_settings(settings: &mut Settings) -> Result<Self, SolveError> {
        let matrices = [("cheaper", Matrix::Cheaper), ("whole", Matrix::Whole), ("bodies", Matrix::Bodies)];
        let times = [("never", Refactor::Never), ("stalled", Refactor::Stalled), ("early", Refactor::Early)];
        Ok(Self {
            matrix: settings.choice("matrix", &matrices)?.unwrap_or_default(),
            refactor: settings.choice("refactor", &times)?.unwrap_or_default(),
        })
    }
}

impl Solver for Splitting {
    fn name(&self) -> String {
        "splitting".into()
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default().with_forms(&[Form::Primal]).with_any_law().with_singular_m()
    }

    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        Ok(Box::new(splitting::Splitting::new(task, (self.matrix, self.refactor), Vec::new())?))
    }
}
