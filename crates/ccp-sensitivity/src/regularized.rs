//! The linearized problem, factored once. Redundant contacts make it singular, so it gets a small compliance ε.

use std::borrow::Cow;
use std::ops::Range;

use ccp_solvers::SolveError;

use crate::algebra::{Side, add, add_product, dot, largest, noise};
use crate::equations::Equations;
use crate::factor::Factor;
use crate::point::Point;
use crate::relation::{Kind, Relation, is_held};

/// ε over the largest mobility, and the most that it is over a row's own. Eigenvalues below it count as 0.
const EPSILON: f64 = 1e-10;
const LARGEST_EPSILON: f64 = 1e-7;
/// Refinement has failed if a correction is this share of the one before.
const SLOWEST_REFINEMENT: f64 = 0.1;

/// The unknowns of the [`Equations`], and the impulses.
#[derive(Debug, Clone)]
pub(crate) struct Pair {
    pub(crate) x: Vec<f64>,
    pub(crate) impulses: Vec<f64>,
}

impl Pair {
    pub(crate) fn add(&mut self, factor: f64, other: &Self) {
        add(&mut self.x, factor, &other.x);
        add(&mut self.impulses, factor, &other.impulses);
    }
}

#[derive(Debug)]
pub(crate) struct Regularized {
    pub(crate) equations: Equations,
    factor: Factor,
    active: Vec<(Range<usize>, usize)>,
    /// Squares by rows. The laws say dγ = G(w·dγ − du), and with ε they say dγ = −W(du − c·dγ).
    gains: Vec<f64>,
    weights: Vec<f64>,
    /// For each row: w, ε, and √w if it is active. √w·γ and u/√w have one unit, which √M·v shares.
    mobilities: Vec<f64>,
    epsilons: Vec<f64>,
    roots: Vec<f64>,
    mass_roots: Vec<f64>,
    /// With du = w·dγ, how each impulse follows its contact's μ.
    pub(crate) per_mu: Vec<f64>,
}

impl Regularized {
    pub(crate) fn new(point: &Point, kind: Kind) -> Result<Self, SolveError> {
        let mut relations = Vec::with_capacity(point.states.len());
        for state in &point.states {
            match is_held(point, state, kind) {
                true => relations.push((&state.rows, None)),
                false => {
                    relations.extend(Relation::new(point, state, kind).map(|own| (&state.rows, Some(own))))
                }
            }
        }
        let (w, rows) = (&point.mobilities, point.problem.rows());
        let equations =
            Equations::new(&point.problem, kind.is_face(), relations.iter().map(|(rows, _)| *rows));
        let uniform = EPSILON * largest(relations.iter().flat_map(|(rows, _)| &w[(*rows).clone()]).copied());
        let epsilons: Vec<f64> = w.iter().map(|w| uniform.min(LARGEST_EPSILON * w)).collect();
        let entries = relations.iter().map(|(rows, _)| rows.len().pow(2)).sum();
        let (mut gains, mut weights) = (Vec::with_capacity(entries), Vec::with_capacity(entries));
        let (mut active, mut roots, mut per_mu) =
            (Vec::with_capacity(relations.len()), vec![0.0; rows], vec![0.0; rows]);
        let mut is_symmetric = true;
        for (rows, relation) in relations {
            let (first, size) = (rows.start, rows.len());
            let soft = |row: usize| equations.compliance[first + row] + epsilons[first + row];
            active.push((rows.clone(), gains.len()));
            rows.clone().for_each(|row| roots[row] = w[row].sqrt());
            let Some(relation) = relation else {
                for row in 0..size {
                    let only =
                        |value: f64| (0..size).map(move |column| if column == row { value } else { 0.0 });
                    gains.extend(only(w[first + row].recip()));
                    weights.extend(only(soft(row).recip()));
                }
                continue;
            };
            let response = relation.solve(|row| w[first + row], &mut gains);
            per_mu[rows.clone()].iter_mut().zip(response).for_each(|(slot, value)| *slot = value);
            relation.solve(soft, &mut weights).for_each(drop);
            let is_mirrored = match kind {
                Kind::Derivative => point.is_relaxed(),
                Kind::Smoothed(_) => false,
                Kind::Faces | Kind::InnerFaces => true,
            };
            is_symmetric &= is_mirrored || size == 1;
            // A factorization that reads one triangle would spread W's rounding, which is large, in all directions.
            let square = weights.len() - size * size;
            for (i, j) in (0..size).flat_map(|i| (0..i).map(move |j| (i, j))).filter(|_| is_mirrored) {
                let (below, above) = (square + i * size + j, square + j * size + i);
                [weights[below], weights[above]] = [0.5 * (weights[below] + weights[above]); 2];
            }
        }
        let factor = Factor::new(&equations, (&active, &weights), is_symmetric)?;
        let root =
            |dof: usize| equations.mass().and_then(|m| m.get(dof, dof)).map_or(0.0, |mass| mass.abs().sqrt());
        let (mass_roots, mobilities) = ((0..equations.dofs).map(root).collect(), w.clone());
        Ok(Self {
            equations,
            factor,
            active,
            gains,
            weights,
            mobilities,
            epsilons,
            roots,
            mass_roots,
            per_mu,
        })
    }

