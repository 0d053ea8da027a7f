//! One step's problem (Mazhar et al., Eq. 2b to 2e and 14 to 19), and its impulses in the world.

use ccp_core::{Cones, Law, Problem, ProblemError};
use sprs::CsMat;

use crate::body::Twist;
use crate::collision::{Contact, Role};
use crate::contact_law::Meeting;
use crate::linkage::{LinkImpulses, Linkage, Single};
use crate::math::Vector;
use crate::spec::Level;
use crate::stage::Stage;
use crate::world::World;

/// An impulse is a trace if it makes less than this share of the speed at which its constraint opens.
pub(crate) const TRACE: f64 = 1e-7;

/// D and b, written column by column.
struct Columns<'a> {
    world: &'a World,
    starts: Vec<usize>,
    rows: Vec<usize>,
    values: Vec<f64>,
    b: Vec<f64>,
    drives: Vec<(usize, f64)>,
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
        self.note_drive(driven);
        self.b.push(offset + driven);
        self.starts.push(self.rows.len());
    }

    #[inline(always)]
    fn note_drive(&mut self, drive: f64) {
        if drive != 0.0 {
            self.drives.push((self.b.len(), drive));
        }
    }

    #[inline]
    fn push_contact(&mut self, contact: &Contact, meeting: &Meeting) {
        let (ends, arms) = (contact.bodies.map(|body| body as usize), contact.arms);
        let axes @ [normal, ..] = meeting.axes();
        // A ball's normal passes through its centre.
        let lever = |side: usize| (!meeting.bodies[side].kind.is_ball).then(|| arms[side].cross(normal));
        self.push(ends, normal, [lever(0), lever(1)], meeting.normal_offset());
        let carries =
            self.world.has_carriers && self.world.level == Level::Position && self.world.stage.moves();
        let carried =
            if carries && contact.role == Role::Plain { meeting.carrying_offset() } else { contact.lead };
        for &tangent in &axes[1..self.world.dim()] {
            self.push(ends, tangent, arms.map(|arm| Some(arm.cross(tangent))), tangent.dot(carried));
        }
        if !self.world.materials.are_plain {
            meeting.turning_axes(axes).for_each(|axis| self.push(ends, Vector::ZERO, [Some(axis); 2], 0.0));
        }
    }

    fn push_single(&mut self, &Single { bodies: [a, b], row, offset, drive, .. }: &Single) {
        let [first, second] = row.angular;
        self.note_drive(drive);
        if a < b {
            self.push([a, b], row.linear, [Some(first), Some(second)], offset);
        } else {
            self.push([b, a], -row.linear, [Some(-second), Some(-first)], offset);
        }
    }
}

/// The diagonal of M, and k.
fn masses_and_momenta(world: &World, linkage: &Linkage) -> (Vec<f64>, Vec<f64>) {
    let size = world.bodies.len() * if world.planar { 3 } else { 6 };
    let (mut masses, mut momenta) = (Vec::with_capacity(size), Vec::with_capacity(size));
    let append = |to: &mut Vec<f64>, linear: Vector, angular: Vector| match world.planar {
        true => to.extend_from_slice(&[linear.x, linear.y, angular.z]),
        false => to.extend_from_slice(&[linear.x, linear.y, linear.z, angular.x, angular.y, angular.z]),
    };
    let (kick, step) = (world.kick(), if world.stage.moves() { world.reach.step } else { 0.0 });
    for (index, body) in world.bodies.iter().enumerate().filter(|(_, body)| body.is_free()) {
        let (mass, mut inertia) = (body.kind.mass, body.kind.inertia);
        let mut linear = (body.velocity + world.reach.gravity * kick) * mass;
        let mut angular = inertia * body.free_spin(step);
        if let Some(load) = world.loads.get(&index) {
            linear += load.force * kick;
            angular += body.to_principal(load.torque) * kick;
        }
        if let Some(&[push, turn]) = linkage.pushes.get(&index) {
            linear += push;
            angular += body.to_principal(turn);
        }
        if let Some(stiffening) = linkage.stiffening.get(&index) {
            inertia += stiffening.inertia;
            angular += stiffening.momentum;
        }
        append(&mut masses, Vector::splat(mass), inertia);
        append(&mut momenta, linear, angular);
    }
    (masses, momenta)
}

/// The law of each contact. The points of one pair of shapes share its cohesion.
fn contact_laws<'a>(world: &'a World, contacts: &'a [Contact]) -> impl Iterator<Item = Law> {
    contacts.chunk_by(|a, b| a.key == b.key).flat_map(move |pair| {
        let meetings = pair.iter().map(move |contact| Meeting::new(world, contact));
        let bonds = meetings.clone().filter(Meeting::is_bonded).count();
        meetings.map(move |meeting| meeting.law(bonds))
    })
}

/// A step's problem. Its rows run contacts, joint limits, the joints' other rows, springs.
pub(crate) struct Posed {
    pub(crate) problem: Problem,
    pub(crate) contacts: usize,
    /// The impulses that the contacts and the links carry now, in the problem's rows.
    pub(crate) carried: Vec<f64>,
    /// The place of each row after the contacts' in [`LinkImpulses`], and the part of its impulse that k holds.
    places: Vec<((usize, usize), f64)>,
    /// The rows that motors and prescribed bodies drive, with their part of b.
    drives: Vec<(usize, f64)>,
}

