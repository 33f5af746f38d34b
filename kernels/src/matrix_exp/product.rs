//! Products of square matrices, in plain and in twice the precision. Each entry is summed in one fixed order.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::lanes::Register;
use crate::math::wide::Wide;

/// Rows in a tile.
const TILE: usize = 4;
/// A plain sum restarts after this many terms. Equal terms all round the same way, so longer runs would drift.
const RUN: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Tiles,
    Gemm { parallel: bool },
}

/// A row-major matrix, padded with zeros to whole tiles and registers.
#[derive(Clone, Copy)]
pub struct Shape {
    pub rows: usize,
    /// Registers in a row.
    pub columns: usize,
    /// For an embedded complex matrix, the rows from which the others follow.
    half: Option<usize>,
    route: Route,
}

/// What a product adds up.
trait Term {
    fn add<V: Register>(a: V, b: V, sum: V) -> V;
}

struct Plain;
struct Magnitudes;
/// A zero factor cancels even an infinity.
struct Guarded;

impl Term for Plain {
    #[inline(always)]
    fn add<V: Register>(a: V, b: V, sum: V) -> V {
        a.mul_add(b, sum)
    }
}

impl Term for Magnitudes {
    #[inline(always)]
    fn add<V: Register>(a: V, b: V, sum: V) -> V {
        a.abs().mul_add(b.abs(), sum)
    }
}

impl Term for Guarded {
    #[inline(always)]
    fn add<V: Register>(a: V, b: V, sum: V) -> V {
        V::select(a.is_zero() | b.is_zero(), sum, a.mul_add(b, sum))
    }
}

impl Shape {
    #[inline(always)]
    pub fn new(size: usize, lanes: usize, is_complex: bool, route: Route) -> Self {
        Self {
            rows: size.next_multiple_of(TILE),
            columns: size.div_ceil(lanes),
            half: is_complex.then_some(size / 2),
            route,
        }
    }

    /// Registers in the matrix.
    #[inline(always)]
    pub fn length(self) -> usize {
        self.rows * self.columns
    }

    /// How many roundings of ‖a‖·‖b‖ a plain product is taken to err by. The worst case is four times as much; sums
    /// of equal terms, the worst that occur, come near this.
    #[inline(always)]
    pub fn roundings(self) -> f64 {
        1.0 + (self.rows.min(RUN) + self.rows / RUN) as f64 / 4.0
    }

    #[inline(always)]
    fn computed_rows(self) -> usize {
        self.half.map_or(self.rows, |half| half.next_multiple_of(TILE))
    }

    /// `out += a·b`.
    #[inline(always)]
    pub fn accumulate<V: Register>(self, a: &[V], b: &[V], out: &mut [V]) {
        if let Route::Gemm { parallel } = self.route {
            let computed = cast_slice_mut(&mut out[..self.computed_rows() * self.columns]);
            super::gemm::accumulate::<V>(cast_slice(a), cast_slice(b), computed, self.columns * V::WIDTH, parallel);
        } else {
            self.tiles::<V, Plain>(a, b, out);
        }
        self.mirror(out);
    }

    /// `out += a·a`, where a zero times an infinity or NaN is zero.
    #[inline(always)]
    pub fn accumulate_guarded<V: Register>(self, a: &[V], out: &mut [V]) {
        self.tiles::<V, Guarded>(a, a, out);
        self.mirror(out);
    }

    #[inline(always)]
    fn tiles<V: Register, T: Term>(self, a: &[V], b: &[V], out: &mut [V]) {
        for first in (0..self.computed_rows()).step_by(TILE) {
            let (a, out) = (self.rows_from(a, first), &mut out[first * self.columns..][..TILE * self.columns]);
            for pair in 0..self.columns / 2 {
                self.tile::<V, T, 2>(a, b, out, 2 * pair);
            }
            if self.columns % 2 == 1 {
                self.tile::<V, T, 1>(a, b, out, self.columns - 1);
            }
        }
    }

