//! Joints: the motions that each forbids, and the limits, friction and motor of the one that it leaves.

use std::f64::consts::TAU;

use crate::body::{Body, angular, linear};
use crate::error::{Result, non_negative, require};
use crate::link::{Link, Row, anchor_pair};
use crate::math::{Pose, Rotation, SLACK, Vector, direction};
use crate::spec::{JointKind, JointSpec};

/// What a joint's row does.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// Holds its value at 0.
    Lock,
    /// Turns at the motor's speed; its value is the lead over the angle that is due.
    Motor,
    /// Keeps its value from falling below 0.
    Limit,
    /// Resists any motion with the joint's friction.
    Friction,
}

/// The places of a joint's impulses: up to six locks, the last of which may be a motor, then these.
const LOWER: usize = 6;
const UPPER: usize = 7;
const FRICTION: usize = 8;
pub(crate) const SLOTS: usize = 9;

#[derive(Debug, Clone, Copy)]
pub(crate) struct JointRow {
    pub(crate) row: Row,
    pub(crate) role: Role,
    pub(crate) slot: usize,
}

#[derive(Debug, Clone)]
pub(crate) struct Joint {
    pub(crate) link: Link,
    pub(crate) kind: JointKind,
    /// Two directions across the axis, then the axis, as they were at the start.
    frame: [Vector; 3],
    /// The inverse of each body's first rotation.
    unturn: [Rotation; 2],
    length: f64,
    lower: Option<f64>,
    upper: Option<f64>,
    pub(crate) friction: f64,
    pub(crate) max_torque: Option<f64>,
    pub(crate) speed: f64,
    /// The angle turned since the start, whole turns included.
    pub(crate) angle: f64,
    /// The angle that a motor's speeds add up to.
    pub(crate) due: f64,
}

fn check_fields(spec: &JointSpec, planar: bool) -> Result<()> {
    use JointKind::{Distance, Fixed, Motor, Prismatic, Revolute, Spherical};
    let kind = spec.kind;
    let (turns, has_coordinate) = (matches!(kind, Revolute | Motor), !matches!(kind, Spherical | Fixed));
    for (field, given, allowed, needed) in [
        ("anchor", spec.anchor.is_some(), kind != Distance, !matches!(kind, Fixed | Prismatic)),
        ("anchors", spec.anchors.is_some(), kind == Distance, true),
        ("axis", spec.axis.is_some(), turns || kind == Prismatic, !(planar && turns)),
        ("speed", spec.speed.is_some(), kind == Motor, true),
        ("max_torque", spec.max_torque.is_some(), kind == Motor, false),
        ("lower", spec.lower.is_some(), has_coordinate, false),
        ("upper", spec.upper.is_some(), has_coordinate, false),
        ("friction", spec.friction.is_some(), has_coordinate, false),
    ] {
        require(allowed || !given, field, "does not apply to this kind of joint")?;
        require(given || !(allowed && needed), field, "is missing, and this kind of joint needs it")?;
    }
    let has_limit = spec.lower.or(spec.upper).is_some();
    let stoppable = kind != Motor || !has_limit || spec.max_torque.is_some();
    require(stoppable, "max_torque", "is missing, and a motor needs it to stop at a limit")?;
    let can_slide = kind != Distance || has_limit || spec.friction.is_none();
    require(can_slide, "friction", "needs a lower or an upper limit, without which the distance is fixed")
}

impl Joint {
    pub(crate) fn new(spec: &JointSpec, ends: [usize; 2], bodies: &[Body], planar: bool) -> Result<Self> {
        check_fields(spec, planar)?;
        let kind = spec.kind;
        let anchors = match (spec.anchors, spec.anchor) {
            (Some(anchors), _) => anchor_pair(anchors, planar)?,
            (_, Some(anchor)) => [linear("anchor", anchor, planar)?; 2],
            _ => [bodies[ends[usize::from(bodies[ends[1]].is_free())]].pose.translation; 2],
        };
        let length = anchors[0].distance(anchors[1]);
        require(kind != JointKind::Distance || length > 0.0, "anchors", "coincide; use a spherical joint")?;
        let axis = direction("axis", spec.axis.unwrap_or([0.0, 0.0, 1.0]))?;
        let in_plane = if kind == JointKind::Prismatic { linear } else { angular };
        in_plane("axis", axis.into(), planar)?;
        let across = Vector::Z.cross(axis).normalize_or(Vector::X);
        for (field, value) in [("speed", spec.speed), ("lower", spec.lower), ("upper", spec.upper)] {
            non_negative(field, value.unwrap_or(0.0).abs())?;
        }
        let slack = SLACK * length;
        let starts = format!("the joint starts at {length}, beyond this limit");
        require(spec.lower.is_none_or(|lower| lower <= length + slack), "lower", &starts)?;
        require(spec.upper.is_none_or(|upper| upper >= length - slack), "upper", &starts)?;
        Ok(Self {
            link: Link::new(ends, anchors, bodies)?,
            kind,
            frame: [across, axis.cross(across), axis],
            unturn: ends.map(|end| bodies[end].pose.rotation.inverse()),
            length,
            lower: spec.lower,
            upper: spec.upper,
            friction: non_negative("friction", spec.friction.unwrap_or(0.0))?,
            max_torque: spec.max_torque.map(|torque| non_negative("max_torque", torque)).transpose()?,
            speed: spec.speed.unwrap_or(0.0),
            angle: 0.0,
            due: 0.0,
        })
    }

