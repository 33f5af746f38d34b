//! The results that one explanation accounts for: how many, and one to show.

use serde::{Deserialize, Serialize};
use ulplab_reports::Finding;

use crate::Result;
use crate::oracle::{Oracle, Sample};

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Evidence {
    pub count: u64,
    /// The one of the lowest rank, so that the choice does not depend on the order of work.
    example: Option<(u32, Sample)>,
}

impl Evidence {
    pub fn of(sample: Sample, rank: u32) -> Self {
        Self { count: 1, example: Some((rank, sample)) }
    }

    pub fn add(&mut self, other: Self) {
        self.count += other.count;
        self.example = self.example.into_iter().chain(other.example).min();
    }

    pub fn sum<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        all.into_iter().for_each(|&each| sum.add(each));
        sum
    }

    /// A finding whose example is one of these results. None if there is none.
    pub fn finding(self, kind: &str, detail: String, oracle: &Oracle) -> Result<Option<Finding>> {
        self.example.map(|(_, sample)| Ok(super::finding(kind, detail, oracle.case(&sample)?))).transpose()
    }
}
