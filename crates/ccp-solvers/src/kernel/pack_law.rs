//! The laws on eight lanes at once.
//!
//! A pack holds one *shape* of law. Circular cones, unilateral and bilateral rows share the shape of
//! the problem's friction set. A constraint of several blocks takes the same lane in consecutive
//! packs, which together are a *stack*.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use ccp_core::Friction;
use smallvec::SmallVec;

use super::lanes::{Triple, lane, load, members, set_lane, stored};
use super::simd::{LANES, Lanes, Wide};
use crate::law::{Groups, Law};
use crate::support::small::Vec3;
use crate::system::Block;

/// Stands in for the length of a zero tangent in a division.
const TINY: f64 = 1e-150;
/// The limit that marks a bilateral lane.
const FREE: f64 = -1.0;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    Set,
    Interval,
    /// The rows of each group.
    Groups(SmallVec<[Range<usize>; 3]>),
    /// Contacts of this many blocks whose groups are not round. They are mapped lane by lane.
    Ellipsoids(usize),
}

impl Shape {
    fn of(law: &Law) -> Self {
        match law {
            Law::Interval { .. } => Self::Interval,
            Law::Grouped(groups) if !groups.are_round() => Self::Ellipsoids(groups.blocks()),
            Law::Grouped(groups) => {
                Self::Groups(groups.as_slice().iter().map(|group| group.rows.clone()).collect())
            }
            _ => Self::Set,
        }
    }

    /// The packs in a stack.
    #[inline(always)]
    pub(super) fn height(&self) -> usize {
        match self {
            Self::Groups(groups) => groups.last().map_or(1, |last| last.end.div_ceil(3)),
            Self::Ellipsoids(blocks) => *blocks,
            _ => 1,
        }
    }

    /// The distinct shapes, the set's first, and which of them each block starts.
    pub(super) fn all(blocks: &[Block]) -> (Vec<Self>, Vec<u32>) {
        let (mut shapes, mut numbers, mut last) = (vec![Self::Set], HashMap::new(), 0);
        let mut number = |block: &Block| {
            let shape = Self::of(&block.law);
            if shape == Self::Set {
                return 0;
            }
            if shapes[last] != shape {
                last = *numbers.entry(shape.clone()).or_insert_with(|| {
                    shapes.push(shape);
                    shapes.len() - 1
                });
            }
            last as u32
        };
        let of_block = blocks.iter().map(&mut number).collect();
        (shapes, of_block)
    }
}

/// What [`project`] takes for a block of the set's shape.
pub(super) fn limit(law: &Law) -> f64 {
    law.set().map_or(FREE, |(_, limit)| limit)
}

/// The groups of a contact with rolling resistance, and the packs in its stack.
const ROLLING: [Range<usize>; 2] = [1..3, 3..5];
pub(super) const ROLLING_HEIGHT: usize = 2;

/// Runs `$body` on each stack of a run, with its law, its packs and three scratch stacks. The
/// body is compiled a second time for rolling contacts, where known sizes keep a stack in registers.
macro_rules! for_each_stack {
    ($laws:expr, $run:expr, |$law:ident, $packs:ident, $work:ident| $body:block) => {{
        use $crate::kernel::pack_law::{ROLLING_HEIGHT, thirds};
        let (mut scratch, mut rolling_scratch) = (Vec::new(), [Triple::default(); 3 * ROLLING_HEIGHT]);
        for ($law, $packs) in $laws.stacks($run) {
            if let Some($law) = $law.as_rolling() {
                let $packs = $packs.start..$packs.start + ROLLING_HEIGHT;
                let $work = thirds(&mut rolling_scratch);
                $body
            } else {
                scratch.resize(3 * $packs.len(), Triple::default());
                let $work = thirds(&mut scratch);
                $body
            }
        }
    }};
}
pub(super) use for_each_stack;

#[inline(always)]
pub(super) fn thirds(scratch: &mut [Triple]) -> [&mut [Triple]; 3] {
    let height = scratch.len() / 3;
    let (first, rest) = scratch.split_at_mut(height);
    let (second, third) = rest.split_at_mut(height);
    [first, second, third]
}

/// The laws of the packs that have another shape than the set's.
#[derive(Debug, Default)]
pub(super) struct StackLaws {
    shapes: Vec<Shape>,
    /// For each pack, its stack's shape and first parameter; empty if all have the set's shape.
    of_pack: Vec<(u32, u32)>,
    /// An interval's two ends, or each group's μ.
    parameters: Vec<Lanes>,
    /// The parameters of that shape instead: each lane's law.
    ellipsoids: Vec<EachLane>,
}

type EachLane = [Option<Arc<Groups>>; LANES];

/// One stack's law.
#[derive(Clone, Copy)]
pub(super) struct StackLaw<'a> {
    /// The rows of each group; `None` for an interval or ellipsoids.
    groups: Option<&'a [Range<usize>]>,
    parameters: &'a [Lanes],
    ellipsoids: Option<&'a EachLane>,
}

