//! A simulation's whole state as JSON, from which it goes on to the same result.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::collision::Contact;
use crate::error::{Error, Result, require};
use crate::joint::Role;
use crate::json::Whole;
use crate::linkage::LinkImpulses;
use crate::math::{Pose, Rotation, SLACK, Vector};
use crate::monitor::Monitor;
use crate::pace::Pace;
use crate::spec::{JointKind, SceneSpec};
use crate::{Body, Record, Scene, Simulation, json};

const FORMAT: &str = "ccp-checkpoint";
const VERSION: u64 = 3;

/// Centre of mass, principal axes as a quaternion (x, y, z, w), velocity and angular velocity.
type BodyState = ([f64; 3], [f64; 4], [f64; 3], [f64; 3]);
/// The two colliders, the arm from the second body's centre, and the impulse on that body.
type ContactState = ([u32; 2], [f64; 3], [f64; 3]);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Checkpoint {
    format: String,
    version: Whole,
    scene: SceneSpec,
    /// The free bodies, in order.
    bodies: Vec<BodyState>,
    contacts: Vec<ContactState>,
    /// A row for each step so far; null stands for a number that is not finite.
    series: Vec<Vec<Option<f64>>>,
    /// Version 1 only: the joints' rows, then the springs'.
    #[serde(default, skip_serializing)]
    bilateral_impulses: Vec<f64>,
    /// From version 2.
    #[serde(default)]
    more: Option<More>,
    /// From version 3: the series' forces on named bodies, and the state of the control of the error.
    #[serde(default)]
    forces: Vec<Option<f64>>,
    #[serde(default)]
    pace: Option<Pace>,
    /// An earlier version began the run, under its own defaults.
    #[serde(default)]
    has_former_defaults: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct More {
    link_impulses: LinkImpulses,
    /// Each joint's angle, the angle that is due, and its speed.
    joints: Vec<[f64; 3]>,
    /// Of each jointed free body.
    spin_leads: Vec<[f64; 3]>,
    /// Each contact's moment and whether it slipped; none if no material needs either.
    grips: Vec<([f64; 3], Option<bool>)>,
    /// A body, its force and its torque.
    loads: Vec<(usize, [f64; 3], [f64; 3])>,
    monitor: Monitor,
}

fn check_length(field: &str, found: usize, needed: usize) -> Result<()> {
    require(found == needed, field, format_args!("has {found} entries, but the scene needs {needed}"))
}

fn has_lead(body: &Body) -> bool {
    body.is_free() && body.is_jointed
}

impl Simulation {
    /// The scene, the state and the series so far, as a versioned JSON document.
    pub fn checkpoint(&self) -> String {
        let world = &self.world;
        let state = |body: &Body| {
            (body.position(), body.pose.rotation.to_array(), body.velocity(), body.angular_velocity())
        };
        let loaded = self.contacts.iter().filter(|contact| contact.is_loaded());
        let gripping = loaded.clone().filter(|_| self.has_grips());
        let more = More {
            link_impulses: self.link_impulses.clone(),
            joints: world.joints.iter().map(|joint| [joint.angle, joint.due, joint.speed]).collect(),
            spin_leads: world
                .bodies
                .iter()
                .filter(|body| has_lead(body))
                .map(|body| body.spin_lead.into())
                .collect(),
            grips: gripping.map(|contact| (contact.moment.into(), contact.slipped)).collect(),
            loads: world
                .loads
                .iter()
                .map(|(&body, load)| (body, load.force.into(), load.torque.into()))
                .collect(),
            monitor: self.monitor.clone(),
        };
        let checkpoint = Checkpoint {
            format: FORMAT.into(),
            version: Whole(VERSION),
            scene: self.scene().spec.clone(),
            bodies: world.free_bodies().map(state).collect(),
            contacts: loaded
                .map(|contact| (contact.key, contact.arms[1].into(), contact.impulse.into()))
                .collect(),
            series: self
                .records
                .iter()
                .map(|record| record.values().into_iter().map(Some).collect())
                .collect(),
            bilateral_impulses: Vec::new(),
            more: Some(more),
            forces: self.gauged.iter().copied().map(Some).collect(),
            pace: self.pace.clone(),
            has_former_defaults: self.has_former_defaults,
        };
        json::compact(&checkpoint) + "\n"
    }

    /// Goes on from a file that holds a [`checkpoint`](Self::checkpoint).
    pub fn resume(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        json::read_text(path)
            .and_then(|text| Self::from_checkpoint(&text))
            .map_err(|error| error.from(path.display()))
    }

    /// Goes on from the text of a [`checkpoint`](Self::checkpoint).
    pub fn from_checkpoint(text: &str) -> Result<Self> {
        let saved: Checkpoint = json::parse(text, FORMAT, VERSION)?;
        let (is_first_version, is_former) = (saved.version.0 == 1, saved.version.0 < 3);
        let spec = if is_former { saved.scene.with_former_defaults() } else { saved.scene };
        let scene = Scene::checked(spec).map_err(|error| error.inside("scene"))?;
        let mut simulation = Self::new(&scene)?;
        simulation.has_former_defaults = is_former || saved.has_former_defaults;
        simulation.restore_bodies(saved.bodies)?;
        for (index, row) in saved.series.into_iter().enumerate() {
            let mut row: Vec<f64> = row.into_iter().map(|value| value.unwrap_or(f64::INFINITY)).collect();
            // Version 1 solved each step once.
            row.extend(is_first_version.then_some(1.0));
            // Up to version 2, no step was divided.
            row.extend(is_former.then_some([1.0, 0.0, 0.0]).into_iter().flatten());
            let row =
                row.try_into().map_err(|_| Error::new(format!("series[{index}]"), "has the wrong length"))?;
            simulation.records.push(Record::from_values(&row));
        }
        let forces = simulation.records.len() * simulation.force_columns().len();
        let known = if is_former { vec![None; forces] } else { saved.forces };
        check_length("forces", known.len(), forces)?;
        simulation.gauged = known.into_iter().map(|force| force.unwrap_or(f64::NAN)).collect();
        let (time, step) = (simulation.time() + simulation.world.lead(), scene.step());
        simulation.world.bodies.iter_mut().for_each(|body| body.follow(time, step));

        require(saved.contacts.is_sorted_by_key(|contact| contact.0), "contacts", "are out of order")?;
        let restore = |(key, arm, impulse): ContactState| Contact {
            key,
            arms: [arm.into(); 2],
            impulse: impulse.into(),
            ..Contact::default()
        };
        simulation.contacts = saved.contacts.into_iter().map(restore).collect();
        match saved.more {
            Some(more) => simulation.restore_more(more).map_err(|error| error.inside("more"))?,
            None if is_first_version => simulation.restore_first_version(&saved.bilateral_impulses)?,
            None => return Err(Error::new("more", "is missing")),
        }
        simulation.restore_pace(saved.pace)?;
        simulation.find_contacts()?;
        Ok(simulation)
    }

    fn restore_pace(&mut self, pace: Option<Pace>) -> Result<()> {
        let cause = "must be there unless the accuracy is 0, and only then";
        require(pace.is_some() == self.pace.is_some(), "pace", cause)?;
        if let Some(pace) = &pace {
            for length in [pace.now.len(), pace.trend.len(), pace.peaks.len()] {
                check_length("pace", length, self.world.bodies.len())?;
            }
            let times = [pace.length.proposal, pace.horizon, pace.owed];
            let fit = times.iter().all(|time| (0.0..=self.world.interval).contains(time));
            require(
                fit && pace.length.proposal.min(pace.horizon) > 0.0,
                "pace",
                "has a substep that no step can have",
            )?;
        }
        self.pace = pace;
        Ok(())
    }

    fn has_grips(&self) -> bool {
        self.world.materials.can_stick || !self.world.materials.are_plain
    }

    fn restore_bodies(&mut self, states: Vec<BodyState>) -> Result<()> {
        check_length("bodies", states.len(), self.world.free_bodies().count())?;
        let bodies = self.world.bodies.iter_mut().filter(|body| body.is_free());
        for (index, (body, (position, rotation, velocity, spin))) in bodies.zip(states).enumerate() {
            body.pose = Pose::from_parts(position.into(), Rotation::from_array(rotation));
            (body.velocity, body.spin) = (velocity.into(), spin.into());
            let is_unit = (body.pose.rotation.length() - 1.0).abs() < SLACK;
            require(is_unit, &format!("bodies[{index}]"), "its quaternion does not have length 1")?;
        }
        Ok(())
    }

    fn restore_more(&mut self, more: More) -> Result<()> {
        check_length("link_impulses", more.link_impulses.len(), self.link_impulses.len())?;
        check_length("joints", more.joints.len(), self.world.joints.len())?;
        check_length("grips", more.grips.len(), if self.has_grips() { self.contacts.len() } else { 0 })?;
        let jointed: Vec<_> = self.world.bodies.iter_mut().filter(|body| has_lead(body)).collect();
        check_length("spin_leads", more.spin_leads.len(), jointed.len())?;
        jointed.into_iter().zip(more.spin_leads).for_each(|(body, lead)| body.spin_lead = lead.into());
        for (joint, state) in self.world.joints.iter_mut().zip(more.joints) {
            [joint.angle, joint.due, joint.speed] = state;
        }
        for (contact, (moment, slipped)) in self.contacts.iter_mut().zip(more.grips) {
            (contact.moment, contact.slipped) = (Vector::from(moment), slipped);
        }
        for (body, force, torque) in more.loads {
            let loaded = self.set_force(body, force).and_then(|()| self.set_torque(body, torque));
            loaded.map_err(|error| error.inside("loads"))?;
        }
        let mut named = more.monitor.warnings.iter().flat_map(|warning| warning.bodies());
        require(
            named.all(|&body| body < self.bodies().len()),
            "monitor",
            "names a body that the scene lacks",
        )?;
        (self.link_impulses, self.monitor) = (more.link_impulses, more.monitor);
        Ok(())
    }

    /// Version 1 had only bilateral rows, and motors of one speed.
    fn restore_first_version(&mut self, impulses: &[f64]) -> Result<()> {
        let (time, world) = (self.time(), &mut self.world);
        let mut places = Vec::new();
        for (index, joint) in world.joints.iter_mut().enumerate() {
            let poses = joint.link.poses(&world.bodies);
            if joint.kind == JointKind::Motor {
                (joint.angle, joint.due) = (joint.speed * time, joint.speed * time);
            }
            let rows = joint.rows(poses, world.planar).into_iter();
            places.extend(
                rows.filter(|row| matches!(row.role, Role::Lock | Role::Motor)).map(|row| (index, row.slot)),
            );
        }
        places.extend((world.joints.len()..self.link_impulses.len()).map(|spring| (spring, 0)));
        check_length("bilateral_impulses", impulses.len(), places.len())?;
        places
            .into_iter()
            .zip(impulses)
            .for_each(|((link, slot), &size)| self.link_impulses[link][slot] = size);
        Ok(())
    }
}
