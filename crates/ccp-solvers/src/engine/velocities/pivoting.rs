//! The free steps of a small problem of single rows with a definite compliance, taken over the rows.
//!
//! They are then block principal pivots (Júdice and Pires): hold some rows at a bound, solve N for the others, and
//! move those that come out wrong. A robot has fewer rows that bear a load than degrees of freedom, so N's part for
//! them is cheaper to factor than M + DWDᵀ, and needs no set-up for each constraint.

use ccp_core::{Judge, MassFactor, Problem};

use crate::kernel::simd::{LANES, Lanes, Wide, dispatch};
use crate::kernel::slots::{at, at_mut, reset};
use crate::support::Isa;

/// N is dense, so it pays up to so many rows, or to so many for each degree of freedom if that is more.
/// Fitted on the robots of `step_race.py`.
const FEW_ROWS: usize = 64;
const ROWS_PER_DOF: f64 = 1.5;
const MOST_ROWS: usize = 128;
const BITS: usize = u64::BITS as usize;
const MOST_DOFS: usize = 4 * BITS;
/// After so many pivots, a row no longer jumps from one bound to the other, which can cycle.
const BOLD_PIVOTS: usize = 3;
/// N's columns are formed when they are first needed, so many at a time.
const GROUP: usize = 4;

/// Degrees of freedom, by their positions in M's factor.
type Reach = [u64; MOST_DOFS / BITS];

#[derive(Debug, Clone, Copy)]
struct Row {
    lower: f64,
    upper: f64,
    compliance: f64,
    /// One over N's diagonal entry.
    inverse_mobility: f64,
    /// The residual's.
    weight: f64,
    impulse: f64,
    is_free: bool,
}

#[derive(Debug, Default)]
pub(super) struct Pivoting {
    rows: Vec<Row>,
    dofs: usize,
    divisor: f64,
    pivots: usize,
    /// B = L⁻¹D: for each pack of eight rows, a vector for each degree of freedom, and those that it reaches.
    b: Vec<Lanes>,
    reaches: Vec<Reach>,
    /// N = BᵀB + C by columns, and which groups of them are there.
    n: Vec<Lanes>,
    formed: u64,
    r: Vec<Lanes>,
    u: Vec<Lanes>,
    /// The free rows; LΔ of their part of N, with the right-hand side as a last row; Δ⁻¹; and their impulses.
    free: Vec<usize>,
    factor: Vec<Lanes>,
    inverse_pivots: Vec<f64>,
    x: Vec<Lanes>,
    pub(super) best: Vec<f64>,
}

impl Pivoting {
    /// The estimated residual of the start, or `None` if the problem is not of this kind.
    pub(super) fn load(
        &mut self,
        problem: &Problem,
        judge: &Judge,
        compliance: &[f64],
        start: &[f64],
    ) -> Option<f64> {
        let (factor, cones, count) = (problem.m_factor()?, problem.cones(), problem.rows());
        let most = FEW_ROWS.max((ROWS_PER_DOF * factor.position.len() as f64) as usize).min(MOST_ROWS);
        (count <= most && factor.position.len() <= MOST_DOFS && cones.contacts() == 0).then_some(())?;
        let (weights, _, divisor) = judge.scales();
        self.rows.clear();
        for row in 0..count {
            let (lower, upper) = match cones.acting_laws() {
                Some(laws) => laws[row].bounds()?,
                None => (if row < cones.unilaterals() { 0.0 } else { f64::NEG_INFINITY }, f64::INFINITY),
            };
            let (inverse_mobility, weight) = (problem.diagonal()[row].recip(), weights[row]);
            let (compliance, impulse) = (compliance[row], start[row]);
            self.rows.push(Row {
                lower,
                upper,
                compliance,
                inverse_mobility,
                weight,
                impulse,
                is_free: true,
            });
        }
        (self.dofs, self.divisor, self.pivots, self.formed) = (factor.position.len(), divisor, 0, 0);
        start.clone_into(&mut self.best);
        load(Isa::best(), self, problem, factor);
        Some(self.residual())
    }

