//! Where one constraint stands in its law, in the terms of Alart and Curnier's map.
//!
//! With a mobility w, the map takes z = wγ − u and clips it to the bounds. How far z lies inside a bound
//! is a speed: positive where the impulse has room, negative where the constraint moves, and 0 on an edge.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use ccp_core::{Cones, Constraint, Friction, Law};
use smallvec::SmallVec;

use crate::algebra::{dot, largest};

/// A value for each row of a group.
pub(crate) type Rows = SmallVec<[f64; 2]>;

/// A pair of opposite bounds on a group's impulse.
#[derive(Debug, Clone)]
pub(crate) struct Axis {
    /// A unit vector, towards the bound that z is nearer to.
    pub(crate) direction: Rows,
    /// That bound's distance from the centre, for a radius of 1.
    pub(crate) reach: f64,
}

/// A group of friction rows, in the variables γ/shape and shape·u. There its cross-section has one radius.
#[derive(Debug, Clone)]
pub(crate) struct Group {
    /// Counted from the normal.
    pub(crate) rows: Range<usize>,
    /// Each coefficient over the largest; 0 for a row without friction.
    pub(crate) shape: Rows,
    pub(crate) mu: f64,
    /// The normal impulse behind a fixed bound.
    pub(crate) estimate: Option<f64>,
    /// A polygon's number of sides, and the angle of its first side's outward normal.
    pub(crate) polygon: Option<(usize, f64)>,
    pub(crate) mobility: f64,
    /// Turns the group's velocities, which may be angular, into the normal's unit.
    pub(crate) lever: f64,
    pub(crate) velocity: Rows,
    pub(crate) z: Rows,
}

#[derive(Debug, Clone)]
pub(crate) struct State {
    pub(crate) name: Constraint,
    pub(crate) rows: Range<usize>,
    /// Of the first row.
    pub(crate) lower: f64,
    pub(crate) upper: f64,
    pub(crate) mobility: f64,
    pub(crate) impulse: f64,
    /// The first row's velocity, less the lift-off of the relaxed model.
    pub(crate) separation: f64,
    pub(crate) groups: SmallVec<[Group; 1]>,
}

/// One of a constraint's inequalities.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Bound {
    Lower,
    Upper,
    /// A group's friction limit.
    Friction(usize),
    /// The end of the polygon's side along which a group slides.
    Corner(usize),
}

impl Group {
    /// The rows' impulses, in the group's variables.
    pub(crate) fn read(&self, impulses: &[f64]) -> Rows {
        let own = impulses[self.rows.clone()].iter().zip(&self.shape);
        own.map(|(impulse, &shape)| if shape > 0.0 { impulse / shape } else { 0.0 }).collect()
    }

    /// The bound that a point faces, and for a polygon the end of that side.
    pub(crate) fn axes(&self, point: &[f64]) -> (Axis, Option<Axis>) {
        let Some((sides, first)) = self.polygon else {
            let length = dot(point, point).sqrt();
            let direction = point.iter().map(|entry| if length > 0.0 { entry / length } else { 0.0 });
            return (Axis { direction: direction.collect(), reach: 1.0 }, None);
        };
        let turns = ((point[1].atan2(point[0]) - first) / TAU * sides as f64).round();
        let (outward, half_width) = self.side(turns);
        let along = [-outward.direction[1], outward.direction[0]];
        let direction = along.map(|entry| entry * dot(&along, point).signum()).into();
        (outward, Some(Axis { direction, reach: half_width }))
    }

    /// A polygon's side, and half its width. The pyramid's square lies around the circle, and the others in it.
    pub(crate) fn side(&self, index: f64) -> (Axis, f64) {
        let (sides, first) = self.polygon.unwrap_or_default();
        let (sin, cos) = (first + index * TAU / sides as f64).sin_cos();
        let (half_width, reach) = if first == 0.0 { (1.0, 1.0) } else { (PI / sides as f64).sin_cos() };
        (Axis { direction: [cos, sin].into(), reach }, half_width)
    }

    /// The friction limit under a normal impulse that lies this far above its lower bound.
    pub(crate) fn radius(&self, height: f64) -> f64 {
        self.mu * self.estimate.unwrap_or(height)
    }

    /// How the radius follows the normal impulse.
    pub(crate) fn slope(&self) -> f64 {
        if self.estimate.is_some() { 0.0 } else { self.mu }
    }

    /// Whether it has room for friction, if its contact is closed.
    pub(crate) fn is_rough(&self) -> bool {
        self.radius(1.0) > 0.0
    }

    /// The speed at which it slides, as its cross-section measures that.
    fn slip(&self) -> f64 {
        let against: Rows = self.velocity.iter().map(|entry| -entry).collect();
        let (outward, along) = self.axes(&against);
        [Some(outward), along].iter().flatten().map(|axis| axis.reach * dot(&axis.direction, &against)).sum()
    }
}

