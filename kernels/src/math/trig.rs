//! cos y and sin y, where y = k·π/2 + r and |r| ≤ π/4. Each has a small relative error, for any finite y.

use std::f64::consts::FRAC_2_PI;

use super::constants::{COS_TO_36_BITS, COS_TO_56_BITS, HALF_PI, SIN_TO_36_BITS, SIN_TO_56_BITS, TWO_OVER_PI};
use super::double_word::DoubleWord;
use super::{polynomial_in_pairs, shifter};
use crate::dtype::two_to;
use crate::lanes::{Bits, Float, patch};

/// Up to here, three terms of π/2 leave r with over 60 good bits.
const MEDIUM: f64 = two_to(30);
/// The terms of [`TWO_OVER_PI`] are scaled up by this, so that the last ones do not underflow.
const TERM_SCALE: i32 = 400;
/// Enough terms for any f32.
const F32_TERMS: usize = 5;

/// k, and r as two parts.
type Reduced<F> = [F; 3];

/// The multiple of 2^grid nearest to a value below 2^(grid + 51).
#[inline(always)]
fn round_to<F: Float>(value: F, grid: i32) -> F {
    let shifter = F::splat(1.5 * two_to(52 + grid));
    (value + shifter) - shifter
}

/// Payne and Hanek's reduction, with no table look-up: y·2/π is summed modulo 16 from exact products with every
/// term, in three bins of fixed grids. The first two add without error, and the last errs by under 2^-130.
#[inline(always)]
fn reduce_huge<F: Float>(y: F, terms: &[f64]) -> Reduced<F> {
    let y = y * F::splat(two_to(-TERM_SCALE));
    let [mut high, mut middle, mut low] = [F::splat(0.0); 3];
    for &term in terms {
        let DoubleWord { hi, lo } = DoubleWord::product(y, F::splat(term));
        for part in [hi, lo] {
            // Past 2^55 a part is a whole number of turns.
            let part = F::select(F::splat(two_to(55)).le(part.abs()), F::splat(0.0), part);
            let part = part - round_to(part, 4);
            let first = round_to(part, -43);
            let second = round_to(part - first, -89);
            [high, middle, low] = [high + first, middle + second, low + (part - first - second)];
        }
    }
    let k = round_to(high, 0);
    let fraction = DoubleWord::sum(high - k, middle) + DoubleWord::from(low);
    let r = (fraction * DoubleWord::splat(HALF_PI[0], HALF_PI[1])).normalised();
    [k, r.hi, r.lo]
}

#[inline(always)]
fn is_huge<F: Float>(y: F) -> F::Mask {
    F::splat(MEDIUM).lt(y.abs()) & y.is_finite()
}

/// Turns cos r and sin r by k quarter turns.
#[inline(always)]
fn turn<F: Float>([cos, sin]: [F; 2], k: F) -> [F; 2] {
    // The shifter's bias of 1023 leaves k − 1 in the low two bits.
    let previous = (k + shifter()).to_bits();
    let is_even = (previous & Bits::splat(1)).eq(Bits::splat(1));
    let cos_sign = (previous + Bits::splat(2)).shift_right(1).shift_left(63);
    let sin_sign = (previous + Bits::splat(1)).shift_right(1).shift_left(63);
    [
        F::from_bits(F::select(is_even, cos, sin).to_bits() ^ cos_sign),
        F::from_bits(F::select(is_even, sin, cos).to_bits() ^ sin_sign),
    ]
}

/// cos y and sin y within 2^-36, for an f32 in f64 lanes. The sign of sin 0 is left open.
#[inline(always)]
pub fn to_36_bits<F: Float>(y: F) -> [F; 2] {
    let k = y.mul_add(F::splat(FRAC_2_PI), shifter()) - shifter();
    let r = k.mul_add(F::splat(-HALF_PI[1]), k.mul_add(F::splat(-HALF_PI[0]), y));
    let [k, r, _] = patch!([k, r, r], is_huge(y), reduce_huge(y, &TWO_OVER_PI[..F32_TERMS]));
    let z = r * r;
    let cos = polynomial_in_pairs(z, z * z, &COS_TO_36_BITS).mul_add(z, F::splat(-0.5)).mul_add(z, F::splat(1.0));
    turn([cos, polynomial_in_pairs(z, z * z, &SIN_TO_36_BITS).mul_add(r * z, r)], k)
}

/// cos y and sin y within 2^-56, normalised. The sign of sin 0 is left open.
#[inline(always)]
pub fn to_56_bits<F: Float>(y: F) -> [DoubleWord<F>; 2] {
    let k = y.mul_add(F::splat(FRAC_2_PI), shifter()) - shifter();
    let second = DoubleWord::product(k, F::splat(-HALF_PI[1]));
    let r = DoubleWord::sum(k.mul_add(F::splat(-HALF_PI[0]), y), second.hi);
    let r = DoubleWord::ordered_sum(r.hi, r.lo + k.mul_add(F::splat(-HALF_PI[2]), second.lo));
    let [k, r, r_lo] = patch!([k, r.hi, r.lo], is_huge(y), reduce_huge(y, &TWO_OVER_PI));

    // The first two terms of each series are formed exactly. The rest is under 3 % of the result.
    let square = DoubleWord::product(r, r);
    let (z, z_squared) = (square.hi, square.hi * square.hi);
    let cos = DoubleWord::ordered_sum(F::splat(1.0), z * F::splat(-0.5));
    let cube = square.times(r);
    let second = cube.times(F::splat(SIN_TO_56_BITS[0]));
    let sin = DoubleWord::ordered_sum(r, second.hi);
    let cos_rest = square.lo.mul_add(F::splat(-0.5), (-r_lo).mul_add(sin.hi, cos.lo));
    let cos_rest = polynomial_in_pairs(z, z_squared, &COS_TO_56_BITS).mul_add(z_squared, cos_rest);
    let sin_rest = r_lo.mul_add(cos.hi, sin.lo + second.lo);
    let sin_rest = polynomial_in_pairs(z, z_squared, &SIN_TO_56_BITS[1..]).mul_add(cube.hi * z, sin_rest);
    let (cos, sin) = (DoubleWord::ordered_sum(cos.hi, cos_rest), DoubleWord::ordered_sum(sin.hi, sin_rest));
    let (hi, lo) = (turn([cos.hi, sin.hi], k), turn([cos.lo, sin.lo], k));
    [DoubleWord { hi: hi[0], lo: lo[0] }, DoubleWord { hi: hi[1], lo: lo[1] }]
}
