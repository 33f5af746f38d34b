//! Writes tensors.

use std::path::{Path, PathBuf};

use ulplab_kernels::Tensor;
use ulplab_reports::PendingFile;

use super::{Kind, Refusal, npy, safetensors};
use crate::{Error, Result};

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
        let kind = kind.ok_or_else(|| cannot_write(path, "its name must end in .npy or .safetensors".into()))?;
        Ok(Self { path: path.into(), kind, file: PendingFile::create(path)? })
    }

    /// Writes named tensors. A `.npy` file takes only one, and drops its name.
    pub fn write(&self, tensors: &[(String, Tensor)]) -> Result<()> {
        let bytes = match (self.kind, tensors) {
            (Kind::Npy, [(_, tensor)]) => npy::encode(tensor),
            (Kind::Npy, _) => Err("a .npy file holds one tensor; name a .safetensors file".into()),
            _ => safetensors::encode(tensors),
        };
        Ok(self.file.finish(&bytes.map_err(|reason| cannot_write(&self.path, reason))?)?)
    }
}

fn cannot_write(path: &Path, reason: Refusal) -> Error {
    Error::File { action: "write", path: path.into(), reason: reason.to_string() }
}
