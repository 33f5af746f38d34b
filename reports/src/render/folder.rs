//! The three files of a report.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::{html, markdown};
use crate::error::{Error, Result};
use crate::model::Results;
use crate::model::verdict::Verdict;
use crate::store::PendingFile;

/// The folder of a report, found to be writable.
#[derive(Debug)]
pub struct ReportFolder {
    /// The first two of [`FILES`](Self::FILES), or all.
    files: Vec<PendingFile>,
}

impl ReportFolder {
    /// The page, the Markdown and the results.
    pub const FILES: [&str; 3] = ["index.html", "report.md", "results.json"];

    /// Creates the folder if it is missing.
    pub fn create(path: &Path) -> Result<Self> {
        Self::with_files(path, &Self::FILES)
    }

    /// The same for a report that is drawn from the folder's own results file, which is left as it is.
    pub fn around_its_results(path: &Path) -> Result<Self> {
        Self::with_files(path, &Self::FILES[..2])
    }

    /// The first of its [`FILES`](Self::FILES) that a folder already has, and that is no part of a report.
    pub fn foreign_file(folder: &Path) -> Result<Option<PathBuf>> {
        for path in Self::FILES.iter().map(|name| folder.join(name)).filter(|path| path.is_file()) {
            let mut start = Vec::new();
            let read = File::open(&path).and_then(|file| file.take(1024).read_to_end(&mut start));
            read.map_err(|source| Error::Read { path: path.clone(), source })?;
            let start = String::from_utf8_lossy(&start);
            if !(start.is_empty() || start.contains("ulplab") || start.contains("\"format\"")) {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    fn with_files(path: &Path, names: &[&str]) -> Result<Self> {
        fs::create_dir_all(path).map_err(|source| Error::Write { path: path.into(), source })?;
        Ok(Self { files: names.iter().map(|name| PendingFile::create(&path.join(name))).collect::<Result<_>>()? })
    }

    /// Renders the results and writes the files. Given the accuracy gate's verdict on them,
    /// the page and the Markdown also show how they differ from its baseline.
    pub fn write(&self, results: &Results, verdict: Option<&Verdict>) -> Result<()> {
        let texts = [html::render(results, verdict)?, markdown::render(results, verdict), results.to_json()];
        PendingFile::finish_all(&self.files.iter().zip(texts.iter().map(String::as_bytes)).collect::<Vec<_>>())
    }
}
