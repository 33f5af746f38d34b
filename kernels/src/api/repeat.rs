//! tile and repeat: whole copies of a tensor, side by side.

use crate::context::Context;
use crate::device::Device;
use crate::engine::{self, Repetition};
use crate::error::{Error, Result, Warning};
use crate::layout::{Layout, MAX_RANK};
use crate::storage::Memory;
use crate::tensor::Tensor;
use crate::tensor::history::record_copy;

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
        let plan = Repetition::new(x.shape(), reps)?;
        let source = self.source(x, &plan)?;
        let fill = |memory: &mut Memory, _: &Layout| engine::repeat(self, &plan, &source.read(), memory, 0);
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
        let plan = Repetition::new(x.shape(), reps)?;
        if out.layout.shape != plan.result.shape {
            return Ok(out.replace_resized(self.repeat(x, reps)?));
        }
        if out.can_be_filled_from(x) {
            let (source, context) = (self.source(x, &plan)?, self.with_parallel(self.may_spread_over(out)));
            out.storage.write(|memory| engine::repeat(&context, &plan, &source.read(), memory, out.layout.offset))?;
        } else {
            self.assign(&self.repeat(x, reps)?, out)?;
        }
        Ok(None)
    }

    /// The values of `x` in a storage that no one else writes to, and on the host in row-major order.
    fn source(&self, x: &Tensor, plan: &Repetition) -> Result<Tensor> {
        if x.is_contiguous() || x.device() != Device::Cpu || plan.result.count() == 0 {
            return Ok(x.frozen());
        }
        self.convert(&x.detach(), x.dtype, Layout::contiguous(x.shape())?)
    }
}
