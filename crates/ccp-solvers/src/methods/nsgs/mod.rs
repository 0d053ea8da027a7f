//! Nonlinear block Gauss–Seidel, which solves each contact exactly (Preclik et al., section 3.1).

mod one_contact;

use ccp_core::Friction;

use one_contact::Contact;

use super::pgs::{Rule, SweepOrder, Sweeps};
use crate::engine::run_alone;
use crate::kernel::Packed;
use crate::system::{Scaling, System};
use crate::{Method, Settings, SolveError, Solver, Task};

/// How [`Nsgs`] solves one contact.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ContactSolver {
    /// Semismooth Newton on the whole contact. It takes every set and model.
    Newton,
    /// The normal, then the tangents on their disc by Newton's method in the polar angle (Preclik
    /// et al., Eq. 14–16). For the cylinder, and the cone under Coulomb's model.
    Polar,
    /// Every combination of bounds. For the box and the pyramid.
    Enumeration,
}

/// Block Gauss–Seidel with exact one-contact solves.
#[derive(Debug, Clone, Default)]
pub struct Nsgs {
    contact: Option<ContactSolver>,
    order: SweepOrder,
}

impl Nsgs {
    /// Sets the one-contact solver. The default is enumeration for box and pyramid, else Newton.
    #[must_use]
    pub fn contact(self, contact: ContactSolver) -> Self {
        Self { contact: Some(contact), ..self }
    }

    /// Sets the order of the sweep.
    #[must_use]
    pub fn order(self, order: SweepOrder) -> Self {
        Self { order, ..self }
    }

    pub(super) fn from_settings(settings: &mut Settings) -> Result<Self, SolveError> {
        use ContactSolver::{Enumeration, Newton, Polar};
        let contact = settings
            .choice("contact", &[("newton", Newton), ("polar", Polar), ("enumeration", Enumeration)])?;
        Ok(Self { contact, order: SweepOrder::from_settings(settings)? })
    }

    fn choose(&self, task: &Task, system: &System) -> Result<ContactSolver, SolveError> {
        let cones = task.problem().cones();
        let square = matches!(system.set, Friction::Pyramid | Friction::Box);
        let round = system.set == Friction::Cylinder || (system.set == Friction::Cone && system.coulomb);
        let trivial = system.set == Friction::None || cones.contacts() == 0;
        let refuse = |name: &str, takes: &str| {
            let (set, model) = (cones.friction(), task.problem().model());
            let cause = format!(
                "nsgs:contact={name} takes {takes}, not {set} under the {model} model; contact=newton takes all"
            );
            Err(SolveError::Unsupported(cause))
        };
        match self.contact {
            None => Ok(if square { ContactSolver::Enumeration } else { ContactSolver::Newton }),
            Some(ContactSolver::Polar) if !(round || trivial) => {
                refuse("polar", "cylinder, and cone under coulomb")
            }
            Some(ContactSolver::Enumeration) if !(square || trivial || cones.dim() == 2) => {
                refuse("enumeration", "box and pyramid")
            }
            Some(chosen) => Ok(chosen),
        }
    }
}

impl Solver for Nsgs {
    fn name(&self) -> String {
        "nsgs".into()
    }

    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        let system = System::new(task, Scaling::Anisotropic);
        let method = self.choose(task, &system)?;
        let contacts: Vec<Contact> = (0..system.len()).map(|block| Contact::new(&system, block)).collect();
        let law = system.clone();
        let rule =
            Rule::Custom(Box::new(move |block, x, u| contacts[block].solve(method, &law, block, x, u)));
        let engine = Sweeps::new(Packed::new(&system, self.order.layout()), rule, &system.read(task.start()));
        Ok(run_alone(system, engine))
    }
}
