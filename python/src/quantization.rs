//! Block formats: quantising, and judging quantisers and the kernels that take their output.

use pyo3::prelude::*;
use ulplab_accuracy::quantization::{BlockFormat, BlockScaled, Quantizer};
use ulplab_accuracy::{Array, Parameters, Result, ToArray, testing};

use crate::arrays::{Raw, RawTuple, arrays, parse_dtype, to_python};
use crate::errors::raised;
use crate::job::{run, run_with};
use crate::judgement::Part;
use crate::reference::{Reference, Terms};

/// The fields of `ulplab.quantization.Stored`.
#[derive(FromPyObject)]
pub struct Stored {
    format: String,
    settings: Vec<String>,
    elements: Raw,
    scales: Raw,
    tensor_scale: Option<Raw>,
    shape: Option<Vec<usize>>,
    original: Option<Raw>,
}

#[derive(FromPyObject)]
pub enum Operand {
    Scaled(Box<Stored>),
    Plain(Raw),
}

impl FromPyObject<'_, '_> for Box<Stored> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        object.extract().map(Self::new)
    }
}

fn quantizer(format: &str, settings: &[String]) -> Result<Quantizer> {
    format.parse::<Quantizer>()?.with_all(Parameters::parse(settings)?.iter())
}

impl Stored {
    fn read(&self, py: Python<'_>) -> PyResult<BlockScaled<'static>> {
        let (elements, scales) = (self.elements.array()?, self.scales.array()?);
        let tensor_scale = self.tensor_scale.as_ref().map(Raw::array).transpose()?;
        let original = self.original.as_ref().map(Raw::array).transpose()?;
        let (format, settings, shape) = (&self.format, &self.settings, self.shape.as_deref());
        run(py, |_| {
            let shape = shape.or(original.as_ref().map(Array::shape));
            let scaled = quantizer(format, settings)?.read(&elements, &scales, tensor_scale.as_ref(), shape)?;
            Ok(original.iter().map(Array::view).try_fold(scaled, BlockScaled::with_original)?.into_owned())
        })
    }
}

#[pyfunction]
pub fn is_block_format(text: &str) -> bool {
    text.split(',').next().is_some_and(|name| name.parse::<BlockFormat>().is_ok())
}

#[pyfunction]
pub fn check_format(format: &str, settings: Vec<String>) -> PyResult<()> {
    quantizer(format, &settings).map(drop).map_err(raised)
}

/// The elements, the scales and any tensor scale, and whether the elements are pairs in u8.
#[pyfunction]
pub fn quantize<'py>(
    py: Python<'py>,
    x: Raw,
    format: &str,
    settings: Vec<String>,
    packs: bool,
) -> PyResult<(Vec<RawTuple<'py>>, bool)> {
    let x = x.array()?;
    let quantized = run(py, |_| quantizer(format, &settings)?.quantize(&x))?;
    let elements = if packs { quantized.packed_elements().map_err(raised)? } else { quantized.elements() };
    let is_packed = elements.dtype() != quantized.format().element;
    let parts = [elements, quantized.scales()].into_iter().chain(quantized.tensor_scale());
    Ok((parts.map(|part| to_python(py, &part)).collect::<PyResult<_>>()?, is_packed))
}

#[pyfunction]
pub fn dequantize<'py>(py: Python<'py>, stored: Stored, dtype: &str) -> PyResult<RawTuple<'py>> {
    let (scaled, dtype) = (stored.read(py)?, parse_dtype(dtype)?);
    to_python(py, &run(py, |_| scaled.dequantize(dtype))?)
}

#[pyfunction]
pub fn signal_to_noise(py: Python<'_>, stored: Stored) -> PyResult<Option<f64>> {
    let scaled = stored.read(py)?;
    run(py, |_| Ok(scaled.signal_to_noise()))
}

#[pyfunction]
pub fn judge_quantizer(
    py: Python<'_>,
    reference: &Reference,
    terms: Terms,
    x: Raw,
    results: Vec<Raw>,
) -> PyResult<Part> {
    let (x, results) = (x.array()?, arrays(&results)?);
    run(py, |job| testing::Part::judge_quantizer(&reference.audit(&terms, job)?, &x, &results)).map(Part)
}

#[pyfunction]
pub fn audit_quantizer(
    py: Python<'_>,
    reference: &Reference,
    terms: Terms,
    dtypes: Vec<String>,
    shapes: Vec<Vec<usize>>,
    kernel: Bound<'_, PyAny>,
) -> PyResult<Part> {
    let dtypes = dtypes.iter().map(|name| parse_dtype(name)).collect::<PyResult<Vec<_>>>()?;
    run_with(py, Some(&kernel), |job| {
        let audit = reference.audit(&terms, job)?.shapes(&shapes);
        Ok(Part(testing::Part::of_reference(audit.run_mixed(job, &dtypes)?, audit.reference())))
    })
}

#[pyfunction]
pub fn judge_consumer(
    py: Python<'_>,
    reference: &Reference,
    terms: Terms,
    label: String,
    operands: Vec<Operand>,
    got: Raw,
) -> PyResult<Part> {
    let mut all: Vec<Box<dyn ToArray + Sync>> = Vec::new();
    for operand in &operands {
        all.push(match operand {
            Operand::Scaled(stored) => Box::new(stored.read(py)?),
            Operand::Plain(raw) => Box::new(raw.array()?),
        });
    }
    let (operands, got) = (all.iter().map(Box::as_ref).collect::<Vec<_>>(), got.array()?);
    let mut part = run(py, |job| testing::Part::judge_consumer(&reference.audit(&terms, job)?, &operands, &got))?;
    part.label = label;
    Ok(Part(reference.titled(part)))
}
