//! All the impulses that solve a problem with the velocities of one solution.
//!
//! The velocities fix the face of its set in which each impulse lies. So under either model these are a convex
//! set: the solution's impulses, plus the *self-stresses* that keep them in their faces and move nothing.

use ccp_core::{Groups, Residual, Solution};
use ccp_solvers::{Cancel, ConicOutcome, Options, Registry, SolveError};

use crate::algebra::{add, dot, largest, noise};
use crate::linearization::Linearization;
use crate::point::{Point, check_vector, is_soft};
use crate::program::{Balance, Program};
use crate::relation::Kind;
use crate::state::{Bound, State};

/// Newton's method first takes the solution towards this residual, which tells narrow gaps from closed ones.
const POLISHED: f64 = 1e-12;
const POLISH: &str = "newton:epsilon=1e-6";
const POLISH_STEPS: usize = 12;
/// A row with less than this share of a random self-stress is determined.
const LEAST_SHARE: f64 = 1e-9;
const PROBES: usize = 2;
/// A range narrower than this share of the impulses is the error of the conic solver at a single point.
const LEAST_RANGE: f64 = 1e-4;
/// An impulse within this share of the largest of a bound has reached it.
const REACHED: f64 = 1e-9;
/// A ray that adds less than this share of its largest entry to a row may not add to it at all.
const LEAST_RAY_SHARE: f64 = 1e-4;

/// The least and the greatest sum of the impulses with these weights, among all solutions with the same
/// velocities. Either may be infinite. The solution must have converged.
pub fn impulse_range(solution: &Solution, weights: &[f64]) -> Result<(f64, f64), SolveError> {
    check_vector("weights", weights, (solution.impulses().len(), "row"))?;
    ImpulseSet::new(Point::of(solution)?, None)?.range(weights)
}

/// The impulses of least Euclidean norm among all solutions with the same velocities. Under the relaxed model
/// they are the same from every solver. The solution must have converged.
pub fn least_impulses(solution: &Solution) -> Result<Vec<f64>, SolveError> {
    ImpulseSet::new(Point::of(solution)?, None)?.least()
}

/// The point that Newton's method reaches from this one, if that is more exact. Its proximal steps add no self-stress.
fn polished(point: Point, cancel: Option<Cancel>) -> Result<Point, SolveError> {
    // It would fill in M's factor, or lack one.
    if is_soft(&point.problem) {
        return Ok(point);
    }
    let mut options =
        Options::default().tolerance(POLISHED).residual(Residual::Scaled).max_iterations(POLISH_STEPS);
    (options.warm_start, options.cancel) = (Some(point.impulses.clone()), cancel);
    options.normal_estimate = point.problem.cones().normal_estimate().map(<[f64]>::to_vec);
    let (impulses, velocities) = match Registry::default().parse(POLISH)?.solve(&point.problem, &options) {
        Ok(solution) => (solution.impulses().to_vec(), solution.velocities().map(<[f64]>::to_vec)),
        Err(SolveError::Unsupported(_)) => return Ok(point),
        Err(error) => return Err(error),
    };
    let polished = Point::new(point.problem.clone(), impulses, velocities);
    Ok(if polished.margin < point.margin { polished } else { point })
}

/// Whether impulses in the span of the point's faces keep its bounds, as closely as the point does.
pub(crate) fn is_admissible(point: &Point, impulses: &[f64]) -> bool {
    let mut gradient = Vec::new();
    point.states.iter().all(|state| {
        gradient.resize(state.rows.len(), 0.0);
        let limits = state
            .acting(-point.margin)
            .map(|(index, group)| (Bound::Friction(index), group.lever * group.mobility));
        [(Bound::Lower, state.mobility), (Bound::Upper, state.mobility)].into_iter().chain(limits).all(
            |(bound, speed)| {
                let [before, after] = [&point.impulses, impulses]
                    .map(|all| state.slack(bound, &all[state.rows.clone()], &mut gradient));
                speed * (after - before.min(0.0)) >= -0.01 * point.margin || after == f64::INFINITY
            },
        )
    })
}

