//! Tells a rounding from a bug, for one result.
//!
//! A result is within rounding if it is the rounding of some number within the reach of the exact value. The reach is
//! how far the formula's steps can stray, and the last rounding is no part of it.

mod point;
#[cfg(test)]
mod tests;

pub use point::PointAllowance;
pub use ulplab_reports::Footnote;

use crate::exact::{Estimate, Mode, Program, Roundings, binade};
use crate::number::{Enclosed, Format, two_to};

/// The largest error of a sound kernel is about this many times smaller than its reach.
const REACH_PER_TYPICAL_ERROR: f64 = 8.0;
/// The reach in roundings, where the steps as written leave the range of f64 and say nothing of the result's size.
const ROUNDINGS_WITHOUT_ESTIMATE: f64 = 16.0;

/// Where one result stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// The roundings of the steps explain it.
    Within,
    /// They do not, but it is harmless.
    Footnote(Footnote),
    /// Nothing explains it.
    Beyond,
}

/// What is found of one result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    pub standing: Standing,
    /// The error that the last rounding does not explain, as a share of the reach. It is 0 for a correctly rounded
    /// result and for a footnote, and above 1 beyond rounding.
    pub share: f64,
    /// The same error, as a multiple of what steps of the allowed precision typically give. [`Gauge::step_bits`]
    /// takes the largest.
    pub strain: f64,
}

impl Verdict {
    /// On a correctly rounded result.
    pub const HARMLESS: Self = Self { standing: Standing::Within, share: 0.0, strain: 0.0 };
    /// On a zero that is right but for its sign.
    pub const SIGN_OF_ZERO: Self = Self { standing: Standing::Footnote(Footnote::SignOfZero), ..Self::HARMLESS };
}

/// An exact value and its reach.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Expected {
    /// Infinite only if the exact value is, or if that is past f64.
    pub value: f64,
    /// What `value` lacks of the exact value. It matters only for results of f64.
    pub residual: f64,
    /// How far the steps can stray.
    pub reach: f64,
}

impl Expected {
    /// Without a reach.
    pub fn of_f64(value: f64) -> Self {
        Self { value, residual: 0.0, reach: 0.0 }
    }

    /// Without a reach.
    pub fn of_enclosed(exact: &Enclosed) -> Self {
        let value = exact.value.to_f64();
        Self {
            residual: if value.is_finite() { (exact.value.clone() - value).to_f64() } else { 0.0 },
            ..Self::of_f64(value)
        }
    }

    /// got − exact
    #[inline]
    pub fn error_of(&self, got: f64) -> f64 {
        (got - self.value) - self.residual
    }
}

/// Measures results of one format against the allowance of one program.
#[derive(Clone, Copy, Debug)]
pub struct Gauge {
    pub format: Format,
    max: f64,
    min_normal: f64,
    /// The spacing of the format's numbers between 1 and 2.
    epsilon: f64,
    /// What a positive value past the largest becomes: an infinity, NaN or the largest.
    overflowed: f64,
    /// Of the coarsest rounding that the steps may make, and of the precision that they are computed in.
    allowed_bits: u32,
    working_bits: u32,
    is_one_operation: bool,
    /// From this size on, a result may overflow because a kernel orders the factors of the last product otherwise.
    may_overflow_from: f64,
}

impl Gauge {
    pub fn new(format: Format, program: &Program, roundings: Roundings) -> Self {
        Self {
            format,
            max: format.max(),
            min_normal: two_to(format.min_exponent),
            epsilon: two_to(1 - format.precision as i32),
            overflowed: format.value(format.overflowed(false)),
            allowed_bits: program.fewest_bits().unwrap_or(u32::MAX).min(roundings.steps.bits()),
            working_bits: roundings.steps.working().bits(),
            is_one_operation: program.is_one_operation(),
            may_overflow_from: roundings.steps.limits().max / program.growth_before_constants(),
        }
    }

    /// The exact value with the reach of the fast evaluator's estimate of it.
    pub fn reaching(&self, exact: Expected, estimate: Estimate) -> Expected {
        let is_lost = exact.value.is_finite() && !estimate.bound.is_finite();
        let least = if is_lost { ROUNDINGS_WITHOUT_ESTIMATE * self.unit() * exact.value.abs() } else { 0.0 };
        Expected { reach: estimate.reach.max(least), ..exact }
    }

    fn unit(&self) -> f64 {
        two_to(-(self.allowed_bits as i32))
    }

    #[inline]
    fn half_spacing(&self, size: f64) -> f64 {
        binade(size.max(self.min_normal).min(self.max)) * self.epsilon / 2.0
    }

    /// How far from the exact value a result may be, with its last rounding.
    #[inline]
    pub fn allowed(&self, expected: &Expected) -> f64 {
        expected.reach + self.half_spacing(expected.value.abs() + expected.reach)
    }

