//! Small reusable buffers, so that a call allocates nothing once its thread is warm.

use std::cell::RefCell;

use crate::C128;

/// Elements per block. A few blocks of f64 fit in the first-level cache together.
pub const BLOCK: usize = 512;

thread_local! {
    static SPARE: RefCell<Vec<Vec<C128>>> = const { RefCell::new(Vec::new()) };
}

/// Room for one block of any dtype. It takes its memory on first use.
#[derive(Default)]
pub struct Scratch(Vec<C128>);

impl Scratch {
    pub fn bytes(&mut self, length: usize) -> &mut [u8] {
        if self.0.is_empty() {
            let spare = SPARE.try_with(|spare| spare.borrow_mut().pop());
            self.0 = spare.ok().flatten().unwrap_or_else(|| vec![C128::default(); BLOCK]);
        }
        &mut bytemuck::cast_slice_mut(&mut self.0)[..length]
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if !self.0.is_empty() {
            // A thread that is ending has no use for spares.
            let _ = SPARE.try_with(|spare| spare.borrow_mut().push(std::mem::take(&mut self.0)));
        }
    }
}
