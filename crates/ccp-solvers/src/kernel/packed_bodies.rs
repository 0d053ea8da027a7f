//! B's pieces, laid out by packs.

use super::lanes::{Triple, members};
use super::layout::Layout;
use super::node_order::{Chunk, number_nodes};
use super::simd::{LANES, Lanes};
use crate::support::{Lists, NONE, large_vec, large_zeros, prefetch};
use crate::system::{Bodies, Piece};

/// Eight blocks that each join two nodes, whose linear parts are parallel (Newton's third law).
/// A block on one node names it twice, with zeros for the second.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub(super) struct RigidPack {
    /// Counted in doubles, which an address takes without a shift.
    pub(super) nodes: [[u32; LANES]; 2],
    /// The second node's linear part over the first's.
    pub(super) ratio: Lanes,
    /// For each row: the first node's linear part, its angular part, and the second's angular part.
    pub(super) rows: [[Lanes; 9]; 3],
}

impl RigidPack {
    /// Whether it holds at most two couples, as rolling resistance does: no linear part and no third row.
    fn is_two_couples(&self) -> bool {
        let [first, second, third] = &self.rows;
        first[..3].iter().chain(&second[..3]).chain(third).all(|lanes| lanes.0 == [0.0; LANES])
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) enum PackPlace {
    Rigid(u32),
    /// The first of its eight lists in `loose_nodes`.
    Loose(u32),
}

/// The pieces of B, or of F.
#[derive(Debug)]
pub(super) struct Side {
    pub(super) rigid: Vec<RigidPack>,
    /// The blocks of any other shape, with one piece for each item of `loose_nodes`.
    pub(super) loose: Vec<Piece>,
}

/// Every node is below `node_count`. The packs of a stack lie one after another, with the same nodes.
#[derive(Debug)]
pub(super) struct PackedBodies {
    pub(super) places: Vec<PackPlace>,
    /// For each pack, whether it is rigid and holds two couples on every side.
    pub(super) is_couples: Vec<bool>,
    pub(super) loose_nodes: Lists,
    /// B, and then F if it differs.
    sides: Vec<Side>,
    /// Empty if there is no compliance.
    pub(super) compliance: Vec<Triple>,
    pub(super) node_count: usize,
    /// The layout's phases, with each chunk's nodes.
    pub(super) phases: Vec<Vec<Chunk>>,
}

/// For B, and for F if it differs: the pieces, and each block's [`linear_ratio`].
pub(super) struct Ratios<'a>(Vec<(&'a [Piece], Vec<f64>)>);

impl<'a> Ratios<'a> {
    pub(super) fn new(bodies: &'a Bodies) -> Self {
        let sides =
            [&bodies.pieces, bodies.left_pieces()].into_iter().take(1 + usize::from(!bodies.is_symmetric()));
        let ratios = |pieces: &[Piece]| {
            (0..bodies.nodes.len())
                .map(|block| linear_ratio(bodies, &pieces[bodies.nodes.range(block)]))
                .collect()
        };
        Self(sides.map(|pieces| (pieces, ratios(pieces))).collect())
    }

    /// Whether some blocks do not all fit a [`RigidPack`].
    pub(super) fn is_loose(&self, blocks: std::ops::Range<usize>) -> bool {
        self.0.iter().any(|(_, ratios)| ratios[blocks.clone()].iter().any(|ratio| ratio.is_nan()))
    }
}

/// A planar body's (x, y, angle) takes the slots of a spatial one's linear and angular parts.
#[inline(always)]
pub(crate) fn widened(bodies: &Bodies, piece: &Piece) -> Piece {
    if bodies.narrow { piece.map(|[x, y, angle, ..]| [x, y, 0.0, angle, 0.0, 0.0]) } else { *piece }
}

/// The second linear part over the first, or NaN if the block does not fit a [`RigidPack`].
pub(crate) fn linear_ratio(bodies: &Bodies, pieces: &[Piece]) -> f64 {
    let (first, second) = match pieces {
        [_] => return 0.0,
        [first, second] => (widened(bodies, first), widened(bodies, second)),
        _ => return f64::NAN,
    };
    let linear = |piece: &Piece| -> [f64; 9] { std::array::from_fn(|at| piece[at / 3][at % 3]) };
    let (first, second) = (linear(&first), linear(&second));
    let dot = |a: &[f64; 9], b: &[f64; 9]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let overlap = dot(&first, &second);
    let ratio = if overlap == 0.0 { 0.0 } else { overlap / dot(&first, &first) };
    let fits = |(a, b): (&f64, &f64)| (b - ratio * a).abs() <= 8.0 * f64::EPSILON * b.abs();
    if first.iter().zip(&second).fold(true, |all, pair| all & fits(pair)) { ratio } else { f64::NAN }
}

