//! The constraints' slots, and the map T over all of them.
//!
//! Circular cones and single rows share one formula, and go eight to a pack of three vectors.
//! The other contacts follow, one at a time.

use ccp_core::{Cones, Friction, Law, RowWeights};

use super::simd::{LANES, Lanes, Wide};
use super::slots::{Metric, Place, at, at_mut};
use crate::law::ellipsoid::{self, Short};

/// Keeps the direction of a slip of zero finite.
const TINY: f64 = 1e-300;
/// Two compliances that differ by this share are the same but for rounding.
const ROUNDING: f64 = 16.0 * f64::EPSILON;

/// Eight constraints with lower ≤ γ_n ≤ upper and ‖γ_t‖ ≤ μγ_n. An unused lane holds γ at 0.
#[derive(Debug, Clone, Copy, Default)]
struct Pack {
    mu: Lanes,
    lower: Lanes,
    upper: Lanes,
}

/// A pack's nearest points, as far as T and T′ share them.
struct Nearest<V> {
    mu: V,
    /// How much of the slip pulls the normal up, and the share of that sum which is the height.
    lift: V,
    share: V,
    /// The height before and after it meets the bounds.
    unbounded: V,
    height: V,
    inverse_slip: V,
    /// What the tangents are multiplied by.
    shrink: V,
}

#[derive(Debug, Default)]
pub(crate) struct Laws {
    /// Of every constraint, in the problem's order.
    pub(crate) places: Vec<Place>,
    pub(crate) coulomb: bool,
    /// The length of a vector, and of all squares W.
    pub(crate) lanes: usize,
    pub(crate) weight_lanes: usize,
    packs: Vec<Pack>,
    /// The first so many hold the problem's first rows, three in each lane.
    full_packs: usize,
    /// The index of each other contact, with its law.
    others: Vec<(usize, Law)>,
}

/// How the task's residual weighs the errors.
#[derive(Debug, Default)]
pub(crate) struct Judged {
    /// w in each slot.
    pub(crate) metric: Metric,
    /// s in each of the problem's rows; empty if all are 1.
    pub(crate) stretch: Vec<f64>,
    pub(crate) is_scaled: bool,
}

impl Pack {
    #[inline(always)]
    fn nearest<V: Wide>(&self, coulomb: bool, metric: &Metric, first: usize, z: [V; 3]) -> Nearest<V> {
        let (mu, one) = (V::load(&self.mu), V::splat(1.0));
        let ratio = V::load(&metric.weight[first + 1]) * V::load(&metric.inverse[first]);
        let lift = if coulomb { V::zero() } else { mu * ratio };
        let share = one / lift.mul_add(mu, one);
        let slip = z[1].mul_add(z[1], z[2] * z[2]).sqrt();
        let unbounded = (lift.mul_add(slip, z[0]) * share).max(z[0]);
        let height = unbounded.max(V::load(&self.lower)).min(V::load(&self.upper));
        let inverse_slip = one / slip.max(V::splat(TINY));
        Nearest {
            mu,
            lift,
            share,
            unbounded,
            height,
            inverse_slip,
            shrink: (mu * height * inverse_slip).min(one),
        }
    }
}

#[inline(always)]
fn load<V: Wide>(rows: &[Lanes; 3]) -> [V; 3] {
    [V::load(&rows[0]), V::load(&rows[1]), V::load(&rows[2])]
}

fn gather(vector: &[Lanes], place: &Place) -> Short {
    (0..place.rows as usize).map(|row| at(vector, place.slot(row))).collect()
}

