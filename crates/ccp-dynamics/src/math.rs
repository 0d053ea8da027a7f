//! Vectors, and a seeded stream of random numbers that is the same in every release.

pub(crate) use parry3d_f64::math::{Matrix, Pose, Rotation, Vec2, Vector};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

use crate::error::{Error, LARGEST, Result, require};

/// Relative differences up to this come from how a scene's numbers were typed or computed.
pub(crate) const SLACK: f64 = 1e-9;
/// Those up to this are the rounding of a few operations.
pub(crate) const ROUNDING: f64 = 1e-14;
/// Below this sine, two directions are parallel.
pub(crate) const PARALLEL: f64 = 1e-6;
/// Jacobi's method converges quadratically, so ten sweeps of three are ample.
const JACOBI_ROTATIONS: usize = 30;

pub(crate) fn vector(field: &str, entries: [f64; 3]) -> Result<Vector> {
    require(!entries.iter().any(|entry| entry.is_nan()), field, "holds NaN, which is not a number")?;
    require(entries.iter().all(|entry| entry.abs() <= LARGEST), field, "is too large")?;
    Ok(entries.into())
}

pub(crate) fn direction(field: &str, entries: [f64; 3]) -> Result<Vector> {
    vector(field, entries)?.try_normalize().ok_or_else(|| Error::new(field, "must not be zero"))
}

/// The normal, then the tangents; a planar scene uses the first two.
#[inline]
pub(crate) fn frame(normal: Vector, planar: bool) -> [Vector; 3] {
    let (first, second) = if planar {
        (Vector::new(normal.y, -normal.x, 0.0), Vector::ZERO)
    } else {
        normal.any_orthonormal_pair()
    };
    [normal, first, second]
}

pub(crate) fn outer(a: Vector, b: Vector) -> Matrix {
    Matrix::from_cols(a * b.x, a * b.y, a * b.z)
}

/// The matrix of `a × ·`.
pub(crate) fn cross_matrix(a: Vector) -> Matrix {
    Matrix::from_cols(a.cross(Vector::X), a.cross(Vector::Y), a.cross(Vector::Z))
}

/// The eigenvalues of a symmetric matrix and the rotation to its eigenvectors, by Jacobi's method,
/// which is accurate at any scale and leaves a diagonal matrix alone.
pub(crate) fn principal_axes(mut matrix: Matrix) -> (Vector, Rotation) {
    let mut frame = Rotation::IDENTITY;
    for axis in (0..3).cycle().take(JACOBI_ROTATIONS) {
        let (p, q) = ((axis + 1) % 3, (axis + 2) % 3);
        let (pp, pq, qq) = (matrix.col(p)[p], matrix.col(p)[q], matrix.col(q)[q]);
        if pq.abs() > ROUNDING * (pp.abs() + qq.abs()) {
            let turn = Rotation::from_axis_angle(Vector::AXES[axis], 0.5 * (2.0 * pq / (pp - qq)).atan());
            matrix = Matrix::from_quat(turn.inverse()) * matrix * Matrix::from_quat(turn);
            frame = (frame * turn).normalize();
        }
    }
    (Vector::new(matrix.x_axis.x, matrix.y_axis.y, matrix.z_axis.z), frame)
}

pub(crate) struct Random(ChaCha8Rng);

impl Random {
    /// Streams of one seed are independent, so a step can draw numbers without any stored state.
    pub(crate) fn new(seed: u64, stream: u64) -> Self {
        let mut generator = ChaCha8Rng::seed_from_u64(seed);
        generator.set_stream(stream);
        Self(generator)
    }

    /// Uniform in [−1, 1).
    pub(crate) fn signed(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 52) as f64 - 1.0
    }

    /// Uniform in the cube [−1, 1)³.
    pub(crate) fn vector(&mut self) -> Vector {
        Vector::new(self.signed(), self.signed(), self.signed())
    }

    pub(crate) fn rotation(&mut self) -> Rotation {
        loop {
            let point = Rotation::from_xyzw(self.signed(), self.signed(), self.signed(), self.signed());
            if (0.01..1.0).contains(&point.length_squared()) {
                return point.normalize();
            }
        }
    }

    pub(crate) fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, (self.0.next_u64() % (last as u64 + 1)) as usize);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn principal_axes_rebuild_the_matrix_at_any_scale() {
        let mut random = Random::new(1, 0);
        for (scale, moments) in [(1e-18, [1.0, 2.0, 3.0]), (1.0, [2.0, 2.0, 1.0]), (1e9, [1.0, 1.0, 1.0])] {
            let rebuild = |moments, frame| {
                let axes = Matrix::from_quat(frame);
                axes * Matrix::from_diagonal(moments) * axes.transpose()
            };
            let matrix = rebuild(Vector::from(moments) * scale, random.rotation());
            let (found, frame) = principal_axes(matrix);
            assert!(rebuild(found, frame).abs_diff_eq(matrix, 1e-12 * scale));
        }
    }
}
