//! A stage: what it runs, from where, and for how long.

use super::tuning::Limits;
use crate::certificate::Effort;
use crate::engine::Engine;
use crate::engine::direct::Direct;
use crate::engine::ipm::{InteriorPoint, Passage};
use crate::engine::momentum::AcceleratedSweeps;
use crate::engine::nesterov::ApgdEngine;
use crate::engine::newton::ProximalNewton;
use crate::engine::smoothed::SmoothedNewton;
use crate::engine::sweeps::Sweeps;
use crate::law::Law;
use crate::linear::NewtonMatrix;
use crate::support::small::{self, Vec3};
use crate::system::{Setup, System};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Recipe {
    Direct,
    Sweeps,
    Apgd,
    Apgs,
    Ipm(Passage),
    /// With its first proximal weight.
    Newton(f64),
    /// With the weight of its impulses.
    Smoothed(f64),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    /// The best iterate of the running attempt.
    Best,
    /// Loading a structure up from zero can find a state that no nearby iterate leads to.
    Zero,
    /// From zero, and the stages up to the next `BestOfAllAttempts` see only this attempt's iterates.
    NewAttempt,
    BestOfAllAttempts,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Stage {
    pub(super) recipe: Recipe,
    pub(super) start: Start,
    pub(super) limits: Limits,
    /// Whether it also ends once factorizing looks cheaper.
    pub(super) gives_way: bool,
    /// It is left out unless the best residual is below this.
    pub(super) only_below: f64,
    /// If it fails, the search for a certificate of infeasibility.
    pub(super) search: Option<Effort>,
}

impl Stage {
    pub(super) const fn new(recipe: Recipe, limits: Limits) -> Self {
        Self { recipe, start: Start::Best, limits, gives_way: false, only_below: f64::INFINITY, search: None }
    }

    pub(super) const fn from(self, start: Start) -> Self {
        Self { start, ..self }
    }

    pub(super) const fn searching(self, effort: Effort) -> Self {
        Self { search: Some(effort), ..self }
    }

    pub(super) fn name(&self) -> &'static str {
        match self.recipe {
            Recipe::Direct => "direct",
            Recipe::Sweeps => "pgs",
            Recipe::Apgd => "apgd",
            Recipe::Apgs => "apgs",
            Recipe::Ipm(_) => "ipm",
            Recipe::Newton(_) => "newton",
            Recipe::Smoothed(_) => "smoothed-newton",
        }
    }

    pub(super) fn factorizes(&self) -> bool {
        !matches!(self.recipe, Recipe::Sweeps | Recipe::Apgd | Recipe::Apgs)
    }

    pub(super) fn suits(&self, system: &System) -> bool {
        match self.recipe {
            Recipe::Ipm(_) => !system.has_other_sets(),
            Recipe::Smoothed(_) => {
                system.blocks.iter().all(|block| matches!(block.law, Law::Cone { .. } | Law::Free))
            }
            _ => true,
        }
    }

    /// The stage's engine, unless it factorizes and `matrix` gives none.
    pub(super) fn engine(
        &self,
        setup: Setup,
        best: &[Vec3],
        matrix: impl FnOnce() -> Option<NewtonMatrix>,
    ) -> Option<Box<dyn Engine>> {
        let (system, is_cold) = (setup.system, self.start == Start::Zero);
        let rest = if is_cold { system.zeros() } else { Vec::new() };
        let start = if is_cold { &rest } else { best };
        Some(match self.recipe {
            Recipe::Direct => Box::new(Direct::new(system, matrix()?, start)),
            Recipe::Sweeps => Box::new(Sweeps::robust(setup, start)),
            Recipe::Apgd => Box::new(ApgdEngine::new(setup, start)),
            Recipe::Apgs => Box::new(AcceleratedSweeps::new(setup, start, None)),
            Recipe::Ipm(passage) => {
                let engine = if is_cold {
                    InteriorPoint::new(system, matrix()?)
                } else {
                    InteriorPoint::near(system, matrix()?, start, passage)
                };
                Box::new(engine.with_passage(passage))
            }
            Recipe::Newton(epsilon) => Box::new(ProximalNewton::new(system, matrix()?, start, epsilon)),
            Recipe::Smoothed(weight) => {
                Box::new(SmoothedNewton::new(system, matrix()?, weight / small::norm(best).max(1.0)))
            }
        })
    }
}
