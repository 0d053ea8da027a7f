//! A system's values, as the arrays that the shaders name.

use rayon::prelude::*;

use super::array::Access::{InOrder, Scattered};
use super::array::{Arrays, TILE};
use super::layout::Layout;
use crate::error::SolveError;
use crate::kernel::{linear_ratio, widened};
use crate::law::Law;
use crate::support::{Lists, NONE};
use crate::system::{Block, BlockMatrix, Bodies, Coupling, Setup};

/// The slots of x and of its image: current, previous and spare.
pub(super) const SLOTS: usize = 3;

/// Refuses what the shaders have no code for.
pub(super) fn check(Setup { system, coupling, .. }: Setup) -> Result<(), SolveError> {
    let lack = match system.blocks.iter().find(|block| terms(block).is_none()).map(|block| &block.law) {
        Some(Law::Faceted { .. } | Law::Bounded { .. }) => "friction sets other than the cone",
        Some(_) => "contacts with rolling, spinning or strongly anisotropic friction",
        None if system.pattern.has_nodes() && !coupling.has_symmetric_factors() => {
            "a mass matrix that is not symmetric"
        }
        None => return Ok(()),
    };
    Err(SolveError::Unsupported(format!("the device gpu does not take {lack}; the device cpu does")))
}

/// See law.wgsl.
pub(super) fn terms(block: &Block) -> Option<[f64; 4]> {
    let [normal, first, second] = block.q.0;
    match block.law {
        Law::Cone { mu } => Some([normal, first, second, mu]),
        Law::Free if block.rows() == 1 => Some([normal, f64::MIN, f64::MAX, -1.0]),
        Law::Interval { lower, upper } => Some([normal, lower.max(f64::MIN), upper.min(f64::MAX), -1.0]),
        _ => None,
    }
}

/// What the shaders must know of the arrays of a coupling.
pub(super) struct Uploaded {
    pub(super) code: String,
    /// The records in one slot of the images.
    pub(super) image_stride: usize,
}

pub(super) fn coupling(
    arrays: &mut Arrays,
    setup: Setup,
    layout: &Layout,
    is_gradient: bool,
) -> Result<Uploaded, SolveError> {
    match setup.coupling {
        Coupling::Bodies(bodies) => upload_bodies(arrays, bodies, layout, setup.machine.parallel),
        Coupling::Solves(_) => unreachable!("the device's methods form B"),
        Coupling::Matrix(matrix) => upload_matrix(arrays, matrix, &layout.levels.items, is_gradient),
    }
}

/// Lists of pieces, where those of a tile's blocks are interleaved.
struct Slices {
    /// Each block's first piece, and how many it has.
    spans: Vec<[u32; 2]>,
    /// The block of each piece, by its place; `NONE` for padding.
    owners: Vec<u32>,
}

impl Slices {
    fn new(lengths: &[usize]) -> Self {
        let (mut spans, mut owners) = (Vec::with_capacity(lengths.len()), Vec::new());
        for tile in lengths.chunks(TILE) {
            let first = owners.len();
            owners.resize(first + TILE * tile.iter().max().unwrap_or(&0), NONE);
            for (lane, &length) in tile.iter().enumerate() {
                (0..length).for_each(|count| owners[first + lane + TILE * count] = spans.len() as u32);
                spans.push([(first + lane) as u32, length as u32]);
            }
        }
        if owners.is_empty() {
            spans.clear();
        }
        Self { spans, owners }
    }

    /// `piece` gives the node and the values of a block's piece.
    fn upload<const N: usize>(
        &self,
        arrays: &mut Arrays,
        piece: impl Fn(usize, usize) -> (u32, [f64; N]) + Sync,
    ) -> Result<(), SolveError> {
        let at = |index: usize| match self.spans.get(self.owners[index] as usize) {
            Some(&[first, _]) => piece(self.owners[index] as usize, (index - first as usize) / TILE),
            None => (0, [0.0; N]),
        };
        arrays.filled(("spans", InOrder), self.spans.len(), |place| self.spans[place])?;
        arrays.filled(("piece_nodes", InOrder), self.owners.len(), |index| [at(index).0])?;
        arrays.filled(("pieces", InOrder), self.owners.len(), |index| at(index).1)
    }
}

