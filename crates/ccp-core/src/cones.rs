//! The product K of all constraints' admissible sets, and the rows that each one takes.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use ndarray::Array1;

use crate::{Friction, ProblemError, validate};

/// Above this, μ² overflows in a projection.
const LARGEST_MU: f64 = 1e100;

/// One contact or one single row, numbered from 0 within its kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Constraint {
    /// A frictional contact.
    Contact(usize),
    /// A row with γ ≥ 0, such as a joint limit.
    Unilateral(usize),
    /// A row with free γ: one equation of a joint.
    Bilateral(usize),
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            Self::Contact(index) => format!("contact {index}"),
            Self::Unilateral(index) => format!("unilateral row {index}"),
            Self::Bilateral(index) => format!("bilateral row {index}"),
        })
    }
}

/// The admissible impulses: a friction set per contact, then half-lines, then lines.
#[derive(Debug, Clone, PartialEq)]
pub struct Cones {
    dim: usize,
    mu: Arc<[f64]>,
    unilaterals: usize,
    bilaterals: usize,
    friction: Friction,
    normal_estimate: Option<Arc<[f64]>>,
}

impl Cones {
    /// One circular cone of `dim` rows (2 or 3) for each friction coefficient.
    pub fn new(dim: usize, mu: impl Into<Array1<f64>>) -> Result<Self, ProblemError> {
        if !(2..=3).contains(&dim) {
            return Err(ProblemError::new("dim", format!("is {dim}, but a contact has 2 or 3 rows")));
        }
        let mu = validate::finite_vector("mu", mu.into())?;
        if let Some(contact) = mu.iter().position(|mu| !(0.0..=LARGEST_MU).contains(mu)) {
            let fault = if mu[contact] < 0.0 { "negative" } else { "above 1e100" };
            let cause =
                format!("the friction coefficient of contact {contact} is {fault} ({:?})", mu[contact]);
            return Err(ProblemError::new("mu", cause));
        }
        Ok(Self { dim, mu, unilaterals: 0, bilaterals: 0, friction: Friction::Cone, normal_estimate: None })
    }

    /// Sets the number of unilateral rows, which follow the contacts.
    #[must_use]
    pub fn with_unilaterals(self, unilaterals: usize) -> Self {
        Self { unilaterals, ..self }
    }

    /// Sets the number of bilateral rows, which come last.
    #[must_use]
    pub fn with_bilaterals(self, bilaterals: usize) -> Self {
        Self { bilaterals, ..self }
    }

    pub(crate) fn with_friction(
        self,
        friction: Friction,
        normal_estimate: Option<&[f64]>,
    ) -> Result<Self, ProblemError> {
        if let Friction::Polygon(sides) | Friction::Prism(sides) = friction
            && !Friction::SIDES.contains(&sides)
        {
            return Err(ProblemError::new("friction", format!("{friction} must have from 3 to 1024 sides")));
        }
        if !friction.has_fixed_bounds() {
            return Ok(Self { friction, normal_estimate: None, ..self });
        }
        let field = "normal estimate";
        let estimate =
            normal_estimate.ok_or_else(|| ProblemError::new(field, format!("{friction} needs one")))?;
        validate::length(field, estimate.len(), self.contacts(), "contacts")?;
        if let Some(contact) = estimate.iter().position(|normal| !(normal.is_finite() && *normal >= 0.0)) {
            let cause =
                format!("entry {contact} is {:?}, but must be finite and not negative", estimate[contact]);
            return Err(ProblemError::new(field, cause));
        }
        Ok(Self { friction, normal_estimate: Some(estimate.into()), ..self })
    }

    /// Rows per contact: 2 or 3.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The friction coefficient of each contact.
    pub fn mu(&self) -> &[f64] {
        &self.mu
    }

    /// The number of contacts.
    pub fn contacts(&self) -> usize {
        self.mu.len()
    }

    /// The number of unilateral rows.
    pub fn unilaterals(&self) -> usize {
        self.unilaterals
    }

