//! The kinds of values that operands can be filled with, to look for data on which a kernel is slow.

use std::fmt;
use std::str::FromStr;

use ulplab_kernels::{DType, Device, Tensor, make_tensor};

use crate::error::{Error, Result};

/// What every tensor operand holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Values {
    /// The op's typical values.
    #[default]
    Ordinary,
    /// NaN.
    Nan,
    /// −∞.
    MinusInfinity,
    /// Zeros.
    Zeros,
    /// Subnormal numbers.
    Subnormal,
    /// Numbers of the top binade, for which exp and xlogy overflow.
    Huge,
}

impl Values {
    /// Every kind.
    pub const ALL: &[Self] =
        &[Self::Ordinary, Self::Nan, Self::MinusInfinity, Self::Zeros, Self::Subnormal, Self::Huge];
    const NAMES: [&str; 6] = ["ordinary", "nan", "-inf", "zeros", "subnormal", "huge"];

    /// A contiguous tensor. `typical` is the range of the ordinary values.
    pub(crate) fn draw(
        self,
        shape: &[usize],
        dtype: DType,
        typical: [f64; 2],
        device: Device,
        seed: u64,
    ) -> Result<Tensor> {
        let format = || dtype.float_format().ok_or(Error::OnlyOrdinary);
        let [low, high] = match self {
            Self::Ordinary => typical,
            Self::Nan => return Ok(Tensor::full_on(shape, f64::NAN, dtype, device)?),
            Self::MinusInfinity if matches!(dtype, DType::F8E4M3Fn | DType::F8E4M3Fnuz | DType::F8E5M2Fnuz) => {
                return Err(Error::NoInfinity(dtype));
            }
            Self::MinusInfinity => return Ok(Tensor::full_on(shape, f64::NEG_INFINITY, dtype, device)?),
            Self::Zeros => return Ok(Tensor::full_on(shape, 0, dtype, device)?),
            Self::Subnormal => [format()?.spacing_at(0.0), format()?.min_normal()],
            Self::Huge => [format()?.max / 2.0, format()?.max],
        };
        Ok(make_tensor(shape, dtype).low(low).high(high).device(device).seed(seed).build()?)
    }
}

impl fmt::Display for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize])
    }
}

impl FromStr for Values {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let index = Self::NAMES.iter().position(|name| name.eq_ignore_ascii_case(text.trim()));
        index.map(|index| Self::ALL[index]).ok_or_else(|| Error::unknown("kind of values", text, &Self::NAMES))
    }
}
