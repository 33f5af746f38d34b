//! The calls that evaluate a reference, or draw its inputs.

use pyo3::prelude::*;
use ulplab_accuracy::plan::{Draw, Example, TensorPlan};
use ulplab_accuracy::{DType, Subject, testing, tolerances_on};

use crate::arrays::{Raw, RawTuple, arrays, parse_dtype, to_python};
use crate::job::{run, run_with};
use crate::judgement::Part;
use crate::reference::{Reference, Terms};

fn parse_dtypes(names: &[String]) -> PyResult<Vec<DType>> {
    names.iter().map(|name| parse_dtype(name)).collect()
}

#[pyfunction]
pub fn judge(
    py: Python<'_>,
    reference: &Reference,
    terms: Terms,
    label: String,
    operands: Vec<Raw>,
    got: Raw,
    kernel: Option<Bound<'_, PyAny>>,
) -> PyResult<Part> {
    let (operands, got, has_kernel) = (arrays(&operands)?, got.array()?, kernel.is_some());
    let mut part = run_with(py, kernel.as_ref(), |job| {
        let kernel = has_kernel.then_some(job as &dyn Subject);
        testing::Part::judge(&reference.audit(&terms, job)?, &operands, &got, kernel)
    })?;
    part.label = label;
    Ok(Part(reference.titled(part)))
}

/// The lab's own audit of an elementwise or a matrix function.
#[pyfunction]
pub fn sweep(
    py: Python<'_>,
    reference: &Reference,
    terms: Terms,
    label: String,
    dtypes: Vec<String>,
    result: &str,
    kernel: Bound<'_, PyAny>,
) -> PyResult<Part> {
    let (dtypes, result) = (parse_dtypes(&dtypes)?, parse_dtype(result)?);
    let mut part = run_with(py, Some(&kernel), |job| {
        let audit = reference.audit(&terms, job)?.result_dtype(result);
        Ok(testing::Part::of_reference(audit.run_mixed(job, &dtypes)?, audit.reference()))
    })?;
    part.label = label;
    Ok(Part(reference.titled(part)))
}

#[pyfunction]
pub fn exact<'py>(
    py: Python<'py>,
    reference: &Reference,
    terms: Terms,
    operands: Vec<Raw>,
    result: &str,
) -> PyResult<RawTuple<'py>> {
    let (operands, result) = (arrays(&operands)?, parse_dtype(result)?);
    to_python(py, &run(py, |job| reference.audit(&terms, job)?.rounded(&operands, result))?)
}

/// rtol and atol against the exact value, and the faults that those catch and miss.
#[pyfunction]
pub fn tolerances(
    py: Python<'_>,
    reference: &Reference,
    terms: Terms,
    operands: Vec<Raw>,
    result: &str,
) -> PyResult<(f64, f64, Vec<&'static str>, Vec<&'static str>)> {
    let (operands, result) = (arrays(&operands)?, parse_dtype(result)?);
    let tried = run(py, |job| tolerances_on(&reference.audit(&terms, job)?, &operands, result))?.exact;
    Ok((tried.tolerance.rtol, tried.tolerance.atol, tried.catches, tried.misses))
}

/// The tensors that the lab draws.
#[pyclass(frozen, module = "ulplab._native")]
pub struct Plan(TensorPlan);

#[pymethods]
impl Plan {
    fn __len__(&self) -> usize {
        self.0.draws().len()
    }

    fn draw<'py>(&self, py: Python<'py>, index: usize) -> PyResult<(String, Vec<RawTuple<'py>>)> {
        let Draw { name, operands } = run(py, |_| self.0.nth_draw(index))?;
        Ok((name, operands.iter().map(|operand| to_python(py, operand)).collect::<PyResult<_>>()?))
    }
}

#[pyfunction]
pub fn plan(
    py: Python<'_>,
    reference: &Reference,
    terms: Terms,
    dtypes: Vec<String>,
    result: &str,
    shapes: Vec<Vec<usize>>,
) -> PyResult<Option<Plan>> {
    let (dtypes, result) = (parse_dtypes(&dtypes)?, parse_dtype(result)?);
    Ok(run(py, |job| reference.audit(&terms, job)?.shapes(&shapes).tensor_plan(&dtypes, result))?.map(Plan))
}

#[pyfunction]
pub fn plan_like(
    py: Python<'_>,
    reference: &Reference,
    terms: Terms,
    operands: Vec<Raw>,
    inputs: Vec<(String, Raw)>,
    keeps_shapes: bool,
    result: &str,
) -> PyResult<Plan> {
    let inputs: Vec<_> = inputs.iter().map(|(name, raw)| Ok((name.clone(), raw.array()?))).collect::<PyResult<_>>()?;
    let (operands, result) = (arrays(&operands)?, parse_dtype(result)?);
    let example = Example { operands: &operands, inputs: &inputs, keeps_shapes };
    run(py, |job| reference.audit(&terms, job)?.tensor_plan_like(example, result)).map(Plan)
}
