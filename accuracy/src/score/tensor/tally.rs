//! Scores the elements of one block after another.

use std::rc::Rc;

use ulplab_reports::Fault;

use super::bias::Errors;
use super::expectation::{Element, Expectation, Worker, is_sharp};
use super::judgement::{Counts, ElementSet, Harm, WORST_CASES, by_harm, harm};
use super::map::Grid;
use crate::array::Array;
use crate::error::Result;
use crate::exact::{Estimate, Field, Mode, Region, values_of};
use crate::score::allowance::{Gauge, Standing, Verdict};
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
    pub grid: Grid,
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
            let element @ Element { expected, target, .. } = worker.element_to_judge(index, estimate)?;
            let score = target.map(|target| target.score(got_bits, gauge.format));
            let verdict = match score {
                Some(score) if score.is_right() => Verdict::HARMLESS,
                Some(Score { fault: Some(Fault::WrongZeroSign), .. }) => Verdict::SIGN_OF_ZERO,
                None if expected.reach == f64::INFINITY => Verdict::HARMLESS,
                _ if !field.left_range && (got + expected.value).is_finite() => {
                    gauge.judge(&expected, got, &mut |_| None)
                }
                _ => gauge.judge(&expected, got, &mut |mode| {
                    if other_readings.iter().all(|(known, _)| *known != mode) {
                        other_readings.push((mode, worker.estimate(region, mode)));
                    }
                    other_readings.iter().find(|(known, _)| *known == mode).map(|(_, field)| field.get(place))
                }),
            };
            self.count(gauge, &element, got, score, verdict);
            self.counts.blurred += u64::from(target.is_none() && !is_sharp(estimate));

            let (standing, error_ulp) = (verdict.standing, score.map_or(0.0, |score| score.error));
            let harm = harm(standing, error_ulp, || (got - expected.value) / gauge.allowed(&expected));
            let witness = || Witness { index, estimate, got_bits, standing, harm, error_ulp };
            if (score.is_some() || harm.0) && self.worst.get(WORST_CASES - 1).is_none_or(|least| harm >= least.harm) {
                self.consider(witness());
            }
            let is_largest = self.largest_error.as_ref().is_none_or(|largest| error_ulp >= largest.error_ulp);
            if is_largest && score.is_some_and(|score| score.fault.is_none()) {
                self.consider_error(witness());
            }
            if place == sampled && score.is_some() {
                self.samples.push(witness());
            }
        }
        Ok(())
    }

    #[inline]
    fn count(&mut self, gauge: &Gauge, element: &Element, got: f64, score: Option<Score>, verdict: Verdict) {
        let (counts, expected) = (&mut self.counts, &element.expected);
        counts.rejecting_zero += u64::from(gauge.rejects_zero(expected));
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
            self.grid.add(element.index, verdict.share);
        }
        let (Some(target), Some(score)) = (&element.target, score) else {
            counts.undecided += 1;
            return;
        };
        counts.scored += 1;
        counts.reaches.add(&element.expected);
        counts.misrounded += u64::from(score.misrounded);
        counts.nonzero += u64::from(target.is_in_range());
        match score.fault {
            Some(fault) => *counts.faults.entry(fault).or_default() += 1,
            None => counts.histogram.add(histogram::bin(score.error), 1),
        }
        if verdict.standing == Standing::Within && target.is_in_range() && (got + expected.reach).is_finite() {
            let rounded = if score.is_right() { got } else { gauge.format.value(target.rounded) };
            self.errors.add(gauge, expected, target, got, rounded);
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
        self.grid.merge(&other.grid);
        other.worst.into_iter().for_each(|witness| self.consider(witness));
        other.largest_error.into_iter().for_each(|witness| self.consider_error(witness));
        self.samples.extend(other.samples);
        self
    }
}
