//! How figures are written, everywhere.

/// An error in ULP: three decimals, and three digits when it is far below or above 1.
pub fn ulp_text(error: f64) -> String {
    match error {
        0.0 => "0".into(),
        0.001..10_000.0 => format!("{error:.3}"),
        _ => format!("{error:.2e}"),
    }
}

/// As [`ulp_text`] with six decimals, which show which side of 0.5 or 0.501 an error is on.
pub fn fine_ulp_text(error: f64) -> String {
    if (0.001..10_000.0).contains(&error) { format!("{error:.6}") } else { ulp_text(error) }
}

/// `short`, which stands for `value`, or as many more digits as keep it on its own side of `threshold`.
pub fn beside(value: f64, threshold: f64, short: String) -> String {
    let is_true =
        |text: &String| text.parse().is_ok_and(|read: f64| read.total_cmp(&threshold) == value.total_cmp(&threshold));
    let longer = (3..=17).map(|decimals| match value {
        0.001..10_000.0 => format!("{value:.decimals$}"),
        _ => format!("{value:.decimals$e}"),
    });
    [short].into_iter().chain(longer).find(is_true).unwrap_or_else(|| format!("{value:e}"))
}

/// Two errors in ULP, with the digits that show which is the larger.
pub fn ulp_texts(errors: [f64; 2]) -> [String; 2] {
    let (texts, middle) = (errors.map(fine_ulp_text), errors[0].midpoint(errors[1]));
    if texts[0] != texts[1] || errors[0] == errors[1] {
        return texts;
    }
    errors.map(|error| beside(error, middle, fine_ulp_text(error)))
}

/// Three significant digits, or more for a number past 1000.
pub fn three_digits(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 6.0) as usize;
    format!("{value:.decimals$}")
}

/// The nearest number with six decimals.
pub fn six_decimals(value: f64) -> f64 {
    format!("{value:.6}").parse().unwrap_or(value)
}

/// The middle value, or halfway between the two there. NaN if there is none.
pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).map_or(f64::NAN, |upper| upper.midpoint(values[(values.len() - 1) / 2]))
}

/// A ratio as a signed percentage.
pub fn change(ratio: f64) -> String {
    format!("{:+.1} %", 100.0 * (ratio - 1.0))
}

/// The unit that suits so many nanoseconds, after its size.
pub fn time_unit(ns: f64) -> (f64, &'static str) {
    [(1e9, "s"), (1e6, "ms"), (1e3, "µs")].into_iter().find(|&(size, _)| ns >= size).unwrap_or((1.0, "ns"))
}

/// Nanoseconds in the unit that suits them.
pub fn duration(ns: f64) -> String {
    let (size, unit) = time_unit(ns);
    format!("{} {unit}", three_digits(ns / size))
}

/// A benchmark's figure, which is in nanoseconds unless it has another unit.
pub fn measured(value: f64, unit: Option<&str>) -> String {
    unit.map_or_else(|| duration(value), |unit| format!("{} {}", three_digits(value), printable(unit)))
}

/// With commas between thousands.
pub fn grouped(count: u64) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// `base` with a raised exponent, as in 2⁻²⁴.
pub fn power(base: u32, exponent: i64) -> String {
    const RAISED: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let raise = |digit: char| digit.to_digit(10).map_or('⁻', |digit| RAISED[digit as usize]);
    format!("{base}{}", exponent.to_string().chars().map(raise).collect::<String>())
}

/// Cuts text where a line may end without breaking a number: in a list, in a range, and before an imaginary part.
pub fn pieces(text: &str) -> Vec<String> {
    let is_cut = |&index: &usize| {
        let (before, after) = text.split_at(index);
        let is_imaginary = after.starts_with(['+', '-']) && before.ends_with(|c: char| c.is_ascii_digit());
        is_imaginary || before.ends_with(", ") || before.ends_with("..")
    };
    let inner = text.char_indices().map(|(index, _)| index).filter(is_cut);
    let cuts: Vec<usize> = [0].into_iter().chain(inner).chain([text.len()]).collect();
    cuts.windows(2).map(|ends| text[ends[0]..ends[1]].into()).collect()
}

/// Text from a user's file with its control characters spelt out, so that it cannot steer a terminal, end a row or spoil XML.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|c| {
            if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') {
                c.escape_default().to_string()
            } else {
                c.into()
            }
        })
        .collect()
}

/// Reads a count written as `1048576`, `1_048_576`, `2^20` or `1e6`.
pub fn parse_count(text: &str) -> Option<u64> {
    let text = text.trim().replace('_', "");
    if let Some((base, exponent)) = text.split_once('^') {
        return base.parse::<u64>().ok()?.checked_pow(exponent.parse().ok()?);
    }
    let whole = |value: &f64| value.fract() == 0.0 && (0.0..1e15).contains(value);
    text.parse().ok().or_else(|| text.parse().ok().filter(whole).map(|value: f64| value as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_read_in_every_form_and_never_wrap() {
        for text in ["1000000", "1_000_000", "10^6", "1e6", "0.1e7"] {
            assert_eq!(parse_count(text), Some(1_000_000), "{text}");
        }
        for text in ["", "-1", "1.5", "2^64", "nan", "1e30", "1,000"] {
            assert_eq!(parse_count(text), None, "{text}");
        }
    }

    #[test]
    fn lines_end_between_numbers() {
        assert_eq!(pieces("-1e-5+2e-7i, ≤ -3..4"), ["-1e-5", "+2e-7i, ", "≤ -3..", "4"]);
    }

    #[test]
    fn a_figure_keeps_the_digits_that_decide() {
        assert_eq!(beside(0.500_000_2, 0.5, fine_ulp_text(0.500_000_2)), "0.5000002");
        assert_eq!([beside(0.5, 0.5, ulp_text(0.5)), beside(0.7, 0.5, ulp_text(0.7))], ["0.500", "0.700"]);
        assert_eq!(ulp_texts([16_777_001.0, 16_777_215.0]), ["1.6777e7", "1.68e7"]);
    }

    #[test]
    fn figures_are_written_for_reading() {
        assert_eq!([ulp_text(0.46706), ulp_text(3e-7), ulp_text(123_456.0)], ["0.467", "3.00e-7", "1.23e5"]);
        assert_eq!([three_digits(0.04567), three_digits(45.67), three_digits(4567.0)], ["0.0457", "45.7", "4567"]);
        assert_eq!([grouped(0), grouped(4_294_967_296), power(2, -24)], ["0", "4,294,967,296", "2⁻²⁴"]);
    }
}
