//! Faults that only some places have: blocks that are zero, tiny, infinite, NaN or short, and the padding.

use ulplab_reports::Finding;

use super::elements::{Cause, Group, example, total};
use super::evidence::Evidence;
use super::scales::WrongScale;
use super::words::{counted, finding, is_nearly_all};
use crate::score::quantized::{BlockKind, Vote};

/// For the faults that have no other cause.
pub fn findings(evidence: &[Evidence], vote: &Vote, scales: &[WrongScale], elements: &[Group]) -> Vec<Finding> {
    let of_kind = |kind: BlockKind| elements.iter().filter(move |group| group.kind == kind);
    let (ordinary, mut findings) = (total(of_kind(BlockKind::Ordinary)), Vec::new());
    if ordinary > 1 && of_kind(BlockKind::Ordinary).all(|group| group.is_in_short_blocks) {
        let detail =
            format!("The only faults of ordinary blocks lie in short last blocks: {}.", counted(ordinary, "element"));
        findings.push(finding("region", detail, example(evidence, of_kind(BlockKind::Ordinary))));
    }
    for (kind, name, blocks) in [
        (BlockKind::Nan, "nan_block", "with a NaN are mishandled"),
        (BlockKind::Infinite, "infinite_block", "with an infinity are mishandled"),
        (BlockKind::Zero, "zero_block", "of zeros do not decode to zeros"),
        (BlockKind::Tiny, "tiny_block", "that are too small for a normal scale are mishandled"),
    ] {
        // Where most blocks have a fault, the small ones are no special case.
        if ordinary > vote.voters && matches!(kind, BlockKind::Zero | BlockKind::Tiny) {
            continue;
        }
        let wrong_scales: Vec<&WrongScale> = scales.iter().filter(|(_, faulty)| faulty.kind == kind).collect();
        let (count, mut faults) = (total(of_kind(kind)), Vec::new());
        faults.extend((!wrong_scales.is_empty()).then(|| counted(wrong_scales.len() as u64, "wrong scale")));
        faults.extend((count > 0).then(|| counted(count, "wrong element")));
        let factor =
            [(Cause::Halved, "half their value"), (Cause::Doubled, "twice their value"), (Cause::Vanished, "zero")]
                .into_iter()
                .find(|&(cause, _)| is_nearly_all(total(of_kind(kind).filter(|group| group.may_come_of(cause))), count))
                .map_or(String::new(), |(_, factor)| format!(" They decode to {factor}."));
        let case = wrong_scales.first().map(|(each, faulty)| each.scale_case(faulty));
        if let Some(case) = case.or_else(|| example(evidence, of_kind(kind))) {
            findings.push(finding(name, format!("Blocks {blocks}: {}.{factor}", faults.join(" and ")), Some(case)));
        }
    }
    findings
}

pub fn padding(evidence: &[Evidence]) -> Option<Finding> {
    let garbage = evidence.iter().filter_map(|each| each.judge.trial.stored()).map(|stored| stored.garbage());
    let [elements, scales] = garbage.fold([0, 0], |sum, [elements, scales]| [sum[0] + elements, sum[1] + scales]);
    let places = [(scales, "scale"), (elements, "element")].into_iter().filter(|&(count, _)| count > 0);
    let places = places
        .map(|(count, noun)| counted(count, noun))
        .reduce(|scales, elements| format!("{scales} and {elements}"))?;
    let detail = format!(
        "The padding should be zero, and is not in {places}. A product reads it too, and a NaN there spoils the result."
    );
    Some(finding("padding", detail, None))
}

pub fn harmless_scales(evidence: &[Evidence]) -> Option<Finding> {
    let count = Some(evidence.iter().map(|each| each.tally.special_scales).sum::<u64>()).filter(|&count| count > 0)?;
    let detail = format!(
        "Zero, tiny, infinite or NaN blocks have {} other than the rule's, which is sound.",
        counted(count, "scale")
    );
    Some(Finding { footnote: true, ..finding("special_scale", detail, None) })
}
