//! The orders in which scales are stored.

use std::fmt;
use std::str::FromStr;

use super::grid::Grid;
use crate::error::{Error, Result};

/// Swizzled scales lie in tiles of so many rows and columns.
const TILE: [usize; 2] = [128, 4];

/// Where each block's scale is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ScaleLayout {
    /// In the shape of the tensor, with one scale in place of each block.
    Plain,
    /// Plain, with the last two axes exchanged.
    Transposed,
    /// As a matrix with a row for each row of blocks, padded to multiples of 128 rows and 4 columns.
    Padded,
    /// That matrix in the tiles that the tensor cores of NVIDIA's Blackwell read.
    Swizzled,
}

impl ScaleLayout {
    /// Every layout.
    pub const ALL: [Self; 4] = [Self::Plain, Self::Transposed, Self::Padded, Self::Swizzled];

    /// The name that it parses from.
    pub fn name(self) -> &'static str {
        ["plain", "transposed", "padded", "swizzled"][self as usize]
    }

    /// The shape in which the lab writes them.
    pub(crate) fn shape(self, grid: &Grid) -> Vec<usize> {
        let [rows, columns] = padded(grid);
        match (self, &grid.scale_shape[..]) {
            (Self::Padded, _) => vec![rows, columns],
            (Self::Swizzled, _) => vec![rows * columns],
            (Self::Transposed, &[ref outer @ .., rows, columns]) => [outer, &[columns, rows]].concat(),
            (_, plain) => plain.into(),
        }
    }

    /// How many are stored, with any padding.
    pub(crate) fn count(self, grid: &Grid) -> usize {
        self.shape(grid).iter().product()
    }

    /// Where each block's scale is.
    pub(crate) fn places(self, grid: &Grid) -> impl Iterator<Item = usize> {
        let width = padded(grid)[1];
        (0..grid.blocks()).map(move |block| match (self, &grid.scale_shape[..]) {
            (Self::Padded, _) => grid.cell(block)[0] * width + grid.cell(block)[1],
            (Self::Swizzled, _) => {
                let [row, column] = grid.cell(block);
                (row / 128 * (width / 4) + column / 4) * 512 + row % 32 * 16 + row % 128 / 32 * 4 + column % 4
            }
            (Self::Transposed, &[.., rows, columns]) => {
                let within = block % (rows * columns);
                block - within + within % columns * rows + within / columns
            }
            _ => block,
        })
    }

    /// Whether scales of this shape can be in this layout.
    pub(crate) fn takes(self, grid: &Grid, shape: &[usize]) -> bool {
        let own = self.shape(grid);
        let long_axes = |shape: &[usize]| shape.iter().copied().filter(|&size| size != 1).collect::<Vec<_>>();
        // Libraries drop axes of size 1, or join the outer axes, or give no shape at all.
        let is_regrouped = shape.len() != own.len()
            && (shape.len() == 1 || long_axes(shape) == long_axes(&own) || shape.last() == own.last());
        shape.iter().product::<usize>() == self.count(grid) && (self == Self::Swizzled || shape == own || is_regrouped)
    }

    /// The layouts that the shape alone suggests. There are several if it does not tell.
    pub(crate) fn suggested_by(grid: &Grid, shape: &[usize]) -> Vec<Self> {
        let takes = |layout: &Self| layout.takes(grid, shape);
        if shape.len() > 1 && takes(&Self::Plain) {
            return vec![Self::Plain];
        }
        if shape == Self::Transposed.shape(grid) && shape != grid.scale_shape {
            // torchao gives swizzled scales four times the columns.
            let is_also_swizzled = takes(&Self::Swizzled) && shape.last() == Some(&(4 * padded(grid)[1]));
            return if is_also_swizzled { vec![Self::Swizzled, Self::Transposed] } else { Vec::new() };
        }
        let mut layouts: Vec<Self> = [Self::Plain, Self::Swizzled].into_iter().filter(takes).collect();
        layouts.extend(Some(Self::Padded).filter(|layout| shape == layout.shape(grid)));
        layouts
    }
}

fn padded(grid: &Grid) -> [usize; 2] {
    [0, 1].map(|way| grid.scale_matrix()[way].next_multiple_of(TILE[way]))
}

impl fmt::Display for ScaleLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for ScaleLayout {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|layout| layout.name().eq_ignore_ascii_case(text.trim()));
        found.ok_or_else(|| Error::unknown("scale layout", text, Self::ALL.into_iter().map(Self::name)))
    }
}
