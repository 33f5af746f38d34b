//! e^A of one real matrix: a Taylor polynomial of B = A/2^s, squared s times.
//!
//! 1. The polynomial is Paterson and Stockmeyer's, in B to B⁴. As many of those powers as the goal needs, the sum
//!    of their terms, and the squarings are in twice the precision. The rest is plain, and shrinks as s grows.
//! 2. The squarings carry X = e^B − D, where D is diagonal. D starts as I, and drops each 1 once that entry of e^B
//!    falls below ½. So no small entry is ever added to a 1, and scaling too far loses nothing.
//! 3. An estimate of the error runs along. If it misses the goal, the next attempt is as much more precise.

use bytemuck::{cast_slice, cast_slice_mut};

use super::embedding::Embedding;
use super::estimate::{Arithmetic, INVERSE_FACTORIALS, Plan, Powers};
use super::product::Shape;
use crate::lanes::{Float, Mask, Register};
use crate::math::two_to;
use crate::math::wide::Wide;

#[derive(Clone, Copy)]
pub enum Goal {
    /// This relative error in the 1-norm.
    Within(f64),
    /// One plain attempt.
    WorkingPrecision,
}

/// Eleven matrices and two rows.
pub fn scratch_registers(shape: Shape) -> usize {
    shape.rows.saturating_mul(11).saturating_add(2).saturating_mul(shape.columns)
}

pub struct Solver<'a, V> {
    shape: Shape,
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

