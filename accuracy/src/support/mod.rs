//! Small tools that know nothing of numbers' formats.

mod control;
mod hash;
mod random;
mod throughput;

pub use control::{Control, Progress};
pub use hash::{digest, hash, hash_of_bytes};
pub use random::generator;
pub use throughput::{keep_freed_memory, vectorised};