    /// Whether ε is the same in all active rows, so that null parts are orthogonal to the rest.
    pub(crate) fn is_uniform(&self) -> bool {
        let mut epsilons = self.active.iter().flat_map(|(rows, _)| &self.epsilons[rows.clone()]);
        epsilons.next().is_none_or(|first| epsilons.all(|epsilon| epsilon == first))
    }

    /// out += factor·Sx, where S has these squares.
    fn add_squares(&self, out: &mut [f64], factor: f64, (squares, side): (&[f64], Side), x: &[f64]) {
        for (rows, start) in &self.active {
            let (out, x) = (&mut out[rows.clone()], &x[rows.clone()]);
            if let (Ok(out), &[a, b, c], Some(s)) =
                (<&mut [f64; 3]>::try_from(&mut *out), x, squares[*start..].first_chunk::<9>())
            {
                let (across, down) = if side == Side::Plain { (1, 3) } else { (3, 1) };
                for (row, out) in out.iter_mut().enumerate() {
                    *out += factor
                        * (s[down * row] * a + s[down * row + across] * b + s[down * row + 2 * across] * c);
                }
                continue;
            }
            for (at, row) in squares[*start..].chunks_exact(x.len()).take(x.len()).enumerate() {
                match side {
                    Side::Plain => out[at] += factor * dot(row, x),
                    Side::Transposed => add(out, factor * x[at], row),
                }
            }
        }
    }

    /// Rᵀx.
    fn velocities(&self, side: Side, x: &[f64]) -> Vec<f64> {
        let mut u = vec![0.0; self.roots.len()];
        add_product(&mut u, 1.0, (self.equations.sides(side)[1], Side::Transposed), x);
        u
    }

    /// Solves M̂x = f + Lγ and γ = σ − WRᵀx, given (f, σ). It also returns Rᵀx.
    fn correct(&self, side: Side, mut pair: Pair) -> (Pair, Vec<f64>) {
        let copies = if side == Side::Plain { &self.equations.copies[..] } else { &[] };
        let offsets: Vec<f64> = copies.iter().map(|&(_, place)| pair.x[place]).collect();
        add_product(&mut pair.x, 1.0, (self.equations.sides(side)[0], Side::Plain), &pair.impulses);
        self.factor.solve(side, &mut pair.x);
        let u = self.velocities(side, &pair.x);
        self.add_squares(&mut pair.impulses, -1.0, (&self.weights, side), &u);
        // W magnifies the rounding of Nγ, which the copies are free of.
        copies
            .iter()
            .zip(offsets)
            .for_each(|(&(row, place), offset)| pair.impulses[row] = pair.x[place] - offset);
        (pair, u)
    }

    /// The solution under the compliance ε.
    pub(crate) fn regularized(&self, side: Side, f: &[f64], g: &[f64]) -> Pair {
        let mut pair = Pair { x: vec![0.0; self.equations.size], impulses: vec![0.0; g.len()] };
        pair.x[..f.len()].copy_from_slice(f);
        // In the transposed equations a copy is a velocity. With g in it, W has no difference to magnify.
        let (copies, mut rest) =
            (if side == Side::Plain { &[] } else { &self.equations.copies[..] }, Cow::from(g));
        copies.iter().for_each(|&(row, place)| pair.x[place] = std::mem::take(&mut rest.to_mut()[row]));
        self.add_squares(&mut pair.impulses, -1.0, (&self.weights, side), &rest);
        let (mut pair, _) = self.correct(side, pair);
        copies.iter().for_each(|&(row, place)| pair.x[place] -= g[row]);
        pair
    }

