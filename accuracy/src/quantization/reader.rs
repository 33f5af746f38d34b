//! Reads the values of a block's elements.

use super::grid::Span;
use crate::array::Array;
use crate::number::{DType, Format, two_to};

/// The values of an array of real floats.
pub struct Reader<'a> {
    bytes: &'a [u8],
    dtype: DType,
    /// The value of each code, for a dtype of one byte.
    table: [f64; 256],
}

impl<'a> Reader<'a> {
    pub fn new(array: &'a Array) -> Self {
        let format = Format::of(array.dtype());
        let table = std::array::from_fn(|code| format.value(code as u64 & format.last()));
        Self { bytes: array.bytes(), dtype: array.dtype(), table }
    }

    /// Fills the start of `buffer`, and gives that part.
    #[inline(always)]
    pub fn read<'b>(&self, span: Span, buffer: &'b mut [f64]) -> &'b [f64] {
        let values = &mut buffer[..span.length];
        match self.dtype {
            DType::F64 => self.fill(span, values, f64::from_ne_bytes),
            DType::F32 => self.fill(span, values, |bytes| f32::from_ne_bytes(bytes).into()),
            DType::BF16 => {
                self.fill(span, values, |bytes| f32::from_bits(u32::from(u16::from_ne_bytes(bytes)) << 16).into())
            }
            DType::F16 => self.fill(span, values, |bytes| value_of_f16(u16::from_ne_bytes(bytes))),
            _ => self.fill(span, values, |[code]| self.table[usize::from(code)]),
        }
        values
    }

    #[inline(always)]
    fn fill<const N: usize>(&self, span: Span, values: &mut [f64], decode: impl Fn([u8; N]) -> f64) {
        let elements = &self.bytes.as_chunks().0[span.start..];
        if span.stride == 1 {
            values.iter_mut().zip(elements).for_each(|(value, &bytes)| *value = decode(bytes));
        } else {
            values
                .iter_mut()
                .zip(elements.iter().step_by(span.stride))
                .for_each(|(value, &bytes)| *value = decode(bytes));
        }
    }
}

/// Without a branch, so that it vectorises.
#[inline(always)]
fn value_of_f16(bits: u16) -> f64 {
    let (sign, magnitude) = (u64::from(bits >> 15) << 63, u64::from(bits & 0x7fff));
    let rebiased = (magnitude << 42) + if magnitude < 0x7c00 { (1023 - 15) << 52 } else { (0x7ff - 0x1f) << 52 };
    let size = if magnitude < 0x400 { f64::from(bits & 0x3ff) * two_to(-24) } else { f64::from_bits(rebiased) };
    f64::from_bits(size.to_bits() | sign)
}
