//! The accuracy gate: compares audits with a baseline, and fails on anything worse.
//!
//! ```
//! use half::bf16;
//! use ulplab_accuracy::{Audit, Closure, DType, gate, reference::References};
//! use ulplab_reports::{Environment, Results};
//!
//! let audit = |sqrt: fn(f32) -> f32| {
//!     let subject = Closure::of_scalars("mine", move |x: bf16| bf16::from_f32(sqrt(x.to_f32())));
//!     let record = Audit::new("sqrt")?.run(&subject, DType::BF16)?;
//!     Ok::<_, ulplab_accuracy::Error>(Results { results: vec![record], ..Results::new(Environment::default()) })
//! };
//! let (baseline, known) = (audit(f32::sqrt)?, References::default());
//! assert!(gate::compare(&baseline, &audit(f32::sqrt)?, &known)?.passed);
//! assert!(!gate::compare(&baseline, &audit(|x| if x == 2.0 { 1.42 } else { x.sqrt() })?, &known)?.passed);
//! # Ok::<(), ulplab_accuracy::Error>(())
//! ```

mod changes;
mod draws;
mod judge;
mod pairs;
mod regions;
mod renewal;

pub use pairs::{Pair, pair, pair_twins};
pub use renewal::{Terms, renewed};
use ulplab_reports::Results;
use ulplab_reports::verdict::Verdict;

use crate::audit::refuse_shard;
use crate::error::Result;
use crate::reference::References;

/// Judges each pair. `method` says what was compared with what.
pub fn verdict(pairs: &[Pair], references: &References, method: String) -> Result<Verdict> {
    let records = pairs.iter().flat_map(|Pair { old, new }| old.iter().chain(new.iter().flatten()));
    records.into_iter().try_for_each(refuse_shard)?;
    let rows = pairs.iter().filter_map(|pair| judge::row(pair, references).transpose()).collect::<Result<_>>()?;
    Ok(Verdict::new("accuracy", method, rows))
}

/// Holds each audit of the results to its like in the baseline. Where its reference is among `references`, the
/// inputs that got worse are named.
pub fn compare(baseline: &Results, results: &Results, references: &References) -> Result<Verdict> {
    verdict(&pair(baseline, results), references, "Results against their baseline.".into())
}
