//! The four operations.

use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Neg, Sub};

use rug::Float;
use rug::float::Round;

use super::{End, Interval, Knowledge};

/// An operation of two operands, whose extremes over a box lie at its corners.
pub(super) struct Operation {
    /// The result rounded to nearest at a precision, and how it compares with the true one.
    pub nearest: fn(u32, &Float, &Float) -> (Float, Ordering),
    /// For each operand, the values that make the result independent of the other operand, as 0 does a product.
    pub absorbs: [fn(&Float) -> bool; 2],
}

pub(super) fn is_zero_or_infinite(value: &Float) -> bool {
    value.is_zero() || value.is_infinite()
}

const PRODUCT: Operation = Operation {
    nearest: |precision, a, b| Float::with_val_round(precision, a * b, Round::Nearest),
    absorbs: [is_zero_or_infinite; 2],
};
const QUOTIENT: Operation = Operation {
    nearest: |precision, a, b| Float::with_val_round(precision, a / b, Round::Nearest),
    absorbs: [is_zero_or_infinite; 2],
};

impl Operation {
    /// Bounds on the result at one corner. A corner such as 0·∞ has none, and its two neighbours bound it.
    fn at_corner(&self, precision: u32, a: &End, b: &End) -> Option<(End, End)> {
        let (value, rounding) = (self.nearest)(precision, &a.value, &b.value);
        if value.is_nan() {
            return None;
        }
        if rounding.is_ne() {
            return Some(End::either_side(value, rounding));
        }
        let is_absorbed = [a, b].iter().zip(self.absorbs).any(|(end, absorbs)| !end.is_open() && absorbs(&end.value));
        let is_open = (a.is_open() || b.is_open()) && !is_absorbed;
        Some((End::new(value.clone(), Round::Down, is_open), End::new(value, Round::Up, is_open)))
    }

    /// The hull of the corners. The caller has ruled out poles and jumps inside the box.
    pub fn over(&self, a: &Interval, b: &Interval) -> Interval {
        let precision = a.precision.max(b.precision);
        if let (Some(a), Some(b)) = (a.point(), b.point()) {
            return Interval::around((self.nearest)(precision, a, b));
        }
        let corners = a.distinct_ends().flat_map(|a| b.distinct_ends().filter_map(|b| self.at_corner(precision, a, b)));
        let hull = corners.reduce(|(low, high), (below, above)| {
            (std::cmp::min_by(low, below, End::order), std::cmp::max_by(high, above, End::order))
        });
        hull.map_or_else(|| a.unknown_with(b), |(low, high)| Interval::between(low, high))
    }
}

impl Interval {
    fn distinct_ends(&self) -> impl Iterator<Item = &End> {
        self.ends().into_iter().flat_map(|(low, high)| [low, high]).take(if self.point().is_some() { 1 } else { 2 })
    }

    /// Whether it is an infinity.
    pub(super) fn is_infinite(&self) -> bool {
        self.point().is_some_and(Float::is_infinite)
    }

    /// Whether it is a range that holds zero, so that a pole or a jump there is not decided.
    pub(super) fn straddles_zero(&self) -> bool {
        matches!(&self.knowledge, Knowledge::Range(low, high)
            if low.compare_with(0.0).is_le() && high.compare_with(0.0).is_ge())
    }

    /// The signs of a range, or the point itself. Beside a zero or an infinity, nothing else counts.
    fn signs(&self) -> Self {
        if self.point().is_some() { self.clone() } else { self.sign() }
    }

    /// 1/x.
    pub fn reciprocal(&self) -> Self {
        &self.constant(1.0) / self
    }

    /// x², which is tighter than x·x around zero.
    pub fn square(&self) -> Self {
        self.abs().rising(Float::square_round)
    }
}

impl Neg for &Interval {
    type Output = Interval;

    fn neg(self) -> Interval {
        let knowledge = match &self.knowledge {
            Knowledge::Point(end) => Knowledge::Point(end.negated()),
            Knowledge::Range(low, high) => Knowledge::Range(high.negated(), low.negated()),
            Knowledge::Undecided => Knowledge::Undecided,
        };
        Interval { precision: self.precision, knowledge }
    }
}

impl Neg for Interval {
    type Output = Self;

    fn neg(self) -> Self {
        -&self
    }
}

impl Add for &Interval {
    type Output = Interval;

    fn add(self, other: Self) -> Interval {
        let precision = self.precision.max(other.precision);
        if let (Some(a), Some(b)) = (self.point(), other.point()) {
            return Interval::around(Float::with_val_round(precision, a + b, Round::Nearest));
        }
        let (Some(a), Some(b)) = (self.ends(), other.ends()) else { return self.unknown_with(other) };
        if let Some(infinity) = self.point().or(other.point()).filter(|value| value.is_infinite()) {
            return Interval::from_float(infinity, precision);
        }
        let end = |a: &End, b: &End, side| {
            let (sum, rounding) = Float::with_val_round(precision, &a.value + &b.value, side);
            End::new(sum, side, rounding.is_ne() || a.is_open() || b.is_open())
        };
        Interval::between(end(a.0, b.0, Round::Down), end(a.1, b.1, Round::Up))
    }
}

impl Sub for &Interval {
    type Output = Interval;

    fn sub(self, other: Self) -> Interval {
        self + &-other
    }
}

impl Mul for &Interval {
    type Output = Interval;

    fn mul(self, other: Self) -> Interval {
        if self.is_infinite() && other.straddles_zero() || other.is_infinite() && self.straddles_zero() {
            let is_nan = self.is_zero() || other.is_zero();
            return if is_nan { self.constant(f64::NAN).unknown_with(other) } else { self.unknown_with(other) };
        }
        if [self, other].iter().any(|factor| factor.is_zero() || factor.is_infinite()) {
            return PRODUCT.over(&self.signs(), &other.signs());
        }
        PRODUCT.over(self, other)
    }
}

impl Div for &Interval {
    type Output = Interval;

    fn div(self, other: Self) -> Interval {
        if self.is_zero() && other.is_zero() {
            return self.constant(f64::NAN).unknown_with(other);
        }
        if other.straddles_zero() || other.is_zero() && self.straddles_zero() {
            return self.unknown_with(other);
        }
        if [self, other].iter().any(|operand| operand.is_zero() || operand.is_infinite()) {
            return QUOTIENT.over(&self.signs(), &other.signs());
        }
        QUOTIENT.over(self, other)
    }
}

/// The operators on owned intervals too, so that a formula needs no `&` before each step.
macro_rules! also_by_value {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Interval {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                (&self).$method(&other)
            }
        }

        impl $operator<&Interval> for Interval {
            type Output = Self;

            fn $method(self, other: &Self) -> Self {
                (&self).$method(other)
            }
        }

        impl $operator<Interval> for &Interval {
            type Output = Interval;

            fn $method(self, other: Interval) -> Interval {
                self.$method(&other)
            }
        }
    )*};
}
also_by_value!(Add add, Sub sub, Mul mul, Div div);
