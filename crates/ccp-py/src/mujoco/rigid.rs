//! Rigid rows: they bind the velocities after the step, and overlaps are undone by moving the positions alone.
//!
//! The velocity after the step, over the step, is J a + J v / h. No row asks for more than that a gap stay shut, so an
//! impact does not bounce, and resting always satisfies every contact.

use ccp_core::{Arrays, Law, MatrixView, Model};
use ccp_solvers::{Auto, Options, Session};
use pyo3::prelude::*;

use super::compressed::Compressed;
use super::host::Host;
use super::plan::Plan;
use super::rows::{Kind, ORDINAL_BITS, Rows};
use crate::errors::from_solve;

/// A contact rests this deep, in metres, so that MuJoCo goes on detecting it.
const SLOP: f64 = 1e-4;
/// A deeper overlap is undone once it is this much deeper. Most steps then need no second solve.
const TOLERATED: f64 = 0.4 * SLOP;
/// The rows that undo overlaps yield by this share of their mobility. So they always have a solution, and no body
/// moves by much more than its overlap.
const YIELDING: f64 = 1e-2;
/// The same for those that only hold something in place.
const YIELDING_IN_PLACE: f64 = 1e-3;
/// The residual to which they are solved, and the iterations that this may take. The next step undoes what is left.
const UNDOING_TOLERANCE: f64 = 1e-3;
const UNDOING_ITERATIONS: usize = 50;
/// A contact that slips by less than this in a step, in metres, holds its place while overlaps are undone.
const HOLDING: f64 = 1e-5;
/// An overlap is a jam if that leaves this share of it.
const JAMMED: f64 = 0.5;
/// The compliance with which a jam keeps its preload, as a share of its mobility. It only chooses among the forces
/// that the motion leaves open.
const PRELOAD_COMPLIANCE: f64 = 1e-6;

#[derive(Debug)]
pub(super) struct Rigid {
    /// How far each degree of freedom moves to undo the overlaps. It is empty if there are none.
    pub(super) shift: Vec<f64>,
    /// For each of the step's contacts, the distance that it may still close; negative for an overlap.
    gaps: Vec<f64>,
    session: Session,
    jacobian: Compressed,
    masses: Vec<f64>,
    zeros: Vec<f64>,
    b: Vec<f64>,
    compliance: Vec<f64>,
    laws: Vec<Law>,
    ids: Vec<u64>,
}

impl Default for Rigid {
    fn default() -> Self {
        let options = Options::default().model(Model::Relaxed).tolerance(UNDOING_TOLERANCE).threads(1);
        let session = Session::new(Box::new(Auto::default()), options.max_iterations(UNDOING_ITERATIONS));
        let (shift, gaps, jacobian, masses, zeros, b, compliance, laws, ids) = Default::default();
        Self { shift, gaps, session, jacobian, masses, zeros, b, compliance, laws, ids }
    }
}

impl Rigid {
    /// Makes the contacts and the friction losses rigid, and finds the shift.
    pub(super) fn pose(&mut self, py: Python, host: &mut Host, plan: &Plan, rows: &mut Rows) -> PyResult<()> {
        let step = host.timestep();
        self.gaps.clear();
        for (&(kind, first), law) in rows.kinds.iter().zip(&rows.laws) {
            if let Kind::Equality | Kind::Limit = kind {
                continue;
            }
            for row in first..first + law.rows() {
                (rows.b[row], rows.compliance[row]) = (host.efc_vel()[row] / step, 0.0);
            }
            if let Kind::Edge(index) | Kind::Cone(index) = kind {
                let contact = &rows.contacts[index];
                let is_fast = -host.efc_vel()[first] * step > SLOP;
                let foreseen = if plan.speculative && is_fast && contact.geom.iter().all(|&geom| geom >= 0) {
                    foreseen_gap(py, host, first, contact.geom, contact.margin)?
                } else {
                    None
                };
                let gap = foreseen.unwrap_or(contact.gap) + SLOP;
                rows.b[first] += gap.max(0.0) / (step * step);
                self.gaps.resize(index + 1, gap);
            }
        }
        self.shift.clear();
        if self.gaps.iter().any(|&gap| gap < -TOLERATED) {
            self.undo_overlaps(host, rows)?;
            self.preload_jams(host, rows);
        }
        Ok(())
    }

