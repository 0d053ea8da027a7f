//! Registers of two doubles, which every 64-bit Arm processor has.

use std::arch::aarch64::*;
use std::array::from_fn;

use super::{Four, LANES, Lanes, Quad, Vector, Wide, intrinsics, operators};

/// This many registers.
#[derive(Clone, Copy)]
pub(crate) struct Neon<const N: usize>([float64x2_t; N]);

/// Applies an intrinsic to each register of its operands.
macro_rules! each {
    ($intrinsic:ident($($operand:expr),+)) => {
        Neon(from_fn(|at| intrinsics!($intrinsic($($operand.0[at]),+))))
    };
}

impl<const N: usize> Neon<N> {
    /// Cuts, or pads with zeros.
    #[inline(always)]
    fn of(values: &[f64]) -> Self {
        let pairs = values.as_chunks::<2>().0;
        Self(from_fn(|at| intrinsics!(vld1q_f64(pairs.get(at).unwrap_or(&[0.0; 2]).as_ptr()))))
    }

    /// `yes` where a < b, else `no`.
    #[inline(always)]
    fn if_less([a, b]: [Self; 2], yes: Self, no: Self) -> Self {
        Self(from_fn(|at| intrinsics!(vbslq_f64(vcltq_f64(a.0[at], b.0[at]), yes.0[at], no.0[at]))))
    }
}

/// A row or a column of the transpose of two registers.
#[inline(always)]
fn across(a: float64x2_t, b: float64x2_t, lane: usize) -> float64x2_t {
    intrinsics!(if lane == 0 { vzip1q_f64(a, b) } else { vzip2q_f64(a, b) })
}

macro_rules! vector {
    ($registers:literal, $stored:ident) => {
        operators!(Neon<$registers>:
            Add add |a, b| each!(vaddq_f64(a, b)),
            Sub sub |a, b| each!(vsubq_f64(a, b)),
            Mul mul |a, b| each!(vmulq_f64(a, b)),
            Div div |a, b| each!(vdivq_f64(a, b)),
        );

        impl Vector for Neon<$registers> {
            type Stored = $stored;

            #[inline(always)]
            fn load_six(from: &[f64; 6]) -> Self {
                Self::of(from)
            }

            #[inline(always)]
            fn sum(self) -> f64 {
                intrinsics!(vaddvq_f64(self.0[1..].iter().fold(self.0[0], |sum, &next| vaddq_f64(sum, next))))
            }

            #[inline(always)]
            fn splat(value: f64) -> Self {
                Self([intrinsics!(vdupq_n_f64(value)); $registers])
            }

            #[inline(always)]
            fn load(from: &$stored) -> Self {
                Self::of(&from.0)
            }

            #[inline(always)]
            fn store(self, to: &mut $stored) {
                for (pair, register) in to.0.as_chunks_mut::<2>().0.iter_mut().zip(self.0) {
                    intrinsics!(vst1q_f64(pair.as_mut_ptr(), register));
                }
            }

            #[inline(always)]
            fn mul_add(self, b: Self, c: Self) -> Self {
                each!(vfmaq_f64(c, self, b))
            }

            #[inline(always)]
            fn mul_sub_from(self, b: Self, c: Self) -> Self {
                each!(vfmsq_f64(c, self, b))
            }
        }
    };
}
vector!(2, Four);
vector!(4, Lanes);

impl Quad for Neon<2> {
    #[inline(always)]
    fn load_unaligned(from: &[f64; 4]) -> Self {
        Self::of(from)
    }
}

impl Wide for Neon<4> {
    type Quad = Neon<2>;
    type Part = Neon<2>;
    const SPLIT: bool = true;

    #[inline(always)]
    fn sqrt(self) -> Self {
        each!(vsqrtq_f64(self))
    }

    // Arm's own maximum and minimum treat a NaN the same on either side.
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self::if_less([other, self], self, other)
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Self::if_less([self, other], self, other)
    }

    #[inline(always)]
    fn if_negative(self, yes: Self, no: Self) -> Self {
        Self::if_less([self, Self::zero()], yes, no)
    }

    #[inline(always)]
    fn part(self, part: usize) -> Neon<2> {
        Neon(self.0.as_chunks().0[part])
    }

    #[inline(always)]
    fn with_part(mut self, part: usize, value: Neon<2>) -> Self {
        self.0.as_chunks_mut().0[part] = value.0;
        self
    }

    #[inline(always)]
    fn columns(rows: [&Lanes; LANES], part: usize) -> [Neon<2>; 6] {
        let rows: [Neon<3>; 4] = from_fn(|lane| Neon::of(&rows[4 * part + lane].0));
        from_fn(|column| {
            Neon(from_fn(|at| across(rows[2 * at].0[column / 2], rows[2 * at + 1].0[column / 2], column % 2)))
        })
    }

    #[inline(always)]
    unsafe fn add_to_rows(columns: [Neon<2>; 6], rows: [*mut Lanes; LANES], half: usize) {
        for lane in 0..4 {
            for at in [0, 2, 4] {
                let change = across(columns[at].0[lane / 2], columns[at + 1].0[lane / 2], lane % 2);
                intrinsics! {
                    let pair = rows[4 * half + lane].cast::<f64>().add(at);
                    vst1q_f64(pair, vaddq_f64(vld1q_f64(pair), change));
                }
            }
        }
    }

    #[inline(always)]
    fn quad_rows([a, b, c]: [Self; 3]) -> [Neon<2>; LANES] {
        let row =
            |at: usize, lane| [across(a.0[at], b.0[at], lane), across(c.0[at], Self::zero().0[0], lane)];
        from_fn(|lane| Neon(row(lane / 2, lane % 2)))
    }

    #[inline(always)]
    fn quad_columns(rows: [Neon<2>; LANES]) -> [Self; 3] {
        from_fn(|column| {
            Neon(from_fn(|at| across(rows[2 * at].0[column / 2], rows[2 * at + 1].0[column / 2], column % 2)))
        })
    }
}
