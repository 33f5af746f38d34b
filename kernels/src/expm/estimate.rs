//! Chooses the scaling and the degree of the Taylor polynomial, from the norms of B, B², B³ and B⁴.

use super::tuning::{
    DOUBLE_WORD_ROUNDINGS, MAX_DEGREE, MAX_DOUBLE_WORD_FOURTH_NORM, MAX_PLAIN_FOURTH_NORM, TAIL_MARGIN,
    TRUNCATION_MARGIN,
};
use crate::dtype::two_to;

/// 1/k!, from k = 0.
pub const INVERSE_FACTORIALS: [f64; MAX_DEGREE + 5] = {
    let (mut inverses, mut factorial, mut k) = ([1.0; MAX_DEGREE + 5], 1_u128, 1);
    while k < inverses.len() {
        factorial *= k as u128;
        inverses[k] = 1.0 / factorial as f64;
        k += 1;
    }
    inverses
};

/// What is known of the computed powers. Index k − 1 belongs to B^k.
#[derive(Clone, Copy)]
pub struct Powers {
    pub norms: [f64; 4],
    /// The norms of their errors.
    pub errors: [f64; 4],
    /// How many of them, from the first, are held in twice the precision.
    pub double_words: usize,
}

/// The arithmetic of one attempt.
#[derive(Clone, Copy)]
pub struct Arithmetic {
    /// The relative error of one plain rounding.
    pub unit: f64,
    /// That of a plain product, to the product of its factors' norms.
    pub product: f64,
    /// Whether the sum of the first terms, and the squarings, are in twice the precision.
    pub is_double_word: bool,
    /// Whether it is enough for double-word products to be precise beside the norms, and not beside each entry's terms.
    pub is_normwise: bool,
    /// Into how many slices a large double-word product cuts its factors.
    pub slices: usize,
}

pub struct Plan {
    /// B is halved this many more times.
    pub halvings: u32,
    /// A multiple of four.
    pub degree: usize,
    /// The norm of the polynomial's error.
    pub error: f64,
    /// Whether the arithmetic allows no better.
    pub is_best: bool,
}

impl Powers {
    /// The terms past `degree`, without their common factor B^degree.
    #[inline(always)]
    fn tail(&self, degree: usize) -> f64 {
        let ([first, second, third, fourth], weights) = (self.norms, &INVERSE_FACTORIALS[degree + 1..]);
        TAIL_MARGIN * ((first * weights[0] + second * weights[1]) + (third * weights[2] + fourth * weights[3]))
    }

    #[inline(always)]
    fn rounding(&self, Arithmetic { unit, product, is_double_word, .. }: Arithmetic) -> f64 {
        let mut error = if is_double_word { 0.0 } else { unit * self.norms[0] };
        for index in 1..4 {
            let weight = INVERSE_FACTORIALS[index + 1] + self.norms[3] * INVERSE_FACTORIALS[index + 5];
            error += (self.errors[index]
                + if index < self.double_words { 0.0 } else { 2.0 * unit * self.norms[index] })
                * weight;
        }
        error + ((product + 2.0 * unit) * self.norms[3] + self.errors[3]) * self.tail(4)
    }

    /// The fewest halvings, and then the lowest degree, whose error is within `allowance` of the halvings. With
    /// double-word powers, each halving gains four bits, so it is the halvings that raise the precision.
    #[inline(always)]
    pub fn plan(mut self, arithmetic: Arithmetic, allowance: impl Fn(u32) -> f64) -> Plan {
        let unit = arithmetic.unit;
        let (largest_fourth, floor) = if arithmetic.is_double_word {
            (MAX_DOUBLE_WORD_FOURTH_NORM, DOUBLE_WORD_ROUNDINGS * unit * unit)
        } else {
            (MAX_PLAIN_FOURTH_NORM, unit)
        };
        let mut halvings = 0;
        loop {
            let (allowed, floor) = (allowance(halvings), floor * self.norms[0].min(1.0));
            let (rounding, budget) = (self.rounding(arithmetic), allowed.max(floor));
            if self.norms[3] <= largest_fourth && (rounding <= budget || !arithmetic.is_double_word) {
                let mut factor = 1.0;
                for degree in (4..=MAX_DEGREE).step_by(4) {
                    factor *= self.norms[3];
                    let truncation = factor * self.tail(degree);
                    if truncation <= budget / TRUNCATION_MARGIN {
                        return Plan { halvings, degree, error: rounding + truncation, is_best: allowed <= floor };
                    }
                }
            }
            halvings += 1;
            for index in 0..4 {
                self.norms[index] *= two_to(-1 - index as i32);
                self.errors[index] *= two_to(-1 - index as i32);
            }
        }
    }
}
