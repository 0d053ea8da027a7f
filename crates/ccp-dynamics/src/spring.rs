//! Springs with dampers, each as one compliant row.

use crate::body::{Body, Twist};
use crate::error::{Result, non_negative, require};
use crate::link::{Link, Row, anchor_pair};
use crate::spec::{Scheme, SpringSpec};

/// The row's inertia is at least this share of the bodies', which keeps its compliance finite.
const LEAST_INERTIA: f64 = 1e-9;

#[derive(Debug, Clone)]
pub(crate) struct Spring {
    pub(crate) link: Link,
    stiffness: f64,
    damping: f64,
    rest_length: f64,
}

impl Spring {
    pub(crate) fn new(spec: &SpringSpec, ends: [usize; 2], bodies: &[Body], planar: bool) -> Result<Self> {
        let anchors = anchor_pair(spec.anchors, planar)?;
        let (stiffness, damping) =
            (non_negative("stiffness", spec.stiffness)?, non_negative("damping", spec.damping)?);
        require(stiffness + damping > 0.0, "stiffness", "a spring needs a stiffness or a damping")?;
        let rest_length =
            non_negative("rest_length", spec.rest_length.unwrap_or(anchors[0].distance(anchors[1])))?;
        Ok(Self { link: Link::new(ends, anchors, bodies)?, stiffness, damping, rest_length })
    }

    pub(crate) fn row(&self, bodies: &[Body]) -> Row {
        self.link.stretch(self.link.poses(bodies), self.rest_length)
    }

    /// Its row's entry of b, and its compliance.
    ///
    /// Eliminating the row adds (h²k + hc)ggᵀ to M, or (h²k/4 + hc/2)ggᵀ in the trapezoidal scheme.
    /// Those are Anitescu's linearly implicit schemes; keeping the row leaves M diagonal.
    pub(crate) fn offset_and_compliance(&self, bodies: &[Body], step: f64, scheme: Scheme) -> (f64, f64) {
        let (row, k, c) = (self.row(bodies), self.stiffness, self.damping);
        let (implicit, explicit) = match scheme {
            Scheme::Euler => (step * k + c, 0.0),
            Scheme::Trapezoidal => (0.25 * step * k + 0.5 * c, 0.5 * c - 0.25 * step * k),
        };
        let force = k * row.value + explicit * row.rate(self.link.twists(bodies));
        (force / implicit, 1.0 / (step * implicit))
    }

    /// In a substep: the impulse of the state before the solve, and the compliance of a row that answers any change of rate.
    ///
    /// The stiffness acts on the mean of the last, this and the next length (Newmark's β = ¼), which is stable and keeps
    /// the energy. The damper acts on the rate after the share `passed` of the kick, and later if it is stiff.
    pub(crate) fn impulse_and_compliance(
        &self,
        bodies: &[Body],
        expected: [Twist; 2],
        [step, kick, passed]: [f64; 3],
    ) -> (f64, f64) {
        let (row, k, c) = (self.row(bodies), self.stiffness, self.damping);
        let later = self.link.stretch(self.link.moved(bodies, expected, step), self.rest_length);
        let curvature = later.value - row.value - step * row.rate(expected);
        let free =
            (0..2).map(|side| (&bodies[self.link.bodies[side]], side)).filter(|(body, _)| body.is_free());
        let mobility = |(body, side): (&Body, usize)| {
            let lever = body.to_principal(row.angular[side]);
            body.mass().recip() + lever.dot(lever / body.kind.inertia)
        };
        let mobility: f64 = free.map(mobility).sum();
        let stiff = (step * c * mobility).powi(2);
        let share = passed + (1.0 - passed) * stiff / (1.0 + stiff);
        let inertia = (0.25 * step * step * k + kick * share * c).max(LEAST_INERTIA / mobility);
        let force = k * (row.value + 0.5 * curvature) + c * row.rate(self.link.twists(bodies));
        (-kick * force, inertia.recip())
    }

    /// Its energy at the length that it had `ago` seconds back, to first order.
    pub(crate) fn energy(&self, bodies: &[Body], ago: f64) -> f64 {
        let row = self.row(bodies);
        0.5 * self.stiffness * (row.value - ago * row.rate(self.link.twists(bodies))).powi(2)
    }
}
