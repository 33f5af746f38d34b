//! The worst error in each cell of a coarse grid over the result.

use ulplab_reports::ErrorMap;

/// The most rows and columns of cells.
const MOST_CELLS: [usize; 2] = [32, 64];

#[derive(Clone, Default)]
pub struct Grid {
    /// The rows and columns of the result, taken as a matrix.
    size: [usize; 2],
    cells: [usize; 2],
    levels: Vec<u8>,
}

impl Grid {
    pub fn new(shape: &[usize]) -> Self {
        let columns = shape.iter().copied().rfind(|&size| size > 1).unwrap_or(1);
        let size = [shape.iter().product::<usize>() / columns, columns];
        let cells = [0, 1].map(|axis| size[axis].min(MOST_CELLS[axis]));
        Self { size, cells, levels: vec![0; cells[0] * cells[1]] }
    }

    /// Notes the error of the element at a row-major index, as a share of its reach.
    pub fn add(&mut self, index: usize, share: f64) {
        let place = [index / self.size[1], index % self.size[1]];
        let [row, column] = [0, 1].map(|axis| place[axis] * self.cells[axis] / self.size[axis]);
        let level = &mut self.levels[row * self.cells[1] + column];
        *level = ErrorMap::level(share).max(*level);
    }

    pub fn merge(&mut self, other: &Self) {
        self.levels.iter_mut().zip(&other.levels).for_each(|(own, &other)| *own = other.max(*own));
    }

    /// None if no element has an error.
    pub fn to_map(&self, draw: &str) -> Option<ErrorMap> {
        let digits = |row: &[u8]| row.iter().map(|level| char::from(b'0' + level)).collect();
        self.levels.iter().any(|&level| level > 0).then(|| ErrorMap {
            draw: draw.into(),
            size: self.size,
            levels: self.levels.chunks(self.cells[1]).map(digits).collect(),
        })
    }
}
