//! Keeps the work of an audit that is stopped.

use std::path::PathBuf;
use std::{fs, io};

use sha2::{Digest, Sha256};
use ulplab_reports::{PendingFile, Record};

use super::state::State;
use crate::audit::builder::Checkpoints;
use crate::error::{Refusal, Remedy, Result};

impl Checkpoints<'_> {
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
            state.setup.heading.terms(),
            state.setup.seed,
            state.shard
        ]);
        self.folder.join(format!("{:.16x}.state", Sha256::digest(request.to_string())))
    }

    /// The saved state of this audit, or else the fresh one.
    pub(super) fn load(&self, fresh: State) -> Result<State> {
        let path = self.path(&fresh);
        let refused = |reason: String| Refusal::with_remedy(reason, Remedy::StartAfresh).of_file("resume from", &path);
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
        fs::create_dir_all(self.folder)
            .map_err(|error| Refusal::from(error).of_file("save the work in", self.folder))?;
        Ok(PendingFile::create(&self.path(state))?.finish(state.to_text().as_bytes())?)
    }

    pub(super) fn discard(&self, state: &State) {
        // Most audits never wrote one.
        let _ = fs::remove_file(self.path(state));
    }
}
