//! An exact value in as many decimal digits as show how it rounds.

use rug::Float;

use crate::number::{self, Enclosed, Format, Target};

/// The most digits that are shown of an exact value.
const MAX_DIGITS: usize = 48;

/// At least `count` digits of an exact value, and enough that they round as it does, and are a tie only if it is one.
pub fn deciding_digits(exact: &Enclosed, count: usize, format: Format) -> String {
    let sign = if exact.value.is_sign_negative() { "-" } else { "" };
    if exact.value.is_zero() && !exact.is_exact {
        return format!("{sign}(less than 1e-400000)");
    }
    let placed = |exact: &Enclosed| {
        let target = Target::of_exact(exact, format);
        (target.rounded, target.is_tie)
    };
    let is_true =
        |text: &String| number::read_exactly(text, format).ok().is_none_or(|read| placed(&read) == placed(exact));
    let mut texts = (count..=MAX_DIGITS).map(|count| significant(&exact.value, count));
    texts.find(is_true).unwrap_or_else(|| match significant(&exact.value, MAX_DIGITS) {
        digits if exact.is_exact => format!("{digits}…"),
        digits => {
            let is_outward = Target::of_exact(exact, format).offset < 0.0;
            format!("(just {} {digits})", if is_outward == sign.is_empty() { "above" } else { "below" })
        }
    })
}

/// `count` significant digits, without trailing zeros, and with an exponent only where f64 would print one.
fn significant(value: &Float, count: usize) -> String {
    let (negative, digits, exponent) = value.to_sign_string_exp(10, Some(count));
    let sign = if negative && !value.is_nan() { "-" } else { "" };
    let Some(exponent) = exponent else { return format!("{sign}{}", digits.to_ascii_lowercase()) };
    let point_after = |digits: &str, place: usize| {
        let padded = format!("{digits:0<place$}");
        format!("{}.{}", &padded[..place], &padded[place..]).trim_end_matches('0').trim_end_matches('.').to_owned()
    };
    match exponent {
        // The references cut their arguments short out here, so the digits would not be true.
        400_000.. => format!("{sign}(more than 1e400000)"),
        ..-400_000 => format!("{sign}(less than 1e-400000)"),
        1..=16 if exponent as usize <= count => format!("{sign}{}", point_after(&digits, exponent as usize)),
        -3..=0 => format!("{sign}{}", point_after(&("0".repeat((1 - exponent) as usize) + &digits), 1)),
        _ => format!("{sign}{}e{}", point_after(&digits, 1), exponent - 1),
    }
}
