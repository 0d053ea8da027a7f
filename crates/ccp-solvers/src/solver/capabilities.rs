//! Which models, forms and friction sets a solver takes.

use ccp_core::{Device, Form, Friction, Model, Problem, Residual};

use crate::error::SolveError;
use crate::options::Options;

/// The built-in solvers that take any law.
const ANY_LAW: &str =
    "auto, apgd, pgs, apgs, nsgs, jacobi, bb, admm, splitting, newton, velocity-newton, ipm and clarabel";

/// One set of each kind, as `ccp solvers` names them.
const SETS: [(&str, Friction); 7] = [
    ("cone", Friction::Cone),
    ("pyramid", Friction::Pyramid),
    ("polygon:K", Friction::Polygon(8)),
    ("cylinder", Friction::Cylinder),
    ("box", Friction::Box),
    ("prism:K", Friction::Prism(8)),
    ("none", Friction::None),
];

/// What the outer loop holds fixed during a solve.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FrozenTerm {
    /// The term μ‖u_t‖ (Mazhar et al., Eq. 26 and 27).
    Slip,
    /// The normal impulses in the friction bounds (Preclik et al., section 3.1).
    Bounds,
}

/// What a solver takes. By default: both models, the dual form, and plain cones with every friction set.
#[derive(Debug, Clone, Copy)]
pub struct Capabilities {
    /// The outer loop that Coulomb's model runs in, if any.
    pub(crate) outer_loop: Option<FrozenTerm>,
    /// The form that the solver's own settings choose, whatever the options say.
    pub(crate) form: Option<Form>,
    forms: &'static [Form],
    friction: fn(Friction) -> bool,
    any_law: bool,
    gpu: bool,
    singular_m: bool,
}

/// All that the choice of a model, a form and a friction set needs to know of a problem.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Shape {
    pub(crate) model: Model,
    pub(crate) friction: Friction,
    /// The rows of each contact, if there are contacts.
    pub(crate) contact_rows: Option<usize>,
    pub(crate) is_global: bool,
    pub(crate) has_other_laws: bool,
}

impl Default for Capabilities {
    fn default() -> Self {
        Self {
            outer_loop: None,
            form: None,
            forms: &[Form::Dual],
            friction: |_| true,
            any_law: false,
            gpu: false,
            singular_m: false,
        }
    }
}

impl Capabilities {
    /// The method solves convex problems only. Under Coulomb's model the driver then runs it
    /// inside the outer fixed point.
    #[must_use]
    pub fn relaxed_only(self) -> Self {
        Self { outer_loop: Some(FrozenTerm::Slip), ..self }
    }

    /// Sets the forms that the method can work in.
    #[must_use]
    pub fn with_forms(self, forms: &'static [Form]) -> Self {
        Self { forms, ..self }
    }

    /// Sets the test for the friction sets that the method takes.
    #[must_use]
    pub fn with_friction(self, takes: fn(Friction) -> bool) -> Self {
        Self { friction: takes, ..self }
    }

    /// The method takes cones that are not [plain](ccp_core::Cones::is_plain): rolling, anisotropy,
    /// cohesion and intervals, in any order of rows.
    #[must_use]
    pub fn with_any_law(self) -> Self {
        Self { any_law: true, ..self }
    }

    /// The method runs on the device that the options name.
    #[must_use]
    pub(crate) fn with_gpu(self) -> Self {
        Self { gpu: true, ..self }
    }

    /// Whether the method takes [`Device::Gpu`].
    pub fn runs_on_gpu(&self) -> bool {
        self.gpu
    }

    /// The method takes a singular M, and has [velocities](crate::Method::velocities) of its own.
    #[must_use]
    pub fn with_singular_m(self) -> Self {
        Self { singular_m: true, ..self }
    }

    /// What can be refused only once M is factored.
    pub(crate) fn check_mass(
        &self,
        solver: &str,
        problem: &Problem,
        options: &Options,
    ) -> Result<(), SolveError> {
        let has_loop =
            self.outer_loop.is_some() && options.model.unwrap_or(problem.model()) == Model::Coulomb;
        let cause = if problem.free_motions() == 0 {
            return Ok(());
        } else if !self.singular_m
            || has_loop
            || self.form.or(options.form).is_some_and(|form| form != Form::Primal)
        {
            format!(
                "{solver} needs M⁻¹ here, but M is singular; auto and splitting take that, in their own form"
            )
        } else if options.device == Device::Gpu {
            "the GPU needs M⁻¹, but M is singular; use the device cpu".into()
        } else if options.residual != Residual::Scaled {
            format!("the {} residual needs M⁻¹, but M is singular; use the scaled one", options.residual)
        } else {
            return Ok(());
        };
        Err(SolveError::Unsupported(cause))
    }

