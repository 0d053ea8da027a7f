//! One accelerated projected gradient step, fused into a single pass over the data.

use ccp_core::Friction;

use super::lanes::{Triple, add_dot, advanced, extrapolated, load, minus, plus, stored, times};
use super::node_order::Chunk;
use super::pack_law::{StackLaw, for_each_stack, project, with_slip};
use super::packed::{Packed, PackedCoupling, Terms};
use super::packed_bodies::PackedBodies;
use super::packed_matrix::PackedMatrix;
use super::product::{Point, distance};
use super::shared::{Reader, Shared, added, sum_over};
use super::simd::{Four, LANES, Lanes, Vector, Wide, dispatch};
use super::sliced::Sliced;
use crate::support::large_zeros;

/// Packs that are gathered, then projected, then scattered. Three short loops overlap their
/// latencies better than one long one, and two tiles fit the first-level cache.
const TILE: usize = 4;

/// The step from y = x + momentum·(x − previous) to next = P(y − length·û(y)).
#[derive(Clone, Copy)]
pub(crate) struct GradientStep<'a> {
    pub(crate) current: &'a Point,
    pub(crate) previous: &'a Point,
    pub(crate) momentum: f64,
    pub(crate) length: f64,
    /// Makes [`StepSums::uphill`] use the gradient itself, as Melanz et al. do.
    pub(crate) test_gradient: bool,
}

/// What a step's method needs to know about d = next − y.
#[derive(Debug, Clone, Copy)]
pub(crate) struct StepSums {
    /// dᵀd.
    pub(crate) square: f64,
    /// dᵀAd.
    pub(crate) curvature: f64,
    /// −dᵀ(next − x), or û(y)ᵀ(next − x): positive when the momentum points uphill.
    pub(crate) uphill: f64,
}

/// Room that a step needs, kept between steps.
#[derive(Debug, Default)]
pub(crate) struct StepScratch {
    /// The nodes' velocities at y.
    ahead: Vec<Lanes>,
    /// The next iterate, block by block.
    spread: Vec<Four>,
}

/// The nodes' velocities at y, and those of the next iterate.
type Nodes<'a> = (Reader<'a, Lanes>, Shared<'a, Lanes>);

impl Packed {
    /// Takes the step, with one product.
    pub(crate) fn gradient_step(
        &self,
        step: GradientStep,
        next: &mut Point,
        scratch: &mut StepScratch,
    ) -> StepSums {
        [step.current, step.previous, next].into_iter().for_each(|point| self.check(point));
        self.tally.product();
        let [square, curvature, uphill] = match &self.coupling {
            PackedCoupling::Bodies(bodies) => self.step_on_bodies(bodies, step, next, &mut scratch.ahead),
            PackedCoupling::Matrix(matrix) => self.step_on_matrix(matrix, step, next, &mut scratch.spread),
        };
        StepSums { square, curvature, uphill }
    }

    fn step_on_bodies(
        &self,
        bodies: &PackedBodies,
        step: GradientStep,
        next: &mut Point,
        ahead: &mut Vec<Lanes>,
    ) -> [f64; 3] {
        if ahead.len() != bodies.node_count {
            *ahead = large_zeros(bodies.node_count);
        }
        let (x, image, ahead) = (Shared::new(&mut next.x), Shared::new(&mut next.image), Shared::new(ahead));
        let run = |Chunk { packs, opened, closed }: &Chunk| {
            // SAFETY: the chunks of a phase share no pack and no node, and each slice of nodes ends with its call.
            unsafe {
                extrapolate(
                    self.isa,
                    step,
                    opened.start,
                    ahead.slice(opened.clone()),
                    image.slice(opened.clone()),
                );
                let mut sums = [0.0; 3];
                for (is_set, run) in self.stacks.runs(packs.clone()) {
                    let pass = if is_set { bodies_chunk } else { body_stacks };
                    let nodes = (ahead.reader(), image);
                    sums = added(sums, pass(self.isa, self, bodies, step, run.start, x.slice(run), nodes));
                }
                // dᵀBᵀBd is the squared change of the nodes' velocities.
                for nodes in closed {
                    sums[1] += distance(self.isa, ahead.slice(nodes.clone()), image.slice(nodes.clone()));
                }
                sums
            }
        };
        let phases = bodies.phases.iter().map(|phase| sum_over(phase, self.parallel, &run));
        phases.fold([0.0; 3], added)
    }

