//! 1/x and its gradient.
//!
//! Division is correctly rounded, and an f32 quotient has enough spare bits to be rounded again to 16.

use half::{bf16, f16};

use super::auxiliary::{CONJUGATE, TIMES_CONJUGATE};
use super::gradient::Gradient;
use super::gradient::Term::{Apply, Conjugated, Constant, Incoming, Operand};
use super::op::{ErrorBound, Op, Role, Takes};
use super::routine::{complex_kernels, plain, routines, split_routine};
use crate::dtype::{C32, C64, C128, Category};
use crate::lanes::{Float, Kernel, Lanes};
use crate::math::double_word::DoubleWord;
use crate::math::rounding::{self, UpToF32};
use crate::math::{complex, decompose};

/// 1/x.
pub static RECIPROCAL: Op = Op {
    name: "reciprocal",
    formula: "1/x",
    operands: &[Role::X],
    takes: Takes::Everything,
    bound: |dtype, _| {
        if dtype.category() == Category::Complex { ErrorBound::Ulp(0.501) } else { ErrorBound::CorrectlyRounded }
    },
    accurate: routines!(Divide, 1: f16, bf16, f32, f64, C32, C64, C128),
    split_operands: Some(split_routine::<OfSplit, 1>()),
    plain: plain!(|x| 1.0 / x),
    gradients: &[Gradient::Kernel(&RECIPROCAL_BACKWARD)],
    saves_result: true,
    ..Op::BLANK
};

/// −g/x², the gradient of [`RECIPROCAL`].
pub static RECIPROCAL_BACKWARD: Op = Op {
    name: "reciprocal_backward",
    formula: "−g/x²",
    operands: &[Role::GRADIENT, Role::X],
    accurate: routines!(Backward, 2: f16, bf16, f32, f64, C128),
    plain: plain!(|g, x| -g / (x * x)),
    gradients: &[
        Gradient::Formula(&CONJUGATE, &[Apply(&RECIPROCAL_BACKWARD, &[Conjugated(&Incoming), Operand(1)])]),
        // With h incoming, 2·g·h/x³ is this op of −2·g·h/x.
        Gradient::Formula(
            &RECIPROCAL_BACKWARD,
            &[
                Apply(
                    &TIMES_CONJUGATE,
                    &[
                        Apply(
                            &TIMES_CONJUGATE,
                            &[Apply(&TIMES_CONJUGATE, &[Operand(0), Incoming]), Apply(&RECIPROCAL, &[Operand(1)])],
                        ),
                        Constant(-2.0),
                    ],
                ),
                Operand(1),
            ],
        ),
    ],
    ..Op::BLANK
};

struct Divide;
struct OfSplit;
struct Backward;

macro_rules! divide {
    ($($element:ty: $vector:ident),*) => {$(
        impl Kernel<$element, 1> for Divide {
            #[inline(always)]
            fn eval<L: Lanes>([x]: [L::$vector; 1]) -> L::$vector {
                L::$vector::splat(1.0) / x
            }
        }
    )*};
}
divide!(f16: F32, bf16: F32, f32: F32, f64: F64);
complex_kernels!(Divide: complex::reciprocal_for_f32, complex::reciprocal_for_f64);

impl Kernel<C128, 1, f64> for OfSplit {
    #[inline(always)]
    fn eval<L: Lanes>([[hi, lo]]: [[L::F64; 2]; 1]) -> L::F64 {
        DoubleWord::splat(1.0, 0.0).over(DoubleWord { hi, lo }).rounded()
    }
}

impl<T: UpToF32> Kernel<T, 2> for Backward {
    #[inline(always)]
    fn eval<L: Lanes>([g, x]: [T::Vector<L>; 2]) -> T::Vector<L> {
        let x = T::to_f64::<L>(x);
        T::from_f64::<L>(-T::to_f64::<L>(g) / (x * x))
    }
}

impl Kernel<f64, 2> for Backward {
    #[inline(always)]
    fn eval<L: Lanes>([g, x]: [L::F64; 2]) -> L::F64 {
        let ((g, g_exponent), (x, x_exponent)) = (decompose(-g), decompose(x));
        let quotient = DoubleWord::from(g).over(DoubleWord::product(x, x));
        rounding::scale_unless_special(quotient, g_exponent - x_exponent - x_exponent, quotient.hi)
    }
}

impl Kernel<C128, 2> for Backward {
    #[inline(always)]
    fn eval<L: Lanes>([g, x]: [[L::F64; 2]; 2]) -> [L::F64; 2] {
        let ((g, g_exponent), (x, x_exponent)) = (complex::normalised([-g[0], -g[1]]), complex::normalised(x));
        let [a, b] = complex::reciprocal_for_f64(x);
        // In this form a part that is zero stays zero, which matters once it is scaled up.
        let quotient = complex::times_conjugate(g, [(a - b) * (a + b), (a + a) * b]);
        complex::scaled(quotient, g_exponent - x_exponent - x_exponent)
    }
}
