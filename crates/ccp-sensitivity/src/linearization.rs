//! The linearized problem's solution, in the limit of a vanishing compliance.
//!
//! Refinement takes the compliance ε out again. The regularized response to u = −εγ is a map t that keeps the
//! *null* part of γ, which moves no closed constraint, and shrinks a part with the eigenvalue λ by ε/(ε + λ).
//! Powers of t so split a vector into the two.

use ccp_solvers::SolveError;

use crate::algebra::{Side, add};
use crate::change::Tangent;
use crate::factor::singular;
use crate::point::Point;
use crate::regularized::{Pair, Regularized};
use crate::relation::Kind;

/// The most steps of refinement, and the highest power of t. They resolve eigenvalues above about 4ε.
const MOST_STEPS: usize = 8;
const ROUNDING: f64 = 1e-14;
/// Rounding, magnified by 1/ε, leaves a null part this uncertain. Larger ones are removed in rounds.
const NULL_ACCURACY: f64 = 1e-4;
const MOST_ROUNDS: usize = 3;
const BLURRED_ROUNDS: usize = 2;
/// A response this many times its cause is searched for the 1/ε of an incompatible change.
const SUSPECT: f64 = 1e3;
/// The least share of a random vector that counts as a null part.
const LEAST_NULL: f64 = 1e-6;
/// The spectrum is blurred unless this many powers of t settle a random vector, to within this share.
const SETTLING_STEPS: usize = 3;
const SETTLED: f64 = 1e-5;

/// Where the eigenvalues lie.
#[derive(Debug)]
enum Spectrum {
    /// Far above ε.
    Regular,
    /// Some far below it too. This is a random null vector.
    Split(Pair),
    /// Some near it, so that no iteration settles. Each then takes a fixed number of steps, which keeps the
    /// result linear, and one side the transpose of the other.
    Blurred,
}

#[derive(Debug)]
pub(crate) struct Linearization {
    pub(crate) regularized: Regularized,
    spectrum: Spectrum,
}

impl Linearization {
    pub(crate) fn new(point: &Point, kind: Kind) -> Result<Self, SolveError> {
        let mut made = Self { regularized: Regularized::new(point, kind)?, spectrum: Spectrum::Blurred };
        if !kind.is_face() && point.problem.has_weak_m() && made.regularized.has_free_motion() {
            return Err(singular());
        }
        let mut impulses = made.regularized.random_impulses(0);
        for _ in 0..SETTLING_STEPS {
            let (null, change) = made.shrink(Side::Plain, impulses);
            if made.size(&null.impulses) <= LEAST_NULL {
                made.spectrum = Spectrum::Regular;
                break;
            } else if change <= SETTLED * made.size(&null.impulses) {
                made.spectrum = Spectrum::Split(null);
                break;
            }
            impulses = null.impulses;
        }
        Ok(made)
    }

    pub(crate) fn size(&self, impulses: &[f64]) -> f64 {
        self.regularized.size(impulses)
    }

    /// Applies t, and gives the size of the change.
    fn shrink(&self, side: Side, mut impulses: Vec<f64>) -> (Pair, f64) {
        let mut g = vec![0.0; impulses.len()];
        self.regularized.give_way(&mut g, -1.0, &impulses);
        let shrunk = self.regularized.regularized(side, &[], &g);
        add(&mut impulses, -1.0, &shrunk.impulses);
        (shrunk, self.size(&impulses))
    }

    fn power(&self, side: Side, pair: &Pair, steps: usize) -> Pair {
        (0..steps).fold(pair.clone(), |pair, _| self.shrink(side, pair.impulses).0)
    }

    /// Whether a null part changes the velocities, as it can under Coulomb's model.
    pub(crate) fn moves(&self, null: &Pair) -> bool {
        self.regularized.motion(null) > LEAST_NULL * self.size(&null.impulses)
    }

    /// The null part of some impulses, unless that is smaller than `negligible`.
    fn null_part(&self, side: Side, impulses: &[f64], negligible: f64) -> Option<Pair> {
        let mut impulses = (!matches!(self.spectrum, Spectrum::Regular)).then(|| impulses.to_vec())?;
        for step in 1.. {
            let (null, change) = self.shrink(side, impulses);
            match self.size(&null.impulses) {
                size if size <= negligible => break,
                // A rest that is small beside the null part may be all that the caller wants.
                size if step == MOST_STEPS || (step > 1 && change <= NULL_ACCURACY * size) => {
                    return Some(null);
                }
                _ => impulses = null.impulses,
            }
        }
        None
    }