impl Laws {
    /// Places the constraints. A circular cone is not packed if its tangents differ in compliance, or if its
    /// coefficient needs more than the natural map.
    pub(crate) fn load(&mut self, cones: &Cones, coulomb: bool, compliance: &[f64]) {
        self.coulomb = coulomb;
        self.places.clear();
        self.packs.clear();
        self.others.clear();
        let (mut row, cone) = (0, (0.0, f64::INFINITY));
        let fits = |row: usize, rows: usize, mu: f64| {
            let is_round = rows < 3
                || (compliance[row + 1] - compliance[row + 2]).abs() <= ROUNDING * compliance[row + 1];
            is_round && !(coulomb && Law::is_locking(mu))
        };
        if let Some(laws) = cones.acting_laws() {
            for law in laws {
                let mu = law.groups().next().unwrap_or(&[0.0]);
                let is_circular = law.rows() <= 1 + mu.len() && law.rows() <= 3 && mu[0] == mu[mu.len() - 1];
                row += if is_circular && law.cohesion() == 0.0 && fits(row, law.rows(), mu[0]) {
                    self.add_packed(row, law.rows(), mu[0], law.bounds().unwrap_or(cone))
                } else {
                    self.add_other(row, law.clone())
                };
            }
        } else {
            let (dim, has_friction) = (cones.dim(), cones.friction() != Friction::None);
            for mu in cones.mu().iter().map(|&mu| if has_friction { mu } else { 0.0 }) {
                row += match fits(row, dim, mu) {
                    true => self.add_packed(row, dim, mu, cone),
                    false => self.add_other(row, Law::contact(&[&[mu; 2][..dim - 1]])),
                };
            }
            for single in 0..cones.unilaterals() + cones.bilaterals() {
                let lower = if single < cones.unilaterals() { 0.0 } else { f64::NEG_INFINITY };
                row += self.add_packed(row, 1, 0.0, (lower, f64::INFINITY));
            }
        }
        self.full_packs =
            self.places.iter().take_while(|place| place.rows == 3 && place.stride > 1).count() / LANES;
        let (mut slot, mut weight) = (3 * LANES * self.packs.len(), 9 * LANES * self.packs.len());
        for (index, law) in &self.others {
            (self.places[*index].slot, self.places[*index].weight) = (slot as u32, weight as u32);
            (slot, weight) = (slot + law.rows(), weight + law.rows().pow(2));
        }
        (self.lanes, self.weight_lanes) = (slot.div_ceil(LANES), weight.div_ceil(LANES));
    }

    #[inline(always)]
    fn add_packed(&mut self, row: usize, rows: usize, mu: f64, (lower, upper): (f64, f64)) -> usize {
        let packed = self.places.len() - self.others.len();
        let (index, lane) = (packed / LANES, packed % LANES);
        if lane == 0 {
            self.packs.push(Pack::default());
        }
        let pack = &mut self.packs[index];
        (pack.mu.0[lane], pack.lower.0[lane], pack.upper.0[lane]) = (mu, lower, upper);
        let (slot, weight) = ((3 * LANES * index + lane) as u32, (9 * LANES * index + lane) as u32);
        self.places.push(Place {
            row: row as u32,
            rows: rows as u32,
            slot,
            stride: LANES as u32,
            weight,
            side: 3,
        });
        rows
    }

    fn add_other(&mut self, row: usize, law: Law) -> usize {
        let rows = law.rows() as u32;
        self.others.push((self.places.len(), law));
        self.places.push(Place { row: row as u32, rows, slot: 0, stride: 1, weight: 0, side: rows });
        rows as usize
    }

    pub(crate) fn packs(&self) -> usize {
        self.packs.len()
    }

    /// Copies one value for each of the problem's rows into the slots.
    #[inline(always)]
    pub(crate) fn scatter(&self, values: &[f64], vector: &mut [Lanes]) {
        for (values, rows) in values
            .as_chunks::<{ 3 * LANES }>()
            .0
            .iter()
            .zip(vector.as_chunks_mut::<3>().0)
            .take(self.full_packs)
        {
            *rows = [0, 1, 2].map(|row| Lanes(std::array::from_fn(|lane| values[3 * lane + row])));
        }
        for place in &self.places[LANES * self.full_packs..] {
            let (first, lane) = (place.slot as usize / LANES, place.slot as usize % LANES);
            match values[place.row as usize..][..place.rows as usize] {
                [normal, a, b] if place.stride > 1 => {
                    let rows = &mut vector[first..first + 3];
                    (rows[0].0[lane], rows[1].0[lane], rows[2].0[lane]) = (normal, a, b);
                }
                ref rows => {
                    rows.iter().enumerate().for_each(|(row, &value)| *at_mut(vector, place.slot(row)) = value)
                }
            }
        }
    }

