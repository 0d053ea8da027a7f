//! Implicit differentiation at a solution.

use std::sync::OnceLock;

use ccp_core::{Constraint, Solution};
use ccp_solvers::SolveError;

use crate::algebra::Side::{Plain, Transposed};
use crate::algebra::{add, add_product, dot};
use crate::change::{Change, Tangent};
use crate::edges;
use crate::equations::Equations;
use crate::factor::Factor;
use crate::gradient::Gradient;
use crate::impulse_set::{is_admissible, is_redundant};
use crate::linearization::Linearization;
use crate::point::{Point, check_vector};
use crate::relation::Kind;

/// A self-stress below this share of the impulses is left in them.
const LEAST_STRESS: f64 = 1e-8;

/// The derivative of a solution by its problem's data, factored once.
///
/// With redundant contacts it is the limit for a vanishing compliance. On an edge between two states it is that
/// of the side on which the contact is closed, or sticks. Its *velocities* are a global problem's v, or a local
/// one's u.
#[derive(Debug)]
pub struct Derivative {
    point: Point,
    kind: Kind,
    linearization: Linearization,
    /// The v of the problem's equations, which for a local one is M⁻¹Dγ.
    bodies: OnceLock<Result<Vec<f64>, SolveError>>,
    edges: OnceLock<Result<Vec<Constraint>, SolveError>>,
    is_redundant: OnceLock<Result<bool, SolveError>>,
}

impl Derivative {
    /// Linearizes the problem at a solution, which must have converged.
    ///
    /// A positive `smoothing` is a speed. Each kink of the laws is rounded over it, so that a contact that is
    /// about that far from closing, opening, slipping or sticking acts in part as if it had.
    pub fn new(solution: &Solution, smoothing: f64) -> Result<Self, SolveError> {
        Self::at(Point::of(solution)?, smoothing)
    }

    #[doc(hidden)]
    pub fn at(mut point: Point, smoothing: f64) -> Result<Self, SolveError> {
        if !(smoothing >= 0.0 && smoothing.is_finite()) {
            return Err(SolveError::Invalid(format!(
                "smoothing is {smoothing}, but must be finite and not negative"
            )));
        }
        let kind = if smoothing > 0.0 { Kind::Smoothed(smoothing) } else { Kind::Derivative };
        let mut linearization = Linearization::new(&point, kind)?;
        // A compliance leaves no self-stress, whichever the solver happened on.
        if let Some(stress) =
            linearization.project(&point.impulses, LEAST_STRESS).filter(|null| !linearization.moves(null))
        {
            let mut relieved = point.impulses.clone();
            add(&mut relieved, -1.0, &stress.impulses);
            if is_admissible(&point, &relieved) {
                let is_felt = edges::sliding_under(&point, &stress.impulses).next().is_some();
                point = point.with_impulses(relieved);
                if is_felt {
                    linearization = Linearization::new(&point, kind)?;
                }
            }
        }
        let (bodies, edges, is_redundant) = Default::default();
        Ok(Self { point, kind, linearization, bodies, edges, is_redundant })
    }

    fn bodies(&self) -> Result<&[f64], SolveError> {
        let Point { problem, impulses, velocities, .. } = &self.point;
        let (None, Some(d)) = (velocities, problem.d()) else {
            return Ok(velocities.as_deref().unwrap_or_default());
        };
        let free = || {
            let equations = Equations::new(problem, false, [].iter());
            let mut momenta = vec![0.0; d.rows()];
            add_product(&mut momenta, 1.0, (d, Plain), impulses);
            let mut v = equations.bodies.select(&momenta).into_owned();
            v.resize(equations.size, 0.0);
            Factor::new(&equations, (&[], &[]), true)?.solve(Plain, &mut v);
            Ok(equations.bodies.complete(&momenta, v))
        };
        self.bodies.get_or_init(free).as_deref().map_err(Clone::clone)
    }

    fn contacts(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let contacts = self.point.states.iter().filter(|state| matches!(state.name, Constraint::Contact(_)));
        contacts.map(|state| state.rows.clone())
    }

