//! The product of two matrices of balls.
//!
//! The centres are cut into planes of digits so short that `gemm` multiplies and sums them without a rounding (Ozaki and
//! others, 2012). An entry that is too small beside its row and column for those is summed term by term.

use num_bigint::{BigInt, BigUint};

use super::ball::Ball;
use super::magnitude::Magnitude;
use super::square::Square;
use crate::expm::gemm;

/// Below this size, every entry is summed term by term.
const LEAST_FOR_PLANES: usize = 12;
/// The planes hold up to so many bits more than the precision, for entries below the largest of their row.
const SPARE_BITS: u64 = 64;

impl Square<Ball> {
    pub fn times(&self, other: &Self, precision: u64) -> Self {
        let (own, others) = (self.map(Ball::size), other.map(Ball::size));
        // Counting a rounding in every factor tells how many digits each entry deserves.
        let of_right = own.times(&other.map(|entry| entry.radius + entry.size().shifted(-i128::from(precision))));
        let of_left = self.map(|entry| entry.radius).times(&other.map(Ball::reach));
        let radii = self.by_entries(|i, j| *of_right.at(i, j) + *of_left.at(i, j));
        drop((of_left, of_right));

        let (rows, columns) = (own.row_ceilings(), others.column_ceilings());
        // With so many bits, the planes add a small share to the radius.
        let margin = i128::from((self.size as u64 * precision).ilog2()) + 2;
        let needed = |i: usize, j: usize| {
            let bits = (rows[i] + columns[j] - radii.at(i, j).ceiling() + margin).max(1);
            let is_possible = self.size >= LEAST_FOR_PLANES && !radii.at(i, j).is_zero();
            u64::try_from(bits).ok().filter(|&bits| is_possible && bits <= precision + SPARE_BITS)
        };
        let wanted: Vec<u64> = self.by_entries(needed).entries.into_iter().flatten().collect();
        // A sparse product is quicker term by term.
        let bits = wanted.iter().max().filter(|_| wanted.len() > 4 * self.size);
        let levels = bits.map(|&bits| Levels::of_product([self, other], [&rows, &columns], bits));
        self.by_entries(|i, j| match levels.as_ref().filter(|_| needed(i, j).is_some()) {
            Some(levels) => levels.entry(i, j, rows[i] + columns[j], *radii.at(i, j)).rounded(precision),
            None if radii.at(i, j).is_zero() => Ball::ZERO,
            None => Ball::dot(self.row(i).iter().zip(other.column(j)), *radii.at(i, j), precision),
        })
    }
}

/// Level l is the exact sum of the products of planes k and l − k.
struct Levels {
    size: usize,
    /// The bits of one digit.
    width: u32,
    sums: Vec<Vec<f64>>,
}

/// The centres in units of 2^ceiling, as `count` matrices of signed digits, the most significant first.
fn planes(matrix: &Square<Ball>, ceiling: impl Fn(usize) -> i128, width: u32, count: usize) -> Vec<Vec<f64>> {
    let (mut planes, mut words) = (vec![vec![0.0; matrix.entries.len()]; count], Vec::new());
    for (place, entry) in matrix.entries.iter().enumerate().filter(|(_, entry)| entry.has_digits()) {
        words.clear();
        words.extend([0].into_iter().chain(entry.digits.iter_u32_digits()));
        let word = |index: usize| u64::from(words.get(index).copied().unwrap_or(0));
        // Counted from the word of zeros below the digits.
        let Ok(mut position) = usize::try_from(ceiling(place) - entry.exponent + 32) else { continue };
        let sign = if entry.is_negative() { -1.0 } else { 1.0 };
        for plane in &mut planes {
            let Some(lower) = position.checked_sub(width as usize) else { break };
            let digit = (word(lower / 32 + 1) << 32 | word(lower / 32)) >> (lower % 32) & ((1 << width) - 1);
            (plane[place], position) = (sign * f64::from(digit as u32), lower);
        }
    }
    planes
}

impl Levels {
    fn of_product([a, b]: [&Square<Ball>; 2], [rows, columns]: [&[i128]; 2], bits: u64) -> Self {
        let (size, count) = (a.size, |width: u32| bits.div_ceil(width.into()) as usize);
        let is_exact = |&width: &u32| (size * count(width)) as u128 <= 1 << (53 - 2 * width);
        let width = (1..=26).rfind(is_exact).unwrap_or(1);
        let left = planes(a, |place| rows[place / size], width, count(width));
        let right = planes(b, |place| columns[place % size], width, count(width));
        let is_used = |planes: &[Vec<f64>]| -> Vec<bool> {
            planes.iter().map(|plane| plane.iter().any(|&digit| digit != 0.0)).collect()
        };
        let (left_used, right_used) = (is_used(&left), is_used(&right));
        let level = |level: usize| {
            let mut sum = vec![0.0; size * size];
            for k in (0..=level).filter(|&k| left_used[k] && right_used[level - k]) {
                gemm::accumulate(&left[k], &right[level - k], &mut sum, size, a.parallel && size > gemm::PANEL);
            }
            sum
        };
        Self { size, width, sums: (0..count(width)).map(level).collect() }
    }

    /// The entry whose row and column have ceilings that add up to `ceiling`.
    fn entry(&self, i: usize, j: usize, ceiling: i128, radius: Magnitude) -> Ball {
        let (width, count) = (self.width as usize, self.sums.len());
        let (mut words, mut carry) = (vec![0_u32; width * count / 32 + 2], 0_i64);
        for (sums, position) in self.sums.iter().rev().zip((0..).step_by(width)) {
            carry += sums[i * self.size + j] as i64;
            let digit = ((carry & ((1 << width) - 1)) as u64) << (position % 32);
            words[position / 32] |= digit as u32;
            words[position / 32 + 1] |= (digit >> 32) as u32;
            carry >>= width;
        }
        let digits = (BigInt::from(carry) << (width * count)) + BigInt::from(BigUint::new(words));
        // Each plane of one factor lacks its product with the tail of the other, and so does the first one's tail.
        let kept = (width * count) as i128;
        let dropped = Magnitude::new((self.size * (count + 1)) as f64, ceiling - kept);
        Ball { digits, exponent: ceiling - kept - width as i128, radius: radius + dropped }
    }
}
