//! Why an audit, an explanation or a file was refused.

use std::path::PathBuf;

use ulplab_kernels::DType;
use ulplab_reports::Limit;

/// The result of a call into the lab.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error(transparent)]
    Kernel(#[from] ulplab_kernels::Error),
    #[error(transparent)]
    Report(#[from] ulplab_reports::Error),
    #[error("unknown op {name:?}; choose from {known}")]
    #[non_exhaustive]
    UnknownOp { name: String, known: String },
    #[error("{op} takes {} operand(s) ({}), not {found}", names.len(), names.join(", "))]
    #[non_exhaustive]
    Arity { op: &'static str, names: Vec<&'static str>, found: usize },
    #[error("{op} is not defined for {dtype}")]
    #[non_exhaustive]
    Operand { op: &'static str, dtype: DType },
    #[error("{op} of {operand} cannot give a result of dtype {result}")]
    #[non_exhaustive]
    ResultDType { op: &'static str, operand: DType, result: DType },
    #[error(
        "a result of dtype {0} has no error in ULP; if these are the bits of floats, name their dtype, as in --dtype bf16"
    )]
    IntegerResult(DType),
    #[error("ulplab has no kernel for {0}; name one with --subject, or score its results with --input and --result")]
    NoKernel(String),
    #[error("the operands, of shape(s) {operands}, cannot give a result of shape {result:?}")]
    #[non_exhaustive]
    Shapes { operands: String, result: Vec<usize> },
    #[error("the operands, of shapes {0}, do not broadcast to one")]
    Broadcast(String),
    #[error("this audit cannot use {0}")]
    Unused(String),
    #[error("the operands have {count:.3e} elements, past the limit of 2^{} for one call; save the result, and give it with --result", limit.ilog2())]
    #[non_exhaustive]
    TooLargeForACall { count: f64, limit: u64 },
    #[error("stopped at {percent:.1} %, and the work is kept; add --resume to continue")]
    #[non_exhaustive]
    Interrupted { percent: f64 },
    #[error("{0} is one shard of an audit; join them with merge first")]
    Shard(String),
    #[error("the results hold no audit")]
    NoAudits,
    #[error("the field {field:?} of {audit} is damaged")]
    #[non_exhaustive]
    Damaged { audit: String, field: &'static str },
    #[error("cannot merge: {0}")]
    Merge(String),
    #[error("cannot read {text:?} as {what}: {reason}")]
    #[non_exhaustive]
    Text { text: String, what: String, reason: String },
    #[error("give one range for all operands or one for each of the {operands}, not {found}")]
    #[non_exhaustive]
    RangeCount { operands: usize, found: usize },
    #[error("there is nothing to audit: {0}")]
    NoInputs(String),
    #[error("the plan has {count:.3e} inputs, past the limit of 2^{}; narrow it with a range, or sample it", limit.ilog2())]
    #[non_exhaustive]
    TooManyInputs { count: f64, limit: u64 },
    #[error("cannot audit matrices of size {size}; choose from 1 to {limit}")]
    #[non_exhaustive]
    MatrixSize { size: usize, limit: usize },
    #[error("a limit on the error is a finite number, not below zero, and not {0}")]
    Limit(f64),
    #[error("the custom reference {name} {reason}")]
    #[non_exhaustive]
    Custom { name: &'static str, reason: &'static str },
    #[error("subject {subject} failed: {reason}")]
    #[non_exhaustive]
    Subject { subject: String, reason: String },
    #[error(
        "this platform's maths library is too inexact to screen {op} at {inputs}; use the MPFR oracle alone (--oracle mpfr)"
    )]
    #[non_exhaustive]
    Screen { op: &'static str, inputs: String },
    #[error(
        "the value of {op} at {inputs} is undecided: no precision that was tried settles it; keep to other inputs, or write a reference that cancels or overflows less"
    )]
    #[non_exhaustive]
    Undecided { op: &'static str, inputs: String },
    #[error("cannot {action} {}: {reason}", path.display())]
    #[non_exhaustive]
    File { action: &'static str, path: PathBuf, reason: String },
}

/// The start of a text that may be of any length, for a message.
pub(crate) fn excerpt(text: &str) -> String {
    text.char_indices().nth(100).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]))
}

impl Error {
    /// The failure of the subject of this name.
    pub fn subject(name: impl ToString, reason: impl ToString) -> Self {
        Self::Subject { subject: name.to_string(), reason: reason.to_string() }
    }

    pub(crate) fn text(text: &str, what: impl ToString, reason: impl ToString) -> Self {
        Self::Text { text: excerpt(text), what: what.to_string(), reason: reason.to_string() }
    }

    pub(crate) fn check_limit(limit: Option<Limit>) -> Result<()> {
        let wrong = limit.filter(|limit| !(0.0..f64::INFINITY).contains(&limit.max_ulp));
        wrong.map_or(Ok(()), |limit| Err(Self::Limit(limit.max_ulp)))
    }
}
