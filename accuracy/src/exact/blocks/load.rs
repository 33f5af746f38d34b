//! Reads parts of operands.

use super::Region;
use crate::array::Array;
use crate::exact::estimate::Field;
use crate::number::{DType, Format, two_to};

/// The bits of the real element at a row-major index.
pub fn bits_at(array: &Array<'_>, index: usize) -> u64 {
    let bytes = array.bytes();
    match array.dtype().size() {
        1 if array.dtype() == DType::Bool => u64::from(bytes[index] != 0),
        1 => bytes[index].into(),
        2 => u16::from_ne_bytes(bytes.as_chunks().0[index]).into(),
        4 => u32::from_ne_bytes(bytes.as_chunks().0[index]).into(),
        _ => u64::from_ne_bytes(bytes.as_chunks().0[index]),
    }
}

/// As [`Array::values`], but quick for a small block of the usual dtypes.
pub fn values_of(block: &Array<'_>) -> Vec<f64> {
    match block.dtype() {
        DType::BF16 => {
            let widened = |&half: &[u8; 2]| f32::from_bits(u32::from(u16::from_ne_bytes(half)) << 16).into();
            block.bytes().as_chunks().0.iter().map(widened).collect()
        }
        DType::F32 => block.bytes().as_chunks().0.iter().map(|&word| f32::from_ne_bytes(word).into()).collect(),
        _ => block.values(),
    }
}

pub fn load(operand: &Array<'_>, region: &Region) -> Field {
    field_of(&operand.block(region.ranges()))
}

/// The elements at these row-major indices.
pub fn load_at(operand: &Array<'_>, indices: &[usize], shape: &[usize]) -> Field {
    let picked = Array::from_bits(indices.iter().map(|&index| bits_at(operand, index)), operand.dtype());
    Field { shape: shape.into(), ..field_of(&picked) }
}

fn field_of(block: &Array<'_>) -> Field {
    let mut field = Field::exact(block.shape(), values_of(block));
    if Format::of(block.dtype()).precision > f64::MANTISSA_DIGITS {
        let inexact = field.values.iter().zip(&mut field.bounds).filter(|(value, _)| value.abs() >= two_to(53));
        inexact.for_each(|(value, bound)| *bound = value.abs() * f64::EPSILON);
    }
    field
}
