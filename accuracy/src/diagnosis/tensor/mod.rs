//! Says where a tensor is beyond rounding, and why.
//!
//! A cause is a hypothesis that predicts every result: another function, a constant factor, one step rounded to bf16.
//! It is named only if the results lie within rounding of that prediction where they do not of the exact value. The
//! first hypothesis that holds is the cause, and those with fewer ways to fit by chance are tried first.

mod batch;
mod cancellation;
mod correlation;
mod evidence;
mod lost_terms;
mod narrow;
mod noise;
mod probes;
mod region;
mod replay;
mod rivals;
mod rounding;
mod scale;
mod summation;
#[cfg(test)]
mod tests;

pub use batch::around;
use evidence::{Evidence, Ranked};
use ulplab_reports::Finding;

use crate::array::Array;
use crate::error::Result;
use crate::exact::{Formula, Parameters};
use crate::score::tensor::{Grade, Judgement, Options};

/// Once so many failures have shown no cause, the search for one ends.
pub const MAX_TRIALS: usize = 4;
const MAX_TRIALS_FOR_NOISE: usize = 2;

/// Calls the kernel again, on operands of the same shapes and dtypes.
pub type Kernel<'a> = &'a mut dyn FnMut(&[Array<'_>]) -> Result<Array<'static>>;

/// What results are held to.
#[derive(Clone, Copy)]
pub struct Contract<'a> {
    /// The reference.
    pub formula: &'a Formula,
    /// Those that it was made with.
    pub parameters: &'a Parameters,
    /// Those that the results were judged with.
    pub options: &'a Options<'a>,
}

/// One call of a kernel.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    /// In the reference's order.
    pub operands: &'a [Array<'a>],
    /// What the kernel gave.
    pub result: &'a Array<'a>,
    /// Of this call alone.
    pub judgement: &'a Judgement,
}

type Hypothesis = fn(&Evidence<'_>) -> Result<Option<Ranked>>;

const CAUSES: &[Hypothesis] = &[
    scale::wrong_sign,
    rounding::truncation,
    scale::known_factor,
    rivals::other_function,
    narrow::rounded_step,
    narrow::rounded_before_log,
    lost_terms::tail,
    scale::any_factor,
    cancellation::one_pass_variance,
    rounding::few_bits,
];

/// The findings on those trials that are beyond rounding, the most harmful first, and at most one of each kind.
///
/// Give the trials on ordinary inputs first, since they show a cause best. Only with a `kernel` can it find results that
/// change from call to call, or with the rest of the batch.
pub fn findings(contract: Contract<'_>, trials: &[Trial<'_>], mut kernel: Option<Kernel<'_>>) -> Result<Vec<Finding>> {
    let (mut found, mut has_cause) = (Vec::<Ranked>::new(), false);
    let failures: Vec<_> = trials.iter().filter(|trial| trial.judgement.grade() == Grade::BeyondRounding).collect();
    for (count, trial) in failures.iter().enumerate() {
        found.extend(rounding::wrong_special(trial));
        if has_cause || count >= MAX_TRIALS {
            continue;
        }
        let mut cause = match kernel.as_mut() {
            Some(kernel) => probes::dependence(contract, trial, &mut **kernel)?,
            None => None,
        };
        let is_probed = cause.is_some();
        if !is_probed && let Some(evidence) = Evidence::of(contract, trial)? {
            cause = CAUSES.iter().find_map(|hypothesis| hypothesis(&evidence).transpose()).transpose()?;
            if cause.is_none()
                && let Some(one_of_several) = correlation::shared_rounding(&evidence)?
            {
                cause = Some(worse_rounding(contract, &failures[count + 1..], one_of_several)?);
            }
            // The size of the errors alone is weak evidence, and hard inputs after an unexplained failure make it weaker.
            if cause.is_none() && count < MAX_TRIALS_FOR_NOISE {
                cause =
                    noise::narrow_steps(&evidence, trial, kernel.as_mut().map(|kernel| &mut **kernel as Kernel<'_>))?;
            }
        }
        // A cause that predicts every result tells more than the places where it happens to show.
        let place = region::of(trial).filter(|_| cause.is_none() || is_probed);
        has_cause = cause.is_some() || place.is_some();
        found.extend(cause.into_iter().chain(place));
    }
    if found.is_empty() {
        found.extend(trials.iter().find_map(rounding::bias));
    }
    found.sort_by(|a, b| b.harm.total_cmp(&a.harm));
    Ok(found.into_iter().fold(Vec::new(), |mut findings: Vec<Finding>, Ranked { finding, .. }| {
        if findings.iter().all(|known| known.kind != finding.kind) {
            findings.push(finding);
        }
        findings
    }))
}

/// Of several narrow steps, the worst may act alone on harder inputs, as an accumulator does on equal terms.
fn worse_rounding(contract: Contract<'_>, trials: &[&Trial<'_>], known: Ranked) -> Result<Ranked> {
    trials.iter().try_fold(known, |worst, trial| {
        let found = Evidence::of(contract, trial)?.map(|evidence| narrow::rounded_step(&evidence)).transpose()?;
        Ok(found.flatten().filter(|found| found.harm > worst.harm).unwrap_or(worst))
    })
}
