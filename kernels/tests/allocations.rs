//! Broadcast, strided and mixed-dtype operands need no full-size temporary. A program of its own, for its allocator.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use ulplab_kernels::{Context, DType, Operand, Tensor, make_tensor, ops};

thread_local! {
    static ALLOCATED: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get() + layout.size());
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn bytes_allocated(call: impl FnOnce()) -> usize {
    let before = ALLOCATED.get();
    call();
    ALLOCATED.get() - before
}

#[test]
fn the_out_form_allocates_nothing_once_its_thread_is_warm() {
    let context = Context::default().with_parallel(false);
    let draw = |shape: &[usize], dtype| make_tensor(shape, dtype).build().unwrap();
    let (x, mut out) = (draw(&[500, 500], DType::F16), draw(&[500, 500], DType::F64));
    let (transposed, row) = (draw(&[500, 500], DType::I64).transpose(0, 1).unwrap(), draw(&[500], DType::BF16));
    for y in [Operand::from(&x), (&transposed).into(), (&row).into(), 0.1.into()] {
        let mut call = || assert_eq!(context.apply_out(&ops::XLOGY, &[(&x).into(), y], &mut out), Ok(None));
        assert!(bytes_allocated(&mut call) < 100_000);
        assert_eq!(bytes_allocated(&mut call), 0);
    }
    assert!(bytes_allocated(|| drop(Tensor::zeros(&[500, 500], DType::F16))) >= 500_000, "the counter counts");
}
