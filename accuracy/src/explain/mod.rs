//! One input under the magnifying glass: is this result a rounding or a bug?

mod digits;
mod explanation;
mod inquiry;

pub use explanation::{Explanation, Neighbour};
pub use inquiry::explain;
