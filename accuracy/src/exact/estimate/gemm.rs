//! A matrix product in f64 that also notes how large its partial sums grow.
//!
//! It adds the terms of even index first and then those of odd index. The partial sums thus show both a sum whose
//! halves cancel and one whose signs alternate, which grows in a kernel that sums in lanes.

use pulp::{Arch, Simd, WithSimd};

/// The rows and the columns of a tile of the result.
pub const TILE_ROWS: usize = 6;
const TILE_COLUMNS: usize = 16;
/// Terms between two looks at the partial sums.
pub const STRETCH: usize = 32;

/// One term of each line of a group. A load that straddled two cache lines would take twice as long.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Terms<const N: usize>([f64; N]);

/// Lines of numbers in groups of `N`, with the terms in the order of their addition. A line is a row of the left
/// factor, or a column of the right one.
pub struct Packed<const N: usize> {
    terms: Vec<Terms<N>>,
    depth: usize,
}

pub type Rows = Packed<TILE_ROWS>;
pub type Columns = Packed<TILE_COLUMNS>;

impl<const N: usize> Packed<N> {
    /// From lines of length `depth` that lie one after another.
    pub fn new(lines: &[f64], depth: usize) -> Self {
        let mut terms = vec![Terms([0.0; N]); (lines.len() / depth).div_ceil(N) * depth];
        for (group, lines) in terms.chunks_exact_mut(depth).zip(lines.chunks(N * depth)) {
            let (even, odd) = group.split_at_mut(depth.div_ceil(2));
            for (place, line) in lines.chunks_exact(depth).enumerate().take(N) {
                let (pairs, last) = line.as_chunks::<2>();
                for ((even, odd), pair) in even.iter_mut().zip(odd.iter_mut()).zip(pairs) {
                    (even.0[place], odd.0[place]) = (pair[0], pair[1]);
                }
                last.iter().for_each(|&term| even[depth / 2].0[place] = term);
            }
        }
        Self { terms, depth }
    }
}

/// A product with whole tiles, so with some spare rows and columns.
pub struct Sums {
    pub sums: Vec<f64>,
    /// The largest size that each sum was seen to have, if that was asked for.
    pub peaks: Vec<f64>,
    /// The distance between rows.
    pub stride: usize,
}

pub fn multiply(rows: &Rows, columns: &Columns, notes_peaks: bool) -> Sums {
    let stride = columns.terms.len() / columns.depth * TILE_COLUMNS;
    let count = rows.terms.len() / rows.depth * TILE_ROWS * stride;
    let mut result = Sums { sums: vec![0.0; count], peaks: vec![0.0; if notes_peaks { count } else { 0 }], stride };
    Arch::new().dispatch(Multiplication { rows, columns, result: &mut result });
    result
}

struct Multiplication<'a> {
    rows: &'a Rows,
    columns: &'a Columns,
    result: &'a mut Sums,
}

impl WithSimd for Multiplication<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { rows, columns, result: Sums { sums, peaks, stride } } = self;
        let (depth, stride, lanes) = (rows.depth, *stride, S::F64_LANES);
        let stretch = if peaks.is_empty() { depth } else { STRETCH };
        // pulp's own absolute value is not inlined, and would be a call in the inner loop.
        let all_but_sign = simd.splat_f64s(f64::from_bits(u64::MAX >> 1));
        for (across, panel) in columns.terms.chunks_exact(depth).enumerate() {
            for (down, group) in rows.terms.chunks_exact(depth).enumerate() {
                // Two vectors of each row at a time, which leaves registers for the factors on any processor.
                for first in (0..TILE_COLUMNS).step_by(2 * lanes) {
                    let corner = down * TILE_ROWS * stride + across * TILE_COLUMNS + first;
                    let mut tile = [[simd.splat_f64s(0.0); 2]; TILE_ROWS];
                    for (group, panel) in group.chunks(stretch).zip(panel.chunks(stretch)) {
                        for (Terms(left), Terms(right)) in group.iter().zip(panel) {
                            let right = S::as_simd_f64s(&right[first..][..2 * lanes]).0;
                            for row in 0..TILE_ROWS {
                                for half in 0..2 {
                                    tile[row][half] =
                                        simd.mul_add_e_f64s(simd.splat_f64s(left[row]), right[half], tile[row][half]);
                                }
                            }
                        }
                        if !peaks.is_empty() {
                            for (row, partial) in tile.iter().enumerate() {
                                let peaks = S::as_mut_simd_f64s(&mut peaks[corner + row * stride..][..2 * lanes]).0;
                                for half in 0..2 {
                                    peaks[half] =
                                        simd.max_f64s(peaks[half], simd.and_f64s(partial[half], all_but_sign));
                                }
                            }
                        }
                    }
                    for (row, finished) in tile.iter().enumerate() {
                        let sums = S::as_mut_simd_f64s(&mut sums[corner + row * stride..][..2 * lanes]).0;
                        (sums[0], sums[1]) = (finished[0], finished[1]);
                    }
                }
            }
        }
    }
}
