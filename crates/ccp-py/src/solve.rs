//! One solve, and a comparison.

use std::path::PathBuf;

use ccp_bench::plot::{Axis, Figure, Print, Series};
use ccp_bench::report::Table;
use ccp_bench::{Compare, External, OutputFolder, fastest_solve};
use ccp_io::ReadOptions;
use ccp_solvers::{Options, Record, Registry, Solution, SolveSpec};
use numpy::ToPyArray;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::caller::released;
use crate::errors::{from_bench, from_io, from_solve, invalid, named};
use crate::own::OwnSolvers;
use crate::problem::{Problem, Vector, values};

/// What the work gave, and the exception that interrupted it.
pub type Interruptible<T> = PyResult<(T, Option<Py<PyAny>>)>;

#[pyclass(frozen, module = "ccp._core")]
#[derive(Default)]
pub struct Workspace(ccp_solvers::Workspace);

#[pymethods]
impl Workspace {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn reuses(&self) -> usize {
        self.0.reuses()
    }
}

pub fn parse_spec(json: &str) -> PyResult<SolveSpec> {
    serde_json::from_str(json).map_err(invalid)
}

/// The bytes of an amount such as `4G`.
#[pyfunction]
pub fn parse_bytes(text: &str) -> PyResult<u64> {
    ccp_bench::suite::parse_bytes(text).map_err(from_bench)
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Settings<'py> {
    /// The JSON of a [`SolveSpec`].
    spec: String,
    normal_estimate: Option<Vector<'py>>,
    warm_start: Option<Vector<'py>>,
    repeat: usize,
    workspace: Option<Bound<'py, Workspace>>,
    /// The file that the problem came from, and the JSON of the options that it was read with.
    path: Option<PathBuf>,
    read_with: String,
}

impl Settings<'_> {
    /// The files that no output may replace.
    fn inputs(&self, own: &OwnSolvers) -> PyResult<Vec<PathBuf>> {
        Ok(own.externals()?.iter().flat_map(External::files).chain(self.path.clone()).collect())
    }

    fn read_options(&self) -> PyResult<ReadOptions> {
        serde_json::from_str(&self.read_with).map_err(invalid)
    }

    fn options(&self) -> PyResult<Options> {
        let mut options = parse_spec(&self.spec)?.options().map_err(invalid)?;
        options.normal_estimate = self.normal_estimate.as_ref().map(values);
        options.warm_start = self.warm_start.as_ref().map(values);
        Ok(match &self.workspace {
            Some(workspace) => options.workspace(workspace.get().0.clone()),
            None => options,
        })
    }
}

/// The fields of the Python class `Solution`, with the impulses in the file's order.
pub fn fields<'py>(py: Python<'py>, solution: &Solution, read_flags: &str) -> PyResult<Bound<'py, PyDict>> {
    let record = |r: &Record| {
        let changes = r.active_set_changes.map_or(f64::NAN, |changes| changes as f64);
        (
            r.iteration,
            r.seconds,
            r.residual,
            r.objective,
            r.velocity_error.unwrap_or(f64::NAN),
            changes,
            r.stage,
            r.work.map_or(f64::NAN, |work| work.products as f64),
            r.work.map_or(f64::NAN, |work| work.factorizations as f64),
        )
    };
    let conflict = solution.certificate().into_iter().flat_map(|certificate| certificate.conflict());
    let fields = PyDict::new(py);
    fields.set_item(intern!(py, "status"), solution.status().name())?;
    fields.set_item(intern!(py, "solver"), solution.solver())?;
    fields.set_item(intern!(py, "model"), solution.model().name())?;
    fields.set_item(intern!(py, "friction"), solution.friction().to_string())?;
    fields.set_item(
        intern!(py, "normal_estimate"),
        solution.normal_estimate().map(|estimate| estimate.to_pyarray(py)),
    )?;
    fields.set_item(intern!(py, "iterations"), solution.iterations())?;
    fields.set_item(intern!(py, "products"), solution.products())?;
    fields.set_item(intern!(py, "factorizations"), solution.factorizations())?;
    fields.set_item(intern!(py, "residual"), solution.residual())?;
    fields.set_item(intern!(py, "residual_kind"), solution.residual_kind().name())?;
    fields.set_item(intern!(py, "objective"), solution.objective())?;
    fields.set_item(intern!(py, "seconds"), solution.seconds())?;
    fields.set_item(
        intern!(py, "impulses"),
        solution.problem().to_file_order(solution.impulses()).to_pyarray(py),
    )?;
    fields.set_item(
        intern!(py, "velocities"),
        solution.velocities().map(|velocities| velocities.to_pyarray(py)),
    )?;
    fields.set_item(intern!(py, "history"), solution.history().iter().map(record).collect::<Vec<_>>())?;
    fields.set_item(intern!(py, "conflict"), conflict.map(ToString::to_string).collect::<Vec<_>>())?;
    fields.set_item(intern!(py, "adapter"), solution.adapter())?;
    fields.set_item(intern!(py, "notes"), solution.notes())?;
    fields.set_item(intern!(py, "read_flags"), read_flags)?;
    Ok(fields)
}

