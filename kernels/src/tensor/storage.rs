//! The memory that a tensor and its views share.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use bytemuck::allocation::try_zeroed_vec;

use crate::cuda::Allocation;
use crate::lanes::LINE;
use crate::lock::lock;
use crate::{Device, Error, Result};

/// Bytes that start on a cache line, so that no vector load straddles two.
pub struct Buffer {
    /// Over-allocated at ordinary alignment, which lets a large buffer be fresh zero pages.
    memory: Vec<u8>,
    start: usize,
}

impl Buffer {
    pub fn zeroed(bytes: usize) -> Result<Self> {
        let padded = bytes.checked_add(LINE).filter(|&padded| isize::try_from(padded).is_ok());
        let mut memory: Vec<u8> =
            try_zeroed_vec(padded.ok_or(Error::SizeOverflow)?).map_err(|()| Error::OutOfMemory { bytes })?;
        let start = memory.as_ptr().addr().wrapping_neg() % LINE;
        memory.truncate(start + bytes);
        ask_for_huge_pages(&memory);
        Ok(Self { memory, start })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.memory[self.start..]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.memory[self.start..]
    }
}

/// Faulting in small pages takes longer than most ops do. Many systems give huge ones only on request.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn ask_for_huge_pages(memory: &[u8]) {
    const HUGE_PAGE: usize = 1 << 21;
    let pages = memory.get(memory.as_ptr().addr().wrapping_neg() % HUGE_PAGE..).unwrap_or_default();
    if pages.len() >= HUGE_PAGE {
        // SAFETY: the range is ours, and this advice changes none of its contents. A refusal does no harm.
        unsafe { libc::madvise(pages.as_ptr().cast_mut().cast(), pages.len(), libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages(_: &[u8]) {}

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

    /// For a caller that knows the device to be the host.
    pub fn bytes(&self) -> &[u8] {
        if let Self::Host(buffer) = self { buffer.bytes() } else { unreachable!("this memory is on a device") }
    }

    /// As [`bytes`](Self::bytes).
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        if let Self::Host(buffer) = self { buffer.bytes_mut() } else { unreachable!("this memory is on a device") }
    }

    /// For a caller that knows the device not to be the host.
    pub fn allocation(&self) -> &Allocation {
        if let Self::Cuda(allocation) = self { allocation } else { unreachable!("this memory is on the host") }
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
            (Self::Cuda(_), Self::Cuda(to)) => to.upload(start, source.copy_to(bytes, Device::Cpu)?.bytes())?,
        }
        Ok(())
    }
}

/// Readers take a snapshot and hold no lock. A writer holds one lock, and copies the memory first if a
/// snapshot is still out. So no call waits for two locks, and none sees a half-written value. On a device, a call
/// has only to hold its snapshot or lock until its work is in the device's one stream.
pub struct Storage {
    memory: Mutex<Arc<Memory>>,
    writes: AtomicU64,
    pub device: Device,
}

impl Storage {
    pub fn new(memory: Arc<Memory>) -> Arc<Self> {
        Arc::new(Self { device: memory.device(), memory: Mutex::new(memory), writes: AtomicU64::new(0) })
    }

    pub fn snapshot(&self) -> Arc<Memory> {
        lock(&self.memory).clone()
    }

    /// How often it has been written to.
    pub fn writes(&self) -> u64 {
        self.writes.load(Ordering::Relaxed)
    }

    /// `write` must change nothing if it fails.
    pub fn write(&self, write: impl FnOnce(&mut Memory) -> Result<()>) -> Result<()> {
        let mut memory = lock(&self.memory);
        loop {
            if let Some(own) = Arc::get_mut(&mut memory) {
                return write(own).map(|()| _ = self.writes.fetch_add(1, Ordering::Relaxed));
            }
            *memory = Arc::new(memory.copy_to(0..memory.len(), self.device)?);
        }
    }
}
