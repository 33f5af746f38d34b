//! Converts contiguous elements from one dtype to another, with one rounding.

use bytemuck::{bytes_of, cast_slice, cast_slice_mut, checked};
use half::{bf16, f16};

use super::integers;
use crate::context::Context;
use crate::dtype::{Category, DType, Element, Overflow, with_element};
use crate::lanes::{self, Float, Isa, Kernel, Lanes};
use crate::math::rounding::Real;

pub fn cast(context: &Context, from: DType, source: &[u8], to: DType, target: &mut [u8]) {
    if from == to {
        return target.copy_from_slice(source);
    }
    if integers::to_float(context.isa, from, source, to, target) {
        return;
    }
    let both_complex = from.category() == Category::Complex && to.category() == Category::Complex;
    let (from, to) = if both_complex { (from.part(), to.part()) } else { (from, to) };
    if let Some(vectorised) = vectorised(from, to) {
        vectorised(context.isa, source, target);
    } else if to == DType::F8E4M3Fn && context.overflow == Overflow::Nan {
        let format = const { DType::F8E4M3Fn.float_format().unwrap() };
        // An integer that f64 rounds is far past the overflow threshold anyway.
        with_element!(from, S => each(source, target, |value: S| {
            format.encode(f64::from_scalar(value.to_scalar()), Overflow::Nan) as u8
        }));
    } else {
        with_element!(from, S => with_element!(to, T => each(source, target, |value: S| T::from_scalar(value.to_scalar()))));
    }
}

#[inline(never)]
fn each<S: Element, T: Element>(source: &[u8], target: &mut [u8], convert: impl Fn(S) -> T) {
    for (&value, slot) in checked::cast_slice(source).iter().zip(target.chunks_exact_mut(size_of::<T>())) {
        slot.copy_from_slice(bytes_of(&convert(value)));
    }
}

type Vectorised = fn(Isa, &[u8], &mut [u8]);

fn vectorised(from: DType, to: DType) -> Option<Vectorised> {
    fn run<S: Real, T: Real + Element>(isa: Isa, source: &[u8], target: &mut [u8]) {
        lanes::run::<Convert, S, 1, T>(isa, [cast_slice(source)], cast_slice_mut(target));
    }
    fn from_real<S: Real>(to: DType) -> Option<Vectorised> {
        match to {
            DType::F16 => Some(run::<S, f16>),
            DType::BF16 => Some(run::<S, bf16>),
            DType::F32 => Some(run::<S, f32>),
            DType::F64 => Some(run::<S, f64>),
            _ => None,
        }
    }
    match from {
        DType::F16 => from_real::<f16>(to),
        DType::BF16 => from_real::<bf16>(to),
        DType::F32 => from_real::<f32>(to),
        DType::F64 => from_real::<f64>(to),
        _ => None,
    }
}

struct Convert;

impl<S: Real, T: Real + Element> Kernel<S, 1, T> for Convert {
    #[inline(always)]
    fn eval<L: Lanes>([value]: [S::Vector<L>; 1]) -> T::Vector<L> {
        let mut value = S::to_f64::<L>(value);
        if T::DTYPE == DType::BF16 {
            // Its store would round a NaN's payload up into the sign.
            value = Float::select(value.is_nan(), Float::splat(f64::NAN), value);
        }
        T::from_f64::<L>(value)
    }
}
