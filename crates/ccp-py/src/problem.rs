//! A problem, from and to arrays.

use std::path::PathBuf;

use ccp_core::sprs::{CsMat, TriMat};
use ccp_core::{Cones, Replacement};
use ccp_io::{ReadOptions, WriteOptions};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::{from_io, invalid, named};
use crate::laws;

pub type Vector<'py> = PyReadonlyArray1<'py, f64>;
/// Shape, rows, columns and values; duplicates are summed.
pub type Triplets<'py> =
    ((usize, usize), PyReadonlyArray1<'py, usize>, PyReadonlyArray1<'py, usize>, Vector<'py>);

pub fn values(vector: &Vector) -> Vec<f64> {
    vector.as_array().to_vec()
}

pub fn matrix((shape, rows, cols, entries): &Triplets) -> PyResult<CsMat<f64>> {
    let (rows, cols, entries) = (rows.as_array().to_vec(), cols.as_array().to_vec(), values(entries));
    let inside = rows.iter().all(|&row| row < shape.0) && cols.iter().all(|&col| col < shape.1);
    if !inside || rows.len() != entries.len() || cols.len() != entries.len() {
        return Err(invalid("a sparse matrix has entries outside its shape"));
    }
    Ok(TriMat::from_triplets(*shape, rows, cols, entries).to_csr())
}

/// The square matrix that the triplets stand for. Mirroring them brings a warning, as it does in a file.
fn square(name: &'static str, given: &Triplets, mirror: Option<bool>) -> PyResult<CsMat<f64>> {
    let (py, stored) = (given.3.py(), matrix(given)?);
    let whole = ccp_core::mirrored(name, &stored, mirror).map_err(invalid)?;
    if whole.is_some() && mirror.is_none() {
        let note =
            format!("{name}: only one triangle is given; mirrored it (mirror=False keeps it as given)");
        py.import("warnings")?.call_method1("warn", (note, py.None(), 2))?;
    }
    Ok(whole.unwrap_or(stored))
}

fn triplets<'py>(py: Python<'py>, matrix: &CsMat<f64>) -> PyResult<Bound<'py, PyAny>> {
    let (rows, cols): (Vec<usize>, Vec<usize>) = matrix.iter().map(|(_, place)| place).unzip();
    let parts = (matrix.shape(), rows.into_pyarray(py), cols.into_pyarray(py), matrix.data().to_pyarray(py));
    Ok(parts.into_pyobject(py)?.into_any())
}

/// All that makes a problem. [`Problem::layout`] and [`Problem::array`] give it back.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Parts<'py> {
    #[pyo3(item("N"))]
    n: Option<Triplets<'py>>,
    #[pyo3(item("M"))]
    m: Option<Triplets<'py>>,
    #[pyo3(item("D"))]
    d: Option<Triplets<'py>>,
    compliance: Option<Triplets<'py>>,
    mirror: Option<bool>,
    r: Option<Vector<'py>>,
    k: Option<Vector<'py>>,
    b: Option<Vector<'py>>,
    /// In place of the next four, unless the cones are plain.
    laws: Option<Vec<laws::Parts>>,
    mu: Vector<'py>,
    dim: usize,
    unilaterals: usize,
    bilaterals: usize,
    model: Option<String>,
    friction: Option<String>,
    normal_estimate: Option<Vector<'py>>,
    title: String,
    file_rows: Option<Vec<usize>>,
}

/// What takes the place of a problem's own data.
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
    mirror: Option<bool>,
    r: Option<Vector<'py>>,
    k: Option<Vector<'py>>,
    b: Option<Vector<'py>>,
    mu: Option<Vector<'py>>,
    laws: Option<Vec<laws::Parts>>,
    model: Option<String>,
    title: Option<String>,
}

#[pyclass(frozen, module = "ccp._core")]
pub struct Problem(pub ccp_core::Problem);

