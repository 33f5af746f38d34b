//! The accuracy gate's verdict as a report tells it: what differs from a baseline, with no pass or fail.

use serde::Serialize;

use super::change::Change;
use super::overview::Overview;
use crate::model::Record;
use crate::model::verdict::{Alert, Counts, Figures, Row, Status, Verdict};
use crate::notation::{grouped, printable};

#[derive(Serialize)]
pub struct Differences {
    pub headline: String,
    pub method: String,
    /// The worst first, and none that is unchanged.
    pub rows: Vec<Difference>,
}

#[derive(Serialize)]
pub struct Difference {
    pub change: Change,
    pub name: String,
    pub op: String,
    pub dtype: String,
    pub subject: String,
    /// The id of its details, unless it has vanished.
    pub target: Option<String>,
    /// The largest error and the three counts, as `old → new` where they moved.
    pub figures: Vec<String>,
    pub alerts: Vec<Alert>,
}

impl Differences {
    /// Also marks each entry of the overview that differs.
    pub fn new(verdict: &Verdict, overview: &mut Overview) -> Self {
        let count = |same: &[Row]| format!("{} {}", grouped(same.len() as u64), Change::from(same[0].status).word);
        let counts: Vec<String> = verdict.rows.chunk_by(|a, b| a.status == b.status).map(count).collect();
        let differing = verdict.rows.iter().filter(|row| row.status != Status::Unchanged);
        Self {
            headline: if counts.is_empty() { "Nothing to compare.".into() } else { counts.join(", ") + "." },
            method: printable(&verdict.method),
            rows: differing.filter_map(|row| Difference::new(row, overview)).collect(),
        }
    }
}

impl Difference {
    fn new(row: &Row, overview: &mut Overview) -> Option<Self> {
        let Figures::Accuracy { op, dtype, subject, old, new } = &row.figures else { return None };
        let (change, mut target, mut figures) = (Change::from(row.status), None, vec!["–".into(); 4]);
        let is_judged =
            |record: &Record| record.op == *op && *new == Some(Counts::from(record)) && record.label() == row.name;
        for cell in overview.rows.iter_mut().flat_map(|row| &mut row.cells) {
            for entry in cell.entries.iter_mut().filter(|entry| is_judged(entry.record)) {
                entry.change.get_or_insert(change);
                target = Some(entry.id.clone());
                figures = row.figure_cells();
                let at_least = if entry.record.exhaustive { "" } else { "≥ " };
                figures[0] = format!("{at_least}{} {}", figures[0], entry.summary.unit);
            }
        }
        let repeats_a_figure = |alert: &Alert| {
            let mut names = old.iter().flat_map(|counts| counts.named());
            alert.command.is_none() && names.any(|(name, _)| alert.text.starts_with(&format!("{name}: ")))
        };
        // With one side only, the gate has nothing to say but how to update its baseline.
        let alerts = row.alerts.iter().filter(|alert| old.and(*new).is_some() && !repeats_a_figure(alert));
        Some(Self {
            change,
            name: printable(&row.name),
            op: printable(op),
            dtype: printable(dtype),
            subject: Record::subject_in_label(&printable(&row.name), subject),
            target,
            figures,
            alerts: alerts.map(|alert| Alert { text: printable(&alert.text), ..alert.clone() }).collect(),
        })
    }
}