    fn step_on_matrix(
        &self,
        matrix: &PackedMatrix,
        step: GradientStep,
        next: &mut Point,
        spread: &mut Vec<Four>,
    ) -> [f64; 3] {
        spread.resize(LANES * self.len(), Four::default());
        let (x, lines) = (Shared::new(&mut next.x), Shared::new(spread.as_chunks_mut().0));
        let [square, uphill] = sum_over(&self.layout.chunks, self.parallel, &|packs| {
            self.stacks.runs(packs.clone()).fold([0.0; 2], |sums, (is_set, run)| {
                // SAFETY: chunks do not overlap.
                let (x, lines) = unsafe { (x.slice(run.clone()), lines.slice(run.clone())) };
                let pass = if is_set { matrix_chunk } else { matrix_stacks };
                added(sums, pass(self.isa, self, step, run.start, x, lines))
            })
        });
        if let Some(solves) = &self.solves {
            self.solve_for_image(solves, next);
            let mut change = step.current.clone();
            self.combine_points(1.0 + step.momentum, &mut change, -step.momentum, step.previous);
            self.combine_points(-1.0, &mut change, 1.0, next);
            return [square, self.dot(&change.x, change.image.as_chunks().0), uphill];
        }
        let sliced = matrix.sliced(&self.layout);
        let (x, image) = (&next.x, Shared::new(next.image.as_chunks_mut().0));
        let [curvature] = sum_over(&self.layout.chunks, self.parallel, &|packs| {
            // SAFETY: chunks do not overlap, and `spread` was just given its size.
            unsafe {
                product_chunk(self.isa, sliced, step, packs.start, x, spread, image.slice(packs.clone()))
            }
        });
        [square, curvature, uphill]
    }
}

/// Returns the next iterate of one pack, and adds to the sums of dᵀd and of `uphill`.
#[inline(always)]
fn descend<V: Wide>(
    (set, coulomb): (Friction, bool),
    step: GradientStep,
    (terms, x): (&Terms, &Triple),
    y: [V; 3],
    u: [V; 3],
    sums: &mut [V; 2],
) -> [V; 3] {
    let limit = V::load(&terms.limit);
    let gradient = if coulomb { with_slip(set, limit, u) } else { u };
    let next = project(set, limit, advanced(y, V::splat(-step.length), gradient));
    let back = minus(y, next);
    sums[0] = add_dot(sums[0], back, back);
    let slope = if step.test_gradient { gradient } else { back };
    sums[1] = add_dot(sums[1], slope, minus(next, load(x)));
    next
}

dispatch!(fn extrapolate = extrapolate_with(step: GradientStep, first: usize, ahead: &mut [Lanes], cleared: &mut [Lanes]));

#[inline(always)]
fn extrapolate_with<V: Wide>(step: GradientStep, first: usize, ahead: &mut [Lanes], cleared: &mut [Lanes]) {
    let images = step.current.image[first..].iter().zip(&step.previous.image[first..]);
    for ((ahead, cleared), (current, previous)) in ahead.iter_mut().zip(cleared).zip(images) {
        let current = V::load(current);
        V::splat(step.momentum).mul_add(current - V::load(previous), current).store(ahead);
        V::zero().store(cleared);
    }
}

dispatch!(unsafe fn bodies_chunk = bodies_with(packed: &Packed, bodies: &PackedBodies, step: GradientStep, first: usize, out: &mut [Triple], nodes: Nodes) -> [f64; 3]);

