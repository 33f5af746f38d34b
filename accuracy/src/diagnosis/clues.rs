//! Which way results are rounded, and a sample of those that are misrounded.

use serde::{Deserialize, Serialize};
use ulplab_reports::{Finding, grouped};

use super::{ENOUGH, finding};
use crate::Result;
use crate::format::Format;
use crate::hash::hash;
use crate::metric::{Class, Target};
use crate::oracle::{Oracle, Sample};

/// Only an exact value this many ULP from the nearest of the dtype tells how a kernel rounds.
pub const TELLING_OFFSET: f64 = 1.0 / 16.0;
const SAMPLE_SIZE: usize = 128;
/// No result weighs more steps than this, so that a few wild ones cannot pass for a bias.
const MOST_STEPS: i64 = 4;
/// A mean of so many ULP to one side of the correctly rounded value is a bias.
const LEAST_BIAS: f64 = 0.2;

/// Index 0 is for exact values that round away from zero, and 1 for those that round towards it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Clues {
    telling: [u64; 2],
    misrounded: [u64; 2],
    /// Of the first kind, those that were rounded towards zero.
    cut: u64,
    /// The steps from the correctly rounded results, by the exact value's sign, and then outward and inward.
    steps: [[u64; 2]; 2],
    /// The misrounded parts whose points hash lowest, so that the choice does not depend on the order of work.
    sample: Vec<(u64, Sample, usize)>,
    /// Results that are zero where the exact value is a normal number, and the one of the lowest bits.
    vanished: Option<(u64, Sample)>,
}

/// From the correctly rounded value to `got`, in steps of the format. Positive is upward.
fn steps_up(got: u64, target: &Target, format: Format) -> i64 {
    (i128::from(format.ordinal(got)) - i128::from(format.ordinal(target.rounded)))
        .clamp(-(MOST_STEPS as i128), MOST_STEPS.into()) as i64
}

impl Clues {
    /// Counts telling results that are correctly rounded.
    pub fn add_right(&mut self, outward: u64, inward: u64) {
        self.telling = [self.telling[0] + outward, self.telling[1] + inward];
    }

    /// Counts a part that has no fault, and whose exact value is in range.
    #[inline]
    pub fn add(&mut self, sample: Sample, part: usize, target: &Target, format: Format) {
        let got = sample.got[part];
        if format.magnitude(got) == 0 && target.class == Class::Normal {
            return self.add_vanished(1, sample);
        }
        if target.offset.abs() < TELLING_OFFSET {
            return;
        }
        let side = usize::from(target.offset > 0.0);
        self.telling[side] += 1;
        if got != target.rounded {
            let outward = steps_up(got, target, format) * if target.negative { -1 } else { 1 };
            self.misrounded[side] += 1;
            self.cut += u64::from(side == 0 && outward == -1);
            self.steps[usize::from(target.negative)][usize::from(outward < 0)] += outward.unsigned_abs();
            self.offer((hash(sample.point), sample, part));
        }
    }

    fn add_vanished(&mut self, count: u64, sample: Sample) {
        let (total, example) = self.vanished.get_or_insert((0, sample));
        (*total, *example) = (*total + count, sample.min(*example));
    }

    fn offer(&mut self, entry: (u64, Sample, usize)) {
        if self.sample.get(SAMPLE_SIZE - 1).is_none_or(|last| entry < *last)
            && let Err(place) = self.sample.binary_search(&entry)
        {
            self.sample.insert(place, entry);
            self.sample.truncate(SAMPLE_SIZE);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        let add = |own: &mut [u64], more: &[u64]| own.iter_mut().zip(more).for_each(|(own, more)| *own += more);
        add(&mut self.telling, &other.telling);
        add(&mut self.misrounded, &other.misrounded);
        add(self.steps.as_flattened_mut(), other.steps.as_flattened());
        self.cut += other.cut;
        other.sample.iter().for_each(|&entry| self.offer(entry));
        other.vanished.into_iter().for_each(|(count, sample)| self.add_vanished(count, sample));
    }

    /// Misrounded results, each with the part that is.
    pub(super) fn sample(&self) -> impl Iterator<Item = (Sample, usize)> {
        self.sample.iter().map(|&(_, sample, part)| (sample, part))
    }

    /// The share of the telling results that are misrounded.
    pub(super) fn misrounded_share(&self) -> f64 {
        self.misrounded.iter().sum::<u64>() as f64 / self.telling.iter().sum::<u64>().max(1) as f64
    }

    /// Truncation, or else any other leaning to one side.
    pub(super) fn direction(&self, oracle: &Oracle) -> Result<Option<Finding>> {
        let [outward, inward] = self.telling.map(|count| count as f64);
        // Where a function levels off, one rounding can stand for any number of inputs.
        let mut results: Vec<u64> = self.sample().map(|(sample, part)| sample.got[part]).collect();
        results.sort_unstable();
        results.dedup();
        if results.len() < ENOUGH / 2 {
            return Ok(None);
        }
        let cut = self.cut as f64 / outward;
        if cut >= 0.9 && self.misrounded[1] as f64 <= 0.1 * inward {
            let detail = format!(
                "Results are rounded towards zero, not to nearest: {:.0} % of those that should round away from it do not.",
                100.0 * cut
            );
            return self
                .shown(oracle, |_, is_outward| !is_outward)
                .map(|case| case.map(|case| finding("truncation", detail, case)));
        }
        let [[up_out, down_in], [down_out, up_in]] = self.steps.map(|steps| steps.map(|count| count as f64));
        type Side = (&'static str, fn(bool, bool) -> bool);
        let sides: [(f64, Side); 4] = [
            (up_out + down_out, ("too large in magnitude", |_, is_outward| is_outward)),
            (down_in + up_in, ("too small in magnitude", |_, is_outward| !is_outward)),
            (up_out + up_in, ("too high", |is_up, _| is_up)),
            (down_in + down_out, ("too low", |is_up, _| !is_up)),
        ];
        let all = up_out + down_in + down_out + up_in;
        let (steps, (words, is_example)) =
            sides.into_iter().fold(sides[0], |most, side| if side.0 >= most.0 { side } else { most });
        if steps < 0.8 * all || (2.0 * steps - all) / (outward + inward) < LEAST_BIAS {
            return Ok(None);
        }
        let detail = format!(
            "Errors lean one way, so they add up where roundings would cancel: {:.0} % of results are misrounded, and {:.0} % of that error is from results that are {words}.",
            100.0 * self.misrounded_share(),
            100.0 * steps / all
        );
        self.shown(oracle, is_example).map(|case| case.map(|case| finding("bias", detail, case)))
    }

    /// The first of the sample whose error is of a wanted kind, given whether that is upward and whether outward.
    fn shown(&self, oracle: &Oracle, is_wanted: fn(bool, bool) -> bool) -> Result<Option<ulplab_reports::Case>> {
        for (sample, part) in self.sample() {
            let target = oracle.targets(&sample.point)?[part];
            let is_up = steps_up(sample.got[part], &target, oracle.output) > 0;
            if is_wanted(is_up, is_up != target.negative) {
                return oracle.case(&sample).map(Some);
            }
        }
        Ok(None)
    }

    pub(super) fn early_underflow(&self, oracle: &Oracle) -> Result<Option<Finding>> {
        let Some((count, sample)) = self.vanished else { return Ok(None) };
        let detail = format!(
            "{} result(s) are zero where the exact value is a normal number, as after a cut-off or a cancellation.",
            grouped(count)
        );
        Ok(Some(finding("flush_to_zero", detail, oracle.case(&sample)?)))
    }
}
