//! Operands and their result in blocks that correspond, so that files of any size and order take little memory.

use std::ops::Range;

use ulplab_kernels::Tensor;

use super::Array;
use crate::{Error, Result};

const BLOCK: usize = 1 << 16;
/// The most elements that a subject is given in one call.
const MAX_CALL: u64 = 1 << 28;

pub struct Blocks {
    operands: Vec<Array>,
    result: Array,
    /// The shape of a whole block.
    extents: Vec<usize>,
}

fn elements(array: &Array) -> usize {
    array.shape().iter().product()
}

/// Whether `shape` is what the operands broadcast to.
fn is_broadcast_of(shape: &[usize], operands: &[Array]) -> bool {
    let fits = |(back, &size): (usize, &usize)| {
        let mut sizes = operands.iter().filter_map(|operand| operand.shape().iter().nth_back(back).copied());
        sizes.clone().all(|own| own == size || own == 1) && (size == 1 || sizes.any(|own| own == size))
    };
    operands.iter().all(|operand| operand.shape().len() <= shape.len()) && shape.iter().rev().enumerate().all(fits)
}

/// Gives each flat array the shape of the first that has its own, and as many elements.
fn share_shape<'a>(arrays: impl Iterator<Item = &'a mut Array>, count: usize) -> Result<()> {
    let (flat, shaped): (Vec<_>, Vec<_>) =
        arrays.filter(|array| elements(array) == count).partition(|array| array.is_flat);
    shaped.first().map_or(Ok(()), |model| flat.into_iter().try_for_each(|array| array.take_shape(model.shape())))
}

fn shapes(operands: &[Array]) -> String {
    operands.iter().map(|operand| format!("{:?}", operand.shape())).collect::<Vec<_>>().join(" and ")
}

/// The operands in memory, all of one shape, which has a dimension at least.
pub fn broadcast(mut operands: Vec<Array>) -> Result<Vec<Tensor>> {
    let most = operands.iter().map(elements).max().unwrap_or(0);
    share_shape(operands.iter_mut(), most)?;
    let rank = operands.iter().map(|operand| operand.shape().len()).fold(1, usize::max);
    let size = |back| {
        operands.iter().filter_map(|operand| operand.shape().iter().nth_back(back).copied()).find(|&size| size != 1)
    };
    let shape: Vec<usize> = (0..rank).rev().map(|back| size(back).unwrap_or(1)).collect();
    match shape.iter().map(|&size| size as f64).product::<f64>() {
        _ if !is_broadcast_of(&shape, &operands) => Err(Error::Broadcast(shapes(&operands))),
        0.0 => Err(Error::NoInputs("the operands have no elements".into())),
        count if count > MAX_CALL as f64 => Err(Error::TooLargeForACall { count, limit: MAX_CALL }),
        _ => operands.iter().map(|operand| Ok(operand.to_tensor()?.expand(&shape)?.contiguous()?)).collect(),
    }
}

impl Blocks {
    pub fn new(mut operands: Vec<Array>, mut result: Array) -> Result<Self> {
        let count = elements(&result);
        if count == 0 {
            return Err(Error::NoInputs("the result has no elements".into()));
        }
        share_shape([&mut result].into_iter().chain(&mut operands), count)?;
        let shape = result.shape();
        if !is_broadcast_of(shape, &operands) {
            return Err(Error::Shapes { operands: shapes(&operands), result: shape.into() });
        }
        // The block doubles in turn along the innermost dimension of each order that occurs, so that all reads are long.
        let orders: Vec<bool> = operands.iter().chain([&result]).map(Array::is_column_major).collect();
        let mut extents = vec![1; shape.len()];
        for is_column_major in [false, true].into_iter().filter(|order| orders.contains(order)).cycle() {
            let mut short = (0..shape.len()).filter(|&dim| extents[dim] < shape[dim]);
            let dim = if is_column_major { short.next() } else { short.next_back() };
            let Some(dim) = dim.filter(|_| extents.iter().product::<usize>() < BLOCK) else { break };
            extents[dim] = shape[dim].min(2 * extents[dim]);
        }
        Ok(Self { operands, result, extents })
    }

    pub fn elements(&self) -> u64 {
        elements(&self.result) as u64
    }

    pub fn count(&self) -> u64 {
        self.result.shape().iter().zip(&self.extents).map(|(size, &extent)| size.div_ceil(extent) as u64).product()
    }

    /// The operands and the result of one block, all of one shape.
    pub fn read(&self, mut number: u64) -> Result<(Vec<Tensor>, Tensor)> {
        let mut range = |(&size, &extent): (&usize, &usize)| {
            let blocks = size.div_ceil(extent) as u64;
            let start = (number % blocks) as usize * extent;
            number /= blocks;
            start..size.min(start + extent)
        };
        let ranges: Vec<Range<usize>> = self.result.shape().iter().zip(&self.extents).map(&mut range).collect();
        let result = self.result.block(&ranges)?;
        let operand = |array: &Array| {
            let own = ranges[ranges.len() - array.shape().len()..].iter().zip(array.shape());
            let own: Vec<Range<usize>> =
                own.map(|(range, &size)| if size == 1 { 0..1 } else { range.clone() }).collect();
            Ok(array.block(&own)?.expand(result.shape())?)
        };
        Ok((self.operands.iter().map(operand).collect::<Result<_>>()?, result))
    }
}
