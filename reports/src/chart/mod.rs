//! Charts, as inline SVG.

mod errors;
mod history;
mod ink;
mod map;
mod plot;
mod speed;

pub use errors::{error_against_input, error_against_norm, histogram};
pub use history::time_against_commit;
pub use map::error_map;
pub use plot::Figure;
pub use speed::{speed_against_error, throughput};
