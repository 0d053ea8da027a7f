//! The `key=value` settings after a solver's name.

use std::collections::BTreeSet;
use std::ops::RangeBounds;
use std::sync::{Mutex, PoisonError};

use crate::SolveError;

/// The settings of `pgs:omega=1.3:order=file`, for a [`Registry`](crate::Registry) factory to take.
/// Any that it does not ask for are refused.
#[derive(Debug)]
pub struct Settings {
    solver: String,
    given: Vec<(String, String)>,
    pub(crate) known: Vec<&'static str>,
}

/// "; did you mean …?" for the nearest choice, if any is near.
pub(crate) fn suggestion<'a>(given: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    let distances = choices.into_iter().map(|choice| (strsim::damerau_levenshtein(given, choice), choice));
    let nearest = distances.min_by_key(|(distance, _)| *distance);
    let near = nearest.filter(|(distance, choice)| *distance <= (choice.len() / 2).clamp(1, 3));
    near.map_or_else(String::new, |(_, choice)| format!(" (did you mean {choice}?)"))
}

impl Settings {
    pub(crate) fn parse(solver: &str, text: &str) -> Result<Self, SolveError> {
        let mut settings = Self { solver: solver.to_owned(), given: Vec::new(), known: Vec::new() };
        for pair in text.split([':', ',']).map(str::trim).filter(|pair| !pair.is_empty()) {
            let Some((key, value)) = pair.split_once('=') else {
                return Err(settings.invalid(format!("expected a setting as key=value, found {pair:?}")));
            };
            let key = key.trim().to_ascii_lowercase();
            if settings.given.iter().any(|(earlier, _)| *earlier == key) {
                return Err(settings.invalid(format!("{key} is set twice")));
            }
            settings.given.push((key, value.trim().to_owned()));
        }
        Ok(settings)
    }

    fn invalid(&self, cause: String) -> SolveError {
        SolveError::Invalid(format!("{}: {cause}", self.solver))
    }

    /// Takes a setting as it was typed.
    pub fn text(&mut self, key: &'static str) -> Option<String> {
        self.known.push(key);
        let at = self.given.iter().position(|(given, _)| given == key)?;
        Some(self.given.remove(at).1)
    }

    /// As [`text`](Self::text), for a key that is known only at run time, in any letter case.
    #[doc(hidden)]
    pub fn text_of(&mut self, key: &str) -> Option<String> {
        // Entries list their keys as static text, so each distinct one is kept for good.
        static KEYS: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
        let (key, mut keys) = (key.to_ascii_lowercase(), KEYS.lock().unwrap_or_else(PoisonError::into_inner));
        let key = keys.get(key.as_str()).copied().unwrap_or_else(|| key.leak());
        keys.insert(key);
        self.text(key)
    }

    /// Takes a finite number.
    pub fn number(&mut self, key: &'static str) -> Result<Option<f64>, SolveError> {
        self.parsed(key, "a number", |text| text.parse().ok().filter(|number: &f64| number.is_finite()))
    }

    /// Takes a whole number.
    pub fn count(&mut self, key: &'static str) -> Result<Option<usize>, SolveError> {
        self.parsed(key, "a whole number", |text| text.parse().ok())
    }

    /// Takes one of some named values.
    pub fn choice<T: Copy>(
        &mut self,
        key: &'static str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>, SolveError> {
        let names = choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" or ");
        let find = |text: &str| choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        self.parsed(key, &names, |text| find(text).map(|(_, value)| *value))
    }

    fn parsed<T>(
        &mut self,
        key: &'static str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, SolveError> {
        let Some(text) = self.text(key) else { return Ok(None) };
        parse(&text)
            .map(Some)
            .ok_or_else(|| self.invalid(format!("{key} is {text:?}, but must be {expected}")))
    }

    pub(crate) fn finish(&self) -> Result<(), SolveError> {
        let Some((key, _)) = self.given.first() else { return Ok(()) };
        let hint = suggestion(key, self.known.iter().copied());
        Err(self
            .invalid(format!("unknown setting {key:?}{hint}; its settings are {}", self.known.join(", "))))
    }
}

/// Refuses a setting outside its range, which `rule` puts in words.
pub(crate) fn require(
    solver: &str,
    key: &str,
    value: f64,
    range: impl RangeBounds<f64>,
    rule: &str,
) -> Result<(), SolveError> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(SolveError::Invalid(format!("{solver}: {key} is {value}, but must be {rule}")))
}
