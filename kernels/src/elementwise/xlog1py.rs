//! x·log(1 + y), with +0 wherever x is zero and y is not NaN, and its gradients.
//!
//! Up to f32, an estimate is final unless it lies near a tie. For a tiny y that is common, since x·y may be one, and
//! then only the −y²/2 in the low part of a double-word logarithm decides.

use half::{bf16, f16};

use super::auxiliary::{ONE_PLUS, TIMES_CONJUGATE, UNLESS_PINNED};
use super::gradient::Gradient;
use super::gradient::Term::{Apply, Incoming, Operand};
use super::op::{ErrorBound, Op, Role, Takes};
use super::reciprocal::RECIPROCAL_BACKWARD;
use super::routine::{plain, routines, split_routine};
use super::times_log::{gradients_of_backward_x, gradients_of_backward_y};
use crate::dtype::{C128, DType, two_to};
use crate::lanes::{Float, Kernel, Lanes, patch};
use crate::math::double_word::DoubleWord;
use crate::math::rounding::{self, UpToF32};
use crate::math::times_log::{
    ESTIMATE_MARGIN, is_product, product, scaled_product, split_product, unless_pinned, zero_unless,
};
use crate::math::{decompose, log};

/// x·log(1 + y), with +0 wherever x is zero and y is not NaN.
pub static XLOG1PY: Op = Op {
    name: "xlog1py",
    formula: "x·log(1 + y)",
    operands: &[Role::X, Y],
    takes: Takes::Reals,
    bound: |dtype, _| if dtype == DType::F64 { ErrorBound::Ulp(0.51) } else { ErrorBound::CorrectlyRounded },
    accurate: routines!(Accurate, 2: f16, bf16, f32, f64),
    split_operands: Some(split_routine::<OfSplit, 2>()),
    plain: plain!(|x, y| if x == 0.0 && !y.is_nan() { 0.0 } else { x * y.ln_1p() }),
    gradients: &[Gradient::Kernel(&XLOG1PY_BACKWARD_X), Gradient::Kernel(&XLOG1PY_BACKWARD_Y)],
    ..Op::BLANK
};

const Y: Role = Role { name: "y", typical: -0.5..9.0 };

/// xlog1py(g, y), but 0 where x = 0 and y ≤ −1: the gradient of [`XLOG1PY`] for x.
pub static XLOG1PY_BACKWARD_X: Op = Op {
    name: "xlog1py_backward_x",
    formula: "g·log(1 + y)",
    operands: &[Role::GRADIENT, Role::X, Y],
    accurate: routines!(BackwardX, 3: f16, bf16, f32, f64),
    plain: plain!(|g, x, y| if g == 0.0 && !y.is_nan() || x == 0.0 && y <= -1.0 { 0.0 } else { g * y.ln_1p() }),
    gradients: gradients_of_backward_x!(XLOG1PY_BACKWARD_X, XLOG1PY_BACKWARD_Y, Apply(&ONE_PLUS, &[Operand(2)])),
    ..Op::BLANK
};

/// g·x/(1 + y), the gradient of [`XLOG1PY`] for y.
pub static XLOG1PY_BACKWARD_Y: Op = Op {
    name: "xlog1py_backward_y",
    formula: "g·x/(1 + y)",
    operands: &[Role::GRADIENT, Role::X, Y],
    accurate: routines!(BackwardY, 3: f16, bf16, f32, f64),
    plain: plain!(|g, x, y| g * x / (1.0 + y)),
    gradients: gradients_of_backward_y!(XLOG1PY_BACKWARD_Y, Apply(&ONE_PLUS, &[Operand(2)])),
    ..Op::BLANK
};

struct Accurate;
struct OfSplit;
struct BackwardX;
struct BackwardY;

#[inline(always)]
fn estimate<F: Float>(x: F, y: F) -> F {
    zero_unless(is_product(x, y), x * log::one_plus_to_22_bits(y))
}

/// A 16-bit result near a tie. The sweep of all pairs shows that this decides every rounding.
#[inline(always)]
fn careful_16_bits<L: Lanes>(x: L::F32, y: L::F32) -> L::F32 {
    let product = log::one_plus_to_60_bits::<L>(L::f32_to_f64(y)).times(L::f32_to_f64(x));
    rounding::to_odd_for_16_bits::<L>(rounding::to_odd(product))
}

impl Kernel<f16, 2> for Accurate {
    const WANTED_LANES: usize = 16;

    #[inline(always)]
    fn eval<L: Lanes>([x, y]: [L::F32; 2]) -> L::F32 {
        let estimate = estimate(x, y);
        patch!(estimate, rounding::near_f16_tie(estimate.abs(), ESTIMATE_MARGIN), careful_16_bits::<L>(x, y))
    }
}

impl Kernel<bf16, 2> for Accurate {
    const WANTED_LANES: usize = 16;

