//! Whole numbers, written and read.

/// Below this, every whole number is exact as an f64.
const FLOAT_COUNT_LIMIT: f64 = 1e15;

/// A count with commas between thousands.
pub fn grouped(count: u64) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// A count and its noun, as in `1 audit` and `2 audits`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    counted_as(count, noun, &format!("{noun}s"))
}

/// The same, for words that take more than an s.
pub fn counted_as(count: impl TryInto<u64>, one: &str, many: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {}", grouped(count), if count == 1 { one } else { many })
}

/// So many results, and what is said of them in the plural, as in `are zero` or `have the wrong sign`.
pub fn results_that(count: u64, predicate: &str) -> String {
    if count != 1 {
        return format!("{} results {predicate}", grouped(count));
    }
    let (verb, rest) = predicate.split_once(' ').unwrap_or((predicate, ""));
    let verb = match verb {
        "are" => "is".into(),
        "have" => "has".into(),
        _ if verb.ends_with("sh") => format!("{verb}es"),
        _ => format!("{verb}s"),
    };
    format!("1 result {verb} {rest}")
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
    fn a_noun_and_its_verb_agree_with_the_count() {
        assert_eq!([0, 1, 2000].map(|count| counted(count, "audit")), ["0 audits", "1 audit", "2,000 audits"]);
        assert_eq!(results_that(2, "are zero"), "2 results are zero");
        let alone = ["are zero", "have no sign", "flush it", "lack it"].map(|predicate| results_that(1, predicate));
        assert_eq!(alone, ["1 result is zero", "1 result has no sign", "1 result flushes it", "1 result lacks it"]);
    }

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
