//! What one constraint allows.

use smallvec::SmallVec;

use crate::norm;

/// Above this, μ² overflows in a projection.
pub(crate) const LARGEST_MU: f64 = 1e100;
/// Newton's method ends long before this: after one step for each group, if the groups are round.
const MOST_STEPS: usize = 100;

/// The law of one constraint: a contact with any groups of friction rows, or one bounded row.
///
/// [`Cones::from_laws`](crate::Cones::from_laws) checks the numbers.
///
/// ```
/// use ccp_core::{Cones, Law};
///
/// let rolling = Law::contact(&[&[0.5, 0.5], &[0.01, 0.01]]).with_cohesion(0.2);
/// let cones = Cones::from_laws([Law::bilateral(), rolling, Law::interval(-0.3, 0.3)])?;
/// assert_eq!(cones.rows(), 7);
/// # Ok::<(), ccp_core::ProblemError>(())
/// ```
#[derive(Debug, PartialEq)]
pub struct Law {
    /// `None` for a contact.
    bounds: Option<(f64, f64)>,
    /// The coefficient of each friction row.
    mu: SmallVec<[f64; 5]>,
    /// Where each group ends in `mu`.
    ends: SmallVec<[u32; 4]>,
    cohesion: f64,
}

/// The derived one copies entry by entry, which shows in a robot's step.
impl Clone for Law {
    #[inline]
    fn clone(&self) -> Self {
        Self { mu: SmallVec::from_slice(&self.mu), ends: SmallVec::from_slice(&self.ends), ..*self }
    }
}

impl Law {
    /// A normal row, then groups of friction rows with a coefficient for each row:
    /// ‖γ_g / μ_g‖₂ ≤ γ_n for each group. A coefficient of 0 holds its row's impulse at 0.
    pub fn contact(groups: &[&[f64]]) -> Self {
        let (mut mu, mut ends) = (SmallVec::new(), SmallVec::new());
        for group in groups {
            mu.extend_from_slice(group);
            ends.push(mu.len() as u32);
        }
        Self { bounds: None, mu, ends, cohesion: 0.0 }
    }

    /// Lets a contact pull with up to this impulse, which is added to γ_n in its bounds.
    #[must_use]
    pub fn with_cohesion(self, cohesion: f64) -> Self {
        Self { cohesion, ..self }
    }

    /// One row with lower ≤ γ ≤ upper. Either end may be infinite.
    #[inline]
    pub fn interval(lower: f64, upper: f64) -> Self {
        Self { bounds: Some((lower, upper)), mu: SmallVec::new(), ends: SmallVec::new(), cohesion: 0.0 }
    }

    /// One row with γ ≥ 0.
    #[inline]
    pub fn unilateral() -> Self {
        Self::interval(0.0, f64::INFINITY)
    }

    /// One row with free γ.
    #[inline]
    pub fn bilateral() -> Self {
        Self::interval(f64::NEG_INFINITY, f64::INFINITY)
    }

    /// The rows that the constraint takes.
    #[inline]
    pub fn rows(&self) -> usize {
        1 + self.mu.len()
    }

    /// The coefficients of each group of friction rows.
    pub fn groups(&self) -> impl Iterator<Item = &[f64]> + Clone {
        self.group_rows().map(|rows| &self.mu[rows.start - 1..rows.end - 1])
    }

    /// The impulse with which a contact can pull.
    #[inline]
    pub fn cohesion(&self) -> f64 {
        self.cohesion
    }

    /// The ends of a single row's interval; `None` for a contact.
    #[inline]
    pub fn bounds(&self) -> Option<(f64, f64)> {
        self.bounds
    }

    /// Each group's rows, counted from the normal.
    fn group_rows(&self) -> impl Iterator<Item = std::ops::Range<usize>> + Clone {
        let starts = std::iter::once(&0).chain(&self.ends);
        starts.zip(&self.ends).map(|(&start, &end)| 1 + start as usize..1 + end as usize)
    }

    /// μ₁: the first coefficient that is not 0, or else 0.
    pub(crate) fn first_mu(&self) -> f64 {
        self.mu.iter().copied().find(|&mu| mu > 0.0).unwrap_or(0.0)
    }

