//! Adds views into given places, in a fixed order and with the error of every addition carried along.

use bytemuck::allocation::try_zeroed_vec;
use bytemuck::{cast_slice, cast_slice_mut};

use super::cast::cast;
use super::path::Path;
use super::scratch::{BLOCK_BYTES, Scratch};
use crate::context::Context;
use crate::dtype::DType;
use crate::error::{Error, Result};
use crate::layout::Layout;
use crate::math::double_word::DoubleWord;
use crate::storage::View;

/// `target` holds `count` elements of `dtype`.
pub fn sum(terms: &[(View, &Layout)], count: usize, dtype: DType, target: &mut [u8]) -> Result<()> {
    let (context, widest) = (Context::default(), dtype.widest());
    let parts = widest.size() / size_of::<f64>();
    let length = count.saturating_mul(parts);
    let zeros = || try_zeroed_vec::<f64>(length).map_err(|()| Error::OutOfMemory { bytes: length.saturating_mul(8) });
    let (mut sums, mut errors) = (zeros()?, zeros()?);
    let [gathered, converted] = &mut <[Scratch; 2]>::default();
    for (term, places) in terms {
        let (memory, order, size) = (term.memory.on_host()?, term.layout.memory_order(), term.dtype.size());
        let source = Path::new(term.layout, size, &term.layout.shape, &order);
        let target = Path::new(places, widest.size(), &term.layout.shape, &order);
        for start in (0..term.layout.count()).step_by(BLOCK_BYTES / widest.size()) {
            let block = start..term.layout.count().min(start + BLOCK_BYTES / widest.size());
            let (gathered, converted) =
                (gathered.bytes(block.len() * size), converted.bytes(block.len() * widest.size()));
            source.gather(context.isa, memory, 0, &block, gathered);
            cast(&context, term.dtype, gathered, widest, converted);
            let values: &[f64] = cast_slice(converted);
            target.for_each_row(&block, |offset, stride, row| {
                for (step, element) in values[row.start * parts..row.end * parts].chunks_exact(parts).enumerate() {
                    for (place, &value) in ((offset + step * stride) * parts..).zip(element) {
                        let DoubleWord { hi, lo } = DoubleWord::sum(sums[place], value);
                        (sums[place], errors[place]) = (hi, errors[place] + lo);
                    }
                }
            });
        }
    }
    // The error of an infinite sum is NaN.
    sums.iter_mut().zip(errors).filter(|(_, error)| error.is_finite()).for_each(|(sum, error)| *sum += error);
    cast(&context, widest, cast_slice_mut(&mut sums), dtype, target);
    Ok(())
}
