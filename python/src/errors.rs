//! The lab's errors as Python's.

use pyo3::PyErr;
use pyo3::exceptions::{PyOSError, PyTypeError, PyValueError};
use ulplab_accuracy::{Error, Remedy, Setting};
use ulplab_kernels::Error as KernelError;

/// A wrong dtype or number of operands is a `TypeError`, and any other bad input a `ValueError`.
pub fn raised(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let advice = match error.remedy() {
        Some(Remedy::NameDTypeOfBits) => "; if these are the bits of floats, view them as their dtype",
        Some(Remedy::LeaveOut(Setting::Shapes)) => "; leave out shapes and inputs",
        _ => "",
    };
    let text = format!("{error}{advice}");
    match error {
        Error::Arity { .. }
        | Error::Operand { .. }
        | Error::ResultDType { .. }
        | Error::IntegerResult(_)
        | Error::Kernel(KernelError::UnsupportedDType { .. } | KernelError::NoTensorOperand) => {
            PyTypeError::new_err(text)
        }
        Error::File { .. } | Error::Report(_) => PyOSError::new_err(text),
        _ => PyValueError::new_err(text),
    }
}