/// Whether the set holds more than the point. Its `derivative`, if that is at hand, often tells.
pub(crate) fn is_redundant(point: &Point, derivative: Option<&Linearization>) -> Result<bool, SolveError> {
    let has_edges = point.has_edges();
    match derivative.map(|derivative| derivative.probe(0).map(|null| derivative.moves(&null))) {
        Some(None) => return Ok(false),
        Some(Some(false)) if !has_edges => return Ok(true),
        _ => {}
    }
    let is_inside = Linearization::new(point, Kind::InnerFaces)?.probe(0).is_some();
    if is_inside || !has_edges {
        return Ok(is_inside);
    }
    // Every self-stress moves an impulse that is on an edge, and may have to move one outwards.
    let set = ImpulseSet::unpolished(point.clone(), None)?;
    let weights: Vec<f64> =
        point.mobilities.iter().enumerate().map(|(row, w)| noise(2, row) * w.sqrt()).collect();
    let (least, greatest) = set.range(&weights)?;
    let size = largest(point.impulses.iter().zip(&point.mobilities).map(|(impulse, w)| impulse * w.sqrt()));
    Ok(greatest - least > LEAST_RANGE * if size > 0.0 { size } else { 1.0 })
}

/// Some constraints, by their places, and their self-stresses.
type Part = (Vec<usize>, Program);

/// The set, as a program for each part of the problem that can be stressed by itself.
pub struct ImpulseSet {
    point: Point,
    faces: Linearization,
    parts: Vec<Part>,
    cancel: Option<Cancel>,
}

impl ImpulseSet {
    /// After `cancel`, its methods fail.
    pub fn new(point: Point, cancel: Option<Cancel>) -> Result<Self, SolveError> {
        Self::unpolished(polished(point, cancel.clone())?, cancel)
    }

    /// Whether the set holds more than the point.
    pub fn is_redundant(point: &Point) -> Result<bool, SolveError> {
        is_redundant(point, None)
    }

    fn unpolished(point: Point, cancel: Option<Cancel>) -> Result<Self, SolveError> {
        let (faces, mut matters) =
            (Linearization::new(&point, Kind::Faces)?, vec![false; point.impulses.len()]);
        for null in (0..PROBES).filter_map(|seed| faces.probe(seed)) {
            let least = LEAST_SHARE * faces.size(&null.impulses);
            let has_share = |row: usize| null.impulses[row].abs() * point.mobilities[row].sqrt() > least;
            let stressed = point.states.iter().filter(|state| state.rows.clone().any(has_share));
            stressed.for_each(|state| matters[state.rows.clone()].fill(true));
        }
        let balance = Balance::new(&point);
        let part = |members: Vec<usize>| {
            let states: Vec<&State> = members.iter().map(|&index| &point.states[index]).collect();
            (members, Program::new(&balance, &states, &matters))
        };
        let parts = parts(&point, &balance, &matters).into_iter().map(part).collect();
        Ok(Self { point, faces, parts, cancel })
    }

    /// See [`impulse_range`].
    pub fn range(&self, weights: &[f64]) -> Result<(f64, f64), SolveError> {
        Ok(self.reach(weights)?.map(|end| dot(weights, &self.point.impulses) + end).into())
    }

    /// The same, less the solution's own sum.
    pub fn reach(&self, weights: &[f64]) -> Result<[f64; 2], SolveError> {
        check_vector("weights", weights, (self.point.impulses.len(), "row"))?;
        let mut ends = [0f64; 2];
        // A sum that no self-stress changes, such as all the weight on the ground, needs no program.
        let null = (0..PROBES).filter_map(|seed| self.faces.probe(seed));
        let is_felt = |null: Vec<f64>| {
            let terms = weights.iter().zip(&self.point.mobilities).map(|(weight, w)| weight / w.sqrt());
            dot(weights, &null).abs() > LEAST_SHARE * largest(terms) * self.faces.size(&null)
        };
        let is_undetermined = null.map(|null| null.impulses).any(is_felt);
        for (_, program) in self.parts.iter().filter(|_| is_undetermined) {
            let costs = program.costs(weights);
            for (end, sign) in ends.iter_mut().zip([1.0, -1.0]).filter(|(end, _)| end.is_finite()) {
                if costs.iter().any(|&cost| cost != 0.0) {
                    let signed: Vec<f64> = costs.iter().map(|cost| sign * cost).collect();
                    *end += match program.minimize(&[], &signed, self.cancel.as_ref())? {
                        ConicOutcome::Solved(steps) => sign * dot(&signed, &steps).min(0.0),
                        ConicOutcome::Unbounded(_) => -sign * f64::INFINITY,
                    };
                }
            }
        }
        Ok(ends)
    }

