//! Bytes on the host or on a device.

use std::ops::Range;

use super::buffer::Buffer;
use crate::cuda::Allocation;
use crate::device::Device;
use crate::error::{Error, Result};

pub enum Memory {
    Host(Buffer),
    Cuda(Allocation),
}

impl Memory {
    /// On the host it holds zeros, and elsewhere anything.
    pub fn new(bytes: usize, device: Device) -> Result<Self> {
        match device {
            Device::Cpu => Buffer::zeroed(bytes).map(Self::Host),
            _ => Allocation::new(bytes, device).map(Self::Cuda),
        }
    }

    pub fn device(&self) -> Device {
        if let Self::Cuda(allocation) = self { allocation.device() } else { Device::Cpu }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Host(buffer) => buffer.bytes().len(),
            Self::Cuda(allocation) => allocation.len(),
        }
    }

    /// The bytes, if they are on the host.
    #[inline]
    pub fn on_host(&self) -> Result<&[u8]> {
        match self {
            Self::Host(buffer) => Ok(buffer.bytes()),
            Self::Cuda(allocation) => Err(Error::DeviceMismatch(Device::Cpu, allocation.device())),
        }
    }

    /// As [`on_host`](Self::on_host).
    #[inline]
    pub fn on_host_mut(&mut self) -> Result<&mut [u8]> {
        match self {
            Self::Host(buffer) => Ok(buffer.bytes_mut()),
            Self::Cuda(allocation) => Err(Error::DeviceMismatch(Device::Cpu, allocation.device())),
        }
    }

    /// The allocation, if it is on this device. Its address means nothing on any other.
    pub fn on_device(&self, device: Device) -> Result<&Allocation> {
        match self {
            Self::Cuda(allocation) if allocation.device() == device => Ok(allocation),
            _ => Err(Error::DeviceMismatch(device, self.device())),
        }
    }

    pub fn zero(&mut self) -> Result<()> {
        if let Self::Cuda(allocation) = self { allocation.zero() } else { Ok(()) }
    }

    /// A copy of some of the bytes, on any device.
    pub fn copy_to(&self, bytes: Range<usize>, device: Device) -> Result<Self> {
        let mut copy = Self::new(bytes.len(), device)?;
        copy.overwrite(0, self, bytes).map(|()| copy)
    }

    /// Copies some bytes of any device to here, from `start` on.
    pub fn overwrite(&mut self, start: usize, source: &Self, bytes: Range<usize>) -> Result<()> {
        let written = start..start + bytes.len();
        match (source, self) {
            (Self::Host(from), Self::Host(to)) => to.bytes_mut()[written].copy_from_slice(&from.bytes()[bytes]),
            (Self::Host(from), Self::Cuda(to)) => to.upload(start, &from.bytes()[bytes])?,
            (Self::Cuda(from), Self::Host(to)) => from.download(bytes.start, &mut to.bytes_mut()[written])?,
            (Self::Cuda(from), Self::Cuda(to)) if from.device() == to.device() => to.copy_from(start, from, bytes)?,
            (Self::Cuda(_), Self::Cuda(to)) => to.upload(start, source.copy_to(bytes, Device::Cpu)?.on_host()?)?,
        }
        Ok(())
    }
}
