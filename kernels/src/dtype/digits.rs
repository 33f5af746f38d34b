//! Prints a value of any dtype.

use std::fmt;

use super::{DType, Scalar};

/// Digits that read back as the same value of `dtype`. Below f32 they are those of the equal f64.
pub fn digits(value: Scalar, dtype: DType) -> String {
    let real =
        |value: f64| if dtype.part() == DType::F32 { format!("{:?}", value as f32) } else { format!("{value:?}") };
    match value {
        Scalar::Bool(value) => value.to_string(),
        Scalar::Int(value) => value.to_string(),
        Scalar::UInt(value) => value.to_string(),
        Scalar::Float(value) => real(value),
        Scalar::Complex(value) => {
            let sign = if value.im.is_sign_negative() && !value.im.is_nan() { '-' } else { '+' };
            format!("{}{sign}{}i", real(value.re), real(value.im.abs()))
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&digits(*self, self.dtype()))
    }
}
