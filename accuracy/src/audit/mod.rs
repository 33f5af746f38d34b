//! Runs a subject over a plan's inputs and sums up its errors in a record.

mod scorer;
mod tally;

use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use ulplab_kernels::{DType, Overflow, Tensor};
use ulplab_reports::{Limit, Record, Settings};

use crate::oracle::{Oracle, Point};
use crate::plan::{BATCH, Domain, Inputs, Plan};
use crate::reference::{self, Reference};
use crate::{Error, Result, Subject, bits};
use scorer::Scorer;
use tally::{Ruler, Tally};

/// Told how many inputs are done, and how many there are.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// One measurement of accuracy. It runs on rayon's current pool, and its record does not depend on that.
///
/// ```
/// use ulplab_accuracy::{Audit, Closure};
/// use ulplab_kernels::{DType, Tensor, bf16};
///
/// let truncating = Closure::new("mine", |x| {
///     let cut = |x: bf16| bf16::from_bits((x.to_f32().exp().to_bits() >> 16) as u16);
///     Tensor::from_slice(&x[0].to_vec()?.into_iter().map(cut).collect::<Vec<_>>(), x[0].shape())
/// });
/// let record = Audit::new("exp")?.max_ulp(0.5).run(&truncating, DType::BF16)?;
/// assert!(record.exhaustive && record.max_ulp > 0.99);
/// assert_eq!(record.passed, Some(false));
/// # Ok::<(), ulplab_accuracy::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Audit<'a> {
    reference: &'static Reference,
    plan: Plan,
    ranges: Vec<String>,
    seed: u64,
    limit: Option<Limit>,
    screen: bool,
    allow_flush: bool,
    overflow: Overflow,
    progress: Progress<'a>,
}

impl<'a> Audit<'a> {
    /// An audit against the reference function of this name.
    pub fn new(op: &str) -> Result<Self> {
        Ok(Self {
            reference: reference::find(op)?,
            plan: Plan::Auto,
            ranges: Vec::new(),
            seed: 0,
            limit: None,
            screen: true,
            allow_flush: false,
            overflow: Overflow::default(),
            progress: &|_, _| (),
        })
    }

    /// The inputs to try.
    pub fn plan(self, plan: Plan) -> Self {
        Self { plan, ..self }
    }

    /// Narrows the inputs to `LO..HI`, both included: one range for all operands, or one for each.
    pub fn ranges(self, ranges: &[impl ToString]) -> Self {
        Self { ranges: ranges.iter().map(ToString::to_string).collect(), ..self }
    }

    /// The seed of the random and the hard inputs.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The error to pass under, in place of the subject's own claim.
    pub fn max_ulp(self, max_ulp: f64) -> Self {
        Self { limit: Some(Limit { max_ulp, correctly_rounded: false }), ..self }
    }

    /// Whether plain f64 may settle the inputs that it safely can. Without it, MPFR scores every one.
    pub fn screen(self, screen: bool) -> Self {
        Self { screen, ..self }
    }

    /// Whether a subject that flushes subnormals may still pass. They are counted either way.
    pub fn allow_flush(self, allow_flush: bool) -> Self {
        Self { allow_flush, ..self }
    }

    /// What an overflow should give in `f8e4m3fn`.
    pub fn overflow(self, overflow: Overflow) -> Self {
        Self { overflow, ..self }
    }

    /// Reports progress, from any thread.
    pub fn progress(self, progress: Progress<'a>) -> Self {
        Self { progress, ..self }
    }

    /// Measures `subject` on operands of `dtype`.
    pub fn run(&self, subject: &dyn Subject, dtype: DType) -> Result<Record> {
        let arity = self.reference.operands.len();
        let result = subject.evaluate_checked(&vec![Tensor::full(&[1], 1, dtype)?; arity], None)?.dtype();
        let oracle = Oracle::new(self.reference, &vec![dtype; arity], result, self.overflow)?;
        let domain = Domain::new(&oracle, &self.ranges)?;
        let inputs = Inputs::new(self.plan, &domain, &oracle, self.seed)?;
        let measured = self.measure(&oracle, &domain, inputs.count(), inputs.batches(), |number| {
            let points = inputs.batch(number);
            let operand = |index: usize| match oracle.parts {
                1 => bits::to_tensor(points.iter().map(|point| point[index]), dtype),
                _ => bits::to_tensor(points.iter().flat_map(|point| [point[2 * index], point[2 * index + 1]]), dtype),
            };
            let operands: Vec<Tensor> = (0..arity).map(operand).collect::<Result<_>>()?;
            let results = bits::of_tensor(&subject.evaluate_checked(&operands, Some(result))?)?;
            Ok((points, results))
        })?;
        let record = Record {
            subject: subject.name(),
            settings: subject.settings(),
            inputs: self.plan.to_string(),
            ranges: self.ranges.clone(),
            exhaustive: inputs.is_exhaustive(),
            ..measured
        };
        Ok(self.conclude(record, dtype, result, subject.claim(dtype, result)))
    }

