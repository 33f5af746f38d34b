//! The inputs of one call.

use std::ops::Range;

use crate::score::Point;

/// The bits of each real component of the operands, all of one length.
#[derive(Clone, Default)]
pub struct Batch {
    pub columns: Vec<Vec<u64>>,
}

impl Batch {
    pub fn len(&self) -> usize {
        self.columns.first().map_or(0, Vec::len)
    }

    #[inline]
    pub fn point(&self, index: usize) -> Point {
        self.columns.iter().map(|column| column[index]).collect()
    }

    pub fn slice(&self, indices: Range<usize>) -> Self {
        Self { columns: self.columns.iter().map(|column| column[indices.clone()].to_vec()).collect() }
    }
}