    /// Each body's rotation since the start.
    fn turned(&self, poses: [Pose; 2]) -> [Rotation; 2] {
        [0, 1].map(|side| poses[side].rotation * self.unturn[side])
    }

    /// The row of a slider's motion along `direction`.
    fn slide(&self, poses: [Pose; 2], direction: Vector) -> Row {
        let ([first, second], span) = (self.link.arms(poses), self.link.span(poses));
        Row::along(direction, [first + span, second], span.dot(direction))
    }

    /// The row of its angle, its slide or its length.
    pub(crate) fn coordinate(&self, poses: [Pose; 2]) -> Option<Row> {
        let turned = self.turned(poses);
        let axis = turned[0] * self.frame[2];
        match self.kind {
            JointKind::Spherical | JointKind::Fixed => None,
            JointKind::Distance => Some(self.link.stretch(poses, 0.0)),
            JointKind::Prismatic => Some(self.slide(poses, axis)),
            JointKind::Revolute | JointKind::Motor => {
                let relative = turned[0].inverse() * turned[1];
                let angle = 2.0 * relative.xyz().dot(self.frame[2]).atan2(relative.w);
                Some(Row::about(axis, angle + TAU * ((self.angle - angle) / TAU).round()))
            }
        }
    }

    /// What turns a row's value into a length.
    pub(crate) fn length_of(&self, row: &Row) -> f64 {
        if row.is_angle() { self.link.size } else { 1.0 }
    }

    /// Counts the turn that the bodies have just made in `time`.
    pub(crate) fn advance(&mut self, bodies: &[Body], time: f64) {
        let poses = self.link.poses(bodies);
        let Some(row) = self.coordinate(poses).filter(Row::is_angle) else { return };
        let expected = self.angle + time * row.rate(self.link.twists(bodies));
        self.angle = row.value + TAU * ((expected - row.value) / TAU).round();
        // A motor that can stall does not make up for the turns that it lost.
        self.due = if self.max_torque.is_some() { self.angle } else { self.due + time * self.speed };
    }

    pub(crate) fn rows(&self, poses: [Pose; 2], planar: bool) -> Vec<JointRow> {
        let locks = self.locks(poses, planar).into_iter().enumerate();
        let mut rows: Vec<_> = locks.map(|(slot, row)| JointRow { row, role: Role::Lock, slot }).collect();
        let Some(own) = self.coordinate(poses) else { return rows };
        let beyond = |origin: f64| Row { value: own.value - origin, ..own };
        let others = [
            (self.kind == JointKind::Motor).then(|| (beyond(self.due), Role::Motor, rows.len())),
            self.lower.map(|lower| (beyond(lower), Role::Limit, LOWER)),
            self.upper.map(|upper| (beyond(upper).reversed(), Role::Limit, UPPER)),
            (self.friction > 0.0).then_some((own, Role::Friction, FRICTION)),
        ];
        rows.extend(others.into_iter().flatten().map(|(row, role, slot)| JointRow { row, role, slot }));
        rows
    }

    fn locks(&self, poses: [Pose; 2], planar: bool) -> Vec<Row> {
        let (turned, dim) = (self.turned(poses), if planar { 2 } else { 3 });
        let frame = self.frame.map(|axis| turned[0] * axis);
        let (arms, span) = (self.link.arms(poses), self.link.span(poses));
        let mut rows: Vec<Row> = match self.kind {
            JointKind::Distance if self.lower.or(self.upper).is_some() => return Vec::new(),
            JointKind::Distance => return vec![self.link.stretch(poses, self.length)],
            JointKind::Prismatic => {
                frame[..dim - 1].iter().map(|&across| self.slide(poses, across)).collect()
            }
            _ => Vector::AXES[..dim].iter().map(|&axis| Row::along(axis, arms, span.dot(axis))).collect(),
        };
        let (locked, twist) = match self.kind {
            JointKind::Revolute | JointKind::Motor if !planar => {
                (&frame[..2], frame[2].cross(turned[1] * self.frame[2]))
            }
            JointKind::Prismatic | JointKind::Fixed => {
                let error = turned[1] * turned[0].inverse();
                (if planar { &[Vector::Z][..] } else { &frame[..] }, error.xyz() * 2f64.copysign(error.w))
            }
            _ => return rows,
        };
        rows.extend(locked.iter().map(|&axis| Row::about(axis, twist.dot(axis))));
        rows
    }

    /// What these impulses of its rows give the body on one side, and their moment about its centre.
    pub(crate) fn wrench(
        &self,
        bodies: &[Body],
        planar: bool,
        impulses: &[f64; SLOTS],
        side: usize,
    ) -> [Vector; 2] {
        self.rows(self.link.poses(bodies), planar).iter().fold([Vector::ZERO; 2], |[force, torque], own| {
            let [push, turn] = own.row.wrench(side);
            [force + push * impulses[own.slot], torque + turn * impulses[own.slot]]
        })
    }

    /// The violation of each row that has one, and whether it is an angle.
    pub(crate) fn errors(&self, bodies: &[Body], planar: bool) -> impl Iterator<Item = (f64, bool)> {
        self.rows(self.link.poses(bodies), planar).into_iter().filter_map(|JointRow { row, role, .. }| {
            match role {
                Role::Lock | Role::Motor => Some((row.value.abs(), row.is_angle())),
                Role::Limit => Some((0f64.max(-row.value), row.is_angle())),
                Role::Friction => None,
            }
        })
    }
}
