//! log y = k·ln 2 + log c + 2·atanh(s), where y = 2^k·m and s = (m − c)/(m + c).
//!
//! The logarithms need a positive, finite y; [`special`] serves the rest.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use super::constants::{
    ATANH_COARSE, ATANH_F32, ATANH_F64, ATANH_SERIES_HI, ATANH_SERIES_LO, ATANH_WIDE, ATANH_WIDE_F32, LOG_TABLE_F32_HI,
    LOG_TABLE_F32_LO, LOG_TABLE_HI, LOG_TABLE_LO,
};
use super::wide::Wide;
use super::{exponent_of, fraction_mask, in_f32, lift_subnormal, ln2, polynomial_in_pairs, two_to};
use crate::lanes::{Bits, Float, Lanes, Table};

/// The relative error of [`coarse`] is below this, with room for a few more roundings.
pub const COARSE_ERROR: f64 = two_to(-44);

/// Whether y is positive, finite and not subnormal.
#[inline(always)]
pub fn is_ordinary<F: Float>(y: F) -> F::Mask {
    F::splat(F::MIN_NORMAL).le(y) & y.lt(F::splat(f64::INFINITY))
}

/// Whether log y is infinite or NaN.
#[inline(always)]
pub fn is_special<F: Float>(y: F) -> F::Mask {
    !(F::splat(0.0).lt(y) & y.lt(F::splat(f64::INFINITY)))
}

/// log y, where [`is_special`] holds.
#[inline(always)]
pub fn special<F: Float>(y: F) -> F {
    let below_zero = F::select(y.lt(F::splat(0.0)), F::splat(f64::NAN), y);
    F::select(y.is_zero(), F::splat(f64::NEG_INFINITY), below_zero)
}

/// k and m, with m in [√½, √2).
#[inline(always)]
fn reduce<F: Float>(y: F) -> (F, F) {
    let lowest = F::splat(FRAC_1_SQRT_2).to_bits();
    let bits = y.to_bits() + (F::splat(1.0).to_bits() - lowest);
    (exponent_of(bits), F::from_bits((bits & fraction_mask::<F>()) + lowest))
}

/// log y for a normal y, in the lanes' own precision p, with relative error below 1.3·2^-p.
///
/// With f = m − 1, 2s = f − s·f. So the leading term is the exact f, and the rounding errors of s reach
/// only a correction that is under a fifth of the result.
#[inline(always)]
pub fn native<F: Float>(y: F) -> Wide<F> {
    let (k, m) = reduce(y);
    let f = m - F::splat(1.0);
    let s = f / (m + F::splat(1.0));
    let z = s * s;
    let series = polynomial_in_pairs(z, z * z, if F::IS_F32 { &ATANH_F32 } else { &ATANH_F64 });
    let (ln2_hi, ln2_lo) = ln2::<F>();
    Wide { hi: k.mul_add(ln2_hi, f), lo: s.mul_add(z.mul_add(series, -f), k * ln2_lo) }
}

/// log y for a normal y in f64 lanes, within [`COARSE_ERROR`].
#[inline(always)]
pub fn coarse<F: Float>(y: F) -> F {
    let (k, m) = reduce(y);
    let s = (m - F::splat(1.0)) / (m + F::splat(1.0));
    let z = s * s;
    let series = polynomial_in_pairs(z, z * z, &ATANH_COARSE);
    s.mul_add(z.mul_add(series, F::splat(2.0)), k * F::splat(LN_2))
}

/// The reduction to the nearest c = 1 + j/8, which leaves |s| ≤ 1/33.
struct Tabled<F: Float> {
    k: F,
    /// In the low three bits.
    j: F::Bits,
    m: F,
    c: F,
}

impl<F: Float> Tabled<F> {
    /// Reduces a normal y.
    #[inline(always)]
    fn new(y: F) -> Self {
        let (one, below_j) = (F::splat(1.0).to_bits(), F::FRACTION_BITS - 3);
        let half_step = Bits::splat(1 << (below_j - 1));
        let nearest = y.to_bits() + half_step;
        let m = F::from_bits((nearest & fraction_mask::<F>()) + (one - half_step));
        let c = F::from_bits((nearest & Bits::splat(7 << below_j)) | one);
        Self { k: exponent_of(nearest), j: nearest.shift_right(below_j), m, c }
    }

    /// Reduces any positive y.
    #[inline(always)]
    fn lifted(y: F) -> Self {
        let (y, offset) = lift_subnormal(y);
        let tabled = Self::new(y);
        Self { k: tabled.k + offset, ..tabled }
    }

    /// k·ln 2 + log c. The high part is exact, and is zero around y = 1, so nothing cancels.
    #[inline(always)]
    fn base(&self, log_c: Wide<F>) -> Wide<F> {
        let (ln2_hi, ln2_lo) = ln2::<F>();
        Wide { hi: self.k.mul_add(ln2_hi, log_c.hi), lo: self.k.mul_add(ln2_lo, log_c.lo) }
    }

