//! The functions that are one operation of MPFR, which has the special values of IEEE 754 and C.

use rug::Float;
use rug::ops::Pow;

use crate::number::{Enclosed, two_to};
use crate::reference::function::{Construction, Function, Operand, Step, mpfr};
use crate::reference::screen::{finite_unless, limited, log, screen};

pub fn all() -> Vec<Function> {
    let any = &[Operand::any("x")];
    let positive = &[Operand::positive("x")];
    let exponent = &[Operand::exponent("x")];
    let to_one =
        || Operand::any("x").within(|format| two_to(-2 - format.precision as i32 / 2)..1.0).typically(-1.0..1.0);
    let from_one = || Operand::positive("x").within(|_| 1.0..1024.0).typically(1.0..1000.0);
    let pair = &[Operand::any("x"), Operand::any("y")];
    vec![
        Function::new("exp2", "2^x", exponent, mpfr!(exp2_ref), screen!(|x| limited(x, 700.0).exp2()))
            .inverse(Float::log2),
        Function::new("exp10", "10^x", exponent, mpfr!(exp10_ref), screen!(|x| 10_f64.powf(limited(x, 200.0))))
            .inverse(Float::log10),
        Function::new("expm1", "e^x − 1", exponent, mpfr!(exp_m1_ref), screen!(|x| limited(x, 500.0).exp_m1())),
        Function::new("log", "log x", positive, mpfr!(ln_ref), screen!(|x| log(x))),
        Function::new("log2", "log x / log 2", positive, mpfr!(log2_ref), screen!(|x| x.log2())),
        Function::new("log10", "log x / log 10", positive, mpfr!(log10_ref), screen!(|x| x.log10())),
        Function::new(
            "log1p",
            "log(1 + x)",
            &[Operand::any("x").typically(-1.0..9.0)],
            mpfr!(ln_1p_ref),
            screen!(|x| x.ln_1p()),
        ),
        Function::new("sqrt", "√x", positive, mpfr!(sqrt_ref), screen!(|x| x.sqrt())).inverse(Float::square),
        Function::new("rsqrt", "1/√x", positive, rsqrt, screen!(|x| 1.0 / x.sqrt()))
            .inverse(|tie| tie.square().recip())
            .with_steps(&[Step { name: "√x", formula: |x, round| 1.0 / round(x[0].sqrt()) }]),
        Function::new("cbrt", "∛x", any, mpfr!(cbrt_ref), screen!(|x| x.cbrt())).inverse(|tie| tie.pow(3)),
        Function::new("square", "x²", any, mpfr!(square_ref), screen!(|x| x * x)),
        Function::new("sin", "sin x", any, mpfr!(sin_ref), screen!(|x| x.sin())),
        Function::new("cos", "cos x", any, mpfr!(cos_ref), screen!(|x| x.cos())).inverse(Float::acos),
        Function::new("tan", "tan x", any, mpfr!(tan_ref), screen!(|x| x.tan())),
        Function::new("asin", "arcsin x", &[to_one()], mpfr!(asin_ref), screen!(|x| x.asin())),
        Function::new("acos", "arccos x", &[to_one()], mpfr!(acos_ref), screen!(|x| x.acos())),
        Function::new("atan", "arctan x", any, mpfr!(atan_ref), screen!(|x| x.atan())),
        Function::new("sinh", "sinh x", exponent, mpfr!(sinh_ref), screen!(|x| limited(x, 500.0).sinh())),
        Function::new("cosh", "cosh x", exponent, mpfr!(cosh_ref), screen!(|x| limited(x, 500.0).cosh()))
            .inverse(Float::acosh),
        Function::new("tanh", "tanh x", &[Operand::saturating("x")], mpfr!(tanh_ref), screen!(|x| x.tanh())),
        // `std` has its own formulas for these three, which lose digits near 1.
        Function::new("asinh", "arsinh x", any, mpfr!(asinh_ref), screen!(|x| libm::asinh(x))),
        Function::new(
            "acosh",
            "arcosh x",
            &[from_one()],
            mpfr!(acosh_ref),
            screen!(|x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
        ),
        Function::new("atanh", "artanh x", &[to_one()], mpfr!(atanh_ref), screen!(|x| libm::atanh(x))),
        Function::new("div", "x/y", pair, |v, precision| Enclosed::of(precision, &v[0] / &v[1]), screen!(|x, y| x / y))
            .with_steps(&[Step { name: "1/y", formula: |v, round| v[0] * round(1.0 / v[1]) }])
            .hard(Construction::Proportional),
        Function::new(
            "pow",
            "x^y",
            &[Operand::positive("x"), Operand::saturating("y")],
            |v, precision| Enclosed::of(precision, (&v[0]).pow(&v[1])),
            screen!(|x, y| finite_unless(x == 0.0 || x.is_infinite() || y.is_infinite(), x.powf(y))),
        ),
        Function::new(
            "atan2",
            "the angle of (x, y)",
            &[Operand::any("y"), Operand::any("x")],
            |v, precision| Enclosed::of(precision, v[0].atan2_ref(&v[1])),
            screen!(|y, x| y.atan2(x)),
        ),
        Function::new(
            "hypot",
            "√(x² + y²)",
            pair,
            |v, precision| Enclosed::of(precision, v[0].hypot_ref(&v[1])),
            screen!(|x, y| x.hypot(y)),
        ),
        Function {
            complex: Some(|z, precision| Enclosed::parts_of(precision, z)),
            ..Function::new(
                "cast",
                "x, in the result's dtype",
                any,
                |x, precision| Enclosed::of(precision, &x[0]),
                screen!(1023, |x| x),
            )
            .hard(Construction::Ties)
        },
    ]
}

/// IEEE 754 gives −∞ at −0, where MPFR gives +∞.
fn rsqrt(x: &[Float], precision: u32) -> Enclosed {
    if x[0].is_zero() {
        Enclosed::of(precision, x[0].recip_ref())
    } else {
        Enclosed::of(precision, x[0].recip_sqrt_ref())
    }
}
