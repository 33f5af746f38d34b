//! e^A of one real matrix: a Taylor polynomial of B = A/2^s, squared s times.
//!
//! 1. The polynomial is Paterson and Stockmeyer's, in B to B⁴. As many of those powers as the goal needs, the sum
//!    of their terms, and the squarings are in twice the precision. The rest is plain, and shrinks as s grows.
//! 2. The squarings carry X = e^B − D, where D is diagonal. D starts as I, and drops each 1 once that entry of e^B
//!    falls below ½. So no small entry is ever added to a 1, and scaling too far loses nothing.
//! 3. A bound on the error runs along. If it misses the goal, the next attempt is as much more precise.
//! 4. If even the most precise attempt misses it, and [`growth`] gives no better bound, the matrix is left unsettled.

mod growth;
mod sketch;
mod squaring;
mod taylor;

use bytemuck::{cast_slice, cast_slice_mut};

use super::embedding::Embedding;
use super::estimate::Arithmetic;
use super::product::{ANY_ROWS, Route, Shape};
use super::tuning::{
    LEAST_NORMWISE_ALLOWANCE, MARGIN_BITS, MAX_HALVINGS_AT_ONCE, MAX_PLAIN_SQUARINGS, RETRY_MARGIN,
    SCALED_NORM_EXPONENT, SPARE_MARGIN_BITS, SPARE_ROUNDINGS,
};
use crate::dtype::two_to;
use crate::lanes::Register;
use crate::math::double_word::DoubleWord;
use crate::math::times_power_of_two;

/// The least allowances for which a split product cuts its factors into one slice, and into two.
const LEAST_FOR_ONE_SLICE: f64 = two_to(-60);
const LEAST_FOR_TWO_SLICES: f64 = two_to(-80);

#[derive(Clone, Copy)]
pub enum Goal {
    /// This relative error in the 1-norm.
    Within(f64),
    /// One plain attempt.
    WorkingPrecision,
}

pub enum Solved<'a, T> {
    /// A matrix, and the power of two that it is still to be multiplied by.
    Scaled(&'a [T], f64),
    /// A has a NaN or an infinity.
    NotFinite,
    /// This arithmetic cannot vouch for the goal.
    Unsettled,
}

/// The matrices that a solver holds: B, three powers, X and the next X. All but B may have low parts.
pub const fn scratch_matrices(has_low_parts: bool) -> usize {
    if has_low_parts { 11 } else { 6 }
}

/// Those matrices, and two rows.
pub fn scratch_registers(shape: Shape) -> usize {
    shape.rows.saturating_mul(scratch_matrices(shape.has_low_parts())).saturating_add(2).saturating_mul(shape.columns)
}

pub struct Solver<'a, V, const ROWS: usize> {
    shape: Shape<ROWS>,
    goal: Goal,
    embedding: &'a Embedding,
    b: &'a mut [V],
    /// B², B³ and B⁴.
    higher: [DoubleWord<&'a mut [V]>; 3],
    x: DoubleWord<&'a mut [V]>,
    /// Where the next X is formed.
    next: DoubleWord<&'a mut [V]>,
    /// The diagonal of D.
    carried: &'a mut [V],
    column_sums: &'a mut [V],
    /// The power of two that the result is still to be multiplied by.
    exponent: f64,
}

impl<V> DoubleWord<&mut [V]> {
    #[inline(always)]
    fn shared(&self) -> DoubleWord<&[V]> {
        DoubleWord { hi: self.hi, lo: self.lo }
    }

    #[inline(always)]
    fn borrowed(&mut self) -> DoubleWord<&mut [V]> {
        DoubleWord { hi: self.hi, lo: self.lo }
    }
}

#[inline(always)]
fn take<'a, V>(scratch: &mut &'a mut [V], length: usize) -> &'a mut [V] {
    let taken;
    (taken, *scratch) = std::mem::take(scratch).split_at_mut(length);
    taken
}

#[inline(always)]
fn pair<'a, V, const ROWS: usize>(scratch: &mut &'a mut [V], shape: Shape<ROWS>) -> DoubleWord<&'a mut [V]> {
    DoubleWord {
        hi: take(scratch, shape.length()),
        lo: take(scratch, if shape.has_low_parts() { shape.length() } else { 0 }),
    }
}

/// 2^-exponent, or zero if that is not normal.
#[inline(always)]
fn half_to(exponent: u32) -> f64 {
    two_to(-(exponent.min(1023) as i32))
}

#[inline(always)]
fn scale<V: Register>(matrix: &mut [V], factor: f64) {
    for entry in matrix {
        *entry = *entry * V::splat(factor);
    }
}

/// The 1-norm, which leaves the column sums in `sums`. It is NaN if an entry is.
#[inline(always)]
fn norm<V: Register, const ROWS: usize>(shape: Shape<ROWS>, matrix: &[V], sums: &mut [V]) -> f64 {
    let sums = &mut sums[..shape.columns];
    sums.fill(V::splat(0.0));
    for row in matrix[..shape.length()].chunks_exact(shape.columns) {
        for (sum, &entry) in sums.iter_mut().zip(row) {
            *sum = *sum + entry.abs();
        }
    }
    // The bits of numbers without a sign are in their order, with NaN on top.
    f64::from_bits(cast_slice::<V, V::Lane>(sums).iter().fold(0, |most, &sum| most.max(sum.into().abs().to_bits())))
}

impl<'a, V: Register, const ROWS: usize> Solver<'a, V, ROWS> {
    #[inline(always)]
    pub fn new(shape: Shape<ROWS>, goal: Goal, embedding: &'a Embedding, mut scratch: &'a mut [V]) -> Self {
        let scratch = &mut scratch;
        let (b, carried, column_sums) =
            (take(scratch, shape.length()), take(scratch, shape.columns), take(scratch, shape.columns));
        Self {
            shape,
            goal,
            embedding,
            b,
            higher: [pair(scratch, shape), pair(scratch, shape), pair(scratch, shape)],
            x: pair(scratch, shape),
            next: pair(scratch, shape),
            carried,
            column_sums,
            exponent: 0.0,
        }
    }

