//! A rigid body: its constants, its state, and its motion over one step.

use std::f64::consts::TAU;
use std::ops::{Add, Mul, Sub};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::{Result, non_negative, positive, require};
use crate::geometry::{self, Geometry, Moments, Part};
use crate::math::{Matrix, Pose, Rotation, Vector, principal_axes, vector};
use crate::spec::{BodySpec, MotionSpec};
use crate::tumble::Tumble;

/// kg/m³, where a body gives neither mass nor density.
const DEFAULT_DENSITY: f64 = 1000.0;
/// The size of a rod without thickness, as a share of its reach.
const BARE_ROD: f64 = 0.05;
/// The size, in metres, of a particle against a wall.
const PARTICLE: f64 = 0.1;
/// Beyond this many radians a step, the gyroscopic torque on a jointed body is not resolved.
pub(crate) const RESOLVED_TURN: f64 = 0.5;

/// A velocity and an angular velocity, in the world's frame.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(from = "[[f64; 3]; 2]", into = "[[f64; 3]; 2]")]
pub(crate) struct Twist {
    pub(crate) velocity: Vector,
    pub(crate) spin: Vector,
}

impl Twist {
    #[inline]
    pub(crate) fn at(&self, arm: Vector) -> Vector {
        self.velocity + self.spin.cross(arm)
    }

    pub(crate) fn moved(&self, pose: Pose, time: f64) -> Pose {
        let rotation = (Rotation::from_scaled_axis(self.spin * time) * pose.rotation).normalize();
        Pose::from_parts(pose.translation + self.velocity * time, rotation)
    }
}

impl From<[[f64; 3]; 2]> for Twist {
    fn from([velocity, spin]: [[f64; 3]; 2]) -> Self {
        Self { velocity: velocity.into(), spin: spin.into() }
    }
}

impl From<Twist> for [[f64; 3]; 2] {
    fn from(twist: Twist) -> Self {
        [twist.velocity.into(), twist.spin.into()]
    }
}

impl Add for Twist {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { velocity: self.velocity + other.velocity, spin: self.spin + other.spin }
    }
}

impl Sub for Twist {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { velocity: self.velocity - other.velocity, spin: self.spin - other.spin }
    }
}

impl Mul<f64> for Twist {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self { velocity: self.velocity * factor, spin: self.spin * factor }
    }
}

/// One body of a [`Simulation`](crate::Simulation). Vectors are in the world's frame.
#[derive(Debug, Clone)]
pub struct Body {
    /// The centre of mass and the principal axes.
    pub(crate) pose: Pose,
    pub(crate) velocity: Vector,
    pub(crate) spin: Vector,
    /// A jointed body's `spin` is its mean over the last step, which is what its joints constrain.
    /// This is what the spin of its angular momentum has beyond that.
    pub(crate) spin_lead: Vector,
    pub(crate) is_jointed: bool,
    pub(crate) kind: Arc<Kind>,
}

/// What the bodies of one fill share.
#[derive(Debug)]
pub(crate) struct Kind {
    pub(crate) name: String,
    pub(crate) parts: Vec<Part>,
    pub(crate) material: usize,
    pub(crate) drive: Drive,
    pub(crate) mass: f64,
    /// 0 unless it is free.
    pub(crate) volume: f64,
    /// Principal moments; in a planar scene all three are the one about z.
    pub(crate) inertia: Vector,
    /// Every frame is principal, so the angular unknowns stay in the world's.
    pub(crate) isotropic: bool,
    /// One sphere about the centre of mass: turning changes no gap.
    pub(crate) is_ball: bool,
    /// The farthest that a solid part reaches from the centre of mass.
    pub(crate) bound: f64,
    /// Half the width of its thinnest part; infinite for walls and particles.
    pub(crate) size: f64,
    /// An axis through the centre about which turning changes no gap.
    symmetry: Option<Vector>,
    /// The principal axes in the shape's frame.
    principal: Rotation,
}

#[derive(Debug)]
pub(crate) enum Drive {
    Free,
    Fixed,
    Prescribed(Motion),
}

#[derive(Debug)]
pub(crate) struct Motion {
    start: Pose,
    velocity: Vector,
    spin: Vector,
    amplitude: Vector,
    frequency: f64,
}