/// The 1-norms of X and of X + D.
struct Norms {
    x: f64,
    whole: f64,
    is_carrying: bool,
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
    pub fn new(shape: Shape, embedding: &'a Embedding, mut scratch: &'a mut [V]) -> Self {
        let mut take = |length| scratch.split_off_mut(..length).expect("the scratch has `scratch_registers`");
        let (b, carried, column_sums) = (take(shape.length()), take(shape.columns), take(shape.columns));
        let mut pair = || Wide { hi: take(shape.length()), lo: take(shape.length()) };
        Self {
            shape,
            embedding,
            b,
            higher: [pair(), pair(), pair()],
            x: pair(),
            next: pair(),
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
    pub fn solve(&mut self, goal: Goal, exponent: f64) -> Option<(&[V::Lane], f64)> {
        let (squarings, norm) = self.scale_input()?;
        let unit = two_to(-1 - V::FRACTION_BITS as i32);
        let limit = if let Goal::Within(limit) = goal { limit } else { 0.0 };
        let has_spare_bits = limit > two_to(16) * unit;
        let is_wide = !V::IS_F32 && limit > 0.0 && (!has_spare_bits || squarings > 5);
        let mut arithmetic = Arithmetic { unit, product: unit * self.shape.roundings(), is_wide };
        // The squarings double an error, and are guessed to add two bits more each. Without them ‖e^B‖ ≈ 1 + ‖B‖.
        let mut allowance = limit * half_to(2 * squarings + if has_spare_bits { 6 } else { 1 });
        let mut if_unscaled = if has_spare_bits { allowance } else { limit * (1.0 + norm) };

        for attempt in 0.. {
            let allowed = |halvings| match squarings + halvings {
                0 => if_unscaled,
                all => allowance * half_to(all),
            };
            let powers = self.powers(norm, arithmetic, allowed(0));
            let plan = powers.plan(arithmetic, allowed);
            self.polynomial(&plan, powers.wide, arithmetic.is_wide);
            self.exponent = exponent;
            let (error, whole) = self.square(squarings + plan.halvings, plan.error, arithmetic);
            self.add_carried(arithmetic.is_wide);
            if V::IS_F32 || limit == 0.0 || arithmetic.is_wide && plan.is_best {
                break;
            }
            let stride = self.shape.columns * V::WIDTH;
            let result: &[V::Lane] = cast_slice(self.x.hi);
            let size = if self.embedding.is_derivative() { self.embedding.norm(result, stride) } else { whole };
            if error <= limit * size && size < f64::INFINITY {
                break;
            }
            let gain = limit * size / error / 8.0;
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

    /// Forms B² = B·B, B³ = B²·B and B⁴ = B²·B²: plainly from the first whose term's error fits the allowance.
    #[inline(always)]
    fn powers(&mut self, first_norm: f64, arithmetic: Arithmetic, allowance: f64) -> Powers {
        let mut powers = Powers { norms: [first_norm, 0.0, 0.0, 0.0], errors: [0.0; 4], wide: 1 };
        let (b, shape) = (Wide { hi: &*self.b, lo: &*self.b }, self.shape);
        for (index, [left, right]) in (1..).zip([[0, 0], [1, 0], [1, 1]]) {
            let (earlier, later) = self.higher.split_at_mut(index - 1);
            let (square, out) = (earlier.first().map_or(b, Wide::shared), later[0].borrowed());
            let Powers { norms, errors, .. } = powers;
            let error = arithmetic.product * norms[left] * norms[right];
            let fits = error * INVERSE_FACTORIALS[index + 1] <= 0.8 * allowance && allowance > 0.0;
            if arithmetic.is_wide && powers.wide == index && !fits {
                powers.wide += 1;
                match index {
                    1 => shape.wide::<V, false, false>(b, b, out),
                    2 => shape.wide::<V, true, false>(square, b, out),
                    _ => shape.wide::<V, true, true>(square, square, out),
                }
            } else {
                powers.errors[index] = error + errors[left] * norms[right] + norms[left] * errors[right];
                out.hi.fill(V::splat(0.0));
                shape.accumulate(square.hi, if right == 0 { b.hi } else { square.hi }, out.hi);
            }
            powers.norms[index] = norm(shape, later[0].hi, self.column_sums);
        }
        powers
    }

    /// X = e^(B/2^halvings) − I, by Horner's rule in B⁴. The halvings go into the coefficients.
    #[inline(always)]
    fn polynomial(&mut self, plan: &Plan, wide_powers: usize, is_wide: bool) {
        let length = self.shape.length();
        let coefficient = |k: usize| INVERSE_FACTORIALS[k] * half_to(k as u32 * plan.halvings);
        let [square, cube, fourth] = self.higher.each_ref().map(Wide::shared);
        let powers = [&self.b[..length], &square.hi[..length], &cube.hi[..length], &fourth.hi[..length]];
        for block in (0..plan.degree / 4).rev() {
            std::mem::swap(&mut self.x, &mut self.next);
            // The largest terms are added last, and the wide ones after all the plain ones.
            let is_added_later = |index: usize| block == 0 && index < wide_powers;
            let weights =
                [0, 1, 2, 3].map(|index| if is_added_later(index) { 0.0 } else { coefficient(4 * block + index + 1) });
            for (place, sum) in self.x.hi[..length].iter_mut().enumerate() {
                *sum = powers[3][place] * V::splat(weights[3]);
                for index in (0..3).rev() {
                    *sum = powers[index][place].mul_add(V::splat(weights[index]), *sum);
                }
            }
            if 4 * (block + 1) < plan.degree {
                self.shape.accumulate(fourth.hi, self.next.hi, self.x.hi);
            }
        }

        let (x, first) = (self.x.borrowed(), V::splat(coefficient(1)));
        if !is_wide {
            for (sum, &b) in x.hi.iter_mut().zip(powers[0]) {
                *sum = b.mul_add(first, *sum);
            }
            return;
        }
        // 1/6 and 1/24 have the digits of 1/3, whose low part is 2^-54 of its high part.
        let third = Wide::<V>::splat(1.0, two_to(-54));
        for place in 0..length {
            let mut sum = Wide::sum(powers[0][place] * first, x.hi[place]);
            for (index, power) in (1..wide_powers).zip([square, cube, fourth]) {
                let weight = V::splat(coefficient(index + 1));
                let weight = Wide { hi: weight, lo: if index == 1 { V::splat(0.0) } else { weight * third.lo } };
                let term = Wide { hi: power.hi[place], lo: power.lo[place] } * weight;
                let Wide { hi, lo } = Wide::sum(sum.hi, term.hi);
                sum = Wide { hi, lo: lo + (sum.lo + term.lo) };
            }
            Wide { hi: x.hi[place], lo: x.lo[place] } = Wide::sum(sum.hi, sum.lo);
        }
    }

    /// Squares X + D so many times. Returns the error that `error` grows to, and the norm of the result.
    #[inline(always)]
    fn square(&mut self, times: u32, mut error: f64, arithmetic: Arithmetic) -> (f64, f64) {
        let Arithmetic { unit, product, is_wide } = arithmetic;
        let rounding = (product + 2.0 * unit) * if is_wide { 8.0 * unit } else { 1.0 };
        for (index, one) in cast_slice_mut::<V, V::Lane>(self.carried).iter_mut().enumerate() {
            *one = Float::splat(f64::from(index < self.embedding.size()));
        }
        for left in (0..=times).rev() {
            if left == 2 && self.exponent.abs() > 32.0 {
                error *= self.absorb_exponent(is_wide);
            }
            let norms = self.measure(is_wide);
            if left == 0 {
                return (error, norms.whole);
            }
            error =
                2.0 * norms.whole * error + rounding * norms.x * (norms.x + if norms.is_carrying { 2.0 } else { 0.0 });
            let is_extreme = !(two_to(-400)..two_to(500)).contains(&norms.x);
            self.square_once(norms.x, is_extreme, is_wide);
            std::mem::swap(&mut self.x, &mut self.next);
            if is_extreme && is_same(self.x.hi, self.next.hi) && (!is_wide || is_same(self.x.lo, self.next.lo)) {
                return (error, norms.whole);
            }
        }
        unreachable!("the last turn returns")
    }

    /// Multiplies by the fourth root of 2^exponent, which it returns. So a huge incoming gradient can meet an e^A
    /// that would underflow, and a tiny one an e^A that would overflow.
    #[inline(always)]
    fn absorb_exponent(&mut self, is_wide: bool) -> f64 {
        self.add_carried(is_wide);
        self.carried.fill(V::splat(0.0));
        let quarter = (self.exponent as i32 / 4).clamp(1 - V::BIAS as i32, V::BIAS as i32);
        self.exponent -= f64::from(4 * quarter);
        scale(self.x.hi, two_to(quarter));
        scale(self.x.lo, two_to(quarter));
        two_to(quarter)
    }

    /// Moves the ones from D to X where they no longer dominate, and takes the norms.
    #[inline(always)]
    fn measure(&mut self, is_wide: bool) -> Norms {
        let mut norms = Norms { x: norm(self.shape, self.x.hi, self.column_sums), whole: 0.0, is_carrying: false };
        let (sums, carried): (&[V::Lane], &mut [V::Lane]) =
            (cast_slice(self.column_sums), cast_slice_mut(self.carried));
        for index in 0..self.shape.rows {
            let place = index * (self.shape.columns * V::WIDTH + 1);
            let (entry, one): (f64, f64) = (cast_slice::<V, V::Lane>(self.x.hi)[place].into(), carried[index].into());
            norms.whole = norms.whole.max(sums[index].into() - entry.abs() + (entry + one).abs());
            if one == 1.0 && entry < -0.5 {
                carried[index] = Float::splat(0.0);
                add_one(self.x.borrowed(), place, is_wide);
            }
            norms.is_carrying |= one == 1.0;
        }
        Norms { whole: if norms.x.is_finite() { norms.whole } else { f64::NAN }, ..norms }
    }

    /// The next X is X² + D·X + X·D.
    #[inline(always)]
    fn square_once(&mut self, norm: f64, is_extreme: bool, is_wide: bool) {
        let (shape, columns) = (self.shape, self.shape.columns);
        let (carried, by_row): (&[V], &[V::Lane]) = (self.carried, cast_slice(self.carried));
        // A plain result, which is also all that can be had for an entry that overflows.
        if !is_wide || is_extreme {
            let plain = if is_wide { &mut *self.higher[0].hi } else { &mut *self.next.hi };
            for (row, (plain, x)) in plain.chunks_exact_mut(columns).zip(self.x.hi.chunks_exact(columns)).enumerate() {
                for column in 0..columns {
                    let weight = carried[column] + V::splat(by_row[row].into());
                    plain[column] = V::select(weight.is_zero(), weight, weight * x[column]);
                }
            }
            if norm.is_finite() {
                shape.accumulate(self.x.hi, self.x.hi, plain);
            } else {
                shape.accumulate_guarded(self.x.hi, plain);
            }
        }
        if !is_wide {
            return;
        }

        // Near the ends of the range, a scaled copy keeps the low parts from vanishing and the offsets finite.
        let lift = if norm < 1.0 { two_to(300) } else { 0.25 };
        let [plain, lifted, _] = &mut self.higher;
        if is_extreme {
            for place in 0..shape.length() {
                let (is_finite, zero) = (self.x.hi[place].is_finite(), V::splat(0.0));
                lifted.hi[place] = V::select(is_finite, self.x.hi[place] * V::splat(lift), zero);
                lifted.lo[place] = V::select(is_finite, self.x.lo[place] * V::splat(lift), zero);
            }
        }
        let (x, lift) = if is_extreme { (lifted.shared(), lift) } else { (self.x.shared(), 1.0) };
        shape.wide::<V, true, true>(x, x, self.next.borrowed());
        for (row, &one) in by_row[..shape.rows].iter().enumerate() {
            for (place, &other) in (row * columns..).zip(&carried[..columns]) {
                let weight = (other + V::splat(one.into())) * V::splat(lift);
                let mut sum = Wide { hi: self.next.hi[place], lo: self.next.lo[place] }
                    + Wide { hi: x.hi[place] * weight, lo: x.lo[place] * weight };
                if is_extreme {
                    let (back, plain) = (V::splat(1.0 / (lift * lift)), plain.hi[place]);
                    let is_finite = plain.is_finite() & (sum.hi * back).is_finite();
                    sum = Wide {
                        hi: V::select(is_finite, sum.hi * back, plain),
                        lo: V::select(is_finite, sum.lo * back, V::splat(0.0)),
                    };
                }
                Wide { hi: self.next.hi[place], lo: self.next.lo[place] } = sum;
            }
        }
    }

    #[inline(always)]
    fn add_carried(&mut self, is_wide: bool) {
        for (index, &one) in cast_slice::<V, V::Lane>(self.carried)[..self.shape.rows].iter().enumerate() {
            if one.into() == 1.0 {
                add_one(self.x.borrowed(), index * (self.shape.columns * V::WIDTH + 1), is_wide);
            }
        }
    }
}

#[inline(always)]
fn add_one<V: Register>(x: Wide<&mut [V]>, place: usize, is_wide: bool) {
    let (hi, lo): (&mut [V::Lane], &mut [V::Lane]) = (cast_slice_mut(x.hi), cast_slice_mut(x.lo));
    if is_wide && hi[place].into().is_finite() {
        Wide { hi: hi[place], lo: lo[place] } = Wide { hi: hi[place], lo: lo[place] } + Wide::splat(1.0, 0.0);
    } else {
        hi[place] = hi[place] + Float::splat(1.0);
    }
}

#[inline(always)]
fn is_same<V: Register>(first: &[V], second: &[V]) -> bool {
    for (&a, &b) in first.iter().zip(second) {
        if (!(a.eq(b) | (a.is_nan() & b.is_nan()))).any() {
            return false;
        }
    }
    true
}
