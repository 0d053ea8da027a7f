//! One constraint's part of a residual.
//!
//! No friction coefficient enters the weights, so none can inflate the divisor or hide an error.

use smallvec::SmallVec;

use crate::{Friction, Law, norm};

/// A row with less than this share of another's mobility has none but for rounding.
const IMMOBILE: f64 = 1e-20;
/// Under Coulomb's model the natural map shows only 1/μ of a friction that an open contact cannot have.
/// So from this μ on, a plain cone's error is at least that share of Alart and Curnier's.
const LOCKING_MU: f64 = 10.0;
const LOCKING_SHARE: f64 = 0.01;

/// How the rows of one constraint count in a residual.
#[doc(hidden)]
#[derive(Debug, Clone, Copy)]
pub struct RowWeights<'a> {
    /// w.
    pub weight: f64,
    /// For the scaled residual, each row's s, or no entry if the cones are plain. `None` for the other residuals.
    pub stretch: Option<&'a [f64]>,
    pub coulomb: bool,
}

impl Law {
    /// The factor s that gives each row the normal's unit and mobility, in the variables γ/s and su.
    /// `diagonal` is N's. The tangents of a contact that only slides have that unit already.
    pub(crate) fn stretch(&self, diagonal: &[f64]) -> impl Iterator<Item = f64> {
        let (only_slides, normal) = (self.rows() <= 3 && self.groups().count() <= 1, diagonal[0]);
        let is_comparable = move |own: f64| own > IMMOBILE * normal.abs() && normal > IMMOBILE * own;
        diagonal
            .iter()
            .map(move |&own| if !only_slides && is_comparable(own) { (normal / own).sqrt() } else { 1.0 })
    }

    /// Whether this coefficient of a circular cone needs more than the natural map.
    #[doc(hidden)]
    pub fn is_locking(mu: f64) -> bool {
        mu > LOCKING_MU
    }

    /// Writes w(x − P(x − û/w)), for x = γ/s and su.
    ///
    /// Under Coulomb's model a large coefficient makes û all rounding, and P blind to the normal. So the scaled
    /// residual takes Alart and Curnier's map of x − su/w instead, for all contacts but circular cones of small μ.
    /// Plain cones keep the natural map, which other programs know, and have the other as a floor.
    #[doc(hidden)]
    pub fn error(&self, weights: RowWeights, impulses: &[f64], velocities: &[f64], out: &mut [f64]) {
        if let Some((lower, upper)) = self.bounds() {
            let (weighted, scaled) = (impulses[0] * weights.weight, |end: f64| end * weights.weight);
            let z = weighted - velocities[0];
            // A bound would hide a NaN.
            out[0] = weighted - z.max(scaled(lower)).min(scaled(upper)) + 0.0 * z;
            return;
        }
        let is_strict =
            weights.coulomb && weights.stretch.is_some() && self.plain_mu().is_none_or(Self::is_locking);
        let is_plain = weights.stretch.is_none_or(<[f64]>::is_empty);
        self.map_error(is_strict && !is_plain, weights, (impulses, velocities), out);
        if is_strict && is_plain {
            let mut floor = SmallVec::<[f64; 3]>::from_slice(out);
            self.map_error(true, weights, (impulses, velocities), &mut floor);
            if LOCKING_SHARE * norm::length_of(&floor) > norm::length_of(out) {
                out.iter_mut().zip(floor).for_each(|(error, floor)| *error = LOCKING_SHARE * floor);
            }
        }
    }

    fn map_error(
        &self,
        normal_first: bool,
        RowWeights { weight, stretch, coulomb }: RowWeights,
        (impulses, velocities): (&[f64], &[f64]),
        out: &mut [f64],
    ) {
        let stretch = stretch.unwrap_or_default();
        let s = |row: usize| stretch.get(row).copied().unwrap_or(1.0);
        let weighted = |row: usize| impulses[row] / s(row) * weight;
        out.iter_mut().enumerate().for_each(|(row, z)| *z = weighted(row) - s(row) * velocities[row]);
        if coulomb && !normal_first {
            out[0] -= self.coulomb_term(velocities);
        }
        // A projection would hide a NaN.
        let poison: f64 = out.iter().map(|z| 0.0 * z).sum();
        match (self.plain_mu(), &mut *out) {
            (Some(mu), [n, a, b]) if !normal_first => [*n, *a, *b] = Friction::Cone.project(mu, [*n, *a, *b]),
            _ => self.map(normal_first, stretch, weight, out),
        }
        out.iter_mut().enumerate().for_each(|(row, error)| *error = weighted(row) - *error + poison);
    }
}
