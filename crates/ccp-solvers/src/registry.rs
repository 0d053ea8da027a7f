//! Solvers by name.

use std::fmt;
use std::sync::Arc;

use ccp_core::{Form, Problem};

use crate::methods::*;
use crate::settings::suggestion;
use crate::solver::{self, FrozenTerm};
use crate::{Capabilities, Method, Options, Settings, Solution, SolveError, Solver, Task};

type Factory = dyn Fn(&mut Settings) -> Result<Box<dyn Solver>, SolveError> + Send + Sync;

/// One named solver of a [`Registry`].
#[doc(hidden)]
#[derive(Clone)]
pub struct Entry {
    name: String,
    summary: String,
    factory: Arc<Factory>,
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Entry").field(&self.name).finish()
    }
}

impl Entry {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// One line on what it is.
    pub fn summary(&self) -> &str {
        &self.summary
    }

    /// The keys of its own settings. Every solver also takes `form` and `coulomb`.
    pub fn settings(&self) -> Vec<&'static str> {
        self.with_defaults().map_or_else(Vec::new, |(keys, _)| keys)
    }

    /// What it takes with its default settings.
    pub fn capabilities(&self) -> Capabilities {
        self.with_defaults().and_then(|(_, capabilities)| capabilities).unwrap_or_default()
    }

    fn with_defaults(&self) -> Option<(Vec<&'static str>, Option<Capabilities>)> {
        let mut settings = Settings::parse(&self.name, "").ok()?;
        let capabilities = (self.factory)(&mut settings).ok().map(|solver| solver.capabilities());
        Some((settings.known, capabilities))
    }
}

/// Makes solvers from names such as `pgs:omega=1.3`. The default holds the built-in ones.
///
/// Besides its own settings every solver takes `form=dual|primal|eom` and `coulomb`. That one says
/// how Coulomb's model is met: `continuous`ly inside the iteration, in an outer `fixed-point` on the
/// term μ‖u_t‖, or with `outer-bounds`, an outer loop on the friction bounds.
#[derive(Debug, Clone)]
pub struct Registry {
    entries: Vec<Entry>,
}

impl Default for Registry {
    fn default() -> Self {
        let mut registry = Self { entries: Vec::new() };
        register_built_in(&mut registry);
        registry
    }
}

impl Registry {
    /// The name of the default solver.
    pub const DEFAULT: &'static str = "auto";

    /// Adds a solver, or replaces the one of that name.
    pub fn register<S: Solver + 'static>(
        &mut self,
        name: &str,
        summary: &str,
        factory: impl Fn(&mut Settings) -> Result<S, SolveError> + Send + Sync + 'static,
    ) {
        self.entries.retain(|entry| !entry.name.eq_ignore_ascii_case(name));
        let factory: Arc<Factory> = Arc::new(move |settings| Ok(Box::new(factory(settings)?)));
        self.entries.push(Entry { name: name.to_owned(), summary: summary.to_owned(), factory });
    }

    /// Every solver, in the order of registration.
    #[doc(hidden)]
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Makes the solver of `name:key=value:key=value`. That text becomes its name.
    pub fn parse(&self, text: &str) -> Result<Box<dyn Solver>, SolveError> {
        let (name, rest) = text.split_once(':').unwrap_or((text, ""));
        let (name, names) = (name.trim(), self.entries.iter().map(Entry::name));
        let entry =
            self.entries.iter().find(|entry| entry.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
                let (hint, all) =
                    (suggestion(&name.to_lowercase(), names.clone()), names.collect::<Vec<_>>());
                SolveError::Invalid(format!(
                    "unknown solver {name:?}{hint}; the solvers are {}",
                    all.join(", ")
                ))
            })?;
        let mut settings = Settings::parse(&entry.name, rest)?;
        let solver = (entry.factory)(&mut settings)?;
        let forms: Vec<_> = Form::ALL.iter().map(|&form| (form.name(), form)).collect();
        let form = settings.choice("form", &forms)?;
        let loops = [
            ("continuous", None),
            ("fixed-point", Some(FrozenTerm::Slip)),
            ("outer-bounds", Some(FrozenTerm::Bounds)),
        ];
        let outer = settings.choice("coulomb", &loops)?;
        settings.finish()?;
        if outer == Some(None) && !solver.capabilities().handles_coulomb() {
            let cause = format!(
                "{name} solves convex problems only, so it takes coulomb=fixed-point or outer-bounds"
            );
            return Err(SolveError::Unsupported(cause));
        }
        let label = if rest.trim().is_empty() {
            entry.name.clone()
        } else {
            format!("{}:{}", entry.name, rest.trim())
        };
        if rest.trim().is_empty() && solver.name() == label {
            return Ok(solver);
        }
        Ok(Box::new(Named { solver, label, form, outer: outer.flatten() }))
    }

    /// Splits `apgd,pgs:omega=1.3,lambda=0.9` into its solvers' texts. A bare `key=value` belongs
    /// to the solver before it.
    #[doc(hidden)]
    pub fn split_list(list: &str) -> Vec<String> {
        let mut texts: Vec<String> = Vec::new();
        for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let is_setting = item.split(':').next().is_some_and(|head| head.contains('='));
            match texts.last_mut() {
                Some(last) if is_setting => *last = format!("{last}:{item}"),
                _ => texts.push(item.to_owned()),
            }
        }
        texts
    }
}

