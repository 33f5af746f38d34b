//! Calls a subject again on chosen inputs: unchanged, in other places, and a few steps apart.

use std::ops::Range;

use sha2::{Digest, Sha256};
use ulplab_reports::Finding;

use super::{finding, narrow};
use crate::Result;
use crate::caller::Caller;
use crate::oracle::{Oracle, Sample};
use crate::plan::{Batch, Domain, generator};

/// A prime, so that every vector width leaves a tail.
const COUNT: usize = 4099;
/// Just short of the usual vector widths and their multiples, so that most elements lie in a tail.
const SHORT_LENGTHS: [usize; 5] = [1, 3, 7, 15, 63];
/// How many elements are tried in calls of each of those lengths.
const SHORT_TOTAL: usize = 189;
const STAIRS: usize = 48;
/// A result that stays the same while the right one moves this many steps has lost bits on the way.
const LEAST_TREAD: u64 = 16;

#[derive(Default)]
pub struct Probed {
    pub findings: Vec<Finding>,
    /// A digest of results, unless they vary. It tells one version of a subject from another.
    pub fingerprint: String,
}

struct Prober<'a> {
    caller: &'a Caller<'a>,
    oracle: &'a Oracle,
    batch: Batch,
    results: Vec<u64>,
}

pub fn run(caller: &Caller, oracle: &Oracle, domain: &Domain, seed: u64) -> Result<Probed> {
    let mut random = generator(seed, u64::MAX);
    let draw = |index: usize| if index % 4 == 3 { domain.random(&mut random) } else { domain.ordinary(&mut random) };
    let batch = domain.batch((0..COUNT).map(draw));
    let prober = Prober { caller, oracle, results: results_of(caller, oracle, &batch)?, batch };
    if let Some(finding) = prober.nondeterminism(0..COUNT)? {
        return Ok(Probed { findings: vec![finding], fingerprint: String::new() });
    }
    let bytes: Vec<u8> = prober.results.iter().flat_map(|bits| bits.to_le_bytes()).collect();
    let findings = [prober.position_dependence()?, prober.staircase(domain)?].into_iter().flatten().collect();
    Ok(Probed { findings, fingerprint: format!("{:x}", Sha256::digest(bytes)) })
}

/// With all NaNs alike.
fn results_of(caller: &Caller, oracle: &Oracle, batch: &Batch) -> Result<Vec<u64>> {
    let results = caller.call(batch).map_err(|error| caller.localised(error, batch))?;
    Ok(results
        .into_iter()
        .map(|bits| if oracle.output.value(bits).is_nan() { oracle.output.nan() } else { bits })
        .collect())
}

