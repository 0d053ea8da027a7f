//! Frictional contact: the rows of a contact, the contacts, `W q` or `M H f w`, `mu`, and perhaps `mu_r`.

use super::Reader;
use super::matrix::matrix;
use crate::array::Array;
use crate::error::{Result, refuse};
use crate::named::Value;
use crate::text::number;

/// The rows of a rolling contact in space. In the plane it has 3.
const ROLLING_ROWS: usize = 5;

impl Reader<'_> {
    pub(super) fn friction(&mut self, given_dim: Option<usize>) -> Result<()> {
        let (size, contacts) = (self.header()?, self.header()?);
        let first = matrix(&mut self.words, "the first matrix")?;
        self.after_first_matrix(first, size, contacts, given_dim)
    }

    /// The size of W tells the rows of a contact.
    pub(super) fn undimensioned_friction(&mut self) -> Result<()> {
        let (contacts, w) = (self.header()?, matrix(&mut self.words, "the first matrix")?);
        let size = w.shape().0 / contacts;
        self.after_first_matrix(w, size, contacts, None)
    }

    fn after_first_matrix(
        &mut self,
        first: Array,
        size: usize,
        contacts: usize,
        given_dim: Option<usize>,
    ) -> Result<()> {
        let (rows, dofs) = (size * contacts, first.shape().0);
        // Nothing marks a global problem but that more follows than q, mu, mu_r and one stray integer.
        let is_local = dofs == rows && self.words.clone().nth(rows + 2 * contacts + 1).is_none();
        if is_local {
            self.add_local(first, rows)?;
        } else {
            self.add("M", Value::Array(first));
            let h = matrix(&mut self.words, "H")?;
            self.add("H", Value::Array(h));
            self.add_vector("f", dofs)?;
            self.add_vector("w", rows)?;
        }
        self.add_vector("mu", contacts)?;

        let left = self.words.clone().take(contacts + 2).count();
        let is_stray = left == 1 && self.stray_is_next();
        let rolls_in_plane = size == 3 && contacts > 0 && left >= contacts && !is_stray;
        if size == ROLLING_ROWS || rolls_in_plane {
            self.add_vector("mu_r", contacts)?;
        }
        if self.stray_is_next() {
            self.words.next();
        }
        self.end()?;
        if rolls_in_plane && is_local && given_dim != Some(2) {
            refuse!(
                "it has 3 rows and two coefficients to a cone: a Siconos plasticity problem (Mohr-Coulomb), which \
                 is not supported, or rolling friction in 2D, for which give --dim 2"
            );
        }
        let dim = if size == ROLLING_ROWS { 3 } else { size - usize::from(rolls_in_plane) };
        self.add("dim", Value::Number(dim as f64));
        Ok(())
    }

    /// Some of Siconos's files end in an integer that means nothing. Its real numbers all have a point.
    fn stray_is_next(&self) -> bool {
        self.words.peek().is_some_and(number::is_digits)
    }
}
