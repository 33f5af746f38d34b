//! Cuts a loop into tiles, where it would otherwise take one element from each cache line of a transposed operand.

use std::ops::Range;

use super::path::Path;
use super::scratch::PANEL_BYTES;
use crate::lanes::LINE;

/// The loop's indices as a stack of matrices, in which some operand's columns are contiguous.
#[derive(Clone, Copy)]
pub struct Panels {
    /// Of each matrix.
    rows: usize,
    columns: usize,
    /// Of a whole tile.
    height: usize,
    width: usize,
    element_size: usize,
}

/// A rectangle within one matrix.
#[derive(Clone, Copy)]
pub struct Tile {
    /// The index of its first element.
    pub start: usize,
    pub rows: usize,
    pub columns: usize,
}

impl Panels {
    /// Those of the first operand that gains by them.
    pub fn of<'a>(mut paths: impl Iterator<Item = &'a Path>) -> Option<Self> {
        paths.find_map(|path| {
            let ([rows, columns], element_size) = (path.transposed_matrix()?, path.element_size);
            let side = LINE / element_size;
            let width = columns.min(PANEL_BYTES / LINE);
            // Short rows are taken by the dozen, but few enough to stay in the first-level cache.
            let height = side * (PANEL_BYTES / 4 / (width * LINE)).max(1);
            (rows.min(columns) >= side).then_some(Self { rows, columns, height, width, element_size })
        })
    }

    /// Whether a tile of this operand is a transposed matrix that fits in a panel.
    pub fn suits(self, path: &Path) -> bool {
        path.transposed_matrix() == Some([self.rows, self.columns]) && path.element_size <= self.element_size
    }

    /// The elements in one row of tiles. That is a whole number of rows.
    pub fn band(self) -> usize {
        self.height * self.columns
    }

    /// Covers indices that start and end between rows.
    pub fn tiles(self, indices: Range<usize>) -> impl Iterator<Item = Tile> {
        let (first, end) = (indices.start / self.columns, indices.end / self.columns);
        let height_at = move |row: usize| self.height.min(end - row).min(self.rows - row % self.rows);
        let bands = std::iter::successors(Some(first), move |&row| Some(row + height_at(row)));
        bands.take_while(move |&row| row < end).flat_map(move |row| {
            (0..self.columns).step_by(self.width).map(move |column| Tile {
                start: row * self.columns + column,
                rows: height_at(row),
                columns: self.width.min(self.columns - column),
            })
        })
    }

    /// The tile's runs of neighbouring indices, each with its place in the tile.
    pub fn runs(self, tile: Tile) -> impl Iterator<Item = (Range<usize>, usize)> {
        let (count, length) =
            if tile.columns == self.columns { (1, tile.rows * tile.columns) } else { (tile.rows, tile.columns) };
        (0..count).map(move |run| {
            let start = tile.start + run * self.columns;
            (start..start + length, run * length)
        })
    }
}
