//! What a page says, whatever its format: headlines, labels, cells and commands.

mod change;
mod commands;
mod comparison;
mod differences;
mod entry;
mod glossary;
mod grade;
mod headline;
mod history;
mod matrices;
mod overview;
mod quantization;
mod summary;
mod tolerances;
mod verdict;

pub use commands::shell_command;
pub use differences::{Difference, Differences};
pub use entry::Entry;
pub use grade::{GradeSummary, outcome};
pub use overview::{Cell, Overview, Row, is_gradient, is_same_work};
pub use quantization::ratio_in_words;
pub use summary::{Summary, subject_label};
