//! Douglas and Rachford's splitting between the bodies and the constraints, which needs no M⁻¹.
//!
//! With a penalty ρ for each row, the iterate is z = γ − ρDᵀv. An iteration finds the impulses γ = T(z − ρb) that
//! the laws allow, solves (M + DρDᵀ)v = k + D(2γ − z), and sets z to γ − ρDᵀv. This is Siconos's global ADMM with
//! Alart and Curnier's map for T, under Anderson's acceleration.
//!
//! Where that matrix would fill in, each body gets a z of its own for its *piece* of a constraint. The matrix then
//! couples no two bodies, as in Daviet's "Simple and Scalable Frictional Contacts for Thin Nodal Objects".
//!
//! The vectors here are divided by √ρ.

mod anderson;
mod laws;
mod matrix;
mod penalties;
mod pieces;

use anderson::Anderson;
use ccp_core::Model;
use ccp_core::cholesky::{Breakdown, vectorized};
use ccp_core::norm::length_of;
use laws::ScaledLaws;
use matrix::BodyStep;
use penalties::Penalties;
use pieces::{Pieces, Posed};

use crate::driver::{Method, ProgressTracker, Step, Task};
use crate::error::SolveError;
use crate::unresisted;

/// The residual that goes with a relative step of 1, until the driver has measured one.
const RESIDUAL_PER_STEP: f64 = 0.5;
/// The share of z that counts beside the impulses as the size of the iterate.
const SHARE_OF_MOTION: f64 = 1e-3;
/// A relative step below this is all rounding.
const ROUNDED_STEP: f64 = 4.0 * f64::EPSILON;
/// The method ends once its step has not halved in this share of its iterations, and in as many more as read so
/// many entries of the factor, within these bounds.
const IDLE_SHARE: f64 = 0.25;
const IDLE_ENTRIES: usize = 100_000_000;
const IDLE_ITERATIONS: [usize; 2] = [400, 3000];
/// The fewest iterations before the penalties are reviewed, and the growth of that wait with each revision.
const FIRST_REVIEW: f64 = 15.0;
const REVIEW_GROWTH: f64 = 1.4;
/// A revision about halves the iterations that are left. It is made if those cost this many factorizations.
const WORTHWHILE: f64 = 3.0;
/// For [`Refactor::Stalled`], the iterations before the first review, and those that must be left.
const STALLED: [f64; 2] = [200.0, 1000.0];
/// Its wait after a revision: so many iterations, and this share of all.
const STALLED_WAIT: [f64; 2] = [50.0, 0.1];

/// Which matrix is factored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum Matrix {
    #[default]
    Cheaper,
    Whole,
    Bodies,
}

/// When the penalties are revised, which takes a new factorization.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum Refactor {
    Never,
    #[default]
    Stalled,
    /// Whenever that looks cheaper than iterating on.
    Early,
}

pub(crate) struct Splitting<'a> {
    task: &'a Task,
    posed: Posed<'a>,
    pieces: Pieces,
    penalties: Penalties,
    bodies: BodyStep,
    laws: ScaledLaws,
    anderson: Anderson,
    refactor: Refactor,
    /// The impulses of the rows that are no part of the splitting.
    given: Vec<Option<f64>>,
    /// √ρ for each piece's row and for each row of the problem, and the second over the first.
    piece_roots: Vec<f64>,
    roots: Vec<f64>,
    shares: Vec<f64>,
    z: Vec<f64>,
    /// Of the last iteration: the argument of T, its value, 2γ − z, and the step in z.
    trial: Vec<f64>,
    x: Vec<f64>,
    loads: Vec<f64>,
    step: Vec<f64>,
    is_factored: bool,
    iterations: usize,
    progress: ProgressTracker,
    /// The iteration of the last review and the relative step then, and the wait for the next.
    reviewed: (usize, f64),
    wait: f64,
    is_revision_due: bool,
    /// Those of the factor that an iteration reads.
    entries: usize,
}