#[pymethods]
impl Problem {
    #[new]
    fn new(parts: Parts) -> PyResult<Self> {
        use ccp_core::Problem as Native;
        let cones = match &parts.laws {
            Some(laws) => laws::cones(laws)?,
            None => {
                let cones = Cones::new(parts.dim, values(&parts.mu)).map_err(invalid)?;
                cones.with_unilaterals(parts.unilaterals).with_bilaterals(parts.bilaterals)
            }
        };
        let made = match (&parts.n, &parts.m, &parts.d, &parts.r, &parts.k, &parts.b) {
            (Some(n), None, None, Some(r), None, None) => {
                Native::local(square("N", n, parts.mirror)?, values(r), cones)
            }
            (None, Some(m), Some(d), Some(r), None, None) => {
                Native::factored(square("M", m, parts.mirror)?, matrix(d)?, values(r), cones)
            }
            (None, Some(m), Some(d), None, Some(k), Some(b)) => {
                Native::global(square("M", m, parts.mirror)?, matrix(d)?, values(k), values(b), cones)
            }
            _ => return Err(invalid("expected N and r; or M, D, k and b; or M, D and r")),
        };
        let mut problem = made.map_err(invalid)?.with_title(&parts.title);
        if let Some(compliance) = &parts.compliance {
            problem =
                problem.with_compliance(square("compliance", compliance, parts.mirror)?).map_err(invalid)?;
        }
        if let Some(file_rows) = parts.file_rows {
            problem = problem.with_file_rows(file_rows).map_err(invalid)?;
        }
        let (friction, estimate) =
            (named(parts.friction.as_deref())?, parts.normal_estimate.as_ref().map(values));
        let problem =
            problem.with_friction(friction.unwrap_or_default(), estimate.as_deref()).map_err(invalid)?;
        Ok(Self(problem.with_model(named(parts.model.as_deref())?.unwrap_or_default())))
    }

    fn replace(&self, py: Python, changes: Changes) -> PyResult<Self> {
        let mut replacement = self.0.replace();
        if let Some(laws) = &changes.laws {
            replacement = replacement.cones(laws::cones(laws)?);
        }
        let squares: [(_, _, fn(_, _) -> _); 3] = [
            ("N", changes.n, Replacement::n),
            ("M", changes.m, Replacement::m),
            ("compliance", changes.compliance, Replacement::compliance),
        ];
        for (name, given, set) in squares {
            if let Some(given) = given {
                replacement = set(replacement, square(name, &given, changes.mirror)?);
            }
        }
        if let Some(d) = &changes.d {
            replacement = replacement.d(matrix(d)?);
        }
        let given = [changes.r, changes.k, changes.b, changes.mu].map(|given| given.as_ref().map(values));
        let setters = [Replacement::r, Replacement::k, Replacement::b, Replacement::mu];
        for (given, set) in given.iter().zip(setters).filter_map(|(given, set)| Some((given.as_ref()?, set)))
        {
            replacement = set(replacement, given);
        }
        let mut problem = py.detach(|| replacement.build()).map_err(invalid)?;
        if changes.laws.is_some() {
            let cones = self.0.cones();
            problem = problem.with_friction(cones.friction(), cones.normal_estimate()).map_err(invalid)?;
        }
        let model = named(changes.model.as_deref())?.unwrap_or(problem.model());
        Ok(Self(problem.with_model(model).with_title(changes.title.as_deref().unwrap_or(self.0.title()))))
    }

