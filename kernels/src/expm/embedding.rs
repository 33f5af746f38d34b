//! Complex numbers and derivatives, as one larger real matrix.
//!
//! exp [[A, G], [0, A]] has the derivative at A in the direction G as its upper right block, and nesting that gives
//! higher derivatives (Higham and Relton, 2014). A complex matrix M then becomes [[re M, im M], [−im M, re M]].

use smallvec::SmallVec;

use crate::lanes::Float;
use crate::math::{decompose, times_power_of_two};

pub struct Embedding {
    /// The n of the n×n operands.
    pub order: usize,
    pub is_complex: bool,
    /// For A and each direction, whether it stands for its conjugate transpose.
    pub adjoint: SmallVec<[bool; 4]>,
}

impl Embedding {
    fn blocks(&self) -> usize {
        1 << (self.adjoint.len() - 1)
    }

    fn parts(&self) -> usize {
        1 + usize::from(self.is_complex)
    }

    pub fn is_derivative(&self) -> bool {
        self.adjoint.len() > 1
    }

    /// The rows of the real matrix.
    pub fn size(&self) -> usize {
        self.order * self.blocks() * self.parts()
    }

    /// Whether the result is exactly zero: a direction is zero, and no operand has a NaN or an infinity.
    #[inline(never)]
    pub fn vanishes<'a>(&self, operand: impl Fn(usize) -> &'a [f64] + Copy) -> bool {
        let operands = || (0..self.adjoint.len()).map(operand);
        operands().skip(1).any(|direction| direction.iter().all(|&entry| entry == 0.0))
            && operands().flatten().all(|entry| entry.is_finite())
    }

    /// Writes the non-zero blocks into `matrix`. The directions are scaled to a norm near 1, so that their size
    /// affects neither the scaling nor the precision. Returns the power of two that undoes it.
    #[inline(always)]
    pub fn write<'a, T: Float>(&self, operand: impl Fn(usize) -> &'a [f64], matrix: &mut [T], stride: usize) -> f64 {
        if self.is_derivative() || self.is_complex {
            return (0..self.adjoint.len()).map(|index| self.write_blocks(index, operand(index), matrix, stride)).sum();
        }
        let copy = |(row, values): (&mut [T], &[f64])| {
            row.iter_mut().zip(values).for_each(|(slot, &value)| *slot = T::splat(value));
        };
        if self.order == stride {
            copy((matrix, &operand(0)[..stride * stride]));
        } else {
            matrix.chunks_exact_mut(stride).zip(operand(0).chunks_exact(self.order)).for_each(copy);
        }
        0.0
    }

    fn write_blocks<T: Float>(&self, index: usize, values: &[f64], matrix: &mut [T], stride: usize) -> f64 {
        let exponent = if index == 0 { 0.0 } else { self.exponent_of_norm(values) };
        let write = |place: usize, value| matrix[place] = T::splat(times_power_of_two(value, -exponent));
        self.for_each_place(index, values, stride, write);
        exponent
    }

    /// Gives `write` each place of the real matrix that operand `index` fills, with its value.
    pub fn for_each_place(&self, index: usize, values: &[f64], stride: usize, mut write: impl FnMut(usize, f64)) {
        let (order, parts, half) = (self.order, self.parts(), self.order * self.blocks());
        // Direction i lies in the blocks whose column is their row with bit i − 1 set.
        let bit = (1 << index) / 2;
        for (place, element) in values.chunks_exact(parts).enumerate() {
            let (i, j, sign) = match self.adjoint[index] {
                true => (place % order, place / order, -1.0),
                false => (place / order, place % order, 1.0),
            };
            let (re, im) = (element[0], sign * element[parts - 1]);
            for block in (0..self.blocks()).filter(|block| block & bit == 0) {
                let at = (block * order + i) * stride + (block | bit) * order + j;
                write(at, re);
                if self.is_complex {
                    write(at + half, im);
                    write(at + half * stride, -im);
                    write(at + half * stride + half, re);
                }
            }
        }
    }

    /// About log2 of the mean column sum, without overflow. It is even, so that the last squaring can take its root.
    fn exponent_of_norm(&self, values: &[f64]) -> f64 {
        let largest = values.iter().fold(0.0, |largest, value| value.abs().max(largest));
        if largest == 0.0 || largest.is_infinite() {
            return 0.0;
        }
        let of_row = |row: &[f64]| row.iter().map(|value| value.abs() / largest).sum::<f64>();
        // Row by row, an order that a device can follow too.
        let sum: f64 = values.chunks_exact(self.order * self.parts()).map(of_row).sum();
        2.0 * ((decompose(largest).1 + decompose(sum / self.order as f64).1 + 1.0) / 2.0).floor()
    }

    /// The wanted block's entry at (i, j), or its imaginary part.
    #[inline(always)]
    fn place(&self, [i, j, part]: [usize; 3], stride: usize) -> usize {
        i * stride + ((1 + part) * self.blocks() - 1) * self.order + j
    }

    /// The places of the wanted block, in the order of the result's parts.
    pub fn wanted(&self, stride: usize) -> impl Iterator<Item = usize> {
        let (order, parts) = (self.order, self.parts());
        (0..order * order * parts)
            .map(move |index| self.place([index / parts / order, index / parts % order, index % parts], stride))
    }

    /// Whether A has no zero off its diagonal, so that each entry of the result has a part in every other.
    #[inline(never)]
    pub fn is_dense<T: Copy + Into<f64>>(&self, matrix: &[T], stride: usize) -> bool {
        let half = self.order * self.blocks();
        let is_set =
            |i: usize, j: usize| (0..self.parts()).any(|part| matrix[i * stride + j + part * half].into() != 0.0);
        (0..self.order).all(|i| (0..self.order).all(|j| i == j || is_set(i, j)))
    }

    /// The 1-norm of the wanted block.
    pub fn norm<T: Copy + Into<f64>>(&self, matrix: &[T], stride: usize) -> f64 {
        let entry = |i, j| (0..self.parts()).map(move |part| matrix[self.place([i, j, part], stride)].into().abs());
        (0..self.order).map(|j| (0..self.order).flat_map(|i| entry(i, j)).sum()).fold(0.0, f64::max)
    }

    /// Copies out the wanted block, times 2^exponent.
    #[inline(always)]
    pub fn read<T: Copy + Into<f64>>(&self, matrix: &[T], stride: usize, exponent: f64, result: &mut [f64]) {
        // Only a real matrix that is all of the embedding can fill the rows.
        if self.order == stride && exponent == 0.0 {
            return result[..stride * stride].iter_mut().zip(matrix).for_each(|(slot, &value)| {
                *slot = value.into();
            });
        }
        for (i, row) in result.chunks_exact_mut(self.order * self.parts()).enumerate() {
            let re = &matrix[self.place([i, 0, 0], stride)..];
            if self.is_complex {
                let im = &matrix[self.place([i, 0, 1], stride)..];
                let parts = row.as_chunks_mut().0.iter_mut().zip(re.iter().zip(im));
                parts.for_each(|(slot, (&re, &im))| *slot = [re.into(), im.into()]);
            } else {
                row.iter_mut().zip(re).for_each(|(slot, &value)| *slot = value.into());
            }
        }
        if exponent != 0.0 {
            result.iter_mut().for_each(|value| *value = times_power_of_two(*value, exponent));
        }
    }
}
