//! Many problems in one call. The solutions stay here until Python asks for them.

use ccp_core::{Arrays, MatrixView};
use ccp_solvers::{Options, Registry, Solution, SolveError, Solver};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::caller::released;
use crate::errors::{from_solve, invalid};
use crate::problem::Problem;
use crate::solve::{Interruptible, fields, parse_spec};

type Outcome = Result<Solution, SolveError>;
/// Contiguous, with a leading axis for the problems.
type Stack<'py> = PyReadonlyArrayDyn<'py, f64>;

#[pyclass(frozen, module = "ccp._core")]
pub struct Batch(Vec<Outcome>);

#[pymethods]
impl Batch {
    fn __len__(&self) -> usize {
        self.0.len()
    }

    /// One solution's fields, or its error.
    fn fields<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Bound<'py, PyDict>> {
        let outcome = self.0.get(index).ok_or_else(|| invalid("there is no such problem"))?;
        fields(py, outcome.as_ref().map_err(|error| from_solve(error.clone()))?, "")
    }

    fn statuses(&self) -> Vec<&'static str> {
        self.0
            .iter()
            .map(|outcome| outcome.as_ref().map_or("error", |solution| solution.status().name()))
            .collect()
    }

    /// Each problem's iterations, residual and seconds, one after another; NaN after an error.
    fn numbers<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        let numbers =
            |solution: &Solution| [solution.iterations() as f64, solution.residual(), solution.seconds()];
        self.0
            .iter()
            .flat_map(|outcome| outcome.as_ref().map_or([f64::NAN; 3], numbers))
            .collect::<Vec<_>>()
            .into_pyarray(py)
    }

    /// Each problem's impulses or velocities, one after another; NaN after an error.
    fn stacked<'py>(&self, py: Python<'py>, velocities: bool) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let length = |solution: &Solution| {
            if velocities { solution.velocities().map(<[f64]>::len) } else { Some(solution.impulses().len()) }
        };
        let mut lengths = self.0.iter().flatten().map(length);
        let first = lengths.next().unwrap_or(Some(0));
        let width = first.filter(|_| lengths.all(|other| other == first));
        let width = width.ok_or_else(|| {
            invalid("the problems differ in size, or lack velocities; index the batch for each solution")
        })?;
        let mut values = Vec::with_capacity(width * self.0.len());
        for outcome in &self.0 {
            match outcome {
                Ok(solution) if velocities => values.extend(solution.velocities().unwrap_or_default()),
                Ok(solution) => values.extend(solution.problem().to_file_order(solution.impulses())),
                Err(_) => values.resize(values.len() + width, f64::NAN),
            }
        }
        Ok(values.into_pyarray(py))
    }
}

fn run(
    py: Python,
    spec: &str,
    solve: impl FnOnce(&dyn Solver, &Options) -> Vec<Outcome> + Send,
) -> Interruptible<Batch> {
    let spec = parse_spec(spec)?;
    let (solver, options) =
        (spec.solver(&Registry::default()).map_err(invalid)?, spec.options().map_err(invalid)?);
    Ok(released(py, |caller| Batch(solve(&*solver, &options.cancel(caller.cancel.clone()))))?.split(py))
}

#[pyfunction]
pub fn solve_batch(py: Python, problems: Vec<Bound<Problem>>, spec: &str) -> Interruptible<Batch> {
    let problems: Vec<&ccp_core::Problem> = problems.iter().map(|problem| &problem.get().0).collect();
    run(py, spec, |solver, options| ccp_solvers::solve_batch(solver, &problems, options))
}

/// One problem's part of a stack.
fn part<'a>(stack: &'a Stack, index: usize) -> PyResult<&'a [f64]> {
    let length: usize = stack.shape().iter().skip(1).product();
    let values = stack.as_slice().ok().filter(|_| stack.is_c_contiguous());
    values
        .and_then(|values| values.get(index * length..(index + 1) * length))
        .ok_or_else(|| invalid("a stack is too short, or not contiguous"))
}

fn matrix<'a>(stack: &'a Stack, index: usize) -> PyResult<MatrixView<'a>> {
    let values = part(stack, index)?;
    Ok(if let [_, rows, columns] = *stack.shape() {
        MatrixView::dense_rows(rows, columns, values)
    } else {
        MatrixView::diagonal(values)
    })
}

#[pyfunction]
pub fn solve_stacks(
    py: Python,
    stacks: (Stack, Stack, Stack, Stack, Stack, Option<Stack>),
    counts: (usize, usize, usize),
    spec: &str,
) -> Interruptible<Batch> {
    let ((m, d, k, b, mu, compliance), (dim, unilaterals, bilaterals)) = (stacks, counts);
    let arrays = |index| {
        let arrays =
            Arrays::global(matrix(&m, index)?, matrix(&d, index)?, part(&k, index)?, part(&b, index)?);
        let arrays = arrays
            .with_mu(part(&mu, index)?)
            .with_dim(dim)
            .with_unilaterals(unilaterals)
            .with_bilaterals(bilaterals);
        compliance
            .as_ref()
            .map_or(Ok(arrays), |compliance| Ok(arrays.with_compliance(matrix(compliance, index)?)))
    };
    let problems = (0..k.shape().first().copied().unwrap_or(0)).map(arrays).collect::<PyResult<Vec<_>>>()?;
    run(py, spec, |solver, options| ccp_solvers::solve_batch_of_arrays(solver, &problems, options))
}
