//! A verdict's rows as cells and lines of text.

use crate::model::verdict::{Alert, Counts, Figures, Paired, Row, Status, Verdict};
use crate::notation::{change, grouped, measured, printable, ulp_texts};

impl Row {
    pub(crate) fn heading(&self) -> Vec<String> {
        let figures: &[&str] = match self.figures {
            Figures::Accuracy { .. } => &["audit", "max error", "misrounded", "special", "flushed"],
            Figures::Speed { .. } => &["benchmark", "base", "head", "time", "interval", "pairs"],
        };
        ["status"].iter().chain(figures).map(|&name| name.into()).collect()
    }

    pub(crate) fn cells(&self) -> Vec<String> {
        [self.status.word(), printable(&self.name)].into_iter().chain(self.figure_cells()).collect()
    }

    pub(crate) fn figure_cells(&self) -> Vec<String> {
        match &self.figures {
            Figures::Accuracy { old, new, .. } => {
                let [Some(old), Some(new)] = [old.or(*new), new.or(*old)] else { return Vec::new() };
                let texts = |error: String, counts: Counts| {
                    [error]
                        .into_iter()
                        .chain([counts.misrounded, counts.special_mismatches, counts.flushed].map(grouped))
                };
                let [before, after] = ulp_texts([old.max_ulp, new.max_ulp]);
                let both = |(old, new): (String, String)| if old == new { new } else { format!("{old} → {new}") };
                texts(before, old).zip(texts(after, new)).map(both).collect()
            }
            Figures::Speed { speed: Some(Paired { base_ns, head_ns, ratio, interval, pairs, unit }) } => {
                vec![
                    measured(*base_ns, unit.as_deref()),
                    measured(*head_ns, unit.as_deref()),
                    change(*ratio),
                    interval.map(change).join(" to "),
                    pairs.to_string(),
                ]
            }
            Figures::Speed { speed: None } => Vec::new(),
        }
    }

    pub(crate) fn details(&self, indent: &str) -> String {
        self.alerts.iter().map(|alert| alert.lines(indent)).collect()
    }
}

impl Alert {
    /// Its text, and its command on a line of its own.
    pub(crate) fn lines(&self, indent: &str) -> String {
        let command = self.command.as_ref().map_or(String::new(), |command| format!("{indent}    {command}\n"));
        format!("{indent}- {}\n{command}", printable(&self.text))
    }
}

impl Verdict {
    /// An unchanged audit has nothing new to show, but every timing has.
    pub(crate) fn shown_and_rest(&self) -> (Vec<&Row>, Vec<&Row>) {
        self.rows
            .iter()
            .partition(|row| row.status != Status::Unchanged || matches!(row.figures, Figures::Speed { .. }))
    }

    pub(crate) fn alerting(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(|row| !row.alerts.is_empty())
    }
}