    /// One factorization. Returns the estimated residual of its impulses, and keeps those if that is below `least`.
    pub(super) fn pivot(&mut self, isa: Isa, least: f64) -> f64 {
        self.free.clear();
        for (index, row) in self.rows.iter_mut().enumerate() {
            let pushed = row.impulse - at(&self.u, index) * row.inverse_mobility;
            let held = pushed.max(row.lower).min(row.upper);
            let jumps = !row.is_free && held != row.impulse && self.pivots >= BOLD_PIVOTS;
            row.is_free = (row.lower < pushed && pushed < row.upper) || jumps;
            row.impulse = if row.is_free { 0.0 } else { held };
            self.free.extend(row.is_free.then_some(index));
        }
        self.pivots += 1;
        solve(isa, self);
        let residual = self.residual();
        if residual < least {
            self.best.iter_mut().zip(&self.rows).for_each(|(best, row)| *best = row.impulse);
        }
        residual
    }

    fn residual(&self) -> f64 {
        let error = |(index, row): (usize, &Row)| {
            let (weighted, u) = (row.weight * row.impulse, at(&self.u, index));
            // A bound would hide a NaN.
            u.max(weighted - row.weight * row.upper).min(weighted - row.weight * row.lower) + 0.0 * u
        };
        self.rows.iter().enumerate().map(error).map(|error| error * error).sum::<f64>().sqrt() / self.divisor
    }

    /// u ← u + N's column times an impulse.
    #[inline(always)]
    fn add_column<V: Wide>(&mut self, column: usize, impulse: f64) {
        let packs = self.u.len();
        for (u, entries) in self.u.iter_mut().zip(&self.n[column * packs..]) {
            V::load(entries).mul_add(V::splat(impulse), V::load(u)).store(u);
        }
    }

    /// u ← Nγ + r. The columns of the free rows are formed too, if `with_free`.
    #[inline(always)]
    fn set_velocities<V: Wide>(&mut self, with_free: bool) {
        self.u.clone_from(&self.r);
        for column in 0..self.rows.len() {
            let Row { impulse, is_free, .. } = self.rows[column];
            if impulse != 0.0 || (is_free && with_free) {
                if self.formed >> (column / GROUP) & 1 == 0 {
                    self.form::<V>(column / GROUP);
                }
                self.add_column::<V>(column, impulse);
            }
        }
    }

    #[inline(always)]
    fn form<V: Wide>(&mut self, group: usize) {
        let (packs, dofs, first) = (self.r.len(), self.dofs, GROUP * group);
        let (own, lane) = (&self.b[first / LANES * dofs..][..dofs], first % LANES / GROUP * GROUP);
        for pack in 0..packs {
            let (other, mut sums) = (&self.b[pack * dofs..][..dofs], [V::zero(); GROUP]);
            for word in 0..dofs.div_ceil(BITS) {
                let mut shared = self.reaches[pack][word] & self.reaches[first / LANES][word];
                while shared != 0 {
                    let dof = word * BITS + shared.trailing_zeros() as usize;
                    shared &= shared - 1;
                    let entries = V::load(&other[dof]);
                    for column in 0..GROUP {
                        sums[column] = entries.mul_add(V::splat(own[dof].0[lane + column]), sums[column]);
                    }
                }
            }
            for column in 0..GROUP {
                sums[column].store(&mut self.n[(first + column) * packs + pack]);
            }
        }
        for (index, row) in self.rows.iter().enumerate().skip(first).take(GROUP) {
            *at_mut(&mut self.n[index * packs..], index) += row.compliance;
        }
        self.formed |= 1 << group;
    }

    /// Factors the free rows' part of N. Its last row, −u, then holds the forward substitution.
    #[inline(always)]
    fn factor<V: Wide>(&mut self) {
        let Self { free, factor, inverse_pivots, n, u, .. } = self;
        let (size, packs) = (free.len(), (free.len() + 1).div_ceil(LANES));
        for (column, (&row, target)) in free.iter().zip(factor.chunks_exact_mut(packs)).enumerate() {
            let source = &n[row * u.len()..][..u.len()];
            (target[column / LANES], target[packs - 1]) = Default::default();
            (column..size).for_each(|index| *at_mut(target, index) = at(source, free[index]));
            *at_mut(target, size) = -at(u, row);
        }
        inverse_pivots.clear();
        for column in 0..size {
            let (done, own) = factor.split_at_mut(column * packs);
            for pack in column / LANES..packs {
                let mut rest = V::load(&own[pack]);
                for (earlier, inverse) in done.chunks_exact(packs).zip(&*inverse_pivots) {
                    rest =
                        V::load(&earlier[pack]).mul_sub_from(V::splat(at(earlier, column) * inverse), rest);
                }
                rest.store(&mut own[pack]);
            }
            inverse_pivots.push(at(own, column).recip());
        }
    }
}

