//! The terms that a report uses, each with its meaning.

use crate::model::{Grade, Record, Results};

/// Only those that these results bring onto the page.
pub fn glossary(results: &Results) -> Vec<[&'static str; 2]> {
    let any = |has: fn(&Record) -> bool| results.results.iter().any(has);
    let graded = |grade: Grade| results.results.iter().any(|record| record.grade == Some(grade));
    let has_elements = any(|record| record.matrices.is_empty());
    let has_allowance = |record: &Record| {
        record.error_map.is_some() || record.profile.as_ref().is_some_and(|profile| profile.allowed.is_some())
    };
    let terms = [
        (true, "subject", "The kernel that was measured."),
        (
            has_elements,
            "ULP",
            "The gap between neighbouring values of the dtype, near the exact result. The nearest value is at most 0.5 ULP off.",
        ),
        (has_elements, "misrounded", "Not the value that is nearest to the exact result."),
        (
            graded(Grade::CorrectlyRounded),
            "correctly rounded",
            "Every result is the nearest value. No kernel can do better.",
        ),
        (
            graded(Grade::Rounding),
            "rounding",
            "The roundings of the reference's own steps explain every error, however many ULP it is.",
        ),
        (
            graded(Grade::BeyondRounding),
            "beyond rounding",
            "No such roundings explain the errors. The kernel has a bug, or keeps fewer digits.",
        ),
        (graded(Grade::Inconclusive), "inconclusive", "A kernel that returns zeros would have passed on these inputs."),
        (any(has_allowance), "allowance", "How far a result could stray if every step of the reference were rounded."),
        (any(|record| !record.is_conclusive()), "≥", "The largest error in a sample. The true one may be larger."),
        (any(|record| record.passed.is_some()), "bound", "The limit that the kernel claims, or that was asked of it."),
        (
            any(|record| record.special_mismatches > 0),
            "special",
            "Wrong NaNs, infinities, overflows and signs of zero. The largest error leaves them out.",
        ),
        (
            any(|record| record.flushed > 0),
            "flushed",
            "Subnormal numbers that were treated as zero. The largest error leaves them out.",
        ),
        (
            any(|record| !record.matrices.is_empty()),
            "u",
            "The relative error of one rounding. A matrix's error is measured in its norm, in this unit.",
        ),
        (
            !results.timings.is_empty(),
            "ns",
            "The time for one element, among 2²⁰ on one core or on the GPU that is named.",
        ),
    ];
    terms.into_iter().filter(|&(is_used, ..)| is_used).map(|(_, term, meaning)| [term, meaning]).collect()
}
