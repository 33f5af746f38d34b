//! What a comparison of several subjects on one op and dtype comes to.

use std::cmp::Ordering;

use serde::Serialize;

use super::entry::Entry;
use crate::model::{Distance, Grade, Record};
use crate::notation::{counted, grouped, listed, percent, printable, two_digits};
use crate::sequence::distinct;

/// Times that differ by a smaller factor are called the same.
const SAME_SPEED: f64 = 1.05;
/// A sentence names so many subjects.
const NAMED: usize = 4;

#[derive(Serialize)]
pub struct Comparison {
    /// Which subject is the most accurate, what that costs, and which are beyond rounding.
    pub conclusion: String,
    /// A heading, then a row for each pair of subjects that were run side by side. Empty if there is none.
    pub distances: Vec<[String; 4]>,
}

impl Comparison {
    /// None unless there are several subjects. `about` is the op and the dtype.
    pub fn new(about: &str, entries: &[Entry]) -> Option<Self> {
        if distinct(entries.iter().map(|entry| &entry.record.subject)).len() < 2 {
            return None;
        }
        let inputs = distinct(entries.iter().map(|entry| (entry.record.count, &entry.record.inputs_digest)));
        let caveat = (inputs.len() > 1).then(|| "They were not all given the same inputs.".into());
        let failing = entries.iter().filter_map(failure);
        let sentences: Vec<String> = [best(about, entries)].into_iter().chain(failing).chain(caveat).collect();
        let mut distances: Vec<[String; 4]> =
            entries.iter().flat_map(|entry| entry.record.distances.iter().map(|to| distance(entry, to))).collect();
        if !distances.is_empty() {
            distances.insert(
                0,
                ["subjects", "results that differ", "by how many ULP", "largest difference"].map(String::from),
            );
        }
        Some(Self { conclusion: sentences.join(" "), distances })
    }
}

/// By grade, then by the shares of results that are beyond rounding and that are wrong at all, then by the largest error.
fn by_accuracy(a: &Record, b: &Record) -> Ordering {
    let figures = |record: &Record| {
        let share = |part: u64| part as f64 / record.count.max(1) as f64;
        [share(record.beyond_rounding.unwrap_or(0)), share(record.wrong_results()), record.max_ulp]
    };
    let grades = a.grade.zip(b.grade).map_or(Ordering::Equal, |(a, b)| a.cmp(&b));
    grades.then(figures(a).partial_cmp(&figures(b)).unwrap_or(Ordering::Equal))
}

fn passes(entry: &&Entry) -> bool {
    entry.record.grade.is_none_or(Grade::passes)
}

fn fastest<'a>(entries: impl Iterator<Item = &'a Entry<'a>>) -> Option<(&'a str, f64)> {
    let timed = entries.filter_map(|entry| Some((entry.summary.subject.as_str(), entry.timing?.ns_per_item())));
    timed.min_by(|a, b| a.1.total_cmp(&b.1))
}

fn best(about: &str, entries: &[Entry]) -> String {
    let Some(top) = entries.iter().filter(passes).map(|entry| entry.record).min_by(|a, b| by_accuracy(a, b)) else {
        return format!("For {about}, no subject is shown to be within rounding.");
    };
    let equals: Vec<&Entry> = entries.iter().filter(|entry| by_accuracy(entry.record, top).is_eq()).collect();
    let names = listed(&equals.iter().map(|entry| entry.summary.subject.clone()).collect::<Vec<_>>(), NAMED);
    let grade = match top.grade {
        Some(Grade::CorrectlyRounded) => " (correctly rounded)".into(),
        Some(_) if top.matrices.is_empty() => {
            format!(
                " (within rounding, with {} of the results not the nearest)",
                percent(top.wrong_results(), top.count)
            )
        }
        _ => String::new(),
    };
    let claim = match equals.len() {
        1 => "is the most accurate",
        count if count == entries.len() => "are equally accurate",
        _ => "are the most accurate",
    };
    let cost = fastest(equals.iter().copied()).zip(fastest(entries.iter().filter(passes)));
    let cost = cost.map_or(String::new(), |((name, time), (rival, least))| {
        let who = if equals.len() == 1 { "it" } else { name };
        let among = if entries.iter().all(|entry| passes(&entry)) { "" } else { " of those within rounding" };
        match time / least {
            _ if name == rival => format!(", and {who} is the fastest{among}"),
            ..SAME_SPEED => format!(", and {who} is about as fast as {rival}, the fastest{among}"),
            factor => format!(", but {who} takes {factor:.1} times as long as {rival}, the fastest{among}"),
        }
    });
    format!("For {about}, {names} {claim}{grade}{cost}.")
}

/// Why its grade does not pass.
fn failure(entry: &Entry) -> Option<String> {
    let grade = entry.summary.grade.as_ref().filter(|grade| !grade.passes)?;
    let cause = entry.record.findings.iter().find(|finding| !finding.footnote && !finding.detail.is_empty());
    let why = cause.map_or(grade.reason.clone(), |finding| printable(&finding.detail));
    let first_sentence = why.split_inclusive(". ").next().unwrap_or_default().trim_end();
    Some(format!("{} is {}. {first_sentence}", entry.summary.subject, grade.word))
}

fn distance(entry: &Entry, Distance { subject, count, differing, values_apart, largest }: &Distance) -> [String; 4] {
    let apart = match (differing, values_apart) {
        (0, _) => "–".into(),
        (_, [_, 0]) => "only in NaNs and infinities".into(),
        (_, [usual, most]) if usual == most => grouped(*most),
        (_, [usual, most]) => format!("typically {}, and at most {}", grouped(*usual), grouped(*most)),
    };
    let share = format!("{} of {}", percent(*differing, *count), counted(*count, "result"));
    [format!("{} and {}", printable(subject), entry.summary.subject), share, apart, two_digits(*largest)]
}
