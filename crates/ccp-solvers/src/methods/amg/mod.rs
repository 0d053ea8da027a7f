//! Algebraic multigrid for fixed bounds (Preclik et al., section 3.4).

mod coarsening;

use ccp_core::{Constraint, Friction};
use sprs::CsMat;

use crate::settings::require;
use crate::support::Tally;
use crate::system::check_room_for_n;
use crate::{Capabilities, Method, Settings, SolveError, Solver, Step, Task};

/// A level this small is not coarsened, but smoothed `COARSEST_SWEEPS` times.
const COARSEST: usize = 20;
const COARSEST_SWEEPS: usize = 20;

/// The algebraic multigrid of Preclik et al., for the frictionless and box models. An iteration is
/// one cycle, with componentwise projected Gauss–Seidel as the smoother.
///
/// A coarse correction is projected on the bounds, and then shortened if it would raise the
/// objective, so a cycle never does worse than its smoother.
#[derive(Debug, Clone)]
pub struct Amg {
    smoothing: usize,
    levels: usize,
    visits: usize,
}

impl Default for Amg {
    fn default() -> Self {
        Self { smoothing: 2, levels: 10, visits: 1 }
    }
}

impl Amg {
    pub(crate) fn from_settings(settings: &mut Settings) -> Result<Self, SolveError> {
        let default = Self::default();
        let solver = Self {
            smoothing: settings.count("smoothing")?.unwrap_or(default.smoothing),
            levels: settings.count("levels")?.unwrap_or(default.levels),
            visits: settings.count("visits")?.unwrap_or(default.visits),
        };
        solver.check().map(|()| solver)
    }

    fn check(&self) -> Result<(), SolveError> {
        require("amg", "smoothing", self.smoothing as f64, 1.0..=100.0, "from 1 to 100")?;
        require("amg", "levels", self.levels as f64, 1.0..=20.0, "from 1 to 20")?;
        require("amg", "visits", self.visits as f64, 1.0..=2.0, "1 or 2")
    }
}

impl Solver for Amg {
    fn name(&self) -> String {
        "amg".into()
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default().with_friction(|set| matches!(set, Friction::None | Friction::Box))
    }

    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        self.check()?;
        let (problem, cones) = (task.problem(), task.problem().cones());
        if !check_room_for_n(problem, &task.machine, "amg forms")? {
            return Ok(task.not_started("amg was not started: forming N would outlast the time limit"));
        }
        let scales: Vec<f64> = problem
            .diagonal()
            .iter()
            .map(|&entry| if entry > 0.0 { entry.sqrt().recip() } else { 1.0 })
            .collect();
        let mut variables = Vec::new();
        for (constraint, rows) in cones.constraints() {
            let lowest = if matches!(constraint, Constraint::Bilateral(_)) { f64::NEG_INFINITY } else { 0.0 };
            variables.push((rows.start, (lowest, f64::INFINITY)));
            if let (Constraint::Contact(contact), true) = (constraint, cones.friction().has_fixed_bounds()) {
                let radius = |row: usize| cones.limit(contact) / scales[row];
                variables.extend(rows.skip(1).map(|row| (row, (-radius(row), radius(row)))));
            }
        }
        let (rows, bounds): (Vec<usize>, Vec<(f64, f64)>) = variables.into_iter().unzip();
        let scales: Vec<f64> = rows.iter().map(|&row| scales[row]).collect();
        let selection = CsMat::new(
            (rows.len(), problem.rows()),
            (0..=rows.len()).collect(),
            rows.clone(),
            scales.clone(),
        );

        let matrix = galerkin(&problem.assemble_n(), &selection.transpose_view().to_csr());
        let entries = matrix.nnz().max(1) as f64;
        let level = |matrix: CsMat<f64>| {
            let tally = task.machine.tally.for_share(matrix.nnz() as f64 / entries);
            Level::new(matrix, tally)
        };
        let mut levels = vec![level(matrix)];
        let finest = &mut levels[0];
        for (at, (&row, &(lowest, highest))) in rows.iter().zip(&bounds).enumerate() {
            finest.load[at] = scales[at] * problem.r()[row];
            finest.x[at] = (task.start()[row] / scales[at]).max(lowest).min(highest);
        }
        finest.bounds = bounds;
        while let Some(fine) =
            levels.last().filter(|fine| fine.x.len() > COARSEST && levels.len() < self.levels)
        {
            let (interpolation, variables) = coarsening::coarsen(&fine.matrix);
            if variables.is_empty() || variables.len() * 10 > fine.x.len() * 9 || task.should_stop() {
                break;
            }
            let coarse = level(galerkin(&fine.matrix, &interpolation));
            levels.push(Level { interpolation, variables, ..coarse });
        }
        Ok(Box::new(Cycles { settings: self, levels, rows, scales }))
    }
}

/// PᵀAP (Eq. 23).
fn galerkin(matrix: &CsMat<f64>, interpolation: &CsMat<f64>) -> CsMat<f64> {
    &interpolation.transpose_view().to_csr() * &(matrix * interpolation)
}