    #[inline(always)]
    fn rows_from<V: Register>(self, matrix: &[V], first: usize) -> [&[V::Lane]; TILE] {
        let mut rows: [&[V::Lane]; TILE] = [&[]; TILE];
        for (offset, row) in rows.iter_mut().enumerate() {
            *row = &cast_slice(&matrix[(first + offset) * self.columns..])[..self.rows];
        }
        rows
    }

    #[inline(always)]
    fn tile<V: Register, T: Term, const WIDE: usize>(
        self,
        a: [&[V::Lane]; TILE],
        b: &[V],
        out: &mut [V],
        column: usize,
    ) {
        for start in (0..self.rows).step_by(RUN) {
            let mut sums = [[V::splat(0.0); WIDE]; TILE];
            for k in start..self.rows.min(start + RUN) {
                let b = &b[k * self.columns + column..][..WIDE];
                for (sums, a) in sums.iter_mut().zip(a) {
                    for (sum, &b) in sums.iter_mut().zip(b) {
                        *sum = T::add(V::splat(a[k].into()), b, *sum);
                    }
                }
            }
            for (row, sums) in sums.into_iter().enumerate() {
                for (slot, sum) in out[row * self.columns + column..][..WIDE].iter_mut().zip(sums) {
                    *slot = *slot + sum;
                }
            }
        }
    }

    /// `out = a·b` to about 2^-100 of each entry's own terms. A low part is read only if its flag is set.
    ///
    /// Each sum starts from three times the sum of its terms' magnitudes. That keeps every partial sum within a
    /// factor of two of the next, so their difference is exact, and one FMA recovers the rounding error.
    #[inline(always)]
    pub fn wide<V: Register, const A_LOW: bool, const B_LOW: bool>(
        self,
        a: Wide<&[V]>,
        b: Wide<&[V]>,
        out: Wide<&mut [V]>,
    ) {
        out.hi.fill(V::splat(0.0));
        self.tiles::<V, Magnitudes>(a.hi, b.hi, out.hi);
        for first in (0..self.computed_rows()).step_by(TILE) {
            let (a_hi, a_lo) = (self.rows_from(a.hi, first), self.rows_from(a.lo, first));
            for column in 0..self.columns {
                let place = |row: usize| (first + row) * self.columns + column;
                let mut sums = [Wide::<V>::splat(0.0, 0.0); TILE];
                for (row, sum) in sums.iter_mut().enumerate() {
                    sum.hi = out.hi[place(row)] * V::splat(3.0);
                }
                for k in 0..self.rows {
                    let (b_hi, b_lo) = (b.hi[k * self.columns + column], b.lo[k * self.columns + column]);
                    for (row, sum) in sums.iter_mut().enumerate() {
                        let factor = V::splat(a_hi[row][k].into());
                        let next = factor.mul_add(b_hi, sum.hi);
                        let mut rest = factor.mul_add(b_hi, sum.hi - next);
                        if A_LOW {
                            rest = V::splat(a_lo[row][k].into()).mul_add(b_hi, rest);
                        }
                        if B_LOW {
                            rest = factor.mul_add(b_lo, rest);
                        }
                        *sum = Wide { hi: next, lo: sum.lo + rest };
                    }
                }
                for (row, sum) in sums.into_iter().enumerate() {
                    // The first term is a multiple of the second's last place, so their order does not matter.
                    let sum = Wide::ordered_sum(sum.hi - out.hi[place(row)] * V::splat(3.0), sum.lo);
                    (out.hi[place(row)], out.lo[place(row)]) = (sum.hi, sum.lo);
                }
            }
        }
        self.mirror(out.hi);
        self.mirror(out.lo);
    }

    /// Completes [[re, im], [−im, re]] from its upper half.
    #[inline(always)]
    fn mirror<V: Register>(self, matrix: &mut [V]) {
        let Some(half) = self.half else { return };
        let stride = self.columns * V::WIDTH;
        let (upper, lower) = cast_slice_mut::<V, V::Lane>(matrix).split_at_mut(half * stride);
        for (upper, lower) in upper.chunks_exact(stride).zip(lower.chunks_exact_mut(stride)) {
            lower[..half].iter_mut().zip(&upper[half..]).for_each(|(slot, &im)| *slot = -im);
            lower[half..2 * half].copy_from_slice(&upper[..half]);
        }
    }
}
