//! The variables of a contact with several groups, or of an interval: cones that share their height.
//!
//! A group g has X_g = (x_n, x_g/μ) and Z_g = (λ_g, μu_g), where the λ_g add up to û_n. A finite
//! end of an interval is a cone of one row, X = ±(x − end), whose Z enters that sum with its sign.
//!
//! Each cone's Newton equation is dX = f − M·z, where z is the change of Z before damping. With
//! m = M₀₀ and c = M_t0/m, eliminating the λ leaves only sums of positive terms, so no digits cancel.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::Variables;
use super::cone::{Cone, positive_root};
use super::lorentz::{Coordinates, NtScaling, Point};
use crate::law::Law;
use crate::law::ellipsoid::Short;
use crate::support::small::{Mat3, Vec3};
use crate::support::square;
use crate::system::Span;

/// An end this far out, where the load is 1, counts as infinite: its Z would be all rounding.
pub(super) const DISTANT: f64 = 1e10;

#[derive(Debug, Clone, Default)]
struct Part {
    /// Its friction rows, counted from the normal.
    rows: Range<usize>,
    /// Their coefficients.
    mu: Short,
    sign: f64,
    /// The unit vector (0, t) along which M is not isotropic.
    heading: Point,
    /// m, and c over the heading.
    normal_mobility: f64,
    tilt: f64,
    /// M_tt − m·ccᵀ, along the heading and across it.
    along: f64,
    across: f64,
    /// (0, c + the direction of Z_t) under Coulomb's model, else (0, c).
    lever: Point,
    /// (0, μu_g − Z_t).
    error: Point,
    free: Point,
}

impl Part {
    /// (M_tt − m·ccᵀ)v_t, with 0 as the first entry.
    fn friction_mobility(&self, v: &Point) -> Point {
        let mut result =
            v.scaled(self.across).plus((self.along - self.across) * self.heading.inner(v), &self.heading);
        result[0] = 0.0;
        result
    }

    /// (0, μv_g).
    fn stretched(&self, v: &[Vec3]) -> Point {
        let rows = self.rows.clone().zip(&self.mu);
        std::iter::once(0.0).chain(rows.map(|(row, mu)| mu * v[row / 3][row % 3])).collect()
    }

    fn write(&self, values: &Point, out: &mut [Vec3]) {
        let rows = self.rows.clone().zip(&self.mu).zip(&values[1..]);
        rows.for_each(|((row, mu), value)| out[row / 3][row % 3] = mu * value);
    }
}

#[derive(Debug, Clone)]
pub(super) struct Compound {
    span: Span,
    /// x_n, or the impulse of an interval.
    height: f64,
    parts: Vec<Part>,
    cones: Vec<Cone<Point>>,
    damping: f64,
    /// û_n − Σ ±λ.
    error: f64,
    /// 1/Σ(1/m); 0 for an interval whose ends meet.
    mobility: f64,
}

impl Compound {
    /// The central point for an admissible x and its û; see [`Cone::central`].
    pub(super) fn central(law: &Law, span: &Span, (x, u): (&[Vec3], &[Vec3]), gap: f64, ratio: f64) -> Self {
        let (mut parts, mut cones, mut height) = (Vec::new(), Vec::new(), x[0][0]);
        if let Law::Interval { lower, upper } = *law {
            let lower = if lower <= -DISTANT { f64::NEG_INFINITY } else { lower };
            let upper = if upper >= DISTANT { f64::INFINITY } else { upper };
            let margin = |pressing: f64| {
                positive_root(-ratio * pressing.max(0.0), ratio * gap).min(0.5 * (upper - lower))
            };
            let (below, above) = (margin(u[0][0]), margin(-u[0][0]));
            height = height.max(lower + below).min(upper - above);
            for (sign, distance) in [(1.0, (height - lower).max(below)), (-1.0, (upper - height).max(above))]
            {
                if distance.is_normal() {
                    parts.push(Part { sign, ..Part::default() });
                    cones.push(Cone::new(smallvec![distance], smallvec![gap / distance]));
                }
            }
        } else if let Law::Grouped(groups) = law {
            let part = |(index, group): (usize, &crate::law::Group)| Part {
                rows: group.rows.clone(),
                mu: groups.coefficients(index),
                sign: 1.0,
                ..Part::default()
            };
            parts.extend(groups.as_slice().iter().enumerate().map(part));
            let spare = (u[0][0] - law.slip_term_of_rows(u)) / parts.len() as f64;
            for part in &parts {
                let mut z = part.stretched(u);
                z[0] = z.inner(&z).sqrt() + spare;
                let mut split = part.stretched(x);
                for (entry, square) in split[1..].iter_mut().zip(part.mu.iter().map(|mu| mu * mu)) {
                    *entry *= if square.is_normal() { square.recip() } else { 0.0 };
                }
                split[0] = height;
                cones.push(Cone::central(&split.plus(-ratio, &z), gap, ratio));
            }
            height = cones.iter().map(|cone| cone.x[0]).fold(0.0, f64::max);
            cones.iter_mut().for_each(|cone| cone.x[0] = height);
        }
        Self { span: span.clone(), height, parts, cones, damping: 0.0, error: 0.0, mobility: 0.0 }
    }

