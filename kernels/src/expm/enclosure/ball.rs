//! A number of any precision, with a bound on its own error.

use num_bigint::{BigInt, Sign};

use super::magnitude::{LOWEST, Magnitude};
use crate::dtype::two_to;
use crate::math::{decompose, times_power_of_two};

/// The true value is within `radius` of digits·2^exponent.
#[derive(Clone)]
pub struct Ball {
    pub digits: BigInt,
    pub exponent: i128,
    pub radius: Magnitude,
}

/// digits·2^bits, off by less than 1.
pub fn shifted(digits: BigInt, bits: i128) -> BigInt {
    match bits {
        0.. => digits << bits as usize,
        _ if -bits >= i128::from(digits.bits()) => BigInt::ZERO,
        _ => digits >> -bits as usize,
    }
}

impl Ball {
    pub const ZERO: Self = Self { digits: BigInt::ZERO, exponent: 0, radius: Magnitude::ZERO };

    /// A finite value, exactly.
    pub fn of(value: f64) -> Self {
        if value == 0.0 {
            return Self::ZERO;
        }
        let (fraction, exponent) = decompose(value);
        Self { digits: ((fraction * two_to(52)) as i64).into(), exponent: exponent as i128 - 52, ..Self::ZERO }
    }

    pub fn has_digits(&self) -> bool {
        self.digits.sign() != Sign::NoSign
    }

    pub fn is_negative(&self) -> bool {
        self.digits.sign() == Sign::Minus
    }

    /// The first 64 bits, and their exponent.
    fn leading(&self) -> (u64, i128) {
        let (mut words, spare) = (self.digits.iter_u64_digits().rev(), self.digits.bits().wrapping_neg() % 64);
        let pair = u128::from(words.next().unwrap_or(0)) << 64 | u128::from(words.next().unwrap_or(0));
        ((pair << spare >> 64) as u64, self.exponent + i128::from(self.digits.bits()) - 64)
    }

    /// At least the size of the centre.
    pub fn size(&self) -> Magnitude {
        let (leading, exponent) = self.leading();
        Magnitude::new(leading as f64 * (1.0 + two_to(-51)), exponent)
    }

    /// At least the size of the true value.
    pub fn reach(&self) -> Magnitude {
        self.size() + self.radius
    }

    /// Whether its sign and its first bit are certain.
    pub fn is_certain(&self) -> bool {
        self.radius.shifted(2) < self.size()
    }

    pub fn to_f64(&self) -> f64 {
        let (leading, exponent) = self.leading();
        let value = times_power_of_two(leading as f64, exponent.clamp(-3000, 3000) as f64);
        if self.is_negative() { -value } else { value }
    }

    /// Times 2^bits.
    pub fn shift(&mut self, bits: i128) {
        self.exponent += if self.has_digits() { bits } else { 0 };
        self.radius = self.radius.shifted(bits);
    }

    pub fn rounded(self, precision: u64) -> Self {
        if !self.has_digits() || self.exponent < LOWEST {
            return Self { radius: self.reach(), ..Self::ZERO };
        }
        match i128::from(self.digits.bits().saturating_sub(precision)) {
            0 => self,
            excess => Self {
                digits: shifted(self.digits, -excess),
                exponent: self.exponent + excess,
                radius: self.radius + Magnitude::two_to(self.exponent + excess),
            },
        }
    }

    pub fn divided(self, divisor: u64, precision: u64) -> Self {
        let exponent = self.exponent - i128::from(precision) - 64;
        let radius = self.radius * Magnitude::new(1.0 / divisor as f64, 0) + Magnitude::two_to(exponent);
        Self { digits: (self.digits << (precision + 64)) / divisor, exponent, radius }.rounded(precision)
    }

    /// Σ a·b of the centres, plus an error of `radius`.
    pub fn dot<'a>(
        pairs: impl Iterator<Item = (&'a Self, &'a Self)> + Clone,
        radius: Magnitude,
        precision: u64,
    ) -> Self {
        let pairs = pairs.filter(|(a, b)| a.has_digits() && b.has_digits());
        let top = |(a, b): (&Self, &Self)| a.exponent + b.exponent + i128::from(a.digits.bits() + b.digits.bits());
        let Some(highest) = pairs.clone().map(top).max() else { return Self { radius, ..Self::ZERO } };
        let (exponent, mut digits, mut count) = (highest - i128::from(precision) - 16, BigInt::ZERO, 0.0);
        for (a, b) in pairs {
            count += 1.0;
            if top((a, b)) > exponent {
                digits += shifted(&a.digits * &b.digits, a.exponent + b.exponent - exponent);
            }
        }
        Self { digits, exponent, radius: radius + Magnitude::new(count, exponent) }.rounded(precision)
    }

    /// Σ a·b.
    pub fn sum_of_products<'a>(pairs: impl Iterator<Item = (&'a Self, &'a Self)> + Clone, precision: u64) -> Self {
        let spread = |sum, (a, b): (&Self, &Self)| sum + a.size() * b.radius + a.radius * b.reach();
        Self::dot(pairs.clone(), pairs.fold(Magnitude::ZERO, spread), precision)
    }
}
