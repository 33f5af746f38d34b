//! What a gate decided, row by row.

mod row;

pub use row::{Alert, Counts, Figures, Paired, Row, Status};
use serde::Serialize;

use super::results::FORMAT;
use crate::notation::grouped;

use crate::notation::counted;

/// The outcome of the accuracy gate or of the speed gate.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// The version of this JSON.
    pub format: u32,
    /// `accuracy` or `speed`.
    pub gate: &'static str,
    /// Whether something was compared, and no row failed.
    pub passed: bool,
    /// The conclusion in words.
    pub headline: String,
    /// What was compared with what, and how.
    pub method: String,
    /// One for each audit or benchmark.
    pub rows: Vec<Row>,
}

/// How many of these sorted rows have each status.
fn tally(rows: &[Row]) -> Vec<String> {
    let count = |same: &[Row]| format!("{} {}", grouped(same.len() as u64), same[0].status.word().to_lowercase());
    rows.chunk_by(|a, b| a.status == b.status).map(count).collect()
}

impl Verdict {
    /// Sums up the rows. A gate that compared nothing has failed.
    pub fn new(gate: &'static str, method: String, mut rows: Vec<Row>) -> Self {
        rows.sort_by_key(|row| row.status);
        let has_compared = rows.iter().any(|row| !matches!(row.status, Status::Added | Status::Removed));
        let passed = has_compared && !rows.iter().any(|row| row.status.is_failure());
        let mut counts = tally(&rows);
        counts.extend((!has_compared).then(|| "nothing to compare".into()));
        let headline = format!("The {gate} gate {}: {}.", if passed { "passes" } else { "FAILS" }, counts.join(", "));
        Self { format: FORMAT, gate, passed, headline, method, rows }
    }

    /// The verdict once its changes are taken into the baseline. Only a broken bound still fails.
    #[must_use]
    pub fn accepted(mut self) -> Self {
        let worse = self.rows.iter().filter(|row| row.status == Status::Worse).count();
        for row in &mut self.rows {
            row.status = match row.status {
                Status::Worse | Status::Incomparable => Status::Changed,
                Status::Missing => Status::Removed,
                status => status,
            };
            row.alerts.retain(|_| !matches!(row.status, Status::Added | Status::Removed));
        }
        self.rows.sort_by_key(|row| row.status);
        let passed = !self.rows.iter().any(|row| row.status.is_failure());
        let outcome = if passed { "is updated" } else { "is updated, and FAILS" };
        let warning = if worse > 0 {
            format!(" It now allows worse results in {}.", counted(worse, "row"))
        } else {
            String::new()
        };
        Self { passed, headline: format!("The baseline {outcome}: {}.{warning}", tally(&self.rows).join(", ")), ..self }
    }
}
