//! Watches a run for the faults that it must warn of.

use serde::{Deserialize, Serialize};

use crate::body::{Body, RESOLVED_TURN, Twist};
use crate::collision::{Contact, TOUCHING};
use crate::contact_law::Meeting;
use crate::warning::{Warning, WarningKind};
use crate::world::World;

/// A deep overlap, as a share of the thinner body's half width.
const DEEP_OVERLAP: f64 = 0.1;
/// An open joint, as a share of its size or in radians.
const OPEN_JOINT: f64 = 0.02;
/// A gain of energy, as a share of the most that motion and springs have held.
const ENERGY_GAIN: f64 = 0.1;
/// Gains are ignored that would lift the bodies by this share of their size, or give them this many m/s.
const LEAST_LIFT: f64 = 0.01;
const LEAST_SPEED: f64 = 1e-3;
/// A second impact counts if it takes this share off the approach speed.
const LOST_SPEED: f64 = 0.05;
/// A spin is unsteady if it changes by this share of itself within half a step.
const UNSTEADY_SPIN: f64 = 0.05;
/// A spin axis swings if it turns by this many radians in a step.
const AXIS_SWING: f64 = 1e-3;
/// A suggested step is this share of the one at which the fault would just show.
const MARGIN: f64 = 0.5;

/// A fault of one step.
struct Fault {
    bodies: Vec<usize>,
    /// The share of the step at which it would just show.
    share: f64,
    /// What `describe` needs of it: a depth, an angle or an energy.
    amount: f64,
    describe: fn(&str, f64) -> String,
}

fn worst(faults: impl Iterator<Item = Fault>) -> Option<Fault> {
    faults.min_by(|a, b| a.share.total_cmp(&b.share))
}

fn ends(contact: &Contact) -> Vec<usize> {
    contact.bodies.map(|body| body as usize).into()
}

