//! What a results file says of one audit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::case::{Case, FaultCount, Finding, MatrixCase};
use super::closeness::Closeness;
use super::distribution::{Bin, Distance, ErrorMap, HotRange, Percentile, Profile};
use super::environment::Environment;
use super::grade::{Allowed, Draw, Footnote, Grade};
use super::quantization::{Quantization, SignalToNoise};
use super::settings::Settings;

/// What the name of a subject in C, CUDA or Python begins with.
const EXTERNAL_SUBJECT_KINDS: [&str; 8] = ["c", "c-array", "c-tensor", "cuda", "cuda-tensor", "torch", "numpy", "jax"];

/// One subject's accuracy on one op and dtype. The counts of complex results are of their parts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The reference: a name or a formula.
    pub op: String,
    /// Its parameters, each as `NAME=VALUE`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<String>,
    /// What every step may round to, if that was named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steps: Option<String>,
    /// The operands' dtype.
    pub dtype: String,
    /// Each operand's dtype, where they differ. `dtype` is then that of the first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub operand_dtypes: Vec<String>,
    /// Each operand's block format or dtype, if any is block-scaled. The dtypes above are then those that hold the values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub operand_formats: Vec<String>,
    /// The result's dtype, where it differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result_dtype: Option<String>,
    /// Whose kernel was measured.
    pub subject: String,
    /// Its library's version or its file's digest, where those are known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject_version: Option<String>,
    /// Where and how it was run.
    #[serde(default, flatten)]
    pub settings: Settings,
    /// The input plan.
    #[serde(default)]
    pub inputs: String,
    /// The arrays that were read, if the inputs were given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arrays: Vec<ArrayRead>,
    /// The `LO..HI` that narrowed the plan: one for all operands, or one each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ranges: Vec<String>,
    /// The families of matrices that were chosen, if not all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub families: Vec<String>,
    /// The sizes of those matrices.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sizes: Vec<u64>,
    /// The shapes that were chosen for drawn tensors.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shapes: Vec<Vec<usize>>,
    /// Whether flushed subnormals may pass.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_flush: bool,
    /// Whether roundings explain the errors. Older records have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grade: Option<Grade>,
    /// How many results they do not explain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub beyond_rounding: Option<u64>,
    /// The precision at which the steps would explain the errors, if there is one.
    #[serde(default)]
    pub step_bits: Option<u32>,
    /// The largest share of an element's allowance that is used, where there are no `draws` to say so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allowance_used: Option<f64>,
    /// How many results are outside the allowance for a harmless reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub footnotes: BTreeMap<Footnote, u64>,
    /// How many results were not scored, because no precision settles their exact value. None if there are no such.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undecided: Option<u64>,
    /// The result that is farthest beyond rounding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worst_beyond: Option<Case>,
    /// The number of inputs.
    pub count: u64,
    /// Whether those are all there are (within `ranges`). If not, `max_ulp` is a lower bound.
    pub exhaustive: bool,
    /// The largest error among the results that have no [`Fault`](super::Fault).
    pub max_ulp: f64,
    /// How many of those are not the correctly rounded value.
    pub misrounded: u64,
    /// Wrong NaNs, infinities and signs of zero, and early and late overflows.
    pub special_mismatches: u64,
    /// Subnormal inputs and results that were treated as zero.
    pub flushed: u64,
    /// Differs if any result does, NaN payloads and open signs aside.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// What `digest` would be without the results that only the probes gave, if there are such.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan_digest: Option<String>,
    /// Differs if the inputs do. An exhaustive audit needs none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inputs_digest: Option<String>,
    /// Every result that is not the correctly rounded one, unless there are too many: `INPUT=RESULT` or
    /// `FIRST..LAST=RESULT`, between spaces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wrong: Option<String>,
    /// The largest error and the number of faults in each region of the inputs that has a wrong result:
    /// `REGION=ERROR` or `REGION=ERROR+FAULTS`, between spaces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub regions: Option<String>,
    /// The results that set those figures, written as in `wrong`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region_examples: Option<String>,
    /// How far the wrong results lie from their references, if there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub closeness: Option<Closeness>,
    /// The mean of got − exact in ULP, over the results with no fault whose exact value is in range and not zero.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean_error: Option<f64>,
    /// The median error, and higher percentiles.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub percentiles: Vec<Percentile>,
    /// For each operand, where the largest errors gather. Empty if nothing is misrounded.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hot_ranges: Vec<HotRange>,
    /// The limit that was claimed or asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bound: Option<Limit>,
    /// The grade that was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub required: Option<Grade>,
    /// Whether the gate holds this row of a baseline to its bound and to nothing else.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub limit_only: bool,
    /// Whether the bound held, with no fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passed: Option<bool>,
    /// The inputs with the largest errors, worst first.
    #[serde(default)]
    pub worst: Vec<Case>,
    /// Each kind of fault that occurred.
    #[serde(default)]
    pub faults: Vec<FaultCount>,
    /// What the errors suggest about the kernel.
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// How the errors are spread. Empty bins are left out.
    #[serde(default)]
    pub histogram: Vec<Bin>,
    /// The error against the size of one operand.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
    /// Where the errors lie, for a reference of tensors.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_map: Option<ErrorMap>,
    /// How far its results lie from those of each subject that came before it in a comparison.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub distances: Vec<Distance>,
    /// Each matrix, for a matrix function. `max_ulp` and `bound` are then normwise and in u, and `misrounded` and
    /// `flushed` are not measured.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub matrices: Vec<MatrixCase>,
    /// Each call, for a reference of tensors.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub draws: Vec<Draw>,
    /// The tolerances that follow from the allowance of the first of those.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allowed: Option<Allowed>,
    /// The scales and the elements apart, for a quantiser.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quantization: Option<Quantization>,
    /// What quantisation costs, and what the kernel adds, for a quantiser or for block-scaled operands.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub signal_to_noise: Vec<SignalToNoise>,
    /// Which share of the inputs it has, if not all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<ShardState>,
    /// Where it was made, if that is not the file's environment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub environment: Option<Environment>,
}

