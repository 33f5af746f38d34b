//! x·log y, with +0 wherever x is zero and y is not NaN, and its gradients.
//!
//! The logarithm keeps extra bits until after the product, so there is one rounding. Up to f32, a
//! result near a tie is recomputed with a more precise logarithm.

use half::{bf16, f16};

use super::auxiliary::{TIMES_CONJUGATE, UNLESS_PINNED};
use super::gradient::Gradient;
use super::gradient::Term::{Apply, Incoming, Operand};
use super::op::{ErrorBound, Op, Role, Takes};
use super::reciprocal::RECIPROCAL_BACKWARD;
use super::routine::{plain, routines, split_routine};
use super::times_log::{gradients_of_backward_x, gradients_of_backward_y};
use crate::context::Mode;
use crate::dtype::{C128, DType, two_to};
use crate::lanes::{Float, Kernel, Lanes, patch};
use crate::math::double_word::DoubleWord;
use crate::math::rounding::{self, UpToF32};
use crate::math::times_log::{
    ESTIMATE_MARGIN, is_product, product, scaled_product, split_product, unless_pinned, zero_unless,
};
use crate::math::{decompose, log};

/// x·log y, with +0 wherever x is zero and y is not NaN.
pub static XLOGY: Op = Op {
    name: "xlogy",
    formula: "x·log y",
    operands: &[Role::X, Y],
    takes: Takes::Reals,
    bound: |dtype, mode| match (dtype, mode) {
        (DType::F32 | DType::F64, Mode::Fast) => ErrorBound::Ulp(2.0),
        (DType::F64, _) => ErrorBound::Ulp(0.51),
        _ => ErrorBound::CorrectlyRounded,
    },
    accurate: routines!(Accurate, 2: f16, bf16, f32, f64),
    fast: routines!(Fast, 2: f32, f64),
    split_operands: Some(split_routine::<OfSplit, 2>()),
    plain: plain!(|x, y| if x == 0.0 && !y.is_nan() { 0.0 } else { x * y.ln() }),
    gradients: &[Gradient::Kernel(&XLOGY_BACKWARD_X), Gradient::Kernel(&XLOGY_BACKWARD_Y)],
    ..Op::BLANK
};

const Y: Role = Role { name: "y", typical: 0.5..1000.0 };

/// xlogy(g, y), but 0 where x = 0 and y ≤ 0: the gradient of [`XLOGY`] for x.
pub static XLOGY_BACKWARD_X: Op = Op {
    name: "xlogy_backward_x",
    formula: "g·log y",
    operands: &[Role::GRADIENT, Role::X, Y],
    bound: |dtype, _| (XLOGY.bound)(dtype, Mode::Accurate),
    accurate: routines!(BackwardX, 3: f16, bf16, f32, f64),
    plain: plain!(|g, x, y| if g == 0.0 && !y.is_nan() || x == 0.0 && y <= 0.0 { 0.0 } else { g * y.ln() }),
    gradients: gradients_of_backward_x!(XLOGY_BACKWARD_X, XLOGY_BACKWARD_Y, Operand(2)),
    ..Op::BLANK
};

/// g·x/y, the gradient of [`XLOGY`] for y.
pub static XLOGY_BACKWARD_Y: Op = Op {
    name: "xlogy_backward_y",
    formula: "g·x/y",
    operands: &[Role::GRADIENT, Role::X, Y],
    accurate: routines!(BackwardY, 3: f16, bf16, f32, f64),
    plain: plain!(|g, x, y| g * x / y),
    gradients: gradients_of_backward_y!(XLOGY_BACKWARD_Y, Operand(2)),
    ..Op::BLANK
};

struct Accurate;
struct Fast;
struct OfSplit;
struct BackwardX;
struct BackwardY;

/// A 16-bit result near a tie, from f64 lanes. The sweep of all pairs shows that 2^-44 decides every rounding.
#[inline(always)]
fn careful_16_bits<L: Lanes>(x: L::F32, y: L::F32) -> L::F32 {
    rounding::to_odd_for_16_bits::<L>(L::f32_to_f64(x) * log::to_44_bits(L::f32_to_f64(y)))
}

impl Kernel<f16, 2> for Accurate {
    const WANTED_LANES: usize = 32;

    #[inline(always)]
    fn eval<L: Lanes>([x, y]: [L::F32; 2]) -> L::F32 {
        let estimate = zero_unless(is_product(x, y), x * log::to_22_bits(y));
        patch!(estimate, rounding::near_f16_tie(estimate.abs(), ESTIMATE_MARGIN), careful_16_bits::<L>(x, y))
    }
}

impl Kernel<bf16, 2> for Accurate {
    const WANTED_LANES: usize = 32;

    #[inline(always)]
    fn eval<L: Lanes>([x, y]: [L::F32; 2]) -> L::F32 {
        let estimate = zero_unless(is_product(x, y), x * log::to_22_bits(y));
        patch!(estimate, rounding::near_bf16_tie(estimate, ESTIMATE_MARGIN), careful_16_bits::<L>(x, y))
    }
}

