//! Our own kernels.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use ulplab_accuracy::{Array, Result};
use ulplab_kernels::ops::{self, Entry};
use ulplab_kernels::{Borrowed, Context};

use crate::arrays::{Raw, RawTuple, filled, parse_dtype, to_python};
use crate::errors::raised;
use crate::job::run;

fn context(mode: &str, overflow: &str, default_float: &str) -> PyResult<Context> {
    let default_float = parse_dtype(default_float)?;
    let make = || -> Result<Context> {
        let context = Context::default().with_mode(mode.parse()?).with_overflow(overflow.parse()?);
        Ok(context.with_default_float(default_float.try_into()?)?)
    };
    make().map_err(raised)
}

/// Each operand comes with whether it is a plain number. Nothing is copied.
#[pyfunction]
pub fn apply<'py>(
    py: Python<'py>,
    name: &str,
    operands: Vec<(Raw, bool)>,
    mode: &str,
    overflow: &str,
    default_float: &str,
) -> PyResult<RawTuple<'py>> {
    let Entry::Elementwise(op) = ops::entry(name).map_err(raised)? else {
        return Err(PyValueError::new_err(format!("{name} is not elementwise")));
    };
    let arrays: Vec<Array> = operands.iter().map(|(raw, _)| raw.array()).collect::<PyResult<_>>()?;
    let mut borrowed = Vec::new();
    for (array, &(_, is_number)) in arrays.iter().zip(&operands) {
        let dtype = array.dtype().try_into().map_err(raised)?;
        borrowed.push(Borrowed { bytes: array.bytes(), shape: (!is_number).then(|| array.shape()), dtype });
    }
    let context = context(mode, overflow, default_float)?;
    let (dtype, shape) = context.result_of_borrowed(op, &borrowed).map_err(raised)?;
    filled(py, dtype.into(), &shape, |output| run(py, |_| Ok(context.apply_to_borrowed(op, &borrowed, output)?)))
}

/// With a gradient, that of the matrix exponential.
#[pyfunction]
pub fn matrix_exp<'py>(
    py: Python<'py>,
    a: Raw,
    gradient: Option<Raw>,
    mode: &str,
    overflow: &str,
) -> PyResult<RawTuple<'py>> {
    let (a, gradient) = (a.array()?, gradient.as_ref().map(Raw::array).transpose()?);
    let context = context(mode, overflow, "f32")?;
    let result = run(py, |_| {
        Array::from_tensor(&match &gradient {
            None => context.matrix_exp(&a.to_tensor()?)?,
            Some(gradient) => context.matrix_exp_backward(&gradient.to_tensor()?, &a.to_tensor()?)?,
        })
    })?;
    to_python(py, &result)
}
