//! Rounding once: tests for nearness to a tie, rounding to odd, and scaling into the subnormal range.
//!
//! A value rounded to odd with two spare bits rounds again, to nearest, as the original would have
//! (Boldo and Melquiond, "Emulation of FMA and correctly rounded sums", 2008).

use half::{bf16, f16};

use super::double_word::DoubleWord;
use super::{halve, is_regular, power_of_two};
use crate::lanes::{Bits, Float, Lanes, Mask32, Stored};

/// A real element type, as seen from f64 lanes.
pub trait Real: Stored {
    fn to_f64<L: Lanes>(value: Self::Vector<L>) -> L::F64;
    /// What to store so that `value` is rounded only once.
    fn from_f64<L: Lanes>(value: L::F64) -> Self::Vector<L>;
}

macro_rules! real {
    ($($element:ty: $vector:ident, |$value:ident| $to_f64:expr, $from_f64:expr;)*) => {$(
        impl Real for $element {
            #[inline(always)]
            fn to_f64<L: Lanes>($value: L::$vector) -> L::F64 {
                $to_f64
            }
            #[inline(always)]
            fn from_f64<L: Lanes>($value: L::F64) -> L::$vector {
                $from_f64
            }
        }
    )*};
}
real! {
    f16: F32, |value| L::f32_to_f64(value), to_odd_for_16_bits::<L>(value);
    bf16: F32, |value| L::f32_to_f64(value), to_odd_for_16_bits::<L>(value);
    f32: F32, |value| L::f32_to_f64(value), L::f64_to_f32(value);
    f64: F64, |value| value, value;
}

/// A real element type whose products f64 holds exactly, and far from the ends of its range.
pub trait UpToF32: Real {}

impl UpToF32 for f16 {}
impl UpToF32 for bf16 {}
impl UpToF32 for f32 {}

/// Rounds to odd at 14 bits: enough for f16, and few enough to be exact in f32 down to bf16's subnormals.
#[inline(always)]
pub fn to_odd_for_16_bits<L: Lanes>(value: L::F64) -> L::F32 {
    const DROPPED: u64 = (1 << (53 - 14)) - 1;
    let bits = value.to_bits();
    let sticky = (bits & Bits::splat(DROPPED)) + Bits::splat(DROPPED);
    L::f64_to_f32(Float::from_bits((bits | sticky) & Bits::splat(!DROPPED)))
}

/// Rounds a finite double word to odd in f64 lanes, so that any narrower format can take it from there.
#[inline(always)]
pub fn to_odd<F: Float>(value: DoubleWord<F>) -> F {
    let DoubleWord { hi, lo } = value.normalised();
    let truncated = hi.to_bits() - (hi.to_bits() ^ lo.to_bits()).shift_right(63);
    F::select(lo.is_zero(), hi, F::from_bits(truncated | Bits::splat(1)))
}

/// Rounds both ends of an interval to f32: the result, and the lanes where the ends disagree.
/// `inner` is the end nearer to zero.
#[inline(always)]
pub fn interval_to_f32<L: Lanes>(inner: L::F64, outer: L::F64) -> (L::F32, Mask32<L>) {
    let (inner, outer) = (L::f64_to_f32(inner), L::f64_to_f32(outer));
    (inner, !inner.to_bits().eq(outer.to_bits()))
}

/// The lanes whose f32 value is within about `margin` f32 ULPs (a power of two) of a tie in bf16.
#[inline(always)]
pub fn near_bf16_tie<F: Float>(value: F, margin: u64) -> F::Mask {
    near_tie(value, 16, margin)
}

/// As [`near_bf16_tie`] for f16, given a magnitude.
#[inline(always)]
pub fn near_f16_tie<F: Float>(magnitude: F, margin: u64) -> F::Mask {
    // The subnormals have the spacing of the lowest binade, so adding its start moves their ties into it.
    let min_normal = F::splat(f16::MIN_POSITIVE.to_f64_const());
    near_tie(F::select(magnitude.lt(min_normal), magnitude + min_normal, magnitude), 13, margin)
}

#[inline(always)]
fn near_tie<F: Float>(value: F, dropped_bits: u32, margin: u64) -> F::Mask {
    let past_tie = value.to_bits() + Bits::splat((1 << (dropped_bits - 1)) + margin);
    (past_tie & Bits::splat((1 << dropped_bits) - 2 * margin)).eq(Bits::splat(0))
}

/// `value · 2^k` for any integer k, rounded once even where the result is subnormal.
/// `value` must lie between 2^-200 and 2^200 in magnitude.
#[inline(always)]
pub fn scale<F: Float>(value: DoubleWord<F>, k: F) -> F {
    let (first, second) = halve(k.clamp(-1400.0, 1400.0));
    let first = power_of_two(first);
    let (value, power) = (DoubleWord { hi: value.hi * first, lo: value.lo * first }, power_of_two(second));
    let rounded_twice = value.rounded() * power;
    F::select(rounded_twice.is_finite(), times_power(value, power, power_of_two(-second)), rounded_twice)
}

/// `value` times a power of two, rounded once even where the result is subnormal. It must not overflow.
#[inline(always)]
pub fn times_power<F: Float>(value: DoubleWord<F>, power: F, inverse: F) -> F {
    let rounded_twice = value.rounded() * power;
    let remainder = (-rounded_twice).mul_add(inverse, value.hi) + value.lo;
    remainder.mul_add(power, rounded_twice)
}

/// [`scale`], unless `estimate`, the same value in plain arithmetic, is a zero, an infinity or NaN.
#[inline(always)]
pub fn scale_unless_special<F: Float>(value: DoubleWord<F>, k: F, estimate: F) -> F {
    F::select(is_regular(estimate), scale(value, k), estimate)
}
