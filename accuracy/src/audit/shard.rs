//! An audit in pieces that different machines can run, and their joining.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use ulplab_reports::Record;

use super::state::State;
use crate::oracle::Oracle;
use crate::plan::Domain;
use crate::{Error, Result};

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

/// Joins the records of all the shards of one audit into the very record that it would have had in one piece.
/// Each comes with a name for messages.
pub fn merge(records: &[(String, Record)]) -> Result<Record> {
    let refuse = |reason: String| Err(Error::Merge(reason));
    let read = |(name, record): &(String, Record)| {
        let refused = |reason: String| Error::Merge(format!("{name}: {reason}"));
        let text = &record
            .shard
            .as_ref()
            .ok_or_else(|| refused("it is no shard; `report --from` shows whole audits together".into()))?
            .state;
        let state = State::from_text(text, refused)?;
        Ok((state.shard.ok_or_else(|| refused("it is damaged".into()))?, name.clone(), state))
    };
    let mut shards: Vec<(Shard, String, State)> = records.iter().map(read).collect::<Result<_>>()?;
    shards.sort_by_key(|(shard, ..)| shard.index);
    let Some((first, first_name, first_state)) = shards.first() else { return refuse("there is no shard".into()) };
    let mut whole = State { shard: None, ..first_state.clone() };
    for ((earlier, earlier_name, _), (shard, name, state)) in shards.iter().zip(&shards[1..]) {
        let counts = (shard.count != first.count).then(|| format!("one is shard {first} and the other {shard}"));
        if let Some(difference) = first_state.setup.difference(&state.setup).or(counts) {
            return refuse(format!("{first_name} and {name} are of different audits: {difference}"));
        }
        if shard == earlier {
            return refuse(format!("{earlier_name} and {name} are both shard {shard}"));
        }
        whole.tally.merge(&state.tally);
    }
    let is_missing = |index: &u64| shards.binary_search_by_key(index, |(shard, ..)| shard.index).is_err();
    let missing: Vec<String> =
        (1..=first.count).filter(is_missing).take(20).map(|index| format!("{index}/{}", first.count)).collect();
    if !missing.is_empty() {
        return refuse(format!("{} of {} shards are here; missing: {}", shards.len(), first.count, missing.join(", ")));
    }
    let heading = &whole.setup.heading;
    let oracle = Oracle::of_record(heading)?;
    whole.record(&oracle, &Domain::new(&oracle, &heading.ranges)?)
}

/// A shard's figures say little of the whole.
pub fn refuse_shard(record: &Record) -> Result<()> {
    if record.shard.is_some() { Err(Error::Shard(record.label())) } else { Ok(()) }
}
