//! A verdict for a terminal, a pull request, GitHub's log and a test dashboard.

use minijinja::context;

use super::tables::{self, escape_markdown, markdown_row};
use super::template;
use crate::error::Result;
use crate::model::verdict::{Row, Status, Verdict};
use crate::notation::printable;

fn table(rows: &[&Row]) -> Vec<Vec<String>> {
    rows.first().map(|row| row.heading()).into_iter().chain(rows.iter().map(|row| row.cells())).collect()
}

impl Verdict {
    /// A table and the alerts, for a terminal.
    pub fn to_text(&self) -> String {
        let alerts = |row: &Row| format!("{} {}\n{}", row.status.word(), printable(&row.name), row.details("  "));
        let mut parts = vec![tables::table(&table(&self.shown_and_rest().0))];
        parts.extend(self.alerting().map(alerts));
        parts.push(format!("{}\n{}\n", printable(&self.method), self.headline));
        parts.retain(|part| !part.is_empty());
        parts.join("\n")
    }

    /// A summary for a pull request.
    pub fn to_markdown(&self) -> String {
        let markdown = |rows: &[&Row]| {
            let table = table(rows);
            let mut lines: Vec<String> = table.iter().map(markdown_row).collect();
            lines.insert(1, format!("|{}\n", "---|".repeat(table[0].len())));
            lines.concat()
        };
        let (shown, rest) = self.shown_and_rest();
        let mut text = format!("### {}\n\n{}\n", self.headline, escape_markdown(&printable(&self.method)));
        if !shown.is_empty() {
            text += &format!("\n{}", markdown(&shown));
        }
        for row in self.alerting() {
            // Indented, because no text can close such a block.
            text += &format!(
                "\n**{}** {}\n\n{}",
                row.status.word(),
                escape_markdown(&printable(&row.name)),
                row.details("    ")
            );
        }
        if !rest.is_empty() {
            text += &format!("\n<details><summary>Unchanged</summary>\n\n{}\n</details>\n", markdown(&rest));
        }
        text
    }

    /// Workflow commands that GitHub Actions shows on a pull request: errors, warnings and notices.
    pub fn to_annotations(&self) -> String {
        let annotation = |level: &str, title: &str, message: &str| {
            let encode = |text: &str| text.replace('%', "%25").replace('\n', "%0A");
            let title = encode(&printable(title)).replace(':', "%3A").replace(',', "%2C");
            format!("::{level} title={title}::{}\n", encode(message.trim_end()))
        };
        let of_row = |row: &Row| {
            let level = match row.status {
                status if status.is_failure() => "error",
                Status::Unclear | Status::Changed => "warning",
                _ => "notice",
            };
            annotation(level, &format!("{} {}", row.status.word(), row.name), &row.details(""))
        };
        let whole = (!self.passed).then(|| annotation("error", &format!("ulplab {} gate", self.gate), &self.headline));
        whole.into_iter().chain(self.alerting().map(of_row)).collect()
    }

    /// JUnit XML, with a test for each row. One that was not decided or not compared is skipped.
    pub fn to_junit(&self) -> Result<String> {
        let outcome = |status: Status| match status {
            _ if status.is_failure() => "failure",
            Status::Unclear | Status::Added | Status::Removed => "skipped",
            _ => "passed",
        };
        let case = |row: &Row| {
            let figures = tables::table(&table(&[row]));
            (printable(&row.name), outcome(row.status), row.status.word(), figures + &row.details(""))
        };
        let mut cases: Vec<_> = self.rows.iter().map(case).collect();
        let count = |cases: &[(_, &str, _, _)], outcome| cases.iter().filter(|case| case.1 == outcome).count();
        if !self.passed && count(&cases, "failure") == 0 {
            cases.push(("the gate".into(), "failure", "nothing to compare".into(), self.headline.clone()));
        }
        let (failures, skipped) = (count(&cases, "failure"), count(&cases, "skipped"));
        template::render("junit.xml", context! { gate => self.gate, cases, failures, skipped })
    }
}
