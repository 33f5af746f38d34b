//! Runs a kernel over slices on the chosen instruction set.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use half::{bf16, f16};
use num_complex::Complex;

use super::Isa;
#[cfg(target_arch = "aarch64")]
use super::neon::Neon;
use super::pair::Pair;
use super::scalar::OneLane;
use super::{Bits, Float, Lanes, Processor};
#[cfg(target_arch = "x86_64")]
use super::{avx2::Avx2, avx512::Avx512};

const MAX_WIDTH: usize = 32;

/// An element type that lanes load and store.
pub trait Stored: Pod {
    type Vector<L: Lanes>: Copy;

    fn load<L: Processor>(source: &[Self]) -> Self::Vector<L>;
    /// Rounds to nearest, ties to even.
    fn store<L: Processor>(value: Self::Vector<L>, target: &mut [Self]);
}

macro_rules! stored {
    ($($element:ty: $vector:ident, $load:ident, $store:expr;)*) => {$(
        impl Stored for $element {
            type Vector<L: Lanes> = L::$vector;

            #[inline(always)]
            fn load<L: Processor>(source: &[Self]) -> L::$vector {
                L::$load(source)
            }
            #[inline(always)]
            fn store<L: Processor>(value: L::$vector, target: &mut [Self]) {
                $store(value, target);
            }
        }
    )*};
}
stored! {
    f16: F32, load_f16, L::store_f16;
    bf16: F32, load_bf16, store_bf16::<L>;
    f32: F32, load_f32, L::store_f32;
    f64: F64, load_f64, L::store_f64;
}

macro_rules! stored_complex {
    ($($part:ty: $vector:ident),*) => {$(
        /// The real parts and the imaginary parts, in an order of lanes that storing undoes.
        impl Stored for Complex<$part> {
            type Vector<L: Lanes> = [L::$vector; 2];

            #[inline(always)]
            fn load<L: Processor>(source: &[Self]) -> [L::$vector; 2] {
                let (first, second) = cast_slice(source).split_at(L::WIDTH);
                <$part>::load::<L>(first).swap_alternate(<$part>::load::<L>(second))
            }
            #[inline(always)]
            fn store<L: Processor>([re, im]: [L::$vector; 2], target: &mut [Self]) {
                let (values, (first, second)) = (re.swap_alternate(im), cast_slice_mut(target).split_at_mut(L::WIDTH));
                <$part>::store::<L>(values[0], first);
                <$part>::store::<L>(values[1], second);
            }
        }
    )*};
}
stored_complex!(f16: F32, f32: F32, f64: F64);

/// A NaN survives only if its low 16 bits are clear, as they are in any NaN computed from bf16 values.
#[inline(always)]
fn store_bf16<L: Processor>(value: L::F32, target: &mut [bf16]) {
    let bits = value.to_bits();
    let is_odd = bits.shift_right(16) & Bits::splat(1);
    L::store_upper_halves(bits + Bits::splat(0x7fff) + is_odd, target);
}

/// An elementwise function of `N` operands. `eval` and all that it calls must be `#[inline(always)]`.
pub trait Kernel<In: Stored, const N: usize, Out: Stored = In> {
    /// An instruction set with fewer lanes than this takes two vectors at a time. That hides the latency of a long
    /// chain, and costs registers.
    const WANTED_LANES: usize = 1;

    fn eval<L: Lanes>(operands: [In::Vector<L>; N]) -> Out::Vector<L>;
}

/// A loop over whole vectors, which needs its instruction set.
type Body<In, const N: usize, Out> = unsafe fn([&[In]; N], &mut [Out]);

