//! A status of the accuracy gate, in the words of a report.

use serde::Serialize;

use crate::model::verdict::Status;

#[derive(Clone, Copy, Serialize)]
pub struct Change {
    pub word: &'static str,
    /// A class of the style sheet.
    tone: &'static str,
}

impl From<Status> for Change {
    fn from(status: Status) -> Self {
        let (word, tone) = match status {
            Status::Broken => ("broken", "bad"),
            Status::Worse => ("worse", "bad"),
            Status::Missing | Status::Removed => ("vanished", "neutral"),
            Status::Incomparable | Status::Unclear => ("incomparable", "neutral"),
            Status::Changed => ("changed outputs", "neutral"),
            Status::Improved => ("better", "good"),
            Status::Added => ("new", "neutral"),
            Status::Unchanged => ("unchanged", "neutral"),
        };
        Self { word, tone }
    }
}
