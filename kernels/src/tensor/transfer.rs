//! Which device a tensor is on, and moving it to another.

use super::Tensor;
use super::history::record_copy;
use crate::context::Context;
use crate::device::Device;
use crate::error::{Error, Result};

impl Tensor {
    /// Where its elements are.
    pub fn device(&self) -> Device {
        self.storage.device
    }

    /// This tensor if it is on `device`, and otherwise a copy there, with the same order of dimensions. A gradient
    /// flows back through the copy.
    ///
    /// ```
    /// use ulplab_kernels::{DType, Device, make_tensor};
    ///
    /// // `Device::Cuda(0)` is the first GPU. This one runs its kernels' source on the processor.
    /// let x = make_tensor(&[1000], DType::BF16).build()?;
    /// let on_device = x.to(Device::CudaHost)?.exp()?;
    /// assert_eq!(on_device.to(Device::Cpu)?.to_bytes()?, x.exp()?.to_bytes()?);
    /// # Ok::<(), ulplab_kernels::Error>(())
    /// ```
    pub fn to(&self, device: Device) -> Result<Self> {
        if self.device() == device {
            return Ok(self.clone());
        }
        let layout = self.layout.packed();
        let packed = if self.layout.steps_like(&layout) {
            self.detach()
        } else {
            Context::default().convert_on(self.device(), self, self.dtype, layout.clone())?
        };
        let moved = Self::holding(packed.storage.snapshot().copy_to(packed.byte_range(), device)?, layout, self.dtype);
        record_copy(&moved, [(self, &self.layout, &moved.layout)]);
        Ok(moved)
    }

    /// Overwrites the elements with those of `source`, which may be on any device, is cast, and broadcasts to this
    /// shape: PyTorch's `copy_`. Neither may require a gradient.
    pub fn copy_from(&mut self, source: &Self) -> Result<()> {
        if self.requires_grad() || source.requires_grad() {
            return Err(Error::OutWithGradient);
        }
        source.layout.expanded(self.shape())?;
        let is_alike = (source.dtype, source.shape()) == (self.dtype, self.shape()) && source.is_contiguous();
        if !is_alike || !self.can_be_filled_from(source) {
            return Context::default().assign(&source.to(self.device())?, self);
        }
        let from = source.storage.snapshot();
        self.storage.write(|memory| memory.overwrite(self.byte_range().start, &from, source.byte_range()))
    }

    pub(crate) fn check_same_device(&self, other: &Self) -> Result<()> {
        if self.device() == other.device() { Ok(()) } else { Err(Error::DeviceMismatch(self.device(), other.device())) }
    }
}
