//! Signs that a problem was read otherwise than its writer meant. A clear one refuses it, and a faint one is a note.

use std::collections::BTreeMap;

use ccp_core::{Cones, Law, Problem, Residual};
use sprs::{CsMat, CsMatView};

use super::round_contact;
use crate::error::{Result, refuse};

/// A value this much smaller than its contact's largest is zero but for rounding or printing.
const NEGLIGIBLE: f64 = 1e-6;
/// The share of the contacts that must show a sign of their normal row.
const MOST: f64 = 0.9;
/// The sign must be this much rarer in the row that is taken as the normal.
const RARER: f64 = 0.75;
/// Under 1 in 250 problems with random velocities and so many contacts have one row always close and another never.
const SEVERAL: usize = 4;
/// Under 1 in 3,000 with so many have one row close in most contacts.
const MANY: usize = 16;
/// The scaled residual from which a stored answer is far from solving the problem; zero impulses have 1.
const FAR: f64 = 1e-2;
/// An answer belongs to another problem if its residual there is this much smaller.
const NEARER: f64 = 1e-2;
/// How far, relative to its size, an answer may lie outside the cones through a μ typed with few digits.
const OUTSIDE: f64 = 1e-3;
/// How far the squared length of a direction that was typed with few digits may be from 1.
const TYPED_DIRECTION: f64 = 1e-2;

fn largest<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    values.into_iter().fold(0.0, |most, value| most.max(value.abs()))
}

/// Looks whether the row at the other end of the stored contacts behaves like their normal.
pub(super) fn about_normals(problem: &Problem, taken_last: bool) -> Result<Option<String>> {
    let (cones, contacts) = (problem.cones(), problem.cones().contacts());
    if !cones.is_plain() || contacts == 0 {
        return Ok(None);
    }
    // Reading factors no coupled M.
    let lumped = problem.has_coupled_m().then(|| problem.lumped()).flatten();
    let (problem, dim) = (lumped.as_ref().unwrap_or(problem), cones.dim());
    let (other, middle) = if taken_last { (1, dim - 1) } else { (dim - 1, 1) };
    let share = |values: &[f64], shows: &dyn Fn(&[f64], f64) -> bool| {
        let each = values[..cones.contact_rows()].chunks(dim);
        each.filter(|rows| shows(rows, NEGLIGIBLE * largest(*rows))).count() as f64 / contacts as f64
    };
    // Contacts close without their impulses.
    let [closing, closing_other] = [0, other].map(|row| share(problem.r(), &|r, noise| r[row] < -noise));
    let other_closes = closing_other >= MOST && closing <= RARER * closing_other;
    // A sphere's two tangents have one effective mass.
    let twins = |w: &[f64], noise| (w[0] - w[middle]).abs() <= noise && w[middle] - w[other] > noise;
    // Gaps stand on normal rows.
    let has_gaps = |b| {
        share(b, &|b, _| (0..dim).all(|row| row == other || b[row] == 0.0)) == 1.0
            && share(b, &|b, _| b[other] != 0.0) > 0.0
    };
    let is_built_so =
        dim == 3 && share(problem.diagonal(), &twins) >= MOST || problem.b().is_some_and(has_gaps);
    let is_clear = is_built_so && (closing_other > closing || contacts >= MANY && closing < MOST)
        || other_closes && contacts >= if closing == 0.0 { SEVERAL } else { MANY };
    let [taken, likelier] = if taken_last { ["last", "first"] } else { ["first", "last"] };
    if is_clear {
        refuse!(
            "each contact's {likelier} row looks like its normal; give --normal-{likelier} if it is, or \
             --normal-{taken} if not"
        );
    }
    let is_faint = !taken_last && (other_closes || is_built_so && closing_other >= RARER * closing);
    Ok(is_faint.then(|| {
        "each contact's first row is taken as its normal; if the rows are in Pinocchio's order, give --normal-last"
            .to_owned()
    }))
}

