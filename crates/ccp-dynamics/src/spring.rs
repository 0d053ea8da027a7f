//! Springs with dampers, each as one compliant row.

use crate::body::{Body, Twist};
use crate::error::{Result, non_negative, require};
use crate::link::{Link, Row, anchor_pair};
use crate::spec::{Scheme, SpringSpec};
use crate::stage::Stage;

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

    /// In a substep: the impulse that goes into k, and its row's entry of b and compliance.
    ///
    /// The stiffness acts on the mean of the last, this and the next length (Newmark's β = ¼), which keeps the energy.
    /// The damper acts on the rate at the instant of the solve. Where the substep is too long for either, that turns
    /// into the implicit Euler step, which leaves no ringing.
    pub(crate) fn impulse_and_row(
        &self,
        bodies: &[Body],
        expected: [Twist; 2],
        step: f64,
        stage: Stage,
    ) -> [f64; 3] {
        let (row, k, c, kick) = (self.row(bodies), self.stiffness, self.damping, stage.kick(step));
        let later = self.link.stretch(self.link.moved(bodies, expected, step), self.rest_length);
        let curvature = later.value - row.value - step * row.rate(expected);
        let mobility = |side: usize| {
            let body = &bodies[self.link.bodies[side]];
            let lever = body.to_principal(row.angular[side]);
            if body.is_free() { body.mass().recip() + lever.dot(lever / body.kind.inertia) } else { 0.0 }
        };
        let mobility = mobility(0) + mobility(1);
        let implicit_share = |ratio: f64| 1.0 - (1.0 + ratio * ratio).recip();
        let (of_spring, of_damper) =
            (implicit_share(0.25 * step * step * k * mobility), implicit_share(step * c * mobility));
        let (passed, ahead) =
            if let Stage::Opening { owed } = stage { (owed / kick, curvature) } else { (1.0, 0.0) };
        let rate = row.rate(self.link.twists(bodies));
        let stretch = row.value + (1.0 - of_spring) * 0.5 * curvature + of_spring * (step * rate + ahead);
        let inertia = k * step * ((1.0 - of_spring) * 0.25 * step + of_spring * kick)
            + c * kick * (passed + (1.0 - passed) * of_damper);
        let (impulse, compliance) =
            (-kick * (k * stretch + c * rate), inertia.max(LEAST_INERTIA / mobility).recip());
        // The force goes where it makes the smaller free velocity, which the solve's residual is measured against.
        match compliance > mobility {
            true => [impulse, -rate, compliance],
            false => [0.0, -rate - impulse * compliance, compliance],
        }
    }

    /// Its energy at the length that it had `ago` seconds back, to first order.
    pub(crate) fn energy(&self, bodies: &[Body], ago: f64) -> f64 {
        let row = self.row(bodies);
        0.5 * self.stiffness * (row.value - ago * row.rate(self.link.twists(bodies))).powi(2)
    }
}
