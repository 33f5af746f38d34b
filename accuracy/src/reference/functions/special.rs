//! The error, gamma and Bessel functions, and sinc. Near their zeros f64 cancels, and their screens say so.

use std::f64::consts::PI;

use rug::Float;
use rug::float::Round;

use super::enclosure::enclosed;
use crate::number::Enclosed;
use crate::reference::function::{Function, Operand, mpfr};
use crate::reference::screen::{finite_unless, screen, unless_below};

pub fn all() -> Vec<Function> {
    let any = &[Operand::any("x")];
    let positive = &[Operand::positive("x")];
    vec![
        Function::new("erf", "erf x", &[Operand::saturating("x")], mpfr!(erf_ref), screen!(|x| libm::erf(x))),
        Function::new("erfc", "1 − erf x", &[Operand::saturating("x")], mpfr!(erfc_ref), screen!(|x| libm::erfc(x))),
        Function::new(
            "gamma",
            "Γ(x)",
            &[Operand::any("x").within(|_| 0.0625..200.0)],
            mpfr!(gamma_ref),
            screen!(46, |x| finite_unless(x == 0.0 || x.is_infinite(), libm::tgamma(x))),
        ),
        Function::new(
            "lgamma",
            "log |Γ(x)|",
            any,
            lgamma,
            screen!(44, |x| unless_below(f64::from(x < 0.0), libm::lgamma(x))),
        ),
        Function::new("digamma", "Γ′(x)/Γ(x)", any, mpfr!(digamma_ref), screen!(42, |x| screened_digamma(x))),
        Function::new("j0", "J₀(x)", any, mpfr!(j0_ref), screen!(40, |x| bessel(x, libm::j0(x)))).with_any_zero(),
        Function::new("j1", "J₁(x)", any, mpfr!(j1_ref), screen!(40, |x| bessel(x, libm::j1(x)))).with_any_zero(),
        Function::new("y0", "Y₀(x)", positive, mpfr!(y0_ref), screen!(40, |x| bessel(x, libm::y0(x)))).with_any_zero(),
        Function::new("y1", "Y₁(x)", positive, mpfr!(y1_ref), screen!(40, |x| bessel(x, libm::y1(x)))).with_any_zero(),
        Function::new("sinc", "sin(πx)/(πx)", any, sinc, screen!(|x| screened_sinc(x))).with_any_zero(),
    ]
}

fn lgamma(x: &[Float], precision: u32) -> Enclosed {
    let mut value = Float::with_val(precision, &x[0]);
    let (_, rounding) = value.ln_abs_gamma_round(Round::Zero);
    Enclosed { value, is_exact: rounding.is_eq(), any_sign: false, is_known: true }
}

/// Their error is a share of the amplitude, not of the value.
fn bessel(x: f64, value: f64) -> f64 {
    unless_below(if x.abs() > 0.5 { 1.0 / (512.0 * x.abs().sqrt()) } else { 0.0 }, value)
}

/// ψ(x) = ψ(x + 1) − 1/x leads up to where the asymptotic series holds, and ψ(1 − x) − π/tan πx to the negative side.
fn screened_digamma(x: f64) -> f64 {
    if x <= 0.0 && x == x.round() {
        return if x == 0.0 { -1.0 / x } else { f64::NAN };
    }
    let (mut z, mut subtracted) = if x < 0.0 { (1.0 - x, PI / (PI * (x - x.round())).tan()) } else { (x, 0.0) };
    while z < 24.0 {
        (z, subtracted) = (z + 1.0, subtracted + 1.0 / z);
    }
    let terms = [132.0, -240.0, 252.0, -120.0, 12.0];
    let series = z.ln() - 0.5 / z - terms.iter().fold(0.0, |sum, divisor| (sum + 1.0 / divisor) / (z * z));
    unless_below(series.min(100.0) / 128.0, series - subtracted)
}

fn sinc(x: &[Float], precision: u32) -> Enclosed {
    enclosed(x, precision, |[x]| x.sinc())
}

fn screened_sinc(x: f64) -> f64 {
    let whole = x.round();
    let sign = if whole % 2.0 == 0.0 { 1.0 } else { -1.0 };
    if x == whole { f64::from(x == 0.0) } else { sign * (PI * (x - whole)).sin() / (PI * x) }
}
