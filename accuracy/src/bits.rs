//! Tensors as lists of their real components' bit patterns, and back.

use ulplab_kernels::{DType, Tensor};

use crate::Result;

/// A 1-d tensor. A complex element takes two entries.
pub fn to_tensor(components: impl Iterator<Item = u64>, dtype: DType) -> Result<Tensor> {
    fn pack<const N: usize>(components: impl Iterator<Item = u64>, bytes: impl Fn(u64) -> [u8; N]) -> Vec<u8> {
        components.map(bytes).collect::<Vec<_>>().into_flattened()
    }
    let bytes = match dtype.part().size() {
        1 => pack(components, |bits| [bits as u8]),
        2 => pack(components, |bits| (bits as u16).to_ne_bytes()),
        4 => pack(components, |bits| (bits as u32).to_ne_bytes()),
        _ => pack(components, u64::to_ne_bytes),
    };
    Ok(Tensor::from_bytes(&bytes, &[bytes.len() / dtype.size()], dtype)?)
}

/// In row-major order.
pub fn of_tensor(tensor: &Tensor) -> Result<Vec<u64>> {
    fn unpack<const N: usize, T: Into<u64>>(bytes: &[u8], read: impl Fn([u8; N]) -> T) -> Vec<u64> {
        bytes.as_chunks().0.iter().map(|&chunk| read(chunk).into()).collect()
    }
    let bytes = tensor.to_bytes()?;
    Ok(match tensor.dtype().part().size() {
        1 => unpack(&bytes, u8::from_ne_bytes),
        2 => unpack(&bytes, u16::from_ne_bytes),
        4 => unpack(&bytes, u32::from_ne_bytes),
        _ => unpack(&bytes, u64::from_ne_bytes),
    })
}

/// The bits of each real component of the operands: one for a real operand, two for a complex one.
pub type Point = [u64; 4];
/// The bits of a result's real and imaginary part. The second is zero for a real result.
pub type Parts = [u64; 2];
