//! Solution files. Their impulses are in the row order of the problem's file.

use std::path::{Path, PathBuf};

use ccp_core::{Constraint, Friction, Model, Problem, Residual, Solution};

use crate::error::{Result, fault, refuse};
use crate::formats::{fclib, json, market, single};
use crate::named::{Field, Fields, Value, Variables, friction_fields};
use crate::options::ReadOptions;
use crate::source::{self, Content, stem_and_extension};
use crate::text::Columns;
use crate::text::number::Exact;
use crate::write::{encoder, write_encoded};

/// The version of our solution files.
const VERSION: usize = 1;

fn fields<'a>(problem: &Problem, solution: &'a Solution, read_with: &ReadOptions) -> Fields<'a> {
    let mut fields = vec![
        ("version", Field::Count(VERSION)),
        ("status", Field::Text(solution.status().name().to_owned())),
        ("solver", Field::Text(solution.solver().to_owned())),
        ("model", Field::Text(solution.model().to_string())),
        ("iterations", Field::Count(solution.iterations())),
        ("residual", Field::Number(solution.residual())),
        ("residual_kind", Field::Text(solution.residual_kind().to_string())),
        ("objective", Field::Number(solution.objective())),
        ("seconds", Field::Number(solution.seconds())),
    ];
    let counts = [("products", solution.products()), ("factorizations", solution.factorizations())];
    fields.extend(counts.into_iter().filter_map(|(name, count)| Some((name, Field::Count(count?)))));
    fields.extend(solution.adapter().map(|name| ("adapter", Field::Text(name.to_owned()))));
    let flags = Some(read_with.flags()).filter(|flags| !flags.is_empty());
    fields.extend(flags.map(|flags| ("read_flags", Field::Text(flags))));
    let conflict = solution.certificate().into_iter().flat_map(|certificate| certificate.conflict());
    let lists =
        [("notes", solution.notes().to_vec()), ("conflict", conflict.map(ToString::to_string).collect())];
    fields.extend(
        lists.into_iter().filter(|list| !list.1.is_empty()).map(|list| (list.0, Field::Lines(list.1))),
    );

    fields.push(("impulses", Field::Vector(problem.to_file_order(solution.impulses()).into())));
    fields.extend(solution.velocities().map(|velocities| ("velocities", Field::Vector(velocities.into()))));
    fields.extend(friction_fields(solution.problem().cones()));
    // The cone goes without saying, unless it replaced the problem's own set.
    if solution.friction() == Friction::Cone && problem.cones().friction() != Friction::Cone {
        fields.push(("friction", Field::Text(Friction::Cone.to_string())));
    }
    fields
}

