//! Errors in ULP, with as many digits as a reader needs.

use std::ops::Range;

/// Errors in this range are written with a fixed number of decimals, and others with an exponent.
const FIXED_POINT: Range<f64> = 0.001..10_000.0;

/// An error in ULP: three decimals, and three digits when it is far below or above 1.
pub fn ulp_text(error: f64) -> String {
    match error {
        0.0 => "0".into(),
        _ if FIXED_POINT.contains(&error) => format!("{error:.3}"),
        _ => format!("{error:.2e}"),
    }
}

/// As [`ulp_text`] with six decimals, which show which side of 0.5 or 0.501 an error is on.
pub fn fine_ulp_text(error: f64) -> String {
    if FIXED_POINT.contains(&error) { format!("{error:.6}") } else { ulp_text(error) }
}

/// Returns `short`, a rounded text of `value`, if it reads as lying on the same side of `threshold` as `value` does.
/// Otherwise writes `value` with as many digits as that takes.
pub fn beside(value: f64, threshold: f64, short: String) -> String {
    let is_on_same_side =
        |text: &String| text.parse().is_ok_and(|read: f64| read.total_cmp(&threshold) == value.total_cmp(&threshold));
    let longer = (3..=17).map(|decimals| match value {
        _ if FIXED_POINT.contains(&value) => format!("{value:.decimals$}"),
        _ => format!("{value:.decimals$e}"),
    });
    [short].into_iter().chain(longer).find(is_on_same_side).unwrap_or_else(|| format!("{value:e}"))
}

/// Two errors in ULP, with the digits that show which is the larger.
pub fn ulp_texts(errors: [f64; 2]) -> [String; 2] {
    let (texts, middle) = (errors.map(fine_ulp_text), errors[0].midpoint(errors[1]));
    if texts[0] != texts[1] || errors[0] == errors[1] {
        return texts;
    }
    errors.map(|error| beside(error, middle, fine_ulp_text(error)))
}

/// The nearest number with six decimals.
pub fn six_decimals(value: f64) -> f64 {
    format!("{value:.6}").parse().unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_keeps_the_digits_that_decide() {
        assert_eq!(beside(0.500_000_2, 0.5, fine_ulp_text(0.500_000_2)), "0.5000002");
        assert_eq!([beside(0.5, 0.5, ulp_text(0.5)), beside(0.7, 0.5, ulp_text(0.7))], ["0.500", "0.700"]);
        assert_eq!(ulp_texts([16_777_001.0, 16_777_215.0]), ["1.6777e7", "1.68e7"]);
    }
}
