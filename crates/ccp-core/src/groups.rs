//! Union-find, for the blocks of M and the islands of a problem.

use sprs::CsMat;

use crate::sparse::lines;

/// Members from 0 on, in disjoint groups.
#[derive(Debug)]
pub struct Groups(Vec<usize>);

impl Groups {
    /// Each member is a group of its own.
    pub fn new(members: usize) -> Self {
        Self((0..members).collect())
    }

    /// The blocks of a square matrix.
    pub(crate) fn of(matrix: &CsMat<f64>) -> Self {
        let mut groups = Self::new(matrix.rows());
        groups.join_entries(matrix, 0, 0);
        groups
    }

    /// The size of the largest group.
    pub(crate) fn largest(&mut self) -> usize {
        self.sizes(0..self.0.len()).into_iter().max().unwrap_or(0)
    }

    /// The least member of its group.
    pub fn root(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    /// Merges the groups of these two.
    pub fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.max(b)] = a.min(b);
    }

    pub(crate) fn join_entries(&mut self, matrix: &CsMat<f64>, row_offset: usize, col_offset: usize) {
        let (outer, inner) =
            if matrix.is_csr() { (row_offset, col_offset) } else { (col_offset, row_offset) };
        for (line, (indices, values)) in lines(matrix).enumerate() {
            for (at, _) in indices.iter().zip(values).filter(|(_, value)| **value != 0.0) {
                if self.0[at + inner] != self.0[line + outer] {
                    self.join(at + inner, line + outer);
                }
            }
        }
    }

    /// How many of `members` each group holds, for the groups that hold any.
    pub(crate) fn sizes(&mut self, members: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut sizes = vec![0; self.0.len()];
        members.for_each(|member| sizes[self.root(member)] += 1);
        sizes.retain(|&size| size > 0);
        sizes
    }
}
