//! Derivatives of a solution, and the impulses that it leaves undetermined.

use ccp_core::{Judge, Residual};
use ccp_sensitivity::{Change, ImpulseSet, Point};
use ccp_solvers::SolveError;
use numpy::{IntoPyArray, PyArray1, ToPyArray};
use pyo3::prelude::*;

use crate::caller::released;
use crate::errors::{from_solve, invalid, named};
use crate::problem::{Problem, Triplets, Vector, matrix, values};

type Array<'py> = Bound<'py, PyArray1<f64>>;

/// The same impulses may be judged this much worse after they have crossed into Python and back.
const LEEWAY: f64 = 2.0;
const ROUNDING: f64 = 1e-12;

/// The fields of a Python `Solution`.
#[derive(FromPyObject)]
pub struct Answer<'py> {
    status: String,
    model: String,
    friction: String,
    normal_estimate: Option<Vector<'py>>,
    residual: f64,
    residual_kind: String,
    impulses: Vector<'py>,
    velocities: Option<Vector<'py>>,
}

impl Answer<'_> {
    /// Refuses what has not converged, and the solution of another problem.
    fn point(
        &self,
        problem: &Problem,
    ) -> PyResult<impl FnOnce() -> Result<Point, SolveError> + Send + use<>> {
        if self.status != "converged" {
            return Err(from_solve(Point::refusal(&self.status)));
        }
        let impulses = problem.0.to_problem_order(&problem.per_row(&self.impulses)?);
        let (friction, estimate) = (named(Some(&self.friction))?, self.normal_estimate.as_ref().map(values));
        let posed = problem.0.clone().with_model(named(Some(&self.model))?.unwrap_or_default());
        let posed =
            posed.with_friction(friction.unwrap_or_default(), estimate.as_deref()).map_err(invalid)?;
        let (kind, claimed): (Residual, _) = (self.residual_kind.parse().map_err(invalid)?, self.residual);
        let dofs = posed.k().map(<[f64]>::len);
        let velocities =
            self.velocities.as_ref().map(values).filter(|velocities| Some(velocities.len()) == dofs);
        Ok(move || {
            let mut judge = Judge::default();
            judge.prepare(&posed, kind);
            let velocities = velocities.filter(|_| judge.judges_pairs());
            match judge.evaluate_pair(&posed, velocities.as_deref(), &impulses, posed.model()).residual() {
                residual if residual <= LEEWAY * claimed + ROUNDING => {
                    Ok(Point::new(posed, impulses, velocities))
                }
                residual => Err(SolveError::Invalid(format!(
                    "this is the solution of another problem: its residual was {claimed:.1e}, and here it is {residual:.1e}"
                ))),
            }
        })
    }
}

/// Changes in the problem's own row order.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Changes<'py> {
    #[pyo3(item("N"))]
    n: Option<Triplets<'py>>,
    #[pyo3(item("M"))]
    m: Option<Triplets<'py>>,
    #[pyo3(item("D"))]
    d: Option<Triplets<'py>>,
    compliance: Option<Triplets<'py>>,
    r: Option<Vector<'py>>,
    k: Option<Vector<'py>>,
    b: Option<Vector<'py>>,
    mu: Option<Vector<'py>>,
}

#[pyclass(frozen, module = "ccp._core")]
pub struct Derivative(ccp_sensitivity::Derivative);

#[pymethods]
impl Derivative {
    #[new]
    fn new(py: Python, problem: &Problem, solution: Answer, smoothing: f64) -> PyResult<Self> {
        let point = solution.point(problem)?;
        py.detach(|| ccp_sensitivity::Derivative::at(point()?, smoothing)).map(Self).map_err(from_solve)
    }

    /// The velocities and the impulses.
    fn jvp<'py>(&self, py: Python<'py>, changes: Changes) -> PyResult<(Array<'py>, Array<'py>)> {
        let vectors = [changes.k, changes.b, changes.r, changes.mu].map(|given| given.as_ref().map(values));
        let matrices = [changes.m, changes.d, changes.n, changes.compliance]
            .map(|given| given.as_ref().map(matrix).transpose());
        let matrices = matrices.into_iter().collect::<PyResult<Vec<_>>>()?;
        let mut change = Change::default();
        for (given, set) in vectors.iter().zip([Change::k, Change::b, Change::r, Change::mu]) {
            change = given.iter().fold(change, |change, given| set(change, given));
        }
        for (given, set) in matrices.iter().zip([Change::m, Change::d, Change::n, Change::compliance]) {
            change = given.iter().fold(change, set);
        }
        let tangent = py.detach(|| self.0.jvp(&change)).map_err(from_solve)?;
        Ok((tangent.velocities().to_pyarray(py), tangent.impulses().to_pyarray(py)))
    }

    /// The gradients by the momenta, the offsets and μ, and the solution's velocities and impulses.
    fn vjp<'py>(
        &self,
        py: Python<'py>,
        velocities: Option<Vector>,
        impulses: Option<Vector>,
    ) -> PyResult<[Array<'py>; 5]> {
        let [velocities, impulses] = [velocities, impulses].map(|given| given.as_ref().map(values));
        let gradient =
            py.detach(|| self.0.vjp(velocities.as_deref(), impulses.as_deref())).map_err(from_solve)?;
        Ok(gradient.into_factors().map(|factor| factor.into_pyarray(py)))
    }

    fn edges(&self, py: Python) -> PyResult<Vec<String>> {
        Ok(py.detach(|| self.0.edges()).map_err(from_solve)?.iter().map(ToString::to_string).collect())
    }

    fn is_redundant(&self, py: Python) -> PyResult<bool> {
        py.detach(|| self.0.is_redundant()).map_err(from_solve)
    }
}

/// Asks the set of impulses a question, which Ctrl-C ends.
fn ask<T: Send>(
    py: Python,
    (problem, solution): (&Problem, Answer),
    question: impl FnOnce(&ImpulseSet) -> Result<T, SolveError> + Send,
) -> PyResult<T> {
    let point = solution.point(problem)?;
    let ending = released(py, |caller| question(&ImpulseSet::new(point()?, Some(caller.cancel.clone()))?))?;
    ending.raised.map_or(ending.value.map_err(from_solve), Err)
}

#[pyfunction]
pub fn impulse_range(
    py: Python,
    problem: &Problem,
    solution: Answer,
    weights: Vector,
) -> PyResult<(f64, f64)> {
    let weights = values(&weights);
    ask(py, (problem, solution), |set| set.range(&weights))
}

#[pyfunction]
pub fn least_impulses<'py>(py: Python<'py>, problem: &Problem, solution: Answer) -> PyResult<Array<'py>> {
    Ok(ask(py, (problem, solution), ImpulseSet::least)?.into_pyarray(py))
}
