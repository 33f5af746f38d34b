//! Launches the draws of [`make_tensor`](crate::make_tensor()).

use bytemuck::{Pod, Zeroable, bytes_of, bytes_of_mut};

use super::program::{Loaded, Program};
use crate::cuda::{Allocation, Grid};
use crate::dtype::{Category, with_element};
use crate::engine::draws::{Draws, Span, for_zero};
use crate::error::Result;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Random;

impl Program for Random {
    fn body(self) -> String {
        include_str!("source/random.cuh").into()
    }

    fn argument_bytes(self) -> usize {
        size_of::<Arguments>()
    }
}

static LOADED: Loaded<Random> = Loaded::new();

pub fn random(draws: &Draws, target: &mut Allocation) -> Result<()> {
    let Draws { spread, dtype, .. } = *draws;
    let stride = spread * dtype.size();
    let count = target.len() / stride;
    let mut arguments = Arguments {
        key: draws.generator().get_seed(),
        target: target.address(),
        count: count as u64,
        stride: stride as u64,
        dtype: dtype as u32,
        is_integer: (!dtype.is_floating()).into(),
        is_complex: (dtype.category() == Category::Complex).into(),
        excludes_zero: draws.excludes_zero.into(),
        ..Arguments::zeroed()
    };
    match draws.span {
        Span::Integers { first, last } => arguments.integers = [first as u64, (last - first + 1) as u64],
        Span::Floats { low, high, first, last } => arguments.floats = [low, high, first, last],
    }
    if draws.excludes_zero {
        let slot = &mut bytes_of_mut(&mut arguments.for_zero)[..dtype.size()];
        with_element!(dtype, T => slot.copy_from_slice(bytes_of(&for_zero::<T>())));
    }
    if spread > 1 {
        target.zero()?;
    }
    // A thread has eight draws. A real float takes one, and any other element two.
    let threads = count.div_ceil(if dtype.category() == Category::Float { 8 } else { 4 });
    // SAFETY: `count` strides lie within the target.
    unsafe { LOADED.launch(target.runtime, Random, Grid::of(threads.max(1))?, arguments) }
}
