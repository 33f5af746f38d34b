//! tile and repeat: whole copies of a tensor, side by side.

mod fill;

use crate::autograd::record_copy;
use crate::tensor::layout::{Dims, Layout};
use crate::tensor::storage::Memory;
use crate::{Context, Device, Error, MAX_RANK, Result, Tensor, Warning, cuda};

/// `reps[i]` copies of `x` along each dimension, as a new contiguous tensor.
///
/// More counts than dimensions add leading dimensions. Fewer are an error: see [`tile`].
///
/// ```
/// use ulplab_kernels::{Tensor, repeat};
///
/// let x = Tensor::from_slice(&[1, 2], &[2])?;
/// assert_eq!(repeat(&x, &[2, 2])?.to_string(), "[[1, 2, 1, 2],\n [1, 2, 1, 2]]");
/// # Ok::<(), ulplab_kernels::Error>(())
/// ```
pub fn repeat(x: &Tensor, reps: &[i64]) -> Result<Tensor> {
    Context::default().repeat(x, reps)
}

/// As [`repeat`], but too few counts are padded with leading ones, as in `numpy.tile`.
///
/// ```
/// use ulplab_kernels::{DType, Tensor, tile};
///
/// assert_eq!(tile(&Tensor::zeros(&[4, 3], DType::BF16)?, &[2])?.shape(), [4, 6]);
/// # Ok::<(), ulplab_kernels::Error>(())
/// ```
pub fn tile(x: &Tensor, reps: &[i64]) -> Result<Tensor> {
    Context::default().tile(x, reps)
}

impl Tensor {
    /// [`repeat`] of this tensor.
    pub fn repeat(&self, reps: &[i64]) -> Result<Self> {
        repeat(self, reps)
    }

    /// [`tile`] of this tensor.
    pub fn tile(&self, reps: &[i64]) -> Result<Self> {
        tile(self, reps)
    }
}

impl Context {
    /// [`repeat`] under these settings.
    pub fn repeat(&self, x: &Tensor, reps: &[i64]) -> Result<Tensor> {
        let plan = Plan::new(x, reps)?;
        let source = self.source(x, &plan)?;
        let fill = |memory: &mut Memory, _: &Layout| self.fill_with_copies(&plan, &source, memory, 0);
        let result = Tensor::build_on(x.device(), plan.result.clone(), x.dtype, fill)?;
        if x.requires_grad() {
            let read = plan.view_of(&x.layout);
            record_copy(&result, [(x, &read, &Layout::contiguous(&read.shape)?)]);
        }
        Ok(result)
    }

    /// [`tile`] under these settings.
    pub fn tile(&self, x: &Tensor, reps: &[i64]) -> Result<Tensor> {
        self.repeat(x, &[&[1; MAX_RANK][..x.rank().saturating_sub(reps.len())], reps].concat())
    }

    /// [`repeat`] into `out`, which has the dtype of `x`. It is resized as in [`apply_out`](Self::apply_out).
    pub fn repeat_out(&self, x: &Tensor, reps: &[i64], out: &mut Tensor) -> Result<Option<Warning>> {
        Error::check_dtype(x.dtype, out.dtype)?;
        if x.requires_grad() || out.requires_grad() {
            return Err(Error::OutWithGradient);
        }
        x.check_same_device(out)?;
        let plan = Plan::new(x, reps)?;
        if out.layout.shape != plan.result.shape {
            return Ok(out.replace_resized(self.repeat(x, reps)?));
        }
        if out.can_be_filled_from(x) {
            let (source, context) = (self.source(x, &plan)?, self.with_parallel(self.may_spread_over(out)));
            out.storage.write(|memory| context.fill_with_copies(&plan, &source, memory, out.layout.offset))?;
        } else {
            self.assign(&self.repeat(x, reps)?, out)?;
        }
        Ok(None)
    }

    /// The values of `x` in a storage that no one else writes to, and on the host in row-major order.
    fn source(&self, x: &Tensor, plan: &Plan) -> Result<Tensor> {
        if x.is_contiguous() || x.device() != Device::Cpu || plan.result.count() == 0 {
            return Ok(x.frozen());
        }
        self.convert(&x.detach(), x.dtype, Layout::contiguous(x.shape())?)
    }

    /// Writes the result from element `offset` on.
    fn fill_with_copies(&self, plan: &Plan, source: &Tensor, target: &mut Memory, offset: usize) -> Result<()> {
        let (memory, size, count) = (source.storage.snapshot(), source.dtype.size(), plan.result.count());
        match target {
            _ if count == 0 => {}
            Memory::Host(buffer) => {
                let target = &mut buffer.bytes_mut()[offset * size..][..count * size];
                fill::fill(&plan.factors, size, &memory.bytes()[source.byte_range()], target, self.parallel);
            }
            Memory::Cuda(allocation) => {
                let read = source.view(plan.view_of(&source.layout));
                let written = Layout { offset, ..Layout::contiguous(read.shape())? };
                let read = cuda::Source::new(cuda::Place::Allocation(memory.allocation()), &read);
                cuda::elementwise(self, None, &[read], allocation, &written, source.dtype)?;
            }
        }
        Ok(())
    }
}

type Factors = smallvec::SmallVec<[(usize, usize); 6]>;

struct Plan {
    /// For each dimension of the result, the count of copies and the size of one.
    factors: Factors,
    result: Layout,
}

impl Plan {
    fn new(x: &Tensor, reps: &[i64]) -> Result<Self> {
        let added =
            reps.len().checked_sub(x.rank()).ok_or(Error::TooFewCounts { found: reps.len(), rank: x.rank() })?;
        let sizes = std::iter::repeat_n(1, added).chain(x.shape().iter().copied());
        let factor = |(&count, size): (&i64, usize)| match count {
            ..0 => Err(Error::NegativeCount(count)),
            _ => Ok((usize::try_from(count).map_err(|_| Error::SizeOverflow)?, size)),
        };
        let factors: Factors = reps.iter().zip(sizes).map(factor).collect::<Result<_>>()?;
        let shape: Option<Dims> = factors.iter().map(|(count, size)| count.checked_mul(*size)).collect();
        Ok(Self { result: Layout::contiguous(&shape.ok_or(Error::SizeOverflow)?)?, factors })
    }

    /// A view of `x` whose row-major order is the result's: before each dimension, one that stands still.
    fn view_of(&self, x: &Layout) -> Layout {
        if self.result.count() == 0 {
            return Layout { shape: [0].into_iter().collect(), strides: [1].into_iter().collect(), offset: 0 };
        }
        let strides = std::iter::repeat_n(0, self.factors.len() - x.shape.len()).chain(x.strides.iter().copied());
        let dims = self.factors.iter().zip(strides).flat_map(|(&(count, size), stride)| [(count, 0), (size, stride)]);
        let (shape, strides) = dims.filter(|&(size, _)| size > 1).unzip();
        Layout { shape, strides, offset: x.offset }
    }
}
