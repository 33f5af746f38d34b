//! Measures the errors of B² and B³, where `gemm` has formed them.
//!
//! Its roundings add up for equal terms, and mostly cancel for any others. Allowing for the first would triple the cost of
//! every large matrix. So a few rows of random weights are multiplied by each power, and by B again and again, in twice the
//! precision (Freivalds, 1977). The mean square of a column of the difference estimates that of the error's column.

use bytemuck::cast_slice;

use super::Solver;
use crate::expm::estimate::{Arithmetic, Powers};
use crate::lanes::Register;
use crate::math::double_word::DoubleWord;

const WEIGHT_ROWS: usize = 4;
/// For the chance that a column's few samples are all small.
const MARGIN: f64 = 2.0;

/// [`WEIGHT_ROWS`] rows, one after the other.
type Rows<V> = DoubleWord<Vec<V>>;

impl<V: Register, const ROWS: usize> Solver<'_, V, ROWS> {
    #[inline(never)]
    pub(super) fn measure_errors(&self, powers: &mut Powers, arithmetic: Arithmetic) {
        let (length, stride) = (WEIGHT_ROWS * self.shape.columns, self.shape.columns * V::WIDTH);
        let mut weights = DoubleWord { hi: vec![V::zeroed(); length], lo: vec![V::zeroed(); length] };
        for (place, weight) in bytemuck::cast_slice_mut::<V, V::Lane>(&mut weights.hi).iter_mut().enumerate() {
            // They differ from matrix to matrix, and in size, so that no pattern of errors cancels in all rows.
            let mixed = (place as u64 ^ powers.norms[0].to_bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let mixed = (mixed ^ mixed >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let size = 0.5 + f64::from((mixed >> 32) as u16) / 65536.0;
            // The first row is positive, for errors that all go one way.
            *weight = crate::lanes::Float::splat(if place >= stride && mixed >> 63 == 1 { -size } else { size });
        }
        let mut exact = self.rows_times(&weights, self.b, powers.norms[0]);
        for index in 1..3 {
            exact = self.rows_times(&exact, self.b, powers.norms[0]);
            let computed = self.rows_times(&weights, self.higher[index - 1].hi, powers.norms[index]);
            let lanes: [&[V::Lane]; 4] =
                [&computed.hi, &exact.hi, &computed.lo, &exact.lo].map(|part| cast_slice(part));
            let square = |place: usize| {
                let [a, b, c, d]: [f64; 4] = lanes.map(|part| part[place].into());
                ((a - b) + (c - d)).powi(2)
            };
            let sum = |column: usize| (0..WEIGHT_ROWS).map(|row| square(row * stride + column)).sum::<f64>();
            let mean = (0..stride).map(sum).fold(0.0, f64::max) / WEIGHT_ROWS as f64;
            // Below this, the squares may have vanished.
            let measured = MARGIN * (mean.max(f64::MIN_POSITIVE) * self.shape.rows as f64).sqrt();
            powers.errors[index] = powers.errors[index].min(measured);
        }
        powers.errors[3] = (arithmetic.product * powers.norms[1] + 2.0 * powers.errors[1]) * powers.norms[1];
    }

    /// With the sums of [`Shape::double_word_product`](crate::expm::product::Shape::double_word_product). `norm` is the matrix's.
    #[inline(always)]
    fn rows_times(&self, rows: &Rows<V>, matrix: &[V], norm: f64) -> Rows<V> {
        V::out_of_line(
            #[inline(always)]
            || self.rows_times_inline(rows, matrix, norm),
        )
    }

    #[inline(always)]
    fn rows_times_inline(&self, rows: &Rows<V>, matrix: &[V], norm: f64) -> Rows<V> {
        let (columns, zero) = (self.shape.columns, V::splat(0.0));
        let (high, low): (&[V::Lane], &[V::Lane]) = (cast_slice(&rows.hi), cast_slice(&rows.lo));
        let start = V::splat(3.0 * norm * high.iter().fold(0.0, |most, &entry| entry.into().abs().max(most)));
        let mut sums = DoubleWord { hi: vec![start; rows.hi.len()], lo: vec![zero; rows.hi.len()] };
        for (band, entries) in matrix[..self.shape.length()].chunks_exact(4 * columns).enumerate() {
            for row in 0..WEIGHT_ROWS {
                let mut factors = [DoubleWord::<V>::splat(0.0, 0.0); 4];
                for (k, factor) in factors.iter_mut().enumerate() {
                    let place = row * columns * V::WIDTH + 4 * band + k;
                    *factor = DoubleWord::splat(high[place].into(), low[place].into());
                }
                let (highs, lows) =
                    (&mut sums.hi[row * columns..][..columns], &mut sums.lo[row * columns..][..columns]);
                for column in 0..columns {
                    let mut sum = DoubleWord { hi: highs[column], lo: lows[column] };
                    for (k, factor) in factors.iter().enumerate() {
                        let entry = entries[k * columns + column];
                        let next = factor.hi.mul_add(entry, sum.hi);
                        let rest = factor.lo.mul_add(entry, factor.hi.mul_add(entry, sum.hi - next));
                        sum = DoubleWord { hi: next, lo: sum.lo + rest };
                    }
                    (highs[column], lows[column]) = (sum.hi, sum.lo);
                }
            }
        }
        for (high, low) in sums.hi.iter_mut().zip(&mut sums.lo) {
            DoubleWord { hi: *high, lo: *low } = DoubleWord::sum(*high - start, *low);
        }
        sums
    }
}
