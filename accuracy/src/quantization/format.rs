//! The table of block formats, and the rules that give a block its scale.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};
use crate::number::{DType, Format, two_to};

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

/// The arithmetic of one block format, on values in f64.
///
/// A quotient of f64 lands on a tie of the elements or of the scales only if the exact one does: a tie times a divisor
/// has few enough bits to be an f64 itself. So rounding the quotient again is rounding the exact value once.
#[derive(Clone, Copy, Debug)]
pub struct ElementRounding {
    pub largest: f64,
    pub min_normal: f64,
    /// The spacing of the elements between 1 and 2.
    pub epsilon: f64,
    emax: i32,
    scales: Format,
}

const EXPONENT_BITS: u64 = 0x7ff << 52;
/// Those of e8m0 reach so far on both sides.
const MAX_SCALE_EXPONENT: i32 = 127;

impl ElementRounding {
    pub fn of(format: BlockFormat) -> Self {
        let element = Format::of(format.element);
        Self {
            largest: element.max(),
            min_normal: two_to(element.min_exponent),
            epsilon: two_to(1 - element.precision as i32),
            emax: element.max_exponent(),
            scales: Format::of(format.scale),
        }
    }

    /// The magnitude, held to the largest element. So is NaN.
    #[inline(always)]
    pub fn saturated(&self, value: f64) -> f64 {
        if value.abs() < self.largest { value.abs() } else { self.largest }
    }

    /// The spacing of the elements around a saturated magnitude.
    #[inline(always)]
    pub fn spacing(&self, size: f64) -> f64 {
        let size = if size > self.min_normal { size } else { self.min_normal };
        f64::from_bits(size.to_bits() & EXPONENT_BITS) * self.epsilon
    }

    /// The nearest element, with ties to even. It has no branch, so that it vectorises.
    #[inline(always)]
    pub fn round(&self, value: f64) -> f64 {
        let size = self.saturated(value);
        // Beside this number, f64 has the spacing of the elements.
        let shifter = self.spacing(size) * two_to(52);
        ((size + shifter) - shifter).copysign(value)
    }

    /// The values of amax between 1 and 2 at which `rceil` and `even` step up.
    pub fn thresholds(&self) -> [f64; 2] {
        [self.largest * two_to(-self.emax), 2.0 - self.epsilon / 2.0]
    }

    /// The smallest scale that a rule gives.
    pub fn least_scale(&self, rule: ScaleRule) -> f64 {
        two_to(if rule.gives_powers() { -MAX_SCALE_EXPONENT } else { self.scales.min_exponent })
    }

    /// The nearest scale, even a subnormal one or zero.
    #[inline]
    pub fn round_scale(&self, scale: f64) -> f64 {
        self.scales.value(self.scales.round(scale.min(self.scales.max())))
    }

    /// The scale of a block, held to the range of the scales. One NaN makes it NaN.
    #[inline]
    pub fn scale(&self, rule: ScaleRule, amax: f64, tensor_scale: f64) -> f64 {
        if amax.is_nan() {
            return f64::NAN;
        }
        let exponent = (amax.to_bits() >> 52) as i32 - 1023;
        let fraction = f64::from_bits(amax.to_bits() & !EXPONENT_BITS | 1_f64.to_bits());
        let steps_up = match rule {
            ScaleRule::Floor => false,
            ScaleRule::Ceil => fraction > 1.0,
            ScaleRule::Rceil => fraction > self.thresholds()[0],
            ScaleRule::Even => fraction >= self.thresholds()[1],
            _ => return self.round_scale((amax / (self.largest * tensor_scale)).max(self.least_scale(rule))),
        };
        two_to((exponent + i32::from(steps_up) - self.emax).clamp(-MAX_SCALE_EXPONENT, MAX_SCALE_EXPONENT))
    }
}
