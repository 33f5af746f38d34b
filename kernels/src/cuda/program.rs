//! The kernels that there are, and the source of each.

use std::fmt::Write;
use std::sync::LazyLock;

use super::elementwise::{MAX_OPERANDS, Signature};
use super::runtime::THREADS;
use super::walk::MAX_PATHS;
use super::{random, sum};
use crate::matrix_exp::cuda::Variant;
use crate::{Category, DType, MAX_RANK};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Program {
    Elementwise(Signature),
    Accumulate,
    RoundTotals,
    Random,
    MatrixExp(Variant),
}

impl Program {
    /// All but the platform's own header.
    pub fn source(self) -> String {
        let (threads, body, argument_bytes) = match self {
            Self::Elementwise(signature) => (THREADS, signature.source(), signature.argument_bytes()),
            Self::Accumulate => (THREADS, include_str!("source/accumulate.cuh").into(), size_of::<sum::Accumulate>()),
            Self::RoundTotals => (THREADS, include_str!("source/round_totals.cuh").into(), size_of::<sum::Round>()),
            Self::Random => (THREADS, include_str!("source/random.cuh").into(), size_of::<random::Arguments>()),
            Self::MatrixExp(variant) => (variant.threads(), variant.source(), Variant::ARGUMENT_BYTES),
        };
        static HEAD: LazyLock<String> = LazyLock::new(head);
        let check =
            format!("static_assert(sizeof(Arguments) == {argument_bytes}, \"the launch packs other arguments\");");
        format!("{}constexpr u32 THREADS = {threads};\n{body}{check}\n", *HEAD)
    }
}

fn head() -> String {
    let limits =
        format!("constexpr int MAX_OPERANDS = {MAX_OPERANDS}, MAX_PATHS = {MAX_PATHS}, MAX_DIMENSIONS = {MAX_RANK};\n");
    [
        include_str!("source/common.cuh"),
        &limits,
        &dtypes(),
        include_str!("source/dtypes.cuh"),
        include_str!("source/walk.cuh"),
    ]
    .concat()
}

/// The dtypes under their Rust names and numbers, and the facts of each.
fn dtypes() -> String {
    let each = |spell: fn(DType) -> String| DType::ALL.iter().copied().map(spell).collect::<String>();
    let mut text = format!(
        "enum DType : u32 {{ {}Any }};\n\
         #define EACH_DTYPE(X) {}\n\
         enum Category {{ Truth, Integer, Float, Complex }};\n\
         enum Specials {{ Ieee, Finite, FiniteUnsignedZero }};\n\
         INLINE u32 size_of(DType dtype) {{ return 1u << ({:#x}ull >> 3 * dtype & 7); }}\n\
         template <DType> struct Of {{ static constexpr u32 SIZE = 16, CATEGORY = Truth; static constexpr DType PART = Any; }};\n",
        each(|dtype| format!("{dtype:?}, ")),
        each(|dtype| format!("X({dtype:?}) ")),
        DType::ALL.iter().fold(0_u64, |sizes, &dtype| sizes | u64::from(dtype.size().ilog2()) << (3 * dtype as u32)),
    );
    for &dtype in DType::ALL {
        let (size, category, part) = (dtype.size(), dtype.category() as u32, dtype.part());
        let is_signed = dtype.integer_range().is_some_and(|range| *range.start() < 0);
        let small = dtype.float_format().filter(|_| size <= 2).map_or(String::new(), |format| {
            format!(
                " static constexpr int PRECISION = {}, MIN_EXPONENT = {}; static constexpr u32 SPECIALS = {:?}, MAX_BITS = {};",
                format.precision, format.min_exponent, format.specials, format.magnitude_bits(format.max)
            )
        });
        let _ = writeln!(
            text,
            "template <> struct Of<{dtype:?}> {{ static constexpr u32 SIZE = {size}, CATEGORY = {category}; \
             static constexpr DType PART = {part:?}; static constexpr bool IS_SIGNED = {is_signed};{small} }};"
        );
    }
    text
}

/// The dtypes' numbers and sizes must fit what [`dtypes`] prints.
const _: () = assert!(DType::ALL.len() <= 21 && Category::Complex as u32 == 3);

/// The name and the source of the kernels of every op and dtype, for [`compile`](super::compile). A name begins with
/// `contiguous` if the kernel should move 16 bytes at a time.
///
/// Large calls that mix dtypes, or have strides, each get a kernel of their own. Only some of those are here.
pub fn sources() -> impl Iterator<Item = (String, String)> {
    let elementwise =
        Signature::usual().into_iter().map(|signature| (signature.to_string(), Program::Elementwise(signature)));
    let matrices = Variant::all().map(|variant| (format!("matrix_exp {variant:?}"), Program::MatrixExp(variant)));
    let others =
        [Program::Accumulate, Program::RoundTotals, Program::Random].map(|program| (format!("{program:?}"), program));
    matrices.chain(elementwise).chain(others).map(|(name, program)| (name, program.source()))
}
