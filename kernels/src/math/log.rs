//! log y = k·ln 2 + log c + 2·atanh(s), where y = 2^k·m and s = (m − c)/(m + c).
//!
//! Where the logarithm is infinite or NaN, so is the high part of a result, and the low part means nothing.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use super::constants::{
    ATANH_DOUBLE_WORD, ATANH_DOUBLE_WORD_F32, ATANH_F32, ATANH_F64, ATANH_SERIES_HI, ATANH_SERIES_LO, ATANH_TO_44_BITS,
    LOG_TABLE_F32_HI, LOG_TABLE_F32_LO, LOG_TABLE_HI, LOG_TABLE_LO,
};
use super::double_word::DoubleWord;
use super::{exponent_of, fraction_mask, in_f32, ln2, polynomial, polynomial_in_pairs};
use crate::dtype::two_to;
use crate::lanes::{Bits, Float, Lanes, Table, patch};

/// The relative error of [`to_44_bits`] is below this, with room for a few more roundings.
pub const ERROR_AT_44_BITS: f64 = two_to(-44);

/// k and m for a positive normal y, with m from `lowest`, which lies in (½, 1), to below twice that.
#[inline(always)]
fn reduce_normal<F: Float>(y: F, lowest: f64) -> [F; 2] {
    let lowest = F::splat(lowest).to_bits();
    let bits = y.to_bits() + (F::splat(1.0).to_bits() - lowest);
    [exponent_of(bits), F::from_bits((bits & fraction_mask::<F>()) + lowest)]
}

/// [`reduce_normal`] for any y. Where log y is infinite, so is k. Where it is NaN, so is k or m.
#[inline(always)]
fn reduce<F: Float>(y: F, lowest: f64) -> [F; 2] {
    let [zero, one, infinity] = [F::splat(0.0), F::splat(1.0), F::splat(f64::INFINITY)];
    if let Some([k, m]) = y.split_natively() {
        let is_high = F::splat(2.0 * lowest).le(m);
        return [F::select(is_high, k + one, k), F::select(is_high, m * F::splat(0.5), m)];
    }
    let ([k, m], is_normal) = (reduce_normal(y, lowest), F::splat(F::MIN_NORMAL).le(y) & y.lt(infinity));
    patch!([k, m], !is_normal, {
        let special = F::select(y.is_zero(), -infinity, F::select(y.lt(zero), F::splat(f64::NAN), y));
        patch!([special, m], zero.lt(y) & y.lt(F::splat(F::MIN_NORMAL)), {
            // The bits of 1 + y/MIN_NORMAL. Multiplying a subnormal is slow.
            let [k, m] = reduce_normal(F::from_bits(y.to_bits() | one.to_bits()) - one, lowest);
            [k + F::splat(1.0 - F::BIAS as f64), m]
        })
    })
}

#[inline(always)]
fn quotient<F: Float>(m: F) -> F {
    (m - F::splat(1.0)) / (m + F::splat(1.0))
}

/// k and s of 1 + y, with c = 1. Near zero, s comes from y itself, whose low bits the sum has lost.
#[inline(always)]
fn reduce_one_plus<F: Float>(y: F) -> [F; 2] {
    let [k, m] = reduce(y + F::splat(1.0), FRAC_1_SQRT_2);
    let f = F::select(y.abs().lt(F::splat(0.25)), y, m - F::splat(1.0));
    [k, f / (f + F::splat(2.0))]
}

#[inline(always)]
fn series_to_22_bits<F: Float>([k, s]: [F; 2]) -> F {
    let z = s * s;
    k.mul_add(F::splat(LN_2), s * z.mul_add(polynomial(z, &ATANH_F32), F::splat(2.0)))
}

/// log y in f32 for a y of 16 bits, with relative error below 4·2^-24.
#[inline(always)]
pub fn to_22_bits<F: Float>(y: F) -> F {
    let [k, m] = reduce(y, FRAC_1_SQRT_2);
    series_to_22_bits([k, quotient(m)])
}

/// [`to_22_bits`] of 1 + y.
#[inline(always)]
pub fn one_plus_to_22_bits<F: Float>(y: F) -> F {
    series_to_22_bits(reduce_one_plus(y)).with_sign_of(y)
}

/// log y in the lanes' own precision p, with relative error below 2^-p.
///
/// With f = m − 1, 2s = f − s·f. So the leading term is the exact f, and the rounding errors of s reach
/// only a correction that is under a fifth of the result.
#[inline(always)]
pub fn to_working_precision<F: Float>(y: F) -> DoubleWord<F> {
    let [k, m] = reduce(y, FRAC_1_SQRT_2);
    let f = m - F::splat(1.0);
    let s = f / (m + F::splat(1.0));
    let z = s * s;
    let series = if F::IS_F32 { polynomial(z, &ATANH_F32) } else { polynomial_in_pairs(z, z * z, &ATANH_F64) };
    let (ln2_hi, ln2_lo) = ln2::<F>();
    let hi = k.mul_add(ln2_hi, f);
    let dropped = k.mul_add(ln2_hi, -hi) + f;
    DoubleWord { hi, lo: s.mul_add(z.mul_add(series, -f), k.mul_add(ln2_lo, dropped)) }
}

