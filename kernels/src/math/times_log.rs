//! x times a logarithm of y, with +0 wherever x is zero and y is not NaN.

use super::double_word::DoubleWord;
use super::{decompose, rounding};
use crate::dtype::two_to;
use crate::lanes::{Bits, Float, patch};

/// The f32 estimate of a 16-bit result is on the right side of every tie that is this many ULP away. The sweep of all
/// pairs shows it.
pub const ESTIMATE_MARGIN: u64 = 4;

/// The lanes where the result is the product. In the others it is +0.
#[inline(always)]
pub fn is_product<F: Float>(x: F, y: F) -> F::Mask {
    x.ne(F::splat(0.0)) | y.is_nan()
}

#[inline(always)]
pub fn zero_unless<F: Float>(mask: F::Mask, value: F) -> F {
    F::select(mask, value, F::splat(0.0))
}

/// The result, with one rounding. `log` is zero or, in f64, at least 2^-64. Whether a result overflows must not be
/// left to the error of `log`, so `at_threshold` computes those that are close.
#[inline(always)]
pub fn product<F: Float>(x: F, y: F, log: DoubleWord<F>, at_threshold: impl FnOnce() -> F) -> F {
    let (product, is_product) = (log.times_rounded(x), is_product(x, y));
    let is_rare = is_extreme(product) & is_product;
    patch!(zero_unless(is_product, product), is_rare, {
        let shift = if F::IS_F32 { 56 } else { 120 };
        let (up, down) = (F::splat(two_to(shift)), F::splat(two_to(-shift)));
        let is_small = is_rare & x.abs().lt(F::splat(1.0)) & log.hi.is_finite();
        let result = patch!(product, is_rare & !is_small, {
            let lowered = log.times_rounded(x * down);
            let threshold = two_to(F::BIAS as i32 + 1 - shift);
            let distance = (lowered.abs() - F::splat(threshold)).abs();
            let is_close = distance.lt(F::splat(threshold * two_to(3 - F::FRACTION_BITS as i32)));
            patch!(F::select(lowered.is_nan(), x * log.hi, lowered * up), is_close, at_threshold())
        });
        patch!(result, is_small, rounding::times_power(log.times(x * up), down, up).with_sign_of(product))
    })
}

/// Whether the exponent is one of the top 3 or the bottom 29: near overflow, or underflow of a low part.
#[inline(always)]
fn is_extreme<F: Float>(value: F) -> F::Mask {
    let wrapped = value.to_bits() + Bits::splat(3 << F::FRACTION_BITS);
    (wrapped & Bits::splat(F::SIGN - (32 << F::FRACTION_BITS))).eq(Bits::splat(0))
}

/// x·log with one rounding, whatever the size of x.
#[inline(always)]
pub fn scaled_product<F: Float>(x: F, log: DoubleWord<F>) -> F {
    let (mantissa, exponent) = decompose(x);
    rounding::scale_unless_special(log.times(mantissa), exponent, mantissa * log.hi)
}

/// [`product`] for an x in two parts. `estimate` is `log` in plain arithmetic, which knows the special values.
#[inline(always)]
pub fn split_product<F: Float>([x, x_lo]: [F; 2], y: F, log: DoubleWord<F>, estimate: F) -> F {
    // x = x_hi·(1 + x_lo/x_hi), and the second factor joins the logarithm.
    let log = log * DoubleWord { hi: F::splat(1.0), lo: F::select(x_lo.is_zero(), x_lo, x_lo / x) };
    zero_unless(is_product(x, y), F::select(estimate.is_finite(), scaled_product(x, log), x * estimate))
}

/// `value`, but zero where x = 0 pins the result to zero although log y is not finite.
#[inline(always)]
pub fn unless_pinned<F: Float>([value, x, y]: [F; 3]) -> F {
    F::select(x.is_zero() & y.le(F::splat(0.0)), F::splat(0.0), value)
}
