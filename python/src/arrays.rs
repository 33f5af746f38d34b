//! Arrays as they cross over: a dtype's name, a shape and a buffer of bytes. python/ulplab/arrays.py is the other side.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use pyo3::buffer::PyBuffer;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use ulplab_accuracy::{Array, DType};

use crate::errors::raised;

/// An array in Python's memory, which stays in place for as long as this lives.
pub struct Raw {
    dtype: DType,
    shape: Vec<usize>,
    buffer: PyBuffer<u8>,
}

/// What `ulplab.arrays.Raw` is made from.
pub type RawTuple<'py> = (&'static str, Vec<usize>, Bound<'py, PyAny>);

pub fn parse_dtype(name: &str) -> PyResult<DType> {
    name.parse().map_err(|error: ulplab_accuracy::Error| PyTypeError::new_err(error.to_string()))
}

/// The lab's name for a dtype of any library.
#[pyfunction]
pub fn dtype_name(name: &str) -> PyResult<&'static str> {
    parse_dtype(name).map(DType::name)
}

#[pyfunction]
pub fn common_float(names: Vec<String>) -> PyResult<Option<&'static str>> {
    let dtypes: Vec<DType> = names.iter().map(|name| parse_dtype(name)).collect::<PyResult<_>>()?;
    Ok(DType::common_float(&dtypes).map(DType::name))
}

fn memory(buffer: &PyBuffer<u8>) -> PyResult<NonNull<[u8]>> {
    let empty = (buffer.len_bytes() == 0).then(|| NonNull::slice_from_raw_parts(NonNull::dangling(), 0));
    empty.or_else(|| buffer.as_slice_ptr()).ok_or_else(|| PyValueError::new_err("the buffer has gaps"))
}

impl FromPyObject<'_, '_> for Raw {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (dtype, shape, data): (String, Vec<usize>, Bound<PyAny>) = object.extract()?;
        Ok(Self { dtype: parse_dtype(&dtype)?, shape, buffer: PyBuffer::get(&data)? })
    }
}

impl Raw {
    /// Its elements, with no copy.
    pub fn array(&self) -> PyResult<Array<'_>> {
        // SAFETY: the buffer keeps the memory in place. As with NumPy's own functions, no other thread may write to an
        // array during a call on it. The kernels that the lab calls get copies.
        let bytes = unsafe { memory(&self.buffer)?.as_ref() };
        Array::new(self.dtype, &self.shape, bytes).map_err(raised)
    }
}

pub fn arrays(raws: &[Raw]) -> PyResult<Vec<Array<'_>>> {
    raws.iter().map(Raw::array).collect()
}

/// A new array of NumPy's, whose bytes `fill` must write.
pub fn filled<'py>(
    py: Python<'py>,
    dtype: DType,
    shape: &[usize],
    fill: impl FnOnce(&mut [u8]) -> PyResult<()>,
) -> PyResult<RawTuple<'py>> {
    let length = shape.iter().fold(dtype.size(), |length, &size| length.saturating_mul(size));
    let data = py.import("numpy")?.call_method1("zeros", (length, "uint8"))?;
    let buffer = PyBuffer::get(&data)?;
    // SAFETY: the array is new, so nothing else refers to its memory, and the buffer keeps that in place.
    fill(unsafe { memory(&buffer)?.as_mut() })?;
    Ok((dtype.name(), shape.into(), data))
}

/// A copy for Python.
pub fn to_python<'py>(py: Python<'py>, array: &Array) -> PyResult<RawTuple<'py>> {
    filled(py, array.dtype(), array.shape(), |bytes| {
        bytes.copy_from_slice(array.bytes());
        Ok(())
    })
}