/// Minimize ½xᵀAx + loadᵀx within the bounds.
struct Level {
    matrix: CsMat<f64>,
    /// A pass counts as this matrix's share of the finest one's entries.
    tally: Tally,
    steps: Vec<f64>,
    load: Vec<f64>,
    bounds: Vec<(f64, f64)>,
    x: Vec<f64>,
    gradient: Vec<f64>,
    correction: Vec<f64>,
    /// From this level to the finer one, and the finer level's variable that each of these is.
    interpolation: CsMat<f64>,
    variables: Vec<usize>,
}

fn row_product(matrix: &CsMat<f64>, row: usize, x: &[f64]) -> f64 {
    let range = matrix.indptr().outer_inds_sz(row);
    #[cfg(test)]
    crate::support::calls::add(if matrix.rows() == matrix.cols() { range.len() } else { 0 });
    matrix.indices()[range.clone()]
        .iter()
        .zip(&matrix.data()[range])
        .map(|(&column, entry)| entry * x[column])
        .sum()
}

impl Level {
    fn new(matrix: CsMat<f64>, tally: Tally) -> Self {
        let zeros = vec![0.0; matrix.rows()];
        let step = |row: usize| {
            matrix.get(row, row).filter(|&&entry| entry > 1e-8).map_or(1.0, |entry| entry.recip())
        };
        Self {
            steps: (0..matrix.rows()).map(step).collect(),
            bounds: vec![(0.0, 0.0); matrix.rows()],
            matrix,
            tally,
            load: zeros.clone(),
            x: zeros.clone(),
            gradient: zeros.clone(),
            correction: zeros,
            interpolation: CsMat::zero((0, 0)),
            variables: Vec::new(),
        }
    }

    /// Returns the squared length of the last sweep's change.
    fn smooth(&mut self, sweeps: usize) -> f64 {
        let mut sweep = || {
            self.tally.product();
            let mut square = 0.0;
            for (row, &(lowest, highest)) in self.bounds.iter().enumerate() {
                let (old, gradient) = (self.x[row], row_product(&self.matrix, row, &self.x) + self.load[row]);
                self.x[row] = (old - self.steps[row] * gradient).max(lowest).min(highest);
                square += (self.x[row] - old).powi(2);
            }
            square
        };
        (0..sweeps).fold(0.0, |_, _| sweep())
    }

    /// Poses the residual problem of Eq. 24 on the coarse level.
    fn restrict(&mut self, coarse: &mut Self) {
        self.tally.product();
        coarse.load.fill(0.0);
        coarse.x.fill(0.0);
        for (row, weights) in coarse.interpolation.outer_iterator().enumerate() {
            let gradient = row_product(&self.matrix, row, &self.x) + self.load[row];
            self.gradient[row] = gradient;
            // A variable that is held at its bound has no error to pass on.
            let (lowest, highest) = self.bounds[row];
            if !((self.x[row] <= lowest && gradient > 0.0) || (self.x[row] >= highest && gradient < 0.0)) {
                weights.iter().for_each(|(column, weight)| coarse.load[column] += weight * gradient);
            }
        }
        for (bounds, &row) in coarse.bounds.iter_mut().zip(&coarse.variables) {
            *bounds = (self.bounds[row].0 - self.x[row], self.bounds[row].1 - self.x[row]);
        }
    }

    fn correct(&mut self, coarse: &Self) {
        for (row, &(lowest, highest)) in self.bounds.iter().enumerate() {
            let x = self.x[row];
            let free = lowest < x && x < highest;
            let moved = (x + row_product(&coarse.interpolation, row, &coarse.x)).max(lowest).min(highest);
            self.correction[row] = if free { moved - x } else { 0.0 };
        }
        self.tally.product();
        let (mut slope, mut curvature) = (0.0, 0.0);
        for (row, change) in self.correction.iter().enumerate() {
            slope += change * self.gradient[row];
            curvature += change * row_product(&self.matrix, row, &self.correction);
        }
        if slope < 0.0 && curvature > 0.0 {
            let share = (-slope / curvature).min(1.0);
            self.x.iter_mut().zip(&self.correction).for_each(|(x, change)| *x += share * change);
        }
    }
}

struct Cycles<'a> {
    settings: &'a Amg,
    levels: Vec<Level>,
    /// The problem's row of each variable, and the factor from the variable to that impulse.
    rows: Vec<usize>,
    scales: Vec<f64>,
}

fn cycle(settings: &Amg, levels: &mut [Level], finest: bool) -> f64 {
    let Some((fine, coarser)) = levels.split_first_mut() else { return 0.0 };
    if coarser.is_empty() {
        return fine.smooth(if finest { 2 * settings.smoothing } else { COARSEST_SWEEPS });
    }
    fine.smooth(settings.smoothing);
    fine.restrict(&mut coarser[0]);
    (0..settings.visits).for_each(|_| _ = cycle(settings, coarser, false));
    fine.correct(&coarser[0]);
    fine.smooth(settings.smoothing)
}

impl Method for Cycles<'_> {
    fn step(&mut self) -> Step {
        Step::Estimated(cycle(self.settings, &mut self.levels, true).sqrt())
    }

    fn impulses(&mut self, out: &mut [f64]) {
        out.fill(0.0);
        self.rows
            .iter()
            .zip(&self.scales)
            .zip(&self.levels[0].x)
            .for_each(|((&row, scale), x)| out[row] = scale * x);
    }

    fn patience(&self) -> usize {
        5000
    }
}
