//! The settings that all runs of a suite share.

use std::time::Duration;

use ccp_core::{Device, Form, Friction, Model, Residual};
use ccp_io::ReadOptions;
use ccp_solvers::{SolveError, SolveSpec};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::process::LONGEST_SECONDS;
use crate::report::Cell;

const DEFAULT_MEMORY: u64 = 8 << 30;

/// The settings that all runs of a suite share. A run under other conditions is another run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Conditions {
    /// The friction law; by default each file's own.
    #[serde(with = "by_name")]
    pub model: Option<Model>,
    /// The unknowns to work in; by default each solver's best.
    #[serde(with = "by_name")]
    pub form: Option<Form>,
    /// The contacts' set; the cone by default.
    #[serde(with = "by_name")]
    pub friction: Option<Friction>,
    /// The residual that the tolerances apply to; the scaled one by default.
    #[serde(with = "by_name")]
    pub residual: Option<Residual>,
    /// The most iterations of a solve.
    pub max_iterations: Option<usize>,
    /// The most seconds of a solve: 60. A run that ignores it is killed after about three times as long.
    pub time_limit: f64,
    /// The most bytes that a run may allocate: 8 GiB. Solvers plan within it, and Linux also enforces it.
    pub memory_limit: u64,
    /// The most threads of a solve; all cores by default.
    pub threads: Option<usize>,
    /// Where the first-order methods run; the processor by default.
    #[serde(with = "by_name", skip_serializing_if = "Option::is_none")]
    pub device: Option<Device>,
    /// Each run reports the fastest of this many solves: 1.
    pub repeat: usize,
    /// See [`ReadOptions::mu`].
    pub mu: Option<f64>,
    /// See [`ReadOptions::dim`].
    pub dim: Option<usize>,
    /// See [`ReadOptions::unilaterals`].
    pub unilaterals: Option<usize>,
    /// See [`ReadOptions::bilaterals`].
    pub bilaterals: Option<usize>,
    /// See [`ReadOptions::unilateral_rows`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unilateral_rows: Option<Vec<usize>>,
    /// See [`ReadOptions::normal_last`].
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub normal_last: bool,
    /// See [`ReadOptions::normal_first`].
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub normal_first: bool,
    /// See [`ReadOptions::mirror`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mirror: Option<bool>,
}

impl Default for Conditions {
    fn default() -> Self {
        Self {
            model: None,
            form: None,
            friction: None,
            residual: None,
            max_iterations: None,
            time_limit: 60.0,
            memory_limit: DEFAULT_MEMORY,
            threads: None,
            device: None,
            repeat: 1,
            mu: None,
            dim: None,
            unilaterals: None,
            bilaterals: None,
            unilateral_rows: None,
            normal_last: false,
            normal_first: false,
            mirror: None,
        }
    }
}

fn text(value: Option<impl ToString>) -> Option<String> {
    value.map(|value| value.to_string())
}

impl Conditions {
    /// Takes whatever `spec` sets, but for its solver and its tolerance: a suite has lists of those.
    #[doc(hidden)]
    pub fn apply(&mut self, spec: &SolveSpec) -> Result<(), Error> {
        let options = spec.options().map_err(SolveError::from)?;
        (self.model, self.form) = (options.model.or(self.model), options.form.or(self.form));
        self.friction = options.friction.or(self.friction);
        self.residual = spec.residual.as_ref().map(|_| options.residual).or(self.residual);
        self.max_iterations = spec.max_iter.or(self.max_iterations);
        self.time_limit = spec.time_limit.unwrap_or(self.time_limit);
        self.threads = spec.threads.or(self.threads);
        if spec.device.is_some() {
            self.device = Some(options.device).filter(|&device| device != Device::Cpu);
        }
        self.memory_limit = spec.memory_limit.unwrap_or(self.memory_limit);
        Ok(())
    }

