//! Adds tensors into given places of a new one, in more precision than any dtype has.

use bytemuck::allocation::try_zeroed_vec;
use bytemuck::{cast_slice, cast_slice_mut};

use super::cast;
use super::path::Path;
use super::scratch::{BLOCK_BYTES, Scratch};
use crate::math::wide::Wide;
use crate::tensor::layout::Layout;
use crate::{Context, DType, Device, Error, Result, Tensor, cuda};

/// A tensor of the dense `layout`. Each term's layout has the term's shape, points into the new storage, and may
/// be expanded. The order of addition is fixed, and every addition's error is carried along. The terms are on `device`.
pub fn sum(device: Device, terms: &[(Tensor, Layout)], layout: Layout, dtype: DType) -> Result<Tensor> {
    if device != Device::Cpu {
        return cuda::sum(device, terms, layout, dtype);
    }
    let (context, wide) = (Context::default(), dtype.widest());
    let parts = wide.size() / size_of::<f64>();
    let length = layout.count().saturating_mul(parts);
    let zeros = || try_zeroed_vec::<f64>(length).map_err(|()| Error::OutOfMemory { bytes: length.saturating_mul(8) });
    let (mut sums, mut errors) = (zeros()?, zeros()?);
    let [gathered, widened] = &mut <[Scratch; 2]>::default();
    for (term, places) in terms {
        let (memory, order, size) = (term.storage.snapshot(), term.layout.memory_order(), term.dtype.size());
        let source = Path::new(&term.layout, size, term.shape(), &order);
        let target = Path::new(places, wide.size(), term.shape(), &order);
        for start in (0..term.numel()).step_by(BLOCK_BYTES / wide.size()) {
            let block = start..term.numel().min(start + BLOCK_BYTES / wide.size());
            let (gathered, widened) = (gathered.bytes(block.len() * size), widened.bytes(block.len() * wide.size()));
            source.gather(context.isa, memory.bytes(), 0, &block, gathered);
            cast(&context, term.dtype, gathered, wide, widened);
            let values: &[f64] = cast_slice(widened);
            target.for_each_row(&block, |offset, stride, row| {
                for (step, element) in values[row.start * parts..row.end * parts].chunks_exact(parts).enumerate() {
                    for (place, &value) in ((offset + step * stride) * parts..).zip(element) {
                        let Wide { hi, lo } = Wide::sum(sums[place], value);
                        (sums[place], errors[place]) = (hi, errors[place] + lo);
                    }
                }
            });
        }
    }
    // The error of an infinite sum is NaN.
    sums.iter_mut().zip(errors).filter(|(_, error)| error.is_finite()).for_each(|(sum, error)| *sum += error);
    Tensor::build(layout, dtype, |memory, _| cast(&context, wide, cast_slice_mut(&mut sums), dtype, memory))
}
