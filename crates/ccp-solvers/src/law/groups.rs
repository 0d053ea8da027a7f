//! A contact with several groups of friction rows: ‖x_g‖ ≤ μ_g·x_n for each, or else with an ellipsoid for each.

use std::ops::Range;

use smallvec::SmallVec;

use super::ellipsoid::{self, Short};
use crate::support::small::{self, Mat3, Vec3};
use crate::support::square;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Group {
    /// Counted from the normal.
    pub(crate) rows: Range<usize>,
    /// The largest of its rows' coefficients.
    pub(crate) mu: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Groups {
    list: SmallVec<[Group; 3]>,
    /// Each row's coefficient, unless the groups are round.
    ellipsoids: Option<Box<ccp_core::Law>>,
}

#[inline(always)]
fn at(vector: &[Vec3], row: usize) -> f64 {
    vector[row / 3][row % 3]
}

impl Group {
    fn length(&self, z: &[Vec3]) -> f64 {
        self.rows.clone().map(|row| at(z, row).powi(2)).sum::<f64>().sqrt()
    }
}

impl Groups {
    /// From each group's size and coefficient.
    pub(crate) fn new(groups: impl IntoIterator<Item = (usize, f64)>) -> Self {
        let placed = groups.into_iter().scan(1, |first, (size, mu)| {
            *first += size;
            Some(Group { rows: *first - size..*first, mu })
        });
        Self { list: placed.collect(), ellipsoids: None }
    }

    /// The groups of a contact without cohesion.
    pub(crate) fn ellipsoids(law: ccp_core::Law) -> Self {
        let sized = law.groups().map(|mu| (mu.len(), mu.iter().copied().fold(0.0, f64::max)));
        Self { ellipsoids: Some(Box::new(law.clone())), ..Self::new(sized) }
    }

    #[inline(always)]
    pub(crate) fn are_round(&self) -> bool {
        self.ellipsoids.is_none()
    }

    /// The coefficient of each of a group's rows.
    pub(crate) fn coefficients(&self, group: usize) -> Short {
        let Group { rows, mu } = &self.list[group];
        let own = self.ellipsoids.as_ref().and_then(|law| law.groups().nth(group));
        own.map_or_else(|| smallvec::smallvec![*mu; rows.len()], Short::from_slice)
    }

    pub(crate) fn as_slice(&self) -> &[Group] {
        &self.list
    }

    #[inline(always)]
    pub(crate) fn blocks(&self) -> usize {
        self.list.last().map_or(1, |last| last.rows.end.div_ceil(3))
    }

    pub(crate) fn slip_term(&self, u: &[Vec3]) -> f64 {
        if let Some(law) = &self.ellipsoids {
            return ellipsoid::slip_term(law, &small::rows(&u[..self.blocks()]).collect::<Short>());
        }
        self.list.iter().map(|group| group.mu * group.length(u)).sum()
    }

    /// The normal entry of T(z), and each group's length ℓ.
    ///
    /// The projection's height solves h = z_n + Σ μ·max(ℓ − μh, 0). Newton's steps from below reach
    /// it exactly, since each leaves fewer groups outside their bounds.
    fn height(&self, coulomb: bool, z: &[Vec3]) -> (f64, SmallVec<[f64; 4]>) {
        let lengths: SmallVec<[f64; 4]> = self.list.iter().map(|group| group.length(z)).collect();
        let mut height = z[0][0].max(0.0);
        for _ in 0..if coulomb { 0 } else { self.list.len() } {
            let outside =
                self.list.iter().zip(&lengths).filter(|(group, length)| **length > group.mu * height);
            let (load, stiffness) = outside.fold((z[0][0], 1.0), |(load, stiffness), (group, length)| {
                (load + group.mu * length, stiffness + group.mu * group.mu)
            });
            height = height.max(load / stiffness);
        }
        (height, lengths)
    }

    fn clip(&self, height: f64, lengths: &[f64], z: &mut [Vec3]) {
        z[0][0] = height;
        for (group, &length) in
            self.list.iter().zip(lengths).filter(|(group, length)| **length > group.mu * height)
        {
            group.rows.clone().for_each(|row| z[row / 3][row % 3] *= group.mu * height / length);
        }
    }

    pub(crate) fn map(&self, coulomb: bool, z: &mut [Vec3]) {
        if let Some(law) = &self.ellipsoids {
            return map_ellipsoids(law, coulomb, z, None);
        }
        let (height, lengths) = self.height(coulomb, z);
        self.clip(height, &lengths, z);
    }

    pub(super) fn map_with_derivative(&self, coulomb: bool, z: &mut [Vec3], derivative: &mut [Mat3]) {
        let size = self.blocks();
        derivative[..size * size].fill(Mat3::ZERO);
        if let Some(law) = &self.ellipsoids {
            let mut add = |row, column, term| *square::entry(derivative, size, row, column) += term;
            return map_ellipsoids(law, coulomb, z, Some(&mut add));
        }
        let (height, lengths) = self.height(coulomb, z);
        if height > 0.0 {
            // As the height changes, T moves along this ray.
            let mut ray: SmallVec<[(usize, f64); 8]> = smallvec::smallvec![(0, 1.0)];
            for (group, &length) in self.list.iter().zip(&lengths).filter(|(group, _)| group.mu > 0.0) {
                let slides = length > group.mu * height;
                let shrink = if slides { group.mu * height / length } else { 1.0 };
                for row in group.rows.clone() {
                    *square::entry(derivative, size, row, row) = shrink;
                    if slides {
                        let heading = at(z, row) / length;
                        for column in group.rows.clone() {
                            *square::entry(derivative, size, row, column) -=
                                shrink * heading * at(z, column) / length;
                        }
                        ray.push((row, group.mu * heading));
                    }
                }
            }
            let causes = if coulomb { &ray[..1] } else { &ray[..] };
            let stiffness: f64 = causes.iter().map(|(_, entry)| entry * entry).sum();
            for &(row, left) in &ray {
                for &(column, right) in causes {
                    *square::entry(derivative, size, row, column) += left * right / stiffness;
                }
            }
        }
        self.clip(height, &lengths, z);
    }
}

fn map_ellipsoids(law: &ccp_core::Law, coulomb: bool, z: &mut [Vec3], add: Option<ellipsoid::Terms>) {
    let mut rows: Short = (0..law.rows()).map(|row| at(z, row)).collect();
    let metric: Short = smallvec::smallvec![1.0; rows.len()];
    ellipsoid::map(law, coulomb, &metric, &mut rows, add);
    rows.iter().enumerate().for_each(|(row, &value)| z[row / 3][row % 3] = value);
}
