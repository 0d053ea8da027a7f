//! From variables to a validated problem.

use ccp_core::{Cones, Friction, Model, Problem, ProblemError};
use sprs::CsMat;

use super::agreement::{self, Agreement};
use super::{Origin, Value, Variables};
use crate::ReadOptions;
use crate::array::{Array, Shape, Wanted, mirror_triangle};
use crate::error::{Error, Result, fault, refuse};
use crate::limits;

type Shaping = fn(Array, Wanted, &mut Vec<String>) -> Result<CsMat<f64>>;

struct Assembly {
    variables: Variables,
    origins: Vec<(String, Origin)>,
    /// The longest side that the stored data backs.
    longest: usize,
    /// The first index of `row column value` text.
    base: usize,
}

impl Variables {
    /// The problem and the notes on how it was read. `model` is the format's default.
    pub(crate) fn into_problem(
        mut self,
        model: Model,
        options: &ReadOptions,
    ) -> Result<(Problem, Vec<String>)> {
        self.check_version()?;
        // A size that does not fit may come from how a file was taken.
        let guesses = self.notes.join("; ");
        self.select()?;
        // M and N have a first diagonal entry, so they tell how the whole folder counts.
        let from_zero = self.arrays().any(|(name, array)| {
            matches!((name, array), ("M" | "N", Array::Untyped(table)) if table.counts_from_zero())
        });
        let mut assembly = Assembly {
            origins: self
                .all
                .iter()
                .map(|variable| (variable.name.clone(), variable.origin.clone()))
                .collect(),
            longest: limits::longest_side(self.stored()),
            base: usize::from(!from_zero),
            variables: self,
        };
        let problem = assembly.problem(options).map_err(|error| error.after(&guesses))?;
        let problem = assembly.describe(problem, model)?;
        Ok((problem, assembly.variables.notes))
    }
}

impl Assembly {
    fn problem(&mut self, options: &ReadOptions) -> Result<Problem> {
        let has = |names: &[&str]| names.iter().all(|name| self.variables.has(name));
        let (factors, global) = (has(&["D", "M"]), has(&["D", "M", "k", "b"]));
        let r = self.vector("r")?;
        let (k, b) = if global { (self.vector("k")?, self.vector("b")?) } else { (None, None) };
        let (sizing, rows) = b.as_ref().map_or(("r", r.as_ref().map_or(0, Vec::len)), |b| ("b", b.len()));
        let cones = self.cones(sizing, rows, options)?;
        let n = self.matrix("N", (rows, rows), Array::into_matrix)?;
        let compliance = self.matrix("compliance", (rows, rows), Array::into_square)?;
        let dynamics = if factors { self.dynamics(rows, k.as_ref().map(Vec::len))? } else { None };
        self.note_leftovers();

        let built = match (dynamics, k.zip(b), n, r) {
            (Some((m, d)), Some((k, b)), n, r) => (Problem::global(m, d, k, b, cones), n, r),
            (Some((m, d)), None, n, Some(r)) => (Problem::factored(m, d, r, cones), n, None),
            (None, _, Some(n), Some(r)) => {
                self.note_untidy(&n, compliance.is_some());
                (Problem::local(n, r, cones), None, None)
            }
            _ => refuse!("expected N and r, or D, M, k and b, or D, M and r"),
        };
        let (problem, given_n, given_r) = built;
        let problem = match compliance {
            Some(compliance) => problem.and_then(|problem| problem.with_compliance(compliance)),
            None => problem,
        };
        let problem = problem.map_err(|error| self.explain(&error))?;
        self.reconcile(problem, given_n, given_r)
    }

