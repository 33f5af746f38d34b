//! Sums up the trials of a quantiser in a record.

use ulplab_reports::{Draw, Footnote, Grade, Noise, Quantization, Record, SignalToNoise};

use crate::audit::builder::Audit;
use crate::diagnosis::quantized::{self, Evidence};
use crate::error::Result;
use crate::number;
use crate::quantization::{ScaleRule, TensorScale};
use crate::score::quantized::{Judge, Tally, Trial, Vote};
use crate::support::{digest, hash_of_bytes};

fn total(evidence: &[Evidence]) -> Tally {
    evidence.iter().map(|each| each.tally.clone()).fold(Tally::default(), Tally::merged)
}

/// For the trials of one family.
fn draw(evidence: &[Evidence]) -> Draw {
    let tally = total(evidence);
    // An element is the right one or a neighbour, so an allowance is used not at all, in full, or at least twice.
    let share = match (tally.beyond_rounding(), tally.misrounded + tally.rounded_scales) {
        (0, 0) => 0.0,
        (0, _) => 1.0,
        _ => (2.0 * tally.max_ulp).clamp(2.0, f64::MAX),
    };
    Draw {
        name: evidence[0].draw.unwrap_or("given").into(),
        shapes: vec![evidence[0].judge.trial.x.shape().into()],
        // Zeros are the right answer to some families.
        grade: Tally { is_telling: tally.is_telling || evidence[0].draw.is_some(), ..tally.clone() }.grade(),
        beyond_rounding: tally.beyond_rounding(),
        misrounded: tally.misrounded,
        allowance_used: number::rounded_up(share, 0),
    }
}

fn hashes_of_output(trial: &Trial) -> Vec<u64> {
    let scales = trial.stored().map(|stored| hash_of_bytes(stored.stored.bytes()));
    [hash_of_bytes(trial.values().bytes()), (trial.tensor_scale() as f32).to_bits().into()]
        .into_iter()
        .chain(scales)
        .collect()
}

/// There is a name for each trial, and at least one.
pub fn record(audit: &Audit, heading: Record, names: &[Option<&str>], trials: &[Trial]) -> Result<Record> {
    let (steps, first) = (audit.terms.steps, &trials[0]);
    let (quantizer, vote) = (first.quantizer(), Vote::of(trials, steps));
    let rule = quantizer.rule.unwrap_or(vote.best());
    let judged = |(&name, trial)| audit.control.proceed().map(|()| Evidence::new(name, Judge::new(trial, rule, steps)));
    let evidence: Vec<Evidence> = names.iter().zip(trials).map(judged).collect::<Result<_>>()?;
    let (tally, findings) = (total(&evidence), quantized::findings(&evidence, &vote, steps));

    let misses = evidence.iter().filter_map(|each| Some((each, each.tally.worst?)));
    let worst = misses.reduce(|a, b| if b.1.badness() > a.1.badness() { b } else { a });
    let worst = worst.map(|(each, miss)| each.element_case(&miss));
    let wrong_scale = evidence.iter().find_map(|each| {
        each.tally.faulty.iter().find(|faulty| faulty.has_wrong_scale).map(|faulty| each.scale_case(faulty))
    });
    let footnotes = [(Footnote::SignOfZero, tally.signs_of_zero), (Footnote::FlushedSubnormal, tally.flushed)];
    let fitting = quantized::fitting_rules(&evidence, &vote).into_iter().filter(|_| vote.voters > 0);
    let grade = tally.grade();
    Ok(Record {
        result_dtype: first.result_dtype().filter(|&dtype| dtype != first.x.dtype()).map(|dtype| dtype.to_string()),
        settings: ulplab_reports::Settings { overflow: None, ..heading.settings.clone() },
        grade: Some(grade),
        beyond_rounding: Some(tally.beyond_rounding()),
        footnotes: footnotes.into_iter().filter(|&(_, count)| count > 0).collect(),
        worst_beyond: wrong_scale.or(worst.clone()).filter(|_| grade == Grade::BeyondRounding),
        worst: worst.into_iter().filter(|case| case.error_ulp.is_some()).collect(),
        count: tally.elements,
        max_ulp: tally.max_ulp,
        misrounded: tally.misrounded,
        special_mismatches: tally.wrong_specials,
        flushed: tally.flushed,
        inputs_digest: Some(digest(trials.iter().map(|trial| hash_of_bytes(trial.x.bytes())))),
        digest: Some(digest(trials.iter().flat_map(hashes_of_output))),
        findings,
        draws: evidence.chunk_by(|a, b| a.draw == b.draw).map(draw).collect(),
        quantization: Some(Quantization {
            block: quantizer.usual_block().to_string(),
            scale_layout: first.stored().map(|stored| stored.layout().to_string()),
            tensor_scale: quantizer.format.has_tensor_scale().then(|| match quantizer.tensor_scale {
                Some(TensorScale::OfAmax) => "amax".into(),
                _ => format!("{:?}", first.tensor_scale() as f32),
            }),
            scale_rule: rule.to_string(),
            fitting_rules: fitting.map(ScaleRule::name).map(String::from).collect(),
            blocks: tally.blocks,
            wrong_scales: tally.wrong_scales,
            wrong_elements: tally.wrong_elements,
            wrong_padding: tally.wrong_padding,
        }),
        // The hard families would drown the figure of ordinary values.
        signal_to_noise: vec![SignalToNoise {
            noise: Noise::Quantization,
            operand: Some("x".into()),
            format: Some(quantizer.format.name.into()),
            db: evidence[0].tally.power.decibels(),
        }]
        .into_iter()
        .filter(|_| evidence[0].tally.power.signal > 0.0)
        .collect(),
        ..heading
    })
}
