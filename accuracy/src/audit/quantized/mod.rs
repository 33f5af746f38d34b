//! Measures a quantiser, and what quantisation costs a kernel that consumes its output.

mod consumers;
mod summary;

pub use consumers::{Operand, add_noise, call_with_parts};
use ulplab_reports::Record;

use super::builder::Audit;
use crate::array::Array;
use crate::error::{Error, Result, Setting};
use crate::number::DType;
use crate::plan::blocks::{BlockDraw, BlockPlan};
use crate::quantization::Quantizer;
use crate::score::quantized::{Trial, Vote};
use crate::subject::Subject;

/// Of the ways to read the results that their shapes allow, the one under which they have the fewest faults.
fn best_reading<'a>(audit: &Audit, quantizer: Quantizer, x: &'a Array, results: &'a [Array]) -> Result<Trial<'a>> {
    let mut readings = Trial::readings(quantizer, x, results)?;
    // A record is repeated with its result's dtype, which is the input's where the results are elements and scales.
    if audit.result.is_some_and(|named| named != readings[0].result_dtype().unwrap_or(x.dtype())) {
        return Err(Error::Unused { op: quantizer.format.name.into(), setting: Setting::ResultDType });
    }
    if readings.len() == 1 {
        return Ok(readings.remove(0));
    }
    let judged = readings
        .into_iter()
        .map(|trial| (Vote::sampled_wrongs(&trial, audit.terms.steps).unwrap_or(f64::INFINITY), trial));
    Ok(judged.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a reading").1)
}

pub fn given(audit: &Audit, heading: Record, quantizer: Quantizer, x: &Array, results: &[Array]) -> Result<Record> {
    summary::record(audit, heading, &[None], &[best_reading(audit, quantizer, x, results)?])
}

pub fn drawn(
    audit: &Audit,
    heading: Record,
    quantizer: Quantizer,
    subject: &dyn Subject,
    dtype: DType,
) -> Result<Record> {
    let plan = |quantizer| BlockPlan::new(quantizer, dtype, &audit.shapes, audit.seed);
    let of_subject = |BlockDraw { name, x }: &BlockDraw, error: Error| {
        let (reason, remedy) = match &error {
            Error::Subject { reason, .. } => (reason.clone(), error.remedy()),
            _ => (error.to_string(), error.remedy()),
        };
        Error::Subject {
            subject: subject.name(),
            reason: format!("for {name} of shape {:?}, {reason}", x.shape()),
            remedy,
        }
    };
    let call = |draw: &BlockDraw| {
        audit.control.proceed()?;
        subject.evaluate_all(&[draw.x.view()], draw.x.shape()).map_err(|error| of_subject(draw, error))
    };
    let first = plan(quantizer)?.first()?;
    let first_results = call(&first)?;
    let mut trials =
        vec![best_reading(audit, quantizer, &first.x, &first_results).map_err(|error| of_subject(&first, error))?];

    // A kernel keeps to one block and one layout, and the first draw has shown them.
    let shown = trials[0].quantizer();
    let draws = plan(shown)?.hard()?;
    let mut results = Vec::new();
    for draw in &draws {
        results.push(call(draw)?);
        (audit.control.progress)(results.len() as u64, draws.len() as u64);
    }
    for (draw, results) in draws.iter().zip(&results) {
        // Scales of the usual shape need no padding, so they look plain even if they are swizzled.
        let reading = best_reading(audit, shown, &draw.x, results)
            .or_else(|_| best_reading(audit, Quantizer { layout: quantizer.layout, ..shown }, &draw.x, results));
        trials.push(reading.map_err(|error| of_subject(draw, error))?);
    }
    let names: Vec<Option<&str>> = [&first].into_iter().chain(&draws).map(|draw| Some(draw.name)).collect();
    summary::record(audit, Record { inputs: "draws".into(), ..heading }, &names, &trials)
}
