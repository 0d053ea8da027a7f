//! Residual smoothing: a few short sweeps on a copy of an iterate, under Coulomb's model.
//!
//! On a pile the sweeps mostly shift self-stress, which moves no body. The residual is then a slip that
//! no small change of the impulses can remove, plus the jolts of each sweep's own long steps. Short
//! projected steps in the residual's metric leave the first part alone, as under-relaxed Kaczmarz
//! sweeps find a least-squares solution (Censor, Eggermont and Gordon, 1983).

use crate::kernel::{Packed, Point, Triple, Update};
use crate::law::Law;
use crate::support::small::Vec3;
use crate::system::System;

/// The sweeps, the first one's ω, and the factor from each ω to the next. A constraint's eigenvalues
/// are at most 3 over its step, so no ω below 2/3 can overshoot.
const SWEEPS: i32 = 10;
const FIRST_OMEGA: f64 = 0.65;
const OMEGA_RATIO: f64 = 0.88;

/// Each sweep's ω.
pub(crate) fn omegas() -> impl Iterator<Item = f64> {
    (0..SWEEPS).map(|sweep| FIRST_OMEGA * OMEGA_RATIO.powi(sweep))
}

/// A block's coefficients in [`Update::Stretched`].
pub(crate) fn coefficients(system: &System, at: usize) -> Vec3 {
    let block = &system.blocks[at];
    if !matches!(block.law, Law::Cone { .. }) || block.rows() == 1 {
        return Vec3([(block.law.blocks().max(1) as f64).recip(), 1.0, 1.0]);
    }
    // The step is 1/w, with w the mean diagonal in the stretched variables.
    let (rho, rows) = (system.tangent_stretch(block), block.rows() as f64);
    Vec3([rows / (1.0 + (rows - 1.0) / (rho * rho)), rho, rho.recip()])
}

pub(super) struct Smoother {
    coefficients: Vec<Triple>,
}

impl Smoother {
    /// For an anisotropically scaled system whose friction sets are round.
    pub(super) fn new(system: &System, packed: &Packed) -> Self {
        Self { coefficients: packed.pack(|block| coefficients(system, block)) }
    }

    pub(super) fn smoothed(&self, packed: &Packed, point: &Point) -> Point {
        let mut point = point.clone();
        for omega in omegas() {
            packed.sweep(Update::Stretched { coefficients: &self.coefficients, omega }, &mut point);
        }
        point
    }
}

#[cfg(test)]
mod tests {
    use ccp_core::{Model, Residual};
    use ccp_tests::{random_laws, random_problem};

    use super::*;
    use crate::kernel::Order;
    use crate::support::Isa;
    use crate::system::cases::{Case, same};
    use crate::{Auto, Options, Solver};

    #[test]
    fn a_solution_stays_and_any_other_point_becomes_admissible() {
        let mut solved = 0;
        for problem in (0..20).map(random_problem).chain((0..20).map(random_laws)) {
            let problem = problem.with_model(Model::Coulomb);
            let solution = Auto::default().solve(&problem, &Options::default().tolerance(1e-11)).unwrap();
            for (_, isa) in Isa::available() {
                let case = Case::new(&problem, isa, 1);
                let (system, packed) = (&case.system, Packed::new(case.setup(), Order::Coloured));
                let smooth = |x: &[Vec3]| {
                    let (point, mut out) = (packed.point(packed.pack(|block| x[block])), system.zeros());
                    packed.unpack(&Smoother::new(system, &packed).smoothed(&packed, &point).x, &mut out);
                    out
                };
                let (moved, mut impulses) = (smooth(&case.x), vec![0.0; problem.rows()]);
                let mut projected = moved.clone();
                system.project(&mut projected);
                same(&moved, &projected, 1e-12);
                if solution.is_converged() {
                    system.write(&smooth(&system.read(solution.impulses())), &mut impulses);
                    assert!(problem.residual(&impulses, Model::Coulomb, Residual::Scaled) < 1e-9);
                    solved += 1;
                }
            }
        }
        assert!(solved >= 20, "{solved}");
    }
}
