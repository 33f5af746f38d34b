//! What an audit measures: anything that turns operands into results.

use ulplab_kernels::{DType, Tensor};
use ulplab_reports::{Limit, Settings};

use crate::{Error, Result};

/// A kernel under audit. It is called from several threads at once, on batches in no fixed order.
pub trait Subject: Sync {
    /// Its name in the record.
    fn name(&self) -> String;

    /// The results for operands of equal shape and dtype: vectors, or for a matrix function single matrices.
    /// [`Error::subject`] tells of a failure.
    fn evaluate(&self, operands: &[Tensor]) -> Result<Tensor>;

    /// The error that it claims not to exceed.
    fn claim(&self, _operand: DType, _result: DType) -> Option<Limit> {
        None
    }

    /// The same, in u, for a matrix of `order` rows.
    fn matrix_claim(&self, dtype: DType, _order: usize) -> Option<Limit> {
        self.claim(dtype, dtype)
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
    pub(crate) fn evaluate_checked(&self, operands: &[Tensor], dtype: Option<DType>) -> Result<Tensor> {
        let result = self.evaluate(operands)?;
        let (dtype, shape) = (dtype.unwrap_or(result.dtype()), operands[0].shape());
        if (result.dtype(), result.shape()) == (dtype, shape) {
            return Ok(result);
        }
        let reason = match result.dtype() {
            found if result.shape() == shape => {
                format!("it returned {found}, not {dtype}; if it should, add --result-dtype {found}")
            }
            _ => format!("it returned shape {:?}, not {shape:?}", result.shape()),
        };
        Err(Error::subject(self.name(), reason))
    }
}
