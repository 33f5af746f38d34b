//! What a page says, whatever its format: headlines, labels, cells and commands.

mod change;
mod commands;
mod differences;
mod grade;
mod history;
mod matrices;
mod overview;
mod quantization;
mod summary;
mod tolerances;
mod verdict;

pub use commands::shell_command;
pub use differences::{Difference, Differences};
pub use grade::{GradeSummary, outcome};
pub use overview::{Cell, Entry, Overview, is_gradient, is_same_work};
pub use quantization::ratio_in_words;
pub use summary::{Summary, subject_label};
