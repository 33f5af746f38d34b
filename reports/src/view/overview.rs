//! Arranges results by op and dtype, and pairs each record with its timings.

use serde::Serialize;

use super::comparison::Comparison;
use super::entry::Entry;
use super::glossary::glossary;
use super::headline::{headline, scope, title};
use super::summary::{Summary, subject_label};
use crate::model::{Environment, Grade, Record, Results, Timing};
use crate::notation::{counted, grouped, printable, three_digits};
use crate::sequence::distinct;

/// The size that a cell's speed is quoted at, or else the nearest that was timed.
const HEADLINE_SIZE: u64 = 1 << 20;

pub struct Overview<'a> {
    pub title: String,
    pub headline: String,
    pub scope: Option<String>,
    /// Whether every bound is met, and nothing without a bound is beyond rounding.
    pub is_clear: bool,
    pub glossary: Vec<[&'static str; 2]>,
    pub environments: Vec<String>,
    pub ops: Vec<String>,
    pub rows: Vec<Row<'a>>,
}

pub struct Row<'a> {
    pub dtype: String,
    /// One for each op.
    pub cells: Vec<Cell<'a>>,
}

#[derive(Serialize)]
pub struct Cell<'a> {
    /// Unique, and free of users' text.
    pub id: String,
    pub op: String,
    pub entries: Vec<Entry<'a>>,
    pub comparison: Option<Comparison>,
    /// Where nothing was audited, each subject that was timed and its speed.
    pub timed_only: Vec<(String, Option<String>)>,
    #[serde(skip)]
    pub timings: Vec<&'a Timing>,
}

pub fn is_gradient(op: &str) -> bool {
    op.contains("_backward")
}

impl<'a> Overview<'a> {
    pub fn new(results: &'a Results) -> Self {
        let records = results.results.iter().map(|record| (&record.op, &record.dtype, &record.environment));
        let keys = records.chain(results.timings.iter().map(|timing| (&timing.op, &timing.dtype, &timing.environment)));
        let mut ops = distinct(keys.clone().map(|(op, ..)| op));
        // The gradients matter least.
        ops.sort_by_key(|op| is_gradient(op));
        let dtypes = distinct(keys.clone().map(|(_, dtype, _)| dtype));
        let environments = distinct(keys.map(|(.., environment)| environment.as_ref().unwrap_or(&results.environment)));
        let row = |(row, dtype): (usize, &&String)| Row {
            dtype: printable(dtype),
            cells: ops.iter().enumerate().map(|(column, op)| Cell::new(results, op, dtype, [row, column])).collect(),
        };
        let rows: Vec<Row> = dtypes.iter().enumerate().map(row).collect();
        let is_clear = |record: &Record| record.passed.unwrap_or(record.grade != Some(Grade::BeyondRounding));
        Self {
            title: title(results),
            headline: headline(&results.results),
            scope: scope(&results.results),
            is_clear: results.results.iter().all(is_clear),
            glossary: glossary(results),
            environments: environments.into_iter().map(describe).filter(|text| !text.is_empty()).collect(),
            ops: ops.iter().map(|op| printable(op)).collect(),
            rows,
        }
    }

    /// The headline, the conclusion of each comparison, and the scope.
    pub fn conclusions(&self) -> Vec<&str> {
        let compared = self.cells().filter_map(|(_, cell)| Some(&cell.comparison.as_ref()?.conclusion));
        [&self.headline].into_iter().chain(compared).chain(&self.scope).map(String::as_str).collect()
    }

    /// The cells that hold anything, op by op, each with its dtype.
    pub fn cells(&self) -> impl Iterator<Item = (&str, &Cell<'a>)> {
        let column = |column: usize| self.rows.iter().map(move |row| (row.dtype.as_str(), &row.cells[column]));
        (0..self.ops.len()).flat_map(column).filter(|(_, cell)| !cell.is_empty())
    }
}

