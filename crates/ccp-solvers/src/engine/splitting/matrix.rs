//! The bodies' half of an iteration: the matrix M + DρDᵀ, whole or body by body, and solves with it.

use std::sync::Arc;

use ccp_core::Problem;
use ccp_core::cholesky::{Analysis, Breakdown, Cholesky, Graph, Reach};

use super::Matrix;
use super::pieces::{Pieces, Posed};
use crate::driver::{Task, kept_analysis};
use crate::support::Lease;

/// Body by body takes about this many times the iterations, so the whole matrix may cost as much more in each.
const ITERATIONS_APART: usize = 4;
/// What an iteration reads for each row besides the matrices, in entries.
const ENTRIES_PER_ROW: usize = 16;
/// A factor this small is always taken whole.
const FEW_ENTRIES: usize = 300_000;

pub(super) struct BodyStep {
    factor: Cholesky,
    reach: Reach,
    /// Where the row of each of the pieces' entries stands in the factor.
    positions: Vec<u32>,
    /// √ρDᵀA⁻¹k.
    free: Vec<f64>,
    work: Vec<f64>,
    _memory: Lease,
}

/// The analysis of M + DρDᵀ, unless its factor has over `most` entries.
fn analyse(task: &Task, posed: &Posed, pieces: &Pieces, most: usize) -> Option<Arc<Analysis>> {
    let pairs = pieces.matrix.outer_iterator().map(|column| column.nnz().pow(2));
    // The columns of one body often repeat a pattern, so only the longest bounds the factor.
    pairs.max().filter(|&pairs| pairs / 2 <= most)?;
    let graph = Graph::of(pieces.penalized(posed, &pieces.softness));
    let of_m = task.problem().m_analysis().filter(|analysis| analysis.serves(&graph)).cloned();
    of_m.or_else(|| kept_analysis(task.machine.workspace.as_ref(), &graph, most))
        .filter(|found| found.entries() <= most)
}

impl BodyStep {
    /// The pieces, whether they are whole constraints, and room for their matrix. `None` if it does not fit in memory.
    pub(super) fn plan(task: &Task, posed: &Posed, wanted: Matrix) -> Option<(Pieces, bool, Self)> {
        let (problem, symmetric) = (task.problem(), task.problem().has_symmetric_m());
        let apart =
            problem.m_factor_entries().max(posed.m.nnz()) + posed.d.nnz() + ENTRIES_PER_ROW * problem.rows();
        let is_modest = posed.masses.len().pow(2) <= FEW_ENTRIES;
        let room = if is_modest { task.machine.memory.unleased() } else { task.machine.memory.room() };
        let room = room / size_of::<f64>() / if symmetric { 1 } else { 2 };
        let attempt = |is_whole: bool, most: usize| {
            let bodies =
                if is_whole { Vec::new() } else { Problem::bodies_of(&posed.m, problem.cones().dim()) };
            let pieces = Pieces::new(posed, |dof| bodies.get(dof).copied().unwrap_or(0));
            drop(bodies);
            let analysis = analyse(task, posed, &pieces, most.min(room))?;
            let memory = task.machine.memory.lease(analysis.bytes(symmetric))?;
            let (factor, dofs) = (Cholesky::new(analysis, symmetric), pieces.matrix.indices());
            let step = Self {
                reach: factor.reach(dofs.iter().copied()),
                positions: dofs.iter().map(|&dof| factor.analysis().positions()[dof]).collect(),
                factor,
                free: Vec::new(),
                work: vec![0.0; posed.masses.len()],
                _memory: memory,
            };
            Some((pieces, is_whole, step))
        };
        match wanted {
            Matrix::Whole => attempt(true, room),
            Matrix::Bodies => attempt(false, room),
            Matrix::Cheaper => {
                // Between rigid bodies alone, splitting body by body gains nothing over sweeps.
                let most = if problem.soft_dofs().contains(&true) {
                    FEW_ENTRIES.max(ITERATIONS_APART * apart)
                } else {
                    room
                };
                attempt(true, most).or_else(|| attempt(false, room))
            }
        }
    }

    /// Factors with these √ρ.
    pub(super) fn factor(
        &mut self,
        task: &Task,
        posed: &Posed,
        pieces: &Pieces,
        roots: &[f64],
    ) -> Result<(), Breakdown> {
        task.machine.tally.factorization();
        self.factor.factor(pieces.penalized(posed, roots), &task.watch_factorization())?;
        let mut free = posed.k.clone();
        self.factor.solve(&mut free);
        let columns = pieces.matrix.outer_iterator();
        self.free = columns.zip(roots).map(|(column, root)| root * column.dot_dense(&free[..])).collect();
        Ok(())
    }

    pub(super) fn cholesky(&self) -> &Cholesky {
        &self.factor
    }

    /// About how many iterations take as long as a factorization.
    pub(super) fn iterations_per_factorization(&self) -> f64 {
        let analysis = self.factor.analysis();
        let read =
            self.factor.entries_in(&self.reach) + self.positions.len() + ENTRIES_PER_ROW * self.free.len();
        analysis.solves_per_factorization() * analysis.entries() as f64 / read as f64
    }

    /// The entries of the factor that an iteration reads.
    pub(super) fn entries(&self) -> usize {
        self.factor.entries_in(&self.reach)
    }

    /// Writes √ρDᵀv, where Av = k + D√ρ·loads.
    pub(super) fn respond(&mut self, pieces: &Pieces, roots: &[f64], loads: &[f64], out: &mut [f64]) {
        let Self { factor, reach, positions, free, work, .. } = self;
        let (starts, values) = (pieces.matrix.indptr().into_raw_storage(), pieces.matrix.data());
        let columns =
            starts.windows(2).map(|ends| positions[ends[0]..ends[1]].iter().zip(&values[ends[0]..ends[1]]));
        work.fill(0.0);
        for ((entries, load), root) in columns.clone().zip(loads).zip(roots) {
            entries.for_each(|(&at, value)| work[at as usize] += value * (load * root));
        }
        factor.solve_within(reach, work);
        for (((entries, out), free), root) in columns.zip(out).zip(&*free).zip(roots) {
            *out = free + root * entries.fold(0.0, |sum, (&at, value)| sum + value * work[at as usize]);
        }
    }

    /// That v.
    pub(super) fn velocities(
        &self,
        posed: &Posed,
        pieces: &Pieces,
        roots: &[f64],
        loads: &[f64],
    ) -> Vec<f64> {
        let mut velocities = posed.k.clone();
        for ((column, load), root) in pieces.matrix.outer_iterator().zip(loads).zip(roots) {
            column.iter().for_each(|(dof, value)| velocities[dof] += value * (load * root));
        }
        self.factor.solve(&mut velocities);
        velocities
    }
}
