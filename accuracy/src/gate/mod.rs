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

use ulplab_reports::verdict::Verdict;
use ulplab_reports::{Record, Results};

use crate::Result;
use crate::audit::refuse_shard;

/// An audit of a baseline, and what came of repeating it.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct Pair {
    /// None if the baseline lacks it.
    pub old: Option<Record>,
    /// None if the results lack it, and an error if it could not be run.
    pub new: Option<Result<Record, String>>,
}

impl Pair {
    /// Each record must carry its own seed, as those of [`Results::seeded_records`] do.
    pub fn new(old: Option<Record>, new: Option<Result<Record, String>>) -> Self {
        Self { old, new }
    }
}

/// Whether two records are of one kernel on one plan. A file may have been renamed.
fn is_same_audit(a: &Record, b: &Record, must_match_name: bool) -> bool {
    let [a, b] = [a, b].map(|record| {
        let Record {
            op, dtype, operand_dtypes, result_dtype, subject, settings, inputs, ranges, families, sizes, ..
        } = record;
        let subject = if must_match_name || !subject.starts_with("file:") { subject } else { "file:" };
        let settings = [(&settings.backend, "cpu"), (&settings.mode, "accurate"), (&settings.overflow, "saturate")];
        let settings = settings.map(|(value, default)| value.as_deref().unwrap_or(default));
        let inputs = match inputs.as_str() {
            _ if record.exhaustive => "all",
            "" => "auto",
            plan => plan,
        };
        (op, dtype, operand_dtypes, result_dtype, subject, settings, inputs, ranges, families, sizes)
    });
    a == b
}

/// Whether two records are of the very same audit, as from two machines. Each must carry its own seed.
fn are_twins(a: &Record, b: &Record) -> bool {
    is_same_audit(a, b, true) && (a.exhaustive || a.seed(0) == b.seed(0))
}

/// Matches each audit of the baseline with one of the results. Those that are left over come last, and any that
/// repeats an audit of the baseline is held to it too.
#[doc(hidden)]
pub fn pair(baseline: &Results, results: &Results) -> Vec<Pair> {
    let mut rest: Vec<Record> = results.seeded_records().collect();
    let mut pairs: Vec<Pair> = baseline.seeded_records().map(|old| Pair::new(Some(old), None)).collect();
    // The closest matches first, so that a looser one takes nothing from them.
    for is_strict in [true, false] {
        for Pair { old, new } in pairs.iter_mut().filter(|pair| pair.new.is_none()) {
            let matches = |new: &Record| {
                old.iter().any(|old| if is_strict { are_twins(old, new) } else { is_same_audit(old, new, false) })
            };
            *new = rest.iter().position(matches).map(|index| Ok(rest.remove(index)));
        }
    }
    let twin = |new: &Record| pairs.iter().flat_map(|pair| &pair.old).find(|old| are_twins(old, new)).cloned();
    let left_over: Vec<Pair> = rest.into_iter().map(|new| Pair::new(twin(&new), Some(Ok(new)))).collect();
    pairs.extend(left_over);
    pairs
}

/// Judges each pair. `method` says what was compared with what.
#[doc(hidden)]
pub fn verdict(pairs: &[Pair], method: String) -> Result<Verdict> {
    let records = pairs.iter().flat_map(|Pair { old, new }| old.iter().chain(new.iter().flatten()));
    records.into_iter().try_for_each(refuse_shard)?;
    let rows = pairs.iter().filter_map(|pair| judge::row(pair).transpose()).collect::<Result<_>>()?;
    Ok(Verdict::new("accuracy", method, rows))
}

/// A baseline's records with the chosen ones renewed, and the additions after them. `pairs` are of the chosen ones, in
/// order. The error says why there can be no new baseline.
#[doc(hidden)]
pub fn renewed(
    baseline: Vec<Record>,
    is_chosen: impl Fn(&Record) -> bool,
    pairs: Vec<Pair>,
) -> Result<Vec<Record>, String> {
    let fresh = |Pair { old, new }| {
        let label = old.as_ref().map(Record::label).unwrap_or_default();
        new.transpose().map_err(|reason| format!("cannot repeat {label}: {reason}"))
    };
    let fresh: Vec<Option<Record>> = pairs.into_iter().map(fresh).collect::<Result<_, _>>()?;
    if fresh.iter().all(Option::is_none) {
        return Err("there is no audit to write".into());
    }
    let mut fresh = fresh.into_iter();
    let kept = |old: Record| if is_chosen(&old) { fresh.next().flatten() } else { Some(old) };
    let mut records: Vec<Record> = baseline.into_iter().filter_map(kept).collect();
    records.extend(fresh.flatten());
    match (0..records.len()).find(|&index| records[..index].iter().any(|earlier| are_twins(earlier, &records[index]))) {
        Some(index) => Err(format!("the results have {} more than once", records[index].label())),
        None => Ok(records),
    }
}

/// Holds each audit of the results to its like in the baseline.
pub fn compare(baseline: &Results, results: &Results) -> Result<Verdict> {
    verdict(&pair(baseline, results), "Results against their baseline.".into())
}