impl<'a> Splitting<'a> {
    /// `given` is empty, or has the impulses of whole islands that are solved already.
    pub(crate) fn new(
        task: &'a Task,
        (matrix, refactor): (Matrix, Refactor),
        given: Vec<Option<f64>>,
    ) -> Result<Self, SolveError> {
        let (problem, refuse) =
            (task.problem(), |cause: &str| SolveError::Unsupported(format!("splitting {cause}")));
        let posed = Posed::new(problem, &given)
            .ok_or_else(|| refuse("needs M and D, but this problem has only N; try auto"))?;
        let (pieces, is_whole, bodies) = BodyStep::plan(task, &posed, matrix).ok_or_else(|| {
            refuse("needs a factorization that does not fit in memory; apgd needs only that of M")
        })?;
        let (columns, rows) = (vec![0.0; pieces.rows.len()], vec![0.0; problem.rows()]);
        let first_review = if refactor == Refactor::Early { FIRST_REVIEW } else { STALLED[0] };
        let mut method = Self {
            task,
            penalties: Penalties::new(problem, &posed.members, &pieces, is_whole),
            wait: first_review.max(bodies.iterations_per_factorization()),
            entries: bodies.entries(),
            posed,
            pieces,
            bodies,
            laws: ScaledLaws::default(),
            anderson: Anderson::default(),
            refactor,
            given,
            piece_roots: Vec::new(),
            roots: Vec::new(),
            shares: Vec::new(),
            z: columns.clone(),
            trial: rows.clone(),
            x: rows,
            loads: columns.clone(),
            step: columns,
            is_factored: false,
            iterations: 0,
            progress: ProgressTracker::new(0.5, f64::INFINITY),
            reviewed: (0, 1.0),
            is_revision_due: false,
        };
        method.set_penalties();
        // A loaded row starts at rest, and any other with its bodies at rest.
        let (start, b) = (task.start(), method.posed.b);
        method
            .x
            .iter_mut()
            .zip(start)
            .zip(&method.roots)
            .for_each(|((x, impulse), root)| *x = impulse / root);
        for ((z, &row), root) in method.z.iter_mut().zip(&method.pieces.rows).zip(&method.piece_roots) {
            let (impulse, row) = (start[row as usize], row as usize);
            let closing = b[row] + method.posed.compliance[row] * impulse;
            *z = if impulse == 0.0 { 0.0 } else { (impulse + method.roots[row].powi(2) * closing) / root };
        }
        Ok(method)
    }

    fn set_penalties(&mut self) {
        let Self { posed, pieces, .. } = self;
        self.piece_roots = self.penalties.roots(pieces);
        let softness = pieces.summed(self.piece_roots.iter().map(|root| root.powi(-2)), posed.b.len());
        let root = |(own, compliance): (&f64, &f64)| {
            if *own > 0.0 { (own + compliance).sqrt().recip() } else { 1.0 }
        };
        self.roots = softness.iter().zip(&posed.compliance).map(root).collect();
        self.shares = pieces
            .rows
            .iter()
            .zip(&self.piece_roots)
            .map(|(&row, own)| self.roots[row as usize] / own)
            .collect();
        self.laws = ScaledLaws::new(self.task.problem().cones(), &posed.members, &self.roots);
        self.is_factored = false;
    }

    /// Factors, or says how the method ends.
    fn factor(&mut self) -> Option<Step> {
        let problem = self.task.problem();
        match self.bodies.factor(self.task, &self.posed, &self.pieces, &self.piece_roots) {
            Err(Breakdown::Stopped) => Some(Step::OutOfTime),
            Err(Breakdown::Indefinite(_)) => Some(Step::Finished),
            Ok(()) => {
                self.is_factored = true;
                let is_first = self.iterations == 0 && problem.free_motions() > 0;
                let rows =
                    is_first.then(|| unresisted::moving_rows(problem, self.bodies.cholesky())).flatten();
                rows.map(|rows| Step::Failed(unresisted::error(&rows)))
            }
        }
    }

    /// The constraints' half of an iteration.
    fn apply_laws(&mut self) {
        let Self { trial, x, z, loads, shares, pieces, .. } = self;
        trial.iter_mut().zip(&self.roots).zip(self.posed.b).for_each(|((trial, root), b)| *trial = -root * b);
        pieces
            .rows
            .iter()
            .zip(&*shares)
            .zip(&*z)
            .for_each(|((&row, share), z)| trial[row as usize] += share * z);
        x.copy_from_slice(trial);
        self.laws.map(self.task.model() == Model::Coulomb, x);
        for (((load, &row), share), z) in loads.iter_mut().zip(&pieces.rows).zip(&*shares).zip(&*z) {
            *load = 2.0 * share * x[row as usize] - z;
        }
    }

