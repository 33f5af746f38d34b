//! The accuracy gate: compares audits with a baseline, and fails on anything worse.
//!
//! ```
//! use ulplab_accuracy::{Audit, Closure, gate};
//! use ulplab_kernels::{DType, bf16};
//! use ulplab_reports::{Environment, Results};
//!
//! let audit = |sqrt: fn(f32) -> f32| {
//!     let subject = Closure::of_scalars("mine", move |x: bf16| bf16::from_f32(sqrt(x.to_f32())));
//!     let record = Audit::new("sqrt")?.run(&subject, DType::BF16)?;
//!     Ok::<_, ulplab_accuracy::Error>(Results { results: vec![record], ..Results::new(Environment::default()) })
//! };
//! let baseline = audit(f32::sqrt)?;
//! assert!(gate::compare(&baseline, &audit(f32::sqrt)?)?.passed);
//! assert!(!gate::compare(&baseline, &audit(|x| if x == 2.0 { 1.42 } else { x.sqrt() })?)?.passed);
//! # Ok::<(), ulplab_accuracy::Error>(())
//! ```

mod changes;
mod judge;
mod pairs;
mod regions;
mod renewal;

#[doc(hidden)]
pub use pairs::{Pair, pair, pair_twins};
#[doc(hidden)]
pub use renewal::{Terms, renewed};
use ulplab_reports::Results;
use ulplab_reports::verdict::Verdict;

use crate::Result;
use crate::audit::refuse_shard;

/// Judges each pair. `method` says what was compared with what.
#[doc(hidden)]
pub fn verdict(pairs: &[Pair], method: String) -> Result<Verdict> {
    let records = pairs.iter().flat_map(|Pair { old, new }| old.iter().chain(new.iter().flatten()));
    records.into_iter().try_for_each(refuse_shard)?;
    let rows = pairs.iter().filter_map(|pair| judge::row(pair).transpose()).collect::<Result<_>>()?;
    Ok(Verdict::new("accuracy", method, rows))
}

/// Holds each audit of the results to its like in the baseline.
pub fn compare(baseline: &Results, results: &Results) -> Result<Verdict> {
    verdict(&pair(baseline, results), "Results against their baseline.".into())
}
