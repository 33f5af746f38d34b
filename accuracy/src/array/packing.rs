//! Elements of fewer than eight bits. An array has a byte for each. Files and kernels pack them without gaps, with
//! the first one in the lowest bits.

use std::borrow::Cow;

use super::Array;
use crate::error::{Error, Result};
use crate::number::DType;

/// PyTorch's dtype for a byte of two e2m1 elements.
pub const PAIRS: &str = "float4_e2m1fn_x2";

pub(super) fn check_codes(dtype: DType, bytes: &[u8]) -> Result<()> {
    let bits = dtype.part_bits();
    if bytes.iter().fold(0, |all, byte| all | byte) >> bits == 0 {
        return Ok(());
    }
    let byte = bytes.iter().find(|&byte| byte >> bits != 0).unwrap_or(&0);
    Err(Error::refused(format!(
        "{byte:#04x} is no code of {dtype}, which takes the low {bits} bits of a byte; the elements may be packed"
    )))
}

impl<'a> Array<'a> {
    /// [`new`](Self::new) with a library's own name of the dtype. Each byte of PyTorch's `float4_e2m1fn_x2` becomes two
    /// elements of the last axis.
    pub fn of_library(dtype: &str, shape: &[usize], bytes: impl Into<Cow<'a, [u8]>>) -> Result<Self> {
        if !dtype.ends_with(PAIRS) {
            return Self::new(dtype.parse::<DType>()?, shape, bytes);
        }
        let shape = if shape.is_empty() { &[1] } else { shape };
        Self::new(DType::U8, shape, bytes)?.unpacked(DType::E2M1, shape.len() - 1)
    }

    /// The same bytes as another dtype of the same size.
    pub fn with_bits_as(self, dtype: DType) -> Result<Self> {
        Self::new(dtype, &self.shape, self.bytes)
    }

    /// The size of the axis, and how many elements lie between two of its own.
    fn along(&self, axis: usize) -> Result<(usize, usize)> {
        match self.shape.get(axis) {
            Some(&size) if self.dtype.size() == 1 => Ok((size, self.shape[axis + 1..].iter().product())),
            Some(_) => Err(Error::refused(format!("only bytes are packed and unpacked, not {}", self.dtype))),
            None => Err(Error::refused(format!("the shape {:?} has no axis {axis}", self.shape))),
        }
    }

    /// The elements of `dtype` that these bytes hold, packed along an axis.
    pub fn unpacked(&self, dtype: DType, axis: usize) -> Result<Array<'static>> {
        let ((size, inner), bits) = (self.along(axis)?, dtype.part_bits().min(8));
        let mut shape = self.shape.clone();
        shape[axis] = size.saturating_mul(8) / bits;
        if (bits, inner) == (4, 1) {
            let pairs: Vec<[u8; 2]> = self.bytes.iter().map(|byte| [byte & 0xf, byte >> 4]).collect();
            return Array::new(dtype, &shape, pairs.into_flattened());
        }
        let mut codes = Vec::new();
        for slab in self.bytes.chunks((size * inner).max(1)) {
            for bit in (0..shape[axis]).map(|place| place * bits) {
                let byte = |index: usize| u16::from(slab.get(bit / 8 * inner + index).copied().unwrap_or(0));
                let code = |index| ((byte(index) | byte(index + inner) << 8) >> (bit % 8) & ((1 << bits) - 1)) as u8;
                codes.extend((0..inner).map(code));
            }
        }
        Array::new(dtype, &shape, codes)
    }

    /// Its codes as u8, packed along an axis. Zeros fill the last byte.
    pub fn packed(&self, axis: usize) -> Result<Array<'static>> {
        let ((size, inner), bits) = (self.along(axis)?, self.dtype.part_bits());
        let mut shape = self.shape.clone();
        shape[axis] = (size * bits).div_ceil(8);
        let mut bytes = vec![0; shape.iter().product()];
        let slabs = self.bytes.chunks((size * inner).max(1)).zip(bytes.chunks_mut((shape[axis] * inner).max(1)));
        for (codes, slab) in slabs {
            for (bit, codes) in (0..).step_by(bits).zip(codes.chunks(inner)) {
                for (index, &code) in (bit / 8 * inner..).zip(codes) {
                    let [low, high] = (u16::from(code) << (bit % 8)).to_le_bytes();
                    slab[index] |= low;
                    if high != 0 {
                        slab[index + inner] |= high;
                    }
                }
            }
        }
        Array::new(DType::U8, &shape, bytes)
    }
}
