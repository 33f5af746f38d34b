//! Large products in twice the precision, from plain ones.
//!
//! Each factor is cut into slices so short that `gemm` multiplies them exactly (Ozaki and others, 2012). Only the products
//! with what is left are rounded. One, two or three slices take 3, 6 or 10 products, and each gains about 22 bits.

use super::gemm;
use crate::dtype::two_to;
use crate::math::double_word::DoubleWord;

#[derive(Clone, Copy)]
pub struct Split {
    /// Entries in a row.
    pub stride: usize,
    pub slices: usize,
    /// The error of a plain product, to the product of its factors' norms.
    pub rounding: f64,
    pub parallel: bool,
}

/// A matrix with any low parts, and for each of its rows or columns the number that rounds to the first slice.
struct Factor<'a> {
    matrix: DoubleWord<&'a [f64]>,
    shifters: Vec<f64>,
    is_by_rows: bool,
}

impl Split {
    /// The bits of a slice.
    fn width(self) -> i32 {
        (53 - self.stride.next_power_of_two().ilog2() as i32) / 2
    }

    fn factor(self, matrix: DoubleWord<&[f64]>, is_by_rows: bool) -> Factor<'_> {
        // The floor keeps every shifter normal.
        let mut largest = vec![two_to(-900); self.stride];
        for (i, row) in matrix.hi.chunks_exact(self.stride).enumerate() {
            match is_by_rows {
                true => largest[i] = row.iter().fold(largest[i], |most, entry| most.max(entry.abs())),
                false => largest.iter_mut().zip(row).for_each(|(most, entry)| *most = most.max(entry.abs())),
            }
        }
        let shifter = |most: f64| f64::from_bits(most.to_bits() >> 52 << 52) * 1.5 * two_to(53 - self.width());
        Factor { matrix, shifters: largest.into_iter().map(shifter).collect(), is_by_rows }
    }

    /// Writes the slice after the first `skipped`, or with `is_rest` all that follows those. Returns its 1-norm.
    fn cut(self, factor: &Factor, skipped: usize, is_rest: bool, part: &mut [f64]) -> f64 {
        let (stride, step) = (self.stride, two_to(-self.width()));
        let [mut sums, mut lows, mut shifters] = [0; 3].map(|_| vec![0.0; stride]);
        for (i, (part, row)) in part.chunks_exact_mut(stride).zip(factor.matrix.hi.chunks_exact(stride)).enumerate() {
            part.copy_from_slice(row);
            match factor.matrix.lo {
                [] => lows.fill(0.0),
                all => lows.copy_from_slice(&all[i * stride..][..stride]),
            }
            match factor.is_by_rows {
                true => shifters.fill(factor.shifters[i]),
                false => shifters.copy_from_slice(&factor.shifters),
            }
            for _ in 0..skipped {
                for ((high, low), shifter) in part.iter_mut().zip(&mut lows).zip(&mut shifters) {
                    DoubleWord { hi: *high, lo: *low } = DoubleWord::sum(*high - ((*high + *shifter) - *shifter), *low);
                    *shifter *= step;
                }
            }
            for ((entry, sum), shifter) in part.iter_mut().zip(&mut sums).zip(&shifters) {
                *entry = if is_rest { *entry } else { (*entry + shifter) - shifter };
                *sum += entry.abs();
            }
        }
        sums.into_iter().fold(0.0, f64::max)
    }

    /// `out = a·b`, where `out` may lack the last rows, and a factor its low parts. Returns the norm of the error.
    #[inline(never)]
    pub fn product(self, [a, b]: [DoubleWord<&[f64]>; 2], out: DoubleWord<&mut [f64]>) -> f64 {
        let (a, b) = (self.factor(a, true), self.factor(b, false));
        let [mut left, mut right] = [0; 2].map(|_| vec![0.0; a.matrix.hi.len()]);
        let (mut term, mut error) = (vec![0.0; out.hi.len()], 0.0);
        out.hi.fill(0.0);
        out.lo.fill(0.0);
        // The smallest first.
        for i in (0..=self.slices).rev() {
            let left_norm = self.cut(&a, i, i == self.slices, &mut left);
            for j in (0..=self.slices - i).rev().filter(|_| left_norm != 0.0) {
                let is_rounded = i + j == self.slices;
                let right_norm = self.cut(&b, j, is_rounded, &mut right);
                if right_norm == 0.0 {
                    continue;
                }
                gemm::accumulate(&left, &right, &mut term, self.stride, self.parallel);
                for ((high, low), term) in out.hi.iter_mut().zip(&mut *out.lo).zip(&mut term) {
                    let sum = DoubleWord::sum(*high, std::mem::take(term));
                    DoubleWord { hi: *high, lo: *low } = DoubleWord::sum(sum.hi, sum.lo + *low);
                }
                error += left_norm * right_norm * if is_rounded { self.rounding } else { two_to(-104) };
            }
        }
        error
    }
}
