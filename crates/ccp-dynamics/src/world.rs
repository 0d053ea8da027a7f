//! A scene's bodies, joints and constants, checked and ready to step.

use std::collections::{BTreeMap, HashMap, HashSet};

use ccp_core::Model;

use crate::body::{Body, Twist, linear};
use crate::collision::Reach;
use crate::error::{Error, Result, fraction, non_negative, positive, require};
use crate::fill::{self, Refill};
use crate::geometry::Geometry;
use crate::joint::Joint;
use crate::limits::{MOST_SHAPES, MOST_WALLS, at_most};
use crate::link::Link;
use crate::material::{self, Materials};
use crate::math::{Random, Vector};
use crate::spec::{BodySpec, Level, SceneSpec, Scheme};
use crate::spring::Spring;
use crate::stage::Stage;
use crate::{loops, standing};

/// The name by which a joint or a spring holds on to the ground.
const GROUND: &str = "world";
/// The default envelope, as a share of the thinnest free part's half width.
const ENVELOPE: f64 = 0.05;
/// m/s.
const RECOVERY_SPEED: f64 = 1.0;
/// In m/s, for bodies from this size in m on. For smaller ones it falls with the root of their size, as their speeds do.
const STICKING_SPEED: f64 = 1e-3;
const STICKING_SIZE: f64 = 0.01;
/// A gap under a *slop* is closed. Over the bodies' size, that is this times the accuracy to the power of 1.5,
/// which keeps its effect below the error of smooth motion.
const SLOP: f64 = 0.03;
/// Rounding keeps it above this share of their size, and the second of their distance from the origin.
const LEAST_SLOP: f64 = 1e-11;
const PLACE_ROUNDING: f64 = 1e-14;
pub(crate) const STANDARD_GRAVITY: f64 = 9.81;

/// What a program applies to a body, at its centre of mass.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Load {
    pub(crate) force: Vector,
    pub(crate) torque: Vector,
}

#[derive(Debug, Clone)]
pub(crate) struct World {
    /// Those of the scene, then those of its fills, then the ground.
    pub(crate) bodies: Vec<Body>,
    /// Each free body's first unknown.
    pub(crate) first_dof: Vec<Option<u32>>,
    pub(crate) joints: Vec<Joint>,
    pub(crate) springs: Vec<Spring>,
    /// Jointed pairs that pass through each other.
    pub(crate) excluded: Vec<[usize; 2]>,
    pub(crate) refill: Option<Refill>,
    pub(crate) materials: Materials,
    pub(crate) planar: bool,
    /// Its step is that of the solve at hand, which is a substep unless `accuracy` is 0.
    pub(crate) reach: Reach,
    /// The scene's step.
    pub(crate) interval: f64,
    pub(crate) accuracy: f64,
    /// A slop over the size of its bodies.
    pub(crate) slop_share: f64,
    pub(crate) stage: Stage,
    /// The share of the restitution that the solve at hand applies.
    pub(crate) bounce: f64,
    pub(crate) is_relaxed: bool,
    /// See [`standing::peers`], [`standing::weights`] and [`loops::groups`].
    pub(crate) peers: Vec<u32>,
    pub(crate) weights: Vec<f64>,
    pub(crate) loops: Vec<Vec<usize>>,
    /// The named bodies that are not free, whose forces the series holds.
    pub(crate) gauges: Vec<usize>,
    pub(crate) stabilization: f64,
    max_recovery_speed: f64,
    sticking_speed: Option<f64>,
    pub(crate) scheme: Scheme,
    pub(crate) level: Level,
    /// By body.
    pub(crate) loads: BTreeMap<usize, Load>,
    /// Some body is jointed or turns as prescribed, and so may carry another round.
    pub(crate) has_carriers: bool,
    /// The least size of any pair of bodies.
    pub(crate) thinnest: f64,
}

