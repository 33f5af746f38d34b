//! Audits on inputs that the user gives: of results that were computed elsewhere, or of a subject.

use ulplab_kernels::{DType, Tensor};
use ulplab_reports::Record;

use super::Audit;
use super::profile::Ruler;
use super::state::State;
use crate::caller::Caller;
use crate::diagnosis::probes::{self, Probed};
use crate::files::{Array, Blocks, broadcast};
use crate::oracle::Oracle;
use crate::plan::{Batch, Domain, Plan};
use crate::{Error, Result, Subject, bits};

/// A block's inputs that lie in the domain, and their results.
fn read(blocks: &Blocks, number: u64, oracle: &Oracle, domain: Option<&Domain>) -> Result<(Batch, Vec<u64>)> {
    let ((operands, result), parts) = (blocks.read(number)?, oracle.parts);
    let (mut batch, results) = (Batch::default(), bits::of_tensor(&result)?);
    for operand in &operands {
        let bits = bits::of_tensor(operand)?;
        batch.columns.extend((0..parts).map(|part| bits[part..].iter().step_by(parts).copied().collect()));
    }
    let Some(domain) = domain else { return Ok((batch, results)) };
    let kept: Vec<usize> = (0..batch.len()).filter(|&index| domain.contains(&batch.point(index))).collect();
    let results = kept.iter().flat_map(|index| &results[index * parts..][..parts]).copied().collect();
    Ok((domain.batch(kept.iter().map(|&index| batch.point(index))), results))
}

impl Audit<'_> {
    /// Scores a result that was computed elsewhere. The operands may differ in dtype, and broadcast to it. With
    /// [`ranges`](Self::ranges), only the elements whose operands lie in those count.
    pub fn score(&self, operands: &[Tensor], result: &Tensor) -> Result<Record> {
        self.score_arrays(operands.iter().cloned().map(Array::from).collect(), result.clone().into())
    }

    /// [`score`](Self::score) for arrays that may be in files. It reads them a block at a time.
    #[doc(hidden)]
    pub fn score_arrays(&self, operands: Vec<Array>, result: Array) -> Result<Record> {
        self.of_given(operands, result, None)
    }

    /// Measures `subject` on these operands, in place of a plan's. It is called once on the whole of them, broadcast to
    /// one shape, and then by the probes.
    pub fn run_on(&self, subject: &dyn Subject, operands: &[Tensor]) -> Result<Record> {
        self.run_on_arrays(subject, operands.iter().cloned().map(Array::from).collect())
    }

    /// [`run_on`](Self::run_on) for arrays that may be in files.
    #[doc(hidden)]
    pub fn run_on_arrays(&self, subject: &dyn Subject, operands: Vec<Array>) -> Result<Record> {
        self.reference.check_arity(operands.len())?;
        let operands = broadcast(operands)?;
        let own = operands[0].dtype();
        let is_kept = own.is_floating() && operands.iter().all(|operand| operand.dtype() == own);
        let result = subject.evaluate_checked(&operands, self.result.or(is_kept.then_some(own)))?;
        self.of_given(operands.into_iter().map(Array::from).collect(), result.into(), Some(subject))
    }

    fn of_given(&self, operands: Vec<Array>, result: Array, subject: Option<&dyn Subject>) -> Result<Record> {
        let (dtypes, result_dtype): (Vec<DType>, _) = (operands.iter().map(Array::dtype).collect(), result.dtype());
        if self.plan != Plan::Auto || self.shard.is_some() {
            return Err(Error::Unused("a plan or a shard, where the inputs are given".into()));
        }
        if let Some(named) = self.result.filter(|&named| named != result_dtype) {
            return Err(Error::Unused(format!("the result dtype {named}, where the result is {result_dtype}")));
        }
        let oracle = &self.oracle(&dtypes, result_dtype)?;
        let (domain, blocks) = (Domain::new(oracle, &self.ranges)?, Blocks::new(operands, result)?);
        let batch = |number| read(&blocks, number, oracle, (!self.ranges.is_empty()).then_some(&domain));
        let out_of_range = || Error::NoInputs(format!("no input lies within {}", self.ranges.join(", ")));

        let differ = dtypes.iter().any(|&dtype| dtype != dtypes[0]);
        let operand_dtypes = dtypes.iter().filter(|_| differ).map(DType::to_string).collect();
        let mut heading =
            Record { subject: "tensor".into(), inputs: "given".into(), operand_dtypes, ..Record::default() };
        let mut probed = Probed::default();
        if let Some(subject) = subject {
            // Its claim is for operands that the result's dtype holds.
            let bound = dtypes
                .iter()
                .map(|&dtype| subject.claim(dtype, result_dtype))
                .reduce(|a, b| a.zip(b).map(|(a, b)| if a.max_ulp < b.max_ulp { b } else { a }));
            let (subject_version, settings) = (subject.version(), subject.settings());
            heading = Record { subject: subject.name(), subject_version, settings, bound: bound.flatten(), ..heading };
            if self.probe {
                let mut inputs = Vec::new();
                for number in 0..blocks.count() {
                    let (batch, _) = batch(number)?;
                    let step = batch.len().div_ceil(probes::COUNT.div_ceil(blocks.count() as usize)).max(1);
                    inputs.extend((0..batch.len()).step_by(step).map(|index| batch.point(index)));
                }
                inputs.first().ok_or_else(out_of_range)?;
                probed = probes::run(
                    &Caller { subject, oracle, dtypes: &dtypes, result: result_dtype },
                    &domain,
                    &inputs,
                    None,
                )?;
            }
        }
        let (setup, ruler) = (self.setup(heading, dtypes[0], result_dtype, String::new()), Ruler::new(oracle, &domain));
        let work = self.work(oracle, &ruler, blocks.elements(), blocks.count());
        let mut state = State::new(setup, None, probed, &work.scorer)?;
        work.finish(&mut state, batch, |_, error| error)?;
        if state.tally.inputs == 0 { Err(out_of_range()) } else { state.record(oracle, &domain) }
    }
}