/// Asks for the blocks of the packs after the first, which lie anywhere: where they are two packs
/// ahead, and their pieces one ahead.
fn prefetch_blocks(bodies: &Bodies, packs: &[[u32; LANES]], ratios: &[f64]) {
    let [_, next, later, ..] = packs else { return };
    for (_, block) in members(later) {
        prefetch(&bodies.nodes.starts()[block]);
        prefetch(&ratios[block]);
    }
    for (_, block) in members(next) {
        let first = bodies.nodes.starts()[block];
        prefetch(bodies.nodes.items.as_ptr().wrapping_add(first));
        let pieces = bodies.pieces.as_ptr().wrapping_add(first).cast::<Lanes>();
        (0..=2 * size_of::<Piece>() / size_of::<Lanes>())
            .for_each(|line| prefetch(pieces.wrapping_add(line)));
    }
}

impl PackedBodies {
    pub(super) fn new(
        bodies: &Bodies,
        layout: &Layout,
        ratios: &Ratios,
        is_loose: impl Fn(usize) -> bool,
    ) -> Self {
        let (numbers, phases) = number_nodes(bodies, layout);
        let mut compliance = large_zeros(if bodies.compliance.is_empty() { 0 } else { layout.packs.len() });
        layout.fill(&mut compliance, |block| bodies.compliance(block));
        let side = |_| Side { rigid: large_vec(layout.packs.len()), loose: Vec::new() };
        let mut packed = Self {
            places: Vec::with_capacity(layout.packs.len()),
            is_couples: vec![false; layout.packs.len()],
            loose_nodes: Lists::with_capacity(0, 0),
            sides: ratios.0.iter().map(side).collect(),
            compliance,
            node_count: bodies.node_count,
            phases,
        };
        for (index, pack) in layout.packs.iter().enumerate() {
            if layout.chunks.len() > 1 {
                prefetch_blocks(bodies, &layout.packs[index..], &ratios.0[0].1);
            }
            if is_loose(pack[0] as usize) {
                packed.add_loose(bodies, pack, &numbers, ratios);
            } else {
                packed.places.push(PackPlace::Rigid(packed.right().rigid.len() as u32));
                for (side, (pieces, ratios)) in packed.sides.iter_mut().zip(&ratios.0) {
                    add_rigid(&mut side.rigid, (bodies, pieces), pack, &numbers, ratios);
                }
                packed.is_couples[index] =
                    packed.sides.iter().all(|side| side.rigid.last().is_some_and(RigidPack::is_two_couples));
            }
        }
        packed
    }

    /// B, which scatters impulses to the nodes.
    #[inline(always)]
    pub(super) fn right(&self) -> &Side {
        &self.sides[0]
    }

    /// F, which gathers the nodes' velocities.
    #[inline(always)]
    pub(super) fn left(&self) -> &Side {
        &self.sides[self.sides.len() - 1]
    }

    fn add_loose(&mut self, bodies: &Bodies, pack: &[u32; LANES], numbers: &[u32], ratios: &Ratios) {
        self.places.push(PackPlace::Loose(self.loose_nodes.len() as u32));
        for &block in pack {
            let range = if block == NONE { 0..0 } else { bodies.nodes.range(block as usize) };
            self.loose_nodes
                .items
                .extend(bodies.nodes.items[range.clone()].iter().map(|&node| numbers[node as usize]));
            self.loose_nodes.close();
            for (side, (pieces, _)) in self.sides.iter_mut().zip(&ratios.0) {
                side.loose.extend(pieces[range.clone()].iter().map(|piece| widened(bodies, piece)));
            }
        }
    }
}

fn add_rigid(
    packs: &mut Vec<RigidPack>,
    (bodies, pieces): (&Bodies, &[Piece]),
    pack: &[u32; LANES],
    numbers: &[u32],
    ratios: &[f64],
) {
    // Empty lanes add zeros to a node that the pack uses anyway.
    let offset = |node: u32| numbers[node as usize] * LANES as u32;
    let spare = offset(bodies.nodes.get(pack[0] as usize)[0]);
    let zeros = Lanes([0.0; LANES]);
    packs.push(RigidPack { nodes: [[spare; LANES]; 2], ratio: zeros, rows: [[zeros; 9]; 3] });
    let Some(rigid) = packs.last_mut() else { return };
    for (at, block) in members(pack) {
        rigid.ratio.0[at] = ratios[block];
        let own = bodies.nodes.get(block).iter().zip(&pieces[bodies.nodes.range(block)]);
        for (side, (&node, piece)) in own.enumerate() {
            rigid.nodes[side..].iter_mut().for_each(|nodes| nodes[at] = offset(node));
            for (row, values) in rigid.rows.iter_mut().zip(widened(bodies, piece)) {
                if side == 0 {
                    (0..6).for_each(|slot| row[slot].0[at] = values[slot]);
                } else {
                    (3..6).for_each(|slot| row[slot + 3].0[at] = values[slot]);
                }
            }
        }
    }
}
