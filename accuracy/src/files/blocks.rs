//! Operands and their result in blocks that correspond, so that files of any size and order take little memory.

use std::ops::Range;

use super::source::Source;
use crate::array::{Array, broadcast_shape, index_of, list_shapes};
use crate::error::{Error, Result};

/// A block grows until it has this many elements.
const BLOCK: usize = 1 << 16;

pub struct Blocks<'a> {
    operands: Vec<Source<'a>>,
    result: Source<'a>,
    /// The shape of a whole block.
    extents: Vec<usize>,
}

fn elements(source: &Source) -> usize {
    source.shape().iter().product()
}

/// Gives each of the largest arrays that is flat the shape of the first of them that has its own.
pub fn share_shape(mut sources: Vec<&mut Source>) -> Result<()> {
    let most = sources.iter().map(|source| elements(source)).max();
    sources.retain(|source| Some(elements(source)) == most);
    let (flat, shaped): (Vec<_>, Vec<_>) = sources.into_iter().partition(|source| source.is_flat);
    shaped.first().map_or(Ok(()), |model| flat.into_iter().try_for_each(|source| source.take_shape(model.shape())))
}

impl<'a> Blocks<'a> {
    pub fn new(mut operands: Vec<Source<'a>>, mut result: Source<'a>) -> Result<Self> {
        if elements(&result) == 0 {
            return Err(Error::NoInputs("the result has no elements".into()));
        }
        share_shape([&mut result].into_iter().chain(&mut operands).collect())?;
        let (shape, shapes) = (result.shape(), operands.iter().map(Source::shape).collect::<Vec<_>>());
        // The result may have more dimensions than any operand, if they are of size 1.
        let ones = vec![1; shape.len()];
        if !broadcast_shape(&[&shapes[..], &[&ones]].concat()).is_ok_and(|common| common == shape) {
            return Err(Error::Shapes { operands: list_shapes(&shapes), result: shape.into() });
        }
        // The block doubles in turn along the innermost dimension of each order that occurs, so that all reads are long.
        let orders: Vec<bool> = operands.iter().chain([&result]).map(Source::is_column_major).collect();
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

    fn ranges(&self, mut number: u64) -> Vec<Range<usize>> {
        let range = |(&size, &extent): (&usize, &usize)| {
            let blocks = size.div_ceil(extent) as u64;
            let start = (number % blocks) as usize * extent;
            number /= blocks;
            start..size.min(start + extent)
        };
        self.result.shape().iter().zip(&self.extents).map(range).collect()
    }

    /// The index in the whole result of the element at this place of a block.
    pub fn index(&self, number: u64, place: usize) -> Vec<usize> {
        let ranges = self.ranges(number);
        let inside = index_of(place, &ranges.iter().map(Range::len).collect::<Vec<_>>());
        ranges.iter().zip(inside).map(|(range, offset)| range.start + offset).collect()
    }

    /// The operands and the result, whole.
    pub fn into_arrays(self) -> Result<(Vec<Array<'a>>, Array<'a>)> {
        Ok((self.operands.into_iter().map(Source::into_array).collect::<Result<_>>()?, self.result.into_array()?))
    }

    /// The operands and the result of one block, all of one shape.
    pub fn read(&self, number: u64) -> Result<(Vec<Array<'static>>, Array<'static>)> {
        let ranges = self.ranges(number);
        let result = self.result.block(&ranges)?;
        let operand = |array: &Source| {
            let own = ranges[ranges.len() - array.shape().len()..].iter().zip(array.shape());
            let own: Vec<Range<usize>> =
                own.map(|(range, &size)| if size == 1 { 0..1 } else { range.clone() }).collect();
            Ok(array.block(&own)?.broadcast_to(result.shape()))
        };
        Ok((self.operands.iter().map(operand).collect::<Result<_>>()?, result))
    }
}