    /// The size of some impulses, on the active rows.
    pub(crate) fn size(&self, impulses: &[f64]) -> f64 {
        largest(impulses.iter().zip(&self.roots).map(|(impulse, root)| impulse * root))
    }

    fn size_of_velocities(&self, u: impl Iterator<Item = f64>) -> f64 {
        largest(u.zip(&self.roots).zip(&self.mobilities).map(|((u, root), w)| u * root / w))
    }

    /// The size of the motion that goes with a pair, whose Rᵀx is `u`.
    fn effect(&self, pair: &Pair, u: &[f64]) -> f64 {
        let soft = pair.impulses.iter().zip(&self.equations.compliance).map(|(impulse, c)| impulse * c);
        let bodies = largest(pair.x.iter().zip(&self.mass_roots).map(|(v, root)| v * root));
        bodies.max(self.size_of_velocities(soft.zip(u).map(|(soft, u)| soft + u)))
    }

    /// The size of the motion that goes with a pair.
    pub(crate) fn motion(&self, pair: &Pair) -> f64 {
        self.effect(pair, &self.velocities(Side::Plain, &pair.x))
    }

    /// The size of a change of the momenta and of the constraint velocities.
    pub(crate) fn cause(&self, f: &[f64], g: &[f64]) -> f64 {
        let forces =
            f.iter().zip(&self.mass_roots).filter(|(_, root)| **root > 0.0).map(|(f, root)| f / root);
        largest(forces).max(self.size_of_velocities(g.iter().copied()))
    }

    /// Adds to some constraint velocities what these impulses do under the compliance ε, times a factor.
    pub(crate) fn give_way(&self, g: &mut [f64], factor: f64, impulses: &[f64]) {
        g.iter_mut()
            .zip(impulses)
            .zip(&self.epsilons)
            .for_each(|((g, impulse), e)| *g += factor * e * impulse);
    }

    /// Whether some motion meets next to no resistance, so that refinement cannot find the response to a force.
    pub(crate) fn has_free_motion(&self) -> bool {
        let f: Vec<f64> =
            self.mass_roots.iter().enumerate().map(|(dof, root)| noise(0, dof) * root).collect();
        let g = vec![0.0; self.roots.len()];
        let mut pair = self.regularized(Side::Plain, &f, &g);
        let [first, second] = [(); 2].map(|()| {
            let (correction, effect) = self.refinement(Side::Plain, &pair, &f, &g);
            pair.add(1.0, &correction);
            effect
        });
        second.is_nan() || second > (SLOWEST_REFINEMENT * first).max(1.0)
    }

    /// Random impulses on the active rows, of a size of about 1.
    pub(crate) fn random_impulses(&self, seed: usize) -> Vec<f64> {
        let entry = |(row, &root): (usize, &f64)| if root > 0.0 { noise(seed, row) / root } else { 0.0 };
        self.roots.iter().enumerate().map(entry).collect()
    }

    /// The correction that the exact equations ask of a pair, and its effect.
    pub(crate) fn refinement(&self, side: Side, pair: &Pair, f: &[f64], g: &[f64]) -> (Pair, f64) {
        let (w, c, impulses) = (&self.mobilities, &self.equations.compliance, &pair.impulses);
        let mut miss =
            Pair { x: vec![0.0; pair.x.len()], impulses: impulses.iter().map(|value| -value).collect() };
        miss.x[..f.len()].copy_from_slice(f);
        add_product(&mut miss.x, 1.0, (self.equations.sides(side)[0], Side::Plain), impulses);
        self.equations.subtract_momenta(&mut miss.x, side, &pair.x);
        let mut z = self.velocities(side, &pair.x);
        (0..z.len()).for_each(|row| z[row] = (w[row] - c[row]) * impulses[row] - (z[row] + g[row]));
        self.add_squares(&mut miss.impulses, 1.0, (&self.gains, side), &z);
        (0..z.len()).for_each(|row| z[row] = (w[row] - c[row] - self.epsilons[row]) * miss.impulses[row]);
        self.add_squares(&mut miss.impulses, 1.0, (&self.weights, side), &z);
        let (correction, u) = self.correct(side, miss);
        let effect = self.effect(&correction, &u);
        (correction, effect)
    }
}
