//! The powers of B, and X = e^B − I from them.

use super::{Solver, half_to, norm};
use crate::dtype::two_to;
use crate::expm::estimate::{Arithmetic, INVERSE_FACTORIALS, Plan, Powers};
use crate::lanes::Register;
use crate::math::wide::Wide;

impl<V: Register, const ROWS: usize> Solver<'_, V, ROWS> {
    /// Forms B² = B·B, B³ = B²·B and B⁴ = B²·B²: plainly from the first whose term's error fits the allowance.
    #[inline(always)]
    pub(super) fn powers(&mut self, first_norm: f64, arithmetic: Arithmetic, allowance: f64) -> Powers {
        let mut powers = Powers { norms: [first_norm, 0.0, 0.0, 0.0], errors: [0.0; 4], wide: 1 };
        self.power::<1>(&mut powers, arithmetic, allowance);
        self.power::<2>(&mut powers, arithmetic, allowance);
        self.power::<3>(&mut powers, arithmetic, allowance);
        powers
    }

    /// Forms B^(INDEX + 1).
    #[inline(always)]
    fn power<const INDEX: usize>(&mut self, powers: &mut Powers, arithmetic: Arithmetic, allowance: f64) {
        let (b, shape) = (Wide { hi: &*self.b, lo: &*self.b }, self.shape);
        let [square, cube, fourth] = &mut self.higher;
        let (factors, mut out) = match INDEX {
            1 => ([b, b], square.borrowed()),
            2 => ([square.shared(), b], cube.borrowed()),
            _ => ([square.shared(), square.shared()], fourth.borrowed()),
        };
        let (left, right, Powers { norms, errors, .. }) = (INDEX / 2, INDEX / 3, *powers);
        let reach = norms[left] * norms[right];
        // One more squaring, should the errors add up to too much, costs a small matrix more than a wide power does.
        let share = if shape.rows <= 16 { 0.25 } else { 0.7 };
        let fits = arithmetic.product * reach * INVERSE_FACTORIALS[INDEX + 1] < share * allowance;
        let own = if const { !V::IS_F32 } && arithmetic.is_wide && powers.wide == INDEX && !fits {
            powers.wide += 1;
            let reach = arithmetic.is_normwise.then_some(reach);
            match const { INDEX } {
                1 => shape.wide::<V, false, false>(factors, reach, arithmetic, out.borrowed()),
                2 => shape.wide::<V, true, false>(factors, reach, arithmetic, out.borrowed()),
                _ => shape.wide::<V, true, true>(factors, reach, arithmetic, out.borrowed()),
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
    pub(super) fn polynomial(&mut self, plan: &Plan, wide_powers: usize, is_wide: bool) {
        let length = self.shape.length();
        let shrinks = [1, 2, 3, 4].map(|k| half_to(k * plan.halvings));
        let coefficient = |k: usize| INVERSE_FACTORIALS[k] * shrinks[k - 1];
        let (square, cube, fourth) = (self.higher[0].shared(), self.higher[1].shared(), self.higher[2].shared());
        let powers = [&self.b[..length], &square.hi[..length], &cube.hi[..length], &fourth.hi[..length]];
        for block in (0..plan.degree / 4).rev() {
            std::mem::swap(&mut self.x, &mut self.next);
            // The largest terms are added last, and the wide ones after all the plain ones.
            let (added_later, shrink) =
                (if block == 0 { wide_powers } else { 0 }, half_to(4 * block as u32 * plan.halvings));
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
        if const { V::IS_F32 } || !is_wide {
            for (sum, &b) in x.hi.iter_mut().zip(powers[0]) {
                *sum = b.mul_add(first, *sum);
            }
            return;
        }
        for (place, &b) in powers[0].iter().enumerate() {
            let mut sum = Wide::sum(b * first, x.hi[place]);
            // 1/6 and 1/24 have the digits of 1/3, whose low part is 2^-54 of its high part.
            if wide_powers > 1 {
                sum = add_term(sum, square, place, coefficient(2), 0.0);
            }
            if wide_powers > 2 {
                sum = add_term(sum, cube, place, coefficient(3), two_to(-54));
            }
            if wide_powers > 3 {
                sum = add_term(sum, fourth, place, coefficient(4), two_to(-54));
            }
            Wide { hi: x.hi[place], lo: x.lo[place] } = Wide::sum(sum.hi, sum.lo);
        }
    }
}

/// `sum + power[place] · weight · (1 + rest)`, not normalised.
#[inline(always)]
fn add_term<V: Register>(sum: Wide<V>, power: Wide<&[V]>, place: usize, weight: f64, rest: f64) -> Wide<V> {
    let term = Wide { hi: power.hi[place], lo: power.lo[place] } * Wide::splat(weight, weight * rest);
    let Wide { hi, lo } = Wide::sum(sum.hi, term.hi);
    Wide { hi, lo: lo + (sum.lo + term.lo) }
}
