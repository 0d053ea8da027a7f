//! The product K of all constraints' admissible sets, and the rows that each one takes.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use ndarray::Array1;

use crate::law::LARGEST_MU;
use crate::{Friction, Law, ProblemError, validate};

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
    /// A row with any other bounds, such as a joint's friction or a motor's largest torque.
    Interval(usize),
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            Self::Contact(index) => format!("contact {index}"),
            Self::Unilateral(index) => format!("unilateral row {index}"),
            Self::Bilateral(index) => format!("bilateral row {index}"),
            Self::Interval(index) => format!("interval {index}"),
        })
    }
}

/// The admissible impulses. *Plain* cones have a friction set per contact, then half-lines, then
/// lines. Others have any [`Law`]s, in any order.
#[derive(Debug, Clone, PartialEq)]
pub struct Cones {
    dim: usize,
    mu: Arc<[f64]>,
    unilaterals: usize,
    bilaterals: usize,
    friction: Friction,
    normal_estimate: Option<Arc<[f64]>>,
    /// `None` if the cones are plain.
    mixed: Option<Mixed>,
}

#[derive(Debug, Clone, PartialEq)]
struct Mixed {
    places: Arc<[(Constraint, Range<usize>)]>,
    given: Arc<[Law]>,
    /// The same, or under [`Friction::None`] with every coefficient 0.
    acting: Arc<[Law]>,
    contact_rows: usize,
}

type Coefficients<'a> = &'a mut dyn ExactSizeIterator<Item = f64>;

