//! Reads JSON files that state the version of their format.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

/// The most that a results file or a history may hold, since they are read whole.
const MAX_BYTES: u64 = 256 << 20;

/// All the bytes of a file, unless there are too many.
pub fn read_limited(file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    // A pipe does not know its length.
    if file.metadata()?.len() > MAX_BYTES || file.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(io::Error::other(format!("it is past the limit of {} MiB", MAX_BYTES >> 20)));
    }
    Ok(bytes)
}

/// Reads the version first, so that a newer file is refused for that and not for its shape.
pub fn parse_versioned<T: DeserializeOwned>(text: &str, path: &Path, newest: u32) -> Result<T> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let damaged = |source| Error::Damaged { path: path.into(), source };
    let Version { format } = serde_json::from_str(text).map_err(damaged)?;
    if format != newest {
        return Err(Error::Format { path: path.into(), format, newest });
    }
    serde_json::from_str(text).map_err(damaged)
}
