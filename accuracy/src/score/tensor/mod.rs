//! Grades a whole tensor against a formula.

mod bias;
mod expectation;
mod judgement;
mod tally;

pub use bias::Bias;
pub use expectation::{Element, Expectation};
pub use judgement::{Case, Counts, ElementSet, Grade, Judgement};

use expectation::{BOUND_MARGIN, Worker};
use tally::{Tally, Witness};

use super::allowance::Expected;
use crate::array::{Array, list_shapes};
use crate::error::{Error, Result};
use crate::exact::{Formula, Mode, Precision};
use crate::number::Overflow;
use crate::support::{Control, hash};

/// MPFR checks up to this many of the elements that f64 has settled, but begins no more after so many operations.
const MAX_SAMPLES: usize = 16;
const SAMPLE_WORK: u64 = 4096;

/// How a result is judged.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// What every step may round to. Without it, that is f32, or f64 for a result of f64.
    pub steps: Option<Precision>,
    /// What a result of f8e4m3fn does past its largest value.
    pub overflow: Overflow,
    /// Progress is counted in elements of the result.
    pub control: Control<'a>,
}

/// Grades `got` as the formula's result on these operands. Axes of size 1 do not matter in its shape.
pub fn judge(formula: &Formula, operands: &[Array<'_>], got: &Array<'_>, options: &Options<'_>) -> Result<Judgement> {
    if !got.dtype().is_floating() {
        return Err(Error::IntegerResult(got.dtype().name()));
    }
    if got.dtype().is_complex() {
        return Err(Error::Operand { op: formula.to_string(), dtype: got.dtype().name() });
    }
    let expectation = Expectation::new(formula, operands, got.dtype(), options)?;
    if !expectation.shape().iter().filter(|&&size| size != 1).eq(got.shape().iter().filter(|&&size| size != 1)) {
        let shapes: Vec<&[usize]> = operands.iter().map(Array::shape).collect();
        let (operands, wanted, found) = (list_shapes(&shapes), expectation.shape(), got.shape());
        return Err(Error::refused(format!("{formula} of shape(s) {operands} gives shape {wanted:?}, not {found:?}")));
    }
    let padded = got.view().reshaped(expectation.evaluation.program().padded_shape())?;
    let tallies = expectation
        .fold_blocks(Tally::default, |tally, worker, region| tally.add_block(&expectation, worker, region, &padded))?;
    let mut tally = tallies.into_iter().reduce(Tally::merged).unwrap_or_default();

    let mut bias = tally.errors.bias(None);
    if tally.counts.beyond_rounding == 0
        && tally.errors.is_significant()
        && expectation.evaluation.has_errors_that_average_out()
    {
        bias = tally.errors.bias(Some(systematic_shares(&expectation)?));
    }

    let mut confirmer =
        Confirmer { formula, expectation: &expectation, worker: expectation.worker(), shape: got.shape() };
    tally.samples.sort_by_key(|sample| hash([sample.index as u64]));
    for sample in tally.samples.iter().take(MAX_SAMPLES) {
        if confirmer.worker.certifier.work < SAMPLE_WORK {
            confirmer.case(sample)?;
        }
    }
    let worst: Vec<Case> = tally.worst.iter().map(|witness| confirmer.case(witness)).collect::<Result<_>>()?;
    let largest_error = match tally.largest_error {
        Some(largest) => match tally.worst.iter().position(|witness| witness.index == largest.index) {
            Some(place) => Some(worst[place].clone()),
            None => Some(confirmer.case(&largest)?),
        },
        None => None,
    };
    let counts = Counts { max_ulp: largest_error.as_ref().map_or(0.0, |case| case.score.error), ..tally.counts };
    let step_bits = expectation.gauge.step_bits(tally.strain, counts.beyond_rounding > 0 || bias.share() > 1.0);
    Ok(Judgement { counts, bias, step_bits, worst, largest_error, beyond: vec![tally.beyond] })
}

/// Over all elements, the sum of the shares of their allowances that do not average out.
fn systematic_shares(expectation: &Expectation<'_>) -> Result<i64> {
    let sums = expectation.fold_blocks(
        || 0,
        |sum, worker, region| {
            let [plain, systematic] = [Mode::Plain, Mode::Systematic].map(|mode| worker.estimate(region, mode));
            for ((&value, &reach), part) in plain.values.iter().zip(&plain.reaches).zip(&systematic.reaches) {
                *sum += bias::fixed(
                    (part / expectation.gauge.allowed(&Expected { reach, ..Expected::of_f64(value) })).min(1.0),
                );
            }
            Ok(())
        },
    );
    Ok(sums?.into_iter().sum())
}

/// Has MPFR confirm what the fast evaluator found.
struct Confirmer<'a> {
    formula: &'a Formula,
    expectation: &'a Expectation<'a>,
    worker: Worker<'a>,
    shape: &'a [usize],
}

impl Confirmer<'_> {
    fn case(&mut self, witness: &Witness) -> Result<Case> {
        let (gauge, estimate) = (&self.expectation.gauge, witness.estimate);
        let coordinate =
            |axis: usize| witness.index / self.shape[axis + 1..].iter().product::<usize>() % self.shape[axis];
        let index: Vec<usize> = (0..self.shape.len()).map(coordinate).collect();
        let certified = self.worker.certified(witness.index, estimate)?;
        let element =
            if certified.target.is_some() { certified } else { self.worker.element(witness.index, estimate)? };
        let Element { expected, target: Some(target), .. } = element else {
            return Err(Error::Undecided { op: self.formula.to_string(), inputs: format!("index {index:?}") });
        };
        // MPFR gives only a few more bits than the result has, and zero for what lies far below its range.
        let slack = gauge.allowed(&Expected::of_f64(expected.value)) / f64::from(1 << 20);
        let is_off = expected.error_of(estimate.value).abs() > BOUND_MARGIN * estimate.bound + slack;
        if self.expectation.settled(estimate).is_some() && is_off && target.is_in_range() {
            return Err(Error::Screen { op: self.formula.to_string(), inputs: format!("index {index:?}") });
        }
        Ok(Case {
            draw: 0,
            index,
            got_bits: witness.got_bits,
            rounded_bits: target.rounded,
            got: gauge.format.value(witness.got_bits),
            exact: expected.value,
            allowed: gauge.allowed(&expected),
            score: target.score(witness.got_bits, gauge.format),
            standing: witness.standing,
        })
    }
}
