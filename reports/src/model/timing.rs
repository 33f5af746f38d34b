//! What a results file says of one timing.

use serde::{Deserialize, Serialize};

use super::environment::Environment;
use super::settings::Settings;
use crate::notation::grouped;

/// How long one subject takes for one call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// The op.
    pub op: String,
    /// The operands' dtype.
    pub dtype: String,
    /// `ulplab`, `std` (a plain loop) or `copy` (moving as many bytes).
    pub subject: String,
    /// How it was run, for ulplab's own kernels.
    #[serde(default, flatten)]
    pub settings: Settings,
    /// How the operands lie in memory.
    pub layout: String,
    /// What the operands hold, if not ordinary values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub values: Option<String>,
    /// Elements in the result.
    pub size: u64,
    /// The operand of a matrix function.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matrices: Option<MatrixBatch>,
    /// The threads that it could use.
    pub threads: usize,
    /// The median over the rounds.
    pub ns_per_call: f64,
    /// The same, per element.
    pub ns_per_element: f64,
    /// The lower and upper quartile of the time per call.
    pub ns_quartiles: [f64; 2],
    /// How many times it took its turn.
    pub rounds: usize,
    /// The time per call in each round. Timings of one run pair up by round.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ns_by_round: Vec<f64>,
    /// Where it was made, if that is not the file's environment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub environment: Option<Environment>,
}

/// A batch of random square matrices.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MatrixBatch {
    /// How many.
    pub count: u64,
    /// The rows of each.
    pub size: u64,
    /// The 1-norm of each.
    pub norm: f64,
}

impl Timing {
    /// The layout, and the values if they are not ordinary.
    pub(crate) fn operands(&self) -> String {
        self.values.as_ref().map_or(self.layout.clone(), |values| format!("{}, {values}", self.layout))
    }

    /// The elements, or the matrices, in words.
    pub(crate) fn extent(&self) -> String {
        let of_batch =
            |MatrixBatch { count, size, norm }| format!("{} of {size}×{size}, norm {norm:?}", grouped(count));
        self.matrices.map_or_else(|| grouped(self.size), of_batch)
    }

    /// Nanoseconds per element, or per matrix.
    pub(crate) fn ns_per_item(&self) -> f64 {
        self.matrices.map_or(self.ns_per_element, |batch| self.ns_per_call / batch.count as f64)
    }
}
