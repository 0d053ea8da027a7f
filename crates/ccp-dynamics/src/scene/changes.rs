//! `key=value` changes: parameters that a built-in scene reads, and fields of any scene.

use serde_json::Value;

use crate::error::{Error, Result, fraction, non_negative, positive, require};
use crate::limits::MOST_SHAPES;
use crate::spec::{MaterialSpec, SceneSpec};
use crate::{json, material};

/// Fields that hold text, whatever it looks like.
const TEXT_FIELDS: [&str; 6] = ["name", "solver", "model", "form", "residual", "material"];

type Check = fn(&str, f64) -> Result<f64>;
type Setter = fn(&mut MaterialSpec, f64);

/// Keys that change every material and pair.
const COEFFICIENTS: [(&str, Check, Setter); 6] = [
    ("mu", non_negative, |material, value| material.mu = value),
    ("mu_static", non_negative, |material, value| material.mu_static = Some(value)),
    ("mu_r", non_negative, |material, value| material.mu_r = value),
    ("mu_s", non_negative, |material, value| material.mu_s = value),
    ("cohesion", non_negative, |material, value| material.cohesion = value),
    ("restitution", fraction, |material, value| material.restitution = value),
];

#[derive(Clone)]
pub(super) struct Changes<'a> {
    unused: Vec<(String, &'a str)>,
    /// What the built-in scene asked for, with its defaults.
    pub(super) parameters: Vec<(&'static str, f64)>,
    /// The built-in scene is to be stepped and solved as in its paper.
    pub(super) is_published: bool,
}

fn number(key: &str, text: &str) -> Result<f64> {
    let hint = if text.contains(',') { " (decimal comma?)" } else { "" };
    let parsed = text.parse().ok().filter(|value: &f64| value.is_finite());
    parsed.ok_or_else(|| Error::new(key, format!("expected a number, found {text:?}{hint}")))
}

impl<'a> Changes<'a> {
    pub(super) fn new(changes: &[(&str, &'a str)]) -> Self {
        // Flags have hyphens where fields have underscores; names inside a path are left alone.
        let spelled =
            |key: &str| if key.contains('.') { key.trim().into() } else { key.trim().replace('-', "_") };
        let unused = changes.iter().map(|(key, value)| (spelled(key), value.trim())).collect();
        Self { unused, parameters: Vec::new(), is_published: false }
    }

    pub(super) fn as_published(&self) -> Self {
        Self { is_published: true, ..self.clone() }
    }

    /// Whether they limit the work of a solve.
    pub(super) fn has_limit(&self) -> bool {
        self.unused.iter().any(|change| ["max_iter", "time_limit"].contains(&change.0.as_str()))
    }

    /// The last value given for `key`.
    fn take(&mut self, key: &str) -> Result<Option<f64>> {
        let given = self.unused.extract_if(.., |change| change.0 == key).last();
        given.map(|(_, text)| number(key, text)).transpose()
    }

    pub(super) fn number(&mut self, key: &'static str, default: f64) -> Result<f64> {
        self.parameters.push((key, default));
        let value = self.take(key)?.unwrap_or(default);
        non_negative(key, value.abs())?;
        Ok(value)
    }

    pub(super) fn positive(&mut self, key: &'static str, default: f64) -> Result<f64> {
        positive(key, self.number(key, default)?)
    }

    pub(super) fn non_negative(&mut self, key: &'static str, default: f64) -> Result<f64> {
        non_negative(key, self.number(key, default)?)
    }

    pub(super) fn count(&mut self, default: usize) -> Result<usize> {
        self.whole("count", default, 1..=MOST_SHAPES)
    }

    pub(super) fn whole(
        &mut self,
        key: &'static str,
        default: usize,
        range: std::ops::RangeInclusive<usize>,
    ) -> Result<usize> {
        let value = self.number(key, default as f64)?;
        let cause =
            format!("must be a whole number from {} to {}, found {value}", range.start(), range.end());
        require(value >= 0.0 && value.fract() == 0.0 && range.contains(&(value as usize)), key, cause)?;
        Ok(value as usize)
    }

    /// Makes the changes that no built-in scene took as its parameters.
    pub(super) fn apply(mut self, mut spec: SceneSpec) -> Result<SceneSpec> {
        material::ensure_one(&mut spec);
        for (key, check, set) in COEFFICIENTS {
            if let Some(value) = self.take(key)?.map(|value| check(key, value)).transpose()? {
                spec.materials.values_mut().chain(&mut spec.material_pairs).for_each(|own| set(own, value));
            }
        }
        // A tolerance replaces a budget, unless a limit comes with it.
        let new_tol = self.unused.iter().rfind(|change| change.0 == "tol");
        if spec.tol == Some(0.0) && new_tol.is_some_and(|change| change.1.parse() != Ok(0.0)) {
            spec.max_iter = None;
        }
        if self.unused.is_empty() {
            return Ok(spec);
        }
        let mut document: Value = json::from_text(&json::compact(&spec))?;
        for (key, text) in &self.unused {
            *field(&mut document, key)? = value(key, text);
        }
        json::decode(&document).map_err(|error| {
            if self.parameters.is_empty() || !error.cause().starts_with("unknown field") {
                return error;
            }
            let names: Vec<_> = self.parameters.iter().map(|parameter| parameter.0).collect();
            let cause = format!("{}; this scene's own parameters are {}", error.cause(), names.join(", "));
            Error::new(error.field(), cause)
        })
    }
}

/// A number as people type it, or else JSON, or else text.
fn value(key: &str, text: &str) -> Value {
    // A joint's friction is a number, and the scene's is a name.
    if key == "friction" || key.rsplit('.').next().is_some_and(|last| TEXT_FIELDS.contains(&last)) {
        return text.into();
    }
    match (text.parse::<u64>(), number(key, text)) {
        (Ok(whole), _) => whole.into(),

        (_, Ok(number)) => number.into(),
        _ => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
    }
}

/// The place that a path such as `bodies.0.mass`, `bodies[0].mass` or `bodies.ball.mass` names.
fn field<'a>(document: &'a mut Value, path: &str) -> Result<&'a mut Value> {
    require(!path.is_empty(), "", "a change needs a key, as in mu=0.5")?;
    path.split(['.', '[', ']']).filter(|name| !name.is_empty()).try_fold(document, |parent, name| {
        let found = match parent {
            Value::Object(fields) => {
                Some(fields.entry(name).or_insert_with(|| Value::Object(Default::default())))
            }
            Value::Array(items) => match name.parse::<usize>() {
                Ok(index) => items.get_mut(index),
                Err(_) => items.iter_mut().find(|item| item["name"] == name),
            },
            _ => None,
        };
        found.ok_or_else(|| Error::new(path, format!("the scene has no {name:?} there")))
    })
}
