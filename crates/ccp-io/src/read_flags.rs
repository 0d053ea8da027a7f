//! [`ReadOptions`] as the flags of the command line, which is how a solution remembers them.
//!
//! The flags follow from the fields' names, so a new option of one value is remembered without a change here.

use serde_json::{Map, Value};

use crate::error::{Result, fault, quoted, refuse};
use crate::options::ReadOptions;

impl ReadOptions {
    /// The options that are set, as in `--bilaterals 5 --mu 0.3`.
    #[doc(hidden)]
    pub fn flags(&self) -> String {
        let flag = |(name, value): (String, Value)| match (name.replace('_', "-"), value) {
            (name, Value::Bool(true)) if name != "mirror" => format!("--{name}"),
            (name, Value::Array(rows)) if rows.is_empty() => format!("--{name} none"),
            (name, Value::Array(rows)) => {
                format!("--{name} {}", rows.iter().map(Value::to_string).collect::<Vec<_>>().join(","))
            }
            (name, value) => format!("--{name} {value}"),
        };
        self.given().into_iter().map(flag).collect::<Vec<_>>().join(" ")
    }

    /// These options, with those that are not set taken from `others`.
    #[must_use]
    #[doc(hidden)]
    pub fn or(&self, others: &Self) -> Self {
        let mut all = others.given();
        all.extend(self.given());
        // Only a number that is not finite does not survive JSON, and reading must still refuse it.
        let merged: Self = serde_json::from_value(all.into()).expect("the fields came from this type");
        Self { mu: self.mu.or(others.mu), ..merged }
    }

    /// The inverse of [`flags`](Self::flags).
    pub(crate) fn from_flags(text: &str) -> Result<Self> {
        let (mut words, mut given) = (text.split_whitespace().peekable(), Map::new());
        while let Some(word) = words.next() {
            let Some(name) = word.strip_prefix("--") else {
                refuse!("expected a flag such as --mu, found {}", quoted(word));
            };
            let value = words.next_if(|next| !next.starts_with("--")).unwrap_or("true");
            let value = match (name, value) {
                ("unilateral-rows", "none") => "[]".to_owned(),
                ("unilateral-rows", rows) => format!("[{rows}]"),
                _ => value.to_owned(),
            };
            given.insert(name.replace('-', "_"), value.parse().unwrap_or_else(|_| value.into()));
        }
        serde_json::from_value(given.into())
            .map_err(|error| fault!("this release cannot read a problem with {}: {error}", quoted(text)))
    }

    fn given(&self) -> Map<String, Value> {
        let fields = |options: &Self| match serde_json::json!(options) {
            Value::Object(fields) => fields,
            _ => unreachable!("a struct is an object"),
        };
        let (mut given, defaults) = (fields(self), fields(&Self::default()));
        given.retain(|name, value| defaults.get(name) != Some(value));
        given
    }
}
