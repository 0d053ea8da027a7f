//! A setting, μ or a problem's parameter, varied over some values.

use std::collections::{BTreeMap, HashSet};
use std::str::FromStr;

use ccp_solvers::Registry;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::report::Cell;

/// The key of the friction coefficient.
pub(super) const MU: &str = "mu";
/// The settings that every solver takes.
const COMMON: [&str; 2] = ["form", "coulomb"];

/// The most runs of a suite, over all its shards.
pub const MOST_RUNS: usize = 1_000_000;
const MOST_VALUES: usize = 10_000;

/// The number of runs that these counts multiply to, if it is within the limit.
pub(super) fn within_limit(counts: impl IntoIterator<Item = usize>) -> Result<usize, Error> {
    match counts.into_iter().fold(1, usize::saturating_mul) {
        runs @ ..=MOST_RUNS => Ok(runs),
        runs => Err(Error::Invalid(format!(
            "this suite has {runs} runs or more, and the most is {MOST_RUNS}; use fewer problems, solvers, tolerances or swept values"
        ))),
    }
}

/// The value of each swept key that applies to a run.
pub(super) type Values = BTreeMap<String, String>;

/// A key and its values, parsed from `KEY=a,b,c`. The key is `mu`, or a setting of some of the solvers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sweep {
    pub(super) key: String,
    pub(super) values: Vec<String>,
    /// Whether it varies the problems, and not the solvers.
    pub(super) of_problems: bool,
}

impl Sweep {
    /// A sweep over these values, which must differ.
    pub fn new(key: &str, values: &[impl AsRef<str>]) -> Result<Self, Error> {
        let (key, values) =
            (key.trim(), Vec::from_iter(values.iter().map(|value| value.as_ref().trim().to_owned())));
        let invalid = |cause: String| Err(Error::Invalid(format!("the sweep of {key:?}: {cause}")));
        if key.is_empty() || !key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) {
            return invalid("a key takes letters, digits, _ and -".into());
        }
        if values.is_empty() || values.iter().any(|value| value.is_empty() || value.contains([':', ',', '=']))
        {
            return invalid("expected one or more values, none of them empty or with : , or =".into());
        }
        if values.len() > MOST_VALUES {
            return invalid(format!("it has {} values, and the most is {MOST_VALUES}", values.len()));
        }
        let (mut seen, spelled) =
            (HashSet::new(), |value: &String| number(value).map_or(value.clone(), |x| (x + 0.0).to_string()));
        if let Some(twice) = values.iter().find(|value| !seen.insert(spelled(value))) {
            return invalid(format!("{twice} is given twice"));
        }
        let key = if key == "μ" || key.eq_ignore_ascii_case(MU) { MU } else { key };
        match values.iter().find(|value| key == MU && !number(value).is_some_and(|mu| mu >= 0.0)) {
            Some(value) => invalid(format!("{value} is not a finite number from 0 up")),
            None => Ok(Self { key: key.to_owned(), values, of_problems: key == MU }),
        }
    }
}

impl FromStr for Sweep {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = || Error::Invalid(format!("expected a sweep as KEY=a,b,c, found {text:?}"));
        let (key, values) = text.split_once('=').ok_or_else(invalid)?;
        Self::new(key, &values.split(',').collect::<Vec<_>>())
    }
}

pub(super) fn number(value: &str) -> Option<f64> {
    value.parse().ok().filter(|number: &f64| number.is_finite())
}

/// A value as it was typed. A spreadsheet must still take a negative one for a number.
pub(super) fn cell(value: Option<&String>) -> Cell {
    let negative = value.filter(|value| value.starts_with(['-', '+'])).and_then(|value| number(value));
    negative.map_or_else(|| value.cloned().into(), Cell::from)
}

/// A solver, with one value for each swept setting that it has.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Variant {
    /// The solver as it was listed.
    pub base: String,
    pub values: Values,
}

/// The variants of a listed solver, each under its name. One without a swept setting stays as it is.
pub(super) fn variants(
    solver: &str,
    sweeps: &[Sweep],
    registry: &Registry,
) -> Result<Vec<(String, Variant)>, Error> {
    let base = registry.parse(solver)?.name();
    let entry = registry.entries().iter().find(|entry| base.split(':').next() == Some(entry.name()));
    let keys: Vec<&str> = entry.into_iter().flat_map(|entry| entry.settings()).chain(COMMON).collect();
    let applies =
        |sweep: &&Sweep| !sweep.of_problems && keys.iter().any(|key| key.eq_ignore_ascii_case(&sweep.key));
    within_limit(sweeps.iter().filter(applies).map(|sweep| sweep.values.len()))?;
    let mut variants = vec![(base.clone(), Variant { base: base.clone(), values: Values::new() })];
    for Sweep { key, values, .. } in sweeps.iter().filter(applies) {
        let with_value = |(name, variant): &(String, Variant), value: &String| {
            let mut variant = variant.clone();
            variant.values.insert(key.clone(), value.clone());
            (format!("{name}:{key}={value}"), variant)
        };
        variants =
            variants.iter().flat_map(|known| values.iter().map(|value| with_value(known, value))).collect();
    }
    variants.iter().try_for_each(|(name, _)| registry.parse(name).map(drop))?;
    Ok(variants)
}