impl Record {
    /// The name of ulplab's own kernels as a subject.
    pub const OURS: &str = "ulplab";

    /// Whether the subject is one of ulplab's kernels.
    pub fn is_ours(&self) -> bool {
        self.subject == Self::OURS
    }

    /// Whether the record says enough to run the subject again, as it does not of a closure or a file.
    pub fn can_be_rerun(&self) -> bool {
        let is_external = self.subject.split_once(':').is_some_and(|(kind, rest)| {
            // A closure's name is a path, such as `cuda::exp`.
            EXTERNAL_SUBJECT_KINDS.contains(&kind.to_ascii_lowercase().as_str()) && !rest.starts_with(':')
        });
        (self.is_ours() || is_external) && self.inputs != "given"
    }

    /// The seed of its inputs, given that of its file.
    pub fn seed(&self, file_seed: u64) -> u64 {
        self.environment.as_ref().map_or(file_seed, |environment| environment.seed)
    }

    /// Whether every result is the correctly rounded one.
    pub fn is_flawless(&self) -> bool {
        let has_right_scales = self.quantization.is_none() || self.grade == Some(Grade::CorrectlyRounded);
        has_right_scales
            && self.matrices.is_empty()
            && [self.misrounded, self.special_mismatches, self.flushed] == [0; 3]
    }

    /// How many results are not the correctly rounded ones, for whatever reason.
    pub(crate) fn wrong_results(&self) -> u64 {
        self.misrounded.saturating_add(self.special_mismatches).saturating_add(self.flushed)
    }

    /// Whether `max_ulp` is the largest error that there is. Where one input has several results, a sweep sees only some.
    pub fn is_conclusive(&self) -> bool {
        self.exhaustive && !self.findings.iter().any(Finding::tells_of_variation)
    }

    /// The largest share of an element's allowance that is used. Above 1 is beyond rounding. Matrices have none.
    pub fn largest_share(&self) -> Option<f64> {
        self.draws.iter().map(|draw| draw.allowance_used).chain(self.allowance_used).reduce(f64::max)
    }

    /// Every case that it shows.
    pub fn cases_mut(&mut self) -> impl Iterator<Item = &mut Case> {
        let examples = self.findings.iter_mut().flat_map(|finding| &mut finding.example);
        let faults = self.faults.iter_mut().map(|fault| &mut fault.example);
        self.worst.iter_mut().chain(&mut self.worst_beyond).chain(examples).chain(faults)
    }

    /// Whether its figures keep to its bound, with no fault, and its grade is the required one or better. None if it has
    /// neither.
    pub fn holds_bound(&self) -> Option<bool> {
        let keeps_limit = self.bound.map(|bound| {
            self.max_ulp <= bound.max_ulp
                && (self.misrounded == 0 || !bound.correctly_rounded)
                && self.special_mismatches == 0
                && self.quantization.as_ref().is_none_or(|found| found.wrong_scales + found.wrong_padding == 0)
                && (self.flushed == 0 || self.allow_flush)
        });
        keeps_limit.into_iter().chain(self.has_required_grade()).reduce(|a, b| a && b)
    }

    /// None if no grade is required.
    pub fn has_required_grade(&self) -> Option<bool> {
        self.required.map(|required| self.grade.is_some_and(|grade| grade <= required))
    }

    /// The matrices with faults first, then the largest errors. Each comes with its place in the record.
    pub(crate) fn worst_first(&self) -> Vec<(usize, &MatrixCase)> {
        let badness = |case: &MatrixCase| if case.fault.is_some() { f64::INFINITY } else { case.error.unwrap_or(-1.0) };
        let mut cases: Vec<_> = self.matrices.iter().enumerate().collect();
        cases.sort_by(|a, b| badness(b.1).total_cmp(&badness(a.1)));
        cases
    }

    /// A matrix with a fault, or else the one with the largest error.
    pub fn worst_matrix(&self) -> Option<&MatrixCase> {
        self.worst_first().first().map(|&(_, case)| case)
    }

    /// The operands' dtypes as `--dtype` takes them.
    pub(crate) fn operand_dtype_list(&self) -> String {
        if self.operand_dtypes.is_empty() { self.dtype.clone() } else { self.operand_dtypes.join(",") }
    }
}

/// An operand or a result that came from a file or from the command line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ArrayRead {
    /// The operand's name, or `result`.
    pub role: String,
    /// `FILE`, `FILE:NAME` or a number.
    pub source: String,
    /// What it was read as.
    pub dtype: String,
    /// The size of each dimension.
    pub shape: Vec<usize>,
}

/// The part that one shard did of an audit that was split over several runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShardState {
    /// From 1 to `of`.
    pub index: u64,
    /// How many there are.
    pub of: u64,
    /// What `merge` needs. Only the same version of ulplab reads it.
    pub state: String,
}

/// A limit on the error.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limit {
    /// The largest error allowed.
    pub max_ulp: f64,
    /// Whether every result must also be the correctly rounded one, ties included.
    pub correctly_rounded: bool,
}
