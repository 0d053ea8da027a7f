//! A solution, written to where `mj_fwdConstraint` leaves its own.

use ccp_core::{Law, Model, Solution};

use super::host::Host;
use super::rows::{Kind, Rows};

/// mjtConstraintState.
const SATISFIED: i32 = 0;
const QUADRATIC: i32 = 1;
const LINEAR_NEGATIVE: i32 = 2;
const LINEAR_POSITIVE: i32 = 3;
const CONE: i32 = 4;

pub(super) fn write(host: &mut Host, rows: &Rows, solution: &Solution) {
    let (forces, accelerations) = (solution.impulses(), solution.velocities().unwrap_or_default());
    host.efc_force_mut().copy_from_slice(forces);
    host.qacc_mut().copy_from_slice(accelerations);
    host.efc_b_mut().copy_from_slice(solution.problem().r());
    host.mark_solved(solution.iterations());
    let total = host.qfrc_constraint_mut();
    total.fill(0.0);
    for (row, force) in forces.iter().enumerate() {
        rows.jacobian.line(row).for_each(|(dof, entry)| total[dof] += entry * force);
    }

    let (states, mobilities) = (host.efc_state_mut(), solution.problem().diagonal());
    for (&(kind, first), law) in rows.kinds.iter().zip(&rows.laws) {
        let (range, mut velocities) = (first..first + law.rows(), [0.0; 6]);
        for (velocity, row) in velocities.iter_mut().zip(range.clone()) {
            *velocity =
                rows.jacobian.dot(row, accelerations) + rows.b[row] + rows.compliance[row] * forces[row];
        }
        let mobility =
            mobilities[range.clone()].iter().take(3).fold(f64::MIN_POSITIVE, |most, own| most.max(*own));
        let pushed = forces[first] - velocities[0] / mobility;
        states[range.clone()].fill(match (kind, law.bounds()) {
            (Kind::FrictionLoss, Some((_, upper))) if pushed >= upper => LINEAR_NEGATIVE,
            (Kind::FrictionLoss, Some((lower, _))) if pushed <= lower => LINEAR_POSITIVE,
            (Kind::Equality | Kind::FrictionLoss, _) => QUADRATIC,
            (Kind::Cone(_), _) => cone_state(law, solution.model(), &forces[range], &velocities, mobility),
            _ if pushed > 0.0 => QUADRATIC,
            _ => SATISFIED,
        });
    }
}

/// A force is on a bound only to the tolerance. So its distance from the bound is weighed against its velocity.
fn cone_state(law: &Law, model: Model, forces: &[f64], velocities: &[f64], mobility: f64) -> i32 {
    let (mut friction, mut slip) = (0.0, 0.0);
    for ((mu, force), velocity) in law.groups().flatten().zip(&forces[1..]).zip(&velocities[1..]) {
        friction += if *mu > 0.0 { (force / mu).powi(2) } else { 0.0 };
        slip += (mu * velocity).powi(2);
    }
    let opening = velocities[0] - if model == Model::Coulomb { 0.0 } else { f64::sqrt(slip) };
    if forces[0] * mobility <= opening.max(0.0) {
        SATISFIED
    } else if (forces[0] - f64::sqrt(friction)) * mobility > f64::sqrt(slip) {
        QUADRATIC
    } else {
        CONE
    }
}
