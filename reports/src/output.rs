//! Writes files whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// A file on its way to a path. Until [`finish_all`](Self::finish_all), what was there stays.
///
/// Creating it first shows at once, not after a long run, that the place cannot be written.
#[derive(Debug)]
pub struct PendingFile {
    path: PathBuf,
}

impl PendingFile {
    /// Checks that `path` can be written.
    pub fn create(path: &Path) -> Result<Self> {
        // Renaming over a link would replace the link, not the file that the user means.
        let pending = Self { path: fs::canonicalize(path).unwrap_or_else(|_| path.into()) };
        pending.stage(&[]).map_err(|source| Error::Write { path: path.into(), source })?;
        Ok(pending)
    }

    fn stage(&self, contents: &[u8]) -> io::Result<NamedTempFile> {
        let existing = fs::metadata(&self.path).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return Err(io::Error::other("it is not a regular file"));
        }
        let folder = self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        // Opened by hand, so that it gets the usual permissions and errors do not name the temporary file.
        let mut file =
            tempfile::Builder::new().prefix(".ulplab-").make_in(folder, |path| fs::File::create_new(path))?;
        file.as_file_mut().write_all(contents)?;
        if let Some(existing) = existing {
            file.as_file().set_permissions(existing.permissions())?;
        }
        file.as_file().sync_all()?;
        Ok(file)
    }

    /// Writes the file.
    pub fn finish(&self, contents: &[u8]) -> Result<()> {
        Self::finish_all(&[(self, contents)])
    }

    /// Writes several files, and puts none in place until all are on disk.
    pub fn finish_all(files: &[(&Self, &[u8])]) -> Result<()> {
        let failed = |file: &Self, source| Error::Write { path: file.path.clone(), source };
        let staged = files.iter().map(|(file, contents)| file.stage(contents).map_err(|source| failed(file, source)));
        for (temporary, (file, _)) in staged.collect::<Result<Vec<_>>>()?.into_iter().zip(files) {
            temporary.persist(&file.path).map_err(|error| failed(file, error.error))?;
        }
        Ok(())
    }
}