    /// Whether the method takes cones that are not plain.
    #[doc(hidden)]
    pub fn takes_any_law(&self) -> bool {
        self.any_law
    }

    /// Whether the method handles Coulomb's model itself, without the outer fixed point.
    #[doc(hidden)]
    pub fn handles_coulomb(&self) -> bool {
        self.outer_loop.is_none()
    }

    /// The forms that the method can work in.
    #[doc(hidden)]
    pub fn forms(&self) -> &'static [Form] {
        self.forms
    }

    /// Whether the method takes this set.
    #[doc(hidden)]
    pub fn takes(&self, friction: Friction) -> bool {
        (self.friction)(friction)
    }

    /// The names of the sets that the method takes.
    #[doc(hidden)]
    pub fn friction_names(&self) -> Vec<&'static str> {
        SETS.iter().filter(|(_, set)| self.takes(*set)).map(|(name, _)| *name).collect()
    }

    pub(crate) fn check(&self, solver: &str, problem: &Problem, options: &Options) -> Result<(), SolveError> {
        let (cones, model, is_global) = (problem.cones(), problem.model(), problem.is_global());
        let contact_rows = (cones.contacts() > 0).then(|| if cones.is_plain() { cones.dim() } else { 3 });
        self.check_shape(
            solver,
            Shape {
                model,
                friction: cones.friction(),
                contact_rows,
                is_global,
                has_other_laws: !cones.is_plain(),
            },
            options,
        )
    }

    pub(crate) fn check_shape(
        &self,
        solver: &str,
        shape: Shape,
        options: &Options,
    ) -> Result<(), SolveError> {
        let friction = options.friction.unwrap_or(shape.friction);
        let model = options.model.unwrap_or(shape.model);
        let refuse = |cause: String| Err(SolveError::Unsupported(cause));
        // Under the outer loop on the bounds, the method sees fixed ones only.
        let bounds_held = self.outer_loop == Some(FrozenTerm::Bounds) && model == Model::Coulomb;
        let seen = if bounds_held { friction.with_fixed_bounds() } else { friction };
        // In 2D every cross-section is the same interval.
        let flat = if seen.has_fixed_bounds() { Friction::Box } else { Friction::Pyramid };
        if options.device == Device::Gpu {
            let is_round = matches!(seen, Friction::Cone | Friction::None) || shape.contact_rows.is_none();
            if !self.gpu || self.form.or(options.form) == Some(Form::Eom) {
                let form = if self.gpu { " in the eom form" } else { "" };
                return refuse(format!(
                    "{solver} does not run on the device gpu{form}; auto, apgd, apgs and pgs do"
                ));
            } else if !is_round {
                return refuse(format!(
                    "the device gpu does not take the friction set {seen}; it takes cone and none"
                ));
            }
        }
        if shape.has_other_laws && (!self.any_law || bounds_held) {
            return refuse(format!(
                "{solver} takes only circular cones followed by unilateral and bilateral rows; {ANY_LAW} \
                 take rolling, anisotropy, cohesion and intervals in any order"
            ));
        }
        if !(self.takes(seen) || shape.contact_rows.is_none_or(|rows| rows == 2 && self.takes(flat))) {
            let sets = self.friction_names().join(", ");
            return refuse(format!("{solver} does not take the friction set {seen}; it takes {sets}"));
        }
        match self.form.or(options.form) {
            Some(form) if !self.forms.contains(&form) => {
                let forms = self.forms.iter().map(|form| form.name()).collect::<Vec<_>>().join(", ");
                refuse(format!("{solver} has no {form} form; it has {forms}"))
            }
            Some(form) if form != Form::Dual && !shape.is_global => refuse(format!(
                "the {form} form needs M, D, k and b, but this problem is local; it has only the dual form"
            )),
            _ => Ok(()),
        }
    }
}
