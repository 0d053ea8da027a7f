//! Solution files. Their impulses are in the row order of the problem's file.

use std::path::Path;

use ccp_core::{Friction, Model, Problem, Residual};
use ccp_solvers::Solution;

use crate::error::{Result, fault, refuse};
use crate::formats::{fclib, folder, json};
use crate::named::{Field, Fields, VERSION, Value, Variables, friction_fields};
use crate::source::{self, Content, stem_and_extension};
use crate::text::number::Exact;
use crate::text::{Columns, market};
use crate::write::{encoder, write_encoded};

fn fields<'a>(problem: &Problem, solution: &'a Solution) -> Fields<'a> {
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
        ("impulses", Field::Vector(problem.to_file_order(solution.impulses()).into())),
    ];
    fields.extend(solution.velocities().map(|velocities| ("velocities", Field::Vector(velocities.into()))));
    fields.extend(friction_fields(solution.problem().cones()));
    fields
}

/// The JSON that [`write_solution`] stores. A number that is not finite is `null`.
///
/// # Panics
///
/// If `solution` has another number of rows than `problem`.
pub fn solution_json(problem: &Problem, solution: &Solution) -> String {
    let mut bytes = Vec::new();
    json::write(&mut bytes, &fields(problem, solution)).expect("writing to memory cannot fail");
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Writes a solution of `problem`, whole or not at all.
///
/// A `.mat` or `.npz` file gets the fields of the JSON as variables. A `.mtx`, `.csv` or `.txt` file
/// gets the impulses alone. Any other name gets JSON.
pub fn write_solution(path: impl AsRef<Path>, problem: &Problem, solution: &Solution) -> Result<()> {
    let path = path.as_ref();
    let (found, rows) = (solution.impulses().len(), problem.rows());
    if found != rows {
        return Err(
            fault!("the solution has {found} impulses, but the problem has {rows} rows").in_file(path)
        );
    }
    let impulses = || problem.to_file_order(solution.impulses());
    write_encoded(path, |out| match stem_and_extension(path).1.as_str() {
        "mtx" => market::write_vector(out, &impulses()),
        "csv" | "txt" => impulses().into_iter().try_for_each(|impulse| writeln!(out, "{}", Exact(impulse))),
        other => encoder(other).unwrap_or(json::write)(out, &fields(problem, solution)),
    })
}

/// The impulses of a solution file, and what it says of the problem that they solve.
#[derive(Debug, Clone, PartialEq)]
pub struct StoredSolution {
    impulses: Vec<f64>,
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
/// Takes a JSON, `.mat` or `.npz` file with `impulses`, a FCLIB file with a solution, or a bare
/// vector as a JSON list, text, Matrix Market or `.npy`.
pub fn read_impulses(path: impl AsRef<Path>, problem: &Problem) -> Result<StoredSolution> {
    let path = path.as_ref();
    let read = || interpret(variables(source::load(path)?)?, problem);
    read().map_err(|error| error.in_file(path))
}

fn variables(content: Content) -> Result<Variables> {
    let mut variables = Variables::default();
    let impulses = match content {
        Content::Hdf5(file) if fclib::is_meant(&file)? => Value::vector(fclib::stored_impulses(&file)?),
        Content::Text(text) if text.trim_start().starts_with('[') => Value::vector(json::parse_list(&text)?),
        Content::Text(ref text) if json::is_meant(text) => return Ok(crate::read::variables(content)?.0),
        Content::Text(_) | Content::Npy(_) => {
            Value::Array(folder::read_array(content, Columns::One, &mut variables.notes)?)
        }
        other => return Ok(crate::read::variables(other)?.0),
    };
    variables.offer("impulses", "impulses", |_| Ok(impulses));
    Ok(variables)
}

fn interpret(mut variables: Variables, problem: &Problem) -> Result<StoredSolution> {
    variables.check_version()?;
    let longest = crate::limits::longest_side(variables.stored() + problem.rows());
    let vector = |value: Value, length: usize, unit: &str| {
        let values = value.into_array()?.into_vector(longest)?;
        if values.len() != length {
            refuse!("it has {} entries, but the problem has {length} {unit}", values.len());
        }
        match values.iter().position(|value| !value.is_finite()) {
            Some(entry) => refuse!("entry {entry} is {}, not a finite number", values[entry]),
            None => Ok(values),
        }
    };
    let Some(impulses) = variables.take("impulses", |value| vector(value, problem.rows(), "rows"))? else {
        refuse!("expected a solution with \"impulses\"");
    };
    let contacts = problem.cones().contacts();
    Ok(StoredSolution {
        impulses: problem.to_problem_order(&impulses),
        model: variables.take("model", Value::into_choice)?,
        residual_kind: variables.take("residual_kind", Value::into_choice)?,
        friction: variables.take("friction", Value::into_choice)?,
        normal_estimate: variables.take("normal_estimate", |value| vector(value, contacts, "contacts"))?,
        notes: variables.notes,
    })
}
