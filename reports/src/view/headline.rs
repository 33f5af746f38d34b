//! What a report says first.

use super::summary::subject_label;
use crate::model::{Grade, Record, Results};
use crate::notation::{counted, counted_as, grouped, listed, printable};
use crate::sequence::distinct;

/// A sentence or a title names so many things.
const NAMED: usize = 3;

/// It tells one report from another among a browser's tabs.
pub fn title(results: &Results) -> String {
    let records = results.results.iter().map(|record| [&record.op, &record.dtype, &record.subject]);
    let keys: Vec<_> = records.chain(results.timings.iter().map(|t| [&t.op, &t.dtype, &t.subject])).collect();
    let [ops, dtypes, subjects] = [0, 1, 2].map(|part| distinct(keys.iter().map(|key| printable(key[part]))));
    let audited = distinct(results.results.iter().map(|record| &record.subject)).len();
    let dtypes = if dtypes.len() > NAMED { counted(dtypes.len(), "dtype") } else { listed(&dtypes, NAMED) };
    match (&subjects[..], audited) {
        ([], _) => "An empty report".into(),
        (_, 2..) => format!("{} in {dtypes}: {audited} subjects compared", listed(&ops, NAMED)),
        ([first, ..], _) => format!("{} in {dtypes}, by {first}", listed(&ops, NAMED)),
    }
}

/// How the audits fare against their bounds, and their grades.
pub fn headline(records: &[Record]) -> String {
    let count = |passed| records.iter().filter(|record| record.passed == Some(passed)).count();
    let judged = count(true) + count(false);
    let judged = counted(judged, "audit") + if judged < records.len() { " with a bound" } else { "" };
    let bounds = match (count(true), count(false)) {
        (0, 0) => format!("{}.", counted(records.len(), "audit")),
        (passed, 0) => {
            format!("{} of {judged} {}.", grouped(passed as u64), if passed == 1 { "passes" } else { "pass" })
        }
        (_, failed) => {
            format!("{} of {judged} {}.", grouped(failed as u64), if failed == 1 { "FAILS" } else { "FAIL" })
        }
    };
    let graded = |(grade, words): (Grade, &str)| {
        let count = records.iter().filter(|record| record.grade == Some(grade)).count();
        (count > 0).then(|| format!("{} {words}", counted_as(count, "is", "are")))
    };
    let grades = [
        (Grade::CorrectlyRounded, "correctly rounded"),
        (Grade::Rounding, "within rounding"),
        (Grade::Inconclusive, "inconclusive"),
        (Grade::BeyondRounding, "beyond rounding"),
    ];
    let grades: Vec<String> = grades.into_iter().filter_map(graded).collect();
    if grades.is_empty() { bounds } else { format!("{bounds} {}.", listed(&grades, grades.len())) }
}

/// How much was tried, and which audits could neither pass nor fail.
pub fn scope(records: &[Record]) -> Option<String> {
    let inputs = counted(records.iter().map(|record| record.count).reduce(u64::saturating_add)?, "input");
    let unbounded: Vec<&Record> = records.iter().filter(|record| record.passed.is_none()).collect();
    let name =
        |record: &&Record| format!("{} by {}", printable(&record.op), subject_label(&record.subject, &record.settings));
    let reason = "because no bound is claimed or was asked for";
    Some(match unbounded.len() {
        0 => format!("{inputs} in all."),
        count if count == records.len() => format!("{inputs} in all. Nothing here can pass or fail, {reason}."),
        count => {
            let names = listed(&distinct(unbounded.iter().map(name)), NAMED);
            format!("{inputs} in all. {} can neither pass nor fail, {reason}: {names}.", counted(count, "audit"))
        }
    })
}
