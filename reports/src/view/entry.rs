//! One audit in a report, with its speed.

use serde::Serialize;

use super::change::Change;
use super::summary::Summary;
use crate::model::{Record, Timing};

#[derive(Serialize)]
pub struct Entry<'a> {
    /// Unique, and free of users' text.
    pub id: String,
    #[serde(skip)]
    pub record: &'a Record,
    pub summary: Summary,
    /// Nanoseconds per element, and the gain over a plain loop.
    pub speed: Option<String>,
    /// What that is taken from.
    #[serde(skip)]
    pub timing: Option<&'a Timing>,
    /// How it differs from a baseline.
    pub change: Option<Change>,
}
