//! Factoring a small M anew in the memory of the last one.
//!
//! Elimination goes from the last row to the first, which fills nothing in for a kinematic tree. There, a column's
//! rows are its ancestors, so its update of each later column is one run of memory.

use std::ops::Range;

use sprs::CsMat;

use super::{FEW_DOFS, Factor, Mass, ROUNDED_ASYMMETRY, Triangles};
use crate::cholesky::CLEAR_PIVOT;
use crate::sparse::lines;

/// Up to so many degrees of freedom, M is handled without allocating if its factor has no more entries than it has in both triangles.
pub(crate) const TREE_DOFS: usize = 1024;
const BITS: usize = u64::BITS as usize;
/// The columns of D whose mobilities are found together. Neighbours mostly reach the same rows.
const GROUP: usize = 8;

/// So many columns update the later ones in one pass.
const LONGEST_CHAIN: usize = 4;

/// What one factorization leaves to the next.
#[derive(Debug, Default)]
pub(crate) struct Refactoring {
    /// M's pattern, for which the factor's was found. It is empty if that is not the factor at hand.
    starts: Vec<usize>,
    rows: Vec<usize>,
    /// Which of M's entries each entry of L and of U starts from. Beyond them stands 0.
    sources: Vec<[u32; 2]>,
    upper: Vec<f64>,
    roots: Vec<f64>,
    /// Sets of rows, in words of bits.
    sets: Vec<u64>,
    /// Substitutions with L and with U. They are zero between uses.
    work: Vec<[f64; GROUP]>,
}

impl Refactoring {
    /// The next factor is another one than the last.
    pub(crate) fn forget(&mut self) {
        self.starts.clear();
    }
}

fn members(set: &[u64]) -> impl Iterator<Item = usize> {
    set.iter().enumerate().flat_map(|(word, &(mut bits))| {
        std::iter::from_fn(move || {
            let member = (bits != 0).then_some(word * BITS + bits.trailing_zeros() as usize);
            bits &= bits.wrapping_sub(1);
            member
        })
    })
}

/// Empties a vector that may later need this many entries.
fn restart<T>(vector: &mut Vec<T>, room: usize) {
    vector.clear();
    vector.reserve(room);
}

impl Mass {
    /// Factors `matrix` after its values have changed, and perhaps its pattern. False unless its pivots are positive and it fills in little.
    pub(crate) fn refactor(&mut self, memory: &mut Refactoring, has_same_pattern: bool) -> bool {
        let matrix = &self.matrix;
        self.asymmetry = 0.0;
        let is_alone = |(column, (rows, values)): (usize, (&[usize], &[f64]))| {
            rows.iter().zip(values).all(|(&row, &value)| (row == column) == (value != 0.0))
                && rows.contains(&column)
        };
        if lines(matrix).enumerate().all(is_alone) {
            if !matches!(self.factor, Factor::Diagonal { .. }) {
                self.factor = Factor::Diagonal { inverse: Vec::new(), inverse_root: Vec::new() };
            }
            let masses = || matrix.data().iter().filter(|&&mass| mass != 0.0);
            if let Factor::Diagonal { inverse, inverse_root } = &mut self.factor {
                inverse.clear();
                inverse.extend(masses().map(|mass| mass.recip()));
                inverse_root.clear();
                inverse_root.extend(masses().map(|mass| mass.sqrt().recip()));
            }
            return masses().all(|&mass| mass >= f64::MIN_POSITIVE);
        }
        if !matches!(self.factor, Factor::Sparse(_)) {
            self.factor = Factor::Sparse(Triangles::default());
            memory.forget();
        }
        let Factor::Sparse(factor) = &mut self.factor else { return false };
        let is_known = memory.starts == matrix.indptr().raw_storage()
            && (has_same_pattern || memory.rows == matrix.indices());
        let asymmetry =
            (is_known || factor.analyse(matrix, memory)).then(|| factor.refactor(matrix, memory)).flatten();
        asymmetry.map(|asymmetry| self.asymmetry = asymmetry).is_some()
    }