impl StackLaws {
    pub(super) fn new(
        blocks: &[Block],
        packs: &[[u32; LANES]],
        (shapes, shape_of): (Vec<Shape>, &[u32]),
    ) -> Self {
        let mut laws = Self { shapes, ..Self::default() };
        while laws.shapes.len() > 1
            && let Some(pack) = packs.get(laws.of_pack.len())
        {
            let (shape, mut first) = (shape_of[pack[0] as usize], laws.parameters.len());
            if let Shape::Ellipsoids(_) = laws.shapes[shape as usize] {
                first = laws.ellipsoids.len();
                laws.ellipsoids.push(EachLane::default());
            }
            for (lane, block) in members(pack) {
                let values: SmallVec<[f64; 4]> = match &blocks[block].law {
                    Law::Grouped(groups) if !groups.are_round() => {
                        laws.ellipsoids[first][lane] = Some(groups.clone());
                        continue;
                    }
                    Law::Interval { lower, upper } => SmallVec::from_slice(&[*lower, *upper]),
                    Law::Grouped(groups) => groups.as_slice().iter().map(|group| group.mu).collect(),
                    _ => SmallVec::new(),
                };
                laws.parameters.resize(first + values.len(), Lanes::default());
                laws.parameters[first..]
                    .iter_mut()
                    .zip(values)
                    .for_each(|(lanes, value)| lanes.0[lane] = value);
            }
            laws.of_pack
                .extend(std::iter::repeat_n((shape, first as u32), laws.shapes[shape as usize].height()));
        }
        laws
    }

    /// Whether all packs have the set's shape.
    pub(super) fn is_empty(&self) -> bool {
        self.of_pack.is_empty()
    }

    /// Cuts some packs where they change between the set's shape and the others, and says which
    /// runs have the set's.
    pub(super) fn runs(&self, mut packs: Range<usize>) -> impl Iterator<Item = (bool, Range<usize>)> {
        std::iter::from_fn(move || {
            let first = Some(packs.start).filter(|_| !packs.is_empty())?;
            let later = self.of_pack.get(packs.clone()).unwrap_or_default();
            let is_set = later.first().is_none_or(|(shape, _)| *shape == 0);
            let change = later.iter().position(|(shape, _)| (*shape == 0) != is_set);
            packs.start = change.map_or(packs.end, |length| first + length);
            Some((is_set, first..packs.start))
        })
    }

    /// The stacks in a run of other shapes.
    #[inline(always)]
    pub(super) fn stacks(
        &self,
        mut packs: Range<usize>,
    ) -> impl Iterator<Item = (StackLaw<'_>, Range<usize>)> {
        std::iter::from_fn(move || {
            let first = Some(packs.start).filter(|_| !packs.is_empty())?;
            let (shape, parameter) = self.of_pack[first];
            let (shape, parameter) = (&self.shapes[shape as usize], parameter as usize);
            packs.start += shape.height();
            let groups = if let Shape::Groups(groups) = shape { Some(groups.as_slice()) } else { None };
            let ellipsoids = matches!(shape, Shape::Ellipsoids(_)).then(|| &self.ellipsoids[parameter]);
            let parameters = self.parameters.get(parameter..).unwrap_or_default();
            Some((StackLaw { groups, parameters, ellipsoids }, first..packs.start))
        })
    }
}

#[inline(always)]
fn group_length<V: Wide>(rows: &Range<usize>, z: &[Lanes]) -> V {
    let mut square = V::zero();
    for row in &z[rows.clone()] {
        square = V::load(row).mul_add(V::load(row), square);
    }
    square.sqrt()
}

