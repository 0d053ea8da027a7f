//! Finds the contacts that a step needs: before it is solved, and again for the solved motion.

mod aim;
mod broad;
mod contact;
mod convex;
mod distance;
mod narrow;
mod pair;
#[cfg(test)]
mod tests;
mod travel;

use self::broad::{Ball, Neighbours};
pub(crate) use self::contact::{Contact, Role, carry_impulses};
pub(crate) use self::narrow::TOUCHING;
use self::narrow::Wall;
use self::pair::{Collider, Lister, same_point};
pub(crate) use self::travel::Reach;
use self::travel::Travel;
use crate::body::{Body, Twist};
use crate::error::{Error, Result};
use crate::geometry::{Geometry, Part};
use crate::limits::MOST_CONTACTS;
use crate::math::Vector;

/// The overlap of two free bodies that a step on a budget accepts, as a share of the thinner one's half width.
const COARSE: f64 = 0.02;
/// The widest gap of a contact that was closed a moment ago, as such a share.
const NEAR: f64 = 0.5;

/// The overlap from which a contact counts as missed.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Depth {
    /// More than a touch.
    Fine,
    /// Between free bodies, more than the error of a solve on a budget.
    Coarse,
    /// The thinner body's whole width, where open contacts are not posed at all.
    Through,
}

#[derive(Debug)]
pub(crate) struct Detector {
    /// The walls, then the solids.
    colliders: Vec<Collider>,
    walls: usize,
    /// Pairs of jointed bodies, sorted.
    excluded: Vec<[u32; 2]>,
    planar: bool,
    neighbours: Neighbours,
    pub(crate) outlook: Outlook,
}

/// What the last detection counted on.
#[derive(Debug, Clone, Default)]
pub(crate) struct Outlook {
    /// The travels that it allowed for.
    planned: Vec<Travel>,
    /// The pairs that it left out although they are within reach, sorted.
    left_out: Vec<[u32; 2]>,
}

impl Detector {
    pub(crate) fn new(bodies: &[Body], excluded: &[[usize; 2]], planar: bool) -> Self {
        let colliders = bodies.iter().enumerate().flat_map(|(index, body)| {
            body.kind.parts.iter().enumerate().map(move |(part, Part { geometry, .. })| Collider {
                number: 0,
                body: index as u32,
                part: part as u32,
                is_free: body.is_free(),
                is_sphere: matches!(geometry, Geometry::Sphere { .. }),
                is_ball: body.kind.is_ball,
                bound: geometry.bound(),
            })
        });
        let (walls, solids): (Vec<_>, Vec<_>) =
            colliders.partition(|own| own.part(bodies).geometry.is_wall());
        let numbered = walls.iter().chain(&solids).zip(0..).map(|(&own, number)| Collider { number, ..own });
        let mut excluded: Vec<_> =
            excluded.iter().map(|&[a, b]| [a.min(b) as u32, a.max(b) as u32]).collect();
        excluded.sort_unstable();
        Self {
            colliders: numbered.collect(),
            walls: walls.len(),
            excluded,
            planar,
            neighbours: Neighbours::default(),
            outlook: Outlook::default(),
        }
    }

    /// Lists the contacts, without impulses. They depend on the bodies alone, not on earlier calls.
    pub(crate) fn detect(
        &mut self,
        bodies: &[Body],
        reach: Reach,
        contacts: &mut Vec<Contact>,
    ) -> Result<()> {
        let travels: Vec<Travel> = bodies.iter().map(|body| Travel::unhindered(body, reach)).collect();
        let (twists, mut cornered): (Vec<Twist>, _) = (bodies.iter().map(Body::twist).collect(), Vec::new());
        contacts.clear();
        let mut lister = self.lister(bodies, &twists, reach, contacts);
        lister.cornered = Some(&mut cornered);
        self.search(lister, &travels, reach.envelope, |_| true)?;
        self.outlook = Outlook { planned: travels, left_out: cornered };
        Ok(())
    }

