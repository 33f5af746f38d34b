//! The tolerances that one record bears out.

use rug::Float;
use ulplab_reports::Record;
use ulplab_reports::tolerances::{Derived, Tolerance, Tried};

use super::planted::Trial;
use super::rule::{Rule, pytorch_default};
use crate::audit::{ordinary_values, refuse_shard};
use crate::error::{Error, Result};
use crate::number::{DType, Format, three_digits_up};
use crate::reference::References;
use crate::score::Oracle;

/// Faults are planted in the exact `values`, or else in those of the inputs that the record drew.
pub fn derive(record: &Record, references: &References, margin: f64, values: Option<Vec<f64>>) -> Result<Derived> {
    refuse_shard(record)?;
    if record.quantization.is_some() {
        return Err(Error::refused(format!(
            "{} has a grade and no tolerances, since it is a quantiser",
            record.label()
        )));
    }
    let result_dtype = record.result_dtype.clone().unwrap_or_else(|| record.dtype.clone());
    let dtype: DType = result_dtype.parse()?;
    if !dtype.is_floating() {
        return Err(Error::IntegerResult(dtype.name()));
    }
    let claim = record.bound.filter(|_| record.is_ours() && record.passed == Some(true));
    let (basis, margin, max_ulp) = match claim {
        // A tensor's small results may be any number of ULP off.
        _ if record.allowed.is_some() => ("allowance", 1.0, f64::MAX),
        _ if record.is_conclusive() => ("exhaustive", 1.0, record.max_ulp),
        Some(claim) => ("claimed", 1.0, claim.max_ulp),
        None => ("sampled", margin, margin * record.max_ulp.max(0.5)),
    };
    let (rule, normwise) = (Rule::new(dtype), !record.matrices.is_empty());
    let [exact, rounded] = match (record.closeness, claim) {
        _ if !record.draws.is_empty() => {
            let nothing_finite = || Error::NoInputs(format!("no exact value of {} is finite", record.label()));
            record.allowed.map(|allowed| [allowed.exact, allowed.rounded]).ok_or_else(nothing_finite)?
        }
        _ if normwise => rule.of_normwise_error(max_ulp),
        (Some(wrong), _) if record.is_conclusive() => {
            rule.covering(rule.of_correct_rounding(max_ulp.max(0.5)), wrong, margin)
        }
        (None, _) if record.is_conclusive() && record.misrounded == 0 => rule.of_correct_rounding(max_ulp),
        (_, Some(claim)) if claim.correctly_rounded => rule.of_correct_rounding(0.5),
        (Some(wrong), None) => rule.covering(rule.of_error(margin * wrong.max_ulp.max(0.5)), wrong, margin),
        (Some(wrong), _) if record.flushed > 0 => rule.covering(rule.of_error(max_ulp), wrong, margin),
        _ => rule.of_error(max_ulp),
    };
    let is_fitted = record.draws.is_empty();
    let trial = match is_fitted {
        true => Oracle::of_record(record, references)?.map(|oracle| Trial::new(&oracle, &record.ranges)).transpose()?,
        false => {
            let values = if values.is_some() { values } else { ordinary_values(record, references)? };
            values.map(|values| Trial::of_values(&values, Format::of(dtype)))
        }
    };
    let tried = |tolerance, is_exact| match &trial {
        Some(trial) => trial.of(tolerance, is_exact),
        None => Tried { tolerance, ..Tried::default() },
    };
    let pytorch = pytorch_default(dtype);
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
        max_ulp: if ["claimed", "allowance"].contains(&basis) {
            max_ulp
        } else {
            three_digits_up(Float::with_val(53, max_ulp))
        },
        normwise,
        exact: own(exact, true),
        rounded: own(rounded, false),
        pytorch: tried(pytorch, false),
        uncovered: record.closeness.map_or(if is_fitted { faults } else { 0 }, |wrong| wrong.uncovered),
        findings: if is_fitted { record.findings.clone() } else { Vec::new() },
        grade: record.grade,
        terms: record.terms(),
        shapes: record.draws.first().map(|draw| draw.shapes.clone()).unwrap_or_default(),
    })
}
