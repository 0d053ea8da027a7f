//! The rotation of a body without torque (Euler's equations), along its principal axes.

use crate::math::{Matrix, ROUNDING, Rotation, Vector, cross_matrix};

/// The most radians of one substep.
const SUBSTEP_TURN: f64 = 0.25;
const MOST_SUBSTEPS: f64 = 1024.0;
const NEWTON_STEPS: usize = 12;

/// A stretch of free rotation. It keeps the angular momentum and the energy to rounding.
pub(crate) struct Tumble {
    /// From the axes at the start to those at the end.
    pub(crate) turn: Rotation,
    /// The mean angular velocity, along the axes at the start.
    pub(crate) mean_spin: Vector,
}

impl Tumble {
    pub(crate) fn new(inertia: Vector, spin: Vector, time: f64) -> Self {
        let inertia = inertia / inertia.max_element();
        let substeps = (spin.length() * time.abs() / SUBSTEP_TURN).ceil().clamp(1.0, MOST_SUBSTEPS);
        let (mut turn, mut total) = (Rotation::IDENTITY, Vector::ZERO);
        for _ in 0..substeps as usize {
            let now = turn.inverse() * (inertia * spin) / inertia;
            let (part, mean) = substep(inertia, now, time / substeps);
            total += turn * mean;
            turn = (turn * part).normalize();
        }
        Self { turn, mean_spin: total / substeps }
    }
}

/// The implicit midpoint rule, Iω̄ + s ω̄ × Iω̄ = Iω, with Cayley's turn of 2 atan(s|ω̄|) about ω̄.
/// Any s keeps the energy; s = tan(h|ω|/2)/|ω| makes a steady spin turn by hω.
fn substep(inertia: Vector, start: Vector, time: f64) -> (Rotation, Vector) {
    let (speed, tensor) = (start.length(), Matrix::from_diagonal(inertia));
    if speed * time.abs() <= 4.0 * SUBSTEP_TURN {
        let half = if speed > 0.0 { (0.5 * speed * time).tan() / speed } else { 0.0 };
        let mut spin = start;
        for _ in 0..NEWTON_STEPS {
            let error = inertia * (spin - start) + spin.cross(inertia * spin) * half;
            if error.length() <= ROUNDING * (inertia * start).length() {
                let axis = spin * half;
                return (Rotation::from_xyzw(axis.x, axis.y, axis.z, 1.0).normalize(), spin);
            }
            let slope = tensor + (cross_matrix(spin) * tensor - cross_matrix(inertia * spin)) * half;
            spin -= slope.inverse() * error;
        }
    }
    // Too fast to follow. A turn about the angular momentum keeps it and the energy all the same.
    let spin = start.project_onto_normalized((inertia * start).normalize_or_zero());
    (Rotation::from_scaled_axis(spin * time), spin)
}