#[inline(always)]
fn load_with<V: Wide>(pivoting: &mut Pivoting, problem: &Problem, factor: MassFactor) {
    let Pivoting { b, reaches, n, r, free, inverse_pivots, x, .. } = pivoting;
    let (rows, dofs, Some(d)) = (problem.rows(), factor.position.len(), problem.d()) else { return };
    let (packs, mut columns) = (rows.div_ceil(LANES), d.outer_iterator());
    reset(b, packs * dofs, 0.0);
    reaches.clear();
    for b in b.chunks_exact_mut(dofs) {
        let (mut reach, mut is_reached) = (Reach::default(), [false; MOST_DOFS]);
        for (lane, column) in columns.by_ref().take(LANES).enumerate() {
            for (&dof, &entry) in column.indices().iter().zip(column.data()) {
                let position = factor.position[dof];
                b[position].0[lane] = entry;
                is_reached[position % MOST_DOFS] = true;
            }
        }
        for (column, ends) in factor.starts.windows(2).enumerate() {
            if !is_reached[column] {
                continue;
            }
            reach[column / BITS] |= 1 << (column % BITS);
            let (later, value) = (&factor.rows[ends[0] + 1..ends[1]], V::load(&b[column]));
            let value = value * V::splat(factor.lower[ends[0]].recip());
            value.store(&mut b[column]);
            for (&row, &entry) in later.iter().zip(&factor.lower[ends[0] + 1..]) {
                value.mul_sub_from(V::splat(entry), V::load(&b[row])).store(&mut b[row]);
            }
            // Its other rows are rows of the first one's column too.
            if let Some(&parent) = later.first() {
                is_reached[parent] = true;
            }
        }
        reaches.push(reach);
    }
    // With these sizes, no pivot allocates.
    let most_packs = (rows + 1).div_ceil(LANES);
    for (vector, length) in
        [(n, LANES * packs * packs), (&mut pivoting.factor, rows * most_packs), (x, most_packs)]
    {
        vector.resize(length.max(vector.len()), Lanes::default());
    }
    free.reserve(rows.saturating_sub(free.len()));
    inverse_pivots.reserve(rows.saturating_sub(inverse_pivots.len()));
    reset(r, packs, 0.0);
    problem.r().iter().enumerate().for_each(|(row, &value)| *at_mut(r, row) = value);
    pivoting.set_velocities::<V>(false);
}

/// Finds the impulses that stop the free rows.
#[inline(always)]
fn solve_with<V: Wide>(pivoting: &mut Pivoting) {
    pivoting.set_velocities::<V>(true);
    pivoting.factor::<V>();
    let (size, packs) = (pivoting.free.len(), (pivoting.free.len() + 1).div_ceil(LANES));
    pivoting.x[..packs].fill(Lanes::default());
    for column in (0..size).rev() {
        let (entries, mut sum) = (&pivoting.factor[column * packs..][..packs], V::zero());
        for pack in column / LANES..packs {
            sum = V::load(&entries[pack]).mul_add(V::load(&pivoting.x[pack]), sum);
        }
        let (row, impulse) =
            (pivoting.free[column], (at(entries, size) - sum.sum()) * pivoting.inverse_pivots[column]);
        (*at_mut(&mut pivoting.x, column), pivoting.rows[row].impulse) = (impulse, impulse);
        pivoting.add_column::<V>(row, impulse);
    }
}

dispatch!(fn load = load_with(pivoting: &mut Pivoting, problem: &Problem, factor: MassFactor));
dispatch!(fn solve = solve_with(pivoting: &mut Pivoting));
