//! The Rust type of each dtype, and the scalar that holds a value of any of them.

use std::fmt;

use bytemuck::{CheckedBitPattern, NoUninit, Pod};
use half::{bf16, f16};
use num_complex::Complex;

use super::{DType, F8E4M3Fn, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, Overflow};

/// A complex number of two f16.
pub type C32 = Complex<f16>;
/// A complex number of two f32.
pub type C64 = Complex<f32>;
/// A complex number of two f64.
pub type C128 = Complex<f64>;

/// A value of any dtype, held exactly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    /// A truth value.
    Bool(bool),
    /// A signed integer.
    Int(i64),
    /// An unsigned integer.
    UInt(u64),
    /// A real number.
    Float(f64),
    /// A complex number.
    Complex(C128),
}

impl Scalar {
    /// The dtype that holds it.
    pub fn dtype(self) -> DType {
        match self {
            Self::Bool(_) => DType::Bool,
            Self::Int(_) => DType::I64,
            Self::UInt(_) => DType::U64,
            Self::Float(_) => DType::F64,
            Self::Complex(_) => DType::C128,
        }
    }

    /// The real part, as an f64 that rounds to a narrower float as the exact value would.
    #[inline(always)]
    fn to_odd(self) -> f64 {
        let integer = |magnitude: u64| match magnitude >> 53 {
            0 => magnitude as f64,
            _ => ((magnitude | ((magnitude & 0x7ff) + 0x7ff)) & !0x7ff) as f64,
        };
        match self {
            Self::Int(value) => integer(value.unsigned_abs()).copysign(value as f64),
            Self::UInt(value) => integer(value),
            other => f64::from_scalar(other),
        }
    }
}

impl<T: Element> From<T> for Scalar {
    fn from(value: T) -> Self {
        value.to_scalar()
    }
}

/// The Rust type of a [`DType`].
pub trait Element: Copy + PartialEq + fmt::Debug + Send + Sync + Sealed + 'static {
    /// Its dtype.
    const DTYPE: DType;

    /// The exact value.
    fn to_scalar(self) -> Scalar;

    /// Converts as [`Tensor::to_dtype`](crate::Tensor::to_dtype) does: to a float, with one rounding.
    fn from_scalar(value: Scalar) -> Self;
}

pub trait Sealed: NoUninit + CheckedBitPattern {}

/// The Rust type of a real or complex floating [`DType`].
pub trait FloatElement: Element + SealedFloat {}

pub trait SealedFloat: Pod {}

impl<T: Element + SealedFloat> FloatElement for T {}

macro_rules! element {
    ($element:ty, $dtype:ident, |$this:ident| $to_scalar:expr, |$value:ident| $from_scalar:expr) => {
        impl Sealed for $element {}

        impl Element for $element {
            const DTYPE: DType = DType::$dtype;

            #[inline(always)]
            fn to_scalar(self) -> Scalar {
                let $this = self;
                $to_scalar
            }

            #[inline(always)]
            fn from_scalar($value: Scalar) -> Self {
                $from_scalar
            }
        }
    };
}

macro_rules! primitives {
    ($($element:ty: $dtype:ident as $variant:ident),*) => {$(
        element!($element, $dtype, |this| Scalar::$variant(this.into()), |value| match value {
            Scalar::Bool(value) => u8::from(value) as Self,
            Scalar::Int(value) => value as Self,
            Scalar::UInt(value) => value as Self,
            Scalar::Float(value) => value as Self,
            Scalar::Complex(value) => value.re as Self,
        });
    )*};
}
primitives!(u8: U8 as UInt, u16: U16 as UInt, u32: U32 as UInt, u64: U64 as UInt);
primitives!(i8: I8 as Int, i16: I16 as Int, i32: I32 as Int, i64: I64 as Int);
primitives!(f32: F32 as Float, f64: F64 as Float);
impl SealedFloat for f32 {}
impl SealedFloat for f64 {}

macro_rules! small_floats {
    ($($element:ident: $dtype:ident),*) => {$(
        impl SealedFloat for $element {}

        element!($element, $dtype, |this| Scalar::Float(this.to_f64()), |value| {
            let format = const { DType::$dtype.float_format().unwrap() };
            Self::from_bits(format.encode(value.to_odd(), Overflow::Saturate) as _)
        });
    )*};
}
small_floats!(F8E4M3Fn: F8E4M3Fn, F8E5M2: F8E5M2, F8E4M3Fnuz: F8E4M3Fnuz, F8E5M2Fnuz: F8E5M2Fnuz, f16: F16, bf16: BF16);

macro_rules! complexes {
    ($($element:ident: $part:ident),*) => {$(
        impl SealedFloat for $element {}

        element!($element, $element, |this| Scalar::Complex(C128::new(this.re.into(), this.im.into())), |value| {
            let imaginary = if let Scalar::Complex(value) = value { value.im } else { 0.0 };
            Self::new($part::from_scalar(value), $part::from_scalar(Scalar::Float(imaginary)))
        });
    )*};
}
complexes!(C32: f16, C64: f32, C128: f64);

element!(bool, Bool, |this| Scalar::Bool(this), |value| C128::from_scalar(value) != C128::new(0.0, 0.0));

/// Evaluates `$body` with `$element` naming the Rust type of `$dtype`.
macro_rules! with_element {
    ($dtype:expr, $element:ident => $body:expr) => {
        $crate::dtype::with_element!(@arms $dtype, $element, $body,
            Bool bool, U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64,
            F8E4M3Fn $crate::dtype::F8E4M3Fn, F8E5M2 $crate::dtype::F8E5M2,
            F8E4M3Fnuz $crate::dtype::F8E4M3Fnuz, F8E5M2Fnuz $crate::dtype::F8E5M2Fnuz,
            F16 half::f16, BF16 half::bf16, F32 f32, F64 f64, C32 $crate::dtype::C32, C64 $crate::dtype::C64, C128 $crate::dtype::C128)
    };
    (@arms $dtype:expr, $element:ident, $body:expr, $($variant:ident $type:ty),*) => {
        match $dtype {
            $($crate::dtype::DType::$variant => {
                type $element = $type;
                $body
            })*
        }
    };
}
pub(crate) use with_element;
