//! From the variables that describe the rows to the cones, and to where each of their rows is stored.

use ccp_core::{Cones, Constraint, Law};

use super::constraints::{self, ByRow, Run, kind};
use super::{Value, Variables, selection};
use crate::array::Array;
use crate::error::{Result, fault, refuse};
use crate::limits;
use crate::options::ReadOptions;

const ADVICE: &str = "if those counts are wrong, give dim, unilaterals or bilaterals";

/// The names that describe rows of the common kinds, in their usual order.
pub(super) const SIMPLE: [&str; 10] =
    ["mu", "mu_r", "mu_s", "cohesion", "lower", "upper", "dim", "unilaterals", "bilaterals", "intervals"];

/// A number for each contact or for each interval.
struct PerItem {
    values: Vec<f64>,
    /// Whether it is one number that may stand for all.
    for_all: bool,
}

impl PerItem {
    fn count(&self) -> Option<usize> {
        (!self.for_all).then_some(self.values.len())
    }
}

pub(super) struct Rows<'a> {
    pub(super) variables: &'a mut Variables,
    pub(super) options: &'a ReadOptions,
    /// The vector that has one entry for each row, and its length.
    pub(super) sizing: &'static str,
    pub(super) rows: usize,
}

impl Rows<'_> {
    /// The cones, and for each of their rows the place where it is stored if normals come first.
    pub(super) fn arrange(mut self) -> Result<(Cones, Vec<usize>)> {
        let Some(name) = ["constraints", "row_kind"].into_iter().find(|name| self.variables.has(name)) else {
            return Ok((self.simple()?, (0..self.rows).collect()));
        };
        let laws = if name == "constraints" { self.listed() } else { self.by_row() }?;
        if let Some(law) = laws.iter().find(|law| law.rows() > limits::CONTACT_ROWS) {
            let error =
                fault!("a contact has {} rows, over the limit of {}", law.rows(), limits::CONTACT_ROWS);
            return Err(self.variables.blame(name, error));
        }
        let mut others = SIMPLE.iter().chain(&["row_kind", "row_mu"]);
        if let Some(other) = others.find(|other| self.variables.has(other)) {
            return Err(self
                .variables
                .blame(other, fault!("it cannot stand beside {name}, which replaces it")));
        }
        let cones = Cones::from_laws(laws)
            .map_err(|error| self.variables.blame(name, fault!("{}", error.cause())))?;
        let (cones, order) = sorted_if_plain(cones);
        let options = self.options;
        for (flag, supplied, found) in [
            ("dim", options.dim.filter(|_| cones.is_plain() && cones.contacts() > 0), cones.dim()),
            ("unilaterals", options.unilaterals, cones.unilaterals()),
            ("bilaterals", options.bilaterals, cones.bilaterals()),
        ] {
            if let Some(supplied) = supplied.filter(|&supplied| supplied != found) {
                let error = fault!("the file gives {found}, which contradicts --{flag} {supplied}");
                return Err(self.variables.blame(name, error));
            }
        }
        if options.dim.is_some() && !cones.is_plain() {
            self.variables.note(name, "it gives each contact's rows, so --dim is ignored");
        }
        Ok((cones, order))
    }

    fn listed(&mut self) -> Result<Vec<Law>> {
        let (sizing, rows) = (self.sizing, self.rows);
        let expand = |value| {
            let runs: Vec<Run> = match value {
                Value::Laws(runs) => runs,
                Value::Text(text) => constraints::parse_text(&text)?,
                _ => refuse!("expected a JSON list of constraints; for vectors, use row_kind and row_mu"),
            };
            let mut end = 0usize;
            for (index, (law, count)) in runs.iter().enumerate() {
                end = end.saturating_add(law.rows().saturating_mul(*count));
                if end > rows {
                    refuse!(
                        "its entry {index} (from 0) ends after {end} rows, but {sizing} has {rows} entries"
                    );
                }
            }
            if end < rows {
                let last =
                    runs.len().checked_sub(1).map_or(String::new(), |last| format!(", up to entry {last},"));
                refuse!("its constraints{last} have {end} rows, but {sizing} has {rows} entries");
            }
            Ok(runs.into_iter().flat_map(|(law, count)| std::iter::repeat_n(law, count)).collect())
        };
        Ok(self.variables.take("constraints", expand)?.unwrap_or_default())
    }

    fn by_row(&mut self) -> Result<Vec<Law>> {
        let kinds = self.each("row_kind", self.rows, "rows")?.unwrap_or_default();
        let count = |code: f64| kinds.iter().filter(|&&kind| kind == code).count();
        let (contacts, intervals) = (count(kind::NORMAL), count(kind::INTERVAL));
        let mu = match self.each("row_mu", self.rows, "rows")? {
            None if count(kind::GROUP) > 0 => refuse!("the friction coefficients are missing: add row_mu"),
            mu => mu.unwrap_or_else(|| vec![0.0; self.rows]),
        };
        let cohesion = self.each("cohesion", contacts, "contacts")?.unwrap_or_else(|| vec![0.0; contacts]);
        let bounds = [self.per_item("lower")?, self.per_item("upper")?];
        let [lower, upper] = self.ends(bounds, intervals)?;
        ByRow { kinds, mu, cohesion, lower, upper }
            .laws()
            .map_err(|error| self.variables.blame("row_kind", error))
    }

    /// Contacts of one kind, then unilateral rows, then bilateral rows, then intervals.
    fn simple(&mut self) -> Result<Cones> {
        if self.variables.has("row_mu") {
            return Err(self.variables.blame("row_mu", fault!("it needs row_kind beside it")));
        }
        let (mu, spinning, rolling) = (self.per_item("mu")?, self.per_item("mu_s")?, self.per_item("mu_r")?);
        let (cohesion, bounds) =
            (self.per_item("cohesion")?, [self.per_item("lower")?, self.per_item("upper")?]);
        let dim = self.dimension(spinning.is_some(), rolling.is_some())?;
        let size = dim + usize::from(spinning.is_some()) + rolling.as_ref().map_or(0, |_| dim - 1);
        let unilaterals = self.count("unilaterals", self.options.unilaterals)?.unwrap_or(0);
        let bilaterals = self.count("bilaterals", self.options.bilaterals)?.unwrap_or(0);
        let joints = unilaterals.saturating_add(bilaterals);

        let listed_contacts =
            [&mu, &spinning, &rolling, &cohesion].into_iter().flatten().find_map(PerItem::count);
        let known_contacts = listed_contacts.or((mu.is_none() && self.options.mu.is_none()).then_some(0));
        let intervals = match (self.count("intervals", None)?, bounds.iter().any(Option::is_some)) {
            (Some(1..), false) => {
                return Err(self.variables.blame("intervals", fault!("it needs lower or upper")));
            }
            (Some(stated), _) => stated,
            (None, false) => 0,
            (None, true) => bounds.iter().flatten().find_map(PerItem::count).unwrap_or_else(|| {
                let rest = |contacts: usize| self.rows.saturating_sub(joints).saturating_sub(contacts * size);
                known_contacts.map_or(1, rest).max(1)
            }),
        };
        let mut others = format!("{unilaterals} unilateral and {bilaterals} bilateral rows");
        if intervals > 0 {
            others += &format!(" and {intervals} intervals");
        }
        let mu = self.sliding(mu, size, joints.saturating_add(intervals), &others)?;
        let contacts = mu.len();
        let round = Cones::new(dim, mu).map_err(|error| self.variables.explain(&error))?;
        let spinning = self.coefficients("mu_s", spinning, contacts)?;
        let rolling = self.coefficients("mu_r", rolling, contacts)?;
        let cohesion = self.coefficients("cohesion", cohesion, contacts)?;
        let [lower, upper] = self.ends(bounds, intervals)?;
        if size == dim && cohesion.is_none() && intervals == 0 {
            return Ok(round.with_unilaterals(unilaterals).with_bilaterals(bilaterals));
        }
        let contact = |(at, &mu): (usize, &f64)| {
            let [spinning, rolling, cohesion] =
                [&spinning, &rolling, &cohesion].map(|values| values.as_ref().map(|values| values[at]));
            constraints::round_contact(dim, mu, spinning, rolling).with_cohesion(cohesion.unwrap_or(0.0))
        };
        let laws = (round.mu().iter().enumerate().map(contact))
            .chain(std::iter::repeat_n(Law::unilateral(), unilaterals))
            .chain(std::iter::repeat_n(Law::bilateral(), bilaterals))
            .chain(lower.into_iter().zip(upper).map(|(lower, upper)| Law::interval(lower, upper)));
        Cones::from_laws(laws).map_err(|error| self.variables.explain(&error))
    }

    fn dimension(&mut self, spins: bool, rolls: bool) -> Result<usize> {
        let dim = match self.count("dim", self.options.dim)?.unwrap_or(3) {
            // Siconos and FCLIB give a rolling contact's rows as its dimension.
            5 if rolls && !spins => 3,
            5 if !rolls => {
                let error = fault!("5 rows to a contact are rolling friction, which needs mu_r");
                return Err(self.variables.blame("dim", error));
            }
            2 if spins => return Err(self.variables.blame("mu_s", fault!("a contact cannot spin in 2D"))),
            dim => dim,
        };
        Cones::new(dim, Vec::new()).map(|_| dim).map_err(|error| self.variables.explain(&error))
    }

    /// One `mu` for each contact of `size` rows that the `single` other rows leave room for.
    fn sliding(&mut self, mu: Option<PerItem>, size: usize, single: usize, others: &str) -> Result<Vec<f64>> {
        let (sizing, rows) = (self.sizing, self.rows);
        let contacts = rows.checked_sub(single).filter(|rows| rows % size == 0).map(|rows| rows / size);
        let mut mu = match (mu, self.options.mu, contacts) {
            (Some(mu), _, Some(contacts)) if mu.count().is_none_or(|count| count == contacts) => {
                self.spread("mu", mu, contacts, "contacts")?
            }
            (Some(PerItem { values, for_all: false }), ..) => {
                let contacts = values.len();
                if contacts == 0 && single == 0 {
                    let error = fault!("it is empty, but {sizing} has {rows} entries; {ADVICE}");
                    return Err(self.variables.blame("mu", error));
                }
                let needed = (contacts * size).saturating_add(single);
                let error = fault!(
                    "it has {rows} entries, but {contacts} × {size} contact rows (by mu and dim), {others} \
                     make {needed}; {ADVICE}"
                );
                return Err(self.variables.blame(sizing, error));
            }
            (None, Some(mu), Some(contacts)) => vec![mu; contacts],
            (None, None, Some(0)) => Vec::new(),
            (None, None, _) => refuse!("the friction coefficients are missing: add mu, or give --mu"),
            _ => {
                let error =
                    fault!("its {rows} entries are not contacts of {size} rows plus {others}; {ADVICE}");
                return Err(self.variables.blame(sizing, error));
            }
        };
        if let Some(given) = self.options.mu.filter(|given| mu.iter().any(|mu| mu != given)) {
            self.variables.note("mu", &format!("replaced by --mu {given}"));
            mu.fill(given);
        }
        Ok(mu)
    }

    fn coefficients(
        &mut self,
        name: &str,
        given: Option<PerItem>,
        contacts: usize,
    ) -> Result<Option<Vec<f64>>> {
        let Some(given) = given else { return Ok(None) };
        let values = self.spread(name, given, contacts, "contacts")?;
        match values.iter().position(|value| !(value.is_finite() && *value >= 0.0)) {
            Some(at) => {
                let error =
                    fault!("it is {:?} for contact {at}, but must be finite and not negative", values[at]);
                Err(self.variables.blame(name, error))
            }
            None => Ok(Some(values)),
        }
    }

    /// The lower and the upper ends of the intervals. A missing one is infinite.
    fn ends(&mut self, [lower, upper]: [Option<PerItem>; 2], intervals: usize) -> Result<[Vec<f64>; 2]> {
        let mut end = |name, given: Option<PerItem>, open| match given {
            Some(given) => self.spread(name, given, intervals, "intervals"),
            None => Ok(vec![open; intervals]),
        };
        Ok([end("lower", lower, f64::NEG_INFINITY)?, end("upper", upper, f64::INFINITY)?])
    }

    fn each(&mut self, name: &str, count: usize, items: &str) -> Result<Option<Vec<f64>>> {
        self.per_item(name)?.map(|given| self.spread(name, given, count, items)).transpose()
    }

    fn spread(&mut self, name: &str, given: PerItem, count: usize, items: &str) -> Result<Vec<f64>> {
        match given.values.len() {
            found if found == count => Ok(given.values),
            _ if given.for_all => {
                if self.variables.one_value_for_all {
                    self.variables.note(name, &format!("its one value is used for all {count} {items}"));
                }
                Ok(vec![given.values[0]; count])
            }
            found => Err(self
                .variables
                .blame(name, fault!("it has {found} entries, but the problem has {count} {items}"))),
        }
    }

    fn per_item(&mut self, name: &str) -> Result<Option<PerItem>> {
        let longest = limits::longest_side(self.rows);
        let single_for_all = self.variables.one_value_for_all;
        self.variables.take(name, |value| {
            let bare = matches!(value, Value::Number(_));
            let array = value.into_array()?;
            let table = if let Array::Untyped(table) = &array { Some(table) } else { None };
            if let Some(table) = table.filter(|table| table.values.len() == 2) {
                if table.doubtful_commas {
                    refuse!("its comma may be a decimal sign or a separator; write the values with points");
                }
                if table.doubtful_heading && !selection::is_bound(name) {
                    refuse!(
                        "its first line, 0, may be pandas' heading or a value; remove it, or write it as 0.0"
                    );
                }
            }
            let single_for_all = single_for_all && !table.is_some_and(|table| table.doubtful_title);
            let values = array.into_vector(longest)?;
            Ok(PerItem { for_all: bare || single_for_all && values.len() == 1, values })
        })
    }

    /// A count that the file states or the user supplies.
    fn count(&mut self, name: &str, supplied: Option<usize>) -> Result<Option<usize>> {
        let stated = self.variables.take(name, |value| match (value.into_count()?, supplied) {
            (stated, Some(supplied)) if stated != supplied => {
                refuse!("the file gives {stated}, which contradicts --{name} {supplied}")
            }
            (stated, _) => Ok(stated),
        })?;
        Ok(stated.or(supplied))
    }
}

/// Puts contacts first, then unilateral and bilateral rows, if that makes cones that every solver takes.
/// Also gives the old place of each row.
fn sorted_if_plain(cones: Cones) -> (Cones, Vec<usize>) {
    if !cones.is_plain() && cones.intervals() == 0 {
        let (sorted, order) = sorted(&cones);
        if sorted.is_plain() {
            return (sorted, order);
        }
    }
    let order = (0..cones.rows()).collect();
    (cones, order)
}

/// The cones with contacts first and bilateral rows last, and the old place of each row.
pub(crate) fn sorted(cones: &Cones) -> (Cones, Vec<usize>) {
    let mut parts: Vec<_> = cones.constraints().zip(cones.laws()).collect();
    parts.sort_by_key(|((constraint, _), _)| match constraint {
        Constraint::Contact(_) => 0,
        Constraint::Bilateral(_) => 2,
        _ => 1,
    });
    let order = parts.iter().flat_map(|((_, rows), _)| rows.clone()).collect();
    let laws = parts.into_iter().map(|(_, law)| law);
    (Cones::from_laws(laws).expect("valid laws are valid in any order"), order)
}