    /// M and D. Without k, only M tells the number of degrees of freedom.
    fn dynamics(&mut self, rows: usize, dofs: Option<usize>) -> Result<Option<(CsMat<f64>, CsMat<f64>)>> {
        let mass = self.variables.arrays().find(|(name, _)| *name == "M").map(|(_, array)| array);
        let dofs = match (dofs, mass) {
            (Some(dofs), _) => dofs,
            (None, Some(mass)) => mass.order(self.base).map_err(|error| self.blame("M", error))?,
            (None, None) => 1,
        };
        if dofs > self.longest {
            return Err(self.blame("M", fault!("it declares {dofs} rows, which the data does not back")));
        }
        let mut m = self.matrix("M", (dofs, dofs), Array::into_square)?;
        if let Some(whole) = m.as_ref().and_then(mirror_triangle) {
            self.note("M", "only one triangle is stored; mirrored it");
            m = Some(whole);
        }
        Ok(m.zip(self.matrix("D", (dofs, rows), Array::into_either_way)?))
    }

    /// Checks a redundant N and r against the problem made of D and M.
    fn reconcile(&mut self, problem: Problem, n: Option<CsMat<f64>>, r: Option<Vec<f64>>) -> Result<Problem> {
        if let Some(r) = &r {
            agreement::of_r(&problem, r).map_err(|error| self.blame("r", error))?;
        }
        let Some(n) = n else { return Ok(problem) };
        let agreement = agreement::of_n(&problem, &n).map_err(|error| self.blame("N", error))?;
        if agreement == Agreement::Rounding || problem.is_global() {
            self.note("N", "it agrees with D and M, which are used in its place");
            return Ok(problem);
        }
        self.note("N", "it agrees with D and M to a few digits only, so it is used as given");
        Problem::local(n, problem.r().to_vec(), problem.cones().clone()).map_err(|error| self.explain(&error))
    }

    fn cones(&mut self, sizing: &str, rows: usize, options: &ReadOptions) -> Result<Cones> {
        let dim = self.count("dim", options.dim)?.unwrap_or(3);
        if dim == 5 {
            return Err(self.blame("dim", Error::new(crate::formats::ROLLING_FRICTION)));
        }
        Cones::new(dim, Vec::new()).map_err(|error| self.explain(&error))?;
        let unilaterals = self.count("unilaterals", options.unilaterals)?.unwrap_or(0);
        let bilaterals = self.count("bilaterals", options.bilaterals)?.unwrap_or(0);
        let contact_rows = rows.checked_sub(unilaterals.saturating_add(bilaterals));
        let contacts = contact_rows.filter(|rows| rows % dim == 0).map(|rows| rows / dim);
        let others = format!("{unilaterals} unilateral and {bilaterals} bilateral rows");
        let advice = "if those counts are wrong, give dim, unilaterals or bilaterals";

        let mut mu = match (self.friction_coefficients()?, options.mu, contacts) {
            (Some((mu, _)), _, Some(contacts)) if mu.len() == contacts => mu,
            (Some((mu, true)), _, Some(contacts)) => {
                if self.variables.single_mu_for_all {
                    self.note("mu", &format!("its one value is used for all {contacts} contacts"));
                }
                vec![mu[0]; contacts]
            }
            (Some((mu, false)), ..) => {
                let contacts = mu.len();
                if contacts == 0 && unilaterals == 0 && bilaterals == 0 {
                    return Err(
                        self.blame("mu", fault!("it is empty, but {sizing} has {rows} entries; {advice}"))
                    );
                }
                let needed = (contacts * dim).saturating_add(unilaterals).saturating_add(bilaterals);
                let error = fault!(
                    "it has {rows} entries, but {contacts} × {dim} contact rows (by mu and dim), {others} \
                     make {needed}; {advice}"
                );
                return Err(self.blame(sizing, error));
            }
            (None, Some(mu), Some(contacts)) => vec![mu; contacts],
            (None, None, Some(0)) => Vec::new(),
            (None, None, _) => refuse!("the friction coefficients are missing: add mu, or give --mu"),
            (.., None) => {
                let error =
                    fault!("its {rows} entries are not contacts of {dim} rows plus {others}; {advice}");
                return Err(self.blame(sizing, error));
            }
        };
        if let Some(given) = options.mu.filter(|given| mu.iter().any(|mu| mu != given)) {
            self.note("mu", &format!("replaced by --mu {given}"));
            mu.fill(given);
        }
        let cones = Cones::new(dim, mu).map_err(|error| self.explain(&error))?;
        Ok(cones.with_unilaterals(unilaterals).with_bilaterals(bilaterals))
    }

