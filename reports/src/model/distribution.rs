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
}