    /// Where A goes. All but what was written there before is zero.
    #[inline(always)]
    pub fn input(&mut self) -> &mut [V::Lane] {
        cast_slice_mut(self.b)
    }

    /// e^A·2^exponent, for a dtype whose largest value is `max`.
    #[inline(always)]
    pub fn solve(&mut self, exponent: f64, max: f64) -> Solved<'_, V::Lane> {
        let Some((squarings, norm)) = self.scale_input() else { return Solved::NotFinite };
        let (unit, stride) = (two_to(-1 - V::FRACTION_BITS as i32), self.shape.columns * V::WIDTH);
        let limit = if let Goal::Within(limit) = self.goal { limit } else { 0.0 };
        let (is_checked, has_spare_bits) = (!V::IS_F32 && limit > 0.0, limit > SPARE_ROUNDINGS * unit);
        let is_tiled = matches!(self.shape.route, Route::Tiles);
        let is_double_word = is_checked
            && self.shape.has_low_parts()
            && (!has_spare_bits || squarings > MAX_PLAIN_SQUARINGS || !is_tiled);
        let needs_sketch = is_checked && !is_double_word && !has_spare_bits;
        if is_checked && !is_double_word && squarings > if has_spare_bits { MAX_PLAIN_SQUARINGS } else { 0 } {
            return Solved::Unsettled;
        }
        let product = unit * self.shape.roundings();
        let mut arithmetic = Arithmetic { unit, product, is_double_word, is_normwise: false, slices: 0 };
        // The squarings double an error, and are guessed to add two bits more each. Without them ‖e^B‖ ≈ 1 + ‖B‖.
        let mut allowance =
            limit * half_to(2 * squarings + if has_spare_bits { SPARE_MARGIN_BITS } else { MARGIN_BITS });
        let mut if_unscaled = if has_spare_bits { allowance } else { limit * (1.0 + norm) };

        for attempt in 0.. {
            let allowed = |halvings| match squarings + halvings {
                0 => if_unscaled,
                all => allowance * half_to(all),
            };
            arithmetic.is_normwise = allowed(0) > LEAST_NORMWISE_ALLOWANCE;
            arithmetic.slices =
                1 + usize::from(allowed(0) < LEAST_FOR_ONE_SLICE) + usize::from(allowed(0) < LEAST_FOR_TWO_SLICES);
            let mut powers = self.powers(norm, arithmetic, allowed(0));
            if const { ROWS == ANY_ROWS && !V::IS_F32 } && !is_tiled && needs_sketch {
                self.measure_errors(&mut powers, arithmetic);
            }
            let plan = powers.plan(arithmetic, allowed);
            if needs_sketch && plan.halvings > 0 {
                return Solved::Unsettled;
            }
            self.polynomial(&plan, powers.double_words, arithmetic.is_double_word);
            self.exponent = exponent;
            let squared = self.square(squarings + plan.halvings, plan.error, arithmetic);
            self.add_carried(arithmetic.is_double_word);
            if const { V::IS_F32 } || !is_checked {
                break;
            }
            let result: &[V::Lane] = cast_slice(self.x.hi);
            let size = if self.embedding.is_derivative() { self.embedding.norm(result, stride) } else { squared.norm };
            // Beside an overflow, the entries that it does not reach would be held to no bound worth the name.
            let is_past_max = max < if self.exponent == 0.0 { size } else { times_power_of_two(size, self.exponent) };
            if is_past_max && !self.embedding.is_dense::<V::Lane>(cast_slice(self.b), stride) {
                return Solved::Unsettled;
            }
            let is_within = |error: f64| error <= limit * size && size < f64::INFINITY;
            if is_within(squared.error) {
                break;
            }
            let is_last = arithmetic.is_double_word && plan.is_best || !self.shape.has_low_parts();
            // A device has only the first bound. Up to its last attempt, the host must decide as it does.
            if (is_last || !is_tiled) && is_within(squared.drift) {
                let b: &[V::Lane] = cast_slice(self.b);
                if is_within(squared.drift * growth::amplification(b, self.embedding.size(), stride, squarings)) {
                    break;
                }
            }
            if is_last {
                return Solved::Unsettled;
            }
            let gain = limit * size / squared.error / RETRY_MARGIN;
            let before = plan.error / half_to(squarings + plan.halvings);
            allowance = if attempt == 0 && gain < 1.0 && gain > 0.0 { before * gain } else { 0.0 };
            (if_unscaled, arithmetic.is_double_word) = (allowance, true);
        }
        Solved::Scaled(cast_slice(self.x.hi), self.exponent)
    }

    /// Scales A to a norm below 2^[`SCALED_NORM_EXPONENT`]. Returns the halvings and that norm.
    #[inline(always)]
    fn scale_input(&mut self) -> Option<(u32, f64)> {
        let mut halvings = 0;
        loop {
            let norm = norm(self.shape, self.b, self.column_sums);
            if norm < two_to(SCALED_NORM_EXPONENT as i32) {
                return Some((halvings, norm));
            }
            // A norm that only overflowed is finite after the first step.
            if halvings > 0 && !norm.is_finite() {
                return None;
            }
            let exponent = (norm.to_bits() >> 52) as u32 - 1023;
            let step = (exponent + 1 - SCALED_NORM_EXPONENT).min(MAX_HALVINGS_AT_ONCE);
            scale(self.b, half_to(step));
            halvings += step;
        }
    }
}
