//! MuJoCo's rows as a problem: M a = qfrc_smooth + Jᵀf, and u = J a − aref + R f.

use std::collections::HashMap;

use ccp_core::{Arrays, Law, MatrixView, Problem, ProblemError, Sites};
use pyo3::PyResult;

use super::compressed::Compressed;
use super::host::{Contact, Host};
use super::inertia::Inertia;
use super::plan::Plan;
use crate::errors::invalid;

/// An entry of J up to this size is the rounding of a zero. A rigid row would make a real constraint of it.
const ROUNDED_ZERO: f64 = 1e-13;
/// A force or an acceleration below this is 0. What a relative tolerance leaves of a speed at rest shrinks in each step,
/// until MuJoCo's products of it are subnormal, which is slow.
const VANISHED: f64 = 1e-60;
/// The bits of an id that count the constraints of one owner.
pub(super) const ORDINAL_BITS: u32 = 24;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Equality,
    FrictionLoss,
    Limit,
    /// A contact without friction, or an edge of a pyramid. It has the index of its entry in `contacts`.
    Edge(usize),
    Cone(usize),
}

#[derive(Debug, Default)]
pub(super) struct Rows {
    pub(super) inertia: Inertia,
    pub(super) jacobian: Compressed,
    pub(super) k: Vec<f64>,
    pub(super) b: Vec<f64>,
    pub(super) compliance: Vec<f64>,
    /// Of each constraint: its kind and first row, its law, and a number that it keeps from step to step.
    pub(super) kinds: Vec<(Kind, usize)>,
    pub(super) laws: Vec<Law>,
    pub(super) ids: Vec<u64>,
    pub(super) contacts: Vec<Contact>,
    /// How many constraints each pair of shapes has had so far.
    ordinals: HashMap<u64, u64>,
}

impl Rows {
    /// Reads all but the inertia.
    pub(super) fn read(&mut self, host: &Host, plan: &Plan) -> PyResult<()> {
        host.qfrc_smooth().clone_into(&mut self.k);
        host.efc_R().clone_into(&mut self.compliance);
        self.b.clear();
        self.b.extend(host.efc_aref().iter().map(|reference| -reference));
        self.read_jacobian(host, plan);
        self.read_laws(host)
    }

    fn read_jacobian(&mut self, host: &Host, plan: &Plan) {
        let (values, negligible) = (host.efc_J(), if plan.rigid { ROUNDED_ZERO } else { 0.0 });
        self.jacobian.clear();
        for row in 0..host.nefc() {
            if plan.sparse {
                let first = host.efc_J_rowadr()[row] as usize;
                let range = first..first + host.efc_J_rownnz()[row] as usize;
                let dofs = host.efc_J_colind()[range.clone()].iter().map(|&dof| dof as usize);
                self.jacobian.push(dofs.zip(values[range].iter().copied()), negligible);
            } else {
                let dofs = self.k.len();
                self.jacobian.push_dense(&values[row * dofs..][..dofs], negligible);
            }
        }
    }

