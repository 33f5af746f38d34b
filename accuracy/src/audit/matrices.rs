//! Measures a function of square matrices, each as a whole.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use ulplab_reports::{Grade, Limit, MatrixCase, Record};

use super::builder::Audit;
use crate::array::{Array, list_shapes};
use crate::error::{Error, Result};
use crate::files::Source;
use crate::number::{DType, Format};
use crate::plan::family_names;
use crate::plan::matrices::{Drawn, USUAL_SIZES, draw};
use crate::reference::MatrixFunction;
use crate::score::{Figures, Regional, normwise};
use crate::subject::Subject;
use crate::support::digest;

/// Single matrices as operands, and the result for them.
type Computed = (Drawn, Array<'static>);

/// The subject gets one matrix a call.
pub fn drawn(
    audit: &Audit,
    heading: Record,
    subject: &dyn Subject,
    function: MatrixFunction,
    dtype: DType,
) -> Result<Record> {
    let all: Vec<String> = family_names().map(String::from).collect();
    let families = if audit.families.is_empty() { &all } else { &audit.families };
    let sizes = if audit.sizes.is_empty() { &USUAL_SIZES } else { &audit.sizes[..] };
    for &size in sizes {
        audit.reference.result_shape(&vec![&[size, size][..]; audit.reference.operand_names().len()])?;
    }
    let compute = |drawn: Drawn| {
        audit.control.proceed()?;
        let result = subject.evaluate_checked(&drawn.operands, drawn.operands[0].shape(), Some(dtype))?;
        Ok((drawn, result))
    };
    let computed: Vec<Computed> =
        draw(function, families, sizes, dtype, audit.seed)?.into_iter().map(compute).collect::<Result<_>>()?;
    let heading = Record {
        inputs: "families".into(),
        families: if *families == all { Vec::new() } else { families.clone() },
        sizes: sizes.iter().map(|&size| size as u64).collect(),
        ..heading
    };
    measure(audit, heading, Some(subject), &computed)
}

/// All have one shape, (…, n, n).
pub fn given(
    audit: &Audit,
    heading: Record,
    subject: Option<&dyn Subject>,
    operands: Vec<Source>,
    result: Source,
) -> Result<Record> {
    let shapes: Vec<&[usize]> = operands.iter().map(Source::shape).collect();
    let shape = audit.reference.result_shape(&shapes)?;
    if shape != result.shape() {
        return Err(Error::Shapes { operands: list_shapes(&shapes), result: result.shape().into() });
    }
    let size = shape[shape.len() - 1];
    let count = shape.iter().product::<usize>() / (size * size);
    let operands: Vec<Array> = operands.into_iter().map(Source::into_array).collect::<Result<_>>()?;
    let result = result.into_array()?;
    let computed = |index: usize| {
        let matrix = |batch: &Array| batch.gathered(&[size, size], &[size, 1], index * size * size);
        (Drawn { family: "given", form: None, operands: operands.iter().map(matrix).collect() }, matrix(&result))
    };
    measure(audit, heading, subject, &(0..count).map(computed).collect::<Vec<_>>())
}

fn measure(audit: &Audit, heading: Record, subject: Option<&dyn Subject>, computed: &[Computed]) -> Result<Record> {
    if computed.is_empty() {
        return Err(Error::NoInputs("there is no such matrix".into()));
    }
    let done = AtomicU64::new(0);
    let case = |(drawn, result): &Computed| {
        audit.control.proceed()?;
        let scored = normwise::score(&drawn.operands, result, audit.terms.overflow, audit.with_conditions)?;
        let standing = normwise::Standing::new(&drawn.operands, result, &scored, audit.terms)?;
        (audit.control.progress)(done.fetch_add(1, Ordering::Relaxed) + 1, computed.len() as u64);
        let case = MatrixCase {
            family: drawn.family.into(),
            form: drawn.form.map(String::from),
            size: result.shape()[0] as u64,
            norm: scored.norm,
            condition: scored.condition,
            error: scored.error.unwrap_or_default(),
            fault: scored.error.err(),
        };
        Ok((case, standing))
    };
    let (matrices, standings): (Vec<MatrixCase>, Vec<normwise::Standing>) =
        computed.par_iter().with_max_len(1).map(case).collect::<Result<_>>()?;
    let max_ulp = matrices.iter().filter_map(|case| case.error).fold(0.0, f64::max);
    let limit =
        |(_, result): &Computed| audit.limit.or_else(|| subject?.claim(result.dtype(), result.dtype(), result.shape()));
    let limits: Option<Vec<Limit>> = computed.iter().map(limit).collect();
    let beyond = standings.iter().filter(|standing| standing.is_beyond).count() as u64;
    let grade = match beyond {
        1.. => Grade::BeyondRounding,
        _ if standings.iter().any(|standing| standing.rejects_zero) => Grade::Rounding,
        _ => Grade::Inconclusive,
    };
    Ok(Record {
        grade: Some(grade),
        beyond_rounding: Some(beyond),
        step_bits: standings.iter().map(|standing| standing.step_bits).min().flatten(),
        count: computed.len() as u64,
        max_ulp,
        special_mismatches: matrices.iter().filter(|case| case.fault.is_some()).count() as u64,
        digest: Some(digest_of(computed.iter().map(|(_, result)| result))),
        inputs_digest: Some(digest_of(computed.iter().flat_map(|(drawn, _)| &drawn.operands))),
        bound: limits.and_then(|limits| deciding_limit(&limits, &matrices, max_ulp)),
        regions: Some(regions_of(&matrices).to_string()),
        matrices,
        ..heading
    })
}

/// Each matrix is held to the limit for its own size. The record has the tightest that one breaks, or else the tightest
/// that all keep.
fn deciding_limit(limits: &[Limit], matrices: &[MatrixCase], largest: f64) -> Option<Limit> {
    let is_broken = |limit: &Limit, case: &MatrixCase| case.error > Some(limit.max_ulp);
    let broken = limits.iter().zip(matrices).filter(|(limit, case)| is_broken(limit, case)).map(|(limit, _)| limit);
    let kept = limits.iter().filter(|limit| largest <= limit.max_ulp);
    let by_size = |a: &&Limit, b: &&Limit| a.max_ulp.total_cmp(&b.max_ulp);
    broken.min_by(by_size).or_else(|| kept.min_by(by_size)).copied()
}

/// A drawn matrix is in the region of its family and size. Each that was given is one of its own.
fn regions_of(matrices: &[MatrixCase]) -> Regional {
    let mut regions = BTreeMap::<String, (f64, u64)>::new();
    for (index, case) in matrices.iter().enumerate().filter(|(_, case)| case.fault.is_some() || case.error > Some(1.0))
    {
        let place = if case.family == "given" { index as u64 } else { case.size };
        let (error, faults) = regions.entry(format!("{},{place}", case.family)).or_default();
        (*error, *faults) = (error.max(case.error.unwrap_or(0.0)), *faults + u64::from(case.fault.is_some()));
    }
    Regional(regions.into_iter().map(|(name, (error, faults))| (name, Figures::new(error, faults))).collect())
}

fn digest_of<'a>(arrays: impl Iterator<Item = &'a Array<'static>>) -> String {
    digest(arrays.flat_map(|array| array.bits().into_iter().map(|bits| Format::of(array.dtype()).with_usual_nan(bits))))
}
