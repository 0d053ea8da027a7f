//! Setting the velocities' Newton method up, and running it under the driver.

use ccp_core::{Friction, Judge, Model, Problem, Work};

use super::{DEFINITE, Ending, Kind, PROGRESS, Start, State, VelocityNewton};
use crate::driver::{Method, ProgressTracker, Step, Task};
use crate::error::SolveError;
use crate::linear::tiled::Budget;
use crate::support::{Loan, Memory, Spare};

/// What the method may spend on a problem.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Allowance {
    pub(crate) budget: Budget,
    pub(crate) takes_rigid_rows: bool,
    /// The steps without progress that end it, and the steps that do so in any case.
    pub(crate) patience: usize,
    pub(crate) most_steps: usize,
}

impl Allowance {
    /// For how many steps without progress the method goes on after this many.
    pub(crate) fn patience_after(&self, steps: usize) -> usize {
        if steps + 1 >= self.most_steps { 0 } else { self.patience }
    }
}

type Starter = for<'a> fn(&'a Task) -> Result<Box<dyn Method + 'a>, SolveError>;

/// How a solver uses the method.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Role {
    /// `None` passes the method over.
    pub(crate) allowance: fn(&Problem, &Memory) -> Option<Allowance>,
    /// What takes over where it is passed over, does not apply, or is stuck.
    pub(crate) next: Option<Starter>,
}

/// All the memory that the method needs, so that a solve of the last one's size allocates nothing.
#[derive(Debug, Default)]
pub(crate) struct Arena {
    pub(crate) newton: VelocityNewton,
    pub(crate) judge: Judge,
    /// The parts of a solution that is no longer needed.
    pub(crate) solver: String,
    pub(crate) impulses: Vec<f64>,
    pub(crate) velocities: Vec<f64>,
}

impl Spare for Arena {
    fn bytes(&self) -> usize {
        self.newton.bytes()
    }
}

impl VelocityNewton {
    /// Sets the method up, or says what the problem lacks. The judge has been prepared. `residual` is that of the
    /// start, if it is known.
    pub(crate) fn prepare(
        &mut self,
        allowance: Allowance,
        problem: &Problem,
        judge: &mut Judge,
        (impulses, residual): (&[f64], Option<f64>),
    ) -> Result<(), &'static str> {
        let cones = problem.cones();
        (self.warm.is_running, self.warm.steps, self.warm.residual) = (false, 0, None);
        problem.m().ok_or("needs M and D, but this problem has only N")?;
        if !matches!(cones.friction(), Friction::Cone | Friction::None) {
            return Err("takes the friction sets cone and none");
        }
        self.row_compliance.clear();
        match problem.compliance() {
            None => self.row_compliance.resize(problem.rows(), 0.0),
            Some(c)
                if c.nnz() == c.rows()
                    && is_counting(c.indices())
                    && is_counting(c.indptr().raw_storage()) =>
            {
                self.row_compliance.extend(c.data().iter().map(|value| value.max(0.0)));
            }
            Some(c) if c.iter().all(|(&value, (row, column))| row == column || value == 0.0) => {
                self.row_compliance
                    .extend((0..c.rows()).map(|row| c.get(row, row).map_or(0.0, |value| value.max(0.0))));
            }
            Some(_) => return Err("needs a diagonal compliance"),
        }
        let is_definite =
            || self.row_compliance.iter().zip(problem.diagonal()).all(|(c, n)| *c >= DEFINITE * n);
        if !allowance.takes_rigid_rows && !is_definite() {
            return Err("needs a definite compliance");
        }
        if cones.contacts() == 0
            && is_definite()
            && let Some(estimate) = self.pivoting.load(problem, judge, &self.row_compliance, impulses)
        {
            self.state = State::new(Kind::Pivot, estimate);
            return Ok(());
        }
        let residual =
            residual.unwrap_or_else(|| judge.evaluate(problem, impulses, problem.model()).residual());
        self.load_tiles(allowance, problem, judge, (impulses, residual))?;
        self.warm.is_running = self.has_rigid_rows && self.state.kind != Kind::FromRest;
        self.warm.impulses.resize(problem.rows(), 0.0);
        Ok(())
    }

    /// After the method is stuck: starts again from zero if that may help, and says so. `zeros` is overwritten.
    pub(crate) fn start_over(
        &mut self,
        allowance: Allowance,
        problem: &Problem,
        judge: &mut Judge,
        zeros: &mut [f64],
    ) -> bool {
        if !std::mem::take(&mut self.warm.is_running) {
            return false;
        }
        self.laws.collect(&self.best.y, &mut self.warm.impulses);
        (self.warm.steps, self.warm.residual) = (self.state.steps, Some(self.state.best_residual));
        zeros.fill(0.0);
        let residual = judge.evaluate(problem, zeros, problem.model()).residual();
        self.reload(allowance, problem, judge, (zeros, residual))
    }

    /// Goes on after the judge has found these impulses, the best iterate, short of the tolerance. Returns whether the
    /// method is stuck.
    pub(crate) fn go_on(
        &mut self,
        allowance: Allowance,
        problem: &Problem,
        judge: &mut Judge,
        (impulses, residual): (&[f64], f64),
    ) -> bool {
        if self.state.kind != Kind::Pivot {
            return self.correct(judge.constraint_velocities(problem, impulses), residual);
        }
        !self.reload(allowance, problem, judge, (impulses, residual))
    }

    /// Takes another start in the middle of a solve, and says whether it could.
    fn reload(
        &mut self,
        allowance: Allowance,
        problem: &Problem,
        judge: &mut Judge,
        start: (&[f64], f64),
    ) -> bool {
        let (steps, loaded) = (self.state.steps, self.load_tiles(allowance, problem, judge, start));
        self.state.steps = steps;
        self.state.progress = ProgressTracker::new(PROGRESS, f64::INFINITY);
        loaded.is_ok()
    }

    fn load_tiles(
        &mut self,
        allowance: Allowance,
        problem: &Problem,
        judge: &mut Judge,
        (impulses, residual): (&[f64], f64),
    ) -> Result<(), &'static str> {
        let cones = problem.cones();
        let coulomb =
            problem.model() == Model::Coulomb && cones.friction() == Friction::Cone && cones.contacts() > 0;
        // Conjugate gradients need symmetry.
        let budget = Budget { may_iterate: allowance.budget.may_iterate && !coulomb, ..allowance.budget };
        let loaded = self.load(Start { problem, coulomb, judge, impulses, residual }, budget);
        loaded.ok_or(
            "has too little memory for this problem's factor, or over 16,384 bodies; try newton or auto",
        )
    }
}

