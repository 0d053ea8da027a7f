//! From a rough certificate to one that holds to rounding.
//!
//! An admissible y with Ey = 0 solves a contact problem without load. Proximal Newton finds the
//! solution of that one nearest to its start, to the last digits.

use ccp_core::{Certificate, Cones, Model, Problem, Residual};
use sprs::CsMat;

use super::rays::Rays;
use crate::driver::Step;
use crate::engine::Engine;
use crate::engine::newton::ProximalNewton;
use crate::kernel::Product;
use crate::linear::{NewtonMatrix, Plan};
use crate::support::{Machine, small};
use crate::system::{Scaling, Setup, System};

/// Shares of the largest ray below which the others are dropped as noise; each is tried in turn.
const NOISE: [f64; 2] = [1e-4, 1e-7];
/// ‖Ay‖/‖y‖ above which y is nowhere near a certificate.
const HOPELESS: f64 = 1e-2;
/// A y that shrinks to this share of its start has no certificate near it.
const VANISHED: f64 = 1e-3;
const FIRST_EPSILON: f64 = 1e-4;
const MOST_STEPS: usize = 30;

type Judge<'a> = &'a dyn Fn(&[f64]) -> Option<Certificate>;

pub(super) fn polish(rays: &Rays, rough: &[f64], machine: &Machine, accept: Judge) -> Option<Certificate> {
    let parts = rays.iter().scan(rough, |rest, ray| rest.split_off(..ray.columns.len()));
    let sized =
        parts.zip(rays.iter()).map(|(part, ray)| (part, if ray.is_free { part[0].abs() } else { part[0] }));
    let parts: Vec<(&[f64], f64)> = sized.collect();
    let largest =
        Some(parts.iter().map(|part| part.1).fold(0.0, f64::max)).filter(|size| size.is_normal())?;
    let mut supports = NOISE
        .map(|noise| (0..parts.len()).filter(|&ray| parts[ray].1 > noise * largest).collect::<Vec<_>>())
        .to_vec();
    supports.dedup();
    supports.into_iter().find_map(|support| {
        let start: Vec<f64> =
            support.iter().flat_map(|&ray| parts[ray].0).map(|value| value / largest).collect();
        let sizes = support.iter().flat_map(|&ray| parts[ray].0.iter().map(move |_| ray));
        let sizes: Vec<f64> = sizes.map(|ray| parts[ray].1 / largest).collect();
        let rays = rays.subset(&support);
        nearest(&unloaded(&rays, &sizes)?, &start, machine, &|y| accept(&rays.impulses(y)))
    })
}

/// The problem that the rays' null vectors solve. Each equation has the size of its own terms as
/// its mass, so that all of them come out to their own rounding.
fn unloaded(rays: &Rays, sizes: &[f64]) -> Option<Problem> {
    let (equations, cones) = (rays.equations(), Cones::from_laws(rays.iter().map(|ray| ray.law())).ok()?);
    let (count, r) = (equations.rows(), vec![0.0; sizes.len()]);
    if rays.problem.n().is_some() {
        return Problem::local(equations, r, cones).ok();
    }
    let terms = equations
        .outer_iterator()
        .map(|line| line.iter().map(|(at, value)| value.abs() * sizes[at]).sum::<f64>());
    let masses = terms.map(|size| size.powi(2).max(f64::MIN_POSITIVE)).collect();
    let m = CsMat::new((count, count), (0..=count).collect(), (0..count).collect(), masses);
    Problem::factored(m, equations, r, cones).ok()
}

fn nearest(problem: &Problem, start: &[f64], machine: &Machine, accept: Judge) -> Option<Certificate> {
    let (system, coupling) =
        System::new(problem, (Model::Relaxed, Residual::Scaled), Scaling::Isotropic, machine).ok()?;
    let setup = Setup { system: &system, coupling: &coupling, machine };
    let (mut y, mut motion) = (system.read(start), system.zeros());
    system.project(&mut y);
    let length = small::norm(&y);
    Product::new(setup).multiply(&y, &mut motion);
    Some(small::norm(&motion) / length).filter(|&leak| leak < HOPELESS)?;

    let matrix = NewtonMatrix::new(setup, &Plan::of(setup, None)?)?;
    let (mut newton, mut variables) =
        (ProximalNewton::new(&system, matrix, &y, FIRST_EPSILON), start.to_vec());
    for _ in 0..MOST_STEPS {
        let finished = newton.step(&system) == Step::Finished;
        let y = newton.iterate(&system);
        system.write(y, &mut variables);
        if let Some(certificate) = accept(&variables) {
            return Some(certificate);
        }
        if finished || small::norm(y) < VANISHED * length {
            break;
        }
    }
    None
}
