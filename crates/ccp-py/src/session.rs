//! A session. Small solves run on the calling thread, since starting another takes longer than they do.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ccp_core::{Arrays, Law};
use ccp_solvers::{Cancel, Options, Registry, Solution, SolveError};
use pyo3::prelude::*;
use pyo3::types::PyFloat;

use crate::borrowed::{Matrix, entries, vector};
use crate::caller::released;
use crate::errors::{from_solve, invalid};
use crate::exclusive::exclusive;
use crate::ids::Ids;
use crate::laws;
use crate::problem::{Problem, Vector, values};
use crate::solutions::Solutions;
use crate::solve::parse_spec;

/// From so many rows on, a solve may use other threads, on which Python does not notice Ctrl-C.
const LARGE: usize = 5000;

/// The solution, and the exception that interrupted the solve.
pub type Solved<'py> = (Bound<'py, PyAny>, Option<Py<PyAny>>);
type Object<'py> = Bound<'py, PyAny>;

/// The flag of the running solve, and what a signal handler raised during it.
#[derive(Default)]
struct Interruption {
    cancel: Cancel,
    raised: Option<PyErr>,
}

#[pyclass(frozen, module = "ccp._core")]
pub struct Session(Mutex<State>);

pub struct State {
    pub session: ccp_solvers::Session,
    interruption: Arc<Mutex<Interruption>>,
    ids: Ids,
    pub solutions: Solutions,
}

#[pymethods]
impl Session {
    /// `solution` is the class of the solutions, and `history` their empty history.
    #[new]
    fn new(spec: &str, solution: &Bound<PyAny>, history: Py<PyAny>) -> PyResult<Self> {
        let (spec, interruption) = (parse_spec(spec)?, Arc::<Mutex<Interruption>>::default());
        let shared = interruption.clone();
        let options: Options = spec.options().map_err(invalid)?.progress(move |_| {
            if let Err(raised) = Python::attach(|py| py.check_signals()) {
                let mut interruption = shared.lock().unwrap_or_else(PoisonError::into_inner);
                interruption.cancel.cancel();
                interruption.raised.get_or_insert(raised);
            }
        });
        let solver = spec.solver(&Registry::default()).map_err(invalid)?;
        let session = ccp_solvers::Session::new(solver, options);
        Ok(Self(Mutex::new(State {
            session,
            interruption,
            ids: Ids::default(),
            solutions: Solutions::new(solution, history)?,
        })))
    }

    fn reset(&self) -> PyResult<()> {
        self.state().map(|mut state| state.session.reset())
    }

    /// The last solve's problem.
    fn problem(&self) -> PyResult<Option<Problem>> {
        Ok(self.state()?.session.solution().map(|solution| Problem(solution.problem().clone())))
    }

