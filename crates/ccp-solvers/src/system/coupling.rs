//! A's values, in either of their two forms.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use ccp_core::Problem;

use super::{Block, BlockMatrix, Bodies, Pattern, Solves};
use crate::error::SolveError;
use crate::support::Machine;
use crate::support::small::Mat3;

/// Bytes for each entry of N while it is formed and copied once: two values and two indices.
const BYTES_PER_ENTRY: usize = 32;
/// Less than any machine takes to form an entry and use it once.
const LEAST_TIME_PER_ENTRY: Duration = Duration::from_nanos(10);

/// Entries of a coupled M's factor that forming B reads in a second, that it may read whatever the time limit, and at most.
const READS_PER_SECOND: f64 = 5e8;
const FEW_READS: usize = 20_000_000;
const MOST_READS: usize = 2_000_000_000;
/// B may have so many entries, or this many times those of D.
const MOST_B_ENTRIES: usize = 20_000_000;
const FILL: usize = 20;

/// How blocks act on each other. Clones share the values.
#[derive(Debug, Clone)]
pub(crate) enum Coupling {
    Matrix(Arc<BlockMatrix>),
    /// A = BᵀB + a diagonal.
    Bodies(Arc<Bodies>),
    /// Only for the methods that do nothing but multiply by A.
    Solves(Arc<Solves>),
}

/// Refuses to form B = L⁻¹D where a coupled M fills it in.
pub(crate) fn check_room_for_b(problem: &Problem, machine: &Machine) -> Result<(), SolveError> {
    let Some(d) = problem.d().filter(|_| problem.has_coupled_m()) else { return Ok(()) };
    let in_time =
        machine.clock.left().map_or(usize::MAX, |left| (left.as_secs_f64() * READS_PER_SECOND) as usize);
    let entries = problem.unit_mass_entries(MOST_READS.min(in_time.max(FEW_READS)).max(FILL * d.nnz()));
    let fits = |entries: &usize| {
        *entries <= MOST_B_ENTRIES.max(FILL * d.nnz())
            && machine.memory.has_room(entries.saturating_mul(BYTES_PER_ENTRY))
    };
    entries.filter(fits).map(|_| ()).ok_or_else(|| {
        SolveError::Unsupported(
            "this solver needs N or L⁻¹D entry by entry, and M couples too much to form them within the limits; \
             auto, splitting, apgd, bb, cpg and jacobi work through solves with M's factor"
                .into(),
        )
    })
}

/// Refuses to form N where it does not fit in memory, and says whether it can be done in time.
/// The refusal starts with `who`, such as "amg forms".
pub(crate) fn check_room_for_n(problem: &Problem, machine: &Machine, who: &str) -> Result<bool, SolveError> {
    check_room_for_b(problem, machine)?;
    let entries = problem.n_entries();
    let bytes = entries.saturating_mul(BYTES_PER_ENTRY);
    if !machine.memory.has_room(bytes) {
        return Err(SolveError::Unsupported(format!(
            "{who} N, whose {entries} entries take about {} MB, but only {} MB of memory may be used for that",
            bytes >> 20,
            machine.memory.room() >> 20
        )));
    }
    Ok(machine.clock.left().is_none_or(|left| LEAST_TIME_PER_ENTRY.mul_f64(entries as f64) < left))
}

impl Coupling {
    pub(crate) fn new(problem: &Problem, blocks: &[Block], machine: &Machine) -> Result<Self, SolveError> {
        check_room_for_b(problem, machine)?;
        if let Some(bodies) = Bodies::new(problem, blocks) {
            return Ok(Self::Bodies(Arc::new(bodies)));
        }
        if let Some(n) = problem.n() {
            return Ok(Self::Matrix(Arc::new(BlockMatrix::new(n, blocks))));
        }
        check_room_for_n(problem, machine, "a compliance with entries off its diagonal needs")?;
        Ok(Self::Matrix(Arc::new(BlockMatrix::new(&problem.assemble_n(), blocks))))
    }

    /// B where a product with it costs less than a solve with M's factor, and forming it no more than some.
    pub(super) fn for_products(
        problem: &Problem,
        blocks: &[Block],
        machine: &Machine,
    ) -> Result<Self, SolveError> {
        let solve = problem.m_factor_entries() + problem.d().map_or(0, |d| d.nnz());
        let is_cheap = || problem.unit_mass_entries(FILL * solve).is_some_and(|entries| entries <= 2 * solve);
        match !problem.has_coupled_m() || is_cheap() {
            true => Self::new(problem, blocks, machine),
            false => Ok(Self::Solves(Arc::new(Solves::new(problem, blocks)))),
        }
    }

    pub(super) fn pattern(&self) -> Pattern {
        match self {
            Self::Solves(solves) => Pattern::of_matrix(solves.diagonal.pattern().clone()),
            Self::Matrix(matrix) => Pattern::of_matrix(matrix.pattern().clone()),
            Self::Bodies(bodies) => {
                Pattern::of_bodies(bodies.nodes.clone(), bodies.node_count, bodies.narrow)
            }
        }
    }

    /// A's square of blocks on one constraint.
    pub(crate) fn own_square(&self, blocks: Range<usize>) -> impl Iterator<Item = Mat3> {
        let (first, size) = (blocks.start, blocks.len());
        (0..size * size).map(move |at| self.own_block(first, first + at / size, first + at % size))
    }

    /// A's diagonal block on a constraint of one block.
    pub(crate) fn diagonal(&self, block: usize) -> Mat3 {
        self.own_block(block, block, block)
    }

    fn own_block(&self, first: usize, row: usize, column: usize) -> Mat3 {
        match self {
            Self::Matrix(matrix) => matrix.columns(row)[column - first].transposed(),
            Self::Bodies(bodies) => bodies.own_block(row, column),
            Self::Solves(solves) => solves.diagonal.columns(row)[column - first].transposed(),
        }
    }

    /// Whether A is held as BᵀB.
    pub(crate) fn has_symmetric_factors(&self) -> bool {
        matches!(self, Self::Bodies(bodies) if bodies.is_symmetric())
    }

    /// Whether A is symmetric but for rounding.
    pub(crate) fn is_symmetric(&self) -> bool {
        match self {
            Self::Matrix(matrix) => matrix.is_symmetric(),
            Self::Bodies(bodies) => bodies.is_symmetric(),
            Self::Solves(solves) => solves.is_symmetric(),
        }
    }

    /// The part for some blocks that touch no others. `numbers` has room for every resource, all
    /// `NONE` for theirs.
    pub(super) fn restricted(&self, members: &[u32], numbers: &mut [u32]) -> Self {
        match self {
            Self::Bodies(bodies) => Self::Bodies(Arc::new(bodies.restricted(members, numbers))),
            Self::Solves(_) => unreachable!("only methods that form A take it apart"),
            Self::Matrix(matrix) => {
                members.iter().zip(0..).for_each(|(&block, place)| numbers[block as usize] = place);
                Self::Matrix(Arc::new(matrix.restricted(members, numbers)))
            }
        }
    }
}