/// # Safety
/// Both arrays have every node, and no other thread uses those of these packs.
#[inline(always)]
unsafe fn bodies_with<V: Wide>(
    packed: &Packed,
    bodies: &PackedBodies,
    step: GradientStep,
    first: usize,
    out: &mut [Triple],
    (ahead, image): Nodes,
) -> [f64; 3] {
    let (mut sums, mut compliant) = ([V::zero(); 2], V::zero());
    let mut velocities = [Triple::default(); TILE];
    let usual = packed.set == Friction::Cone && !step.test_gradient && bodies.compliance.is_empty();
    for (first, out) in (first..).step_by(TILE).zip(out.chunks_mut(TILE)) {
        let packs = first..first + out.len();
        let (terms, current, previous) =
            (&packed.terms[packs.clone()], &step.current.x[packs.clone()], &step.previous.x[packs.clone()]);
        for ((pack, terms), u) in packs.clone().zip(terms).zip(&mut velocities) {
            // SAFETY: the caller's promise.
            *u = stored::<V>(unsafe { bodies.gather(pack, ahead, load(&terms.q)) });
        }
        // The usual case has a loop of its own, whose values stay in registers.
        if usual {
            let (law, step) =
                ((Friction::Cone, packed.coulomb), GradientStep { test_gradient: false, ..step });
            for ((at, out), u) in out.iter_mut().enumerate().zip(&velocities) {
                bodies.prefetch_half(first + at + TILE, 0);
                let y = extrapolated::<V>(step.momentum, &current[at], &previous[at]);
                *out = stored(descend(law, step, (&terms[at], &current[at]), y, load(u), &mut sums));
            }
        } else {
            let law = (packed.set, packed.coulomb);
            for ((at, out), u) in out.iter_mut().enumerate().zip(&velocities) {
                bodies.prefetch_half(first + at + TILE, 0);
                let y = extrapolated::<V>(step.momentum, &current[at], &previous[at]);
                let u = bodies.with_compliance(first + at, load(u), y);
                let next = descend(law, step, (&terms[at], &current[at]), y, u, &mut sums);
                *out = stored(next);
                if let Some(compliance) = bodies.compliance.get(first + at) {
                    compliant = add_dot(compliant, minus(next, y), times(load(compliance), minus(next, y)));
                }
            }
        }
        for (pack, next) in packs.zip(out) {
            bodies.prefetch_half(pack + TILE, 1);
            // SAFETY: the caller's promise.
            unsafe { bodies.scatter::<V>(pack, image, load(next)) };
        }
    }
    [sums[0].sum(), compliant.sum(), sums[1].sum()]
}

#[inline(always)]
fn product_ahead<V: Wide>(step: GradientStep, pack: usize) -> [V; 3] {
    extrapolated(
        step.momentum,
        &step.current.image.as_chunks().0[pack],
        &step.previous.image.as_chunks().0[pack],
    )
}

#[inline(always)]
fn spread_out<V: Wide>(x: [V; 3], lines: &mut [Four; LANES]) {
    let rows = V::quad_rows(x);
    for lane in 0..LANES {
        rows[lane].store(&mut lines[lane]);
    }
}

dispatch!(fn matrix_chunk = matrix_with(packed: &Packed, step: GradientStep, first: usize, out: &mut [Triple], spread: &mut [[Four; LANES]]) -> [f64; 2]);

#[inline(always)]
fn matrix_with<V: Wide>(
    packed: &Packed,
    step: GradientStep,
    first: usize,
    out: &mut [Triple],
    spread: &mut [[Four; LANES]],
) -> [f64; 2] {
    let mut sums = [V::zero(); 2];
    for ((pack, out), lines) in (first..).zip(out).zip(spread) {
        let y = extrapolated::<V>(step.momentum, &step.current.x[pack], &step.previous.x[pack]);
        let u = plus(product_ahead(step, pack), load(&packed.terms[pack].q));
        let next = descend(
            (packed.set, packed.coulomb),
            step,
            (&packed.terms[pack], &step.current.x[pack]),
            y,
            u,
            &mut sums,
        );
        *out = stored(next);
        spread_out(next, lines);
    }
    [sums[0].sum(), sums[1].sum()]
}

dispatch!(unsafe fn product_chunk = product_with(sliced: &Sliced, step: GradientStep, first: usize, next: &[Triple], spread: &[Four], out: &mut [Triple]) -> [f64; 1]);

/// # Safety
/// `spread` has an entry for every lane of every pack.
#[inline(always)]
unsafe fn product_with<V: Wide>(
    sliced: &Sliced,
    step: GradientStep,
    first: usize,
    next: &[Triple],
    spread: &[Four],
    out: &mut [Triple],
) -> [f64; 1] {
    let mut curvature = V::zero();
    for (pack, out) in (first..).zip(out) {
        // SAFETY: the caller's promise.
        let product = unsafe { sliced.rows::<V>(pack, spread) };
        *out = stored(product);
        let y = extrapolated::<V>(step.momentum, &step.current.x[pack], &step.previous.x[pack]);
        curvature =
            add_dot(curvature, minus(load(&next[pack]), y), minus(product, product_ahead(step, pack)));
    }
    [curvature.sum()]
}