    /// The null part of some impulses, to rounding, if they have one.
    pub(crate) fn project(&self, impulses: &[f64], negligible_share: f64) -> Option<Pair> {
        let mut rest = Pair { x: vec![0.0; self.regularized.equations.size], impulses: impulses.to_vec() };
        self.remove_null(Side::Plain, &mut rest, negligible_share).then(|| {
            rest.x.iter_mut().for_each(|x| *x = -*x);
            rest.impulses.iter_mut().zip(impulses).for_each(|(rest, whole)| *rest = whole - *rest);
            rest
        })
    }

    /// The same to a few digits, in fewer solves.
    pub(crate) fn project_roughly(&self, impulses: &[f64]) -> Option<Pair> {
        self.null_part(Side::Plain, impulses, LEAST_NULL * self.size(impulses))
    }

    /// A random null vector, if there is any.
    pub(crate) fn probe(&self, seed: usize) -> Option<Pair> {
        match &self.spectrum {
            Spectrum::Split(null) if seed == 0 => Some(null.clone()),
            _ => self.project_roughly(&self.regularized.random_impulses(seed)),
        }
    }

    /// Says whether there was a null part.
    fn remove_null(&self, side: Side, pair: &mut Pair, negligible_share: f64) -> bool {
        for round in 0..MOST_ROUNDS {
            let negligible = negligible_share * self.size(&pair.impulses);
            let Some(null) = self.null_part(side, &pair.impulses, negligible) else { return round > 0 };
            pair.add(-1.0, &null);
            if self.size(&null.impulses) <= NULL_ACCURACY * self.size(&pair.impulses) {
                break;
            }
        }
        true
    }

    /// Solves for a change of the momenta and g of the constraint velocities, and adds `direct` to the
    /// impulses. g loses its incompatible part, and the impulses their null part.
    pub(crate) fn solve(&self, side: Side, momenta: &[f64], g: &mut [f64], direct: &[f64]) -> Tangent {
        let bodies = &self.regularized.equations.bodies;
        let Pair { x, impulses } = match self.spectrum {
            Spectrum::Blurred => self.solve_in_fixed_steps(side, &bodies.select(momenta), g, direct),
            _ => self.solve_to_rounding(side, &bodies.select(momenta), g, direct),
        };
        Tangent { velocities: bodies.complete(momenta, x), impulses }
    }

    fn solve_to_rounding(&self, side: Side, f: &[f64], g: &mut [f64], direct: &[f64]) -> Pair {
        let (system, cause) = (&self.regularized, self.regularized.cause(f, g));
        let (mut pair, least) = (system.regularized(side, f, g), SUSPECT * cause);
        for _ in 0..MOST_ROUNDS {
            let is_suspect = self.size(&pair.impulses) > least;
            let Some(null) = is_suspect.then(|| self.null_part(side, &pair.impulses, least)).flatten() else {
                break;
            };
            system.give_way(g, 1.0, &null.impulses);
            pair = system.regularized(side, f, g);
        }
        let (scale, mut before) = (cause.max(self.size(&pair.impulses)), cause);
        for step in 1..=MOST_STEPS {
            let (correction, effect) = system.refinement(side, &pair, f, g);
            pair.add(1.0, &correction);
            // The next correction would shrink as this one did.
            if effect * (effect / before).min(1.0) <= ROUNDING * scale || step == MOST_STEPS {
                system.give_way(g, 1.0, &correction.impulses);
                break;
            }
            before = effect;
        }
        add(&mut pair.impulses, 1.0, direct);
        self.remove_null(side, &mut pair, ROUNDING);
        pair
    }

    fn solve_in_fixed_steps(&self, side: Side, f: &[f64], g: &mut [f64], direct: &[f64]) -> Pair {
        let (system, mut pair) = (&self.regularized, self.regularized.regularized(side, f, g));
        for _ in 0..BLURRED_ROUNDS {
            system.give_way(g, 1.0, &self.power(side, &pair, MOST_STEPS - 1).impulses);
            pair = system.regularized(side, f, g);
        }
        (0..MOST_STEPS).for_each(|_| pair.add(1.0, &system.refinement(side, &pair, f, g).0));
        add(&mut pair.impulses, 1.0, direct);
        (0..BLURRED_ROUNDS).for_each(|_| pair.add(-1.0, &self.power(side, &pair, MOST_STEPS)));
        pair
    }
}
