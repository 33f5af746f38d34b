//! The results file: what `audit --json` prints and `report` saves. docs/results.md describes each field.
//!
//! A later release may add fields, so unknown ones are ignored and new ones must have defaults.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Environment, Error, Record, Result, Timing};

/// The version of the file format that this release writes.
pub const FORMAT: u32 = 1;

/// The most that a results file or a history may hold, since they are read whole.
const MAX_BYTES: u64 = 256 << 20;

/// Audits and timings, and where they were made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Results {
    /// The version of the format.
    pub format: u32,
    /// The machine and software.
    #[serde(default)]
    pub environment: Environment,
    /// One entry per op, dtype and subject.
    pub results: Vec<Record>,
    /// One entry per op, dtype, size and subject.
    #[serde(default)]
    pub timings: Vec<Timing>,
    #[doc(hidden)]
    #[serde(skip)]
    pub non_exhaustive: (),
}

impl Results {
    /// No results yet.
    pub fn new(environment: Environment) -> Self {
        Self { format: FORMAT, environment, results: Vec::new(), timings: Vec::new(), non_exhaustive: () }
    }

    /// Reads a file of this or an earlier format.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = File::open(path).and_then(|file| contents(&file));
        let bytes = bytes.map_err(|source| Error::Read { path: path.into(), source })?;
        // Windows shells redirect output as UTF-16, or with a byte order mark.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        parse_versioned(&text, path, FORMAT)
    }

    /// The file's text.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("records hold only strings, numbers and lists") + "\n"
    }

    /// Appends another file's entries. Those made elsewhere keep their own environment.
    pub fn append(&mut self, mut other: Self) {
        if other.environment != self.environment {
            let records = other.results.iter_mut().map(|record| &mut record.environment);
            for environment in records.chain(other.timings.iter_mut().map(|timing| &mut timing.environment)) {
                environment.get_or_insert_with(|| other.environment.clone());
            }
        }
        self.results.extend(other.results);
        self.timings.extend(other.timings);
    }

    /// Its records, each with an environment of its own, and so with its seed.
    #[doc(hidden)]
    pub fn seeded_records(&self) -> impl Iterator<Item = Record> {
        self.results.iter().cloned().map(|mut record| {
            record.environment.get_or_insert_with(|| self.environment.clone());
            record
        })
    }

    /// Reads several files into one.
    #[doc(hidden)]
    pub fn read_all(first: &Path, rest: &[PathBuf]) -> Result<Self> {
        let mut results = Self::read(first)?;
        rest.iter().try_for_each(|path| Self::read(path).map(|more| results.append(more)))?;
        Ok(results)
    }

    /// Whether no record breaks its bound.
    pub fn passed(&self) -> bool {
        self.results.iter().all(|record| record.passed != Some(false))
    }
}

pub(crate) fn contents(file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    // A pipe does not know its length.
    if file.metadata()?.len() > MAX_BYTES || file.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(io::Error::other(format!("it is past the limit of {} MiB", MAX_BYTES >> 20)));
    }
    Ok(bytes)
}

/// Reads the version first, so that a newer file is refused for that and not for its shape.
pub(crate) fn parse_versioned<T: DeserializeOwned>(text: &str, path: &Path, newest: u32) -> Result<T> {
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
