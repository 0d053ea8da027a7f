//! The rows that joints and springs add to a step.

use std::collections::BTreeMap;

use ccp_core::Law;

use crate::body::Twist;
use crate::collision::TOUCHING;
use crate::joint::{Joint, JointRow, Role, SLOTS};
use crate::link::{Link, Row};
use crate::math::Vector;
use crate::redundancy::{self, Candidate};
use crate::spec::{JointKind, Level};
use crate::spring::Spring;
use crate::stage::Stage;
use crate::stiffness::{LateralRow, LoadedLink, Stiffening, lateral_rows, stiffening};
use crate::world::World;

/// A step is solved again if it would open a joint by this share of its size, unforeseen.
const UNFORESEEN_OPENING: f64 = 1e-3;
/// Of rows that imply each other, those stay that were in use, so that the choice is steady. Motors give way, so that
/// one that a loop forbids falls behind and tears no joint.
const RANK_IN_USE: f64 = 9.0;
const RANK_OF_MOTORS: f64 = 0.01;

/// The impulses of each joint, then of each spring.
pub(crate) type LinkImpulses = Vec<[f64; SLOTS]>;

/// One row of a joint or a spring.
pub(crate) struct Single {
    pub(crate) bodies: [usize; 2],
    pub(crate) row: Row,
    /// Its entry of b, a motor's `drive` included.
    pub(crate) offset: f64,
    pub(crate) drive: f64,
    pub(crate) law: Law,
    pub(crate) compliance: f64,
    /// The part of its impulse that is known before the solve, and goes into k.
    pub(crate) known: f64,
    /// Its place in [`LinkImpulses`].
    pub(crate) place: (usize, usize),
}

impl Single {
    fn bilateral(link: &Link, row: Row, offset: f64, place: (usize, usize)) -> Self {
        Self {
            bodies: link.bodies,
            row,
            offset,
            drive: 0.0,
            law: Law::bilateral(),
            compliance: 0.0,
            known: 0.0,
            place,
        }
    }
}

pub(crate) struct Linkage {
    /// The limits come first, which keeps the cones plain.
    pub(crate) singles: Vec<Single>,
    pub(crate) stiffening: BTreeMap<usize, Stiffening>,
    /// The known impulses on each body, and their moments.
    pub(crate) pushes: BTreeMap<usize, [Vector; 2]>,
}

/// How far each of a joint's rows would leave its tangent in a step with these twists.
/// A fixed step leaves angles out: their rows are exact about a fixed axis, and it may turn by any angle.
fn curvatures(world: &World, joint: &Joint, rows: &[JointRow], twists: &[Twist]) -> Vec<f64> {
    let (step, link) = (world.reach.step, &joint.link);
    let twists = link.bodies.map(|body| twists[body]);
    let poses = link.moved(&world.bodies, twists, step);
    let curvature =
        |(now, later): (&JointRow, JointRow)| match now.row.is_angle() && world.stage == Stage::Fixed {
            true => 0.0,
            false => later.row.value - now.row.value - step * now.row.rate(twists),
        };
    rows.iter().zip(joint.rows(poses, world.planar)).map(curvature).collect()
}

/// Whether joints that were posed for the `expected` twists would open under the `solved` ones.
pub(crate) fn is_unforeseen(world: &World, expected: &[Twist], solved: &[Twist]) -> bool {
    world.joints.iter().any(|joint| {
        let rows = joint.rows(joint.link.poses(&world.bodies), world.planar);
        let [expected, solved] = [expected, solved].map(|twists| curvatures(world, joint, &rows, twists));
        let allowed = UNFORESEEN_OPENING * joint.link.size;
        expected.iter().zip(solved).any(|(a, b)| world.stabilization * (a - b).abs() > allowed)
    })
}

/// `None` for a row that takes no part in this stage. `carried` is its last impulse.
fn joint_single(
    world: &World,
    index: usize,
    JointRow { row, role, slot }: JointRow,
    curvature: f64,
    carried: f64,
) -> Option<Single> {
    let (joint, step, stage) = (&world.joints[index], world.reach.step, world.stage);
    let bend = match stage {
        Stage::Fixed if world.level == Level::Velocity => 0.0,
        Stage::Fixed => world.stabilization * curvature / step,
        _ => curvature / step,
    };
    let single = Single::bilateral(&joint.link, row, world.recovery(row.value) + bend, (index, slot));
    let at_most = |force: f64| Law::interval(-world.kick() * force, world.kick() * force);
    Some(match role {
        Role::Lock => single,
        Role::Limit => {
            let gap = row.value * joint.length_of(&row);
            let is_closed =
                gap <= world.slop_of(&joint.link) || carried > 0.0 && gap <= TOUCHING * joint.link.size;
            let offset = match stage != Stage::Fixed && is_closed {
                true => single.offset,
                false => stage.moves().then(|| world.gap_offset(row.value) + bend)?,
            };
            Single { offset, law: Law::unilateral(), ..single }
        }
        // A bounded force does nothing in no time.
        Role::Friction if stage == Stage::Impact => return None,
        Role::Motor if stage == Stage::Impact && joint.max_torque.is_some() => return None,
        Role::Friction => Single { offset: 0.0, law: at_most(joint.friction), ..single },
        Role::Motor => Single {
            offset: single.offset - joint.speed,
            drive: -joint.speed,
            law: joint.max_torque.map_or_else(Law::bilateral, at_most),
            ..single
        },
    })
}

