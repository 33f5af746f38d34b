use rug::{Complex, Float};

use super::{Construction, Exact, Operand, Reference};

pub static RECIPROCAL: Reference = Reference {
    name: "reciprocal",
    formula: "1/x",
    operands: &[Operand::any("x")],
    real: |x, precision| Exact::of(precision, x[0].recip_ref()),
    complex: Some(complex_reciprocal),
    screen: Some(|x| 1.0 / x[0]),
    hard: Construction::Inverse(Float::recip),
};

pub static BACKWARD: Reference = Reference {
    name: "reciprocal_backward",
    formula: "−g/x²",
    operands: &[Operand::any("g"), Operand::any("x")],
    real: |operands, precision| {
        Exact::ratio(precision, [&operands[0], &Float::with_val(1, -1)], [&operands[1], &operands[1]])
    },
    complex: None,
    screen: Some(|operands| -operands[0] / operands[1] / operands[1]),
    hard: Construction::Proportional,
};

/// C99's Annex G: 1/∞ is zero even if the other part is NaN, and 1/0 is infinite. It fixes no zero's sign.
fn complex_reciprocal(z: &Complex, precision: u32) -> [Exact; 2] {
    let constant = |value: f64, sign: &Float| Exact::of(precision, Float::with_val(53, value).copysign(sign));
    let parts = if z.real().is_infinite() || z.imag().is_infinite() {
        [constant(0.0, z.real()), constant(0.0, &z.imag().as_neg())]
    } else if z.is_zero() {
        [constant(f64::INFINITY, z.real()), constant(f64::NAN, z.imag())]
    } else {
        Exact::parts_of(precision, z.recip_ref())
    };
    parts.map(|part| Exact { any_sign: true, ..part })
}
