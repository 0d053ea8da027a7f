//! The scene file, field for field. `docs/simulation.md` describes each.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::json::Whole;

pub(crate) const FORMAT: &str = "ccp-scene";
pub(crate) const VERSION: u64 = 2;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares a part of the file that refuses unknown fields. Those after `optional` have their type's
/// default, and are not written while they keep it.
macro_rules! section {
    ($(#[$more:meta])* $name:ident { $($needed:ident: $needed_type:ty),* } optional { $($field:ident: $type:ty),* $(,)? }) => {
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        $(#[$more])*
        #[serde(deny_unknown_fields, expecting = "an object")]
        pub(crate) struct $name {
            $(pub(crate) $needed: $needed_type,)*
            $(#[serde(default, skip_serializing_if = "is_default")] pub(crate) $field: $type,)*
        }
    };
}

section!(SceneSpec { format: String, version: Whole, step: f64, duration: f64 } optional {
    name: String,
    planar: bool,
    gravity: Option<[f64; 3]>,
    seed: Whole,
    scheme: Scheme,
    level: Level,
    sticking_speed: Option<f64>,
    stabilization: Option<f64>,
    max_recovery_speed: Option<f64>,
    envelope: Option<f64>,
    solver: Option<String>,
    model: Option<String>,
    form: Option<String>,
    friction: Option<String>,
    residual: Option<String>,
    tol: Option<f64>,
    max_iter: Option<Whole>,
    time_limit: Option<f64>,
    device: Option<String>,
    warm_start: Option<bool>,
    materials: BTreeMap<String, MaterialSpec>,
    material_pairs: Vec<MaterialSpec>,
    bodies: Vec<BodySpec>,
    fills: Vec<FillSpec>,
    joints: Vec<JointSpec>,
    springs: Vec<SpringSpec>,
    refill: Option<RefillSpec>,
});

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Scheme {
    #[default]
    Euler,
    Trapezoidal,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Level {
    #[default]
    Position,
    Velocity,
}

// A pair has the fields of a material, and names its two `materials`.
section!(#[derive(Default)] MaterialSpec { mu: f64 } optional {
    materials: Option<[String; 2]>,
    restitution: f64,
    mu_static: Option<f64>,
    mu_along: Option<f64>,
    axis: Option<[f64; 3]>,
    mu_r: f64,
    mu_s: f64,
    cohesion: f64,
});

section!(BodySpec { shape: ShapeSpec } optional {
    name: String,
    material: Option<String>,
    mass: Option<f64>,
    density: Option<f64>,
    inertia: Option<[[f64; 3]; 3]>,
    position: [f64; 3],
    rotation: Option<RotationSpec>,
    velocity: [f64; 3],
    angular_velocity: [f64; 3],
    fixed: bool,
    motion: Option<MotionSpec>,
});

section!(RotationSpec { axis: [f64; 3], degrees: f64 } optional {});

section!(MotionSpec {} optional {
    velocity: [f64; 3],
    angular_velocity: [f64; 3],
    amplitude: [f64; 3],
    frequency: f64,
});

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub(crate) enum ShapeSpec {
    Sphere { radius: f64 },
    Box { size: [f64; 3] },
    Capsule { radius: f64, length: f64 },
    Cylinder { radius: f64, length: f64 },
    Ellipsoid { radii: [f64; 3] },
    Hull { points: Vec<[f64; 3]> },
    Plane { normal: [f64; 3] },
    Vessel { profile: Vec<[f64; 2]> },
    Compound { parts: Vec<PartSpec> },
}

section!(PartSpec { shape: ShapeSpec } optional { position: [f64; 3], rotation: Option<RotationSpec> });

section!(FillSpec { count: Whole, bodies: Vec<BodySpec>, spacing: f64 } optional {
    shares: Vec<f64>,
    base: [f64; 3],
    width: Option<[f64; 2]>,
    profile: Vec<[f64; 2]>,
    lattice: Lattice,
    jitter: f64,
    tumble: bool,
});

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Lattice {
    #[default]
    Cubic,
    Bcc,
}

section!(RefillSpec { below: f64, centre: [f64; 3], radius: f64 } optional {});

section!(JointSpec { kind: JointKind, bodies: [String; 2] } optional {
    anchor: Option<[f64; 3]>,
    anchors: Option<[[f64; 3]; 2]>,
    axis: Option<[f64; 3]>,
    speed: Option<f64>,
    collide: bool,
    name: String,
    lower: Option<f64>,
    upper: Option<f64>,
    friction: Option<f64>,
    max_torque: Option<f64>,
});

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum JointKind {
    Spherical,
    Revolute,
    Prismatic,
    Fixed,
    Distance,
    Motor,
}

section!(SpringSpec { bodies: [String; 2], anchors: [[f64; 3]; 2] } optional {
    stiffness: f64,
    damping: f64,
    rest_length: Option<f64>,
});
