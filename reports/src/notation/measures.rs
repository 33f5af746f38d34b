//! Times, ratios and other measured figures.

use super::strings::printable;

/// Three significant digits, or more for a number past 1000.
pub fn three_digits(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 6.0) as usize;
    format!("{value:.decimals$}")
}

/// Two significant digits, with an exponent only for a very small or large number.
pub fn two_digits(value: f64) -> String {
    format!("{:?}", format!("{value:.1e}").parse().unwrap_or(value))
}

/// A ratio as a signed percentage.
pub fn change(ratio: f64) -> String {
    format!("{:+.1} %", 100.0 * (ratio - 1.0))
}

/// A part of a whole in percent, to two digits. Only all of it is 100 %.
pub fn percent(part: u64, whole: u64) -> String {
    match 100.0 * part as f64 / whole.max(1) as f64 {
        99.5.. if part < whole => "over 99 %".into(),
        share @ 10.0.. => format!("{share:.0} %"),
        share => format!("{} %", two_digits(share).trim_end_matches(".0")),
    }
}

/// The unit that suits so many nanoseconds: its length in nanoseconds, and its symbol.
pub fn time_unit(ns: f64) -> (f64, &'static str) {
    [(1e9, "s"), (1e6, "ms"), (1e3, "µs")].into_iter().find(|&(size, _)| ns >= size).unwrap_or((1.0, "ns"))
}

/// Nanoseconds in the unit that suits them.
fn duration(ns: f64) -> String {
    let (size, unit) = time_unit(ns);
    format!("{} {unit}", three_digits(ns / size))
}

/// A benchmark's figure, which is in nanoseconds unless it has another unit.
pub fn measured(value: f64, unit: Option<&str>) -> String {
    unit.map_or_else(|| duration(value), |unit| format!("{} {}", three_digits(value), printable(unit)))
}

/// A number without the noise in the last digits that a multiple of 0.1 has.
pub fn plain(value: f64) -> String {
    (value as f32).to_string()
}
