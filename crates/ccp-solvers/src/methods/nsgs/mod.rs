//! Nonlinear block Gauss–Seidel, which solves each contact exactly (Preclik et al., section 3.1).

mod grouped;
mod one_contact;

use ccp_core::{Friction, Model};

use grouped::GroupedContact;
use one_contact::Contact;
pub use one_contact::ContactSolver;

use super::pgs::SweepOrder;
use crate::engine::run_alone;
use crate::engine::sweeps::{Rule, Sweeps};
use crate::kernel::{LocalRule, Packed};
use crate::support::small::Vec3;
use crate::system::{Scaling, Setup};
use crate::{Capabilities, Method, Settings, SolveError, Solver, Task};

/// Block Gauss–Seidel with exact one-contact solves.
#[derive(Debug, Clone, Default)]
pub struct Nsgs {
    contact: Option<ContactSolver>,
    order: SweepOrder,
}

impl Nsgs {
    pub(crate) fn from_settings(settings: &mut Settings) -> Result<Self, SolveError> {
        use ContactSolver::{Enumeration, Newton, Polar};
        let contact = settings
            .choice("contact", &[("newton", Newton), ("polar", Polar), ("enumeration", Enumeration)])?;
        Ok(Self { contact, order: SweepOrder::from_settings(settings)? })
    }

    fn choose(&self, task: &Task) -> Result<ContactSolver, SolveError> {
        let (cones, set) = (task.problem().cones(), task.problem().cones().effective_friction());
        let square = matches!(set, Friction::Pyramid | Friction::Box);
        let round = set == Friction::Cylinder || (set == Friction::Cone && task.model() == Model::Coulomb);
        let trivial = set == Friction::None || cones.contacts() == 0;
        let refuse = |name: &str, takes: &str| {
            let (set, model) = (cones.friction(), task.problem().model());
            let cause = format!(
                "nsgs:contact={name} takes {takes}, not {set} under the {model} model; contact=newton takes all"
            );
            Err(SolveError::Unsupported(cause))
        };
        match self.contact {
            None => Ok(if square { ContactSolver::Enumeration } else { ContactSolver::Newton }),
            Some(ContactSolver::Polar | ContactSolver::Enumeration) if !cones.is_plain() => {
                Err(SolveError::Unsupported(
                    "nsgs takes rolling, anisotropy, cohesion and intervals only with contact=newton".into(),
                ))
            }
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

    fn capabilities(&self) -> Capabilities {
        Capabilities::default().with_any_law()
    }

    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        let method = self.choose(task)?;
        run_alone(task, Scaling::Anisotropic, |setup| {
            let (packed, rule) = (Packed::new(setup, self.order.layout()), Exact::new(setup, method));
            Ok(Sweeps::new(packed, Rule::Custom(Box::new(rule)), &setup.system.read(task.start())))
        })
    }
}

/// Every constraint's own problem.
struct Exact {
    method: ContactSolver,
    contacts: Vec<Contact>,
    /// For each block that starts a contact with several groups; empty if the cones are plain.
    grouped: Vec<Option<Box<GroupedContact>>>,
}

impl Exact {
    fn new(setup: Setup, method: ContactSolver) -> Self {
        let blocks = 0..setup.system.len();
        let grouped = blocks
            .clone()
            .filter(|_| !setup.system.is_plain())
            .map(|block| GroupedContact::new(setup, block));
        Self {
            method,
            grouped: grouped.collect(),
            contacts: blocks.map(|block| Contact::new(setup, block)).collect(),
        }
    }
}

impl LocalRule for Exact {
    fn update(&self, block: usize, x: Vec3, u: Vec3) -> Vec3 {
        self.contacts[block].solve(self.method, x, u)
    }

    fn update_rows(&self, block: usize, x: &mut [Vec3], u: &[Vec3]) {
        match &self.grouped[block] {
            Some(contact) => contact.solve(x, u),
            None => x[0] = self.update(block, x[0], u[0]),
        }
    }
}
