//! The Bessel functions of orders 0 and 1. Each is monotone from zero to its first turn. From x = 1 on, its slope is below
//! 1 and its size below 1/√x, since x·(J² + Y²) is monotone (Nicholson's formula) and below 1 at both ends.

use rug::Float;

use super::end::Function;
use super::{Interval, Knowledge};

/// None of the four turns between zero and this. J₁ is the first to, at 1.84.
const MONOTONE_UP_TO: f64 = 1.5;

impl Interval {
    /// J₀(x).
    pub fn j0(&self) -> Self {
        self.abs().bessel(Float::j0_round, Self::falling)
    }

    /// J₁(x).
    pub fn j1(&self) -> Self {
        let of_positive = |x: &Self| x.bessel(Float::j1_round, Self::rising);
        if self.straddles_zero() {
            let of_size = of_positive(&self.abs());
            of_size.hull(&-&of_size)
        } else if self.bounds().is_some_and(|(low, _)| low.is_sign_negative()) {
            -of_positive(&-self)
        } else {
            of_positive(self)
        }
    }

    /// Y₀(x).
    pub fn y0(&self) -> Self {
        self.of_second_kind(Float::y0_round)
    }

    /// Y₁(x).
    pub fn y1(&self) -> Self {
        self.of_second_kind(Float::y1_round)
    }

    fn of_second_kind(&self, function: Function) -> Self {
        if self.is_outside(0.0..=f64::INFINITY) { self.constant(f64::NAN) } else { self.bessel(function, Self::rising) }
    }

    fn bessel(&self, function: Function, near_zero: fn(&Self, Function) -> Self) -> Self {
        let border = self.constant(MONOTONE_UP_TO);
        match self.bounds() {
            Some((low, _)) if *low >= MONOTONE_UP_TO => self.oscillating(function),
            Some((_, high)) if *high > MONOTONE_UP_TO => {
                near_zero(&self.minimum(&border), function).hull(&self.maximum(&border).oscillating(function))
            }
            _ => near_zero(self, function),
        }
    }

    fn oscillating(&self, function: Function) -> Self {
        let amplitude = || self.unit_range() * self.rsqrt();
        match &self.knowledge {
            _ if self.is_too_large_to_reduce() => amplitude(),
            Knowledge::Range(low, high) => {
                let reach = self.unit_range() * Self::exactly(low.distance_to(high));
                if reach.is_finite() {
                    (Self::at(function, &low.value) + reach).within(&amplitude())
                } else {
                    amplitude()
                }
            }
            _ => self.rising(function),
        }
    }
}
