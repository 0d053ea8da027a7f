//! Two registers of four doubles.

use std::arch::x86_64::*;

use super::{Four, LANES, Lanes, Quad, Vector, Wide, intrinsics, operators};

#[derive(Clone, Copy)]
pub(in crate::kernel) struct Half(pub(super) __m256d);

#[derive(Clone, Copy)]
pub(in crate::kernel) struct Avx2(__m256d, __m256d);

operators!(Half:
    Add add |a, b| Self(intrinsics!(_mm256_add_pd(a.0, b.0))),
    Mul mul |a, b| Self(intrinsics!(_mm256_mul_pd(a.0, b.0))),
);

impl Vector for Half {
    type Stored = Four;

    #[inline(always)]
    fn load_six(from: &[f64; 6]) -> Self {
        Self(intrinsics!(_mm256_loadu_pd(from.as_ptr())))
    }

    #[inline(always)]
    fn sum(self) -> f64 {
        let Four([a, b, c, d]) = self.stored();
        (a + c) + (b + d)
    }

    #[inline(always)]
    fn splat(value: f64) -> Self {
        Self(intrinsics!(_mm256_set1_pd(value)))
    }

    #[inline(always)]
    fn load(from: &Four) -> Self {
        Self::load_unaligned(&from.0)
    }

    #[inline(always)]
    fn store(self, to: &mut Four) {
        intrinsics!(_mm256_storeu_pd(to.0.as_mut_ptr(), self.0));
    }

    #[inline(always)]
    fn mul_add(self, b: Self, c: Self) -> Self {
        Self(intrinsics!(_mm256_fmadd_pd(self.0, b.0, c.0)))
    }

    #[inline(always)]
    fn mul_sub_from(self, b: Self, c: Self) -> Self {
        Self(intrinsics!(_mm256_fnmadd_pd(self.0, b.0, c.0)))
    }
}

impl Quad for Half {
    #[inline(always)]
    fn load_unaligned(from: &[f64; 4]) -> Self {
        Self(intrinsics!(_mm256_loadu_pd(from.as_ptr())))
    }
}

macro_rules! both {
    ($intrinsic:ident($($operand:ident),+)) => {
        intrinsics!(Avx2($intrinsic($($operand.0),+), $intrinsic($($operand.1),+)))
    };
}

operators!(Avx2:
    Add add |a, b| both!(_mm256_add_pd(a, b)),
    Sub sub |a, b| both!(_mm256_sub_pd(a, b)),
    Mul mul |a, b| both!(_mm256_mul_pd(a, b)),
    Div div |a, b| both!(_mm256_div_pd(a, b)),
);

impl Vector for Avx2 {
    type Stored = Lanes;

    #[inline(always)]
    fn load_six(from: &[f64; 6]) -> Self {
        intrinsics!(Self(
            _mm256_loadu_pd(from.as_ptr()),
            _mm256_zextpd128_pd256(_mm_loadu_pd(from[4..].as_ptr()))
        ))
    }

    #[inline(always)]
    fn sum(self) -> f64 {
        (Half(self.0) + Half(self.1)).sum()
    }

    #[inline(always)]
    fn splat(value: f64) -> Self {
        Self(Half::splat(value).0, Half::splat(value).0)
    }

    #[inline(always)]
    fn load(from: &Lanes) -> Self {
        intrinsics!(Self(_mm256_load_pd(from.0.as_ptr()), _mm256_load_pd(from.0[4..].as_ptr())))
    }

    #[inline(always)]
    fn store(self, to: &mut Lanes) {
        intrinsics!(_mm256_store_pd(to.0.as_mut_ptr(), self.0));
        intrinsics!(_mm256_store_pd(to.0[4..].as_mut_ptr(), self.1));
    }

    #[inline(always)]
    fn mul_add(self, b: Self, c: Self) -> Self {
        both!(_mm256_fmadd_pd(self, b, c))
    }

    #[inline(always)]
    fn mul_sub_from(self, b: Self, c: Self) -> Self {
        both!(_mm256_fnmadd_pd(self, b, c))
    }
}

/// Entries `at` and `at + 1` of four rows, as two columns.
#[inline(always)]
fn column_pair(rows: [&Lanes; 4], at: usize) -> [__m256d; 2] {
    intrinsics! {
        let even = _mm256_loadu2_m128d(rows[2].0[at..].as_ptr(), rows[0].0[at..].as_ptr());
        let odd = _mm256_loadu2_m128d(rows[3].0[at..].as_ptr(), rows[1].0[at..].as_ptr());
        [_mm256_unpacklo_pd(even, odd), _mm256_unpackhi_pd(even, odd)]
    }
}

#[inline(always)]
fn transpose([a, b, c, d]: [__m256d; 4]) -> [__m256d; 4] {
    intrinsics! {
        let (ab_even, ab_odd) = (_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b));
        let (cd_even, cd_odd) = (_mm256_unpacklo_pd(c, d), _mm256_unpackhi_pd(c, d));
        [
            _mm256_permute2f128_pd::<0x20>(ab_even, cd_even),
            _mm256_permute2f128_pd::<0x20>(ab_odd, cd_odd),
            _mm256_permute2f128_pd::<0x31>(ab_even, cd_even),
            _mm256_permute2f128_pd::<0x31>(ab_odd, cd_odd),
        ]
    }
}

#[inline(always)]
fn four_rows([a, b, c, d, e, f]: [__m256d; 6]) -> [Avx2; 4] {
    let zero = Half::zero().0;
    let (low, high) = (transpose([a, b, c, d]), transpose([e, f, zero, zero]));
    [Avx2(low[0], high[0]), Avx2(low[1], high[1]), Avx2(low[2], high[2]), Avx2(low[3], high[3])]
}

impl Wide for Avx2 {
    type Quad = Half;

    #[inline(always)]
    fn sqrt(self) -> Self {
        both!(_mm256_sqrt_pd(self))
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        both!(_mm256_max_pd(self, other))
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        both!(_mm256_min_pd(self, other))
    }

    #[inline(always)]
    fn if_negative(self, yes: Self, no: Self) -> Self {
        let zero = Half::zero().0;
        let mask = intrinsics!(Self(
            _mm256_cmp_pd::<_CMP_LT_OQ>(self.0, zero),
            _mm256_cmp_pd::<_CMP_LT_OQ>(self.1, zero)
        ));
        both!(_mm256_blendv_pd(no, yes, mask))
    }

    #[inline(always)]
    fn columns([a, b, c, d, e, f, g, h]: [&Lanes; LANES]) -> [Self; 6] {
        let mut columns = [Self::zero(); 6];
        for at in [0, 2, 4] {
            let (low, high) = (column_pair([a, b, c, d], at), column_pair([e, f, g, h], at));
            (columns[at], columns[at + 1]) = (Self(low[0], high[0]), Self(low[1], high[1]));
        }
        columns
    }

    #[inline(always)]
    fn rows([a, b, c, d, e, f]: [Self; 6]) -> [Self; LANES] {
        let (low, high) =
            (four_rows([a.0, b.0, c.0, d.0, e.0, f.0]), four_rows([a.1, b.1, c.1, d.1, e.1, f.1]));
        [low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]]
    }

    #[inline(always)]
    fn quad_columns([a, b, c, d, e, f, g, h]: [Half; LANES]) -> [Self; 3] {
        let (low, high) = (transpose([a.0, b.0, c.0, d.0]), transpose([e.0, f.0, g.0, h.0]));
        [Self(low[0], high[0]), Self(low[1], high[1]), Self(low[2], high[2])]
    }
}
