use rug::{Complex, Float};

use super::{Construction, Exact, Operand, Reference};
use crate::format::two_to;

pub static EXP: Reference = Reference {
    name: "exp",
    formula: "e^x",
    operands: &[EXPONENT],
    real: |x, precision| exp(&x[0], precision),
    complex: Some(complex_exp),
    screen: Some(|x| x[0].exp()),
    hard: Construction::Inverse(Float::ln),
};

pub static BACKWARD: Reference = Reference {
    name: "exp_backward",
    formula: "g·e^x",
    operands: &[Operand::any("g"), EXPONENT],
    real: |operands, precision| exp(&operands[1], precision).times(&operands[0]),
    complex: None,
    screen: Some(|operands| screened_backward(operands[0], operands[1])),
    hard: Construction::Proportional,
};

/// A finite x must not give 0 or ∞, which would make NaN of an infinite or zero g.
fn screened_backward(g: f64, x: f64) -> f64 {
    g * if x.is_finite() { x.clamp(-600.0, 600.0).exp() } else { x.exp() }
}

const EXPONENT: Operand = Operand {
    window: Some(|format| two_to(-3 - format.precision as i32)..0.75 * f64::from(2 - format.min_ulp_exponent())),
    ..Operand::any("x")
};

/// Keeps a finite exponent within MPFR's range, and still far outside that of any dtype.
fn limited(x: &Float) -> Float {
    const LIMIT: i32 = 1 << 21;
    if x.is_finite() { Float::with_val(64, x).clamp(&-LIMIT, &LIMIT) } else { x.clone() }
}

fn exp(x: &Float, precision: u32) -> Exact {
    Exact::of(precision, limited(x).exp_ref())
}

/// MPC follows C99's Annex G, which leaves the signs open for an infinite real part and no finite angle.
fn complex_exp(z: &Complex, precision: u32) -> [Exact; 2] {
    let any_sign = z.real().is_infinite() && !z.imag().is_finite();
    let z = Complex::with_val(64, (limited(z.real()), z.imag()));
    Exact::parts_of(precision, z.exp_ref()).map(|part| Exact { any_sign, ..part })
}
