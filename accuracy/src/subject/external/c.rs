//! Calls a function of a shared library, on each element or on whole arrays.
#![allow(unsafe_code)]

use std::time::{Duration, Instant};

use bytemuck::{Pod, Zeroable, bytes_of, bytes_of_mut, cast_slice, cast_slice_mut, pod_collect_to_vec};
use libloading::Library;
use num_complex::{Complex32, Complex64};

use super::prepared::{Failure, GUARD, Loaded, Prepared};
use crate::number::DType;

/// With the shapes, the output and the count, a call has three arguments more.
pub const MAX_OPERANDS: usize = 9;

#[derive(Clone, Copy)]
pub struct Symbol(unsafe extern "C" fn());

/// Users' vector code may count on this alignment.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

/// Evaluates `$body` with `$register` naming the type in which C passes `$dtype`.
macro_rules! with_register {
    ($dtype:expr, $halves_are_bits:expr, $register:ident => $body:expr) => {
        match $dtype {
            DType::F16 | DType::BF16 if !$halves_are_bits => with_register!(@ f32, $register, $body),
            DType::F32 => with_register!(@ f32, $register, $body),
            DType::F64 => with_register!(@ f64, $register, $body),
            DType::C64 => with_register!(@ Complex32, $register, $body),
            DType::C128 => with_register!(@ Complex64, $register, $body),
            _ => with_register!(@ u64, $register, $body),
        }
    };
    (@ $type:ty, $register:ident, $body:expr) => {{
        type $register = $type;
        $body
    }};
}

impl Symbol {
    pub fn find(library: &str, name: &str) -> Result<Self, Failure> {
        if [".c", ".cc", ".cpp"].iter().any(|ending| library.ends_with(ending)) {
            return Err("that is source; build a library with cc -shared -fPIC, and name that".into());
        }
        let words =
            |error: libloading::Error| std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
        // SAFETY: this process is there to run the user's code. The library stays loaded.
        Ok(Self(unsafe { *Box::leak(Box::new(Library::new(library).map_err(words)?)).get(name).map_err(words)? }))
    }

    /// # Safety
    ///
    /// `F` must be a function pointer. One with more parameters than the function has is harmless in C's conventions.
    unsafe fn typed<F: Copy>(self) -> F {
        // SAFETY: the caller's promise.
        unsafe { std::mem::transmute_copy(&self.0) }
    }

    /// Whether it takes a 16-bit float as `uint16_t`, and not as `_Float16` or `__bf16`. Both are common, and a library
    /// does not say. They travel in different registers, so the result follows the integer ones only in the first case.
    fn takes_bits(self) -> bool {
        // SAFETY: each kind of parameter finds a value.
        let call = |bits: u64| unsafe {
            self.typed::<extern "C" fn(u64, u64, u64, f32, f32, f32) -> u64>()(bits, bits, bits, 0.0, 0.0, 0.0) as u16
        };
        // Moderate numbers and a NaN, in both formats.
        [0x3800, 0x3f00, 0x4100, 0x7fff].map(call).windows(2).any(|pair| pair[0] != pair[1])
    }

    /// The same for the result of a function of `A`: whether the floating-point register alone has a likely one.
    fn returns_a_half<A: Copy>(self, from: impl Fn(f64) -> A) -> bool {
        let inputs = [0.375, 0.375_000_1, 0.75, 0.750_000_1, f64::NAN].map(from);
        // SAFETY: the parameters are those of the audit's own calls, and either register may be read.
        let (bits, halves) = unsafe {
            let (as_bits, as_half) =
                (self.typed::<extern "C" fn(A, A, A) -> u64>(), self.typed::<extern "C" fn(A, A, A) -> f32>());
            (inputs.map(|x| as_bits(x, x, x) as u16), inputs.map(|x| as_half(x, x, x).to_bits() as u16))
        };
        let is_likely = |[a, beside_a, b, beside_b, nan]: [u16; 5]| {
            let are_moderate = [a, b].iter().all(|bits| (0x1000..0x7000).contains(&(bits & 0x7fff)));
            are_moderate && a != b && a.abs_diff(beside_a) <= 1 && b.abs_diff(beside_b) <= 1 && nan & 0x7fff > 0x7c00
        };
        is_likely(halves) && !is_likely(bits)
    }

    /// `R f(T)`, `R f(T, T)` or `R f(T, T, T)`.
    fn for_scalars(self, operands: &[Vec<u8>], dtype: DType, result: DType) -> Result<Box<dyn Prepared>, Failure> {
        if dtype == DType::C32 || result == DType::C32 {
            return Err("C has no c32 to pass by value; use c-array".into());
        }
        let halves_are_bits = match (dtype, result) {
            (DType::F16 | DType::BF16, _) => self.takes_bits(),
            (DType::F32, DType::F16 | DType::BF16) => !self.returns_a_half(|x| x as f32),
            (DType::F64, DType::F16 | DType::BF16) => !self.returns_a_half(|x| x),
            _ => true,
        };
        Ok(with_register!(dtype, halves_are_bits, A => with_register!(result, halves_are_bits, R => {
            let operands: Vec<Vec<A>> = operands.iter().map(|bytes| registers(bytes, dtype)).collect();
            Box::new(Scalars::<A, R> { symbol: self, results: vec![R::zeroed(); operands[0].len()], operands, size: result.size() })
        })))
    }