#[inline(always)]
fn series_to_44_bits<F: Float>([k, s]: [F; 2]) -> F {
    let z = s * s;
    let series = polynomial_in_pairs(z, z * z, &ATANH_TO_44_BITS);
    s.mul_add(z.mul_add(series, F::splat(2.0)), k * F::splat(LN_2))
}

/// log y for a positive normal y in f64 lanes, within [`ERROR_AT_44_BITS`].
#[inline(always)]
pub fn to_44_bits<F: Float>(y: F) -> F {
    let [k, m] = reduce_normal(y, FRAC_1_SQRT_2);
    series_to_44_bits([k, quotient(m)])
}

/// [`to_44_bits`] of 1 + y, for any y but a subnormal.
#[inline(always)]
pub fn one_plus_to_44_bits<F: Float>(y: F) -> F {
    series_to_44_bits(reduce_one_plus(y)).with_sign_of(y)
}

/// The reduction to the nearest c = 1 + j/8, which leaves |s| ≤ 1/33.
struct Tabled<F: Float> {
    k: F,
    /// In the low three bits.
    j: F::Bits,
    c: F,
    /// m − c, exactly.
    f: F,
    /// m + c, rounded.
    sum: F,
}

impl<F: Float> Tabled<F> {
    #[inline(always)]
    fn new(y: F) -> Self {
        let ([k, m], below_j) = (reduce(y, 1.0 - 1.0 / 32.0), F::FRACTION_BITS - 3);
        let nearest = m.to_bits() + Bits::splat(1 << (below_j - 1));
        let c = F::from_bits(nearest & Bits::splat(u64::MAX << below_j));
        Self { k, j: nearest.shift_right(below_j), c, f: m - c, sum: m + c }
    }

    /// The reduction of 1 + y, and what the rounding of that sum has taken from the logarithm.
    #[inline(always)]
    fn of_one_plus(y: F) -> (Self, F) {
        let (sum, is_near_zero) = (DoubleWord::sum(F::splat(1.0), y), y.abs().lt(F::splat(1.0 / 32.0)));
        let mut tabled = Self::new(sum.hi);
        tabled.f = F::select(is_near_zero, y, tabled.f);
        tabled.sum = tabled.c.mul_add(F::splat(2.0), tabled.f);
        (tabled, F::select(is_near_zero, F::splat(0.0), sum.lo / sum.hi))
    }

    /// k·ln 2 + log c. The high part is exact, and is zero around y = 1, so nothing cancels.
    #[inline(always)]
    fn base(&self, log_c: DoubleWord<F>) -> DoubleWord<F> {
        let (ln2_hi, ln2_lo) = ln2::<F>();
        DoubleWord { hi: self.k.mul_add(ln2_hi, log_c.hi), lo: self.k.mul_add(ln2_lo, log_c.lo) }
    }

    /// log y, with a low part below 2^-11 of the high.
    #[inline(always)]
    fn log(&self, log_c: DoubleWord<F>) -> DoubleWord<F> {
        let (base, f) = (self.base(log_c), self.f);
        let (inverse, half_f) = (F::splat(2.0) / self.sum, f * F::splat(0.5));
        let hi = f.mul_add(inverse, base.hi);
        // What hi has taken of 2s, and f − taken·(c + f/2). c has four bits, so the inner step is exact.
        let taken = hi - base.hi;
        let remainder = (-taken).mul_add(half_f, (-taken).mul_add(self.c, f));
        let s = half_f * inverse;
        let z = s * s;
        let series = polynomial_in_pairs(z, z * z, if F::IS_F32 { &ATANH_DOUBLE_WORD_F32 } else { &ATANH_DOUBLE_WORD });
        DoubleWord { hi, lo: (s * z).mul_add(series, remainder.mul_add(inverse, base.lo)) }
    }
}

#[inline(always)]
fn log_c<L: Lanes>(tabled: &Tabled<L::F64>) -> DoubleWord<L::F64> {
    let hi = L::look_up(&const { Table::new(LOG_TABLE_HI) }, tabled.j);
    DoubleWord { hi, lo: L::look_up(&const { Table::new(LOG_TABLE_LO) }, tabled.j) }
}

/// log y with relative error below 2^-60.
#[inline(always)]
pub fn to_60_bits<L: Lanes>(y: L::F64) -> DoubleWord<L::F64> {
    let tabled = Tabled::new(y);
    tabled.log(log_c::<L>(&tabled))
}

