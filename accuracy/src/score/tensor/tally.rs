//! Scores the elements of one block after another.

use std::rc::Rc;

use ulplab_reports::Fault;

use super::bias::Errors;
use super::expectation::{Element, Expectation, Worker};
use super::judgement::{Counts, ElementSet, Harm, WORST_CASES, by_harm, harm};
use crate::array::Array;
use crate::error::Result;
use crate::exact::{Estimate, Field, Mode, Region, values_of};
use crate::number::Target;
use crate::score::allowance::{Footnote, Standing, Verdict};
use crate::score::{Score, histogram};
use crate::support::hash;

/// An element that MPFR is to confirm.
#[derive(Clone, Copy)]
pub struct Witness {
    pub index: usize,
    pub estimate: Estimate,
    pub got_bits: u64,
    pub standing: Standing,
    pub harm: Harm,
    pub error_ulp: f64,
}

/// What one thread has found. No figure depends on which thread had which block.
#[derive(Default)]
pub struct Tally {
    pub counts: Counts,
    pub errors: Errors,
    pub strain: f64,
    pub beyond: ElementSet,
    pub worst: Vec<Witness>,
    pub largest_error: Option<Witness>,
    /// One element of each block.
    pub samples: Vec<Witness>,
}

impl Tally {
    pub fn add_block(
        &mut self,
        expectation: &Expectation<'_>,
        worker: &mut Worker<'_>,
        region: &Region,
        got: &Array<'_>,
    ) -> Result<()> {
        let (gauge, field) = (&expectation.gauge, worker.estimate(region, Mode::Plain));
        let (indices, block) = (expectation.indices(region), got.block(region.ranges()));
        let sampled = hash([indices[0] as u64]) as usize % indices.len();
        let mut other_readings: Vec<(Mode, Rc<Field>)> = Vec::new();
        let results = block.bits().into_iter().zip(values_of(&block));
        for (place, (index, (got_bits, got))) in indices.into_iter().zip(results).enumerate() {
            let estimate = field.get(place);
            let element @ Element { expected, target: Some(target), .. } = worker.element(index, estimate)? else {
                self.counts.undecided += 1;
                continue;
            };
            let score = target.score(got_bits, gauge.format);
            let mut verdict = Verdict { standing: Standing::Within, share: 0.0, strain: 0.0 };
            if score.fault == Some(Fault::WrongZeroSign) {
                verdict.standing = Standing::Footnote(Footnote::SignOfZero);
            } else if !score.is_right() {
                let may_have_excuse = field.left_range || !got.is_finite() || !expected.value.is_finite();
                verdict = gauge.judge(&expected, got, &mut |mode| {
                    if may_have_excuse && other_readings.iter().all(|(known, _)| *known != mode) {
                        other_readings.push((mode, worker.estimate(region, mode)));
                    }
                    other_readings
                        .iter()
                        .find(|(known, _)| may_have_excuse && *known == mode)
                        .map(|(_, field)| field.get(place))
                });
            }
            self.count(expectation, &element, &target, score, verdict);
            if verdict.standing == Standing::Within && target.is_in_range() && (got + expected.reach).is_finite() {
                let rounded = if score.is_right() { got } else { gauge.format.value(target.rounded) };
                self.errors.add(gauge, &expected, &target, got, rounded);
            }
            let is_beyond = verdict.standing == Standing::Beyond;
            let harm = if is_beyond {
                harm(verdict.standing, score, got - expected.value, gauge.allowed(&expected))
            } else {
                (false, score.error)
            };
            let witness =
                || Witness { index, estimate, got_bits, standing: verdict.standing, harm, error_ulp: score.error };
            if self.worst.get(WORST_CASES - 1).is_none_or(|least| harm >= least.harm) {
                self.consider(witness());
            }
            if score.fault.is_none() && self.largest_error.is_none_or(|largest| score.error >= largest.error_ulp) {
                self.consider_error(witness());
            }
            if place == sampled {
                self.samples.push(witness());
            }
        }
        Ok(())
    }

    #[inline]
    fn count(
        &mut self,
        expectation: &Expectation<'_>,
        element: &Element,
        target: &Target,
        score: Score,
        verdict: Verdict,
    ) {
        let (counts, gauge) = (&mut self.counts, &expectation.gauge);
        counts.scored += 1;
        counts.misrounded += u64::from(score.misrounded);
        counts.nonzero += u64::from(target.is_in_range());
        counts.rejecting_zero += u64::from(gauge.rejects_zero(&element.expected));
        match score.fault {
            Some(fault) => *counts.faults.entry(fault).or_default() += 1,
            None => counts.histogram.add(histogram::bin(score.error), 1),
        }
        match verdict.standing {
            Standing::Within => (),
            Standing::Footnote(footnote) => *counts.footnotes.entry(footnote).or_default() += 1,
            Standing::Beyond => {
                counts.beyond_rounding += 1;
                self.beyond.insert(element.index);
            }
        }
        if verdict.share > 0.0 {
            counts.largest_share = counts.largest_share.max(verdict.share);
            self.strain = self.strain.max(verdict.strain);
        }
    }

    /// Among equals, the first in the tensor is kept.
    fn consider(&mut self, witness: Witness) {
        let place = self
            .worst
            .partition_point(|known| by_harm(known.harm, witness.harm).then(known.index.cmp(&witness.index)).is_lt());
        if place < WORST_CASES {
            self.worst.insert(place, witness);
            self.worst.truncate(WORST_CASES);
        }
    }

    fn consider_error(&mut self, witness: Witness) {
        if self.largest_error.is_none_or(|known| (witness.error_ulp, known.index) > (known.error_ulp, witness.index)) {
            self.largest_error = Some(witness);
        }
    }

    pub fn merged(mut self, other: Self) -> Self {
        self.counts.merge(&other.counts);
        self.errors.merge(&other.errors);
        self.strain = self.strain.max(other.strain);
        self.beyond.merge(&other.beyond);
        other.worst.into_iter().for_each(|witness| self.consider(witness));
        other.largest_error.into_iter().for_each(|witness| self.consider_error(witness));
        self.samples.extend(other.samples);
        self
    }
}