    pub(crate) fn collect(&self, vector: &[Lanes], values: &mut [f64]) {
        for (values, rows) in values
            .as_chunks_mut::<{ 3 * LANES }>()
            .0
            .iter_mut()
            .zip(vector.as_chunks::<3>().0)
            .take(self.full_packs)
        {
            *values = std::array::from_fn(|entry| rows[entry % 3].0[entry / 3]);
        }
        for place in &self.places[LANES * self.full_packs..] {
            let rows = values[place.row as usize..][..place.rows as usize].iter_mut();
            rows.enumerate().for_each(|(row, value)| *value = at(vector, place.slot(row)));
        }
    }

    /// z ← T(z).
    #[inline(always)]
    pub(crate) fn map<V: Wide>(&self, metric: &Metric, z: &mut [Lanes]) {
        self.map_packs::<V>(self.coulomb, metric, z);
        self.map_others(metric, z, None);
    }

    /// The same for the packs alone, or without `coulomb` their projection.
    #[inline(always)]
    fn map_packs<V: Wide>(&self, coulomb: bool, metric: &Metric, z: &mut [Lanes]) {
        for (index, (pack, rows)) in self.packs.iter().zip(z.as_chunks_mut::<3>().0).enumerate() {
            let z = load::<V>(rows);
            let Nearest { height, shrink, .. } = pack.nearest(coulomb, metric, 3 * index, z);
            *rows = [height.stored(), (shrink * z[1]).stored(), (shrink * z[2]).stored()];
        }
    }

    /// z ← T(z), and W = T′/R.
    #[inline(always)]
    pub(crate) fn linearize<V: Wide>(&self, metric: &Metric, z: &mut [Lanes], weights: &mut [Lanes]) {
        let (zero, one) = (V::zero(), V::splat(1.0));
        let packs = self.packs.iter().zip(z.as_chunks_mut::<3>().0).zip(weights.as_chunks_mut::<9>().0);
        for (index, ((pack, rows), square)) in packs.enumerate() {
            let z = load::<V>(rows);
            let Nearest { mu, lift, share, unbounded, height, inverse_slip, shrink } =
                pack.nearest(self.coulomb, metric, 3 * index, z);
            *rows = [height.stored(), (shrink * z[1]).stored(), (shrink * z[2]).stored()];

            let inside = (V::load(&pack.lower) - unbounded).max(unbounded - V::load(&pack.upper));
            let normal = inside.if_negative(V::load(&metric.inverse[3 * index]), zero);
            let tangent = inside.if_negative(V::load(&metric.inverse[3 * index + 1]), zero);
            let (slides, across) = (shrink - one, tangent * shrink);
            let (unit, share) = (slides.if_negative(inverse_slip, zero), slides.if_negative(share, one));
            let (a, b) = (unit * z[1], unit * z[2]);
            // While it slides, W = (1, μt)(1/R_n, lift·t/R_t)ᵀ·share + (I − ttᵀ)·shrink/R_t, with t = (a, b).
            let (pressing, lifting) = (normal * share, tangent * lift * share);
            let (dragging, along) = (mu * pressing, mu * lifting - across);
            let mixed = (along * a * b).stored();
            *square = [
                pressing.stored(),
                (lifting * a).stored(),
                (lifting * b).stored(),
                (dragging * a).stored(),
                (along * a).mul_add(a, across).stored(),
                mixed,
                (dragging * b).stored(),
                mixed,
                (along * b).mul_add(b, across).stored(),
            ];
        }
        weights[9 * self.packs.len()..].fill(Lanes::default());
        self.map_others(metric, z, Some(weights));
    }

    #[inline(always)]
    fn map_others(&self, metric: &Metric, z: &mut [Lanes], mut weights: Option<&mut [Lanes]>) {
        for (index, law) in &self.others {
            map_one(law, &self.places[*index], self.coulomb, metric, z, weights.as_deref_mut());
        }
    }

    /// out ← out − Wx.
    #[inline(always)]
    pub(crate) fn subtract_weighted<V: Wide>(&self, weights: &[Lanes], x: &[Lanes], out: &mut [Lanes]) {
        let packs =
            weights.as_chunks::<9>().0.iter().zip(x.as_chunks::<3>().0).zip(out.as_chunks_mut::<3>().0);
        for ((square, x), out) in packs.take(self.packs.len()) {
            let x = load::<V>(x);
            for row in 0..3 {
                let mut left = V::load(&out[row]);
                for column in 0..3 {
                    left = V::load(&square[3 * row + column]).mul_sub_from(x[column], left);
                }
                left.store(&mut out[row]);
            }
        }
        for place in self.others.iter().map(|(index, _)| &self.places[*index]) {
            for row in 0..place.rows as usize {
                let terms = (0..place.rows as usize)
                    .map(|column| at(weights, place.weight(row, column)) * at(x, place.slot(column)));
                *at_mut(out, place.slot(row)) -= terms.sum::<f64>();
            }
        }
    }

