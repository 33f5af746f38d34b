//! What a test framework needs of the lab: one verdict on all that a kernel returns, a short message, a replay, and a
//! baseline for a whole suite. The Python package is built on it.
//!
//! ```
//! use ulplab_accuracy::testing::{Judgement, Part};
//! use ulplab_accuracy::{Array, Audit, reports::Grade};
//!
//! let (x, got) = (Array::from_slice(&[1.0_f32, 2.0, 3.0], &[3])?, Array::from_slice(&[3.0_f32], &[])?);
//! let part = Part::judge(&Audit::new("sum")?.require(Grade::Rounding), &[x], &got, None)?;
//! let judgement = Judgement::new(vec![part])?;
//! assert!(!judgement.passed() && judgement.text(None).starts_with("Beyond rounding: sum, f32[]"));
//! # Ok::<(), ulplab_accuracy::Error>(())
//! ```

mod baseline;
mod draws;
mod judgement;
mod part;
mod quantized;
mod replay;
mod variation;

pub use baseline::{Baseline, Figures};
pub use judgement::Judgement;
pub use part::Part;
pub use variation::Variation;
