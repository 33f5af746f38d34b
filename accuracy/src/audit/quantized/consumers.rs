//! Kernels with block-scaled operands. They are graded on the exact values of those, like any other kernel.

use ulplab_reports::{Noise, Record, SignalToNoise};

use crate::array::{Array, Provenance};
use crate::audit::builder::Audit;
use crate::error::{Error, Result};
use crate::number::DType;
use crate::quantization::Power;
use crate::score::tensor::{Expectation, Options};
use crate::subject::Subject;
use crate::support::Control;

/// An operand's values, and what they were decoded from if it is block-scaled.
pub type Operand<'a> = (Array<'a>, Option<Provenance<'a>>);

/// The kernel gets the elements and the scales of each block-scaled operand in its place.
pub fn call_with_parts(
    audit: &Audit,
    subject: &dyn Subject,
    operands: &[Operand],
    shape: &[usize],
) -> Result<Array<'static>> {
    if !subject.takes_shapes() {
        return Err(Error::subject(subject.name(), "block-scaled operands need shapes; use c-tensor or cuda-tensor"));
    }
    let mut arguments = Vec::new();
    for (values, provenance) in operands {
        match provenance {
            Some(provenance) => arguments.extend(provenance.parts.iter().map(Array::view)),
            None => arguments.push(values.view()),
        }
    }
    subject.evaluate_checked(&arguments, shape, audit.result)
}

/// The exact result. None if the reference has no formula, or the operands fit the result only in another shape.
fn exact(audit: &Audit, operands: &[Array], count: usize) -> Result<Option<Vec<f64>>> {
    let shape = audit.reference.result_shape(&operands.iter().map(Array::shape).collect::<Vec<_>>());
    let fits = shape.is_ok_and(|shape| shape.iter().product::<usize>() == count);
    let Some(written) = audit.reference.written().filter(|_| fits) else { return Ok(None) };
    let options =
        Options { control: Control { cancel: audit.control.cancel, ..Control::default() }, ..Options::default() };
    // Under a narrow dtype, the fast evaluator settles nearly all values. They keep its precision, that of f64.
    let expectation = Expectation::new(&written.formula, operands, DType::BF16, &options)?;
    Ok(Some(expectation.all()?.iter().map(|expected| expected.value).collect()))
}

fn decibels(signal: &[f64], noisy: &[f64]) -> Option<f64> {
    Power::of(signal.iter().copied().zip(noisy.iter().copied())).decibels()
}

/// Adds the operands' formats, and the errors of the quantisation and of the kernel apart.
pub fn add_noise(audit: &Audit, mut record: Record, operands: &[Operand], result: &Array) -> Result<Record> {
    let format = |(values, provenance): &Operand| {
        provenance.as_ref().map_or(values.dtype().name(), |provenance| provenance.format).into()
    };
    record.operand_formats = operands.iter().map(format).collect();
    for (name, (values, provenance)) in audit.reference.operand_names().into_iter().zip(operands) {
        if let Some(Provenance { format, original: Some(original), .. }) = provenance {
            let (operand, format, db) =
                (Some(name.into()), Some((*format).into()), decibels(&original.values(), &values.values()));
            record.signal_to_noise.push(SignalToNoise { noise: Noise::Quantization, operand, format, db });
        }
    }
    let quantized: Vec<Array> = operands.iter().map(|(values, _)| values.view()).collect();
    let Some(of_quantized) = exact(audit, &quantized, result.count())? else { return Ok(record) };
    let originals: Option<Vec<Array>> = (operands.iter())
        .map(|(values, provenance)| {
            provenance.as_ref().map_or(Some(values), |provenance| provenance.original.as_ref()).map(Array::view)
        })
        .collect();
    let of_originals = originals.map(|originals| exact(audit, &originals, result.count())).transpose()?.flatten();
    let of_result = |noise, db| SignalToNoise { noise, operand: None, format: None, db };
    record
        .signal_to_noise
        .extend(of_originals.map(|exact| of_result(Noise::Quantization, decibels(&exact, &of_quantized))));
    record.signal_to_noise.push(of_result(Noise::Kernel, decibels(&of_quantized, &result.values())));
    Ok(record)
}
