//! How the errors of an audit are spread, by size and over the inputs.

use serde::{Deserialize, Serialize};

/// So many percent of the errors are at most so large.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Percentile {
    /// From 0 to 100.
    pub percent: f64,
    /// In ULP. It may be too high by 1/256, or above 1 by a sixteenth of itself.
    pub up_to: f64,
}

/// The errors above `above` and up to `up_to`. The first bin includes zero.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bin {
    /// The lower edge, in ULP.
    pub above: f64,
    /// The upper edge.
    pub up_to: f64,
    /// How many results.
    pub count: u64,
}

/// A range of one operand that holds most of the largest errors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HotRange {
    /// The operand's name.
    pub operand: String,
    /// The first value, in decimal.
    pub from: String,
    /// The last.
    pub to: String,
    /// The errors meant are those of misrounded results from this size up.
    pub above_ulp: f64,
    /// How many of them lie in the range.
    pub inside: u64,
    /// How many there are.
    pub count: u64,
}

/// The largest error, to four decimals, in equal steps of log2 of an operand's magnitude.
/// The first and last step also take what lies beyond them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// The operand's name.
    pub operand: String,
    /// log2 of the magnitude where the steps begin.
    pub log2_from: f64,
    /// log2 of the magnitude where they end.
    pub log2_to: f64,
    /// One entry a step, for a positive operand; null where no error was measured.
    pub positive: Vec<Option<f64>>,
    /// The same for a negative operand.
    pub negative: Vec<Option<f64>>,
    /// For positive and for negative operands, the largest allowance in ULP among each step's misrounded results.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allowed: Option<[Vec<Option<f64>>; 2]>,
    /// In the same form, the largest error that is beyond rounding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub beyond: Option<[Vec<Option<f64>>; 2]>,
}

/// Where in a tensor the errors lie. The tensor is taken as a matrix whose columns are its last axis.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ErrorMap {
    /// The name of the draw that is shown, or `given`.
    pub draw: String,
    /// The rows and columns of that matrix.
    pub size: [usize; 2],
    /// Its cells, a digit each and a string for each row of them. A digit is the [`level`](Self::level) of the cell's
    /// worst element.
    pub levels: Vec<String>,
}

impl ErrorMap {
    /// The upper ends of all levels but the last.
    pub const LEVELS: [f64; 5] = [0.0, 0.25, 1.0, 10.0, 1000.0];

    /// That of an error which is so many times its allowance.
    pub fn level(share: f64) -> u8 {
        Self::LEVELS.iter().position(|&end| share <= end).unwrap_or(Self::LEVELS.len()) as u8
    }
}

/// How far a subject's results lie from those of another, on the same inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Distance {
    /// The other subject, as a report names it.
    pub subject: String,
    /// How many results were compared.
    pub count: u64,
    /// How many of them differ. NaNs are all alike, and so are zeros.
    pub differing: u64,
    /// By how many values of the dtype two finite results differ: the median among those that do, and the most.
    pub values_apart: [u64; 2],
    /// The largest difference of two finite results.
    pub largest: f64,
}