/// Builds each item of a list, and names the item in any error.
fn each<S, T>(list: &str, specs: &[S], mut build: impl FnMut(&S) -> Result<T>) -> Result<Vec<T>> {
    let placed = |(index, spec)| build(spec).map_err(|error| error.inside(&format!("{list}[{index}]")));
    specs.iter().enumerate().map(placed).collect()
}

impl World {
    pub(crate) fn new(scene: &SceneSpec) -> Result<Self> {
        let (planar, materials) = (scene.planar, Materials::new(scene)?);
        for (field, value) in
            [("stabilization", scene.stabilization), ("max_recovery_speed", scene.max_recovery_speed)]
        {
            let applies = scene.level == Level::Position || value.is_none_or(|value| value == 0.0);
            require(applies, field, "does not apply at velocity level, which undoes no error")?;
        }
        let mut bodies = build_bodies(scene, &materials)?;
        bodies.push(Body::ground());

        let mut names = HashMap::from([(GROUND, bodies.len() - 1)]);
        for (index, body) in scene.bodies.iter().enumerate().filter(|(_, body)| !body.name.is_empty()) {
            if names.insert(&body.name, index).is_some() {
                return Err(Error::new(format!("bodies[{index}].name"), format!("{:?} is taken", body.name)));
            }
        }
        let ends = |pair: &[String; 2]| {
            let find = |name: &str| {
                names
                    .get(name)
                    .copied()
                    .ok_or_else(|| Error::new("bodies", format!("no body is named {name:?}")))
            };
            Ok([find(&pair[0])?, find(&pair[1])?])
        };
        let joints =
            each("joints", &scene.joints, |spec| Joint::new(spec, ends(&spec.bodies)?, &bodies, planar))?;
        let springs =
            each("springs", &scene.springs, |spec| Spring::new(spec, ends(&spec.bodies)?, &bodies, planar))?;
        let mut joint_names = HashSet::new();
        for (index, joint) in scene.joints.iter().enumerate().filter(|(_, joint)| !joint.name.is_empty()) {
            if !joint_names.insert(&joint.name) {
                return Err(Error::new(
                    format!("joints[{index}].name"),
                    format!("{:?} is taken", joint.name),
                ));
            }
        }
        joints.iter().flat_map(|joint| joint.link.bodies).for_each(|end| bodies[end].is_jointed = true);
        let apart = joints.iter().zip(&scene.joints).filter(|(_, spec)| !spec.collide);

        let free_parts = bodies.iter().filter(|body| body.is_free()).flat_map(|body| &body.kind.parts);
        let thinnest = free_parts.map(|part| part.geometry.thickness()).fold(f64::MAX, f64::min);
        let down = if planar { [0.0, -STANDARD_GRAVITY, 0.0] } else { [0.0, 0.0, -STANDARD_GRAVITY] };
        let reach = Reach {
            envelope: non_negative("envelope", scene.envelope.unwrap_or(ENVELOPE * thinnest))?,
            step: positive("step", scene.step)?,
            gravity: linear("gravity", scene.gravity.unwrap_or(down), planar)?,
        };
        let mut dofs = (0..).step_by(if planar { 3 } else { 6 });
        let refill = scene.refill.as_ref().map(|spec| Refill::new(spec, planar));
        let accuracy = scene.checked_accuracy()?;
        let is_gauge = |&index: &usize| !bodies[index].is_free() && !bodies[index].name().is_empty();
        Ok(Self {
            interval: reach.step,
            accuracy,
            slop_share: (SLOP * accuracy.powf(1.5)).max(LEAST_SLOP),
            stage: Stage::Fixed,
            bounce: 1.0,
            is_relaxed: scene.model().parse() == Ok(Model::Relaxed),
            peers: standing::peers(&bodies, &springs),
            weights: standing::weights(&bodies, &joints),
            loops: loops::groups(&joints, &bodies),
            gauges: (0..bodies.len()).filter(is_gauge).collect(),
            first_dof: bodies.iter().map(|body| body.is_free().then(|| dofs.next()).flatten()).collect(),
            excluded: apart.map(|(joint, _)| joint.link.bodies).collect(),
            refill: refill.transpose().map_err(|error| error.inside("refill"))?,
            stabilization: fraction("stabilization", scene.stabilization.unwrap_or(1.0))?,
            max_recovery_speed: non_negative(
                "max_recovery_speed",
                scene.max_recovery_speed.unwrap_or(RECOVERY_SPEED),
            )?,
            sticking_speed: scene
                .sticking_speed
                .map(|speed| non_negative("sticking_speed", speed))
                .transpose()?,
            scheme: scene.scheme.unwrap_or_default(),
            level: scene.level,
            loads: BTreeMap::new(),
            thinnest: bodies.iter().map(|body| body.size_with(body)).fold(f64::INFINITY, f64::min),
            has_carriers: !joints.is_empty()
                || scene
                    .bodies
                    .iter()
                    .flat_map(|body| &body.motion)
                    .any(|own| own.angular_velocity != [0.0; 3]),
            bodies,
            joints,
            springs,
            materials,
            planar,
            reach,
        })
    }

