//! Binary floating-point formats, and one rounding from f64 to those of 16 bits or fewer.

use super::DType;

/// 2^exponent, for a normal result.
#[inline(always)]
pub const fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// What a value too large for `f8e4m3fn` becomes. The format has no infinity, and libraries disagree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Overflow {
    /// ±448, as in PyTorch.
    #[default]
    Saturate,
    /// NaN, as in ml_dtypes and JAX.
    Nan,
}

/// Where a format keeps its non-finite values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Specials {
    /// The top exponent holds infinities and NaNs.
    Ieee,
    /// The top code is NaN, and there is no infinity.
    Finite,
    /// The code of −0 is NaN, and there is no infinity.
    FiniteUnsignedZero,
}

impl Specials {
    pub const ALL: [Self; 3] = [Self::Ieee, Self::Finite, Self::FiniteUnsignedZero];
}

/// The precision and range of a float dtype.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FloatFormat {
    /// Significant bits, the implicit one included.
    pub precision: u32,
    /// The exponent of the smallest normal number.
    pub min_exponent: i32,
    /// The largest finite value.
    pub max: f64,
    width: u32,
    pub(crate) specials: Specials,
}

impl FloatFormat {
    pub(super) const fn of(dtype: DType) -> Option<Self> {
        let (precision, min_exponent, max, specials) = match dtype {
            DType::F8E4M3Fn => (4, -6, 448.0, Specials::Finite),
            DType::F8E5M2 => (3, -14, 57344.0, Specials::Ieee),
            DType::F8E4M3Fnuz => (4, -7, 240.0, Specials::FiniteUnsignedZero),
            DType::F8E5M2Fnuz => (3, -15, 57344.0, Specials::FiniteUnsignedZero),
            DType::F16 => (11, -14, 65504.0, Specials::Ieee),
            DType::BF16 => (8, -126, 255.0 * two_to(120), Specials::Ieee),
            DType::F32 => (24, -126, f32::MAX as f64, Specials::Ieee),
            DType::F64 => (53, -1022, f64::MAX, Specials::Ieee),
            _ => return None,
        };
        Some(Self { precision, min_exponent, max, width: 8 * dtype.size() as u32, specials })
    }

    /// The smallest positive normal number.
    pub const fn min_normal(self) -> f64 {
        two_to(self.min_exponent)
    }

    /// The gap between the format's values in the binade of `value`.
    pub const fn spacing_at(self, value: f64) -> f64 {
        let binade = f64::from_bits(value.to_bits() & (0x7ff << 52));
        binade.max(self.min_normal()) * two_to(1 - self.precision as i32)
    }

    pub(super) fn holds(self, other: Self) -> bool {
        self.specials == Specials::Ieee
            && self.precision >= other.precision
            && self.max >= other.max
            && self.spacing_at(0.0) <= other.spacing_at(0.0)
    }

    /// The bits of a non-negative value, rounded to nearest even as if the exponent had no upper limit.
    #[inline(always)]
    pub(crate) const fn magnitude_bits(self, magnitude: f64) -> u64 {
        if magnitude < self.min_normal() {
            let shifter = self.spacing_at(0.0) * two_to(52);
            return (magnitude + shifter).to_bits() - shifter.to_bits();
        }
        let dropped = 53 - self.precision;
        let bits = magnitude.to_bits() - two_to(self.min_exponent - 1).to_bits();
        (bits + (1 << (dropped - 1)) - 1 + ((bits >> dropped) & 1)) >> dropped
    }

    /// The bits of `value`, rounded once, in a format of at most 16 bits.
    #[inline(always)]
    pub(crate) const fn encode(self, value: f64, overflow: Overflow) -> u16 {
        let sign_bit = 1 << (self.width - 1);
        let sign = if value.is_sign_negative() { sign_bit } else { 0 };
        let (magnitude, max) = (self.magnitude_bits(value.abs()), self.magnitude_bits(self.max));
        let bits = match (self.specials, overflow) {
            (Specials::FiniteUnsignedZero, _) if magnitude == 0 => 0,
            _ if magnitude <= max => sign | magnitude,
            (Specials::FiniteUnsignedZero, _) => sign_bit,
            _ if value.is_nan() => sign | (sign_bit - 1),
            (Specials::Finite, Overflow::Saturate) => sign | max,
            _ => sign | (max + 1),
        };
        bits as u16
    }

    /// The value of the bits of a format of at most 16 bits.
    pub(super) const fn decode(self, bits: u16) -> f64 {
        let sign_bit = 1 << (self.width - 1);
        let (is_negative, magnitude) = (bits as u64 & sign_bit != 0, bits as u64 & (sign_bit - 1));
        let max = self.magnitude_bits(self.max);
        let value = match self.specials {
            Specials::FiniteUnsignedZero if is_negative && magnitude == 0 => f64::NAN,
            Specials::Ieee if magnitude == max + 1 => f64::INFINITY,
            _ if magnitude > max => f64::NAN,
            _ if magnitude < 1 << (self.precision - 1) => magnitude as f64 * self.spacing_at(0.0),
            _ => f64::from_bits((magnitude << (53 - self.precision)) + two_to(self.min_exponent - 1).to_bits()),
        };
        if is_negative { -value } else { value }
    }
}