    /// The file's `mu`, and whether it is one number that may stand for all contacts.
    fn friction_coefficients(&mut self) -> Result<Option<(Vec<f64>, bool)>> {
        let (longest, single_for_all) = (self.longest, self.variables.single_mu_for_all);
        self.variables.take("mu", |value| {
            let bare = matches!(value, Value::Number(_));
            let array = value.into_array()?;
            if matches!(&array, Array::Untyped(table) if table.doubtful_commas && table.values.len() == 2) {
                refuse!("its comma may be a decimal sign or a separator; write the values with points");
            }
            let single_for_all =
                single_for_all && !matches!(&array, Array::Untyped(table) if table.doubtful_title);
            let mu = array.into_vector(longest)?;
            let for_all = bare || single_for_all && mu.len() == 1;
            Ok((mu, for_all))
        })
    }

    fn describe(&mut self, problem: Problem, default_model: Model) -> Result<Problem> {
        let title = self.variables.take("title", Value::into_text).unwrap_or_else(|_| {
            self.note("title", "ignored, since it is not plain text");
            None
        });
        let model = self.variables.take("model", Value::into_choice)?.unwrap_or(default_model);
        let friction: Friction = self.variables.take("friction", Value::into_choice)?.unwrap_or_default();
        let estimate = self.vector("normal_estimate")?;
        let problem = problem.with_title(title.unwrap_or_default()).with_model(model);
        problem.with_friction(friction, estimate.as_deref()).map_err(|error| self.explain(&error))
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

    fn vector(&mut self, name: &str) -> Result<Option<Vec<f64>>> {
        self.variables.take(name, |value| value.into_array()?.into_vector(self.longest))
    }

    fn matrix(&mut self, name: &str, shape: Shape, shaping: Shaping) -> Result<Option<CsMat<f64>>> {
        let (wanted, mut notes) = (Wanted { shape, base: self.base }, Vec::new());
        let matrix = self.variables.take(name, |value| match value.into_array()? {
            array if name != "compliance" && array.is_blank_for(shape) => refuse!("the file is empty"),
            array => shaping(array, wanted, &mut notes),
        })?;
        notes.iter().for_each(|note| self.note(name, note));
        Ok(matrix)
    }

    fn note_leftovers(&mut self) {
        for name in ["D", "M", "k", "b"] {
            if self.variables.has(name) {
                self.note(name, "ignored, since D, M, k and b are not all given");
            }
        }
    }

    fn note_untidy(&mut self, n: &CsMat<f64>, has_compliance: bool) {
        if has_compliance {
            self.note("compliance", "added it to N");
        }
        if crate::array::is_triangular(n) {
            self.note("N", "only one triangle has entries; it is solved as given, not mirrored");
        }
    }

    fn origin(&self, name: &str) -> Option<&Origin> {
        self.origins.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, origin)| origin)
    }

    fn note(&mut self, name: &str, note: &str) {
        let label = self.origin(name).map_or_else(|| name.to_owned(), Origin::label);
        self.variables.notes.push(format!("{label}: {note}"));
    }

    fn blame(&self, name: &str, error: Error) -> Error {
        match self.origin(name) {
            Some(origin) => origin.blame(error),
            None => error.at(name),
        }
    }

    fn explain(&self, error: &ProblemError) -> Error {
        let (field, cause) = (error.field(), error.cause());
        let is_predicate = ["is ", "has ", "overflows "].iter().any(|verb| cause.starts_with(verb));
        self.blame(field, if is_predicate { fault!("it {cause}") } else { Error::new(cause) })
    }
}
