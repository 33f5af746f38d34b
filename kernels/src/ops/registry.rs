//! What an op declares about itself.

use std::fmt;
use std::ops::Range;

use crate::dtype::Category;
use crate::lanes::{self, Kernel, Stored};
use crate::math::wide::Wide;
use crate::{DType, Element, Isa, Mode};

/// One elementwise op: its operands, kernels and claimed accuracy.
pub struct Op {
    pub(crate) name: &'static str,
    pub(crate) formula: &'static str,
    pub(crate) operands: &'static [Role],
    pub(crate) bound: fn(DType, Mode) -> Bound,
    /// Must hold f64, and c128 if the op takes complex numbers. A dtype that is left out widens to those.
    pub(crate) accurate: &'static [Routine],
    /// Only the kernels that differ from the accurate ones.
    pub(crate) fast: &'static [Routine],
    /// The f64 result for integers beyond 2^53, where rounding them first would break the bound.
    pub(crate) split_operands: Option<OfSplitOperands>,
    pub(crate) plain: &'static [Routine],
}

type OfSplitOperands = fn(&[Wide<f64>]) -> f64;

/// One operand of an op.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Role {
    /// Its name in the formula.
    pub name: &'static str,
    /// Ordinary values, from which benchmarks and tests draw.
    pub typical: Range<f64>,
}

/// A claimed limit on the error of a result, or of each part of a complex one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bound {
    /// The exact value rounded to nearest, ties to even.
    CorrectlyRounded,
    /// At most this many units in the last place from the exact value.
    Ulp(f64),
}

impl Op {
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
        dtype.category() != Category::Complex || self.routine(DType::C128, Mode::Accurate).is_some()
    }

    /// Whether [`Mode::Fast`] runs a different kernel for results of this dtype.
    pub fn has_fast_kernel(&self, dtype: DType) -> bool {
        self.fast.iter().any(|routine| routine.dtype == dtype)
    }

    /// The error claimed when operands of dtype `operand` give a result of dtype `result`.
    pub fn bound(&self, operand: DType, result: DType, mode: Mode) -> Bound {
        match (self.bound)(result, mode) {
            Bound::CorrectlyRounded if !result.holds(operand) => Bound::Ulp(0.501),
            bound => bound,
        }
    }

    /// The benchmarks' baseline: a plain loop over `std`'s functions, on the bytes of aligned elements.
    #[doc(hidden)]
    pub fn plain_loop(&self, dtype: DType) -> Option<impl Fn(&[&[u8]], &mut [u8]) + use<>> {
        let run = self.plain.iter().find(|routine| routine.dtype == dtype)?.run;
        Some(move |inputs: &[&[u8]], output: &mut [u8]| run(Isa::Scalar, inputs, output))
    }

    pub(crate) fn routine(&self, dtype: DType, mode: Mode) -> Option<&'static Routine> {
        let preferred = if mode == Mode::Fast { self.fast } else { &[] };
        preferred.iter().chain(self.accurate).find(|routine| routine.dtype == dtype)
    }
}

impl fmt::Debug for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// A kernel over the bytes of contiguous, aligned elements.
pub struct Routine {
    pub dtype: DType,
    pub run: fn(Isa, &[&[u8]], &mut [u8]),
}

pub const fn routine<K: Kernel<T, N>, T: Stored + Element, const N: usize>() -> Routine {
    Routine {
        dtype: T::DTYPE,
        run: |isa, inputs, output| {
            let inputs = std::array::from_fn(|operand| bytemuck::cast_slice(inputs[operand]));
            lanes::run::<K, T, N, T>(isa, inputs, bytemuck::cast_slice_mut(output));
        },
    }
}

/// The loops that a programmer would write with `std` alone, as baselines for the benchmarks.
macro_rules! plain {
    (|$($operand:ident),*| $body:expr) => {
        &[
            plain!(half::f16, half::f16::to_f32, half::f16::from_f32, |$($operand),*| $body),
            plain!(half::bf16, half::bf16::to_f32, half::bf16::from_f32, |$($operand),*| $body),
            plain!(f32, f32::from, f32::from, |$($operand),*| $body),
            plain!(f64, f64::from, f64::from, |$($operand),*| $body),
        ]
    };
    ($element:ty, $load:expr, $store:expr, |$($operand:ident),*| $body:expr) => {
        $crate::ops::Routine {
            dtype: <$element as $crate::Element>::DTYPE,
            run: |_, inputs, output| {
                let output: &mut [$element] = bytemuck::cast_slice_mut(output);
                let [$($operand),*] = std::array::from_fn(|operand| {
                    &bytemuck::cast_slice::<u8, $element>(inputs[operand])[..output.len()]
                });
                for (index, result) in output.iter_mut().enumerate() {
                    $(let $operand = $load($operand[index]);)*
                    *result = $store($body);
                }
            },
        }
    };
}
pub(crate) use plain;
