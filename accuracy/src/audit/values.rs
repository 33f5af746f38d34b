//! What a reference gives for the user's operands, with no kernel in sight.

use rayon::prelude::*;

use super::builder::Audit;
use super::tensors::options;
use crate::array::{Array, index_of};
use crate::error::{Error, Result};
use crate::number::DType;
use crate::reference::{Function, Written};
use crate::score::tensor::Expectation;
use crate::score::{Oracle, Point};

/// The most elements of a result that is made in memory.
const MAX_ELEMENTS: f64 = (1_u64 << 28) as f64;

impl Audit<'_> {
    /// The correctly rounded result for these operands. It is an error if any element is undecided.
    ///
    /// ```
    /// use ulplab_accuracy::{Array, Audit, DType};
    ///
    /// let x = Array::from_slice(&[1e30_f32, 1.0, -1e30], &[3])?;
    /// assert_eq!(Audit::new("sum")?.rounded(&[x], DType::BF16)?.values(), [1.0]);
    /// # Ok::<(), ulplab_accuracy::Error>(())
    /// ```
    pub fn rounded(&self, operands: &[Array], result: DType) -> Result<Array<'static>> {
        let shape = self.checked_shape(operands, result)?;
        let has_own_evaluator =
            |function: &Function| crate::reference::all().iter().any(|known| known.name() == function.name);
        let bits = match (self.reference.function(), self.reference.written()) {
            _ if shape.contains(&0) => Vec::new(),
            (Some(function), written) if written.is_none() || has_own_evaluator(function) => {
                self.rounded_points(operands, &shape, result)?
            }
            (_, Some(written)) => self.rounded_tensor(written, operands, result)?,
            _ if self.reference.quantizer().is_some() => {
                return Err(Error::refused(format!("{} is a block format, so use quantize", self.reference.name())));
            }
            _ => return Err(Error::refused(format!("{} is known normwise, not to each bit", self.reference.name()))),
        };
        Array::from_bits(bits.into_iter(), result).reshaped(&shape)
    }

    /// The result's shape, if the reference takes such operands and the result fits in memory.
    pub(super) fn checked_shape(&self, operands: &[Array], result: DType) -> Result<Vec<usize>> {
        self.reference.check_dtypes(&operands.iter().map(Array::dtype).collect::<Vec<_>>(), result)?;
        let shape = self.reference.result_shape(&operands.iter().map(Array::shape).collect::<Vec<_>>())?;
        match shape.iter().map(|&size| size as f64).product::<f64>() > MAX_ELEMENTS {
            true => Err(Error::refused(format!("a result of shape {shape:?} is past the limit of 2^28 elements"))),
            false => Ok(shape),
        }
    }

    fn rounded_points(&self, operands: &[Array], shape: &[usize], result: DType) -> Result<Vec<u64>> {
        let dtypes: Vec<DType> = operands.iter().map(Array::dtype).collect();
        let oracle = Oracle::new(&self.reference, &dtypes, result, self.terms)?;
        let columns: Vec<Vec<u64>> = operands.iter().map(|array| array.view().broadcast_to(shape).bits()).collect();
        let mut bits = vec![0; columns[0].len()];
        bits.par_chunks_mut(oracle.parts).enumerate().try_for_each(|(place, parts)| {
            self.control.proceed()?;
            let point: Point =
                columns.iter().flat_map(|all| &all[place * parts.len()..][..parts.len()]).copied().collect();
            parts.iter_mut().zip(oracle.targets(&point)?).for_each(|(part, target)| *part = target.rounded);
            Ok::<_, Error>(())
        })?;
        Ok(bits)
    }

    fn rounded_tensor(&self, written: &Written, operands: &[Array], result: DType) -> Result<Vec<u64>> {
        let expectation = Expectation::new(&written.formula, operands, result, &options(self))?;
        let found = expectation.fold(Vec::new, |found, elements| {
            found.extend(elements.iter().map(|element| (element.index, element.target.map(|target| target.rounded))));
        })?;
        let mut bits = vec![0; expectation.shape().iter().product()];
        for (place, rounded) in found.into_iter().flatten() {
            bits[place] = rounded.ok_or_else(|| Error::Undecided {
                op: crate::error::excerpt(&written.name),
                inputs: format!("the element {:?}", index_of(place, expectation.shape())),
            })?;
        }
        Ok(bits)
    }
}