fn upload_matrix(
    arrays: &mut Arrays,
    matrix: &BlockMatrix,
    order: &[u32],
    is_gradient: bool,
) -> Result<Uploaded, SolveError> {
    let mut places = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&block, place)| places[block as usize] = place);
    let lengths: Vec<_> = order.iter().map(|&block| matrix.columns(block as usize).len()).collect();
    Slices::new(&lengths).upload::<9>(arrays, |place, count| {
        let row = order[place] as usize;
        let (column, values) = (matrix.pattern().get(row)[count], &matrix.columns(row)[count]);
        (places[column as usize], std::array::from_fn(|at| values[at / 3][at % 3]))
    })?;
    let image_stride = if is_gradient { order.len().next_multiple_of(TILE) } else { 0 };
    arrays.zeros::<f64, 3>(("images", InOrder), SLOTS * image_stride)?;
    Ok(Uploaded { code: include_str!("shaders/matrix.wgsl").into(), image_stride })
}

/// A block's nodes as a pair, and its ratio, which is NaN if it has a list of pieces instead.
type Pair = ([u32; 2], f64);

fn upload_bodies(
    arrays: &mut Arrays,
    bodies: &Bodies,
    layout: &Layout,
    parallel: bool,
) -> Result<Uploaded, SolveError> {
    let (order, at_rest) = (&layout.levels.items, bodies.node_count as u32);
    let own = |place: usize| bodies.nodes.range(order[place] as usize);
    let node = |piece: usize| layout.numbers[bodies.nodes.items[piece] as usize];
    let pair = |place: usize| -> Pair {
        let (mut pieces, ratio) = (own(place), linear_ratio(bodies, &bodies.pieces[own(place)]));
        ([(); 2].map(|()| pieces.next().filter(|_| !ratio.is_nan()).map_or(at_rest, node)), ratio)
    };
    let mut pairs: Vec<Pair> = match parallel {
        true => (0..order.len()).into_par_iter().map(pair).collect(),
        false => (0..order.len()).map(pair).collect(),
    };
    // Where most blocks are no pairs, their empty records would cost more than the others save.
    if 2 * pairs.iter().filter(|(_, ratio)| ratio.is_nan()).count() > pairs.len() {
        pairs.clear();
    }
    let is_pair = |place: usize| pairs.get(place).is_some_and(|(_, ratio)| !ratio.is_nan());
    arrays.filled(("ends", InOrder), pairs.len(), |place| pairs[place].0)?;
    arrays.filled(("pairs", InOrder), pairs.len(), |place| {
        let mut record = [0.0; 28];
        for (side, piece) in bodies.pieces[own(place)].iter().enumerate().filter(|_| is_pair(place)) {
            for (row, values) in widened(bodies, piece).iter().enumerate() {
                if side == 0 {
                    record[3 * row..][..3].copy_from_slice(&values[..3]);
                }
                record[9 * (side + 1) + 3 * row..][..3].copy_from_slice(&values[3..]);
            }
            record[27] = pairs[place].1;
        }
        record
    })?;

    let lengths: Vec<_> =
        (0..order.len()).map(|place| if is_pair(place) { 0 } else { own(place).len() }).collect();
    let slices = Slices::new(&lengths);
    slices.upload::<18>(arrays, |place, count| {
        let piece = own(place).start + count;
        (node(piece), bytemuck::cast(widened(bodies, &bodies.pieces[piece])))
    })?;
    let compliant = bodies.compliance.len();
    arrays.filled(("compliance", InOrder), compliant, |place| bodies.compliance(order[place] as usize).0)?;

    // The pushes of the pairs' first nodes come first, then those of their second, then the pieces'.
    let count = pairs.len() as u32;
    let of_pairs = pairs.iter().zip(0..).flat_map(|(&([a, b], _), place)| [(a, place), (b, count + place)]);
    let of_pieces = slices.spans.iter().enumerate().flat_map(|(place, &[first, length])| {
        (0..length)
            .map(move |at| (node(own(place).start + at as usize), 2 * count + first + TILE as u32 * at))
    });
    let pushes =
        Lists::group(bodies.node_count, of_pairs.chain(of_pieces).filter(|&(node, _)| node != at_rest));
    let span = |node: usize| [pushes.range(node).start as u32, pushes.range(node).len() as u32];
    arrays.filled(("node_spans", InOrder), pushes.len(), span)?;
    arrays.filled(("node_pushes", Scattered), pushes.items.len(), |at| [pushes.items[at]])?;
    arrays.zeros::<f64, 6>(("pushes", Scattered), 2 * pairs.len() + slices.owners.len())?;
    let image_stride = bodies.node_count + 1;
    arrays.zeros::<f64, 6>(("images", Scattered), SLOTS * image_stride)?;
    let (has_pairs, is_compliant, code) = (count > 0, compliant > 0, include_str!("shaders/bodies.wgsl"));
    let code = format!("const HAS_PAIRS = {has_pairs};\nconst IS_COMPLIANT = {is_compliant};\n{code}");
    Ok(Uploaded { code, image_stride })
}