    pub(super) fn validate(&self) -> Result<(), Error> {
        let rules = [
            (
                self.time_limit > 0.0 && self.time_limit.is_finite(),
                "the time limit must be positive and finite",
            ),
            (self.memory_limit >= 16 << 20, "the memory limit must be at least 16M"),
            (self.threads != Some(0), "the number of threads must be at least 1"),
            (self.repeat > 0, "the number of repeats must be at least 1"),
            (self.mu.is_none_or(|mu| mu >= 0.0 && mu.is_finite()), "mu must be finite and not negative"),
        ];
        rules.iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err(Error::Invalid((*rule).into())))
    }

    pub(super) fn duration(&self) -> Duration {
        Duration::from_secs_f64(self.time_limit.min(LONGEST_SECONDS))
    }

    pub(super) fn read_options(&self) -> ReadOptions {
        ReadOptions::default()
            .mu(self.mu)
            .dim(self.dim)
            .unilaterals(self.unilaterals)
            .bilaterals(self.bilaterals)
            .unilateral_rows(self.unilateral_rows.as_deref())
            .normal_last(self.normal_last)
            .normal_first(self.normal_first)
            .mirror(self.mirror)
    }

    /// The solve of one run.
    pub(super) fn spec(&self, solver: &str, tolerance: f64) -> SolveSpec {
        let mut spec = SolveSpec::default();
        (spec.solver, spec.model, spec.form) = (Some(solver.into()), text(self.model), text(self.form));
        (spec.friction, spec.residual, spec.tol) =
            (text(self.friction), text(self.residual), Some(tolerance));
        (spec.max_iter, spec.time_limit) = (self.max_iterations, Some(self.time_limit));
        // The machine may have less than the default.
        let has_less =
            self.memory_limit == DEFAULT_MEMORY && (ccp_core::available_memory() as u64) < DEFAULT_MEMORY;
        (spec.threads, spec.memory_limit) = (self.threads, (!has_less).then_some(self.memory_limit));
        spec.device = text(self.device);
        spec
    }

    pub(super) fn facts(&self) -> Vec<(&'static str, String)> {
        let all = [
            ("model", text(self.model).or(Some("each file's own".into()))),
            ("form", text(self.form)),
            ("friction set", text(self.friction.or(Some(Friction::default())))),
            ("residual", text(self.residual.or(Some(Residual::default())))),
            ("device", text(self.device)),
            ("iteration limit", text(self.max_iterations)),
            ("time limit", text(Some(Cell::seconds(self.time_limit)))),
            ("memory limit", Some(format!("{} MiB", self.memory_limit >> 20))),
            ("time of a run", (self.repeat > 1).then(|| format!("the fastest of {} solves", self.repeat))),
            ("friction coefficient", text(self.mu)),
            ("normal rows", self.normal_last.then(|| "last".into())),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}

/// Parses an amount of memory such as `512M`, `4G` or `1.5GiB`, in powers of 1024.
pub fn parse_bytes(text: &str) -> Result<u64, Error> {
    let lower = text.trim().to_ascii_lowercase();
    let digits = lower.trim_end_matches(char::is_alphabetic);
    let unit = lower[digits.len()..].trim_end_matches('b').trim_end_matches('i');
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == unit);
    match (digits.trim().parse::<f64>(), power) {
        (Ok(number), Some(power)) if number > 0.0 => Ok((number * 1024_f64.powi(power as i32)) as u64),
        _ => Err(Error::Invalid(format!("expected an amount of memory such as 512M or 4G, found {text:?}"))),
    }
}

/// Stores a choice under its name on the command line.
mod by_name {
    use std::fmt::Display;
    use std::str::FromStr;

    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    pub fn serialize<T: Display, S: Serializer>(value: &Option<T>, out: S) -> Result<S::Ok, S::Error> {
        value.as_ref().map(T::to_string).serialize(out)
    }

    pub fn deserialize<'de, T: FromStr<Err: Display>, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Option<T>, D::Error> {
        Option::<String>::deserialize(from)?.map(|name| name.parse().map_err(de::Error::custom)).transpose()
    }
}
