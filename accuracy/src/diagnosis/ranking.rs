//! Puts findings in the order of their harm, and tells which are only footnotes.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use ulplab_reports::{Fault, Finding};

/// The most harmful first. Any other kind comes after these.
const BY_HARM: [&str; 11] = [
    "other_function",
    "scale",
    "region",
    "wrong_sign",
    "wrong_special",
    "early_overflow",
    "wrong_zero",
    "ties_away",
    "truncation",
    "narrow_intermediate",
    "bias",
];

/// What can be wrong with a result that is beyond rounding, apart from its distance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Harm {
    Special,
    EarlyOverflow,
    Flushed,
    Zero,
    Sign,
}

impl Harm {
    pub fn of(fault: Option<Fault>, got: f64, exact: f64) -> Option<Self> {
        match fault {
            Some(Fault::EarlyOverflow) => Some(Self::EarlyOverflow),
            Some(Fault::FlushedInput | Fault::FlushedResult) => Some(Self::Flushed),
            Some(_) => Some(Self::Special),
            None if got == 0.0 => Some(Self::Zero),
            None => (exact != 0.0 && (got < 0.0) != (exact < 0.0)).then_some(Self::Sign),
        }
    }

    /// Those that a finding of this kind tells of. A finding on the method, such as `truncation`, has none.
    fn told_by(kind: &str) -> &'static [Self] {
        match kind {
            "wrong_special" => &[Self::Special],
            "early_overflow" => &[Self::EarlyOverflow],
            "flush_to_zero" | "cancellation" => &[Self::Flushed, Self::Zero],
            "wrong_zero" => &[Self::Zero],
            "wrong_sign" => &[Self::Sign],
            _ => &[],
        }
    }
}

/// `harms` are those of the results that are beyond rounding. A finding that tells only of others is a footnote.
pub fn mark_footnotes(findings: &mut [Finding], harms: &BTreeSet<Harm>) {
    for finding in findings {
        let told = Harm::told_by(&finding.kind);
        finding.footnote = !told.is_empty() && !told.iter().any(|harm| harms.contains(harm));
    }
}

pub fn rank(findings: &mut [Finding]) {
    let place = |kind: &str| BY_HARM.iter().position(|&known| known == kind).unwrap_or(BY_HARM.len());
    findings.sort_by_key(|finding| (finding.footnote, place(&finding.kind)));
}
