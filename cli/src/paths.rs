//! Keeps a command's outputs off its inputs.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use ulplab_reports::{PendingFile, ReportFolder};

/// A kind of file that a flag writes.
pub struct Output {
    flag: &'static str,
    ending: &'static str,
    /// How such a file begins.
    opening: &'static str,
}

pub const RESULTS: Output = Output { flag: "--output", ending: "json", opening: "{" };
pub const PAGE: Output = Output { flag: "--output", ending: "html", opening: "<" };
pub const MARKDOWN: Output = Output { flag: "--markdown", ending: "md", opening: "### The " };
pub const JUNIT: Output = Output { flag: "--junit", ending: "xml", opening: "<" };

pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let place = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    place(a) == place(b)
}

/// Refuses `output`, which `flag` named, if it is one of the others.
pub fn must_differ<P: AsRef<Path>>(flag: &str, output: &Path, others: impl IntoIterator<Item = P>) -> Result<()> {
    for other in others {
        let other = other.as_ref();
        ensure!(!is_same_file(output, other), "{flag} would replace {}; name another place", other.display());
    }
    Ok(())
}

/// Refuses to replace a file in a report's folder that is no part of a report. The user did not name it.
pub fn must_be_of_a_report(folder: &Path) -> Result<()> {
    match ReportFolder::foreign_file(folder)? {
        Some(path) => {
            bail!("--out would replace {}, which is no part of a report; name another folder", path.display())
        }
        None => Ok(()),
    }
}

impl Output {
    /// Refuses to replace one of the `inputs`, or a file of another kind. A subject's sources are such files, and nothing
    /// lists them all.
    pub fn create<P: AsRef<Path>>(&self, path: &Path, inputs: impl IntoIterator<Item = P>) -> Result<PendingFile> {
        must_differ(self.flag, path, inputs)?;
        let (pending, mut start) = (PendingFile::create(path)?, Vec::new());
        if path.exists() && !path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(self.ending)) {
            File::open(path)?.take(self.opening.len() as u64).read_to_end(&mut start)?;
        }
        ensure!(
            self.opening.as_bytes().starts_with(&start),
            "{} would replace {}, which is a file of another kind; name a .{} file",
            self.flag,
            path.display(),
            self.ending
        );
        Ok(pending)
    }
}