/// The JSON that [`write_solution`] stores. A number that is not finite is `null`.
///
/// # Panics
///
/// If `solution` has another number of rows than `problem`.
pub fn solution_json(problem: &Problem, solution: &Solution, read_with: &ReadOptions) -> String {
    let mut bytes = Vec::new();
    json::write(&mut bytes, &fields(problem, solution, read_with)).expect("writing to memory cannot fail");
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Writes a solution of `problem`, whole or not at all.
///
/// A `.mat` or `.npz` file gets the fields of the JSON as variables. A `.mtx`, `.csv` or `.txt` file
/// gets the impulses alone. Any other name gets JSON.
///
/// The file remembers the options that the problem was read with. One that holds the impulses alone
/// cannot, and the returned notes then say what it has lost.
pub fn write_solution(
    path: impl AsRef<Path>,
    problem: &Problem,
    solution: &Solution,
    read_with: &ReadOptions,
) -> Result<Vec<String>> {
    let path = path.as_ref();
    let (found, rows) = (solution.impulses().len(), problem.rows());
    if found != rows {
        return Err(
            fault!("the solution has {found} impulses, but the problem has {rows} rows").in_file(path)
        );
    }
    let impulses = || problem.to_file_order(solution.impulses());
    match stem_and_extension(path).1.as_str() {
        "mtx" => write_encoded(path, |out| market::write_vector(out, &impulses()))?,
        "csv" | "txt" => write_encoded(path, |out| {
            impulses().into_iter().try_for_each(|impulse| writeln!(out, "{}", Exact(impulse)))
        })?,
        other => {
            let (encode, fields) =
                (encoder(other).unwrap_or(json::write), fields(problem, solution, read_with));
            return write_encoded(path, |out| encode(out, &fields)).map(|()| Vec::new());
        }
    }
    let lost = flags_to_repeat(problem, solution, read_with);
    let note = || format!("{} holds the impulses alone, so give `ccp check` {lost} again", path.display());
    Ok(Vec::from_iter((!lost.is_empty()).then(note)))
}

/// The flags that make the problem that was solved out of its file, and judge it by the same residual.
fn flags_to_repeat(problem: &Problem, solution: &Solution, read_with: &ReadOptions) -> String {
    let (model, friction, residual) = (solution.model(), solution.friction(), solution.residual_kind());
    let flags = [
        Some(read_with.flags()).filter(|flags| !flags.is_empty()),
        (model != problem.model()).then(|| format!("--model {model}")),
        (friction != problem.cones().friction()).then(|| format!("--friction {friction}")),
        (solution.normal_estimate().is_some()
            && solution.normal_estimate() != problem.cones().normal_estimate())
        .then(|| "(with any --normal-estimate)".to_owned()),
        (residual != Residual::default()).then(|| format!("--residual {residual}")),
    ];
    flags.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// The impulses of a solution file, and what it says of the problem that they solve.
#[derive(Debug, Clone, PartialEq)]
pub struct StoredSolution {
    impulses: Vec<f64>,
    velocities: Option<Vec<f64>>,
    model: Option<Model>,
    residual_kind: Option<Residual>,
    friction: Option<Friction>,
    normal_estimate: Option<Vec<f64>>,
    notes: Vec<String>,
}

impl StoredSolution {
    /// One finite impulse per row, in the problem's own order.
    pub fn impulses(&self) -> &[f64] {
        &self.impulses
    }

    /// The body velocities, if the file has one for each degree of freedom of a global problem.
    pub fn velocities(&self) -> Option<&[f64]> {
        self.velocities.as_deref()
    }

    /// The model, if the file names one.
    pub fn model(&self) -> Option<Model> {
        self.model
    }

    /// The kind of residual, if the file names one.
    pub fn residual_kind(&self) -> Option<Residual> {
        self.residual_kind
    }

    /// The friction set, if the file names one.
    pub fn friction(&self) -> Option<Friction> {
        self.friction
    }

    /// Each contact's normal estimate, if the friction set has fixed bounds.
    pub fn normal_estimate(&self) -> Option<&[f64]> {
        self.normal_estimate.as_deref()
    }

    /// Whatever the reader had to interpret.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }
}

/// Reads impulses for `problem`, to check them or to start from them.
///
/// Takes a JSON, `.mat` or `.npz` file with `impulses`, a FCLIB file with a solution or a guess, or a bare
/// vector as a JSON list, text, Matrix Market or `.npy`.
pub fn read_impulses(path: impl AsRef<Path>, problem: &Problem) -> Result<StoredSolution> {
    SolutionFile::open(path)?.for_problem(problem)
}

/// A solution file that is open before its problem is, since it says how to read that.
pub struct SolutionFile {
    path: PathBuf,
    variables: Variables,
    read_with: ReadOptions,
    /// FCLIB's order is the problem's own, whatever order its solutions are shown in.
    is_fclib: bool,
}

impl std::fmt::Debug for SolutionFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("SolutionFile").field(&self.path).finish()
    }
}

