//! The constraints at which a solution has no derivative.

use ccp_core::Constraint;
use ccp_solvers::SolveError;

use crate::algebra::{Side, add, add_product, dot, largest, noise};
use crate::linearization::Linearization;
use crate::point::Point;
use crate::relation::Kind;
use crate::state::{Bound, Rows, State};

/// A constraint takes part in a self-stress if it has this share of it.
const LEAST_SHARE: f64 = 1e-6;
/// The search for a self-stress that takes the impulses off their edges aims this far inside: a share of the
/// largest impulse, and at least some margins.
const AIM: f64 = 1e-5;
const MARGINS_PER_AIM: f64 = 100.0;
/// It has succeeded once all are this share of the way there. If it ends otherwise, those that have not `ARRIVED`
/// are at fault.
const INSIDE: f64 = 0.05;
const ARRIVED: f64 = 0.9;
const MOST_STEPS: usize = 60;
/// It ends early once a step changes the self-stress by this share.
const SETTLED: f64 = 1e-3;

/// The constraints that slide, and take part in a self-stress.
pub(crate) fn sliding_under<'a>(point: &'a Point, stress: &[f64]) -> impl Iterator<Item = &'a State> {
    let share = |state: &State| state.mobility.sqrt() * stress[state.rows.start].abs();
    let least =
        LEAST_SHARE * largest(stress.iter().zip(&point.mobilities).map(|(stress, w)| stress * w.sqrt()));
    point
        .states
        .iter()
        .filter(move |state| share(state) > least && state.sliding(point.margin).next().is_some())
}

/// `linearization` is the point's derivative.
pub(crate) fn find(point: &Point, linearization: &Linearization) -> Result<Vec<Constraint>, SolveError> {
    let mut at_fault: Vec<(&State, Bound)> = point
        .states
        .iter()
        .flat_map(|state| state.edges(point.margin).map(move |bound| (state, bound)))
        .collect();
    let (is_sliding, mut states) = (point.has_sliding(), Vec::new());
    let null = (is_sliding || !at_fault.is_empty()).then(|| linearization.probe(0)).flatten();
    if let Some(null) = null {
        let is_moving = linearization.moves(&null);
        if is_moving || (point.is_relaxed() && bends_apart(point, linearization, &null.impulses)) {
            states.extend(sliding_under(point, &null.impulses));
        }
        if !at_fault.is_empty() {
            let faces = is_moving.then(|| Linearization::new(point, Kind::Faces)).transpose()?;
            keep_unavoidable(&mut at_fault, point, faces.as_ref().unwrap_or(linearization));
        }
    }
    states.extend(at_fault.iter().map(|(state, _)| *state));
    states.sort_by_key(|state| state.rows.start);
    states.dedup_by_key(|state| state.rows.start);
    Ok(states.iter().map(|state| state.name).collect())
}

/// Under the relaxed model a contact lifts off by μ‖u_t‖, which is curved. Whether a random push so lifts the
/// contacts of a self-stress by amounts that do not fit together, so that some must open.
fn bends_apart(point: &Point, linearization: &Linearization, stress: &[f64]) -> bool {
    let (problem, rows) = (&point.problem, stress.len());
    let push: Vec<f64> = (0..rows).map(|row| noise(1, row) / point.mobilities[row].sqrt()).collect();
    let (mut f, mut u) = (vec![0.0; point.dofs()], vec![0.0; rows]);
    problem.d().iter().for_each(|d| add_product(&mut f, 1.0, (d, Side::Plain), &push));
    problem.n().iter().for_each(|n| add_product(&mut u, 1.0, (n, Side::Plain), &push));
    let response = linearization.solve(Side::Plain, &f, &mut u, &[]);
    problem.d().iter().for_each(|d| add_product(&mut u, 1.0, (d, Side::Transposed), &response.velocities));
    point
        .coupling()
        .iter()
        .for_each(|matrix| add_product(&mut u, 1.0, (matrix, Side::Plain), &response.impulses));
    let (mut misfit, mut whole) = (0.0, 0.0);
    for state in sliding_under(point, stress) {
        for group in state.sliding(point.margin).filter(|group| group.polygon.is_none()) {
            let own = &u[state.rows.start + group.rows.start..];
            let change: Rows = group.shape.iter().zip(own).map(|(shape, u)| shape * u).collect();
            let (slip, square) = (dot(&group.velocity, &group.velocity).sqrt(), dot(&change, &change));
            let weight = stress[state.rows.start] * group.slope() / slip;
            misfit += weight * (square - (dot(&change, &group.velocity) / slip).powi(2));
            whole += weight.abs() * (square + LEAST_SHARE * group.mobility);
        }
    }
    misfit.abs() > LEAST_SHARE * whole
}

/// Drops the edges that other impulses with the same velocities avoid: the solver chose those, not the problem.
/// It projects in turn on the self-stresses and inside each bound, with momentum.
fn keep_unavoidable(edges: &mut Vec<(&State, Bound)>, point: &Point, faces: &Linearization) {
    let least_mobility = edges.iter().map(|(state, _)| state.mobility).fold(f64::INFINITY, f64::min);
    let aim =
        (AIM * largest(point.impulses.iter().copied())).max(MARGINS_PER_AIM * point.margin / least_mobility);
    let (mut trial, mut gradient) = (Vec::new(), Vec::new());
    // Moves a self-stress to where this bound has room, and returns the share of that room that it had.
    let mut press = |&(state, bound): &(&State, Bound), stress: &mut [f64], share: f64| {
        let stress = &mut stress[state.rows.clone()];
        point.impulses[state.rows.clone()].clone_into(&mut trial);
        add(&mut trial, 1.0, stress);
        gradient.resize(trial.len(), 0.0);
        let slack = state.slack(bound, &trial, &mut gradient);
        let length = dot(&gradient, &gradient).sqrt();
        let room = if length > 0.0 { slack / length } else { aim };
        if room < aim {
            add(stress, share * (aim - room) / length, &gradient);
        }
        room / aim
    };
    let (mut stress, mut before) = (vec![0.0; point.impulses.len()], vec![0.0; point.impulses.len()]);
    for step in 0..MOST_STEPS {
        let (mut ahead, momentum) = (stress.clone(), step as f64 / (step + 3) as f64);
        add(&mut ahead, momentum, &stress);
        add(&mut ahead, -momentum, &before);
        edges.iter().for_each(|edge| _ = press(edge, &mut ahead, 1.0));
        let Some(next) = faces.project_roughly(&ahead) else { return };
        before = std::mem::replace(&mut stress, next.impulses);
        if edges.iter().all(|edge| press(edge, &mut stress, 0.0) > INSIDE) {
            return edges.clear();
        }
        if largest(stress.iter().zip(&before).map(|(new, old)| new - old))
            < SETTLED * largest(stress.iter().copied())
        {
            break;
        }
    }
    edges.retain(|edge| press(edge, &mut stress, 0.0) < ARRIVED);
}
