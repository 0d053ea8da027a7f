//! Eight doubles in one value, on whichever vector instructions the processor has.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;

use std::fmt::Debug;
use std::ops::{Add, Div, Mul, Sub};

#[cfg(target_arch = "aarch64")]
pub(crate) use neon::Neon;
pub(crate) use portable::Portable;
#[cfg(target_arch = "x86_64")]
pub(crate) use {avx2::Avx2, avx512::Avx512};

pub(crate) const LANES: usize = 8;

/// One cache line.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[repr(C, align(64))]
pub(crate) struct Lanes(pub(crate) [f64; LANES]);

/// Four doubles, on a boundary that keeps them in one cache line.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[repr(C, align(32))]
pub(crate) struct Four(pub(crate) [f64; 4]);

/// A vector in memory.
pub(crate) trait Column: Copy + Default + Debug + Send + Sync + 'static {
    /// The same in registers, for the instruction set of `V`.
    type Vector<V: Wide>: Vector<Stored = Self>;

    fn entries(&self) -> &[f64];
    fn entries_mut(&mut self) -> &mut [f64];
}

macro_rules! column {
    ($type:ty, $vector:ty) => {
        impl Column for $type {
            type Vector<V: Wide> = $vector;

            #[inline(always)]
            fn entries(&self) -> &[f64] {
                &self.0
            }

            #[inline(always)]
            fn entries_mut(&mut self) -> &mut [f64] {
                &mut self.0
            }
        }
    };
}
column!(Lanes, V);
column!(Four, V::Quad);

/// What vectors of either width can do.
pub(crate) trait Vector: Copy + Add<Output = Self> + Mul<Output = Self> {
    type Stored: Column;

    fn splat(value: f64) -> Self;
    fn load(from: &Self::Stored) -> Self;
    /// Cuts, or pads with zeros.
    fn load_six(from: &[f64; 6]) -> Self;
    fn store(self, to: &mut Self::Stored);
    fn sum(self) -> f64;
    /// self·b + c.
    fn mul_add(self, b: Self, c: Self) -> Self;
    /// c − self·b.
    fn mul_sub_from(self, b: Self, c: Self) -> Self;

    #[inline(always)]
    fn zero() -> Self {
        Self::splat(0.0)
    }

    #[inline(always)]
    fn stored(self) -> Self::Stored {
        let mut stored = Self::Stored::default();
        self.store(&mut stored);
        stored
    }
}

/// Four doubles: a column of a 3×3 block.
pub(crate) trait Quad: Vector<Stored = Four> {
    fn load_unaligned(from: &[f64; 4]) -> Self;
}

/// Eight doubles: one number of eight constraints, or the six velocities of one node.
pub(crate) trait Wide: Vector<Stored = Lanes> + Sub<Output = Self> + Div<Output = Self> {
    type Quad: Quad;
    /// The lanes in one register. Work that holds many values goes part by part, or it would spill.
    type Part: Vector;
    /// Whether there is a second part.
    const SPLIT: bool;

    fn sqrt(self) -> Self;
    /// `other` where either is NaN.
    fn max(self, other: Self) -> Self;
    /// `other` where either is NaN.
    fn min(self, other: Self) -> Self;
    /// `yes` where self < 0, else `no`.
    fn if_negative(self, yes: Self, no: Self) -> Self;
    fn part(self, part: usize) -> Self::Part;
    fn with_part(self, part: usize, value: Self::Part) -> Self;
    /// The first six entries of one part's rows, as columns.
    fn columns(rows: [&Lanes; LANES], part: usize) -> [Self::Part; 6];
    /// Adds the transposed columns to the first six entries of one half of the rows, which may
    /// repeat. The columns are the part that holds that half.
    ///
    /// # Safety
    /// The rows are writable, and nothing else uses them.
    unsafe fn add_to_rows(columns: [Self::Part; 6], rows: [*mut Lanes; LANES], half: usize);
    /// The inverse of `quad_columns`, with zeros as the fourth entries.
    fn quad_rows(columns: [Self; 3]) -> [Self::Quad; LANES];
    /// The first three entries of eight rows, as columns.
    fn quad_columns(rows: [Self::Quad; LANES]) -> [Self; 3];
}

/// Declares `$name(isa, …)`, which runs `$generic::<V>(…)` compiled for that instruction set.
///
/// This is the only place that names the vector types, so their values exist only where their
/// instructions do. `$generic` and all that it calls with vectors must be `#[inline(always)]`, and
/// must not use them in closures, which would be compiled without the instruction set.
/// `$name<C, B>` is generic over blocks of `B` columns of the type `C`, and runs `$generic::<V, C, B>`.
/// With `unsafe fn`, `$name` has the preconditions of `$generic`.
macro_rules! dispatch {
    ($(#[$doc:meta])* $vis:vis fn $($rest:tt)*) => {
        dispatch!(@[$(#[$doc])* $vis] [] $($rest)*);
    };
    ($(#[$doc:meta])* $vis:vis unsafe fn $($rest:tt)*) => {
        dispatch!(@[$(#[$doc])* $vis] [unsafe] $($rest)*);
    };
    (@[$($head:tt)*] [$($unsafe:tt)?] $name:ident $(<$column:ident, $size:ident>)? = $generic:ident($($arg:ident: $type:ty),* $(,)?) $(-> $out:ty)?) => {
        #[allow(unsafe_code, unsafe_op_in_unsafe_fn)]
        $($head)* $($unsafe)? fn $name$(<$column: $crate::kernel::simd::Column, const $size: usize>)?(isa: $crate::support::Isa, $($arg: $type),*) $(-> $out)? {
            use $crate::kernel::simd;
            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx2,fma")]
            $($unsafe)? fn avx2$(<$column: simd::Column, const $size: usize>)?($($arg: $type),*) $(-> $out)? {
                $generic::<simd::Avx2 $(, $column, $size)?>($($arg),*)
            }
            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx2,fma,avx512f,avx512vl")]
            $($unsafe)? fn avx512$(<$column: simd::Column, const $size: usize>)?($($arg: $type),*) $(-> $out)? {
                $generic::<simd::Avx512 $(, $column, $size)?>($($arg),*)
            }
            match isa.level() {
                $crate::support::Level::Portable => $generic::<simd::Portable<8> $(, $column, $size)?>($($arg),*),
                #[cfg(target_arch = "aarch64")]
                $crate::support::Level::Neon => $generic::<simd::Neon<4> $(, $column, $size)?>($($arg),*),
                #[cfg(target_arch = "x86_64")]
                // SAFETY: an `Isa` is made only for instructions that were detected.
                $crate::support::Level::Avx2 => unsafe { avx2$(::<$column, $size>)?($($arg),*) },
                #[cfg(target_arch = "x86_64")]
                // SAFETY: as above.
                $crate::support::Level::Avx512 => unsafe { avx512$(::<$column, $size>)?($($arg),*) },
            }
        }
    };
}
pub(crate) use dispatch;

/// Evaluates intrinsics inside a method of their vector type.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! intrinsics {
    ($($body:tt)*) => {
        // SAFETY: `dispatch!` uses the type only after detecting its instructions, and every pointer
        // points to at least the size and alignment that the instruction needs.
        unsafe { $($body)* }
    };
}
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use intrinsics;

macro_rules! operators {
    ($type:ty: $($trait:ident $method:ident |$a:ident, $b:ident| $body:expr),+ $(,)?) => {$(
        impl std::ops::$trait for $type {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $b: Self) -> Self {
                let $a = self;
                $body
            }
        }
    )+};
}
use operators;
