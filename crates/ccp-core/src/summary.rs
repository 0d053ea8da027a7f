//! What makes a problem hard, in a few numbers.

use sprs::CsMat;

use crate::groups::Groups;
use crate::{Problem, norm, spectrum};

/// A problem's structure and conditioning; see [`Problem::summary`].
#[doc(hidden)]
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
    /// The dimension of M's null space.
    pub free_motions: usize,
    /// The heaviest body's mass over the lightest's, where M is made of rigid bodies: six rows
    /// each (in 2D, three), with the mass on the first three (two) diagonal entries.
    pub mass_ratio: Option<f64>,
    /// The largest over the smallest effective mass 1/N_nn of the contacts' normals and the single
    /// rows. It is 2 for equal spheres on a floor, since a contact moves one of them or two.
    pub effective_mass_ratio: Option<f64>,
    /// The largest entry of N − Nᵀ over that of N; or of M − Mᵀ, relative to M's diagonal.
    pub asymmetry: f64,
    /// An estimate of N's largest eigenvalue, unless N is zero.
    pub largest_eigenvalue: Option<f64>,
    /// An estimate from below of N's largest over its smallest non-zero eigenvalue.
    pub condition: Option<f64>,
}

impl Problem {
    /// Analyses the problem, at the cost of about 200 products with N.
    #[doc(hidden)]
    pub fn summary(&self) -> Summary {
        let islands = self.islands().sizes(self.cones.constraints().map(|(_, rows)| rows.start));
        let mobilities = self.cones.constraints().map(|(_, rows)| self.diagonal()[rows.start]);
        let extremes = (self.free_motions() == 0).then(|| spectrum::extremes(self)).flatten();
        Summary {
            friction_range: range(self.cones.mu().iter().copied()),
            islands: islands.len(),
            largest_island: islands.into_iter().max().unwrap_or(0),
            largest_mass_block: self.m().map(|m| Groups::of(m).largest()),
            free_motions: self.free_motions(),
            mass_ratio: self.body_masses().map(|(low, high)| high / low),
            effective_mass_ratio: range(mobilities.filter(|&entry| entry > 0.0))
                .map(|(low, high)| high / low),
            asymmetry: self
                .dynamics()
                .map_or_else(|| self.n().map_or(0.0, asymmetry), |(mass, _)| mass.asymmetry()),
            largest_eigenvalue: extremes.map(|(_, largest)| largest),
            condition: extremes.map(|(smallest, largest)| largest / smallest),
        }
    }

    /// The lightest and the heaviest mass, if M's diagonal shows rigid bodies.
    fn body_masses(&self) -> Option<(f64, f64)> {
        let diagonal = self.m()?.diag().to_dense().to_vec();
        let masses = |(rows, linear): (usize, usize)| {
            let is_body =
                |body: &[f64]| body[..linear].iter().all(|mass| (mass - body[0]).abs() <= 1e-9 * mass);
            let fits = diagonal.len().is_multiple_of(rows) && diagonal.chunks(rows).all(is_body);
            range(diagonal.iter().copied().step_by(rows)).filter(|(low, _)| fits && *low > 0.0)
        };
        let (spatial, planar) = ((6, 3), (3, 2));
        match (self.cones.contacts(), self.cones.dim()) {
            (0, _) => masses(spatial).or_else(|| masses(planar)),
            (_, 2) => masses(planar),
            _ => masses(spatial),
        }
    }

    /// Rows are the first members, degrees of freedom the rest.
    pub(crate) fn islands(&self) -> Groups {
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
        groups
    }
}

fn range(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

fn asymmetry(n: &CsMat<f64>) -> f64 {
    let skew = norm::largest(n.iter().map(|(value, (row, col))| value - n.get(col, row).unwrap_or(&0.0)));
    if skew == 0.0 { 0.0 } else { skew / norm::largest(n.data().iter().copied()) }
}