/// The solution, and the writer's notes.
#[pyfunction]
pub fn solve<'py>(
    py: Python<'py>,
    problem: &Problem,
    solver: &str,
    own: OwnSolvers,
    settings: Settings,
    history: bool,
    out: Option<PathBuf>,
) -> Interruptible<(Bound<'py, PyDict>, Vec<String>)> {
    let (options, repeat) = (settings.options()?.history(history), settings.repeat);
    let (inputs, read_with) = (settings.inputs(&own)?, settings.read_options()?);
    let ending = released(py, |caller| {
        let solver = own.registry(caller)?.parse(solver).map_err(from_solve)?;
        out.iter().try_for_each(|out| ccp_io::check_output_file(out, &inputs)).map_err(from_io)?;
        let solution = fastest_solve(&*solver, &problem.0, &options.cancel(caller.cancel.clone()), repeat)
            .map_err(from_solve)?;
        let written = out.map(|out| ccp_io::write_solution(out, &problem.0, &solution, &read_with));
        PyResult::Ok((solution, written.transpose().map_err(from_io)?.unwrap_or_default()))
    })?;
    if ending.value.is_err()
        && let Some(raised) = ending.raised
    {
        // The user's own exception, with its traceback, says more than our summary of it.
        return Err(raised);
    }
    let (made, interruption) = ending.split(py);
    let (solution, notes) = made?;
    Ok(((fields(py, &solution, &read_with.flags())?, notes), interruption))
}

/// A figure as SVG and as PDF.
type Picture = (String, Vec<u8>);
/// What a comparison and a suite show: a table as text and as HTML, notes, named pictures, and the table as LaTeX.
pub type Display = (String, String, Vec<String>, Vec<(String, String, Vec<u8>)>, String);

pub fn display(tables: &[Table], notes: Vec<String>, figures: Vec<(String, Figure)>) -> Display {
    let joined = |show: fn(&Table) -> String| tables.iter().map(show).collect::<Vec<_>>().join("\n");
    let pictures =
        figures.into_iter().map(|(name, figure)| (name, figure.to_svg(), figure.to_pdf())).collect();
    (joined(Table::to_string), joined(Table::to_html), notes, pictures, joined(Table::to_latex))
}

/// A figure's width and font size.
type Size = (Option<String>, Option<f64>);

fn print((width, font_size): Size) -> PyResult<Print> {
    Print::new(width.as_deref(), font_size).map_err(invalid)
}

/// A run's solver and model, with its solution or its error.
type Run<'py> = (String, &'static str, Option<Bound<'py, PyDict>>, Option<String>);

