//! Finds the inputs whose results got worse between two audits.

use ulplab_reports::verdict::Alert;
use ulplab_reports::{Case, Record, fine_ulp_text, grouped};

use crate::audit::{WrongResults, parse_list};
use crate::error::{Error, Result};
use crate::score::{Oracle, Sample};

/// How many inputs an alert names.
const NAMED: usize = 3;
/// Errors this many ULP apart may be one error, measured twice.
const NOISE: f64 = 1e-6;

#[derive(Default)]
pub struct Changes {
    /// Whether both records list all their wrong results.
    pub is_complete: bool,
    /// How many are known to be worse.
    pub worse_count: usize,
    pub alerts: Vec<Alert>,
}

/// The wrong results that a record names, and whether those are all.
fn known(record: &Record, oracle: &Oracle) -> Result<(WrongResults, bool)> {
    if let Some(text) = &record.wrong {
        let damaged = || Error::Damaged { audit: record.label(), field: "wrong" };
        return Ok((parse_list(text, oracle).ok_or_else(damaged)?, true));
    }
    let cases = record.faults.iter().map(|fault| &fault.example).chain(&record.worst).filter(|_| !record.is_flawless());
    let samples = cases.filter_map(|case| oracle.parse_sample(&case.input_bits, &case.result_bits));
    Ok((samples.map(|Sample { point, got }| (point, got)).collect(), record.is_flawless()))
}

/// A fault is worse than any distance.
fn badness(case: &Case) -> f64 {
    case.error_ulp.unwrap_or(f64::INFINITY)
}

fn describe(case: &Case) -> String {
    let error = case.error_ulp.map_or("a fault".into(), |error| format!("{} ULP", fine_ulp_text(error)));
    format!("{} ({}, {error})", case.result, case.result_bits.join(" "))
}

/// What a case is now, and what it was if that is known.
pub fn describe_input(record: &Record, case: &Case, earlier: Option<&Case>) -> String {
    let call =
        format!("{}({}) in {}, input {}", record.op, case.inputs.join(", "), record.dtype, case.input_bits.join(" "));
    let earlier = earlier.map_or(String::new(), |earlier| format!("was {}, ", describe(earlier)));
    format!("{call}: {earlier}is {}, should be {}", describe(case), case.rounded)
}

impl Changes {
    pub fn between(old: &Record, new: &Record, oracle: &Oracle) -> Result<Self> {
        let ((before, is_old_whole), (after, is_new_whole)) = (known(old, oracle)?, known(new, oracle)?);
        // Each with its old result, if that is known.
        let mut worse = Vec::new();
        for (point, &got) in after.iter().filter(|(point, got)| before.get(*point) != Some(got)) {
            let case_of = |got| oracle.case(&Sample { point: point.clone(), got });
            let case = case_of(got)?;
            if case.result_bits == case.rounded_bits {
                continue;
            }
            // Within 1 ULP there is only one wrong result, and the old audit had none so far off.
            let was_right = is_old_whole
                || old.special_mismatches + old.flushed == 0
                    && oracle.parts == 1
                    && (old.max_ulp + NOISE..1.0).contains(&badness(&case));
            let rounded = || {
                oracle.targets(point).map(|parts| [0, 1].map(|part| parts.get(part).map_or(0, |target| target.rounded)))
            };
            let earlier = before.get(point).map(|&got| Ok(got)).or_else(|| was_right.then(rounded)).transpose()?;
            match earlier.map(case_of).transpose()? {
                Some(earlier) if before.contains_key(point) && badness(&case) <= badness(&earlier) => {}
                Some(earlier) => worse.push((case, Some(earlier))),
                // It is blamed only if no result of the old audit was as bad.
                None if old.special_mismatches + old.flushed == 0 && badness(&case) > old.max_ulp + NOISE => {
                    worse.push((case, None))
                }
                None => {}
            }
        }
        let worse_count = worse.len();
        worse.sort_by(|a, b| badness(&b.0).total_cmp(&badness(&a.0)));
        let alert = |(case, earlier): &(Case, Option<Case>)| Alert {
            text: describe_input(new, case, earlier.as_ref()),
            command: Some(new.reproduce_command(case)),
        };
        let mut alerts: Vec<Alert> = worse.iter().take(NAMED).map(alert).collect();
        if worse_count > NAMED && is_old_whole && is_new_whole {
            alerts.push(format!("{} more inputs are worse", grouped((worse_count - NAMED) as u64)).into());
        }
        Ok(Self { is_complete: is_old_whole && is_new_whole, worse_count, alerts })
    }
}
