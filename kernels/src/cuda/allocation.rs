//! Memory on a device.

use std::cell::Cell;
use std::ops::Range;

use super::runtime::Runtime;
use crate::device::Device;
use crate::dtype::DType;
use crate::error::Result;
use crate::layout::Layout;

thread_local! {
    static DOWNLOADED: Cell<u64> = const { Cell::new(0) };
}

/// How many bytes this thread has copied from devices to the host. A test can show with it that a call copies none.
pub fn bytes_downloaded() -> u64 {
    DOWNLOADED.get()
}

/// It is freed in stream order, so it may be dropped once the work that uses it is queued.
pub struct Allocation {
    pub runtime: &'static Runtime,
    address: u64,
    bytes: usize,
}

impl Allocation {
    pub fn new(bytes: usize, device: Device) -> Result<Self> {
        let runtime = Runtime::of(device)?;
        Ok(Self { runtime, address: runtime.platform.allocate(bytes.max(1))?, bytes })
    }

    pub fn zeroed(bytes: usize, device: Device) -> Result<Self> {
        let mut allocation = Self::new(bytes, device)?;
        allocation.zero().map(|()| allocation)
    }

    pub fn device(&self) -> Device {
        self.runtime.device
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    /// The address of the first element of `layout`.
    pub fn address_of(&self, layout: &Layout, dtype: DType) -> u64 {
        self.address + (layout.offset * dtype.size()) as u64
    }

    pub fn len(&self) -> usize {
        self.bytes
    }

    /// Makes a call on `bytes` of this allocation from `start` on, unless that is none.
    fn within(&self, start: usize, bytes: usize, call: impl FnOnce(u64) -> Result<()>) -> Result<()> {
        assert!(start + bytes <= self.bytes);
        if bytes == 0 { Ok(()) } else { call(self.address + start as u64) }
    }

    pub fn zero(&mut self) -> Result<()> {
        // SAFETY: `within` checks the range.
        self.within(0, self.bytes, |address| unsafe { self.runtime.platform.zero(address, self.bytes) })
    }

    pub fn upload(&mut self, start: usize, source: &[u8]) -> Result<()> {
        // SAFETY: `within` checks the range.
        self.within(start, source.len(), |address| unsafe { self.runtime.platform.upload(source, address) })
    }

    pub fn download(&self, start: usize, target: &mut [u8]) -> Result<()> {
        DOWNLOADED.set(DOWNLOADED.get() + target.len() as u64);
        // SAFETY: `within` checks the range.
        self.within(start, target.len(), |address| unsafe { self.runtime.platform.download(address, target) })
    }

    /// Copies from another allocation of the same device.
    pub fn copy_from(&mut self, start: usize, source: &Self, bytes: Range<usize>) -> Result<()> {
        assert_eq!(self.device(), source.device());
        // SAFETY: `within` checks both ranges.
        let copy = |from, to| unsafe { self.runtime.platform.copy(from, to, bytes.len()) };
        source.within(bytes.start, bytes.len(), |from| self.within(start, bytes.len(), |to| copy(from, to)))
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the platform gave this address for this size, and nothing else frees it.
        unsafe { self.runtime.platform.free(self.address, self.bytes.max(1)) }
    }
}
