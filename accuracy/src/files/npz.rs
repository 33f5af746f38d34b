//! NumPy's `.npz` archives, compressed or not.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};

use zip::ZipArchive;

use super::hints::Hints;
use super::npy;
use super::stored::Stored;
use crate::error::Refusal;

fn damaged(error: &dyn std::error::Error) -> String {
    format!("it is damaged or cut short: {error}")
}

pub fn names(file: &File) -> Result<Vec<String>, Refusal> {
    let archive = ZipArchive::new(BufReader::new(file)).map_err(|error| damaged(&error))?;
    let members: Vec<String> = archive.file_names().map(|name| name.map(String::from)).collect::<Result<_, _>>()?;
    Ok(members.iter().filter_map(|member| member.strip_suffix(".npy")).map(String::from).collect())
}

/// Unpacks one array into a temporary file, since a compressed one cannot be read in blocks.
pub fn open(file: File, picked: Option<&str>, hints: Hints) -> Result<(Stored, Option<String>), Refusal> {
    let names = names(&file)?;
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let mut archive = ZipArchive::new(BufReader::new(file)).map_err(|error| damaged(&error))?;
    let name = names[hints.choose(&names, picked, "array")?];
    let mut member = archive.by_name(&format!("{name}.npy")).map_err(|error| damaged(&error))?;
    // The header is judged first, so that nothing is unpacked in vain.
    let (length, mut unpacked) = (member.size(), tempfile::tempfile()?);
    io::copy(&mut (&mut member).take(npy::MAX_PREAMBLE as u64), &mut unpacked).map_err(|error| damaged(&error))?;
    unpacked.rewind()?;
    let stored = npy::open_of_length(unpacked.try_clone()?, length, hints.dtype)?;
    unpacked.seek(io::SeekFrom::End(0))?;
    io::copy(&mut (&mut member).take(length), &mut unpacked)
        .map_err(|error| format!("could not unpack it into {}: {error}", std::env::temp_dir().display()))?;
    if unpacked.stream_position()? != length {
        return Err("it is damaged: an array is not as long as the archive says".into());
    }
    Ok((stored, Some(name.into())))
}
