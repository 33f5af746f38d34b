//! e^x.
//!
//! Up to f32, a cheap estimate is final unless it lies near a tie; the rest are recomputed with more
//! precision. Correctly rounded on all 2^32 inputs: `ulplab audit exp --dtype f32 --inputs all`.

use half::{bf16, f16};

use super::registry::{Bound, Op, Role, plain, routine};
use crate::lanes::{Float, Kernel, Lanes, patch};
use crate::math::{exp, rounding};
use crate::{DType, Mode};

/// e^x.
pub static EXP: Op = Op {
    name: "exp",
    formula: "e^x",
    operands: &[Role { name: "x", typical: -9.0..9.0 }],
    bound: |dtype, mode| match (dtype, mode) {
        (DType::F32 | DType::F64, Mode::Fast) => Bound::Ulp(1.0),
        (DType::F64, _) => Bound::Ulp(0.51),
        _ => Bound::CorrectlyRounded,
    },
    accurate: &[
        routine::<Accurate, f16, 1>(),
        routine::<Accurate, bf16, 1>(),
        routine::<Accurate, f32, 1>(),
        routine::<Accurate, f64, 1>(),
    ],
    fast: &[routine::<Fast, f32, 1>(), routine::<Fast, f64, 1>()],
    split_operands: None,
    plain: plain!(|x| x.exp()),
};

struct Accurate;
struct Fast;

impl Kernel<f16, 1> for Accurate {
    #[inline(always)]
    fn eval<L: Lanes>([x]: [L::F32; 1]) -> L::F32 {
        let x = x.clamp(-20.0, 12.0);
        let estimate = exp::native_in_range(x);
        // Even the correctly rounded f32 result would misround at 0.0072975159 and 0.022689819.
        patch!(estimate, rounding::near_f16_tie(estimate, 1), {
            rounding::narrow_for_16_bits::<L>(exp::coarse(L::widen(x)).0)
        })
    }
}

impl Kernel<bf16, 1> for Accurate {
    /// No bf16 input has its result within an f32 ULP of a tie; the tests try them all.
    #[inline(always)]
    fn eval<L: Lanes>([x]: [L::F32; 1]) -> L::F32 {
        exp::native(x)
    }
}

impl Kernel<f32, 1> for Accurate {
    #[inline(always)]
    fn eval<L: Lanes>([x]: [L::F32; 1]) -> L::F32 {
        let x = L::widen(x.clamp(-104.0, 89.0));
        let (below, above) = exp::coarse(x);
        let (result, in_doubt) = rounding::narrow_interval::<L>(below, above);
        patch!(result, in_doubt & !result.is_nan(), {
            let scaled = exp::wide::<L>(x);
            rounding::narrow_wide::<L>(scaled.value.times(scaled.power()))
        })
    }
}

impl Kernel<f64, 1> for Accurate {
    #[inline(always)]
    fn eval<L: Lanes>([x]: [L::F64; 1]) -> L::F64 {
        let scaled = exp::wide::<L>(x);
        patch!(scaled.value.rounded() * scaled.power(), L::F64::splat(708.0).lt(x.abs()), {
            let scaled = exp::wide::<L>(x.clamp(-746.0, 710.0));
            rounding::scale(scaled.value, scaled.k())
        })
    }
}

impl Kernel<f32, 1> for Fast {
    #[inline(always)]
    fn eval<L: Lanes>([x]: [L::F32; 1]) -> L::F32 {
        exp::native(x)
    }
}

impl Kernel<f64, 1> for Fast {
    #[inline(always)]
    fn eval<L: Lanes>([x]: [L::F64; 1]) -> L::F64 {
        exp::native(x)
    }
}
