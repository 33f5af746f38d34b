//! The choices that a call can make: accuracy, instruction set, threads and dtype policies.

mod names;
mod promotion;

pub(crate) use promotion::{Rank, common_dtype};

use crate::dtype::{DType, Overflow};
use crate::error::{Error, Result};
use crate::lanes::Isa;

/// The trade between accuracy and speed. [`Op::bound`](crate::ops::Op::bound) gives each one's error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// Correctly rounded wherever that is practical.
    #[default]
    Accurate,
    /// 1 or 2 ULP where that buys speed; the accurate kernel elsewhere.
    Fast,
}

/// Settings for the ops. The free functions and the tensor methods use [`Context::default`].
///
/// ```
/// use ulplab_kernels::{Context, Mode, Tensor, ops};
///
/// let x = Tensor::from_slice(&[0.0_f32, 1.0], &[2])?;
/// let fast = Context::default().with_mode(Mode::Fast);
/// assert_eq!(fast.apply(&ops::EXP, &[(&x).into()])?.to_vec::<f32>()?[0], 1.0);
/// # Ok::<(), ulplab_kernels::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Context {
    pub(crate) mode: Mode,
    pub(crate) isa: Isa,
    pub(crate) parallel: bool,
    pub(crate) default_float: DType,
    pub(crate) overflow: Overflow,
}

impl Default for Context {
    fn default() -> Self {
        Self {
            mode: Mode::Accurate,
            isa: Isa::best(),
            parallel: true,
            default_float: DType::F32,
            overflow: Overflow::Saturate,
        }
    }
}

impl Context {
    /// Chooses accurate or fast kernels.
    #[must_use]
    pub fn with_mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// Chooses an instruction set, which must be available.
    pub fn with_isa(self, isa: Isa) -> Result<Self> {
        if isa.is_available() { Ok(Self { isa, ..self }) } else { Err(Error::IsaUnavailable(isa)) }
    }

    /// Whether large calls spread over rayon's current pool, as they do by default.
    #[must_use]
    pub fn with_parallel(self, parallel: bool) -> Self {
        Self { parallel, ..self }
    }

    /// Chooses what bool and integers promote to: f32 (the default) or f64.
    pub fn with_default_float(self, dtype: DType) -> Result<Self> {
        match dtype {
            DType::F32 | DType::F64 => Ok(Self { default_float: dtype, ..self }),
            _ => Err(Error::UnsupportedDType { what: "the default float", dtype }),
        }
    }

    /// Chooses what an overflow gives in `f8e4m3fn`.
    #[must_use]
    pub fn with_overflow(self, overflow: Overflow) -> Self {
        Self { overflow, ..self }
    }

    /// The chosen mode.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// The chosen instruction set.
    pub fn isa(&self) -> Isa {
        self.isa
    }

    /// Whether large calls spread over threads.
    pub fn is_parallel(&self) -> bool {
        self.parallel
    }

    /// What bool and integers promote to.
    pub fn default_float(&self) -> DType {
        self.default_float
    }

    /// The chosen overflow policy.
    pub fn overflow(&self) -> Overflow {
        self.overflow
    }
}