    /// The coefficient, if this is a circular cone of 2 or 3 rows without cohesion.
    pub(crate) fn plain_mu(&self) -> Option<f64> {
        let round = self.ends.len() == 1 && self.mu.len() <= 2 && self.mu.iter().all(|&mu| mu == self.mu[0]);
        self.mu.first().copied().filter(|_| round && self.cohesion == 0.0)
    }

    pub(crate) fn without_friction(&self) -> Self {
        Self { mu: self.mu.iter().map(|_| 0.0).collect(), ..self.clone() }
    }

    /// The same law with its first group scaled so that its largest coefficient is `mu`.
    pub(crate) fn with_sliding_mu(mut self, mu: f64) -> Self {
        let sliding = &mut self.mu[..self.ends.first().map_or(0, |&end| end as usize)];
        let largest = norm::largest(sliding.iter().copied());
        sliding.iter_mut().for_each(|old| *old = if largest > 0.0 { mu * (*old / largest) } else { mu });
        self
    }

    /// The field at fault and the cause, unless the numbers make a law.
    pub(crate) fn fault(&self) -> Option<(&'static str, String)> {
        if let Some((lower, upper)) = self.bounds {
            let cause = if lower.is_nan() || upper.is_nan() {
                "an end is NaN, not a number".into()
            } else if lower > upper {
                format!("the lower end ({lower:?}) is above the upper end ({upper:?})")
            } else if lower == f64::INFINITY || upper == f64::NEG_INFINITY {
                format!("no finite impulse lies between {lower} and {upper}")
            } else if self.cohesion != 0.0 {
                "only a contact can have cohesion".into()
            } else {
                return None;
            };
            return Some(("constraints", cause));
        }
        if !(self.cohesion >= 0.0 && self.cohesion.is_finite()) {
            let cause = format!("the cohesion is {:?}, but must be finite and not negative", self.cohesion);
            return Some(("cohesion", cause));
        }
        if let Some(group) = self.groups().position(<[f64]>::is_empty) {
            return Some(("mu", format!("group {group} has no coefficients")));
        }
        let in_range = |mu: &f64| (0.0..=LARGEST_MU).contains(mu);
        if let Some(mu) = self.mu.iter().find(|mu| !in_range(mu)) {
            let fault = if *mu < 0.0 { "negative" } else { "not a number from 0 to 1e100" };
            return Some(("mu", format!("a friction coefficient is {fault} ({mu:?})")));
        }
        let largest = norm::largest(self.mu.iter().copied());
        let far_apart = self.mu.iter().any(|&mu| mu > 0.0 && mu * LARGEST_MU < largest);
        far_apart.then(|| ("mu", "its friction coefficients differ by a factor of over 1e100".into()))
    }

    /// Coulomb's term Σ‖μ_g u_g‖₂.
    pub(crate) fn coulomb_term(&self, u: &[f64]) -> f64 {
        let slip = |rows: std::ops::Range<usize>| norm::euclidean(rows.map(|row| self.mu[row - 1] * u[row]));
        self.group_rows().map(slip).sum()
    }

    /// Replaces z by the nearest admissible point, with the bounds and the cohesion times `scale`.
    /// Each row's impulse is taken to be divided by its `stretch`, unless that is empty.
    pub(crate) fn project(&self, stretch: &[f64], scale: f64, z: &mut [f64]) {
        self.map(false, stretch, scale, z);
    }

    /// The projection, or with `normal_first` Alart and Curnier's map: it clips the normal, and then
    /// each group to what that normal allows.
    #[doc(hidden)]
    pub fn map(&self, normal_first: bool, stretch: &[f64], scale: f64, z: &mut [f64]) {
        if let Some((lower, upper)) = self.bounds {
            let scaled = |end: f64| if end.is_finite() { scale * end } else { end };
            z[0] = z[0].max(scaled(lower)).min(scaled(upper));
            return;
        }
        let mut mu: SmallVec<[f64; 8]> = std::iter::once(0.0).chain(self.mu.iter().copied()).collect();
        mu.iter_mut().zip(stretch).for_each(|(mu, s)| *mu /= s);
        let normal = z[0] + scale * self.cohesion;

        // h − z_n − Σ t_g(h) is concave and rising, so Newton's steps from below never overshoot.
        let mut height = normal.max(0.0);
        for _ in 0..if normal_first { 0 } else { MOST_STEPS } {
            let pulls = self.group_rows().map(|rows| pull(&mu[rows.clone()], &z[rows], height));
            let (total, stiffness) = pulls.fold((0.0, 1.0), |sum, part| (sum.0 + part.0, sum.1 + part.1));
            let next = height + (normal + total - height) / stiffness;
            if next.is_nan() || next <= height {
                break;
            }
            height = next;
        }
        for rows in self.group_rows() {
            let (t, _) = pull(&mu[rows.clone()], &z[rows.clone()], height);
            for row in rows {
                let room = mu[row] * mu[row] * height;
                z[row] *= if mu[row] == 0.0 {
                    0.0
                } else if t == 0.0 {
                    1.0
                } else {
                    room / (room + t)
                };
            }
        }
        z[0] = height - scale * self.cohesion;
    }

