//! What makes a problem hard, in a few numbers.

use sprs::CsMat;

use crate::{Problem, norm, spectrum};

/// A problem's structure and conditioning; see [`Problem::summary`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The smallest and the largest friction coefficient, if there are contacts.
    pub friction_range: Option<(f64, f64)>,
    /// The number of groups of constraints that do not affect each other.
    pub islands: usize,
    /// The number of constraints in the largest of them.
    pub largest_island: usize,
    /// The size of M's largest coupled block, if M was given: 1 when it is diagonal.
    pub largest_mass_block: Option<usize>,
    /// The largest over the smallest effective mass 1/N_nn of the contacts' normals and the single
    /// rows. Unlike M's own diagonal, it does not mix masses with inertias in a contact.
    pub mass_ratio: Option<f64>,
    /// The largest entry of N − Nᵀ over that of N.
    pub asymmetry: f64,
    /// An estimate of N's largest eigenvalue, unless N is zero.
    pub largest_eigenvalue: Option<f64>,
    /// An estimate from below of N's largest over its smallest non-zero eigenvalue.
    pub condition: Option<f64>,
}

impl Problem {
    /// Analyses the problem, at the cost of about 200 products with N.
    pub fn summary(&self) -> Summary {
        let islands = self.island_sizes();
        let mobilities = self.cones.constraints().map(|(_, rows)| self.diagonal()[rows.start]);
        let extremes = spectrum::extremes(self);
        let mass_block = |m: &CsMat<f64>| {
            let mut groups = Groups::new(m.rows());
            groups.join_entries(m, 0, 0);
            groups.sizes(0..m.rows()).into_iter().max().unwrap_or(0)
        };
        Summary {
            friction_range: range(self.cones.mu().iter().copied()),
            islands: islands.len(),
            largest_island: islands.into_iter().max().unwrap_or(0),
            largest_mass_block: self.m().map(mass_block),
            mass_ratio: range(mobilities.filter(|&entry| entry > 0.0)).map(|(low, high)| high / low),
            asymmetry: self.n().map_or(0.0, asymmetry),
            largest_eigenvalue: extremes.map(|(_, largest)| largest),
            condition: extremes.map(|(smallest, largest)| largest / smallest),
        }
    }

    fn island_sizes(&self) -> Vec<usize> {
        // Rows are the first members, degrees of freedom the rest.
        let rows = self.rows();
        let mut groups = Groups::new(rows + self.m().map_or(0, CsMat::rows));
        let links =
            [(self.n(), 0, 0), (self.compliance(), 0, 0), (self.d(), rows, 0), (self.m(), rows, rows)];
        for (matrix, row_offset, col_offset) in links {
            matrix.into_iter().for_each(|matrix| groups.join_entries(matrix, row_offset, col_offset));
        }
        for (_, rows) in self.cones.constraints() {
            rows.clone().for_each(|row| groups.join(rows.start, row));
        }
        groups.sizes(self.cones.constraints().map(|(_, rows)| rows.start))
    }
}

fn range(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

fn asymmetry(n: &CsMat<f64>) -> f64 {
    let skew = norm::largest(n.iter().map(|(value, (row, col))| value - n.get(col, row).unwrap_or(&0.0)));
    if skew == 0.0 { 0.0 } else { skew / norm::largest(n.data().iter().copied()) }
}

/// Union-find.
struct Groups(Vec<usize>);

impl Groups {
    fn new(members: usize) -> Self {
        Self((0..members).collect())
    }

    fn root(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.max(b)] = a.min(b);
    }

    fn join_entries(&mut self, matrix: &CsMat<f64>, row_offset: usize, col_offset: usize) {
        for (_, (row, col)) in matrix.iter().filter(|(value, _)| **value != 0.0) {
            self.join(row + row_offset, col + col_offset);
        }
    }

    /// How many of `members` each group holds, for the groups that hold any.
    fn sizes(&mut self, members: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut sizes = vec![0; self.0.len()];
        members.for_each(|member| sizes[self.root(member)] += 1);
        sizes.retain(|&size| size > 0);
        sizes
    }
}
