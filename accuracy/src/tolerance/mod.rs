//! Turns audits into the tolerances that a test should use.

mod planted;

use rayon::prelude::*;
use rug::Float;
use ulplab_kernels::{Category, DType, Overflow, testing};
use ulplab_reports::tolerances::{Derived, Tolerance, Tolerances, Tried};
use ulplab_reports::{FORMAT, Record, Results};

use crate::audit::refuse_shard;
use crate::format::{Format, two_to};
use crate::round_up::{rounded_up, three_digits_up};
use crate::{Error, Result};
use planted::Trial;

/// The usual factor on the errors of a sample, which are only lower bounds.
pub const DEFAULT_MARGIN: f64 = 1.25;

/// The ULP bound, rtol and atol of each audit. Those that rest on a sample alone get `margin` times its errors.
///
/// ```
/// use ulplab_accuracy::{Audit, DEFAULT_MARGIN, Ulplab, tolerances};
/// use ulplab_kernels::{Context, DType};
/// use ulplab_reports::{Environment, Results};
///
/// let mut results = Results::new(Environment::default());
/// results.results.push(Audit::new("exp")?.run(&Ulplab::new("exp", Context::default())?, DType::BF16)?);
/// assert_eq!(tolerances(&results, DEFAULT_MARGIN)?.tolerances[0].exact.tolerance.rtol, 3.9e-3);
/// # Ok::<(), ulplab_accuracy::Error>(())
/// ```
pub fn tolerances(results: &Results, margin: f64) -> Result<Tolerances> {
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
        "normwise: ‖got − reference‖₁ ≤ n·atol + rtol·‖reference‖₁ for n×n matrices, and the bound is in u.",
        "Every figure is rounded up to three digits.",
    ];
    let tolerances = results.results.par_iter().map(|record| derive(record, margin)).collect::<Result<_>>()?;
    Ok(Tolerances { format: FORMAT, rule: rule.map(String::from).into(), tolerances })
}

/// The most ULP by which a result with this error can differ from the correctly rounded one. Below a power of two, the
/// values are half an ULP apart.
fn steps_from_rounded(error: f64) -> f64 {
    if error <= 1.0 { (error + 0.5).floor() } else { (2.0 * error + 1.0).floor() / 2.0 }
}

fn derive(record: &Record, margin: f64) -> Result<Derived> {
    refuse_shard(record)?;
    let result_dtype = record.result_dtype.clone().unwrap_or_else(|| record.dtype.clone());
    let dtype: DType = result_dtype.parse()?;
    let testing::Tolerance::Close { rtol, atol } = testing::Tolerance::pytorch(dtype) else { unreachable!() };
    let pytorch = Tolerance { rtol, atol };
    if !dtype.is_floating() {
        return Err(Error::IntegerResult(dtype));
    }
    let claim = record.bound.filter(|_| record.is_ours() && record.passed == Some(true));
    let (basis, margin, max_ulp) = match claim {
        _ if record.is_conclusive() => ("exhaustive", 1.0, record.max_ulp),
        Some(claim) => ("claimed", 1.0, claim.max_ulp),
        None => ("sampled", margin, margin * record.max_ulp.max(0.5)),
    };
    let (format, normwise) = (Format::new(dtype, Overflow::default()), !record.matrices.is_empty());
    // `assert_close` takes the modulus of a complex difference, and both parts may be subnormal.
    let parts = if dtype.category() == Category::Complex { std::f64::consts::SQRT_2 } else { 1.0 };
    let of_ulp = |ulp: f64| Tolerance {
        rtol: rounded_up(ulp, 1 - format.precision as i32),
        atol: rounded_up(ulp * parts, format.min_ulp_exponent()),
    };
    let of_error = |error: f64| [of_ulp(error), of_ulp(steps_from_rounded(error))];
    let of_correct_rounding = |error: f64| {
        let half = of_ulp(error.min(0.5));
        // The farthest lies halfway from a power of two to the next value.
        let rtol = half.rtol.min(rounded_up(1.0 / (two_to(format.precision as i32) + 1.0), 0));
        [Tolerance { rtol, ..half }, Tolerance::default()]
    };
    let covering = |own: [Tolerance; 2], measured: [Tolerance; 2]| {
        let scaled = |atol: f64| if margin * parts == 1.0 { atol } else { rounded_up(margin * parts * atol, 0) };
        [0, 1].map(|index| Tolerance {
            rtol: own[index].rtol.max(measured[index].rtol),
            atol: own[index].atol.max(scaled(measured[index].atol)),
        })
    };
    let [exact, rounded] = match (record.closeness, claim) {
        // An error in u is half as many eps, and the rounding of a reference adds one more.
        _ if normwise => {
            [max_ulp, (max_ulp + 1.0) / (1.0 - two_to(-(format.precision as i32)))].map(|u| of_ulp(u / 2.0))
        }
        (Some(wrong), _) if record.is_conclusive() => {
            covering(of_correct_rounding(max_ulp.max(0.5)), [wrong.exact, wrong.rounded])
        }
        (None, _) if record.is_conclusive() && record.misrounded == 0 => of_correct_rounding(max_ulp),
        (_, Some(claim)) if claim.correctly_rounded => of_correct_rounding(0.5),
        (Some(wrong), None) => covering(of_error(margin * wrong.max_ulp.max(0.5)), [wrong.exact, wrong.rounded]),
        (Some(wrong), _) if record.flushed > 0 => covering(of_error(max_ulp), [wrong.exact, wrong.rounded]),
        _ => of_error(max_ulp),
    };
    let trial = Trial::new(record)?;
    let tried = |tolerance, is_exact| match &trial {
        Some(trial) => trial.of(tolerance, is_exact),
        None => Tried { tolerance, ..Tried::default() },
    };
    let own = |tolerance: Tolerance, is_exact| Tried {
        tighter: (tolerance.rtol > 0.0 && !normwise).then(|| pytorch.rtol / tolerance.rtol),
        ..tried(tolerance, is_exact)
    };
    let faults = record.special_mismatches.saturating_add(record.flushed);
    Ok(Derived {
        op: record.op.clone(),
        dtype: record.dtype.clone(),
        result_dtype,
        subject: record.subject.clone(),
        settings: record.settings.clone(),
        ranges: record.ranges.clone(),
        basis,
        margin,
        max_ulp: if basis == "claimed" { max_ulp } else { three_digits_up(Float::with_val(53, max_ulp)) },
        normwise,
        exact: own(exact, true),
        rounded: own(rounded, false),
        pytorch: tried(pytorch, false),
        uncovered: record.closeness.map_or(faults, |wrong| wrong.uncovered),
        findings: record.findings.clone(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every exact value and result near 1, in sixteenths of the ULP above it.
    #[test]
    fn the_steps_from_a_rounded_value_are_enough_and_no_more() {
        let values: Vec<i32> = (-160..0).step_by(8).chain((0..=160).step_by(16)).collect();
        for limit in 8..64 {
            let farthest = |exact: i32| {
                let ulp = if exact < 0 { 8 } else { 16 };
                let rounded =
                    values.iter().min_by_key(|&&value| ((value - exact).abs(), value / ulp % 2 != 0)).unwrap();
                let allowed = values.iter().filter(|&&got| (got - exact).abs() * 16 <= limit * ulp);
                allowed.map(|got| f64::from((got - rounded).abs()) / f64::from(ulp)).fold(0.0, f64::max)
            };
            let most = (-80..80).map(farthest).fold(0.0, f64::max);
            assert_eq!(steps_from_rounded(f64::from(limit) / 16.0), most, "{limit}/16 ULP");
        }
    }
}
