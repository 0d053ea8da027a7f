//! Python's ids of constraints, as the numbers that a session takes. Equal ids get equal numbers, and no others do.

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::borrowed::{entries, vector};

/// An integer from here up is its own number. Other ids get serial numbers below it.
const LEAST_OWN: i64 = i64::MIN / 2;

#[derive(Default)]
pub struct Ids {
    pub numbers: Vec<u64>,
    /// The serial numbers of the last step that was solved, and of the one that was read.
    last: Option<Py<PyDict>>,
    next: Option<Py<PyDict>>,
    serials: i64,
}

impl Ids {
    pub fn read(&mut self, ids: Option<&Bound<PyAny>>) -> PyResult<()> {
        self.numbers.clear();
        self.next = None;
        let Some(ids) = ids else { return Ok(()) };
        if let Some(array) =
            vector::<i64>(ids).filter(|array| entries(array).iter().all(|&id| id >= LEAST_OWN))
        {
            self.numbers.extend(entries(&array).iter().map(|&id| id as u64));
            return Ok(());
        }
        let (py, next) = (ids.py(), PyDict::new(ids.py()));
        for id in ids.try_iter()? {
            let id = id?;
            let own = if id.hasattr(pyo3::intern!(py, "__index__"))? { id.extract().ok() } else { None };
            let number = own.filter(|&own| own >= LEAST_OWN).map_or_else(|| self.serial(&id, &next), Ok)?;
            self.numbers.push(number as u64);
        }
        self.next = Some(next.unbind());
        Ok(())
    }

    fn serial(&mut self, id: &Bound<PyAny>, next: &Bound<PyDict>) -> PyResult<i64> {
        let last = self.last.as_ref().map(|last| last.bind(id.py()).get_item(id)).transpose()?.flatten();
        let serial = match last.map_or_else(|| next.get_item(id), |known| Ok(Some(known)))? {
            Some(known) => known.extract()?,
            None => {
                self.serials += 1;
                LEAST_OWN - self.serials
            }
        };
        next.set_item(id, serial).map(|()| serial)
    }

    /// The step that was read has been solved.
    pub fn keep(&mut self) {
        self.last = self.next.take();
    }
}
