//! One verdict on all the results and gradients of a kernel.

use std::path::Path;

use ulplab_reports::{Grade, text::Brief};

use super::part::Part;
use crate::error::{Error, Result};

/// It has at least one part.
#[derive(Clone, Debug)]
pub struct Judgement {
    parts: Vec<Part>,
}

impl Judgement {
    /// An error if there is no part.
    pub fn new(parts: Vec<Part>) -> Result<Self> {
        if parts.is_empty() { Err(Error::NoInputs("there is no result".into())) } else { Ok(Self { parts }) }
    }

    /// In the order that they were given.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// A part that is rightly all zeros proves nothing, so it counts only if there is no other.
    fn telling(&self) -> impl DoubleEndedIterator<Item = &Part> {
        let are_all_trivial = self.parts.iter().all(Part::is_trivially_right);
        self.parts.iter().filter(move |part| are_all_trivial || !part.is_trivially_right())
    }

    /// The first of the worst parts, which the message is about.
    pub fn deciding(&self) -> &Part {
        self.telling().rev().max_by_key(|part| (part.fails(), part.grade())).unwrap_or(&self.parts[0])
    }

    /// The worst grade.
    pub fn grade(&self) -> Grade {
        self.deciding().grade()
    }

    /// Whether no part fails.
    pub fn passed(&self) -> bool {
        !self.deciding().fails()
    }

    /// Whether [`text`](Self::text) has a use for a folder.
    pub fn has_replay(&self) -> bool {
        self.deciding().replay.is_some()
    }

    /// Ten lines or fewer. With a folder, a failure's replay is saved there, and the last line runs it.
    pub fn text(&self, replays: Option<&Path>) -> String {
        let part = self.deciding();
        let others = self.telling().filter(|other| other.fails() && !std::ptr::eq(*other, part));
        let also_failing: Vec<String> =
            others.map(|other| format!("{} is {}", other.label, other.grade().describe())).collect();
        let title = if part.label.is_empty() { part.title.clone() } else { format!("{}, {}", part.label, part.title) };
        let saved = part.replay.as_ref().zip(replays).map(|(replay, folder)| replay.save(folder, &part.title));
        // The failure matters more than its replay.
        let replay = saved.map(|saved| saved.unwrap_or_else(|error| format!("none, since {error}")));
        let (shape, operands) = (part.shape.as_deref(), &part.operands);
        Brief { title: &title, shape, operands, also_failing: &also_failing, replay: replay.as_deref() }
            .text(&part.record)
    }
}
