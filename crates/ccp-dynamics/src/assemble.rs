//! One step's problem (Mazhar et al., Eq. 2b to 2e and 14 to 19), and its impulses in the world.

use ccp_core::{Cones, Problem, ProblemError};
use sprs::CsMat;

use crate::body::Body;
use crate::collision::Contact;
use crate::joint::Row;
use crate::math::Vector;
use crate::world::World;

/// An approach slower than this many steps of free fall does not bounce, so that bodies come to rest.
const RESTING_STEPS: f64 = 2.0;

/// The normal, then the tangents; a planar contact uses the first two.
#[inline]
pub(crate) fn frame(normal: Vector, planar: bool) -> [Vector; 3] {
    let (first, second) = if planar {
        (Vector::new(normal.y, -normal.x, 0.0), Vector::ZERO)
    } else {
        normal.any_orthonormal_pair()
    };
    [normal, first, second]
}

/// D and b, written column by column.
struct Columns<'a> {
    world: &'a World,
    starts: Vec<usize>,
    rows: Vec<usize>,
    values: Vec<f64>,
    b: Vec<f64>,
}

impl Columns<'_> {
    /// One body's part of the current column. Returns what a prescribed body adds to b instead.
    #[inline(always)]
    fn block(&mut self, body: usize, linear: Vector, angular: Option<Vector>) -> f64 {
        let (first, body) = (self.world.first_dof[body], &self.world.bodies[body]);
        let Some(at) = first.map(|first| first as usize) else {
            return linear.dot(body.velocity) + angular.map_or(0.0, |angular| angular.dot(body.spin));
        };
        match (self.world.planar, angular.map(|angular| body.to_principal(angular))) {
            (true, angular) => {
                self.entries(at, [linear.x, linear.y, angular.map_or(0.0, |angular| angular.z)])
            }
            (false, None) => self.entries(at, linear.to_array()),
            (false, Some(turn)) => self.entries(at, [linear.x, linear.y, linear.z, turn.x, turn.y, turn.z]),
        }
        0.0
    }

    #[inline(always)]
    fn entries<const N: usize>(&mut self, first: usize, values: [f64; N]) {
        self.rows.extend_from_slice(&std::array::from_fn::<_, N, _>(|offset| first + offset));
        self.values.extend_from_slice(&values);
    }

    /// The column of u = linear·(v₁ − v₀) + angular₁·ω₁ − angular₀·ω₀ + offset, free bodies ascending.
    #[inline(always)]
    fn push(&mut self, bodies: [usize; 2], linear: Vector, angular: [Option<Vector>; 2], offset: f64) {
        let driven = self.block(bodies[0], -linear, angular[0].map(|angular| -angular))
            + self.block(bodies[1], linear, angular[1]);
        self.b.push(offset + driven);
        self.starts.push(self.rows.len());
    }

    #[inline]
    fn push_contact(&mut self, contact: &Contact, restitution: f64) {
        let (ends, arms) = (contact.bodies.map(|body| body as usize), contact.arms);
        let bodies = [&self.world.bodies[ends[0]], &self.world.bodies[ends[1]]];
        let offset = normal_offset(self.world, contact, bodies, restitution);
        let [normal, tangents @ ..] = frame(contact.normal, self.world.planar);
        // A ball's normal passes through its centre.
        let lever = |side: usize| (!bodies[side].kind.is_ball).then(|| arms[side].cross(normal));
        self.push(ends, normal, [lever(0), lever(1)], offset);
        for &tangent in &tangents[..self.world.dim() - 1] {
            self.push(ends, tangent, [Some(arms[0].cross(tangent)), Some(arms[1].cross(tangent))], 0.0);
        }
    }

    fn push_bilateral(&mut self, [a, b]: [usize; 2], row: Row) {
        let offset = recovery(self.world, row.violation) + row.drift;
        let [first, second] = row.angular;
        if a < b {
            self.push([a, b], row.linear, [Some(first), Some(second)], offset);
        } else {
            self.push([b, a], -row.linear, [Some(-second), Some(-first)], offset);
        }
    }
}

/// The stabilization term: a share of the violation over the step, capped so that the errors of
/// an unconverged solve cannot feed on each other.
#[inline]
fn recovery(world: &World, violation: f64) -> f64 {
    let cap = world.max_recovery_speed;
    (world.stabilization * violation / world.reach.step).clamp(-cap, cap)
}

