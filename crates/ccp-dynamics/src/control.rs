//! Driving a simulation from a program: reading its state, and acting on it between steps.

use ccp_core::Problem;

use crate::body::{Body, angular, linear};
use crate::error::{Error, Result, non_negative, require};
use crate::math::Vector;
use crate::pace::Pace;
use crate::simulation::Simulation;
use crate::sites::Placement;
use crate::spec::JointKind;
use crate::world::Load;
use crate::{divided, events, lead, substep};

impl Simulation {
    /// The place in [`bodies`](Self::bodies) of the first body of this name.
    pub fn body_index(&self, name: &str) -> Result<usize> {
        let found = self.bodies().iter().position(|body| !name.is_empty() && body.name() == name);
        found.ok_or_else(|| Error::new("body", format!("no body is named {name:?}")))
    }

    /// The place among the scene's joints of the one of this name.
    pub fn joint_index(&self, name: &str) -> Result<usize> {
        let found = self.scene().spec.joints.iter().position(|joint| !name.is_empty() && joint.name == name);
        found.ok_or_else(|| Error::new("joint", format!("no joint is named {name:?}")))
    }

    /// Each body's [`position`](Body::position).
    pub fn positions(&self) -> Vec<[f64; 3]> {
        self.bodies().iter().map(Body::position).collect()
    }

    /// Each body's [`orientation`](Body::orientation).
    pub fn orientations(&self) -> Vec<[f64; 4]> {
        self.bodies().iter().map(Body::orientation).collect()
    }

    /// Each body's [`velocity`](Body::velocity).
    pub fn velocities(&self) -> Vec<[f64; 3]> {
        self.bodies().iter().map(Body::velocity).collect()
    }

    /// Each body's [`angular_velocity`](Body::angular_velocity).
    pub fn angular_velocities(&self) -> Vec<[f64; 3]> {
        self.bodies().iter().map(Body::angular_velocity).collect()
    }

    /// Each joint's angle or slide since the start, or its length; 0 for spherical and fixed joints.
    pub fn joint_positions(&self) -> Vec<f64> {
        let bodies = self.present();
        let rows = self.world.joints.iter().map(|joint| joint.coordinate(joint.link.poses(bodies)));
        rows.map(|row| row.map_or(0.0, |row| row.value)).collect()
    }

    /// The rates of the [`joint_positions`](Self::joint_positions).
    pub fn joint_speeds(&self) -> Vec<f64> {
        let bodies = self.present();
        let speeds = self.world.joints.iter().map(|joint| {
            let row = joint.coordinate(joint.link.poses(bodies));
            row.map_or(0.0, |row| row.rate(joint.link.twists(bodies)))
        });
        speeds.collect()
    }

    /// The problem that the next step will solve first, impacts aside. If its solution calls for further contacts
    /// or for substeps, the step solves again, and [`Step::solution`](crate::Step::solution) holds the last problem.
    ///
    /// Each free body has six unknowns: its velocity, then its angular velocity along its principal
    /// axes (the world's, if its three moments are equal). In a planar scene it has vx, vy and ωz.
    pub fn problem(&self) -> Result<Problem> {
        let (mut world, mut contacts) = (self.world.clone(), self.contacts.clone());
        let mut expected = world.twists();
        if let Some(mut pace) = self.pace.clone() {
            pace.find_grains(&world, &contacts);
            events::assign_roles(&world, &pace, &mut contacts, &pace.now);
            let longest = events::longest_substep(&world, &pace, &contacts);
            let length = divided::next_length(&world, &pace, &contacts, longest, world.interval);
            [_, expected] = substep::open(&mut world, &pace, self.time(), length);
            lead::foresee(&world, &self.detector, &pace, &mut contacts, &expected);
        }
        let problem = self.pose(&world, &contacts, &expected, &self.link_impulses)?.problem;
        let sites = Placement::new(&world, &contacts).sites(&world, &contacts);
        self.titled(problem, self.records.len() + 1).with_sites(sites).map_err(|error| self.failure(error))
    }

    /// Applies a force at a free body's centre of mass, in the world's frame, until it is set again.
    pub fn set_force(&mut self, body: usize, force: [f64; 3]) -> Result<()> {
        let force = linear("force", force, self.world.planar)?;
        self.load(body, |load| &mut load.force, force)
    }

    /// Applies a torque to a free body, in the world's frame, until it is set again.
    pub fn set_torque(&mut self, body: usize, torque: [f64; 3]) -> Result<()> {
        let torque = angular("torque", torque, self.world.planar)?;
        self.load(body, |load| &mut load.torque, torque)
    }

    /// Sets the speed of a motor, in radians per second.
    pub fn set_motor_speed(&mut self, joint: usize, speed: f64) -> Result<()> {
        require(speed.is_finite(), "speed", format_args!("must be a finite number, found {speed}"))?;
        non_negative("speed", speed.abs())?;
        let count = self.world.joints.len();
        require(joint < count, "joint", format_args!("there is no joint {joint}; the scene has {count}"))?;
        let motor = &mut self.world.joints[joint];
        require(motor.kind == JointKind::Motor, "joint", format_args!("joint {joint} is not a motor"))?;
        if std::mem::replace(&mut motor.speed, speed) != speed {
            self.pace.iter_mut().for_each(Pace::jolt);
        }
        Ok(())
    }

    /// Gives a free body a new velocity and angular velocity, as a blow would.
    pub fn set_velocity(
        &mut self,
        body: usize,
        velocity: [f64; 3],
        angular_velocity: [f64; 3],
    ) -> Result<()> {
        self.check_free(body)?;
        let velocity = linear("velocity", velocity, self.world.planar)?;
        let spin = angular("angular_velocity", angular_velocity, self.world.planar)?;
        let mut struck = Body { velocity, spin, spin_lead: Vector::ZERO, ..self.present()[body].clone() };
        struck.coast(self.world.lead());
        if let Some(pace) = &mut self.pace {
            pace.now[body] = struck.twist();
            pace.note_peaks(&self.world);
            pace.jolt();
        }
        self.world.bodies[body] = struck;
        let touching = self.contacts.iter_mut().filter(|contact| contact.bodies.contains(&(body as u32)));
        touching.for_each(|contact| contact.slipped = None);
        self.find_contacts()
    }

    fn check_free(&self, body: usize) -> Result<()> {
        let count = self.bodies().len();
        require(body < count, "body", format_args!("there is no body {body}; the scene has {count}"))?;
        let cause = format_args!("{} is fixed or prescribed", self.world.label(body));
        require(self.bodies()[body].is_free(), "body", cause)
    }

    fn load(&mut self, body: usize, part: fn(&mut Load) -> &mut Vector, value: Vector) -> Result<()> {
        self.check_free(body)?;
        if std::mem::replace(part(self.world.loads.entry(body).or_default()), value) != value {
            self.pace.iter_mut().for_each(Pace::settle);
        }
        Ok(())
    }
}