    /// `void f(const T* x, [const T* y,] R* out, size_t n)`.
    fn for_arrays(self, operands: &[Vec<u8>], count: usize, result: DType) -> Box<dyn Prepared> {
        let room = |bytes: usize| vec![CacheLine::zeroed(); (bytes + GUARD).div_ceil(64)];
        let aligned = |bytes: &Vec<u8>| {
            let mut lines = room(bytes.len());
            cast_slice_mut(&mut lines)[..bytes.len()].copy_from_slice(bytes);
            lines
        };
        Box::new(Arrays {
            symbol: self,
            operands: operands.iter().map(aligned).collect(),
            output: room(count * result.size()),
            count,
        })
    }
}

pub struct Function {
    pub symbol: Symbol,
    pub takes_arrays: bool,
}

impl Loaded for Function {
    fn prepare(
        &mut self,
        operands: &[Vec<u8>],
        dtype: DType,
        count: usize,
        result: DType,
    ) -> Result<Box<dyn Prepared>, Failure> {
        match self.takes_arrays {
            true => Ok(self.symbol.for_arrays(operands, count, result)),
            false => self.symbol.for_scalars(operands, dtype, result),
        }
    }
}

/// Each element in the low bytes of a register, with the sign of an integer extended.
fn registers<A: Pod>(bytes: &[u8], dtype: DType) -> Vec<A> {
    if dtype.size() == size_of::<A>() {
        return pod_collect_to_vec(bytes);
    }
    let is_signed = dtype.is_signed_integer();
    let register = |element: &[u8]| {
        let mut register = A::zeroed();
        let (low, high) = bytes_of_mut(&mut register).split_at_mut(element.len());
        low.copy_from_slice(element);
        high.fill(if is_signed && element[element.len() - 1] >= 0x80 { 0xff } else { 0 });
        register
    };
    bytes.chunks_exact(dtype.size()).map(register).collect()
}

/// After one call that fills the caches.
fn timed(calls: u32, mut call: impl FnMut()) -> Result<Duration, Failure> {
    call();
    let start = Instant::now();
    (0..calls).for_each(|_| call());
    Ok(start.elapsed())
}

struct Scalars<A, R> {
    symbol: Symbol,
    operands: Vec<Vec<A>>,
    results: Vec<R>,
    /// The bytes of a result that count.
    size: usize,
}

impl<A: Pod, R: Pod> Scalars<A, R> {
    fn run(&mut self) {
        // SAFETY: the user vouches for the signature, and this process is there to take the consequences.
        let function: extern "C" fn(A, A, A) -> R = unsafe { self.symbol.typed() };
        let [x, y, z] = [0, 1, 2].map(|operand| &self.operands[operand.min(self.operands.len() - 1)]);
        for (((result, &x), &y), &z) in self.results.iter_mut().zip(x).zip(y).zip(z) {
            *result = function(x, y, z);
        }
    }
}

impl<A: Pod, R: Pod> Prepared for Scalars<A, R> {
    fn call(&mut self, _: u8) -> Result<Vec<u8>, Failure> {
        self.run();
        if self.size == size_of::<R>() {
            return Ok(cast_slice(&self.results).into());
        }
        Ok(self.results.iter().flat_map(|result| &bytes_of(result)[..self.size]).copied().collect())
    }

    fn arrays(&self) -> Result<Vec<Vec<u8>>, Failure> {
        Ok(Vec::new())
    }

    fn time(&mut self, calls: u32) -> Result<Duration, Failure> {
        timed(calls, || self.run())
    }
}

struct Arrays {
    symbol: Symbol,
    operands: Vec<Vec<CacheLine>>,
    output: Vec<CacheLine>,
    count: usize,
}

impl Arrays {
    fn run(&mut self) {
        let operands =
            self.operands.iter_mut().chain([&mut self.output]).map(|lines| lines.as_mut_ptr().expose_provenance());
        let mut arguments = [0; MAX_OPERANDS + 3];
        arguments.iter_mut().zip(operands.chain([self.count])).for_each(|(slot, argument)| *slot = argument);
        let [a, b, c, d, e, f, g, h, i, j, k, l] = arguments;
        type Word = usize;
        type Signature = extern "C" fn(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);
        // SAFETY: as for scalars.
        unsafe { self.symbol.typed::<Signature>()(a, b, c, d, e, f, g, h, i, j, k, l) }
    }
}

impl Prepared for Arrays {
    fn call(&mut self, filling: u8) -> Result<Vec<u8>, Failure> {
        self.output.fill(CacheLine([filling; 64]));
        self.run();
        Ok(cast_slice(&self.output).into())
    }

    fn arrays(&self) -> Result<Vec<Vec<u8>>, Failure> {
        Ok(self.operands.iter().map(|lines| cast_slice(lines).into()).collect())
    }

    fn time(&mut self, calls: u32) -> Result<Duration, Failure> {
        timed(calls, || self.run())
    }
}
