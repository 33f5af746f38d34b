//! What the results' own bits tell: how they were rounded, how many bits they have, and which are not numbers.

use std::collections::HashSet;

use ulplab_reports::{Fault, results_that};

use super::Trial;
use super::evidence::{Evidence, Excerpt, Ranked};
use super::narrow;
use crate::diagnosis::evidence::ENOUGH;
use crate::error::Result;
use crate::exact::binade;
use crate::number::two_to;

/// Results that have at least this many fewer bits than their dtype have passed through something narrow.
const LEAST_UNUSED_BITS: u32 = 3;
/// With p bits in place of f32's, errors may be this many times 2^(24 − p) allowances.
const MOST_SCALED_ALLOWANCES: f64 = 4.0;

pub fn truncation(evidence: &Evidence<'_>) -> Result<Option<Ranked>> {
    // Cutting is rounding what is half a spacing nearer to zero.
    let lowered = |excerpt: &Excerpt, value: f64| {
        (value.abs() - excerpt.half_spacing(value)).max(binade(value.abs())).copysign(value)
    };
    let fit = evidence
        .test(&|excerpt| Some(excerpt.moved_to(excerpt.expected.iter().map(|exact| lowered(excerpt, exact.value)))));
    Ok(fit.map(|fit| evidence.explained("truncation", "Results are rounded towards zero, not to nearest.", &fit)))
}

/// Results whose last bits are all zero, and whose errors are no larger than that would make them.
pub fn few_bits(evidence: &Evidence<'_>) -> Result<Option<Ranked>> {
    let excerpt = &evidence.excerpt;
    let bits_of = |value: f64| f64::MANTISSA_DIGITS - value.to_bits().trailing_zeros().min(f64::MANTISSA_DIGITS - 1);
    let most_bits =
        |value: &dyn Fn(usize) -> f64| excerpt.wrong.iter().map(|&index| bits_of(value(index))).max().unwrap_or(0);
    let (bits, precision) = (most_bits(&|index| excerpt.got[index]), excerpt.gauge.format.precision);
    let distinct: HashSet<u64> = excerpt.wrong.iter().map(|&index| excerpt.got[index].to_bits()).collect();
    let working = precision.max(f32::MANTISSA_DIGITS);
    let is_small = |&index: &usize| {
        let allowed = MOST_SCALED_ALLOWANCES * two_to(working as i32 - bits as i32) * excerpt.expected[index].reach;
        excerpt.error(index).abs() <= allowed + two_to(1 - bits as i32) * excerpt.got[index].abs()
    };
    let is_narrow = bits + LEAST_UNUSED_BITS <= precision.min(most_bits(&|index| excerpt.expected[index].value));
    if !is_narrow || distinct.len() < ENOUGH || !excerpt.wrong.iter().all(is_small) {
        return Ok(None);
    }
    let source = match narrow::precisions(evidence).into_iter().find(|precision| precision.bits() == bits) {
        Some(precision) => format!("as if they had passed through {precision}"),
        None if narrow::sums(&excerpt.program).is_empty() => "as from a narrow last step".into(),
        None => "as from a narrow accumulator".into(),
    };
    Ok(Some(
        evidence.finding(narrow::KIND, format!("Results have only {bits} significant bits of {precision}, {source}.")),
    ))
}

/// NaNs and infinities that should not be, or should.
pub fn wrong_special(trial: &Trial<'_>) -> Option<Ranked> {
    let judgement = trial.judgement;
    let example =
        judgement.worst.first().filter(|case| !(case.got - case.exact).is_finite() && case.score.fault.is_some())?;
    let is_special = |(fault, _): &(&Fault, &u64)| !fault.is_flush() && **fault != Fault::WrongZeroSign;
    let count = judgement.counts.faults.iter().filter(is_special).map(|(_, count)| count).sum::<u64>();
    let count = count.min(judgement.counts.beyond_rounding);
    let what = if example.got.is_nan() {
        "are NaN or infinite where that is wrong, as when a step overflows or gives ∞ − ∞ or 0/0"
    } else if example.exact.is_finite() {
        "are infinite although the exact value is in range, as when a step overflows or underflows"
    } else {
        "lack the NaN or the infinity that belongs there"
    };
    let detail = results_that(count, what) + ".";
    (count > 0).then(|| Ranked::new("wrong_special", detail, example, trial.result.dtype()))
}

/// A failure of the test of the mean error.
pub fn bias(trial: &Trial<'_>) -> Option<Ranked> {
    let bias = trial.judgement.bias;
    let side = if bias.mean < 0.0 { "towards" } else { "away from" };
    let detail = format!("Errors lean {side} zero, so they add up where roundings would cancel.");
    (bias.share() > 1.0).then(|| Ranked::bare("bias", detail, bias.share()))
}
