//! Sizes with an exponent that does not overflow. Their arithmetic rounds up.

use std::ops::{Add, Mul};

use crate::dtype::two_to;
use crate::math::decompose;

/// It outweighs the roundings of one operation.
const UP: f64 = 1.0 + two_to(-50);
/// Smaller sizes count as 2^this, so that a thousand squarings cannot overflow an exponent.
pub const LOWEST: i128 = -(1 << 110);

/// fraction·2^exponent, with a fraction in [1, 2) or of zero.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Magnitude {
    exponent: i128,
    fraction: f64,
}

impl Magnitude {
    pub const ZERO: Self = Self { exponent: i128::MIN / 4, fraction: 0.0 };

    /// |value|·2^exponent, for a finite value.
    pub fn new(value: f64, exponent: i128) -> Self {
        if value == 0.0 {
            return Self::ZERO;
        }
        let (fraction, more) = decompose(value.abs());
        Self { exponent: (exponent + i128::from(more as i32)).max(LOWEST), fraction }
    }

    pub fn two_to(exponent: i128) -> Self {
        Self::new(1.0, exponent)
    }

    pub fn is_zero(self) -> bool {
        self.fraction == 0.0
    }

    /// The least power of two that is larger. It is far below [`LOWEST`] for zero.
    pub fn ceiling(self) -> i128 {
        self.exponent + 1
    }

    /// Times 2^bits.
    pub fn shifted(self, bits: i128) -> Self {
        if self.is_zero() { self } else { Self { exponent: (self.exponent + bits).max(LOWEST), ..self } }
    }

    pub fn max(self, other: Self) -> Self {
        if other > self { other } else { self }
    }

    /// In units of 2^exponent, which must be no smaller, and at least 2^-400 of them unless it is zero.
    pub fn in_units(self, exponent: i128) -> f64 {
        self.fraction * two_to((self.exponent - exponent).clamp(-400, 0) as i32)
    }
}

impl Add for Magnitude {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let exponent = self.exponent.max(other.exponent);
        Self::new((self.in_units(exponent) + other.in_units(exponent)) * UP, exponent)
    }
}

impl Mul for Magnitude {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::new(self.fraction * other.fraction * UP, self.exponent + other.exponent)
    }
}
