//! The scene file, field for field. `docs/simulation.md` describes each.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::{Result, non_negative, require};
use crate::json::Whole;

pub(crate) const FORMAT: &str = "ccp-scene";
pub(crate) const VERSION: u64 = 3;
/// The default of `accuracy`, and its range.
const ACCURACY: f64 = 1e-3;
const ACCURACIES: [f64; 2] = [1e-9, 0.1];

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
    accuracy: Option<f64>,
    scheme: Option<Scheme>,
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

impl SceneSpec {
    pub(crate) fn model(&self) -> &str {
        self.model.as_deref().unwrap_or("coulomb")
    }

    /// The field that asks for steps of first order.
    fn first_order_field(&self) -> Option<&'static str> {
        let fields =
            [(self.scheme == Some(Scheme::Euler), "scheme"), (self.level == Level::Velocity, "level")];
        fields.into_iter().find_map(|(asks, field)| asks.then_some(field))
    }

    /// Whoever asks for such steps, or gives each a budget, means them as they are.
    pub(crate) fn accuracy(&self) -> f64 {
        let is_fixed = self.first_order_field().is_some() || self.tol == Some(0.0);
        self.accuracy.unwrap_or(if is_fixed { 0.0 } else { ACCURACY })
    }

    pub(crate) fn checked_accuracy(&self) -> Result<f64> {
        let (accuracy, [least, most]) = (non_negative("accuracy", self.accuracy())?, ACCURACIES);
        let cause = format_args!("must be 0, or from {least:e} to {most}, found {accuracy:?}");
        require(accuracy == 0.0 || (least..=most).contains(&accuracy), "accuracy", cause)?;
        let field = self.first_order_field().filter(|_| accuracy > 0.0);
        let cause = format_args!("must be 0 with this {}, whose steps are fixed", field.unwrap_or_default());
        require(field.is_none(), "accuracy", cause).map(|()| accuracy)
    }

    /// Spells out the defaults of versions 1 and 2: the relaxed model, and fixed steps of Euler's scheme.
    pub(crate) fn with_former_defaults(mut self) -> Self {
        self.model.get_or_insert_with(|| "relaxed".into());
        if *self.accuracy.get_or_insert(0.0) == 0.0 {
            self.scheme.get_or_insert(Scheme::Euler);
        }
        self
    }
}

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
