//! The one table of the dtypes that the lab knows.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};

/// Where a float keeps the values that are not finite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Specials {
    /// The top exponent holds the infinities and NaNs.
    Ieee,
    /// The top code is NaN, and there is no infinity.
    NanAtTop,
    /// The code of −0 is NaN, and there is no infinity.
    NanAtNegativeZero,
    /// Every code is a number.
    Absent,
    /// The top code is NaN, and the others are powers of two: there is no sign, no zero and no infinity.
    ExponentOnly,
}

/// How the bits of a real number, or of one part of a complex one, are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Integer {
        bits: u32,
        is_signed: bool,
    },
    /// A sign, a biased exponent and a fraction. The precision counts the implicit bit.
    Float {
        bits: u32,
        precision: u32,
        bias: i32,
        specials: Specials,
    },
}

const fn integer(bits: u32, is_signed: bool) -> Encoding {
    Encoding::Integer { bits, is_signed }
}

const fn float(bits: u32, precision: u32, bias: i32, specials: Specials) -> Encoding {
    Encoding::Float { bits, precision, bias, specials }
}

macro_rules! table {
    ($($variant:ident = $parts:literal * $encoding:expr, $name:literal $(| $alias:literal)*;)*) => {
        /// The type of an array's elements. It parses from our names, PyTorch's and NumPy's, in any case.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("`", $name, "`", $(", `", $alias, "`"),*)] $variant,)*
        }

        impl DType {
            /// Every dtype: integers, then floats, then complex numbers, each with the narrowest first.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// How many real numbers an element has: two if it is complex, and otherwise one.
            pub const fn parts(self) -> usize {
                match self { $(Self::$variant => $parts,)* }
            }

            pub(super) const fn encoding(self) -> Encoding {
                match self { $(Self::$variant => $encoding,)* }
            }

            const fn names(self) -> &'static [&'static str] {
                match self { $(Self::$variant => &[$name, $($alias),*],)* }
            }
        }
    };
}

table! {
    Bool = 1 * integer(1, false), "bool" | "bool_";
    U8 = 1 * integer(8, false), "u8" | "uint8" | "ubyte";
    U16 = 1 * integer(16, false), "u16" | "uint16" | "ushort";
    U32 = 1 * integer(32, false), "u32" | "uint32";
    U64 = 1 * integer(64, false), "u64" | "uint64";
    I8 = 1 * integer(8, true), "i8" | "int8";
    I16 = 1 * integer(16, true), "i16" | "int16" | "short";
    I32 = 1 * integer(32, true), "i32" | "int32" | "int" | "intc";
    I64 = 1 * integer(64, true), "i64" | "int64" | "long" | "longlong";
    E2M1 = 1 * float(4, 2, 1, Specials::Absent), "e2m1" | "float4_e2m1fn" | "f4e2m1fn" | "f4e2m1" | "fp4";
    E2M3 = 1 * float(6, 4, 1, Specials::Absent), "e2m3" | "float6_e2m3fn" | "f6e2m3fn" | "f6e2m3";
    E3M2 = 1 * float(6, 3, 3, Specials::Absent), "e3m2" | "float6_e3m2fn" | "f6e3m2fn" | "f6e3m2";
    E8M0 = 1 * float(8, 1, 127, Specials::ExponentOnly), "e8m0" | "float8_e8m0fnu" | "f8e8m0fnu" | "f8e8m0";
    F8E4M3Fn = 1 * float(8, 4, 7, Specials::NanAtTop), "f8e4m3fn" | "float8_e4m3fn";
    F8E5M2 = 1 * float(8, 3, 15, Specials::Ieee), "f8e5m2" | "float8_e5m2";
    F8E4M3Fnuz = 1 * float(8, 4, 8, Specials::NanAtNegativeZero), "f8e4m3fnuz" | "float8_e4m3fnuz";
    F8E5M2Fnuz = 1 * float(8, 3, 16, Specials::NanAtNegativeZero), "f8e5m2fnuz" | "float8_e5m2fnuz";
    F16 = 1 * float(16, 11, 15, Specials::Ieee), "f16" | "float16" | "half" | "fp16";
    BF16 = 1 * float(16, 8, 127, Specials::Ieee), "bf16" | "bfloat16";
    F32 = 1 * float(32, 24, 127, Specials::Ieee), "f32" | "float32" | "float" | "single" | "fp32";
    F64 = 1 * float(64, 53, 1023, Specials::Ieee), "f64" | "float64" | "double" | "fp64";
    C32 = 2 * Self::F16.encoding(), "c32" | "complex32" | "chalf";
    C64 = 2 * Self::F32.encoding(), "c64" | "complex64" | "cfloat" | "csingle";
    C128 = 2 * Self::F64.encoding(), "c128" | "complex128" | "cdouble";
}