impl SolutionFile {
    /// Reads any file that [`read_impulses`] takes.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let open = || {
            let content = source::load(path)?;
            let is_fclib = matches!(&content, Content::Hdf5(file) if fclib::is_meant(file)?);
            let mut variables = variables(content)?;
            if let Some(version) =
                variables.take("version", Value::into_count)?.filter(|&found| found > VERSION)
            {
                refuse!(
                    "it has version {version}, but this release reads solutions up to version {VERSION}; update ccp"
                );
            }
            let read_with =
                variables.take("read_flags", |value| ReadOptions::from_flags(&value.into_text()?))?;
            Ok(Self { path: path.to_owned(), variables, read_with: read_with.unwrap_or_default(), is_fclib })
        };
        open().map_err(|error| error.in_file(path))
    }

    /// The options that its problem was read with.
    pub fn read_options(&self) -> &ReadOptions {
        &self.read_with
    }

    /// Its impulses and what it says of them, checked against `problem`.
    pub fn for_problem(self, problem: &Problem) -> Result<StoredSolution> {
        interpret(self.variables, problem, self.is_fclib).map_err(|error| error.in_file(&self.path))
    }

    /// A normal impulse for each contact of `problem`, from a list of them or from a solution.
    pub fn normal_impulses(mut self, problem: &Problem) -> Result<Vec<f64>> {
        let (contacts, rows) = (problem.cones().contacts(), problem.rows());
        let longest = crate::limits::longest_side(self.variables.stored() + rows);
        let normals = |value: Value| match finite_vector(value, longest)? {
            values if values.len() == contacts && contacts != rows => Ok(values),
            values if values.len() == rows => {
                let impulses = if self.is_fclib { values } else { problem.to_problem_order(&values) };
                let of_contacts =
                    problem.cones().constraints().filter(|each| matches!(each.0, Constraint::Contact(_)));
                Ok(of_contacts.map(|(_, rows)| impulses[rows.start].max(0.0)).collect())
            }
            values => refuse!(
                "it has {} entries, but must have {contacts}, one per contact, or the {rows} of a solution",
                values.len()
            ),
        };
        take_impulses(&mut self.variables, normals).map_err(|error| error.in_file(&self.path))
    }
}

fn variables(content: Content) -> Result<Variables> {
    let mut variables = Variables::default();
    let impulses = match content {
        Content::Hdf5(file) if fclib::is_meant(&file)? => {
            Value::vector(fclib::stored_impulses(&file, &mut variables.notes)?)
        }
        Content::Text(text) if text.trim_start().starts_with('[') => Value::vector(json::parse_list(&text)?),
        Content::Text(ref text) if json::is_meant(text) => return Ok(crate::read::variables(content)?.0),
        Content::Text(_) | Content::Npy(_) => {
            Value::Array(single::read_array(content, Columns::One, &mut variables.notes)?)
        }
        other => return Ok(crate::read::variables(other)?.0),
    };
    variables.offer("impulses", "impulses", |_| Ok(impulses));
    Ok(variables)
}

fn finite_vector(value: Value, longest: usize) -> Result<Vec<f64>> {
    let values = value.into_array()?.into_vector(longest)?;
    match values.iter().position(|value| !value.is_finite()) {
        Some(entry) => refuse!("entry {entry} is {}, not a finite number", values[entry]),
        None => Ok(values),
    }
}

fn take_impulses(
    variables: &mut Variables,
    convert: impl FnOnce(Value) -> Result<Vec<f64>>,
) -> Result<Vec<f64>> {
    variables.take("impulses", convert)?.ok_or_else(|| fault!("expected a solution with \"impulses\""))
}

fn interpret(mut variables: Variables, problem: &Problem, is_fclib: bool) -> Result<StoredSolution> {
    let longest = crate::limits::longest_side(variables.stored() + problem.rows());
    let vector = |value: Value, length: usize, unit: &str| match finite_vector(value, longest)? {
        values if values.len() == length => Ok(values),
        values => refuse!("it has {} entries, but the problem has {length} {unit}", values.len()),
    };
    let impulses = take_impulses(&mut variables, |value| vector(value, problem.rows(), "rows"))?;
    let contacts = problem.cones().contacts();
    // Other programs store the constraints' velocities under this name, and a failed solve has none.
    let velocities = variables.take("velocities", |value| finite_vector(value, longest)).ok().flatten();
    Ok(StoredSolution {
        velocities: velocities.filter(|velocities| problem.k().is_some_and(|k| k.len() == velocities.len())),
        impulses: if is_fclib { impulses } else { problem.to_problem_order(&impulses) },
        model: variables.take("model", Value::into_choice)?,
        residual_kind: variables.take("residual_kind", Value::into_choice)?,
        friction: variables.take("friction", Value::into_choice)?,
        normal_estimate: variables.take("normal_estimate", |value| vector(value, contacts, "contacts"))?,
        notes: variables.notes,
    })
}
