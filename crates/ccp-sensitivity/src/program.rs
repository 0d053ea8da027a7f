//! The self-stresses that can be added to one part of a solution, as a conic program.
//!
//! Its variables are the steps along the directions that span each constraint's face. They are scaled so that
//! √w·γ is at most 1.

use ccp_solvers::{Cancel, Conic, ConicOutcome, SolveError};
use sprs::CsMat;

use crate::algebra::{dot, largest, line};
use crate::point::Point;
use crate::relation::{Kind, friction};
use crate::state::{Axis, Bound, Group, State};

/// An equation may be missed by this times a variable whose square is a cost. Directions of sliding are only as
/// exact as the solution, and would otherwise rule out self-stresses that exist. N squares such errors.
const MOMENTUM_SLACK: f64 = 1e-5;
const VELOCITY_SLACK: f64 = 1e-8;
/// An end beyond this many times the largest impulse would dwarf the others. It counts only if all else is open.
const DISTANT: f64 = 1e9;
/// A minimum that lies this far out may be a ray that Clarabel has missed.
const DOUBTFUL: f64 = 1e5;
/// The steepest descent among the rays counts from this length on, where the cost's largest entry is 1.
const LEAST_RAY: f64 = 1e-3;
const LEAST_CURVATURE: f64 = 1e-8;

/// Impulses by their rows.
type Direction = Vec<(usize, f64)>;

pub(crate) struct Program {
    directions: Vec<Direction>,
    conic: Conic,
    /// The inequalities for the distant ends.
    distant: Vec<(f64, usize, f64)>,
}

/// What adding impulses to a row changes: D's column for each body, and the column of N or of the compliance.
pub(crate) struct Balance<'a> {
    point: &'a Point,
    /// N or the compliance, by columns.
    coupling: Option<CsMat<f64>>,
}

impl<'a> Balance<'a> {
    pub(crate) fn new(point: &'a Point) -> Self {
        Self { point, coupling: point.coupling().map(CsMat::to_csc) }
    }

    pub(crate) fn equations(&self) -> usize {
        self.point.dofs() + self.point.problem.rows()
    }

    /// The equations that a row takes part in. A velocity counts only where `matters` says so.
    pub(crate) fn terms(&self, row: usize, matters: &[bool]) -> impl Iterator<Item = (usize, f64)> {
        let momenta = self.point.problem.d().into_iter().flat_map(move |d| line(d, row));
        let velocities = self.coupling.iter().flat_map(move |matrix| line(matrix, row));
        let velocities = velocities
            .filter(|&(other, _)| matters[other])
            .map(|(other, value)| (self.point.dofs() + other, value));
        momenta.chain(velocities).filter(|&(_, value)| value != 0.0)
    }
}

impl Program {
    /// `matters` says of each row whether its constraint takes part in any self-stress.
    pub(crate) fn new(balance: &Balance, states: &[&State], matters: &[bool]) -> Self {
        let point = balance.point;
        let rows = || states.iter().flat_map(|state| state.rows.clone());
        let size = largest(rows().map(|row| point.impulses[row] * point.mobilities[row].sqrt()));
        let unit = |row: usize| (if size > 0.0 { size } else { 1.0 }) / point.mobilities[row].sqrt();
        let mut program = Self { directions: Vec::new(), conic: Conic::default(), distant: Vec::new() };
        states.iter().for_each(|state| program.add_face(point, state, &unit));

        // Each equation is scaled by the size of its terms, not of their sums, which may be all rounding.
        let mut terms = Vec::new();
        for (variable, direction) in program.directions.iter().enumerate() {
            for &(row, step) in direction {
                let term =
                    |(equation, value): (usize, f64)| (equation, variable, value * step, value * unit(row));
                terms.extend(balance.terms(row, matters).map(term));
            }
        }
        terms.sort_by_key(|term| term.0);
        for (terms, slack) in terms.chunk_by(|a, b| a.0 == b.0).zip(program.directions.len()..) {
            let size = largest(terms.iter().map(|term| term.3));
            let give = if terms[0].0 < point.dofs() { MOMENTUM_SLACK } else { VELOCITY_SLACK };
            program.conic.equation(terms.iter().map(|term| (term.1, term.2 / size)).chain([(slack, give)]));
        }
        program
    }

    fn variable(&mut self, direction: Direction) -> usize {
        self.directions.push(direction);
        self.directions.len() - 1
    }

