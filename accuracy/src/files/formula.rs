//! A formula in a file of its own.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{Refusal, Result};

const MAX_BYTES: u64 = 1 << 24;

/// The text of a file that holds a reference, in UTF-8 or, with a byte order mark, UTF-16.
pub fn read_formula(path: &Path) -> Result<String> {
    let read = || {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        match encoding_rs::UTF_8.decode(&bytes) {
            _ if bytes.len() as u64 > MAX_BYTES => Err("it is past the limit of 16 MiB for a formula".into()),
            (text, ..) if text.trim().is_empty() => Err("it holds no formula".into()),
            (text, ..) => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
        }
    };
    read().map_err(|refusal: Refusal| refusal.of_file("read", path))
}
