//! The tolerances that were derived from audits. docs/tolerances.md gives the rule.

use serde::Serialize;

use super::case::Finding;
use super::closeness::Tolerance;
use super::grade::Grade;
use super::settings::Settings;

/// The tolerances of several audits.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Tolerances {
    /// The version of this JSON.
    pub format: u32,
    /// How they were derived, a paragraph an entry.
    pub rule: Vec<String>,
    /// One for each audit.
    pub tolerances: Vec<Derived>,
}

/// The tolerances of one subject on one op and dtype.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Derived {
    /// The reference function.
    pub op: String,
    /// The operands' dtype.
    pub dtype: String,
    /// The result's.
    pub result_dtype: String,
    /// Whose kernel.
    pub subject: String,
    /// How it was run.
    #[serde(flatten)]
    pub settings: Settings,
    /// What the inputs were kept to. The tolerances hold only there.
    pub ranges: Vec<String>,
    /// The parameters, steps and shapes that were named, in words.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub terms: String,
    /// The shapes of the tensors that an allowance was taken from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shapes: Vec<Vec<usize>>,
    /// `exhaustive`, `claimed`, `sampled` or `allowance`.
    pub basis: &'static str,
    /// The factor on the measured errors.
    pub margin: f64,
    /// The bound in ULP, or in u if `normwise`.
    pub max_ulp: f64,
    /// Whether the tolerances are for the 1-norms of matrices.
    pub normwise: bool,
    /// Against the exact value.
    pub exact: Tried,
    /// Against the exact value rounded to the dtype.
    pub rounded: Tried,
    /// PyTorch's default, which is against a rounded value too.
    pub pytorch: Tried,
    /// How many results fail any tolerance.
    pub uncovered: u64,
    /// The audit's grade.
    pub grade: Option<Grade>,
    /// What the audit found wrong with the kernel. The tolerances let it pass all the same.
    pub findings: Vec<Finding>,
}

/// A tolerance, and how it fares against planted faults. A fault that changes no result is in neither list.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Tried {
    /// The tolerance.
    #[serde(flatten)]
    pub tolerance: Tolerance,
    /// How many times smaller than PyTorch's its rtol is. None if it is zero or normwise, and for PyTorch's own.
    pub tighter: Option<f64>,
    /// The faults that fail it.
    pub catches: Vec<&'static str>,
    /// Those that pass.
    pub misses: Vec<&'static str>,
}
