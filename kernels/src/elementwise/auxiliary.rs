//! Small ops from which the gradients of gradients are built. They run in f64 or c128, and are not public.

use super::gradient::Gradient;
use super::gradient::Term::{Conjugated, Incoming, Operand};
use super::op::Op;
use super::routine::routine;
use crate::dtype::C128;
use crate::lanes::{Float, Kernel, Lanes};
use crate::math::complex;
use crate::math::times_log::unless_pinned;

pub static ALL: &[&Op] = &[&CONJUGATE, &TIMES_CONJUGATE, &ONE_PLUS, &UNLESS_PINNED];

pub static CONJUGATE: Op = Op {
    name: "conj",
    accurate: &[routine::<Conjugate, f64, 1>(), routine::<Conjugate, C128, 1>()],
    gradients: &[Gradient::Formula(&CONJUGATE, &[Incoming])],
    ..Op::BLANK
};

/// a·conj(b).
pub static TIMES_CONJUGATE: Op = Op {
    name: "mul",
    accurate: &[routine::<TimesConjugate, f64, 2>(), routine::<TimesConjugate, C128, 2>()],
    gradients: &[
        Gradient::Formula(&TIMES_CONJUGATE, &[Incoming, Conjugated(&Operand(1))]),
        Gradient::Formula(&TIMES_CONJUGATE, &[Operand(0), Incoming]),
    ],
    ..Op::BLANK
};

pub static ONE_PLUS: Op = Op {
    name: "add",
    accurate: &[routine::<OnePlus, f64, 1>()],
    gradients: &[Gradient::Formula(&CONJUGATE, &[Incoming])],
    ..Op::BLANK
};

/// [`unless_pinned`] as an op.
pub static UNLESS_PINNED: Op = Op {
    name: "masked_fill",
    accurate: &[routine::<UnlessPinned, f64, 3>()],
    gradients: &[
        Gradient::Formula(&UNLESS_PINNED, &[Incoming, Operand(1), Operand(2)]),
        Gradient::Zero,
        Gradient::Zero,
    ],
    ..Op::BLANK
};

struct Conjugate;
struct TimesConjugate;
struct OnePlus;
struct UnlessPinned;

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

impl Kernel<f64, 1> for OnePlus {
    #[inline(always)]
    fn eval<L: Lanes>([x]: [L::F64; 1]) -> L::F64 {
        x + Float::splat(1.0)
    }
}

impl Kernel<f64, 3> for UnlessPinned {
    #[inline(always)]
    fn eval<L: Lanes>(operands: [L::F64; 3]) -> L::F64 {
        unless_pinned(operands)
    }
}
