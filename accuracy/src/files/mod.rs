//! Tensors in users' files: `.npy` and `.safetensors`.

mod npy;
mod safetensors;

use std::fs;
use std::path::{Path, PathBuf};

use ulplab_kernels::{DType, Tensor};
use ulplab_reports::PendingFile;

use crate::{Error, Result};

/// Why a file's contents were refused.
type Refusal = Box<dyn std::error::Error>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Npy,
    Safetensors,
}

impl Kind {
    fn of(path: &Path) -> std::result::Result<Self, Refusal> {
        match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "npy" => Ok(Self::Npy),
            Some(extension) if extension == "safetensors" => Ok(Self::Safetensors),
            _ => Err("its name must end in .npy or .safetensors".into()),
        }
    }
}

/// Reads `FILE`, or `FILE:NAME` from a `.safetensors` file of several tensors.
///
/// `bits_as` is the dtype of elements that were saved without theirs: as raw bytes (`V2`), or as integers
/// of the same width, 16 bits at most. Other files keep their own dtype.
pub fn read(source: &str, bits_as: Option<DType>) -> Result<Tensor> {
    let (path, name) = path_and_name(source);
    let read = || match Kind::of(path.as_ref())? {
        Kind::Npy => npy::decode(&fs::read(path)?, bits_as),
        Kind::Safetensors => safetensors::decode(&fs::read(path)?, name, bits_as),
    };
    read().map_err(|reason| Error::File { action: "read", path: path.into(), reason: reason.to_string() })
}

/// Whether the text has the form that [`read`] takes. The file need not exist.
pub fn is_source(text: &str) -> bool {
    Kind::of(path_and_name(text).0.as_ref()).is_ok()
}

fn path_and_name(source: &str) -> (&str, Option<&str>) {
    // A tensor's name may hold a colon, and so may a path.
    let mut splits = source.match_indices(':').map(|(index, _)| (&source[..index], Some(&source[index + 1..])));
    let named = splits.find(|(path, _)| Kind::of(path.as_ref()).is_ok_and(|kind| kind == Kind::Safetensors));
    named.filter(|_| !Path::new(source).is_file()).unwrap_or((source, None))
}

/// The dtype to read elements as that a file calls `stored`.
fn reinterpreted(stored: DType, bits_as: Option<DType>) -> DType {
    // NumPy has f16, so signed integers beside it are just that.
    let bits_as = bits_as.filter(|&dtype| (stored, dtype) != (DType::I16, DType::F16));
    let may_be_bits = stored.integer_range().is_some() && stored != DType::Bool && stored.size() <= 2;
    bits_as.filter(|dtype| may_be_bits && dtype.is_floating() && dtype.size() == stored.size()).unwrap_or(stored)
}

/// Converts between this machine's byte order and a file's.
fn reorder(bytes: &mut [u8], dtype: DType, is_big_endian: bool) {
    if is_big_endian != cfg!(target_endian = "big") {
        bytes.chunks_exact_mut(dtype.part().size()).for_each(<[u8]>::reverse);
    }
}

fn little_endian_bytes(tensor: &Tensor) -> std::result::Result<Vec<u8>, Refusal> {
    let mut bytes = tensor.to_bytes()?;
    reorder(&mut bytes, tensor.dtype(), false);
    Ok(bytes)
}

fn from_file_bytes(
    bytes: &[u8],
    shape: &[usize],
    dtype: DType,
    is_big_endian: bool,
) -> std::result::Result<Tensor, Refusal> {
    let mut bytes = std::borrow::Cow::from(bytes);
    if is_big_endian != cfg!(target_endian = "big") {
        reorder(bytes.to_mut(), dtype, is_big_endian);
    }
    Tensor::from_bytes(&bytes, shape, dtype)
        .map_err(|error| format!("its data does not match its header: {error}").into())
}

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
        let kind = Kind::of(path).map_err(|reason| cannot_write(path, reason))?;
        Ok(Self { path: path.into(), kind, file: PendingFile::create(path)? })
    }

    /// Writes named tensors. A `.npy` file takes only one, and drops its name.
    pub fn write(&self, tensors: &[(String, Tensor)]) -> Result<()> {
        let bytes = match (self.kind, tensors) {
            (Kind::Npy, [(_, tensor)]) => npy::encode(tensor),
            (Kind::Npy, _) => Err("a .npy file holds one tensor; name a .safetensors file".into()),
            (Kind::Safetensors, _) => safetensors::encode(tensors),
        };
        Ok(self.file.finish(&bytes.map_err(|reason| cannot_write(&self.path, reason))?)?)
    }
}

fn cannot_write(path: &Path, reason: Refusal) -> Error {
    Error::File { action: "write", path: path.into(), reason: reason.to_string() }
}
