//! A constraint's law, linearized: P·dγ + Q·du + m·dμ = 0.

use ccp_core::Constraint;
use smallvec::SmallVec;

use crate::algebra::{dot, eliminate};
use crate::point::Point;
use crate::state::{Axis, Bound, Group, Rows, State};

/// Which linearization of the laws is meant.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// Their derivative. A constraint on an edge counts as closed, or as sticking.
    Derivative,
    /// The same with each kink rounded over this speed.
    Smoothed(f64),
    /// Each impulse may move within the face of its set that its velocity allows.
    Faces,
    /// The same, but an impulse on an edge stays on it.
    InnerFaces,
}

/// Room for a plain contact's tables without allocating.
type Table = SmallVec<[f64; 21]>;

pub(crate) struct Relation {
    size: usize,
    /// P, Q and m side by side, by rows.
    table: Table,
}

/// How a clip of z follows z, and how it follows its bound.
#[derive(Clone, Copy)]
struct Clip {
    free: f64,
    bound: f64,
}

/// x₊ with its kink rounded, and the slope of that (Chen, Harker, Kanzow and Smale).
fn soft_plus(x: f64, width: f64) -> (f64, f64) {
    let root = x.hypot(2.0 * width);
    if x == f64::INFINITY { (x, 1.0) } else { (0.5 * (x + root), 0.5 * (1.0 + x / root)) }
}

impl Kind {
    /// The `room` above which an impulse counts as free.
    fn least(self, margin: f64) -> f64 {
        if self == Self::InnerFaces { margin } else { -margin }
    }

    pub(crate) fn is_face(self) -> bool {
        matches!(self, Self::Faces | Self::InnerFaces)
    }
}

impl Relation {
    /// `None` if the constraint is open, so that its impulse stays as it is.
    pub(crate) fn new(point: &Point, state: &State, kind: Kind) -> Option<Self> {
        let (least, size) = (kind.least(point.margin), state.rows.len());
        let (closed, height) = match kind {
            _ if state.lower == state.upper => return None,
            Kind::Smoothed(width) => {
                let [lower, upper] =
                    [Bound::Lower, Bound::Upper].map(|end| soft_plus(state.room(end), width));
                (lower.1 + upper.1 - 1.0, lower.0 / state.mobility)
            }
            _ if state.is_closed(least) => (1.0, state.height()),
            _ if state.groups.iter().any(|group| group.estimate.is_some()) => (0.0, 0.0),
            _ => return None,
        };
        let mut relation = Self { size, table: Table::from_elem(0.0, size * (2 * size + 1)) };
        *relation.p(0, 0) = (1.0 - closed) * state.mobility;
        *relation.q(0, 0) = closed;
        // A row without friction keeps this equation.
        (1..size).for_each(|row| *relation.p(row, row) = point.mobilities[state.rows.start + row]);
        for (index, group) in state.groups.iter().enumerate() {
            let (free, push) = friction(group, height, kind, least);
            let lift = if point.is_relaxed() || kind.is_face() { closed } else { 0.0 };
            relation.add_group(group, (&free, &push), lift, (index == 0).then_some(height));
        }
        Some(relation)
    }

    fn row(&mut self, row: usize) -> &mut [f64] {
        &mut self.table[row * (2 * self.size + 1)..]
    }

    fn p(&mut self, row: usize, column: usize) -> &mut f64 {
        &mut self.row(row)[column]
    }

    fn q(&mut self, row: usize, column: usize) -> &mut f64 {
        let size = self.size;
        &mut self.row(row)[size + column]
    }

    /// Writes (I − T)w·dx + T·du − w·push·dR = 0, where R is the radius. The normal's row gains `lift` times
    /// the change of the lift-off. μ is this group's if the normal's `height` is given.
    fn add_group(&mut self, group: &Group, (free, push): (&[f64], &[f64]), lift: f64, height: Option<f64>) {
        let (w, last) = (group.mobility, 2 * self.size);
        let live =
            || group.rows.clone().zip(&group.shape).enumerate().filter(|(_, (_, shape))| **shape > 0.0);
        for (i, (row, shape)) in live() {
            for (j, (column, shape)) in live() {
                let share = free[i * push.len() + j];
                *self.p(row, column) = (f64::from(i == j) - share) * w / shape;
                *self.q(row, column) = share * shape;
            }
            *self.p(row, 0) = -w * push[i] * group.slope();
            *self.q(0, row) = lift * group.slope() * push[i] * shape;
            self.row(row)[last] =
                height.map_or(0.0, |height| -w * push[i] * group.estimate.unwrap_or(height));
        }
        if height.is_some() && group.estimate.is_none() {
            self.row(0)[last] = lift * dot(push, &group.velocity);
        }
    }