    /// The squared length of the residual's numerator, without its floors.
    #[inline(always)]
    pub(crate) fn squared_error<V: Wide>(
        &self,
        judged: &Judged,
        (y, u): (&[Lanes], &[Lanes]),
        z: &mut [Lanes],
    ) -> f64 {
        let (packed, metric) = (3 * self.packs.len(), &judged.metric);
        z[..packed].copy_from_slice(&u[..packed]);
        for (pack, rows) in self.packs.iter().zip(z.as_chunks_mut::<3>().0).filter(|_| self.coulomb) {
            let [normal, a, b] = load::<V>(rows);
            a.mul_add(a, b * b).sqrt().mul_add(V::load(&pack.mu), normal).store(&mut rows[0]);
        }
        for ((z, y), inverse) in z[..packed].iter_mut().zip(y).zip(&metric.inverse) {
            V::load(z).mul_sub_from(V::load(inverse), V::load(y)).store(z);
        }
        self.map_packs::<V>(false, metric, z);
        let mut sum = V::zero();
        for ((image, y), weight) in z[..packed].iter().zip(y).zip(&metric.weight) {
            let error = (V::load(y) - V::load(image)) * V::load(weight);
            sum = error.mul_add(error, sum);
        }
        let others =
            self.others.iter().map(|(index, law)| self.error_of(law, &self.places[*index], judged, (y, u)));
        sum.sum() + others.sum::<f64>()
    }

    #[inline(never)]
    fn error_of(&self, law: &Law, place: &Place, judged: &Judged, (y, u): (&[Lanes], &[Lanes])) -> f64 {
        let (rows, velocities) = (place.row as usize..(place.row + place.rows) as usize, gather(u, place));
        let stretch = judged.is_scaled.then(|| judged.stretch.get(rows).unwrap_or_default());
        let (weight, mut errors) = (at(&judged.metric.weight, place.slot(0)), velocities.clone());
        law.error(
            RowWeights { weight, stretch, coulomb: self.coulomb },
            &gather(y, place),
            &velocities,
            &mut errors,
        );
        errors.iter().map(|error| error * error).sum()
    }

    /// Moves z to where every contact sticks unless it opens by over `margin`, a velocity.
    #[inline(always)]
    pub(crate) fn assume_sticking<V: Wide>(&self, metric: &Metric, margin: f64, z: &mut [Lanes]) {
        for (index, rows) in z.as_chunks_mut::<3>().0.iter_mut().enumerate().take(self.packs.len()) {
            let normal = V::load(&metric.inverse[3 * index]).mul_add(V::splat(margin), V::load(&rows[0]));
            *rows = [normal.stored(), Lanes::default(), Lanes::default()];
        }
        for place in self.others.iter().map(|(index, _)| &self.places[*index]) {
            *at_mut(z, place.slot(0)) += margin * at(&metric.inverse, place.slot(0));
            (1..place.rows as usize).for_each(|row| *at_mut(z, place.slot(row)) = 0.0);
        }
    }
}

#[inline(never)]
fn map_one(
    law: &Law,
    place: &Place,
    coulomb: bool,
    metric: &Metric,
    z: &mut [Lanes],
    weights: Option<&mut [Lanes]>,
) {
    let (metric, mut rows) = (gather(&metric.weight, place), gather(z, place));
    match weights {
        Some(weights) => {
            let mut add = |row, column, term| *at_mut(weights, place.weight(row, column)) += term;
            ellipsoid::map(law, coulomb, &metric, &mut rows, Some(&mut add));
        }
        None => ellipsoid::map(law, coulomb, &metric, &mut rows, None),
    }
    rows.iter().enumerate().for_each(|(row, &value)| *at_mut(z, place.slot(row)) = value);
}
