//! What an audit remembers of its scores. Tallies merge to the same result in any order.

use std::collections::BTreeMap;
use std::ops::Range;

use ulplab_reports::{Bin, Fault, FaultCount, Finding, Profile, Record};

use crate::Result;
use crate::format::two_to;
use crate::metric::Score;
use crate::oracle::{Oracle, Parts, Point};

const WORST_KEPT: usize = 5;
/// Bins of equal width up to 1 ULP. Above it, each bin is a binade.
const FINE_BINS: usize = 16;
const BINS: usize = FINE_BINS + 1024;
const PROFILE_STEPS: usize = 64;

#[derive(Clone, Copy)]
pub struct Sample {
    pub point: Point,
    pub got: Parts,
}

/// The operand that errors are plotted against, and the span of log2 of its magnitude.
#[derive(Clone)]
pub struct Ruler {
    pub component: usize,
    pub log2: Range<f64>,
}

impl Ruler {
    /// The step that holds a magnitude, and all the magnitudes in that step.
    fn step(&self, magnitude: f64) -> (usize, Range<f64>) {
        let width = (self.log2.end - self.log2.start) / PROFILE_STEPS as f64;
        let edge = |step: usize| (self.log2.start + width * step as f64).exp2();
        let guess = (((magnitude.log2() - self.log2.start) / width) as usize).min(PROFILE_STEPS - 1);
        // The edges decide, so that a remembered step and a fresh one always agree.
        let step = match guess {
            1.. if magnitude < edge(guess) => guess - 1,
            _ if guess + 1 < PROFILE_STEPS && magnitude >= edge(guess + 1) => guess + 1,
            _ => guess,
        };
        let start = if step == 0 { 0.0 } else { edge(step) };
        (step, start..if step + 1 == PROFILE_STEPS { f64::INFINITY } else { edge(step + 1) })
    }
}

pub struct Tally {
    misrounded: u64,
    histogram: Vec<u64>,
    /// The largest error in each step, for positive and negative operands; negative where there was none.
    profile: [[f64; PROFILE_STEPS]; 2],
    /// The last step used. A sweep stays in it for long.
    step: (usize, Range<f64>),
    /// Worst first, and among equals the lowest bits first.
    worst: Vec<(f64, Sample)>,
    faults: BTreeMap<Fault, (u64, Sample)>,
}

#[inline]
pub fn bin(error: f64) -> usize {
    if error <= 1.0 {
        (error * FINE_BINS as f64).next_down() as u32 as usize
    } else {
        (FINE_BINS + (error.next_down().to_bits() >> 52) as usize - 1023).min(BINS - 1)
    }
}

fn bin_edge(bin: usize) -> f64 {
    match bin.checked_sub(FINE_BINS) {
        None => bin as f64 / FINE_BINS as f64,
        Some(1024) => f64::MAX,
        Some(binade) => two_to(binade as i32),
    }
}

impl Default for Tally {
    fn default() -> Self {
        Self {
            misrounded: 0,
            histogram: vec![0; BINS],
            profile: [[-1.0; PROFILE_STEPS]; 2],
            step: (0, 0.0..0.0),
            worst: Vec::new(),
            faults: BTreeMap::new(),
        }
    }
}

impl Tally {
    /// Counts a score that has no fault. `operand` is the value on the ruler.
    #[inline]
    pub fn count(&mut self, score: Score, operand: f64, ruler: &Ruler) {
        self.misrounded += u64::from(score.misrounded);
        self.histogram[bin(score.error)] += 1;
        if operand.is_finite() {
            if !self.step.1.contains(&operand.abs()) {
                self.step = ruler.step(operand.abs());
            }
            let largest = &mut self.profile[usize::from(operand < 0.0)][self.step.0];
            if score.error > *largest {
                *largest = score.error;
            }
        }
    }

    pub fn count_fault(&mut self, fault: Fault, count: u64, sample: Sample) {
        let (total, example) = self.faults.entry(fault).or_insert((0, sample));
        *total += count;
        if sample.point < example.point {
            *example = sample;
        }
    }

    /// Offers an error that MPFR measured for the list of the worst.
    pub fn rank(&mut self, error: f64, sample: Sample) {
        if error > 0.0 && error >= self.threshold() && self.worst.iter().all(|(_, kept)| kept.point != sample.point) {
            self.worst.push((error, sample));
            self.worst.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.point.cmp(&b.1.point)));
            self.worst.truncate(WORST_KEPT);
        }
    }

    /// No smaller error can be among the worst.
    pub fn threshold(&self) -> f64 {
        self.worst.get(WORST_KEPT - 1).map_or(0.0, |(error, _)| *error)
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.misrounded += other.misrounded;
        self.histogram.iter_mut().zip(other.histogram).for_each(|(count, more)| *count += more);
        let steps = self.profile.as_flattened_mut().iter_mut().zip(other.profile.as_flattened());
        steps.for_each(|(largest, other)| *largest = largest.max(*other));
        other.worst.into_iter().for_each(|(error, sample)| self.rank(error, sample));
        other.faults.into_iter().for_each(|(fault, (count, sample))| self.count_fault(fault, count, sample));
        self
    }

    /// The measured fields of a record.
    pub fn into_record(self, oracle: &Oracle, ruler: &Ruler) -> Result<Record> {
        let case = |sample: &Sample, error| oracle.case(&sample.point, &sample.got, error);
        let fault = |(&kind, (count, sample)): (&Fault, &(u64, Sample))| {
            Ok(FaultCount { kind, count: *count, example: case(sample, None)? })
        };
        let faults: Vec<FaultCount> = self.faults.iter().map(fault).collect::<Result<_>>()?;
        let total = |flush| faults.iter().filter(|fault| fault.kind.is_flush() == flush).map(|fault| fault.count).sum();
        let bins = self.histogram.iter().enumerate().filter(|(_, count)| **count > 0);
        let shown = |error: f64| if error < 1e9 { (error * 1e4).round() / 1e4 } else { error };
        let [positive, negative] =
            self.profile.map(|steps| steps.map(|error| (error >= 0.0).then(|| shown(error))).into());
        let name = oracle.reference.operands[ruler.component / oracle.parts].name;
        let operand = if oracle.parts == 2 { format!("re {name}") } else { name.into() };
        Ok(Record {
            max_ulp: self.worst.first().map_or(0.0, |(error, _)| *error),
            misrounded: self.misrounded,
            special_mismatches: total(false),
            flushed: total(true),
            worst: self.worst.iter().map(|(error, sample)| case(sample, Some(*error))).collect::<Result<_>>()?,
            findings: findings(&faults),
            faults,
            histogram: bins
                .map(|(bin, &count)| Bin { above: bin_edge(bin), up_to: bin_edge(bin + 1), count })
                .collect(),
            profile: Some(Profile {
                operand,
                log2_from: ruler.log2.start,
                log2_to: ruler.log2.end,
                positive,
                negative,
            }),
            ..Record::default()
        })
    }
}

fn findings(faults: &[FaultCount]) -> Vec<Finding> {
    let kind_of = |fault: Fault| match fault {
        Fault::EarlyOverflow => "early_overflow",
        _ if fault.is_flush() => "flush_to_zero",
        _ => "wrong_special",
    };
    let mut evidence: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for fault in faults {
        evidence.entry(kind_of(fault.kind)).or_default().push(format!("{} × {}", fault.count, fault.kind.describe()));
    }
    evidence.into_iter().map(|(kind, details)| Finding { kind: kind.into(), detail: details.join(", ") }).collect()
}
