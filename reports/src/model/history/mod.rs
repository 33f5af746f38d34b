//! Benchmark results over commits.

mod changes;
mod runs;
mod trends;

pub(crate) use changes::LEAST_POINTS;
pub use changes::{Changes, Drift, Step};
pub use runs::{Estimate, FORMAT, History, Machine, Run};
pub use trends::{Point, Series, Trends};
