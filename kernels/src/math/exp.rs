//! e^x = 2^k · e^r, where x = k·ln 2 + r.

use std::f64::consts::LOG2_E;

use super::constants::{EXP_F32, EXP_F64, EXP_WIDE, EXP2_COARSE, EXP2_TABLE_HI, EXP2_TABLE_LO};
use super::wide::Wide;
use super::{halve, ln2, polynomial_in_pairs, power_of_two, shifted_power, shifter, two_to};
use crate::lanes::{Bits, Float, Lanes, Table, patch};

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
    /// k + j/8 + `EIGHTHS`.
    shifted: F,
}

/// Adding this rounds to a multiple of 1/8, and leaves 8·(k + bias) + j in the low bits.
const EIGHTHS: f64 = 1.5 * two_to(49) + 1023.0;

impl<F: Float> Scaled<F> {
    #[inline(always)]
    pub fn k(&self) -> F {
        F::from_bits(self.shifted.to_bits() & Bits::splat(!7)) - F::splat(EIGHTHS)
    }

    /// 2^k, where that is a normal number.
    #[inline(always)]
    pub fn power(&self) -> F {
        F::from_bits(self.shifted.to_bits().shift_right(3).shift_left(52))
    }
}

/// e^x with relative error below 2^-61, for |x| ≤ 1500.
///
/// 1. x = (k + j/8)·ln 2 + r_hi + r_lo, where r_hi is exact and |r| ≤ ln 2 / 16.
/// 2. With T = 2^(j/8), T_hi·(1 + r_hi) is formed exactly, as two f64.
/// 3. What is left is below 2^-10 of the result, so plain f64 is enough for it.
#[inline(always)]
pub fn wide<L: Lanes>(x: L::F64) -> Scaled<L::F64> {
    let shifted = x.mul_add(Float::splat(LOG2_E), Float::splat(EIGHTHS));
    let steps = shifted - Float::splat(EIGHTHS);
    let (ln2_hi, ln2_lo) = ln2::<L::F64>();
    let (r_hi, r_lo) = (steps.mul_add(-ln2_hi, x), steps * -ln2_lo);
    let r = r_hi + r_lo;
    let table_hi = L::look_up(&const { Table::new(EXP2_TABLE_HI) }, shifted.to_bits());
    let table_lo = L::look_up(&const { Table::new(EXP2_TABLE_LO) }, shifted.to_bits());

    let hi = table_hi.mul_add(r_hi, table_hi);
    let small_terms = table_hi.mul_add(r_hi, table_hi - hi) + table_lo.mul_add(r, table_lo);
    let square = r * r;
    let tail = polynomial_in_pairs(r, square, &EXP_WIDE).mul_add(square, r_lo);
    Scaled { value: Wide { hi, lo: table_hi.mul_add(tail, small_terms) }, shifted }
}

/// [`wide`] for any x. Past its range, e^x times any f64 overflows or vanishes, and so does what this returns.
#[inline(always)]
pub fn wide_of_any<L: Lanes>(x: L::F64) -> Scaled<L::F64> {
    wide::<L>(x.clamp(-1500.0, 1500.0))
}
