//! Scenes: the built-in ones, scene files, and changes to either.

mod builtin;
mod changes;

use std::path::Path;

use serde_json::{Map, Value};

use self::builtin::BUILT_IN;
use self::changes::Changes;
use crate::error::{Error, Result};
use crate::settings::Settings;
use crate::spec::{FORMAT, SceneSpec, VERSION};
use crate::world::World;
use crate::{json, material};

/// A checked description of bodies, joints and settings. `docs/simulation.md` lists its fields.
#[derive(Debug, Clone)]
pub struct Scene {
    pub(crate) spec: SceneSpec,
    /// A built-in scene as its paper has it, with the same changes.
    published: Option<Box<SceneSpec>>,
}

impl PartialEq for Scene {
    fn eq(&self, other: &Self) -> bool {
        self.spec == other.spec
    }
}

impl Scene {
    /// The built-in scene of this name, or else the scene file at this path.
    ///
    /// Each change is a key and a value, as in `--set key=value`. A key is a parameter of a built-in
    /// scene, a coefficient such as `mu` for all materials, or a field such as `step` or `bodies.0.mass`.
    pub fn open(source: impl AsRef<Path>, changes: &[(&str, &str)]) -> Result<Self> {
        let source = source.as_ref();
        let load = || {
            let mut changes = Changes::new(changes);
            match BUILT_IN.iter().find(|scene| source.as_os_str() == scene.name) {
                Some(scene) => {
                    let mut as_published = changes.as_published();
                    let (spec, published) = (scene.spec(&mut changes)?, scene.spec(&mut as_published)?);
                    let scene = Self::checked(changes.apply(spec)?)?;
                    Ok(Self { published: Some(Box::new(as_published.apply(published)?)), ..scene })
                }
                None if source.exists() => {
                    Self::checked(changes.apply(json::parse(&json::read_text(source)?, FORMAT, VERSION)?)?)
                }
                None => {
                    let names: Vec<_> = Self::built_in().map(|(name, _)| name).collect();
                    let cause = format!("no such file or built-in scene; those are {}", names.join(", "));
                    Err(Error::new("", cause))
                }
            }
        };
        load().map_err(|error| error.from(source.display()))
    }

    /// The scene in the text of a scene file, with changes as for [`open`](Self::open).
    pub fn from_json(text: &str, changes: &[(&str, &str)]) -> Result<Self> {
        Self::checked(Changes::new(changes).apply(json::parse(text, FORMAT, VERSION)?)?)
    }

    /// The scene with these fields: anything that displays as a JSON object, such as `serde_json::json!`.
    /// It needs no `format` and no `version`. Changes are as for [`open`](Self::open).
    pub fn from_fields(fields: impl std::fmt::Display, changes: &[(&str, &str)]) -> Result<Self> {
        let mut fields: Map<String, Value> =
            serde_json::from_str(&fields.to_string()).map_err(|error| Error::new("", error))?;
        let format = fields.entry("format").or_insert(FORMAT.into()).clone();
        json::check_header(&format, fields.entry("version").or_insert(VERSION.into()), FORMAT, VERSION)?;
        Self::checked(Changes::new(changes).apply(json::decode(&Value::Object(fields))?)?)
    }

    pub(crate) fn checked(mut spec: SceneSpec) -> Result<Self> {
        json::check_header(&spec.format.as_str().into(), &spec.version.0.into(), FORMAT, VERSION)?;
        // Each version only adds fields to the one before.
        spec.version = json::Whole(VERSION);
        material::ensure_one(&mut spec);
        World::new(&spec)?;
        Settings::new(&spec)?;
        Ok(Self { spec, published: None })
    }

    /// The scene as the papers step it, and as checkpoints before version 3 did: with the relaxed model and fixed steps
    /// of Euler's scheme unless it names others, and a built-in one with its paper's solver.
    #[doc(hidden)]
    pub fn with_former_defaults(&self) -> Self {
        let spec = self.published.as_deref().unwrap_or(&self.spec).clone().with_former_defaults();
        Self { spec: SceneSpec { version: json::Whole(VERSION), ..spec }, published: None }
    }

    /// The error that its steps are divided for; 0 if they are fixed.
    pub fn accuracy(&self) -> f64 {
        self.spec.accuracy()
    }

    /// The name of each built-in scene, with a line about it.
    pub fn built_in() -> impl Iterator<Item = (&'static str, &'static str)> {
        BUILT_IN.iter().map(|scene| (scene.name, scene.about))
    }

    /// The parameters of a built-in scene with their defaults; none for any other name.
    #[doc(hidden)]
    pub fn parameters(name: &str) -> Vec<(&'static str, f64)> {
        let mut changes = Changes::new(&[]);
        let built = BUILT_IN.iter().find(|scene| scene.name == name).map(|scene| scene.spec(&mut changes));
        built.map(|_| changes.parameters).unwrap_or_default()
    }

    /// The text of its scene file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&self.spec).expect("a scene has only text keys") + "\n"
    }

    /// Its name; it may be empty.
    pub fn name(&self) -> &str {
        &self.spec.name
    }

    /// The time step.
    pub fn step(&self) -> f64 {
        self.spec.step
    }

    /// The number of steps that cover its duration.
    pub fn steps(&self) -> usize {
        (self.spec.duration / self.spec.step * (1.0 - 1e-12)).ceil() as usize
    }

    /// Whether bodies move in the xy plane only.
    #[doc(hidden)]
    pub fn is_planar(&self) -> bool {
        self.spec.planar
    }

    /// Whether each step gets a fixed budget (`tol` is 0), so that none can miss a tolerance.
    #[doc(hidden)]
    pub fn has_budget(&self) -> bool {
        self.spec.tol == Some(0.0)
    }

    /// The residual that each step is judged by.
    #[doc(hidden)]
    pub fn residual(&self) -> ccp_core::Residual {
        self.spec.residual.as_deref().and_then(|name| name.parse().ok()).unwrap_or_default()
    }

    /// The smallest and the largest coefficient of sliding friction of its materials and their pairs.
    #[doc(hidden)]
    pub fn friction_range(&self) -> (f64, f64) {
        let materials = self.spec.materials.values().chain(&self.spec.material_pairs);
        let all = materials.flat_map(|own| [Some(own.mu), own.mu_static, own.mu_along]).flatten();
        all.fold((f64::INFINITY, 0.0), |(low, high), mu| (low.min(mu), high.max(mu)))
    }

    /// Whether the two differ in their duration at most.
    pub(crate) fn is_same_run(&self, other: &Self) -> bool {
        self.spec == SceneSpec { duration: self.spec.duration, ..other.spec.clone() }
    }
}
