//! The lab's view of a tensor: a dtype, a shape and bytes, whoever made them.

mod element;
#[cfg(feature = "kernels")]
mod kernels;
mod layout;
mod packing;

use std::borrow::Cow;
use std::fmt;

pub use element::Element;
pub(crate) use layout::{MAX_RANK, broadcast_shape, element_count, index_of, list_shapes, place_of};
pub(crate) use packing::PAIRS;

use crate::error::{Error, Result};
use crate::number::{self, DType, Decoder, Format, Number, Overflow};

/// Elements in row-major order with no gaps, in this machine's byte order. The bytes are borrowed or its own.
///
/// ```
/// use ulplab_accuracy::{Array, DType};
///
/// let ones = [0x3f80_u16.to_ne_bytes(); 6].concat();
/// let array = Array::new(DType::BF16, &[2, 3], &ones)?;
/// assert_eq!(array.values(), [1.0; 6]);
/// # Ok::<(), ulplab_accuracy::Error>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct Array<'a> {
    dtype: DType,
    shape: Vec<usize>,
    bytes: Cow<'a, [u8]>,
}

/// What an audit takes as an operand or a result.
pub trait ToArray {
    /// Its elements, borrowed if they can be.
    fn to_array(&self) -> Result<Array<'_>>;

    /// What it was decoded from, if it is a block-scaled tensor.
    fn provenance(&self) -> Option<Provenance<'_>> {
        None
    }
}

/// What a block-scaled operand was before it was dequantised.
#[derive(Clone, Debug)]
pub struct Provenance<'a> {
    /// The name of its format.
    pub(crate) format: &'static str,
    /// What a kernel is given: the elements, the scales, and the tensor scale if the format has one.
    pub(crate) parts: Vec<Array<'a>>,
    /// The tensor that was quantised, if that is known.
    pub(crate) original: Option<Array<'a>>,
}

impl Provenance<'_> {
    pub(crate) fn into_owned(self) -> Provenance<'static> {
        let parts = self.parts.into_iter().map(Array::into_owned).collect();
        Provenance { format: self.format, parts, original: self.original.map(Array::into_owned) }
    }
}

impl<T: ToArray + ?Sized> ToArray for &T {
    fn to_array(&self) -> Result<Array<'_>> {
        T::to_array(self)
    }

    fn provenance(&self) -> Option<Provenance<'_>> {
        T::provenance(self)
    }
}

impl ToArray for Array<'_> {
    fn to_array(&self) -> Result<Array<'_>> {
        Ok(self.view())
    }
}

impl<'a> Array<'a> {
    /// Borrows a slice of bytes, or takes a vector of them. They need no alignment.
    pub fn new(dtype: impl Into<DType>, shape: &[usize], bytes: impl Into<Cow<'a, [u8]>>) -> Result<Self> {
        let (dtype, bytes) = (dtype.into(), bytes.into());
        let needed = element_count(shape)? as u128 * dtype.size() as u128;
        if needed != bytes.len() as u128 {
            return Err(Error::refused(format!(
                "{dtype} of shape {shape:?} takes {needed} bytes, not {}",
                bytes.len()
            )));
        }
        if dtype.is_for_blocks() && dtype.part_bits() < 8 {
            packing::check_codes(dtype, &bytes)?;
        }
        Ok(Self { dtype, shape: shape.into(), bytes })
    }

    /// Borrows numbers of one of Rust's types.
    pub fn from_slice<T: Element>(elements: &'a [T], shape: &[usize]) -> Result<Self> {
        Self::new(T::DTYPE, shape, bytemuck::cast_slice(elements))
    }

    /// Each value rounded once to a float dtype. A complex element takes two.
    pub fn rounded(values: &[f64], dtype: DType, shape: &[usize]) -> Result<Self> {
        if !dtype.is_floating() {
            return Err(Error::refused(format!("values are not rounded to {dtype}, which is no float")));
        }
        let format = Format::of(dtype);
        Self::from_bits(values.iter().map(|&value| format.round(value)), dtype).reshaped(shape)
    }

