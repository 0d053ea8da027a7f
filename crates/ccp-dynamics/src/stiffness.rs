//! The geometric stiffness of joints and springs (Tournier et al., "Stable Constrained Dynamics").
//!
//! A force that passes through a light link resists its turning, and an explicit step is stable only while
//! h² times that stiffness stays near the link's inertia. The excess acts here as further inertia. It starts
//! each step with the mean spin of the chain, which damps bending and spares the swing of the whole.
//!
//! The links of a mechanism must turn unlike each other, and that would brake it. So a divided step keeps as much of
//! the bending as the substep before bears out. A quiver changes its sign within a few substeps, and still dies.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use crate::body::Twist;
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

/// A link or a line that gets further inertia.
struct Node {
    inertia: f64,
    /// Its spin now, and a substep earlier.
    spins: [Vector; 2],
    /// It meets other nodes only at light beads that nothing else holds. A load pulls a string of such nodes straight,
    /// so all its bending is quiver.
    is_in_string: bool,
}

/// For each node, the weighted mean spin of the chain that it is in, and the steady part of its difference from that.
fn chain_spins(
    nodes: &BTreeMap<usize, Node>,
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
        let members = || chain.iter().map(|node| &nodes[node]);
        let weight: f64 = members().map(|node| node.inertia).sum();
        let means: [Vector; 2] =
            [0, 1].map(|at| members().map(|node| node.spins[at] * (node.inertia / weight)).sum());
        let bending = |node: &Node, at: usize| node.spins[at] - means[at];
        let [whole, borne_out]: [f64; 2] = [0, 1]
            .map(|at| members().map(|node| node.inertia * bending(node, 0).dot(bending(node, at))).sum());
        let may_bend = members().any(|node| !node.is_in_string);
        let steady = if may_bend && borne_out > 0.0 { (borne_out / whole).min(1.0) } else { 0.0 };
        spins.extend(chain.iter().map(|&node| (node, means[0] + bending(&nodes[&node], 0) * steady)));
    }
    spins
}

/// A force f at the arm a resists turning with a stiffness of up to |f||a|. The `earlier` twists are those at
/// the start of the last substep, if there was one.
pub(crate) fn stiffening(
    world: &World,
    pulls: &[LoadedLink],
    earlier: &[Twist],
) -> BTreeMap<usize, Stiffening> {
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
    let nodes = excess.iter().map(|(&index, inertia)| {
        let spins = [world.bodies[index].spin, earlier.get(index).copied().unwrap_or_default().spin];
        (index, Node { inertia: inertia.max_element(), spins, is_in_string: false })
    });
    let spins = chain_spins(&nodes.collect(), pulls.iter().map(|pull| pull.link.bodies));
    let stiffen = |(index, inertia): (usize, Vector)| {
        let inertia = inertia.max(Vector::ZERO);
        (index, Stiffening { inertia, momentum: inertia * world.bodies[index].to_principal(spins[&index]) })
    };
    excess.into_iter().map(stiffen).collect()
}

/// The inertia that a line's turning lacks for an explicit step, with this mass at its end.
fn lateral_excess(world: &World, impulse: Vector, span: Vector, mass: f64) -> f64 {
    -world.reach.step * impulse.dot(span) - EXPLICIT_STIFFNESS * mass * span.length_squared()
}

/// A line of length L under the tension T resists sideways motion with the stiffness T/L. That couples its
/// two ends, so it becomes compliant rows, which leave M diagonal.
pub(crate) fn lateral_rows(world: &World, pulls: &[LoadedLink], earlier: &[Twist]) -> Vec<LateralRow> {
    let (mut nodes, mut lines_of) = (BTreeMap::new(), BTreeMap::<usize, Vec<usize>>::new());
    for (index, &LoadedLink { link, impulse, .. }) in
        pulls.iter().enumerate().filter(|(_, pull)| pull.is_line)
    {
        let (poses, twists) = (link.poses(&world.bodies), link.twists(&world.bodies));
        let (span, arms) = (link.span(poses), link.arms(poses));
        let free = link.bodies.into_iter().filter(|&end| world.bodies[end].is_free());
        let lightest = free.clone().map(|end| world.bodies[end].mass()).fold(f64::INFINITY, f64::min);
        let inertia = lateral_excess(world, impulse, span, lightest);
        if inertia > 0.0 {
            let before = link.bodies.map(|end| earlier.get(end).copied().unwrap_or_default());
            let spins = [twists, before]
                .map(|own| span.cross(own[1].at(arms[1]) - own[0].at(arms[0])) / span.length_squared());
            nodes.insert(index, Node { inertia, spins, is_in_string: true });
            free.for_each(|end| lines_of.entry(end).or_default().push(index));
        }
    }
    let mut links_of = BTreeMap::<usize, usize>::new();
    for end in pulls.iter().flat_map(|pull| pull.link.bodies).filter(|end| lines_of.contains_key(end)) {
        *links_of.entry(end).or_default() += 1;
    }
    for (end, lines) in lines_of.iter().filter(|(_, lines)| lines.len() > 1) {
        for line in lines {
            let LoadedLink { link, impulse, .. } = pulls[*line];
            let span = link.span(link.poses(&world.bodies));
            let is_bead =
                links_of[end] == 2 && lateral_excess(world, impulse, span, world.bodies[*end].mass()) > 0.0;
            nodes.entry(*line).and_modify(|node| node.is_in_string &= is_bead);
        }
    }
    let edges = lines_of.values().flat_map(|lines| lines.windows(2).map(|pair| [pair[0], pair[1]]));
    let mut lateral_rows = Vec::new();
    for (index, spin) in chain_spins(&nodes, edges) {
        let (link, inertia) = (pulls[index].link, nodes[&index].inertia);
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
