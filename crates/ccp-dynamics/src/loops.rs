//! Finds the rows of closed loops of joints that the other rows imply.
//!
//! Two hinges on one axis have ten rows for five freedoms. With their coordinates rounded, or after a step along the
//! tangent, the spare rows differ a little from the others, and an exact solve locks the loop or finds no solution.
//! So a pivoted Cholesky factorization of the rows' Gram matrix picks those that are independent.

use std::collections::BTreeMap;

use crate::body::Body;
use crate::joint::Joint;
use crate::link::Row;
use crate::math::Vector;

/// A row is implied if less than this share of its length is independent: coordinates of five digits, at up to
/// a hundred times the loop's size from the origin.
const DEPENDENT: f64 = 1e-3;
/// The factorization is dense, so larger groups keep all their rows.
const MOST_ROWS: usize = 400;

/// A row of a joint in a loop. Rows of a higher `rank` are the last to count as implied.
pub(crate) struct Candidate {
    pub(crate) bodies: [usize; 2],
    pub(crate) row: Row,
    pub(crate) rank: f64,
}

/// The joints that lie on loops or between them, in groups that share no free body. All other bodies count as one.
pub(crate) fn groups(joints: &[Joint], bodies: &[Body]) -> Vec<Vec<usize>> {
    let free_ends = |joint: usize| joints[joint].link.bodies.into_iter().filter(|&end| bodies[end].is_free());
    let mut joints_of = BTreeMap::<usize, Vec<usize>>::new();
    (0..joints.len())
        .for_each(|joint| free_ends(joint).for_each(|end| joints_of.entry(end).or_default().push(joint)));
    // A body with one joint is on no loop.
    let (mut is_left, mut waiting) =
        (vec![true; joints.len()], joints_of.keys().copied().collect::<Vec<_>>());
    let mut degrees: BTreeMap<usize, usize> =
        joints_of.iter().map(|(&body, own)| (body, own.len())).collect();
    while let Some(body) = waiting.pop() {
        if degrees[&body] == 1
            && let Some(&joint) = joints_of[&body].iter().find(|&&joint| is_left[joint])
        {
            is_left[joint] = false;
            free_ends(joint).for_each(|end| *degrees.entry(end).or_default() -= 1);
            waiting.extend(free_ends(joint));
        }
    }
    let mut groups = Vec::new();
    for first in 0..joints.len() {
        let (mut group, mut waiting) = (Vec::new(), vec![first]);
        while let Some(joint) = waiting.pop() {
            if std::mem::take(&mut is_left[joint]) {
                group.push(joint);
                free_ends(joint).for_each(|end| waiting.extend(joints_of.remove(&end).unwrap_or_default()));
            }
        }
        group.sort_unstable();
        groups.extend((!group.is_empty()).then_some(group));
    }
    groups
}

/// Whether each row of one group is implied by the others.
pub(crate) fn implied(rows: &[Candidate], bodies: &[Body]) -> Vec<bool> {
    let count = rows.len();
    if count > MOST_ROWS {
        return vec![false; count];
    }
    let sides = |own: &Candidate| [0, 1].map(|side| bodies[own.bodies[side]].is_free().then_some(side));
    // Turns count as the travel at the longest lever, so that masses and units play no part.
    let levers = rows.iter().filter(|own| !own.row.is_angle());
    let levers =
        levers.flat_map(|own| sides(own).into_iter().flatten().map(|side| own.row.angular[side].length()));
    let radii = rows.iter().flat_map(|own| own.bodies).filter(|&end| bodies[end].is_free());
    let lever = levers.chain(radii.map(|end| bodies[end].radius())).fold(f64::MIN_POSITIVE.sqrt(), f64::max);
    let blocks = |own: &Candidate| -> Vec<(usize, Vector, Vector)> {
        let block = |side: usize| {
            let sign = if side == 0 { -1.0 } else { 1.0 };
            (own.bodies[side], own.row.linear * sign, own.row.angular[side] * (sign / lever))
        };
        sides(own).into_iter().flatten().map(block).collect()
    };
    let blocks: Vec<_> = rows.iter().map(blocks).collect();
    let product = |a: usize, b: usize| -> f64 {
        let pairs = blocks[a].iter().flat_map(|own| blocks[b].iter().map(move |other| (own, other)));
        pairs
            .filter(|(own, other)| own.0 == other.0)
            .map(|(own, other)| own.1.dot(other.1) + own.2.dot(other.2))
            .sum()
    };
    let lengths: Vec<f64> = (0..count).map(|row| product(row, row).sqrt()).collect();
    let (mut pivots, mut is_left, mut columns) =
        (vec![1.0; count], vec![true; count], Vec::<Vec<f64>>::new());
    loop {
        let independent = (0..count).rev().filter(|&row| is_left[row] && pivots[row] > DEPENDENT * DEPENDENT);
        let merit = |row: usize| pivots[row] * rows[row].rank;
        let Some(best) = independent.max_by(|&a, &b| merit(a).total_cmp(&merit(b))) else { return is_left };
        is_left[best] = false;
        let mut column: Vec<f64> =
            (0..count).map(|row| product(row, best) / (lengths[row] * lengths[best])).collect();
        for earlier in columns.iter().filter(|earlier| earlier[best] != 0.0) {
            column.iter_mut().zip(earlier).for_each(|(entry, own)| *entry -= own * earlier[best]);
        }
        let root = pivots[best].sqrt();
        column.iter_mut().for_each(|entry| *entry /= root);
        pivots.iter_mut().zip(&column).for_each(|(pivot, entry)| *pivot -= entry * entry);
        columns.push(column);
    }
}
