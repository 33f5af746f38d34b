//! Results that are the exact ones times a constant.

use std::collections::{BTreeSet, HashSet};
use std::f64::consts::{LN_2, LOG2_E};
use std::ops::RangeInclusive;

use super::evidence::{Evidence, Excerpt, Fit, Ranked};
use crate::error::Result;
use crate::score::allowance::Expected;

/// With fewer distinct results than this, any error is a constant factor.
const LEAST_DISTINCT: usize = 5;
/// A factor that has no name must differ from 1 by this many times the doubt in it.
const LEAST_CERTAINTY: f64 = 8.0;
/// The blocks that rows are padded to.
pub const PADDED_BLOCKS: [usize; 11] = [4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096];

pub fn wrong_sign(evidence: &Evidence<'_>) -> Result<Option<Ranked>> {
    let negated = test(evidence, -1.0).map(|fit| ("Results have the wrong sign, and are otherwise right.", fit));
    let magnitudes = |excerpt: &Excerpt| Some(excerpt.moved_to(excerpt.expected.iter().map(|exact| exact.value.abs())));
    let found = negated
        .or_else(|| Some(("Results that should be negative have lost their sign.", evidence.test(&magnitudes)?)));
    Ok(found.map(|(words, fit)| evidence.explained("wrong_sign", words, &fit)))
}

/// A factor that a wrong count or a forgotten scale would give.
pub fn known_factor(evidence: &Evidence<'_>) -> Result<Option<Ranked>> {
    let Some(range) = factors(&evidence.excerpt) else { return Ok(None) };
    let mut known = known_factors(&evidence.sizes).into_iter().filter(|(factor, _)| range.contains(factor));
    Ok(known.find_map(|(factor, why)| {
        let words = format!("Results are {} times the exact ones{why}.", short(factor, (factor - 1.0).abs() / 100.0));
        Some(evidence.explained("scale", &words, &test(evidence, factor)?))
    }))
}

pub fn any_factor(evidence: &Evidence<'_>) -> Result<Option<Ranked>> {
    let Some(range) = factors(&evidence.excerpt) else { return Ok(None) };
    let (factor, doubt) = (range.start().midpoint(*range.end()), range.end() - range.start());
    let excerpt = &evidence.excerpt;
    let tightest = excerpt.wrong.iter().map(|&index| excerpt.excess(index)).fold(0.0, f64::max);
    let is_clear =
        tightest > LEAST_CERTAINTY && (factor - 1.0).abs() > LEAST_CERTAINTY * doubt && !range.contains(&0.0);
    let words = format!("Results are {} times the exact ones.", short(factor, doubt));
    Ok(test(evidence, factor).filter(|_| is_clear).map(|fit| evidence.explained("scale", &words, &fit)))
}

fn test(evidence: &Evidence<'_>, factor: f64) -> Option<Fit> {
    let scaled = |exact: &Expected| Expected {
        value: factor * exact.value,
        residual: factor * exact.residual,
        reach: factor.abs() * exact.reach,
    };
    evidence.test(&|excerpt| Some(excerpt.expected.iter().map(scaled).collect()))
}

/// The factors that explain every result, if there are any.
fn factors(excerpt: &Excerpt) -> Option<RangeInclusive<f64>> {
    let distinct: HashSet<u64> = excerpt.wrong.iter().map(|&index| excerpt.got[index].to_bits()).collect();
    let (mut low, mut high) = (f64::NEG_INFINITY, f64::INFINITY);
    for &index in &excerpt.finite {
        let (Expected { value, reach, .. }, got) = (excerpt.expected[index], excerpt.got[index]);
        if value.abs() > reach {
            let half = excerpt.half_spacing(got);
            let corners = [got - half, got + half].map(|got| [value - reach, value + reach].map(|exact| got / exact));
            let corners = corners.as_flattened().iter().copied();
            (low, high) = (
                low.max(corners.clone().fold(f64::INFINITY, f64::min)),
                high.min(corners.fold(f64::NEG_INFINITY, f64::max)),
            );
        }
    }
    (distinct.len() >= LEAST_DISTINCT && low <= high && (high - low).is_finite()).then_some(low..=high)
}

/// Each with the words that follow it. The likeliest come first.
fn known_factors(sizes: &BTreeSet<usize>) -> Vec<(f64, String)> {
    let mut known: Vec<(f64, String)> = [2.0, 0.5].map(|factor| (factor, String::new())).into();
    known.extend([(LN_2, ", which is log 2".into()), (LOG2_E, ", which is log2 e".into())]);
    let mut add = |ratio: f64, why: String| {
        known.extend([ratio, ratio.sqrt().recip(), ratio.sqrt()].map(|factor| (factor, why.clone())))
    };
    let sizes = || sizes.iter().rev().filter(|&&size| size > 1).map(|&size| (size, size as f64));
    for (size, n) in sizes() {
        add(n / (n - 1.0), format!(", as from dividing by n − 1 for n, with n = {size}"));
    }
    for (size, n) in sizes() {
        add((n - 1.0) / n, format!(", as from dividing by n for n − 1, with n = {size}"));
        add(n, format!(", as from a missing or an extra division by {size} or by its root"));
        add(n.recip(), format!(", as from a missing or an extra division by {size} or by its root"));
        for padded in
            PADDED_BLOCKS.map(|block| size.next_multiple_of(block)).into_iter().filter(|&padded| padded > size)
        {
            add(n / padded as f64, format!(", as from dividing by the padded length {padded} for {size}"));
        }
    }
    known
}

/// With the digits that the doubt leaves.
fn short(value: f64, doubt: f64) -> String {
    let decimals = (-doubt.log10()).ceil().clamp(0.0, 16.0) as usize;
    let text = format!("{value:.*}", decimals.max((2.0 - value.abs().log10()).clamp(1.0, 40.0) as usize));
    text.trim_end_matches('0').trim_end_matches('.').into()
}
