//! [`engine::sum`](crate::engine::sum()) on a device. A long sum is shared among threads, so its order is not the
//! host's. It is fixed, though, and has twice the precision of f64, so the bits all but always agree.

use bytemuck::{Pod, Zeroable};

use super::program::{Loaded, Program};
use super::walk::{self, MAX_PATHS, Step, Steps, Walk};
use crate::cuda::{Allocation, Grid, Runtime};
use crate::device::Device;
use crate::dtype::DType;
use crate::error::{Error, Result};
use crate::layout::Layout;
use crate::storage::View;

/// Enough to fill any GPU. It is a constant, so that the order of addition is the same on all.
const ENOUGH_THREADS: usize = 1 << 18;
/// No thread takes fewer terms, unless there are no more.
const LEAST_SHARE: usize = 64;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Accumulate {
    source: u64,
    target: u64,
    kept: u64,
    summed: u64,
    shares: u64,
    share_bytes: u64,
    kept_rank: u32,
    parts: u32,
    dtype: u32,
    is_summed_innermost: u32,
    walk: Walk,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Round {
    source: u64,
    target: u64,
    count: u64,
    parts: u32,
    dtype: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    Accumulate,
    RoundTotals,
}

impl Program for Stage {
    fn body(self) -> String {
        match self {
            Self::Accumulate => include_str!("source/accumulate.cuh").into(),
            Self::RoundTotals => include_str!("source/round_totals.cuh").into(),
        }
    }

    fn argument_bytes(self) -> usize {
        if self == Self::Accumulate { size_of::<Accumulate>() } else { size_of::<Round>() }
    }
}

static LOADED: Loaded<Stage> = Loaded::new();

struct Adder {
    device: Device,
    parts: usize,
}

/// `target` holds `count` elements of `dtype`.
pub fn sum(terms: &[(View, &Layout)], count: usize, dtype: DType, target: &mut Allocation) -> Result<()> {
    let device = target.device();
    let adder = Adder { device, parts: dtype.parts() };
    let size = adder.total_size();
    let totals = Allocation::zeroed(count.checked_mul(size).ok_or(Error::SizeOverflow)?, device)?;
    for (term, places) in terms.iter().filter(|(term, _)| term.layout.count() > 0) {
        let (source, paths) = (term.address_on(device)?, [(term.layout, term.dtype.size()), (places, size)]);
        let steps = walk::steps(&term.layout.shape, term.layout.memory_order(), &paths);
        // SAFETY: the term's layout lies within its storage, and `places` within the new one.
        unsafe { adder.add(source, Some(term.dtype), totals.address() + (places.offset * size) as u64, &steps) }?;
    }
    let (source, target) = (totals.address(), target.address());
    let arguments = Round { source, target, count: count as u64, parts: adder.parts as u32, dtype: dtype as u32 };
    // SAFETY: both hold `count` elements.
    unsafe { LOADED.launch(totals.runtime, Stage::RoundTotals, Grid::of(count.max(1))?, arguments) }
}

impl Adder {
    /// A sum and its error, for each part.
    fn total_size(&self) -> usize {
        2 * self.parts * size_of::<f64>()
    }

    /// Adds elements of `dtype`, or without one totals, into the totals at `target`.
    ///
    /// # Safety
    ///
    /// The first two paths of `steps` must stay within the allocations of `source` and `target`.
    unsafe fn add(&self, source: u64, dtype: Option<DType>, target: u64, steps: &[Step]) -> Result<()> {
        let (mut kept_steps, summed_steps): (Steps, Steps) =
            steps.iter().copied().partition(|step| step.strides[1] != 0);
        let [kept, summed] =
            [&kept_steps, &summed_steps].map(|steps| steps.iter().map(|step| step.size).product::<usize>());
        let shares = (summed / LEAST_SHARE).min(ENOUGH_THREADS / kept).max(1);
        let share_bytes = kept * self.total_size();
        // Several shares go into dense totals of their own, and those are added in turn.
        let partial = (shares > 1).then(|| Allocation::zeroed(shares * share_bytes, self.device)).transpose()?;
        let (mut onward, mut stride) = (Steps::new(), self.total_size());
        for step in kept_steps.iter_mut().filter(|_| shares > 1) {
            onward.push(Step { size: step.size, strides: two_paths(stride, step.strides[1]) });
            (step.strides[1], stride) = (stride, stride * step.size);
        }
        onward.push(Step { size: shares, strides: two_paths(share_bytes, 0) });
        let arguments = Accumulate {
            source,
            target: partial.as_ref().map_or(target, Allocation::address),
            kept: kept as u64,
            summed: summed as u64,
            shares: shares as u64,
            share_bytes: share_bytes as u64,
            kept_rank: kept_steps.len() as u32,
            parts: self.parts as u32,
            dtype: dtype.map_or(DType::ALL.len() as u32, |dtype| dtype as u32),
            is_summed_innermost: steps.first().is_some_and(|step| step.strides[1] == 0).into(),
            walk: Walk::new(&[&kept_steps[..], &summed_steps[..]].concat()),
        };
        // SAFETY: the caller vouches for its paths, and the partial totals have room for every share.
        unsafe {
            LOADED.launch(Runtime::of(self.device)?, Stage::Accumulate, Grid::of(kept * shares)?, arguments)?;
            partial.map_or(Ok(()), |partial| self.add(partial.address(), None, target, &onward))
        }
    }
}

fn two_paths(source: usize, target: usize) -> [usize; MAX_PATHS] {
    [source, target, 0, 0]
}