#[pyfunction]
pub fn compare<'py>(
    py: Python<'py>,
    problem: &Problem,
    solvers: Vec<String>,
    own: OwnSolvers,
    settings: Settings,
    both_models: bool,
    output: (Option<PathBuf>, Size),
) -> Interruptible<(Vec<Run<'py>>, Display)> {
    let (out, print) = (output.0, print(output.1)?);
    let (options, repeat) = (settings.options()?, settings.repeat);
    let (inputs, read_with) = (settings.inputs(&own)?, settings.read_options()?);
    let ending = released(py, |caller| {
        let registry = own.registry(caller)?;
        let solvers = solvers
            .iter()
            .map(|text| registry.parse(text))
            .collect::<Result<Vec<_>, _>>()
            .map_err(from_solve)?;
        let out =
            out.map(|out| OutputFolder::for_comparison(out, &inputs)).transpose().map_err(from_bench)?;
        let compare =
            Compare::new(options.cancel(caller.cancel.clone())).repeat(repeat).both_models(both_models);
        let comparison = compare.run(&problem.0, &solvers).map_err(from_bench)?;
        let notes = comparison.notes().into_iter().chain(out.iter().flat_map(OutputFolder::notes)).collect();
        out.into_iter()
            .try_for_each(|out| comparison.save_in(out.print(print)).map(drop))
            .map_err(from_bench)?;
        let tables: Vec<Table> = [comparison.table()].into_iter().chain(comparison.side_by_side()).collect();
        let figures = comparison.figures().into_iter().map(|(name, figure)| (name, figure.print(print)));
        PyResult::Ok((display(&tables, notes, figures.collect()), comparison))
    })?;
    let (made, interruption) = ending.split(py);
    let (display, comparison) = made?;
    let run = |run: &ccp_bench::Run| {
        let solution =
            run.outcome().ok().map(|solution| fields(py, solution, &read_with.flags())).transpose()?;
        Ok((
            run.solver().to_owned(),
            run.model().name(),
            solution,
            run.outcome().err().map(ToString::to_string),
        ))
    };
    Ok(((comparison.runs().map(run).collect::<PyResult<_>>()?, display), interruption))
}

/// One solver's curve on logarithmic axes.
#[pyfunction]
pub fn plot(
    solver: &str,
    status: &str,
    notes: Vec<String>,
    x: (String, Vector),
    y: (String, Vector),
    size: Size,
) -> PyResult<Picture> {
    let points = values(&x.1).into_iter().zip(values(&y.1));
    let curve = Series::solver(ccp_bench::legend(solver, status, &notes), points);
    let figure = Figure::new(Axis::log(x.0), Axis::log(y.0)).series(curve).print(print(size)?);
    Ok((figure.to_svg(), figure.to_pdf()))
}

/// Each built-in solver's name and summary.
#[pyfunction]
pub fn solvers() -> Vec<(String, String)> {
    Registry::default()
        .entries()
        .iter()
        .map(|entry| (entry.name().to_owned(), entry.summary().to_owned()))
        .collect()
}

/// The solvers of a list such as `apgd,pgs:omega=1.3`, or else the usual ones for this set, form and problem.
#[pyfunction]
pub fn solver_list(
    list: Option<&str>,
    friction: Option<&str>,
    form: Option<&str>,
    problem: Option<&Problem>,
) -> PyResult<Vec<String>> {
    let mut options = Options::default();
    (options.friction, options.form) = (named(friction)?, named(form)?);
    Ok(match (list, problem) {
        (Some(list), _) => Registry::split_list(list),
        (None, Some(problem)) => ccp_bench::usual_solvers_for(&problem.0, &options),
        (None, None) => ccp_bench::usual_solvers(&options),
    })
}

/// Writes a file whole or not at all.
#[pyfunction]
pub fn write_file(path: PathBuf, content: &[u8]) -> PyResult<()> {
    ccp_io::write_file(path, content).map_err(crate::errors::from_io)
}
