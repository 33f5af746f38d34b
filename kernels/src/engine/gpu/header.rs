//! What the source of every kernel begins with. Its limits and its table of formats are printed from the Rust.

use std::fmt::Write;

use super::walk::{MAX_OPERANDS, MAX_PATHS};
use crate::dtype::{Category, DType, Specials};
use crate::layout::MAX_RANK;

pub fn header() -> String {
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
         enum Category {{ {} }};\n\
         enum Specials {{ {} }};\n\
         INLINE u32 size_of(DType dtype) {{ return 1u << ({:#x}ull >> 3 * dtype & 7); }}\n\
         template <DType> struct Of {{ static constexpr u32 SIZE = 16, CATEGORY = 0; static constexpr DType PART = Any; }};\n",
        each(|dtype| format!("{dtype:?}, ")),
        each(|dtype| format!("X({dtype:?}) ")),
        // `Bool` names the dtype.
        [Category::Integer, Category::Float, Category::Complex]
            .map(|kind| format!("{kind:?} = {}", kind as u32))
            .join(", "),
        Specials::ALL.map(|specials| format!("{specials:?}")).join(", "),
        DType::ALL.iter().fold(0_u64, |sizes, &dtype| sizes | u64::from(dtype.size().ilog2()) << (3 * dtype as u32)),
    );
    for &dtype in DType::ALL {
        let (size, category, part) = (dtype.size(), dtype.category() as u32, dtype.part());
        let is_signed = dtype.integer_range().is_some_and(|range| *range.start() < 0);
        let format = dtype.float_format().map_or(String::new(), |format| {
            let (precision, min_exponent) = (format.precision, format.min_exponent);
            format!(" static constexpr int PRECISION = {precision}, MIN_EXPONENT = {min_exponent};")
        });
        let small = dtype.float_format().filter(|_| size <= 2).map_or(String::new(), |format| {
            let (specials, max_bits) = (format.specials, format.magnitude_bits(format.max));
            format!(" static constexpr u32 SPECIALS = {specials:?}, MAX_BITS = {max_bits};")
        });
        let _ = writeln!(
            text,
            "template <> struct Of<{dtype:?}> {{ static constexpr u32 SIZE = {size}, CATEGORY = {category}; \
             static constexpr DType PART = {part:?}; static constexpr bool IS_SIGNED = {is_signed};{format}{small} }};"
        );
    }
    text
}

/// The dtypes' numbers and sizes must fit what [`dtypes`] prints.
const _: () = assert!(DType::ALL.len() <= 21);
