//! How each body's mass compares with the others', which tells how much its own motion matters.

use std::collections::BTreeMap;

use crate::body::Body;
use crate::joint::Joint;
use crate::spring::Spring;

/// Bodies whose masses are within this factor are peers.
pub(crate) const PEER_RATIO: f64 = 30.0;

/// The number of each free body's peers, itself included. One on a spring has no others, since its own phase matters.
pub(crate) fn peers(bodies: &[Body], springs: &[Spring]) -> Vec<u32> {
    let mut masses: Vec<f64> = bodies.iter().filter(|body| body.is_free()).map(Body::mass).collect();
    masses.sort_unstable_by(f64::total_cmp);
    let up_to = |most: f64| masses.partition_point(|&mass| mass <= most) as u32;
    let mut peers: Vec<u32> =
        bodies.iter().map(|body| up_to(body.mass() * PEER_RATIO) - up_to(body.mass() / PEER_RATIO)).collect();
    springs.iter().flat_map(|spring| spring.link.bodies).for_each(|end| peers[end] = peers[end].min(1));
    peers
}

/// How much each body's error weighs. A link between two joints only passes a load on, and its own quiver matters
/// as far as it holds energy: by the root of its mass over that of the heaviest body in its mechanism.
pub(crate) fn weights(bodies: &[Body], joints: &[Joint]) -> Vec<f64> {
    let (mut neighbours, mut weights) = (BTreeMap::<usize, Vec<usize>>::new(), vec![1.0; bodies.len()]);
    for [a, b] in
        joints.iter().flat_map(|joint| [joint.link.bodies, [joint.link.bodies[1], joint.link.bodies[0]]])
    {
        if bodies[a].is_free() {
            neighbours.entry(a).or_default().push(b);
        }
    }
    let mut jointed: Vec<usize> = neighbours.keys().copied().collect();
    jointed.sort_by(|&a, &b| bodies[b].mass().total_cmp(&bodies[a].mass()));
    for heaviest in jointed {
        let mut waiting = vec![heaviest];
        while let Some(body) = waiting.pop() {
            let own = neighbours.remove(&body).unwrap_or_default();
            if own.iter().any(|&other| other != own[0]) {
                weights[body] = (bodies[body].mass() / bodies[heaviest].mass()).sqrt();
            }
            waiting.extend(own);
        }
    }
    weights
}