    #[inline(always)]
    fn eval<L: Lanes>([x, y]: [L::F32; 2]) -> L::F32 {
        let estimate = estimate(x, y);
        patch!(estimate, rounding::near_bf16_tie(estimate, ESTIMATE_MARGIN), careful_16_bits::<L>(x, y))
    }
}

#[inline(always)]
fn product_to_44_bits<F: Float>(x: F, y: F) -> F {
    zero_unless(is_product(x, y), x * log::one_plus_to_44_bits(y))
}

impl Kernel<f32, 2> for Accurate {
    #[inline(always)]
    fn eval<L: Lanes>([x, y]: [L::F32; 2]) -> L::F32 {
        let (x, y) = (L::f32_to_f64(x), L::f32_to_f64(y));
        let product = product_to_44_bits(x, y);
        let inner = product * Float::splat(1.0 - log::ERROR_AT_44_BITS);
        let outer = product * Float::splat(1.0 + log::ERROR_AT_44_BITS);
        let (result, in_doubt) = rounding::interval_to_f32::<L>(inner, outer);
        patch!(result, in_doubt & !result.is_nan(), {
            L::f64_to_f32(rounding::to_odd(log::one_plus_to_88_bits::<L>(y).times(x)))
        })
    }
}

/// Below this magnitude, log(1 + y) is y to 2^-12 ULP of f64.
const TINY: f64 = two_to(-64);

#[inline(always)]
fn is_tiny<F: Float>(y: F) -> F::Mask {
    y.abs().lt(F::splat(TINY))
}

impl Kernel<f64, 2> for Accurate {
    #[inline(always)]
    fn eval<L: Lanes>([x, y]: [L::F64; 2]) -> L::F64 {
        // Any ordinary value keeps the tiny lanes off the rare paths.
        let not_tiny = Float::select(is_tiny(y), Float::splat(1.0), y);
        let result = product(
            x,
            y,
            log::one_plus_to_60_bits::<L>(not_tiny),
            #[inline(always)]
            || scaled_product(x, log::one_plus_to_88_bits::<L>(not_tiny)),
        );
        Float::select(is_tiny(y) & is_product(x, y), x * y, result)
    }
}

impl Kernel<C128, 2, f64> for OfSplit {
    #[inline(always)]
    fn eval<L: Lanes>([[x, x_lo], [y, y_lo]]: [[L::F64; 2]; 2]) -> L::F64 {
        let log = log::one_plus_to_88_bits::<L>(y) + DoubleWord::from(y_lo / (y + Float::splat(1.0)));
        let result = split_product([x, x_lo], y, log, log::one_plus_to_44_bits(y));
        Float::select(is_tiny(y) & is_product(x, y), x.mul_add(y, x_lo * y).with_sign_of(x * y), result)
    }
}

impl<T: UpToF32> Kernel<T, 3> for BackwardX {
    #[inline(always)]
    fn eval<L: Lanes>([g, x, y]: [T::Vector<L>; 3]) -> T::Vector<L> {
        let (g, x, y) = (T::to_f64::<L>(g), T::to_f64::<L>(x), T::to_f64::<L>(y));
        // log(1 + y) lies below y, which is all that decides where y is tiny and g·y is a tie.
        let lowered = product_to_44_bits(g, y) * (L::F64::splat(1.0) - L::F64::splat(two_to(-50)).with_sign_of(y));
        T::from_f64::<L>(unless_pinned([lowered, x, y + Float::splat(1.0)]))
    }
}

impl Kernel<f64, 3> for BackwardX {
    #[inline(always)]
    fn eval<L: Lanes>([g, x, y]: [L::F64; 3]) -> L::F64 {
        unless_pinned([<Accurate as Kernel<f64, 2>>::eval::<L>([g, y]), x, y + Float::splat(1.0)])
    }
}

impl<T: UpToF32> Kernel<T, 3> for BackwardY {
    #[inline(always)]
    fn eval<L: Lanes>([g, x, y]: [T::Vector<L>; 3]) -> T::Vector<L> {
        let y = T::to_f64::<L>(y);
        // g·x may be the very threshold of overflow, so even a tiny y must leave a trace.
        let divisor = Float::select(y.is_finite(), rounding::to_odd(DoubleWord::sum(Float::splat(1.0), y)), y);
        T::from_f64::<L>(T::to_f64::<L>(g) * T::to_f64::<L>(x) / divisor)
    }
}

impl Kernel<f64, 3> for BackwardY {
    #[inline(always)]
    fn eval<L: Lanes>([g, x, y]: [L::F64; 3]) -> L::F64 {
        let sum = DoubleWord::sum(Float::splat(1.0), y);
        let [(g, g_exponent), (x, x_exponent), (hi, exponent)] = [decompose(g), decompose(x), decompose(sum.hi)];
        let quotient = DoubleWord::product(g, x).over(DoubleWord { hi, lo: sum.lo / sum.hi * hi });
        rounding::scale_unless_special(quotient, g_exponent + x_exponent - exponent, quotient.hi)
    }
}
