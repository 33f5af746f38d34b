//! What the judge finds of a tensor, or of several draws.

use std::collections::BTreeMap;

use ulplab_reports::Fault;
pub use ulplab_reports::Grade;

use super::bias::Bias;
use super::map::Grid;
use crate::score::allowance::{Footnote, Standing};
use crate::score::histogram::Histogram;
use crate::score::{Reaches, Score};

/// How many of the worst elements are kept.
pub const WORST_CASES: usize = 5;

/// One element of a result.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// Which of the merged judgements it is from, counted from 0.
    pub draw: usize,
    /// In the shape of the result that was given.
    pub index: Vec<usize>,
    pub got_bits: u64,
    pub rounded_bits: u64,
    pub got: f64,
    pub exact: f64,
    /// Whether MPFR gave that value. If not, it is the fast evaluator's, whose error bound is part of `allowed`.
    pub is_confirmed: bool,
    /// How far from the exact value it may be.
    pub allowed: f64,
    pub score: Score,
    pub standing: Standing,
}

/// The order of harm: elements beyond rounding by how many times their allowance they err, then the others by ULP.
pub type Harm = (bool, f64);

#[inline]
pub fn harm(standing: Standing, error_ulp: f64, times_allowed: impl FnOnce() -> f64) -> Harm {
    match standing {
        // NaN is as bad as can be.
        Standing::Beyond => (true, times_allowed().abs().min(f64::INFINITY)),
        _ => (false, error_ulp),
    }
}

/// The counts and extremes, which add up over elements and over draws.
#[derive(Clone, Default)]
pub struct Counts {
    /// Elements whose exact value is known.
    pub scored: u64,
    /// The others. One of them is still beyond rounding if it is so for any value within the fast evaluator's bound.
    pub undecided: u64,
    /// Those of them for which that bound is a noticeable part of the allowance.
    pub blurred: u64,
    pub beyond_rounding: u64,
    /// Finite results that are not the correctly rounded ones, and have no fault.
    pub misrounded: u64,
    pub faults: BTreeMap<Fault, u64>,
    pub footnotes: BTreeMap<Footnote, u64>,
    /// Elements whose correctly rounded value is finite and not zero.
    pub nonzero: u64,
    /// Elements at which a zero would be beyond rounding.
    pub rejecting_zero: u64,
    /// The errors in ULP of the results that have no fault.
    pub histogram: Histogram,
    pub max_ulp: f64,
    pub reaches: Reaches,
    /// The largest error that the last rounding does not explain, as a share of the reach. Above 1 is beyond rounding.
    pub largest_share: f64,
}

impl Counts {
    pub fn merge(&mut self, other: &Self) {
        self.scored += other.scored;
        self.undecided += other.undecided;
        self.blurred += other.blurred;
        self.beyond_rounding += other.beyond_rounding;
        self.misrounded += other.misrounded;
        other.faults.iter().for_each(|(&fault, count)| *self.faults.entry(fault).or_default() += count);
        other.footnotes.iter().for_each(|(&footnote, count)| *self.footnotes.entry(footnote).or_default() += count);
        self.nonzero += other.nonzero;
        self.rejecting_zero += other.rejecting_zero;
        self.reaches.merge(&other.reaches);
        self.histogram.merge(&other.histogram);
        self.max_ulp = self.max_ulp.max(other.max_ulp);
        self.largest_share = self.largest_share.max(other.largest_share);
    }
}

/// Everything that is found of a result.
#[derive(Clone)]
pub struct Judgement {
    pub counts: Counts,
    /// The test of the mean error, for the draw that came nearest to failing it.
    pub bias: Bias,
    /// How many bits the steps seem to have. None if no precision would explain the errors.
    pub step_bits: Option<u32>,
    /// The most harmful first.
    pub worst: Vec<Case>,
    /// The element with the largest error in ULP.
    pub largest_error: Option<Case>,
    /// For each draw, which of its elements are beyond rounding.
    pub beyond: Vec<ElementSet>,
    /// Where the errors of the first draw lie.
    pub grid: Grid,
}

impl Judgement {
    pub fn grade(&self) -> Grade {
        let counts = &self.counts;
        let is_correct = counts.misrounded == 0 && counts.faults.is_empty() && counts.undecided == 0;
        if counts.beyond_rounding > 0 || self.bias.share() > 1.0 {
            Grade::BeyondRounding
        } else if is_correct && counts.nonzero > 0 {
            // Zeros would not have earned this, however wide the allowance.
            Grade::CorrectlyRounded
        } else if counts.rejecting_zero > 0 {
            Grade::Rounding
        } else {
            Grade::Inconclusive
        }
    }

    /// Adds the judgement of another draw.
    pub fn merge(&mut self, mut other: Self) {
        other.worst.iter_mut().chain(&mut other.largest_error).for_each(|case| case.draw += self.beyond.len());
        if other.counts.max_ulp > self.counts.max_ulp || self.largest_error.is_none() {
            self.largest_error = other.largest_error;
        }
        self.counts.merge(&other.counts);
        if other.bias.share() > self.bias.share() {
            self.bias = other.bias;
        }
        self.step_bits = self.step_bits.min(other.step_bits);
        self.worst.extend(other.worst);
        let harm_of = |case: &Case| harm(case.standing, case.score.error, || (case.got - case.exact) / case.allowed);
        self.worst.sort_by(|a, b| by_harm(harm_of(a), harm_of(b)));
        self.worst.truncate(WORST_CASES);
        self.beyond.extend(other.beyond);
    }
}

/// The more harmful comes first.
pub fn by_harm(a: Harm, b: Harm) -> std::cmp::Ordering {
    b.0.cmp(&a.0).then(b.1.total_cmp(&a.1))
}

/// Some of a tensor's elements, by their row-major indices.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ElementSet(Vec<u64>);

impl ElementSet {
    pub fn insert(&mut self, index: usize) {
        if index / 64 >= self.0.len() {
            self.0.resize(index / 64 + 1, 0);
        }
        self.0[index / 64] |= 1 << (index % 64);
    }

    pub fn contains(&self, index: usize) -> bool {
        self.0.get(index / 64).is_some_and(|word| word >> (index % 64) & 1 == 1)
    }

    /// In rising order.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        (0..64 * self.0.len()).filter(|&index| self.contains(index))
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own |= other);
    }
}
