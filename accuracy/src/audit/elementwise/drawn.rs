//! An audit on the inputs of a plan.

use ulplab_reports::Record;

use super::profile::Ruler;
use super::scorer::Scorer;
use super::state::{Setup, State};
use super::work::Work;
use crate::audit::builder::Audit;
use crate::diagnosis::probes::{self, Probed};
use crate::error::Result;
use crate::number::DType;
use crate::plan::{Domain, Inputs};
use crate::score::Oracle;
use crate::subject::{Caller, Subject};

pub fn drawn(audit: &Audit, heading: Record, subject: &dyn Subject, dtypes: &[DType], result: DType) -> Result<Record> {
    let oracle = &Oracle::new(&audit.reference, dtypes, result, audit.terms)?;
    let domain = Domain::new(oracle, &audit.ranges)?;
    let inputs = Inputs::new(audit.plan, &domain, oracle, audit.seed)?;
    let caller = Caller { subject, oracle, dtypes, result };
    let probe =
        || probes::run(&caller, &domain, &inputs.specimens(probes::COUNT), Some((audit.seed, inputs.is_exhaustive())));
    let probed = if audit.probe { probe()? } else { Probed::default() };
    let heading = Record {
        inputs: audit.plan.to_string(),
        exhaustive: inputs.is_exhaustive(),
        bound: heading.bound.or_else(|| subject.claim_for_all(dtypes, result)),
        ..heading
    };
    let ruler = Ruler::new(oracle, &domain);
    let work = Work {
        audit,
        scorer: Scorer::new(oracle, &ruler, audit.screen),
        inputs: inputs.count(),
        batches: inputs.batches(),
    };
    let fresh = State::new(Setup::new(audit, heading, probed.fingerprint.clone()), audit.shard, probed, &work.scorer)?;
    let mut state = if let Some(checkpoints) = audit.checkpoints { checkpoints.load(fresh)? } else { fresh };
    let batch = |number| {
        let batch = inputs.batch(number);
        caller.call(&batch).map(|results| (batch, results))
    };
    work.finish(&mut state, batch, |number, error| caller.localised(error, &inputs.batch(number)))?;
    audit.checkpoints.inspect(|checkpoints| checkpoints.discard(&state));
    state.record(oracle, &domain)
}
