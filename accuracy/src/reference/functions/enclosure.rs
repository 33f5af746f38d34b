//! The values of functions of several steps, by interval arithmetic, so that they are right however much they cancel.

use rug::Float;

use crate::exact::interval::Interval;
use crate::number::Enclosed;

/// Far past what any cancellation among operands of f64 needs.
const MAX_PRECISION: u32 = 1 << 18;
/// The first try has this many bits to lose.
const SPARE_BITS: u32 = 32;
/// 2^this stands in for smaller values, whose digits MPFR's exponents may not reach. It is far below every dtype.
const LEAST_EXPONENT: i32 = -(1 << 21);

/// The value of `formula`, which is given each operand as an interval. Its precision is raised until the result's is
/// narrow enough, so a result of zero is undecided unless every step to it is exact.
pub fn enclosed<const N: usize>(
    operands: &[Float],
    precision: u32,
    formula: impl Fn([Interval; N]) -> Interval,
) -> Enclosed {
    let mut working = precision + SPARE_BITS;
    while working <= MAX_PRECISION {
        let value = formula(std::array::from_fn(|index| Interval::from_float(&operands[index], working)));
        if let Some(enclosed) = settled(&value, precision) {
            return enclosed;
        }
        working *= 2;
    }
    Enclosed::undecided()
}

fn settled(value: &Interval, precision: u32) -> Option<Enclosed> {
    if let Some(point) = value.point() {
        return Some(Enclosed::of(precision, point));
    }
    let ((low, high), sign) = (value.bounds()?, value.compare_with(0.0).filter(|sign| sign.is_ne())?);
    let (inner, outer) = if sign.is_lt() { (high, low) } else { (low, high) };
    let cut = if outer.get_exp().is_some_and(|exponent| exponent < LEAST_EXPONENT) {
        Enclosed::of(precision, Float::i_exp(sign as i32, LEAST_EXPONENT))
    } else {
        value.is_accurate_to(precision).then(|| Enclosed::of(precision, inner))?
    };
    Some(Enclosed { is_exact: false, ..cut })
}
