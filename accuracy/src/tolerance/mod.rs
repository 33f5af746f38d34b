//! Turns audits into the tolerances that a test should use.

mod derive;
mod planted;
mod rule;

use rayon::prelude::*;
use ulplab_reports::tolerances::{Derived, Tolerances};
use ulplab_reports::{FORMAT, Results};

use crate::array::Array;
use crate::audit::Audit;
use crate::error::{Error, Result};
use crate::number::DType;
use crate::reference::References;
use derive::derive;

/// The usual factor on the errors of a sample, which are only lower bounds.
pub const DEFAULT_MARGIN: f64 = 1.25;

/// The ULP bound, rtol and atol of each audit. Those that rest on a sample alone get `margin` times its errors.
/// Faults are planted for each elementwise reference that is among `references`.
///
/// ```
/// use half::bf16;
/// use ulplab_accuracy::{Audit, Closure, DEFAULT_MARGIN, DType, reference::References, tolerances};
/// use ulplab_reports::{Environment, Results};
///
/// let mut results = Results::new(Environment::default());
/// let mine = Closure::of_scalars("mine", |x: bf16| bf16::from_f32(x.to_f32().sqrt()));
/// results.results.push(Audit::new("sqrt")?.run(&mine, DType::BF16)?);
/// let derived = tolerances(&results, &References::default(), DEFAULT_MARGIN)?;
/// assert_eq!(derived.tolerances[0].exact.tolerance.rtol, 3.9e-3);
/// # Ok::<(), ulplab_accuracy::Error>(())
/// ```
pub fn tolerances(results: &Results, references: &References, margin: f64) -> Result<Tolerances> {
    if !(1.0..=1e6).contains(&margin) {
        return Err(Error::text(&margin.to_string(), "a margin", "it is a factor from 1 to 1e6"));
    }
    if results.results.is_empty() {
        return Err(Error::NoAudits);
    }
    let rule = [
        "A result passes if |got − reference| ≤ atol + rtol·|reference|. The reference is exact, or rounded once to the dtype.",
        "exhaustive: the largest distances over every input, with no margin.",
        "claimed: a kernel's bound of E ULP gives E·eps and E times the smallest subnormal, or whole steps from a rounded value.",
        &format!(
            "sampled: the same, with E = {margin} times the largest error found. Small results with far larger errors go to atol."
        ),
        "allowance: all that the roundings of the formula's steps can give, on normal random operands of the shapes named, or on yours.",
        "normwise: ‖got − reference‖₁ ≤ n·atol + rtol·‖reference‖₁ for n×n matrices, and the bound is in u.",
        "Every figure is rounded up to three digits.",
    ];
    let tolerances =
        results.results.par_iter().map(|record| derive(record, references, margin, None)).collect::<Result<_>>()?;
    Ok(Tolerances { format: FORMAT, rule: rule.map(String::from).into(), tolerances })
}

/// The rtol and atol that cover the allowance of every element for these operands, and the faults that they miss.
pub fn tolerances_on(audit: &Audit, operands: &[Array], result: DType) -> Result<Derived> {
    let (record, values) = audit.allowance_on(None, operands, result)?;
    derive(&record, &References::default(), 1.0, Some(values))
}
