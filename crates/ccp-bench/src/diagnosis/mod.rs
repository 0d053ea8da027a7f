//! Where an answer is wrong: which contacts, between which bodies, in which state.

mod bodies;
mod outputs;
mod pictures;
mod spread;
mod state;

use std::ops::Range;

use ccp_core::{Breakup, Constraint, Evaluation, Problem, Residual};

use bodies::Bodies;
pub use spread::Spread;
pub use state::State;

/// One constraint's part of the residual.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Part {
    /// The constraint.
    pub constraint: Constraint,
    /// Its rows in the problem's own order.
    pub rows: Range<usize>,
    /// Its first row in the problem's file, from 0.
    pub file_row: usize,
    /// The residual is the 2-norm of these, or their largest.
    pub residual: f64,
    /// What the answer has it do.
    pub state: State,
    /// The end of its rows of sliding friction, counted from its first. Any further rows resist turning.
    sliding_end: usize,
}

/// Some impulses, judged constraint by constraint.
///
/// ```
/// use ccp_bench::{Diagnosis, State};
/// use ccp_core::{Cones, Problem, Residual, sprs::CsMat};
///
/// let problem = Problem::local(CsMat::eye(6), vec![-1.0, 0.0, 0.0, -1.0, 2.0, 0.0], Cones::new(3, vec![0.5; 2])?)?;
/// let diagnosis = Diagnosis::new(&problem, &[1.0, 0.0, 0.0, 1.0, -0.5, 0.0], Residual::Scaled);
/// let worst = diagnosis.worst().next().unwrap();
/// assert_eq!((worst.constraint.to_string().as_str(), worst.state), ("contact 1", State::Sliding));
/// # Ok::<(), ccp_core::ProblemError>(())
/// ```
#[derive(Debug, Clone)]
pub struct Diagnosis {
    problem: Problem,
    kind: Residual,
    evaluation: Evaluation,
    imbalance: Option<f64>,
    impulses: Vec<f64>,
    velocities: Vec<f64>,
    parts: Vec<Part>,
    /// The parts with any residual, the largest first.
    ranking: Vec<usize>,
    bodies: Bodies,
}

impl Diagnosis {
    /// Judges impulses in the problem's own row order, under its own model.
    ///
    /// # Panics
    /// If there is not one impulse per row.
    pub fn new(problem: &Problem, impulses: &[f64], kind: Residual) -> Self {
        Self::of_pair(problem, None, impulses, kind)
    }

    /// The same with the answer's own body velocities, as [`Problem::evaluate_pair`] takes them.
    pub fn of_pair(
        problem: &Problem,
        body_velocities: Option<&[f64]>,
        impulses: &[f64],
        kind: Residual,
    ) -> Self {
        let Breakup { evaluation, velocities, parts: residuals, imbalance } =
            problem.break_up(body_velocities, impulses, kind);
        let cones = problem.cones();
        let (states, mut parts) = (state::states(problem, impulses, &velocities), Vec::new());
        for (at, ((constraint, rows), law)) in cones.constraints().zip(cones.laws()).enumerate() {
            let file_row = problem.file_rows().map_or(rows.start, |file_rows| file_rows[rows.start]);
            let sliding_end = 1 + law.groups().next().map_or(0, <[f64]>::len);
            parts.push(Part {
                constraint,
                rows,
                file_row,
                residual: residuals[at].1,
                state: states[at],
                sliding_end,
            });
        }
        let mut ranking: Vec<usize> = (0..parts.len()).filter(|&at| parts[at].residual > 0.0).collect();
        ranking.sort_by(|&a, &b| parts[b].residual.total_cmp(&parts[a].residual));
        let (impulses, bodies) = (impulses.to_vec(), Bodies::of(problem));
        Self {
            problem: problem.clone(),
            kind,
            evaluation,
            imbalance,
            impulses,
            velocities,
            parts,
            ranking,
            bodies,
        }
    }

    /// The answer's residual and objective.
    pub fn evaluation(&self) -> Evaluation {
        self.evaluation
    }

    /// The error of Mv = k + Dγ over the forces, where the verdict is on the body velocities too.
    pub fn imbalance(&self) -> Option<f64> {
        self.imbalance
    }

    /// The constraints with any residual, the largest first.
    pub fn worst(&self) -> impl Iterator<Item = &Part> {
        self.ranking.iter().map(|&at| &self.parts[at])
    }

    /// A constraint's impulses and velocities.
    pub fn values(&self, part: &Part) -> (&[f64], &[f64]) {
        (&self.impulses[part.rows.clone()], &self.velocities[part.rows.clone()])
    }

    /// A constraint's two bodies: those that the problem names, or else the rigid bodies that its rows of D
    /// move, numbered from 0. A body that cannot move is then `fixed`.
    pub fn bodies(&self, part: &Part) -> Option<[String; 2]> {
        self.bodies.names(&self.problem, part)
    }

    /// A contact's point, if the problem has them.
    pub fn position(&self, part: &Part) -> Option<[f64; 3]> {
        Some(self.problem.sites()?.positions()?[part.contact()?])
    }

    /// Whether the error sits in a few constraints, unless there is none.
    pub fn spread(&self) -> Option<Spread> {
        Spread::of(self)
    }
}

impl Part {
    fn contact(&self) -> Option<usize> {
        if let Constraint::Contact(contact) = self.constraint { Some(contact) } else { None }
    }
}
