//! A problem in the caller's memory.

use ccp_core::{Arrays, Indices, Law, MatrixView};

use crate::failure::{Failure, invalid};

/// No matrix.
pub const CCP_ABSENT: i32 = 0;
/// `values` has the diagonal of a square matrix.
pub const CCP_DIAGONAL: i32 = 1;
/// `values` has every entry, row after row.
pub const CCP_DENSE_ROWS: i32 = 2;
/// `values` has every entry, column after column. A Jacobian stored by rows is D in this layout.
pub const CCP_DENSE_COLUMNS: i32 = 3;
/// Compressed rows (CSR).
pub const CCP_SPARSE_ROWS: i32 = 4;
/// Compressed columns (CSC). A Jacobian in compressed rows is D in this layout.
pub const CCP_SPARSE_COLUMNS: i32 = 5;
/// Added to a layout: entries in one triangle only are half of a symmetric matrix. M and the compliance are
/// taken so anyway, and such an N is refused unless it has this or CCP_NO_MIRROR.
pub const CCP_MIRROR: i32 = 16;
/// Added to a layout: the matrix is whole, even if it is triangular.
pub const CCP_NO_MIRROR: i32 = 32;

/// A normal row, then its groups of friction rows.
pub const CCP_CONTACT: i32 = 0;
/// One row that can only push.
pub const CCP_UNILATERAL: i32 = 1;
/// One row with a free impulse.
pub const CCP_BILATERAL: i32 = 2;
/// One row with its impulse between `lower` and `upper`.
pub const CCP_INTERVAL: i32 = 3;

/// No array may have more entries. It catches a negative size before that is used.
const MOST_ENTRIES: usize = i32::MAX as usize;

/// A matrix in the caller's memory. Its size follows from the problem's `dofs` and `rows`.
#[repr(C)]
#[derive(Debug, Clone, Copy)]
pub struct ccp_matrix {
    /// CCP_ABSENT, CCP_DIAGONAL, or one of the CCP_DENSE and CCP_SPARSE layouts.
    pub layout: i32,
    /// The entries.
    pub values: *const f64,
    /// Sparse only: where each row or column starts in `values`, from 0, and then where the last one ends.
    pub starts: *const i32,
    /// Sparse only: the column or row of each entry, from 0, in any order. Duplicates are summed.
    pub indices: *const i32,
}

/// The law of one constraint.
#[repr(C)]
#[derive(Debug, Clone, Copy)]
pub struct ccp_constraint {
    /// CCP_CONTACT, CCP_UNILATERAL, CCP_BILATERAL or CCP_INTERVAL.
    pub kind: i32,
    /// The rows in each group of a contact's friction rows, 5 at most in all: {2} for Coulomb's cone,
    /// {2, 1, 2} with spinning and rolling, {0} without friction.
    pub groups: [i32; 3],
    /// The coefficient of each friction row.
    pub mu: [f64; 5],
    /// The impulse with which a contact can pull.
    pub cohesion: f64,
    /// An interval's lower end, which may be -INFINITY.
    pub lower: f64,
    /// Its upper end, which may be INFINITY.
    pub upper: f64,
}

/// One step's problem. Start from all zeros. The arrays are read during the call only.
#[repr(C)]
#[derive(Debug, Clone, Copy)]
pub struct ccp_problem {
    /// The number of velocities.
    pub dofs: usize,
    /// The number of impulses.
    pub rows: usize,
    /// The mass matrix, dofs by dofs, or one of its triangles.
    pub M: ccp_matrix,
    /// The transposed Jacobian, dofs by rows.
    pub D: ccp_matrix,
    /// For a local problem u = N g + b, rows by rows, in place of M, D and k.
    pub N: ccp_matrix,
    /// Optional: C, rows by rows.
    pub compliance: ccp_matrix,
    /// The momenta at zero impulse, one for each velocity.
    pub k: *const f64,
    /// The constraint velocities at rest, one for each row.
    pub b: *const f64,
    /// The number of contacts and single rows.
    pub constraint_count: usize,
    /// Their laws, in the order of the rows.
    pub constraints: *const ccp_constraint,
    /// Optional: a distinct number for each constraint. The warm start follows these from step to step.
    /// Without them it goes by row, while the number of rows stays the same.
    pub ids: *const u64,
    /// Optional: the impulses to start from, in place of the session's own.
    pub start: *const f64,
}

/// # Safety
/// Unless it is null, the pointer has so many entries, which do not change during `'a`.
pub(crate) unsafe fn slice<'a, T>(name: &str, pointer: *const T, length: usize) -> Result<&'a [T], Failure> {
    match length {
        0 => Ok(&[]),
        _ if length > MOST_ENTRIES => {
            Err(invalid(format!("{name}: would have {length} entries, over {MOST_ENTRIES}")))
        }
        _ if pointer.is_null() => {
            Err(invalid(format!("{name}: is a null pointer, but needs {length} entries")))
        }
        _ if !pointer.is_aligned() => Err(invalid(format!("{name}: is not aligned for its type"))),
        // SAFETY: the caller's promise, and the checks above.
        _ => Ok(unsafe { std::slice::from_raw_parts(pointer, length) }),
    }
}

