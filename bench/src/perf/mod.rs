//! Tracks and gates the speed of any cargo project that has criterion benchmarks.
//!
//! [`Recording`] adds their results to a history. [`Comparison`] builds two revisions and times them in turns.

mod build;
mod compare;
mod criterion;
mod paired;
mod project;
mod record;
mod snapshot;
mod units;

pub use compare::{Comparison, Stage};
pub use record::Recording;
