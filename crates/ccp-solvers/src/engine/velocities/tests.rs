//! The method's own maps and estimates against the judge, on each instruction set.

use ccp_core::{Judge, Model, Problem, Residual};
use ccp_tests::{pile, planted_laws, with_skew_mass};

use super::{Allowance, Ending, VelocityNewton};
use crate::linear::tiled::Budget;
use crate::support::Isa;

#[test]
fn on_each_instruction_set_the_estimate_is_the_judges_residual() {
    let laws = |model| (0..20).map(move |seed| planted_laws(seed, model).0);
    let piles = [pile(3, 1), with_skew_mass(&pile(3, 2), 0.05)];
    let problems: Vec<Problem> = laws(Model::Relaxed).chain(laws(Model::Coulomb)).chain(piles).collect();
    let budget = Budget { products: usize::MAX, bytes: usize::MAX, may_iterate: false };
    let allowance = Allowance { budget, takes_rigid_rows: true, patience: 100, most_steps: usize::MAX };
    let (mut newton, mut judge) = (VelocityNewton::default(), Judge::default());
    for (problem, (name, isa)) in
        problems.iter().flat_map(|p| Isa::available().into_iter().map(move |isa| (p, isa)))
    {
        let mut impulses = vec![0.0; problem.rows()];
        judge.prepare(problem, Residual::Scaled);
        let start = judge.evaluate(problem, &impulses, problem.model()).residual();
        newton.prepare(allowance, problem, &mut judge, (&impulses, Some(start))).unwrap();
        let ending = std::iter::repeat_with(|| {
            let ending = newton.step_on(isa, 1e-8, 100);
            newton.impulses(&mut impulses);
            let judged = problem.residual(&impulses, problem.model(), Residual::Scaled);
            assert!(
                (newton.best_residual() - judged).abs() <= 1e-6 * judged + 1e-9,
                "{name}: {} for {judged}",
                newton.best_residual()
            );
            ending
        })
        .find_map(|ending| ending);
        assert_eq!(ending, Some(Ending::Promising), "{name}");
    }
}
