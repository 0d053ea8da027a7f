//! How each step is solved.

use ccp_solvers::{Registry, Session, SolveSpec, SpecError};

use crate::error::{Error, Result, non_negative, positive, require};
use crate::json::Whole;
use crate::limits::MOST_STEPS;
use crate::spec::SceneSpec;

pub(crate) struct Settings {
    pub(crate) session: Session,
    pub(crate) warm_start: bool,
}

impl Settings {
    pub(crate) fn new(scene: &SceneSpec) -> Result<Self> {
        let steps = positive("duration", scene.duration)? / scene.step;
        require(
            steps <= MOST_STEPS as f64,
            "duration",
            format_args!("takes {steps:.1e} steps; the most is {MOST_STEPS:e}"),
        )?;
        let mut spec = SolveSpec::default();
        (spec.solver, spec.model, spec.form) =
            (scene.solver.clone(), scene.model.clone(), scene.form.clone());
        (spec.friction, spec.residual) = (scene.friction.clone(), scene.residual.clone());
        spec.device = scene.device.clone();
        spec.tol = scene.tol.map(|tol| non_negative("tol", tol)).transpose()?;
        spec.time_limit = scene.time_limit.map(|seconds| positive("time_limit", seconds)).transpose()?;
        spec.max_iter = scene.max_iter.map(Whole::size);
        let ends = spec.tol != Some(0.0) || spec.max_iter.is_some() || spec.time_limit.is_some();
        require(ends, "tol", "0 means a fixed budget, which needs max_iter or time_limit")?;

        let in_its_field = |error: SpecError| Error::new(error.field(), error);
        let options = spec.options().map_err(in_its_field)?;
        let solver = spec.solver_for_steps(&Registry::default(), if scene.planar { 2 } else { 3 });
        Ok(Self {
            session: Session::new(solver.map_err(in_its_field)?, options),
            warm_start: scene.warm_start.unwrap_or(true),
        })
    }
}
