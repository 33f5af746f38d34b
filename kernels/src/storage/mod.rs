//! The memory that a tensor and its views share.

mod buffer;
mod memory;
mod view;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

pub use buffer::Buffer;
pub use memory::Memory;
pub use view::View;

use crate::device::Device;
use crate::error::Result;
use crate::threads::lock;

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

    /// Writes every byte at once, by taking other memory of the same size and device.
    pub fn replace(&self, new: Arc<Memory>) {
        let mut memory = lock(&self.memory);
        assert!(new.len() == memory.len() && new.device() == self.device);
        *memory = new;
        self.count_write();
    }

    /// The caller holds the lock, so this needs no atomic addition, which a small call would notice.
    fn count_write(&self) {
        self.writes.store(self.writes() + 1, Ordering::Relaxed);
    }

    /// `write` must change nothing if it fails.
    pub fn write(&self, write: impl FnOnce(&mut Memory) -> Result<()>) -> Result<()> {
        let mut memory = lock(&self.memory);
        loop {
            if let Some(own) = Arc::get_mut(&mut memory) {
                return write(own).map(|()| self.count_write());
            }
            *memory = Arc::new(memory.copy_to(0..memory.len(), self.device)?);
        }
    }
}
