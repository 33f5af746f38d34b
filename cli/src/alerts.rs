//! Where a gate's verdict goes.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use ulplab_reports::PendingFile;
use ulplab_reports::verdict::Verdict;

use crate::options::Common;
use crate::outcome::Outcome;
use crate::paths::must_differ;
use crate::terminal;

#[derive(Args)]
#[command(next_help_heading = "Alerts")]
pub struct Alerts {
    /// Also write a summary for a pull request, as to "$GITHUB_STEP_SUMMARY"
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
    /// Refuses alerts that would be written over one of these files.
    pub fn must_spare(&self, inputs: &[&PathBuf]) -> Result<()> {
        self.markdown.iter().try_for_each(|path| must_differ("--markdown", path, inputs))?;
        self.junit.iter().try_for_each(|path| must_differ("--junit", path, inputs))
    }

    /// Checks that the files can be written, then runs the gate and delivers its verdict.
    pub fn deliver(&self, common: &Common, gate: impl FnOnce() -> Result<Verdict>) -> Result<Outcome> {
        self.markdown.iter().try_for_each(|path| must_differ("--markdown", path, &self.junit))?;
        let [markdown, junit] = [&self.markdown, &self.junit].map(|path| path.as_deref().map(PendingFile::create));
        let (markdown, junit, verdict) = (markdown.transpose()?, junit.transpose()?, gate()?);
        markdown.map_or(Ok(()), |file| file.finish(verdict.to_markdown().as_bytes()))?;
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
