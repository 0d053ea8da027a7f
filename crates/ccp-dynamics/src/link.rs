//! What joints and springs share: a point on each of two bodies, and rows between them.

use crate::body::{Body, Twist, linear};
use crate::error::{Result, require};
use crate::math::{Pose, Vector};

/// The row u = linear·(v₁ − v₀) + angular₁·ω₁ − angular₀·ω₀: the rate at which `value` changes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Row {
    pub(crate) linear: Vector,
    pub(crate) angular: [Vector; 2],
    pub(crate) value: f64,
}

impl Row {
    /// The relative motion of two points along a direction.
    pub(crate) fn along(linear: Vector, arms: [Vector; 2], value: f64) -> Self {
        Self { linear, angular: arms.map(|arm| arm.cross(linear)), value }
    }

    /// The relative rotation about an axis.
    pub(crate) fn about(axis: Vector, value: f64) -> Self {
        Self { linear: Vector::ZERO, angular: [axis; 2], value }
    }

    pub(crate) fn is_angle(&self) -> bool {
        self.linear == Vector::ZERO
    }

    pub(crate) fn reversed(self) -> Self {
        Self { linear: -self.linear, angular: self.angular.map(|angular| -angular), value: -self.value }
    }

    /// What an impulse of 1 gives the body on this side: a force, and a torque about its centre.
    pub(crate) fn wrench(&self, side: usize) -> [Vector; 2] {
        let sign = if side == 0 { -1.0 } else { 1.0 };
        [self.linear * sign, self.angular[side] * sign]
    }

    pub(crate) fn rate(&self, [first, second]: [Twist; 2]) -> f64 {
        self.linear.dot(second.velocity - first.velocity) + self.angular[1].dot(second.spin)
            - self.angular[0].dot(first.spin)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Link {
    pub(crate) bodies: [usize; 2],
    local_anchors: [Vector; 2],
    /// The length that its errors are measured against.
    pub(crate) size: f64,
}

impl Link {
    pub(crate) fn new(ends: [usize; 2], anchors: [Vector; 2], bodies: &[Body]) -> Result<Self> {
        require(ends[0] != ends[1], "bodies", "must name two different bodies")?;
        require(ends.iter().any(|&end| bodies[end].is_free()), "bodies", "must include a free body")?;
        let local_anchors = [0, 1].map(|side| bodies[ends[side]].pose.inverse_transform_point(anchors[side]));
        let free = (0..2).filter(|&side| bodies[ends[side]].is_free());
        let reaches = free.map(|side| bodies[ends[side]].radius().max(local_anchors[side].length()));
        let size = reaches.fold(f64::INFINITY, f64::min).max(anchors[0].distance(anchors[1]));
        let size = if size > 0.0 { size } else { bodies[ends[0]].size_with(&bodies[ends[1]]) };
        Ok(Self { bodies: ends, local_anchors, size })
    }

    pub(crate) fn poses(&self, bodies: &[Body]) -> [Pose; 2] {
        self.bodies.map(|end| bodies[end].pose)
    }

    /// The poses after a step with these twists.
    pub(crate) fn moved(&self, bodies: &[Body], twists: [Twist; 2], step: f64) -> [Pose; 2] {
        [0, 1].map(|side| twists[side].moved(bodies[self.bodies[side]].pose, step))
    }

    pub(crate) fn twists(&self, bodies: &[Body]) -> [Twist; 2] {
        self.bodies.map(|end| bodies[end].twist())
    }

    pub(crate) fn arms(&self, poses: [Pose; 2]) -> [Vector; 2] {
        [0, 1].map(|side| poses[side].rotation * self.local_anchors[side])
    }

    pub(crate) fn span(&self, poses: [Pose; 2]) -> Vector {
        poses[1] * self.local_anchors[1] - poses[0] * self.local_anchors[0]
    }

    /// The row of the two points' distance beyond `length`.
    pub(crate) fn stretch(&self, poses: [Pose; 2], length: f64) -> Row {
        let span = self.span(poses);
        Row::along(span.normalize_or(Vector::X), self.arms(poses), span.length() - length)
    }
}

pub(crate) fn anchor_pair(anchors: [[f64; 3]; 2], planar: bool) -> Result<[Vector; 2]> {
    Ok([linear("anchors", anchors[0], planar)?, linear("anchors", anchors[1], planar)?])
}
