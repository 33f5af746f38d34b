//! One input under the magnifying glass: is this result a rounding or a bug?

mod digits;
mod elements;
mod explanation;
mod inquiry;
mod question;
mod tensors;
mod typed;
mod verdict;

pub use explanation::{Explanation, Neighbour};
pub use inquiry::explain;
pub use typed::Typed;