    /// Whether revising the penalties looks worth a factorization.
    fn review(&mut self, relative: f64) -> bool {
        let (since, before) = self.reviewed;
        if self.refactor == Refactor::Never || ((self.iterations - since) as f64) < self.wait {
            return false;
        }
        self.reviewed = (self.iterations, relative);
        let rate = ((before / relative).ln() / (self.iterations - since) as f64).max(0.0);
        let to_go = (relative / self.task.tolerance().max(ROUNDED_STEP)).ln().max(1.0) / rate;
        let least = if self.refactor == Refactor::Early { FIRST_REVIEW } else { STALLED[1] };
        to_go > least + WORTHWHILE * self.bodies.iterations_per_factorization()
    }

    /// Changes the penalties, and keeps γ and each piece's velocity.
    fn revise(&mut self) {
        self.apply_laws();
        let impulses: Vec<f64> = self.x.iter().zip(&self.roots).map(|(x, root)| x * root).collect();
        let velocities: Vec<f64> = self
            .x
            .iter()
            .zip(&self.trial)
            .zip(&self.roots)
            .map(|((x, trial), root)| (x - trial) / root)
            .collect();
        self.penalties.revise(&self.posed.members, &impulses, &velocities);
        let old_roots = std::mem::take(&mut self.piece_roots);
        self.set_penalties();
        for (((z, &row), new), old) in
            self.z.iter_mut().zip(&self.pieces.rows).zip(&self.piece_roots).zip(old_roots)
        {
            let impulse = impulses[row as usize];
            *z = impulse / new - new / old * (impulse / old - *z);
        }
        self.x.iter_mut().zip(impulses).zip(&self.roots).for_each(|((x, impulse), root)| *x = impulse / root);
        self.anderson.restart();
        let wait = if self.refactor == Refactor::Early {
            REVIEW_GROWTH * self.wait
        } else {
            STALLED_WAIT[0] + STALLED_WAIT[1] * self.iterations as f64
        };
        self.wait = wait.max(self.bodies.iterations_per_factorization());
    }
}

impl Method for Splitting<'_> {
    fn step(&mut self) -> Step {
        if std::mem::take(&mut self.is_revision_due) {
            self.revise();
        }
        if let Some(ending) = (!self.is_factored).then(|| self.factor()).flatten() {
            return ending;
        }
        self.apply_laws();
        self.bodies.respond(&self.pieces, &self.piece_roots, &self.loads, &mut self.step);
        self.task.machine.tally.product();
        // γ − ρDᵀv − z, where 2γ − z is the load.
        self.step
            .iter_mut()
            .zip(&self.loads)
            .zip(&self.z)
            .for_each(|((step, load), z)| *step = 0.5 * (load - z) - *step);
        let step = length_of(&self.step);
        let relative = if step == 0.0 {
            0.0
        } else {
            step / (length_of(&self.x) + SHARE_OF_MOTION * length_of(&self.z)).max(step)
        };
        vectorized(
            #[inline(always)]
            || self.anderson.advance(&mut self.z, &self.step, step),
        );
        self.iterations += 1;
        self.progress.record(self.iterations, step);
        self.is_revision_due = self.review(relative);
        let least_idle = (IDLE_ENTRIES / self.entries.max(1)).clamp(IDLE_ITERATIONS[0], IDLE_ITERATIONS[1]);
        let is_idle = self.progress.idle() as f64 > least_idle as f64 + IDLE_SHARE * self.iterations as f64;
        if self.task.tolerance() > 0.0 && (is_idle || relative < ROUNDED_STEP) {
            return Step::Finished;
        }
        // The driver takes the first estimate to go with the residual of the start.
        Step::Estimated(if self.iterations == 1 {
            self.task.start_evaluation.residual()
        } else {
            RESIDUAL_PER_STEP * relative
        })
    }

    fn impulses(&mut self, out: &mut [f64]) {
        out.iter_mut().zip(&self.x).zip(&self.roots).for_each(|((out, x), root)| *out = x * root);
        out.iter_mut().zip(&self.given).for_each(|(out, given)| *out = given.unwrap_or(*out));
    }

    fn velocities(&mut self) -> Option<Vec<f64>> {
        let (dofs, is_ready) = (self.task.problem().k()?.len(), self.is_factored && self.iterations > 0);
        let mut velocities = is_ready
            .then(|| self.bodies.velocities(&self.posed, &self.pieces, &self.piece_roots, &self.loads))?;
        velocities.truncate(dofs);
        Some(velocities)
    }

    /// The method watches its own progress.
    fn patience(&self) -> usize {
        usize::MAX
    }
}
