//! Small ops from which the gradients of gradients are built. They run in f64 or c128, and are not public.

use super::registry::{Gradient, Op, routine};
use crate::C128;
use crate::lanes::{Kernel, Lanes};
use crate::math::complex;

pub static ALL: &[&Op] = &[&CONJUGATE, &TIMES_CONJUGATE, &super::xlogy::UNLESS_PINNED];

pub static CONJUGATE: Op = Op {
    name: "conj",
    accurate: &[routine::<Conjugate, f64, 1>(), routine::<Conjugate, C128, 1>()],
    gradients: &[Gradient::Composite(|chain, g, _| chain.last(&CONJUGATE, &[g]))],
    ..Op::BLANK
};

/// a·conj(b).
pub static TIMES_CONJUGATE: Op = Op {
    name: "mul",
    accurate: &[routine::<TimesConjugate, f64, 2>(), routine::<TimesConjugate, C128, 2>()],
    gradients: &[
        Gradient::Composite(|chain, g, operands| chain.last(&TIMES_CONJUGATE, &[g, &chain.conjugate(&operands[1])?])),
        Gradient::Composite(|chain, g, operands| chain.last(&TIMES_CONJUGATE, &[&operands[0], g])),
    ],
    ..Op::BLANK
};

struct Conjugate;
struct TimesConjugate;

impl Kernel<f64, 1> for Conjugate {
    #[inline(always)]
    fn eval<L: Lanes>([x]: [L::F64; 1]) -> L::F64 {
        x
    }
}

impl Kernel<C128, 1> for Conjugate {
    #[inline(always)]
    fn eval<L: Lanes>([[re, im]]: [[L::F64; 2]; 1]) -> [L::F64; 2] {
        [re, -im]
    }
}

impl Kernel<f64, 2> for TimesConjugate {
    #[inline(always)]
    fn eval<L: Lanes>([a, b]: [L::F64; 2]) -> L::F64 {
        a * b
    }
}

impl Kernel<C128, 2> for TimesConjugate {
    #[inline(always)]
    fn eval<L: Lanes>([a, b]: [[L::F64; 2]; 2]) -> [L::F64; 2] {
        complex::times_conjugate(a, b)
    }
}
