//! Has MPFR confirm the cases that are shown, and a sample of the others.

use super::expectation::{BOUND_MARGIN, Expectation, Worker};
use super::judgement::Case;
use super::tally::{Tally, Witness};
use crate::array::index_of;
use crate::error::{Error, Result};
use crate::exact::Formula;
use crate::number::{Enclosed, Target, two_to};
use crate::score::allowance::{Expected, Standing};
use crate::support::hash;

/// Operations on intervals that may go into the sample, into the worst cases of a result that passes, and into those
/// of one that fails. There is always one of each.
const WORK_ON_SAMPLES: u64 = 1 << 12;
const WORK_ON_HARMLESS_CASES: u64 = 1 << 13;
const WORK_ON_FAULTS: u64 = 1 << 21;
const MAX_SAMPLES: usize = 16;

/// The worst cases, and the one with the largest error in ULP.
pub fn cases(
    formula: &Formula,
    expectation: &Expectation<'_>,
    tally: &mut Tally,
    shape: &[usize],
) -> Result<(Vec<Case>, Option<Case>)> {
    let mut confirmer = Confirmer { formula, expectation, worker: expectation.worker(), shape };
    let affordable = |work: u64| (work / expectation.work_of_one_element) as usize;
    tally.samples.sort_by_key(|sample| hash([sample.index as u64]));
    // The worst case is a sample too, where even one is costly.
    let least_samples = affordable(WORK_ON_FAULTS / 16).min(1);
    for sample in tally.samples.iter().take(affordable(WORK_ON_SAMPLES).clamp(least_samples, MAX_SAMPLES)) {
        confirmer.case(sample)?;
    }
    let has_faults = tally.worst.first().is_some_and(|witness| witness.standing == Standing::Beyond);
    tally.worst.truncate(affordable(if has_faults { WORK_ON_FAULTS } else { WORK_ON_HARMLESS_CASES }).max(1));
    let worst: Vec<Case> = tally.worst.iter().map(|witness| confirmer.case(witness)).collect::<Result<_>>()?;
    let largest = tally.largest_error.map(|largest| {
        let known = tally.worst.iter().position(|witness| witness.index == largest.index);
        known.map_or_else(|| confirmer.case(&largest), |place| Ok(worst[place].clone()))
    });
    let largest = largest.transpose()?;
    Ok((worst, largest))
}

struct Confirmer<'a> {
    formula: &'a Formula,
    expectation: &'a Expectation<'a>,
    worker: Worker<'a>,
    shape: &'a [usize],
}

impl Confirmer<'_> {
    fn case(&mut self, witness: &Witness) -> Result<Case> {
        let (gauge, estimate) = (&self.expectation.gauge, witness.estimate);
        let index = index_of(witness.index, self.shape);
        self.worker.tidy();
        let element = self.worker.certified(witness.index, estimate)?;
        let expected = element.expected;
        let target =
            element.target.unwrap_or_else(|| Target::of_exact(&Enclosed::of(53, expected.value), gauge.format));
        // MPFR gives only some more bits than the result has.
        let slack = gauge.allowed(&Expected::of_f64(expected.value)) * two_to(-20);
        let is_off = expected.error_of(estimate.value).abs() > BOUND_MARGIN * estimate.bound + slack;
        if is_off && target.is_in_range() && self.expectation.settled(estimate).is_some() {
            return Err(Error::Screen { op: self.formula.to_string(), inputs: format!("index {index:?}") });
        }
        Ok(Case {
            draw: 0,
            index,
            got_bits: witness.got_bits,
            rounded_bits: target.rounded,
            got: gauge.format.value(witness.got_bits),
            exact: expected.value,
            is_confirmed: element.target.is_some(),
            allowed: gauge.allowed(&expected),
            score: target.score(witness.got_bits, gauge.format),
            standing: witness.standing,
        })
    }
}
