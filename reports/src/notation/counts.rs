//! Whole numbers, written and read.

/// Below this, every whole number is exact as an f64.
const FLOAT_COUNT_LIMIT: f64 = 1e15;

/// A count with commas between thousands.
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

/// Reads a count written as `1048576`, `1_048_576`, `2^20` or `1e6`.
pub fn parse_count(text: &str) -> Option<u64> {
    let text = text.trim().replace('_', "");
    if let Some((base, exponent)) = text.split_once('^') {
        return base.parse::<u64>().ok()?.checked_pow(exponent.parse().ok()?);
    }
    let whole = |value: &f64| value.fract() == 0.0 && (0.0..FLOAT_COUNT_LIMIT).contains(value);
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
}