    /// Writes the diagonal of DᵀM⁻¹D.
    pub(crate) fn mobilities(&self, d: &CsMat<f64>, memory: &mut Refactoring, out: &mut [f64]) {
        match &self.factor {
            Factor::Diagonal { inverse, .. } => {
                for ((rows, values), out) in lines(d).zip(out) {
                    *out = rows.iter().zip(values).map(|(&row, d)| d * d * inverse[row]).sum();
                }
            }
            Factor::Sparse(factor @ Triangles { upper: None, .. }) => factor.mobilities::<1>(d, memory, out),
            Factor::Sparse(factor) => factor.mobilities::<2>(d, memory, out),
            Factor::Coupled(_) => out.fill(f64::NAN),
        }
    }
}

impl Triangles {
    /// Finds the factor's pattern, and where M's entries stand in it.
    fn analyse(&mut self, matrix: &CsMat<f64>, memory: &mut Refactoring) -> bool {
        let (size, Refactoring { sets, sources, .. }) = (matrix.rows(), &mut *memory);
        let (words, most) = (size.div_ceil(BITS), if size <= FEW_DOFS { size * size } else { matrix.nnz() });
        let entries = || {
            let columns = (0..size).rev().zip(lines(matrix));
            columns.flat_map(|(column, (rows, _))| rows.iter().map(move |row| (size - 1 - row, column)))
        };
        sets.clear();
        sets.resize(size * words, 0);
        for (row, column) in entries().filter(|(row, column)| row != column) {
            sets[row.min(column) * words + row.max(column) / BITS] |= 1 << (row.max(column) % BITS);
        }
        let Self { position, starts, rows, lower, .. } = self;
        position.clear();
        position.extend((0..size).rev());
        starts.clear();
        starts.push(0);
        restart(rows, most);
        for column in 0..size {
            rows.push(column);
            rows.extend(members(&sets[column * words..][..words]));
            if let Some(&parent) = rows.get(starts[column] + 1) {
                (0..words).for_each(|word| sets[parent * words + word] |= sets[column * words + word]);
                sets[parent * words + parent / BITS] &= !(1 << (parent % BITS));
            }
            starts.push(rows.len());
            if rows.len() > most {
                memory.forget();
                return false;
            }
        }
        restart(sources, most);
        sources.resize(rows.len(), [u32::MAX; 2]);
        for (entry, (row, column)) in (0..).zip(entries()) {
            let (first, end) = (starts[row.min(column)], starts[row.min(column) + 1]);
            let [below, above] =
                &mut sources[first + rows[first..end].partition_point(|&other| other < row.max(column))];
            *below = if row >= column { entry } else { *below };
            *above = if row <= column { entry } else { *above };
        }
        restart(lower, most);
        restart(&mut memory.upper, most);
        restart(&mut memory.rows, most);
        memory.rows.extend_from_slice(matrix.indices());
        matrix.indptr().raw_storage().clone_into(&mut memory.starts);
        true
    }

