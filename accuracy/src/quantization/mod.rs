//! Block-scaled formats: MX, NVFP4, and fp8 with f32 scales. A value is its element times the scale of its block.
//!
//! ```
//! use ulplab_accuracy::quantization::Quantizer;
//! use ulplab_accuracy::{Array, Audit, reports::Grade};
//!
//! let x = Array::from_slice(&[0.5_f32, 2.5, 5.0, -11.0], &[4])?;
//! let quantized = "mxfp4".parse::<Quantizer>()?.quantize(&x)?;
//! assert_eq!(quantized.scales().values(), [2.0]);
//! assert_eq!(quantized.values(), [0.0, 2.0, 4.0, -12.0]);
//!
//! let record = Audit::new("mxfp4")?.score_quantized(&x, &[quantized.elements(), quantized.scales()])?;
//! assert_eq!(record.grade, Some(Grade::CorrectlyRounded));
//! # Ok::<(), ulplab_accuracy::Error>(())
//! ```

mod format;
mod grid;
mod layout;
mod matching;
mod power;
mod quantize;
mod quantizer;
mod reader;
mod rounding;
mod scaled;

pub use format::{BlockFormat, ScaleRule};
pub use grid::Block;
pub(crate) use grid::{Grid, SPAN};
pub use layout::ScaleLayout;
pub(crate) use power::Power;
pub(crate) use quantize::Amaxes;
pub use quantizer::{Quantizer, TensorScale};
pub(crate) use reader::Reader;
pub(crate) use rounding::ElementRounding;
pub use scaled::BlockScaled;
