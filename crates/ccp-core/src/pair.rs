//! The residual of body velocities v and impulses γ together, which needs no M⁻¹.
//!
//! Contacts cancel nearly all of a stiff body's free motion, so a residual that is small beside that motion can
//! still be large beside the one that is left. The pair's residual takes its sizes from m, the diagonal of M,
//! which understates every motion. It is the larger of two errors:
//!
//! - The laws', with u = Dᵀv + b + Cγ and the diagonal of Dᵀm⁻¹D + C for w. It is over the larger of
//!   ‖P(−Dᵀm⁻¹k − b)‖ and ‖Dᵀm⁻¹Dγ + Cγ‖.
//! - The *imbalance* ‖Mv − k − Dγ‖, over ‖k‖ + ‖Dγ‖, with each row divided by √m.
//!
//! Neither a velocity that runs away nor impulses that cancel each other can enlarge a divisor.

use crate::law_residual::{LawResidual, as_divisor};
use crate::mass::TREE_DOFS;
use crate::norm::{self, dot};
use crate::sparse::{gather, lines, scatter};
use crate::{Model, Problem, Residual, lumped};

/// The pair is judged if the free motion is over this many times what M's diagonal would give.
const INFLATED: f64 = 10.0;
/// A small block whose pivots are all above this share of their diagonal entries inflates nothing.
const SOUND_PIVOT: f64 = 0.02;
/// No v in doubles does better than this share of the terms that Mv and Dᵀv sum, so that much is forgiven.
const ROUNDED_TERMS: f64 = 4.0 * f64::EPSILON;
/// The most that is forgiven, as a share of the divisor. A velocity that needs more has run away.
const MOST_FORGIVEN: f64 = 1e-4;

#[derive(Debug, Clone, Default)]
pub(crate) struct Pair {
    /// Whether a problem like this one could need the pair's residual, and whether this one does.
    pub(crate) is_conceivable: bool,
    pub(crate) counts: bool,
    pub(crate) laws: LawResidual,
    masses: Vec<f64>,
    /// ‖P(−Dᵀm⁻¹k − b)‖.
    pressing: f64,
    /// The rest is of the last pair. This is u.
    pub(crate) velocities: Vec<f64>,
    pub(crate) last: f64,
    pub(crate) divisor: f64,
    pub(crate) imbalance: f64,
    /// Whether rounding explains all of the imbalance.
    pub(crate) is_balanced: bool,
    pub(crate) objective: f64,
    per_row: Vec<f64>,
    /// A large problem frees these, since it is judged seldom.
    per_dof: [Vec<f64>; 3],
}

fn zeros(values: &mut Vec<f64>, length: usize) -> &mut [f64] {
    values.clear();
    values.resize(length, 0.0);
    values
}

/// An error over its divisor, less what the rounding of terms of this size explains.
fn unexplained(error: f64, terms: f64, divisor: f64) -> f64 {
    let left = (error - (ROUNDED_TERMS * terms).min(MOST_FORGIVEN * divisor)) / divisor;
    if error == 0.0 || left < 0.0 { 0.0 } else { left }
}