impl Prober<'_> {
    fn call(&self, indices: Range<usize>) -> Result<Vec<u64>> {
        results_of(self.caller, self.oracle, &self.batch.slice(indices))
    }

    /// The first element at which two lists of results for the inputs from `start` on differ, with both results.
    fn difference(&self, start: usize, first: &[u64], second: &[u64]) -> Option<(usize, [Sample; 2])> {
        let parts = self.oracle.parts;
        let index = first.iter().zip(second).position(|(a, b)| a != b)? / parts;
        Some((
            index,
            [first, second]
                .map(|results| self.oracle.sample(self.batch.point(start + index), &results[index * parts..])),
        ))
    }

    /// A finding whose example is the worse of two results for one input.
    fn of_two(
        &self,
        kind: &str,
        samples: [Sample; 2],
        words: impl Fn(&str, &str) -> String,
    ) -> Result<Option<Finding>> {
        let [first, second] = [self.oracle.case(&samples[0])?, self.oracle.case(&samples[1])?];
        let detail = words(&first.result, &second.result);
        let is_first_worse = first.error_ulp.unwrap_or(f64::MAX) > second.error_ulp.unwrap_or(f64::MAX);
        Ok(Some(finding(kind, detail, if is_first_worse { first } else { second })))
    }

    fn nondeterminism(&self, indices: Range<usize>) -> Result<Option<Finding>> {
        let first = if indices.len() == COUNT { self.results.clone() } else { self.call(indices.clone())? };
        for _ in 0..4 {
            if let Some((_, samples)) = self.difference(indices.start, &first, &self.call(indices.clone())?) {
                let words = |a: &str, b: &str| {
                    format!(
                        "The same call gave {a} for an input, and then {b}, so the other figures hold for this run only."
                    )
                };
                return self.of_two("nondeterministic", samples, words);
            }
        }
        Ok(None)
    }

    fn position_dependence(&self) -> Result<Option<Finding>> {
        let shifted = [1, 2, 17].map(|shift| shift..COUNT - 2 * shift);
        let short = SHORT_LENGTHS.into_iter().zip((0..).step_by(SHORT_TOTAL)).flat_map(|(length, first)| {
            (first..first + SHORT_TOTAL).step_by(length).map(move |start| start..start + length)
        });
        for indices in shifted.into_iter().chain(short) {
            let expected = &self.results[indices.start * self.oracle.parts..];
            let Some((index, samples)) = self.difference(indices.start, expected, &self.call(indices.clone())?) else {
                continue;
            };
            if let Some(finding) = self.nondeterminism(indices.clone())?.or(self.nondeterminism(0..COUNT)?) {
                return Ok(Some(finding));
            }
            let (place, length) = (indices.start + index, indices.len());
            return self.of_two("position_dependent", samples, |a, b| {
                format!("One input gave {a} as element {place} of {COUNT}, and {b} as element {index} of {length}, as when a tail runs other code than the vectors.")
            });
        }
        Ok(None)
    }

    /// Whether results stay put while the last operand moves, as they do if anything on the way has too few bits.
    fn staircase(&self, domain: &Domain) -> Result<Option<Finding>> {
        let (oracle, component) = (self.oracle, domain.axes.len() - 1);
        let (axis, output) = (&domain.axes[component], oracle.output);
        let distances: Vec<u64> = [0].into_iter().chain((0..axis.format.precision - 1).map(|bits| 1 << bits)).collect();
        let moved = |index: usize, distance: u64| {
            let mut point = self.batch.point(4 * index);
            point[component] =
                axis.format.bits_at(axis.format.ordinal(point[component]).saturating_add(distance).min(axis.run.last));
            point
        };
        let batch =
            domain.batch((0..STAIRS).flat_map(|index| distances.iter().map(move |&distance| moved(index, distance))));
        let results = results_of(self.caller, oracle, &batch)?;
        let (mut treads, mut tried) = (Vec::new(), 0);
        for first in (0..batch.len()).step_by(distances.len()) {
            let got = |index: usize| results[index * oracle.parts];
            if !(1..output.max_magnitude).contains(&output.magnitude(got(first))) {
                continue;
            }
            tried += 1;
            let last =
                (first..first + distances.len()).take_while(|&index| got(index) == got(first)).last().unwrap_or(first);
            let right =
                |index: usize| Ok::<_, crate::Error>(output.ordinal(oracle.targets(&batch.point(index))?[0].rounded));
            let tread = if last == first { 0 } else { right(first)?.abs_diff(right(last)?) };
            treads.extend((tread >= LEAST_TREAD).then_some((tread, last)));
        }
        treads.sort_unstable();
        let Some(&(tread, index)) =
            treads.get(treads.len() / 2).filter(|_| treads.len() >= 8 && 3 * treads.len() >= tried)
        else {
            return Ok(None);
        };
        let detail = format!(
            "As {} moves, results stay the same while the right ones move by about {tread} ULP: something on the way keeps about {} bit(s).",
            oracle.component_name(component),
            output.precision.saturating_sub(tread.ilog2() + 1).max(1)
        );
        let sample = oracle.sample(batch.point(index), &results[index * oracle.parts..]);
        Ok(Some(finding(narrow::KIND, detail, oracle.case(&sample)?)))
    }
}
