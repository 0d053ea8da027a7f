//! The formulations of Mazhar et al., section 4, as views of one problem.

use sprs::CsMat;

use crate::mass::{Mass, Side};
use crate::norm::{self, dot};
use crate::sparse::{gather, scatter};
use crate::{Law, Model, Problem, ProblemError, validate};

impl Problem {
    /// The relaxed problem as a minimization over impulses.
    pub fn dual(&self) -> Dual<'_> {
        Dual { problem: self }
    }

    /// The relaxed problem as a minimization over body velocities, if the problem is global.
    pub fn primal(&self) -> Option<Primal<'_>> {
        let (mass, d) = self.dynamics()?;
        Some(Primal { problem: self, mass, d, k: self.k()?, b: self.b()? })
    }

    /// The convex relaxation of Coulomb friction, as a complementarity problem.
    pub fn relaxed(&self) -> Relaxed<'_> {
        Relaxed { problem: self }
    }

    /// Coulomb friction as a fixed point of relaxed problems.
    pub fn fixed_point(&self) -> FixedPoint<'_> {
        FixedPoint { problem: self }
    }
}

/// Minimize ½γᵀNγ + rᵀγ over the cones.
#[derive(Debug, Clone, Copy)]
pub struct Dual<'a> {
    problem: &'a Problem,
}

impl<'a> Dual<'a> {
    /// ½γᵀNγ + rᵀγ.
    pub fn objective(&self, impulses: &[f64]) -> f64 {
        self.problem.objective(impulses)
    }

    /// Nγ + r.
    pub fn gradient(&self, impulses: &[f64]) -> Vec<f64> {
        self.problem.constraint_velocities(impulses)
    }

    /// The program that this one is the dual of, if the problem is global.
    pub fn primal(&self) -> Option<Primal<'a>> {
        self.problem.primal()
    }
}

/// Minimize ½vᵀMv − kᵀv + ½γᵀCγ with u = Dᵀv + b + Cγ in the dual cones.
///
/// The impulses γ are its Lagrange multipliers. Without compliance it is a program in v alone.
/// Where M is not symmetric its velocities still hold, but they minimize nothing.
#[derive(Debug, Clone, Copy)]
pub struct Primal<'a> {
    problem: &'a Problem,
    mass: &'a Mass,
    d: &'a CsMat<f64>,
    k: &'a [f64],
    b: &'a [f64],
}

impl<'a> Primal<'a> {
    /// The dual of this program.
    pub fn dual(&self) -> Dual<'a> {
        self.problem.dual()
    }

    /// Maps a dual solution to the primal one: v = M⁻¹(k + Dγ).
    pub fn velocities(&self, impulses: &[f64]) -> Vec<f64> {
        assert_eq!(impulses.len(), self.b.len(), "expected one entry per row");
        let mut velocities = vec![0.0; self.k.len()];
        scatter(self.d, impulses, &mut velocities);
        velocities.iter_mut().zip(self.k).for_each(|(momentum, k)| *momentum += k);
        self.mass.solve(Side::Right, &mut velocities);
        velocities
    }

    /// Maps a primal solution to what it fixes of the dual one: Dγ = Mv − k. γ itself is rarely unique.
    pub fn body_impulses(&self, velocities: &[f64]) -> Vec<f64> {
        assert_eq!(velocities.len(), self.k.len(), "expected one entry per degree of freedom");
        let mut impulses: Vec<f64> = self.k.iter().map(|k| -k).collect();
        scatter(&self.mass.matrix, velocities, &mut impulses);
        impulses
    }

    /// ½vᵀMv − kᵀv + ½γᵀCγ, plus the work against cohesion and against the ends of intervals. The
    /// impulses matter only with compliance.
    pub fn objective(&self, velocities: &[f64], impulses: &[f64]) -> f64 {
        let rigid = dot(velocities, &self.body_impulses(velocities)) - dot(velocities, self.k);
        0.5 * (rigid + dot(impulses, &self.compliant_velocities(impulses)))
            + self.dissipation(velocities, impulses)
    }

    /// The optimal primal objective that goes with an optimal dual one: −dual − ½kᵀM⁻¹k.
    pub fn objective_from_dual(&self, dual_objective: f64) -> f64 {
        -dual_objective - 0.5 * dot(self.k, &self.velocities(&vec![0.0; self.b.len()]))
    }

    /// u = Dᵀv + b + Cγ.
    pub fn constraint_velocities(&self, velocities: &[f64], impulses: &[f64]) -> Vec<f64> {
        assert_eq!(velocities.len(), self.k.len(), "expected one entry per degree of freedom");
        let mut rows: Vec<f64> =
            self.compliant_velocities(impulses).iter().zip(self.b).map(|(soft, b)| soft + b).collect();
        gather(self.d, velocities, &mut rows);
        rows
    }

    /// The distance of u from the dual cones, ‖P(−u)‖₂. A bounded direction allows any velocity.
    pub fn violation(&self, velocities: &[f64], impulses: &[f64]) -> f64 {
        let mut outside: Vec<f64> =
            self.constraint_velocities(velocities, impulses).iter().map(|u| -u).collect();
        self.problem.cones.project_scaled(&mut outside, &[], |_| 0.0);
        norm::euclidean(outside.iter().copied())
    }

    /// The largest −γᵀu over each constraint's finite ends.
    fn dissipation(&self, velocities: &[f64], impulses: &[f64]) -> f64 {
        let cones = &self.problem.cones;
        if cones.is_plain() {
            return 0.0;
        }
        let u = self.constraint_velocities(velocities, impulses);
        let work = |(law, (_, rows)): (Law, (_, std::ops::Range<usize>))| {
            let (lower, upper) = law.bounds().unwrap_or((-law.cohesion(), f64::INFINITY));
            let ends = [lower, upper].into_iter().filter(|end| end.is_finite());
            ends.map(|end| -end * u[rows.start]).reduce(f64::max).unwrap_or(0.0)
        };
        cones.laws().zip(cones.constraints()).map(work).sum()
    }

    fn compliant_velocities(&self, impulses: &[f64]) -> Vec<f64> {
        assert_eq!(impulses.len(), self.b.len(), "expected one entry per row");
        let mut soft = vec![0.0; impulses.len()];
        self.problem.compliance().into_iter().for_each(|compliance| gather(compliance, impulses, &mut soft));
        soft
    }
}

