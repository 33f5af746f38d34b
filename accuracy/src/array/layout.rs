//! Shapes, and copies that rearrange elements.

use std::ops::Range;

use super::Array;
use crate::error::{Error, Result};

/// As in NumPy and PyTorch.
pub const MAX_RANK: usize = 64;

/// An error if there are too many dimensions, or more elements than memory could hold.
pub fn element_count(shape: &[usize]) -> Result<usize> {
    if shape.len() > MAX_RANK {
        return Err(Error::refused(format!("the rank is {}, past the limit of {MAX_RANK}", shape.len())));
    }
    // Sizes of zero are passed over, so that no stride can overflow either.
    let count = shape.iter().try_fold(1_isize, |count, &size| count.checked_mul(size.max(1).try_into().ok()?));
    count
        .map(|_| shape.iter().product())
        .ok_or_else(|| Error::refused(format!("the size overflows for the shape {shape:?}")))
}

/// The index of the element at this place in row-major order.
pub fn index_of(place: usize, shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|axis| place / shape[axis + 1..].iter().product::<usize>() % shape[axis]).collect()
}

/// The inverse of [`index_of`].
pub fn place_of(index: &[usize], shape: &[usize]) -> usize {
    index.iter().zip(shape).fold(0, |place, (coordinate, size)| place * size + coordinate)
}

/// The shapes, for a message.
pub fn list_shapes(shapes: &[&[usize]]) -> String {
    shapes.iter().map(|shape| format!("{shape:?}")).collect::<Vec<_>>().join(" and ")
}

/// The shape that NumPy would broadcast these to.
pub fn broadcast_shape(shapes: &[&[usize]]) -> Result<Vec<usize>> {
    let rank = shapes.iter().map(|shape| shape.len()).max().unwrap_or(0);
    let size = |from_last: usize| {
        let mut sizes = shapes.iter().filter_map(|shape| shape.iter().nth_back(from_last).copied());
        let size = sizes.find(|&size| size != 1).unwrap_or(1);
        sizes.all(|other| other == size || other == 1).then_some(size)
    };
    (0..rank).rev().map(size).collect::<Option<_>>().ok_or_else(|| Error::Broadcast(list_shapes(shapes)))
}

impl Array<'_> {
    /// In elements.
    fn strides(&self) -> Vec<usize> {
        (1..=self.shape.len()).map(|after| self.shape[after..].iter().product()).collect()
    }

    /// A copy of the elements at `start + Σ index·stride`, all of which must lie inside.
    pub(crate) fn gathered(&self, shape: &[usize], strides: &[usize], start: usize) -> Array<'static> {
        let (size, count) = (self.dtype.size(), shape.iter().product::<usize>());
        // The innermost dimensions that have no gaps are copied as one run.
        let (mut outer, mut run) = (shape.len(), 1);
        while outer > 0 && (shape[outer - 1] == 1 || strides[outer - 1] == run) {
            (outer, run) = (outer - 1, run * shape[outer - 1]);
        }
        let (mut bytes, mut index, mut offset) = (Vec::with_capacity(count * size), vec![0; outer], start);
        while bytes.len() < count * size {
            bytes.extend_from_slice(&self.bytes[offset * size..][..run * size]);
            for dim in (0..outer).rev() {
                (index[dim], offset) = (index[dim] + 1, offset + strides[dim]);
                if index[dim] < shape[dim] {
                    break;
                }
                (index[dim], offset) = (0, offset - shape[dim] * strides[dim]);
            }
        }
        Array { dtype: self.dtype, shape: shape.into(), bytes: bytes.into() }
    }

    /// The elements within a range of each dimension.
    pub(crate) fn block(&self, ranges: &[Range<usize>]) -> Array<'static> {
        let strides = self.strides();
        let start = ranges.iter().zip(&strides).map(|(range, stride)| range.start * stride).sum();
        self.gathered(&ranges.iter().map(Range::len).collect::<Vec<_>>(), &strides, start)
    }

    /// With its dimensions in reverse order.
    pub(crate) fn transposed(&self) -> Array<'static> {
        let reversed = |sizes: &[usize]| sizes.iter().rev().copied().collect::<Vec<_>>();
        self.gathered(&reversed(&self.shape), &reversed(&self.strides()), 0)
    }

    /// For a shape that its own broadcasts to.
    pub(crate) fn broadcast_to(self, shape: &[usize]) -> Self {
        if self.count() == shape.iter().product::<usize>() {
            return Self { shape: shape.into(), ..self };
        }
        let own = self.shape.iter().zip(self.strides()).map(|(&size, stride)| if size == 1 { 0 } else { stride });
        let strides: Vec<usize> = std::iter::repeat_n(0, shape.len() - self.shape.len()).chain(own).collect();
        self.gathered(shape, &strides, 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_transposes_and_broadcasts_pick_the_right_elements() {
        let counting: Vec<u16> = (0..24).collect();
        let array = Array::from_slice(&counting, &[2, 3, 4]).unwrap();
        assert_eq!(array.block(&[1..2, 1..3, 1..3]).bits(), [17, 18, 21, 22]);
        assert_eq!(array.block(&[0..2, 2..3, 0..4]).bits(), [8, 9, 10, 11, 20, 21, 22, 23]);
        assert_eq!(array.block(&[0..2, 1..1, 0..4]).count(), 0);
        assert_eq!(array.transposed().bits()[..7], [0, 12, 4, 16, 8, 20, 1]);
        assert_eq!(array.transposed().transposed(), array);
        let column = Array::from_slice(&counting[1..3], &[2, 1]).unwrap();
        assert_eq!(column.broadcast_to(&[2, 2, 2]).bits(), [1, 1, 2, 2, 1, 1, 2, 2]);
    }

    #[test]
    fn shapes_that_do_not_fit_are_refused() {
        assert_eq!(broadcast_shape(&[&[3, 1], &[], &[2, 1, 0]]).unwrap(), [2, 3, 0]);
        assert!(broadcast_shape(&[&[3], &[1], &[2]]).is_err());
        assert!(element_count(&[0, 1 << 40, 1 << 40]).is_err() && element_count(&[1; 65]).is_err());
        assert!(Array::from_slice(&[1.0_f32; 3], &[2, 2]).is_err());
    }
}
