//! The memory that a tensor and its views share.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use bytemuck::allocation::try_zeroed_vec;

use crate::{Error, Result};

const CACHE_LINE: usize = 64;

/// Bytes that start on a cache line, so that no vector load straddles two.
pub struct Buffer {
    /// Over-allocated at ordinary alignment, which lets a large buffer be fresh zero pages.
    memory: Vec<u8>,
    start: usize,
}

impl Buffer {
    pub fn zeroed(bytes: usize) -> Result<Self> {
        let padded = bytes.checked_add(CACHE_LINE).filter(|&padded| isize::try_from(padded).is_ok());
        let mut memory: Vec<u8> =
            try_zeroed_vec(padded.ok_or(Error::SizeOverflow)?).map_err(|()| Error::OutOfMemory { bytes })?;
        let start = memory.as_ptr().addr().wrapping_neg() % CACHE_LINE;
        memory.truncate(start + bytes);
        Ok(Self { memory, start })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.memory[self.start..]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.memory[self.start..]
    }
}

/// Readers take a snapshot and hold no lock. A writer holds one lock, and copies the buffer first if a
/// snapshot is still out. So no call waits for two locks, and none sees a half-written value.
pub struct Storage {
    buffer: Mutex<Arc<Buffer>>,
    writes: AtomicU64,
}

impl Storage {
    pub fn new(buffer: Arc<Buffer>) -> Arc<Self> {
        Arc::new(Self { buffer: Mutex::new(buffer), writes: AtomicU64::new(0) })
    }

    pub fn snapshot(&self) -> Arc<Buffer> {
        self.buffer.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// How often it has been written to.
    pub fn writes(&self) -> u64 {
        self.writes.load(Ordering::Relaxed)
    }

    pub fn write<R>(&self, write: impl FnOnce(&mut [u8]) -> R) -> Result<R> {
        let mut buffer = self.buffer.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            if let Some(own) = Arc::get_mut(&mut buffer) {
                self.writes.fetch_add(1, Ordering::Relaxed);
                return Ok(write(own.bytes_mut()));
            }
            let mut copy = Buffer::zeroed(buffer.bytes().len())?;
            copy.bytes_mut().copy_from_slice(buffer.bytes());
            *buffer = Arc::new(copy);
        }
    }
}
