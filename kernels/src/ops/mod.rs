//! The registry of ops. Tests, benchmarks, audits and reports all iterate [`ALL`] or [`entries`].

pub(crate) mod auxiliary;
mod chain;
mod entry;
mod exp;
mod reciprocal;
mod registry;
mod routine;
mod xlog1py;
mod xlogy;

pub(crate) use chain::Chain;
pub use entry::{Entry, entries, entry};
pub use exp::{EXP, EXP_BACKWARD};
pub use reciprocal::{RECIPROCAL, RECIPROCAL_BACKWARD};
pub(crate) use registry::Gradient;
pub use registry::{ErrorBound, Op, Role};
pub(crate) use routine::Routine;
pub use xlog1py::{XLOG1PY, XLOG1PY_BACKWARD_X, XLOG1PY_BACKWARD_Y};
pub use xlogy::{XLOGY, XLOGY_BACKWARD_X, XLOGY_BACKWARD_Y};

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
