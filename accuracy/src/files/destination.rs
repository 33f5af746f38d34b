//! Writes tensors.

use std::path::{Path, PathBuf};

use ulplab_reports::PendingFile;

use super::kind::Kind;
use super::{npy, safetensors};
use crate::array::Array;
use crate::error::{Refusal, Result};

/// A file that tensors will be written to, whole or not at all.
#[derive(Debug)]
pub struct Destination {
    path: PathBuf,
    kind: Kind,
    file: PendingFile,
}

impl Destination {
    /// Checks the name, and that the place can be written.
    pub fn new(path: &Path) -> Result<Self> {
        let kind = Kind::of(path).filter(|kind| matches!(kind, Kind::Npy | Kind::Safetensors));
        let kind =
            kind.ok_or_else(|| Refusal::from("its name must end in .npy or .safetensors").of_file("write", path))?;
        Ok(Self { path: path.into(), kind, file: PendingFile::create(path)? })
    }

    /// Writes named tensors. A `.npy` file takes only one, and drops its name.
    pub fn write(&self, tensors: &[(String, Array)]) -> Result<()> {
        let bytes = match (self.kind, tensors) {
            (Kind::Npy, [(_, tensor)]) => npy::encode(tensor),
            (Kind::Npy, _) => Err("a .npy file holds one tensor; name a .safetensors file".into()),
            _ => safetensors::encode(tensors),
        };
        Ok(self.file.finish(&bytes.map_err(|refusal| refusal.of_file("write", &self.path))?)?)
    }
}
