//! Any laws in any order: as JSON's list `constraints`, and as the vectors `row_kind` and `row_mu`.

use std::fmt::Write;

use ccp_core::{Cones, Constraint, Law};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::error::{Result, fault, refuse, shortened};
use crate::text::number::{self, Exact, whole};

/// A law, and how many constraints in a row have it.
pub(crate) type Run = (Law, usize);

/// The codes of `row_kind`.
pub(super) mod kind {
    pub(in crate::named) const BILATERAL: f64 = 0.0;
    pub(in crate::named) const UNILATERAL: f64 = 1.0;
    pub(in crate::named) const INTERVAL: f64 = 2.0;
    pub(in crate::named) const NORMAL: f64 = 3.0;
    /// A friction row that begins a group.
    pub(in crate::named) const GROUP: f64 = 4.0;
    /// A further row of that group.
    pub(in crate::named) const FRICTION: f64 = 5.0;
}

/// Coulomb's cone in `dim` dimensions, then spinning, then rolling: the order of Chrono and Siconos.
pub(crate) fn round_contact(dim: usize, mu: f64, spinning: Option<f64>, rolling: Option<f64>) -> Law {
    let (sliding, rolling) = ([mu; 2], rolling.map(|mu| [mu; 2]));
    let groups = [
        Some(&sliding[..dim - 1]),
        spinning.as_ref().map(std::slice::from_ref),
        rolling.as_ref().map(|rolling| &rolling[..dim - 1]),
    ];
    Law::contact(&groups.into_iter().flatten().collect::<Vec<_>>())
}

