//! A contact point, and how its impulse passes from one step to the next.

use crate::body::Twist;
use crate::math::Vector;

/// How a solve poses a contact.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Role {
    /// Its gap may close within the step, and it bounces in the step that would close it.
    #[default]
    Plain,
    /// The substep must end before it closes.
    Open,
    /// It keeps its gap.
    Closed,
    /// It has just closed, and bounces.
    Hit,
}

/// The normal points from the first body to the second, on which `impulse` and `moment` act. They are what
/// its force and its torque give in one of the scene's steps.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Contact {
    /// The two colliders. Contacts are listed in the order of this key.
    pub(crate) key: [u32; 2],
    pub(crate) bodies: [u32; 2],
    pub(crate) normal: Vector,
    /// From each body's centre to the point of contact.
    pub(crate) arms: [Vector; 2],
    pub(crate) gap: f64,
    pub(crate) impulse: Vector,
    /// The angular impulse that resists rolling and spinning.
    pub(crate) moment: Vector,
    /// Whether it slipped in the last step, if it bore a load then and static friction needs to know.
    pub(crate) slipped: Option<bool>,
    /// It has no room to bounce in this step.
    pub(crate) is_confined: bool,
    /// Its plane was chosen for the bodies' path, and not for their place.
    pub(crate) is_aimed: bool,
    pub(crate) role: Role,
    /// The velocity that its rows add to b, for second order.
    pub(crate) lead: Vector,
}

impl Contact {
    #[inline]
    pub(crate) fn ends(&self) -> [usize; 2] {
        self.bodies.map(|body| body as usize)
    }

    /// The second body's velocity against the first, if the bodies move by `twists`.
    #[inline]
    pub(crate) fn velocity(&self, twists: &[Twist]) -> Vector {
        let [a, b] = self.ends();
        twists[b].at(self.arms[1]) - twists[a].at(self.arms[0])
    }

    pub(crate) fn is_loaded(&self) -> bool {
        self.impulse != Vector::ZERO || self.moment != Vector::ZERO
    }
}

/// Gives each earlier impulse to the nearest contact of the same two colliders.
pub(crate) fn carry_impulses(earlier: &[Contact], contacts: &mut [Contact]) {
    let mut first = 0;
    for old in earlier.iter().filter(|old| old.is_loaded()) {
        first += contacts[first..].iter().take_while(|new| new.key < old.key).count();
        let distance = |new: &Contact| new.arms[1].distance_squared(old.arms[1]);
        let same_pair = contacts[first..].iter_mut().take_while(|new| new.key == old.key);
        if let Some(nearest) = same_pair.min_by(|a, b| distance(a).total_cmp(&distance(b))) {
            nearest.impulse += old.impulse;
            nearest.moment += old.moment;
            nearest.slipped = old.slipped;
        }
    }
}
