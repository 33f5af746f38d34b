//! The four 8-bit floats, as storage types.

use std::fmt;

use bytemuck::{Pod, Zeroable};

use super::{DType, FloatFormat, Overflow};

macro_rules! fp8 {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Default, Pod, Zeroable)]
        #[repr(transparent)]
        pub struct $name(u8);

        impl $name {
            const FORMAT: FloatFormat = DType::$name.float_format().unwrap();

            /// The largest finite value.
            pub const MAX: Self = Self::from_f64(Self::FORMAT.max);

            /// The value with this encoding.
            pub const fn from_bits(bits: u8) -> Self {
                Self(bits)
            }

            /// The encoding.
            pub const fn to_bits(self) -> u8 {
                self.0
            }

            /// Rounds once, to nearest even.
            pub const fn from_f64(value: f64) -> Self {
                Self(Self::FORMAT.encode(value, Overflow::Saturate) as u8)
            }

            /// The exact value.
            #[inline]
            pub const fn to_f64(self) -> f64 {
                static VALUES: [f64; 256] = decode_all($name::FORMAT);
                VALUES[self.0 as usize]
            }

            /// Whether this is NaN.
            pub const fn is_nan(self) -> bool {
                self.to_f64().is_nan()
            }

            /// Whether this is an infinity, which only [`F8E5M2`] has.
            pub const fn is_infinite(self) -> bool {
                self.to_f64().is_infinite()
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.to_f64() == other.to_f64()
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.to_f64().fmt(f)
            }
        }
    )*};
}
fp8! {
    /// 4 exponent and 3 fraction bits, up to 448, with no infinity. Overflow saturates.
    F8E4M3Fn,
    /// 5 exponent and 2 fraction bits, up to 57344, with IEEE 754's special values.
    F8E5M2,
    /// 4 exponent and 3 fraction bits, up to 240, with no infinity and no −0. Overflow gives NaN.
    F8E4M3Fnuz,
    /// 5 exponent and 2 fraction bits, up to 57344, with no infinity and no −0. Overflow gives NaN.
    F8E5M2Fnuz,
}

const fn decode_all(format: FloatFormat) -> [f64; 256] {
    let mut values = [0.0; 256];
    let mut bits = 0;
    while bits < 256 {
        values[bits] = format.decode(bits as u16);
        bits += 1;
    }
    values
}
