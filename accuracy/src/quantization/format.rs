//! The table of block formats, and the rules that give a block its scale.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};
use crate::number::DType;

/// The dtypes of a format's elements and scales, and how many elements share a scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BlockFormat {
    /// Such as `mxfp4`.
    pub name: &'static str,
    /// The dtype of its elements.
    pub element: DType,
    /// The dtype of its scales.
    pub scale: DType,
    /// The length of a block. None where the user chooses the blocks.
    pub length: Option<usize>,
}

const fn row(name: &'static str, element: DType, scale: DType, length: Option<usize>) -> BlockFormat {
    BlockFormat { name, element, scale, length }
}

impl BlockFormat {
    /// Every format.
    pub const ALL: &[Self] = &[
        row("mxfp4", DType::E2M1, DType::E8M0, Some(32)),
        row("mxfp6_e2m3", DType::E2M3, DType::E8M0, Some(32)),
        row("mxfp6_e3m2", DType::E3M2, DType::E8M0, Some(32)),
        row("mxfp8_e4m3", DType::F8E4M3Fn, DType::E8M0, Some(32)),
        row("mxfp8_e5m2", DType::F8E5M2, DType::E8M0, Some(32)),
        row("nvfp4", DType::E2M1, DType::F8E4M3Fn, Some(16)),
        row("fp8_e4m3", DType::F8E4M3Fn, DType::F32, None),
        row("fp8_e5m2", DType::F8E5M2, DType::F32, None),
    ];

    /// Whether one more scale, of f32, multiplies the whole tensor.
    pub fn has_tensor_scale(self) -> bool {
        self.scale == DType::F8E4M3Fn
    }

    /// The rules that can give its scales. The first is its usual one.
    pub fn rules(self) -> &'static [ScaleRule] {
        use ScaleRule::{Ceil, Even, Floor, Nearest, Rceil};
        match self.scale {
            DType::E8M0 => &[Floor, Ceil, Rceil, Even],
            DType::F32 => &[Nearest, Floor, Ceil, Rceil, Even],
            _ => &[Nearest],
        }
    }
}

impl fmt::Display for BlockFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}

impl FromStr for BlockFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = Self::ALL.iter().find(|format| format.name.eq_ignore_ascii_case(text.trim()));
        found.copied().ok_or_else(|| Error::unknown("block format", text, Self::ALL.iter().map(|format| format.name)))
    }
}

/// How a block's scale follows from its amax, the largest magnitude in it. Below, `largest` is the largest element,
/// and emax is the exponent of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ScaleRule {
    /// 2^(⌊log2 amax⌋ − emax), the rule of the Open Compute Project. The amax itself may saturate.
    Floor,
    /// 2^(⌈log2 amax⌉ − emax).
    Ceil,
    /// 2^⌈log2(amax / largest)⌉, the least power of two under which nothing saturates.
    Rceil,
    /// `floor`, after the amax is rounded to the elements' precision with ties up.
    Even,
    /// amax / largest, rounded to the dtype of the scales.
    Nearest,
    /// No rule: the scales were calibrated or searched for, and only the elements are judged.
    Any,
}

impl ScaleRule {
    /// Every rule.
    pub const ALL: [Self; 6] = [Self::Floor, Self::Ceil, Self::Rceil, Self::Even, Self::Nearest, Self::Any];

    /// The name that it parses from.
    pub fn name(self) -> &'static str {
        ["floor", "ceil", "rceil", "even", "nearest", "any"][self as usize]
    }

    /// Whether its scales are powers of two, so that dividing by one is exact.
    pub(crate) fn gives_powers(self) -> bool {
        !matches!(self, Self::Nearest | Self::Any)
    }
}

impl fmt::Display for ScaleRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for ScaleRule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|rule| rule.name().eq_ignore_ascii_case(text.trim()));
        found.ok_or_else(|| Error::unknown("scale rule", text, Self::ALL.into_iter().map(Self::name)))
    }
}
