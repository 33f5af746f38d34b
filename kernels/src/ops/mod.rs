//! The registry of elementwise ops. Tests, benchmarks, audits and reports all iterate [`ALL`].

mod exp;
mod reciprocal;
mod registry;
mod xlogy;

pub use exp::EXP;
pub use reciprocal::RECIPROCAL;
pub(crate) use registry::Routine;
pub use registry::{Bound, Op, Role};
pub use xlogy::XLOGY;

use crate::{Error, Result};

/// Every elementwise op.
pub static ALL: &[&Op] = &[&EXP, &RECIPROCAL, &XLOGY];

/// The op of this name.
pub fn find(name: &str) -> Result<&'static Op> {
    let found = ALL.iter().find(|op| op.name.eq_ignore_ascii_case(name));
    found.copied().ok_or_else(|| Error::unknown("op", name, ALL.iter().map(|op| op.name)))
}