    /// Under a compliance c, du gains c·dγ. Then dγ = −W·du + s·dμ. This appends W by rows, and gives s.
    pub(crate) fn solve(
        &self,
        compliance: impl Fn(usize) -> f64,
        weights: &mut Vec<f64>,
    ) -> impl Iterator<Item = f64> {
        let (size, mut table) = (self.size, self.table.clone());
        for row in table.chunks_exact_mut(2 * size + 1) {
            (0..size).for_each(|column| row[column] += row[size + column] * compliance(column));
        }
        eliminate(&mut table, size);
        table.chunks_exact(2 * size + 1).for_each(|row| weights.extend_from_slice(&row[size..2 * size]));
        (0..size).map(move |row| -table[row * (2 * size + 1) + 2 * size])
    }
}

/// Whether every row's velocity is simply held, which needs no [`Relation`].
pub(crate) fn is_held(point: &Point, state: &State, kind: Kind) -> bool {
    let least = kind.least(point.margin);
    let sticks = |(index, group): (usize, &Group)| {
        group.is_rough()
            && group.shape.iter().all(|&shape| shape > 0.0)
            && state.room(Bound::Friction(index)) > least
    };
    let is_sharp = !matches!(kind, Kind::Smoothed(_)) || matches!(state.name, Constraint::Bilateral(_));
    is_sharp
        && state.groups.last().map_or(1, |group| group.rows.end) == state.rows.len()
        && state.is_closed(least)
        && state.groups.iter().enumerate().all(sticks)
}

/// The derivatives of a group's clip: T by z, as a square, and the *push* by the radius.
pub(crate) fn friction(group: &Group, height: f64, kind: Kind, least: f64) -> (SmallVec<[f64; 4]>, Rows) {
    let (size, limit) = (group.z.len(), group.mobility * group.radius(height));
    let clip = |Axis { direction, reach }: &Axis| {
        let (z, end) = (group.lever * dot(direction, &group.z), group.lever * limit * reach);
        let (near, far) = match kind {
            Kind::Smoothed(width) => (soft_plus(end - z, width).1, soft_plus(end + z, width).1),
            _ => (f64::from(end - z > least), 1.0),
        };
        Clip { free: if group.is_rough() { near + far - 1.0 } else { 0.0 }, bound: far - near }
    };
    let (outward, along) = group.axes(&group.z);
    let (out, length) = (clip(&outward), dot(&group.z, &group.z).sqrt());
    // Across the direction of sliding, the impulse turns with z.
    let across = match (&along, kind) {
        (_, Kind::Smoothed(width)) if along.is_none() => {
            let root = |x: f64| x.hypot(2.0 * width / group.lever);
            Clip { free: 2.0 * limit / (root(length + limit) + root(length - limit)), bound: 0.0 }
        }
        (Some(along), _) if out.free < 1.0 => clip(along),
        (None, Kind::Derivative) if out.bound == 1.0 => Clip { free: limit / length, bound: 0.0 },
        _ => Clip { free: out.free, bound: 0.0 },
    };
    // Where z is 0 it has no direction, and every direction is like the outward one.
    let (o, side) = (&outward.direction, along.as_ref());
    let free = (0..size * size).map(|at| (at / size, at % size));
    let free = free.map(|(i, j)| (out.free - across.free) * o[i] * o[j] + across.free * f64::from(i == j));
    let push = |i: usize| {
        out.bound * outward.reach * o[i]
            + side.map_or(0.0, |side| across.bound * side.reach * side.direction[i])
    };
    (free.collect(), (0..size).map(push).collect())
}
