//! The coefficients of each pair of materials.

use crate::error::{Error, Result, fraction, non_negative, require};
use crate::limits::MOST_MATERIALS;
use crate::math::{Vector, direction};
use crate::spec::{MaterialSpec, SceneSpec};

/// The material of a body that names none.
pub(crate) const DEFAULT: &str = "default";
/// Its friction, in a scene without materials.
const DEFAULT_MU: f64 = 0.3;

/// The direction of anisotropic friction.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Grain {
    /// The material of the body that carries the axis.
    pub(crate) material: usize,
    /// In the frame of that body's shape.
    pub(crate) axis: Vector,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Coefficients {
    /// Kinetic friction; across the grain, if there is one.
    pub(crate) mu: f64,
    pub(crate) mu_static: f64,
    pub(crate) mu_along: f64,
    pub(crate) grain: Option<Grain>,
    /// Rolling and spinning resistance: the largest torque over the normal force, in metres.
    pub(crate) mu_r: f64,
    pub(crate) mu_s: f64,
    /// In newtons.
    pub(crate) cohesion: f64,
    pub(crate) restitution: f64,
}

impl Coefficients {
    fn new(spec: &MaterialSpec, material: usize, planar: bool) -> Result<Self> {
        require(!planar || spec.mu_s == 0.0, "mu_s", "does not apply in a planar scene")?;
        let mu = non_negative("mu", spec.mu)?;
        let mu_static = non_negative("mu_static", spec.mu_static.unwrap_or(mu))?;
        require(mu_static >= mu, "mu_static", format_args!("must be at least mu, which is {mu}"))?;
        require(
            spec.mu_along.is_some() || spec.axis.is_none(),
            "mu_along",
            "is missing, and an axis needs it",
        )?;
        require(spec.axis.is_some() || spec.mu_along.is_none(), "axis", "is missing, and mu_along needs it")?;
        Ok(Self {
            mu,
            mu_static,
            mu_along: non_negative("mu_along", spec.mu_along.unwrap_or(mu))?,
            grain: spec
                .axis
                .map(|axis| direction("axis", axis))
                .transpose()?
                .map(|axis| Grain { material, axis }),
            mu_r: non_negative("mu_r", spec.mu_r)?,
            mu_s: non_negative("mu_s", spec.mu_s)?,
            cohesion: non_negative("cohesion", spec.cohesion)?,
            restitution: fraction("restitution", spec.restitution)?,
        })
    }

    /// The smaller of each coefficient, and the grain of the more anisotropic material.
    fn meet(&self, other: &Self) -> Self {
        let contrast = |own: &Self| (own.mu_along - own.mu).abs();
        Self {
            mu: self.mu.min(other.mu),
            mu_static: self.mu_static.min(other.mu_static),
            mu_along: self.mu_along.min(other.mu_along),
            grain: if contrast(self) >= contrast(other) { self.grain } else { other.grain },
            mu_r: self.mu_r.min(other.mu_r),
            mu_s: self.mu_s.min(other.mu_s),
            cohesion: self.cohesion.min(other.cohesion),
            restitution: self.restitution.min(other.restitution),
        }
    }

    /// Whether its contacts are circular cones without cohesion.
    fn is_plain(&self) -> bool {
        self.grain.is_none() && self.mu_r == 0.0 && self.mu_s == 0.0 && self.cohesion == 0.0
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Materials {
    names: Vec<String>,
    pairs: Vec<Coefficients>,
    /// Every contact is a circular cone without cohesion.
    pub(crate) are_plain: bool,
    /// Some pair has a static friction of its own.
    pub(crate) can_stick: bool,
    /// Some pair has restitution.
    pub(crate) can_bounce: bool,
}

/// Spells out the default material of a scene that has none.
pub(crate) fn ensure_one(scene: &mut SceneSpec) {
    if scene.materials.is_empty() {
        scene.materials.insert(DEFAULT.into(), MaterialSpec { mu: DEFAULT_MU, ..MaterialSpec::default() });
    }
}

impl Materials {
    pub(crate) fn new(scene: &SceneSpec) -> Result<Self> {
        let count = scene.materials.len();
        require(count <= MOST_MATERIALS, "materials", format_args!("has over {MOST_MATERIALS} entries"))?;
        let own = scene.materials.iter().enumerate().map(|(index, (name, material))| {
            require(material.materials.is_none(), "materials", "belongs in material_pairs")
                .and_then(|()| Coefficients::new(material, index, scene.planar))
                .map_err(|error| error.inside(&format!("materials.{name}")))
        });
        let own = own.collect::<Result<Vec<_>>>()?;
        let mut pairs: Vec<_> = own.iter().flat_map(|a| own.iter().map(move |b| a.meet(b))).collect();
        let names: Vec<String> = scene.materials.keys().cloned().collect();
        for (index, pair) in scene.material_pairs.iter().enumerate() {
            let place = |error: Error| error.inside(&format!("material_pairs[{index}]"));
            let named =
                pair.materials.as_ref().ok_or_else(|| place(Error::new("materials", "is missing")))?;
            let [a, b] = named.each_ref().map(|name| find(&names, "materials", name).map_err(place));
            let (a, b) = (a?, b?);
            pairs[a * count + b] = Coefficients::new(pair, a, scene.planar).map_err(place)?;
            pairs[b * count + a] = pairs[a * count + b];
        }
        Ok(Self {
            are_plain: pairs.iter().all(Coefficients::is_plain),
            can_stick: pairs.iter().any(|pair| pair.mu_static > pair.mu),
            can_bounce: pairs.iter().any(|pair| pair.restitution > 0.0),
            names,
            pairs,
        })
    }

    pub(crate) fn find(&self, field: &str, name: &str) -> Result<usize> {
        find(&self.names, field, name)
    }

    #[inline]
    pub(crate) fn between(&self, a: usize, b: usize) -> &Coefficients {
        &self.pairs[a * self.names.len() + b]
    }
}

fn find(names: &[String], field: &str, name: &str) -> Result<usize> {
    names.iter().position(|known| known == name).ok_or_else(|| {
        Error::new(field, format!("there is no material {name:?}; the scene has {}", names.join(", ")))
    })
}
