//! Which elements of a tensor share a scale.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use crate::error::{Error, Result};

/// The most elements that are read at a time.
pub const SPAN: usize = 128;
/// A thread takes about so many elements at a time.
const BATCH: usize = 1 << 16;

/// The elements that share a scale. The last block of an axis is short if the axis is no multiple of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Block {
    /// All of them: `tensor`.
    Tensor,
    /// All along the axis: `row`.
    Row,
    /// So many neighbours along the axis: `32`.
    Run(usize),
    /// So many rows and columns of the last two axes: `128x128`.
    Tile(usize, usize),
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tensor => f.write_str("tensor"),
            Self::Row => f.write_str("row"),
            Self::Run(length) => write!(f, "{length}"),
            Self::Tile(rows, columns) => write!(f, "{rows}x{columns}"),
        }
    }
}

impl FromStr for Block {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let word = text.trim().to_ascii_lowercase();
        let sizes = word.trim_matches(['(', ')', '[', ']']).split_terminator([',', 'x', '×']);
        let sizes: Option<Vec<usize>> = sizes.map(|size| size.trim().parse().ok().filter(|&size| size > 0)).collect();
        match (word.as_str(), sizes.as_deref()) {
            ("tensor", _) => Ok(Self::Tensor),
            ("row", _) => Ok(Self::Row),
            (_, Some(&[length])) => Ok(Self::Run(length)),
            (_, Some(&[rows, columns])) => Ok(Self::Tile(rows, columns)),
            _ => {
                Err(Error::text(text, "a block", "write tensor, row, a length such as 128, or a tile such as 128x128"))
            }
        }
    }
}

/// Places in row-major order, with equal steps between them.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: usize,
    pub length: usize,
    pub stride: usize,
}

impl Span {
    pub fn places(self) -> impl Iterator<Item = usize> {
        (0..self.length).map(move |step| self.start + step * self.stride)
    }
}

/// The blocks of one shape, numbered in the row-major order of their scales.
///
/// Every tensor is taken as a stack of matrices, and every block as a rectangle in one of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    pub shape: Vec<usize>,
    pub scale_shape: Vec<usize>,
    /// The axis that blocks run along. For tiles it is the last.
    pub axis: usize,
    /// The rows and columns of a matrix, those of a whole block, and how many blocks a matrix has each way.
    matrix: [usize; 2],
    extents: [usize; 2],
    counts: [usize; 2],
}

impl Grid {
    pub fn new(shape: &[usize], block: Block, axis: isize) -> Result<Self> {
        let (rank, count) = (shape.len(), shape.iter().product::<usize>());
        if count == 0 {
            return Err(Error::NoInputs(format!("a tensor of shape {shape:?} has no elements")));
        }
        let found = if axis < 0 { rank.checked_add_signed(axis) } else { Some(axis as usize) };
        let axis = found.filter(|&axis| axis < rank).or((block == Block::Tensor).then_some(0)).ok_or_else(|| {
            Error::refused(format!("a tensor of shape {shape:?} has no axis {axis} for its blocks to run along"))
        })?;
        let mut scale_shape = shape.to_vec();
        let (matrix, extents) = match (block, shape) {
            (Block::Tensor, _) => {
                scale_shape.clear();
                ([1, count], [1, count])
            }
            (Block::Tile(down, across), &[.., rows, columns]) if axis == rank - 1 => {
                (scale_shape[rank - 2], scale_shape[axis]) = (rows.div_ceil(down), columns.div_ceil(across));
                ([rows, columns], [down, across])
            }
            (Block::Tile(..), _) => {
                let reason = format!("tiles lie in the last two axes, not along axis {axis} of shape {shape:?}");
                return Err(Error::refused(reason));
            }
            _ => {
                let length = if let Block::Run(length) = block { length } else { shape[axis] };
                scale_shape[axis] = shape[axis].div_ceil(length);
                match shape[axis + 1..].iter().product() {
                    1 => ([1, shape[axis]], [1, length]),
                    inner => ([shape[axis], inner], [length, 1]),
                }
            }
        };
        let counts = [0, 1].map(|way| matrix[way].div_ceil(extents[way]));
        Ok(Self { shape: shape.into(), scale_shape, axis, matrix, extents, counts })
    }

    pub fn blocks(&self) -> usize {
        self.scale_shape.iter().product()
    }

    /// Runs of blocks, as work for threads. They depend on the shape alone.
    pub fn batches(&self) -> Vec<Range<usize>> {
        let step = BATCH.div_ceil(self.size(0));
        (0..self.blocks()).step_by(step).map(|start| start..self.blocks().min(start + step)).collect()
    }

    /// The place of a block's first element, and its rows and columns.
    #[inline(always)]
    fn rectangle(&self, block: usize) -> (usize, [usize; 2]) {
        let (band, column) = (block / self.counts[1], block % self.counts[1] * self.extents[1]);
        let (matrix, row) = match self.counts[0] {
            1 => (band, 0),
            bands => (band / bands, band % bands * self.extents[0]),
        };
        let start = (matrix * self.matrix[0] + row) * self.matrix[1] + column;
        (start, [self.extents[0].min(self.matrix[0] - row), self.extents[1].min(self.matrix[1] - column)])
    }

    /// How many elements a block has.
    pub fn size(&self, block: usize) -> usize {
        self.rectangle(block).1.iter().product()
    }

    pub fn is_short(&self, block: usize) -> bool {
        self.rectangle(block).1 != self.extents
    }

    /// Visits the elements of a block, in spans of at most [`SPAN`].
    #[inline(always)]
    pub fn for_spans(&self, block: usize, mut visit: impl FnMut(Span)) {
        let (first, [rows, columns]) = self.rectangle(block);
        let (lines, length, stride) = if columns == 1 { (1, rows, self.matrix[1]) } else { (rows, columns, 1) };
        for line in 0..lines {
            let mut done = 0;
            while done < length {
                visit(Span {
                    start: first + line * self.matrix[1] + done * stride,
                    length: SPAN.min(length - done),
                    stride,
                });
                done += SPAN;
            }
        }
    }

    pub fn places(&self, block: usize) -> Vec<usize> {
        let mut places = Vec::with_capacity(self.size(block));
        self.for_spans(block, |span| places.extend(span.places()));
        places
    }

    /// The scales as a matrix whose rows run along the blocks' axis: its rows and its columns.
    pub fn scale_matrix(&self) -> [usize; 2] {
        let columns = self.scale_shape.get(self.axis).copied().unwrap_or(1);
        [self.blocks() / columns, columns]
    }

    /// A block's row and column in that matrix.
    pub fn cell(&self, block: usize) -> [usize; 2] {
        let (inner, columns) = (self.scale_shape.iter().skip(self.axis + 1).product::<usize>(), self.scale_matrix()[1]);
        [block / (inner * columns) * inner + block % inner, block / inner % columns]
    }
}