    /// Returns M's asymmetry, or `None` if a pivot is not positive.
    fn refactor(&mut self, matrix: &CsMat<f64>, memory: &mut Refactoring) -> Option<f64> {
        let (mut lower, entries) = (std::mem::take(&mut self.lower), matrix.data());
        let (Self { starts, rows, .. }, Refactoring { sources, upper, roots, .. }) = (&*self, memory);
        let (entry, mut differs) =
            (|source: u32| entries.get(source as usize).copied().unwrap_or(0.0), false);
        lower.clear();
        lower.extend(sources.iter().map(|&[below, above]| {
            differs |= entry(below) != entry(above);
            entry(below)
        }));
        roots.clear();
        for &first in &starts[..starts.len() - 1] {
            roots.push(Some(lower[first]).filter(|&mass| mass >= f64::MIN_POSITIVE)?.sqrt());
        }
        let mut asymmetry = 0.0f64;
        if differs {
            upper.clear();
            upper.extend(sources.iter().map(|&[_, above]| entry(above)));
            for (ends, root) in starts.windows(2).zip(&*roots) {
                let skews =
                    (ends[0]..ends[1]).map(|at| (lower[at] - upper[at]).abs() / (root * roots[rows[at]]));
                asymmetry = skews.fold(asymmetry, f64::max);
            }
        }
        let (is_symmetric, mut least_pivot) = (asymmetry <= ROUNDED_ASYMMETRY, 1.0f64);
        let mut column = 0;
        while column < roots.len() {
            let chain = self.chain(column);
            for own in chain.clone() {
                let (first, root) = (starts[own], roots[own]);
                let pivot = Some(lower[first]).filter(|&pivot| pivot > CLEAR_PIVOT * root * root)?;
                if pivot < least_pivot * root * root {
                    least_pivot = pivot / (root * root);
                }
                finish(&mut lower[first..starts[own + 1]], pivot);
                if !is_symmetric {
                    finish(&mut upper[first..starts[own + 1]], pivot);
                }
                self.update::<1>(own, chain.end - 1 - own, &mut lower, upper, is_symmetric);
            }
            let rest = starts[chain.end] - starts[chain.end - 1] - 1;
            match chain.len() {
                1 => self.update::<1>(column, rest, &mut lower, upper, is_symmetric),
                2 => self.update::<2>(column, rest, &mut lower, upper, is_symmetric),
                3 => self.update::<3>(column, rest, &mut lower, upper, is_symmetric),
                _ => self.update::<LONGEST_CHAIN>(column, rest, &mut lower, upper, is_symmetric),
            }
            column = chain.end;
        }
        (self.lower, self.least_pivot) = (lower, least_pivot);
        match is_symmetric {
            true => self.upper = None,
            false => self.upper.get_or_insert_default().clone_from(upper),
        }
        Some(asymmetry)
    }

    /// The columns from this one on of which each has the next one's rows and its own, as along a limb.
    fn chain(&self, first: usize) -> Range<usize> {
        let length = |column: usize| self.starts[column + 1] - self.starts[column];
        let continues = |&next: &usize| {
            length(next - 1) == length(next) + 1 && self.rows[self.starts[next - 1] + 1] == next
        };
        let later = first + 1..self.position.len().min(first + LONGEST_CHAIN);
        first..later.start + later.take_while(continues).count()
    }

    /// Subtracts the products of a chain of finished columns from the first so many columns that its last one reaches.
    #[inline(always)]
    fn update<const CHAIN: usize>(
        &self,
        first: usize,
        count: usize,
        lower: &mut [f64],
        upper: &mut [f64],
        is_symmetric: bool,
    ) {
        if is_symmetric {
            return self.subtract::<CHAIN>(first, count, lower, None);
        }
        self.subtract::<CHAIN>(first, count, lower, Some(upper));
        self.subtract::<CHAIN>(first, count, upper, Some(lower));
    }

