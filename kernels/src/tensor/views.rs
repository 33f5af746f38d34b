//! Tensors that share another's storage under a different layout.

use std::ops::{Bound, RangeBounds};

use super::Tensor;
use crate::error::{Error, Result};
use crate::layout::{Dims, Layout};

impl Tensor {
    pub(crate) fn view(&self, layout: Layout) -> Self {
        Self { layout, ..self.clone() }
    }

    /// The index of a dimension; negative ones count from the end.
    fn dim(&self, dim: isize) -> Result<usize> {
        let rank = self.rank();
        let index = if dim < 0 { rank.checked_add_signed(dim) } else { Some(dim.unsigned_abs()) };
        index.filter(|&index| index < rank).ok_or(Error::Dimension { dim, rank })
    }

    /// A view with two dimensions swapped. Negative dimensions count from the end, here and elsewhere.
    pub fn transpose(&self, first: isize, second: isize) -> Result<Self> {
        let mut layout = self.layout.clone();
        // PyTorch lets a 0-d tensor pass for one of rank 1.
        if self.rank() > 0 || ![first, second].iter().all(|dim| matches!(dim, -1 | 0)) {
            let (first, second) = (self.dim(first)?, self.dim(second)?);
            layout.shape.swap(first, second);
            layout.strides.swap(first, second);
        }
        Ok(self.view(layout))
    }

    /// A view whose dimension `i` is this tensor's dimension `dims[i]`.
    pub fn permute(&self, dims: &[isize]) -> Result<Self> {
        let order = dims.iter().map(|&dim| self.dim(dim)).collect::<Result<Dims>>()?;
        if order.len() != self.rank() || !(0..self.rank()).all(|dim| order.contains(&dim)) {
            return Err(Error::Permutation { dims: dims.to_vec(), rank: self.rank() });
        }
        let pick = |values: &[usize]| order.iter().map(|&dim| values[dim]).collect();
        Ok(self.view(Layout { shape: pick(self.shape()), strides: pick(self.strides()), offset: self.layout.offset }))
    }

    /// A view of every `step`th index of `range` along `dim`. As in Python, the range is cut to fit.
    pub fn slice(&self, dim: isize, range: impl RangeBounds<usize>, step: usize) -> Result<Self> {
        let dim = self.dim(dim)?;
        if step == 0 {
            return Err(Error::ZeroStep);
        }
        let mut layout = self.layout.clone();
        let end = match range.end_bound() {
            Bound::Included(end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => usize::MAX,
        };
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let size = end.min(layout.shape[dim]).saturating_sub(start).div_ceil(step);
        layout.shape[dim] = size;
        if size > 0 {
            layout.offset += start * layout.strides[dim];
        }
        if size > 1 {
            layout.strides[dim] *= step;
        }
        Ok(self.view(layout))
    }

    /// A view that repeats dimensions of size one, and adds leading ones, to reach `shape`.
    pub fn expand(&self, shape: &[usize]) -> Result<Self> {
        Ok(self.view(self.layout.expanded(shape)?))
    }

    /// The same elements in row-major order under a new shape: a view if the strides allow, else a copy.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        let contiguous = Layout::contiguous(shape)?;
        Error::check_length(self.numel(), contiguous.count(), "elements")?;
        match self.layout.reshaped(shape) {
            Some(layout) => Ok(self.view(layout)),
            None => Ok(self.contiguous()?.view(contiguous)),
        }
    }
}
