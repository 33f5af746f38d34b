//! Names the causes of a quantiser's faults.
//!
//! First comes the question whether the output is right when it is read in another way. If so, that is one finding,
//! and the other causes are sought in that reading.

mod elements;
mod evidence;
mod rereading;
mod scales;
mod special;
mod words;

pub use evidence::Evidence;
pub use scales::fitting_rules;
use ulplab_reports::Finding;

use crate::exact::Precision;
use crate::score::quantized::{Judge, Trial, Vote};

/// The findings, the most harmful first. There is evidence of at least one trial.
pub fn findings(evidence: &[Evidence], vote: &Vote, steps: Option<Precision>) -> Vec<Finding> {
    let mut findings = Vec::new();
    let first_faulty = evidence.iter().find(|each| !each.tally.faulty.is_empty());
    match first_faulty.and_then(|each| rereading::best(each.judge.trial, steps)) {
        Some(rereading) => {
            findings.push(rereading.finding());
            let (names, trials): (Vec<_>, Vec<Trial>) =
                evidence.iter().filter_map(|each| Some((each.draw, rereading.of(each.judge.trial)?))).unzip();
            let vote = Vote::of(&trials, steps);
            let rule = trials[0].quantizer().rule.unwrap_or(vote.best());
            let judged = |(draw, trial)| Evidence::new(draw, Judge::new(trial, rule, steps));
            findings.extend(causes(&names.into_iter().zip(&trials).map(judged).collect::<Vec<_>>(), &vote));
        }
        None if first_faulty.is_some() => match evidence.iter().find_map(wrong_tensor_scale) {
            Some(finding) => findings.push(finding),
            None => findings.extend(causes(evidence, vote)),
        },
        None => {}
    }
    findings.extend(special::padding(evidence));
    findings.extend(special::harmless_scales(evidence));
    findings
}

fn wrong_tensor_scale(evidence: &Evidence) -> Option<Finding> {
    let [own, usual] =
        [evidence.judge.tensor_scale, evidence.judge.wrong_tensor_scale?.usual].map(|scale| scale as f32);
    let detail = format!(
        "The tensor scale is {own:?}, where amax / (6·448) is {usual:?}. If that is intended, set tensor_scale={own:?}."
    );
    Some(Finding { kind: "scale".into(), detail, ..Finding::default() })
}

fn causes(evidence: &[Evidence], vote: &Vote) -> Vec<Finding> {
    let (mut findings, scales_left) = scales::findings(evidence, vote);
    let (of_elements, elements_left) = elements::findings(evidence);
    findings.extend(of_elements);
    findings.extend(special::findings(evidence, vote, &scales_left, &elements_left));
    findings
}
