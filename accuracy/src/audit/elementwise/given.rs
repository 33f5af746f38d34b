//! An audit on inputs that the user gives, with their results.

use ulplab_reports::{Grade, Record};

use super::indices::{add_indices, points_of};
use super::profile::Ruler;
use super::scorer::Scorer;
use super::state::{Setup, State};
use super::work::Work;
use crate::audit::builder::Audit;
use crate::diagnosis;
use crate::diagnosis::probes::{self, Probed};
use crate::error::{Error, Result};
use crate::files::{Blocks, Source};
use crate::number::DType;
use crate::plan::{Batch, Domain};
use crate::score::Oracle;
use crate::subject::{Caller, Subject};

/// A pattern in the places of errors is sought only in a result that is small enough to hold whole.
const MOST_MAPPED: u64 = 1 << 26;

/// A block's inputs that lie in the domain, and their results.
fn read(blocks: &Blocks, number: u64, oracle: &Oracle, domain: Option<&Domain>) -> Result<(Batch, Vec<u64>)> {
    let ((batch, results), parts) = (points_of(blocks, number, oracle)?, oracle.parts);
    let Some(domain) = domain else { return Ok((batch, results)) };
    let kept: Vec<usize> = (0..batch.len()).filter(|&index| domain.contains(&batch.point(index))).collect();
    let results = kept.iter().flat_map(|index| &results[index * parts..][..parts]).copied().collect();
    Ok((domain.batch(kept.iter().map(|&index| batch.point(index))), results))
}

/// `subject` is the one that computed the result, if it is at hand for the probes.
pub fn given<'s>(
    audit: &Audit,
    heading: Record,
    subject: Option<&dyn Subject>,
    operands: Vec<Source<'s>>,
    result: Source<'s>,
) -> Result<Record> {
    let (dtypes, result_dtype): (Vec<DType>, _) = (operands.iter().map(Source::dtype).collect(), result.dtype());
    let oracle = &Oracle::new(&audit.reference, &dtypes, result_dtype, audit.terms)?;
    let (domain, blocks) = (Domain::new(oracle, &audit.ranges)?, Blocks::new(operands, result)?);
    let batch = |number| read(&blocks, number, oracle, (!audit.ranges.is_empty()).then_some(&domain));
    let out_of_range = || Error::NoInputs(format!("no input lies within {}", audit.ranges.join(", ")));

    let mut probed = Probed::default();
    if let Some(subject) = subject.filter(|_| audit.probe) {
        let mut inputs = Vec::new();
        for number in 0..blocks.count() {
            let (batch, _) = batch(number)?;
            let step = batch.len().div_ceil(probes::COUNT.div_ceil(blocks.count() as usize)).max(1);
            inputs.extend((0..batch.len()).step_by(step).map(|index| batch.point(index)));
        }
        inputs.first().ok_or_else(out_of_range)?;
        probed =
            probes::run(&Caller { subject, oracle, dtypes: &dtypes, result: result_dtype }, &domain, &inputs, None)?;
    }
    let heading = Record { bound: heading.bound.or_else(|| subject?.claim_for_all(&dtypes, result_dtype)), ..heading };
    let ruler = Ruler::new(oracle, &domain);
    let work = Work {
        audit,
        scorer: Scorer::new(oracle, &ruler, audit.screen),
        inputs: blocks.elements(),
        batches: blocks.count(),
    };
    let mut state = State::new(Setup::new(audit, heading, String::new()), None, probed, &work.scorer)?;
    work.finish(&mut state, batch, |_, error| error)?;
    if state.tally.inputs == 0 {
        return Err(out_of_range());
    }
    let mut record = state.record(oracle, &domain)?;
    add_indices(&mut record, &blocks, oracle)?;
    if record.grade == Some(Grade::BeyondRounding) && audit.ranges.is_empty() && blocks.elements() <= MOST_MAPPED {
        let (operands, result) = blocks.into_arrays()?;
        record.findings.extend(diagnosis::region(oracle, &operands, &result)?);
        diagnosis::rank(&mut record.findings);
    }
    Ok(record)
}
