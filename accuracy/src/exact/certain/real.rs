//! Pointwise operations on intervals, with exact fractions beside them where those are asked for.
//!
//! No interval can show that 0.1·x is exactly a tie, or that (x/3)·3 equals x. A fraction can.

use std::borrow::Cow;

use rug::ops::Pow;
use rug::{Float, Integer, Rational};

use crate::exact::graph::{Constant, Pointwise};
use crate::exact::interval::Interval;

/// Fractions with more bits than this are dropped.
const MAX_FRACTION_BITS: u32 = 1 << 14;
const MAX_FRACTION_POWER: i32 = 16;

/// What is known of a value.
#[derive(Clone, Debug)]
pub struct Real {
    pub interval: Interval,
    /// The value itself, if the interval is no point and it is known to be this.
    fraction: Option<Rational>,
}

/// One attempt at a value.
#[derive(Clone, Copy, PartialEq)]
pub struct Effort {
    pub precision: u32,
    pub keeps_fractions: bool,
}

impl From<Interval> for Real {
    fn from(interval: Interval) -> Self {
        Self { interval, fraction: None }
    }
}

pub fn constant(constant: &Constant, precision: u32) -> Interval {
    match constant {
        Constant::Decimal(text) => Interval::from_decimal(text, precision).unwrap_or(Interval::undecided(precision)),
        Constant::Pi => Interval::pi(precision),
        Constant::E => Interval::e(precision),
    }
}

fn decimal_fraction(text: &str) -> Option<Rational> {
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, decimals) = digits.split_once('.').unwrap_or((digits, ""));
    let exponent = exponent.parse::<i32>().ok()?.checked_sub(decimals.len() as i32)?;
    Some(Rational::from(format!("{whole}{decimals}").parse::<Integer>().ok()?) * Rational::from(10).pow(exponent))
}

impl Real {
    pub fn number(value: f64, effort: Effort) -> Self {
        Interval::from_f64(value, effort.precision).into()
    }

    pub fn constant(value: &Constant, effort: Effort) -> Self {
        Self::sharpened(constant(value, effort.precision), effort, || match value {
            Constant::Decimal(text) => decimal_fraction(text),
            _ => None,
        })
    }

    pub fn fraction(&self) -> Option<Cow<'_, Rational>> {
        let is_small =
            |point: &&Float| point.get_exp().is_none_or(|exponent| exponent.unsigned_abs() < MAX_FRACTION_BITS);
        let of_point = || self.interval.point().filter(is_small)?.to_rational().map(Cow::Owned);
        self.fraction.as_ref().map(Cow::Borrowed).or_else(of_point)
    }

    /// The interval, narrowed to the fraction if there is one.
    pub fn sharpened(interval: Interval, effort: Effort, fraction: impl FnOnce() -> Option<Rational>) -> Self {
        let is_small = |fraction: &Rational| {
            fraction.numer().significant_bits() + fraction.denom().significant_bits() <= MAX_FRACTION_BITS
        };
        let is_wanted = effort.keeps_fractions && interval.point().is_none();
        let Some(fraction) = is_wanted.then(fraction).flatten().filter(is_small) else { return interval.into() };
        let [numerator, denominator] = [fraction.numer(), fraction.denom()].map(|whole| {
            Interval::from_float(&Float::with_val(whole.significant_bits().max(1), whole), effort.precision)
        });
        Self { interval: numerator / denominator, fraction: Some(fraction) }
    }

    /// The outcome of a comparison, if that is decided.
    pub fn holds(op: Pointwise, a: &Self, b: &Self) -> Option<bool> {
        type Comparison<T, Outcome> = fn(&T, &T) -> Outcome;
        let (of_intervals, of_fractions): (Comparison<Interval, _>, Comparison<Rational, _>) = match op {
            Pointwise::Less => (Interval::is_less, Rational::lt),
            Pointwise::AtMost => (Interval::is_at_most, Rational::le),
            _ => (Interval::is_equal, Rational::eq),
        };
        of_intervals(&a.interval, &b.interval).or_else(|| Some(of_fractions(&*a.fraction()?, &*b.fraction()?)))
    }

    /// Whether it counts as true, if that is decided.
    pub fn truth(&self) -> Option<bool> {
        self.interval.is_equal(&Interval::from_f64(0.0, 0)).map(|is_zero| !is_zero)
    }

    /// Anything from 0 to 1.
    pub fn undecided_truth(effort: Effort) -> Self {
        Self::number(0.0, effort).interval.hull(&Self::number(1.0, effort).interval).into()
    }

    /// The operation on its inputs. Those that it does not have are ignored.
    pub fn apply(op: Pointwise, [a, b, c]: [&Self; 3], effort: Effort) -> Self {
        let (x, y) = (&a.interval, &b.interval);
        let interval = match op {
            Pointwise::Add => x + y,
            Pointwise::Subtract => x - y,
            Pointwise::Multiply if std::ptr::eq(a, b) && x.point().is_none() => x.square(),
            Pointwise::Multiply => x * y,
            Pointwise::Divide => x / y,
            Pointwise::Power => x.pow(y),
            Pointwise::Atan2 => x.atan2(y),
            Pointwise::Hypot => x.hypot(y),
            Pointwise::Maximum => x.maximum(y),
            Pointwise::Minimum => x.minimum(y),
            Pointwise::Negate => -x,
            Pointwise::Function(function) => (function.interval)(x),
            Pointwise::Less | Pointwise::AtMost | Pointwise::Equal => {
                return Self::holds(op, a, b)
                    .map_or_else(|| Self::undecided_truth(effort), |holds| Self::number(holds.into(), effort));
            }
            Pointwise::Select => match a.truth() {
                Some(truth) => return if truth { b } else { c }.clone(),
                None => y.hull(&c.interval),
            },
            Pointwise::Mark | Pointwise::Shift => return a.clone(),
            Pointwise::Restated => return b.clone(),
        };
        Self::sharpened(interval, effort, || of_fractions(op, &*a.fraction()?, &*b.fraction()?))
    }
}

fn of_fractions(op: Pointwise, a: &Rational, b: &Rational) -> Option<Rational> {
    Some(match op {
        Pointwise::Add => (a + b).into(),
        Pointwise::Subtract => (a - b).into(),
        Pointwise::Multiply => (a * b).into(),
        Pointwise::Divide if *b != 0 => (a / b).into(),
        Pointwise::Power if b.is_integer() && *a != 0 => {
            a.pow(b.numer().to_i32().filter(|power| (-MAX_FRACTION_POWER..=MAX_FRACTION_POWER).contains(power))?).into()
        }
        Pointwise::Maximum => a.max(b).clone(),
        Pointwise::Minimum => a.min(b).clone(),
        Pointwise::Negate => (-a).into(),
        Pointwise::Function(function) if function.name == "abs" => a.clone().abs(),
        _ => return None,
    })
}
