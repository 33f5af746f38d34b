//! The Rust types of the dtypes.

use bytemuck::{NoUninit, pod_read_unaligned};
use half::{bf16, f16};
use num_complex::Complex;

use crate::number::DType;

/// A Rust type whose bytes are those of a dtype.
pub trait Element: NoUninit {
    /// That dtype.
    const DTYPE: DType;

    /// The element with these bytes. It panics unless they are as many as the type has.
    fn from_bytes(bytes: &[u8]) -> Self;
}

impl Element for bool {
    const DTYPE: DType = DType::Bool;

    fn from_bytes(bytes: &[u8]) -> Self {
        pod_read_unaligned::<u8>(bytes) != 0
    }
}

macro_rules! elements {
    ($($type:ty: $dtype:ident),*) => {$(
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;

            #[inline]
            fn from_bytes(bytes: &[u8]) -> Self {
                pod_read_unaligned(bytes)
            }
        }
    )*};
}

elements!(u8: U8, u16: U16, u32: U32, u64: U64, i8: I8, i16: I16, i32: I32, i64: I64);
elements!(f16: F16, bf16: BF16, f32: F32, f64: F64, Complex<f16>: C32, Complex<f32>: C64, Complex<f64>: C128);
#[cfg(feature = "kernels")]
elements!(
    ulplab_kernels::F8E4M3Fn: F8E4M3Fn,
    ulplab_kernels::F8E5M2: F8E5M2,
    ulplab_kernels::F8E4M3Fnuz: F8E4M3Fnuz,
    ulplab_kernels::F8E5M2Fnuz: F8E5M2Fnuz
);