    /// Sets the cones' moves for a change of the velocities, and returns that of the height.
    fn set_moves(&mut self, response: &[Vec3]) -> f64 {
        let mut push = -self.error - response[0][0];
        for (part, cone) in self.parts.iter().zip(&mut self.cones) {
            cone.step.z = part.error.plus(1.0, &part.stretched(response));
            push += part.sign * part.free[0] / part.normal_mobility - part.lever.inner(&cone.step.z);
        }
        let rise = self.mobility * push;
        for (part, Cone { step, .. }) in self.parts.iter().zip(&mut self.cones) {
            let excess = part.sign * rise - part.free[0];
            step.x = part
                .free
                .plus(part.tilt * excess, &part.heading)
                .plus(-1.0, &part.friction_mobility(&step.z));
            step.x[0] = part.sign * rise;
            step.z[0] = -excess / part.normal_mobility - part.tilt * part.heading.inner(&step.z);
            step.z = step.z.plus(self.damping, &step.x);
        }
        rise
    }
}

impl Variables for Compound {
    type Point = Point;

    fn cones(&mut self) -> &mut [Cone<Point>] {
        &mut self.cones
    }

    fn degree(&self) -> usize {
        self.cones.len()
    }

    fn damping(&mut self) -> &mut f64 {
        &mut self.damping
    }

    fn write(&self, x: &mut [Vec3]) {
        let x = &mut x[self.span.blocks.clone()];
        x[0][0] = self.height;
        self.parts.iter().zip(&self.cones).for_each(|(part, cone)| part.write(&cone.x, x));
    }

    fn linearise(&mut self, u: &[Vec3], coulomb: bool, weights: &mut [Mat3]) -> f64 {
        let (u, weights, size) =
            (&u[self.span.blocks.clone()], &mut weights[self.span.square.clone()], self.span.blocks.len());
        let (mut stiffness, mut squares) = (0.0, 0.0);
        let mut lever: SmallVec<[(usize, f64, f64); 6]> = smallvec![(0, 1.0, 1.0)];
        self.error = u[0][0];
        weights.fill(Mat3::ZERO);
        for (part, cone) in self.parts.iter_mut().zip(&mut self.cones) {
            cone.scaling = NtScaling::new(&cone.x, &cone.z);
            let (heading, [forward, backward, across]) = cone.scaling.inverse_square(self.damping);
            let m = forward + backward;
            (part.normal_mobility, part.tilt) = (m, (forward - backward) / m);
            (part.along, part.across) = (4.0 * forward * (backward / m), across);
            let mut slip = cone.z.clone();
            slip[0] = 0.0;
            part.error = part.stretched(u).plus(-1.0, &slip);
            let slip_speed = if coulomb { slip.inner(&slip).sqrt() } else { 0.0 };
            part.lever = heading
                .scaled(part.tilt)
                .plus(if slip_speed > 0.0 { slip_speed.recip() } else { 0.0 }, &slip);
            self.error += slip_speed - part.sign * cone.z[0];
            (stiffness, squares) = (stiffness + m.recip(), squares + part.error.inner(&part.error));
            for (row, at) in part.rows.clone().zip(1..) {
                let mu = part.mu[at - 1];
                lever.push((row, mu * part.tilt * heading[at], mu * part.lever[at]));
                for (column, other) in part.rows.clone().zip(1..) {
                    let entry = (part.along - across) * heading[at] * heading[other]
                        + f64::from(at == other) * across;
                    *square::entry(weights, size, row, column) = mu * part.mu[other - 1] * entry;
                }
            }
            part.heading = heading;
        }
        self.mobility = if self.parts.is_empty() { 0.0 } else { stiffness.recip() };
        for &(row, left, _) in &lever {
            lever.iter().for_each(|&(column, _, right)| {
                *square::entry(weights, size, row, column) += self.mobility * left * right
            });
        }
        let nearest = self.cones.iter().map(|cone| cone.x[0]).reduce(f64::min).unwrap_or(0.0);
        if coulomb { nearest * (squares + self.error * self.error).sqrt() } else { 0.0 }
    }

    fn right_side(&mut self, d: &mut [Vec3]) {
        for (part, cone) in self.parts.iter_mut().zip(&self.cones) {
            // f = M·W·aim.
            let push = cone.scaling.apply(&cone.step.aim);
            let normal = part.normal_mobility * (push[0] + part.tilt * part.heading.inner(&push));
            part.free = part.friction_mobility(&push).plus(part.tilt * normal, &part.heading);
            part.free[0] = normal;
        }
        let d = &mut d[self.span.blocks.clone()];
        d.fill(Vec3::ZERO);
        d[0][0] = self.set_moves(d);
        self.parts.iter().zip(&self.cones).for_each(|(part, cone)| part.write(&cone.step.x, d));
    }

    fn complete(&mut self, response: &[Vec3]) -> f64 {
        self.set_moves(&response[self.span.blocks.clone()]);
        self.cones.iter_mut().map(Cone::blocking).fold(0.0, f64::max)
    }

    fn advance(&mut self, length: f64) {
        let rise =
            self.parts.iter().zip(&self.cones).next().map_or(0.0, |(part, cone)| part.sign * cone.step.x[0]);
        self.height += length * rise;
        self.cones.iter_mut().for_each(|cone| cone.advance(length));
    }
}
