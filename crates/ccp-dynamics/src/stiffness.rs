//! The geometric stiffness of joints and springs (Tournier et al., "Stable Constrained Dynamics").
//!
//! A force that passes through a light link resists its turning, and an explicit step is stable only while
//! h² times that stiffness stays near the link's inertia. The excess acts here as further inertia. It starts
//! each step with the mean spin of the chain, which damps bending and spares the swing of the whole.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use crate::link::{Link, Row};
use crate::math::{Vector, frame};
use crate::world::World;

/// Sideways, a taut line is left explicit while h²T/L is under this share of its lighter end's mass.
const EXPLICIT_STIFFNESS: f64 = 0.25;

/// A joint or a spring, with its impulse on the second body.
pub(crate) struct LoadedLink<'a> {
    pub(crate) link: &'a Link,
    pub(crate) impulse: Vector,
    /// Whether it acts along the line between its anchors.
    pub(crate) is_line: bool,
}

/// What a body's turning adds to M and to k, along the axes of its angular unknowns.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Stiffening {
    pub(crate) inertia: Vector,
    pub(crate) momentum: Vector,
}

/// A compliant row across a taut line.
pub(crate) struct LateralRow {
    /// The line's place among the pulls, and which of its sideways directions this is.
    pub(crate) place: (usize, usize),
    pub(crate) row: Row,
    pub(crate) offset: f64,
    pub(crate) compliance: f64,
}

/// For each node, which has a weight and a spin, the weighted mean spin of the chain that it is in.
fn chain_spins(
    nodes: &BTreeMap<usize, (f64, Vector)>,
    edges: impl Iterator<Item = [usize; 2]>,
) -> BTreeMap<usize, Vector> {
    let mut neighbours = BTreeMap::<usize, Vec<usize>>::new();
    for [a, b] in edges.filter(|ends| ends.iter().all(|end| nodes.contains_key(end))) {
        neighbours.entry(a).or_default().push(b);
        neighbours.entry(b).or_default().push(a);
    }
    let mut spins = BTreeMap::new();
    for &first in nodes.keys() {
        let (mut chain, mut waiting) = (Vec::new(), vec![first]);
        while let Some(node) = waiting.pop() {
            if let Entry::Vacant(unseen) = spins.entry(node) {
                unseen.insert(Vector::ZERO);
                chain.push(node);
                waiting.extend(neighbours.get(&node).into_iter().flatten());
            }
        }
        let weight: f64 = chain.iter().map(|node| nodes[node].0).sum();
        let mean: Vector = chain.iter().map(|node| nodes[node].1 * (nodes[node].0 / weight)).sum();
        spins.extend(chain.into_iter().map(|node| (node, mean)));
    }
    spins
}

/// A force f at the arm a resists turning with a stiffness of up to |f||a|.
pub(crate) fn stiffening(world: &World, pulls: &[LoadedLink]) -> BTreeMap<usize, Stiffening> {
    let mut excess = BTreeMap::<usize, Vector>::new();
    for LoadedLink { link, impulse, .. } in pulls {
        let sides = link.bodies.into_iter().zip(link.arms(link.poses(&world.bodies)));
        for (index, arm) in sides.filter(|(index, _)| world.bodies[*index].is_free()) {
            let body = &world.bodies[index];
            let lever = Vector::AXES.map(|axis| axis.cross(body.to_principal(arm)).length());
            *excess.entry(index).or_insert(-body.kind.inertia) +=
                Vector::from(lever) * impulse.length() * world.reach.step;
        }
    }
    excess.retain(|_, inertia| inertia.max_element() > 0.0);
    let nodes =
        excess.iter().map(|(&index, inertia)| (index, (inertia.max_element(), world.bodies[index].spin)));
    let spins = chain_spins(&nodes.collect(), pulls.iter().map(|pull| pull.link.bodies));
    let stiffen = |(index, inertia): (usize, Vector)| {
        let inertia = inertia.max(Vector::ZERO);
        (index, Stiffening { inertia, momentum: inertia * world.bodies[index].to_principal(spins[&index]) })
    };
    excess.into_iter().map(stiffen).collect()
}

/// A line of length L under the tension T resists sideways motion with the stiffness T/L. That couples its
/// two ends, so it becomes compliant rows, which leave M diagonal.
pub(crate) fn lateral_rows(world: &World, pulls: &[LoadedLink]) -> Vec<LateralRow> {
    let (mut nodes, mut lines_of) = (BTreeMap::new(), BTreeMap::<usize, Vec<usize>>::new());
    for (index, &LoadedLink { link, impulse, .. }) in
        pulls.iter().enumerate().filter(|(_, pull)| pull.is_line)
    {
        let (poses, twists) = (link.poses(&world.bodies), link.twists(&world.bodies));
        let (span, arms) = (link.span(poses), link.arms(poses));
        let free = link.bodies.into_iter().filter(|&end| world.bodies[end].is_free());
        let lightest = free.clone().map(|end| world.bodies[end].mass()).fold(f64::INFINITY, f64::min);
        let inertia =
            -world.reach.step * impulse.dot(span) - EXPLICIT_STIFFNESS * lightest * span.length_squared();
        if inertia > 0.0 {
            let spin = span.cross(twists[1].at(arms[1]) - twists[0].at(arms[0])) / span.length_squared();
            nodes.insert(index, (inertia, spin));
            free.for_each(|end| lines_of.entry(end).or_default().push(index));
        }
    }
    let edges = lines_of.values().flat_map(|lines| lines.windows(2).map(|pair| [pair[0], pair[1]]));
    let mut lateral_rows = Vec::new();
    for (index, spin) in chain_spins(&nodes, edges) {
        let (link, inertia) = (pulls[index].link, nodes[&index].0);
        let poses = link.poses(&world.bodies);
        let span = link.span(poses);
        let [_, across @ ..] = frame(span.normalize_or(Vector::X), world.planar);
        lateral_rows.extend(across.into_iter().take(world.dim() - 1).enumerate().map(|(side, axis)| {
            LateralRow {
                place: (index, side),
                row: Row::along(axis, link.arms(poses), 0.0),
                offset: -axis.dot(spin.cross(span)),
                compliance: span.length_squared() / inertia,
            }
        }));
    }
    lateral_rows
}
