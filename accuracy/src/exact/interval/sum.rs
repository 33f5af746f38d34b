//! Long sums and dot products, added up in place.

use rug::Float;
use rug::float::Round;
use rug::ops::AddAssignRound;

use super::{End, Interval, MIN_PRECISION};

/// Carried beyond the working precision, so that the roundings of many terms do not add up to one of the result.
const GUARD_BITS: u32 = 64;

/// A running sum of intervals and of their products. Ordinary terms cost no allocation.
#[derive(Clone, Debug)]
pub struct Accumulator {
    precision: u32,
    /// The sums of the lower ends, rounded down, and of the upper ends, rounded up.
    sums: [Float; 2],
    is_open: [bool; 2],
    has_terms: bool,
    has_range: bool,
    /// The sum of the terms that are infinite, NaN or undecided.
    not_finite: Option<Interval>,
}

const SIDES: [Round; 2] = [Round::Down, Round::Up];

impl Accumulator {
    /// An empty sum, whose total will have this precision.
    pub fn new(precision: u32) -> Self {
        let precision = precision.max(MIN_PRECISION);
        // −0 is what leaves every term as it is.
        let sums = [(); 2].map(|()| Float::with_val(precision + GUARD_BITS, -0.0));
        Self { precision, sums, is_open: [false; 2], has_terms: false, has_range: false, not_finite: None }
    }

    /// Adds a term.
    pub fn add(&mut self, term: &Interval) {
        self.has_terms = true;
        self.has_range |= term.point().is_none();
        let Some((low, high)) = term.ends().filter(|_| term.is_finite()) else {
            self.not_finite = Some(self.not_finite.take().map_or_else(|| term.clone(), |sum| sum + term));
            return;
        };
        for (side, end) in [low, high].into_iter().enumerate() {
            self.is_open[side] |= self.sums[side].add_assign_round(&end.value, SIDES[side]).is_ne() || end.is_open();
        }
    }

    /// Adds a·b.
    pub fn add_product(&mut self, a: &Interval, b: &Interval) {
        let (Some((a_is_negative, [a_inner, a_outer])), Some((b_is_negative, [b_inner, b_outer]))) =
            (by_magnitude(a), by_magnitude(b))
        else {
            return self.add(&(a * b));
        };
        self.has_terms = true;
        self.has_range |= a.point().is_none() || b.point().is_none();
        let mut corners = [(a_inner, b_inner), (a_outer, b_outer)];
        if a_is_negative != b_is_negative {
            corners.reverse();
        }
        for (side, (a, b)) in corners.into_iter().enumerate() {
            let is_rounded = self.sums[side].add_assign_round(&a.value * &b.value, SIDES[side]).is_ne();
            self.is_open[side] |= is_rounded || a.is_open() || b.is_open();
        }
    }

    /// The sum so far. That of no terms is +0.
    pub fn total(&self) -> Interval {
        if let Some(sum) = &self.not_finite {
            return sum + Interval::from_f64(0.0, self.precision);
        }
        if !self.has_terms {
            return Interval::from_f64(0.0, self.precision);
        }
        if !self.has_range && self.is_open == [false; 2] {
            // Rounding up gives a zero the same sign as rounding to nearest does.
            return Interval::around(Float::with_val_round(self.precision, &self.sums[1], Round::Nearest));
        }
        let [low, high] = [0, 1].map(|side| {
            let (value, rounding) = Float::with_val_round(self.precision, &self.sums[side], SIDES[side]);
            End::new(value, SIDES[side], self.is_open[side] || rounding.is_ne())
        });
        Interval::between(low, high)
    }
}

/// For finite ends on one side of zero: whether they are negative, and the ends with the one nearer to zero first.
fn by_magnitude(factor: &Interval) -> Option<(bool, [&End; 2])> {
    let (low, high) = factor.ends().filter(|(low, high)| low.value.is_normal() && high.value.is_normal())?;
    let is_negative = high.value.is_sign_negative();
    (low.value.is_sign_negative() == is_negative)
        .then_some((is_negative, if is_negative { [high, low] } else { [low, high] }))
}

impl Interval {
    /// The sum of the terms, at this precision.
    pub fn sum<'a>(terms: impl IntoIterator<Item = &'a Self>, precision: u32) -> Self {
        let mut sum = Accumulator::new(precision);
        terms.into_iter().for_each(|term| sum.add(term));
        sum.total()
    }

    /// The sum of the pairs' products, at this precision.
    pub fn dot<'a>(pairs: impl IntoIterator<Item = (&'a Self, &'a Self)>, precision: u32) -> Self {
        let mut sum = Accumulator::new(precision);
        pairs.into_iter().for_each(|(a, b)| sum.add_product(a, b));
        sum.total()
    }
}
