//! What a contact allows in one step: its axes, its law, and its entries of b.

use ccp_core::Law;

use crate::body::Body;
use crate::collision::{Contact, Role, TOUCHING};
use crate::material::Coefficients;
use crate::math::{PARALLEL, Rotation, Vector, frame};
use crate::world::World;

/// An approach slower than this many steps of free fall does not bounce, so that bodies come to rest.
const RESTING_STEPS: f64 = 2.0;
/// Cohesion holds across a gap of up to this share of the thinner body's half width.
const BOND_RANGE: f64 = 0.01;

/// A contact with its bodies and their coefficients.
pub(crate) struct Meeting<'a> {
    world: &'a World,
    contact: &'a Contact,
    pub(crate) bodies: [&'a Body; 2],
    pub(crate) coefficients: &'a Coefficients,
}

impl<'a> Meeting<'a> {
    #[inline]
    pub(crate) fn new(world: &'a World, contact: &'a Contact) -> Self {
        let bodies = contact.bodies.map(|body| &world.bodies[body as usize]);
        let coefficients = world.materials.between(bodies[0].kind.material, bodies[1].kind.material);
        Self { world, contact, bodies, coefficients }
    }

    pub(crate) fn size(&self) -> f64 {
        self.bodies[0].size_with(self.bodies[1])
    }

    /// Where it acts on each body.
    pub(crate) fn points(&self) -> [Vector; 2] {
        [0, 1].map(|side| self.bodies[side].pose.translation + self.contact.arms[side])
    }

    /// The sum of the free bodies' inverse masses.
    pub(crate) fn mobility(&self) -> f64 {
        self.bodies.iter().filter(|body| body.is_free()).map(|body| body.mass().recip()).sum()
    }

    /// The second body's velocity against the first, at the start of the step.
    #[inline]
    pub(crate) fn velocity(&self) -> Vector {
        self.bodies[1].velocity_at(self.contact.arms[1]) - self.bodies[0].velocity_at(self.contact.arms[0])
    }

    /// The material's axis, projected on the tangent plane. Of two bodies of that material, one that is not
    /// free carries it.
    fn grain(&self) -> Option<Vector> {
        let grain = self.coefficients.grain?;
        let carriers = self.bodies.into_iter().filter(|body| body.kind.material == grain.material);
        let axis = carriers.min_by_key(|body| body.is_free())?.shape_rotation() * grain.axis;
        let axis = if self.world.planar { axis.with_z(0.0) } else { axis };
        Some(axis.reject_from_normalized(self.contact.normal))
    }

    /// The normal, then the tangents, the first of them along the grain.
    #[inline]
    pub(crate) fn axes(&self) -> [Vector; 3] {
        let normal = self.contact.normal;
        if self.coefficients.grain.is_some()
            && !self.world.planar
            && let Some(along) = self.grain().filter(|grain| grain.length() > PARALLEL).map(Vector::normalize)
        {
            return [normal, along, normal.cross(along)];
        }
        frame(normal, self.world.planar)
    }

    /// The axes of the rows that resist spinning, then rolling.
    pub(crate) fn turning_axes(&self, [normal, first, second]: [Vector; 3]) -> impl Iterator<Item = Vector> {
        let (spins, rolls) = (self.coefficients.mu_s > 0.0, self.coefficients.mu_r > 0.0);
        let axes = match self.world.planar {
            true => [None, rolls.then_some(Vector::Z), None],
            false => [spins.then_some(normal), rolls.then_some(first), rolls.then_some(second)],
        };
        axes.into_iter().flatten()
    }

    /// Static friction holds a contact that did not slip in the last step, or that is new and at rest.
    #[inline]
    pub(crate) fn mu(&self) -> f64 {
        let Coefficients { mu, mu_static, .. } = *self.coefficients;
        let slips_now = || {
            self.velocity().reject_from_normalized(self.contact.normal).length()
                > self.world.sticking_speed(self.contact.ends())
        };
        if mu_static == mu || self.contact.slipped.unwrap_or_else(slips_now) { mu } else { mu_static }
    }