/// Takes out the rows of closed loops that the others imply.
fn drop_implied(world: &World, singles: &mut Vec<Single>, impulses: &LinkImpulses) {
    let mut is_implied = vec![false; singles.len()];
    for group in &world.loops {
        let of_joint = |&joint: &usize| {
            singles.partition_point(|own| own.place.0 < joint)
                ..singles.partition_point(|own| own.place.0 <= joint)
        };
        let rigid = group.iter().flat_map(of_joint).filter(|&at| singles[at].law == Law::bilateral());
        let places: Vec<usize> = rigid.collect();
        let candidate = |&at: &usize| {
            let Single { bodies, row, drive, place: (joint, slot), .. } = singles[at];
            let rank = if impulses[joint][slot] == 0.0 { 1.0 } else { RANK_IN_USE };
            Candidate { bodies, row, rank: if drive == 0.0 { rank } else { RANK_OF_MOTORS * rank } }
        };
        let implied = redundancy::implied(&places.iter().map(candidate).collect::<Vec<_>>(), &world.bodies);
        places.into_iter().zip(implied).for_each(|(at, implied)| is_implied[at] = implied);
    }
    let mut is_implied = is_implied.into_iter();
    singles.retain(|_| is_implied.next() != Some(true));
}

fn spring_single(world: &World, spring: &Spring, index: usize, expected: &[Twist]) -> Single {
    let (row, step) = (spring.row(&world.bodies), world.reach.step);
    let single = Single::bilateral(&spring.link, row, 0.0, (index, 0));
    if world.stage == Stage::Fixed {
        let (offset, compliance) = spring.offset_and_compliance(&world.bodies, step, world.scheme);
        return Single { offset, compliance, ..single };
    }
    let twists = spring.link.bodies.map(|end| expected[end]);
    let [known, offset, compliance] = spring.impulse_and_row(&world.bodies, twists, step, world.stage);
    Single { offset, compliance, known, ..single }
}

impl Linkage {
    /// The rows for a step in which the bodies are `expected` to move so, and the links to carry `impulses`.
    /// See [`stiffening`] for `earlier`.
    pub(crate) fn new(world: &World, [earlier, expected]: [&[Twist]; 2], impulses: &LinkImpulses) -> Self {
        let (mut singles, mut pulls, mut pushes) =
            (Vec::new(), Vec::new(), BTreeMap::<_, [Vector; 2]>::new());
        let share = if world.stage == Stage::Impact { 0.0 } else { world.reach.step / world.interval };
        for (index, joint) in world.joints.iter().enumerate() {
            let rows = joint.rows(joint.link.poses(&world.bodies), world.planar);
            let pull: Vector = rows.iter().map(|own| own.row.linear * impulses[index][own.slot]).sum();
            let curvatures = match world.stage.moves() {
                true => curvatures(world, joint, &rows, expected),
                false => vec![0.0; rows.len()],
            };
            singles.extend(rows.iter().zip(curvatures).filter_map(|(&row, curvature)| {
                joint_single(world, index, row, curvature, impulses[index][row.slot])
            }));
            pulls.push(LoadedLink {
                link: &joint.link,
                impulse: pull * share,
                is_line: joint.kind == JointKind::Distance,
            });
        }
        if !world.loops.is_empty() {
            drop_implied(world, &mut singles, impulses);
        }
        for (index, spring) in
            (world.joints.len()..).zip(&world.springs).filter(|_| world.stage != Stage::Impact)
        {
            let single = spring_single(world, spring, index, expected);
            for side in (0..2).filter(|_| single.known != 0.0) {
                let sums = pushes.entry(single.bodies[side]).or_default().iter_mut();
                sums.zip(single.row.wrench(side)).for_each(|(sum, part)| *sum += part * single.known);
            }
            let pull = single.row.linear * impulses[index][0];
            pulls.push(LoadedLink { link: &spring.link, impulse: pull * share, is_line: true });
            singles.push(single);
        }
        // A line's own row has the first slot.
        singles.extend(lateral_rows(world, &pulls, earlier).into_iter().map(
            |LateralRow { place: (index, side), row, offset, compliance }| Single {
                compliance,
                ..Single::bilateral(pulls[index].link, row, offset, (index, 1 + side))
            },
        ));
        singles.sort_by_key(|single| single.law != Law::unilateral());
        Self { singles, stiffening: stiffening(world, &pulls, earlier), pushes }
    }
}