impl StackLaw<'_> {
    /// The same law with its groups as constants, if they are a rolling contact's.
    #[inline(always)]
    pub(super) fn as_rolling(self) -> Option<Self> {
        let is_rolling = self.groups == Some(&ROLLING);
        is_rolling.then_some(Self { groups: Some(&ROLLING), ellipsoids: None, ..self })
    }

    /// z ← T(z), as in [`Law::map_rows`]. `lengths` is scratch with an entry for each row.
    #[inline(always)]
    pub(super) fn map<V: Wide>(self, coulomb: bool, z: &mut [Triple], lengths: &mut [Triple]) {
        if let Some(laws) = self.ellipsoids {
            return each_lane(laws, z, &|law, z| law.map(coulomb, z));
        }
        let (z, lengths) = (z.as_flattened_mut(), lengths.as_flattened_mut());
        let (normal, one) = (V::load(&z[0]), V::splat(1.0));
        let Some(groups) = self.groups else {
            normal.max(V::load(&self.parameters[0])).min(V::load(&self.parameters[1])).store(&mut z[0]);
            return;
        };
        let mu = &self.parameters[..groups.len()];
        for (rows, length) in groups.iter().zip(&mut *lengths) {
            group_length::<V>(rows, z).store(length);
        }
        let mut height = V::zero().max(normal);
        if let ([a, b], false) = (mu, coulomb) {
            // The height is the largest of those that each subset of the groups would give. With two
            // groups, trying all is quicker than the search below, whose divisions wait for each other.
            let (a, b) = (V::load(a), V::load(b));
            let (pull_a, pull_b) = (a.mul_add(V::load(&lengths[0]), normal), b * V::load(&lengths[1]));
            let (stiffness_a, stiffness_b) = (a.mul_add(a, one), b.mul_add(b, one));
            height = height.max(pull_a / stiffness_a).max((normal + pull_b) / stiffness_b);
            height = height.max((pull_a + pull_b) / b.mul_add(b, stiffness_a));
        }
        for _ in 0..if coulomb || groups.len() == 2 { 0 } else { groups.len() } {
            let (mut pull, mut stiffness) = (normal, one);
            for (mu, length) in mu.iter().zip(&*lengths) {
                let (mu, length) = (V::load(mu), V::load(length));
                let outside = (mu * height - length).if_negative(mu, V::zero());
                (pull, stiffness) = (outside.mul_add(length, pull), outside.mul_add(outside, stiffness));
            }
            height = height.max(pull / stiffness);
        }
        height.store(&mut z[0]);
        for ((rows, mu), length) in groups.iter().zip(mu).zip(&*lengths) {
            let shrink = one.min(V::load(mu) * height / V::load(length).max(V::splat(TINY)));
            for row in &mut z[rows.clone()] {
                (shrink * V::load(row)).store(row);
            }
        }
    }

    /// Turns u into Coulomb's û.
    #[inline(always)]
    pub(super) fn add_slip<V: Wide>(self, u: &mut [Triple]) {
        if let Some(laws) = self.ellipsoids {
            return each_lane(laws, u, &|law, u| u[0][0] += law.slip_term(u));
        }
        let (Some(groups), u) = (self.groups, u.as_flattened_mut()) else { return };
        let mut normal = V::load(&u[0]);
        for (rows, mu) in groups.iter().zip(self.parameters) {
            normal = V::load(mu).mul_add(group_length(rows, u), normal);
        }
        normal.store(&mut u[0]);
    }

    /// The normal entry of Coulomb's T(z).
    #[inline(always)]
    pub(super) fn pressed<V: Wide>(self, normal: V) -> V {
        if self.groups.is_none() && self.ellipsoids.is_none() { normal } else { V::zero().max(normal) }
    }
}

/// Changes each lane of a stack by its own law, and clears the unused ones.
#[inline(never)]
fn each_lane(laws: &EachLane, stack: &mut [Triple], change: &dyn Fn(&Groups, &mut [Vec3])) {
    for (at, law) in laws.iter().enumerate() {
        let mut rows: SmallVec<[Vec3; 4]> = stack.iter().map(|pack| lane(pack, at)).collect();
        match law {
            Some(law) => change(law, &mut rows),
            None => rows.fill(Vec3::ZERO),
        }
        stack.iter_mut().zip(rows).for_each(|(pack, rows)| set_lane(pack, at, rows));
    }
}

/// The length of the tangential part.
#[inline(always)]
fn tangential_norm<V: Wide>([_, a, b]: [V; 3]) -> V {
    a.mul_add(a, b * b).sqrt()
}

/// The factor that brings the tangential part within a radius.
#[inline(always)]
pub(super) fn shrink_to<V: Wide>(radius: V, z: [V; 3]) -> V {
    V::splat(1.0).min(radius / tangential_norm(z).max(V::splat(TINY)))
}

/// P(z) on a pack of the set's shape.
#[inline(always)]
pub(super) fn project<V: Wide>(set: Friction, limit: V, z: [V; 3]) -> [V; 3] {
    let (zero, one) = (V::zero(), V::splat(1.0));
    let (normal, shrink) = if set == Friction::Cone {
        let length = tangential_norm(z);
        let divisor = length.max(V::splat(TINY));
        // The height of the nearest point on the cone's surface, over `divisor`. It is below z_n inside.
        let height = zero.max(limit.mul_add(length, z[0]) / (limit.mul_add(limit, one) * divisor));
        ((height * divisor).max(z[0]), one.min(limit * height))
    } else if set == Friction::Cylinder {
        (zero.max(z[0]), shrink_to(limit, z))
    } else {
        return load(&project_each(set, &limit.stored(), &stored(z)));
    };
    [limit.if_negative(z[0], normal), shrink * z[1], shrink * z[2]]
}

#[inline(never)]
fn project_each(set: Friction, limit: &Lanes, z: &Triple) -> Triple {
    let mut nearest = *z;
    for at in (0..LANES).filter(|&at| limit.0[at] >= 0.0) {
        set_lane(&mut nearest, at, Vec3(set.project(limit.0[at], lane(z, at).0)));
    }
    nearest
}

/// Coulomb's û.
#[inline(always)]
pub(super) fn with_slip<V: Wide>(set: Friction, limit: V, u: [V; 3]) -> [V; 3] {
    let slip = if set == Friction::Cone { tangential_norm(u) } else { V::load(&slip_each(set, &stored(u))) };
    [limit.max(V::zero()).mul_add(slip, u[0]), u[1], u[2]]
}

#[inline(never)]
fn slip_each(set: Friction, u: &Triple) -> Lanes {
    Lanes(std::array::from_fn(|at| set.slip([u[1].0[at], u[2].0[at]])))
}
