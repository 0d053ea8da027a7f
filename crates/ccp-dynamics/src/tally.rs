//! Adds up the solves of one step into its row of the series.

use crate::collision::Contact;
use crate::linkage::LinkImpulses;
use crate::math::Vector;
use crate::record::Record;
use crate::stage::Stage;
use crate::world::World;

/// The impulses on the bodies that are not free.
#[derive(Debug, Clone)]
struct Sums {
    container: Vector,
    /// On each of the world's gauges, with the moment about its position.
    gauges: Vec<[Vector; 2]>,
}

#[derive(Debug, Clone)]
pub(crate) struct Tally {
    pub(crate) record: Record,
    /// Of the solves in which time passes, each weighted by its share of a step, and the sum of those weights.
    lasting: Sums,
    weight: f64,
    of_impacts: Sums,
}

impl Tally {
    pub(crate) fn new(world: &World) -> Self {
        let zero = Sums { container: Vector::ZERO, gauges: vec![[Vector::ZERO; 2]; world.gauges.len()] };
        let record = Record { converged: true, ..Record::default() };
        Self { record, lasting: zero.clone(), weight: 0.0, of_impacts: zero }
    }

    /// Adds the impulses that the contacts and the links got from the solve at hand.
    pub(crate) fn add(&mut self, world: &World, contacts: &[Contact], links: &LinkImpulses) {
        let weight = world.impulse_scale();
        let sums = if world.stage == Stage::Impact { &mut self.of_impacts } else { &mut self.lasting };
        self.weight += if world.stage == Stage::Impact { 0.0 } else { weight };
        let mut push = |body: usize, wrench: &dyn Fn() -> [Vector; 2]| {
            if let Ok(gauge) = world.gauges.binary_search(&body) {
                sums.gauges[gauge].iter_mut().zip(wrench()).for_each(|(sum, part)| *sum += part * weight);
            }
        };
        for contact in contacts {
            let (side, sign) = match contact.ends().map(|body| world.first_dof[body]) {
                [None, _] => (0, -1.0),
                [_, None] => (1, 1.0),
                _ => continue,
            };
            let impulse = contact.impulse * sign;
            sums.container += impulse * weight;
            push(contact.ends()[side], &|| {
                [impulse, contact.arms[side].cross(impulse) + contact.moment * sign]
            });
        }
        let (of_joints, of_springs) = links.split_at(world.joints.len());
        for side in 0..2 {
            for (joint, impulses) in world.joints.iter().zip(of_joints) {
                push(joint.link.bodies[side], &|| joint.wrench(&world.bodies, world.planar, impulses, side));
            }
            for (spring, impulses) in world.springs.iter().zip(of_springs) {
                let wrench = || spring.row(&world.bodies).wrench(side).map(|part| part * impulses[0]);
                push(spring.link.bodies[side], &wrench);
            }
        }
    }

    /// The step's row, and the mean force and torque on each gauge.
    pub(crate) fn finish(mut self, world: &World) -> (Record, impl Iterator<Item = f64>) {
        let (weight, interval) = (self.weight, world.interval);
        let mean = move |lasting: Vector, of_impacts: Vector| (lasting / weight + of_impacts) / interval;
        self.record.container_force = mean(self.lasting.container, self.of_impacts.container).into();
        let parts =
            self.lasting.gauges.into_iter().flatten().zip(self.of_impacts.gauges.into_iter().flatten());
        (self.record, parts.flat_map(move |(lasting, of_impacts)| mean(lasting, of_impacts).to_array()))
    }
}
