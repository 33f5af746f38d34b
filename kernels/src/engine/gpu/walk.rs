//! The dimensions that a kernel steps through, for several operands at once. `walk.cuh` reads them.

use bytemuck::{Pod, Zeroable};
use smallvec::SmallVec;

use super::division::multiplier_and_shift;
use crate::layout::{Layout, MAX_RANK};

pub const MAX_OPERANDS: usize = 3;
/// One for the output, and one for each operand.
pub const MAX_PATHS: usize = 1 + MAX_OPERANDS;

#[derive(Clone, Copy)]
pub struct Step {
    pub size: usize,
    /// In bytes, for each path.
    pub strides: [usize; MAX_PATHS],
}

/// Innermost first.
pub type Steps = SmallVec<[Step; 6]>;

/// The dimensions of `shape` in `order`, for layouts that broadcast to it, each with the size of its elements.
/// Those that step evenly in every layout are merged.
pub fn steps(shape: &[usize], order: impl IntoIterator<Item = usize>, paths: &[(&Layout, usize)]) -> Steps {
    let mut steps = Steps::new();
    for dim in order.into_iter().filter(|&dim| shape[dim] != 1) {
        let stride = |path: usize| paths.get(path).map_or(0, |(layout, size)| layout.stride_within(shape, dim) * size);
        let strides = std::array::from_fn(stride);
        match steps.last_mut() {
            Some(inner) if inner.strides.map(|stride| stride * inner.size) == strides => inner.size *= shape[dim],
            _ => steps.push(Step { size: shape[dim], strides }),
        }
    }
    steps
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Dimension {
    size: u64,
    multiplier: u64,
    shift: u64,
    strides: [u64; MAX_PATHS],
}

impl Dimension {
    fn new(step: &Step) -> Self {
        let size = step.size as u64;
        let (multiplier, shift) = multiplier_and_shift(size);
        Self { size, multiplier, shift: shift.into(), strides: step.strides.map(|stride| stride as u64) }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Walk {
    rank: u64,
    dimensions: [Dimension; MAX_RANK],
}

impl Walk {
    pub fn new(steps: &[Step]) -> Self {
        let mut walk = Self { rank: steps.len() as u64, ..Self::zeroed() };
        walk.dimensions.iter_mut().zip(steps).for_each(|(dimension, step)| *dimension = Dimension::new(step));
        walk
    }
}
