//! What an op declares about itself.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;

use super::gradient::Gradient;
use super::routine::{PlainLoop, Routine, SplitRoutine};
use crate::context::Mode;
use crate::dtype::{Category, DType};
use crate::error::{Error, Result};

/// One elementwise op: its operands, kernels and claimed accuracy.
pub struct Op {
    pub(crate) name: &'static str,
    pub(crate) formula: &'static str,
    pub(crate) operands: &'static [Role],
    pub(crate) takes: Takes,
    pub(crate) bound: fn(DType, Mode) -> ErrorBound,
    /// Must hold f64, and c128 if the op takes complex numbers. A dtype that is left out widens to those.
    pub(crate) accurate: &'static [Routine],
    /// Only the kernels that differ from the accurate ones.
    pub(crate) fast: &'static [Routine],
    /// The f64 result for integers beyond 2^53, where rounding them first would break the bound.
    pub(crate) split_operands: Option<SplitRoutine>,
    pub(crate) plain: &'static [PlainLoop],
    /// One for each operand.
    pub(crate) gradients: &'static [Gradient],
    /// Whether PyTorch's gradient reads the result, and not the operands. That decides which of them may not be
    /// overwritten before the backward pass.
    pub(crate) saves_result: bool,
}

/// The dtypes that an op accepts.
#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    Everything,
    Reals,
    /// For a gradient's kernel. The backward pass may also use its c128 routine, which has no bound for each part.
    Floats,
}

/// One operand of an op.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Role {
    /// Its name in the formula.
    pub name: &'static str,
    /// Ordinary values, from which benchmarks and tests draw.
    pub typical: Range<f64>,
}

impl Role {
    pub(crate) const GRADIENT: Self = Self { name: "g", typical: -9.0..9.0 };
    pub(crate) const X: Self = Self { name: "x", typical: -9.0..9.0 };
}

/// A claimed limit on the error of a result, or of each part of a complex one.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum ErrorBound {
    /// The exact value rounded to nearest, ties to even.
    CorrectlyRounded,
    /// At most this many units in the last place from the exact value.
    Ulp(f64),
}

impl Op {
    /// The defaults, which suit a gradient's kernel: computed with spare bits, and rounded once.
    pub(crate) const BLANK: Self = Self {
        name: "",
        formula: "",
        operands: &[],
        takes: Takes::Floats,
        bound: |dtype, _| ErrorBound::Ulp(if dtype == DType::F64 { 0.51 } else { 0.501 }),
        accurate: &[],
        fast: &[],
        split_operands: None,
        plain: &[],
        gradients: &[],
        saves_result: false,
    };

    /// The name that PyTorch and the command line use.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it computes, in terms of the operands' names.
    pub fn formula(&self) -> &'static str {
        self.formula
    }

    /// The operands, in order.
    pub fn operands(&self) -> &'static [Role] {
        self.operands
    }

    /// Whether operands of this dtype are accepted.
    pub fn supports(&self, dtype: DType) -> bool {
        match self.takes {
            Takes::Everything => true,
            Takes::Reals => dtype.category() != Category::Complex,
            Takes::Floats => dtype.category() == Category::Float,
        }
    }

    /// Whether this is the kernel of another op's gradient. Its first operand is the incoming gradient.
    pub fn is_gradient(&self) -> bool {
        self.takes == Takes::Floats
    }

    /// Whether [`Mode::Fast`] runs a different kernel for results of this dtype.
    pub fn has_fast_kernel(&self, dtype: DType) -> bool {
        self.fast.iter().any(|routine| routine.dtype == dtype)
    }

    /// The error claimed when operands of dtype `operand` give a result of dtype `result`.
    pub fn bound(&self, operand: DType, result: DType, mode: Mode) -> ErrorBound {
        match (self.bound)(result, mode) {
            ErrorBound::CorrectlyRounded if !result.holds(operand) => ErrorBound::Ulp(0.501),
            bound => bound,
        }
    }

    /// The benchmarks' baseline: a plain loop over `std`'s functions, on the bytes of aligned elements.
    ///
    /// There is one for f16, bf16, f32 and f64. It panics if an input is missing, misaligned or shorter than the output.
    pub fn plain_loop(&self, dtype: DType) -> Option<impl Fn(&[&[u8]], &mut [u8]) + use<>> {
        Some(self.plain.iter().find(|plain| plain.dtype == dtype)?.run)
    }

    pub(crate) fn check_support(&self, dtype: DType) -> Result<()> {
        if self.supports(dtype) { Ok(()) } else { Err(Error::UnsupportedDType { what: self.name, dtype }) }
    }

    pub(crate) fn check_arity(&self, found: usize) -> Result<()> {
        let expected = self.operands.len();
        if found == expected { Ok(()) } else { Err(Error::Arity { op: self.name, expected, found }) }
    }

    pub(crate) fn routine(&self, dtype: DType, mode: Mode) -> Option<&'static Routine> {
        let preferred = if mode == Mode::Fast { self.fast } else { &[] };
        preferred.iter().chain(self.accurate).find(|routine| routine.dtype == dtype)
    }
}

/// Ops are statics, so each is equal only to itself.
impl PartialEq for Op {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Op {}

impl Hash for Op {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

impl fmt::Debug for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
