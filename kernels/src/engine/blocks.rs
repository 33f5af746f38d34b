//! Walks strided operands in the output's memory order, a contiguous block at a time, across threads.

use std::ops::Range;

use super::PerOperand;
use super::path::Path;
use super::scratch::{BLOCK, Scratch};
use crate::DType;
use crate::tensor::layout::Layout;

/// Calls of this many elements or more use rayon; docs/performance.md has the measurement.
const PARALLEL_THRESHOLD: usize = 1 << 18;
/// No thread takes fewer elements at a time.
const GRAIN: usize = 1 << 15;

pub struct Input<'a> {
    /// `None` for the very view that is being written.
    pub memory: Option<&'a [u8]>,
    pub layout: &'a Layout,
    pub dtype: DType,
}

pub struct Output<'a> {
    pub memory: &'a mut [u8],
    pub layout: &'a Layout,
    pub dtype: DType,
}

/// Computes contiguous outputs from as many contiguous inputs, of any length.
pub type BlockFn<'a> = &'a (dyn Fn(&[&[u8]], &mut [u8]) + Sync);

/// The inputs must broadcast to the output, which must not be expanded.
pub fn for_each_block(inputs: &[Input], output: Output, parallel: bool, compute: BlockFn) {
    let count = output.layout.count();
    if count == 0 {
        return;
    }
    let order = output.layout.memory_order();
    let path = |layout, dtype: DType| Path::new(layout, dtype.size(), &output.layout.shape, &order);
    let walk = Walk {
        inputs: inputs.iter().map(|input| (input.memory, path(input.layout, input.dtype))).collect(),
        output: path(output.layout, output.dtype),
        compute,
    };
    if parallel && count >= PARALLEL_THRESHOLD && rayon::current_num_threads() > 1 {
        walk.split(0..count, output.memory, 0, GRAIN.max(count / (8 * rayon::current_num_threads())));
    } else {
        walk.serial(0..count, output.memory, 0);
    }
}

struct Walk<'a> {
    inputs: PerOperand<(Option<&'a [u8]>, Path)>,
    output: Path,
    compute: BlockFn<'a>,
}

impl Walk<'_> {
    /// `memory` is the output from element `origin` on. Its offsets rise with the index, so it divides.
    fn split(&self, indices: Range<usize>, memory: &mut [u8], origin: usize, grain: usize) {
        if indices.len() < 2 * grain {
            return self.serial(indices, memory, origin);
        }
        let middle = indices.start + (indices.len() / 2).next_multiple_of(BLOCK);
        let boundary = self.output.offset_at(middle);
        let (first, second) = memory.split_at_mut((boundary - origin) * self.output.element_size);
        rayon::join(
            || self.split(indices.start..middle, first, origin, grain),
            || self.split(middle..indices.end, second, boundary, grain),
        );
    }

    fn serial(&self, indices: Range<usize>, memory: &mut [u8], origin: usize) {
        let is_direct = |path: &Path| path.contiguous_bytes(&indices).is_some();
        let needs_no_copy =
            is_direct(&self.output) && self.inputs.iter().all(|(memory, path)| memory.is_some() && is_direct(path));
        let step = if needs_no_copy { indices.len() } else { BLOCK };
        let mut input_scratch: PerOperand<Scratch> = self.inputs.iter().map(|_| Scratch::default()).collect();
        let mut output_scratch = Scratch::default();
        for start in indices.clone().step_by(step) {
            let block = start..indices.end.min(start + step);
            let inputs = self.inputs.iter().zip(&mut input_scratch).map(|((source, path), scratch)| {
                if let (Some(source), Some(bytes)) = (source, path.contiguous_bytes(&block)) {
                    return &source[bytes];
                }
                let (source, origin) = source.map_or((&*memory, origin), |source| (source, 0));
                let copy = scratch.bytes(block.len() * path.element_size);
                path.gather(source, origin, &block, copy);
                copy
            });
            let inputs: PerOperand<&[u8]> = inputs.collect();
            if let Some(bytes) = self.output.contiguous_bytes(&block) {
                let skipped = origin * self.output.element_size;
                (self.compute)(&inputs, &mut memory[bytes.start - skipped..bytes.end - skipped]);
            } else {
                let results = output_scratch.bytes(block.len() * self.output.element_size);
                (self.compute)(&inputs, results);
                self.output.scatter(memory, origin, &block, results);
            }
        }
    }
}
