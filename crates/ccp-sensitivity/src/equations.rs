//! How the impulses act on each other, in one form for every kind of problem and without M⁻¹:
//!
//! ```text
//! M̂x = f + Lγ        u = Rᵀx + cγ + g
//! ```
//!
//! c is diagonal. The unknowns x are the bodies' velocities, where L = R = D, and then a copy of each impulse
//! that acts through N or through a compliance off its diagonal. For those M̂ is the identity.

use std::ops::Range;

use ccp_core::Problem;
use sprs::CsMat;

use crate::algebra::{Side, add, add_product, line};
use crate::bodies::Bodies;

/// Up to this many unknowns are factored as one dense block.
const MOST_DENSE: usize = 24;
const NONE: usize = usize::MAX;

#[derive(Debug)]
pub(crate) struct Equations {
    pub(crate) bodies: Bodies,
    pub(crate) dofs: usize,
    /// The unknowns in a block, and in all. Those that pad a block stay 0.
    pub(crate) block: usize,
    pub(crate) size: usize,
    /// L and R by columns, unless both are D.
    extended: Option<[CsMat<f64>; 2]>,
    pub(crate) compliance: Vec<f64>,
    /// Each copied row, and its unknown.
    pub(crate) copies: Vec<(usize, usize)>,
}

/// 6 if D's columns mostly fill pairs of blocks of 3, as those of rigid bodies do.
fn block_for(d: &CsMat<f64>) -> usize {
    let changes =
        |block: usize| d.indices().windows(2).filter(|pair| pair[0] / block != pair[1] / block).count();
    if 3 * changes(6) < 2 * changes(3) { 6 } else { 3 }
}

impl Equations {
    /// Only the impulses of the `active` constraints may change.
    pub(crate) fn new<'a>(
        problem: &Problem,
        lumped: bool,
        active: impl Iterator<Item = &'a Range<usize>> + Clone,
    ) -> Self {
        let bodies = Bodies::new(problem, lumped, active.clone());
        let (rows, dofs) = (problem.rows(), bodies.m().map_or(0, CsMat::rows));
        let (mut compliance, mut is_copied) = (vec![0.0; rows], Vec::new());
        let coupling = problem.n().or(problem.compliance());
        for (&value, (row, column)) in coupling.into_iter().flatten() {
            if row == column && problem.n().is_none() {
                compliance[row] = value;
            } else if value != 0.0 {
                is_copied.resize(rows, false);
                is_copied[column] = true;
            }
        }
        let copied =
            active.clone().filter(|own| is_copied.get((*own).clone()).is_some_and(|own| own.contains(&true)));
        let unpadded = dofs + copied.clone().map(Range::len).sum::<usize>();
        let (block, unit) = match unpadded <= MOST_DENSE {
            true => (unpadded.max(1), 1),
            false => bodies.d().map_or((3, 3), |d| (block_for(d), 3)),
        };
        let (mut places, mut size) = (vec![NONE; is_copied.len()], dofs);
        // No block then holds parts of two constraints, between which its pivots could not choose.
        for own in copied {
            size = size.next_multiple_of(if unit == 1 { 1 } else { block });
            own.clone().zip(size..).for_each(|(row, place)| places[row] = place);
            size += own.len();
        }
        let size = size.max(1).next_multiple_of(block);
        let extended = (problem.d().is_none() || !places.is_empty()).then(|| {
            places.resize(rows, NONE);
            let mut is_active = vec![false; rows];
            active.for_each(|own| is_active[own.clone()].fill(true));
            let copy = |row: usize| [(places[row], 1.0)];
            let response = |row: usize| {
                let entries = coupling.into_iter().flat_map(move |matrix| line(matrix, row));
                let entries = entries.filter(move |&(column, _)| column != row || problem.n().is_some());
                entries.map(|(column, value)| (places[column], value))
            };
            [columns(bodies.d(), (size, &is_active), copy), columns(bodies.d(), (size, &is_active), response)]
        });
        let copies = places.into_iter().enumerate().filter(|&(_, place)| place != NONE).collect();
        Self { bodies, dofs, block, size, extended, compliance, copies }
    }

    pub(crate) fn mass(&self) -> Option<&CsMat<f64>> {
        self.bodies.m()
    }

    /// L and R. They change places in the transposed equations.
    pub(crate) fn sides(&self, side: Side) -> [&CsMat<f64>; 2] {
        match (&self.extended, self.bodies.d()) {
            (Some([left, right]), _) if side == Side::Plain => [left, right],
            (Some([left, right]), _) => [right, left],
            (None, d) => [d.expect("a problem without D is extended"); 2],
        }
    }

    pub(crate) fn is_symmetric(&self) -> bool {
        let is_mirrored = |m: &CsMat<f64>| {
            m.iter()
                .all(|(value, (row, column))| row == column || m.get(column, row).unwrap_or(&0.0) == value)
        };
        self.extended.is_none() && self.mass().is_some_and(is_mirrored)
    }

    /// out −= M̂x.
    pub(crate) fn subtract_momenta(&self, out: &mut [f64], side: Side, x: &[f64]) {
        self.mass().iter().for_each(|m| add_product(out, -1.0, (m, side), x));
        add(&mut out[self.dofs..], -1.0, &x[self.dofs..]);
    }
}

/// The active rows' columns of D, each followed by more entries, but for those at `NONE`.
fn columns<I: IntoIterator<Item = (usize, f64)>>(
    d: Option<&CsMat<f64>>,
    (size, is_active): (usize, &[bool]),
    more: impl Fn(usize) -> I,
) -> CsMat<f64> {
    let (mut starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    for (row, &is_active) in is_active.iter().enumerate() {
        if is_active {
            let entries = d.into_iter().flat_map(|d| line(d, row)).chain(more(row));
            for (place, value) in entries.filter(|&(place, _)| place != NONE) {
                indices.push(place);
                values.push(value);
            }
        }
        starts.push(indices.len());
    }
    CsMat::new_csc((size, is_active.len()), starts, indices, values)
}