/// From here up, what underflow takes from the low f32 product is under 2^-50 of the result.
const LEAST_ORDINARY_X: f64 = two_to(-76);

impl Kernel<f32, 2> for Accurate {
    const WANTED_LANES: usize = 32;

    #[inline(always)]
    fn eval<L: Lanes>([x, y]: [L::F32; 2]) -> L::F32 {
        let ([below, above], is_product) = (log::enclosure::<L>(y), is_product(x, y));
        let is_large = L::F32::splat(LEAST_ORDINARY_X).le(x.abs());
        let factor = zero_unless(is_large, x);
        let (product, other) = (below.times_rounded(factor), above.times_rounded(factor));
        let is_rare = (!is_large | product.ne(other)) & is_product;
        patch!(zero_unless(is_product, product), is_rare, {
            let has_digits = is_rare & x.is_finite() & below.hi.is_finite();
            patch!(zero_unless(!has_digits, x) * below.hi, has_digits, {
                let (x_f64, hi) = (L::f32_to_f64(x), L::f32_to_f64(below.hi));
                let ends = [x_f64 * (hi + L::f32_to_f64(below.lo)), x_f64 * (hi + L::f32_to_f64(above.lo))];
                let (result, in_doubt) = rounding::interval_to_f32::<L>(ends[0], ends[1]);
                patch!(result, has_digits & in_doubt, careful_f32::<L>(x, y))
            })
        })
    }
}

/// f32 xlogy for a finite x and a finite logarithm.
#[inline(always)]
fn careful_f32<L: Lanes>(x: L::F32, y: L::F32) -> L::F32 {
    let (x, y) = (L::f32_to_f64(x), L::f32_to_f64(y));
    let product = x * log::to_44_bits(y);
    let inner = product * Float::splat(1.0 - log::ERROR_AT_44_BITS);
    let outer = product * Float::splat(1.0 + log::ERROR_AT_44_BITS);
    let (result, in_doubt) = rounding::interval_to_f32::<L>(inner, outer);
    patch!(result, in_doubt, L::f64_to_f32(rounding::to_odd(log::to_88_bits::<L>(y).times(x))))
}

impl Kernel<f64, 2> for Accurate {
    const WANTED_LANES: usize = 16;

    #[inline(always)]
    fn eval<L: Lanes>([x, y]: [L::F64; 2]) -> L::F64 {
        product(
            x,
            y,
            log::to_60_bits::<L>(y),
            #[inline(always)]
            || scaled_product(x, log::to_88_bits::<L>(y)),
        )
    }
}

impl Kernel<f32, 2> for Fast {
    const WANTED_LANES: usize = 32;

    #[inline(always)]
    fn eval<L: Lanes>([x, y]: [L::F32; 2]) -> L::F32 {
        let (x_f64, y_f64) = (L::f32_to_f64(x), L::f32_to_f64(y));
        product(
            x,
            y,
            log::to_working_precision(y),
            #[inline(always)]
            || L::f64_to_f32(x_f64 * log::to_44_bits(y_f64)),
        )
    }
}

impl Kernel<f64, 2> for Fast {
    #[inline(always)]
    fn eval<L: Lanes>([x, y]: [L::F64; 2]) -> L::F64 {
        product(
            x,
            y,
            log::to_working_precision(y),
            #[inline(always)]
            || scaled_product(x, log::to_88_bits::<L>(y)),
        )
    }
}

impl Kernel<C128, 2, f64> for OfSplit {
    #[inline(always)]
    fn eval<L: Lanes>([[x, x_lo], [y, y_lo]]: [[L::F64; 2]; 2]) -> L::F64 {
        split_product(
            [x, x_lo],
            y,
            log::to_88_bits::<L>(y) + DoubleWord::from(y_lo / y),
            log::to_working_precision(y).hi,
        )
    }
}

macro_rules! backward_x {
    ($($element:ty: $vector:ident),*) => {$(
        impl Kernel<$element, 3> for BackwardX {
            #[inline(always)]
            fn eval<L: Lanes>([g, x, y]: [L::$vector; 3]) -> L::$vector {
                unless_pinned([<Accurate as Kernel<$element, 2>>::eval::<L>([g, y]), x, y])
            }
        }
    )*};
}
backward_x!(f16: F32, bf16: F32, f32: F32, f64: F64);

impl<T: UpToF32> Kernel<T, 3> for BackwardY {
    #[inline(always)]
    fn eval<L: Lanes>([g, x, y]: [T::Vector<L>; 3]) -> T::Vector<L> {
        T::from_f64::<L>(T::to_f64::<L>(g) * T::to_f64::<L>(x) / T::to_f64::<L>(y))
    }
}

impl Kernel<f64, 3> for BackwardY {
    #[inline(always)]
    fn eval<L: Lanes>([g, x, y]: [L::F64; 3]) -> L::F64 {
        let [(g, g_exponent), (x, x_exponent), (y, y_exponent)] = [decompose(g), decompose(x), decompose(y)];
        let quotient = DoubleWord::product(g, x).over(DoubleWord::from(y));
        rounding::scale_unless_special(quotient, g_exponent + x_exponent - y_exponent, quotient.hi)
    }
}
