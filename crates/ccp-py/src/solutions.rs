//! The Python `Solution` of each step of a session. Making one field by field takes as long as a small solve.

use ccp_core::{Friction, Model, Solution};
use numpy::ToPyArray;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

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
        let (fields, made) = (self.fields(py, solution)?, self.new.0.bind(py).call1(self.new.1.bind(py))?);
        self.set.bind(py).call1((&made, intern!(py, "__dict__"), fields))?;
        Ok(made)
    }

    fn fields<'py>(&mut self, py: Python<'py>, solution: &Solution) -> PyResult<Bound<'py, PyDict>> {
        let is_usual = (solution.is_converged() && solution.notes().is_empty())
            && (solution.normal_estimate().is_none() && solution.problem().file_rows().is_none());
        let law = (solution.model(), solution.friction());
        let Some((template, _)) = self.template.as_ref().filter(|(_, known)| is_usual && *known == law)
        else {
            let fields = fields(py, solution, "")?;
            fields.set_item("history", &self.history)?;
            if is_usual {
                self.template = Some((fields.copy()?.unbind(), law));
            }
            return Ok(fields);
        };
        let fields = template.bind(py).copy()?;
        fields.set_item(intern!(py, "iterations"), solution.iterations())?;
        fields.set_item(intern!(py, "products"), solution.products())?;
        fields.set_item(intern!(py, "factorizations"), solution.factorizations())?;
        fields.set_item(intern!(py, "residual"), solution.residual())?;
        fields.set_item(intern!(py, "objective"), solution.objective())?;
        fields.set_item(intern!(py, "seconds"), solution.seconds())?;
        fields.set_item(intern!(py, "impulses"), solution.impulses().to_pyarray(py))?;
        fields
            .set_item(intern!(py, "velocities"), solution.velocities().map(|values| values.to_pyarray(py)))?;
        fields.set_item(intern!(py, "conflict"), PyList::empty(py))?;
        fields.set_item(intern!(py, "notes"), PyList::empty(py))?;
        Ok(fields)
    }
}
