//! Narrow steps that no replay has reproduced, since the kernel takes them in another order than the reference.
//!
//! Their errors are still noise of a known size. They lie on both sides, their small and their large quantiles are those
//! of a replay with narrow steps, and they change entirely when the operands move a little. A wrong formula's errors
//! rarely do the first two, and never the last.

use std::ops::RangeInclusive;

use super::evidence::{Evidence, Excerpt, Ranked};
use super::narrow::{self, KIND};
use super::replay::{Change, Narrowing};
use super::summation::Adder;
use super::{Kernel, Trial};
use crate::array::Array;
use crate::error::Result;
use crate::exact::Precision;
use crate::support::hash;

/// With fewer wrong results, their spread says nothing.
const LEAST_WRONG: usize = 8;
/// The least share of the wrong results on each side of the exact value, and on each side in magnitude.
const LEAST_ON_EACH_SIDE: f64 = 0.2;
/// The quantiles of the errors that are compared.
const QUANTILES: [f64; 5] = [0.25, 0.5, 0.9, 0.95, 0.99];
const LEAST_NARROW_QUANTILE: f64 = 0.9;
/// A kernel's errors as a share of a replay's. It may round only one step of many. The range is no wider than the ratio
/// of bf16's errors to f16's.
const SHARES_OF_STEPS: RangeInclusive<f64> = 0.2..=1.6;
const SHARES_OF_ONE_ROUNDING: RangeInclusive<f64> = 0.5..=2.5;
/// The same for an accumulator. One that adds in blocks errs far less than one that adds each term in turn.
const SHARES_OF_A_SUM: RangeInclusive<f64> = 0.05..=1.6;
/// The share may differ by this factor between the quantiles.
const MOST_UNEVEN: f64 = 2.5;
/// How far the operands are moved, as a share of each. It is a few ULP of bf16.
const NUDGE: f64 = 1.0 / 64.0;
/// Errors that keep this correlation when the operands move are the formula's own.
const MOST_CORRELATION: f64 = 0.5;

pub fn narrow_steps(evidence: &Evidence<'_>, trial: &Trial<'_>, kernel: Option<Kernel<'_>>) -> Result<Option<Ranked>> {
    let excerpt = &evidence.excerpt;
    if !is_two_sided(excerpt) {
        return Ok(None);
    }
    let own = quantiles(excerpt, &excerpt.got);
    let is_like = |yardstick: &Yardstick| {
        let replayed = match &yardstick.fault {
            Fault::Replayed(change) => excerpt.replayed(change),
            Fault::OneRounding(precision) => with_one_rounding(excerpt, *precision),
        };
        let shares =
            own.iter().zip(quantiles(excerpt, &excerpt.stored(replayed))).map(|(own, replayed)| own / replayed);
        let (low, high) = shares.fold((f64::INFINITY, 0.0), |(low, high), share| (share.min(low), share.max(high)));
        yardstick.shares.contains(&low) && yardstick.shares.contains(&high) && high <= MOST_UNEVEN * low
    };
    let Some(Yardstick { what, .. }) = yardsticks(evidence).into_iter().find(is_like) else { return Ok(None) };
    if let Some(kernel) = kernel
        && persistence(evidence, trial, kernel)?.is_some_and(|correlation| correlation > MOST_CORRELATION)
    {
        return Ok(None);
    }
    Ok(Some(
        evidence.finding(KIND, format!("The errors are scattered like roundings, and as large as those of {what}.")),
    ))
}

/// Results with a known fault, to compare the size of the errors with.
struct Yardstick {
    fault: Fault,
    /// The shares of its errors that a kernel with such a fault may have.
    shares: RangeInclusive<f64>,
    what: String,
}

enum Fault {
    Replayed(Change),
    /// Of some factor of the result that the reference has no step for.
    OneRounding(Precision),
}