    /// `ids` goes by the constraints' order in the caller's rows, and `start` by the problem's own rows.
    fn solve<'py>(
        &self,
        py: Python<'py>,
        problem: &Problem,
        ids: Option<Object<'py>>,
        start: Option<Vector>,
    ) -> PyResult<Solved<'py>> {
        let (problem, mut state) = (&problem.0, self.state()?);
        state.ids.read(ids.as_ref())?;
        if let Some(file_rows) = problem.file_rows() {
            let mut order: Vec<_> =
                problem.cones().constraints().map(|(_, rows)| file_rows[rows.start]).zip(0..).collect();
            order.sort_unstable();
            let numbers = &mut state.ids.numbers;
            if order.len() == numbers.len() {
                order
                    .iter()
                    .zip(numbers.clone())
                    .for_each(|(&(_, own), id): (&(usize, usize), u64)| numbers[own] = id);
            }
        }
        state.session.options_mut().warm_start = start.as_ref().map(values);
        state.run(py, problem.rows(), ids.is_some(), |session, ids| session.solve(problem, ids).map(drop))
    }

    /// `None` if an array cannot be read where it lies.
    fn solve_arrays<'py>(
        &self,
        py: Python<'py>,
        arrays: (Object<'py>, Object<'py>, Object<'py>, Object<'py>, Option<Object<'py>>),
        cones: (Object<'py>, usize, usize, usize),
        laws: Option<Vec<laws::Parts>>,
        ids: Option<Object<'py>>,
    ) -> PyResult<Option<Solved<'py>>> {
        let ((m, d, k, b, compliance), (mu, dim, unilaterals, bilaterals)) = (arrays, cones);
        let (Some(m), Some(d), Some(k), Some(b)) = (Matrix::of(&m), Matrix::of(&d), vector(&k), vector(&b))
        else {
            return Ok(None);
        };
        let (one_mu, compliance) =
            (mu.cast::<PyFloat>().ok().map(|mu| [mu.value()]), compliance.as_ref().map(Matrix::of));
        let each_mu = if one_mu.is_some() { None } else { vector(&mu) };
        let (Some(mu), None | Some(Some(_))) =
            (one_mu.as_ref().map(|mu| &mu[..]).or(each_mu.as_ref().map(entries)), &compliance)
        else {
            return Ok(None);
        };
        let laws: Option<Vec<Law>> = laws.map(|laws| laws.iter().map(laws::law).collect());
        let mut arrays =
            Arrays::global(m.view(), d.view(), entries(&k), entries(&b)).with_mu(mu).with_dim(dim);
        arrays = arrays.with_unilaterals(unilaterals).with_bilaterals(bilaterals);
        arrays = compliance.iter().flatten().map(Matrix::view).fold(arrays, Arrays::with_compliance);
        arrays = laws.as_deref().into_iter().fold(arrays, Arrays::with_laws);
        let mut state = self.state()?;
        state.ids.read(ids.as_ref())?;
        state
            .run(py, entries(&b).len(), ids.is_some(), |session, ids| {
                session.solve_arrays(&arrays, ids).map(drop)
            })
            .map(Some)
    }
}

impl Session {
    pub fn state(&self) -> PyResult<MutexGuard<'_, State>> {
        exclusive(&self.0, "Session")
    }
}

impl State {
    fn run<'py>(
        &mut self,
        py: Python<'py>,
        rows: usize,
        has_ids: bool,
        solve: impl FnOnce(&mut ccp_solvers::Session, Option<&[u64]>) -> Result<(), SolveError> + Send,
    ) -> PyResult<Solved<'py>> {
        let numbers = std::mem::take(&mut self.ids.numbers);
        let outcome = self.attempt(py, rows, |session| solve(session, has_ids.then_some(&numbers)));
        self.ids.numbers = numbers;
        let raised = outcome?;
        self.ids.keep();
        Ok((self.python_solution(py)?, raised))
    }

    /// Solves without the GIL, and returns the exception that interrupted the solve.
    pub fn attempt(
        &mut self,
        py: Python,
        rows: usize,
        solve: impl FnOnce(&mut ccp_solvers::Session) -> Result<(), SolveError> + Send,
    ) -> PyResult<Option<Py<PyAny>>> {
        let Self { session, interruption, .. } = self;
        let solve = |cancel: &Cancel| {
            session.options_mut().cancel = Some(cancel.clone());
            solve(session)
        };
        let lock = || interruption.lock().unwrap_or_else(PoisonError::into_inner);
        let (outcome, raised) = if rows >= LARGE {
            released(py, |caller| solve(&caller.cancel))?.split(py)
        } else {
            let cancel = lock().cancel.clone();
            let outcome = py.detach(|| solve(&cancel));
            let raised = cancel.is_cancelled().then(|| std::mem::take(&mut *lock()).raised).flatten();
            (outcome, raised.map(|error| error.into_value(py).into_any()))
        };
        outcome.map(|()| raised).map_err(from_solve)
    }

    pub fn solution(&self) -> PyResult<&Solution> {
        last_solution(&self.session)
    }

    pub fn python_solution<'py>(&mut self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.solutions.make(py, last_solution(&self.session)?)
    }
}

fn last_solution(session: &ccp_solvers::Session) -> PyResult<&Solution> {
    session.solution().ok_or_else(|| invalid("the solve left no solution"))
}