fn is_counting(values: &[usize]) -> bool {
    values.iter().enumerate().fold(true, |counting, (index, &value)| counting & (index == value))
}

/// The method as far as it has got.
pub(crate) struct Handover {
    pub(crate) arena: Loan<Arena>,
    pub(crate) allowance: Allowance,
    pub(crate) ending: Option<Ending>,
    /// The work of the steps that the driver has not seen, if there are any.
    pub(crate) unreported: Option<Work>,
}

pub(crate) fn start(task: &Task, role: Role) -> Result<Box<dyn Method + '_>, SolveError> {
    let prepare = |allowance| {
        let mut arena = Loan::<Arena>::new(task.options.workspace.as_ref());
        let from = (task.start(), Some(task.start_evaluation.residual()));
        arena.newton.prepare(allowance, task.problem(), &mut task.judge(), from)?;
        Ok(Handover { arena, allowance, ending: None, unreported: None })
    };
    let allowance = (role.allowance)(task.problem(), &task.machine.memory).ok_or("was passed over");
    match (allowance.and_then(prepare), role.next) {
        (Ok(state), _) => Ok(resume(task, role, state)),
        (Err(_), Some(next)) => next(task),
        (Err(cause), None) => Err(SolveError::Unsupported(format!("velocity-newton {cause}"))),
    }
}

pub(crate) fn resume(task: &Task, role: Role, state: Handover) -> Box<dyn Method + '_> {
    Box::new(Running { task, state, next: role.next, successor: None })
}

struct Running<'a> {
    task: &'a Task,
    state: Handover,
    next: Option<Starter>,
    successor: Option<Box<dyn Method + 'a>>,
}

impl Method for Running<'_> {
    fn step(&mut self) -> Step {
        if let Some(successor) = &mut self.successor {
            return successor.step();
        }
        let (task, Handover { arena, allowance, ending, unreported }) = (self.task, &mut self.state);
        if let Some(work) = unreported.take() {
            task.count(work);
            return Step::Estimated(0.0);
        }
        let newton = &mut arena.newton;
        if *ending == Some(Ending::Promising) {
            // The judge has not agreed.
            let (mut impulses, mut judge) = (task.start().to_vec(), task.judge());
            newton.impulses(&mut impulses);
            let residual = judge.evaluate(task.problem(), &impulses, task.problem().model()).residual();
            let is_stuck = newton.go_on(*allowance, task.problem(), &mut judge, (&impulses, residual));
            *ending = is_stuck.then_some(Ending::Stuck);
        }
        if *ending == Some(Ending::Stuck)
            && !newton.start_over(*allowance, task.problem(), &mut task.judge(), &mut task.start().to_vec())
        {
            return match self.next.map(|next| next(task)) {
                Some(Ok(successor)) => self.successor.insert(successor).step(),
                Some(Err(error)) => Step::Failed(error),
                None => Step::Finished,
            };
        }
        *ending = newton.step(task.tolerance(), allowance.patience_after(newton.steps_of_attempt()));
        task.count(newton.work());
        task.show_residual(newton.best_residual());
        // An estimate of 0 has the driver look at once.
        Step::Estimated(if ending.is_some() { 0.0 } else { f64::MAX })
    }

    fn impulses(&mut self, out: &mut [f64]) {
        match &mut self.successor {
            Some(successor) => successor.impulses(out),
            None => self.state.arena.newton.impulses(out),
        }
    }

    fn velocities(&mut self) -> Option<Vec<f64>> {
        self.successor.as_mut()?.velocities()
    }

    fn residual(&mut self) -> Option<f64> {
        self.successor.as_mut()?.residual()
    }

    fn iterations(&self) -> Option<usize> {
        self.successor.is_none().then(|| self.state.arena.newton.steps())
    }

    /// The method watches its own progress.
    fn patience(&self) -> usize {
        self.successor.as_ref().map_or(usize::MAX, |successor| successor.patience())
    }

    fn overwrite_with_running(&mut self, impulses: &mut [f64]) {
        self.successor.iter_mut().for_each(|successor| successor.overwrite_with_running(impulses));
    }

    fn stage(&self) -> &'static str {
        let own = if self.next.is_some() { "velocity-newton" } else { "" };
        self.successor.as_ref().map_or(own, |successor| successor.stage())
    }
}
