//! x·log y, with +0 wherever x is zero and y is not NaN, and its gradients.
//!
//! The logarithm keeps extra bits until after the product, so there is one rounding. Up to f32, a
//! result near a tie is recomputed with a more precise logarithm.

use half::{bf16, f16};

use super::RECIPROCAL_BACKWARD;
use super::auxiliary::TIMES_CONJUGATE;
use super::registry::{Bound, Gradient, Op, Role, Takes, plain, routines, split_routine};
use crate::lanes::{Float, Kernel, Lanes, patch};
use crate::math::rounding::{self, Narrow};
use crate::math::wide::Wide;
use crate::math::{decompose, log, two_to};
use crate::{C128, DType, Mode};

/// x·log y, with +0 wherever x is zero and y is not NaN.
pub static XLOGY: Op = Op {
    name: "xlogy",
    formula: "x·log y",
    operands: &[Role::X, Y],
    takes: Takes::Reals,
    bound: |dtype, mode| match (dtype, mode) {
        (DType::F32 | DType::F64, Mode::Fast) => Bound::Ulp(2.0),
        (DType::F64, _) => Bound::Ulp(0.51),
        _ => Bound::CorrectlyRounded,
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
    gradients: &[
        Gradient::Composite(|chain, h, operands| chain.last(&XLOGY_BACKWARD_X, &[h, &operands[1], &operands[2]])),
        Gradient::Zero,
        Gradient::Composite(|chain, h, operands| {
            let (x, y) = (&operands[1], &operands[2]);
            chain.last(&UNLESS_PINNED, &[&chain.step(&XLOGY_BACKWARD_Y, &[h, &operands[0], y])?, x, y])
        }),
    ],
    ..Op::BLANK
};

/// g·x/y, the gradient of [`XLOGY`] for y.
pub static XLOGY_BACKWARD_Y: Op = Op {
    name: "xlogy_backward_y",
    formula: "g·x/y",
    operands: &[Role::GRADIENT, Role::X, Y],
    accurate: routines!(BackwardY, 3: f16, bf16, f32, f64),
    plain: plain!(|g, x, y| g * x / y),
    gradients: &[
        Gradient::Composite(|chain, h, operands| chain.last(&XLOGY_BACKWARD_Y, &[h, &operands[1], &operands[2]])),
        Gradient::Composite(|chain, h, operands| chain.last(&XLOGY_BACKWARD_Y, &[h, &operands[0], &operands[2]])),
        Gradient::Composite(|chain, h, operands| {
            let product =
                chain.step(&TIMES_CONJUGATE, &[&chain.step(&TIMES_CONJUGATE, &[h, &operands[0]])?, &operands[1]])?;
            chain.last(&RECIPROCAL_BACKWARD, &[&product, &operands[2]])
        }),
    ],
    ..Op::BLANK
};

/// [`unless_pinned`] as an op.
pub static UNLESS_PINNED: Op = Op {
    name: "masked_fill",
    accurate: routines!(UnlessPinned, 3: f64),
    gradients: &[
        Gradient::Composite(|chain, h, operands| chain.last(&UNLESS_PINNED, &[h, &operands[1], &operands[2]])),
        Gradient::Zero,
        Gradient::Zero,
    ],
    ..Op::BLANK
};

struct Accurate;
struct Fast;
struct OfSplit;
struct BackwardX;
struct BackwardY;
struct UnlessPinned;

/// The f32 estimate of a 16-bit result errs by under 3 ULP.
const ESTIMATE_MARGIN: u64 = 4;

/// Turns a product that is right for positive, finite y into xlogy.
#[inline(always)]
fn with_special_values<F: Float>(x: F, y: F, product: F) -> F {
    patch!(zero_where_x_is(x, product), log::is_special(y), {
        F::select(x.is_zero() & !y.is_nan(), F::splat(0.0), x * log::special(y))
    })
}

#[inline(always)]
fn zero_where_x_is<F: Float>(x: F, product: F) -> F {
    F::select(x.is_zero(), F::splat(0.0), product)
}

/// A 16-bit result from f64 lanes. The sweep of all pairs shows that 2^-44 decides every rounding.
#[inline(always)]
fn careful_16_bits<L: Lanes>(x: L::F32, y: L::F32) -> L::F32 {
    with_special_values(x, y, rounding::narrow_for_16_bits::<L>(L::widen(x) * log::coarse(L::widen(y))))
}

impl Kernel<f16, 2> for Accurate {
    const INTERLEAVED: bool = true;

    #[inline(always)]
    fn eval<L: Lanes>([x, y]: [L::F32; 2]) -> L::F32 {
        let estimate = x * log::native(y).rounded();
        let in_doubt = rounding::near_f16_tie(estimate.abs(), ESTIMATE_MARGIN) | !log::is_ordinary(y);
        patch!(zero_where_x_is(x, estimate), in_doubt, careful_16_bits::<L>(x, y))
    }
}

impl Kernel<bf16, 2> for Accurate {
    const INTERLEAVED: bool = true;

    #[inline(always)]
    fn eval<L: Lanes>([x, y]: [L::F32; 2]) -> L::F32 {
        let estimate = x * log::native(y).rounded();
        let in_doubt = rounding::near_bf16_tie(estimate, ESTIMATE_MARGIN) | !log::is_ordinary(y);
        patch!(zero_where_x_is(x, estimate), in_doubt, careful_16_bits::<L>(x, y))
    }
}

impl Kernel<f32, 2> for Accurate {
    const INTERLEAVED: bool = true;

    #[inline(always)]
    fn eval<L: Lanes>([x, y]: [L::F32; 2]) -> L::F32 {
        let [below, above] = log::enclosure::<L>(y);
        let (product, other) = (below.times_rounded(x), above.times_rounded(x));
        // From here up, what underflow takes from the low product is under 2^-50 of the result.
        let is_large = L::F32::splat(two_to(-76)).le(x.abs());
        let is_final = log::is_ordinary(y) & ((is_large & product.eq(other)) | x.is_zero());
        patch!(zero_where_x_is(x, product), !is_final, careful_f32::<L>(x, y))
    }
}

/// f32 xlogy for any operands.
#[inline(always)]
fn careful_f32<L: Lanes>(x: L::F32, y: L::F32) -> L::F32 {
    let (wide_x, wide_y) = (L::widen(x), L::widen(y));
    let product = wide_x * log::coarse(wide_y);
    let inner = product * Float::splat(1.0 - log::COARSE_ERROR);
    let outer = product * Float::splat(1.0 + log::COARSE_ERROR);
    let (result, in_doubt) = rounding::narrow_interval::<L>(inner, outer);
    let result = patch!(result, in_doubt, rounding::narrow_wide::<L>(log::precise::<L>(wide_y).times(wide_x)));
    with_special_values(x, y, result)
}

impl Kernel<f64, 2> for Accurate {
    const INTERLEAVED: bool = true;

    #[inline(always)]
    fn eval<L: Lanes>([x, y]: [L::F64; 2]) -> L::F64 {
        let product = log::wide_of_normal::<L>(y).times_rounded(x);
        patch!(zero_where_x_is(x, product), !is_ordinary(x, y, product), careful_f64::<L>(x, y))
    }
}

impl Kernel<f32, 2> for Fast {
    const INTERLEAVED: bool = true;

    #[inline(always)]
    fn eval<L: Lanes>([x, y]: [L::F32; 2]) -> L::F32 {
        let product = log::native(y).times_rounded(x);
        patch!(zero_where_x_is(x, product), !is_ordinary(x, y, product), careful_f32::<L>(x, y))
    }
}

impl Kernel<f64, 2> for Fast {
    #[inline(always)]
    fn eval<L: Lanes>([x, y]: [L::F64; 2]) -> L::F64 {
        let product = log::native(y).times_rounded(x);
        patch!(zero_where_x_is(x, product), !is_ordinary(x, y, product), careful_f64::<L>(x, y))
    }
}

/// Whether y is ordinary, and the product is far from both underflow (of its low part) and overflow.
#[inline(always)]
fn is_ordinary<F: Float>(x: F, y: F, product: F) -> F::Mask {
    let tiny = F::MIN_NORMAL * two_to(20);
    let in_range = F::splat(tiny).le(product.abs()) & product.abs().le(F::splat(1.0 / F::MIN_NORMAL));
    log::is_ordinary(y) & (in_range | x.is_zero())
}

/// f64 xlogy for any operands.
#[inline(always)]
fn careful_f64<L: Lanes>(x: L::F64, y: L::F64) -> L::F64 {
    let log = log::wide::<L>(y);
    let product = scaled_product(x, log);
    // Whether a result overflows must not be left to the last hundredth of an ULP.
    let past_threshold = log.times_rounded(x * Float::splat(two_to(-1023))).abs() - Float::splat(2.0);
    let at_threshold = past_threshold.abs().lt(Float::splat(two_to(-48)));
    with_special_values(x, y, patch!(product, at_threshold, scaled_product(x, log::precise::<L>(y))))
}

/// x·log with one rounding, whatever the size of x.
#[inline(always)]
fn scaled_product<F: Float>(x: F, log: Wide<F>) -> F {
    let (mantissa, exponent) = decompose(x);
    rounding::scale_unless_special(log.times(mantissa), exponent, mantissa * log.hi)
}

impl Kernel<C128, 2, f64> for OfSplit {
    #[inline(always)]
    fn eval<L: Lanes>([[x, x_lo], [y, y_lo]]: [[L::F64; 2]; 2]) -> L::F64 {
        let log = log::precise::<L>(y) + Wide::from(y_lo / y);
        // x = x_hi·(1 + x_lo/x_hi), and the second factor joins the logarithm.
        let log = log * Wide { hi: Float::splat(1.0), lo: Float::select(x_lo.is_zero(), x_lo, x_lo / x) };
        with_special_values(x, y, scaled_product(x, log))
    }
}

/// `value`, but zero where x = 0 pins xlogy to zero although log y is not finite.
#[inline(always)]
fn unless_pinned<F: Float>([value, x, y]: [F; 3]) -> F {
    F::select(x.is_zero() & y.le(F::splat(0.0)), F::splat(0.0), value)
}

impl Kernel<f64, 3> for UnlessPinned {
    #[inline(always)]
    fn eval<L: Lanes>(operands: [L::F64; 3]) -> L::F64 {
        unless_pinned(operands)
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

impl<T: Narrow> Kernel<T, 3> for BackwardY {
    #[inline(always)]
    fn eval<L: Lanes>([g, x, y]: [T::Vector<L>; 3]) -> T::Vector<L> {
        T::from_f64::<L>(T::to_f64::<L>(g) * T::to_f64::<L>(x) / T::to_f64::<L>(y))
    }
}

impl Kernel<f64, 3> for BackwardY {
    #[inline(always)]
    fn eval<L: Lanes>([g, x, y]: [L::F64; 3]) -> L::F64 {
        let [(g, g_exponent), (x, x_exponent), (y, y_exponent)] = [decompose(g), decompose(x), decompose(y)];
        let quotient = Wide::product(g, x).over(Wide::from(y));
        rounding::scale_unless_special(quotient, g_exponent + x_exponent - y_exponent, quotient.hi)
    }
}