/// K ∋ γ ⊥ u ∈ K*: the optimality conditions of [`Dual`] and [`Primal`].
#[derive(Debug, Clone, Copy)]
pub struct Relaxed<'a> {
    problem: &'a Problem,
}

impl Relaxed<'_> {
    /// γᵀu, which is the duality gap when both lie in their cones.
    pub fn complementarity(&self, impulses: &[f64]) -> f64 {
        dot(impulses, &self.problem.constraint_velocities(impulses))
    }

    /// For each contact, the speed at which it separates while it carries load; 0 for the others.
    /// At a relaxed solution that is μ‖u_t‖, and at a Coulomb solution 0.
    pub fn lift_off(&self, impulses: &[f64]) -> Vec<f64> {
        let (cones, velocities) = (&self.problem.cones, self.problem.constraint_velocities(impulses));
        let normals = cones.normal_rows();
        // Interior-point answers leave a trace of impulse on open contacts.
        let trace = 1e-6 * norm::largest(normals.clone().map(|row| impulses[row]));
        let contacts = cones.laws().filter(|law| law.bounds().is_none());
        let speed = |(row, law): (usize, Law)| {
            if impulses[row] + law.cohesion() > trace { velocities[row].max(0.0) } else { 0.0 }
        };
        normals.zip(contacts).map(speed).collect()
    }
}

/// Coulomb friction as s = μ‖u_t(s)‖, where u(s) solves the relaxed problem with s added to the
/// normal velocities. At the fixed point, that problem's solution solves Coulomb's.
#[derive(Debug, Clone, Copy)]
pub struct FixedPoint<'a> {
    problem: &'a Problem,
}

impl FixedPoint<'_> {
    /// The term s that goes with these impulses, one entry per contact.
    pub fn slip(&self, impulses: &[f64]) -> Vec<f64> {
        let (mut velocities, mut terms) = (self.problem.constraint_velocities(impulses), Vec::new());
        self.problem.cones.visit_coulomb_terms(&mut velocities, |_, term| terms.push(term));
        terms
    }

    /// The relaxed problem with `slip` added to the normal rows of r, and of b.
    pub fn subproblem(&self, slip: &[f64]) -> Result<Problem, ProblemError> {
        let problem = self.problem;
        validate::length("slip", slip.len(), problem.cones.contacts(), "contacts")?;
        let shifted = |values: &[f64]| {
            let mut values = values.to_vec();
            problem.cones.normal_rows().zip(slip).for_each(|(row, slip)| values[row] += slip);
            validate::finite_vector("slip", values.into())
        };
        let mut relaxed = problem.clone().with_model(Model::Relaxed);
        (relaxed.r, relaxed.diagonal, relaxed.late) =
            (shifted(problem.r())?, problem.diagonal().into(), None);
        relaxed.b = problem.b().map(shifted).transpose()?;
        Ok(relaxed)
    }
}
