//! What can go wrong with results files and reports.

use std::io;
use std::path::PathBuf;

/// The result of reading or writing.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a file could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("cannot read {}", path.display())]
    #[non_exhaustive]
    Read { path: PathBuf, source: io::Error },
    #[error("cannot write {}", path.display())]
    #[non_exhaustive]
    Write { path: PathBuf, source: io::Error },
    #[error("{} is damaged or is not a results file", path.display())]
    #[non_exhaustive]
    Damaged { path: PathBuf, source: serde_json::Error },
    #[error("{} is damaged at line {line}, or is not a history", path.display())]
    #[non_exhaustive]
    DamagedHistory { path: PathBuf, line: usize, source: serde_json::Error },
    #[error("{} has format {format}, but this ulplab reads format {newest}; use a newer one", path.display())]
    #[non_exhaustive]
    Format { path: PathBuf, format: u32, newest: u32 },
    #[error("cannot render the report: {0}")]
    Render(String),
}
