//! e^x and its gradient.

use std::f64::consts::{LN_2, LOG2_E};

use rug::{Complex, Float};

use crate::number::{Enclosed, two_to};
use crate::reference::function::{Construction, Function, Operand, Step};
use crate::reference::screen::screen;

pub fn all() -> Vec<Function> {
    vec![
        Function {
            complex: Some(complex_exp),
            steps: &[Step { name: "x·log2 e", formula: |x, round| round(x[0] * LOG2_E).exp2() }],
            ..Function::new(
                "exp",
                "e^x",
                &[Operand::exponent("x")],
                |x, precision| exp(&x[0], precision),
                screen!(|x| screened_exp(x)),
            )
            .inverse(Float::ln)
        },
        Function::new(
            "exp_backward",
            "g·e^x",
            &[Operand::any("g"), Operand::exponent("x")],
            |operands, precision| exp(&operands[1], precision).times(&operands[0]),
            screen!(|g, x| g * screened_exp(x)),
        )
        .hard(Construction::Proportional),
    ]
}

/// 2^k times Taylor's series for the rest. Unlike a call of the library, it vectorises.
#[inline(always)]
fn screened_exp(x: f64) -> f64 {
    const SHIFTER: f64 = 1.5 * two_to(52);
    const HEAD: f64 = LN_2 as f32 as f64;
    // With what f64 lacks of log 2.
    const TAIL: f64 = (LN_2 - HEAD) + 2.319_046_813_846_3e-17;
    let limited = x.clamp(-500.0, 500.0);
    let shifted = limited * LOG2_E + SHIFTER;
    let rest = (limited - (shifted - SHIFTER) * HEAD) - (shifted - SHIFTER) * TAIL;
    let mut sum = 1.0;
    for degree in (1..13).rev() {
        sum = 1.0 + sum * (rest * (1.0 / f64::from(degree)));
    }
    let value = sum * f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    if x.is_infinite() { x.max(0.0) } else { value }
}

/// Keeps a finite exponent within MPFR's range, and still far outside that of any dtype.
fn limited(x: &Float) -> Float {
    const LIMIT: i32 = 1 << 21;
    if x.is_finite() { Float::with_val(64, x).clamp(&-LIMIT, &LIMIT) } else { x.clone() }
}

fn exp(x: &Float, precision: u32) -> Enclosed {
    Enclosed::of(precision, limited(x).exp_ref())
}

/// MPC follows C99's Annex G, which leaves the signs open for an infinite real part and no finite angle.
fn complex_exp(z: &Complex, precision: u32) -> [Enclosed; 2] {
    let any_sign = z.real().is_infinite() && !z.imag().is_finite();
    let z = Complex::with_val(64, (limited(z.real()), z.imag()));
    Enclosed::parts_of(precision, z.exp_ref()).map(|part| Enclosed { any_sign, ..part })
}
