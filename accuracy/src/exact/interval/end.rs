//! One end of an interval.

use std::cmp::Ordering;

use rug::Float;
use rug::float::Round;

/// One of MPFR's functions of one operand, in place. It returns how the result compares with the true value.
pub(super) type Function = fn(&mut Float, Round) -> Ordering;

/// A bound. An open one is thought of as lying infinitesimally inside its value, so that all ends sort in one order.
#[derive(Clone, Debug)]
pub(super) struct End {
    pub value: Float,
    /// `Greater` for an open lower end, `Less` for an open upper one, and `Equal` for a closed one.
    pub lean: Ordering,
}

impl End {
    pub fn closed(value: Float) -> Self {
        Self { value, lean: Ordering::Equal }
    }

    /// A lower end for `Round::Down`, and an upper one for `Round::Up`.
    pub fn new(value: Float, side: Round, is_open: bool) -> Self {
        let inwards = if side == Round::Down { Ordering::Greater } else { Ordering::Less };
        Self { value, lean: if is_open { inwards } else { Ordering::Equal } }
    }

    /// The neighbours of an inexact result. That halves the calls of MPFR, and holds where it overflows or underflows.
    pub fn either_side(value: Float, rounding: Ordering) -> (Self, Self) {
        let (mut low, mut high) = (value.clone(), value);
        if rounding.is_gt() {
            low.next_down();
        } else {
            high.next_up();
        }
        (Self::new(low, Round::Down, true), Self::new(high, Round::Up, true))
    }

    pub fn is_open(&self) -> bool {
        self.lean.is_ne()
    }

    /// The order in which −0 comes before +0.
    pub fn order(&self, other: &Self) -> Ordering {
        self.value.total_cmp(&other.value).then(self.lean.cmp(&other.lean))
    }

    /// The order of real numbers, in which the zeros are equal. Neither may be NaN.
    pub fn compare(&self, other: &Self) -> Ordering {
        self.value.partial_cmp(&other.value).unwrap_or(Ordering::Equal).then(self.lean.cmp(&other.lean))
    }

    /// [`compare`](Self::compare) with a number.
    pub fn compare_with(&self, number: f64) -> Ordering {
        self.value.partial_cmp(&number).unwrap_or(Ordering::Equal).then(self.lean)
    }

    pub fn lesser<'a>(&'a self, other: &'a Self) -> &'a Self {
        if self.order(other).is_le() { self } else { other }
    }

    pub fn greater<'a>(&'a self, other: &'a Self) -> &'a Self {
        if self.order(other).is_ge() { self } else { other }
    }

    /// An upper bound on the distance to a higher end.
    pub fn distance_to(&self, high: &Self) -> Float {
        Float::with_val_round(super::MIN_PRECISION, &high.value - &self.value, Round::Up).0
    }

    pub fn negated(&self) -> Self {
        Self { value: -self.value.clone(), lean: self.lean.reverse() }
    }

    /// Its image under a strictly monotone function, as the end on this `side`.
    pub fn through(&self, function: Function, side: Round) -> Self {
        let mut value = self.value.clone();
        let is_rounded = function(&mut value, side).is_ne();
        Self::new(value, side, is_rounded || self.is_open())
    }
}
