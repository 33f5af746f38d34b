//! Keeps the work of an audit that is stopped.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, io};

use sha2::{Digest, Sha256};
use ulplab_reports::{PendingFile, Record};

use super::state::State;
use crate::{Error, Result};

/// Where an audit saves its work: every half minute, and when it is told to stop. It removes that once it is done.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Checkpoints<'a> {
    /// Each audit has a file of its own in here.
    pub folder: &'a Path,
    /// Once this is set, the audit ends with [`Error::Interrupted`].
    pub stop: &'a AtomicBool,
    /// Whether it continues from its file, if there is one.
    pub resume: bool,
}

impl<'a> Checkpoints<'a> {
    /// The three fields, in order.
    pub fn new(folder: &'a Path, stop: &'a AtomicBool, resume: bool) -> Self {
        Self { folder, stop, resume }
    }

    pub(super) fn must_stop(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// Named by what was asked for, so that a subject that has changed since is noticed.
    fn path(&self, state: &State) -> PathBuf {
        let Record { op, dtype, result_dtype, subject, settings, inputs, ranges, .. } = &state.setup.heading;
        let (backend, mode, overflow) = (&settings.backend, &settings.mode, &settings.overflow);
        let request = serde_json::json!([
            op,
            dtype,
            result_dtype,
            subject,
            backend,
            mode,
            overflow,
            inputs,
            ranges,
            state.setup.seed,
            state.shard
        ]);
        self.folder.join(format!("{:.16x}.state", Sha256::digest(request.to_string())))
    }

    /// The saved state of this audit, or else the fresh one.
    pub(super) fn load(&self, fresh: State) -> Result<State> {
        let path = self.path(&fresh);
        let refused = |reason: String| Error::File {
            action: "resume from",
            path: path.clone(),
            reason: format!("{reason}; start afresh, without --resume"),
        };
        let saved = match self.resume.then(|| fs::read_to_string(&path)) {
            Some(Ok(text)) => State::from_text(&text, refused)?,
            Some(Err(error)) if error.kind() != io::ErrorKind::NotFound => return Err(refused(error.to_string())),
            _ => return Ok(fresh),
        };
        match saved.setup.difference(&fresh.setup) {
            Some(difference) => Err(refused(format!("that audit was not this one: {difference}"))),
            None => Ok(State { setup: fresh.setup, probe_errors: &saved.probe_errors | &fresh.probe_errors, ..saved }),
        }
    }

    pub(super) fn save(&self, state: &State) -> Result<()> {
        let unwritable = |error: io::Error| Error::File {
            action: "save the work in",
            path: self.folder.into(),
            reason: error.to_string(),
        };
        fs::create_dir_all(self.folder).map_err(unwritable)?;
        Ok(PendingFile::create(&self.path(state))?.finish(state.to_text().as_bytes())?)
    }

    pub(super) fn discard(&self, state: &State) {
        // Most audits never wrote one.
        let _ = fs::remove_file(self.path(state));
    }
}
