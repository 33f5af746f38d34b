//! Joins the shards of an audit.

use ulplab_reports::Record;

use super::state::State;
use crate::audit::shard::Shard;
use crate::error::{Error, Result};
use crate::plan::Domain;
use crate::reference::References;
use crate::score::Oracle;

const MISSING_SHOWN: usize = 20;

/// Joins the records of all the shards of one audit into the very record that it would have had in one piece.
/// Each comes with a name for messages. The audit's reference must be among `references`.
pub fn merge(records: &[(String, Record)], references: &References) -> Result<Record> {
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
        whole.merge(state);
    }
    let is_missing = |index: &u64| shards.binary_search_by_key(index, |(shard, ..)| shard.index).is_err();
    let missing: Vec<String> = (1..=first.count)
        .filter(is_missing)
        .take(MISSING_SHOWN)
        .map(|index| format!("{index}/{}", first.count))
        .collect();
    if !missing.is_empty() {
        return refuse(format!("{} of {} shards are here; missing: {}", shards.len(), first.count, missing.join(", ")));
    }
    let heading = &whole.setup.heading;
    references.of_record(heading)?;
    let oracle =
        Oracle::of_record(heading, references)?.ok_or_else(|| Error::Merge("the shards are damaged".into()))?;
    whole.record(&oracle, &Domain::new(&oracle, &heading.ranges)?)
}
