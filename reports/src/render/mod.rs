//! The outputs: text for a terminal, Markdown, HTML, JUnit XML, and Python or Rust code.

mod brief;
mod folder;
mod history;
mod html;
mod markdown;
mod tables;
mod template;
pub mod text;
mod tolerances;
mod verdict;

pub use brief::Brief;
pub use folder::ReportFolder;
pub use html::to_html;
pub use markdown::to_markdown;
pub use tables::table;
