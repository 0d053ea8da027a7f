//! The tuned kernels: vector instructions chosen at run time, and threads. All `unsafe` is here.

#![allow(unsafe_code)]
// Indexed loops over short arrays of vectors unroll where closures would lose the instruction set.
#![allow(clippy::needless_range_loop)]

mod block_product;
mod body_ops;
mod cutting;
mod gradient;
mod lanes;
mod layout;
mod node_order;
mod pack_law;
mod packed;
mod packed_bodies;
mod packed_matrix;
mod product;
mod shared;
pub(crate) mod simd;
mod sliced;
pub(crate) mod slot_laws;
pub(crate) mod slots;
mod sweep;
#[cfg(test)]
mod tests;

pub(crate) use block_product::{Product, from_nodes, to_nodes};
pub(crate) use gradient::{GradientStep, StepScratch, StepSums};
pub(crate) use lanes::{Triple, add_dot, flat, flat_mut, load_piece, splat};
pub(crate) use layout::Order;
pub(crate) use packed::Packed;
pub(crate) use product::Point;
pub(crate) use simd::{LANES, Lanes};
pub(crate) use sweep::{LocalRule, Update};
#[cfg(feature = "gpu")]
pub(crate) use {
    cutting::{COLOURS, Colouring},
    layout::CHUNKED,
    packed_bodies::{linear_ratio, widened},
};