    /// The distance from the exact value to the nearest number that rounds to `got`.
    #[inline]
    fn excess(&self, expected: &Expected, got: f64) -> f64 {
        if !(got.abs() < self.max && expected.value.is_finite()) {
            return self.excess_at_the_ends(expected, got);
        }
        let error = expected.error_of(got);
        // Below a power of two the numbers lie closer.
        let size = if (error < 0.0) == (got < 0.0) { got.abs() * (1.0 - f64::EPSILON) } else { got.abs() };
        (error.abs() - self.half_spacing(size)).max(0.0)
    }

    /// For special values, and for the largest number.
    #[cold]
    fn excess_at_the_ends(&self, expected: &Expected, got: f64) -> f64 {
        let is_overflow = got.abs() == self.overflowed || got.is_nan() && self.overflowed.is_nan();
        let towards = if got.is_nan() { expected.value.abs() } else { expected.value * got.signum() };
        let half_spacing = self.half_spacing(self.max);
        if got.is_nan() && expected.value.is_nan() || is_overflow && towards == f64::INFINITY {
            0.0
        } else if !expected.value.is_finite() || !got.is_finite() && !is_overflow {
            f64::INFINITY
        } else if is_overflow {
            (self.max - towards + if got.is_finite() { -half_spacing } else { half_spacing }).max(0.0)
        } else {
            (expected.error_of(got).abs() - half_spacing).max(0.0)
        }
    }

    /// Whether the result is within rounding.
    #[inline]
    pub fn accepts(&self, expected: &Expected, got: f64) -> bool {
        Self::covers(expected, got, self.excess(expected, got))
    }

    #[inline]
    fn covers(expected: &Expected, got: f64, excess: f64) -> bool {
        // However wide the reach, it is no reason for a NaN or an infinity in place of a number.
        let is_made_up = !got.is_finite() && expected.value.is_finite() && expected.reach > expected.value.abs();
        excess == 0.0 || excess <= expected.reach && !is_made_up
    }

    /// Whether the check of this element would notice a kernel that gives zeros.
    #[inline]
    pub fn rejects_zero(&self, expected: &Expected) -> bool {
        expected.value.is_finite() && expected.value.abs() > expected.reach + self.half_spacing(0.0)
    }

    /// `other_reading` gives the fast evaluator's estimate in another mode, or None if no step left its range.
    #[inline]
    pub fn judge(
        &self,
        expected: &Expected,
        got: f64,
        other_reading: &mut dyn FnMut(Mode) -> Option<Estimate>,
    ) -> Verdict {
        let excess = self.excess(expected, got);
        let standing = if Self::covers(expected, got, excess) {
            Standing::Within
        } else {
            self.excuse(expected, got, other_reading).map_or(Standing::Beyond, Standing::Footnote)
        };
        let (share, strain) = match standing {
            Standing::Footnote(_) => (0.0, 0.0),
            Standing::Within if excess == 0.0 || expected.reach == f64::INFINITY => (0.0, 0.0),
            Standing::Beyond if !got.is_finite() || !expected.value.is_finite() => (f64::INFINITY, f64::INFINITY),
            _ => {
                let typical = (expected.reach / REACH_PER_TYPICAL_ERROR).max(self.unit() * expected.value.abs());
                (excess / expected.reach, excess / typical)
            }
        };
        Verdict { standing, share, strain }
    }

    fn excuse(
        &self,
        expected: &Expected,
        got: f64,
        other_reading: &mut dyn FnMut(Mode) -> Option<Estimate>,
    ) -> Option<Footnote> {
        let finite = |reach: f64| if reach.is_finite() { reach } else { 0.0 };
        let may_flush = self.working_bits < f64::MANTISSA_DIGITS;
        let mut explains = |mode: Mode| {
            let Some(Estimate { value, reach, .. }) = other_reading(mode) else { return false };
            match mode {
                Mode::MayFlush => self.accepts(&Expected { reach: finite(reach), ..*expected }, got),
                Mode::Limit => !value.is_nan(),
                // Where the steps as written are within rounding themselves, they widen nothing.
                _ => {
                    !self.accepts(expected, self.format.value(self.format.round(value)))
                        && self.accepts(&Expected { reach: finite(reach), ..Expected::of_f64(value) }, got)
                }
            }
        };
        let is_reordered = got.is_infinite() && expected.value * got.signum() >= self.may_overflow_from;
        if is_reordered && self.may_overflow_from < self.max || explains(Mode::AsWritten) {
            Some(Footnote::AsWritten)
        } else if may_flush && (explains(Mode::MayFlush) || explains(Mode::AsWrittenFlushing)) {
            Some(Footnote::FlushedSubnormal)
        } else {
            (expected.value.is_nan() && !self.is_one_operation && explains(Mode::Limit))
                .then_some(Footnote::Indeterminate)
        }
    }

    /// How many bits the steps seem to have, from the largest strain. None if no precision would explain the errors.
    pub fn step_bits(&self, strain: f64, is_beyond: bool) -> Option<u32> {
        let bits = (f64::from(self.allowed_bits) - strain.log2()).round();
        let (least, most) = if is_beyond { (0, self.allowed_bits - 1) } else { (self.allowed_bits, self.working_bits) };
        Some((bits as u32).min(most).max(least)).filter(|&bits| bits > 0)
    }
}