    /// The slip speed up to which a contact between these bodies sticks.
    pub(crate) fn sticking_speed(&self, [a, b]: [usize; 2]) -> f64 {
        self.sticking_speed.unwrap_or_else(|| {
            STICKING_SPEED * (self.bodies[a].size_with(&self.bodies[b]) / STICKING_SIZE).min(1.0).sqrt()
        })
    }

    /// Rows per contact.
    pub(crate) fn dim(&self) -> usize {
        if self.planar { 2 } else { 3 }
    }

    /// How far the bodies' poses run ahead of the time. The trapezoidal scheme poses each step at its
    /// middle, so it keeps them there.
    pub(crate) fn lead(&self) -> f64 {
        if self.scheme == Scheme::Trapezoidal && self.accuracy == 0.0 { 0.5 * self.interval } else { 0.0 }
    }

    /// How long forces act in the solve at hand.
    #[inline]
    pub(crate) fn kick(&self) -> f64 {
        self.stage.kick(self.reach.step)
    }

    /// The impulses of the solve at hand over those that contacts and links carry, which are a whole step's.
    #[inline]
    pub(crate) fn impulse_scale(&self) -> f64 {
        if self.stage == Stage::Impact { 1.0 } else { self.kick() / self.interval }
    }

    /// The gap up to which two bodies touch.
    #[inline]
    pub(crate) fn slop(&self, first: &Body, second: &Body) -> f64 {
        let place = if first.is_free() { first } else { second }.pose.translation.abs().max_element();
        self.slop_share * first.size_with(second) + PLACE_ROUNDING * place
    }

    pub(crate) fn slop_of(&self, link: &Link) -> f64 {
        self.slop(&self.bodies[link.bodies[0]], &self.bodies[link.bodies[1]])
    }

    /// The stabilization term: a share of the violation over the scene's step, capped so that the errors of
    /// an unconverged solve cannot feed on each other.
    #[inline]
    pub(crate) fn recovery(&self, violation: f64) -> f64 {
        let cap = if self.level == Level::Velocity { 0.0 } else { self.max_recovery_speed };
        (self.stabilization * violation / self.interval).clamp(-cap, cap)
    }

    /// A one-sided row's entry of b: an open gap may close in full.
    #[inline]
    pub(crate) fn gap_offset(&self, gap: f64) -> f64 {
        if gap >= 0.0 { gap / self.reach.step } else { self.recovery(gap) }
    }

    /// The same for a contact, which at velocity level is posed only when it is closed.
    #[inline]
    pub(crate) fn contact_offset(&self, gap: f64) -> f64 {
        if self.level == Level::Velocity { 0.0 } else { self.gap_offset(gap) }
    }

    pub(crate) fn twists(&self) -> Vec<Twist> {
        self.bodies.iter().map(Body::twist).collect()
    }

    /// Gives each body its twist of an instant.
    pub(crate) fn take_twists(&mut self, twists: &[Twist]) {
        self.bodies.iter_mut().zip(twists).for_each(|(body, &twist)| body.set_twist(twist));
    }

