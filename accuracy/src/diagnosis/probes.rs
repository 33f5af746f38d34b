//! Calls a subject again on chosen inputs: unchanged, in other places, and a few steps apart.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Range;

use sha2::{Digest, Sha256};
use ulplab_reports::{Finding, counted};

use super::evidence::finding;
use super::narrow;
use crate::error::{Error, Result};
use crate::plan::{Batch, Domain};
use crate::score::{Oracle, Point, Sample};
use crate::subject::Caller;
use crate::support::generator;

/// How many inputs are tried. A prime, so that every vector width leaves a tail.
pub const COUNT: usize = 4099;
/// Most elements of these lie in a tail: of single elements, of pairs, or of half a vector.
const SHORT_LENGTHS: [usize; 13] = [1, 3, 7, 15, 63, 2, 4, 6, 8, 12, 24, 26, 62];
/// How many elements are tried in calls of each of those lengths.
const SHORT_TOTAL: usize = 189;
/// So many copies of the inputs make one call of more than 2^16, which kernels split among threads or blocks.
const COPIES: usize = 17;
/// How often a call is repeated to see whether its results vary.
const REPEATS: usize = 4;
/// From so many inputs the last operand is moved in steps. At least so many, and a third, must show a tread.
const STAIRS: usize = 48;
const LEAST_TREADS: usize = 8;
/// A result that stays the same while the right one moves this many steps has lost bits on the way.
const LEAST_TREAD: u64 = 16;

#[derive(Default)]
pub struct Probed {
    pub findings: Vec<Finding>,
    /// Each different result that the subject gave for one of the audit's inputs, and the example of each finding.
    pub results: BTreeSet<Sample>,
    /// A digest of results, unless they vary. It tells one version of a subject from another.
    pub fingerprint: String,
}

struct Prober<'a> {
    caller: &'a Caller<'a>,
    oracle: &'a Oracle,
    /// The inputs, [`COPIES`] times over.
    batch: Batch,
    /// Those of the first call, on one copy.
    first: Vec<u64>,
    seen: RefCell<BTreeSet<Sample>>,
}

