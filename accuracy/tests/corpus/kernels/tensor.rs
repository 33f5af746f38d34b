//! A row-major tensor of f32, which holds every value of the dtypes under test.

use super::Float;

#[derive(Clone, Debug)]
pub struct Tensor {
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

impl Tensor {
    /// The length of the last axis.
    pub fn width(&self) -> usize {
        self.shape[self.shape.len() - 1]
    }

    /// The length of the axis before the last.
    pub fn height(&self) -> usize {
        self.shape[self.shape.len() - 2]
    }

    pub fn row_count(&self) -> usize {
        self.values.len() / self.width()
    }

    /// Rows repeat, as they do when an operand is broadcast.
    pub fn row(&self, index: usize) -> &[f32] {
        &self.values[index % self.row_count() * self.width()..][..self.width()]
    }

    /// New rows, all of one length, from each row and its index.
    pub fn by_row(&self, function: &dyn Fn(usize, &[f32]) -> Vec<f32>) -> Self {
        let values: Vec<f32> = (0..self.row_count()).flat_map(|index| function(index, self.row(index))).collect();
        let shape = [&self.shape[..self.shape.len() - 1], &[values.len() / self.row_count()]].concat();
        Self { shape, values }
    }

    pub fn rows(&self, function: &dyn Fn(&[f32]) -> Vec<f32>) -> Self {
        self.by_row(&|_, row| function(row))
    }

    pub fn reduce(&self, function: &dyn Fn(&[f32]) -> f32) -> Self {
        self.by_row(&|_, row| vec![function(row)])
    }

    pub fn map(&self, function: &dyn Fn(f32) -> f32) -> Self {
        Self { shape: self.shape.clone(), values: map(&self.values, function) }
    }

    pub fn zip(&self, other: &Self, function: &dyn Fn(f32, f32) -> f32) -> Self {
        Self { shape: self.shape.clone(), values: zip(&self.values, &other.values, function) }
    }

    /// Of a matrix.
    pub fn transposed(&self) -> Self {
        let (height, width) = (self.height(), self.width());
        let values = (0..height * width).map(|at| self.values[at % height * width + at / height]).collect();
        Self { shape: vec![width, height], values }
    }

    /// Stored by dropping bits, not by rounding.
    pub fn truncated(&self, dtype: Float) -> Self {
        self.map(&|value| dtype.truncate(value))
    }

    /// With the columns after the last whole block left at zero.
    pub fn without_tail(&self, block: usize) -> Self {
        self.rows(&|row| [whole_blocks(row, block), &vec![0.0; row.len() % block]].concat())
    }

    /// With the rows after the last whole block left at zero.
    pub fn without_last_rows(&self, block: usize) -> Self {
        let written = self.row_count() / block * block;
        self.by_row(&|index, row| if index < written { row.to_vec() } else { vec![0.0; row.len()] })
    }

    /// As read by a kernel that takes each row to start at a multiple of `alignment`.
    pub fn with_padded_stride(&self, alignment: usize) -> Self {
        let stride = self.width().next_multiple_of(alignment);
        self.by_row(&|index, row| {
            (0..row.len()).map(|column| self.values[(index * stride + column) % self.values.len()]).collect()
        })
    }
}

pub fn map(values: &[f32], function: &dyn Fn(f32) -> f32) -> Vec<f32> {
    values.iter().map(|&value| function(value)).collect()
}

pub fn zip(a: &[f32], b: &[f32], function: &dyn Fn(f32, f32) -> f32) -> Vec<f32> {
    a.iter().zip(b).map(|(&a, &b)| function(a, b)).collect()
}

pub fn whole_blocks(values: &[f32], block: usize) -> &[f32] {
    &values[..values.len() / block * block]
}

/// Filled up to a whole block, as by a masked load.
pub fn padded(values: &[f32], block: usize, filler: f32) -> Vec<f32> {
    let mut values = values.to_vec();
    values.resize(values.len().next_multiple_of(block), filler);
    values
}
