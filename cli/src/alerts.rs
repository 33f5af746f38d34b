//! Where a gate's verdict goes.

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use ulplab_reports::PendingFile;
use ulplab_reports::verdict::Verdict;

use crate::options::Common;
use crate::outcome::Outcome;
use crate::paths::{JUNIT, MARKDOWN, is_same_file};
use crate::terminal;

#[derive(Args)]
#[command(next_help_heading = "Alerts")]
pub struct Alerts {
    /// Also write a summary for a pull request. "$GITHUB_STEP_SUMMARY" is appended to
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Also write JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also print annotations for GitHub Actions: with --json, to stderr
    #[arg(long)]
    annotations: bool,
}

impl Alerts {
    /// Checks that the files can be written, and are none of the `inputs`. Then runs the gate and delivers its verdict.
    pub fn deliver(
        &self,
        common: &Common,
        inputs: &[&PathBuf],
        gate: impl FnOnce() -> Result<Verdict>,
    ) -> Result<Outcome> {
        // GitHub shows all that the commands of a step have added to it.
        let step_summary = env::var_os("GITHUB_STEP_SUMMARY").map(PathBuf::from);
        let step_summary = step_summary.filter(|summary| self.markdown.iter().any(|path| is_same_file(path, summary)));
        let markdown = match &step_summary {
            Some(path) => Some(PendingFile::create(path)?),
            None => self.markdown.as_ref().map(|path| MARKDOWN.create(path, inputs)).transpose()?,
        };
        let junit = self.junit.as_ref().map(|path| JUNIT.create(path, inputs.iter().copied().chain(&self.markdown)));
        let (junit, verdict) = (junit.transpose()?, gate()?);
        markdown.map_or(Ok(()), |file| match step_summary {
            Some(_) => file.append(format!("\n{}", verdict.to_markdown()).as_bytes()),
            None => file.finish(verdict.to_markdown().as_bytes()),
        })?;
        junit.map_or(Ok(()), |file| file.finish(verdict.to_junit()?.as_bytes()))?;
        let annotations = if self.annotations { verdict.to_annotations() } else { String::new() };
        if common.json {
            terminal::print_json(&verdict)?;
            terminal::remark(annotations);
        } else {
            terminal::print(verdict.to_text() + &annotations)?;
        }
        Ok(if verdict.passed { Outcome::Done } else { Outcome::LimitFailed })
    }
}
