//! How one audit or benchmark fared in a gate.

use serde::Serialize;

use crate::model::record::Record;
use crate::notation::six_decimals;

/// One audit or benchmark, before and after.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Row {
    /// What was measured.
    pub name: String,
    /// How it fared.
    pub status: Status,
    /// The figures.
    #[serde(flatten)]
    pub figures: Figures,
    /// Why, unless it is unchanged.
    pub alerts: Vec<Alert>,
}

/// How a row fared. They sort from the worst to the least remarkable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// It breaks its bound.
    Broken,
    /// It is less accurate, or slower.
    Worse,
    /// The baseline has it, and the results do not.
    Missing,
    /// It could not be run, or not on the same inputs.
    Incomparable,
    /// The time ran out before it was decided.
    Unclear,
    /// Its outputs differ, and no figure does.
    Changed,
    /// It is more accurate, or faster.
    Improved,
    /// Only the newer side has it.
    Added,
    /// Only the older revision has this benchmark.
    Removed,
    /// The same outputs, or a time within the threshold.
    Unchanged,
}

impl Status {
    /// Whether it fails the gate.
    pub fn is_failure(self) -> bool {
        self <= Self::Incomparable
    }

    /// Its name, in capitals if it is a failure.
    pub(crate) fn word(self) -> String {
        let word = format!("{self:?}");
        if self.is_failure() { word.to_uppercase() } else { word.to_lowercase() }
    }
}

/// The figures of a row.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
#[allow(missing_docs, reason = "docs/results.md describes the fields")]
pub enum Figures {
    Accuracy { op: String, dtype: String, subject: String, old: Option<Counts>, new: Option<Counts> },
    Speed { speed: Option<Paired> },
}

/// What the accuracy gate compares of a [`Record`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "they are a record's fields")]
pub struct Counts {
    /// To six decimals, as a baseline keeps it.
    pub max_ulp: f64,
    pub misrounded: u64,
    pub special_mismatches: u64,
    pub flushed: u64,
}

impl From<&Record> for Counts {
    fn from(&Record { max_ulp, misrounded, special_mismatches, flushed, .. }: &Record) -> Self {
        Self { max_ulp: six_decimals(max_ulp), misrounded, special_mismatches, flushed }
    }
}

impl Counts {
    /// Each figure after its name. No count reaches 2^53.
    pub fn named(self) -> [(&'static str, f64); 4] {
        [
            ("max error", self.max_ulp),
            ("misrounded", self.misrounded as f64),
            ("wrong special values", self.special_mismatches as f64),
            ("flushed", self.flushed as f64),
        ]
    }
}

/// One benchmark in two revisions.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Paired {
    /// The median time of the older one.
    pub base_ns: f64,
    /// That of the newer one.
    pub head_ns: f64,
    /// The median over the pairs of the newer one's time divided by the older one's.
    pub ratio: f64,
    /// Its confidence interval.
    pub interval: [f64; 2],
    /// How many pairs of slices were run.
    pub pairs: usize,
    /// What the first two count, if it is not nanoseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
}

/// One reason for a status.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Alert {
    /// In words.
    pub text: String,
    /// A shell command that shows it.
    pub command: Option<String>,
}

impl From<String> for Alert {
    fn from(text: String) -> Self {
        Self { text, command: None }
    }
}