    fn add_face(&mut self, point: &Point, state: &State, unit: &impl Fn(usize) -> f64) {
        let (least, first, impulses) = (-point.margin, state.rows.start, &point.impulses[state.rows.clone()]);
        let spread = |group: &Group, step: f64, along: &[f64]| -> Direction {
            let rows = group.rows.clone().zip(&group.shape).zip(along);
            rows.map(|((row, shape), entry)| (first + row, step * shape * entry)).collect()
        };
        let sticks = |index: usize| state.room(Bound::Friction(index)) > least;
        // A sliding group's impulse grows with the normal's.
        let normal = state.is_closed(least).then(|| {
            let mut ray = vec![(first, unit(first))];
            for (_, group) in state.acting(least).filter(|&(index, _)| !sticks(index)) {
                let (_, push) = friction(group, state.height(), Kind::Faces, least);
                ray.extend(spread(group, group.slope() * unit(first), &push));
            }
            let normal = self.variable(ray);
            for (room, sign) in [(state.impulse - state.lower, 1.0), (state.upper - state.impulse, -1.0)] {
                match room.max(0.0) / unit(first) {
                    room if room < DISTANT => self.conic.inequality(room, [(normal, sign)]),
                    room => self.distant.extend(room.is_finite().then_some((room, normal, sign))),
                }
            }
            normal
        });
        for (index, group) in state.acting(least) {
            let (x, size) = (group.read(impulses), group.z.len());
            let step = unit(first) * group.lever;
            let radius = group.radius(state.height()) / step;
            let growth =
                |reach: f64| normal.map(|normal| (normal, reach * group.slope() * unit(first) / step));
            // The solution may lie outside by its own error, which must not make the program infeasible.
            let room =
                |Axis { direction, reach }: &Axis| (reach * radius - dot(direction, &x) / step).max(0.0);
            if !sticks(index) {
                let Some(along) = group.axes(&group.z).1.filter(|_| state.room(Bound::Corner(index)) > least)
                else {
                    continue;
                };
                let side = self.variable(spread(group, step, &along.direction));
                for sign in [1.0, -1.0] {
                    let end = Axis {
                        direction: along.direction.iter().map(|entry| sign * entry).collect(),
                        ..along
                    };
                    self.conic.inequality(room(&end), growth(end.reach).into_iter().chain([(side, -sign)]));
                }
                continue;
            }
            let live = (0..size).filter(|&at| group.shape[at] > 0.0);
            let variable =
                |at: usize| self.variable(vec![(first + group.rows.start + at, step * group.shape[at])]);
            let variables: Vec<usize> = live.clone().map(variable).collect();
            let Some((sides, _)) = group.polygon else {
                let head = (radius.max(dot(&x, &x).sqrt() / step), growth(1.0));
                let tail = live.zip(variables).map(|(at, variable)| (x[at] / step, Some((variable, 1.0))));
                self.conic.cone([head].into_iter().chain(tail));
                continue;
            };
            for (side, _) in (0..sides).map(|index| group.side(index as f64)) {
                let terms =
                    variables.iter().zip(&side.direction).map(|(&variable, entry)| (variable, -entry));
                self.conic.inequality(room(&side), terms.chain(growth(side.reach)));
            }
        }
    }

    /// A weighted sum of the impulses, as a weight for each variable.
    pub(crate) fn costs(&self, weights: &[f64]) -> Vec<f64> {
        let cost = |direction: &Direction| direction.iter().map(|&(row, step)| step * weights[row]).sum();
        self.directions.iter().map(cost).collect()
    }

    /// Each variable's squared step. The directions are orthogonal.
    pub(crate) fn squares(&self) -> Vec<f64> {
        self.directions.iter().map(|direction| direction.iter().map(|(_, step)| step * step).sum()).collect()
    }

    /// The impulses that some steps add.
    pub(crate) fn stress(&self, steps: &[f64]) -> impl Iterator<Item = (usize, f64)> {
        let each = self.directions.iter().zip(steps);
        each.flat_map(|(direction, step)| direction.iter().map(move |&(row, impulse)| (row, step * impulse)))
    }

    /// The steps that minimize Σ ½·squares·step² + costs·step, or a ray along which that falls for ever.
    pub(crate) fn minimize(
        &self,
        squares: &[f64],
        costs: &[f64],
        cancel: Option<&Cancel>,
    ) -> Result<ConicOutcome, SolveError> {
        let (size, variables) =
            (largest(costs.iter().chain(squares).copied()), self.conic.variables().max(costs.len()));
        let (mut p, mut c) = (vec![1.0; variables], vec![0.0; variables]);
        for (at, cost) in costs.iter().enumerate() {
            (p[at], c[at]) = (squares.get(at).map_or(0.0, |square| square / size), cost / size);
        }
        let curved = |least: f64| p.iter().map(|square| square.max(least)).collect::<Vec<_>>();
        let length = |steps: &[f64]| largest(steps[..costs.len()].iter().copied());
        let mut outcome = self.conic.minimize(&p, &c, cancel);
        // Clarabel can lose its way on a program that is unbounded, or flat along a line. These two are neither.
        let is_doubtful = match &outcome {
            Ok(ConicOutcome::Solved(steps)) => length(steps) > DOUBTFUL,
            Ok(ConicOutcome::Unbounded(_)) => false,
            Err(_) => true,
        };
        if is_doubtful
            && squares.is_empty()
            && let Ok(ConicOutcome::Solved(ray)) =
                self.conic.with_offsets_times(0.0).minimize(&curved(1.0), &c, cancel)
            && length(&ray) > LEAST_RAY
        {
            outcome = Ok(ConicOutcome::Unbounded(ray));
        }
        match outcome.or_else(|_| self.conic.minimize(&curved(LEAST_CURVATURE), &c, cancel))? {
            ConicOutcome::Unbounded(_) if !self.distant.is_empty() => self.minimize_far_out(&p, &c, cancel),
            outcome => Ok(outcome),
        }
    }

    /// The same in the unit of the nearest distant end, beside which the solution's own impulses vanish.
    fn minimize_far_out(
        &self,
        p: &[f64],
        c: &[f64],
        cancel: Option<&Cancel>,
    ) -> Result<ConicOutcome, SolveError> {
        let unit = self.distant.iter().map(|end| end.0).fold(f64::INFINITY, f64::min);
        let mut conic = self.conic.with_offsets_times(unit.recip());
        self.distant.iter().for_each(|&(room, normal, sign)| conic.inequality(room / unit, [(normal, sign)]));
        Ok(match conic.minimize(p, c, cancel)? {
            ConicOutcome::Solved(steps) => {
                ConicOutcome::Solved(steps.iter().map(|step| unit * step).collect())
            }
            unbounded => unbounded,
        })
    }
}
