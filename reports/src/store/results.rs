//! Reads and writes results files.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::versioned::{parse_versioned, read_limited};
use crate::error::{Error, Result};
use crate::model::{FORMAT, Results};

impl Results {
    /// Reads a file of this or an earlier format.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = File::open(path).and_then(|file| read_limited(&file));
        let bytes = bytes.map_err(|source| Error::Read { path: path.into(), source })?;
        // Windows shells redirect output as UTF-16, or with a byte order mark.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        parse_versioned(&text, path, FORMAT)
    }

    /// Reads several files into one.
    pub fn read_all(first: &Path, rest: &[PathBuf]) -> Result<Self> {
        let mut results = Self::read(first)?;
        rest.iter().try_for_each(|path| Self::read(path).map(|more| results.append(more)))?;
        Ok(results)
    }

    /// The file's text.
    pub fn to_json(&self) -> String {
        let mut file = serde_json::to_value(self).expect("records hold only strings, numbers and lists");
        let records = file["results"].as_array_mut().into_iter().flatten().flat_map(serde_json::Value::as_object_mut);
        // Beside a grade, a null says that no precision explains the errors. Without one it would say too much.
        for record in records.filter(|record| !record.contains_key("grade")) {
            record.shift_remove("step_bits");
        }
        format!("{file:#}\n")
    }
}