    /// The contacts of these pairs as the bodies stand, whatever their motion.
    pub(crate) fn touches(&self, bodies: &[Body], keys: &[[u32; 2]]) -> Vec<Contact> {
        let (still, mut contacts) = (vec![Twist::default(); bodies.len()], Vec::new());
        let reach = Reach { envelope: 0.0, step: 0.0, gravity: Vector::ZERO };
        let mut lister = self.lister(bodies, &still, reach, &mut contacts);
        for pair @ [first, second] in keys.iter().map(|key| key.map(|own| &self.colliders[own as usize])) {
            let solids = pair.map(|collider| collider.solid(bodies));
            let centres = solids.map(|solid| solid.pose.translation);
            let within = NEAR * bodies[first.body as usize].size_with(&bodies[second.body as usize]);
            if let Some(wall) = Wall::new(solids[0].geometry, solids[0].pose) {
                let bounding = wall.touch(centres[1], second.bound, within);
                bounding.into_iter().for_each(|bounding| lister.on_wall(pair, &wall, bounding, within));
            } else if first.is_sphere && second.is_sphere {
                lister.spheres(pair, centres);
            } else {
                lister.solids(pair, within);
            }
        }
        contacts
    }

    /// Whether a pair keeps its normal while neither body turns.
    pub(crate) fn is_flat(&self, bodies: &[Body], key: [u32; 2]) -> bool {
        matches!(
            key.map(|number| &self.colliders[number as usize].part(bodies).geometry),
            [Geometry::Plane { .. }, _] | [Geometry::Polytope(_), Geometry::Polytope(_)]
        )
    }

    /// Takes these pairs out of the contacts, and has [`missed`](Self::missed) watch them instead.
    /// Nothing passes a plane, so planes keep theirs.
    pub(crate) fn leave_out(
        &mut self,
        bodies: &[Body],
        mut pairs: Vec<[u32; 2]>,
        contacts: &mut Vec<Contact>,
    ) {
        let wall = |key: &[u32; 2]| &self.colliders[key[0] as usize].part(bodies).geometry;
        pairs.retain(|key| !matches!(wall(key), Geometry::Plane { .. }));
        if !pairs.is_empty() {
            contacts.retain(|contact| pairs.binary_search(&contact.key).is_err());
            self.outlook.left_out.append(&mut pairs);
            self.outlook.left_out.sort_unstable();
        }
    }

    /// The contacts that `posed` lacks, and without which the `solved` motion would overlap two bodies.
    pub(crate) fn missed(
        &mut self,
        bodies: &[Body],
        reach: Reach,
        solved: &[Twist],
        posed: &[Contact],
        depth: Depth,
    ) -> Result<Vec<Contact>> {
        let travels: Vec<Travel> =
            bodies.iter().zip(solved).map(|(body, &twist)| Travel::new(body, twist, reach.step)).collect();
        let strays = |((travel, planned), body): ((&Travel, &Travel), &Body)| match depth {
            Depth::Through => travel.most() > 0.5 * body.size_with(body),
            _ => travel.beyond(planned) > 0.5 * reach.envelope,
        };
        let strayed: Vec<bool> = travels.iter().zip(&self.outlook.planned).zip(bodies).map(strays).collect();
        let mut found = Vec::new();
        if self.outlook.left_out.is_empty() && !strayed.contains(&true) {
            return Ok(found);
        }
        let left_out = self.outlook.left_out.clone();
        let is_in_doubt = |pair: [&Collider; 2]| {
            pair.iter().any(|collider| strayed[collider.body as usize])
                || left_out.binary_search(&pair.map(|collider| collider.number)).is_ok()
        };
        self.search(self.lister(bodies, solved, reach, &mut found), &travels, 0.0, is_in_doubt)?;

        let overlaps = |contact: &Contact| {
            let [a, b] = contact.bodies.map(|body| body as usize);
            let parting = contact.normal.dot(solved[b].at(contact.arms[1]) - solved[a].at(contact.arms[0]));
            let size = bodies[a].size_with(&bodies[b]);
            let tolerated = match depth {
                Depth::Through => 2.0 * size,
                Depth::Coarse
                    if bodies[a].is_free()
                        && bodies[b].is_free()
                        && left_out.binary_search(&contact.key).is_err() =>
                {
                    COARSE * size
                }
                _ => TOUCHING * size,
            };
            contact.gap + reach.step * parting < -tolerated
        };
        let mut missed = Vec::new();
        for points in found.chunk_by(|a, b| a.key == b.key).filter(|points| points.iter().any(overlaps)) {
            let key = points[0].key;
            let pair = key.map(|number| &self.colliders[number as usize]);
            let later = &posed[posed.partition_point(|contact| contact.key < key)..];
            let known = later.iter().take_while(|contact| contact.key == key);
            // One plane holds a sphere off a convex solid, wherever it was aimed.
            let has_sphere = pair.iter().any(|collider| collider.is_sphere);
            let is_new = |new: &&Contact| {
                !known.clone().any(|old| has_sphere || old.arms[1].distance(new.arms[1]) <= same_point(pair))
            };
            if points.iter().filter(is_new).any(overlaps) {
                missed.extend(points.iter().filter(is_new));
            }
        }
        Ok(missed)
    }

