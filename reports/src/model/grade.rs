//! Whether roundings explain an audit's errors. docs/grades.md tells how that is decided.

use serde::{Deserialize, Serialize};

use super::closeness::Tolerance;

/// The verdict on all the results of an audit. Grades sort from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    /// Every result is the correctly rounded one.
    CorrectlyRounded,
    /// The roundings of the reference's own steps explain every error.
    Rounding,
    /// The allowance is so wide that zeros would pass, or no result could be scored.
    Inconclusive,
    /// The roundings do not explain the errors.
    BeyondRounding,
}

impl Grade {
    /// Whether it clears the kernel. An inconclusive check does not.
    pub fn passes(self) -> bool {
        self <= Self::Rounding
    }

    /// Its name in words.
    pub fn describe(self) -> &'static str {
        match self {
            Self::CorrectlyRounded => "correctly rounded",
            Self::Rounding => "rounding",
            Self::Inconclusive => "inconclusive",
            Self::BeyondRounding => "beyond rounding",
        }
    }
}

/// Why a result outside the allowance is not held against the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Footnote {
    /// It is a zero of the other sign.
    SignOfZero,
    /// An f32 subnormal was flushed to zero.
    FlushedSubnormal,
    /// The formula as written gives it too, because a step overflows, underflows or is NaN.
    AsWritten,
    /// An infinite operand leaves the formula undefined, as in ∞ − ∞, or gives NaN where it should stay infinite.
    Indeterminate,
}

impl Footnote {
    /// What is said of so many results.
    pub fn describe(self) -> &'static str {
        match self {
            Self::SignOfZero => "are a zero of the other sign",
            Self::FlushedSubnormal => "flush an f32 subnormal",
            Self::AsWritten => "are what the formula gives when a step overflows, underflows or is NaN",
            Self::Indeterminate => "come of an infinite operand, where the order of the steps decides",
        }
    }
}

/// The result of one call of a kernel on tensors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Draw {
    /// What its operands were like, or `given`.
    pub name: String,
    /// Each operand's shape.
    pub shapes: Vec<Vec<usize>>,
    /// Its own grade.
    pub grade: Grade,
    /// How many of its elements are beyond rounding.
    pub beyond_rounding: u64,
    /// How many are not the correctly rounded ones.
    pub misrounded: u64,
    /// The largest share of an element's allowance that is used. Above 1 is beyond rounding.
    pub allowance_used: f64,
}

/// The rtol and atol that cover the allowance of every element.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allowed {
    /// Against the exact value.
    pub exact: Tolerance,
    /// Against the exact value rounded to the dtype.
    pub rounded: Tolerance,
}
