//! The CUDA back end. Most programs need only [`Device`](crate::Device) and [`Tensor::to`](crate::Tensor::to).
//!
//! Each kernel is a small program of its own, put together from `source/` and from the CPU's maths, which the lanes
//! print as C++. It is compiled on first use and kept on disk. One planner makes the launches, and one of two platforms
//! runs them: NVIDIA's driver, or the processor.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `ULPLAB_NVRTC` | The NVRTC library's file, in place of the one that the loader finds |
//! | `ULPLAB_CACHE` | The folder of compiled kernels, in place of `ulplab/kernels` in the user's cache |
//! | `CXX` | The compiler of `cuda-host`, `c++` by default |
#![allow(unsafe_code)]

mod allocation;
mod cache;
mod division;
mod driver;
mod elementwise;
mod foreign;
mod host;
mod nvrtc;
mod program;
mod queries;
mod random;
mod runtime;
mod sum;
mod walk;

pub(crate) use allocation::Allocation;
#[doc(hidden)]
pub use allocation::bytes_downloaded;
pub(crate) use elementwise::{Place, Source, elementwise};
#[doc(hidden)]
pub use foreign::ForeignKernel;
pub use nvrtc::nvrtc_version;
#[doc(hidden)]
pub use nvrtc::{Compiled, compile};
pub(crate) use program::Program;
#[doc(hidden)]
pub use program::sources;
pub(crate) use random::random;
pub(crate) use runtime::{Grid, Runtime};
pub(crate) use sum::sum;