    /// Projects z, and writes the projection's derivative there, by rows, over zeros.
    ///
    /// A sliding group has x_i = μ_i·h·a_i, where a_i = μ_i·z_i/(μ_i²h + t) is a unit vector, and the
    /// height is h = z_n + Σt. This differentiates those equations.
    pub(crate) fn project_with_derivative(&self, z: &mut [f64], derivative: &mut [f64]) {
        let (given, size) = (z.to_vec(), z.len());
        self.project(&[], 1.0, z);
        if let Some((lower, upper)) = self.bounds {
            derivative[0] = f64::from(lower < given[0] && given[0] < upper);
            return;
        }
        let height = z[0] + self.cohesion;
        if height <= 0.0 {
            return;
        }
        let mu: Vec<f64> = std::iter::once(0.0).chain(self.mu.iter().copied()).collect();
        // As the height changes, x moves along this ray.
        let (mut ray, mut stiffness) = (vec![0.0; size], 1.0);
        ray[0] = 1.0;
        for rows in self.group_rows() {
            let (t, own_stiffness) = pull(&mu[rows.clone()], &given[rows.clone()], height);
            if t == 0.0 {
                rows.for_each(|row| derivative[row * size + row] = f64::from(mu[row] > 0.0));
                continue;
            }
            let divisor = |row: usize| mu[row] * mu[row] * height + t;
            let heading = |row: usize| mu[row] * given[row] / divisor(row);
            let slope: f64 = rows.clone().map(|row| heading(row).powi(2) / divisor(row)).sum();
            rows.clone().for_each(|row| ray[row] = mu[row] * heading(row) / divisor(row) / slope);
            for row in rows.clone() {
                derivative[row * size + row] = mu[row] * mu[row] * height / divisor(row);
                for column in rows.clone() {
                    derivative[row * size + column] -= height * slope * ray[row] * ray[column];
                }
            }
            stiffness += own_stiffness;
        }
        for (at, entry) in derivative.iter_mut().enumerate() {
            *entry += ray[at / size] * ray[at % size] / stiffness;
        }
    }
}

/// How hard a group pulls the normal up at the height h: t = ‖μ(z − x)‖, where x is the point
/// nearest to z with ‖x/μ‖ ≤ h, and −dt/dh. Outside that ellipsoid, t solves ‖μz/(μ²h + t)‖ = 1.
fn pull(mu: &[f64], z: &[f64], height: f64) -> (f64, f64) {
    let rows = mu.iter().zip(z).map(|(mu, z)| (mu * mu, (mu * z).abs())).filter(|(_, load)| *load > 0.0);
    let widest = rows.clone().fold(0.0, |most: f64, (square, _)| most.max(square));
    let whole = norm::euclidean(rows.clone().map(|(_, load)| load)) - widest * height;
    let mut t = rows.clone().fold(whole.max(0.0), |least, (square, load)| least.max(load - square * height));
    let mut stiffness = 0.0;
    for _ in 0..MOST_STEPS {
        let (mut length_squared, mut slope, mut weighted) = (0.0, 0.0, 0.0);
        for (square, load) in rows.clone() {
            let divisor = square * height + t;
            let part = (load / divisor).powi(2);
            length_squared += part;
            slope += part / divisor;
            weighted += square * part / divisor;
        }
        if t == 0.0 && length_squared <= 1.0 {
            return (0.0, 0.0);
        }
        stiffness = weighted / slope;
        let next = t + (f64::sqrt(length_squared) - 1.0) * length_squared / slope;
        if next.is_nan() || next <= t {
            break;
        }
        t = next;
    }
    (t, stiffness)
}
