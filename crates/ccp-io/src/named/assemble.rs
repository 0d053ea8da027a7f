//! From variables to a validated problem.

use ccp_core::{Cones, Friction, Model, Problem, is_triangular, mirrored};
use sprs::CsMat;

use super::agreement::{self, Agreement};
use super::rows::Rows;
use super::{Value, Variables, doubts};
use crate::array::{Array, Conventions, Shape, Wanted};
use crate::error::{Error, Result, fault, refuse};
use crate::loaded::{Format, Loaded};
use crate::options::ReadOptions;
use crate::{limits, reorder};

type Shaping = fn(Array, Wanted, &mut Vec<String>) -> Result<CsMat<f64>>;

struct Assembly<'a> {
    variables: Variables,
    options: &'a ReadOptions,
    format: Format,
    /// Whether a person or an unknown program chose the arrays' order and orientation.
    has_free_layout: bool,
    /// Whether a release of ccp wrote the file. Each has written N and the compliance whole.
    written_by_us: bool,
    /// What the user or else the file says of triangles.
    mirror: Option<bool>,
    /// The vectors that give the numbers of rows and of degrees of freedom.
    sizing: [&'static str; 2],
    /// The longest side that the stored data backs.
    longest: usize,
    conventions: Conventions,
}

/// The rows of the cones, in the two orders that are not their own.
struct Order {
    /// Where the file's arrays hold each row.
    stored: Vec<usize>,
    /// Where solutions hold it.
    shown: Vec<usize>,
    /// Whether the normal rows are taken to come last, if neither the file nor the user has said.
    assumed_last: Option<bool>,
}

impl Variables {
    /// The problem, and the notes on how it was read.
    pub(crate) fn into_problem(mut self, format: Format, options: &ReadOptions) -> Result<Loaded> {
        let written_by_us = ["version", "title", "model"].iter().all(|name| self.has(name))
            && ["unilaterals", "constraints", "row_kind"].iter().any(|name| self.has(name));
        self.take("version", |value| super::check_version(value.into_count()?))?;
        // A size that does not fit may come from how a file was taken.
        let guesses =
            self.notes.iter().cloned().chain(self.doubtful_headings()).collect::<Vec<_>>().join("; ");
        self.select()?;
        let base = self.take("index_base", |value| match value.into_count()? {
            base @ (0 | 1) => Ok(base),
            _ => refuse!("expected 0 or 1"),
        })?;
        let mirror = options.mirror.or(self.take("mirror", Value::into_flag)?);
        let mut assembly = Assembly {
            written_by_us,
            mirror,
            sizing: ["r", "M"],
            options,
            format,
            has_free_layout: !written_by_us && !format.is_foreign(),
            longest: limits::longest_side(self.stored()),
            conventions: Conventions::stating(base),
            variables: self,
        };
        let (problem, order) = assembly.problem().map_err(|error| error.after(&guesses))?;
        let problem = assembly.describe(problem)?;
        if let Some(last) = order.assumed_last.filter(|_| assembly.has_free_layout) {
            assembly.variables.notes.extend(doubts::about_normals(&problem, last)?);
        }
        let stored_impulses = assembly.stored_impulses(&problem, &order)?;
        let problem = assembly.with_given_mu(problem)?.with_file_rows(order.shown).map_err(Error::new)?;
        let problem = assembly.variables.with_sites(problem);
        Ok(Loaded { problem, format, notes: assembly.variables.notes, stored_impulses })
    }

    fn doubtful_headings(&self) -> impl Iterator<Item = String> {
        let headed =
            self.arrays().filter(|(_, array)| matches!(array, Array::Untyped(t) if t.doubtful_heading));
        headed.map(|(name, _)| {
            format!("if the first line of {} is pandas' heading, save it with header=False", self.label(name))
        })
    }
}

