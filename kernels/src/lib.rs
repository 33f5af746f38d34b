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
//! [`half`] 2 and [`num_complex`] 0.4 are part of the API. Hidden items, and the numbers and order of [`DType`]'s variants, are not.

mod autograd;
mod context;
pub mod cuda;
mod device;
mod dtype;
mod engine;
mod error;
mod functions;
mod lanes;
mod lock;
mod make_tensor;
mod math;
mod matrix_exp;
pub mod ops;
mod repeat;
mod tensor;
pub mod testing;

pub use autograd::{GradMode, grad};
pub use context::{Context, Mode};
pub use device::Device;
pub use dtype::{
    C32, C64, C128, Category, DType, Element, F8E4M3Fn, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, FloatElement, FloatFormat,
    Overflow, Scalar,
};
pub use engine::Operand;
pub use error::{CudaError, Error, Result, Warning};
pub use functions::*;
pub use half::{bf16, f16};
pub use lanes::Isa;
pub use make_tensor::{MakeTensor, make_tensor};
pub use matrix_exp::{matrix_exp, matrix_exp_out};
pub use repeat::{repeat, tile};
pub use tensor::Tensor;
pub use tensor::layout::{MAX_RANK, MemoryFormat};
pub use {half, num_complex};