    #[inline(always)]
    fn subtract<const CHAIN: usize>(
        &self,
        first: usize,
        count: usize,
        entries: &mut [f64],
        other: Option<&[f64]>,
    ) {
        let end = self.starts[first + CHAIN];
        let (rows, (done, later)) =
            (&self.rows[self.starts[first + CHAIN - 1] + 1..end], entries.split_at_mut(end));
        let tail =
            |column: usize| self.starts[first + column + 1] - rows.len()..self.starts[first + column + 1];
        let own: [&[f64]; CHAIN] = std::array::from_fn(|column| &done[tail(column)]);
        let other: [&[f64]; CHAIN] = std::array::from_fn(|column| &other.unwrap_or(done)[tail(column)]);
        for at in 0..count {
            let (range, multipliers) =
                (self.starts[rows[at]]..self.starts[rows[at] + 1], other.map(|other| other[at]));
            let (target, own) =
                (&mut later[range.start - end..range.end - end], own.map(|own| &own[at..rows.len()]));
            let product = |row: usize| {
                (1..CHAIN).fold(own[0][row] * multipliers[0], |sum, column| {
                    sum + own[column][row] * multipliers[column]
                })
            };
            if target.len() == rows.len() - at {
                (0..rows.len() - at).for_each(|row| target[row] -= product(row));
                continue;
            }
            // The later column holds every row of these.
            let mut targets = self.rows[range].iter().zip(target);
            for (index, row) in rows[at..].iter().enumerate() {
                targets
                    .find(|(other, _)| *other == row)
                    .into_iter()
                    .for_each(|(_, target)| *target -= product(index));
            }
        }
    }

    /// (U⁻¹d)ᵀ(L⁻¹d) for each column d, over the rows that it reaches. With one factor, U is L.
    fn mobilities<const FACTORS: usize>(&self, d: &CsMat<f64>, memory: &mut Refactoring, out: &mut [f64]) {
        let (size, Refactoring { sets: pending, work, .. }) = (self.position.len(), memory);
        let (factors, mut columns) = ([&self.lower, self.upper.as_ref().unwrap_or(&self.lower)], lines(d));
        work.resize(2 * size, Default::default());
        pending.clear();
        pending.resize(size.div_ceil(BITS), 0);
        let work = work.as_chunks_mut::<FACTORS>().0;
        for out in out.chunks_mut(GROUP) {
            for (lane, (dofs, values)) in columns.by_ref().take(GROUP).enumerate() {
                let (mut word, mut bits) = (0, 0);
                for (row, &value) in dofs.iter().map(|dof| size - 1 - dof).zip(values) {
                    (0..FACTORS).for_each(|factor| work[row][factor][lane] = value);
                    if row / BITS != word {
                        pending[std::mem::replace(&mut word, row / BITS)] |= std::mem::take(&mut bits);
                    }
                    bits |= 1 << (row % BITS);
                }
                pending[word] |= bits;
            }
            let mut sums = [0.0; GROUP];
            for word in 0..pending.len() {
                let mut bits = std::mem::take(&mut pending[word]);
                while bits != 0 {
                    let column = word * BITS + bits.trailing_zeros() as usize;
                    bits &= bits - 1;
                    let (first, end) = (self.starts[column], self.starts[column + 1]);
                    let (inverse, rows) = (self.lower[first].recip(), &self.rows[first + 1..end]);
                    // Its other rows are rows of the first one's column too.
                    match rows.first() {
                        Some(parent) if parent / BITS == word => bits |= 1 << (parent % BITS),
                        Some(parent) => pending[parent / BITS] |= 1 << (parent % BITS),
                        None => {}
                    }
                    let mut values = std::mem::replace(&mut work[column], [[0.0; GROUP]; FACTORS]);
                    values.as_flattened_mut().iter_mut().for_each(|value| *value *= inverse);
                    (0..GROUP).for_each(|lane| sums[lane] += values[0][lane] * values[FACTORS - 1][lane]);
                    for factor in 0..FACTORS {
                        for (&row, &entry) in rows.iter().zip(&factors[factor][first + 1..end]) {
                            let old = work[row][factor];
                            work[row][factor] =
                                std::array::from_fn(|lane| old[lane] - entry * values[factor][lane]);
                        }
                    }
                }
            }
            out.iter_mut().zip(sums).for_each(|(out, sum)| *out = sum);
        }
    }
}

#[inline(always)]
fn finish(column: &mut [f64], pivot: f64) {
    // The root and the quotient do not wait for each other.
    let (root, inverse) = (pivot.sqrt(), pivot.recip());
    column[1..].iter_mut().for_each(|entry| *entry *= root * inverse);
    column[0] = root;
}
