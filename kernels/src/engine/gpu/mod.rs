//! Plans the launches on a CUDA device.
//!
//! Each kernel is a small [`program`] of its own, put together from `source/` and from the CPU's maths, which the lanes
//! print as C++. It is compiled on first use.
#![allow(unsafe_code)]

mod division;
mod elementwise;
mod header;
mod matrix_exp;
mod program;
mod random;
mod sum;
mod walk;

use elementwise::Signature;
pub use elementwise::elementwise;
use matrix_exp::Variant;
pub use matrix_exp::matrix_exp;
use program::Program;
use random::Random;
pub use random::random;
use sum::Stage;
pub use sum::sum;

/// The name and the source of the kernels of every op and dtype, for [`compile`](crate::cuda::compile). A name begins with
/// `contiguous` if the kernel should move 16 bytes at a time.
///
/// Large calls that mix dtypes, or have strides, each get a kernel of their own. Only some of those are here.
pub fn cuda_sources() -> impl Iterator<Item = (String, String)> {
    let matrices = Variant::all().map(|variant| (format!("matrix_exp {variant:?}"), variant.source()));
    let elementwise = Signature::usual().into_iter().map(|signature| (signature.to_string(), signature.source()));
    let sums = [Stage::Accumulate, Stage::RoundTotals].map(|stage| (format!("{stage:?}"), stage.source()));
    matrices.chain(elementwise).chain(sums).chain([(format!("{Random:?}"), Random.source())])
}
