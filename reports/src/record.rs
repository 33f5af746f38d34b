//! The results file: what `audit --json` prints and `report` saves. docs/results.md describes each field.
//!
//! A later release may add fields, so unknown ones are ignored and new ones must have defaults.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Environment, Error, Result};

/// The version of the file format that this release writes.
pub const FORMAT: u32 = 1;

/// Audits and timings, and where they were made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Results {
    /// The version of the format.
    pub format: u32,
    /// The machine and software.
    #[serde(default)]
    pub environment: Environment,
    /// One entry per op, dtype and subject.
    pub results: Vec<Record>,
    /// One entry per op, dtype, size and subject.
    #[serde(default)]
    pub timings: Vec<Timing>,
}

impl Results {
    /// No results yet.
    pub fn new(environment: Environment) -> Self {
        Self { format: FORMAT, environment, results: Vec::new(), timings: Vec::new() }
    }

    /// Reads a file of this or an earlier format.
    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let bytes = fs::read(path).map_err(|source| Error::Read { path: path.into(), source })?;
        // Windows shells redirect output as UTF-16, or with a byte order mark.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let damaged = |source| Error::Damaged { path: path.into(), source };
        let Version { format } = serde_json::from_str(&text).map_err(damaged)?;
        if format != FORMAT {
            return Err(Error::Format { path: path.into(), format });
        }
        serde_json::from_str(&text).map_err(damaged)
    }

    /// The file's text.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("records hold only strings, numbers and lists") + "\n"
    }

    /// Appends another file's entries. Those made elsewhere keep their own environment.
    pub fn append(&mut self, mut other: Self) {
        if other.environment != self.environment {
            let records = other.results.iter_mut().map(|record| &mut record.environment);
            for environment in records.chain(other.timings.iter_mut().map(|timing| &mut timing.environment)) {
                environment.get_or_insert_with(|| other.environment.clone());
            }
        }
        self.results.extend(other.results);
        self.timings.extend(other.timings);
    }

    /// Whether no record breaks its bound.
    pub fn passed(&self) -> bool {
        self.results.iter().all(|record| record.passed != Some(false))
    }
}

/// One subject's accuracy on one op and dtype. The counts of complex results are of their parts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The reference function.
    pub op: String,
    /// The operands' dtype.
    pub dtype: String,
    /// The result's dtype, where it differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result_dtype: Option<String>,
    /// Whose kernel was measured.
    pub subject: String,
    /// How it was run, for ulplab's own kernels.
    #[serde(default, flatten)]
    pub settings: Settings,
    /// The input plan.
    #[serde(default)]
    pub inputs: String,
    /// The `LO..HI` that narrowed the plan: one for all operands, or one each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ranges: Vec<String>,
    /// The number of inputs.
    pub count: u64,
    /// Whether those are all there are (within `ranges`). If not, `max_ulp` is a lower bound.
    pub exhaustive: bool,
    /// The largest error among the results that have no [`Fault`].
    pub max_ulp: f64,
    /// How many of those are not the correctly rounded value.
    pub misrounded: u64,
    /// Wrong NaNs, infinities and signs of zero, and early and late overflows.
    pub special_mismatches: u64,
    /// Subnormal inputs and results that were treated as zero.
    pub flushed: u64,
    /// The limit that was claimed or asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bound: Option<Limit>,
    /// Whether it held, with no fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passed: Option<bool>,
    /// The inputs with the largest errors, worst first.
    #[serde(default)]
    pub worst: Vec<Case>,
    /// Each kind of fault that occurred.
    #[serde(default)]
    pub faults: Vec<FaultCount>,
    /// What the faults suggest about the kernel.
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// How the errors are spread. Empty bins are left out.
    #[serde(default)]
    pub histogram: Vec<Bin>,
    /// The error against the size of one operand.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
    /// Where it was made, if that is not the file's environment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub environment: Option<Environment>,
}

/// How one of ulplab's own kernels was run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// `cpu`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backend: Option<String>,
    /// The instruction set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub isa: Option<String>,
    /// `accurate` or `fast`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<String>,
    /// `saturate` or `nan`, for results in `f8e4m3fn`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overflow: Option<String>,
}

impl Settings {
    /// A run on the processor.
    pub fn cpu(isa: &str, mode: &str) -> Self {
        Self { backend: Some("cpu".into()), isa: Some(isa.into()), mode: Some(mode.into()), overflow: None }
    }
}

/// A limit on the error.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limit {
    /// The largest error allowed.
    pub max_ulp: f64,
    /// Whether every result must also be the correctly rounded one, ties included.
    pub correctly_rounded: bool,
}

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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// `flush_to_zero`, `early_overflow` or `wrong_special`.
    pub kind: String,
    /// The evidence in words.
    #[serde(default)]
    pub detail: String,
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
    /// Elements in the result.
    pub size: u64,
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
    /// Where it was made, if that is not the file's environment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub environment: Option<Environment>,
}
