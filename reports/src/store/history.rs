//! The history file. It has one line of JSON for each run, and is only ever appended to.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use serde::de::IgnoredAny;

use super::pending_file::check_writable;
use super::versioned::{parse_versioned, read_limited};
use crate::error::{Error, Result};
use crate::model::history::{FORMAT, History, Run};

/// How every line begins.
const OPENING: &str = r#"{"format":"#;

impl History {
    /// Reads a file of this or an earlier format.
    pub fn read(path: &Path) -> Result<Self> {
        let locked = File::open(path).and_then(|file| file.lock_shared().map(|()| file));
        let bytes = locked.and_then(|file| read_limited(&file));
        Self::parse(&bytes.map_err(|source| Error::Read { path: path.into(), source })?, path)
    }

    /// Appends the run that `make` gives for the history so far. Others wait meanwhile, and no earlier byte is rewritten.
    pub fn append<E: From<Error>>(
        path: &Path,
        make: impl FnOnce(&Self) -> std::result::Result<Run, E>,
    ) -> std::result::Result<Run, E> {
        let failed = |source| Error::Write { path: path.into(), source };
        let mut file = File::options().read(true).append(true).create(true).open(path).map_err(failed)?;
        file.metadata().and_then(|existing| check_writable(&existing)).map_err(failed)?;
        let bytes = file.lock().and_then(|()| read_limited(&file)).map_err(failed)?;
        if std::str::from_utf8(&bytes[..bytes.len().min(OPENING.len())]).is_err() {
            return Err(failed(io::Error::other("lines can be added only to UTF-8 text")).into());
        }
        let run = make(&Self::parse(&bytes, path)?)?;
        let opening = if bytes.last().is_some_and(|&last| last != b'\n') { "\n" } else { "" };
        let line = format!("{opening}{}\n", serde_json::to_string(&run).expect("it holds only strings and numbers"));
        file.write_all(line.as_bytes()).and_then(|()| file.sync_all()).map_err(failed)?;
        Ok(run)
    }

    fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        let (mut history, (text, ..)) = (Self::default(), encoding_rs::UTF_8.decode(bytes));
        for (index, line) in text.lines().map(str::trim).enumerate().filter(|(_, line)| !line.is_empty()) {
            match parse_versioned(line, path, FORMAT) {
                Err(Error::Damaged { .. }) if is_unfinished(line) => history.unfinished.push(index + 1),
                Err(Error::Damaged { source, .. }) => {
                    return Err(Error::DamagedHistory { path: path.into(), line: index + 1, source });
                }
                run => history.runs.push(run?),
            }
        }
        Ok(history)
    }
}

/// Whether it is the start of one of our lines. A crash may leave zeros for the rest.
fn is_unfinished(line: &str) -> bool {
    let line = line.trim_end_matches('\0');
    // A number that ends in its sign, point or `e` is an error of another kind, until it has one more digit.
    let ends_early = |text: &str| serde_json::from_str::<IgnoredAny>(text).is_err_and(|error| error.is_eof());
    OPENING.starts_with(line) || line.starts_with(OPENING) && (ends_early(line) || ends_early(&format!("{line}0")))
}
