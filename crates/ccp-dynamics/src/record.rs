//! What is measured at each step.

use crate::assemble::Posed;
use crate::body::Body;
use crate::collision::Contact;
use crate::math::Vector;
use crate::world::World;

/// One row of a run's series: the step that ended at `time`.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Record {
    /// At the end of the step.
    pub time: f64,
    /// The first free body's centre of mass.
    pub position: [f64; 3],
    /// The first free body's velocity.
    pub velocity: [f64; 3],
    /// The first free body's angular velocity.
    pub angular_velocity: [f64; 3],
    /// The contacts of the step's problem, open ones included.
    pub contacts: usize,
    /// The solver's iterations, over all the step's solves.
    pub iterations: usize,
    /// The largest residual of the impulses that were applied.
    pub residual: f64,
    /// Kinetic, gravitational (zero at the origin) and elastic.
    pub energy: f64,
    /// The deepest overlap at the end of the step.
    pub penetration: f64,
    /// The largest |γ_n u_n| of any contact (Melanz et al., Eq. 8).
    pub complementarity: f64,
    /// The sum of the contact forces on all fixed and prescribed bodies.
    pub container_force: [f64; 3],
    /// Of all free bodies.
    pub kinetic_energy: f64,
    /// The fastest approach of a contact beyond what its gap allows: the largest −u_n.
    pub velocity_violation: f64,
    /// The largest violation of a joint's row at the end of the step, as a length or in radians.
    pub joint_error: f64,
    /// The bodies that a refill returned to the top.
    pub refilled: usize,
    /// Whether every residual is within the tolerance, or else within what the accuracy needs.
    pub converged: bool,
    /// The solves of the step: of all its substeps and impacts, and again where they lacked a contact or bent a joint.
    pub solves: usize,
    /// The substeps that it was divided into.
    pub substeps: usize,
    /// The substeps that were tried and taken back.
    pub rejected: usize,
    /// The impacts that were found within it and solved on their own.
    pub impacts: usize,
}

impl Record {
    /// The names of [`values`](Self::values). Later releases may add to the end.
    #[doc(hidden)]
    pub const COLUMNS: &'static [&'static str] = &[
        "t",
        "x",
        "y",
        "z",
        "vx",
        "vy",
        "vz",
        "wx",
        "wy",
        "wz",
        "contacts",
        "iterations",
        "residual",
        "energy",
        "penetration",
        "complementarity",
        "container_force",
        "container_fx",
        "container_fy",
        "container_fz",
        "kinetic_energy",
        "velocity_violation",
        "joint_error",
        "refilled",
        "converged",
        "solves",
        "substeps",
        "rejected",
        "impacts",
    ];

    /// One number for each of the [`COLUMNS`](Self::COLUMNS); `container_force` is the force's length.
    #[doc(hidden)]
    pub fn values(&self) -> Vec<f64> {
        let (contacts, iterations) = (self.contacts as f64, self.iterations as f64);
        [
            &[self.time][..],
            &self.position,
            &self.velocity,
            &self.angular_velocity,
            &[contacts, iterations, self.residual, self.energy, self.penetration, self.complementarity],
            &[Vector::from(self.container_force).length()],
            &self.container_force,
            &[self.kinetic_energy, self.velocity_violation, self.joint_error, self.refilled as f64],
            &[f64::from(self.converged), self.solves as f64],
            &[self.substeps, self.rejected, self.impacts].map(|count| count as f64),
        ]
        .concat()
    }

    /// The inverse of [`values`](Self::values).
    pub(crate) fn from_values(row: &[f64; 29]) -> Self {
        let triple = |first: usize| [row[first], row[first + 1], row[first + 2]];
        Self {
            time: row[0],
            position: triple(1),
            velocity: triple(4),
            angular_velocity: triple(7),
            contacts: row[10] as usize,
            iterations: row[11] as usize,
            residual: row[12],
            energy: row[13],
            penetration: row[14],
            complementarity: row[15],
            container_force: triple(17),
            kinetic_energy: row[20],
            velocity_violation: row[21],
            joint_error: row[22],
            refilled: row[23] as usize,
            converged: row[24] != 0.0,
            solves: row[25] as usize,
            substeps: row[26] as usize,
            rejected: row[27] as usize,
            impacts: row[28] as usize,
        }
    }

    /// Measures the contacts of a solve.
    pub(crate) fn measure_solution(&mut self, posed: &Posed, impulses: &[f64], velocities: &[f64]) {
        for (_, rows) in posed.problem.cones().constraints().take(posed.contacts) {
            let (row, separation) = (rows.start, posed.row_velocity(rows.start, velocities));
            self.complementarity = self.complementarity.max((impulses[row] * separation).abs());
            self.velocity_violation = self.velocity_violation.max(0.0 - separation);
        }
    }

    /// Measures the `bodies` at `time`. Overlaps and joints are measured where the next step is posed.
    pub(crate) fn measure_state(&mut self, world: &World, bodies: &[Body], contacts: &[Contact], time: f64) {
        self.time = time;
        let free = bodies.iter().filter(|body| body.is_free());
        if let Some(first) = free.clone().next() {
            self.position = first.position();
            self.velocity = first.velocity();
            self.angular_velocity = first.angular_velocity();
        }
        let mut potential: f64 = world.springs.iter().map(|spring| spring.energy(bodies, 0.0)).sum();
        for body in free {
            self.kinetic_energy += body.kinetic_energy();
            potential -= body.mass() * world.reach.gravity.dot(body.pose.translation);
        }
        self.energy = self.kinetic_energy + potential;
        self.penetration = contacts.iter().fold(0.0, |deepest: f64, contact| deepest.max(0.0 - contact.gap));
        let errors = world.joints.iter().flat_map(|joint| joint.errors(&world.bodies, world.planar));
        self.joint_error = errors.fold(0.0, |largest: f64, (error, _)| largest.max(error));
    }
}
