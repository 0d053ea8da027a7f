//! Factoring a small M anew in the memory of the last one.
//!
//! Elimination goes from the last row to the first, which fills nothing in for a kinematic tree. There, a column's
//! rows are its ancestors, so its update of each later column is one run of memory.

use sprs::CsMat;

use super::{Factor, Mass, ROUNDED_ASYMMETRY, Triangles};
use crate::cholesky::CLEAR_PIVOT;
use crate::sparse::lines;

/// Up to so many degrees of freedom, any M is handled without allocating.
pub(crate) const FEW_DOFS: usize = 64;
/// Up to so many, one is if its factor has no more entries than it has in both triangles.
pub(crate) const TREE_DOFS: usize = 1024;
const BITS: usize = u64::BITS as usize;
/// The columns of D whose mobilities are found together. Those of one contact reach the same rows.
const GROUP: usize = 4;

/// What one factorization leaves to the next.
#[derive(Debug, Default)]
pub(crate) struct Refactoring {
    /// M's pattern, for which the factor's was found. It is empty if that is not the factor at hand.
    starts: Vec<usize>,
    rows: Vec<usize>,
    /// Where each of M's entries goes in `entries`, which has L and then U.
    slots: Vec<usize>,
    entries: Vec<f64>,
    roots: Vec<f64>,
    /// Sets of rows, in words of bits.
    sets: Vec<u64>,
    /// Substitutions with L and with U. They are zero between uses.
    work: Vec<[[f64; GROUP]; 2]>,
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
    /// Factors `matrix` after it has changed. False unless its pivots are positive and it fills in little.
    pub(crate) fn refactor(&mut self, memory: &mut Refactoring) -> bool {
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
        let is_known = memory.starts == matrix.indptr().raw_storage() && memory.rows == matrix.indices();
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
    /// Finds the factor's pattern, and the slots of M's entries in it.
    fn analyse(&mut self, matrix: &CsMat<f64>, memory: &mut Refactoring) -> bool {
        let (size, Refactoring { sets, slots, .. }) = (matrix.rows(), &mut *memory);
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
        restart(slots, most);
        slots.extend(entries().map(|(row, column)| {
            let (first, end) = (starts[row.min(column)], starts[row.min(column) + 1]);
            let slot = first + rows[first..end].partition_point(|&other| other < row.max(column));
            if row >= column { slot } else { rows.len() + slot }
        }));
        restart(lower, most);
        restart(&mut memory.entries, 2 * most);
        restart(&mut memory.rows, most);
        memory.rows.extend_from_slice(matrix.indices());
        matrix.indptr().raw_storage().clone_into(&mut memory.starts);
        true
    }

    /// Returns M's asymmetry, or `None` if a pivot is not positive.
    fn refactor(&mut self, matrix: &CsMat<f64>, memory: &mut Refactoring) -> Option<f64> {
        let (Self { starts, rows, .. }, Refactoring { slots, entries, roots, .. }) = (&*self, memory);
        entries.clear();
        entries.resize(2 * rows.len(), 0.0);
        slots.iter().zip(matrix.data()).for_each(|(&slot, &value)| entries[slot] = value);
        let (lower, upper) = entries.split_at_mut(rows.len());
        roots.clear();
        for &first in &starts[..starts.len() - 1] {
            upper[first] = Some(lower[first]).filter(|&mass| mass >= f64::MIN_POSITIVE)?;
            roots.push(lower[first].sqrt());
        }
        let mut asymmetry = 0.0f64;
        if lower.iter().zip(&*upper).fold(false, |differs, (lower, upper)| differs | (lower != upper)) {
            for (ends, root) in starts.windows(2).zip(&*roots) {
                let skews =
                    (ends[0]..ends[1]).map(|at| (lower[at] - upper[at]).abs() / (root * roots[rows[at]]));
                asymmetry = skews.fold(asymmetry, f64::max);
            }
        }
        let (is_symmetric, mut least_pivot) = (asymmetry <= ROUNDED_ASYMMETRY, 1.0f64);
        for (ends, root) in starts.windows(2).zip(&*roots) {
            let (first, end) = (ends[0], ends[1]);
            let pivot = Some(lower[first]).filter(|&pivot| pivot > CLEAR_PIVOT * root * root)?.sqrt();
            least_pivot = least_pivot.min(lower[first] / (root * root));
            let (own, later) = lower[first..].split_at_mut(end - first);
            finish(own, pivot);
            if is_symmetric {
                self.update(first, own, own, later);
            } else {
                let (beside, later_beside) = upper[first..].split_at_mut(end - first);
                finish(beside, pivot);
                self.update(first, own, beside, later);
                self.update(first, beside, own, later_beside);
            }
        }
        self.least_pivot = least_pivot;
        (*lower).clone_into(&mut self.lower);
        match is_symmetric {
            true => self.upper = None,
            false => (*upper).clone_into(self.upper.get_or_insert_default()),
        }
        Some(asymmetry)
    }

    /// Subtracts the products of a finished column, which starts at `first`, from the entries that follow it.
    #[inline(always)]
    fn update(&self, first: usize, own: &[f64], other: &[f64], later: &mut [f64]) {
        let (end, rows) = (first + own.len(), &self.rows[first..first + own.len()]);
        for at in 1..own.len() {
            let (range, multiplier) = (self.starts[rows[at]]..self.starts[rows[at] + 1], other[at]);
            let target = &mut later[range.start - end..range.end - end];
            if target.len() == own.len() - at {
                target.iter_mut().zip(&own[at..]).for_each(|(target, entry)| *target -= entry * multiplier);
                continue;
            }
            // The later column holds every row of this one.
            let mut targets = self.rows[range].iter().zip(target);
            for (row, entry) in rows[at..].iter().zip(&own[at..]) {
                targets
                    .find(|(other, _)| *other == row)
                    .into_iter()
                    .for_each(|(_, target)| *target -= entry * multiplier);
            }
        }
    }

    /// (U⁻¹d)ᵀ(L⁻¹d) for each column d, over the rows that it reaches. With one factor, U is L.
    fn mobilities<const FACTORS: usize>(&self, d: &CsMat<f64>, memory: &mut Refactoring, out: &mut [f64]) {
        let (size, Refactoring { sets: pending, work, .. }) = (self.position.len(), memory);
        let (factors, mut columns) = ([&self.lower, self.upper.as_ref().unwrap_or(&self.lower)], lines(d));
        work.resize(size, Default::default());
        pending.clear();
        pending.resize(size.div_ceil(BITS), 0);
        for out in out.chunks_mut(GROUP) {
            for (lane, (rows, values)) in columns.by_ref().take(GROUP).enumerate() {
                for (row, &value) in rows.iter().map(|row| size - 1 - row).zip(values) {
                    (0..FACTORS).for_each(|factor| work[row][factor][lane] = value);
                    pending[row / BITS] |= 1 << (row % BITS);
                }
            }
            let mut sums = [0.0; GROUP];
            for word in 0..pending.len() {
                while pending[word] != 0 {
                    let column = word * BITS + pending[word].trailing_zeros() as usize;
                    pending[word] &= pending[word] - 1;
                    let (first, end) = (self.starts[column], self.starts[column + 1]);
                    let (inverse, rows) = (self.lower[first].recip(), &self.rows[first + 1..end]);
                    let values =
                        std::mem::take(&mut work[column]).map(|values| values.map(|value| value * inverse));
                    (0..GROUP).for_each(|lane| sums[lane] += values[0][lane] * values[FACTORS - 1][lane]);
                    for factor in 0..FACTORS {
                        for (&row, entry) in rows.iter().zip(&factors[factor][first + 1..end]) {
                            let target = &mut work[row][factor];
                            (0..GROUP).for_each(|lane| target[lane] -= entry * values[factor][lane]);
                        }
                    }
                    // Its other rows are rows of this one's column too.
                    rows.first()
                        .into_iter()
                        .for_each(|parent| pending[parent / BITS] |= 1 << (parent % BITS));
                }
            }
            out.iter_mut().zip(sums).for_each(|(out, sum)| *out = sum);
        }
    }
}

#[inline(always)]
fn finish(column: &mut [f64], pivot: f64) {
    let inverse = pivot.recip();
    column.iter_mut().for_each(|entry| *entry *= inverse);
    column[0] = pivot;
}
