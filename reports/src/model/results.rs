//! The results file: what `audit --json` prints and `report` saves. docs/results.md describes each field.
//!
//! A later release may add fields, so unknown ones are ignored and new ones must have defaults.

use serde::{Deserialize, Serialize};

use super::environment::Environment;
use super::record::Record;
use super::timing::Timing;

/// The version of the file format that this release writes.
pub const FORMAT: u32 = 1;

/// Audits and timings, and where they were made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Results {
    /// The version of the format.
    pub format: u32,
    /// The machine and software.
    #[serde(default)]
    pub environment: Environment,
    /// One entry per op, dtype and subject.
    pub results: Vec<Record>,
    /// One entry per op, dtype, size and subject.
    #[serde(default)]
    pub timings: Vec<Timing>,
}

impl Results {
    /// No results yet.
    pub fn new(environment: Environment) -> Self {
        Self { format: FORMAT, environment, results: Vec::new(), timings: Vec::new() }
    }

    /// Appends another file's entries. Those made elsewhere keep their own environment.
    pub fn append(&mut self, mut other: Self) {
        if other.environment != self.environment {
            let records = other.results.iter_mut().map(|record| &mut record.environment);
            for environment in records.chain(other.timings.iter_mut().map(|timing| &mut timing.environment)) {
                environment.get_or_insert_with(|| other.environment.clone());
            }
        }
        self.results.extend(other.results);
        self.timings.extend(other.timings);
    }

    /// Its records, each with an environment of its own, and so with its seed.
    pub fn seeded_records(&self) -> impl Iterator<Item = Record> {
        self.results.iter().cloned().map(|mut record| {
            record.environment.get_or_insert_with(|| self.environment.clone());
            record
        })
    }

    /// Whether no record breaks its bound.
    pub fn passed(&self) -> bool {
        self.results.iter().all(|record| record.passed != Some(false))
    }
}
