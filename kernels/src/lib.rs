//! Tensor kernels with PyTorch's semantics that are correctly rounded and still vectorised.
//!
//! ```
//! use ulplab_kernels::{DType, make_tensor, xlogy};
//!
//! let p = make_tensor(&[2, 1000], DType::BF16).low(0).high(1).build()?;
//! let entropy_terms = xlogy(&p, &p)?;
//! assert_eq!(entropy_terms.dtype(), DType::BF16);
//! # Ok::<(), ulplab_kernels::Error>(())
//! ```
//!
//! An elementwise result's bits depend only on the operands' values and the [`Mode`]: not on position, strides,
//! thread count, instruction set or [`Device`] (a NaN's sign and payload aside). [`ops`] states each op's error bound,
//! [`Context`] holds the settings, and [`mod@slice`] offers the kernels without tensors. Gradients start at
//! [`Tensor::with_requires_grad`], and [`testing`] has assertions.
//!
//! [`half`] 2 and [`num_complex`] 0.4 are part of the API. The numbers and order of [`DType`]'s variants are not.
//!
//! The cargo feature `cuda`, which is on by default, builds the bindings to NVIDIA's driver and NVRTC. Without it,
//! [`Device::Cuda`] gives [`CudaError::NotBuilt`].

// The layers, lowest first. Each imports only those above it in this list.
mod threads;

mod dtype;

mod lanes;

mod math;

mod device;

mod error;

mod layout;

mod context;

mod elementwise;

mod expm;

pub mod cuda;

mod storage;

mod engine;

mod tensor;

mod autograd;

mod api;

pub mod testing;

pub use api::functions::*;
pub use api::{Borrowed, MakeTensor, make_tensor, matrix_exp, matrix_exp_out, ops, repeat, tile};
pub use autograd::{GradMode, grad};
pub use context::{Context, Mode};
pub use device::Device;
pub use dtype::{
    C32, C64, C128, Category, DType, Element, F8E4M3Fn, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, FloatElement, FloatFormat,
    Overflow, Scalar,
};
pub use error::{CudaError, Error, Result, Warning};
pub use half::{bf16, f16};
pub use lanes::Isa;
pub use layout::{MAX_RANK, MemoryFormat};
pub use tensor::{Operand, Tensor};
pub use {half, num_complex};