/// A solver with the settings that all of them take.
struct Named {
    solver: Box<dyn Solver>,
    label: String,
    form: Option<Form>,
    outer: Option<FrozenTerm>,
}

impl Solver for Named {
    fn name(&self) -> String {
        self.label.clone()
    }

    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        self.solver.start(task)
    }

    fn capabilities(&self) -> Capabilities {
        let mut capabilities = self.solver.capabilities();
        capabilities.outer_loop = self.outer.or(capabilities.outer_loop);
        capabilities.form = self.form;
        capabilities
    }

    fn solve(&self, problem: &Problem, options: &Options) -> Result<Solution, SolveError> {
        match self.form {
            Some(form) => solver::drive(self, problem, &options.clone().form(form)),
            None => solver::drive(self, problem, options),
        }
    }
}

#[rustfmt::skip]
fn register_built_in(registry: &mut Registry) {
    registry.register("auto", "The default: cheap iterations first, factorizations where they pay", |_| Ok(Auto::default()));
    registry.register("apgd", "Accelerated projected gradient descent, tuned", |_| Ok(Apgd::default()));
    registry.register("apgd-classic", "APGD as published by Melanz et al.", |_| Ok(ApgdClassic::default()));
    registry.register("pgs", "Projected Gauss-Seidel (Anitescu and Tasora)", Pgs::from_settings);
    registry.register("apgs", "Gauss-Seidel with a momentum that adapts", Apgs::from_settings);
    registry.register("nsgs", "Block Gauss-Seidel with exact one-contact solves", Nsgs::from_settings);
    registry.register("jacobi", "Projected Jacobi (Anitescu and Tasora)", Jacobi::from_settings);
    registry.register("bb", "Projected gradients with Barzilai-Borwein steps", |_| Ok(BarzilaiBorwein::default()));
    registry.register("pgd", "Projected gradient descent (Preclik et al.), preconditioned", Pgd::from_settings);
    registry.register("cpg", "Conjugate projected gradient (Preclik et al.), preconditioned, on cones", Cpg::from_settings);
    registry.register("admm", "ADMM with an adaptive penalty", Admm::from_settings);
    registry.register("splitting", "Douglas-Rachford on one factor of M + DρDᵀ, for deformable bodies", Splitting::from_settings);
    registry.register("newton", "Proximal semismooth Newton", Newton::from_settings);
    registry.register("velocity-newton", "Newton on the velocities, for robots and compliant contacts", |_| Ok(VelocityNewton::default()));
    registry.register("newton-classic", "Newton on the natural map (Preclik et al.)", |settings| NewtonClassic::from_settings(settings, 0));
    registry.register("hybrid", "Gauss-Seidel, then newton-classic (Preclik et al.)", |settings| NewtonClassic::from_settings(settings, 200));
    registry.register("eom", "Newton on the equations of motion, in place of PATH", |_| Ok(EquationsOfMotion::default()));
    registry.register("amg", "Algebraic multigrid (Preclik et al.)", Amg::from_settings);
    registry.register("lemke", "Lemke's pivoting on the LCP of a polygonal cone", |_| Ok(Lemke::default()));
    registry.register("active-set", "Anitescu's primal QP by an elastic active-set method", |_| Ok(ActiveSet::default()));
    registry.register("ipm", "Interior point, with the Coulomb term in its Jacobian", |_| Ok(Ipm::default()));
    #[cfg(feature = "clarabel")]
    registry.register("clarabel", "The Clarabel interior-point solver, as a reference", |_| Ok(Clarabel::default()));
}
