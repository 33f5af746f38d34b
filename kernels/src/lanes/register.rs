//! Vectors of 256 bits that live in memory, for code that is not elementwise. AVX-512 runs it with AVX2.

use bytemuck::{Pod, Zeroable};

use super::Float;
use super::pair::Pair;
use crate::Isa;

/// A vector whose slices are also slices of its lanes.
pub trait Register: Float + Pod {
    type Lane: Float + Pod + Into<f64> + Send + Sync;
    const WIDTH: usize = size_of::<Self>() / size_of::<Self::Lane>();
}

/// Work on registers. `run` and all the vector code that it calls must be `#[inline(always)]`.
pub trait Task {
    fn run<F32: Register, F64: Register>(self);
}

type Four<T> = Pair<Pair<T>>;

impl Register for Pair<Four<f32>> {
    type Lane = f32;
}

impl Register for Four<f64> {
    type Lane = f64;
}

// SAFETY: a `repr(C)` pair of one type has no padding, and allows what that type allows.
unsafe impl<T: Pod> Zeroable for Pair<T> {}
// SAFETY: as above.
unsafe impl<T: Pod> Pod for Pair<T> {}

/// Runs the task on the chosen instruction set, or as portable code if that is absent.
pub fn run_task(isa: Isa, task: impl Task) {
    match isa {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: either instruction set includes the features of the function.
        Isa::Avx2 | Isa::Avx512 if isa.is_available() => unsafe { with_avx2(task) },
        _ => task.run::<Pair<Four<f32>>, Four<f64>>(),
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,f16c")]
fn with_avx2(task: impl Task) {
    task.run::<super::avx2::F32x8, super::avx2::F64x4>();
}
