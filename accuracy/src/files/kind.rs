//! What a file's name says of it.

use std::path::Path;

/// The endings that are known, for messages.
pub const ENDINGS: &str = ".npy, .npz, .safetensors, .pt, .bin, .csv or .txt";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Npy,
    Npz,
    Safetensors,
    Torch,
    Raw,
    Text,
    Hex,
}

impl Kind {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "npy" => Some(Self::Npy),
            "npz" => Some(Self::Npz),
            "safetensors" => Some(Self::Safetensors),
            "pt" | "pth" => Some(Self::Torch),
            "bin" | "raw" => Some(Self::Raw),
            "csv" | "tsv" | "txt" => Some(Self::Text),
            "hex" => Some(Self::Hex),
            _ => None,
        }
    }
}

/// Whether the text has the form that [`open`](super::open) takes. The file need not exist.
pub fn is_source(text: &str) -> bool {
    Kind::of(path_of(text).as_ref()).is_some()
}

/// The file of `FILE` or `FILE:NAME`.
pub fn path_of(source: &str) -> &str {
    path_and_name(source).0
}

pub fn path_and_name(source: &str) -> (&str, Option<&str>) {
    // A tensor's name may hold a colon, and so may a path.
    let mut splits = source.match_indices(':').map(|(index, _)| (&source[..index], Some(&source[index + 1..])));
    let named = splits.find(|(path, _)| Kind::of(path.as_ref()).is_some());
    named.filter(|_| !Path::new(source).is_file()).unwrap_or((source, None))
}
