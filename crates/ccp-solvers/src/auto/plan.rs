//! What `auto` does with a problem, in the order in which it does it.
//!
//! 1. Newton's method on the velocities goes first where [`opening_allowance`] lets it, unless the dual form
//!    was asked for.
//! 2. Otherwise, or if that is stuck, soft bodies get the [`attempts`] that suit them, and all else the stages.
//!    The first stage of the [`opening`] runs on the whole problem,
//!    until [`sweeps_give_way`]. The problem is then split into islands.
//! 3. Each island goes through the opening, a second time from zero if the start was warm, and then through
//!    the [`round`]s. Under Coulomb's model, sweeps run beside these as [`sweeps_beside`] says.
//! 4. An island ends when it meets its share of the tolerance or its rounding error, or has no stage left.
//! 5. Without a time limit, the whole solve also ends once it [`is_hopeless`].
//!
//! Every choice rests on counts and never on a clock, so a solve takes the same path every time.

use ccp_core::Problem;
use ccp_core::sprs::CsMat;

use super::running::Running;
use super::stage::{Recipe, Stage, Start};
use super::tuning::TUNING;
use crate::certificate::Effort;
use crate::driver::Task;
use crate::engine::ipm::Passage;
use crate::engine::velocities::Allowance;
use crate::linear::tiled::Budget;
use crate::support::Memory;
use crate::system::System;

/// Whether Newton's method on the velocities is so likely to converge that it starts without the driver.
pub(crate) fn suits_dense_path(problem: &Problem) -> bool {
    problem.is_global() && (problem.compliance().is_some() || is_small(problem)) && !problem.has_coupled_m()
}

/// Whether a factorization over the bodies is cheap beside sweeps. A sweep on a robot goes through its whole tree.
fn is_small(problem: &Problem) -> bool {
    let is_articulated =
        |m: &CsMat<f64>| m.outer_iterator().any(|column| column.nnz() > TUNING.rigid_body_dofs);
    problem.m().is_some_and(|m| {
        m.rows() <= TUNING.dense_dofs || (m.rows() <= TUNING.robot_dofs && is_articulated(m))
    })
}

/// A way to solve the whole problem.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Attempt {
    /// Sweeps and Newton-type methods on B = L⁻¹D.
    Stages,
    /// The stages on islands of rigid bodies, and the splitting on the others.
    Splitting,
    /// The stages inside proximal steps, which make M definite.
    Proximal,
}

/// In order. One that does not fit in memory is passed over.
pub(super) fn attempts(task: &Task) -> Vec<Attempt> {
    let (problem, judges_pairs) = (task.problem(), task.judge().judges_pairs());
    let Some(d) = problem.d().filter(|_| judges_pairs || problem.has_coupled_m()) else {
        return vec![Attempt::Stages];
    };
    // Where M is nearly singular, M⁻¹(k + Dγ) is too coarse for the stages to converge on their own.
    let is_weak = judges_pairs && problem.has_weak_m();
    let factor = problem.m_factor_entries();
    let most_entries = TUNING.rigid_fill * d.nnz() + if is_weak { 0 } else { factor / 2 };
    let is_sparse = || {
        let entries = problem.unit_mass_entries(TUNING.solves_to_form_b * (factor + d.nnz()));
        entries.is_some_and(|entries| entries <= most_entries)
    };
    let stages = if is_weak { Attempt::Proximal } else { Attempt::Stages };
    match (!is_weak || problem.rows() > TUNING.rows_for_proximal) && is_sparse() {
        true => vec![stages, Attempt::Splitting],
        false => vec![Attempt::Splitting, stages],
    }
}

/// Whether an attempt that leaves a motion unresisted is the last.
pub(super) fn ends_when_loose(problem: &Problem) -> bool {
    problem.free_motions() > 0 && problem.k().is_some_and(|k| k.len() > TUNING.dofs_to_chase)
}

/// The tolerance of the rigid islands, which are solved before the soft ones.
pub(super) fn rigid_tolerance(tolerance: f64) -> f64 {
    TUNING.rigid_share * tolerance
}

