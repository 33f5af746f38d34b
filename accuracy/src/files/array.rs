//! A tensor that may still be in its file.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use ulplab_kernels::{Category, DType, Tensor};

use super::{Refusal, reorder};
use crate::{Error, Result};

/// A tensor in memory or in a file, from which any block can be read.
#[derive(Debug)]
pub struct Array {
    place: Place,
    /// A raw file or a column of text has no shape of its own, and takes that of its fellows.
    pub(super) is_flat: bool,
    /// Its file, and its name there if it has one.
    source: Option<(PathBuf, Option<String>)>,
}

#[derive(Debug)]
enum Place {
    Memory(Tensor),
    Disk(PathBuf, Stored),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Order {
    pub is_big_endian: bool,
    pub is_column_major: bool,
}

/// Elements without gaps, which the file is known to hold.
#[derive(Debug)]
pub struct Stored {
    file: File,
    start: u64,
    dtype: DType,
    shape: Vec<usize>,
    order: Order,
    /// What the values were before they were converted for saving.
    original: Option<DType>,
    /// The integers that the file has, if they are read as the bits of `dtype`.
    integers: Option<DType>,
}

impl Stored {
    /// `bytes` is the part of the file that a header's claims must match.
    pub(super) fn new(
        file: File,
        bytes: Range<u64>,
        dtype: DType,
        shape: Vec<usize>,
        order: Order,
    ) -> Result<Self, Refusal> {
        let mismatch = |reason: String| format!("its data does not match its header: {reason}");
        let view = Tensor::zeros(&[], dtype)?.expand(&shape).map_err(|error| mismatch(error.to_string()))?;
        let (claimed, held) =
            (view.numel() as u128 * dtype.size() as u128, u128::from(bytes.end.saturating_sub(bytes.start)));
        if claimed != held {
            let cut = if claimed > held { ", so it may be cut short" } else { "" };
            return Err(mismatch(format!(
                "{dtype} of shape {shape:?} takes {claimed} bytes, and it holds {held}{cut}"
            ))
            .into());
        }
        Ok(Self { file, start: bytes.start, dtype, shape, order, original: None, integers: None })
    }

    /// Takes integers of at most 16 bits for the bits of a float of their size.
    pub(super) fn with_bits_as(self, dtype: Option<DType>) -> Self {
        let stored = self.dtype;
        let may_be_bits = stored.integer_range().is_some() && stored != DType::Bool && stored.size() <= 2;
        // NumPy has f16, so signed integers beside it are just that.
        let fits = |&dtype: &DType| {
            dtype.is_floating() && dtype.size() == stored.size() && (stored, dtype) != (DType::I16, DType::F16)
        };
        match dtype.filter(fits).filter(|_| may_be_bits) {
            Some(dtype) => Self { dtype, integers: Some(stored), ..self },
            None => self,
        }
    }

    fn block(&self, ranges: &[Range<usize>]) -> Result<Tensor, Refusal> {
        // Innermost first.
        let mut dims: Vec<(Range<usize>, usize)> = ranges.iter().cloned().zip(self.shape.iter().copied()).collect();
        if !self.order.is_column_major {
            dims.reverse();
        }
        let (size, count) = (self.dtype.size(), ranges.iter().map(Range::len).product::<usize>());
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(count * size)?;
        bytes.resize(count * size, 0);
        // One read takes the dimensions that are whole, and the first that is not.
        let whole = dims.iter().take_while(|(range, size)| range.len() == *size).count();
        let run: usize = dims.iter().take(whole + 1).map(|(range, _)| range.len()).product();
        for (number, target) in bytes.chunks_mut((run * size).max(1)).enumerate() {
            let (mut rest, mut offset, mut stride) = (number * run, 0, 1);
            for (range, size) in &dims {
                offset += (range.start + rest % range.len()) * stride;
                (rest, stride) = (rest / range.len(), stride * size);
            }
            self.file.read_exact_at(target, self.start + (offset * size) as u64)?;
        }
        reorder(&mut bytes, self.dtype, self.order.is_big_endian);
        let shape: Vec<usize> = dims.iter().rev().map(|(range, _)| range.len()).collect();
        let (tensor, reversed) = (Tensor::from_bytes(&bytes, &shape, self.dtype)?, (0..shape.len() as isize).rev());
        let tensor = if self.order.is_column_major { tensor.permute(&reversed.collect::<Vec<_>>())? } else { tensor };
        self.original.map_or(Ok(tensor.clone()), |dtype| without_rounding(&tensor, dtype))
    }
}

fn without_rounding(tensor: &Tensor, dtype: DType) -> Result<Tensor, Refusal> {
    let cast = tensor.to_dtype(dtype)?;
    let pairs =
        tensor.to_dtype(DType::F64)?.to_vec::<f64>()?.into_iter().zip(cast.to_dtype(DType::F64)?.to_vec::<f64>()?);
    match pairs.into_iter().find(|&(saved, cast)| saved != cast && !saved.is_nan()) {
        Some((saved, _)) => Err(format!("it holds {}, and its value {saved:?} is no {dtype}; if it is not widened from {dtype}, name its own dtype with --dtype or --result-dtype", tensor.dtype()).into()),
        None => Ok(cast),
    }
}

impl From<Tensor> for Array {
    fn from(tensor: Tensor) -> Self {
        Self { place: Place::Memory(tensor), is_flat: false, source: None }
    }
}

impl Array {
    pub(super) fn on_disk(path: PathBuf, stored: Stored, is_flat: bool) -> Self {
        Self { place: Place::Disk(path, stored), is_flat, source: None }
    }

