//! Single inputs of an audit, and what was wrong with their results.

use serde::{Deserialize, Serialize};

/// One input and what came of it. A complex number has two entries in each list of bits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Case {
    /// The operands' bit patterns.
    pub input_bits: Vec<String>,
    /// The subject's result.
    #[serde(default)]
    pub result_bits: Vec<String>,
    /// The correctly rounded result.
    #[serde(default)]
    pub rounded_bits: Vec<String>,
    /// The operands in decimal, as the command line reads them.
    #[serde(default)]
    pub inputs: Vec<String>,
    /// The subject's result in decimal.
    #[serde(default)]
    pub result: String,
    /// The correctly rounded result in decimal.
    #[serde(default)]
    pub rounded: String,
    /// The error, unless the result has a fault.
    #[serde(default)]
    pub error_ulp: Option<f64>,
    /// Its place in the result, if it is from a tensor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub index: Option<Vec<usize>>,
    /// The name of its draw, if the lab drew the tensors.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub draw: Option<String>,
    /// The exact value in decimal, where the allowance is given too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exact: Option<String>,
    /// How far from that a result may be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allowed: Option<f64>,
}

/// One matrix and its error.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MatrixCase {
    /// Its family, or `given`.
    pub family: String,
    /// `transposed` or `permuted`, if it is a member of its family in that form.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub form: Option<String>,
    /// Its rows.
    pub size: u64,
    /// Its 1-norm.
    pub norm: f64,
    /// An estimate of the condition number of e^A. Rounding A alone can move the result by so many u.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub condition: Option<f64>,
    /// ‖got − exact‖₁ / ‖exact‖₁ in units of u = 2^-precision. None if there is a fault, or no entry is finite.
    pub error: Option<f64>,
    /// What is wrong, if only one of them is finite.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<Fault>,
}

/// A wrong result that no distance in ULP describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fault {
    /// NaN where there should be none, or the reverse.
    WrongNan,
    /// An infinity of the wrong sign, or none where the exact value is one.
    WrongInfinity,
    /// An overflow although the exact value rounds to a finite number.
    EarlyOverflow,
    /// A finite number although the exact value overflows.
    LateOverflow,
    /// +0 for −0, or the reverse.
    WrongZeroSign,
    /// The result that a zero would give, for a subnormal operand.
    FlushedInput,
    /// Zero for a subnormal result.
    FlushedResult,
}

impl Fault {
    /// Whether it counts as `flushed`; the others are `special_mismatches`.
    pub fn is_flush(self) -> bool {
        matches!(self, Self::FlushedInput | Self::FlushedResult)
    }

    /// Its name in words.
    pub fn describe(self) -> &'static str {
        match self {
            Self::WrongNan => "wrong NaN",
            Self::WrongInfinity => "wrong infinity",
            Self::EarlyOverflow => "early overflow",
            Self::LateOverflow => "late overflow",
            Self::WrongZeroSign => "wrong sign of zero",
            Self::FlushedInput => "flushed subnormal input",
            Self::FlushedResult => "flushed subnormal result",
        }
    }
}

/// How often a fault occurred.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FaultCount {
    /// Which.
    pub kind: Fault,
    /// How often.
    pub count: u64,
    /// The one with the lowest input bits.
    pub example: Case,
}

/// A diagnosis. A correct subject has none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// One of the kinds that docs/auditing.md lists, such as `truncation`.
    pub kind: String,
    /// The evidence in words.
    #[serde(default)]
    pub detail: String,
    /// An input that shows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub example: Option<Case>,
    /// Whether all that it tells of is within rounding, or harmless.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub footnote: bool,
}

impl Finding {
    /// Whether it says that one input has several results.
    pub fn tells_of_variation(&self) -> bool {
        ["position_dependent", "nondeterministic", "batch_dependent"].contains(&self.kind.as_str())
    }
}
