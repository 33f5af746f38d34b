//! Why something cannot be timed.

use std::path::PathBuf;

use ulplab_kernels::DType;

/// The result of setting up or running a benchmark.
pub type Result<T> = std::result::Result<T, Error>;

/// Why something cannot be timed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error(transparent)]
    Kernel(#[from] ulplab_kernels::Error),
    #[error("cannot time {size} elements; choose from 1 to 2^{}", limit.ilog2())]
    Size { size: u64, limit: u64 },
    #[error("the size of {op} has the form {form}")]
    Extent { op: &'static str, form: &'static str },
    #[error("{0} has one operand, so it has no scalar layout")]
    NoScalarOperand(&'static str),
    #[error("integers and matrices are timed on ordinary values only")]
    OnlyOrdinary,
    #[error("{0} has no infinity")]
    NoInfinity(DType),
    #[error("{size} elements make only one row, which cannot be {layout}; choose a size that is not prime")]
    OneRow { size: u64, layout: String },
    #[error("std has no plain loop for {op} in {dtype}; it has contiguous ones in f16, bf16, f32 and f64, on the CPU")]
    NoPlainLoop { op: &'static str, dtype: DType },
    #[error("transfers are to and from a device; choose one with --backend")]
    NothingToTransfer,
    #[error("ulplab has no kernel for {0}; name one with --subject")]
    NoKernel(&'static str),
    #[error(transparent)]
    Report(#[from] ulplab_reports::Error),
    #[error("cannot {action}: {reason}")]
    Tool { action: String, reason: String },
    #[error("{} has no such results of criterion; run cargo bench first, or name their folder with --criterion", .0.display())]
    NoEstimates(PathBuf),
    #[error("every result in {} is in the history already; run cargo bench again, or add --again", .0.display())]
    AlreadyRecorded(PathBuf),
    #[error(transparent)]
    Outside(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// For `map_err`.
    pub(crate) fn cannot<E: ToString>(action: impl ToString) -> impl FnOnce(E) -> Self {
        move |reason| Self::Tool { action: action.to_string(), reason: reason.to_string() }
    }

    pub(crate) fn unknown(what: &'static str, name: &str, known: &[&str]) -> Self {
        ulplab_kernels::Error::Unknown { what, name: name.into(), known: known.join(", ") }.into()
    }
}