    fn lister<'a>(
        &self,
        bodies: &'a [Body],
        twists: &'a [Twist],
        reach: Reach,
        contacts: &'a mut Vec<Contact>,
    ) -> Lister<'a> {
        let (step, planar, clipper) = (reach.step, self.planar, Default::default());
        Lister { bodies, twists, step, planar, contacts, cornered: None, clipper, touches: Vec::new() }
    }

    /// Lists the `wanted` pairs whose gap is within the envelope and their travels, in the order of their keys.
    fn search(
        &mut self,
        mut lister: Lister,
        travels: &[Travel],
        envelope: f64,
        wanted: impl Fn([&Collider; 2]) -> bool,
    ) -> Result<()> {
        let (bodies, (walls, solids)) = (lister.bodies, self.colliders.split_at(self.walls));
        let ball = |solid: &Collider| {
            let pose = &bodies[solid.body as usize].pose;
            let centre =
                if solid.is_ball { pose.translation } else { *pose * solid.part(bodies).pose.translation };
            Ball { centre, radius: solid.bound + 0.5 * envelope + travels[solid.body as usize].most() }
        };
        let balls: Vec<Ball> = solids.iter().map(ball).collect();
        let apart = |[a, b]: [&Collider; 2]| {
            a.body == b.body || self.excluded.binary_search(&[a.body.min(b.body), a.body.max(b.body)]).is_ok()
        };

        for collider in walls {
            let (body, placed) = (&bodies[collider.body as usize], collider.solid(bodies));
            let Some(wall) = Wall::new(placed.geometry, placed.pose) else { continue };
            let is_still = body.velocity.length_squared() + body.spin.length_squared() == 0.0;
            for (solid, ball) in solids.iter().zip(&balls).filter(|(solid, _)| solid.is_free) {
                let speed = if is_still {
                    0.0
                } else {
                    body.velocity_at(ball.centre - body.pose.translation).length()
                };
                let within = envelope + speed * lister.step + travels[solid.body as usize].most();
                let Some(bounding) = wall.touch(ball.centre, solid.bound, within) else { continue };
                if wanted([collider, solid]) && !apart([collider, solid]) {
                    lister.on_wall([collider, solid], &wall, bounding, within);
                    check_count(lister.contacts)?;
                }
            }
        }

        let pairs = self.neighbours.update(&balls).map_err(|_| {
            Error::new("step", "too many bodies can meet within one step; shorten it, or the envelope")
        })?;
        for &[a, b] in pairs {
            let pair @ [first, second] = [a, b].map(|at| &solids[at as usize]);
            let [near, far] = [a, b].map(|at| &balls[at as usize]);
            let distance_squared = far.centre.distance_squared(near.centre);
            if distance_squared > (near.radius + far.radius).powi(2) || !wanted(pair) {
                continue;
            }
            let within = envelope + travels[first.body as usize].closing(&travels[second.body as usize]);
            if distance_squared > (first.bound + second.bound + within).powi(2)
                || !(first.is_free || second.is_free)
                || apart(pair)
            {
                continue;
            }
            if first.is_sphere && second.is_sphere {
                lister.spheres(pair, [near.centre, far.centre]);
            } else {
                lister.solids(pair, within);
            }
            check_count(lister.contacts)?;
        }
        Ok(())
    }
}

#[inline]
fn check_count(contacts: &[Contact]) -> Result<()> {
    match contacts.len() {
        ..=MOST_CONTACTS => Ok(()),
        _ => Err(Error::new(
            "bodies",
            format!("a step has at most {MOST_CONTACTS} contacts, but these make more"),
        )),
    }
}
