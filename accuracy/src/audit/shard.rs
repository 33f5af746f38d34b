//! An audit in pieces that different machines can run.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use ulplab_reports::Record;

use crate::error::{Error, Result};

const MAX_SHARDS: u64 = 1 << 16;

/// One of several equal shares of an audit's inputs. It parses from and prints as `I/N`.
///
/// Shard 0 is shard N, so they may be numbered from either 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// From 1 to `count`.
    pub(super) index: u64,
    pub(super) count: u64,
}

impl Shard {
    pub(super) const WHOLE: Self = Self { index: 1, count: 1 };

    /// How many of the batches it has.
    pub(super) fn turns(self, batches: u64) -> u64 {
        (batches + self.count - self.index) / self.count
    }

    /// The batch of one of its turns.
    ///
    /// Where errors rise with the input, a sweep in order would make every point the worst so far, and send it to
    /// MPFR. Steps of a prime, larger than any number of batches, visit them all out of order. That also gives the
    /// shards equal work, and makes the estimate of the time left a fair one.
    pub(super) fn batch(self, turn: u64, batches: u64) -> u64 {
        const SCATTER: u128 = 2_654_435_761;
        (u128::from(turn * self.count + self.index - 1) * SCATTER % u128::from(batches)) as u64
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| Some((index.trim().parse().ok()?, count.trim().parse().ok()?)));
        match numbers {
            Some((index, count @ 1..=MAX_SHARDS)) if index <= count => {
                Ok(Self { index: if index == 0 { count } else { index }, count })
            }
            _ => Err(Error::text(
                text,
                "a shard",
                format!("write I/N, as in 3/8, with I at most N and N at most {MAX_SHARDS}"),
            )),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// A shard's figures say little of the whole.
pub fn refuse_shard(record: &Record) -> Result<()> {
    if record.shard.is_some() { Err(Error::Shard(record.label())) } else { Ok(()) }
}
