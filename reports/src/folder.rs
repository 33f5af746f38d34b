//! The three files of a report.

use std::fs;
use std::path::Path;

use crate::verdict::Verdict;
use crate::{Error, PendingFile, Result, Results, html, markdown};

/// The folder of a report, found to be writable.
#[derive(Debug)]
pub struct ReportFolder {
    files: [PendingFile; 3],
}

impl ReportFolder {
    /// The page, the Markdown and the results.
    pub const FILES: [&str; 3] = ["index.html", "report.md", "results.json"];

    /// Creates the folder if it is missing.
    pub fn create(path: &Path) -> Result<Self> {
        fs::create_dir_all(path).map_err(|source| Error::Write { path: path.into(), source })?;
        let [page, markdown, results] = Self::FILES.map(|name| PendingFile::create(&path.join(name)));
        Ok(Self { files: [page?, markdown?, results?] })
    }

    /// Renders the results and writes all of [`FILES`](Self::FILES). Given the accuracy gate's verdict on them,
    /// the page and the Markdown also show how they differ from its baseline.
    pub fn write(&self, results: &Results, verdict: Option<&Verdict>) -> Result<()> {
        let texts = [html::render(results, verdict)?, markdown::render(results, verdict), results.to_json()];
        PendingFile::finish_all(&self.files.iter().zip(texts.iter().map(String::as_bytes)).collect::<Vec<_>>())
    }
}
