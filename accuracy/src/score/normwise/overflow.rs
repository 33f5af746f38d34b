//! Which entries of e^A, or of its derivative, an overflow reaches.
//!
//! Entry (i, j) of e^A is a sum over the paths from i to j along the entries of A that are not zero. So entry (k, l) has
//! a part in it only if paths lead from i to k and from l to j. The derivative along G is the upper right block of the
//! exponential of [[A, G], [0, A]], to which the same applies.

use rug::Float;

use crate::exact::matrix_exp::Parts;

pub struct Paths {
    order: usize,
    /// The order of the block matrix, and for each of its places whether a path leads from the row to the column.
    size: usize,
    leads: Vec<bool>,
}

/// The exponent of each entry's larger part, or none for a zero.
pub fn exponents(parts: &Parts) -> Vec<Option<i32>> {
    (0..parts[0].len()).map(|place| parts.iter().map(|part| part[place].get_exp()).max().flatten()).collect()
}

impl Paths {
    pub fn new(a: &Parts, direction: Option<&Parts>, order: usize) -> Self {
        let size = order << usize::from(direction.is_some());
        let blocks = Self { order, size, leads: Vec::new() }
            .in_blocks(&exponents(a), &direction.map(exponents).unwrap_or_default());
        let mut leads: Vec<bool> =
            (0..size * size).map(|place| place % (size + 1) == 0 || blocks[place].is_some()).collect();
        for through in 0..size {
            let onward = leads[through * size..][..size].to_vec();
            for row in leads.chunks_mut(size).filter(|row| row[through]) {
                row.iter_mut().zip(&onward).for_each(|(leads, onward)| *leads |= onward);
            }
        }
        Self { order, size, leads }
    }

    fn in_blocks(&self, diagonal: &[Option<i32>], corner: &[Option<i32>]) -> Vec<Option<i32>> {
        let (order, size) = (self.order, self.size);
        let entry = |place: usize| {
            let (row, column) = (place / size, place % size);
            let block = [diagonal, corner].get((column / order).checked_sub(row / order)?).copied()?;
            block[row % order * order + column % order]
        };
        (0..size * size).map(entry).collect()
    }

    /// For each entry of the result, the largest of the given exponents that reaches it. Those are of entries of e^A, and
    /// of the result.
    pub fn largest_reaching(&self, of_plain: &[Option<i32>], of_result: &[Option<i32>]) -> Vec<Option<i32>> {
        let (order, size) = (self.order, self.size);
        let sources = self.in_blocks(if size == order { of_result } else { of_plain }, of_result);
        let row = |i: usize| {
            let from_row = |l: usize| {
                (0..size).filter(|k| self.leads[i * size + k]).map(|k| sources[k * size + l]).max().flatten()
            };
            let from_row: Vec<_> = (0..size).map(from_row).collect();
            (size - order..size)
                .map(move |j| (0..size).filter(|l| self.leads[l * size + j]).map(|l| from_row[l]).max().flatten())
        };
        (0..order).flat_map(row).collect()
    }
}

/// The matrix with zeros in the places that are marked.
pub fn without(parts: &Parts, is_marked: impl Fn(usize) -> bool) -> Parts {
    let entry = |(place, value): (usize, &Float)| if is_marked(place) { Float::new(53) } else { value.clone() };
    parts.iter().map(|part| part.iter().enumerate().map(entry).collect()).collect()
}