/// The largest of 1, 2 and 5 times a power of ten that is no larger.
fn round_down(value: f64) -> f64 {
    let exponent = value.max(f64::MIN_POSITIVE).log10().floor();
    let round = [5, 2, 1].into_iter().filter_map(|digit| format!("{digit}e{exponent}").parse().ok());
    round.into_iter().find(|&round: &f64| round <= value * (1.0 + 1e-9)).unwrap_or(value)
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Monitor {
    pub(crate) warnings: Vec<Warning>,
    /// The energy gained beyond what was supplied, since that was last nothing.
    surplus: f64,
    /// The most energy that motion and springs have held.
    peak: f64,
    #[serde(skip)]
    last_report: Option<(usize, WarningKind)>,
}

/// The energy that the scheme keeps, and the part of it in motion and springs. Velocities belong to the
/// middle of a step, so the positions are taken there too.
pub(crate) fn energy(world: &World) -> (f64, f64) {
    let ago = 0.5 * world.reach.step;
    let mut kinetic_and_elastic: f64 =
        world.springs.iter().map(|spring| spring.energy(&world.bodies, ago)).sum();
    let mut potential = 0.0;
    for body in world.free_bodies() {
        kinetic_and_elastic += body.kinetic_energy();
        potential -= body.mass() * world.reach.gravity.dot(body.pose.translation - body.velocity * ago);
    }
    (kinetic_and_elastic + potential, kinetic_and_elastic)
}

/// The work that a program's loads and cohesion do in a solved step.
pub(crate) fn applied_work(world: &World, contacts: &[Contact], solved: &[Twist]) -> f64 {
    let step = world.reach.step;
    let loads = world.loads.iter().map(|(&index, load)| {
        let (before, after) = (world.bodies[index].twist(), solved[index]);
        0.5 * step
            * (load.force.dot(before.velocity + after.velocity) + load.torque.dot(before.spin + after.spin))
    });
    let pulls = contacts.iter().filter(|_| !world.materials.are_plain);
    let pulls =
        pulls.map(|contact| (-contact.normal.dot(contact.impulse)).max(0.0) * contact.gap.max(0.0) / step);
    loads.chain(pulls).sum()
}

impl Monitor {
    fn report(&mut self, world: &World, step: usize, kind: WarningKind, fault: Option<Fault>) {
        let Some(Fault { mut bodies, share, amount, describe }) = fault else { return };
        let suggested = (step > 0).then(|| round_down(MARGIN * share.min(1.0) * world.interval));
        let is_repeated = self.last_report.replace((step, kind)) == Some((step, kind));
        if let Some(known) = self.warnings.iter_mut().find(|known| known.kind == kind) {
            known.steps += usize::from(!is_repeated);
            known.suggested_step = known.suggested_step.zip(suggested).map(|(old, new)| old.min(new));
            return;
        }
        bodies.sort_unstable();
        let names: Vec<String> = bodies.iter().map(|&body| world.label(body)).collect();
        bodies.retain(|&body| body + 1 < world.bodies.len());
        let cause = describe(&names.join(" and "), amount);
        self.warnings.push(Warning { kind, step, bodies, cause, steps: 1, suggested_step: suggested });
    }

    /// Looks at a solved step before the bodies move. `unposed` are contacts that it still lacked.
    pub(crate) fn check_step(
        &mut self,
        world: &World,
        step: usize,
        contacts: &[Contact],
        unposed: &[Contact],
        solved: &[Twist],
    ) {
        let bouncing = contacts
            .iter()
            .filter(|contact| world.materials.can_bounce && (contact.is_loaded() || contact.is_confined));
        let unresolved = unposed.iter().map(|contact| Fault {
            bodies: ends(contact),
            share: Meeting::new(world, contact).size()
                / (world.reach.step * contact.velocity(solved).length()),
            amount: 0.0,
            describe: |bodies, _| {
                format!("the step is too long for its impacts, and misses that of {bodies}")
            },
        });
        let impacts = bouncing.filter_map(|contact| impact_fault(world, contact)).chain(unresolved);
        self.report(world, step, WarningKind::Impact, worst(impacts));
        self.report(world, step, WarningKind::Spin, spin_fault(world, contacts, solved));
    }

    /// Looks for a body that an unconverged solve lets pass through another, and so leaves no overlap.
    pub(crate) fn check_violation(
        &mut self,
        world: &World,
        step: usize,
        contacts: &[Contact],
        solved: &[Twist],
        violation: f64,
    ) {
        if violation * world.reach.step <= world.thinnest {
            return;
        }
        let passages = contacts.iter().map(|contact| {
            let depth = -contact.gap - world.reach.step * contact.normal.dot(contact.velocity(solved));
            Fault {
                bodies: ends(contact),
                share: Meeting::new(world, contact).size() / depth.max(0.0),
                amount: depth,
                describe: |bodies, depth| {
                    format!("the solve lets {bodies} pass {depth:.1e} m into each other")
                },
            }
        });
        self.report(world, step, WarningKind::Overlap, worst(passages).filter(|fault| fault.share < 1.0));
    }

    /// Tells of a step that ran out of substeps, and of the body whose error was the last to be too large.
    pub(crate) fn miss_accuracy(&mut self, world: &World, step: usize, body: usize, share: f64) {
        let describe = |body: &str, accuracy| {
            format!(
                "the accuracy of {accuracy:e} is not met: {body} needs more substeps than a step may take"
            )
        };
        let fault = Fault { bodies: vec![body], share, amount: world.accuracy, describe };
        self.report(world, step, WarningKind::Accuracy, Some(fault));
    }

    /// Looks at the state after a step; step 0 is the start.
    pub(crate) fn check_state(&mut self, world: &World, step: usize, contacts: &[Contact]) {
        let overlaps =
            contacts.iter().filter(|contact| -contact.gap > DEEP_OVERLAP * world.thinnest).map(|contact| {
                Fault {
                    bodies: ends(contact),
                    share: DEEP_OVERLAP * Meeting::new(world, contact).size() / -contact.gap,
                    amount: -contact.gap,
                    describe: |bodies, depth| format!("{bodies} overlap by {depth:.1e} m"),
                }
            });
        self.report(world, step, WarningKind::Overlap, worst(overlaps).filter(|fault| fault.share < 1.0));

        let openings = world.joints.iter().flat_map(|joint| {
            joint.errors(&world.bodies, world.planar).filter_map(|(error, is_angle)| {
                let allowed = OPEN_JOINT * if is_angle { 1.0 } else { joint.link.size };
                (error > allowed).then(|| Fault {
                    bodies: joint.link.bodies.into(),
                    share: (allowed / error).sqrt(),
                    amount: error,
                    describe: match is_angle {
                        true => |bodies, error| format!("the joint of {bodies} is off by {error:.1e} rad"),
                        false => |bodies, error| format!("the joint of {bodies} opens by {error:.1e} m"),
                    },
                })
            })
        });
        self.report(world, step, WarningKind::Joint, worst(openings));
    }

    /// Looks at the [`energy`] `before` a step and now, given the work that was `supplied`.
    pub(crate) fn check_energy(&mut self, world: &World, step: usize, before: (f64, f64), supplied: f64) {
        let (total, kinetic_and_elastic) = energy(world);
        let rounding = 1e-12 * total.abs();
        self.surplus = (self.surplus + total - before.0 - supplied - rounding).max(0.0);
        self.peak = self.peak.max(before.1).max(kinetic_and_elastic);
        if self.surplus <= ENERGY_GAIN * self.peak {
            return;
        }
        let gravity = world.reach.gravity.length();
        let least_speed = LEAST_SPEED.max(gravity * world.reach.step);
        let least =
            |body: &Body| body.mass() * (gravity * LEAST_LIFT * body.size_with(body) + least_speed.powi(2));
        let allowed = ENERGY_GAIN * self.peak + world.free_bodies().map(least).sum::<f64>();
        if self.surplus > allowed {
            let liveliest = (0..world.bodies.len()).max_by(|&a, &b| {
                world.bodies[a].kinetic_energy().total_cmp(&world.bodies[b].kinetic_energy())
            });
            let fault = Fault {
                bodies: liveliest.into_iter().collect(),
                share: allowed / self.surplus,
                amount: self.surplus,
                describe: |body, gain| {
                    format!(
                        "the bodies have gained {gain:.1e} J that nothing supplied, and {body} has the most"
                    )
                },
            };
            self.report(world, step, WarningKind::Energy, Some(fault));
            self.surplus = 0.0;
        }
    }
}

/// Newton's law acts at the start of a step, on the approach speed then. So a bounce can come far too
/// early, and a body that is hit within the step cannot bounce off a third one.
fn impact_fault(world: &World, contact: &Contact) -> Option<Fault> {
    let meeting = Meeting::new(world, contact);
    let (gap, size, step) = (contact.gap, meeting.size(), world.reach.step);
    if contact.is_confined {
        return Some(Fault {
            bodies: ends(contact),
            share: size / (meeting.velocity().length() * step),
            amount: 0.0,
            describe: |bodies, _| {
                format!("the step is too long for its impacts: {bodies} have no room to bounce")
            },
        });
    }
    if meeting.coefficients.restitution == 0.0 || gap <= TOUCHING * size {
        return None;
    }
    let approach = -contact.normal.dot(meeting.velocity());
    if meeting.rebound().is_some() {
        return (gap > size).then(|| Fault {
            bodies: ends(contact),
            share: size / (approach * step),
            amount: gap,
            describe: |bodies, gap| {
                format!(
                    "the step is too long for the impact of {bodies}, which bounce while {gap:.1e} m apart"
                )
            },
        });
    }
    let lost = contact.normal.dot(contact.impulse) * meeting.mobility();
    let speed = gap / step + lost;
    let was_hit = gap / step - approach > meeting.resting_speed();
    (was_hit && lost > meeting.resting_speed().max(LOST_SPEED * speed)).then(|| Fault {
        bodies: ends(contact),
        share: gap / (speed * step),
        amount: 0.0,
        describe: |bodies, _| {
            format!(
                "the step is too long for its impacts: {bodies} meet after another hit, and do not bounce"
            )
        },
    })
}

/// Gaps and joints follow a turning body along its tangent. In free flight any spin is right.
fn spin_fault(world: &World, contacts: &[Contact], solved: &[Twist]) -> Option<Fault> {
    let step = world.reach.step;
    let describe: fn(&str, f64) -> String =
        |bodies, turn| format!("the step is too long for a spin of {turn:.2} rad a step, at {bodies}");
    let visible = |(body, twist): (&Body, &Twist)| match body.kind.is_ball {
        true => 0.0,
        false => step * body.visible_spin(body.spin).length().max(body.visible_spin(twist.spin).length()),
    };
    let turns: Vec<f64> = world.bodies.iter().zip(solved).map(visible).collect();
    let contacts = if turns.iter().any(|&turn| turn > 0.0) { contacts } else { &[] };
    let sides = contacts.iter().flat_map(|contact| contact.bodies.map(|body| (contact, body as usize)));
    let at_contacts = sides.filter_map(|(contact, index)| {
        let (turn, radius) = (turns[index], world.bodies[index].radius());
        // A point at the radius r leaves its tangent by rθ²/2.
        let allowed = RESOLVED_TURN.min((2.0 * Meeting::new(world, contact).size() / radius).sqrt());
        let is_near = contact.gap < turn * radius || contact.is_loaded();
        (turn > allowed && is_near).then(|| Fault {
            bodies: ends(contact),
            share: allowed / turn,
            amount: turn,
            describe,
        })
    });
    let jointed = world.bodies.iter().enumerate().filter(|(_, body)| body.is_jointed && body.is_free());
    let at_joints = jointed.filter_map(|(index, body)| {
        let (spin, turn) = (body.to_principal(body.spin), step * body.spin.length());
        let is_unsteady = || body.free_spin(step).distance(spin) > UNSTEADY_SPIN * spin.length();
        let swings = body.spin.cross(solved[index].spin).length() > AXIS_SWING * spin.length_squared();
        (turn > RESOLVED_TURN && !body.kind.isotropic && (is_unsteady() || swings)).then(|| Fault {
            bodies: vec![index],
            share: RESOLVED_TURN / turn,
            amount: turn,
            describe,
        })
    });
    worst(at_contacts.chain(at_joints))
}