    /// Everything but the large arrays.
    fn layout<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (layout, cones) = (PyDict::new(py), self.0.cones());
        layout.set_item("mu", cones.mu().to_pyarray(py))?;
        layout.set_item("dim", cones.dim())?;
        layout.set_item("unilaterals", cones.unilaterals())?;
        layout.set_item("bilaterals", cones.bilaterals())?;
        layout.set_item("model", self.0.model().name())?;
        layout.set_item("friction", cones.friction().to_string())?;
        layout
            .set_item("normal_estimate", cones.normal_estimate().map(|estimate| estimate.to_pyarray(py)))?;
        layout.set_item("title", self.0.title())?;
        layout.set_item("file_rows", self.0.file_rows())?;
        layout.set_item("has_compliance", self.0.compliance().is_some())?;
        layout.set_item("plain", cones.is_plain())?;
        layout.set_item("intervals", cones.intervals())?;
        layout.set_item("rows", cones.rows())?;
        Ok(layout)
    }

    fn laws(&self) -> Vec<laws::Parts> {
        laws::parts(self.0.cones())
    }

    /// A matrix as triplets or a vector, if the problem was given it; `r` always.
    fn array<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        let problem = &self.0;
        let vector = |vector: Option<&[f64]>| Ok(vector.map(|vector| vector.to_pyarray(py).into_any()));
        let matrix = |matrix: Option<&CsMat<f64>>| matrix.map(|matrix| triplets(py, matrix)).transpose();
        match name {
            "N" => matrix(problem.n()),
            "M" => matrix(problem.m()),
            "D" => matrix(problem.d()),
            "compliance" => matrix(problem.compliance()),
            "r" => self.factor_m(py, true).and_then(|()| vector(Some(problem.r()))),
            "k" => vector(problem.k()),
            "b" => vector(problem.b()),
            _ => Err(invalid(format!("there is no array {name}"))),
        }
    }

    fn assemble_n<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.factor_m(py, true)?;
        triplets(py, &py.detach(|| self.0.assemble_n()))
    }

    /// The residual and the objective.
    #[pyo3(signature = (impulses, model, kind, velocities=None))]
    fn evaluate(
        &self,
        py: Python,
        impulses: Vector,
        model: Option<&str>,
        kind: &str,
        velocities: Option<Vector>,
    ) -> PyResult<(f64, f64)> {
        let (impulses, model) = (self.per_row(&impulses)?, named(model)?.unwrap_or(self.0.model()));
        let kind = kind.parse().map_err(invalid)?;
        let velocities = velocities.map(|given| given.as_array().to_vec());
        let dofs = self.0.k().map_or(0, <[f64]>::len);
        if let Some(found) = velocities.as_ref().map(Vec::len).filter(|&found| found != dofs) {
            return Err(invalid(format!(
                "velocities: has {found} entries, but the problem has {dofs} degrees of freedom"
            )));
        }
        self.factor_m(py, velocities.is_none())?;
        let evaluation = py.detach(|| match &velocities {
            Some(velocities) => self.0.evaluate_pair(Some(velocities), &impulses, model, kind),
            None => self.0.evaluate(&impulses, model, kind),
        });
        Ok((evaluation.residual(), evaluation.objective()))
    }

    fn project<'py>(&self, py: Python<'py>, impulses: Vector) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let mut impulses = self.per_row(&impulses)?;
        self.0.cones().project(&mut impulses);
        Ok(impulses.into_pyarray(py))
    }

    /// û under the model.
    fn gradient<'py>(
        &self,
        py: Python<'py>,
        impulses: Vector,
        model: Option<&str>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let impulses = self.per_row(&impulses)?;
        self.factor_m(py, true)?;
        let mut velocities = py.detach(|| self.0.constraint_velocities(&impulses));
        if named(model)?.unwrap_or(self.0.model()) == ccp_core::Model::Coulomb {
            self.0.cones().add_coulomb_term(&mut velocities);
        }
        Ok(velocities.into_pyarray(py))
    }

    fn facts(&self, py: Python) -> Vec<(&'static str, String)> {
        py.detach(|| ccp_bench::facts(&self.0))
    }

    /// Finishes the validation of a coupled M, and refuses a singular one to a caller that `needs_inverse`.
    fn factor_m(&self, py: Python, needs_inverse: bool) -> PyResult<()> {
        if !self.0.has_coupled_m() {
            return Ok(());
        }
        py.detach(|| ccp_solvers::pose(&self.0, &Default::default())).map_err(invalid)?;
        match needs_inverse && self.0.free_motions() > 0 {
            true => Err(invalid(
                "M is singular, so N and r do not exist, and a residual needs the velocities too",
            )),
            false => Ok(()),
        }
    }

    /// Returns the writer's notes.
    fn save(&self, py: Python, path: PathBuf, normal_last: Option<bool>) -> PyResult<Vec<String>> {
        let own = || {
            let mut constraints = self.0.cones().constraints();
            self.0
                .file_rows()
                .is_some_and(|at| constraints.any(|(_, rows)| at[rows.start] > at[rows.end - 1]))
        };
        let options = WriteOptions::default().normal_last(normal_last.unwrap_or_else(own));
        py.detach(|| ccp_io::write_with(path, &self.0, &options)).map_err(from_io)
    }
}

impl Problem {
    pub fn per_row(&self, vector: &Vector) -> PyResult<Vec<f64>> {
        match (values(vector), self.0.rows()) {
            (vector, rows) if vector.len() == rows => Ok(vector),
            (vector, rows) => {
                Err(invalid(format!("expected {rows} values, one per row, found {}", vector.len())))
            }
        }
    }
}

/// The problem, the reader's notes, and the options as JSON.
#[pyfunction]
pub fn load(
    py: Python,
    path: PathBuf,
    mu: Option<f64>,
    counts: (Option<usize>, Option<usize>, Option<usize>),
    unilateral_rows: Option<Vec<usize>>,
    normal_last: Option<bool>,
    mirror: Option<bool>,
) -> PyResult<(Problem, Vec<String>, String)> {
    let (dim, unilaterals, bilaterals) = counts;
    let options = ReadOptions::default().mu(mu).dim(dim).unilaterals(unilaterals).bilaterals(bilaterals);
    let options = options.unilateral_rows(unilateral_rows.as_deref()).mirror(mirror);
    let options = options.normal_last(normal_last == Some(true)).normal_first(normal_last == Some(false));
    let loaded = py.detach(|| ccp_io::read_with(path, &options)).map_err(from_io)?;
    let notes = loaded.notes().to_vec();
    Ok((Problem(loaded.into_problem()), notes, serde_json::json!(options).to_string()))
}