pub(super) fn opening_allowance(problem: &Problem, memory: &Memory) -> Option<Allowance> {
    let (dofs, cones) = (problem.m().filter(|_| problem.free_motions() == 0)?.rows(), problem.cones());
    let is_small = is_small(problem);
    let constraints = cones.contacts() + problem.rows() - cones.contact_rows();
    let products = if is_small { usize::MAX } else { TUNING.products_per_constraint * constraints };
    (is_small || (dofs <= TUNING.compliant_dofs && problem.compliance().is_some())).then(|| Allowance {
        budget: Budget { products, bytes: memory.unleased(), may_iterate: !is_small },
        takes_rigid_rows: is_small,
        patience: TUNING.velocity_newton.patience,
        most_steps: TUNING.velocity_newton.most_steps,
    })
}

pub(super) const ENDLESS_SWEEPS: Stage = Stage { gives_way: true, ..Stage::new(Recipe::Apgs, TUNING.sweeps) };
const CONVEX_IPM: Stage = Stage::new(Recipe::Ipm(Passage::BRISK), TUNING.convex_ipm).searching(Effort::Brief);
pub(super) const COULOMB_IPM: Stage = Stage::new(Recipe::Ipm(Passage::BRISK), TUNING.coulomb_ipm);
/// On a pile, this takes the place of the rest of the first opening.
pub(super) const PILE_IPM: Stage = Stage::new(Recipe::Ipm(Passage::BRISK), TUNING.brisk_pile_ipm);
const POLISH: Stage =
    Stage::new(Recipe::Newton(TUNING.polish_epsilon), TUNING.polish).searching(Effort::Thorough);
/// The last stage of an island at its rounding error. Proximal steps from zero find the smallest impulses,
/// which round least.
pub(super) const NEWTON_FROM_ZERO: Stage = POLISH.from(Start::NewAttempt);

/// Near a solution with redundant contacts, Newton's method sorts out which of them slip before its residual
/// falls. That takes more steps than the polish has.
fn end_game(round: usize) -> Stage {
    let epsilon = TUNING.end_game_epsilon * TUNING.variation.powi(round as i32);
    Stage { only_below: TUNING.end_game_below, ..Stage::new(Recipe::Newton(epsilon), TUNING.end_game) }
}

/// These solve nearly everything.
pub(super) fn opening(system: &System) -> Vec<Stage> {
    let direct = system.is_linear().then_some(Stage::new(Recipe::Direct, TUNING.direct));
    let ipm = if system.coulomb { COULOMB_IPM } else { CONVEX_IPM };
    direct
        .into_iter()
        .chain([ENDLESS_SWEEPS, ipm, POLISH])
        .chain(system.coulomb.then(|| end_game(0)))
        .collect()
}

/// Whether factorizing looks cheaper than the sweeps that are `to_go`, after this many.
pub(super) fn sweeps_give_way(sweeps: f64, to_go: f64, costs: Costs) -> bool {
    let affordable = TUNING.typical_factorizations * costs.newton_step / costs.sweep;
    let least = if costs.is_pile() { TUNING.least_pile_sweep_share } else { TUNING.least_sweep_share };
    let is_slow = to_go > affordable || sweeps + to_go > TUNING.most_foreseen_share * affordable;
    (is_slow && sweeps > least * affordable) || sweeps > TUNING.most_sweep_share * affordable
}

/// The fall-backs, with other constants in each round. `None` after the last.
pub(super) fn round(system: &System, is_pile: bool, index: usize) -> Option<Vec<Stage>> {
    let period = if is_pile { TUNING.pile_rounds_per_full_round } else { 1 };
    let stages =
        || if index % period == period - 1 { full_round(system, index / period) } else { pile_round(index) };
    (index < TUNING.rounds).then(stages)
}

/// On a pile nothing else has been seen to beat the sweeps that run beside these.
fn pile_round(index: usize) -> Vec<Stage> {
    let polish = Stage::new(POLISH.recipe, TUNING.pile_polish);
    let ipm = |passage: Passage| Recipe::Ipm(passage.damped_by(TUNING.variation.powi(index as i32)));
    let brisk = Passage::BRISK.shifted(TUNING.pile_shifts[index % TUNING.pile_shifts.len()]);
    let gentle = Stage::new(ipm(Passage::GENTLE), TUNING.gentle_pile_ipm);
    vec![gentle, polish, Stage::new(ipm(brisk), TUNING.brisk_pile_ipm), polish, end_game(index)]
}

