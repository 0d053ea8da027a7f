//! M and D without the bodies in free flight, which are most of a granular flow and need only a division.

use std::borrow::Cow;
use std::ops::Range;

use ccp_core::Problem;
use sprs::CsMat;

use crate::algebra::line;
use crate::point::{is_soft, lumped_masses};

/// Degrees of freedom are left out in runs of this many, which keeps the others in their blocks.
const RUN: usize = 6;
/// Copying the rest pays if at least one run in this many is left out.
const RUNS_PER_FREE: usize = 4;

#[derive(Debug)]
pub(crate) struct Bodies {
    problem: Problem,
    /// A diagonal matrix in place of M.
    lumped: Option<CsMat<f64>>,
    /// The degrees of freedom that are kept, and M and D on those; `None` if all are.
    reduced: Option<(Vec<usize>, [CsMat<f64>; 2])>,
}

impl Bodies {
    /// Self-stresses do not depend on M, so where only those are wanted, a soft one is `lumped`.
    pub(crate) fn new<'a>(
        problem: &Problem,
        lumped: bool,
        active: impl Iterator<Item = &'a Range<usize>>,
    ) -> Self {
        let lumped = problem.m().filter(|_| lumped && is_soft(problem)).map(|m| {
            CsMat::new_csc(m.shape(), (0..=m.rows()).collect(), (0..m.rows()).collect(), lumped_masses(m))
        });
        let reduced = lumped.as_ref().or(problem.m()).zip(problem.d()).and_then(|(m, d)| {
            let mut is_kept = vec![false; m.rows().div_ceil(RUN)];
            let touched = active.flat_map(|rows| rows.clone().flat_map(|row| line(d, row)));
            touched.for_each(|(dof, _)| is_kept[dof / RUN] = true);
            for dof in 0..m.rows() {
                is_kept[dof / RUN] |= !line(m, dof).any(|(row, mass)| row == dof && mass > 0.0);
                for (row, _) in line(m, dof).filter(|&(row, value)| row != dof && value != 0.0) {
                    (is_kept[row / RUN], is_kept[dof / RUN]) = (true, true);
                }
            }
            let free = is_kept.iter().filter(|&&is_kept| !is_kept).count();
            (free > 0 && RUNS_PER_FREE * free >= is_kept.len()).then(|| {
                let kept: Vec<usize> = (0..m.rows()).filter(|dof| is_kept[dof / RUN]).collect();
                let mut places = vec![None; m.rows()];
                kept.iter().enumerate().for_each(|(place, &dof)| places[dof] = Some(place));
                let rows = (kept.len(), &places[..]);
                let matrices = [restricted(m, rows, kept.iter().copied()), restricted(d, rows, 0..d.cols())];
                (kept, matrices)
            })
        });
        Self { problem: problem.clone(), lumped, reduced }
    }

    pub(crate) fn m(&self) -> Option<&CsMat<f64>> {
        self.reduced.as_ref().map(|(_, [m, _])| m).or(self.lumped.as_ref()).or(self.problem.m())
    }

    pub(crate) fn d(&self) -> Option<&CsMat<f64>> {
        self.reduced.as_ref().map(|(_, [_, d])| d).or(self.problem.d())
    }

    /// The momenta that are kept.
    pub(crate) fn select<'a>(&self, momenta: &'a [f64]) -> Cow<'a, [f64]> {
        self.reduced
            .as_ref()
            .map_or(momenta.into(), |(kept, _)| kept.iter().map(|&dof| momenta[dof]).collect())
    }

    /// All velocities, from all momenta and from a vector that starts with the velocities that are kept.
    pub(crate) fn complete(&self, momenta: &[f64], mut found: Vec<f64>) -> Vec<f64> {
        let Some(((kept, _), m)) = self.reduced.as_ref().zip(self.problem.m()) else {
            found.truncate(momenta.len());
            return found;
        };
        let flight =
            |(dof, momentum): (usize, &f64)| momentum / line(m, dof).map(|(_, mass)| mass).sum::<f64>();
        let mut velocities: Vec<f64> = momenta.iter().enumerate().map(flight).collect();
        kept.iter().zip(found).for_each(|(&dof, velocity)| velocities[dof] = velocity);
        velocities
    }
}

/// Some columns of a matrix, with each row that has a place moved there.
fn restricted(
    matrix: &CsMat<f64>,
    (rows, places): (usize, &[Option<usize>]),
    columns: impl Iterator<Item = usize>,
) -> CsMat<f64> {
    let (mut starts, mut entries) = (vec![0], (Vec::new(), Vec::new()));
    for column in columns {
        entries.extend(line(matrix, column).filter_map(|(row, value)| Some((places[row]?, value))));
        starts.push(entries.0.len());
    }
    CsMat::new_csc((rows, starts.len() - 1), starts, entries.0, entries.1)
}