impl Motion {
    fn new(spec: &MotionSpec, start: Pose, planar: bool) -> Result<Self> {
        let swings = spec.amplitude != [0.0; 3];
        require(
            !swings || spec.frequency > 0.0,
            "frequency",
            "must be positive where there is an amplitude",
        )?;
        Ok(Self {
            start,
            velocity: linear("velocity", spec.velocity, planar)?,
            spin: angular("angular_velocity", spec.angular_velocity, planar)?,
            amplitude: linear("amplitude", spec.amplitude, planar)?,
            frequency: non_negative("frequency", spec.frequency)?,
        })
    }

    fn pose(&self, time: f64) -> Pose {
        let shift = self.velocity * time + self.amplitude * (TAU * self.frequency * time).sin();
        let turn = Rotation::from_scaled_axis(self.spin * time);
        Pose::from_parts(self.start.translation + shift, turn * self.start.rotation)
    }
}

/// A position, velocity or direction, which a planar scene keeps in the xy plane.
pub(crate) fn linear(field: &str, entries: [f64; 3], planar: bool) -> Result<Vector> {
    require(!planar || entries[2] == 0.0, field, "must have z = 0 in a planar scene")?;
    vector(field, entries)
}

/// An axis of rotation, which a planar scene keeps along z.
pub(crate) fn angular(field: &str, entries: [f64; 3], planar: bool) -> Result<Vector> {
    require(!planar || entries[..2] == [0.0; 2], field, "must be along z in a planar scene")?;
    vector(field, entries)
}

fn mass_and_inertia(spec: &BodySpec, moments: &Moments) -> Result<(f64, Matrix)> {
    require(spec.mass.is_none() || spec.density.is_none(), "density", "give a mass or a density, not both")?;
    let given = spec.mass.is_some() && spec.inertia.is_some();
    require(
        moments.volume > 0.0 || given,
        "shape",
        "has no volume, so the body needs a mass and an inertia",
    )?;
    let mass = match spec.mass {
        Some(mass) => positive("mass", mass)?,
        None => positive("density", spec.density.unwrap_or(DEFAULT_DENSITY))? * moments.volume,
    };
    let inertia =
        spec.inertia.map_or_else(|| moments.unit_inertia() * mass, |rows| Matrix::from_cols_array_2d(&rows));
    require(spec.inertia.is_none() || inertia == inertia.transpose(), "inertia", "must be symmetric")?;
    Ok((mass, inertia))
}

impl Body {
    pub(crate) fn new(spec: &BodySpec, material: usize, planar: bool) -> Result<Self> {
        let mut parts = geometry::parts(&spec.shape).map_err(|error| error.inside("shape"))?;
        let placed = geometry::pose(spec.position, spec.rotation.as_ref())?;
        linear("position", spec.position, planar)?;
        let velocity = linear("velocity", spec.velocity, planar)?;
        let spin = angular("angular_velocity", spec.angular_velocity, planar)?;
        let has_wall = parts.iter().any(|part| part.geometry.is_wall());
        let drive = match &spec.motion {
            Some(_) if spec.fixed => return Err(crate::Error::new("motion", "a fixed body cannot have one")),
            Some(motion) => Drive::Prescribed(
                Motion::new(motion, placed, planar).map_err(|error| error.inside("motion"))?,
            ),
            None if spec.fixed || has_wall => Drive::Fixed,
            None => Drive::Free,
        };
        let (mut mass, mut volume, mut inertia, mut frame) = (0.0, 0.0, Vector::ZERO, Pose::IDENTITY);
        if matches!(drive, Drive::Free) {
            let moments = Moments::of(&parts);
            let tensor;
            (mass, tensor) = mass_and_inertia(spec, &moments)?;
            (inertia, frame.rotation) = principal_axes(tensor);
            (frame.translation, volume) = (moments.centre(), moments.volume);
            if planar {
                let about_z = placed.rotation.inverse() * Vector::Z;
                inertia = Vector::splat(about_z.dot(tensor * about_z));
                frame.rotation = Rotation::IDENTITY;
            }
            let usable = inertia.min_element() > 0.0 && inertia.is_finite();
            require(usable, "inertia", "must be positive definite")?;
            parts.iter_mut().for_each(|part| part.pose = frame.inv_mul(&part.pose));
        } else {
            let cause = "is only for free bodies; give a moving wall a motion";
            require(velocity == Vector::ZERO, "velocity", cause)?;
            require(spin == Vector::ZERO, "angular_velocity", cause)?;
        }
        let reach = |part: &Part| part.pose.translation.length() + part.geometry.bound();
        let size = |part: &Part| {
            let sizes = [part.geometry.thickness(), BARE_ROD * part.geometry.bound()];
            sizes.into_iter().find(|&size| size > 0.0)
        };
        let kind = Kind {
            name: spec.name.clone(),
            size: parts.iter().filter_map(size).fold(f64::INFINITY, f64::min),
            symmetry: geometry::symmetry_axis(&parts),
            isotropic: inertia.max_element() - inertia.min_element() <= 1e-13 * inertia.x,
            is_ball: matches!(&parts[..], [Part { geometry: Geometry::Sphere { .. }, pose }]
                if pose.translation == Vector::ZERO),
            bound: parts.iter().map(reach).fold(0.0, f64::max),
            principal: frame.rotation,
            parts,
            material,
            drive,
            mass,
            volume,
            inertia,
        };
        Ok(Self { velocity, spin, ..Self::at_rest(placed * frame, kind) })
    }