    fn read_laws(&mut self, host: &Host) -> PyResult<()> {
        let Self { kinds, laws, ids, contacts, ordinals, .. } = self;
        kinds.clear();
        ids.clear();
        contacts.clear();
        ordinals.clear();
        let (types, owners, mut row) = (host.efc_type(), host.efc_id(), 0);
        while row < types.len() {
            let (own_type, owner) = (types[row], owners[row]);
            let same = (row..types.len())
                .take_while(|&next| (types[next], owners[next]) == (own_type, owner))
                .count();
            // The numbers are those of mjtConstraint.
            let (kind, bounds) = match own_type {
                0 => (Kind::Equality, Some((f64::NEG_INFINITY, f64::INFINITY))),
                1 | 2 => {
                    (Kind::FrictionLoss, Some((-host.efc_frictionloss()[row], host.efc_frictionloss()[row])))
                }
                3 | 4 => (Kind::Limit, Some((0.0, f64::INFINITY))),
                5 | 6 => (Kind::Edge(contacts.len()), Some((0.0, f64::INFINITY))),
                7 => (Kind::Cone(contacts.len()), None),
                _ => {
                    return Err(invalid(format!(
                        "row {row} is of MuJoCo's kind {own_type}, which ccp has no law for"
                    )));
                }
            };
            let count = if bounds.is_some() { same } else { 1 };
            let first_id = if let Kind::Edge(_) | Kind::Cone(_) = kind {
                contacts.push(host.contact(owner as usize));
                let key = key_of(&contacts[contacts.len() - 1]);
                let earlier = ordinals.entry(key).or_default();
                key + std::mem::replace(earlier, *earlier + count as u64)
            } else {
                ((own_type as u64) << u32::BITS | u64::from(owner as u32)) << ORDINAL_BITS
            };
            laws.resize_with(laws.len().max(kinds.len() + count), Law::unilateral);
            for (ordinal, law) in laws[kinds.len()..][..count].iter_mut().enumerate() {
                // Most laws are those of the last step.
                match (kind, bounds) {
                    (Kind::Cone(index), _) => *law = Law::contact(&[&contacts[index].friction[..same - 1]]),
                    (_, Some((lower, upper))) if law.bounds() != bounds => *law = Law::interval(lower, upper),
                    _ => {}
                }
                kinds.push((kind, row));
                ids.push(first_id + ordinal as u64);
                row += law.rows();
            }
        }
        laws.truncate(kinds.len());
        Ok(())
    }

    pub(super) fn drop_vanished(&mut self) {
        for value in self.k.iter_mut().chain(&mut self.b).filter(|value| value.abs() < VANISHED) {
            *value = 0.0;
        }
    }

    pub(super) fn arrays(&self) -> Arrays<'_> {
        Arrays::global(self.inertia.view(), self.jacobian.view(self.k.len()), &self.k, &self.b)
            .with_compliance(MatrixView::diagonal(&self.compliance))
            .with_laws(&self.laws)
    }

    /// The problem with its contacts' places. `names` has the bodies' names, and then the flexes'.
    ///
    /// Only a contact can have a place, so an edge becomes a contact without friction, which is the same law.
    pub(super) fn to_problem(
        &self,
        host: &Host,
        names: &[String],
        bodies: usize,
    ) -> Result<Problem, ProblemError> {
        let (mut laws, mut placed) = (self.laws.clone(), Vec::new());
        for (law, (kind, _)) in laws.iter_mut().zip(&self.kinds) {
            if let Kind::Edge(_) = kind {
                *law = Law::contact(&[]);
            }
            if let Kind::Edge(contact) | Kind::Cone(contact) = kind {
                placed.push(&self.contacts[*contact]);
            }
        }
        let problem = self.arrays().with_laws(&laws).to_problem()?;
        if placed.is_empty() {
            return Ok(problem);
        }
        let body = |contact: &Contact, side: usize| match host.geom_bodyid().get(contact.geom[side] as usize)
        {
            Some(&body) => body as usize,
            None => bodies + contact.flex[side].max(0) as usize,
        };
        problem.with_sites(
            Sites::default()
                .with_positions(&placed.iter().map(|contact| contact.position).collect::<Vec<_>>())
                .with_frames(&placed.iter().map(|contact| contact.frame).collect::<Vec<_>>())
                .with_bodies(
                    &placed.iter().map(|contact| [body(contact, 0), body(contact, 1)]).collect::<Vec<_>>(),
                )
                .with_names(names),
        )
    }
}

/// A hash of the two shapes, with the top bit that no other row's id has. Pairs that share one only swap warm starts.
fn key_of(contact: &Contact) -> u64 {
    const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
    let parts = [contact.geom, contact.flex, contact.parts[0], contact.parts[1]];
    let mix = |hash: u64, part: &i32| (hash.rotate_left(23) ^ u64::from(*part as u32)).wrapping_mul(GOLDEN);
    (parts.as_flattened().iter().fold(0, mix) >> ORDINAL_BITS << ORDINAL_BITS) | 1 << (u64::BITS - 1)
}
