//! M's diagonal in place of M: what each degree of freedom would do if all others were held still.

use sprs::CsMat;

use crate::mass::diagonal_of;
use crate::sparse::lines;
use crate::{Problem, norm};

/// The diagonal of Dᵀm⁻¹D. A mass of 0 is passed over.
pub fn mobilities(d: &CsMat<f64>, masses: &[f64]) -> impl Iterator<Item = f64> {
    lines(d).map(|(dofs, values)| {
        let entries = dofs.iter().zip(values).filter(|(dof, _)| masses[**dof] > 0.0);
        entries.fold(0.0, |sum, (&dof, value)| sum + value * value / masses[dof])
    })
}

impl Problem {
    /// M's diagonal. A row without mass gets what its constraints tie it to.
    #[doc(hidden)]
    pub fn lumped_masses(&self) -> Vec<f64> {
        let mut masses = Vec::new();
        self.write_lumped_masses(&mut masses);
        masses
    }

    pub(crate) fn write_lumped_masses(&self, masses: &mut Vec<f64>) {
        let Some((m, d)) = self.m().zip(self.d()) else { return };
        masses.clear();
        masses.extend(diagonal_of(m).map(|mass| if mass < f64::MIN_POSITIVE { 0.0 } else { mass }));
        if !masses.contains(&0.0) {
            return;
        }
        let compliance = |row: usize| self.compliance().and_then(|c| c.get(row, row)).copied().unwrap_or(0.0);
        let mut tied = vec![0.0; masses.len()];
        for (row, (mobility, (dofs, values))) in mobilities(d, masses).zip(lines(d)).enumerate() {
            if let Some(mobility) = Some(mobility + compliance(row)).filter(|&mobility| mobility > 0.0) {
                dofs.iter().zip(values).for_each(|(&dof, value)| tied[dof] += value * value / mobility);
            }
        }
        masses.iter_mut().zip(tied).filter(|(mass, _)| **mass == 0.0).for_each(|(mass, tied)| *mass = tied);
        // What is further from any mass gets the geometric mean, or else the ratio of the loads to the gaps.
        let logarithms = masses.iter().filter(|&&mass| mass > 0.0).map(|mass| mass.ln());
        let mean = (logarithms.clone().sum::<f64>() / logarithms.count() as f64).exp();
        let [k, b] = [self.k(), self.b()].map(|values| norm::length_of(values.unwrap_or_default()));
        let typical = [mean, k / b].into_iter().find(|mass| mass.is_normal()).unwrap_or(1.0);
        masses.iter_mut().filter(|mass| **mass == 0.0).for_each(|mass| *mass = typical);
    }

    /// The same problem with those masses for M, which takes no factorization.
    #[doc(hidden)]
    pub fn lumped(&self) -> Option<Self> {
        let masses = self.lumped_masses();
        let size = masses.len();
        let m = CsMat::new_csc((size, size), (0..=size).collect(), (0..size).collect(), masses);
        self.replace().m(m).build().ok()
    }
}
