//! Launches the draws of [`make_tensor`](crate::make_tensor()).

use bytemuck::{Pod, Zeroable, bytes_of_mut};

use super::{Allocation, Grid, Program};
use crate::dtype::Span;
use crate::{Category, DType, Result};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Arguments {
    key: [u8; 32],
    target: u64,
    count: u64,
    stride: u64,
    integers: [u64; 2],
    floats: [f64; 4],
    for_zero: [u64; 2],
    dtype: u32,
    is_integer: u32,
    is_complex: u32,
    excludes_zero: u32,
}

/// Draws every `spread`th element of `target`, and clears the others.
pub fn random(
    key: [u8; 32],
    span: &Span,
    for_zero: Option<&[u8]>,
    target: &mut Allocation,
    spread: usize,
    dtype: DType,
) -> Result<()> {
    let stride = spread * dtype.size();
    let count = target.len() / stride;
    let mut arguments = Arguments {
        key,
        target: target.address(),
        count: count as u64,
        stride: stride as u64,
        dtype: dtype as u32,
        is_integer: (!dtype.is_floating()).into(),
        is_complex: (dtype.category() == Category::Complex).into(),
        excludes_zero: for_zero.is_some().into(),
        ..Arguments::zeroed()
    };
    match *span {
        Span::Integers { first, last } => arguments.integers = [first as u64, (last - first + 1) as u64],
        Span::Floats { low, high, first, last } => arguments.floats = [low, high, first, last],
    }
    if let Some(bytes) = for_zero {
        bytes_of_mut(&mut arguments.for_zero)[..bytes.len()].copy_from_slice(bytes);
    }
    if spread > 1 {
        target.zero()?;
    }
    // A thread has eight draws. A real float takes one, and any other element two.
    let threads = count.div_ceil(if dtype.category() == Category::Float { 8 } else { 4 });
    // SAFETY: `count` strides lie within the target.
    unsafe { target.runtime.launch(Program::Random, Grid::of(threads.max(1))?, arguments) }
}