    fn at_rest(pose: Pose, kind: Kind) -> Self {
        let zero = Vector::ZERO;
        Self { pose, velocity: zero, spin: zero, spin_lead: zero, is_jointed: false, kind: Arc::new(kind) }
    }

    /// A fixed body without a shape, for joints and springs to hold on to.
    pub(crate) fn ground() -> Self {
        let kind = Kind {
            name: String::new(),
            parts: Vec::new(),
            material: 0,
            drive: Drive::Fixed,
            mass: 0.0,
            volume: 0.0,
            inertia: Vector::ZERO,
            isotropic: true,
            is_ball: false,
            bound: 0.0,
            size: f64::INFINITY,
            symmetry: None,
            principal: Rotation::IDENTITY,
        };
        Self::at_rest(Pose::IDENTITY, kind)
    }

    /// Its name in the scene; it may be empty.
    pub fn name(&self) -> &str {
        &self.kind.name
    }

    /// Whether forces move it: it is neither fixed nor prescribed.
    pub fn is_free(&self) -> bool {
        matches!(self.kind.drive, Drive::Free)
    }

    /// Its mass; 0 unless it is free.
    pub fn mass(&self) -> f64 {
        self.kind.mass
    }

    /// The radius of a ball about [`position`](Self::position) that holds it, walls aside.
    #[doc(hidden)]
    pub fn radius(&self) -> f64 {
        self.kind.bound
    }

    /// The centre of mass of a free body, and the shape's origin for any other.
    pub fn position(&self) -> [f64; 3] {
        self.pose.translation.into()
    }

    /// The rotation of its shape, as a unit quaternion (w, x, y, z).
    pub fn orientation(&self) -> [f64; 4] {
        let turn = self.shape_rotation();
        [turn.w, turn.x, turn.y, turn.z]
    }

    /// The velocity of [`position`](Self::position).
    pub fn velocity(&self) -> [f64; 3] {
        self.velocity.into()
    }

    /// In radians per second.
    pub fn angular_velocity(&self) -> [f64; 3] {
        self.spin.into()
    }

    /// About its own centre of mass.
    pub fn angular_momentum(&self) -> [f64; 3] {
        self.momentum().into()
    }

    fn momentum(&self) -> Vector {
        self.to_world(self.kind.inertia * self.to_principal(self.spin + self.spin_lead))
    }

    pub(crate) fn shape_rotation(&self) -> Rotation {
        self.pose.rotation * self.kind.principal.inverse()
    }

    /// The length that gaps and overlaps between the two are measured against.
    #[inline]
    pub(crate) fn size_with(&self, other: &Self) -> f64 {
        let size = self.kind.size.min(other.kind.size);
        if size.is_finite() { size } else { PARTICLE }
    }

    #[inline]
    pub(crate) fn twist(&self) -> Twist {
        Twist { velocity: self.velocity, spin: self.spin }
    }

    /// The part of a spin that moves its outline.
    #[inline]
    pub(crate) fn visible_spin(&self, spin: Vector) -> Vector {
        match self.kind.symmetry {
            _ if self.kind.is_ball => Vector::ZERO,
            Some(axis) => spin.reject_from_normalized(self.pose.rotation * axis),
            None => spin,
        }
    }

    pub(crate) fn kinetic_energy(&self) -> f64 {
        let spin = self.to_principal(self.spin);
        0.5 * (self.kind.mass * self.velocity.length_squared() + spin.dot(self.kind.inertia * spin))
    }

