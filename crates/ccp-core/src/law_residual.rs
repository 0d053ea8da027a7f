//! How far impulses γ and constraint velocities u are from obeying the laws.

use std::ops::Range;

use crate::{Cones, Constraint, Friction, Law, Model, Residual, RowWeights, norm};

/// g_d of Melanz et al., Eq. 39.
const GRADIENT_STEP: f64 = 1e-6;
/// The relative error of γ − P(γ − û), which no computed residual can be trusted to beat.
pub(crate) const ROUNDING: f64 = 4.0 * f64::EPSILON;
/// A residual is at least this share of the speed at which contacts sink. The natural map shows
/// only 1/√(1 + μ²) of that speed, so this matters from μ = 3.9 on.
const SINKING: f64 = 0.25;
/// No divisor is smaller. What a relative tolerance leaves of a speed at rest shrinks in each step, and would end in
/// the subnormal numbers, which have too few digits to converge in.
const LEAST_DIVISOR: f64 = 1e-250;

/// An overflowed divisor would turn every residual into zero.
pub(crate) fn as_divisor(size: f64) -> f64 {
    size.clamp(LEAST_DIVISOR, f64::MAX)
}

/// What turns impulses and velocities into one kind of residual.
#[derive(Debug, Clone, Default)]
pub(crate) struct Measure {
    pub(crate) kind: Residual,
    pub(crate) weights: Vec<f64>,
    /// The residual is taken of γ/s and su, where this holds s. It is empty if every s is 1.
    pub(crate) stretch: Vec<f64>,
    pub(crate) divisor: f64,
}

impl Measure {
    /// `diagonal` is N's.
    fn prepare(
        &mut self,
        cones: &Cones,
        (diagonal, r): (&[f64], &[f64]),
        kind: Residual,
        scratch: &mut Vec<f64>,
    ) {
        self.kind = kind;
        self.stretch.clear();
        self.weights.clear();
        match kind {
            Residual::Fclib | Residual::Max => self.weights.resize(r.len(), 1.0),
            Residual::ProjectedGradient => self.weights.resize(r.len(), 1.0 / GRADIENT_STEP),
            Residual::Scaled => {
                let laws = cones.acting().into_iter().flatten();
                self.stretch.extend(laws.flat_map(|(law, rows)| law.stretch(&diagonal[rows])));
                self.set_mean_diagonals(cones, diagonal);
            }
        }
        self.divisor = self.divisor_of(cones, r, scratch);
    }

    fn set_mean_diagonals(&mut self, cones: &Cones, diagonal: &[f64]) {
        let weights = &mut self.weights;
        weights.extend_from_slice(diagonal);
        let average = |rows: &mut [f64]| rows.fill(rows.iter().sum::<f64>() / rows.len() as f64);
        if !cones.is_plain() {
            weights.iter_mut().zip(&self.stretch).for_each(|(weight, s)| *weight *= s * s);
            cones.constraints().for_each(|(_, rows)| average(&mut weights[rows]));
        } else if cones.dim() == 3 {
            weights[..cones.contact_rows()].chunks_exact_mut(3).for_each(average);
        } else {
            weights[..cones.contact_rows()].chunks_exact_mut(2).for_each(average);
        }
        weights.iter_mut().for_each(|weight| *weight = if *weight <= 0.0 { 1.0 } else { *weight });
    }

    fn divisor_of(&self, cones: &Cones, r: &[f64], scratch: &mut Vec<f64>) -> f64 {
        let mut free_motion = |pressing_only: bool| {
            scratch.clear();
            scratch.extend(r.iter().map(|r| -r));
            self.stretch_velocities(scratch);
            if pressing_only {
                cones.project_scaled(scratch, &self.stretch, |row| self.weights[row]);
            }
            norm::length_of(scratch)
        };
        let load = match self.kind {
            Residual::ProjectedGradient | Residual::Max => return 1.0,
            Residual::Fclib => 0.0,
            Residual::Scaled => free_motion(true),
        };
        let size = if load == 0.0 { free_motion(false) } else { load };
        if size == 0.0 { 1.0 } else { as_divisor(size) }
    }

    fn of_rows(&self, rows: &Range<usize>, model: Model) -> RowWeights<'_> {
        let stretch = self.stretch.get(rows.clone()).unwrap_or_default();
        RowWeights {
            weight: self.weights[rows.start],
            stretch: (self.kind == Residual::Scaled).then_some(stretch),
            coulomb: model == Model::Coulomb,
        }
    }

    pub(crate) fn stretch_velocities(&self, velocities: &mut [f64]) {
        velocities.iter_mut().zip(&self.stretch).for_each(|(u, s)| *u *= s);
    }

    fn size(&self, values: &[f64]) -> f64 {
        if self.kind == Residual::Max {
            norm::largest(values.iter().copied())
        } else {
            norm::length_of(values)
        }
    }
}

