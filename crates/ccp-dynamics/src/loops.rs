//! Finds the closed loops among the joints.

use std::collections::BTreeMap;

use crate::body::Body;
use crate::joint::Joint;

/// The joints that lie on loops or between them, in groups that share no free body. All other bodies count as one.
pub(crate) fn groups(joints: &[Joint], bodies: &[Body]) -> Vec<Vec<usize>> {
    let free_ends = |joint: usize| joints[joint].link.bodies.into_iter().filter(|&end| bodies[end].is_free());
    let mut joints_of = BTreeMap::<usize, Vec<usize>>::new();
    (0..joints.len())
        .for_each(|joint| free_ends(joint).for_each(|end| joints_of.entry(end).or_default().push(joint)));
    // A body with one joint is on no loop.
    let (mut is_left, mut waiting) =
        (vec![true; joints.len()], joints_of.keys().copied().collect::<Vec<_>>());
    let mut degrees: BTreeMap<usize, usize> =
        joints_of.iter().map(|(&body, own)| (body, own.len())).collect();
    while let Some(body) = waiting.pop() {
        if degrees[&body] == 1
            && let Some(&joint) = joints_of[&body].iter().find(|&&joint| is_left[joint])
        {
            is_left[joint] = false;
            free_ends(joint).for_each(|end| *degrees.entry(end).or_default() -= 1);
            waiting.extend(free_ends(joint));
        }
    }
    let mut groups = Vec::new();
    for first in 0..joints.len() {
        let (mut group, mut waiting) = (Vec::new(), vec![first]);
        while let Some(joint) = waiting.pop() {
            if std::mem::take(&mut is_left[joint]) {
                group.push(joint);
                free_ends(joint).for_each(|end| waiting.extend(joints_of.remove(&end).unwrap_or_default()));
            }
        }
        group.sort_unstable();
        groups.extend((!group.is_empty()).then_some(group));
    }
    groups
}
