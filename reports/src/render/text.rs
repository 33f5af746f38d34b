//! Results for a terminal.

use super::tables::{strings, table};
use crate::model::{Record, Results, Timing};
use crate::notation::{printable, three_digits, ulp_text};
use crate::view::{Overview, Summary, is_same_work, subject_label};

/// The grade comes first, with what it rests on.
fn heading(Summary { op, terms, dtype, run, grade, .. }: &Summary) -> String {
    let audit = format!("{op} in {dtype} by {run}{terms}");
    let Some(grade) = grade else { return audit + "\n" };
    let (initial, rest) = grade.word.split_at(1);
    let bits = grade.bits.as_ref().map_or(String::new(), |bits| format!("; {bits}"));
    let details = [("Worst", &grade.worst), ("In", &grade.draws)];
    let details: String =
        details.iter().filter_map(|(label, text)| Some(format!("{label}: {}\n", text.as_ref()?))).collect();
    format!("{}{rest}: {audit}{bits}\n{}\n{details}\n", initial.to_uppercase(), grade.reason)
}

/// One audit in full. `seed` is that of its results file, or of its audit.
pub fn record(record: &Record, seed: u64) -> String {
    let summary = Summary::new(record, seed);
    let mut text = heading(&summary);
    let figures = [
        strings(["  inputs", &format!("{} ({}; plan {})", summary.count, summary.coverage, summary.plan)]),
        strings(["  max error", &format!("{} {}", summary.fine_max_ulp, summary.unit)]),
        strings(["  misrounded", &summary.misrounded]),
        strings(["  wrong special values", &summary.special]),
        strings(["  flushed subnormals", &summary.flushed]),
    ];
    let statistics = summary.statistics.iter().map(|[label, text]| strings([&format!("  {label}"), text]));
    let verdict = [strings(["  bound", &summary.bound]), strings(["  verdict", summary.verdict])];
    text += &table(&figures.into_iter().chain(statistics).chain(verdict).collect::<Vec<_>>());
    let (footnotes, findings): (Vec<_>, Vec<_>) = summary.findings.iter().partition(|finding| finding.is_footnote);
    text.extend(findings.iter().map(|finding| format!("\n{}: {}\n", finding.kind, finding.text)));
    let footnotes = footnotes.iter().map(|finding| format!("{}: {}", finding.kind, finding.text));
    let footnotes: Vec<String> =
        summary.grade.iter().flat_map(|grade| grade.footnotes.clone()).chain(footnotes).collect();
    if !footnotes.is_empty() {
        text += &format!("\nFootnotes, which do not count against the grade:\n  {}\n", footnotes.join("\n  "));
    }
    if let Some(matrices) = &summary.matrices {
        text += &format!(
            "\nLargest ‖got − exact‖₁ / ‖exact‖₁, in u\n{}\n{}",
            table(&matrices.by_family),
            table(&matrices.worst)
        );
    }
    if let Some(first) = summary.cases.first() {
        let mut rows = vec![strings(["", "error", "input", "bits", "result", "correctly rounded"])];
        rows.extend(
            summary
                .cases
                .iter()
                .map(|case| strings(["", &case.error, &case.inputs, &case.bits, &case.result, &case.rounded])),
        );
        text += &format!("\n{}", table(&rows));
        text.extend((!first.command.is_empty()).then(|| format!("\nTo see the first: {}\n", first.command)));
    }
    text
}

/// One line an audit, and the conclusion.
pub fn overview(results: &Results) -> String {
    let overview = Overview::new(results);
    let mut rows = vec![strings([
        "op",
        "dtype",
        "subject",
        "grade",
        "max error",
        "misrounded",
        "special",
        "flushed",
        "inputs",
        "verdict",
        "speed",
    ])];
    for entry in overview.cells().flat_map(|(_, cell)| &cell.entries) {
        let Summary { op, dtype, subject, max_ulp, unit, misrounded, special, flushed, coverage, verdict, .. } =
            &entry.summary;
        let speed = entry.speed.as_deref().unwrap_or("");
        let grade = entry.summary.grade.as_ref().map_or("", |grade| grade.word);
        let error = &format!("{max_ulp} {unit}");
        rows.push(strings([op, dtype, subject, grade, error, misrounded, special, flushed, coverage, verdict, speed]));
    }
    format!("{}\n{}\n", table(&rows), overview.headline)
}

/// One line a test, which is each record's subject. Its headroom is how many times over its errors fit their allowance.
pub fn tests(records: &[Record]) -> String {
    let row = |record: &Record| {
        let Summary { subject, grade, unit, .. } = Summary::new(record, 0);
        let headroom = record.largest_share().map_or(String::new(), |share| match 1.0 / share {
            times if times < 1.0 => "none".into(),
            times if times < 10.0 => format!("{:.1}×", (10.0 * times).floor() / 10.0),
            times if times < 1000.0 => format!("{}×", times.floor()),
            _ => "> 999×".into(),
        });
        let has_wrong_special =
            record.findings.iter().any(|finding| finding.kind == "wrong_special" && !finding.footnote);
        let error =
            if has_wrong_special { "NaN or inf".into() } else { format!("{} {unit}", ulp_text(record.max_ulp)) };
        let notes = record.findings.iter().filter(|finding| !finding.footnote || finding.tells_of_variation());
        let notes = printable(&notes.map(|finding| finding.kind.as_str()).collect::<Vec<_>>().join(", "));
        strings([grade.map_or("", |grade| grade.word), &headroom, &error, &subject, &notes])
    };
    let heading = strings(["grade", "headroom", "max error", "test"]);
    table(&std::iter::once(heading).chain(records.iter().map(row)).collect::<Vec<_>>())
}

/// One line a timing. The ratio is to the first subject that did the same work.
pub fn timings(timings: &[Timing]) -> String {
    timings_beside(timings, is_same_work)
}

/// Timings that were all taken in turns, each relative to the first.
pub fn race(timings: &[Timing]) -> String {
    timings_beside(timings, |_, _| true)
}

fn timings_beside(timings: &[Timing], compares_with: fn(&Timing, &Timing) -> bool) -> String {
    let mut rows = vec![strings([
        "op",
        "dtype",
        "operands",
        "size",
        "subject",
        "threads",
        if timings.iter().any(|timing| timing.matrices.is_some()) { "ns/element or matrix" } else { "ns/element" },
        "ns/call",
        "quartiles",
        "time ratio",
    ])];
    for timing in timings {
        let first = timings.iter().find(|other| compares_with(timing, other)).unwrap_or(timing);
        let isa = timing.settings.isa.as_ref().map_or(String::new(), |isa| format!(" ({isa})"));
        let row = [
            &timing.op,
            &timing.dtype,
            &timing.operands(),
            &timing.extent(),
            &format!("{}{isa}", subject_label(&timing.subject, &timing.settings)),
            &timing.threads.to_string(),
            &three_digits(timing.ns_per_item()),
            &three_digits(timing.ns_per_call),
            &timing.ns_quartiles.map(three_digits).join("–"),
            &format!("{:.2}", timing.ns_per_call / first.ns_per_call),
        ];
        rows.push(row.map(|text| printable(text)).into());
    }
    table(&rows)
}