    /// Scores a result that was computed elsewhere. The operands may differ in dtype, and broadcast to it.
    pub fn score(&self, operands: &[Tensor], result: &Tensor) -> Result<Record> {
        let dtypes: Vec<DType> = operands.iter().map(Tensor::dtype).collect();
        let oracle = Oracle::new(self.reference, &dtypes, result.dtype(), self.overflow)?;
        let count = result.numel();
        if count == 0 {
            return Err(Error::NoInputs("the result has no elements".into()));
        }
        let flat = |tensor: &Tensor| tensor.expand(result.shape())?.reshape(&[count]);
        let operands: Vec<Tensor> = operands.iter().map(flat).collect::<ulplab_kernels::Result<_>>()?;
        let results = flat(result)?;
        let batches = (count as u64).div_ceil(BATCH);
        let measured = self.measure(&oracle, &Domain::new(&oracle, &[])?, count as u64, batches, |number| {
            let batch = |tensor: &Tensor| {
                bits::of_tensor(&tensor.slice(0, (number * BATCH) as usize..((number + 1) * BATCH) as usize, 1)?)
            };
            let results = batch(&results)?;
            let mut points = vec![Point::default(); results.len() / oracle.parts];
            for (index, operand) in operands.iter().enumerate() {
                for (point, parts) in points.iter_mut().zip(batch(operand)?.chunks(oracle.parts)) {
                    point[index * oracle.parts..][..oracle.parts].copy_from_slice(parts);
                }
            }
            Ok((points, results))
        })?;
        let differ = dtypes.iter().any(|&dtype| dtype != dtypes[0]);
        let operand_dtypes = dtypes.iter().filter(|_| differ).map(DType::to_string).collect();
        let record = Record { subject: "tensor".into(), inputs: "given".into(), operand_dtypes, ..measured };
        Ok(self.conclude(record, dtypes[0], result.dtype(), None))
    }

    fn measure(
        &self,
        oracle: &Oracle,
        domain: &Domain,
        count: u64,
        batches: u64,
        batch: impl Fn(u64) -> Result<(Vec<Point>, Vec<u64>)> + Sync,
    ) -> Result<Record> {
        // Where errors rise with the input, a sweep in order would make every point the worst so far, and
        // send it to MPFR. Steps of a prime, larger than any number of batches, visit them all out of order.
        const SCATTER: u64 = 2_654_435_761;
        let ruler = ruler(oracle, domain);
        let scorer = Scorer::new(oracle, &ruler, self.screen);
        let done = AtomicU64::new(0);
        let tally = (0..batches)
            .into_par_iter()
            .try_fold(Tally::default, |mut tally, turn| {
                let (points, results) = batch(turn * SCATTER % batches)?;
                scorer.score(&points, &results, &mut tally)?;
                (self.progress)(done.fetch_add(points.len() as u64, Ordering::Relaxed) + points.len() as u64, count);
                Ok::<_, Error>(tally)
            })
            .try_reduce(Tally::default, |first, second| Ok(first.merge(second)))?;
        Ok(Record { count: done.into_inner(), ..tally.into_record(oracle, &ruler)? })
    }

    fn conclude(&self, record: Record, dtype: DType, result: DType, claim: Option<Limit>) -> Record {
        let bound = self.limit.or(claim);
        let passed = bound.map(|bound| {
            record.max_ulp <= bound.max_ulp
                && (record.misrounded == 0 || !bound.correctly_rounded)
                && record.special_mismatches == 0
                && (record.flushed == 0 || self.allow_flush)
        });
        let overflow = (result == DType::F8E4M3Fn).then(|| self.overflow.to_string());
        Record {
            op: self.reference.name.into(),
            dtype: dtype.to_string(),
            result_dtype: (result != dtype).then(|| result.to_string()),
            settings: Settings { overflow, ..record.settings },
            bound,
            passed,
            ..record
        }
    }
}

/// Spans the last operand's window, or all its magnitudes, as far as the domain reaches.
fn ruler(oracle: &Oracle, domain: &Domain) -> Ruler {
    let operand = oracle.reference.operands.len() - 1;
    let component = operand * oracle.parts;
    let axis = &domain.axes[component];
    let [first, last] = [axis.run.first, axis.run.last].map(|ordinal| axis.format.value(axis.format.bits_at(ordinal)));
    let least = if first * last > 0.0 { first.abs().min(last.abs()) } else { 0.0 };
    let greatest = if first.is_nan() || last.is_nan() { f64::INFINITY } else { first.abs().max(last.abs()) };
    let (smallest, largest) = (axis.format.value(1), axis.format.max());
    let mut span = least.clamp(smallest, largest)..greatest.clamp(smallest, largest);
    if let Some(window) = oracle.reference.operands[operand].window.map(|window| window(oracle.output))
        && window.start < span.end
        && span.start < window.end
    {
        span = span.start.max(window.start)..span.end.min(window.end);
    }
    // Sixteenths, so that the record does not depend on the last bit of a platform's log2.
    let (start, end) = ((span.start.log2() * 16.0).floor(), (span.end.log2() * 16.0).ceil());
    Ruler { component, log2: start / 16.0..end.max(start + 1.0) / 16.0 }
}