    /// The number of bilateral rows.
    pub fn bilaterals(&self) -> usize {
        self.bilaterals
    }

    /// The rows that the contacts take.
    pub fn contact_rows(&self) -> usize {
        self.dim * self.contacts()
    }

    /// All rows.
    pub fn rows(&self) -> usize {
        self.contact_rows().saturating_add(self.unilaterals).saturating_add(self.bilaterals)
    }

    /// The contacts' set, as it was chosen.
    pub fn friction(&self) -> Friction {
        self.friction
    }

    /// The set that acts on a contact padded to three rows. In 2D every cross-section is an
    /// interval, so this is the cone, the cylinder or none.
    #[inline]
    pub fn effective_friction(&self) -> Friction {
        match self.friction {
            Friction::None => Friction::None,
            set if self.dim == 3 => set,
            set if set.has_fixed_bounds() => Friction::Cylinder,
            _ => Friction::Cone,
        }
    }

    /// The normal impulses that fixed bounds are based on.
    pub fn normal_estimate(&self) -> Option<&[f64]> {
        self.normal_estimate.as_deref()
    }

    /// The `limit` that [`Friction::project`] takes for this contact.
    #[inline]
    pub fn limit(&self, contact: usize) -> f64 {
        self.mu[contact] * self.normal_estimate.as_ref().map_or(1.0, |estimate| estimate[contact])
    }

    /// Every constraint with its rows, in order.
    pub fn constraints(&self) -> impl Iterator<Item = (Constraint, Range<usize>)> + use<> {
        let (dim, unilateral, bilateral) = (self.dim, self.contact_rows(), self.rows() - self.bilaterals);
        let contacts = (0..self.contacts()).map(move |i| (Constraint::Contact(i), dim * i..dim * (i + 1)));
        let singles = (unilateral..self.rows()).map(move |row| match row.checked_sub(bilateral) {
            Some(index) => (Constraint::Bilateral(index), row..row + 1),
            None => (Constraint::Unilateral(row - unilateral), row..row + 1),
        });
        contacts.chain(singles)
    }

    /// Replaces `impulses` by the nearest admissible ones.
    ///
    /// # Panics
    /// If there is not one entry per row.
    pub fn project(&self, impulses: &mut [f64]) {
        self.project_scaled(impulses, |_| 1.0);
    }

    /// Projects on the sets with each contact's bounds multiplied by `scale(its first row)`.
    pub(crate) fn project_scaled(&self, values: &mut [f64], scale: impl Fn(usize) -> f64) {
        assert_eq!(values.len(), self.rows(), "expected one entry per row");
        let (set, dim) = (self.effective_friction(), self.dim);
        let (contacts, singles) = values.split_at_mut(self.contact_rows());
        for (contact, rows) in contacts.chunks_exact_mut(dim).enumerate() {
            let limit = self.limit(contact) * if set.has_fixed_bounds() { scale(dim * contact) } else { 1.0 };
            match rows {
                [normal, a, b] => [*normal, *a, *b] = set.project(limit, [*normal, *a, *b]),
                _ => [rows[0], rows[1], _] = set.project(limit, [rows[0], rows[1], 0.0]),
            }
        }
        singles[..self.unilaterals].iter_mut().for_each(|value| *value = value.max(0.0));
    }

    /// Turns u into Coulomb's û by adding μ‖u_t‖, or its like for the set, to each normal.
    ///
    /// # Panics
    /// If there is not one entry per row.
    pub fn add_coulomb_term(&self, velocities: &mut [f64]) {
        assert_eq!(velocities.len(), self.rows(), "expected one entry per row");
        for (contact, rows) in velocities.chunks_exact_mut(self.dim).take(self.contacts()).enumerate() {
            rows[0] += self.coulomb_term(contact, rows);
        }
    }

    #[inline]
    pub(crate) fn coulomb_term(&self, contact: usize, rows: &[f64]) -> f64 {
        self.mu[contact] * self.effective_friction().slip([rows[1], rows.get(2).copied().unwrap_or(0.0)])
    }
}
