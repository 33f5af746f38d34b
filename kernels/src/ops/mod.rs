//! The registry of ops. Tests, benchmarks, audits and reports all iterate [`ALL`] or [`entries`].

pub(crate) mod auxiliary;
mod entry;
mod exp;
mod reciprocal;
mod registry;
mod xlog1py;
mod xlogy;

pub use entry::{Entry, entries, entry};
pub use exp::{EXP, EXP_BACKWARD};
pub use reciprocal::{RECIPROCAL, RECIPROCAL_BACKWARD};
pub use registry::{Bound, Op, Role};
pub(crate) use registry::{Gradient, Routine};
pub use xlog1py::{XLOG1PY, XLOG1PY_BACKWARD_X, XLOG1PY_BACKWARD_Y};
pub use xlogy::{XLOGY, XLOGY_BACKWARD_X, XLOGY_BACKWARD_Y};

use crate::{Error, Result};

/// Every elementwise op, and then the kernels of their gradients.
pub static ALL: &[&Op] = &[
    &EXP,
    &RECIPROCAL,
    &XLOGY,
    &XLOG1PY,
    &EXP_BACKWARD,
    &RECIPROCAL_BACKWARD,
    &XLOGY_BACKWARD_X,
    &XLOGY_BACKWARD_Y,
    &XLOG1PY_BACKWARD_X,
    &XLOG1PY_BACKWARD_Y,
];

/// The elementwise op of this name.
pub fn find(name: &str) -> Result<&'static Op> {
    let found = ALL.iter().find(|op| op.name.eq_ignore_ascii_case(name));
    found.copied().ok_or_else(|| Error::unknown("op", name, ALL.iter().map(|op| op.name)))
}
