//! Vectors that live in memory, for code that is not elementwise.

use bytemuck::{Pod, Zeroable};

use super::Float;
use super::Isa;
use super::pair::Pair;

/// A vector whose slices are also slices of its lanes.
pub trait Register: Float + Pod {
    type Lane: Float + Pod + Into<f64> + Send + Sync;
    const WIDTH: usize = size_of::<Self>() / size_of::<Self::Lane>();
    /// Whether it is one of the processor's registers, and not a bundle of scalars.
    const IS_NATIVE: bool = align_of::<Self>() == size_of::<Self>();

    /// Runs an `#[inline(always)]` closure in a function of its own that has this register's instruction set. The callers
    /// of a generic function then share one copy of its loops.
    #[inline(always)]
    fn out_of_line<R>(work: impl FnOnce() -> R) -> R {
        call(work)
    }
}

#[inline(never)]
fn call<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[cfg(target_arch = "x86_64")]
#[inline(never)]
#[target_feature(enable = "avx2,fma,f16c")]
pub(super) fn call_with_avx2<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[cfg(target_arch = "x86_64")]
#[inline(never)]
#[target_feature(enable = "avx512f,avx512dq,avx512bw,avx512vl")]
pub(super) fn call_with_avx512<R>(work: impl FnOnce() -> R) -> R {
    work()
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

/// The size of the registers that [`run_task`] gives a task on an available instruction set.
pub fn register_bytes(isa: Isa) -> usize {
    if isa == Isa::Avx512 { 64 } else { 32 }
}

/// Runs the task on the chosen instruction set, or as portable code if that is absent.
pub fn run_task(isa: Isa, task: impl Task) {
    match isa {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the processor has the features of the function.
        Isa::Avx2 if isa.is_available() => unsafe { with_avx2(task) },
        #[cfg(target_arch = "x86_64")]
        // SAFETY: as above.
        Isa::Avx512 if isa.is_available() => unsafe { with_avx512(task) },
        #[cfg(target_arch = "aarch64")]
        Isa::Neon => task.run::<Pair<super::neon::F32x4>, Pair<super::neon::F64x2>>(),
        _ => task.run::<Pair<Four<f32>>, Four<f64>>(),
    }
}

/// Runs an `#[inline(always)]` closure, whose plain loops the compiler may then vectorise with this instruction set.
#[inline(always)]
pub fn vectorised(isa: Isa, work: impl FnOnce()) {
    struct Plain<W>(W);

    impl<W: FnOnce()> Task for Plain<W> {
        #[inline(always)]
        fn run<F32: Register, F64: Register>(self) {
            self.0();
        }
    }
    run_task(isa, Plain(work));
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,f16c")]
fn with_avx2(task: impl Task) {
    task.run::<super::avx2::F32x8, super::avx2::F64x4>();
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512dq,avx512bw,avx512vl")]
fn with_avx512(task: impl Task) {
    task.run::<super::avx512::F32x16, super::avx512::F64x8>();
}
