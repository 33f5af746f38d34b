//! The axes of a result along which it is a batch: each slice depends only on one slice of each operand.

use std::ops::Range;

use crate::array::{Array, index_of, place_of};
use crate::exact::{Formula, Move, Program, Roundings, Step, View};

/// One such axis.
pub struct BatchAxis {
    /// In the program's padded shape.
    pub axis: usize,
    /// The matching axis of each operand that has one, counted back from its last.
    of_operands: Vec<(usize, usize)>,
}

impl BatchAxis {
    /// Those that are longer than 1, the outermost first.
    pub fn all(program: &Program, operands: &[Array<'_>]) -> Vec<Self> {
        let shape = program.padded_shape();
        let mut all: Vec<Self> =
            (0..shape.len()).filter(|&axis| shape[axis] > 1).filter_map(|axis| Self::traced(program, axis)).collect();
        // A gradient may take only its shape from an operand, which then follows the result.
        let is_read =
            |index: usize| program.instructions.iter().any(|instruction| instruction.step == Step::Operand(index));
        for (index, operand) in operands.iter().enumerate().filter(|(index, _)| !is_read(*index)) {
            for batch in &mut all {
                let from_last = shape.len() - 1 - batch.axis;
                if operand.shape().iter().nth_back(from_last) == Some(&shape[batch.axis]) {
                    batch.of_operands.push((index, from_last));
                }
            }
        }
        all
    }

    /// Follows the axis back from the result to the operands.
    fn traced(program: &Program, axis: usize) -> Option<Self> {
        if program.has_fixed_sizes {
            return None;
        }
        let rank = program.padded_shape().len();
        // For each instruction that is reached, the axis along which only a slice is needed, or None if all of it is.
        let mut needs: Vec<Option<Option<usize>>> = vec![None; program.instructions.len()];
        needs[program.root()] = Some(Some(axis));
        let mut of_operands = Vec::new();
        for (id, instruction) in program.instructions.iter().enumerate().rev() {
            let need = needs[id].flatten();
            for (place, &input) in instruction.inputs.iter().enumerate() {
                let passed = match (&instruction.step, need) {
                    (_, None) => None,
                    (Step::Along(_, axes), Some(axis)) if axes.contains(&axis) => return None,
                    (Step::Gather(_), Some(axis)) if axis == rank - 1 => return None,
                    (Step::Move(Move::Slice { axis: own, .. } | Move::Concatenate(own)), Some(axis))
                        if *own != axis =>
                    {
                        need
                    }
                    (Step::Move(_), Some(_)) => return None,
                    (Step::Permute(order), Some(axis)) => Some(order[axis]),
                    // The result's rows come from the left factor alone, and its columns from the right one.
                    (Step::Product, Some(axis)) if axis == rank - 1 - place => None,
                    _ => need,
                };
                let passed = passed.filter(|&axis| program.instructions[input].shape[axis] > 1);
                if *needs[input].get_or_insert(passed) != passed {
                    return None;
                }
            }
            match (&instruction.step, need) {
                (Step::Operand(operand), Some(axis)) => of_operands.push((*operand, rank - 1 - axis)),
                (Step::Position(_), Some(_)) => return None,
                _ => {}
            }
        }
        Some(Self { axis, of_operands })
    }

    fn changed(
        &self,
        operands: &[Array<'_>],
        change: &dyn Fn(&Array<'_>, usize) -> Array<'static>,
    ) -> Vec<Array<'static>> {
        let each = |(index, operand): (usize, &Array<'_>)| match self.of_operands.iter().find(|(own, _)| *own == index)
        {
            Some((_, from_last)) => change(operand, operand.shape().len() - 1 - from_last),
            None => operand.view().into_owned(),
        };
        operands.iter().enumerate().map(each).collect()
    }

    /// The operands of these slices of the result.
    pub fn sliced(&self, operands: &[Array<'_>], range: &Range<usize>) -> Vec<Array<'static>> {
        self.changed(operands, &|operand, axis| slice(operand, axis, range))
    }

    /// Operands of the same shapes, in which every slice is a copy of this one.
    pub fn filled_with(&self, operands: &[Array<'_>], index: usize) -> Vec<Array<'static>> {
        self.changed(operands, &|operand, axis| slice(operand, axis, &(index..index + 1)).broadcast_to(operand.shape()))
    }
}

/// The operands and the result of the slices around one element, cut along batch axes to about `most` elements of the
/// result or of the largest operand. None if nothing is cut.
pub fn around(
    formula: &Formula,
    operands: &[Array<'_>],
    result: &Array<'_>,
    index: &[usize],
    most: usize,
) -> Option<(Vec<Array<'static>>, Array<'static>)> {
    let signatures: Vec<_> = operands.iter().map(|operand| (operand.dtype(), operand.shape())).collect();
    let program = Program::new(formula, &signatures, Roundings::new(result.dtype(), None).ok()?, View::Written).ok()?;
    let shape = program.padded_shape();
    let focus = index_of(place_of(index, result.shape()), shape);
    let mut kept: Vec<Array<'static>> = operands.iter().map(|operand| operand.view().into_owned()).collect();
    let mut cut = result.view().reshaped(shape).ok()?;
    for batch in BatchAxis::all(&program, operands) {
        let sizes = batch.of_operands.iter().map(|&(operand, _)| kept[operand].count());
        let (size, largest) = (shape[batch.axis], sizes.fold(cut.count(), usize::max));
        let length = (most.saturating_mul(size) / largest).clamp(1, size);
        let start = focus[batch.axis].saturating_sub(length / 2).min(size - length);
        let range = start..start + length;
        (kept, cut) = (batch.sliced(&kept, &range), slice(&cut, batch.axis, &range));
    }
    let shape = formula.result_shape(&kept.iter().map(Array::shape).collect::<Vec<_>>()).ok()?;
    (cut.count() < result.count()).then_some((kept, cut.reshaped(&shape).ok()?.into_owned()))
}

pub fn slice(array: &Array<'_>, axis: usize, range: &Range<usize>) -> Array<'static> {
    let mut ranges: Vec<Range<usize>> = array.shape().iter().map(|&size| 0..size).collect();
    ranges[axis] = range.clone();
    array.block(&ranges)
}
