//! Distances as rtol and atol.

use serde::{Deserialize, Serialize};

/// Allows |got − reference| ≤ atol + rtol·|reference|.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    /// The relative part.
    pub rtol: f64,
    /// The absolute part.
    pub atol: f64,
}

/// How far the results of an audit that are not correctly rounded lie from their references.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Closeness {
    /// Covers them against the exact values.
    pub exact: Tolerance,
    /// Covers them against the correctly rounded ones.
    pub rounded: Tolerance,
    /// The largest error in ULP among those that `rtol` covers. The smaller results are left to `atol`.
    pub max_ulp: f64,
    /// How many no tolerance covers, because they or their references are not finite.
    pub uncovered: u64,
}