    /// See [`least_impulses`].
    pub fn least(&self) -> Result<Vec<f64>, SolveError> {
        let mut least = self.point.impulses.clone();
        // Without the bounds, the answer is a projection.
        if self.faces.regularized.is_uniform() {
            self.faces
                .project(&self.point.impulses, 0.0)
                .iter()
                .for_each(|stress| add(&mut least, -1.0, &stress.impulses));
            if is_admissible(&self.point, &least) {
                return Ok(least);
            }
            least.clone_from(&self.point.impulses);
        }
        for (_, program) in &self.parts {
            let (squares, costs) = (program.squares(), program.costs(&self.point.impulses));
            if let ConicOutcome::Solved(steps) = program.minimize(&squares, &costs, self.cancel.as_ref())? {
                program.stress(&steps).for_each(|(row, impulse)| least[row] += impulse);
            }
        }
        // The program keeps the balance less exactly than a solve does.
        let velocities = self.point.velocities.clone().filter(|_| is_soft(&self.point.problem));
        let least = Point::new(self.point.problem.clone(), least, velocities);
        Ok(polished(least, self.cancel.clone())?.impulses)
    }

    /// The range of each constraint's first row, but for those that a cancellation came before. `progress` is
    /// called once for each.
    pub fn first_row_ranges(&self, progress: &mut dyn FnMut()) -> Result<Vec<Option<[f64; 2]>>, SolveError> {
        let states = &self.point.states;
        // Every answer is a member of the set, and so widens what is known of all the other ranges.
        let mut reached: Vec<[f64; 2]> = states.iter().map(|state| [state.impulse; 2]).collect();
        let mut ranges: Vec<_> = reached.iter().copied().map(Some).collect();
        self.parts.iter().flat_map(|(members, _)| members).for_each(|&index| ranges[index] = None);
        ranges.iter().flatten().for_each(|_| progress());
        let mut scratch = vec![0.0; self.point.impulses.len()];
        for part in &self.parts {
            let near = REACHED * largest(part.0.iter().map(|&index| states[index].impulse));
            for &index in &part.0 {
                for (side, bound) in [states[index].lower, states[index].upper].into_iter().enumerate() {
                    let is_open = |end: f64| end != bound && (end - bound).abs() > near;
                    if is_open(reached[index][side]) {
                        match self.push(part, (index, [1.0, -1.0][side]), &mut scratch, &mut reached) {
                            Err(_) if self.cancel.as_ref().is_some_and(Cancel::is_cancelled) => {
                                return Ok(ranges);
                            }
                            outcome => outcome?,
                        }
                    }
                    if !is_open(reached[index][side]) {
                        reached[index][side] = bound;
                    }
                }
                ranges[index] = Some(reached[index]);
                progress();
            }
        }
        Ok(ranges)
    }

    /// Minimizes a constraint's first row times a sign, and notes where that takes all of its part. `scratch` is zeros.
    fn push(
        &self,
        (members, program): &Part,
        (index, sign): (usize, f64),
        scratch: &mut [f64],
        reached: &mut [[f64; 2]],
    ) -> Result<(), SolveError> {
        let states = &self.point.states;
        scratch[states[index].rows.start] = sign;
        let costs = program.costs(scratch);
        scratch[states[index].rows.start] = 0.0;
        if costs.iter().all(|&cost| cost == 0.0) {
            return Ok(());
        }
        let (steps, length) = match program.minimize(&[], &costs, self.cancel.as_ref())? {
            ConicOutcome::Solved(steps) => (steps, 1.0),
            ConicOutcome::Unbounded(ray) => (ray, f64::INFINITY),
        };
        program.stress(&steps).for_each(|(row, impulse)| scratch[row] += impulse);
        let least = LEAST_RAY_SHARE * largest(members.iter().map(|&other| scratch[states[other].rows.start]));
        for &other in members {
            let (state, change) = (&states[other], scratch[states[other].rows.start]);
            if length == 1.0 || change.abs() > least || other == index {
                let (end, [low, high]) =
                    ((state.impulse + length * change).clamp(state.lower, state.upper), reached[other]);
                reached[other] = [low.min(end), high.max(end)];
            }
            scratch[state.rows.clone()].fill(0.0);
        }
        Ok(())
    }
}

/// The constraints that matter, in groups that share no equation.
fn parts(point: &Point, balance: &Balance, matters: &[bool]) -> Vec<Vec<usize>> {
    let count = point.states.len();
    let mut groups = Groups::new(count + balance.equations());
    let stressed = point.states.iter().enumerate().filter(|(_, state)| matters[state.rows.start]);
    for (index, state) in stressed.clone() {
        for (equation, _) in state.rows.clone().flat_map(|row| balance.terms(row, matters)) {
            groups.join(index, count + equation);
        }
    }
    let mut members: Vec<(usize, usize)> = stressed.map(|(index, _)| (groups.root(index), index)).collect();
    members.sort_unstable();
    members.chunk_by(|a, b| a.0 == b.0).map(|part| part.iter().map(|member| member.1).collect()).collect()
}
