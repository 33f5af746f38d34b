//! Tensors in users' files: `.npy`, `.npz`, `.safetensors`, raw `.bin`, and text or CSV.

mod array;
mod blocks;
mod destination;
mod hints;
mod npy;
mod npz;
mod safetensors;
mod text;

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

#[doc(hidden)]
pub use array::Array;
use array::{Order, Stored};
pub(crate) use blocks::{Blocks, broadcast};
#[doc(hidden)]
pub use destination::Destination;
#[doc(hidden)]
pub use hints::{Hints, Origin};
use ulplab_kernels::{DType, Tensor};

use crate::{Error, Result};

/// The endings that [`open`] knows, for messages.
#[doc(hidden)]
pub const ENDINGS: &str = ".npy, .npz, .safetensors, .bin, .csv or .txt";

/// Why a file's contents were refused.
type Refusal = Box<dyn std::error::Error>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Npy,
    Npz,
    Safetensors,
    Raw,
    Text,
    Hex,
}

impl Kind {
    fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "npy" => Some(Self::Npy),
            "npz" => Some(Self::Npz),
            "safetensors" => Some(Self::Safetensors),
            "bin" | "raw" => Some(Self::Raw),
            "csv" | "tsv" | "txt" => Some(Self::Text),
            "hex" => Some(Self::Hex),
            _ => None,
        }
    }
}

/// Opens `FILE`, or `FILE:NAME` for one of several tensors or columns. Of a binary file it reads only the header.
#[doc(hidden)]
pub fn open(source: &str, hints: Hints) -> Result<Array> {
    let (path, name) = path_and_name(source);
    let open = || -> Result<Array, Refusal> {
        let kind = Kind::of(path.as_ref()).ok_or_else(|| format!("its name must end in {ENDINGS}"))?;
        // Opening a named pipe would wait for a writer.
        if !fs::metadata(path)?.is_file() {
            return Err("it is not a regular file".into());
        }
        let file = File::open(path)?;
        let (stored, name) = match (kind, name) {
            (Kind::Npy | Kind::Raw, Some(name)) => {
                return Err(format!("it holds one tensor with no name; leave out :{name}").into());
            }
            (Kind::Npy, _) => (npy::open(file, hints.dtype)?, None),
            (Kind::Npz, _) => npz::open(file, name, hints)?,
            (Kind::Safetensors, _) => safetensors::open(file, name, hints)?,
            (Kind::Raw, _) => (open_raw(file, hints.needed_dtype()?)?, None),
            (Kind::Text | Kind::Hex, _) => {
                return text::read(file, kind == Kind::Hex, name, hints).map(|(array, name)| array.of_file(path, name));
            }
        };
        Ok(Array::on_disk(path.into(), stored.with_bits_as(hints.dtype), kind == Kind::Raw).of_file(path, name))
    };
    open().map_err(|reason| Error::File { action: "read", path: path.into(), reason: reason.to_string() })
}

/// Reads `FILE`, or `FILE:NAME` for one of several tensors or columns. `dtype` is for a file that does not know its own.
pub fn read(source: &str, dtype: Option<DType>) -> Result<Tensor> {
    open(source, Hints { dtype, ..Hints::default() })?.to_tensor()
}

/// Whether the text has the form that [`open`] takes. The file need not exist.
#[doc(hidden)]
pub fn is_source(text: &str) -> bool {
    Kind::of(path_of(text).as_ref()).is_some()
}

/// The file of `FILE` or `FILE:NAME`.
#[doc(hidden)]
pub fn path_of(source: &str) -> &str {
    path_and_name(source).0
}

fn path_and_name(source: &str) -> (&str, Option<&str>) {
    // A tensor's name may hold a colon, and so may a path.
    let mut splits = source.match_indices(':').map(|(index, _)| (&source[..index], Some(&source[index + 1..])));
    let named = splits.find(|(path, _)| Kind::of(path.as_ref()).is_some());
    named.filter(|_| !Path::new(source).is_file()).unwrap_or((source, None))
}

/// Little-endian elements, and nothing else.
fn open_raw(file: File, dtype: DType) -> Result<Stored, Refusal> {
    let (length, mut start) = (usize::try_from(file.metadata()?.len())?, Vec::new());
    (&file).take(6).read_to_end(&mut start)?;
    if start == npy::MAGIC || start.starts_with(b"PK\x03\x04") {
        return Err("it is a .npy file or a zip archive, such as torch.save writes, and not raw elements".into());
    }
    if !length.is_multiple_of(dtype.size()) {
        return Err(
            format!("its {length} bytes are no whole number of {dtype} elements, which have {}", dtype.size()).into()
        );
    }
    Stored::new(file, 0..length as u64, dtype, vec![length / dtype.size()], Order::default())
}

/// Converts between this machine's byte order and a file's.
fn reorder(bytes: &mut [u8], dtype: DType, is_big_endian: bool) {
    if is_big_endian != cfg!(target_endian = "big") {
        bytes.chunks_exact_mut(dtype.part().size()).for_each(<[u8]>::reverse);
    }
}

fn little_endian_bytes(tensor: &Tensor) -> Result<Vec<u8>, Refusal> {
    let mut bytes = tensor.to_bytes()?;
    reorder(&mut bytes, tensor.dtype(), false);
    Ok(bytes)
}
