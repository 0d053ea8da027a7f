//! Vectors with a slot for each row, in whole lanes.

use super::simd::{LANES, Lanes, Wide};

/// The slots of one constraint's rows, and of its square W.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Place {
    /// Its first row in the problem.
    pub(crate) row: u32,
    pub(crate) rows: u32,
    pub(crate) slot: u32,
    pub(crate) stride: u32,
    pub(crate) weight: u32,
    /// The rows that W is stored with.
    pub(crate) side: u32,
}

impl Place {
    #[inline(always)]
    pub(crate) fn slot(&self, row: usize) -> usize {
        self.slot as usize + row * self.stride as usize
    }

    #[inline(always)]
    pub(crate) fn weight(&self, row: usize, column: usize) -> usize {
        self.weight as usize + (row * self.side as usize + column) * self.stride as usize
    }
}

#[inline(always)]
pub(crate) fn at(vector: &[Lanes], slot: usize) -> f64 {
    vector[slot / LANES].0[slot % LANES]
}

#[inline(always)]
pub(crate) fn at_mut(vector: &mut [Lanes], slot: usize) -> &mut f64 {
    &mut vector[slot / LANES].0[slot % LANES]
}

#[inline(always)]
pub(crate) fn reset(vector: &mut Vec<Lanes>, length: usize, value: f64) {
    vector.clear();
    vector.resize(length, Lanes([value; LANES]));
}

/// x ← x + length·step.
#[inline(always)]
pub(crate) fn advance<V: Wide>(x: &mut [Lanes], length: f64, step: &[Lanes]) {
    for (x, step) in x.iter_mut().zip(step) {
        V::load(step).mul_add(V::splat(length), V::load(x)).store(x);
    }
}

#[inline(always)]
pub(crate) fn inner<V: Wide>(a: &[Lanes], b: &[Lanes]) -> f64 {
    let mut sum = V::zero();
    for (a, b) in a.iter().zip(b) {
        sum = V::load(a).mul_add(V::load(b), sum);
    }
    sum.sum()
}

/// The weight R of each slot in the distance that a projection minimizes.
#[derive(Debug, Default)]
pub(crate) struct Metric {
    pub(crate) weight: Vec<Lanes>,
    pub(crate) inverse: Vec<Lanes>,
}

impl Metric {
    /// R ← base + share·added.
    #[inline(always)]
    pub(crate) fn set<V: Wide>(&mut self, base: &[Lanes], share: f64, added: &[Lanes]) {
        self.weight.clear();
        self.weight.extend_from_slice(base);
        advance::<V>(&mut self.weight, share, added);
        self.invert::<V>();
    }

    #[inline(always)]
    pub(crate) fn invert<V: Wide>(&mut self) {
        self.inverse.resize(self.weight.len(), Lanes::default());
        for (inverse, weight) in self.inverse.iter_mut().zip(&self.weight) {
            (V::splat(1.0) / V::load(weight)).store(inverse);
        }
    }

    /// z ← y − u/R.
    #[inline(always)]
    pub(crate) fn descend<V: Wide>(&self, y: &[Lanes], u: &[Lanes], z: &mut [Lanes]) {
        for (((z, y), u), inverse) in z.iter_mut().zip(y).zip(u).zip(&self.inverse) {
            V::load(u).mul_sub_from(V::load(inverse), V::load(y)).store(z);
        }
    }
}