/// `inputs` are some of the audit's own. With `steps`, a seed and whether the audit has every input of the domain, their
/// neighbours are tried too.
pub fn run(caller: &Caller, domain: &Domain, inputs: &[Point], steps: Option<(u64, bool)>) -> Result<Probed> {
    let (oracle, copy) = (caller.oracle, inputs.iter().cloned().cycle().take(COUNT));
    let batch = domain.batch(copy.cycle().take(COPIES * COUNT));
    let first = results_of(caller, oracle, &batch.slice(0..COUNT))?;
    let prober = Prober { caller, oracle, batch, first, seen: RefCell::default() };
    prober.keep(&prober.batch, &prober.first);
    let chance = prober.nondeterminism(0..COUNT)?;
    let bytes: Vec<u8> = prober.first.iter().flat_map(|bits| bits.to_le_bytes()).collect();
    let fingerprint = if chance.is_some() { String::new() } else { format!("{:x}", Sha256::digest(bytes)) };
    let place = prober.position_dependence()?;
    let stairs = steps
        .filter(|_| chance.is_none())
        .map(|(seed, is_whole)| oracle.if_decided(prober.staircase(domain, seed, is_whole)).map(Option::flatten));
    let findings = [chance.or(place), stairs.transpose()?.flatten()].into_iter().flatten().collect();
    Ok(Probed { findings, results: prober.seen.into_inner(), fingerprint })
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
    fn keep(&self, batch: &Batch, results: &[u64]) {
        let samples = results.chunks(self.oracle.parts).enumerate();
        self.seen.borrow_mut().extend(samples.map(|(index, parts)| self.oracle.sample(batch.point(index), parts)));
    }

    /// The results for these inputs, and those that the first call gave for them.
    fn call(&self, indices: Range<usize>) -> Result<[Vec<u64>; 2]> {
        let batch = self.batch.slice(indices.clone());
        let results = results_of(self.caller, self.oracle, &batch)?;
        let first = self.first.iter().cycle().skip(indices.start * self.oracle.parts).take(results.len());
        let first: Vec<u64> = first.copied().collect();
        if results != first {
            self.keep(&batch, &results);
        }
        Ok([results, first])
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
        let first = if indices.len() == COUNT { &self.first } else { &self.call(indices.clone())?[0] };
        for _ in 0..REPEATS {
            if let Some((_, samples)) = self.difference(indices.start, first, &self.call(indices.clone())?[0]) {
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
        // Every call is made, since a later one may give a worse result.
        let mut found = None;
        for indices in shifted.into_iter().chain(short).chain(std::iter::once(0..COPIES * COUNT)) {
            let [results, first] = self.call(indices.clone())?;
            found = found.or(self.difference(indices.start, &first, &results).map(|difference| (indices, difference)));
        }
        let Some((indices, (index, samples))) = found else { return Ok(None) };
        if let Some(finding) = self.nondeterminism(indices.clone())?.or(self.nondeterminism(0..COUNT)?) {
            return Ok(Some(finding));
        }
        let (place, length) = ((indices.start + index) % COUNT, indices.len());
        self.of_two("position_dependent", samples, |a, b| {
            format!("One input gave {a} as element {place} of {COUNT}, and {b} as element {index} of {length}, as when a tail runs other code than the vectors.")
        })
    }

    /// Whether results stay put while the last operand moves, as they do if anything on the way has too few bits.
    fn staircase(&self, domain: &Domain, seed: u64, is_whole: bool) -> Result<Option<Finding>> {
        let (oracle, component) = (self.oracle, domain.axes.len() - 1);
        let (axis, output) = (&domain.axes[component], oracle.output);
        let distances: Vec<u64> = [0].into_iter().chain((0..axis.format.precision - 1).map(|bits| 1 << bits)).collect();
        let mut random = generator(seed, u64::MAX - 1);
        let starts: Vec<Point> = (0..STAIRS).map(|_| domain.ordinary(&mut random)).collect();
        let moved = |index: usize, distance: u64| {
            let mut point = starts[index].clone();
            point[component] =
                axis.format.bits_at(axis.format.ordinal(point[component]).saturating_add(distance).min(axis.run.last));
            point
        };
        let batch =
            domain.batch((0..STAIRS).flat_map(|index| distances.iter().map(move |&distance| moved(index, distance))));
        let results = results_of(self.caller, oracle, &batch)?;
        if is_whole {
            self.keep(&batch, &results);
        }
        let (mut treads, mut tried) = (Vec::new(), 0);
        for first in (0..batch.len()).step_by(distances.len()) {
            let got = |index: usize| results[index * oracle.parts];
            if !(1..output.max_magnitude).contains(&output.magnitude(got(first))) {
                continue;
            }
            tried += 1;
            let last =
                (first..first + distances.len()).take_while(|&index| got(index) == got(first)).last().unwrap_or(first);
            let right = |index: usize| Ok::<_, Error>(output.ordinal(oracle.targets(&batch.point(index))?[0].rounded));
            let tread = if last == first { 0 } else { right(first)?.abs_diff(right(last)?) };
            // A result that is wrong in its first digits has not merely lost its last ones.
            let is_wild = tread > 0 && output.ordinal(got(first)).abs_diff(right(first)?) >> (output.precision - 3) > 0;
            treads.extend((tread >= LEAST_TREAD && !is_wild).then_some((tread, last)));
        }
        treads.sort_unstable();
        let Some(&(tread, index)) =
            treads.get(treads.len() / 2).filter(|_| treads.len() >= LEAST_TREADS && 3 * treads.len() >= tried)
        else {
            return Ok(None);
        };
        let detail = format!(
            "As {} moves, results stay the same while the right ones move by about {tread} ULP: something on the way keeps about {}.",
            oracle.component_name(component),
            counted(output.precision.saturating_sub(tread.ilog2() + 1).max(1), "bit")
        );
        let sample = oracle.sample(batch.point(index), &results[index * oracle.parts..]);
        self.seen.borrow_mut().insert(sample.clone());
        Ok(Some(finding(narrow::KIND, detail, oracle.case(&sample)?)))
    }
}