impl DType {
    /// The short name, such as `bf16`.
    pub const fn name(self) -> &'static str {
        self.names()[0]
    }

    /// The dtype of a complex number's parts. Any other dtype is its own.
    pub const fn part(self) -> Self {
        match self {
            Self::C32 => Self::F16,
            Self::C64 => Self::F32,
            Self::C128 => Self::F64,
            real => real,
        }
    }

    /// Bits in one part of an element.
    pub const fn part_bits(self) -> usize {
        let (Encoding::Integer { bits, .. } | Encoding::Float { bits, .. }) = self.encoding();
        bits as usize
    }

    /// Bytes in one part of an element. One of fewer than eight bits has a byte to itself, and lies in its low bits.
    pub const fn part_size(self) -> usize {
        self.part_bits().div_ceil(8)
    }

    /// Whether it is a float that exists for block formats. Few libraries have those, so their codes often come as u8.
    pub const fn is_for_blocks(self) -> bool {
        matches!(self.encoding(), Encoding::Float { specials: Specials::Absent | Specials::ExponentOnly, .. })
    }

    /// Bytes in an element.
    pub const fn size(self) -> usize {
        self.parts() * self.part_size()
    }

    /// Whether it is a real or a complex float.
    pub const fn is_floating(self) -> bool {
        matches!(self.encoding(), Encoding::Float { .. })
    }

    /// Whether it is a float and not complex.
    pub const fn is_real_float(self) -> bool {
        self.is_floating() && !self.is_complex()
    }

    /// Whether it is a pair of floats.
    pub const fn is_complex(self) -> bool {
        self.parts() == 2
    }

    /// Whether it is an integer that can be negative.
    pub const fn is_signed_integer(self) -> bool {
        matches!(self.encoding(), Encoding::Integer { is_signed: true, .. })
    }

    /// The float that PyTorch promotes these to. None if they are all integers, or if fp8 meets another float.
    pub fn common_float(dtypes: &[Self]) -> Option<Self> {
        let floats = dtypes.iter().copied().filter(|dtype| dtype.is_floating());
        let holds = |wide: Self, narrow: Self| match (wide.encoding(), narrow.encoding()) {
            _ if narrow.size() == 1 => wide == narrow,
            (Encoding::Float { precision, bias, .. }, Encoding::Float { precision: least, bias: reach, .. }) => {
                precision >= least && bias >= reach && wide.parts() >= narrow.parts()
            }
            _ => false,
        };
        floats.clone().next()?;
        Self::ALL.iter().copied().find(|&wide| floats.clone().all(|narrow| holds(wide, narrow)))
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_ascii_lowercase();
        let name = match lower.rsplit_once('.') {
            // NumPy and PyTorch give `float` and `int` different widths.
            Some(("np" | "numpy", "float")) => "f64",
            Some(("np" | "numpy", "int")) => "i64",
            Some(("torch" | "np" | "numpy" | "jnp" | "jax.numpy" | "ml_dtypes", name)) => name,
            _ => &lower,
        };
        let found = Self::ALL.iter().find(|dtype| dtype.names().contains(&name));
        found.copied().ok_or_else(|| Error::unknown("dtype", text, Self::ALL.iter().map(|dtype| dtype.name())))
    }
}
