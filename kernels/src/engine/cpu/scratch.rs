//! Reusable buffers, so that a call allocates nothing once its thread is warm.

use std::cell::RefCell;

use bytemuck::{Pod, Zeroable};

use crate::lanes::LINE;

/// A few blocks fit in the first-level cache together.
pub const BLOCK_BYTES: usize = 1 << 13;
/// A panel of a transposed operand fits in the second.
pub const PANEL_BYTES: usize = 1 << 16;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; LINE]);

thread_local! {
    static SPARE: RefCell<Vec<Vec<Line>>> = const { RefCell::new(Vec::new()) };
}

/// Room for one block.
pub type Scratch = Room<BLOCK_BYTES>;

/// It takes its memory on first use.
#[derive(Default)]
pub struct Room<const BYTES: usize>(Vec<Line>);

impl<const BYTES: usize> Room<BYTES> {
    pub fn bytes(&mut self, length: usize) -> &mut [u8] {
        if self.0.is_empty() {
            let spare = SPARE.try_with(|spare| {
                let mut spare = spare.borrow_mut();
                spare.iter().rposition(|lines| lines.len() == BYTES / LINE).map(|index| spare.swap_remove(index))
            });
            self.0 = spare.ok().flatten().unwrap_or_else(|| vec![Line::zeroed(); BYTES / LINE]);
        }
        &mut bytemuck::cast_slice_mut(&mut self.0)[..length]
    }
}

impl<const BYTES: usize> Drop for Room<BYTES> {
    fn drop(&mut self) {
        if !self.0.is_empty() {
            // A thread that is ending has no use for spares.
            let _ = SPARE.try_with(|spare| spare.borrow_mut().push(std::mem::take(&mut self.0)));
        }
    }
}
