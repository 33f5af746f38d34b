//! The report as Markdown, for a pull request or a job summary.

use super::tables::{escape_markdown, markdown_row};
use crate::model::Results;
use crate::model::verdict::Verdict;
use crate::view::{Difference, Differences, Entry, Overview, Row, Summary};

/// Renders the report.
pub fn to_markdown(results: &Results) -> String {
    render(results, None)
}

pub fn render(results: &Results, against_baseline: Option<&Verdict>) -> String {
    let mut overview = Overview::new(results);
    let mut text = format!("# ulplab report: {}\n\n", escape_markdown(&overview.title));
    text.extend(overview.conclusions().into_iter().map(|paragraph| escape_markdown(paragraph) + "\n\n"));
    text.extend(overview.environments.iter().map(|environment| format!("- {}\n", escape_markdown(environment))));
    text += "\n<details><summary>The terms in this report</summary>\n\n";
    text.extend(overview.glossary.iter().map(|[term, meaning]| format!("- **{term}**: {meaning}\n")));
    text += "\n</details>\n";
    text.extend(against_baseline.map(|verdict| differences(&Differences::new(verdict, &mut overview))));
    for (column, op) in overview.ops.iter().enumerate() {
        let entries: Vec<&Entry> = overview.rows.iter().flat_map(|row| &row.cells[column].entries).collect();
        text += &format!("\n## {}\n\n", escape_markdown(op));
        let unit = entries.first().map_or("ULP", |entry| entry.summary.unit);
        text += &format!(
            "| dtype | subject | grade | verdict | bound | max {unit} | misrounded | wrong special values | flushed subnormals | inputs | speed | worst input |\n"
        );
        text += "|---|---|---|---|---|--:|--:|--:|--:|---|---|---|\n";
        for Entry { summary, speed, .. } in &entries {
            let Summary { dtype, subject, verdict, bound, fine_max_ulp, misrounded, special, flushed, .. } = summary;
            let inputs = format!("{}, {}", summary.count, summary.coverage);
            let worst_matrix =
                summary.matrices.as_ref().map_or(String::new(), |tables| tables.worst[1][3..].join(", "));
            let worst = summary.cases.first().map_or(&worst_matrix, |case| &case.inputs);
            let grade = summary.grade.as_ref().map_or("", |grade| grade.word);
            let speed = speed.as_deref().unwrap_or("");
            let cells = [
                dtype,
                subject,
                grade,
                *verdict,
                bound,
                fine_max_ulp,
                misrounded,
                special,
                flushed,
                &inputs,
                speed,
                worst,
            ];
            text += &markdown_row(cells);
        }
        for Row { dtype, cells } in &overview.rows {
            let distances = cells[column].comparison.as_ref().map(|comparison| &comparison.distances[..]);
            let Some([heading, pairs @ ..]) = distances else { continue };
            text += &format!("\nHow far the subjects lie apart in {}:\n\n", escape_markdown(dtype));
            text += &format!(
                "{}|---|---|---|--:|\n{}",
                markdown_row(heading),
                pairs.iter().map(markdown_row).collect::<String>()
            );
        }
        for Entry { summary, .. } in entries.iter().filter(|entry| !entry.summary.findings.is_empty()) {
            text += &format!(
                "\nFindings for {} in {}:\n\n",
                escape_markdown(&summary.subject),
                escape_markdown(&summary.dtype)
            );
            text.extend(summary.findings.iter().map(|finding| {
                let footnote = if finding.is_footnote { " (a footnote)" } else { "" };
                format!("- **{}**{footnote}: {}\n", escape_markdown(&finding.kind), escape_markdown(&finding.text))
            }));
        }
        let commands =
            entries.iter().filter_map(|entry| entry.summary.cases.first()).filter(|case| !case.command.is_empty());
        // Indented, because no text can close such a block.
        let commands: String = commands.map(|case| format!("    {}\n", case.command)).collect();
        if !commands.is_empty() {
            text += &format!("\nTo see each worst input:\n\n{commands}");
        }
    }
    if !results.timings.is_empty() {
        let table: String =
            super::text::timings(&results.timings).lines().map(|line| format!("    {line}\n")).collect();
        text += &format!("\n## Timings\n\n<details><summary>Every size and subject</summary>\n\n{table}\n</details>\n");
    }
    text
}

fn differences(Differences { headline, method, rows }: &Differences) -> String {
    let mut text = format!("\n## Differences from the baseline\n\n{headline} {}\n", escape_markdown(method));
    if !rows.is_empty() {
        text += "\n| change | audit | max error | misrounded | special | flushed |\n|---|---|--:|--:|--:|--:|\n";
    }
    for Difference { change, name, figures, .. } in rows {
        text += &markdown_row([change.word, name].into_iter().chain(figures.iter().map(String::as_str)));
    }
    for Difference { change, name, alerts, .. } in rows.iter().filter(|row| !row.alerts.is_empty()) {
        text += &format!("\n**{}** {}\n\n", change.word, escape_markdown(name));
        text.extend(alerts.iter().map(|alert| alert.lines("    ")));
    }
    text
}
