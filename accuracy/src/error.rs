//! Why an audit, an explanation or a file was refused.

use std::path::PathBuf;

use ulplab_kernels::DType;

/// The result of a call into the lab.
pub type Result<T> = std::result::Result<T, Error>;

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
    UnknownOp { name: String, known: String },
    #[error("{op} takes {} operand(s) ({}), not {found}", names.len(), names.join(", "))]
    Arity { op: &'static str, names: Vec<&'static str>, found: usize },
    #[error("{op} is not defined for {dtype}")]
    Operand { op: &'static str, dtype: DType },
    #[error("{op} of {operand} cannot give a result of dtype {result}")]
    ResultDType { op: &'static str, operand: DType, result: DType },
    #[error("a result of dtype {0} has no error in ULP; audit one of a floating dtype")]
    IntegerResult(DType),
    #[error("ulplab has no kernel for {0}; name one with --subject, or score its results with --input and --result")]
    NoKernel(String),
    #[error("the operands, of shape(s) {operands}, cannot give a result of shape {result:?}")]
    Shapes { operands: String, result: Vec<usize> },
    #[error("stopped at {percent:.1} %, and the work is kept; add --resume to continue")]
    Interrupted { percent: f64 },
    #[error("{0} is one shard of an audit; join them with merge first")]
    Shard(String),
    #[error("the results hold no audit")]
    NoAudits,
    #[error("the field {field:?} of {audit} is damaged")]
    Damaged { audit: String, field: &'static str },
    #[error("cannot merge: {0}")]
    Merge(String),
    #[error("cannot read {text:?} as {what}: {reason}")]
    Text { text: String, what: String, reason: String },
    #[error("give one range for all operands or one for each of the {operands}, not {found}")]
    RangeCount { operands: usize, found: usize },
    #[error("there is nothing to audit: {0}")]
    NoInputs(String),
    #[error("the plan has {count:.3e} inputs, past the limit of 2^{}; narrow it with a range, or sample it", crate::plan::MAX_POINTS.ilog2())]
    TooManyInputs { count: f64 },
    #[error("cannot audit matrices of size {0}; choose from 1 to {max}", max = crate::MAX_MATRIX)]
    MatrixSize(usize),
    #[error("subject {subject} failed: {reason}")]
    Subject { subject: String, reason: String },
    #[error(
        "this platform's maths library is too inexact to screen {op} at {inputs}; use the MPFR oracle alone (--oracle mpfr)"
    )]
    Screen { op: &'static str, inputs: String },
    #[error("the rounding of {op} at {inputs} is still undecided at {precision} bits")]
    Undecided { op: &'static str, inputs: String, precision: u32 },
    #[error("cannot {action} {}: {reason}", path.display())]
    File { action: &'static str, path: PathBuf, reason: String },
}

impl Error {
    pub(crate) fn text(text: &str, what: impl ToString, reason: impl ToString) -> Self {
        Self::Text { text: text.into(), what: what.to_string(), reason: reason.to_string() }
    }
}
