//! The Python `Solution` of each step of a session. Making one field by field takes as long as a small solve.

use ccp_core::{Friction, Model, Solution};
use numpy::ToPyArray;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

use crate::errors::invalid;
use crate::solve::fields;

pub struct Solutions {
    /// `object.__new__` with its argument, and `object.__setattr__`. They pass the frozen class's own by.
    new: (Py<PyAny>, Py<PyTuple>),
    set: Py<PyAny>,
    history: Py<PyAny>,
    /// The fields of an earlier solve that converged without a note, under this law.
    template: Option<(Py<PyDict>, (Model, Friction))>,
}

impl Solutions {
    pub fn new(class: &Bound<PyAny>, history: Py<PyAny>) -> PyResult<Self> {
        let object = class.py().get_type::<PyAny>();
        let new = (object.getattr("__new__")?.unbind(), PyTuple::new(class.py(), [class])?.unbind());
        Ok(Self { new, set: object.getattr("__setattr__")?.unbind(), history, template: None })
    }

    pub fn make<'py>(&mut self, py: Python<'py>, solution: &Solution) -> PyResult<Bound<'py, PyAny>> {
        let is_usual =
            (solution.is_converged() && solution.notes().is_empty() && solution.adapter().is_none())
                && (solution.normal_estimate().is_none() && solution.problem().file_rows().is_none());
        let law = (solution.model(), solution.friction());
        if is_usual && self.template.as_ref().is_some_and(|(_, known)| *known == law) {
            let counts = [Some(solution.iterations()), solution.products(), solution.factorizations()];
            let numbers = [solution.residual(), solution.objective(), solution.seconds()];
            return self.fill_template(py, counts, numbers, (solution.impulses(), solution.velocities()));
        }
        let fields = fields(py, solution, "")?;
        fields.set_item("history", &self.history)?;
        if is_usual {
            self.template = Some((fields.copy()?.unbind(), law));
        }
        self.wrap(fields)
    }

    pub fn has_template(&self) -> bool {
        self.template.is_some()
    }

    /// That of a problem without rows, once there is a template.
    pub fn make_unconstrained<'py>(
        &self,
        py: Python<'py>,
        velocities: &[f64],
    ) -> PyResult<Bound<'py, PyAny>> {
        self.fill_template(py, [Some(0); 3], [0.0; 3], (&[], Some(velocities)))
    }

    fn fill_template<'py>(
        &self,
        py: Python<'py>,
        [iterations, products, factorizations]: [Option<usize>; 3],
        [residual, objective, seconds]: [f64; 3],
        (impulses, velocities): (&[f64], Option<&[f64]>),
    ) -> PyResult<Bound<'py, PyAny>> {
        let fields =
            self.template.as_ref().ok_or_else(|| invalid("no solve has converged"))?.0.bind(py).copy()?;
        fields.set_item(intern!(py, "iterations"), iterations)?;
        fields.set_item(intern!(py, "products"), products)?;
        fields.set_item(intern!(py, "factorizations"), factorizations)?;
        fields.set_item(intern!(py, "residual"), residual)?;
        fields.set_item(intern!(py, "objective"), objective)?;
        fields.set_item(intern!(py, "seconds"), seconds)?;
        fields.set_item(intern!(py, "impulses"), impulses.to_pyarray(py))?;
        fields.set_item(intern!(py, "velocities"), velocities.map(|values| values.to_pyarray(py)))?;
        fields.set_item(intern!(py, "conflict"), PyList::empty(py))?;
        fields.set_item(intern!(py, "notes"), PyList::empty(py))?;
        self.wrap(fields)
    }

    fn wrap<'py>(&self, fields: Bound<'py, PyDict>) -> PyResult<Bound<'py, PyAny>> {
        let py = fields.py();
        let made = self.new.0.bind(py).call1(self.new.1.bind(py))?;
        self.set.bind(py).call1((&made, intern!(py, "__dict__"), fields))?;
        Ok(made)
    }
}