fn full_round(system: &System, index: usize) -> Vec<Stage> {
    let varied =
        |values: &[f64]| values[index % values.len()] * TUNING.variation.powi((index / values.len()) as i32);
    let zero_if = |is_cold: bool| if is_cold { Start::Zero } else { Start::Best };
    let limits = if system.coulomb { TUNING.coulomb_newton } else { TUNING.convex_newton };
    let newton = Stage::new(Recipe::Newton(varied(&TUNING.newton_epsilons)), limits);
    let newton = if index == 0 { newton.searching(Effort::Thorough) } else { newton };
    let apgd = Stage::new(Recipe::Apgd, TUNING.round_apgd[index.min(TUNING.round_apgd.len() - 1)]);
    if !system.coulomb {
        // A convex problem needs no second route, only the cold start as a fall-back.
        return (index == 0)
            .then_some(CONVEX_IPM.from(Start::Zero))
            .into_iter()
            .chain([newton, apgd])
            .collect();
    }
    let ipm = Recipe::Ipm(Passage::BRISK.damped_by(varied(&TUNING.round_dampings)));
    vec![
        Stage::new(Recipe::Smoothed(varied(&TUNING.smoothed_weights)), TUNING.smoothed_newton),
        Stage::new(ipm, TUNING.round_ipm).from(zero_if(index.is_multiple_of(2))),
        Stage::new(Recipe::Sweeps, TUNING.round_sweeps[index % 2]).from(zero_if(index == 0)),
        newton,
        end_game(index + 1),
        apgd,
    ]
}

/// Under Coulomb's model, the work that sweeps get for each unit of another stage's. So the answer is good
/// whenever the solve is stopped.
pub(super) fn sweeps_beside(
    running: &Running,
    sweeps: Option<&Running>,
    costs: Costs,
    best_residual: f64,
) -> f64 {
    let is_lost = running.stage.factorizes() && running.idle() > TUNING.steps_before_sweeps_join;
    if !(costs.is_pile() || is_lost) {
        0.0
    } else if sweeps.is_some_and(has_levelled_off) {
        TUNING.share_of_levelled_sweeps
    } else if running.idle() <= TUNING.gaining_steps || running.least_residual() <= best_residual {
        TUNING.share_beside_gaining_stage
    } else {
        TUNING.share_beside_searching_stage
    }
}

fn has_levelled_off(sweeps: &Running) -> bool {
    sweeps.idle() as f64 > TUNING.levelled_sweeps.max(TUNING.levelled_share * sweeps.steps as f64)
}

/// Whether more work is unlikely to pay. `idle` nanoseconds of it have brought no progress, after `useful` ones.
pub(super) fn is_hopeless(idle: f64, useful: f64, sweep: f64) -> bool {
    idle > TUNING.least_idle_work.max(TUNING.least_idle_sweeps * sweep).max(TUNING.least_idle_ratio * useful)
}

/// An island's modelled nanoseconds for a sweep and for a step that factorizes, and its model.
#[derive(Debug, Clone, Copy)]
pub(super) struct Costs {
    pub(super) sweep: f64,
    pub(super) newton_step: f64,
    pub(super) coulomb: bool,
}

impl Costs {
    pub(super) fn is_pile(self) -> bool {
        self.coulomb && self.newton_step > TUNING.sweeps_per_pile_factorization * self.sweep
    }
}

#[cfg(test)]
mod tests {
    use super::is_hopeless;

    const SECOND: f64 = 1e9;

    #[test]
    fn a_solve_is_given_up_within_a_minute_of_levelling_off_unless_it_is_large_or_was_slow() {
        let (small, large) = (20e3, 30e6);
        assert!(is_hopeless(30.0 * SECOND, 2.0 * SECOND, small));
        assert!(!is_hopeless(10.0 * SECOND, 0.1 * SECOND, small));
        assert!(!is_hopeless(100.0 * SECOND, 60.0 * SECOND, small));
        assert!(!is_hopeless(100.0 * SECOND, 2.0 * SECOND, large));
    }
}
