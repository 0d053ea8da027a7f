//! The rows that joints and springs add to a step.

use std::collections::BTreeMap;

use ccp_core::Law;

use crate::body::Twist;
use crate::joint::{Joint, JointRow, Role, SLOTS};
use crate::link::{Link, Row};
use crate::math::Vector;
use crate::spec::{JointKind, Level};
use crate::stiffness::{LateralRow, LoadedLink, Stiffening, lateral_rows, stiffening};
use crate::world::World;

/// A step is solved again if it would open a joint by this share of its size, unforeseen.
const UNFORESEEN_OPENING: f64 = 1e-3;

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
    /// Its place in [`LinkImpulses`].
    pub(crate) place: (usize, usize),
}

impl Single {
    fn bilateral(link: &Link, row: Row, offset: f64, place: (usize, usize)) -> Self {
        Self { bodies: link.bodies, row, offset, drive: 0.0, law: Law::bilateral(), compliance: 0.0, place }
    }
}

pub(crate) struct Linkage {
    /// The limits come first, which keeps the cones plain.
    pub(crate) singles: Vec<Single>,
    pub(crate) stiffening: BTreeMap<usize, Stiffening>,
}

/// How far each of a joint's rows would leave its tangent in a step with these twists.
/// Angles are left out: their rows are exact about a fixed axis.
fn curvatures(world: &World, joint: &Joint, rows: &[JointRow], twists: &[Twist]) -> Vec<f64> {
    let (step, link) = (world.reach.step, &joint.link);
    let twists = link.bodies.map(|body| twists[body]);
    let poses = [0, 1].map(|side| twists[side].moved(world.bodies[link.bodies[side]].pose, step));
    let curvature = |(now, later): (&JointRow, JointRow)| match now.row.is_angle() {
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

fn joint_single(
    world: &World,
    index: usize,
    JointRow { row, role, slot }: JointRow,
    curvature: f64,
) -> Single {
    let (joint, step) = (&world.joints[index], world.reach.step);
    let bend = if world.level == Level::Velocity { 0.0 } else { world.stabilization * curvature / step };
    let single = Single::bilateral(&joint.link, row, world.recovery(row.value) + bend, (index, slot));
    let at_most = |force: f64| Law::interval(-step * force, step * force);
    match role {
        Role::Lock => single,
        Role::Limit => {
            Single { offset: world.gap_offset(row.value) + bend, law: Law::unilateral(), ..single }
        }
        Role::Friction => Single { offset: 0.0, law: at_most(joint.friction), ..single },
        Role::Motor => Single {
            offset: single.offset - joint.speed,
            drive: -joint.speed,
            law: joint.max_torque.map_or_else(Law::bilateral, at_most),
            ..single
        },
    }
}

impl Linkage {
    /// The rows for a step in which the bodies are `expected` to move so, and the links to carry `impulses`.
    pub(crate) fn new(world: &World, expected: &[Twist], impulses: &LinkImpulses) -> Self {
        let (mut singles, mut pulls) = (Vec::new(), Vec::new());
        for (index, joint) in world.joints.iter().enumerate() {
            let rows = joint.rows(joint.link.poses(&world.bodies), world.planar);
            let pull: Vector = rows.iter().map(|own| own.row.linear * impulses[index][own.slot]).sum();
            let curved = rows.iter().zip(curvatures(world, joint, &rows, expected));
            singles.extend(curved.map(|(&row, curvature)| joint_single(world, index, row, curvature)));
            pulls.push(LoadedLink {
                link: &joint.link,
                impulse: pull,
                is_line: joint.kind == JointKind::Distance,
            });
        }
        for (index, spring) in (world.joints.len()..).zip(&world.springs) {
            let row = spring.row(&world.bodies);
            let (offset, compliance) =
                spring.offset_and_compliance(&world.bodies, world.reach.step, world.scheme);
            let pull = row.linear * impulses[index][0];
            singles.push(Single { compliance, ..Single::bilateral(&spring.link, row, offset, (index, 0)) });
            pulls.push(LoadedLink { link: &spring.link, impulse: pull, is_line: true });
        }
        // A line's own row has the first slot.
        singles.extend(lateral_rows(world, &pulls).into_iter().map(
            |LateralRow { place: (index, side), row, offset, compliance }| Single {
                compliance,
                ..Single::bilateral(pulls[index].link, row, offset, (index, 1 + side))
            },
        ));
        singles.sort_by_key(|single| single.law != Law::unilateral());
        Self { singles, stiffening: stiffening(world, &pulls) }
    }
}
