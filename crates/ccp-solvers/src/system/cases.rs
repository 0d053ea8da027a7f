//! Systems for the unit tests, with their answers by way of the problem as given.

use ccp_core::{Cones, Friction, Law, Model, Problem, Residual};
use ccp_tests::{
    assert_close, localized, pile, random_global, random_laws, random_problem, random_vector, rolling_pile,
    with_skew_mass,
};

use super::{Coupling, Scaling, Setup, System};
use crate::support::small::{self, Vec3};
use crate::support::{Isa, Machine};

#[derive(Clone)]
pub(crate) struct Case {
    pub(crate) problem: Problem,
    pub(crate) system: System,
    pub(crate) coupling: Coupling,
    pub(crate) machine: Machine,
    pub(crate) x: Vec<Vec3>,
}

impl Case {
    pub(crate) fn new(problem: &Problem, isa: Isa, seed: u64) -> Self {
        let machine = Machine { isa, parallel: true, ..Machine::default() };
        let posed = (problem.model(), Residual::Scaled);
        let (system, coupling) = System::new(problem, posed, Scaling::Anisotropic, &machine).unwrap();
        let x = system.read(&random_vector(seed, problem.rows()));
        Self { problem: problem.clone(), system, coupling, machine, x }
    }

    pub(crate) fn setup(&self) -> Setup<'_> {
        Setup { system: &self.system, coupling: &self.coupling, machine: &self.machine }
    }
}

fn on_every_isa(problems: impl Iterator<Item = Problem>) -> impl Iterator<Item = Case> {
    problems.zip(0..).flat_map(|(problem, seed)| {
        let sets = [Friction::Cone, Friction::Pyramid, Friction::Cone, Friction::Cylinder, Friction::Cone];
        let set = if problem.cones().is_plain() { sets[seed as usize % 5] } else { Friction::Cone };
        let estimate = vec![1.0; problem.cones().contacts()];
        let model = if seed % 2 == 0 && !set.has_fixed_bounds() { Model::Coulomb } else { Model::Relaxed };
        let problem = problem.with_friction(set, Some(&estimate)).unwrap().with_model(model);
        Isa::available().into_iter().map(move |(_, isa)| Case::new(&problem, isa, seed))
    })
}

/// Random problems of every shape and law.
pub(crate) fn small_cases() -> impl Iterator<Item = Case> {
    let unsymmetric = (0..12).map(|seed| with_skew_mass(&random_global(seed), 0.3));
    let skates = (0..12).map(|seed| with_skates(&random_laws(seed)));
    on_every_isa((0..60).map(random_problem).chain((0..40).map(random_laws)).chain(unsymmetric).chain(skates))
}

/// The first coefficient of each group becomes a hundredth of itself.
fn with_skates(problem: &Problem) -> Problem {
    let skate = |law: Law| {
        let mut groups: Vec<Vec<f64>> = law.groups().map(<[f64]>::to_vec).collect();
        groups.iter_mut().for_each(|group| group[0] *= 0.01);
        if groups.is_empty() { law } else { Law::contact(&Vec::from_iter(groups.iter().map(Vec::as_slice))) }
    };
    problem.replace().cones(Cones::from_laws(problem.cones().laws().map(skate)).unwrap()).build().unwrap()
}

/// Piles that are cut into chunks.
pub(crate) fn chunked_cases() -> impl Iterator<Item = Case> {
    on_every_isa([pile(12, 1), localized(&pile(12, 2)), rolling_pile(12, 3)].into_iter())
}

/// An emulator asks for the small ones alone.
pub(crate) fn cases() -> impl Iterator<Item = Case> {
    let piles = std::env::var_os("CCP_SMALL_CASES").is_none().then(chunked_cases);
    small_cases().chain(piles.into_iter().flatten())
}

/// Ax + q, by way of the problem as given.
pub(crate) fn oracle(problem: &Problem, system: &System, x: &[Vec3]) -> Vec<Vec3> {
    let mut impulses = vec![0.0; problem.rows()];
    system.write(x, &mut impulses);
    let velocities = problem.constraint_velocities(&impulses);
    (0..system.len()).map(|block| system.read_velocity(block, &velocities)).collect()
}

#[track_caller]
pub(crate) fn same(found: &[Vec3], expected: &[Vec3], tolerance: f64) {
    assert_close(&Vec::from_iter(small::rows(found)), &Vec::from_iter(small::rows(expected)), tolerance);
}

/// a + step·b.
pub(crate) fn plus(a: &[Vec3], step: f64, b: &[Vec3]) -> Vec<Vec3> {
    a.iter().zip(b).map(|(&a, &b)| a + step * b).collect()
}