/// The place of a law's kind in the order of plain cones, and what its constraints are called.
fn kind_of(law: &Law) -> (usize, fn(usize) -> Constraint) {
    match law.bounds() {
        None => (0, Constraint::Contact),
        Some((0.0, f64::INFINITY)) if law.cohesion() == 0.0 => (1, Constraint::Unilateral),
        Some((f64::NEG_INFINITY, f64::INFINITY)) if law.cohesion() == 0.0 => (2, Constraint::Bilateral),
        _ => (3, Constraint::Interval),
    }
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
        let friction = Friction::Cone;
        Ok(Self { dim, mu, unilaterals: 0, bilaterals: 0, friction, normal_estimate: None, mixed: None })
    }

    /// Constraints with these laws, in this order of rows. The cones are plain if the laws allow it.
    pub fn from_laws(laws: impl IntoIterator<Item = Law>) -> Result<Self, ProblemError> {
        let laws: Arc<[Law]> = laws.into_iter().collect();
        let (is_sound, cones) = (laws.iter().all(|law| law.fault().is_none()), Self::of(laws));
        if is_sound {
            return Ok(cones);
        }
        let faults =
            cones.laws().zip(cones.constraints()).enumerate().find_map(|(index, (law, (name, _)))| {
                let (field, cause) = law.fault()?;
                Some(ProblemError::new(field, format!("constraint {index} ({name}): {cause}")))
            });
        faults.map_or(Ok(cones), Err)
    }

    fn of(laws: Arc<[Law]>) -> Self {
        let (mut counts, mut rows, mut contact_rows) = ([0; 4], 0, 0);
        let (mut mu, mut places) = (Vec::new(), Vec::with_capacity(laws.len()));
        let dim = laws.iter().find(|law| law.bounds().is_none()).map_or(3, |law| law.rows().clamp(2, 3));
        let (mut plain, mut last_kind) = (true, 0);
        for law in laws.iter() {
            let (kind, name) = kind_of(law);
            if kind == 0 {
                mu.push(law.plain_mu().unwrap_or(law.first_mu()));
                contact_rows += law.rows();
                plain &= law.plain_mu().is_some() && law.rows() == dim;
            }
            plain &= (last_kind..3).contains(&kind);
            places.push((name(counts[kind]), rows..rows + law.rows()));
            counts[kind] += 1;
            (rows, last_kind) = (rows + law.rows(), kind);
        }
        let mixed = Mixed { places: places.into(), given: laws.clone(), acting: laws, contact_rows };
        Self {
            dim,
            mu: mu.into(),
            unilaterals: counts[1],
            bilaterals: counts[2],
            friction: Friction::Cone,
            normal_estimate: None,
            mixed: (!plain).then_some(mixed),
        }
    }

    /// Sets the number of unilateral rows, which follow the contacts.
    #[must_use]
    pub fn with_unilaterals(self, unilaterals: usize) -> Self {
        Self { unilaterals, ..self }.with_single_rows_last()
    }

    /// Sets the number of bilateral rows, which come last.
    #[must_use]
    pub fn with_bilaterals(self, bilaterals: usize) -> Self {
        Self { bilaterals, ..self }.with_single_rows_last()
    }

    fn with_single_rows_last(self) -> Self {
        if self.is_plain() {
            return self;
        }
        let (unilateral, bilateral) = (Law::unilateral(), Law::bilateral());
        let others = self.laws().filter(|law| *law != unilateral && *law != bilateral);
        let singles = std::iter::repeat_n(unilateral.clone(), self.unilaterals)
            .chain(std::iter::repeat_n(bilateral.clone(), self.bilaterals));
        Self::of(others.chain(singles).collect()).with_set(self.friction, None)
    }

    /// The same cones with one new coefficient of sliding friction for each contact.
    pub(crate) fn with_mu(&self, mu: &[f64]) -> Result<Self, ProblemError> {
        validate::length("mu", mu.len(), self.contacts(), "contacts")?;
        let checked = Self::new(self.dim, mu.to_vec())?;
        if self.is_plain() {
            return Ok(Self { mu: checked.mu, ..self.clone() });
        }
        let laws = self.laws().zip(self.constraints()).map(|(law, (name, _))| match name {
            Constraint::Contact(contact) => law.with_sliding_mu(mu[contact]),
            _ => law,
        });
        Ok(Self::from_laws(laws)?.with_set(self.friction, None))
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
        if !self.is_plain() && !matches!(friction, Friction::Cone | Friction::None) {
            let cause = format!(
                "{friction} is for circular cones followed by unilateral and bilateral rows; \
                 a problem with other laws takes cone or none"
            );
            return Err(ProblemError::new("friction", cause));
        }
        if !friction.has_fixed_bounds() {
            return Ok(self.with_set(friction, None));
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
        Ok(self.with_set(friction, Some(estimate.into())))
    }

    fn with_set(mut self, friction: Friction, normal_estimate: Option<Arc<[f64]>>) -> Self {
        if let Some(mixed) = &mut self.mixed {
            mixed.acting = match friction {
                Friction::None => mixed.given.iter().map(Law::without_friction).collect(),
                _ => mixed.given.clone(),
            };
        }
        Self { friction, normal_estimate, ..self }
    }

    /// Whether the rows are circular cones of one size without cohesion, then unilateral rows, then
    /// bilateral rows. Only then do [`dim`](Self::dim) and [`mu`](Self::mu) describe them in full.
    pub fn is_plain(&self) -> bool {
        self.mixed.is_none()
    }

    /// Rows per contact of plain cones: 2 or 3.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The friction coefficient of each contact; where it has several, the first that is not 0.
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

    /// The number of rows with other bounds.
    pub fn intervals(&self) -> usize {
        let others = self.contacts().saturating_add(self.unilaterals).saturating_add(self.bilaterals);
        self.mixed.as_ref().map_or(0, |mixed| mixed.places.len() - others)
    }

    /// The number of rows that the contacts take.
    pub fn contact_rows(&self) -> usize {
        self.mixed.as_ref().map_or(self.dim * self.contacts(), |mixed| mixed.contact_rows)
    }

    /// All rows.
    pub fn rows(&self) -> usize {
        let bounded = self.contact_rows() + self.intervals();
        bounded.saturating_add(self.unilaterals).saturating_add(self.bilaterals)
    }

    /// The contacts' set, as it was chosen.
    pub fn friction(&self) -> Friction {
        self.friction
    }

    /// The set that acts on a contact padded to three rows. In 2D every cross-section is an
    /// interval, so this is the cone, the cylinder or none.
    #[doc(hidden)]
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

    /// The `limit` that [`Friction::project`] takes for this contact of plain cones.
    #[doc(hidden)]
    #[inline]
    pub fn limit(&self, contact: usize) -> f64 {
        self.mu[contact] * self.normal_estimate.as_ref().map_or(1.0, |estimate| estimate[contact])
    }

    /// Every constraint with its rows, in order.
    pub fn constraints(&self) -> impl Iterator<Item = (Constraint, Range<usize>)> + use<> {
        let (dim, contacts, unilaterals) = (self.dim, self.contacts(), self.unilaterals);
        let places = self.mixed.as_ref().map(|mixed| mixed.places.clone());
        let count = (contacts + self.intervals()).saturating_add(unilaterals).saturating_add(self.bilaterals);
        (0..count).map(move |index| match (&places, index.checked_sub(contacts)) {
            (Some(places), _) => places[index].clone(),
            (None, None) => (Constraint::Contact(index), dim * index..dim * (index + 1)),
            (None, Some(single)) => {
                let (row, joint) = (dim * contacts + single, single.checked_sub(unilaterals));
                (joint.map_or(Constraint::Unilateral(single), Constraint::Bilateral), row..row + 1)
            }
        })
    }

    /// The law of each of the [`constraints`](Self::constraints), whatever the friction set.
    pub fn laws(&self) -> impl Iterator<Item = Law> {
        self.constraints().enumerate().map(|(index, (name, _))| match (&self.mixed, name) {
            (Some(mixed), _) => mixed.given[index].clone(),
            (None, Constraint::Contact(contact)) => Law::contact(&[&[self.mu[contact]; 2][..self.dim - 1]]),
            (None, Constraint::Unilateral(_)) => Law::unilateral(),
            (None, _) => Law::bilateral(),
        })
    }

    /// The laws that act and their rows, unless the cones are plain.
    pub(crate) fn acting(&self) -> Option<impl Iterator<Item = (&Law, Range<usize>)>> {
        let mixed = self.mixed.as_ref()?;
        Some(mixed.acting.iter().zip(mixed.places.iter().map(|(_, rows)| rows.clone())))
    }

    /// The row of each contact's normal.
    pub(crate) fn normal_rows(&self) -> impl Iterator<Item = usize> + Clone {
        let places = self.mixed.iter().flat_map(|mixed| mixed.places.iter());
        let mixed = places.filter(|(name, _)| matches!(name, Constraint::Contact(_)));
        let plain = 0..if self.is_plain() { self.contact_rows() } else { 0 };
        plain.step_by(self.dim).chain(mixed.map(|(_, rows)| rows.start))
    }

    /// The laws that act, unless the cones are plain. It is no part of the public interface.
    #[doc(hidden)]
    pub fn acting_laws(&self) -> Option<&[Law]> {
        self.mixed.as_ref().map(|mixed| &*mixed.acting)
    }

    /// Takes other coefficients without allocating, if they fit the memory. Else it returns false.
    pub(crate) fn overwrite_plain(&mut self, dim: usize, mu: Coefficients, singles: (usize, usize)) -> bool {
        let Some(old) = Arc::get_mut(&mut self.mu).filter(|old| old.len() == mu.len()) else { return false };
        let mut is_valid = (2..=3).contains(&dim);
        for (old, new) in old.iter_mut().zip(mu) {
            (*old, is_valid) = (new, is_valid && (0.0..=LARGEST_MU).contains(&new));
        }
        (self.dim, self.mixed, (self.unilaterals, self.bilaterals)) = (dim, None, singles);
        is_valid
    }

    /// The same for laws, which must be of the kinds and sizes that the cones have.
    pub(crate) fn overwrite_laws(&mut self, laws: &[Law]) -> bool {
        let Some(mixed) = &mut self.mixed else {
            let (dim, (contacts, singles)) = (self.dim, laws.split_at(self.mu.len().min(laws.len())));
            let (unilaterals, bilaterals) = singles.split_at(self.unilaterals.min(singles.len()));
            let fits = unilaterals.iter().all(|law| kind_of(law).0 == 1)
                && bilaterals.iter().all(|law| kind_of(law).0 == 2);
            let mut mu =
                contacts.iter().map(|law| law.plain_mu().filter(|_| law.rows() == dim).unwrap_or(f64::NAN));
            return fits && self.overwrite_plain(dim, &mut mu, (unilaterals.len(), bilaterals.len()));
        };
        let shape = |law: &Law| (kind_of(law).0, law.rows(), law.plain_mu().is_some());
        let fits = |(old, new): (&Law, &Law)| shape(old) == shape(new) && new.fault().is_none();
        if mixed.given.len() != laws.len() || !mixed.given.iter().zip(laws).all(fits) {
            return false;
        }
        if *mixed.given == *laws {
            return true;
        }
        mixed.acting = Arc::default();
        let Some((given, mu)) = Arc::get_mut(&mut mixed.given).zip(Arc::get_mut(&mut self.mu)) else {
            return false;
        };
        given.clone_from_slice(laws);
        mu.iter_mut()
            .zip(laws.iter().filter(|law| law.bounds().is_none()))
            .for_each(|(mu, law)| *mu = law.first_mu());
        mixed.acting = mixed.given.clone();
        true
    }

    /// Replaces `impulses` by the nearest admissible ones.
    ///
    /// # Panics
    /// If there is not one entry per row.
    pub fn project(&self, impulses: &mut [f64]) {
        self.project_scaled(impulses, &[], |_| 1.0);
    }

    /// Projects, and returns the projection's derivative at the given point. That is block diagonal:
    /// for each of the [`constraints`](Self::constraints) in turn, a square of its rows, row by row.
    /// On a kink it is the derivative from one side.
    ///
    /// # Panics
    /// If there is not one entry per row.
    pub fn project_with_derivative(&self, impulses: &mut [f64]) -> Vec<f64> {
        assert_eq!(impulses.len(), self.rows(), "expected one entry per row");
        let mut squares = Vec::new();
        for (index, (name, rows)) in self.constraints().enumerate() {
            let (z, first, size) = (&mut impulses[rows.clone()], squares.len(), rows.len());
            squares.resize(first + size * size, 0.0);
            let square = &mut squares[first..];
            match (&self.mixed, name) {
                (Some(mixed), _) => mixed.acting[index].project_with_derivative(z, square),
                (None, Constraint::Contact(contact)) => {
                    let padded = [z[0], z[1], z.get(2).copied().unwrap_or(0.0)];
                    let (nearest, whole) =
                        self.effective_friction().project_with_derivative(self.limit(contact), padded);
                    z.copy_from_slice(&nearest[..size]);
                    square
                        .chunks_mut(size)
                        .zip(whole)
                        .for_each(|(row, own)| row.copy_from_slice(&own[..size]));
                }
                (None, Constraint::Unilateral(_)) => Law::unilateral().project_with_derivative(z, square),
                (None, _) => square[0] = 1.0,
            }
        }
        squares
    }

    /// Projects on the sets with each constraint's bounds multiplied by `scale(its first row)`.
    /// `stretch` is as in [`Law::project`], for all rows.
    pub(crate) fn project_scaled(&self, values: &mut [f64], stretch: &[f64], scale: impl Fn(usize) -> f64) {
        assert_eq!(values.len(), self.rows(), "expected one entry per row");
        if let Some(laws) = self.acting() {
            return laws.for_each(|(law, rows)| {
                law.project(
                    stretch.get(rows.clone()).unwrap_or_default(),
                    scale(rows.start),
                    &mut values[rows],
                )
            });
        }
        let (set, dim) = (self.effective_friction(), self.dim);
        let (contacts, singles) = values.split_at_mut(self.contact_rows());
        singles[..self.unilaterals].iter_mut().for_each(|value| *value = value.max(0.0));
        if (set, dim) == (Friction::Cone, 3) {
            let cones = contacts.as_chunks_mut().0.iter_mut().zip(self.mu.iter());
            return cones.for_each(|(rows, &mu)| *rows = Friction::Cone.project(mu, *rows));
        }
        for (contact, rows) in contacts.chunks_exact_mut(dim).enumerate() {
            let limit = self.limit(contact) * if set.has_fixed_bounds() { scale(dim * contact) } else { 1.0 };
            match rows {
                [normal, a, b] => [*normal, *a, *b] = set.project(limit, [*normal, *a, *b]),
                _ => [rows[0], rows[1], _] = set.project(limit, [rows[0], rows[1], 0.0]),
            }
        }
    }

    /// Turns u into Coulomb's û by adding μ‖u_t‖, or its like for the law, to each normal.
    ///
    /// # Panics
    /// If there is not one entry per row.
    pub fn add_coulomb_term(&self, velocities: &mut [f64]) {
        assert_eq!(velocities.len(), self.rows(), "expected one entry per row");
        self.visit_coulomb_terms(velocities, |normal, term| *normal += term);
    }

    /// Calls `visit` with each contact's normal velocity and its Coulomb term.
    #[inline]
    pub(crate) fn visit_coulomb_terms(&self, velocities: &mut [f64], mut visit: impl FnMut(&mut f64, f64)) {
        if let Some(laws) = self.acting() {
            for (law, rows) in laws.filter(|(law, _)| law.bounds().is_none()) {
                let term = law.coulomb_term(&velocities[rows.clone()]);
                visit(&mut velocities[rows.start], term);
            }
            return;
        }
        let set = self.effective_friction();
        for (rows, mu) in velocities.chunks_exact_mut(self.dim).zip(self.mu.iter()) {
            let term = mu * set.slip([rows[1], rows.get(2).copied().unwrap_or(0.0)]);
            visit(&mut rows[0], term);
        }
    }

    /// Checks that a matrix has a column for each row.
    pub(crate) fn check_columns(
        &self,
        field: &'static str,
        shape: (usize, usize),
    ) -> Result<(), ProblemError> {
        let (rows, cols) = shape;
        validate::indexable(field, cols, "columns")?;
        if cols == self.rows() {
            return Ok(());
        }
        let (contacts, unilaterals, bilaterals) = (self.contacts(), self.unilaterals, self.bilaterals);
        let (parts, place) = if self.is_plain() {
            (format!("{contacts} contacts of {} rows", self.dim), String::new())
        } else {
            let (taken, intervals) = (self.contact_rows(), self.intervals());
            let beyond = self.constraints().enumerate().find(|(_, (_, rows))| rows.end > cols);
            let place = beyond.map_or_else(
                || format!("; no constraint takes the rows from {} on", self.rows()),
                |(index, (name, _))| format!("; constraint {index} ({name}) is the first that does not fit"),
            );
            (format!("{contacts} contacts with {taken} rows in all, {intervals} intervals"), place)
        };
        let cause = format!(
            "is {rows}×{cols}, but {parts}, {unilaterals} unilateral and {bilaterals} bilateral rows make {}{place}",
            self.rows()
        );
        Err(ProblemError::new(field, cause))
    }
}