fn yardsticks(evidence: &Evidence<'_>) -> Vec<Yardstick> {
    let program = &evidence.excerpt.program;
    let (steps, sums) = (narrow::computed_steps(program), narrow::sums(program));
    let of_precision = |precision: Precision| {
        let every_step = Change::Results(steps.clone(), Narrowing::Rounded(precision));
        let in_turn = Change::Sums(sums.clone(), Adder::Blocks(1, precision));
        [
            (Fault::OneRounding(precision), SHARES_OF_ONE_ROUNDING, format!("a step in {precision}")),
            (Fault::Replayed(every_step), SHARES_OF_STEPS, format!("steps in {precision}")),
            (Fault::Replayed(in_turn), SHARES_OF_A_SUM, format!("a narrow accumulator, of {precision}")),
        ]
    };
    let all = narrow::precisions(evidence).into_iter().flat_map(of_precision);
    all.map(|(fault, shares, what)| Yardstick { fault, shares, what }).collect()
}

fn with_one_rounding(excerpt: &Excerpt, precision: Precision) -> Vec<f64> {
    let round = Narrowing::Rounded(precision).function();
    let factors = (0..).map(|index| 1.0 + random_share(0, index));
    excerpt.expected.iter().zip(factors).map(|(exact, factor)| exact.value * round(factor) / factor).collect()
}

/// From 0 to 1.
fn random_share(stream: usize, index: usize) -> f64 {
    hash([stream as u64, index as u64]) as f64 / u64::MAX as f64
}

/// Of what the last rounding leaves of these results' errors, in allowances.
fn quantiles(excerpt: &Excerpt, results: &[f64]) -> Vec<f64> {
    let error = |&index: &usize| {
        let (exact, result) = (&excerpt.expected[index], results[index]);
        (exact.error_of(result).abs() - excerpt.half_spacing(result)).max(0.0) / excerpt.gauge.allowed(exact)
    };
    let mut errors: Vec<f64> = excerpt.finite.iter().map(error).collect();
    errors.sort_by(f64::total_cmp);
    // A narrow dtype's own rounding hides the small errors.
    let is_narrow = Precision::of(excerpt.dtype).is_ok_and(Precision::is_narrow);
    let shown = QUANTILES.iter().filter(|&&quantile| !is_narrow || quantile >= LEAST_NARROW_QUANTILE);
    shown.map(|quantile| errors[(quantile * errors.len() as f64) as usize]).collect()
}

fn is_two_sided(excerpt: &Excerpt) -> bool {
    let wrong = &excerpt.wrong;
    let is_balanced = |side: &dyn Fn(usize) -> f64| {
        let share = wrong.iter().filter(|&&index| side(index) > 0.0).count() as f64 / wrong.len() as f64;
        share.min(1.0 - share) >= LEAST_ON_EACH_SIDE
    };
    wrong.len() >= LEAST_WRONG
        && is_balanced(&|index| excerpt.error(index))
        && is_balanced(&|index| excerpt.error(index) * excerpt.expected[index].value)
}

/// How well the signs of the wrong results' errors survive a small move of the operands: 1 if all do, and 0 by chance.
fn persistence(evidence: &Evidence<'_>, trial: &Trial<'_>, kernel: Kernel<'_>) -> Result<Option<f64>> {
    let nudged = |(operand, array): (usize, &Array<'_>)| {
        if !array.dtype().is_floating() {
            return Ok(array.view().into_owned());
        }
        let values: Vec<f64> = array
            .values()
            .iter()
            .enumerate()
            .map(|(index, value)| value * (1.0 - NUDGE * random_share(operand, index)))
            .collect();
        Array::rounded(&values, array.dtype(), array.shape())
    };
    let operands: Vec<Array<'_>> = trial.operands.iter().enumerate().map(nudged).collect::<Result<_>>()?;
    let result = kernel(&operands)
        .ok()
        .filter(|result| result.shape() == trial.result.shape() && result.dtype() == trial.result.dtype());
    let Some(result) = result else { return Ok(None) };
    let (before, after) = (
        &evidence.excerpt,
        evidence.same_part_of(&Trial { operands: &operands, result: &result, judgement: trial.judgement })?,
    );
    Ok(after.map(|after| {
        let agreement = |&index: &usize| if before.error(index) * after.error(index) > 0.0 { 1.0 } else { -1.0 };
        before.wrong.iter().map(agreement).sum::<f64>() / before.wrong.len() as f64
    }))
}