    /// The speed at which the body, without spin, would have the energy of this twist.
    #[inline]
    pub(crate) fn speed_of(&self, twist: Twist) -> f64 {
        if !self.is_free() {
            return 0.0;
        }
        let spin = self.to_principal(twist.spin);
        (twist.velocity.length_squared() + spin.dot(self.kind.inertia * spin) / self.kind.mass).sqrt()
    }

    /// Gives it the twist of an instant.
    pub(crate) fn set_twist(&mut self, twist: Twist) {
        (self.velocity, self.spin, self.spin_lead) = (twist.velocity, twist.spin, Vector::ZERO);
    }

    /// Its mean twist over a step without any force.
    pub(crate) fn free_twist(&self, step: f64) -> Twist {
        Twist { velocity: self.velocity, spin: self.to_world(self.free_spin(step)) }
    }

    /// Into the frame of the angular unknowns, in which M is diagonal.
    #[inline]
    pub(crate) fn to_principal(&self, vector: Vector) -> Vector {
        if self.kind.isotropic { vector } else { self.pose.rotation.inverse() * vector }
    }

    #[inline]
    pub(crate) fn to_world(&self, vector: Vector) -> Vector {
        if self.kind.isotropic { vector } else { self.pose.rotation * vector }
    }

    #[inline]
    pub(crate) fn velocity_at(&self, arm: Vector) -> Vector {
        self.velocity + self.spin.cross(arm)
    }

    /// The mean spin over a step without torque, in the principal frame.
    pub(crate) fn free_spin(&self, step: f64) -> Vector {
        let start = self.to_principal(self.spin + self.spin_lead);
        if self.kind.isotropic || step == 0.0 {
            start
        } else {
            Tumble::new(self.kind.inertia, start, step).mean_spin
        }
    }

    /// Eq. 2a of Mazhar et al., for the solved velocities.
    pub(crate) fn advance(&mut self, solved: Twist, step: f64) {
        if !self.kind.isotropic {
            // The angular momentum changes by the impulses alone.
            let kicked = self.spin + self.spin_lead + solved.spin - self.to_world(self.free_spin(step));
            (self.velocity, self.spin, self.spin_lead) = (solved.velocity, kicked, Vector::ZERO);
            if !self.is_jointed {
                return self.coast(step);
            }
        }
        let keeps_momentum = !self.kind.isotropic && solved.spin.length() * step <= RESOLVED_TURN;
        let momentum = keeps_momentum.then(|| self.momentum());
        (self.velocity, self.spin, self.pose) = (solved.velocity, solved.spin, solved.moved(self.pose, step));
        if let Some(momentum) = momentum {
            self.spin_lead = self.spin_of(momentum) - self.spin;
        }
    }

    /// Moves without any force, forwards or backwards.
    pub(crate) fn coast(&mut self, time: f64) {
        if self.kind.isotropic || self.is_jointed {
            self.pose = self.twist().moved(self.pose, time);
            return;
        }
        let momentum = self.momentum();
        let turn = Tumble::new(self.kind.inertia, self.to_principal(self.spin), time).turn;
        self.pose.translation += self.velocity * time;
        self.pose.rotation = (self.pose.rotation * turn).normalize();
        self.spin = self.spin_of(momentum);
    }

    fn spin_of(&self, momentum: Vector) -> Vector {
        self.to_world(self.to_principal(momentum) / self.kind.inertia)
    }

    /// The twist and the acceleration at `time` of a body that is not free.
    pub(crate) fn prescribed_at(&self, time: f64) -> (Twist, Vector) {
        let Drive::Prescribed(motion) = &self.kind.drive else { return Default::default() };
        let rate = TAU * motion.frequency;
        let (sin, cos) = (rate * time).sin_cos();
        let velocity = motion.velocity + motion.amplitude * (rate * cos);
        (Twist { velocity, spin: motion.spin }, motion.amplitude * (-rate * rate * sin))
    }

    /// The radians a second of a prescribed swing.
    pub(crate) fn swing_rate(&self) -> f64 {
        match &self.kind.drive {
            Drive::Prescribed(motion) if motion.amplitude != Vector::ZERO => TAU * motion.frequency,
            _ => 0.0,
        }
    }

    /// Puts a prescribed body where it is at `time`, with its mean velocity over the next step.
    pub(crate) fn follow(&mut self, time: f64, step: f64) {
        if let Drive::Prescribed(motion) = &self.kind.drive {
            self.pose = motion.pose(time);
            self.velocity = (motion.pose(time + step).translation - self.pose.translation) / step;
            self.spin = motion.spin;
        }
    }
}
