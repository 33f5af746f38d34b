//! The functions that are one operation of MPFR, which has the special values of IEEE 754 and C.

use rug::Float;
use rug::ops::Pow;

use super::screen::{finite_unless, limited, log, screen};
use super::{Construction, Exact, Operand, Reference, Step, mpfr};
use crate::format::two_to;

const ANY: &[Operand] = &[Operand::any("x")];
const POSITIVE: &[Operand] = &[Operand::positive("x")];
const EXPONENT: &[Operand] = &[Operand::EXPONENT];
const TO_ONE: Operand =
    Operand::any("x").within(|format| two_to(-2 - format.precision as i32 / 2)..1.0).typically(-1.0, 1.0);
const FROM_ONE: Operand = Operand::positive("x").within(|_| 1.0..1024.0).typically(1.0, 1000.0);
const PAIR: &[Operand] = &[Operand::any("x"), Operand::any("y")];

pub static ALL: &[Reference] = &[
    Reference::new("exp2", "2^x", EXPONENT, mpfr!(exp2_ref), screen!(|x| limited(x, 700.0).exp2()))
        .inverse(Float::log2),
    Reference::new("exp10", "10^x", EXPONENT, mpfr!(exp10_ref), screen!(|x| 10_f64.powf(limited(x, 200.0))))
        .inverse(Float::log10),
    Reference::new("expm1", "e^x − 1", EXPONENT, mpfr!(exp_m1_ref), screen!(|x| limited(x, 500.0).exp_m1())),
    Reference::new("log", "log x", POSITIVE, mpfr!(ln_ref), screen!(|x| log(x))),
    Reference::new("log2", "log x / log 2", POSITIVE, mpfr!(log2_ref), screen!(|x| x.log2())),
    Reference::new("log10", "log x / log 10", POSITIVE, mpfr!(log10_ref), screen!(|x| x.log10())),
    Reference::new(
        "log1p",
        "log(1 + x)",
        &[Operand::any("x").typically(-1.0, 9.0)],
        mpfr!(ln_1p_ref),
        screen!(|x| x.ln_1p()),
    ),
    Reference::new("sqrt", "√x", POSITIVE, mpfr!(sqrt_ref), screen!(|x| x.sqrt())).inverse(Float::square),
    Reference::new("rsqrt", "1/√x", POSITIVE, &rsqrt, screen!(|x| 1.0 / x.sqrt()))
        .inverse(|tie| tie.square().recip())
        .with_steps(&[Step { name: "√x", formula: |x, round| 1.0 / round(x[0].sqrt()) }]),
    Reference::new("cbrt", "∛x", ANY, mpfr!(cbrt_ref), screen!(|x| x.cbrt())).inverse(|tie| tie.pow(3)),
    Reference::new("square", "x²", ANY, mpfr!(square_ref), screen!(|x| x * x)),
    Reference::new("sin", "sin x", ANY, mpfr!(sin_ref), screen!(|x| x.sin())),
    Reference::new("cos", "cos x", ANY, mpfr!(cos_ref), screen!(|x| x.cos())).inverse(Float::acos),
    Reference::new("tan", "tan x", ANY, mpfr!(tan_ref), screen!(|x| x.tan())),
    Reference::new("asin", "arcsin x", &[TO_ONE], mpfr!(asin_ref), screen!(|x| x.asin())),
    Reference::new("acos", "arccos x", &[TO_ONE], mpfr!(acos_ref), screen!(|x| x.acos())),
    Reference::new("atan", "arctan x", ANY, mpfr!(atan_ref), screen!(|x| x.atan())),
    Reference::new("sinh", "sinh x", EXPONENT, mpfr!(sinh_ref), screen!(|x| limited(x, 500.0).sinh())),
    Reference::new("cosh", "cosh x", EXPONENT, mpfr!(cosh_ref), screen!(|x| limited(x, 500.0).cosh()))
        .inverse(Float::acosh),
    Reference::new("tanh", "tanh x", &[Operand::SATURATING], mpfr!(tanh_ref), screen!(|x| x.tanh())),
    // `std` has its own formulas for these three, which lose digits near 1.
    Reference::new("asinh", "arsinh x", ANY, mpfr!(asinh_ref), screen!(|x| libm::asinh(x))),
    Reference::new(
        "acosh",
        "arcosh x",
        &[FROM_ONE],
        mpfr!(acosh_ref),
        screen!(|x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
    ),
    Reference::new("atanh", "artanh x", &[TO_ONE], mpfr!(atanh_ref), screen!(|x| libm::atanh(x))),
    Reference::new("div", "x/y", PAIR, &|v, precision| Exact::of(precision, &v[0] / &v[1]), screen!(|x, y| x / y))
        .with_steps(&[Step { name: "1/y", formula: |v, round| v[0] * round(1.0 / v[1]) }])
        .hard(Construction::Proportional),
    Reference::new(
        "pow",
        "x^y",
        &[Operand::positive("x"), Operand::SATURATING.named("y")],
        &|v, precision| Exact::of(precision, (&v[0]).pow(&v[1])),
        screen!(|x, y| finite_unless(x == 0.0 || x.is_infinite() || y.is_infinite(), x.powf(y))),
    ),
    Reference::new(
        "atan2",
        "the angle of (x, y)",
        &[Operand::any("y"), Operand::any("x")],
        &|v, precision| Exact::of(precision, v[0].atan2_ref(&v[1])),
        screen!(|y, x| y.atan2(x)),
    ),
    Reference::new(
        "hypot",
        "√(x² + y²)",
        PAIR,
        &|v, precision| Exact::of(precision, v[0].hypot_ref(&v[1])),
        screen!(|x, y| x.hypot(y)),
    ),
    Reference {
        complex: Some(|z, precision| Exact::parts_of(precision, z)),
        ..Reference::new(
            "cast",
            "x, in the result's dtype",
            ANY,
            &|x, precision| Exact::of(precision, &x[0]),
            screen!(1023, |x| x),
        )
        .hard(Construction::Ties)
    },
];

/// IEEE 754 gives −∞ at −0, where MPFR gives +∞.
fn rsqrt(x: &[Float], precision: u32) -> Exact {
    if x[0].is_zero() { Exact::of(precision, x[0].recip_ref()) } else { Exact::of(precision, x[0].recip_sqrt_ref()) }
}
