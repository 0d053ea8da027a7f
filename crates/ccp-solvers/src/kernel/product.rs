//! Products with A, and the passes over a packed vector that need no coupling.

use std::ops::Range;

use rayon::prelude::*;

use super::lanes::{Triple, add_dot, flat, load, plus, stored};
use super::pack_law;
use super::packed::{Packed, PackedCoupling};
use super::shared::{Reader, Shared, sum_over};
use super::simd::{Lanes, Wide, dispatch};
use crate::support::small::Vec3;
use crate::support::{large_vec, large_zeros};
use crate::system::Solves;

/// Cache lines of a plain pass that repay handing them to another thread.
const LINES_PER_TASK: usize = 4096;

/// A packed vector x with its *image*, from which Ax takes no further product: the nodes'
/// velocities Bx, or Ax itself.
#[derive(Debug)]
pub(crate) struct Point {
    pub(crate) x: Vec<Triple>,
    pub(super) image: Vec<Lanes>,
}

impl Clone for Point {
    fn clone(&self) -> Self {
        let (mut x, mut image) = (large_vec(self.x.len()), large_vec(self.image.len()));
        x.extend_from_slice(&self.x);
        image.extend_from_slice(&self.image);
        Self { x, image }
    }
}

impl Packed {
    pub(crate) fn point(&self, x: Vec<Triple>) -> Point {
        let mut point = Point { x, image: large_zeros(self.image_len()) };
        if flat(&point.x).iter().any(|&entry| entry != 0.0) {
            self.refresh(&mut point);
        }
        point
    }

    pub(super) fn image_len(&self) -> usize {
        match &self.coupling {
            PackedCoupling::Bodies(bodies) => bodies.node_count,
            PackedCoupling::Matrix(_) => 3 * self.len(),
        }
    }

    /// The check that the kernels' unchecked indexing rests on.
    pub(super) fn check(&self, point: &Point) {
        assert!(
            point.x.len() == self.len() && point.image.len() == self.image_len(),
            "a point of another system"
        );
    }

    /// Recomputes the image after x changed.
    pub(crate) fn refresh(&self, point: &mut Point) {
        self.check(point);
        self.tally.product();
        if let Some(solves) = &self.solves {
            return self.solve_for_image(solves, point);
        }
        point.image.fill(Lanes::default());
        let (x, image) = (&point.x, Shared::new(&mut point.image));
        for phase in &self.layout.phases {
            // SAFETY: the sizes were checked, and these are the chunks of one phase.
            sum_over(phase, self.parallel, &|packs| unsafe {
                image_chunk(self.isa, self, packs.clone(), x, image)
            });
        }
    }

    pub(super) fn solve_for_image(&self, solves: &Solves, point: &mut Point) {
        let (mut x, mut product) =
            (vec![Vec3::ZERO; solves.diagonal.len()], vec![Vec3::ZERO; solves.diagonal.len()]);
        self.unpack(&point.x, &mut x);
        solves.multiply(&x, &mut product);
        self.pack_into(point.image.as_chunks_mut().0, |block| product[block]);
    }

    /// Writes Ax, plus q if `loaded`.
    pub(crate) fn velocities(&self, point: &Point, loaded: bool, out: &mut [Triple]) {
        self.check(point);
        let out = Shared::new(out);
        sum_over(&self.layout.chunks, self.parallel, &|packs| {
            // SAFETY: the sizes were checked, and chunks do not overlap.
            unsafe { velocity_chunk(self.isa, self, packs.start, point, loaded, out.slice(packs.clone())) }
        });
    }

    /// x ← P(x).
    pub(crate) fn project(&self, x: &mut [Triple]) {
        project_all(self.isa, self, x);
    }

    /// Turns u into Coulomb's û.
    pub(crate) fn add_slip(&self, u: &mut [Triple]) {
        slip_all(self.isa, self, u);
    }

    pub(crate) fn dot(&self, a: &[Triple], b: &[Triple]) -> f64 {
        dot_all(self.isa, a, b)
    }

    pub(super) fn distance_squared(&self, a: &[Triple], b: &[Triple]) -> f64 {
        let chunk = |packs: &Range<usize>| {
            [distance(self.isa, a[packs.clone()].as_flattened(), b[packs.clone()].as_flattened())]
        };
        sum_over(&self.layout.chunks, self.parallel, &chunk)[0]
    }

    /// a ← keep·a + step·b.
    pub(crate) fn combine(&self, keep: f64, a: &mut [Triple], step: f64, b: &[Triple]) {
        combine_all(self.isa, keep, a.as_flattened_mut(), step, b.as_flattened());
    }

    /// The same for points, whose images follow along.
    pub(crate) fn combine_points(&self, keep: f64, a: &mut Point, step: f64, b: &Point) {
        self.combine(keep, &mut a.x, step, &b.x);
        combine_all(self.isa, keep, &mut a.image, step, &b.image);
    }

    /// previous ← current + momentum·(current − previous).
    pub(super) fn extrapolate(&self, momentum: f64, current: &[Lanes], previous: &mut [Lanes]) {
        if self.parallel && current.len() > LINES_PER_TASK {
            let parts = previous.par_chunks_mut(LINES_PER_TASK).zip(current.par_chunks(LINES_PER_TASK));
            parts.for_each(|(previous, current)| extrapolate(self.isa, momentum, current, previous));
        } else {
            extrapolate(self.isa, momentum, current, previous);
        }
    }
}

