//! Moving MuJoCo's positions, whose free and ball joints hold quaternions.

use pyo3::prelude::*;

use super::host::{Host, Stage};
use super::plan::Plan;

/// mjtJoint.
pub(super) const FREE: i32 = 0;
const BALL: i32 = 1;
/// Below this angle the series of `correct_rotations` is exact to rounding.
const SMALL_ANGLE: f64 = 1e-4;

fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn three(values: &[f64], first: usize) -> [f64; 3] {
    [values[first], values[first + 1], values[first + 2]]
}

/// A joint's first position and first velocity, how many coordinates of it add up, and whether a quaternion follows.
fn coordinates(host: &Host, joint: usize) -> (usize, usize, usize, bool) {
    let (adding, turns) = match host.jnt_type()[joint] {
        FREE => (3, true),
        BALL => (0, true),
        _ => (1, false),
    };
    (host.jnt_qposadr()[joint] as usize, host.jnt_dofadr()[joint] as usize, adding, turns)
}

/// Advances the time, and whatever else there is beside the motion, such as activations. The motion is left undefined.
pub(super) fn advance_the_rest(py: Python, host: &mut Host, plan: &Plan) -> PyResult<()> {
    if !plan.only_moves {
        return host.run(py, Stage::Euler);
    }
    *host.time_mut() += host.timestep();
    Ok(())
}

/// Moves `qpos` for this long at these velocities, as `mj_integratePos` does.
pub(super) fn advance(host: &mut Host, velocities: &[f64], time: f64) {
    for joint in 0..host.njnt() {
        let (position, dof, adding, turns) = coordinates(host, joint);
        let positions = &mut host.qpos_mut()[position..];
        positions.iter_mut().zip(&velocities[dof..dof + adding]).for_each(|(at, speed)| *at += time * speed);
        if turns {
            turn(&mut positions[adding..adding + 4], three(velocities, dof + adding).map(|rate| time * rate));
        }
    }
}

/// Turns a quaternion by a rotation vector in its own frame.
fn turn(quaternion: &mut [f64], rotation: [f64; 3]) {
    let (angle, length) =
        (dot(rotation, rotation).sqrt(), quaternion.iter().map(|q| q * q).sum::<f64>().sqrt());
    let (real, axis) = if length > 0.0 {
        (quaternion[0] / length, three(quaternion, 1).map(|q| q / length))
    } else {
        (1.0, [0.0; 3])
    };
    let (sine, cosine) = (0.5 * angle).sin_cos();
    let by = rotation.map(|part| if angle > 0.0 { part * sine / angle } else { 0.0 });
    quaternion[0] = real * cosine - dot(axis, by);
    for (index, across) in cross(axis, by).into_iter().enumerate() {
        quaternion[1 + index] = real * by[index] + cosine * axis[index] + across;
    }
}

/// Turns angular velocities into the rates of the rotation vectors `time`·`rates`. See Munthe-Kaas,
/// "High order Runge-Kutta methods on manifolds".
pub(super) fn correct_rotations(host: &Host, velocities: &mut [f64], rates: &[f64], time: f64) {
    for (_, dof, adding, _) in (0..host.njnt()).map(|joint| coordinates(host, joint)).filter(|joint| joint.3)
    {
        let (rotation, spin) =
            (three(rates, dof + adding).map(|rate| time * rate), three(velocities, dof + adding));
        let (angle, once) = (dot(rotation, rotation).sqrt(), cross(rotation, spin));
        let share = if angle < SMALL_ANGLE {
            1.0 / 12.0
        } else {
            (1.0 - 0.5 * angle / (0.5 * angle).tan()) / (angle * angle)
        };
        for (index, twice) in cross(rotation, once).into_iter().enumerate() {
            velocities[dof + adding + index] += 0.5 * once[index] + share * twice;
        }
    }
}