/// The two floors of the natural map's size.
#[derive(Debug, Clone, Copy)]
struct Floors {
    rounding: f64,
    sinking: f64,
}

/// A measure, with the memory to apply it.
#[derive(Debug, Clone, Default)]
pub(crate) struct LawResidual {
    pub(crate) measure: Measure,
    /// wγ, and the natural map w(γ − P(γ − û/w)).
    weighted: Vec<f64>,
    pub(crate) map: Vec<f64>,
    floors: Option<Floors>,
}

impl LawResidual {
    pub(crate) fn prepare(&mut self, cones: &Cones, diagonal_and_r: (&[f64], &[f64]), kind: Residual) {
        self.measure.prepare(cones, diagonal_and_r, kind, &mut self.map);
    }

    /// Takes the memory for so many rows now.
    pub(crate) fn reserve(&mut self, rows: usize) {
        let Self { measure, weighted, map, .. } = self;
        let all = [&mut measure.weights, &mut measure.stretch, weighted, map];
        all.into_iter().for_each(|values| values.reserve(rows.saturating_sub(values.len())));
    }

    /// The residual's numerator and its rounding error; NaN if something is not finite.
    pub(crate) fn error(
        &mut self,
        cones: &Cones,
        model: Model,
        impulses: &[f64],
        velocities: &[f64],
    ) -> [f64; 2] {
        self.floors = self.natural_map(cones, model, impulses, velocities);
        let size = |Floors { rounding, sinking }| {
            [self.measure.size(&self.map).max(rounding).max(sinking), rounding]
        };
        self.floors.map_or([f64::NAN; 2], size)
    }

    /// Each constraint's part of the last error, over a divisor.
    pub(crate) fn parts(mut self, cones: &Cones, velocities: &[f64], divisor: f64) -> Vec<(Constraint, f64)> {
        let Self { measure, map, floors, .. } = &mut self;
        if floors.is_some_and(|floors| floors.sinking > measure.size(map)) {
            map.fill(0.0);
            cones.normal_rows().for_each(|row| map[row] = SINKING * velocities[row].min(0.0));
        }
        let part =
            |rows: Range<usize>| if floors.is_some() { measure.size(&map[rows]) / divisor } else { f64::NAN };
        cones.constraints().map(|(constraint, rows)| (constraint, part(rows))).collect()
    }

    /// Fills in `map`. `None` if something is not finite: a projection would hide a NaN.
    fn natural_map(
        &mut self,
        cones: &Cones,
        model: Model,
        impulses: &[f64],
        velocities: &[f64],
    ) -> Option<Floors> {
        let Self { measure, weighted, map, .. } = self;
        map.clear();
        cones.normal_rows().for_each(|row| map.push(velocities[row].min(0.0)));
        let sinking = SINKING * measure.size(map);
        velocities.clone_into(map);
        impulses.clone_into(weighted);
        weighted.iter_mut().zip(&measure.stretch).for_each(|(x, s)| *x /= s);
        weighted.iter_mut().zip(&measure.weights).for_each(|(x, w)| *x *= w);
        let mut size = norm::length_of(weighted);
        let judge_alone = |law: &Law, rows: Range<usize>, map: &mut [f64]| {
            let (weights, own) = (measure.of_rows(&rows, model), rows.clone());
            law.error(weights, &impulses[own.clone()], &velocities[own], &mut map[rows]);
        };
        let finite = if let Some(laws) = cones.acting() {
            weighted.clear();
            for (law, rows) in laws {
                // The projection adds each contact's cohesion to its impulse, and rounds the sum.
                weighted.push(measure.weights[rows.start] * law.cohesion());
                judge_alone(law, rows, map);
            }
            size = size.max(norm::length_of(weighted));
            map.iter().all(|entry| entry.is_finite())
        } else {
            if model == Model::Coulomb {
                cones.add_coulomb_term(map);
            }
            let subtract_from_impulses = |map: &mut [f64]| {
                map.iter_mut().zip(&*weighted).for_each(|(entry, x)| *entry = x - *entry);
                map.iter().fold(true, |finite, entry| finite & entry.is_finite())
            };
            let finite = subtract_from_impulses(map);
            cones.project_scaled(map, &[], |row| measure.weights[row]);
            let finite = subtract_from_impulses(map) && finite;
            if model == Model::Coulomb && cones.effective_friction() == Friction::Cone {
                let dim = cones.dim();
                for (contact, &mu) in cones.mu().iter().enumerate().filter(|(_, mu)| Law::is_locking(**mu)) {
                    judge_alone(
                        &Law::contact(&[&[mu; 2][..dim - 1]]),
                        dim * contact..dim * (contact + 1),
                        map,
                    );
                }
            }
            finite
        };
        finite.then_some(Floors { rounding: ROUNDING * size, sinking })
    }
}
