//! Files: results, baselines and histories, and writes that are atomic.

mod baseline;
mod history;
mod pending_file;
mod results;
mod versioned;

pub use pending_file::PendingFile;