impl State {
    /// The slices hold the constraint's own rows.
    pub(crate) fn new(
        (cones, law): (&Cones, &Law),
        (name, rows): (Constraint, Range<usize>),
        [impulses, velocities, mobilities]: [&[f64]; 3],
        is_relaxed: bool,
    ) -> Self {
        let set = cones.effective_friction();
        let estimate = match name {
            Constraint::Contact(contact) => cones.normal_estimate().map(|estimate| estimate[contact]),
            _ => None,
        };
        let polygon = match set {
            Friction::Pyramid | Friction::Box => Some((4, 0.0)),
            Friction::Polygon(sides) | Friction::Prism(sides) => Some((sides, PI / sides as f64)),
            _ => None,
        };
        let (mut groups, mut end, mut separation) = (SmallVec::new(), 1, velocities[0]);
        for coefficients in law.groups().filter(|_| set != Friction::None) {
            let (rows, mu) = (end..end + coefficients.len(), largest(coefficients.iter().copied()));
            let shape: Rows = coefficients.iter().map(|own| if mu > 0.0 { own / mu } else { 1.0 }).collect();
            let mobility = largest(shape.iter().zip(&mobilities[end..]).map(|(shape, w)| shape * shape * w));
            let velocity = shape.iter().zip(&velocities[end..]).map(|(shape, u)| shape * u).collect();
            let (lever, z) = ((mobilities[0] / mobility).sqrt(), Rows::new());
            end = rows.end;
            let mut group = Group { rows, shape, mu, estimate, polygon, mobility, lever, velocity, z };
            group.z =
                group.read(impulses).iter().zip(&group.velocity).map(|(x, u)| mobility * x - u).collect();
            if is_relaxed {
                separation -= group.slope() * group.slip();
            }
            groups.push(group);
        }
        // A negation would give −0, which shows in a table of ranges.
        let (lower, upper) = law.bounds().unwrap_or((0.0 - law.cohesion(), f64::INFINITY));
        Self { name, rows, lower, upper, mobility: mobilities[0], impulse: impulses[0], separation, groups }
    }

    pub(crate) fn height(&self) -> f64 {
        (self.impulse - self.lower).max(0.0)
    }

    /// How far z lies inside a bound, as a speed of the first row.
    pub(crate) fn room(&self, bound: Bound) -> f64 {
        match bound {
            Bound::Lower => self.mobility * (self.impulse - self.lower) - self.separation,
            Bound::Upper => self.mobility * (self.upper - self.impulse) + self.separation,
            Bound::Friction(index) | Bound::Corner(index) => {
                let group = &self.groups[index];
                let (outward, along) = group.axes(&group.z);
                let axis = if bound == Bound::Friction(index) { Some(outward) } else { along };
                let limit = group.mobility * group.radius(self.height());
                axis.map_or(f64::INFINITY, |axis| {
                    group.lever * (limit * axis.reach - dot(&axis.direction, &group.z))
                })
            }
        }
    }

    /// Whether the first row's impulse is free to change, if a `room` above `least` counts as free.
    pub(crate) fn is_closed(&self, least: f64) -> bool {
        self.lower < self.upper && self.room(Bound::Lower) > least && self.room(Bound::Upper) > least
    }

    /// The groups that can carry an impulse, with their places.
    pub(crate) fn acting(&self, least: f64) -> impl Iterator<Item = (usize, &Group)> {
        let is_closed = self.is_closed(least);
        let acts = move |group: &Group| group.is_rough() && (is_closed || group.estimate.is_some());
        self.groups.iter().enumerate().filter(move |(_, group)| acts(group))
    }

    /// The groups that carry an impulse and slide.
    pub(crate) fn sliding(&self, margin: f64) -> impl Iterator<Item = &Group> {
        let slides = move |index| self.room(Bound::Friction(index)) <= -margin;
        self.acting(-margin).filter(move |(index, _)| slides(*index)).map(|(_, group)| group)
    }

    /// The bounds that z lies on, within the margin.
    pub(crate) fn edges(&self, margin: f64) -> impl Iterator<Item = Bound> {
        let ends = [Bound::Lower, Bound::Upper].into_iter().filter(|_| self.lower < self.upper);
        let limits = self.acting(-margin).map(move |(index, _)| match self.room(Bound::Friction(index)) {
            room if room > -margin => Bound::Friction(index),
            _ => Bound::Corner(index),
        });
        ends.chain(limits).filter(move |&bound| self.room(bound).abs() < margin)
    }

    /// The largest speed by which its impulses miss the map's image.
    pub(crate) fn error(&self, impulses: &[f64]) -> f64 {
        let (least, most) =
            (self.mobility * (self.lower - self.impulse), self.mobility * (self.upper - self.impulse));
        let friction = self.groups.iter().map(|group| {
            let (limit, (outward, along)) =
                (group.mobility * group.radius(self.height()), group.axes(&group.z));
            let mut miss: Rows = group.read(impulses).iter().map(|x| group.mobility * x).collect();
            for Axis { direction, reach } in [Some(outward), along].iter().flatten() {
                crate::algebra::add(&mut miss, -dot(direction, &group.z).min(limit * reach), direction);
            }
            group.lever * largest(miss)
        });
        largest(friction.chain([(-self.separation).max(least).min(most)]))
    }

    /// By what impulse these impulses lie inside a bound. It writes that impulse's gradient.
    pub(crate) fn slack(&self, bound: Bound, impulses: &[f64], gradient: &mut [f64]) -> f64 {
        gradient.fill(0.0);
        let (Bound::Friction(index) | Bound::Corner(index)) = bound else {
            let (sign, end) = if bound == Bound::Lower { (1.0, self.lower) } else { (-1.0, self.upper) };
            gradient[0] = sign;
            return sign * (impulses[0] - end);
        };
        let group = &self.groups[index];
        let x = group.read(impulses);
        let axis = match group.axes(if bound == Bound::Corner(index) { &group.z } else { &x }) {
            (_, Some(along)) if bound == Bound::Corner(index) => along,
            (outward, _) => outward,
        };
        gradient[0] = axis.reach * group.slope();
        for ((slot, entry), &shape) in
            gradient[group.rows.clone()].iter_mut().zip(&axis.direction).zip(&group.shape)
        {
            *slot = if shape > 0.0 { -entry / shape } else { 0.0 };
        }
        axis.reach * group.radius(impulses[0] - self.lower) - dot(&axis.direction, &x)
    }
}
