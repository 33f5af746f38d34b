//! Assertions for tests of numerical code. A failure shows the worst element.
//!
//! ```
//! use ulplab_kernels::testing::{assert_close, assert_ulp};
//! use ulplab_kernels::{DType, make_tensor};
//!
//! let x = make_tensor(&[1000], DType::BF16).build()?;
//! let in_f64 = x.to_dtype(DType::F64)?.exp()?;
//! assert_ulp(&x.exp()?, &in_f64, 0.5);
//! assert_close(&x.exp()?, &in_f64.to_dtype(DType::BF16)?);
//! # Ok::<(), ulplab_kernels::Error>(())
//! ```

mod closeness;
mod gradcheck;

pub use closeness::{Tolerance, assert_close, assert_ulp, assert_within, compare};
pub use gradcheck::{gradcheck, gradgradcheck};

pub use crate::engine::gpu::cuda_sources;