/// An open gap may close in full, and an impact within the step follows Newton's law.
#[inline]
fn normal_offset(world: &World, contact: &Contact, bodies: [&Body; 2], restitution: f64) -> f64 {
    let closing = contact.gap / world.reach.step;
    let offset = if closing >= 0.0 { closing } else { recovery(world, contact.gap) };
    if restitution == 0.0 {
        return offset;
    }
    let approach =
        contact.normal.dot(bodies[0].velocity_at(contact.arms[0]) - bodies[1].velocity_at(contact.arms[1]));
    let resting = RESTING_STEPS * world.reach.step * world.reach.gravity.length();
    if approach >= closing && approach > resting { offset.min(-restitution * approach) } else { offset }
}

/// The diagonal of M, and k.
fn masses_and_momenta(world: &World) -> (Vec<f64>, Vec<f64>) {
    let size = world.bodies.len() * if world.planar { 3 } else { 6 };
    let (mut masses, mut momenta) = (Vec::with_capacity(size), Vec::with_capacity(size));
    let append = |to: &mut Vec<f64>, linear: Vector, angular: Vector| match world.planar {
        true => to.extend_from_slice(&[linear.x, linear.y, angular.z]),
        false => to.extend_from_slice(&[linear.x, linear.y, linear.z, angular.x, angular.y, angular.z]),
    };
    for body in world.free_bodies() {
        let (mass, inertia, step) = (body.kind.mass, body.kind.inertia, world.reach.step);
        append(&mut masses, Vector::splat(mass), inertia);
        append(
            &mut momenta,
            (body.velocity + world.reach.gravity * step) * mass,
            inertia * body.free_spin(step),
        );
    }
    (masses, momenta)
}

/// Rows run contacts, joints, springs.
pub(crate) fn problem(world: &World, contacts: &[Contact], time: f64) -> Result<Problem, ProblemError> {
    let most_rows = world.dim() * contacts.len() + 6 * world.joints.len() + world.springs.len();
    let most_entries = most_rows * if world.planar { 6 } else { 12 };
    let mut columns = Columns {
        world,
        starts: Vec::with_capacity(most_rows + 1),
        rows: Vec::with_capacity(most_entries),
        values: Vec::with_capacity(most_entries),
        b: Vec::with_capacity(most_rows),
    };
    columns.starts.push(0);
    let mut mu = Vec::with_capacity(contacts.len());
    for contact in contacts {
        let [a, b] = contact.bodies.map(|body| world.bodies[body as usize].kind.material);
        let law = world.materials.between(a, b);
        columns.push_contact(contact, law.restitution);
        mu.push(law.mu);
    }
    for joint in &world.joints {
        joint.rows(&world.bodies, time, world.planar, |row| columns.push_bilateral(joint.link.bodies, row));
    }
    let mut compliance = Vec::new();
    for spring in &world.springs {
        let (row, give) = spring.row(&world.bodies, world.reach.step);
        compliance.resize(columns.b.len(), 0.0);
        compliance.push(give);
        columns.push_bilateral(spring.link.bodies, row);
    }

    let Columns { starts, rows, values, b, .. } = columns;
    let (masses, k) = masses_and_momenta(world);
    let dofs = k.len();
    let m = CsMat::new_csc((dofs, dofs), (0..=dofs).collect(), (0..dofs).collect(), masses);
    let d = CsMat::new_csc((dofs, b.len()), starts, rows, values);
    let cones = Cones::new(world.dim(), mu)?.with_bilaterals(b.len() - world.dim() * contacts.len());
    let problem = Problem::global(m, d, k, b, cones)?;
    if compliance.is_empty() { Ok(problem) } else { problem.with_diagonal_compliance(compliance) }
}

/// The contacts' stored impulses in their present frames, then the bilateral ones.
pub(crate) fn stored_impulses(world: &World, contacts: &[Contact], bilateral: &[f64]) -> Vec<f64> {
    let mut impulses = Vec::with_capacity(world.dim() * contacts.len() + bilateral.len());
    for contact in contacts {
        let local = frame(contact.normal, world.planar).map(|axis| axis.dot(contact.impulse));
        impulses.extend(local.into_iter().take(world.dim()));
    }
    impulses.extend_from_slice(bilateral);
    impulses
}

pub(crate) fn store_impulses(world: &World, contacts: &mut [Contact], impulses: &[f64]) {
    for (contact, local) in contacts.iter_mut().zip(impulses.chunks_exact(world.dim())) {
        let axes = frame(contact.normal, world.planar);
        contact.impulse = axes.into_iter().zip(local).map(|(axis, &size)| axis * size).sum();
    }
}
