//! Large products, through the `gemm` crate.
#![allow(unsafe_code)]

use crate::lanes::Float;
use crate::threads;

/// Rows in one call. The same with any number of threads, and so are the bits.
pub const PANEL: usize = 128;

/// `out += a·b`, for row-major matrices whose rows are `stride` apart. `a` and `out` may lack the last rows.
#[inline(never)]
pub fn accumulate<T: Float + Send + Sync + 'static>(a: &[T], b: &[T], out: &mut [T], stride: usize, parallel: bool) {
    let depth = b.len() / stride;
    assert!(depth <= stride && a.len() >= out.len());
    let panel = |(a, out): (&[T], &mut [T])| {
        let (rows, step, one) = (out.len() / stride, stride as isize, T::splat(1.0));
        // SAFETY: `out` and `a` hold `rows` whole rows and `b` holds `depth`, none shorter than what is read of it.
        // gemm supports f32 and f64, and panics on any other type.
        unsafe {
            #[rustfmt::skip]
            gemm::gemm::<T>(
                rows, stride, depth,
                out.as_mut_ptr(), 1, step, true,
                a.as_ptr(), 1, step,
                b.as_ptr(), 1, step,
                one, one, false, false, false, gemm::Parallelism::None,
            );
        }
    };
    let panels = a.chunks(PANEL * stride).zip(out.chunks_mut(PANEL * stride));
    if parallel && panels.len() > 1 { threads::for_each(panels, panel) } else { panels.for_each(panel) }
}
