//! Interval arithmetic, so that a formula of several steps is right however much it cancels.

use std::cmp::Ordering;
use std::ops::{Add, Mul, Neg};

use rug::Float;
use rug::float::{Constant, Round};

use crate::number::Enclosed;

/// Far past what any cancellation among operands of f64 needs.
const MAX_PRECISION: u32 = 1 << 18;

/// Finite bounds on a number.
#[derive(Clone)]
pub struct Interval {
    low: Float,
    high: Float,
}

/// One of MPFR's functions, in place.
type Step = fn(&mut Float, Round) -> Ordering;

/// The value of `formula`, which is given each operand as an interval. Its precision is raised until the result's is
/// narrow enough, so a result of zero is undecided unless every step to it is exact.
pub fn enclosed<const N: usize>(
    operands: &[Float],
    precision: u32,
    formula: impl Fn([Interval; N]) -> Interval,
) -> Enclosed {
    let mut working = precision + 32;
    while working <= MAX_PRECISION {
        let point = |index: usize| Float::with_val(working, &operands[index]);
        let Interval { low, high } =
            formula(std::array::from_fn(|index| Interval { low: point(index), high: point(index) }));
        let (inner, width) = (if high < 0 { &high } else { &low }, Float::with_val(64, &high - &low));
        if (width << precision) <= *inner.as_abs() {
            let cut = Enclosed::of(precision, inner);
            return Enclosed { is_exact: cut.is_exact && low == high, ..cut };
        }
        working *= 2;
    }
    Enclosed::undecided()
}

impl Interval {
    fn rounded(&self, value: impl Fn(u32, Round) -> Float) -> Self {
        Self { low: value(self.low.prec(), Round::Down), high: value(self.low.prec(), Round::Up) }
    }

    /// A quotient of integers, at this interval's precision.
    pub fn ratio(&self, numerator: i32, denominator: i32) -> Self {
        self.rounded(|precision, round| {
            Float::with_val_round(precision, &Float::with_val(32, numerator) / denominator, round).0
        })
    }

    pub fn pi(&self) -> Self {
        self.rounded(|precision, round| Float::with_val_round(precision, Constant::Pi, round).0)
    }

    /// Through a function that rises here.
    pub fn rising(mut self, step: Step) -> Self {
        step(&mut self.low, Round::Down);
        step(&mut self.high, Round::Up);
        self
    }

    pub fn falling(self, step: Step) -> Self {
        Self { low: self.high, high: self.low }.rising(step)
    }

    /// Through any function, for an operand itself.
    pub fn at_point(self, step: Step) -> Self {
        debug_assert!(self.low == self.high);
        self.rising(step)
    }

    pub fn reciprocal(self) -> Self {
        self.falling(Float::recip_round)
    }

    pub fn within(self, limit: i32) -> Self {
        Self { low: self.low.clamp(&-limit, &limit), high: self.high.clamp(&-limit, &limit) }
    }

    /// The limit keeps it within MPFR's range, and still far outside that of any dtype.
    pub fn exp(self) -> Self {
        self.within(1 << 21).rising(Float::exp_round)
    }

    /// 1/(1 + e^−x).
    pub fn sigmoid(self) -> Self {
        (self.ratio(1, 1) + (-self).exp()).reciprocal()
    }

    /// log(e^x + e^y).
    pub fn log_add_exp(self, other: Self) -> Self {
        let (large, small) = if self.low >= other.low { (self, other) } else { (other, self) };
        (small + -large.clone()).exp().rising(Float::ln_1p_round) + large
    }
}

impl Neg for Interval {
    type Output = Self;

    fn neg(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }
}

impl Add for Interval {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.rounded(|precision, round| {
            let sum = if round == Round::Down { &self.low + &other.low } else { &self.high + &other.high };
            Float::with_val_round(precision, sum, round).0
        })
    }
}

impl Mul for Interval {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.rounded(|precision, round| {
            let corners = [&self.low, &self.high]
                .map(|a| [&other.low, &other.high].map(|b| Float::with_val_round(precision, a * b, round).0));
            let [[first, second], [third, fourth]] = corners;
            let outermost = if round == Round::Down { Float::min } else { Float::max };
            [second, third, fourth].iter().fold(first, outermost)
        })
    }
}
