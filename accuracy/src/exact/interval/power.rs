//! pow, atan2 and hypot, with C's special values.

use std::cmp::Ordering;

use rug::Float;
use rug::float::Round;
use rug::ops::Pow;

use super::Interval;
use super::arithmetic::{Operation, is_zero_or_infinite};

const POWER: Operation = Operation {
    nearest: |precision, x, y| Float::with_val_round(precision, x.pow(y), Round::Nearest),
    absorbs: [|x| is_zero_or_infinite(x) || *x == 1, is_zero_or_infinite],
};
const ANGLE: Operation = Operation {
    nearest: |precision, y, x| Float::with_val_round(precision, y.atan2_ref(x), Round::Nearest),
    absorbs: [is_zero_or_infinite; 2],
};
const HYPOTENUSE: Operation = Operation {
    nearest: |precision, x, y| Float::with_val_round(precision, x.hypot_ref(y), Round::Nearest),
    absorbs: [Float::is_infinite; 2],
};

impl Interval {
    /// x^y. A negative base needs an exponent that is exactly an integer.
    pub fn pow(&self, exponent: &Self) -> Self {
        let precision = self.precision.max(exponent.precision);
        if exponent.is_zero() || self.compare_with(1.0) == Some(Ordering::Equal) {
            return Self::from_f64(1.0, precision);
        }
        if self.point().is_some() && exponent.point().is_some() {
            return POWER.over(self, exponent);
        }
        if self.ends().is_none() || exponent.ends().is_none() {
            // NaN^0 and 1^NaN are 1.
            let is_nan = self.is_nan() && exponent.compare_with(0.0).is_some()
                || exponent.is_nan() && self.compare_with(1.0).is_some();
            return if is_nan { Self::from_f64(f64::NAN, precision) } else { Self::undecided(precision) };
        }
        match exponent.point() {
            Some(integer) if integer.is_integer() && !Float::with_val(integer.prec(), integer >> 1).is_integer() => {
                self.odd_power(exponent)
            }
            Some(even) if even.is_integer() || even.is_infinite() => self.abs().power_of_magnitude(exponent),
            _ => self.fractional_power(exponent),
        }
    }

    fn odd_power(&self, exponent: &Self) -> Self {
        let has_pole = self.straddles_zero() && exponent.compare_with(0.0) == Some(Ordering::Less);
        if has_pole { self.unknown_with(exponent) } else { POWER.over(self, exponent) }
    }

    /// For an exponent that is not known to be an integer.
    fn fractional_power(&self, exponent: &Self) -> Self {
        let is_never_negative = self.ends().is_some_and(|(low, _)| low.compare_with(0.0).is_ge());
        let is_never_whole = exponent.floor().is_less(exponent) == Some(true);
        let has_plus_sign = self.bounds().is_some_and(|(low, _)| low.is_sign_positive());
        if has_plus_sign || is_never_whole && (is_never_negative || self.is_infinite()) {
            self.abs().power_of_magnitude(exponent)
        } else if is_never_whole && self.compare_with(0.0) == Some(Ordering::Less) {
            self.constant(f64::NAN).unknown_with(exponent)
        } else if is_never_negative && exponent.compare_with(0.0) == Some(Ordering::Greater) {
            // An odd power of −0 is −0.
            self.abs().power_of_magnitude(exponent).hull(&self.constant(-0.0))
        } else {
            self.unknown_with(exponent)
        }
    }

    /// The power is then e^(y·log x), which is monotone in each operand. It jumps where 0 or ∞ meets an exponent of 0,
    /// and where 1 meets an infinite one.
    fn power_of_magnitude(&self, exponent: &Self) -> Self {
        if exponent.is_infinite() {
            return (exponent * (self - self.constant(1.0))).exp();
        }
        if self.is_zero() || self.is_infinite() {
            let logarithm = self.log();
            return (exponent * logarithm).exp();
        }
        if self.straddles_zero() && exponent.compare_with(0.0) != Some(Ordering::Greater) {
            return self.unknown_with(exponent);
        }
        POWER.over(self, exponent)
    }

    /// The angle of the point (`x`, `self`).
    pub fn atan2(&self, x: &Self) -> Self {
        let is_right_of_origin = x.compare_with(0.0) == Some(Ordering::Greater);
        let may_jump = self.straddles_zero() && !is_right_of_origin || self.is_zero() && x.straddles_zero();
        if may_jump && x.ends().is_some() {
            let pi = Self::pi(self.precision.max(x.precision));
            return pi.hull(&-&pi);
        }
        // Beside a zero or an infinity only the other's sign counts, and an open end must not be taken for its like.
        let is_special = |operand: &Self| operand.is_zero() || operand.is_infinite();
        match (self.point(), x.point()) {
            (Some(_), None) if is_special(self) => ANGLE.over(self, &x.sign()),
            (None, Some(_)) if is_special(x) => ANGLE.over(&self.sign(), x),
            _ => ANGLE.over(self, x),
        }
    }

    /// √(x² + y²). An infinity prevails even over NaN.
    pub fn hypot(&self, other: &Self) -> Self {
        let precision = self.precision.max(other.precision);
        if self.is_infinite() || other.is_infinite() {
            Self::from_f64(f64::INFINITY, precision)
        } else if self.is_undecided() || other.is_undecided() {
            Self::undecided(precision)
        } else {
            HYPOTENUSE.over(&self.abs(), &other.abs())
        }
    }
}