impl Pair {
    /// `free_motion` is the divisor of the impulses' own residual.
    pub(crate) fn prepare(&mut self, problem: &Problem, free_motion: f64) {
        (self.is_conceivable, self.counts) = (false, false);
        let (Some((mass, d)), Some(k), Some(b)) = (problem.dynamics(), problem.k(), problem.b()) else {
            return;
        };
        self.is_conceivable = mass.least_pivot() < 1.0;
        // A sequence of small problems allocates nothing, whichever of them need this.
        if self.is_conceivable && k.len() <= TREE_DOFS {
            self.laws.reserve(b.len());
            let reserve =
                |values: &mut Vec<f64>, length: usize| values.reserve(length.saturating_sub(values.len()));
            self.per_dof.iter_mut().chain([&mut self.masses]).for_each(|values| reserve(values, k.len()));
            [&mut self.velocities, &mut self.per_row].into_iter().for_each(|values| reserve(values, b.len()));
        }
        if mass.least_pivot() >= SOUND_PIVOT || free_motion == 0.0 {
            return;
        }
        problem.write_lumped_masses(&mut self.masses);
        let Self { masses, velocities: r, per_row: diagonal, per_dof: [moved, ..], .. } = self;
        moved.clear();
        moved.extend(k.iter().zip(&*masses).map(|(k, mass)| k / mass));
        b.clone_into(r);
        gather(d, moved, r);
        diagonal.clear();
        diagonal.extend(lumped::mobilities(d, masses));
        for (row, line) in problem.compliance().into_iter().flat_map(|c| c.outer_iterator().enumerate()) {
            diagonal[row] += line.get(row).unwrap_or(&0.0);
        }
        self.laws.prepare(&problem.cones, (diagonal, r), Residual::Scaled);
        // The measure falls back on other divisors where nothing presses, and those say nothing of the motion.
        r.iter_mut().for_each(|r| *r = -*r);
        let measure = &mut self.laws.measure;
        measure.stretch_velocities(r);
        problem.cones.project_scaled(r, &measure.stretch, |row| measure.weights[row]);
        self.pressing = norm::length_of(r);
        self.counts = free_motion > INFLATED * self.pressing;
    }

    /// The residual and its rounding error.
    pub(crate) fn residual(
        &mut self,
        problem: &Problem,
        v: &[f64],
        impulses: &[f64],
        model: Model,
    ) -> [f64; 2] {
        let (Some(m), Some(d), Some(k), Some(b)) = (problem.m(), problem.d(), problem.k(), problem.b())
        else {
            return [f64::NAN; 2];
        };
        assert_eq!(v.len(), k.len(), "expected one velocity per degree of freedom");
        let Self { masses, velocities: u, per_row, per_dof, laws, .. } = self;
        let [pushed, momenta, terms] = per_dof.each_mut().map(|values| zeros(values, k.len()));
        scatter(d, impulses, pushed);
        for ((dofs, values), &v) in lines(m).zip(v) {
            for (&dof, value) in dofs.iter().zip(values) {
                momenta[dof] += value * v;
                terms[dof] += (value * v).abs();
            }
        }
        let kinetic = dot(momenta, v);
        for (dof, mass) in masses.iter().enumerate() {
            (momenta[dof], terms[dof]) =
                ((momenta[dof] - k[dof] - pushed[dof]) / mass.sqrt(), terms[dof] / mass.sqrt());
        }
        let size = |values: &[f64]| {
            norm::euclidean(values.iter().zip(&*masses).map(|(value, mass)| value / mass.sqrt()))
        };
        let (forces, error, terms) =
            (size(k) + size(pushed), norm::length_of(momenta), norm::length_of(terms));
        self.imbalance = unexplained(error, terms, as_divisor(forces));
        self.is_balanced = error <= ROUNDED_TERMS * (terms + forces);

        let moved = zeros(per_row, b.len());
        problem.compliance().into_iter().for_each(|compliance| gather(compliance, impulses, moved));
        self.objective = 0.5 * (kinetic + dot(moved, impulses)) + dot(b, impulses);
        u.clear();
        u.extend(moved.iter().zip(b).map(|(soft, b)| soft + b));
        gather(d, v, u);
        pushed.iter_mut().zip(&*masses).for_each(|(pushed, mass)| *pushed /= mass);
        gather(d, pushed, moved);
        laws.measure.stretch_velocities(moved);
        let motion = norm::length_of(moved).max(self.pressing);
        self.divisor = if motion == 0.0 { laws.measure.divisor } else { as_divisor(motion) };
        for (terms, (dofs, values)) in moved.iter_mut().zip(lines(d)) {
            *terms = dofs.iter().zip(values).map(|(&dof, value)| (value * v[dof]).abs()).sum();
        }
        laws.measure.stretch_velocities(moved);
        let [error, rounding] = laws.error(&problem.cones, model, impulses, u);
        let (unlawful, rounding) =
            (unexplained(error, norm::length_of(moved), self.divisor), rounding / self.divisor);
        self.last = norm::largest([unlawful, rounding, self.imbalance]);
        if k.len() > TREE_DOFS {
            self.per_dof = Default::default();
        }
        [self.last, rounding]
    }
}