    /// Finds the smallest shift, weighed by inertia, that undoes the overlaps, and neither deepens a contact or a
    /// limit, nor strains an equality, nor slides a contact that sticks.
    fn undo_overlaps(&mut self, host: &Host, rows: &Rows) -> PyResult<()> {
        let Self { gaps, jacobian, masses, zeros, b, compliance, laws, ids, .. } = self;
        [&mut *masses, b, compliance].into_iter().for_each(Vec::clear);
        jacobian.clear();
        laws.clear();
        ids.clear();
        masses.extend((0..host.nv()).map(|dof| rows.inertia.diagonal(dof)));
        zeros.resize(host.nv(), 0.0);
        // Bilateral rows come last, which is the quickest order.
        for is_bilateral in [false, true] {
            for ((&(kind, first), law), &id) in rows.kinds.iter().zip(&rows.laws).zip(&rows.ids) {
                let holds =
                    || host.efc_vel()[first + 1].hypot(host.efc_vel()[first + 2]) * host.timestep() < HOLDING;
                let (taken, gap) = match (kind, is_bilateral) {
                    (Kind::Edge(index) | Kind::Cone(index), false) => (0..1, gaps[index].min(0.0)),
                    (Kind::Limit, false) | (Kind::Equality, true) => (0..1, 0.0),
                    (Kind::Cone(index), true) if gaps[index] <= SLOP && holds() => (1..3, 0.0),
                    _ => continue,
                };
                let mobility = mobility(host, rows, masses, first..first + law.rows().min(3));
                for offset in taken {
                    jacobian.push(rows.jacobian.line(first + offset), 0.0);
                    b.push(gap);
                    compliance.push(mobility * if is_bilateral { YIELDING_IN_PLACE } else { YIELDING });
                    laws.push(if is_bilateral { Law::bilateral() } else { Law::unilateral() });
                    // The top two bits of an ordinal are free for the row.
                    ids.push(id | (offset as u64) << (ORDINAL_BITS - 2));
                }
            }
        }
        let arrays = Arrays::global(rows.inertia.view(), jacobian.view(zeros.len()), zeros, b)
            .with_compliance(MatrixView::diagonal(compliance))
            .with_laws(laws);
        let solution = self.session.solve_arrays(&arrays, Some(ids)).map_err(from_solve)?;
        self.shift.extend(solution.velocities().unwrap_or_default());
        Ok(())
    }

    /// A rigid body between rigid walls may press on them with any force. It gets that of MuJoCo's spring, so that
    /// friction holds what it holds in MuJoCo.
    fn preload_jams(&self, host: &Host, rows: &mut Rows) {
        for index in 0..rows.kinds.len() {
            let (Kind::Cone(contact), first) = rows.kinds[index] else { continue };
            let gap = self.gaps[contact];
            if gap < -TOLERATED && rows.jacobian.dot(first, &self.shift) < (JAMMED - 1.0) * gap {
                let [stiffness, _, impedance, _] = host.efc_KBIP().as_chunks().0[first];
                let acceleration = stiffness * impedance * (SLOP - gap) * impedance / (1.0 - impedance);
                rows.compliance[first] =
                    PRELOAD_COMPLIANCE * mobility(host, rows, &self.masses, first..first + 3);
                rows.b[first] -= PRELOAD_COMPLIANCE * acceleration;
            }
        }
    }
}

/// About how fast a unit force moves these rows of one constraint. It does not vanish in a singular pose.
fn mobility(host: &Host, rows: &Rows, masses: &[f64], range: std::ops::Range<usize>) -> f64 {
    let impedance = host.efc_KBIP()[4 * range.start + 2];
    let nominal = host.efc_R()[range.start] * impedance / (1.0 - impedance);
    // MuJoCo's own figure is that of the bodies' centres, so it is 0 for a wheel on an axle.
    let entries = range.clone().flat_map(|row| rows.jacobian.line(row));
    nominal.max(entries.map(|(dof, entry)| entry * entry / masses[dof]).sum::<f64>() / range.len() as f64)
}

/// The gap of a speculative contact, or `None` if the geoms touch. MuJoCo gives such a contact a made-up distance,
/// for which its spring leaves the speed that reaches the surface.
fn foreseen_gap(
    py: Python,
    host: &mut Host,
    row: usize,
    geoms: [i32; 2],
    margin: f64,
) -> PyResult<Option<f64>> {
    let (step, speed) = (host.timestep(), -host.efc_vel()[row]);
    let left = speed - step * host.efc_KBIP()[4 * row + 2] * host.efc_aref()[row];
    let nearest = host.distance(py, geoms, margin + step * speed)? - margin;
    Ok((nearest > 0.0).then(|| nearest.max(step * left.min(speed))))
}
