//! The formats that a step of a computation may round to.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};
use crate::number::{DType, Format, two_to};

/// What a step rounds to: a real float dtype, or tf32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Precision {
    dtype: DType,
    /// Fewer than the dtype's for tf32, which has the range of f32.
    bits: u32,
}

impl Precision {
    /// Single precision.
    pub const F32: Self = Self { dtype: DType::F32, bits: 24 };
    /// Double precision.
    pub const F64: Self = Self { dtype: DType::F64, bits: 53 };
    /// What tensor cores cut f32 operands to.
    pub const TF32: Self = Self { dtype: DType::F32, bits: 11 };

    /// An error unless the dtype is a real float.
    pub fn of(dtype: DType) -> Result<Self> {
        if !dtype.is_real_float() {
            return Err(Error::refused(format!("steps cannot round to {dtype}, which is no real float")));
        }
        Ok(Self { dtype, bits: Format::of(dtype).precision })
    }

    /// What a kernel with results of this dtype computes in, unless it is said otherwise.
    pub fn usual_for(result: DType) -> Self {
        if result == DType::F64 { Self::F64 } else { Self::F32 }
    }

    /// Significant bits, with the implicit one.
    pub fn bits(self) -> u32 {
        self.bits
    }

    /// Whether it has fewer bits than f32.
    pub(crate) fn is_narrow(self) -> bool {
        self.bits < Self::F32.bits
    }

    /// What sums are kept in and functions are computed in, before a step rounds to this.
    pub(crate) fn working(self) -> Self {
        Self::usual_for(self.dtype)
    }

    /// The largest relative error of one rounding. It is twice as large for tf32, which is cut and not rounded.
    pub(crate) fn unit(self) -> f64 {
        two_to(i32::from(self == Self::TF32) - self.bits as i32)
    }

    pub(crate) fn limits(self) -> Limits {
        let format = Format::of(self.dtype);
        Limits { bits: self.bits, min_normal: two_to(format.min_exponent), max: format.max() }
    }
}

/// The range and the bits of a precision, as an inner loop wants them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    pub bits: u32,
    pub min_normal: f64,
    pub max: f64,
}

impl Limits {
    /// Whether the value is zero, or a normal number with no more than these bits.
    #[inline(always)]
    pub fn holds(self, value: f64) -> bool {
        let dropped_bits = value.to_bits() & ((1 << (f64::MANTISSA_DIGITS - self.bits)) - 1);
        (dropped_bits == 0) & ((value.abs() >= self.min_normal) | (value == 0.0))
    }

    /// To nearest, with an infinity past the largest number.
    pub fn round(self, value: f64) -> f64 {
        if self.bits == f64::MANTISSA_DIGITS || !value.is_finite() {
            return value;
        }
        let spacing = binade(value.abs().max(self.min_normal)) * two_to(1 - self.bits as i32);
        let rounded = (value / spacing).round_ties_even() * spacing;
        if rounded.abs() > self.max { f64::INFINITY.copysign(value) } else { rounded }
    }
}

/// The power of two at or below a normal magnitude.
#[inline(always)]
pub fn binade(value: f64) -> f64 {
    f64::from_bits(value.to_bits() & f64::INFINITY.to_bits())
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::TF32 { "tf32" } else { self.dtype.name() })
    }
}

impl FromStr for Precision {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.trim().eq_ignore_ascii_case("tf32") {
            return Ok(Self::TF32);
        }
        let floats = DType::ALL.iter().filter(|dtype| dtype.is_real_float()).map(|dtype| dtype.name());
        Self::of(text.parse().map_err(|_| Error::unknown("precision", text, floats.chain(["tf32"])))?)
    }
}