impl Posed {
    pub(crate) fn new(
        world: &World,
        contacts: &[Contact],
        [earlier, expected]: [&[Twist]; 2],
        link_impulses: &LinkImpulses,
    ) -> Result<Self, ProblemError> {
        let (linkage, dim) = (Linkage::new(world, [earlier, expected], link_impulses), world.dim());
        let singles = &linkage.singles;
        let rows = dim * contacts.len() + singles.len();
        let entries = rows * if world.planar { 6 } else { 12 };
        let mut columns = Columns {
            world,
            starts: Vec::with_capacity(rows + 1),
            rows: Vec::with_capacity(entries),
            values: Vec::with_capacity(entries),
            b: Vec::with_capacity(rows),
            drives: Vec::new(),
        };
        columns.starts.push(0);
        let (mut mu, mut carried) = (Vec::with_capacity(contacts.len()), Vec::with_capacity(rows));
        for contact in contacts {
            let meeting = Meeting::new(world, contact);
            columns.push_contact(contact, &meeting);
            mu.push(meeting.mu());
            let axes = meeting.axes();
            carried.extend_from_slice(&axes.map(|axis| axis.dot(contact.impulse))[..dim]);
            if !world.materials.are_plain {
                carried.extend(meeting.turning_axes(axes).map(|axis| axis.dot(contact.moment)));
            }
        }
        singles.iter().for_each(|single| columns.push_single(single));
        let of_link = |single: &Single| link_impulses[single.place.0][single.place.1];
        carried.extend(singles.iter().map(|single| if single.known == 0.0 { of_link(single) } else { 0.0 }));
        if world.stage != Stage::Fixed {
            let scale = world.kick() / world.interval;
            carried.iter_mut().for_each(|impulse| *impulse *= scale);
        }

        let count = |law: Law| singles.iter().filter(|single| single.law == law).count();
        let (unilaterals, bilaterals) = (count(Law::unilateral()), count(Law::bilateral()));
        let cones = if world.materials.are_plain && unilaterals + bilaterals == singles.len() {
            Cones::new(dim, mu)?.with_unilaterals(unilaterals).with_bilaterals(bilaterals)
        } else {
            Cones::from_laws(
                contact_laws(world, contacts).chain(singles.iter().map(|single| single.law.clone())),
            )?
        };
        let Columns { starts, rows, values, b, drives, .. } = columns;
        let (masses, k) = masses_and_momenta(world, &linkage);
        let dofs = k.len();
        let m = CsMat::new_csc((dofs, dofs), (0..=dofs).collect(), (0..dofs).collect(), masses);
        let d = CsMat::new_csc((dofs, b.len()), starts, rows, values);
        let mut problem = Problem::global(m, d, k, b, cones)?;
        if singles.iter().any(|single| single.compliance > 0.0) {
            let rigid = std::iter::repeat_n(0.0, problem.cones().contact_rows());
            let compliance: Vec<f64> = rigid.chain(singles.iter().map(|single| single.compliance)).collect();
            problem = problem.with_diagonal_compliance(compliance)?;
        }
        Ok(Self {
            problem,
            contacts: contacts.len(),
            carried,
            places: singles.iter().map(|single| (single.place, single.known)).collect(),
            drives,
        })
    }

    /// The velocity of one row, compliance aside.
    pub(crate) fn row_velocity(&self, row: usize, velocities: &[f64]) -> f64 {
        let (Some(d), Some(b)) = (self.problem.d(), self.problem.b()) else { return 0.0 };
        let entries = d.indptr().outer_inds_sz(row);
        let column = d.indices()[entries.clone()].iter().zip(&d.data()[entries]);
        b[row] + column.map(|(&dof, value)| value * velocities[dof]).sum::<f64>()
    }

    /// The work that motors and prescribed bodies do with these impulses.
    pub(crate) fn driven_work(&self, impulses: &[f64]) -> f64 {
        self.drives.iter().map(|&(row, drive)| -drive * impulses[row]).sum()
    }

    /// The impulses, but for the traces that an interior point leaves on constraints that are wide open.
    pub(crate) fn without_traces(&self, impulses: &[f64], velocities: &[f64]) -> Vec<f64> {
        let mut impulses = impulses.to_vec();
        for (_, rows) in self.problem.cones().constraints() {
            let effect = impulses[rows.start].abs() * self.problem.diagonal()[rows.start];
            if effect > 0.0 && effect < TRACE * self.row_velocity(rows.start, velocities) {
                impulses[rows].fill(0.0);
            }
        }
        impulses
    }

    /// Gives the contacts and the links their solved impulses.
    pub(crate) fn store(
        &self,
        world: &World,
        impulses: &[f64],
        contacts: &mut [Contact],
        links: &mut LinkImpulses,
    ) {
        let scale = world.impulse_scale().recip();
        let mut rest = impulses.iter().map(|impulse| impulse * scale);
        for contact in contacts {
            let meeting = Meeting::new(world, contact);
            let axes = meeting.axes();
            let impulse = axes[..world.dim()].iter().zip(&mut rest).map(|(&axis, size)| axis * size).sum();
            let moment = match world.materials.are_plain {
                true => Vector::ZERO,
                false => meeting.turning_axes(axes).zip(&mut rest).map(|(axis, size)| axis * size).sum(),
            };
            (contact.impulse, contact.moment) = (impulse, moment);
        }
        links.fill(Default::default());
        for (&((link, slot), known), impulse) in self.places.iter().zip(rest) {
            links[link][slot] = impulse + known * scale;
        }
    }

    /// Notes which contacts slip at these velocities.
    pub(crate) fn mark_slips(&self, world: &World, velocities: &[f64], contacts: &mut [Contact]) {
        for (contact, (_, rows)) in contacts.iter_mut().zip(self.problem.cones().constraints()) {
            let tangents = rows.skip(1).take(world.dim() - 1);
            let slip: f64 = tangents.map(|row| self.row_velocity(row, velocities).powi(2)).sum();
            contact.slipped = Some(slip.sqrt() > world.sticking_speed(contact.ends()));
        }
    }
}
