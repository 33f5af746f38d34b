//! How far one step of a sound kernel may stray. Every constant of the allowance is here.

use crate::exact::function::{ERF, EXP, USUAL_LIBRARY_ULPS};
use crate::exact::graph::Pointwise;
use crate::exact::precision::{Limits, Precision};
use crate::number::two_to;

/// Roundings allowed for a step in f32 or f64. The spare one lets a kernel order its products as it likes.
const ROUNDINGS_PER_STEP: f64 = 2.0;
/// A quotient may be a product with a reciprocal, and rsqrt a root and a quotient.
const STEPS_PER_QUOTIENT: f64 = 2.0;
/// Roundings of x when e^x is computed as 2^(x·log2 e), or of y when x^y is computed as 2^(y·log2 x).
const ROUNDINGS_IN_BASE_TWO: f64 = 2.0;
/// The absolute error of erf inside an activation, in roundings of 1. Kernels use formula 7.1.26 of Abramowitz and
/// Stegun there, which is that far off in f32.
const ABSOLUTE_ROUNDINGS_OF_ERF: f64 = 12.0;

/// The error of one instruction with the result y: `relative·|y| + min(floor, |y|) + absolute`, and `library` times
/// the scale of a function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Noise {
    pub relative: f64,
    /// Half the spacing of the subnormals.
    pub floor: f64,
    pub absolute: f64,
    pub library: f64,
    /// A further relative error of each input.
    pub of_inputs: [f64; 2],
    /// Of the precision that it rounds to.
    pub limits: Limits,
    pub summation: Summation,
}

/// How the terms of a sum or a matrix product may be added up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Summation {
    /// The largest relative error of one addition.
    pub unit: f64,
    /// The largest error of a product that underflows.
    pub floor: f64,
    /// Whether tensor cores may do it. They cut towards zero.
    pub cuts: bool,
    /// Whether its terms share an error, because a rounded value was broadcast along it.
    pub has_shared_error: bool,
    /// For each factor of a product that is a mark, the relative error of that rounding.
    pub marks: [f64; 2],
    /// Whether no other sum or product follows.
    pub is_last: bool,
}

impl Summation {
    /// n roundings of either sign stay within this many times √n·u·P, where P is the size of the partial sums.
    /// That is at least 5 and usually 12 standard deviations.
    pub const RANDOM_WALK: f64 = 3.0;
    /// k terms that round the same way lose at most k·u·P, and this covers an undercount of k.
    pub const SAME_WAY: f64 = 1.25;
    /// Cutting loses up to this many times n·u·P.
    pub const CUT: f64 = 0.5;
    /// Independent errors, each within ±r, add up to no more than this many times √(Σr²). That is at least 7 and
    /// usually 10 standard deviations.
    pub const QUADRATURE: f64 = 4.0;

    /// The error of so many additions that round independently, as a share of P.
    pub fn of_random_terms(self, count: f64) -> f64 {
        self.unit * (Self::RANDOM_WALK * count.sqrt() + if self.cuts { Self::CUT * count } else { 0.0 })
    }
}

impl Noise {
    pub const NONE: Self = Self {
        relative: 0.0,
        floor: 0.0,
        absolute: 0.0,
        library: 0.0,
        of_inputs: [0.0; 2],
        limits: Limits { bits: f64::MANTISSA_DIGITS, min_normal: f64::MIN_POSITIVE, max: f64::MAX },
        summation: Summation {
            unit: 0.0,
            floor: 0.0,
            cuts: false,
            has_shared_error: false,
            marks: [0.0; 2],
            is_last: false,
        },
    };

    /// Exactly one rounding.
    pub fn of_mark(precision: Precision) -> Self {
        let (relative, limits) = (precision.unit(), precision.limits());
        Self { relative, floor: (relative * limits.min_normal).max(f64::from_bits(1)), limits, ..Self::NONE }
    }

    /// A step that is computed in the working precision, and then rounded to its own.
    fn of_step(precision: Precision) -> Self {
        let mark = Self::of_mark(precision);
        let roundings = if precision.is_narrow() { 1.0 + two_to(-8) } else { ROUNDINGS_PER_STEP };
        Self { relative: roundings * mark.relative, floor: ROUNDINGS_PER_STEP * mark.floor, ..mark }
    }

    pub fn of_sum(precision: Precision, summation: Summation) -> Self {
        let Self { relative: unit, floor, .. } = Self::of_mark(precision.working());
        Self { summation: Summation { unit, floor, ..summation }, ..Self::of_step(precision) }
    }

    /// A function that is the whole formula is held to a maths library's accuracy. Inside a larger one, kernels take
    /// the usual shortcuts.
    pub fn of_pointwise(op: Pointwise, precision: Precision, is_whole_formula: bool) -> Self {
        let (step, unit) = (Self::of_step(precision), precision.working().unit());
        let shortcut = |roundings: f64| if is_whole_formula { 0.0 } else { roundings * unit };
        let quotient = Self { relative: STEPS_PER_QUOTIENT * step.relative, ..step };
        // The ULP include the rounding to the working precision.
        let library = |ulps: f64, step: Self| Self {
            relative: if precision.is_narrow() { step.relative } else { 0.0 },
            floor: step.floor.max(2.0 * ulps * Self::of_mark(precision.working()).floor),
            library: 2.0 * ulps * unit,
            ..step
        };
        let usual = library(USUAL_LIBRARY_ULPS, step);
        match op {
            Pointwise::Add | Pointwise::Subtract | Pointwise::Multiply => step,
            Pointwise::Divide => quotient,
            Pointwise::Mark => Self::of_mark(precision),
            Pointwise::Power => Self { of_inputs: [0.0, shortcut(ROUNDINGS_IN_BASE_TWO)], ..usual },
            Pointwise::Atan2 | Pointwise::Hypot => usual,
            Pointwise::Function(f) if *f == EXP => Self { of_inputs: [shortcut(ROUNDINGS_IN_BASE_TWO), 0.0], ..usual },
            Pointwise::Function(f) if *f == ERF => Self { absolute: shortcut(ABSOLUTE_ROUNDINGS_OF_ERF), ..usual },
            Pointwise::Function(f) if f.name == "rsqrt" => library(f.library_ulps, quotient),
            Pointwise::Function(f) if f.library_ulps > 0.0 => library(f.library_ulps, step),
            _ => Self::NONE,
        }
    }

    /// For the x − max in an exponent. A kernel that works in base 2 may scale x before it subtracts.
    pub fn scaled_first(self, precision: Precision) -> Self {
        Self { of_inputs: [ROUNDINGS_IN_BASE_TWO * precision.working().unit(), 0.0], ..self }
    }

    /// For a last step whose rounding is that of the result, which is budgeted apart.
    pub fn without_rounding(self) -> Self {
        Self { relative: 0.0, floor: 0.0, ..self }
    }

    /// The error of the step's own rounding.
    #[inline(always)]
    pub fn of_result(&self, value: f64) -> f64 {
        let size = value.abs();
        self.relative * size + if size < self.floor { size } else { self.floor }
    }
}
