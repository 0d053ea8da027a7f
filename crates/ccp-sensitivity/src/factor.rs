//! Assembling and factoring M̂ + LWRᵀ, where W has a square for each constraint.

use std::ops::Range;

use ccp_solvers::{BlockLu, Blocks, SolveError, in_pool};
use sprs::CsMat;

use crate::algebra::{Side, add, dot, line};
use crate::equations::Equations;

/// The constraints that take part, each with its rows and the start of its square.
pub(crate) type Active = [(Range<usize>, usize)];

#[derive(Debug)]
pub(crate) enum Factor {
    /// PA = LU by rows, with each step's exchange.
    Dense(Vec<f64>, Vec<usize>),
    Sparse(BlockLu),
}

/// Some columns of a sparse matrix, as dense blocks.
#[derive(Default)]
struct Panel {
    vertices: Vec<usize>,
    /// For each vertex, a piece of each column.
    values: Vec<f64>,
}

impl Panel {
    #[inline(always)]
    fn find(&mut self, matrix: &CsMat<f64>, columns: &Range<usize>, block: usize) {
        self.vertices.clear();
        for (index, _) in columns.clone().flat_map(|column| line(matrix, column)) {
            if self.vertices.last() != Some(&(index / block)) {
                self.vertices.push(index / block);
            }
        }
        self.vertices.sort_unstable();
        self.vertices.dedup();
    }

    #[inline(always)]
    fn fill(&mut self, matrix: &CsMat<f64>, columns: &Range<usize>, block: usize) {
        self.find(matrix, columns, block);
        self.values.clear();
        self.values.resize(self.vertices.len() * columns.len() * block, 0.0);
        for (at, column) in columns.clone().enumerate() {
            let mut place = 0;
            for (index, value) in line(matrix, column) {
                while self.vertices[place] != index / block {
                    place += 1;
                }
                self.values[(place * columns.len() + at) * block + index % block] = value;
            }
        }
    }
}

#[inline(always)]
fn pattern(equations: &Equations, active: &Active, block: usize) -> Result<Blocks, SolveError> {
    let (mut pairs, mut panels) = (Vec::new(), <[Panel; 2]>::default());
    if equations.size > block {
        for (_, (row, column)) in equations.mass().into_iter().flatten() {
            let pair = ((row / block) as u32, (column / block) as u32);
            pairs.extend((pair.0 != pair.1 && pairs.last() != Some(&pair)).then_some(pair));
        }
        for (rows, _) in active {
            panels
                .iter_mut()
                .zip(equations.sides(Side::Plain))
                .for_each(|(panel, side)| panel.find(side, rows, block));
            let [left, right] = [&panels[0].vertices, &panels[1].vertices];
            Blocks::check_room(left.len() * right.len(), block)?;
            pairs.extend(left.iter().flat_map(|&a| right.iter().map(move |&b| (a as u32, b as u32))));
        }
    }
    Ok(Blocks::new(equations.size / block, block, &pairs))
}

#[inline(always)]
fn assemble(
    equations: &Equations,
    active: &Active,
    weights: &[f64],
    block: usize,
) -> Result<Blocks, SolveError> {
    let mut matrix = pattern(equations, active, block)?;
    let padding = (equations.dofs..equations.size).map(|at| (&1.0, (at, at)));
    for (value, (row, column)) in equations.mass().into_iter().flatten().chain(padding) {
        matrix.block(row / block, column / block)[row % block * block + column % block] += value;
    }
    let ([left, right], mut panels, mut weighted) =
        (equations.sides(Side::Plain), <[Panel; 2]>::default(), Vec::new());
    for (rows, square) in active {
        let (size, is_shared) = (rows.len(), std::ptr::eq(left, right));
        panels[0].fill(left, rows, block);
        if !is_shared {
            panels[1].fill(right, rows, block);
        }
        let (left, right) = (&panels[0], &panels[usize::from(!is_shared)]);
        for (&column, pieces) in right.vertices.iter().zip(right.values.chunks_exact(size * block)) {
            weighted.clear();
            weighted.resize(size * block, 0.0);
            for (sum, weights) in weighted.chunks_exact_mut(block).zip(weights[*square..].chunks_exact(size))
            {
                weights
                    .iter()
                    .zip(pieces.chunks_exact(block))
                    .for_each(|(&weight, piece)| add(sum, weight, piece));
            }
            for (&row, pieces) in left.vertices.iter().zip(left.values.chunks_exact(size * block)) {
                let target = matrix.block(row, column);
                for (piece, weighted) in pieces.chunks_exact(block).zip(weighted.chunks_exact(block)) {
                    target
                        .chunks_exact_mut(block)
                        .zip(piece)
                        .for_each(|(sum, &entry)| add(sum, entry, weighted));
                }
            }
        }
    }
    Ok(matrix)
}

