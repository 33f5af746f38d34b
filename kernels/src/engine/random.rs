//! Random values that are the same on every device.

use super::draws::Draws;
use super::{cpu, gpu};
use crate::error::Result;
use crate::storage::Memory;

/// Fills memory that is new.
pub fn random(draws: &Draws, target: &mut Memory) -> Result<()> {
    match target {
        Memory::Host(buffer) => cpu::random(draws, buffer.bytes_mut()),
        Memory::Cuda(allocation) => gpu::random(draws, allocation)?,
    }
    Ok(())
}
