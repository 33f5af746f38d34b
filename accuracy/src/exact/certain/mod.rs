//! The certain evaluator: MPFR intervals at rising precision, until they settle the question or give up.

mod real;
mod tensor;

use rug::Float;
use rug::float::Round;

pub use real::{Effort, Real, constant};
pub use tensor::Certifier;

use super::interval::Interval;
use crate::number::{Enclosed, Format, Target};

/// Bits beyond those of the result: in the first attempt, and in the value that is given.
const FIRST_SPARE_BITS: u32 = 64;
const ACCURATE_SPARE_BITS: u32 = 24;
/// Far past what any cancellation among operands of f64 needs.
const MAX_PRECISION: u32 = 1 << 13;
/// Beyond 2 to this power, either way, every dtype has long overflowed or vanished.
const BEYOND_EVERY_DTYPE: i32 = 1200;

/// Raises the effort until `settled` accepts the interval.
fn refine(
    bits: u32,
    evaluate: &mut dyn FnMut(Effort) -> Interval,
    settled: impl Fn(&Interval, Effort) -> Option<Enclosed>,
) -> Enclosed {
    let first = (bits + FIRST_SPARE_BITS).next_multiple_of(64);
    let mut effort = Effort { precision: first, keeps_fractions: false };
    while effort.precision <= MAX_PRECISION.max(2 * first) {
        if let Some(enclosed) = settled(&evaluate(effort), effort) {
            return enclosed;
        }
        effort = Effort { precision: 2 * effort.precision, keeps_fractions: true };
    }
    Enclosed::undecided()
}

/// The value to so many bits, or the fact that it lies beyond 2^±`range`.
fn enclosed(interval: &Interval, bits: u32, range: i32) -> Option<Enclosed> {
    if let Some(point) = interval.point() {
        return Some(Enclosed::of(bits, point));
    }
    let (low, high) = interval.bounds()?;
    let is_negative = high.is_sign_negative();
    let (inner, any_sign) = (if is_negative { high } else { low }, low.is_sign_negative() != is_negative);
    let is_huge = !any_sign && inner.get_exp().is_some_and(|exponent| exponent > range);
    let is_tiny = |end: &Float| end.is_zero() || end.get_exp().is_some_and(|exponent| exponent < -range);
    if interval.is_accurate_to(bits) || is_huge {
        return Some(Enclosed { is_exact: false, ..Enclosed::of(bits, inner) });
    }
    let zero = Enclosed::of(bits, if is_negative { -0.0 } else { 0.0 });
    (is_tiny(low) && is_tiny(high)).then_some(Enclosed { is_exact: interval.is_zero(), any_sign, ..zero })
}

/// The value at a precision.
pub fn to_precision(bits: u32, evaluate: &mut dyn FnMut(Effort) -> Interval) -> Enclosed {
    // A range around a short number may be that very number, which only a fraction would show.
    let holds_a_short_number = |(low, high): (&Float, &Float)| {
        let [low, high] = [low, high].map(|end| Float::with_val_round(bits, end, Round::Zero).0);
        low != high
    };
    refine(bits, evaluate, |interval, effort| {
        let is_open = !effort.keeps_fractions && interval.bounds().is_some_and(holds_a_short_number);
        enclosed(interval, bits, BEYOND_EVERY_DTYPE).filter(|enclosed| !is_open || !enclosed.value.is_normal())
    })
}

/// The value, closely enough that its rounding to the format is certain.
pub fn to_format(format: Format, evaluate: &mut dyn FnMut(Effort) -> Interval) -> Enclosed {
    let bits = format.precision + ACCURATE_SPARE_BITS;
    let range = format.max_exponent().max(-format.min_ulp_exponent()) + ACCURATE_SPARE_BITS as i32;
    refine(format.precision, evaluate, |interval, _| {
        let found = enclosed(interval, bits.max(2 * f64::MANTISSA_DIGITS - 8), range)
            .or_else(|| enclosed(interval, bits, range))?;
        let Some((low, high)) = interval.bounds().filter(|_| interval.point().is_none() && found.value.is_normal())
        else {
            return Some(found);
        };
        let (low_is_open, high_is_open) = interval.open_ends();
        let [(inner, inner_is_open), (outer, outer_is_open)] = if high.is_sign_negative() {
            [(high, high_is_open), (low, low_is_open)]
        } else {
            [(low, low_is_open), (high, high_is_open)]
        };
        // An inexact value counts as lying just beyond itself, so an open outer end is first moved inwards.
        let mut outer = outer.clone();
        if outer_is_open {
            outer.next_toward(&Float::new(1));
        }
        let rounded = |value: &Float, is_open: bool| {
            Target::of_exact(&Enclosed { is_exact: !is_open, ..Enclosed::of(value.prec(), value) }, format).rounded
        };
        (rounded(inner, inner_is_open) == rounded(&outer, outer_is_open)).then_some(found)
    })
}