dispatch!(unsafe fn image_chunk = image_with(packed: &Packed, packs: Range<usize>, x: &[Triple], image: Shared<Lanes>) -> [f64; 0]);

/// # Safety
/// The vectors have this system's sizes, and no other thread runs a chunk of another phase.
#[inline(always)]
unsafe fn image_with<V: Wide>(
    packed: &Packed,
    packs: Range<usize>,
    x: &[Triple],
    image: Shared<Lanes>,
) -> [f64; 0] {
    for pack in packs {
        // SAFETY: the caller's promise.
        unsafe {
            match &packed.coupling {
                PackedCoupling::Bodies(bodies) => bodies.scatter::<V>(pack, image, load(&x[pack])),
                PackedCoupling::Matrix(matrix) => {
                    let product = matrix.rows::<V>(&packed.layout.packs[pack], Reader::new(flat(x)));
                    image.slice(3 * pack..3 * pack + 3).copy_from_slice(&stored(product));
                }
            }
        }
    }
    []
}

dispatch!(unsafe fn velocity_chunk = velocities_with(packed: &Packed, first: usize, point: &Point, loaded: bool, out: &mut [Triple]) -> [f64; 0]);

/// # Safety
/// The point has this system's sizes.
#[inline(always)]
unsafe fn velocities_with<V: Wide>(
    packed: &Packed,
    first: usize,
    point: &Point,
    loaded: bool,
    out: &mut [Triple],
) -> [f64; 0] {
    for (pack, out) in (first..).zip(out) {
        let base = if loaded { load(&packed.terms[pack].q) } else { [V::zero(); 3] };
        *out = stored(match &packed.coupling {
            // SAFETY: the caller's promise; nothing writes the image.
            PackedCoupling::Bodies(bodies) => unsafe {
                bodies.gather(
                    pack,
                    Reader::new(&point.image),
                    bodies.with_compliance(pack, base, load(&point.x[pack])),
                )
            },
            PackedCoupling::Matrix(_) => plus(base, load(&point.image.as_chunks().0[pack])),
        });
    }
    []
}

dispatch!(fn project_all = project_with(packed: &Packed, x: &mut [Triple]));

#[inline(always)]
fn project_with<V: Wide>(packed: &Packed, x: &mut [Triple]) {
    let mut lengths = Vec::new();
    for (is_set, run) in packed.stacks.runs(0..packed.len()) {
        if is_set {
            for (x, terms) in x[run.clone()].iter_mut().zip(&packed.terms[run]) {
                *x = stored(pack_law::project(packed.set, V::load(&terms.limit), load(x)));
            }
            continue;
        }
        for (law, packs) in packed.stacks.stacks(run) {
            lengths.resize(packs.len(), Triple::default());
            law.map::<V>(false, &mut x[packs], &mut lengths);
        }
    }
}

dispatch!(fn slip_all = slip_with(packed: &Packed, u: &mut [Triple]));

#[inline(always)]
fn slip_with<V: Wide>(packed: &Packed, u: &mut [Triple]) {
    for (is_set, run) in packed.stacks.runs(0..packed.len()) {
        if is_set {
            for (u, terms) in u[run.clone()].iter_mut().zip(&packed.terms[run]) {
                *u = stored(pack_law::with_slip(packed.set, V::load(&terms.limit), load(u)));
            }
            continue;
        }
        for (law, packs) in packed.stacks.stacks(run) {
            law.add_slip::<V>(&mut u[packs]);
        }
    }
}

dispatch!(fn dot_all = dot_with(a: &[Triple], b: &[Triple]) -> f64);

#[inline(always)]
fn dot_with<V: Wide>(a: &[Triple], b: &[Triple]) -> f64 {
    let mut sum = V::zero();
    for (a, b) in a.iter().zip(b) {
        sum = sum + add_dot(V::zero(), load(a), load(b));
    }
    sum.sum()
}

dispatch!(fn combine_all = combine_with(keep: f64, a: &mut [Lanes], step: f64, b: &[Lanes]));

#[inline(always)]
fn combine_with<V: Wide>(keep: f64, a: &mut [Lanes], step: f64, b: &[Lanes]) {
    for (a, b) in a.iter_mut().zip(b) {
        V::splat(step).mul_add(V::load(b), V::splat(keep) * V::load(a)).store(a);
    }
}

dispatch!(fn extrapolate = extrapolate_with(momentum: f64, current: &[Lanes], previous: &mut [Lanes]));

#[inline(always)]
fn extrapolate_with<V: Wide>(momentum: f64, current: &[Lanes], previous: &mut [Lanes]) {
    for (current, previous) in current.iter().zip(previous) {
        V::splat(momentum).mul_add(V::load(current) - V::load(previous), V::load(current)).store(previous);
    }
}

dispatch!(pub(super) fn distance = distance_with(a: &[Lanes], b: &[Lanes]) -> f64);

#[inline(always)]
fn distance_with<V: Wide>(a: &[Lanes], b: &[Lanes]) -> f64 {
    let mut sum = V::zero();
    for (a, b) in a.iter().zip(b) {
        let difference = V::load(a) - V::load(b);
        sum = sum + difference * difference;
    }
    sum.sum()
}
