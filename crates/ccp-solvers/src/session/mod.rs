//! Many solves in a row, as a simulator has them, and many side by side.

mod batch;
mod carry;

use std::fmt;

use ccp_core::{Arrays, Problem, Refiller};

pub use batch::{solve_batch, solve_batch_of_arrays};
use carry::Carry;

use crate::error::SolveError;
use crate::options::Options;
use crate::solver::{Solver, dense};
use crate::{Solution, Status};

/// Solves one step after another. It keeps its memory, the set-up that still holds, and the last
/// impulses as a warm start, while contacts come and go.
///
/// `ids` names each constraint, in the problem's order, with any distinct numbers. A constraint starts from
/// the impulses that its id had in the last step, and a new one from zero. Without ids, each row starts from
/// its last impulse if the number of rows is the same.
///
/// ```
/// use ccp_core::{Arrays, MatrixView, Model};
/// use ccp_solvers::{Auto, Options, Session};
///
/// let mut session = Session::new(Box::new(Auto::default()), Options::default().model(Model::Coulomb));
/// let (unit, mut velocity) = (MatrixView::diagonal(&[1.0; 3]), [0.0, 1.0, 0.0]);
/// for _ in 0..100 {
///     let k = [velocity[0] - 0.1, velocity[1], velocity[2]];
///     let step = Arrays::global(unit, unit, &k, &[0.0; 3]).with_mu(&[0.5]);
///     velocity.copy_from_slice(session.solve_arrays(&step, Some(&[7]))?.velocities().unwrap());
/// }
/// assert!(velocity[1].abs() < 1e-8);
/// # Ok::<(), ccp_solvers::SolveError>(())
/// ```
pub struct Session {
    solver: Box<dyn Solver>,
    options: Options,
    carry: Carry,
    refiller: Refiller,
    /// The last problem that was read from arrays.
    read: Option<Problem>,
    solution: Option<Solution>,
    /// Memory for the session's own warm start, and for one that it is given.
    start: Vec<f64>,
    given: Vec<f64>,
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("solver", &self.solver.name())
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}

impl Session {
    /// A session with any solver. It gets a [`Workspace`](crate::Workspace) unless the options have one.
    pub fn new(solver: Box<dyn Solver>, mut options: Options) -> Self {
        options.workspace.get_or_insert_default();
        let (carry, refiller) = Default::default();
        Self {
            solver,
            options,
            carry,
            refiller,
            read: None,
            solution: None,
            start: Vec::new(),
            given: Vec::new(),
        }
    }

    /// The solver.
    pub fn solver(&self) -> &dyn Solver {
        &*self.solver
    }

    /// The options of the next solve.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Changes the options. A warm start that is set here serves the next solve only, in place of the session's own.
    pub fn options_mut(&mut self) -> &mut Options {
        &mut self.options
    }

    /// Has the next solve start from these impulses, without allocating.
    #[doc(hidden)]
    pub fn start_from(&mut self, impulses: &[f64]) {
        impulses.clone_into(&mut self.given);
        self.options.warm_start = Some(std::mem::take(&mut self.given));
    }

    /// Has the next solve start from zero.
    pub fn reset(&mut self) {
        self.carry.forget();
        self.options.warm_start = None;
    }

    /// The last solve's solution, unless that ended in an error.
    pub fn solution(&self) -> Option<&Solution> {
        self.solution.as_ref()
    }

    /// Solves the next step.
    pub fn solve(&mut self, problem: &Problem, ids: Option<&[u64]>) -> Result<&Solution, SolveError> {
        let given = self.begin();
        self.solve_from(problem, ids, given)
    }

    /// The same, reading the problem from the caller's memory.
    ///
    /// Under `auto` and `velocity-newton`, a global problem of up to 64 degrees of freedom takes the *dense
    /// path*. If its sizes are those of the last step, and that method converges, the call allocates nothing.
    pub fn solve_arrays(&mut self, arrays: &Arrays, ids: Option<&[u64]>) -> Result<&Solution, SolveError> {
        let given = self.begin();
        let problem = self.refiller.build(arrays, self.read.take())?;
        self.read = Some(problem.clone());
        self.solve_from(&problem, ids, given)
    }

    /// Frees the last problem for overwriting, and takes the warm start that was given.
    fn begin(&mut self) -> Option<Vec<f64>> {
        self.solution
            .take()
            .into_iter()
            .for_each(|last| dense::recycle(last, self.options.workspace.as_ref()));
        self.options.warm_start.take()
    }

    fn solve_from(
        &mut self,
        problem: &Problem,
        ids: Option<&[u64]>,
        given: Option<Vec<f64>>,
    ) -> Result<&Solution, SolveError> {
        self.carry.start(problem.cones(), ids, &mut self.start)?;
        let is_given = given.is_some();
        self.options.warm_start = Some(given.unwrap_or_else(|| std::mem::take(&mut self.start)));
        let solution = self.solver.solve(problem, &self.options);
        *(if is_given { &mut self.given } else { &mut self.start }) =
            self.options.warm_start.take().unwrap_or_default();
        let solution = self.solution.insert(solution?);
        match solution.status() {
            // Impulses that have run away would only mislead the next step.
            Status::Infeasible | Status::Diverged => self.carry.forget(),
            _ => self.carry.keep(solution.impulses()),
        }
        Ok(solution)
    }
}
