//! The tuned kernels: vector instructions chosen at run time, and threads. All `unsafe` is here.

#![allow(unsafe_code)]
// Indexed loops over short arrays of vectors unroll where closures would lose the instruction set.
#![allow(clippy::needless_range_loop)]

mod body_ops;
mod elimination;
mod gradient;
mod layout;
mod newton_matrix;
mod node_order;
mod pack_ops;
mod packed;
mod pages;
mod product;
mod shared;
mod simd;
mod sliced;
mod sweep;
#[cfg(test)]
mod tests;

pub(crate) use gradient::{GradientStep, StepScratch, StepSums};
pub(crate) use layout::Order;
pub(crate) use newton_matrix::{DualFactor, NodeFactor, PrimalFactor};
pub(crate) use packed::{Packed, Triple};
pub(crate) use pages::large_vec;
pub(crate) use product::{Point, Scratch, multiply};
pub(crate) use simd::{Isa, LANES, Lanes, prefetch};
pub(crate) use sweep::Update;