/// Whether each column pushes rigid bodies of `freedoms` rows, and each of them along a direction of length 1 in its
/// first `dim` rows, as a contact's columns do.
fn pushes_rigid_bodies(d: CsMatView<f64>, (freedoms, dim): (usize, usize)) -> bool {
    if !d.rows().is_multiple_of(freedoms) {
        return false;
    }
    let mut squares = BTreeMap::<(usize, usize), f64>::new();
    for (value, (row, column)) in d.iter().filter(|&(&value, (row, _))| value != 0.0 && row % freedoms < dim)
    {
        *squares.entry((column, row / freedoms)).or_default() += value * value;
    }
    (0..d.cols()).all(|column| squares.range((column, 0)..(column + 1, 0)).next().is_some())
        && squares.values().all(|square| (square - 1.0).abs() <= TYPED_DIRECTION)
}

/// Refuses a square D whose rows, and not its columns, are those of contacts between rigid bodies.
pub(super) fn about_square_d(d: &CsMat<f64>) -> Result<()> {
    const SPATIAL: (usize, usize) = (6, 3);
    const PLANAR: (usize, usize) = (3, 2);
    // Three rows of a small example can be a planar body's by chance.
    let shows = |d: CsMatView<f64>| {
        d.rows() >= SPATIAL.0 && [SPATIAL, PLANAR].into_iter().any(|body| pushes_rigid_bodies(d, body))
    };
    if shows(d.transpose_view()) && !shows(d.view()) {
        refuse!(
            "it is square, and its rows, not its columns, hold the directions of the constraints, as a Jacobian's \
             do; save its transpose"
        );
    }
    Ok(())
}

/// Holds the simulator's own answer against the problem. Only laws that were `assumed` can be refuted by it.
pub(super) fn about_answer(problem: &Problem, answer: &[f64], assumed: bool) -> Result<Option<String>> {
    // Reading factors no coupled M, so only the answer's signs and bounds can speak then.
    let is_judged = !problem.has_coupled_m();
    let residual =
        if is_judged { problem.residual(answer, problem.model(), Residual::Scaled) } else { f64::NAN };
    // FCLIB files often store zeros for want of a solution.
    let is_far = is_judged && (residual > FAR || residual.is_nan()) && largest(answer) > 0.0;
    if assumed {
        // Chrono's solvers end with a projection, so even an early stop lies within its own sets.
        let mut nearest = answer.to_vec();
        problem.cones().project(&mut nearest);
        let slack = OUTSIDE * largest(answer);
        let is_outside = answer.iter().zip(nearest).any(|(given, nearest)| (given - nearest).abs() > slack);
        if is_outside || is_far && residual_under_own_laws(problem, answer) <= NEARER * residual {
            let figure =
                if is_judged { format!(", with a scaled residual of {residual:.1e}") } else { String::new() };
            refuse!(
                "Chrono's stored answer (Dl) contradicts the flags{figure}: the \
                 step has another mu, rolling friction, cohesion, joint limits or bounded rows. Export it with the \
                 snippet export_problem.py or write_fric.h, which saves those (see docs/exporting.md). To impose the \
                 flags, remove the Dl file"
            );
        }
    }
    Ok(is_far.then(|| {
        format!(
            "the stored solution is far from solving the problem (scaled residual {residual:.1e}); its solver may \
             have stopped early"
        )
    }))
}

/// The residual under the laws that the answer suggests: each contact has the μ that it uses, and a few joint
/// rows that it leaves moving are at a bound. An early stop solves that problem no better than the one as read.
fn residual_under_own_laws(problem: &Problem, answer: &[f64]) -> f64 {
    let (cones, velocities) = (problem.cones(), problem.constraint_velocities(answer));
    let joints = cones.rows() - cones.bilaterals()..cones.rows();
    let moves = |row: &usize| velocities[*row].abs() > FAR * largest(&velocities[joints.clone()]);
    let (moving, held): (Vec<_>, Vec<_>) = joints.clone().partition(moves);
    let are_few = moving.len() <= held.iter().filter(|&&row| answer[row] != 0.0).count().max(1);
    let laws = cones.constraints().zip(cones.laws()).map(|((_, rows), law)| match answer[rows.clone()] {
        [normal, a, b] => round_contact(3, if normal > 0.0 { a.hypot(b) / normal } else { 0.0 }, None, None),
        [impulse] if are_few && moving.binary_search(&rows.start).is_ok() => Law::interval(impulse, impulse),
        _ => law,
    });
    let own = Cones::from_laws(laws).and_then(|cones| problem.replace().cones(cones).build());
    own.map_or(f64::INFINITY, |own| own.residual(answer, problem.model(), Residual::Scaled))
}
