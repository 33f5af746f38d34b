//! e^A of one real matrix: a Taylor polynomial of B = A/2^s, squared s times.
//!
//! 1. The polynomial is Paterson and Stockmeyer's, in B to B⁴. As many of those powers as the goal needs, the sum
//!    of their terms, and the squarings are in twice the precision. The rest is plain, and shrinks as s grows.
//! 2. The squarings carry X = e^B − D, where D is diagonal. D starts as I, and drops each 1 once that entry of e^B
//!    falls below ½. So no small entry is ever added to a 1, and scaling too far loses nothing.
//! 3. An estimate of the error runs along. If it misses the goal, the next attempt is as much more precise.
//! 4. If even the most precise attempt misses it, another with other roundings must agree, or [`fourfold`] takes over.

pub mod fourfold;
mod squaring;
mod taylor;

use bytemuck::{cast_slice, cast_slice_mut};
use fourfold::Witness;
use squaring::Squared;

use super::embedding::Embedding;
use super::estimate::Arithmetic;
use super::product::Shape;
use crate::lanes::Register;
use crate::math::two_to;
use crate::math::wide::Wide;

#[derive(Clone, Copy)]
pub enum Goal {
    /// This relative error in the 1-norm.
    Within(f64),
    /// One plain attempt.
    WorkingPrecision,
}

/// Two rows and six matrices, and five more for low parts.
pub fn scratch_registers(shape: Shape) -> usize {
    shape.rows.saturating_mul(if shape.can_be_wide() { 11 } else { 6 }).saturating_add(2).saturating_mul(shape.columns)
}

pub struct Solver<'a, V> {
    shape: Shape,
    goal: Goal,
    embedding: &'a Embedding,
    b: &'a mut [V],
    /// B², B³ and B⁴.
    higher: [Wide<&'a mut [V]>; 3],
    x: Wide<&'a mut [V]>,
    /// Where the next X is formed.
    next: Wide<&'a mut [V]>,
    /// The diagonal of D.
    carried: &'a mut [V],
    column_sums: &'a mut [V],
    /// The power of two that the result is still to be multiplied by.
    exponent: f64,
}

impl<V> Wide<&mut [V]> {
    #[inline(always)]
    fn shared(&self) -> Wide<&[V]> {
        Wide { hi: self.hi, lo: self.lo }
    }

    #[inline(always)]
    fn borrowed(&mut self) -> Wide<&mut [V]> {
        Wide { hi: self.hi, lo: self.lo }
    }
}

#[inline(always)]
fn take<'a, V>(scratch: &mut &'a mut [V], length: usize) -> &'a mut [V] {
    let taken;
    (taken, *scratch) = std::mem::take(scratch).split_at_mut(length);
    taken
}

#[inline(always)]
fn pair<'a, V>(scratch: &mut &'a mut [V], shape: Shape) -> Wide<&'a mut [V]> {
    Wide { hi: take(scratch, shape.length()), lo: take(scratch, if shape.can_be_wide() { shape.length() } else { 0 }) }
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
fn norm<V: Register>(shape: Shape, matrix: &[V], sums: &mut [V]) -> f64 {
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

impl<'a, V: Register> Solver<'a, V> {
    #[inline(always)]
    pub fn new(shape: Shape, goal: Goal, embedding: &'a Embedding, mut scratch: &'a mut [V]) -> Self {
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

    /// e^A·2^exponent, as a matrix and what is left of the exponent. None if A has a NaN or an infinity.
    #[inline(always)]
    pub fn solve(&mut self, exponent: f64) -> Option<(&[V::Lane], f64)> {
        let (squarings, norm) = self.scale_input()?;
        let unit = two_to(-1 - V::FRACTION_BITS as i32);
        let limit = if let Goal::Within(limit) = self.goal { limit } else { 0.0 };
        let has_spare_bits = limit > two_to(16) * unit;
        let is_wide = !V::IS_F32 && limit > 0.0 && (!has_spare_bits || squarings > 5);
        let mut arithmetic = Arithmetic { unit, product: unit * self.shape.roundings(), is_wide, is_normwise: false };
        // The squarings double an error, and are guessed to add two bits more each. Without them ‖e^B‖ ≈ 1 + ‖B‖.
        let mut allowance = limit * half_to(2 * squarings + if has_spare_bits { 6 } else { 1 });
        let mut if_unscaled = if has_spare_bits { allowance } else { limit * (1.0 + norm) };
        let mut witness: Option<Witness<V>> = None;

        for attempt in 0.. {
            let allowed = |halvings| match squarings + halvings {
                0 => if_unscaled,
                all => allowance * half_to(all),
            };
            arithmetic.is_normwise = allowed(0) > two_to(-80);
            let powers = self.powers(norm, arithmetic, allowed(0));
            let mut plan = powers.plan(arithmetic, allowed);
            if let Some(witness) = &witness {
                plan.halvings = plan.halvings.max(witness.halvings + 1);
            }
            self.polynomial(&plan, powers.wide, arithmetic.is_wide);
            if witness.is_some() {
                self.disturb();
            }
            self.exponent = exponent;
            let squared = self.square(squarings + plan.halvings, plan.error, arithmetic);
            self.add_carried(arithmetic.is_wide);
            if V::IS_F32 || limit == 0.0 {
                break;
            }
            let stride = self.shape.columns * V::WIDTH;
            let result: &[V::Lane] = cast_slice(self.x.hi);
            let size = if self.embedding.is_derivative() { self.embedding.norm(result, stride) } else { squared.norm };
            if squared.error <= limit * size && squared.norm > 0.0 && size < f64::INFINITY {
                break;
            }
            if let Some(witness) = &witness {
                if !self.confirms(witness, &squared, limit * size) {
                    self.exponent = exponent + self.solve_fourfold(squarings);
                }
                break;
            }
            if arithmetic.is_wide && plan.is_best {
                if squarings > fourfold::MAX_SQUARINGS {
                    break;
                }
                witness = Some(self.witness(plan.halvings, &squared));
            }
            let gain = limit * size / squared.error / 8.0;
            let before = plan.error / half_to(squarings + plan.halvings);
            allowance = if attempt == 0 && gain < 1.0 && gain > 0.0 { before * gain } else { 0.0 };
            (if_unscaled, arithmetic.is_wide) = (allowance, true);
        }
        Some((cast_slice(self.x.hi), self.exponent))
    }

    /// Scales A to a norm below 8. Returns the halvings and that norm.
    #[inline(always)]
    fn scale_input(&mut self) -> Option<(u32, f64)> {
        let mut halvings = 0;
        loop {
            let norm = norm(self.shape, self.b, self.column_sums);
            if norm < 8.0 {
                return Some((halvings, norm));
            }
            // A norm that only overflowed is finite after the first step.
            if halvings > 0 && !norm.is_finite() {
                return None;
            }
            let step = ((norm.to_bits() >> 52) as u32 - 1025).min(100);
            scale(self.b, half_to(step));
            halvings += step;
        }
    }
}
