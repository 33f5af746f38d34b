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

/// The last resort would show by its big numbers.
#[test]
fn a_zero_incoming_gradient_costs_a_hard_matrix_no_more_than_an_easy_one() {
    let cost = |angle: f64, incoming: f64| {
        let a = Tensor::from_slice(&[0.0, angle, -angle, 0.0], &[2, 2]).unwrap();
        let incoming = Tensor::full(&[2, 2], incoming, DType::F64).unwrap();
        bytes_allocated(|| drop(Context::default().matrix_exp_backward(&incoming, &a).unwrap()))
    };
    assert_eq!(cost(1e22, 0.0), cost(0.1, 1.0));
    assert!(cost(1e22, 1.0) > cost(0.1, 1.0));
}