/// [`to_60_bits`] of 1 + y. A zero may have the wrong sign.
#[inline(always)]
pub fn one_plus_to_60_bits<L: Lanes>(y: L::F64) -> DoubleWord<L::F64> {
    let (tabled, lost) = Tabled::of_one_plus(y);
    let DoubleWord { hi, lo } = log_c::<L>(&tabled);
    tabled.log(DoubleWord { hi, lo: lo + lost })
}

/// Two numbers below and above log y that still enclose it after one more rounding of their
/// low parts. They are at most 2^-33 apart, and 2^-30 of log y. The test below tries every y.
#[inline(always)]
pub fn enclosure<L: Lanes>(y: L::F32) -> [DoubleWord<L::F32>; 2] {
    let tabled = Tabled::new(y);
    let hi = L::look_up_f32(&const { in_f32(LOG_TABLE_F32_HI) }, tabled.j);
    let DoubleWord { hi, lo } =
        tabled.log(DoubleWord { hi, lo: L::look_up_f32(&const { in_f32(LOG_TABLE_F32_LO) }, tabled.j) });
    let (size, margin) = (hi.abs().at_most(Float::splat(0.125)), L::F32::splat(two_to(-31)));
    [DoubleWord { hi, lo: size.mul_add(-margin, lo) }, DoubleWord { hi, lo: size.mul_add(margin, lo) }]
}

/// log y for a positive, finite y, with relative error below 2^-88.
#[inline(always)]
pub fn to_88_bits<L: Lanes>(y: L::F64) -> DoubleWord<L::F64> {
    series_to_88_bits::<L>(Tabled::new(y))
}

/// [`to_88_bits`] of 1 + y.
#[inline(always)]
pub fn one_plus_to_88_bits<L: Lanes>(y: L::F64) -> DoubleWord<L::F64> {
    let (tabled, lost) = Tabled::of_one_plus(y);
    series_to_88_bits::<L>(tabled) + DoubleWord::from(lost)
}

#[inline(always)]
fn series_to_88_bits<L: Lanes>(tabled: Tabled<L::F64>) -> DoubleWord<L::F64> {
    let s = DoubleWord::from(tabled.f).over(DoubleWord::ordered_sum(tabled.c + tabled.c, tabled.f));
    let z = s * s;
    let mut series = DoubleWord::splat(0.0, 0.0);
    for term in (0..ATANH_SERIES_HI.len()).rev() {
        series = (series + DoubleWord::splat(ATANH_SERIES_HI[term], ATANH_SERIES_LO[term])) * z;
    }
    tabled.base(log_c::<L>(&tabled)) + s * (series + DoubleWord::splat(2.0, 0.0))
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;

    use super::*;
    use crate::lanes::{Isa, Kernel, run};

    /// One end of the enclosure, moved inwards by a rounding of its low part, and by what underflow in a product
    /// and the comparison's own errors can add.
    struct End<const END: usize>;

    impl<const END: usize> Kernel<f32, 1, f64> for End<END> {
        #[inline(always)]
        fn eval<L: Lanes>([y]: [L::F32; 1]) -> L::F64 {
            let end = enclosure::<L>(y)[END];
            let (hi, lo) = (L::f32_to_f64(end.hi), L::f32_to_f64(end.lo));
            let slack = lo.abs() * Float::splat(two_to(-24)) + hi.abs() * Float::splat(two_to(-48));
            hi + if END == 0 { lo + slack } else { lo - slack }
        }
    }

    /// f32 xlogy has 2^64 inputs, too many to sweep. Its correct rounding rests on this.
    #[test]
    fn the_enclosure_holds_for_every_positive_f32() {
        const RUN: usize = 1 << 12;
        const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
        const BIAS: u32 = 127;
        (0..1 << FRACTION_BITS).into_par_iter().step_by(RUN).for_each(|first: u32| {
            let with_exponent = |biased: u32| -> [f32; RUN] {
                std::array::from_fn(|step| f32::from_bits(((biased << FRACTION_BITS) + first + step as u32).max(1)))
            };
            // log y = k·ln 2 + log m spares a call of `ln` for every y. With m in [¾, 1½) the terms cancel little, and the
            // sum is within 2^-49.
            let exponent_of_m = BIAS - (first >> (FRACTION_BITS - 1));
            let log_m = with_exponent(exponent_of_m).map(|m| f64::from(m).ln());
            let [mut below, mut above] = [[0.0; RUN]; 2];
            for biased in 0..=2 * BIAS {
                let (ys, k) = (with_exponent(biased), f64::from(biased) - f64::from(exponent_of_m));
                let logs = if biased == 0 { ys.map(|y| f64::from(y).ln()) } else { log_m.map(|log| k * LN_2 + log) };
                run::<End<0>, f32, 1, f64>(Isa::best(), [&ys], &mut below);
                run::<End<1>, f32, 1, f64>(Isa::best(), [&ys], &mut above);
                for index in 0..RUN {
                    assert!((below[index]..=above[index]).contains(&logs[index]), "{}", ys[index]);
                }
            }
        });
    }
}