    /// How the solution moves under a change of the data.
    pub fn jvp(&self, change: &Change) -> Result<Tangent, SolveError> {
        let (Point { problem, impulses, mobilities, .. }, linearization) = (&self.point, &self.linearization);
        change.check(problem)?;
        let (dofs, rows, coupling) = (self.point.dofs(), problem.rows(), self.point.coupling());
        let mut f = change.k.map_or_else(|| vec![0.0; dofs], <[f64]>::to_vec);
        let mut offsets = change.b.or(change.r).map_or_else(|| vec![0.0; rows], <[f64]>::to_vec);
        if let Some(m) = change.m {
            add_product(&mut f, -1.0, (m, Plain), self.bodies()?);
        }
        if let Some(d) = change.d {
            add_product(&mut f, 1.0, (d, Plain), impulses);
            add_product(&mut offsets, 1.0, (d, Transposed), self.bodies()?);
        }
        for matrix in [change.n, change.compliance].into_iter().flatten() {
            add_product(&mut offsets, 1.0, (matrix, Plain), impulses);
        }
        // The laws are met by these impulses with du = w·dγ, which leaves the rest to laws that do not change.
        let (mut direct, mut g) = (Vec::new(), offsets.clone());
        if let Some(mu) = change.mu {
            direct.resize(rows, 0.0);
            for (rows, &change) in self.contacts().zip(mu.iter().cycle()) {
                add(&mut direct[rows.clone()], change, &linearization.regularized.per_mu[rows]);
            }
            problem.d().iter().for_each(|d| add_product(&mut f, 1.0, (d, Plain), &direct));
            coupling.iter().for_each(|matrix| add_product(&mut g, 1.0, (matrix, Plain), &direct));
            (0..rows).for_each(|row| g[row] -= mobilities[row] * direct[row]);
        }
        let mut response = linearization.solve(Plain, &f, &mut g, &direct);
        if !problem.is_global() {
            problem
                .d()
                .iter()
                .for_each(|d| add_product(&mut offsets, 1.0, (d, Transposed), &response.velocities));
            coupling
                .iter()
                .for_each(|matrix| add_product(&mut offsets, 1.0, (matrix, Plain), &response.impulses));
            response.velocities = offsets;
        }
        Ok(response)
    }

    /// The gradient of the sum of the velocities and the impulses with these weights: the transpose of
    /// [`jvp`](Self::jvp).
    pub fn vjp(&self, velocities: Option<&[f64]>, impulses: Option<&[f64]>) -> Result<Gradient, SolveError> {
        let (Point { problem, mobilities, .. }, linearization) = (&self.point, &self.linearization);
        let (dofs, rows, coupling) = (self.point.dofs(), problem.rows(), self.point.coupling());
        let each = if problem.is_global() { (dofs, "degree of freedom") } else { (rows, "row") };
        velocities.iter().try_for_each(|weights| check_vector("velocities", weights, each))?;
        impulses.iter().try_for_each(|weights| check_vector("impulses", weights, (rows, "row")))?;
        let (mut f, mut g) = (vec![0.0; dofs], impulses.map_or_else(|| vec![0.0; rows], <[f64]>::to_vec));
        let of_constraints = velocities.filter(|_| !problem.is_global());
        if let Some(weights) = of_constraints {
            problem.d().iter().for_each(|d| add_product(&mut f, 1.0, (d, Plain), weights));
            coupling.iter().for_each(|matrix| add_product(&mut g, 1.0, (matrix, Transposed), weights));
        } else {
            add(&mut f, 1.0, velocities.unwrap_or_default());
        }
        let mut response = linearization.solve(Transposed, &f, &mut g, &[]);
        problem.d().iter().for_each(|d| add_product(&mut g, 1.0, (d, Transposed), &response.velocities));
        coupling.iter().for_each(|matrix| add_product(&mut g, 1.0, (matrix, Transposed), &response.impulses));
        (0..rows).for_each(|row| g[row] -= mobilities[row] * response.impulses[row]);
        add(&mut response.impulses, 1.0, of_constraints.unwrap_or_default());
        Ok(Gradient {
            problem: problem.clone(),
            momenta: response.velocities,
            offsets: response.impulses,
            mu: self
                .contacts()
                .map(|rows| dot(&g[rows.clone()], &linearization.regularized.per_mu[rows]))
                .collect(),
            velocities: self.bodies()?.to_vec(),
            impulses: self.point.impulses.clone(),
        })
    }

    /// The constraints at which the solution has no derivative; none under smoothing.
    ///
    /// They are on an edge between two states, as closely as the solution can tell, or they slide and share their
    /// load in a way that nothing determines. The first call may take a factorization.
    pub fn edges(&self) -> Result<&[Constraint], SolveError> {
        let find = || match self.kind {
            Kind::Smoothed(_) => Ok(Vec::new()),
            _ => edges::find(&self.point, &self.linearization),
        };
        self.edges.get_or_init(find).as_deref().map_err(Clone::clone)
    }

    /// Whether there are no [`edges`](Self::edges), so that the derivative is the same from all sides.
    pub fn exists(&self) -> Result<bool, SolveError> {
        self.edges().map(<[Constraint]>::is_empty)
    }

    /// Whether other impulses give the same velocities. The first call may take a factorization.
    pub fn is_redundant(&self) -> Result<bool, SolveError> {
        let shared = (self.kind == Kind::Derivative).then_some(&self.linearization);
        self.is_redundant.get_or_init(|| is_redundant(&self.point, shared)).clone()
    }
}