    /// One number as people type it, rounded once to `dtype`, with no dimension.
    pub fn parse(text: &str, dtype: DType, overflow: Overflow) -> Result<Self> {
        let parts = number::read(text, dtype, overflow)?.bits;
        Self::from_bits(parts.into_iter().take(dtype.parts()), dtype).reshaped(&[])
    }

    /// A vector of these bit patterns. A complex element takes two.
    pub(crate) fn from_bits(parts: impl Iterator<Item = u64>, dtype: DType) -> Self {
        fn pack<const N: usize>(parts: impl Iterator<Item = u64>, bytes: impl Fn(u64) -> [u8; N]) -> Vec<u8> {
            parts.map(bytes).collect::<Vec<_>>().into_flattened()
        }
        let bytes = match dtype.part_size() {
            1 => pack(parts, |bits| [bits as u8]),
            2 => pack(parts, |bits| (bits as u16).to_ne_bytes()),
            4 => pack(parts, |bits| (bits as u32).to_ne_bytes()),
            _ => pack(parts, u64::to_ne_bytes),
        };
        Self { dtype, shape: vec![bytes.len() / dtype.size()], bytes: bytes.into() }
    }

    /// The type of its elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// How many elements it has.
    pub fn count(&self) -> usize {
        self.bytes.len() / self.dtype.size()
    }

    /// Its elements' bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The same elements, borrowed.
    pub fn view(&self) -> Array<'_> {
        Array { dtype: self.dtype, shape: self.shape.clone(), bytes: Cow::Borrowed(&self.bytes) }
    }

    /// The same elements, copied if they were borrowed.
    pub fn into_owned(self) -> Array<'static> {
        Array { dtype: self.dtype, shape: self.shape, bytes: self.bytes.into_owned().into() }
    }

    /// The same elements in another shape.
    pub fn reshaped(self, shape: &[usize]) -> Result<Self> {
        Self::new(self.dtype, shape, self.bytes)
    }

    /// The elements as the Rust type of their dtype.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        if T::DTYPE != self.dtype {
            return Err(Error::refused(format!("expected dtype {}, found {}", T::DTYPE, self.dtype)));
        }
        Ok(self.bytes.chunks_exact(size_of::<T>()).map(T::from_bytes).collect())
    }

    /// The bit pattern of each part of each element.
    pub(crate) fn bits(&self) -> Vec<u64> {
        fn unpack<const N: usize, T: Into<u64>>(bytes: &[u8], read: impl Fn([u8; N]) -> T) -> Vec<u64> {
            bytes.as_chunks().0.iter().map(|&chunk| read(chunk).into()).collect()
        }
        match self.dtype.part_size() {
            // Any byte but zero is true.
            1 if self.dtype == DType::Bool => unpack(&self.bytes, |[byte]| byte != 0),
            1 => unpack(&self.bytes, u8::from_ne_bytes),
            2 => unpack(&self.bytes, u16::from_ne_bytes),
            4 => unpack(&self.bytes, u32::from_ne_bytes),
            _ => unpack(&self.bytes, u64::from_ne_bytes),
        }
    }

    /// The value of each part of each element. Exact, except for integers beyond 2^53.
    pub fn values(&self) -> Vec<f64> {
        let (format, bits) = (Format::of(self.dtype), self.bits());
        // A decoder's table pays only for more elements than it has entries.
        if bits.len() as u64 <= format.last() {
            return bits.into_iter().map(|bits| format.value(bits)).collect();
        }
        let mut values = vec![0.0; bits.len()];
        Decoder::new(format).decode(&bits, &mut values);
        values
    }

    /// The elements, for printing.
    pub fn numbers(&self) -> Vec<Number> {
        self.bits().chunks(self.dtype.parts()).map(|parts| Number::new(Format::of(self.dtype), parts)).collect()
    }
}

impl fmt::Debug for Array<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let numbers: Vec<String> = self.numbers().iter().map(Number::to_string).collect();
        write!(f, "{}{:?} [{}]", self.dtype, self.shape, numbers.join(", "))
    }
}
