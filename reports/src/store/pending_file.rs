//! Writes files whole or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;
use tempfile::NamedTempFile;

use crate::error::{Error, Result};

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
        existing.iter().try_for_each(check_writable)?;
        let folder = self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        // Opened by hand, so that it gets the usual permissions and errors do not name the temporary file.
        let mut file = tempfile::Builder::new().prefix(".ulplab-").make_in(folder, |path| File::create_new(path))?;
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

    /// Adds to the end of the file, in place, as other programs that write to it do.
    pub fn append(&self, contents: &[u8]) -> Result<()> {
        let file = File::options().append(true).create(true).open(&self.path);
        file.and_then(|mut file| file.write_all(contents)).map_err(|source| self.failed(source))
    }

    /// Writes what `revise` makes of the file, which it reads itself if it is told that there is one. No other call of
    /// this function writes in between. If one has, `revise` is called again.
    pub fn revise<E: From<Error>>(
        &self,
        mut revise: impl FnMut(bool) -> std::result::Result<String, E>,
    ) -> std::result::Result<(), E> {
        loop {
            let lock = self.lock().map_err(|source| self.failed(source))?;
            let staged = self.stage(revise(lock.is_some())?.as_bytes()).map_err(|source| self.failed(source))?;
            match if lock.is_some() { staged.persist(&self.path) } else { staged.persist_noclobber(&self.path) } {
                Err(error) if error.error.kind() == ErrorKind::AlreadyExists && self.path.exists() => {}
                done => return Ok(done.map(drop).map_err(|error| self.failed(error.error))?),
            }
        }
    }

    /// The file, locked. None if there is none.
    fn lock(&self) -> io::Result<Option<Handle>> {
        loop {
            let file = match File::options().write(true).open(&self.path) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
                file => Handle::from_file(file?)?,
            };
            file.as_file().lock()?;
            // Whoever had the lock has put another file in its place.
            if file == Handle::from_path(&self.path)? {
                return Ok(Some(file));
            }
        }
    }

    fn failed(&self, source: io::Error) -> Error {
        Error::Write { path: self.path.clone(), source }
    }

    /// Writes several files, and puts none in place until all are on disk.
    pub fn finish_all(files: &[(&Self, &[u8])]) -> Result<()> {
        let staged = files.iter().map(|(file, contents)| file.stage(contents).map_err(|source| file.failed(source)));
        for (temporary, (file, _)) in staged.collect::<Result<Vec<_>>>()?.into_iter().zip(files) {
            temporary.persist(&file.path).map_err(|error| file.failed(error.error))?;
        }
        Ok(())
    }
}

/// The system would let a read-only file be renamed over, and let root write to it.
pub fn check_writable(existing: &fs::Metadata) -> io::Result<()> {
    match (existing.is_file(), existing.permissions().readonly()) {
        (false, _) => Err(io::Error::other("it is not a regular file")),
        (_, true) => Err(io::Error::other("it is read-only")),
        _ => Ok(()),
    }
}