pub(crate) fn singular() -> SolveError {
    let cause = "some motion meets no resistance at this solution, so the velocities have no derivative; hold it, or give it a mass";
    SolveError::Invalid(cause.into())
}

impl Factor {
    /// `is_symmetric` is about W.
    pub(crate) fn new(
        equations: &Equations,
        (active, weights): (&Active, &[f64]),
        is_symmetric: bool,
    ) -> Result<Self, SolveError> {
        // The usual sizes get code of their own.
        let mut matrix = match equations.block {
            3 => assemble(equations, active, weights, 3),
            6 => assemble(equations, active, weights, 6),
            block => assemble(equations, active, weights, block),
        }?;
        let factor = match equations.size > equations.block {
            true => {
                let is_symmetric = is_symmetric && equations.is_symmetric();
                let factor = |parallel| BlockLu::new(&mut matrix, is_symmetric, parallel);
                in_pool(equations.compliance.len(), factor)?.map(Self::Sparse)
            }
            false => Self::dense(matrix.block(0, 0).to_vec(), equations.size),
        };
        factor.ok_or_else(singular)
    }

    fn dense(mut matrix: Vec<f64>, size: usize) -> Option<Self> {
        let mut exchanges = Vec::with_capacity(size);
        for step in 0..size {
            let height = |row: usize| matrix[row * size + step].abs();
            let pivot =
                (step..size).fold(step, |best, row| if height(row) > height(best) { row } else { best });
            (0..size).for_each(|at| matrix.swap(step * size + at, pivot * size + at));
            exchanges.push(pivot);
            let (own, below) = matrix[step * size..].split_at_mut(size);
            own[step] = Some(own[step].recip()).filter(|inverse| inverse.is_normal())?;
            for row in below.chunks_exact_mut(size) {
                let multiplier = row[step] * own[step];
                row[step] = multiplier;
                add(&mut row[step + 1..], -multiplier, &own[step + 1..]);
            }
        }
        Some(Self::Dense(matrix, exchanges))
    }

    pub(crate) fn solve(&self, side: Side, x: &mut [f64]) {
        let (rows, exchanges) = match self {
            Self::Sparse(factor) => return factor.solve(side == Side::Transposed, x),
            Self::Dense(matrix, exchanges) => {
                (matrix.chunks_exact(x.len()).enumerate(), exchanges.iter().enumerate())
            }
        };
        if side == Side::Plain {
            exchanges.for_each(|(step, &pivot)| x.swap(step, pivot));
            rows.clone().for_each(|(at, row)| x[at] -= dot(&row[..at], x));
            rows.rev().for_each(|(at, row)| x[at] = (x[at] - dot(&row[at + 1..], &x[at + 1..])) * row[at]);
        } else {
            for (at, row) in rows.clone() {
                let solved = x[at] * row[at];
                x[at] = solved;
                add(&mut x[at + 1..], -solved, &row[at + 1..]);
            }
            for (at, row) in rows.rev() {
                let solved = x[at];
                add(x, -solved, &row[..at]);
            }
            exchanges.rev().for_each(|(step, &pivot)| x.swap(step, pivot));
        }
    }
}
