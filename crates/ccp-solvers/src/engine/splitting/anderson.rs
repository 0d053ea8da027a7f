//! Anderson's acceleration of a fixed-point iteration z ← g(z) (Walker and Ni, "Anderson Acceleration for
//! Fixed-Point Iterations").

/// The earlier steps that are combined. Fewer take more iterations, and more gain none.
const DEPTH: usize = 16;
/// Keeps the least squares of nearly parallel steps solvable, and the extrapolation from nearly equal ones bounded.
const RIDGE: f64 = 1e-11;
const FLOOR: f64 = 1e-8;
/// A step that changes by less than this share *drifts*, as when a load shifts between redundant contacts until
/// one of them slips. The stride along it then doubles each time.
const DRIFT: f64 = 3e-3;
/// An accelerated point is dropped if its step is this many times longer than the last.
const MOST_GROWTH: f64 = 2.0;

#[derive(Debug, Default)]
pub(super) struct Anderson {
    /// The differences of consecutive steps f = g(z) − z and of consecutive images g(z), in a ring. Each pair
    /// is over the length of a step then. Single precision halves the time, and the next step corrects its rounding.
    differences: Vec<[Vec<f32>; 2]>,
    count: usize,
    /// The products of the steps' differences.
    gram: [[f64; DEPTH]; DEPTH],
    step: Vec<f64>,
    image: Vec<f64>,
    /// The length of `step`, if there is a last step.
    length: Option<f64>,
    /// The steps by which the last drift was followed, or 0.
    stride: f64,
}

/// a·b and a·c in one pass.
#[inline(always)]
fn dots(a: &[f32], b: &[f32], c: &[f64]) -> [f64; 2] {
    let ((a, a_rest), (b, b_rest), (c, c_rest)) =
        (a.as_chunks::<8>(), b.as_chunks::<8>(), c.as_chunks::<8>());
    let (mut with_b, mut with_c) = ([0.0; 8], [0.0; 8]);
    for ((a, b), c) in a.iter().zip(b).zip(c) {
        for lane in 0..8 {
            with_b[lane] += f64::from(a[lane]) * f64::from(b[lane]);
            with_c[lane] += f64::from(a[lane]) * c[lane];
        }
    }
    for ((&a, &b), c) in a_rest.iter().zip(b_rest).zip(c_rest) {
        with_b[0] += f64::from(a) * f64::from(b);
        with_c[0] += f64::from(a) * c;
    }
    [with_b.iter().sum(), with_c.iter().sum()]
}

impl Anderson {
    /// Forgets the history, since the iteration has changed.
    pub(super) fn restart(&mut self) {
        (self.count, self.length, self.stride) = (0, None, 0.0);
    }

    /// Moves z on, given its step and that step's length.
    #[inline(always)]
    pub(super) fn advance(&mut self, z: &mut [f64], step: &[f64], length: f64) {
        let Some(last) = self.length.replace(length) else {
            z.iter_mut().zip(step).for_each(|(z, step)| *z += step);
            step.clone_into(&mut self.step);
            return (*z).clone_into(&mut self.image);
        };
        if self.count > 0 && (length > MOST_GROWTH * last || length.is_nan()) {
            z.copy_from_slice(&self.image);
            return self.restart();
        }
        let newest = self.count % DEPTH;
        if newest == self.differences.len() {
            self.differences.push([vec![0.0; z.len()], vec![0.0; z.len()]]);
        }
        let [of_steps, of_images] = &mut self.differences[newest];
        let unit = last.max(length).max(f64::MIN_POSITIVE).recip();
        for ((new, old), difference) in step.iter().zip(&mut self.step).zip(of_steps) {
            *difference = (unit * (new - std::mem::replace(old, *new))) as f32;
        }
        for (((z, step), old), difference) in z.iter_mut().zip(step).zip(&mut self.image).zip(of_images) {
            *z += step;
            *difference = (unit * (*z - std::mem::replace(old, *z))) as f32;
        }
        self.count += 1;
        let (used, mut weights) = (&self.differences[..self.count.min(DEPTH)], [0.0; DEPTH]);
        for (at, [of_steps, _]) in used.iter().enumerate() {
            [self.gram[at][newest], weights[at]] = dots(of_steps, &used[newest][0], step);
            self.gram[newest][at] = self.gram[at][newest];
        }
        let drifts = self.gram[newest][newest] < DRIFT * DRIFT;
        self.stride = if drifts { 2.0 * self.stride.max(1.0) } else { 0.0 };
        if drifts {
            return z.iter_mut().zip(step).for_each(|(z, step)| *z += self.stride * step);
        }
        least_squares(self.gram, &mut weights[..used.len()]);
        let (pairs, odd) = used.as_chunks::<2>();
        for ([[_, a], [_, b]], weights) in pairs.iter().zip(weights.chunks(2)) {
            for ((z, &a), &b) in z.iter_mut().zip(a).zip(b) {
                *z -= weights[0] * f64::from(a) + weights[1] * f64::from(b);
            }
        }
        for [_, a] in odd {
            z.iter_mut().zip(a).for_each(|(z, &a)| *z -= weights[used.len() - 1] * f64::from(a));
        }
        // A fixed point lies ahead of the step. A point behind it can have as short a step, and would undo the progress.
        let ahead: f64 =
            z.iter().zip(&self.image).zip(step).map(|((z, image), step)| (z - image) * step).sum();
        if ahead < -length * length {
            z.copy_from_slice(&self.image);
        }
    }
}

/// Solves the normal equations in place.
fn least_squares(mut gram: [[f64; DEPTH]; DEPTH], weights: &mut [f64]) {
    let size = weights.len();
    (0..size).for_each(|at| gram[at][at] += RIDGE * gram[at][at] + FLOOR);
    for step in 0..size {
        let pivot_row = gram[step];
        gram[step][step] = pivot_row[step].max(FLOOR).recip();
        for row in step + 1..size {
            let multiplier = pivot_row[row] * gram[step][step];
            (step + 1..size).for_each(|column| gram[row][column] -= multiplier * pivot_row[column]);
            weights[row] -= multiplier * weights[step];
        }
    }
    for row in (0..size).rev() {
        let known: f64 = (row + 1..size).map(|column| gram[row][column] * weights[column]).sum();
        weights[row] = (weights[row] - known) * gram[row][row];
    }
}
