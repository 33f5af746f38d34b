//! What the lab asks of a kernel.

use ulplab_reports::{Limit, Settings};

use crate::array::Array;
use crate::error::{Error, Refusal, Remedy, Result};
use crate::number::DType;

/// A kernel under audit. It is called from several threads at once, on batches in no fixed order.
pub trait Subject: Sync {
    /// Its name in the record.
    fn name(&self) -> String;

    /// The result for these operands, each of which has its own shape and dtype. `shape` is the one that the reference
    /// gives, for a kernel that needs its output made for it. [`Error::subject`] tells of a failure.
    fn evaluate(&self, operands: &[Array], shape: &[usize]) -> Result<Array<'static>>;

    /// The error that it claims not to exceed, in the reference's metric. For a matrix, `shape` is that of the result.
    fn claim(&self, _operand: DType, _result: DType, _shape: &[usize]) -> Option<Limit> {
        None
    }

    /// How it is run.
    fn settings(&self) -> Settings {
        Settings::default()
    }

    /// Which version of it this is.
    fn version(&self) -> Option<String> {
        None
    }
}

impl dyn Subject + '_ {
    /// [`Subject::evaluate`], refusing a result of the wrong shape or, if one is given, the wrong dtype.
    pub(crate) fn evaluate_checked(
        &self,
        operands: &[Array],
        shape: &[usize],
        dtype: Option<DType>,
    ) -> Result<Array<'static>> {
        let result = self.evaluate(operands, shape)?;
        if result.shape() != shape {
            return Err(Error::subject(self.name(), format!("it returned shape {:?}, not {shape:?}", result.shape())));
        }
        match (result.dtype(), dtype) {
            (found, Some(dtype)) if found != dtype => {
                let remedy = Remedy::NameResultDType(Some(found.to_string()));
                Err(Refusal::with_remedy(format!("it returned {found}, not {dtype}"), remedy).of_subject(self.name()))
            }
            _ => Ok(result),
        }
    }
}
