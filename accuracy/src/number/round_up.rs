//! The figures of a tolerance: three digits, and never too small.

use rug::Float;
use rug::float::Round;

use super::format::two_to;

/// Keeps a tolerance clear of the roundings in the comparison itself, and in a reference computed in f64.
const CLEARANCE: f64 = 1.0 + two_to(-20);

/// A little more than `value`·2^`exponent`, in three digits.
pub fn rounded_up(value: f64, exponent: i32) -> f64 {
    three_digits_up((Float::with_val(64, value) * CLEARANCE) << exponent)
}

pub fn three_digits_up(value: Float) -> f64 {
    let rounded: f64 = value.to_string_radix_round(10, Some(3), Round::Up).parse().unwrap_or(f64::MAX);
    // Among the subnormals of f64, three digits may be more than there are.
    rounded.max(value.to_f64_round(Round::Up)).min(f64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_never_rounded_down() {
        assert_eq!([rounded_up(1.0, -7), rounded_up(0.0, 5), rounded_up(0.5, -1074)], [7.82e-3, 0.0, 5e-324]);
        assert_eq!([rounded_up(0.125, 0), rounded_up(f64::MAX, 9)], [0.126, f64::MAX]);
    }
}