    /// Moves the free bodies by the `solved` twists for a step, and the others to where they are at `time`.
    pub(crate) fn advance(&mut self, solved: &[Twist], time: f64, step: f64) {
        for (body, &twist) in self.bodies.iter_mut().zip(solved) {
            if body.is_free() { body.advance(twist, step) } else { body.follow(time, step) }
        }
        self.joints.iter_mut().for_each(|joint| joint.advance(&self.bodies, step));
    }

    /// Every body's twist, with the free ones' taken from a step's unknowns.
    pub(crate) fn solved_twists(&self, velocities: &[f64]) -> Vec<Twist> {
        let twist =
            |(body, first): (&Body, &Option<u32>)| match first.map(|first| &velocities[first as usize..]) {
                None => body.twist(),
                Some(own) if self.planar => {
                    Twist { velocity: Vector::new(own[0], own[1], 0.0), spin: Vector::Z * own[2] }
                }
                Some(own) => Twist {
                    velocity: Vector::from_slice(own),
                    spin: body.to_world(Vector::from_slice(&own[3..])),
                },
            };
        self.bodies.iter().zip(&self.first_dof).map(twist).collect()
    }

    /// How a message names a body.
    pub(crate) fn label(&self, index: usize) -> String {
        match self.bodies[index].name() {
            _ if index + 1 == self.bodies.len() => format!("the {GROUND}"),
            "" => format!("body {index}"),
            name => format!("body {index} ({name:?})"),
        }
    }

    pub(crate) fn free_bodies(&self) -> impl Iterator<Item = &Body> {
        self.bodies.iter().filter(|body| body.is_free())
    }
}

fn build_bodies(scene: &SceneSpec, materials: &Materials) -> Result<Vec<Body>> {
    let build = |spec: &BodySpec| {
        let material = materials.find("material", spec.material.as_deref().unwrap_or(material::DEFAULT))?;
        Body::new(spec, material, scene.planar)
    };
    let mut bodies = each("bodies", &scene.bodies, build)?;
    let parts = || bodies.iter().flat_map(|body| &body.kind.parts);
    at_most(
        "bodies",
        parts().filter(|part| part.geometry.is_wall()).count(),
        MOST_WALLS,
        "planes and bands of vessels",
    )?;
    let mut shapes = parts().count();
    at_most("bodies", shapes, MOST_SHAPES, "shapes")?;
    // Every fill is sized before any is made.
    let mut mixtures = each("fills", &scene.fills, |spec| {
        let mixture = fill::mixture(spec, each("bodies", &spec.bodies, build)?)?;
        let parts = mixture.iter().map(|(body, copies)| body.kind.parts.len().saturating_mul(*copies));
        shapes = parts.fold(shapes, usize::saturating_add);
        at_most("count", shapes, MOST_SHAPES, "shapes").map(|()| mixture)
    })?
    .into_iter();
    // Stream 0 belongs to the start; each step has its own.
    let mut random = Random::new(scene.seed.0, 0);
    each("fills", &scene.fills, |spec| {
        let mixture = mixtures.next().unwrap_or_default();
        fill::bodies(spec, &mixture, scene.planar, &mut random).map(|more| bodies.extend(more))
    })?;
    require(bodies.iter().any(Body::is_free), "bodies", "the scene has no free body")?;

    let has =
        |body: &Body, test: fn(&Geometry) -> bool| body.kind.parts.iter().any(|part| test(&part.geometry));
    if let Some(vessel) =
        bodies.iter().position(|body| has(body, |shape| matches!(shape, Geometry::Band { .. })))
    {
        let other =
            |body: &Body| body.is_free() && has(body, |shape| !matches!(shape, Geometry::Sphere { .. }));
        let cause = "a vessel holds only spheres and compounds of spheres; use planes or boxes";
        require(!bodies.iter().any(other), &format!("bodies[{vessel}].shape"), cause)?;
    }
    Ok(bodies)
}