/// Writes a stack's y, and u = q.
#[inline(always)]
fn start_stack<V: Wide>(
    packed: &Packed,
    step: GradientStep,
    first: usize,
    y: &mut [Triple],
    u: &mut [Triple],
) {
    for at in 0..y.len() {
        let pack = first + at;
        y[at] = stored(extrapolated::<V>(step.momentum, &step.current.x[pack], &step.previous.x[pack]));
        u[at] = packed.terms[pack].q;
    }
}

/// [`descend`] on a stack.
#[inline(always)]
fn descend_stack<V: Wide>(
    (law, coulomb): (StackLaw, bool),
    step: GradientStep,
    x: &[Triple],
    [y, u, scratch]: [&mut [Triple]; 3],
    next: &mut [Triple],
    sums: &mut [V; 2],
) {
    if coulomb {
        law.add_slip::<V>(u);
    }
    for at in 0..next.len() {
        next[at] = stored(advanced(load(&y[at]), V::splat(-step.length), load(&u[at])));
    }
    law.map::<V>(false, next, scratch);
    for at in 0..next.len() {
        let back = minus(load(&y[at]), load(&next[at]));
        sums[0] = add_dot(sums[0], back, back);
        let slope = if step.test_gradient { load(&u[at]) } else { back };
        sums[1] = add_dot(sums[1], slope, minus(load(&next[at]), load(&x[at])));
    }
}

dispatch!(unsafe fn body_stacks = body_stacks_with(packed: &Packed, bodies: &PackedBodies, step: GradientStep, first: usize, out: &mut [Triple], nodes: Nodes) -> [f64; 3]);

/// # Safety
/// As for [`bodies_with`].
#[inline(always)]
unsafe fn body_stacks_with<V: Wide>(
    packed: &Packed,
    bodies: &PackedBodies,
    step: GradientStep,
    first: usize,
    out: &mut [Triple],
    (ahead, image): Nodes,
) -> [f64; 3] {
    let (mut sums, mut compliant) = ([V::zero(); 2], V::zero());
    for_each_stack!(packed.stacks, first..first + out.len(), |law, packs, work| {
        let [y, u, scratch] = work;
        start_stack::<V>(packed, step, packs.start, y, u);
        let compliance = bodies.compliance.get(packs.clone()).unwrap_or_default();
        for at in (0..y.len()).filter(|_| !compliance.is_empty()) {
            u[at] = stored(plus(load::<V>(&u[at]), times(load(&compliance[at]), load(&y[at]))));
        }
        // SAFETY: the caller's promise.
        unsafe { bodies.gather_stack::<V>(packs.clone(), ahead, u) };
        bodies.prefetch_stack(&packs, TILE, 0);
        let (x, next) = (&step.current.x[packs.clone()], &mut out[packs.start - first..][..y.len()]);
        descend_stack((law, packed.coulomb), step, x, [y, u, scratch], next, &mut sums);
        for at in (0..y.len()).filter(|_| !compliance.is_empty()) {
            let d = minus(load(&next[at]), load(&y[at]));
            compliant = add_dot(compliant, d, times(load(&compliance[at]), d));
        }
        bodies.prefetch_stack(&packs, TILE, 1);
        // SAFETY: the caller's promise.
        unsafe { bodies.scatter_stack::<V>(packs, image, next) };
    });
    [sums[0].sum(), compliant.sum(), sums[1].sum()]
}

dispatch!(fn matrix_stacks = matrix_stacks_with(packed: &Packed, step: GradientStep, first: usize, out: &mut [Triple], spread: &mut [[Four; LANES]]) -> [f64; 2]);

#[inline(always)]
fn matrix_stacks_with<V: Wide>(
    packed: &Packed,
    step: GradientStep,
    first: usize,
    out: &mut [Triple],
    spread: &mut [[Four; LANES]],
) -> [f64; 2] {
    let mut sums = [V::zero(); 2];
    for_each_stack!(packed.stacks, first..first + out.len(), |law, packs, work| {
        let [y, u, scratch] = work;
        start_stack::<V>(packed, step, packs.start, y, u);
        for (pack, u) in packs.clone().zip(&mut *u) {
            *u = stored(plus(product_ahead::<V>(step, pack), load(u)));
        }
        let own = packs.start - first..packs.end - first;
        descend_stack(
            (law, packed.coulomb),
            step,
            &step.current.x[packs],
            [y, u, scratch],
            &mut out[own.clone()],
            &mut sums,
        );
        for at in own {
            spread_out::<V>(load(&out[at]), &mut spread[at]);
        }
    });
    [sums[0].sum(), sums[1].sum()]
}
