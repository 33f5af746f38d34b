//! Takes new results into a baseline, and loses nothing that was not asked for.

use ulplab_reports::{Grade, Limit, Record};

use super::pairs::{Pair, are_twins};
use crate::error::{Error, Remedy, Result};

/// What the user asks of the chosen rows. What is not named stays as the baseline has it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Terms {
    /// The limit.
    pub max_ulp: Option<f64>,
    /// The grade that a row must have.
    pub required: Option<Grade>,
    /// Whether the limit is all that a row is held to.
    pub limit_only: Option<bool>,
    /// Whether the new results go into the baseline. A limit that they bring then replaces its own.
    pub is_update: bool,
}

impl Terms {
    /// Gives both records of a pair the limit and the gate that hold from now on. The error says why they cannot.
    pub fn apply(self, Pair { old, new }: &mut Pair) -> Result<()> {
        let Some(Ok(new)) = new else { return Ok(()) };
        let (earlier, named) = (
            old.as_ref().and_then(|old| old.bound),
            self.max_ulp.map(|max_ulp| Limit { max_ulp, correctly_rounded: false }),
        );
        if !self.is_update && named.is_none() && self.limit_only.is_none() && self.required.is_none() {
            return Ok(());
        }
        // The claim of one of our kernels comes with every audit, so it replaces no limit that is tighter.
        let is_tighter = |new: &Limit| {
            earlier.is_none_or(|old| (new.max_ulp, old.correctly_rounded) <= (old.max_ulp, new.correctly_rounded))
        };
        let brought = new.bound.filter(|bound| self.is_update && !new.is_ours() || is_tighter(bound));
        new.bound = named.or(brought).or(earlier);
        new.allow_flush |= brought.is_none() && earlier.is_some() && old.as_ref().is_some_and(|old| old.allow_flush);
        new.limit_only = self.limit_only.or(old.as_ref().map(|old| old.limit_only)).unwrap_or(new.limit_only);
        new.required = self.required.or(old.as_ref().and_then(|old| old.required)).or(new.required);
        new.passed = new.holds_bound();
        if let Some(old) = old {
            (old.bound, old.allow_flush, old.limit_only) = (new.bound, new.allow_flush, new.limit_only);
            old.required = new.required;
        }
        match new.limit_only && new.bound.is_none() && new.required.is_none() {
            true => Err(Error::with_remedy(format!("{} has no limit to be gated on", new.label()), Remedy::NameLimit)),
            false => Ok(()),
        }
    }
}

/// A baseline's records with those of the pairs renewed, and the additions after them. One that a pair lacks the new
/// result of is dropped. The error says why there can be no new baseline.
pub fn renewed(mut records: Vec<Record>, pairs: &[Pair]) -> Result<Vec<Record>> {
    let mut written: Vec<&Record> = Vec::new();
    for Pair { old, new } in pairs {
        let label = || old.as_ref().map(Record::label).unwrap_or_default();
        let new = new
            .as_ref()
            .map(Result::as_ref)
            .transpose()
            .map_err(|reason| Error::refused(format!("cannot repeat {}: {reason}", label())))?;
        if let Some(new) = new.filter(|new| written.iter().any(|earlier| are_twins(earlier, new))) {
            return Err(Error::refused(format!("the results have {} more than once", new.label())));
        }
        written.extend(new);
        // Another update may have added it meanwhile.
        let place =
            old.iter().chain(new).find_map(|wanted| records.iter().position(|record| are_twins(record, wanted)));
        records.splice(place.map_or(records.len()..records.len(), |place| place..place + 1), new.cloned());
    }
    if written.is_empty() { Err(Error::refused("there is no audit to write")) } else { Ok(records) }
}
