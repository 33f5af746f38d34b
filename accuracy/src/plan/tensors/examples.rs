//! A plan for a function whose formula is known only for one call, as a traced function's is.

use super::signature::Signature;
use super::{TensorPlan, shapes};
use crate::array::Array;
use crate::error::Result;
use crate::exact::Formula;
use crate::number::DType;

/// One call of such a function.
#[derive(Clone, Copy, Debug)]
pub struct Example<'a> {
    /// The formula's operands. Those that are no inputs, such as a model's weights, are never drawn.
    pub operands: &'a [Array<'a>],
    /// The inputs to draw, each with its name. Only their dtypes and shapes are read.
    pub inputs: &'a [(String, Array<'a>)],
    /// Whether every draw has those shapes. If not, the lab chooses shapes by the names and the formula.
    pub keeps_shapes: bool,
}

impl TensorPlan {
    /// Its draws hold the example's inputs, in their order. A draw of other shapes needs a formula of its own.
    pub fn like(formula: &Formula, example: Example<'_>, result: DType) -> Result<Self> {
        let names: Vec<String> = example.inputs.iter().map(|(name, _)| name.clone()).collect();
        let dtypes: Vec<DType> = example.inputs.iter().map(|(_, input)| input.dtype()).collect();
        let shapes: Vec<Vec<usize>> = example.inputs.iter().map(|(_, input)| input.shape().into()).collect();
        shapes.iter().try_for_each(|shape| shapes::check(shape))?;
        let plan = Self::unmasked(formula, Signature::of_inputs(formula, &names)?, &dtypes, result)?;
        let plan = Self { shapes: Some(shapes), ..plan };
        let takes_masks = plan.is_defined_under_masks(&|drawn| {
            let each = |(name, operand): (&String, &Array)| match names.iter().position(|input| input == name) {
                Some(place) => drawn[place].clone(),
                None => operand.view().into_owned(),
            };
            formula.operands().iter().zip(example.operands).map(each).collect()
        });
        Ok(Self { takes_masks, shapes: plan.shapes.clone().filter(|_| example.keeps_shapes), ..plan })
    }
}