    pub(crate) fn largest_mu(&self) -> f64 {
        self.mu().max(self.coefficients.mu_along)
    }

    pub(crate) fn is_bonded(&self) -> bool {
        self.coefficients.cohesion > 0.0 && self.contact.gap <= BOND_RANGE * self.size()
    }

    /// Its law, if it shares the cohesion of its two shapes with the rest of their `bonds`.
    pub(crate) fn law(&self, bonds: usize) -> Law {
        let (own, across, tangents) = (self.coefficients, self.mu(), self.world.dim() - 1);
        // The grain fades as it turns out of the tangent plane. Sticking raises both coefficients alike.
        let weight = self.grain().map_or(0.0, Vector::length_squared);
        let along =
            across + weight * (own.mu_along - own.mu) * if own.mu > 0.0 { across / own.mu } else { 1.0 };
        let (sliding, rolling) = ([along.max(0.0), across], [own.mu_r; 2]);
        let mut groups = vec![&sliding[..tangents]];
        groups.extend((own.mu_s > 0.0 && !self.world.planar).then_some(std::slice::from_ref(&own.mu_s)));
        groups.extend((own.mu_r > 0.0).then_some(&rolling[..tangents]));
        let cohesion = if self.is_bonded() { own.cohesion / bonds as f64 } else { 0.0 };
        Law::contact(&groups).with_cohesion(self.world.kick() * cohesion)
    }

    pub(crate) fn resting_speed(&self) -> f64 {
        RESTING_STEPS * self.world.reach.step * self.world.reach.gravity.length()
    }

    /// The speed at which it must part by Newton's law, if it is about to hit and bounce.
    #[inline]
    pub(crate) fn rebound(&self) -> Option<f64> {
        let restitution = self.coefficients.restitution * self.world.bounce;
        if restitution == 0.0 || self.contact.is_confined {
            return None;
        }
        let approach = -self.contact.normal.dot(self.velocity());
        let hits = match self.contact.role {
            Role::Plain => {
                approach >= self.contact.gap / self.world.reach.step && approach > self.resting_speed()
            }
            role => role == Role::Hit,
        };
        hits.then_some(restitution * approach)
    }

    pub(crate) fn bounces_off_a_wall(&self) -> bool {
        self.rebound().is_some() && !self.bodies.iter().all(|body| body.is_free())
    }

    /// Whether Moreau's rule poses it: its gap is closed now, or will be in half a step.
    pub(crate) fn is_closed(&self) -> bool {
        let closing = 0.5 * self.world.reach.step * self.contact.normal.dot(self.velocity());
        self.contact.gap + closing.min(0.0) <= TOUCHING * self.size()
    }

    /// The normal row's entry of b, but for prescribed motion.
    #[inline]
    pub(crate) fn normal_offset(&self) -> f64 {
        let offset = match self.contact.role {
            Role::Plain | Role::Open => self.world.contact_offset(self.contact.gap),
            Role::Closed => {
                self.world.recovery(self.contact.gap) + self.contact.normal.dot(self.contact.lead)
            }
            Role::Hit => 0.0,
        };
        self.rebound().map_or(offset, |speed| offset.min(-speed))
    }

    /// What the tangent rows add to b where a driven body carries the other round: the chord of its turn
    /// less the tangent. Without it, a block would spiral off a turntable.
    #[inline]
    pub(crate) fn carrying_offset(&self) -> Vector {
        let mut offset = Vector::ZERO;
        for (carrier, rider, sign) in
            [(self.bodies[0], self.bodies[1], -1.0), (self.bodies[1], self.bodies[0], 1.0)]
        {
            let is_driven = !carrier.is_free() || (carrier.is_jointed && carrier.radius() > rider.radius());
            if is_driven && rider.is_free() && carrier.spin != Vector::ZERO {
                let (step, arm) = (self.world.reach.step, rider.pose.translation - carrier.pose.translation);
                let chord = Rotation::from_scaled_axis(carrier.spin * step) * arm - arm;
                offset += (chord / step - carrier.spin.cross(arm)) * sign;
            }
        }
        offset
    }
}
