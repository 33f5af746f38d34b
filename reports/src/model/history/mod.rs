//! Benchmark results over commits.

mod runs;
mod steps;
mod trends;

pub use runs::{Estimate, FORMAT, History, Machine, Run};
pub use trends::{Point, Series, Step, Trends};