/// Fills `output` from inputs of the same length. An instruction set that is absent becomes scalar code.
pub fn run<K: Kernel<In, N, Out>, In: Stored, const N: usize, Out: Stored>(
    isa: Isa,
    inputs: [&[In]; N],
    output: &mut [Out],
) {
    let (width, body): (usize, Body<In, N, Out>) = match isa {
        #[cfg(target_arch = "x86_64")]
        Isa::Avx512 if isa.is_available() => (width::<Avx512>(K::WANTED_LANES), with_avx512::body::<K, In, N, Out>),
        #[cfg(target_arch = "x86_64")]
        Isa::Avx2 if isa.is_available() => (width::<Avx2>(K::WANTED_LANES), with_avx2::body::<K, In, N, Out>),
        #[cfg(target_arch = "aarch64")]
        Isa::Neon => (width::<Neon>(K::WANTED_LANES), single_or_paired::<Neon, K, In, N, Out>),
        _ => (OneLane::WIDTH, whole_vectors::<OneLane, K, In, N, Out>),
    };
    let (whole, tail) = output.split_at_mut(output.len() & !(width - 1));
    // SAFETY: the match chose a body whose instructions this processor has.
    unsafe {
        body(inputs, whole);
        if !tail.is_empty() {
            run_padded(body, width, inputs, whole.len(), tail);
        }
    }
}

/// Fills less than a vector, from the inputs' elements at `start`. All kernels of these types share this code.
///
/// # Safety
///
/// The processor must have the instructions of `body`.
#[inline(never)]
unsafe fn run_padded<In: Stored, const N: usize, Out: Stored>(
    body: Body<In, N, Out>,
    width: usize,
    inputs: [&[In]; N],
    start: usize,
    tail: &mut [Out],
) {
    // Padding with a real element keeps the spare lanes off the rare paths.
    let padded = inputs.map(|input| {
        let mut padded = [input[start]; MAX_WIDTH];
        padded[..tail.len()].copy_from_slice(&input[start..]);
        padded
    });
    let mut results = [Out::zeroed(); MAX_WIDTH];
    // SAFETY: the caller vouches for the instructions.
    unsafe { body(padded.each_ref().map(|input| &input[..]), &mut results[..width]) };
    tail.copy_from_slice(&results[..tail.len()]);
}

/// Each gets a module, since that is the unit that the compiler works on in parallel.
macro_rules! with_features {
    ($module:ident: $lanes:ty, $features:literal) => {
        #[cfg(target_arch = "x86_64")]
        mod $module {
            use super::*;

            #[target_feature(enable = $features)]
            pub fn body<K: Kernel<In, N, Out>, In: Stored, const N: usize, Out: Stored>(
                inputs: [&[In]; N],
                output: &mut [Out],
            ) {
                single_or_paired::<$lanes, K, In, N, Out>(inputs, output);
            }
        }
    };
}
with_features!(with_avx2: Avx2, "avx2,fma,f16c");
with_features!(with_avx512: Avx512, "avx512f,avx512dq,avx512bw,avx512vl");

const fn width<L: Processor>(wanted: usize) -> usize {
    if L::WIDTH < wanted { 2 * L::WIDTH } else { L::WIDTH }
}

#[inline(always)]
fn single_or_paired<L: Processor, K: Kernel<In, N, Out>, In: Stored, const N: usize, Out: Stored>(
    inputs: [&[In]; N],
    output: &mut [Out],
) {
    if const { L::WIDTH < K::WANTED_LANES } {
        whole_vectors::<Pair<L>, K, In, N, Out>(inputs, output);
    } else {
        whole_vectors::<L, K, In, N, Out>(inputs, output);
    }
}

#[inline(always)]
fn whole_vectors<L: Processor, K: Kernel<In, N, Out>, In: Stored, const N: usize, Out: Stored>(
    inputs: [&[In]; N],
    output: &mut [Out],
) {
    for input in inputs {
        assert!(input.len() >= output.len());
    }
    for (index, target) in output.chunks_exact_mut(L::WIDTH).enumerate() {
        let lanes = index * L::WIDTH..(index + 1) * L::WIDTH;
        let mut sources = inputs;
        for source in &mut sources {
            // SAFETY: `lanes` lies within `output`, and no input is shorter than that.
            *source = unsafe { source.get_unchecked(lanes.clone()) };
        }
        // Loops, because a closure given to `map` would not inherit the instruction set, and is compiled for each kernel.
        let mut operands = [In::load::<L>(sources[0]); N];
        for operand in 1..N {
            operands[operand] = In::load::<L>(sources[operand]);
        }
        Out::store::<L>(K::eval::<L>(operands), target);
    }
}
