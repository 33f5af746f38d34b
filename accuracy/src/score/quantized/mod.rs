//! Grades a quantiser's output. Each scale is held to a rule, and each element to the scale of its block.

mod elements;
mod judge;
mod scales;
mod tally;
mod tensor_scale;
mod trial;
mod vote;

pub use elements::Standing;
pub use judge::Judge;
pub use scales::BlockKind;
pub use tally::{FaultyBlock, Miss, Tally};
pub use trial::{Output, Trial};
pub use vote::Vote;