impl ccp_matrix {
    /// # Safety
    /// The arrays have the lengths that the layout and the shape give them.
    unsafe fn view<'a>(
        &self,
        name: &str,
        (rows, columns): (usize, usize),
    ) -> Result<MatrixView<'a>, Failure> {
        // SAFETY: the caller's promise.
        let values = |length| unsafe { slice(name, self.values, length) };
        let compressed = |lines: usize| {
            // SAFETY: the caller's promise.
            let starts = unsafe { slice(name, self.starts, lines.saturating_add(1)) }?;
            let entries = usize::try_from(starts[lines])
                .map_err(|_| invalid(format!("{name}: its last start is negative")))?;
            // SAFETY: the caller's promise.
            let indices = unsafe { slice(name, self.indices, entries) }?;
            Ok::<_, Failure>((Indices::I32(starts), Indices::I32(indices), values(entries)?))
        };
        let (layout, mirror) = match self.layout & (CCP_MIRROR | CCP_NO_MIRROR) {
            flag @ (CCP_MIRROR | CCP_NO_MIRROR) => (self.layout ^ flag, Some(flag == CCP_MIRROR)),
            _ => (self.layout, None),
        };
        let view = match layout {
            CCP_DIAGONAL if rows == columns => MatrixView::diagonal(values(rows)?),
            CCP_DIAGONAL => {
                return Err(invalid(format!("{name}: is {rows}×{columns}, so it cannot be diagonal")));
            }
            CCP_DENSE_ROWS => MatrixView::dense_rows(rows, columns, values(rows.saturating_mul(columns))?),
            CCP_DENSE_COLUMNS => {
                MatrixView::dense_columns(rows, columns, values(rows.saturating_mul(columns))?)
            }
            CCP_SPARSE_ROWS => {
                let (starts, indices, values) = compressed(rows)?;
                MatrixView::compressed_rows(rows, columns, starts, indices, values)
            }
            CCP_SPARSE_COLUMNS => {
                let (starts, indices, values) = compressed(columns)?;
                MatrixView::compressed_columns(rows, columns, starts, indices, values)
            }
            CCP_ABSENT => return Err(invalid(format!("{name}: is absent; give M and D, or N"))),
            other => return Err(invalid(format!("{name}: has the unknown layout {other}"))),
        };
        Ok(view.with_mirror(mirror))
    }
}

impl ccp_constraint {
    fn law(&self) -> Result<Law, String> {
        let law = match self.kind {
            CCP_UNILATERAL => Law::unilateral(),
            CCP_BILATERAL => Law::bilateral(),
            CCP_INTERVAL => Law::interval(self.lower, self.upper),
            CCP_CONTACT => {
                let (mut groups, mut count, mut rest) = ([&[][..]; 3], 0, &self.mu[..]);
                for size in self.groups.into_iter().filter(|&size| size != 0) {
                    let split = usize::try_from(size).ok().and_then(|size| rest.split_at_checked(size));
                    (groups[count], rest) = split.ok_or_else(|| {
                        format!("its groups {:?} must have 0 to 5 rows in all", self.groups)
                    })?;
                    count += 1;
                }
                if rest.iter().any(|&mu| mu != 0.0) {
                    return Err(format!(
                        "it has more coefficients than its groups {:?} have rows",
                        self.groups
                    ));
                }
                Law::contact(&groups[..count])
            }
            other => return Err(format!("its kind {other} is unknown")),
        };
        Ok(law.with_cohesion(self.cohesion))
    }
}

impl ccp_problem {
    /// # Safety
    /// The arrays have the lengths that their comments give, and do not change during `'a`.
    pub(crate) unsafe fn arrays<'a>(&self, laws: &'a mut Vec<Law>) -> Result<Arrays<'a>, Failure> {
        let (dofs, rows) = (self.dofs, self.rows);
        // SAFETY: the caller's promise, for each array.
        unsafe {
            laws.clear();
            for (index, constraint) in
                slice("constraints", self.constraints, self.constraint_count)?.iter().enumerate()
            {
                laws.push(
                    constraint
                        .law()
                        .map_err(|cause| invalid(format!("constraints: entry {index}: {cause}")))?,
                );
            }
            // Before any array is read at a length that the constraints contradict.
            let taken: usize = laws.iter().map(Law::rows).sum();
            if taken != rows {
                return Err(invalid(format!("rows: is {rows}, but the constraints take {taken}")));
            }
            let b = slice("b", self.b, rows)?;
            let arrays = if self.N.layout == CCP_ABSENT {
                let k = slice("k", self.k, dofs)?;
                Arrays::global(self.M.view("M", (dofs, dofs))?, self.D.view("D", (dofs, rows))?, k, b)
            } else if self.M.layout == CCP_ABSENT && self.D.layout == CCP_ABSENT && self.k.is_null() {
                Arrays::local(self.N.view("N", (rows, rows))?, b)
            } else {
                return Err(invalid("N: takes the place of M, D and k, but one of those is given too"));
            };
            Ok(match self.compliance.layout {
                CCP_ABSENT => arrays.with_laws(laws),
                _ => {
                    arrays.with_laws(laws).with_compliance(self.compliance.view("compliance", (rows, rows))?)
                }
            })
        }
    }
}