fn contact(groups: &[Vec<f64>], cohesion: f64) -> Law {
    Law::contact(&groups.iter().map(Vec::as_slice).collect::<Vec<_>>()).with_cohesion(cohesion)
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
enum Entry {
    Contact {
        mu: Json,
        mu_r: Option<f64>,
        mu_s: Option<f64>,
        #[serde(default)]
        cohesion: f64,
    },
    Interval {
        lower: Option<Json>,
        upper: Option<Json>,
    },
    Unilateral {},
    Bilateral {},
}

/// One entry of `constraints`, which is number `index` of its list.
pub(crate) fn parse_entry(index: usize, entry: Json) -> Result<Run> {
    run_of(entry).map_err(|error| error.at(format_args!("entry {index} of constraints (from 0)")))
}

/// The list as text, which is how formats without lists of objects can hold it.
pub(super) fn parse_text(text: &str) -> Result<Vec<Run>> {
    let entries: Vec<Json> = serde_json::from_str(text)
        .map_err(|error| fault!("expected a JSON list of constraints ({error})"))?;
    entries.into_iter().enumerate().map(|(index, entry)| parse_entry(index, entry)).collect()
}

fn run_of(mut entry: Json) -> Result<Run> {
    let Some(keys) = entry.as_object_mut() else {
        refuse!("expected an object such as {{\"kind\": \"bilateral\"}}");
    };
    if let Some(Json::String(kind)) = keys.get_mut("kind") {
        *kind = kind.trim().to_lowercase();
    }
    let count = keys.remove("count").map_or(Some(1), |count| count.as_f64().and_then(whole));
    let count = count.ok_or_else(|| fault!("\"count\" must be a whole number from 0 up"))?;
    let law = match Entry::deserialize(entry).map_err(|error| shortened(&error.to_string()))? {
        Entry::Contact { mu, mu_r, mu_s, cohesion } => match (mu.as_f64(), Vec::<Vec<f64>>::deserialize(&mu))
        {
            (Some(mu), _) => round_contact(3, mu, mu_s, mu_r).with_cohesion(cohesion),
            (_, Ok(groups)) if mu_r.or(mu_s).is_none() => contact(&groups, cohesion),
            _ => refuse!(
                "\"mu\" must be a list of groups, as in [[0.5, 0.5], [0.01, 0.01]], or one number, which mu_r \
                 and mu_s may join"
            ),
        },
        Entry::Interval { lower, upper } => {
            let end = |given: Option<Json>, name| {
                end_of(name, &given.unwrap_or_default()).ok_or_else(|| fault!("\"{name}\" must be a number"))
            };
            Law::interval(end(lower, "lower")?, end(upper, "upper")?)
        }
        Entry::Unilateral {} => Law::unilateral(),
        Entry::Bilateral {} => Law::bilateral(),
    };
    Ok((law, count))
}

/// The end `lower` or `upper` of an interval. JSON has no infinity, so `null` or "inf" stands for it.
pub(crate) fn end_of(name: &str, value: &Json) -> Option<f64> {
    match value {
        Json::Null if name.eq_ignore_ascii_case("lower") => Some(f64::NEG_INFINITY),
        Json::Null => Some(f64::INFINITY),
        Json::String(word) => number::infinity(word),
        other => other.as_f64(),
    }
}

/// The JSON list `constraints` for these cones, with one entry for each run of equal laws.
pub(super) fn constraints_json(cones: &Cones) -> String {
    let mut laws = cones.constraints().zip(cones.laws()).peekable();
    let mut text = String::from("[");
    while let Some(((constraint, _), law)) = laws.next() {
        let count = 1 + std::iter::from_fn(|| laws.next_if(|(_, next)| *next == law)).count();
        let (lower, upper) = law.bounds().unwrap_or_default();
        let (kind, keys) = match constraint {
            Constraint::Contact(_) => {
                let cohesion = (law.cohesion() != 0.0).then(|| ("cohesion", json!(law.cohesion())));
                ("contact", [Some(("mu", json!(law.groups().collect::<Vec<_>>()))), cohesion])
            }
            Constraint::Unilateral(_) => ("unilateral", [None, None]),
            Constraint::Bilateral(_) => ("bilateral", [None, None]),
            _ => {
                let finite = |(name, end): (_, f64)| end.is_finite().then(|| (name, json!(end)));
                ("interval", [("lower", lower), ("upper", upper)].map(finite))
            }
        };
        let _ = write!(text, "\n  {{\"kind\": \"{kind}\"");
        for (key, value) in keys.into_iter().chain([(count > 1).then(|| ("count", json!(count)))]).flatten() {
            let _ = write!(text, ", \"{key}\": {value}");
        }
        text.push_str(if laws.peek().is_some() { "}," } else { "}" });
    }
    text + "\n ]"
}

/// The laws as vectors of numbers.
#[derive(Default)]
pub(super) struct ByRow {
    /// For each row.
    pub(super) kinds: Vec<f64>,
    /// For each row; 0 unless it is a friction row.
    pub(super) mu: Vec<f64>,
    /// For each contact.
    pub(super) cohesion: Vec<f64>,
    /// For each interval.
    pub(super) lower: Vec<f64>,
    pub(super) upper: Vec<f64>,
}

impl ByRow {
    pub(super) fn of(cones: &Cones) -> Self {
        let mut rows = Self::default();
        for ((constraint, _), law) in cones.constraints().zip(cones.laws()) {
            rows.mu.push(0.0);
            rows.kinds.push(match constraint {
                Constraint::Contact(_) => kind::NORMAL,
                Constraint::Unilateral(_) => kind::UNILATERAL,
                Constraint::Bilateral(_) => kind::BILATERAL,
                _ => kind::INTERVAL,
            });
            match law.bounds() {
                None => rows.cohesion.push(law.cohesion()),
                Some((lower, upper)) if rows.kinds.last() == Some(&kind::INTERVAL) => {
                    rows.lower.push(lower);
                    rows.upper.push(upper);
                }
                Some(_) => {}
            }
            for group in law.groups() {
                rows.mu.extend(group);
                rows.kinds
                    .extend((0..group.len()).map(|at| if at == 0 { kind::GROUP } else { kind::FRICTION }));
            }
        }
        rows
    }

    /// The vectors must have the lengths that `kinds` calls for.
    pub(super) fn laws(&self) -> Result<Vec<Law>> {
        let (mut laws, mut row, mut contacts, mut intervals) = (Vec::new(), 0, 0, 0);
        while let Some(&code) = self.kinds.get(row) {
            if self.mu[row] != 0.0 {
                refuse!(
                    "row {row} is no friction row of a contact, but its row_mu is {}",
                    Exact(self.mu[row])
                );
            }
            row += 1;
            laws.push(match code {
                kind::BILATERAL => Law::bilateral(),
                kind::UNILATERAL => Law::unilateral(),
                kind::INTERVAL => {
                    intervals += 1;
                    Law::interval(self.lower[intervals - 1], self.upper[intervals - 1])
                }
                kind::NORMAL => {
                    let mut groups = Vec::new();
                    while self.kinds.get(row) == Some(&kind::GROUP) {
                        let more = self.kinds[row + 1..].iter().take_while(|&&code| code == kind::FRICTION);
                        let end = row + 1 + more.count();
                        groups.push(self.mu[row..end].to_vec());
                        row = end;
                    }
                    contacts += 1;
                    contact(&groups, self.cohesion[contacts - 1])
                }
                _ => refuse!(
                    "row {} has the kind {}; a constraint begins with 0 (bilateral), 1 (unilateral), 2 (interval) \
                     or 3 (normal), and a group of friction rows with 4",
                    row - 1,
                    Exact(code)
                ),
            });
        }
        Ok(laws)
    }
}
