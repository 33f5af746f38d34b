//! Memory on the host.

use bytemuck::allocation::try_zeroed_vec;

use crate::error::{Error, Result};
use crate::lanes::LINE;

/// A load is held up by a recent store whose address is the same within such a page.
const PAGE: usize = 4096;

/// Bytes that start on a cache line, so that no vector load straddles two.
///
/// Large ones start on a page. An op's output is then never a little ahead of its input, which would slow it.
pub struct Buffer {
    /// Over-allocated at ordinary alignment, which lets a large buffer be fresh zero pages.
    memory: Vec<u8>,
    start: usize,
}

impl Buffer {
    pub fn zeroed(bytes: usize) -> Result<Self> {
        let alignment = if bytes < PAGE { LINE } else { PAGE };
        let padded = bytes.checked_add(alignment).filter(|&padded| isize::try_from(padded).is_ok());
        let mut memory: Vec<u8> =
            try_zeroed_vec(padded.ok_or(Error::SizeOverflow)?).map_err(|()| Error::OutOfMemory { bytes })?;
        let start = memory.as_ptr().addr().wrapping_neg() % alignment;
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