impl Assembly<'_> {
    fn problem(&mut self) -> Result<(Problem, Order)> {
        let has = |names: &[&str]| names.iter().all(|name| self.variables.has(name));
        let (factors, global) = (has(&["D", "M"]), has(&["D", "M", "k", "b"]));
        let r = self.vector("r")?;
        let (k, b) = if global { (self.vector("k")?, self.vector("b")?) } else { (None, None) };
        let (sizing, rows) = b.as_ref().map_or(("r", r.as_ref().map_or(0, Vec::len)), |b| ("b", b.len()));
        if let Some(r) = r.as_ref().filter(|r| r.len() != rows) {
            return Err(self.variables.blame("r", fault!("it has {} entries, but b has {rows}", r.len())));
        }
        self.sizing = [sizing, if global { "k" } else { "M" }];
        let (cones, order) = self.rows(sizing, rows)?;
        self.variables.pass_over(rows)?;
        let dofs = if factors { Some(self.degrees_of_freedom(k.as_deref())?) } else { None };
        self.learn_conventions(rows, dofs);

        let (stored, square) = (order.stored.as_slice(), (rows, rows));
        let n = self.square("N", square, Array::into_matrix)?.map(|n| reorder::rows_and_columns(n, stored));
        let compliance = self.compliance(square)?.map(|c| reorder::rows_and_columns(c, stored));
        let dynamics = dofs.map(|dofs| self.dynamics(dofs, rows)).transpose()?.flatten();
        let dynamics = dynamics.map(|(m, d)| (m, reorder::columns(d, stored)));
        let [r, b] = [r, b].map(|vector| vector.map(|vector| reorder::values(&vector, stored)));
        self.note_leftovers();

        let built = match (dynamics, k.zip(b), n, r) {
            (Some((m, d)), Some((k, b)), n, r) => (Problem::global(m, d, k, b, cones), n, r),
            (Some((m, d)), None, n, Some(r)) => (Problem::factored(m, d, r, cones), n, None),
            (None, _, Some(n), Some(r)) => {
                if compliance.is_some() {
                    self.variables.note("compliance", "added it to N");
                }
                (Problem::local(n, r, cones), None, None)
            }
            _ => refuse!("expected N and r, or D, M, k and b, or D, M and r"),
        };
        let (problem, given_n, given_r) = built;
        let problem = match compliance {
            Some(compliance) => problem.and_then(|problem| problem.with_compliance(compliance)),
            None => problem,
        };
        let renumbered =
            if stored.is_sorted() { "" } else { "rows are counted with contacts and normals first" };
        let problem = problem.map_err(|error| self.variables.explain(&error).after(renumbered))?;
        Ok((self.reconcile(problem, given_n, given_r)?, order))
    }

    fn rows(&mut self, sizing: &'static str, rows: usize) -> Result<(Cones, Order)> {
        let (cones, mut stored) =
            Rows { variables: &mut self.variables, options: self.options, sizing, rows }.arrange()?;
        if let Some(places) = self.variables.row_places.take() {
            stored = reorder::values(&places, &stored);
        }
        let stated = self.variables.take("normal_last", Value::into_flag)?;
        let (stated, asked) =
            (stated.or(self.format.is_foreign().then_some(false)), self.options.normal_last);
        let assumed_last = (stated.is_none() && !asked && !self.options.normal_first)
            .then_some(self.variables.has_robotics_names);
        let is_last = stated.or(assumed_last).unwrap_or(asked);
        let mut shown = stored.clone();
        if asked || is_last {
            reorder::put_normals_last(&cones, &mut shown);
        }
        if is_last {
            stored.clone_from(&shown);
        }
        let note = match (is_last, assumed_last) {
            (false, _) if asked => Some(
                "this file's normal rows come first, so --normal-last applies only to solutions and to what is written",
            ),
            (true, _) if self.options.normal_first => {
                Some("the file says that its normal rows come last, so --normal-first is ignored")
            }
            (true, Some(_)) => Some(
                "the names are Pinocchio's and ContactBench's, so each contact's normal row is its last \
                 (--normal-first says otherwise)",
            ),
            _ => None,
        };
        self.variables.notes.extend(note.map(str::to_owned));
        Ok((cones, Order { stored, shown, assumed_last }))
    }

    /// The simulator's own answer in the problem's order, once it has been held against the problem.
    fn stored_impulses(&mut self, problem: &Problem, order: &Order) -> Result<Option<Vec<f64>>> {
        let Variables { answer, notes, laws_assumed, .. } = &mut self.variables;
        let Some(answer) = answer.take() else { return Ok(None) };
        if answer.len() != problem.rows() {
            notes.push("ignored the stored solution, which does not fit the problem".to_owned());
            return Ok(None);
        }
        let answer = reorder::values(&answer, &order.stored);
        notes.extend(doubts::about_answer(problem, &answer, *laws_assumed)?);
        Ok(Some(answer))
    }

    /// Without k, only M tells.
    fn degrees_of_freedom(&self, k: Option<&[f64]>) -> Result<usize> {
        let dofs = match (k, self.variables.array("M")) {
            (Some(k), _) => k.len(),
            (None, Some(mass)) => mass.order().map_err(|error| self.variables.blame("M", error))?,
            (None, None) => 1,
        };
        if dofs > self.longest {
            return Err(self
                .variables
                .blame("M", fault!("it declares {dofs} rows, which the data does not back")));
        }
        Ok(dofs)
    }

    fn learn_conventions(&mut self, rows: usize, dofs: Option<usize>) {
        for (name, array) in self.variables.arrays() {
            match (name, dofs) {
                ("N" | "compliance", _) => self.conventions.learn(array, &[(rows, rows)]),
                ("M", Some(dofs)) => self.conventions.learn(array, &[(dofs, dofs)]),
                ("D", Some(dofs)) => self.conventions.learn(array, &[(dofs, rows), (rows, dofs)]),
                _ => {}
            }
        }
    }

    fn compliance(&mut self, shape: Shape) -> Result<Option<CsMat<f64>>> {
        let array = self.variables.array("compliance");
        if shape == (3, 3) && array.is_some_and(|array| self.conventions.could_be_one_entry(array)) {
            let error = fault!(
                "its one line could be a diagonal or `row column value`; write the diagonal as a column"
            );
            return Err(self.variables.blame("compliance", error));
        }
        if array.is_some_and(|array| array.is_blank_for(shape)) {
            self.variables.note("compliance", "the file is empty; took it as zero");
        }
        self.square("compliance", shape, Array::into_square)
    }

    /// N, M or the compliance, of which the file may hold one triangle.
    fn square(&mut self, name: &'static str, shape: Shape, shaping: Shaping) -> Result<Option<CsMat<f64>>> {
        let Some(stored) = self.matrix(name, shape, shaping)? else { return Ok(None) };
        // Siconos's text marks half a matrix as such, and Chrono writes all of it.
        let is_whole =
            matches!(self.format, Format::Siconos | Format::Chrono) || self.written_by_us && name != "M";
        let marked = self.variables.halves.iter().find(|half| half.0 == name).map(|half| half.1);
        let said = self.mirror.or(marked);
        let whole = mirrored(name, &stored, said.or(is_whole.then_some(false))).map_err(|_| {
            let error = fault!(
                "it has entries in one triangle only; give --mirror true if that is half of a symmetric matrix, \
                 or --mirror false if it is all"
            );
            self.variables.blame(name, error)
        })?;
        if said.is_none() && whole.is_some() {
            self.variables
                .note(name, "only one triangle is stored; mirrored it (--mirror false keeps it as given)");
        } else if said.is_none() && is_whole && is_triangular(&stored) {
            self.variables.note(name, "it is triangular, and stored as whole (--mirror true mirrors it)");
        }
        Ok(Some(whole.unwrap_or(stored)))
    }

    /// M and D.
    fn dynamics(&mut self, dofs: usize, rows: usize) -> Result<Option<(CsMat<f64>, CsMat<f64>)>> {
        let m = self.square("M", (dofs, dofs), Array::into_square)?;
        let d = self.matrix("D", (dofs, rows), Array::into_either_way)?;
        let is_asymmetric =
            |d: &CsMat<f64>| d.iter().any(|(value, (i, j))| value != d.get(j, i).unwrap_or(&0.0));
        if let Some(d) = d.as_ref().filter(|d| self.has_free_layout && dofs == rows && is_asymmetric(d)) {
            doubts::about_square_d(d).map_err(|error| self.variables.blame("D", error))?;
            self.variables.note(
                "D",
                "it is square; took a row for each degree of freedom and a column for each constraint row. If it \
                 is the Jacobian, save its transpose",
            );
        }
        Ok(m.zip(d))
    }

    /// Checks a redundant N and r against the problem made of D and M.
    fn reconcile(&mut self, problem: Problem, n: Option<CsMat<f64>>, r: Option<Vec<f64>>) -> Result<Problem> {
        let variables = &mut self.variables;
        if let Some(r) = &r {
            agreement::of_r(&problem, r).map_err(|error| variables.blame("r", error))?;
        }
        let Some(n) = n else { return Ok(problem) };
        let agreement = agreement::of_n(&problem, &n).map_err(|error| variables.blame("N", error))?;
        if agreement == Agreement::Rounding || problem.is_global() {
            variables.note("N", "it agrees with D and M, which are used in its place");
            return Ok(problem);
        }
        variables.note("N", "it agrees with D and M to a few digits only, so it is used as given");
        Problem::local(n, problem.r().to_vec(), problem.cones().clone())
            .map_err(|error| variables.explain(&error))
    }

    /// Applies `--mu` to listed laws. The simple names have taken it in already.
    fn with_given_mu(&mut self, problem: Problem) -> Result<Problem> {
        let cones = problem.cones();
        let may_differ = |given: &f64| !cones.is_plain() || cones.mu().iter().any(|mu| mu != given);
        let Some(given) = self.options.mu.filter(may_differ) else { return Ok(problem) };
        let changed =
            problem.replace().mu(&[given]).build().map_err(|error| self.variables.explain(&error))?;
        if changed.cones() != cones {
            self.variables
                .notes
                .push(format!("the coefficients of sliding friction are replaced by --mu {given}"));
        }
        Ok(changed)
    }

    fn describe(&mut self, problem: Problem) -> Result<Problem> {
        let title = self.variables.take("title", Value::into_text).unwrap_or_else(|_| {
            self.variables.note("title", "ignored, since it is not plain text");
            None
        });
        let usual = if matches!(self.format, Format::Fclib | Format::Siconos) {
            Model::Coulomb
        } else {
            Model::Relaxed
        };
        let model = self.variables.take("model", Value::into_choice)?.unwrap_or(usual);
        let friction: Friction = self.variables.take("friction", Value::into_choice)?.unwrap_or_default();
        let estimate = self.vector("normal_estimate")?;
        let problem = problem.with_title(title.unwrap_or_default()).with_model(model);
        problem.with_friction(friction, estimate.as_deref()).map_err(|error| self.variables.explain(&error))
    }

    fn vector(&mut self, name: &str) -> Result<Option<Vec<f64>>> {
        self.variables.take(name, |value| value.into_array()?.into_vector(self.longest))
    }

    fn matrix(&mut self, name: &str, shape: Shape, shaping: Shaping) -> Result<Option<CsMat<f64>>> {
        let (wanted, mut notes) = (Wanted { shape, conventions: self.conventions }, Vec::new());
        let [of_rows, of_dofs] = self.sizing;
        let sizing = match name {
            "M" => vec![(of_dofs, shape.0)],
            "D" => vec![(of_dofs, shape.0), (of_rows, shape.1)],
            _ => vec![(of_rows, shape.0)],
        };
        let has_entries = self.variables.array(name).is_some_and(|array| array.has_entries());
        if let Some((empty, _)) = sizing.iter().find(|(_, size)| *size == 0 && has_entries) {
            let error = fault!("it is empty, but {} is not", self.variables.label(name));
            return Err(self.variables.blame(empty, error));
        }
        let sizes = sizing.iter().map(|(name, size)| format!("{size} from {}", self.variables.label(name)));
        let sizes = format!("the size is {}", sizes.collect::<Vec<_>>().join(" and "));
        let matrix = self.variables.take(name, |value| match value.into_array()? {
            array if name != "compliance" && array.is_blank_for(shape) => refuse!("the file is empty"),
            array => shaping(array, wanted, &mut notes).map_err(|error| error.after(&sizes)),
        })?;
        notes.iter().for_each(|note| self.variables.note(name, note));
        Ok(matrix)
    }

    fn note_leftovers(&mut self) {
        for name in ["D", "M", "k", "b"] {
            if self.variables.has(name) {
                self.variables.note(name, "ignored, since D, M, k and b are not all given");
            }
        }
    }
}
