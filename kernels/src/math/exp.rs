//! e^x = 2^k · e^r, where x = k·ln 2 + r.

use std::f64::consts::LOG2_E;

use super::constants::{
    EXP_F32, EXP_F64, EXP_WIDE, EXP_WIDE_F32, EXP2_COARSE, EXP2_TABLE_F32_HI, EXP2_TABLE_F32_LO, EXP2_TABLE_HI,
    EXP2_TABLE_LO,
};
use super::wide::Wide;
use super::{halve, in_f32, ln2, polynomial_in_pairs, power_of_two, shifted_power, shifter, two_to};
use crate::lanes::{Bits, Float, Lanes, Mask32, Table, patch};

/// The relative error of [`coarse`] is below this.
pub const COARSE_ERROR: f64 = two_to(-39);

/// e^r, and k + [`shifter`], with |r| ≤ ln 2 / 2.
#[inline(always)]
fn native_parts<F: Float>(x: F) -> (F, F) {
    let shifted = x.mul_add(F::splat(LOG2_E), shifter());
    let k = shifted - shifter();
    let (ln2_hi, ln2_lo) = ln2::<F>();
    let r = k.mul_add(-ln2_lo, k.mul_add(-ln2_hi, x));
    let tail = polynomial_in_pairs(r, r * r, if F::IS_F32 { &EXP_F32 } else { &EXP_F64 });
    let one = F::splat(1.0);
    (tail.mul_add(r, one).mul_add(r, one), shifted)
}

/// e^x within 1 ULP, where the result is a normal number below the top binade.
#[inline(always)]
pub fn native_in_range<F: Float>(x: F) -> F {
    let (value, shifted) = native_parts(x);
    value * shifted_power(shifted)
}

/// e^x within 1 ULP, for any x.
#[inline(always)]
pub fn native<F: Float>(x: F) -> F {
    let (ordinary, limit) = if F::IS_F32 { (87.0, 104.0) } else { (708.0, 746.0) };
    patch!(native_in_range(x), F::splat(ordinary).lt(x.abs()), {
        let (value, shifted) = native_parts(x.clamp(-limit, limit));
        let (first, second) = halve(shifted - shifter());
        value * power_of_two(first) * power_of_two(second)
    })
}

/// Two values that enclose e^x, in f64 lanes, for |x| ≤ 200. They are about 2·[`COARSE_ERROR`] apart.
#[inline(always)]
pub fn coarse<F: Float>(x: F) -> (F, F) {
    let shifted = x.mul_add(F::splat(LOG2_E), shifter());
    let t = x.mul_add(F::splat(LOG2_E), shifter::<F>() - shifted);
    let slope = polynomial_in_pairs(t, t * t, &EXP2_COARSE);
    let power = shifted_power(shifted);
    // The value is at most √2, so an offset of 1.5 relative errors covers it.
    let margin = 1.5 * COARSE_ERROR;
    (slope.mul_add(t, F::splat(1.0 - margin)) * power, slope.mul_add(t, F::splat(1.0 + margin)) * power)
}

/// e^x = value · 2^k, with value in [0.95, 1.92].
pub struct Scaled<F> {
    pub value: Wide<F>,
    /// k + j/8 + [`eighths`].
    shifted: F,
    /// r², with which the error grows.
    square: F,
}

/// Adding this rounds to a multiple of 1/8, and leaves 8·(k + bias) + j in the low bits.
#[inline(always)]
fn eighths<F: Float>() -> F {
    F::splat(1.5 * two_to(F::FRACTION_BITS as i32 - 3) + F::BIAS as f64)
}

impl<F: Float> Scaled<F> {
    /// 1. x = (k + j/8)·ln 2 + r_hi + r_lo, where r_hi is exact and |r| ≤ ln 2 / 16.
    /// 2. With T = 2^(j/8) from the table, T_hi·(1 + r_hi) is formed exactly, as two floats.
    /// 3. What is left is below 2^-10 of the result, so one float is enough for it.
    #[inline(always)]
    fn new(x: F, shifted: F, table: Wide<F>) -> Self {
        let steps = shifted - eighths();
        let (ln2_hi, ln2_lo) = ln2::<F>();
        let (r_hi, r_lo) = (steps.mul_add(-ln2_hi, x), steps * -ln2_lo);
        let r = r_hi + r_lo;

        let hi = table.hi.mul_add(r_hi, table.hi);
        let small_terms = table.hi.mul_add(r_hi, table.hi - hi) + table.lo.mul_add(r, table.lo);
        let square = r * r;
        let tail = polynomial_in_pairs(r, square, if F::IS_F32 { &EXP_WIDE_F32 } else { &EXP_WIDE });
        Self { value: Wide { hi, lo: table.hi.mul_add(tail.mul_add(square, r_lo), small_terms) }, shifted, square }
    }

    #[inline(always)]
    pub fn k(&self) -> F {
        F::from_bits(self.shifted.to_bits() & Bits::splat(!7)) - eighths()
    }

    /// 2^k, where that is a normal number.
    #[inline(always)]
    pub fn power(&self) -> F {
        F::from_bits(self.shifted.to_bits().shift_right(3).shift_left(F::FRACTION_BITS))
    }
}

/// e^x in f32 for |x| ≤ 87, and the lanes where it may be misrounded: about one in 250.
///
/// The margin is below the worst case of an error analysis. The audit of all 2^32 inputs shows that it is enough.
#[inline(always)]
pub fn rounded_enclosure<L: Lanes>(x: L::F32) -> (L::F32, Mask32<L>) {
    let shifted = x.mul_add(Float::splat(LOG2_E), eighths());
    let hi = L::look_up_f32(&const { in_f32(EXP2_TABLE_F32_HI) }, shifted.to_bits());
    let lo = L::look_up_f32(&const { in_f32(EXP2_TABLE_F32_LO) }, shifted.to_bits());
    let scaled = Scaled::new(x, shifted, Wide { hi, lo });
    let margin = scaled.square.mul_add(Float::splat(two_to(-22)), Float::splat(two_to(-34)));
    let Wide { hi, lo } = scaled.value;
    let (below, above) = (hi + (lo - margin), hi + (lo + margin));
    (below * scaled.power(), below.lt(above))
}

/// e^x with relative error below 2^-61, for |x| ≤ 1500.
#[inline(always)]
pub fn wide<L: Lanes>(x: L::F64) -> Scaled<L::F64> {
    let shifted = x.mul_add(Float::splat(LOG2_E), eighths());
    let hi = L::look_up(&const { Table::new(EXP2_TABLE_HI) }, shifted.to_bits());
    let lo = L::look_up(&const { Table::new(EXP2_TABLE_LO) }, shifted.to_bits());
    Scaled::new(x, shifted, Wide { hi, lo })
}

/// [`wide`] for any x. Past its range, e^x times any f64 overflows or vanishes, and so does what this returns.
#[inline(always)]
pub fn wide_of_any<L: Lanes>(x: L::F64) -> Scaled<L::F64> {
    wide::<L>(x.clamp(-1500.0, 1500.0))
}
