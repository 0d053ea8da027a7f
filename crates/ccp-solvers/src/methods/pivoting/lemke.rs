//! Lemke's complementary pivoting, with the lexicographic rule against cycling.

use ccp_core::Friction;

use super::lcp::Lcp;
use super::uneven;
use crate::engine::{Engine, run_alone};
use crate::support::small::Vec3;
use crate::system::{Scaling, System};
use crate::{Capabilities, Method, SolveError, Solver, Step, Task};

/// Entries below this share of a column's largest are rounding, not pivots.
const SMALLEST_PIVOT: f64 = 1e-9;
/// A basic value may go this far below 0; ratios that differ by no more are tied.
const FEASIBLE: f64 = 1e-13;

/// Lemke's method on the LCP of a polygonal cone: that of Stewart–Trinkle and Anitescu–Potra under
/// Coulomb's model, and Anitescu's convex relaxation otherwise. An iteration is one pivot.
///
/// It is dense, refuses over 4,000 unknowns, and ignores a warm start.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Lemke {}

impl Solver for Lemke {
    fn name(&self) -> String {
        "lemke".into()
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default().with_friction(|set| !matches!(set, Friction::Cone | Friction::Cylinder))
    }

    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        run_alone(task, Scaling::Anisotropic, |setup| {
            let system = setup.system;
            let lcp = Lcp::new("lemke", setup, task)?;
            let size = lcp.size;
            let unit_row = |row: usize| (0..size).map(|column| f64::from(row == column)).collect();
            let engine = Tableau {
                inverse: (0..size).map(unit_row).collect(),
                values: lcp.offsets().to_vec(),
                basis: (0..size).map(Variable::Slack).collect(),
                entering: Variable::Artificial,
                column: vec![0.0; size],
                nonzero: Vec::with_capacity(size),
                lcp,
                x: system.zeros(),
            };
            Ok(engine)
        })
    }
}

/// The variables of w − Hz − z₀·c = g. The covering vector c is uneven: in a symmetric stack, equal
/// entries leave ties that rounding blurs, and the lexicographic rule then cycles.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Variable {
    Slack(usize),
    Unknown(usize),
    Artificial,
}

struct Tableau {
    lcp: Lcp,
    /// The inverse of the basis, by rows.
    inverse: Vec<Vec<f64>>,
    values: Vec<f64>,
    basis: Vec<Variable>,
    entering: Variable,
    /// The entering variable's column in terms of the basis.
    column: Vec<f64>,
    nonzero: Vec<(usize, f64)>,
    x: Vec<Vec3>,
}

impl Tableau {
    /// Puts a variable's column of the equations in `nonzero`.
    fn load_column(&mut self, variable: Variable) {
        self.nonzero.clear();
        match variable {
            Variable::Slack(row) => self.nonzero.push((row, 1.0)),
            Variable::Artificial => self.nonzero.extend((0..self.lcp.size).map(|row| (row, -uneven(row)))),
            Variable::Unknown(at) => {
                let entries = self.lcp.column(at).iter().enumerate().filter(|(_, entry)| **entry != 0.0);
                self.nonzero.extend(entries.map(|(row, entry)| (row, -entry)));
            }
        }
    }

    /// The row that blocks first; among ties the artificial variable's, else the lexicographic least.
    fn leaving_row(&self) -> Option<usize> {
        if self.entering == Variable::Artificial {
            let lowest = (0..self.lcp.size)
                .rev()
                .min_by(|&a, &b| (self.values[a] / uneven(a)).total_cmp(&(self.values[b] / uneven(b))));
            return lowest.filter(|&row| self.values[row] < 0.0);
        }
        let noise = SMALLEST_PIVOT * self.column.iter().fold(1e-3, |most: f64, entry| most.max(entry.abs()));
        let mut rows: Vec<usize> = (0..self.lcp.size).filter(|&row| self.column[row] > noise).collect();
        let keep_least = |rows: &mut Vec<usize>, slack: f64, value: &dyn Fn(usize) -> f64| {
            let least =
                rows.iter().map(|&row| (value(row) + slack) / self.column[row]).fold(f64::INFINITY, f64::min);
            rows.retain(|&row| value(row) / self.column[row] <= least);
        };
        keep_least(&mut rows, FEASIBLE, &|row| self.values[row].max(0.0));
        if let Some(&row) = rows.iter().find(|&&row| self.basis[row] == Variable::Artificial) {
            return Some(row);
        }
        // A tied pivot far smaller than the others would cost the basis its digits.
        let largest = rows.iter().map(|&row| self.column[row]).fold(0.0, f64::max);
        rows.retain(|&row| self.column[row] >= 1e-5 * largest);
        for at in 0..self.lcp.size {
            if rows.len() <= 1 {
                break;
            }
            keep_least(&mut rows, SMALLEST_PIVOT, &|row| self.inverse[row][at]);
        }
        rows.first().copied()
    }

    fn pivot(&mut self, row: usize) {
        let (mut pivot_row, inverse_pivot) =
            (std::mem::take(&mut self.inverse[row]), self.column[row].recip());
        pivot_row.iter_mut().for_each(|entry| *entry *= inverse_pivot);
        let value = (self.values[row] * inverse_pivot).max(0.0);
        for (other, &multiplier) in
            self.column.iter().enumerate().filter(|(_, multiplier)| **multiplier != 0.0)
        {
            self.inverse[other]
                .iter_mut()
                .zip(&pivot_row)
                .for_each(|(entry, pivot)| *entry -= multiplier * pivot);
            self.values[other] -= multiplier * value;
        }
        (self.inverse[row], self.values[row]) = (pivot_row, value);
    }

    /// One step of iterative refinement, against the rounding that the pivots have piled up.
    fn refine(&mut self) {
        let mut error = self.lcp.offsets().to_vec();
        for row in 0..self.lcp.size {
            self.load_column(self.basis[row]);
            self.nonzero.iter().for_each(|&(at, entry)| error[at] -= entry * self.values[row]);
        }
        for (value, row) in self.values.iter_mut().zip(&self.inverse) {
            *value += row.iter().zip(&error).map(|(a, b)| a * b).sum::<f64>();
        }
    }
}

impl Engine for Tableau {
    fn step(&mut self, _: &System) -> Step {
        self.load_column(self.entering);
        for (entry, row) in self.column.iter_mut().zip(&self.inverse) {
            *entry = self.nonzero.iter().map(|&(at, value)| row[at] * value).sum();
        }
        let Some(row) = self.leaving_row() else {
            self.refine();
            return Step::Finished;
        };
        self.pivot(row);
        self.entering = match std::mem::replace(&mut self.basis[row], self.entering) {
            Variable::Slack(at) => Variable::Unknown(at),
            Variable::Unknown(at) => Variable::Slack(at),
            Variable::Artificial => {
                self.refine();
                return Step::Finished;
            }
        };
        Step::Iterated
    }

    fn iterate(&mut self, _: &System) -> &[Vec3] {
        let unknown = |(variable, &value): (&Variable, &f64)| match variable {
            Variable::Unknown(at) => Some((*at, value)),
            _ => None,
        };
        self.lcp.impulses(self.basis.iter().zip(&self.values).filter_map(unknown), &mut self.x);
        &self.x
    }

    fn residual(&mut self, system: &System) -> f64 {
        self.iterate(system);
        self.lcp.residual(system, &self.x)
    }

    /// The residual says little until the last pivot.
    fn patience(&self) -> usize {
        100 + 100 * self.lcp.size
    }
}
