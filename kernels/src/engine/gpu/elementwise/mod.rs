//! Launches an op or a cast on operands of any dtypes and strides.

mod arguments;
mod signature;

use arguments::{Call, SourceArgument, Strided};
use bytemuck::Zeroable;
pub use signature::Signature;
use signature::{Kind, Operand};
use smallvec::SmallVec;

use super::program::Loaded;
use super::walk::{self, MAX_OPERANDS, MAX_PATHS, Step, Steps, Walk};
use crate::context::{Context, Mode};
use crate::cuda::{Allocation, Grid};
use crate::dtype::{DType, Overflow};
use crate::engine::operands::{Source, Work};
use crate::error::{Error, Result};
use crate::layout::Layout;

/// A call that has strides, scalars or mixed dtypes gets a kernel of its own from this many elements on. Smaller ones
/// are not worth a compilation each, and share one that takes its dtypes at run time.
const WORTH_A_KERNEL: usize = 1 << 20;

static LOADED: Loaded<Signature> = Loaded::new();

/// Writes `work`, an op with the dtype of its result, or else the one source cast, through `layout` into `target`.
/// The sources are on its device, and broadcast to the layout.
pub fn elementwise(
    context: &Context,
    work: Work,
    sources: &[Source],
    target: &mut Allocation,
    layout: &Layout,
    mut dtype: DType,
) -> Result<()> {
    if let Some((op, result)) = work {
        op.routine(result.widest(), context.mode).ok_or(Error::UnsupportedDType { what: op.name, dtype: result })?;
    }
    if layout.count() == 0 {
        return Ok(());
    }
    let paths = [(layout, dtype)].into_iter().chain(sources.iter().map(|source| (source.layout, source.dtype)));
    let paths: SmallVec<[_; MAX_PATHS]> = paths.map(|(layout, dtype)| (layout, dtype.size())).collect();
    let mut steps = walk::steps(&layout.shape, layout.memory_order(), &paths);
    let mut call = Call { output: target.address_of(layout, dtype), ..Call::zeroed() };
    let mut operands = [None; MAX_OPERANDS];
    for (index, source) in sources.iter().enumerate() {
        call.sources[index] = SourceArgument::new(source, target)?;
        let is_streamed = call.sources[index].address != 0
            && (steps.is_empty() || steps.iter().any(|step| step.strides[1 + index] != 0));
        operands[index] = Some(Operand { dtype: source.dtype, is_streamed });
    }
    if let (None, [Some(copied), ..]) = (work, &mut operands)
        && copied.dtype == dtype
    {
        dtype = widest_unit(&call, &mut steps, dtype.size());
        copied.dtype = dtype;
    }

    let count: usize = steps.iter().map(|step| step.size).product();
    let mode = work
        .filter(|(op, result)| op.has_fast_kernel(*result) || op.has_fast_kernel(result.widest()))
        .map_or(Mode::Accurate, |_| context.mode);
    let own = Signature { work, mode, operands, output: dtype, kind: Kind::Contiguous };
    let is_contiguous = is_contiguous(&own, &call, &steps);
    let signature = match is_contiguous {
        true if own.is_of_one_dtype() && own.operands().all(|operand| operand.is_streamed)
            || count >= WORTH_A_KERNEL =>
        {
            own
        }
        false if count >= WORTH_A_KERNEL => own.strided(),
        _ => own.general(),
    };
    for (index, operand) in own.operands().enumerate() {
        call.operand_dtypes[index] = operand.dtype as u32;
    }
    let saturates = (context.overflow == Overflow::Saturate).into();
    let call = Call { count: count as u64, output_dtype: dtype as u32, held: own.held(), saturates, ..call };
    let grid = Grid::of(count.div_ceil(signature.elements_per_thread()))?;
    // SAFETY: each address and stride comes from a layout that lies within its allocation, and the target is not shared.
    unsafe {
        match signature.kind {
            Kind::Contiguous => LOADED.launch(target.runtime, signature, grid, call),
            _ => LOADED.launch(target.runtime, signature, grid, Strided { call, walk: Walk::new(&steps) }),
        }
    }
}

fn is_contiguous(signature: &Signature, call: &Call, steps: &[Step]) -> bool {
    let is_dense = |step: &Step| {
        let mut operands = signature.operands().zip(&step.strides[1..]);
        step.strides[0] == signature.output.size()
            && operands.all(|(operand, &stride)| !operand.is_streamed || stride == operand.dtype.size())
    };
    let is_streamed = |index: usize| signature.operands[index].is_some_and(|operand| operand.is_streamed);
    steps.len() <= 1 && steps.iter().all(is_dense) && call.is_aligned_to(16, is_streamed)
}

/// A copy moves bits, so it takes neighbours together as far as the strides allow. Returns a dtype of that size.
fn widest_unit(call: &Call, steps: &mut Steps, mut size: usize) -> DType {
    while let [inner, outer @ ..] = &mut steps[..]
        && size < 16
        && inner.strides[..2] == [size; 2]
        && inner.size.is_multiple_of(2)
        && outer.iter().flat_map(|step| step.strides).all(|stride| stride.is_multiple_of(2 * size))
        && call.is_aligned_to(2 * size, |_| true)
    {
        *inner = Step { size: inner.size / 2, strides: inner.strides.map(|stride| 2 * stride) };
        size *= 2;
    }
    signature::UNITS[size.ilog2() as usize]
}
