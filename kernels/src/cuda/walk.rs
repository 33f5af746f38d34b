//! The dimensions that a kernel steps through, for several operands at once. `walk.cuh` reads them.

use bytemuck::{Pod, Zeroable};
use smallvec::SmallVec;

use crate::MAX_RANK;
use crate::tensor::layout::Layout;

/// An output and three operands.
pub const MAX_PATHS: usize = 4;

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
    /// With s = ⌈log2 d⌉, ⌊n/d⌋ = ⌊n·m / 2^(64 + s)⌋ for the m that is 2^(64 + s)/d rounded up (Granlund and Montgomery).
    /// That m is 2^64 + `multiplier`, and the sum of its two products fits for any n below 2^63.
    fn new(step: &Step) -> Self {
        let size = step.size as u64;
        let shift = size.next_power_of_two().ilog2();
        let multiplier = (1_u128 << (64 + shift)).div_ceil(size.into()) as u64;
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

#[cfg(test)]
mod tests {
    use super::*;

    /// No test has the memory to reach such indices through a tensor.
    #[test]
    fn division_by_multiplication_is_exact_for_64_bit_indices() {
        let near_powers =
            || (0..63).flat_map(|power| [-1, 0, 1].map(|step| (1_u64 << power).saturating_add_signed(step)));
        for size in near_powers().chain([3, 7, 641, 1_000_000_007]).filter(|&size| size > 0) {
            let Dimension { multiplier, shift, .. } = Dimension::new(&Step { size: size as usize, strides: [0; 4] });
            let last_multiple = (u64::MAX >> 1) / size * size;
            for index in near_powers().chain([u64::MAX >> 1, last_multiple, last_multiple - 1]) {
                let high = ((u128::from(index) * u128::from(multiplier)) >> 64) as u64;
                assert_eq!((high + index) >> shift, index / size, "{index} / {size}");
            }
        }
    }
}
