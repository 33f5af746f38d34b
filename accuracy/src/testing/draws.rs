//! Joins the draws that a caller judged one by one, as it must if the reference depends on their shapes.

use ulplab_reports::{Draw, Grade, Record};

use super::part::Part;
use crate::error::{Error, Result};
use crate::score::tensor::WORST_CASES;
use crate::support::{digest, hash};

fn named((name, mut part): (String, Part)) -> Part {
    part.record.cases_mut().for_each(|case| case.draw = Some(name.clone()));
    let record = &part.record;
    let draw = Draw {
        name,
        shapes: record.draws.first().map(|draw| draw.shapes.clone()).unwrap_or_default(),
        grade: part.grade(),
        beyond_rounding: record.beyond_rounding.unwrap_or(0),
        misrounded: record.misrounded,
        allowance_used: record.largest_share().unwrap_or(0.0),
    };
    part.record.draws = vec![draw];
    part
}

/// Adds the counts and cases of another draw. Those that cannot be added, such as percentiles, are dropped.
fn add(all: &mut Record, other: &Record) {
    all.count += other.count;
    all.misrounded += other.misrounded;
    all.special_mismatches += other.special_mismatches;
    all.flushed += other.flushed;
    all.max_ulp = all.max_ulp.max(other.max_ulp);
    all.step_bits = all.step_bits.min(other.step_bits);
    all.beyond_rounding = all.beyond_rounding.into_iter().chain(other.beyond_rounding).reduce(|a, b| a + b);
    all.undecided = all.undecided.into_iter().chain(other.undecided).reduce(|a, b| a + b);
    other.footnotes.iter().for_each(|(&footnote, count)| *all.footnotes.entry(footnote).or_default() += count);
    for fault in &other.faults {
        match all.faults.iter_mut().find(|known| known.kind == fault.kind) {
            Some(known) => known.count += fault.count,
            None => all.faults.push(fault.clone()),
        }
    }
    for bin in &other.histogram {
        match all.histogram.binary_search_by(|known| known.up_to.total_cmp(&bin.up_to)) {
            Ok(place) => all.histogram[place].count += bin.count,
            Err(place) => all.histogram.insert(place, *bin),
        }
    }
    all.worst.extend(other.worst.iter().cloned());
    all.worst.sort_by(|a, b| b.error_ulp.unwrap_or_default().total_cmp(&a.error_ulp.unwrap_or_default()));
    all.worst.truncate(WORST_CASES);
    (all.percentiles, all.hot_ranges, all.mean_error, all.profile, all.closeness) = Default::default();
    (all.wrong, all.regions, all.region_examples, all.plan_digest, all.allowance_used) = Default::default();
}

impl Part {
    /// One part for all these draws, each with its name. A draw that is inconclusive by itself does not fail the rest.
    pub fn of_draws(draws: Vec<(String, Self)>) -> Result<Self> {
        let parts: Vec<Self> = draws.into_iter().map(named).collect();
        let is_telling = |part: &&Self| part.grade() != Grade::Inconclusive;
        // The earliest draws are the most ordinary, so they show a cause best.
        let rank = |(_, part): &(usize, &Self)| {
            let has_cause = part.record.findings.iter().any(|finding| !finding.footnote);
            (is_telling(part), part.fails(), part.grade(), has_cause)
        };
        let (lead, part) = parts.iter().enumerate().rev().max_by_key(rank).ok_or(Error::NoAudits)?;
        let mut all = part.clone();
        for (_, other) in parts.iter().enumerate().filter(|&(place, _)| place != lead) {
            add(&mut all.record, &other.record);
        }
        let joined = |of: fn(&Record) -> &Option<String>| {
            Some(digest(parts.iter().flat_map(|part| of(&part.record)).map(|text| hash(text.bytes().map(u64::from)))))
        };
        let is_flawed = !all.record.is_flawless() || all.record.undecided.is_some();
        let record = Record {
            inputs: "draws".into(),
            grade: Some(if is_flawed { all.grade().max(Grade::Rounding) } else { all.grade() }),
            digest: joined(|record| &record.digest),
            inputs_digest: joined(|record| &record.inputs_digest),
            draws: parts.iter().flat_map(|part| part.record.draws.clone()).collect(),
            allowed: parts[0].record.allowed,
            ..all.record
        };
        let passed = Some(!part.fails() && record.holds_bound() != Some(false));
        Ok(Self { record: Record { passed, ..record }, shape: None, ..all })
    }
}
