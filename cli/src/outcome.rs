//! How a command ends.

use ulplab_reports::Results;

/// What a shell gives for Ctrl-C.
pub const INTERRUPTED: u8 = 130;

pub enum Outcome {
    Done,
    LimitFailed,
}

impl Outcome {
    pub fn of(results: &Results) -> Self {
        if results.passed() { Self::Done } else { Self::LimitFailed }
    }
}
