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

    /// Every result, for a kernel that may give several, as a quantiser does.
    fn evaluate_all(&self, operands: &[Array], shape: &[usize]) -> Result<Vec<Array<'static>>> {
        Ok(vec![self.evaluate(operands, shape)?])
    }

    /// The error that it claims not to exceed, in the reference's metric. For a matrix, `shape` is that of the result.
    fn claim(&self, _operand: DType, _result: DType, _shape: &[usize]) -> Option<Limit> {
        None
    }

    /// Whether it sees the shapes of its operands. If not, it can compute only one element from each.
    fn takes_shapes(&self) -> bool {
        true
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
    /// The loosest of its claims for an elementwise function, each of which is for operands of one dtype.
    pub(crate) fn claim_for_all(&self, operands: &[DType], result: DType) -> Option<Limit> {
        let claims: Vec<Limit> = operands.iter().map(|&dtype| self.claim(dtype, result, &[])).collect::<Option<_>>()?;
        claims.into_iter().reduce(|a, b| if a.max_ulp < b.max_ulp { b } else { a })
    }

    /// [`Subject::evaluate`], refusing a result of the wrong shape or, if one is given, the wrong dtype.
    /// Axes of size 1 do not matter.
    pub(crate) fn evaluate_checked(
        &self,
        operands: &[Array],
        shape: &[usize],
        dtype: Option<DType>,
    ) -> Result<Array<'static>> {
        let result = self.evaluate(operands, shape)?;
        if !result.shape().iter().filter(|&&size| size != 1).eq(shape.iter().filter(|&&size| size != 1)) {
            return Err(Error::subject(self.name(), format!("it returned shape {:?}, not {shape:?}", result.shape())));
        }
        match (result.dtype(), dtype) {
            (DType::U8, Some(dtype)) if dtype.is_for_blocks() => {
                result.with_bits_as(dtype).map_err(|error| Error::subject(self.name(), error))?.reshaped(shape)
            }
            (found, Some(dtype)) if found != dtype => {
                let remedy = Remedy::NameResultDType(Some(found.to_string()));
                Err(Refusal::with_remedy(format!("it returned {found}, not {dtype}"), remedy).of_subject(self.name()))
            }
            _ => result.reshaped(shape),
        }
    }
}
