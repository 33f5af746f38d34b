//! Shapes and strides: where a tensor's elements lie in its storage.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use crate::dtype::DType;
use crate::error::{Error, Result};

/// The most dimensions that a tensor may have.
pub const MAX_RANK: usize = 64;

pub type Dims = SmallVec<[usize; 6]>;

/// The order of a dense tensor's dimensions in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemoryFormat {
    /// Row-major.
    #[default]
    Contiguous,
    /// N, H, W, C for a tensor of shape (N, C, H, W).
    ChannelsLast,
    /// N, D, H, W, C for a tensor of shape (N, C, D, H, W).
    ChannelsLast3d,
}

impl MemoryFormat {
    /// The dimensions, innermost first.
    fn order(self, rank: usize) -> Result<Dims> {
        match (self, rank) {
            (Self::Contiguous, _) => Ok((0..rank).rev().collect()),
            (Self::ChannelsLast, 4) => Ok(smallvec![1, 3, 2, 0]),
            (Self::ChannelsLast3d, 5) => Ok(smallvec![1, 4, 3, 2, 0]),
            (Self::ChannelsLast, found) => Err(Error::Rank { what: "channels-last", expected: 4, found }),
            (Self::ChannelsLast3d, found) => Err(Error::Rank { what: "channels-last-3d", expected: 5, found }),
        }
    }
}

/// Strides and offset count elements. Sorted by stride, each dimension steps over the whole of the ones
/// before it, unless its stride is zero; the engine relies on that to split an output among threads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    pub shape: Dims,
    pub strides: Dims,
    pub offset: usize,
}

/// Refuses a shape whose rank or element count is past the limits.
pub fn check_shape(shape: &[usize]) -> Result<()> {
    Error::check_limit("the rank", shape.len(), MAX_RANK)?;
    // Empty dimensions count as one, since the other strides must still be representable.
    let count = shape.iter().try_fold(1_isize, |count, &size| count.checked_mul(size.max(1).try_into().ok()?));
    count.map(drop).ok_or(Error::SizeOverflow)
}

pub fn broadcast_shapes(first: &[usize], second: &[usize]) -> Result<Dims> {
    let (long, short) = if first.len() >= second.len() { (first, second) } else { (second, first) };
    let mut shape = Dims::from_slice(long);
    for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *size == 1 {
            *size = other;
        } else if other != 1 && other != *size {
            return Err(Error::Broadcast(first.to_vec(), second.to_vec()));
        }
    }
    check_shape(&shape)?;
    Ok(shape)
}

impl Layout {
    pub fn contiguous(shape: &[usize]) -> Result<Self> {
        Self::formatted(shape, MemoryFormat::Contiguous)
    }

    pub fn formatted(shape: &[usize], format: MemoryFormat) -> Result<Self> {
        check_shape(shape)?;
        Ok(Self::dense(shape, &format.order(shape.len())?))
    }

    fn dense(shape: &[usize], innermost_first: &[usize]) -> Self {
        let mut strides: Dims = smallvec![0; shape.len()];
        let mut stride = 1;
        for &dim in innermost_first {
            strides[dim] = stride;
            stride *= shape[dim].max(1);
        }
        Self { shape: Dims::from_slice(shape), strides, offset: 0 }
    }

    /// A layout without gaps whose dimensions lie in the same order as this one's.
    pub fn packed(&self) -> Self {
        Self::dense(&self.shape, &self.memory_order())
    }

    /// The dimensions, innermost first. Expanded ones keep their row-major places.
    pub fn memory_order(&self) -> Dims {
        let mut order: Dims = (0..self.shape.len()).rev().collect();
        if order.len() > 1 {
            let mut stepping: Dims = order.iter().copied().filter(|&dim| self.strides[dim] != 0).collect();
            stepping.sort_by_key(|&dim| (self.strides[dim], self.shape[dim]));
            for (place, dim) in order.iter_mut().filter(|dim| self.strides[**dim] != 0).zip(stepping) {
                *place = dim;
            }
        }
        order
    }

    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    /// The size of that many elements.
    pub fn bytes(&self, dtype: DType) -> Result<usize> {
        self.count()
            .checked_mul(dtype.size())
            .filter(|&bytes| isize::try_from(bytes).is_ok())
            .ok_or(Error::SizeOverflow)
    }

    /// Where in its storage a layout without gaps lies.
    pub fn byte_range(&self, dtype: DType) -> Range<usize> {
        let count = self.count();
        let start = if count == 0 { 0 } else { self.offset * dtype.size() };
        start..start + count * dtype.size()
    }

    fn dims(&self) -> impl DoubleEndedIterator<Item = (usize, usize)> + ExactSizeIterator {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// Whether the elements follow each other in row-major order, with no gaps.
    pub fn is_row_major(&self) -> bool {
        let step = |expected: usize, (size, stride): (usize, usize)| {
            (size == 1 || stride == expected).then(|| expected * size)
        };
        self.dims().rev().try_fold(1, step).is_some()
    }

    pub fn has_format(&self, format: MemoryFormat) -> bool {
        Self::formatted(&self.shape, format).is_ok_and(|dense| self.steps_like(&dense))
    }

    /// Whether two layouts of one shape agree in every stride that matters.
    pub fn steps_like(&self, other: &Self) -> bool {
        self.count() == 0 || self.dims().zip(&other.strides).all(|((size, a), &b)| size == 1 || a == b)
    }

    /// Whether several indices lead to one element.
    pub fn is_expanded(&self) -> bool {
        self.count() > 0 && self.dims().any(|(size, stride)| size > 1 && stride == 0)
    }

    /// The stride of each dimension of `shape`, to which this layout must broadcast.
    pub fn stride_within(&self, shape: &[usize], dim: usize) -> usize {
        match (dim + self.shape.len()).checked_sub(shape.len()) {
            Some(own) if self.shape[own] == shape[dim] => self.strides[own],
            _ => 0,
        }
    }

    pub fn expanded(&self, shape: &[usize]) -> Result<Self> {
        if broadcast_shapes(&self.shape, shape)?.as_slice() != shape {
            return Err(Error::Broadcast(self.shape.to_vec(), shape.to_vec()));
        }
        Ok(self.broadcast_to(shape))
    }

    /// [`expanded`](Self::expanded), for a shape that is known to fit.
    pub fn broadcast_to(&self, shape: &[usize]) -> Self {
        let strides = (0..shape.len()).map(|dim| self.stride_within(shape, dim)).collect();
        Self { shape: Dims::from_slice(shape), strides, offset: self.offset }
    }

    /// The same elements in row-major order under a shape of equal count, if strides can express that.
    pub fn reshaped(&self, shape: &[usize]) -> Option<Self> {
        let mut layout = Self::contiguous(shape).ok()?;
        if self.count() == 0 {
            return Some(layout);
        }
        layout.offset = self.offset;
        let mut old = self.dims().rev().filter(|&(size, _)| size > 1);
        // What is left of the current run of evenly spaced elements.
        let (mut left, mut stride) = (1, 1);
        for dim in (0..shape.len()).rev() {
            while left % shape[dim] != 0 {
                let (size, next_stride) = old.next()?;
                if left == 1 {
                    stride = next_stride;
                } else if next_stride != left * stride {
                    return None;
                }
                left *= size;
            }
            layout.strides[dim] = stride;
            (left, stride) = (left / shape[dim], stride * shape[dim]);
        }
        Some(layout)
    }
}