impl<'a> Cell<'a> {
    fn new(results: &'a Results, op: &str, dtype: &str, [row, column]: [usize; 2]) -> Self {
        let timings: Vec<&Timing> = results.timings.iter().filter(|t| t.op == op && t.dtype == dtype).collect();
        let records = results.results.iter().filter(|record| record.op == op && record.dtype == dtype);
        let is_plain = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let id = if is_plain(op) && is_plain(dtype) { format!("{op}-{dtype}") } else { format!("cell-{row}-{column}") };
        let entry = |(number, record): (usize, &'a Record)| {
            let timing = headline_timing(&subject_label(&record.subject, &record.settings), &timings);
            let speed = timing.map(|timing| speed(timing, &timings));
            let summary = Summary::new(record, results.environment.seed);
            Entry { id: format!("{id}-{number}"), record, summary, speed, timing, change: None }
        };
        let entries: Vec<Entry> = (1..).zip(records).map(entry).collect();
        let comparison = Comparison::new(&printable(&format!("{op} in {dtype}")), &entries);
        let timed_only = if entries.is_empty() { speeds(&timings) } else { Vec::new() };
        Self { id, op: printable(op), entries, comparison, timed_only, timings }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.timings.is_empty()
    }
}

/// Each subject and its speed. The yardsticks are left out, unless there is nothing else.
fn speeds(timings: &[&Timing]) -> Vec<(String, Option<String>)> {
    let is_yardstick = |timing: &&Timing| ["std", "copy", "transfers"].contains(&timing.subject.as_str());
    let shown = timings.iter().filter(|timing| !is_yardstick(timing) || timings.iter().all(is_yardstick));
    let with_speed = |label: String| {
        let speed = headline_timing(&label, timings).map(|timing| speed(timing, timings));
        (label, speed)
    };
    distinct(shown.map(|timing| subject_label(&timing.subject, &timing.settings))).into_iter().map(with_speed).collect()
}

/// Whether two timings were taken side by side, on the same work.
pub fn is_same_work(a: &Timing, b: &Timing) -> bool {
    (&a.op, &a.dtype, &a.layout, &a.values, a.size, a.matrices, &a.environment)
        == (&b.op, &b.dtype, &b.layout, &b.values, b.size, b.matrices, &b.environment)
}

fn headline_timing<'a>(label: &str, timings: &[&'a Timing]) -> Option<&'a Timing> {
    let own =
        timings.iter().filter(|t| t.operands() == "contiguous" && subject_label(&t.subject, &t.settings) == label);
    let of_matrices = own.clone().find(|timing| timing.matrices.is_some());
    of_matrices.or_else(|| own.min_by_key(|timing| (timing.size.abs_diff(HEADLINE_SIZE), timing.threads))).copied()
}

fn speed(timing: &Timing, timings: &[&Timing]) -> String {
    if let Some(batch) = timing.matrices {
        return format!("{} ns per {size}×{size}", three_digits(timing.ns_per_item()), size = batch.size);
    }
    let plain = timings.iter().find(|other| other.subject == "std" && is_same_work(timing, other));
    let gain = plain.map_or(String::new(), |plain| format!(", {:.1}× std", plain.ns_per_call / timing.ns_per_call));
    let is_usual = (timing.size, timing.threads) == (HEADLINE_SIZE, 1);
    let unusual = format!(" at {} on {}", grouped(timing.size), counted(timing.threads, "thread"));
    format!("{} ns{gain}{}", three_digits(timing.ns_per_element), if is_usual { "" } else { &unusual })
}

fn describe(environment: &Environment) -> String {
    let Environment { cpu, isa, platform, ulplab, commit, build, rustc, mpfr, seed, date, .. } = environment;
    let seed = if date.is_empty() { String::new() } else { seed.to_string() };
    let parts = [
        ("", cpu),
        ("", isa),
        ("", platform),
        ("ulplab ", ulplab),
        ("commit ", commit),
        ("build: ", build),
        ("", rustc),
        ("MPFR ", mpfr),
        ("seed ", &seed),
        ("", date),
    ];
    let known = parts.iter().filter(|(_, value)| !value.is_empty());
    printable(&known.map(|(label, value)| format!("{label}{value}")).collect::<Vec<_>>().join(" · "))
}
