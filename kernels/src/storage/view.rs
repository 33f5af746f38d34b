//! Elements to be read.

use std::sync::Arc;

use super::memory::Memory;
use crate::device::Device;
use crate::dtype::DType;
use crate::error::Result;
use crate::layout::Layout;

/// A snapshot of a storage, and where in it the elements lie.
pub struct View<'a> {
    pub memory: Arc<Memory>,
    pub layout: &'a Layout,
    pub dtype: DType,
}

impl View<'_> {
    /// The elements of a view on the host that has no gaps.
    pub fn dense_bytes(&self) -> Result<&[u8]> {
        Ok(&self.memory.on_host()?[self.layout.byte_range(self.dtype)])
    }

    /// The address of the first element.
    pub fn address_on(&self, device: Device) -> Result<u64> {
        Ok(self.memory.on_device(device)?.address_of(self.layout, self.dtype))
    }
}
