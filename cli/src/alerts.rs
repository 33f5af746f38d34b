//! Where a gate's verdict goes.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use ulplab_reports::PendingFile;
use ulplab_reports::verdict::Verdict;

use crate::commands::Outcome;
use crate::options::Common;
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
    pub fn must_spare<'a>(&self, inputs: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
        let place = |path: &PathBuf| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        for input in inputs {
            let is_replaced = self.markdown.iter().chain(&self.junit).any(|alert| place(alert) == place(input));
            ensure!(!is_replaced, "an alert would replace {}; name another file for it", input.display());
        }
        Ok(())
    }

    /// Checks that the files can be written, then runs the gate and delivers its verdict.
    pub fn deliver(&self, common: &Common, gate: impl FnOnce() -> Result<Verdict>) -> Result<Outcome> {
        let [markdown, junit] = [&self.markdown, &self.junit].map(|path| path.as_deref().map(PendingFile::create));
        let (markdown, junit, verdict) = (markdown.transpose()?, junit.transpose()?, gate()?);
        let annotations = if self.annotations { verdict.to_annotations() } else { String::new() };
        if common.json {
            terminal::print_json(&verdict)?;
            write!(std::io::stderr(), "{annotations}")?;
        } else {
            terminal::print(verdict.to_text() + &annotations)?;
        }
        markdown.map_or(Ok(()), |file| file.finish(verdict.to_markdown().as_bytes()))?;
        junit.map_or(Ok(()), |file| file.finish(verdict.to_junit()?.as_bytes()))?;
        Ok(if verdict.passed { Outcome::Done } else { Outcome::LimitFailed })
    }
}