    /// log y, with a low part below 2^-11 of the high.
    #[inline(always)]
    fn log(&self, log_c: Wide<F>) -> Wide<F> {
        let (base, f) = (self.base(log_c), self.m - self.c);
        let (inverse, half_f) = (F::splat(2.0) / (self.m + self.c), f * F::splat(0.5));
        let hi = f.mul_add(inverse, base.hi);
        // What hi has taken of 2s, and f − taken·(c + f/2). c has four bits, so the inner step is exact.
        let taken = hi - base.hi;
        let remainder = (-taken).mul_add(half_f, (-taken).mul_add(self.c, f));
        let s = half_f * inverse;
        let z = s * s;
        let series = polynomial_in_pairs(z, z * z, if F::IS_F32 { &ATANH_WIDE_F32 } else { &ATANH_WIDE });
        Wide { hi, lo: (s * z).mul_add(series, remainder.mul_add(inverse, base.lo)) }
    }
}

#[inline(always)]
fn log_c<L: Lanes>(tabled: &Tabled<L::F64>) -> Wide<L::F64> {
    let hi = L::look_up(&const { Table::new(LOG_TABLE_HI) }, tabled.j);
    Wide { hi, lo: L::look_up(&const { Table::new(LOG_TABLE_LO) }, tabled.j) }
}

/// log y for a normal y, with relative error below 2^-60.
#[inline(always)]
pub fn wide_of_normal<L: Lanes>(y: L::F64) -> Wide<L::F64> {
    let tabled = Tabled::new(y);
    tabled.log(log_c::<L>(&tabled))
}

/// As [`wide_of_normal`], subnormals included.
#[inline(always)]
pub fn wide<L: Lanes>(y: L::F64) -> Wide<L::F64> {
    let tabled = Tabled::lifted(y);
    tabled.log(log_c::<L>(&tabled))
}

/// Two numbers below and above log y, for a normal y, that still enclose it after one more rounding of their
/// low parts. They are at most 2^-33 apart, and 2^-30 of log y. The test below tries every y.
#[inline(always)]
pub fn enclosure<L: Lanes>(y: L::F32) -> [Wide<L::F32>; 2] {
    let tabled = Tabled::new(y);
    let hi = L::look_up_f32(&const { in_f32(LOG_TABLE_F32_HI) }, tabled.j);
    let Wide { hi, lo } = tabled.log(Wide { hi, lo: L::look_up_f32(&const { in_f32(LOG_TABLE_F32_LO) }, tabled.j) });
    let (size, margin) = (hi.abs().at_most(Float::splat(0.125)), L::F32::splat(two_to(-31)));
    [Wide { hi, lo: size.mul_add(-margin, lo) }, Wide { hi, lo: size.mul_add(margin, lo) }]
}

/// log y with relative error below 2^-88.
#[inline(always)]
pub fn precise<L: Lanes>(y: L::F64) -> Wide<L::F64> {
    let tabled = Tabled::lifted(y);
    let s = Wide::from(tabled.m - tabled.c).over(Wide::sum(tabled.m, tabled.c));
    let z = s * s;
    let mut series = Wide::splat(0.0, 0.0);
    for term in (0..ATANH_SERIES_HI.len()).rev() {
        series = (series + Wide::splat(ATANH_SERIES_HI[term], ATANH_SERIES_LO[term])) * z;
    }
    tabled.base(log_c::<L>(&tabled)) + s * (series + Wide::splat(2.0, 0.0))
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;

    use super::*;
    use crate::Isa;
    use crate::lanes::{Kernel, run};

    /// One end of the enclosure, moved inwards by a rounding of its low part, and by what underflow in a product
    /// and the comparison's own errors can add.
    struct End<const END: usize>;

    impl<const END: usize> Kernel<f32, 1, f64> for End<END> {
        #[inline(always)]
        fn eval<L: Lanes>([y]: [L::F32; 1]) -> L::F64 {
            let end = enclosure::<L>(y)[END];
            let (hi, lo) = (L::widen(end.hi), L::widen(end.lo));
            let slack = lo.abs() * Float::splat(two_to(-24)) + hi.abs() * Float::splat(two_to(-48));
            hi + if END == 0 { lo + slack } else { lo - slack }
        }
    }

    /// f32 xlogy has 2^64 inputs, too many to sweep. Its correct rounding rests on this.
    #[test]
    fn the_enclosure_holds_for_every_normal_f32() {
        const RUN: usize = 1 << 12;
        (f32::MIN_POSITIVE.to_bits()..f32::INFINITY.to_bits()).into_par_iter().step_by(RUN).for_each(|first| {
            let ys: [f32; RUN] = std::array::from_fn(|step| f32::from_bits(first + step as u32));
            let [mut below, mut above] = [[0.0; RUN]; 2];
            run::<End<0>, f32, 1, f64>(Isa::best(), [&ys], &mut below);
            run::<End<1>, f32, 1, f64>(Isa::best(), [&ys], &mut above);
            for (y, (below, above)) in ys.into_iter().zip(below.into_iter().zip(above)) {
                assert!((below..=above).contains(&f64::from(y).ln()), "{y}");
            }
        });
    }
}
