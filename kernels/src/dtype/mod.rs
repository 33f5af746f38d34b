//! Element types, and the formats of the floating ones.

mod digits;
mod element;
mod format;
mod fp8;

use std::fmt;
use std::ops::RangeInclusive;

pub(crate) use digits::digits;
pub(crate) use element::with_element;
pub use element::{C32, C64, C128, Element, FloatElement, Scalar};
pub use format::{FloatFormat, Overflow};
pub(crate) use format::{Specials, two_to};
pub use fp8::{F8E4M3Fn, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz};

/// The kinds of dtype, in the order that they promote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Category {
    /// `bool`.
    Bool,
    /// Signed and unsigned integers.
    Integer,
    /// Real floating point.
    Float,
    /// Pairs of floats.
    Complex,
}

macro_rules! dtypes {
    ($($variant:ident: $size:literal, $category:ident, $name:literal $(| $alias:literal)*;)*) => {
        /// The type of a tensor's elements. It parses from our names, PyTorch's and NumPy's, in any case.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("`", $name, "`", $(", `", $alias, "`"),*)] $variant,)*
        }

        impl DType {
            /// Every dtype, narrowest first within each category.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Bytes per element.
            pub const fn size(self) -> usize {
                match self { $(Self::$variant => $size,)* }
            }

            /// Bool, integer, float or complex.
            pub const fn category(self) -> Category {
                match self { $(Self::$variant => Category::$category,)* }
            }

            pub(crate) const fn names(self) -> &'static [&'static str] {
                match self { $(Self::$variant => &[$name, $($alias),*],)* }
            }
        }
    };
}
dtypes! {
    Bool: 1, Bool, "bool" | "bool_";
    U8: 1, Integer, "u8" | "uint8" | "ubyte";
    U16: 2, Integer, "u16" | "uint16" | "ushort";
    U32: 4, Integer, "u32" | "uint32";
    U64: 8, Integer, "u64" | "uint64";
    I8: 1, Integer, "i8" | "int8";
    I16: 2, Integer, "i16" | "int16" | "short";
    I32: 4, Integer, "i32" | "int32" | "int" | "intc";
    I64: 8, Integer, "i64" | "int64" | "long" | "longlong";
    F8E4M3Fn: 1, Float, "f8e4m3fn" | "float8_e4m3fn";
    F8E5M2: 1, Float, "f8e5m2" | "float8_e5m2";
    F8E4M3Fnuz: 1, Float, "f8e4m3fnuz" | "float8_e4m3fnuz";
    F8E5M2Fnuz: 1, Float, "f8e5m2fnuz" | "float8_e5m2fnuz";
    F16: 2, Float, "f16" | "float16" | "half" | "fp16";
    BF16: 2, Float, "bf16" | "bfloat16";
    F32: 4, Float, "f32" | "float32" | "float" | "single" | "fp32";
    F64: 8, Float, "f64" | "float64" | "double" | "fp64";
    C32: 4, Complex, "c32" | "complex32" | "chalf";
    C64: 8, Complex, "c64" | "complex64" | "cfloat" | "csingle";
    C128: 16, Complex, "c128" | "complex128" | "cdouble";
}

impl DType {
    /// The short name, such as `bf16`.
    pub const fn name(self) -> &'static str {
        self.names()[0]
    }

    /// Whether this is a float or a complex dtype.
    pub const fn is_floating(self) -> bool {
        matches!(self.category(), Category::Float | Category::Complex)
    }

    /// The dtype of a complex number's parts; any other dtype is its own.
    pub const fn part(self) -> Self {
        match self {
            Self::C32 => Self::F16,
            Self::C64 => Self::F32,
            Self::C128 => Self::F64,
            real => real,
        }
    }

    /// How many of those an element has: two if it is complex, and otherwise one.
    pub const fn parts(self) -> usize {
        self.size() / self.part().size()
    }

    /// c128 for a complex dtype, and f64 for any other.
    pub(crate) const fn widest(self) -> Self {
        if matches!(self.category(), Category::Complex) { Self::C128 } else { Self::F64 }
    }

    /// The format of a float, or of a complex number's parts.
    pub const fn float_format(self) -> Option<FloatFormat> {
        FloatFormat::of(self.part())
    }

    /// The values of bool or of an integer dtype.
    pub fn integer_range(self) -> Option<RangeInclusive<i128>> {
        let bits = 8 * self.size();
        match self {
            Self::Bool => Some(0..=1),
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => Some(0..=(1 << bits) - 1),
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => Some(-(1 << (bits - 1))..=(1 << (bits - 1)) - 1),
            _ => None,
        }
    }

    /// Whether this floating dtype holds every value of `other` exactly.
    pub(crate) fn holds(self, other: Self) -> bool {
        let Some(format) = self.float_format() else { return false };
        match (other.integer_range(), other.float_format()) {
            _ if self == other => true,
            (Some(range), _) => *range.end() < 1 << format.precision,
            (_, Some(other_format)) => self.category() >= other.category() && format.holds(other_format),
            _ => false,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
