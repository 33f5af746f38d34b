//! Chooses the scaling and the degree of the Taylor polynomial, from the norms of B, B², B³ and B⁴.

use crate::dtype::two_to;

pub const MAX_DEGREE: usize = 28;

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
    pub wide: usize,
}

/// The arithmetic of one attempt.
#[derive(Clone, Copy)]
pub struct Arithmetic {
    /// The relative error of one plain rounding.
    pub unit: f64,
    /// That of a plain product, to the product of its factors' norms.
    pub product: f64,
    /// Whether the sum of the first terms, and the squarings, are in twice the precision.
    pub is_wide: bool,
    /// Whether it is enough for wide products to be precise beside the norms, and not beside each entry's terms.
    pub is_normwise: bool,
    /// Into how many slices a large wide product cuts its factors.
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
    /// The terms past `degree`, without their common factor B^degree. The 1.1 covers those past four more.
    #[inline(always)]
    fn tail(&self, degree: usize) -> f64 {
        let ([first, second, third, fourth], weights) = (self.norms, &INVERSE_FACTORIALS[degree + 1..]);
        1.1 * ((first * weights[0] + second * weights[1]) + (third * weights[2] + fourth * weights[3]))
    }

    #[inline(always)]
    fn rounding(&self, Arithmetic { unit, product, is_wide, .. }: Arithmetic) -> f64 {
        let mut error = if is_wide { 0.0 } else { unit * self.norms[0] };
        for index in 1..4 {
            let weight = INVERSE_FACTORIALS[index + 1] + self.norms[3] * INVERSE_FACTORIALS[index + 5];
            error +=
                (self.errors[index] + if index < self.wide { 0.0 } else { 2.0 * unit * self.norms[index] }) * weight;
        }
        error + ((product + 2.0 * unit) * self.norms[3] + self.errors[3]) * self.tail(4)
    }

    /// The fewest halvings, and then the lowest degree, whose error is within `allowance` of the halvings. With
    /// wide powers, each halving gains four bits, so it is the halvings that raise the precision.
    #[inline(always)]
    pub fn plan(mut self, arithmetic: Arithmetic, allowance: impl Fn(u32) -> f64) -> Plan {
        let unit = arithmetic.unit;
        // In plain arithmetic, larger terms would lose bits as they cancel.
        let (largest_fourth, floor) = if arithmetic.is_wide { (256.0, 8.0 * unit * unit) } else { (4.0, unit) };
        let mut halvings = 0;
        loop {
            let (allowed, floor) = (allowance(halvings), floor * self.norms[0].min(1.0));
            let (rounding, budget) = (self.rounding(arithmetic), allowed.max(floor));
            if self.norms[3] <= largest_fourth && (rounding <= budget || !arithmetic.is_wide) {
                let mut factor = 1.0;
                for degree in (4..=MAX_DEGREE).step_by(4) {
                    factor *= self.norms[3];
                    let truncation = factor * self.tail(degree);
                    if truncation <= budget / 8.0 {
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
