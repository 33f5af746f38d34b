//! Vectorised loops over contiguous integers, which ops take as floats.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::dtype::DType;
use crate::lanes::{Isa, vectorised};

/// Evaluates `$body` with `$integer` naming the type of an integer dtype or of bool's bytes, and else `$otherwise`.
macro_rules! with_integer {
    ($dtype:expr, $integer:ident => $body:expr, $otherwise:expr) => {
        with_integer!(@arms $dtype, $integer, $body, $otherwise,
            (DType::Bool | DType::U8) u8, (DType::U16) u16, (DType::U32) u32, (DType::U64) u64,
            (DType::I8) i8, (DType::I16) i16, (DType::I32) i32, (DType::I64) i64)
    };
    (@arms $dtype:expr, $integer:ident, $body:expr, $otherwise:expr, $(($pattern:pat) $type:ty),*) => {
        match $dtype {
            $($pattern => {
                type $integer = $type;
                $body
            })*
            _ => $otherwise,
        }
    };
}

/// Whether these are integers from −2^bits to below 2^bits, which a float of that precision holds.
pub fn are_below(isa: Isa, dtype: DType, elements: &[u8], bits: u32) -> bool {
    with_integer!(dtype, T => {
        // Complementing the negative ones leaves only the digits of a magnitude.
        let digits = |value: T| if T::MIN == 0 { value } else { value ^ (value >> (T::BITS - 1)) };
        let mut all: T = 0;
        vectorised(isa, #[inline(always)] || all = cast_slice(elements).iter().fold(0, |all, &value| all | digits(value)));
        all.checked_shr(bits).unwrap_or(0) == 0
    }, false)
}

/// Rounds integers to f32 or f64. For other dtypes it does nothing, and gives false.
pub fn to_float(isa: Isa, from: DType, source: &[u8], to: DType, target: &mut [u8]) -> bool {
    with_integer!(from, T => match to {
        DType::F32 => each(isa, source, target, |value: T| value as f32),
        DType::F64 => each(isa, source, target, |value: T| value as f64),
        _ => return false,
    }, return false);
    true
}

fn each<S: bytemuck::Pod, T: bytemuck::Pod>(isa: Isa, source: &[u8], target: &mut [u8], convert: impl Fn(S) -> T) {
    let (source, target): (&[S], &mut [T]) = (cast_slice(source), cast_slice_mut(target));
    vectorised(
        isa,
        #[inline(always)]
        || target.iter_mut().zip(source).for_each(|(slot, &value)| *slot = convert(value)),
    );
}
