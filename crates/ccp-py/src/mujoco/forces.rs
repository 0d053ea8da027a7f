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
/// A force this near to its bound, as a share of the largest force, may be on it but for the tolerance.
const DOUBTFUL: f64 = 1e-3;

/// For a step without rows.
pub(super) fn write_none(host: &mut Host) {
    for dof in 0..host.nv() {
        host.qacc_mut()[dof] = host.qacc_smooth()[dof];
    }
    host.qfrc_constraint_mut().fill(0.0);
    host.mark_solved(0);
}

pub(super) fn write(host: &mut Host, rows: &Rows, solution: &Solution) {
    let (forces, accelerations) = (solution.impulses(), solution.velocities().unwrap_or_default());
    host.efc_force_mut().copy_from_slice(forces);
    host.qacc_mut().copy_from_slice(accelerations);
    host.efc_b_mut().copy_from_slice(solution.problem().r());
    host.mark_solved(solution.iterations());
    let total = host.qfrc_constraint_mut();
    total.fill(0.0);
    for (row, force) in forces.iter().enumerate().filter(|(_, force)| **force != 0.0) {
        rows.jacobian.line(row).for_each(|(dof, entry)| total[dof] += entry * force);
    }

    let (states, mobilities) = (host.efc_state_mut(), solution.problem().diagonal());
    let doubt = DOUBTFUL * forces.iter().fold(0.0, |most: f64, force| most.max(force.abs()));
    let velocity =
        |row: usize| rows.jacobian.dot(row, accelerations) + rows.b[row] + rows.compliance[row] * forces[row];
    for (&(kind, first), law) in rows.kinds.iter().zip(&rows.laws) {
        let Some((lower, upper)) = law.bounds() else {
            let (range, mut velocities) = (first..first + law.rows(), [0.0; 6]);
            velocities.iter_mut().zip(range.clone()).for_each(|(own, row)| *own = velocity(row));
            let mobility = mobilities[first..first + 3].iter().fold(0.0, |most: f64, own| most.max(*own));
            states[range.clone()].fill(cone_state(
                law,
                solution.model(),
                &forces[range],
                &velocities,
                mobility,
            ));
            continue;
        };
        let (mut force, room) = (forces[first], (forces[first] - lower).min(upper - forces[first]));
        if 0.0 < room && room < doubt {
            force -= velocity(first) / mobilities[first];
        }
        states[first] = match kind {
            Kind::FrictionLoss if force >= upper => LINEAR_NEGATIVE,
            Kind::FrictionLoss if force <= lower => LINEAR_POSITIVE,
            _ if force <= lower => SATISFIED,
            _ => QUADRATIC,
        };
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
