//! The first pass over a batch. It settles the results that are plainly right, which in a sweep are nearly all.
//!
//! It has no branches, so that it vectorises. What it counts, it counts exactly as [`Tally::count`] would. For each result:
//!
//! 1. The exponent bits of the screen's value give 1/ULP, with no logarithm or division.
//! 2. That turns the difference of the magnitudes into an error in ULP, positive away from zero.
//! 3. The result is settled if that error is below a half, and the screen's own error cannot move it into another bin.
//! 4. So is a NaN for a NaN, and the right overflow. All others are left to the second pass.

use super::tally::{STEPS_PER_ULP, Tally};
use crate::diagnosis::TELLING_OFFSET;
use crate::number::{Format, two_to};
use crate::reference::UNSURE;
use crate::score::histogram::LINEAR_BINS;

/// A mark is a bin of the histogram, or this.
pub const UNSETTLED: u64 = 0xff;
/// Added to the mark of a result that may be among the worst.
pub const CANDIDATE: u64 = 0x100;

/// Adding this rounds to an integer, and leaves it in the low bits.
const SHIFTER: f64 = 1.5 * two_to(52);
const SIGN: u64 = 1 << 63;
const EXPONENT: u64 = 0x7ff << 52;
/// The margin is never zero, so that an error on the edge of a bin is left to the second pass.
const LEAST_MARGIN: f64 = two_to(-40);

pub struct Sieve {
    /// The screen's error in ULP.
    margin: f64,
    precision: u32,
    smallest: f64,
    min_normal: f64,
    /// From here up, every value overflows, and becomes `overflowed`.
    beyond: f64,
    overflowed: f64,
}

/// What one pass leaves, beside the marks and the errors.
#[derive(Default)]
pub struct Sifted {
    /// The bits of the largest error.
    largest: i64,
    /// All marks, or-ed.
    pub marks: u64,
    signed_sum: i64,
    in_range: u64,
    outward: u64,
    inward: u64,
}

impl Sieve {
    pub fn new(format: Format, margin: f64) -> Self {
        Self {
            margin: margin.max(LEAST_MARGIN),
            precision: format.precision,
            smallest: format.value(u64::from(!format.is_exponent_only())),
            min_normal: two_to(format.min_exponent),
            beyond: two_to(format.max_exponent() + 1),
            overflowed: format.value(format.overflowed(false)),
        }
    }

    /// Marks each result, and leaves the error of each that is settled.
    #[inline(always)]
    pub fn sift(&self, screened: &[f64], got: &[f64], threshold: f64, marks: &mut [u64], errors: &mut [f64]) -> Sifted {
        let (mut sifted, bins) = (Sifted::default(), LINEAR_BINS as f64);
        // Subtracting the bits of 2^e from these leaves the bits of 2^(p − 1 − e), which is 1/ULP in that binade.
        let per_ulp = u64::from(2 * 1023 + self.precision - 1) << 52;
        // AVX2 has no conversion from f64 to a 64-bit integer, so the integer is read from the bits after a shift.
        let integer = |shifted: f64| shifted.to_bits().wrapping_sub(SHIFTER.to_bits());
        for (((&exact, &got), mark), error_slot) in screened.iter().zip(got).zip(marks).zip(errors) {
            let size = exact.abs();
            // The bits of positive floats sort as integers do, and subnormals have the ULP of the lowest binade.
            let binade = (size.to_bits() as i64).max(self.min_normal.to_bits() as i64) as u64 & EXPONENT;
            let outward = (got.abs() - size) * f64::from_bits(per_ulp.wrapping_sub(binade));
            let has_sign = (exact.to_bits() ^ got.to_bits()) & SIGN == 0;
            // Less a half, so that rounding to nearest gives the bin, and what is left the distance from its middle.
            let position = outward.abs() * bins - 0.5;
            let bin = position + SHIFTER;
            let is_inside_bin = (position < 0.0) | ((position - (bin - SHIFTER)).abs() < 0.5 - self.margin * bins);
            let is_near = has_sign & (size < self.beyond) & (outward.abs() < 0.5) & is_inside_bin;
            let is_nan = exact.is_nan() & got.is_nan() & (exact.to_bits() != UNSURE.to_bits());
            let is_special = is_nan | (has_sign & (size >= self.beyond) & (got.abs() == self.overflowed));

            let error = if is_near { outward.abs() } else { 0.0 };
            let rank = if error + self.margin >= threshold { CANDIDATE } else { 0 };
            *mark = if is_near {
                integer(bin) | rank
            } else if is_special {
                0
            } else {
                UNSETTLED
            };
            *error_slot = error;
            let is_in_range = is_near & (size >= self.smallest);
            let outward = if is_in_range { outward } else { 0.0 };
            let signed = f64::from_bits(outward.to_bits() ^ (exact.to_bits() & SIGN));
            sifted.largest = sifted.largest.max(error.to_bits() as i64);
            sifted.marks |= *mark;
            // None of these can overflow, and a check would stop the vectors.
            sifted.signed_sum = sifted.signed_sum.wrapping_add(integer(signed * STEPS_PER_ULP + SHIFTER) as i64);
            sifted.in_range = sifted.in_range.wrapping_add(is_in_range.into());
            sifted.outward = sifted.outward.wrapping_add((outward >= TELLING_OFFSET).into());
            sifted.inward = sifted.inward.wrapping_add((outward <= -TELLING_OFFSET).into());
        }
        sifted
    }
}

impl Sifted {
    pub fn largest(&self) -> f64 {
        f64::from_bits(self.largest as u64)
    }

    /// Whether the exact value of any settled result is finite and not zero.
    pub fn has_numbers(&self) -> bool {
        self.in_range > 0
    }

    /// Counts all but the profile.
    pub fn add_to(&self, tally: &mut Tally, marks: &[u64]) {
        tally.signed_sum += i128::from(self.signed_sum);
        tally.in_range += self.in_range;
        tally.clues.add_right(self.outward, self.inward);
        if self.marks == 0 {
            return tally.histogram.add(0, marks.len() as u64);
        }
        // Two sets, so that neighbours in one bin do not wait for each other.
        let mut counts = [[0_u16; 256]; 2];
        marks.iter().enumerate().for_each(|(index, &mark)| counts[index % 2][usize::from(mark as u8)] += 1);
        (0..LINEAR_BINS / 2).for_each(|bin| tally.histogram.add(bin, u64::from(counts[0][bin] + counts[1][bin])));
    }
}
