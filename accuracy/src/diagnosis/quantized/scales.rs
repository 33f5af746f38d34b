//! The causes of wrong scales.

use ulplab_reports::{Finding, grouped};

use super::evidence::{Evidence, decimal};
use super::words::{counted, finding, is_nearly_all};
use crate::number::two_to;
use crate::quantization::ScaleRule;
use crate::score::quantized::{BlockKind, FaultyBlock, Vote};

/// An f32 logarithm cannot tell an amax from a threshold that is nearer than this share of it.
const LOGARITHM_ERROR: f64 = two_to(-16);
/// A constant factor is named only if so many scales have it.
const LEAST_WITH_A_FACTOR: u64 = 2;

pub type WrongScale<'a> = (&'a Evidence<'a>, &'a FaultyBlock);

fn wrong_scales<'a>(evidence: &'a [Evidence<'a>]) -> Vec<WrongScale<'a>> {
    let of_trial = |each: &'a Evidence<'a>| each.tally.faulty.iter().map(move |faulty| (each, faulty));
    evidence.iter().flat_map(of_trial).filter(|(_, faulty)| faulty.has_wrong_scale).collect()
}

/// The scale by a rule, if the amax were so many times its own.
fn scale_by((each, faulty): &WrongScale, rule: ScaleRule, times: f64) -> f64 {
    each.judge.scale_by(rule, each.judge.trial.amaxes[faulty.block] * times)
}

fn is_within(wrong: &WrongScale, rule: ScaleRule, error: f64) -> bool {
    (scale_by(wrong, rule, 1.0 - error)..=scale_by(wrong, rule, 1.0 + error)).contains(&wrong.1.scale)
}

/// The rules that give every ordinary block its scale.
pub fn fitting_rules(evidence: &[Evidence], vote: &Vote) -> Vec<ScaleRule> {
    let (fitting, judge) = (vote.fitting(), &evidence[0].judge);
    if judge.trial.stored().is_some() || !fitting.contains(&judge.rule) {
        return fitting;
    }
    // Dequantised values tell only which rule is better than another, and all of them may be bad.
    let (wrong, all) = evidence
        .iter()
        .fold((0, 0), |(wrong, all), each| (wrong + each.tally.wrong_elements, all + each.tally.elements));
    let has_misfits = wrong_scales(evidence).iter().any(|(_, faulty)| faulty.kind == BlockKind::Ordinary);
    if has_misfits || 2 * wrong > all { Vec::new() } else { fitting }
}

/// Also gives the wrong scales of special blocks that no finding explains.
pub fn findings<'a>(evidence: &'a [Evidence<'a>], vote: &Vote) -> (Vec<Finding>, Vec<WrongScale<'a>>) {
    let (mut wrong, rule) = (wrong_scales(evidence), evidence[0].judge.rule);
    let mut findings = Vec::from_iter(floor_of_scales(&mut wrong, rule));
    let (ordinary, mut special): (Vec<_>, Vec<_>) =
        wrong.into_iter().partition(|(_, faulty)| faulty.kind == BlockKind::Ordinary);
    let Some(&(first, example)) = ordinary.first() else { return (findings, special) };

    let count = ordinary.len() as u64;
    let share = format!("{} of {}", grouped(count), counted(vote.voters, "scale"));
    let all = |holds: &dyn Fn(&WrongScale) -> bool| ordinary.iter().all(holds);
    let lead = match first.judge.trial.quantizer().rule {
        Some(ScaleRule::Any) => format!("No value can be decoded under {share}."),
        None if first.judge.trial.quantizer().format.rules().len() > 1 => {
            format!("The scales follow no rule. The nearest is {rule}, from which {share} differ.")
        }
        _ => format!("The rule {rule} does not give {share}."),
    };
    let (kind, detail) = match (fitting_rules(evidence, vote).first(), constant_factor(evidence, &ordinary, vote)) {
        (Some(&other), _) if other != rule => {
            special.retain(|wrong| !is_within(wrong, other, 0.0));
            ("scale_rule", format!("The scales follow the rule {other}, not {rule}. That changes {share}."))
        }
        (_, Some((other, factor))) => {
            special.retain(|(_, faulty)| faulty.kind != BlockKind::Tiny);
            let factor = decimal(f64::from(factor as f32));
            ("scale_rule", format!("The scales are {factor} times those of the rule {other}."))
        }
        _ if rule.gives_powers() && all(&|wrong| is_within(wrong, rule, LOGARITHM_ERROR)) => (
            "scale_rule",
            format!(
                "{lead} Each has an amax right beside a threshold of the rule, as when the exponent comes from a rounded logarithm."
            ),
        ),
        _ if count > 1 && all(&|wrong| is_within(wrong, rule, 2.0 * two_to(-8))) && rule != ScaleRule::Any => (
            "narrow_intermediate",
            format!("{lead} A step in 16 bits would explain them. If that is intended, allow steps of bf16."),
        ),
        _ if count > 1 && all(&|(each, faulty)| each.judge.trial.grid().is_short(faulty.block)) => (
            "region",
            format!("{lead} Each is that of a short last block, as when its amax takes in what lies past the end."),
        ),
        _ => ("scale_rule", lead),
    };
    findings.push(finding(kind, detail, Some(first.scale_case(example))));
    (findings, special)
}

/// A rule whose scales these are a fixed multiple of, as after a wrong bias, and that factor.
fn constant_factor(evidence: &[Evidence], wrong: &[WrongScale], vote: &Vote) -> Option<(ScaleRule, f64)> {
    let (own, rules) = (evidence[0].judge.rule, evidence[0].judge.trial.quantizer().format.rules());
    let factor_to = |rule| wrong[0].1.scale / scale_by(&wrong[0], rule, 1.0);
    let is_multiple = |rule, scale: f64, by_rule: f64| (scale / by_rule / factor_to(rule) - 1.0).abs() < 1e-5;
    let count = wrong.iter().filter(|wrong| is_multiple(own, wrong.1.scale, scale_by(wrong, own, 1.0))).count() as u64;
    if count >= LEAST_WITH_A_FACTOR && is_nearly_all(count, vote.voters) {
        return Some((own, factor_to(own)));
    }
    // Twice the scale of floor is nearly always that of ceil.
    let all_are = |rule, Evidence { judge, .. }: &Evidence| {
        let fits = |(&scale, &amax): (&f64, &f64)| {
            judge.kind(amax) != BlockKind::Ordinary || is_multiple(rule, scale, judge.scale_by(rule, amax))
        };
        judge.trial.stored().is_some_and(|stored| stored.scales.iter().zip(&judge.trial.amaxes).all(fits))
    };
    let other = rules.iter().copied().find(|&rule| evidence.iter().all(|each| all_are(rule, each)))?;
    (vote.voters >= LEAST_WITH_A_FACTOR).then(|| (other, factor_to(other)))
}

/// Many kernels hold the amax above some small number. Takes the scales that this explains out of `wrong`.
fn floor_of_scales(wrong: &mut Vec<WrongScale>, rule: ScaleRule) -> Option<Finding> {
    let is_finite = |(_, faulty): &&WrongScale| matches!(faulty.kind, BlockKind::Ordinary | BlockKind::Tiny);
    let lowest =
        *wrong.iter().filter(is_finite).min_by(|a, b| scale_by(a, rule, 1.0).total_cmp(&scale_by(b, rule, 1.0)))?;
    let floor = lowest.1.scale;
    let is_held =
        |wrong: &WrongScale| is_finite(&wrong) && wrong.1.scale == floor && scale_by(wrong, rule, 1.0) < floor;
    let count = wrong.iter().filter(|wrong| is_held(wrong)).count() as u64;
    let goes_lower = |each: &Evidence| {
        let is_lower = |(&scale, &amax): (&f64, &f64)| scale < floor && amax >= f64::from(f32::MIN_POSITIVE);
        each.judge.trial.stored().is_none_or(|stored| stored.scales.iter().zip(&each.judge.trial.amaxes).any(is_lower))
    };
    // Another rule gives at most twice the scale.
    if count < 2 || floor <= 2.0 * scale_by(&lowest, rule, 1.0) || goes_lower(lowest.0) {
        return None;
    }
    if !is_nearly_all(count, wrong.iter().filter(is_finite).count() as u64) {
        return None;
    }
    wrong.retain(|wrong| !is_held(wrong));
    let (count, floor) = (counted(count, "small block"), decimal(floor));
    let detail = format!(
        "The scales stop at {floor}, so {count} lose precision or vanish. If that is intended, set min_scale={floor}."
    );
    Some(finding("tiny_block", detail, Some(lowest.0.scale_case(lowest.1))))
}
