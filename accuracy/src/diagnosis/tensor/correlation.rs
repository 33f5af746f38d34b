//! A rounding that is one of several, so that its replay predicts no result exactly.
//!
//! Which way a value rounds is as good as a coin's toss. If the kernel's errors mostly have the signs of the replay's,
//! the kernel makes that very rounding.

use super::evidence::{Evidence, Ranked};
use super::narrow::{self, KIND};
use super::replay::{Change, Narrowing};
use crate::error::Result;

/// The least excess of signs that agree over those that do not, as a share of all.
const LEAST_AGREEMENT: f64 = 0.4;
/// A rounding that makes less than this share of an error does not bear on its sign.
const LEAST_SHARE_OF_AN_ERROR: f64 = 1.0 / 16.0;
/// Standard deviations by which the agreement must exceed chance.
const LEAST_SIGNIFICANCE: f64 = 5.5;

pub fn shared_rounding(evidence: &Evidence<'_>) -> Result<Option<Ranked>> {
    let (excerpt, program) = (&evidence.excerpt, &evidence.excerpt.program);
    let agreement = |(change, what): (Change, String)| {
        let ids = match &change {
            // The last step rounds as the result does anyway.
            Change::Results(ids, _) | Change::Factors(ids, _) if ids != &[program.root()] => ids,
            _ => return None,
        };
        // A row's factor is one toss for all its results.
        let values: usize = ids.iter().map(|&id| program.instructions[id].shape.iter().product::<usize>()).min()?;
        let least = LEAST_AGREEMENT.max(LEAST_SIGNIFICANCE / (values.min(excerpt.wrong.len()) as f64).sqrt());
        let replayed = (least <= 1.0).then(|| excerpt.replayed(&change))?;
        // Cutting also shrinks every value, as a wrong scale would. Only what it does beyond that is a toss.
        let centre = match &change {
            Change::Factors(ids, Narrowing::Cut(bits)) => {
                excerpt.replayed(&Change::Factors(ids.clone(), Narrowing::MeanOfCut(*bits)))
            }
            _ => excerpt.expected.iter().map(|exact| exact.value).collect(),
        };
        let signs = |&index: &usize| {
            let [predicted, error] = [replayed[index], excerpt.got[index]].map(|value| value - centre[index]);
            let counts = predicted.abs() > LEAST_SHARE_OF_AN_ERROR * error.abs();
            [predicted, error].map(|part| if counts { (part * centre[index]).signum() } else { 0.0 })
        };
        let signs: Vec<[f64; 2]> = excerpt.wrong.iter().map(signs).collect();
        let mean = |term: fn(&[f64; 2]) -> f64| signs.iter().map(term).sum::<f64>() / signs.len() as f64;
        let agreement = mean(|[predicted, error]| predicted * error);
        // Errors that all lie on one side agree with any prediction that does.
        let by_chance = mean(|[predicted, _]| *predicted) * mean(|[_, error]| *error);
        (agreement - by_chance.max(0.0) >= least).then_some((agreement, what))
    };
    let single_steps = narrow::roundings(evidence)
        .into_iter()
        .filter(|(change, _)| !matches!(change, Change::Results(ids, _) if ids.len() > 1));
    let best = single_steps.filter_map(agreement).reduce(|best, next| if next.0 > best.0 { next } else { best });
    Ok(best.map(|(agreement, what)| {
        let percent = (50.0 * (1.0 + agreement)).floor();
        evidence.finding(
            KIND,
            format!("Much of the error comes of {what}: {percent} % of the wrong results err the way that this does."),
        )
    }))
}
