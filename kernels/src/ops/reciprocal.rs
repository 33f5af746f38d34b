//! 1/x.
//!
//! Division is correctly rounded, and an f32 quotient has enough spare bits to be rounded again to 16.

use half::{bf16, f16};

use super::registry::{Bound, Op, Role, plain, routine};
use crate::lanes::{Float, Kernel, Lanes};
use crate::math::wide::Wide;

/// 1/x.
pub static RECIPROCAL: Op = Op {
    name: "reciprocal",
    formula: "1/x",
    operands: &[Role { name: "x", typical: -9.0..9.0 }],
    bound: |_, _| Bound::CorrectlyRounded,
    accurate: &[
        routine::<Divide, f16, 1>(),
        routine::<Divide, bf16, 1>(),
        routine::<Divide, f32, 1>(),
        routine::<Divide, f64, 1>(),
    ],
    fast: &[],
    split_operands: Some(|x| Wide::from(1.0).over(x[0]).rounded()),
    plain: plain!(|x| 1.0 / x),
};

struct Divide;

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
