//! The powers of B, and X = e^B − I from them.

use super::{Solver, half_to, norm};
use crate::expm::estimate::{Arithmetic, INVERSE_FACTORIALS, Plan, Powers};
use crate::expm::tuning::{LOW_PART_OF_A_THIRD, MAX_SMALL_ROWS, PLAIN_POWER_SHARE, SMALL_PLAIN_POWER_SHARE};
use crate::lanes::Register;
use crate::math::double_word::DoubleWord;

impl<V: Register, const ROWS: usize> Solver<'_, V, ROWS> {
    /// Forms B² = B·B, B³ = B²·B and B⁴ = B²·B²: plainly from the first whose term's error fits the allowance.
    #[inline(always)]
    pub(super) fn powers(&mut self, first_norm: f64, arithmetic: Arithmetic, allowance: f64) -> Powers {
        let mut powers = Powers { norms: [first_norm, 0.0, 0.0, 0.0], errors: [0.0; 4], double_words: 1 };
        self.power::<1>(&mut powers, arithmetic, allowance);
        self.power::<2>(&mut powers, arithmetic, allowance);
        self.power::<3>(&mut powers, arithmetic, allowance);
        powers
    }

    /// Forms B^(INDEX + 1).
    #[inline(always)]
    fn power<const INDEX: usize>(&mut self, powers: &mut Powers, arithmetic: Arithmetic, allowance: f64) {
        let (b, shape) = (DoubleWord { hi: &*self.b, lo: &*self.b }, self.shape);
        let [square, cube, fourth] = &mut self.higher;
        let (factors, mut out) = match INDEX {
            1 => ([b, b], square.borrowed()),
            2 => ([square.shared(), b], cube.borrowed()),
            _ => ([square.shared(), square.shared()], fourth.borrowed()),
        };
        let (left, right, Powers { norms, errors, .. }) = (INDEX / 2, INDEX / 3, *powers);
        let reach = norms[left] * norms[right];
        let share = if shape.rows <= MAX_SMALL_ROWS { SMALL_PLAIN_POWER_SHARE } else { PLAIN_POWER_SHARE };
        let fits = arithmetic.product * reach * INVERSE_FACTORIALS[INDEX + 1] < share * allowance;
        let own = if const { !V::IS_F32 } && arithmetic.is_double_word && powers.double_words == INDEX && !fits {
            powers.double_words += 1;
            let reach = arithmetic.is_normwise.then_some(reach);
            match const { INDEX } {
                1 => shape.double_word_product::<V, false, false>(factors, reach, arithmetic, out.borrowed()),
                2 => shape.double_word_product::<V, true, false>(factors, reach, arithmetic, out.borrowed()),
                _ => shape.double_word_product::<V, true, true>(factors, reach, arithmetic, out.borrowed()),
            }
        } else {
            out.hi.fill(V::splat(0.0));
            shape.accumulate(factors[0].hi, factors[1].hi, out.hi);
            arithmetic.product * reach
        };
        powers.errors[INDEX] = own + errors[left] * norms[right] + norms[left] * errors[right];
        powers.norms[INDEX] = norm(shape, out.hi, self.column_sums);
    }

    /// X = e^(B/2^halvings) − I, by Horner's rule in B⁴. The halvings go into the coefficients.
    #[inline(always)]
    pub(super) fn polynomial(&mut self, plan: &Plan, double_word_powers: usize, is_double_word: bool) {
        let length = self.shape.length();
        let shrinks = [1, 2, 3, 4].map(|k| half_to(k * plan.halvings));
        let coefficient = |k: usize| INVERSE_FACTORIALS[k] * shrinks[k - 1];
        let (square, cube, fourth) = (self.higher[0].shared(), self.higher[1].shared(), self.higher[2].shared());
        let powers = [&self.b[..length], &square.hi[..length], &cube.hi[..length], &fourth.hi[..length]];
        for block in (0..plan.degree / 4).rev() {
            std::mem::swap(&mut self.x, &mut self.next);
            // The largest terms are added last, and the double-word ones after all the plain ones.
            let (added_later, shrink) =
                (if block == 0 { double_word_powers } else { 0 }, half_to(4 * block as u32 * plan.halvings));
            let mut weights = [0.0; 4];
            for (index, inverse) in INVERSE_FACTORIALS[4 * block + 1..][..4].iter().enumerate() {
                weights[index] = if index < added_later { 0.0 } else { inverse * shrinks[index] * shrink };
            }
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
        if const { V::IS_F32 } || !is_double_word {
            for (sum, &b) in x.hi.iter_mut().zip(powers[0]) {
                *sum = b.mul_add(first, *sum);
            }
            return;
        }
        for (place, &b) in powers[0].iter().enumerate() {
            let mut sum = DoubleWord::sum(b * first, x.hi[place]);
            if double_word_powers > 1 {
                sum = add_term(sum, square, place, coefficient(2), 0.0);
            }
            if double_word_powers > 2 {
                sum = add_term(sum, cube, place, coefficient(3), LOW_PART_OF_A_THIRD);
            }
            if double_word_powers > 3 {
                sum = add_term(sum, fourth, place, coefficient(4), LOW_PART_OF_A_THIRD);
            }
            DoubleWord { hi: x.hi[place], lo: x.lo[place] } = DoubleWord::sum(sum.hi, sum.lo);
        }
    }
}

/// `sum + power[place] · weight · (1 + rest)`, not normalised.
#[inline(always)]
fn add_term<V: Register>(
    sum: DoubleWord<V>,
    power: DoubleWord<&[V]>,
    place: usize,
    weight: f64,
    rest: f64,
) -> DoubleWord<V> {
    let term = DoubleWord { hi: power.hi[place], lo: power.lo[place] } * DoubleWord::splat(weight, weight * rest);
    let DoubleWord { hi, lo } = DoubleWord::sum(sum.hi, term.hi);
    DoubleWord { hi, lo: lo + (sum.lo + term.lo) }
}