    pub(super) fn flat(tensor: Tensor) -> Self {
        Self { is_flat: true, ..tensor.into() }
    }

    pub(super) fn of_file(self, path: &str, name: Option<String>) -> Self {
        Self { source: Some((path.into(), name)), ..self }
    }

    /// `FILE` or `FILE:NAME`, if it was read from one.
    pub fn source(&self) -> Option<String> {
        let (path, name) = self.source.as_ref()?;
        Some(name.iter().fold(path.display().to_string(), |path, name| format!("{path}:{name}")))
    }

    /// Whether both are one tensor or column of one file.
    pub fn is_same(&self, other: &Self) -> bool {
        let place = |array: &Self| array.source.clone().map(|(path, name)| (path.canonicalize().ok(), name));
        self.source.is_some() && place(self) == place(other)
    }

    /// The integers that its file has, if they are read as the bits of floats.
    pub fn saved_as_integers(&self) -> Option<DType> {
        match &self.place {
            Place::Memory(_) => None,
            Place::Disk(_, stored) => stored.integers,
        }
    }

    /// The type of its elements.
    pub fn dtype(&self) -> DType {
        match &self.place {
            Place::Memory(tensor) => tensor.dtype(),
            Place::Disk(_, stored) => stored.original.unwrap_or(stored.dtype),
        }
    }

    /// Reads a file of real floats as another such dtype, from which they were widened. Any other value is an error.
    pub fn narrow_to(&mut self, dtype: DType) {
        if let Place::Disk(_, stored) = &mut self.place
            && [stored.dtype, dtype].iter().all(|dtype| dtype.category() == Category::Float)
            && dtype.size() < stored.dtype.size()
        {
            stored.original = Some(dtype);
        }
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &[usize] {
        match &self.place {
            Place::Memory(tensor) => tensor.shape(),
            Place::Disk(_, stored) => &stored.shape,
        }
    }

    /// All of it.
    pub fn to_tensor(&self) -> Result<Tensor> {
        self.block(&self.shape().iter().map(|&size| 0..size).collect::<Vec<_>>())
    }

    pub(super) fn is_column_major(&self) -> bool {
        matches!(&self.place, Place::Disk(_, stored) if stored.order.is_column_major)
    }

    /// For a flat one, and a shape of as many elements.
    pub(super) fn take_shape(&mut self, shape: &[usize]) -> Result<()> {
        match &mut self.place {
            Place::Memory(tensor) => *tensor = tensor.reshape(shape)?,
            Place::Disk(_, stored) => stored.shape = shape.into(),
        }
        Ok(())
    }

    /// The elements within a range of each dimension.
    pub(super) fn block(&self, ranges: &[Range<usize>]) -> Result<Tensor> {
        match &self.place {
            Place::Memory(tensor) => Ok((0..)
                .zip(ranges)
                .try_fold(tensor.clone(), |view, (dim, range)| view.slice(dim, range.clone(), 1))?),
            Place::Disk(path, stored) => stored.block(ranges).map_err(|reason| Error::File {
                action: "read",
                path: path.clone(),
                reason: reason.to_string(),
            }),
        }
    }
}
