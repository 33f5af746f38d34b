//! Which inputs an audit tries.

mod batch;
mod domain;
mod edges;
mod hard;

use std::fmt;
use std::str::FromStr;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

pub(crate) use batch::Batch;
pub(crate) use domain::Domain;

use crate::bits::Point;
use crate::oracle::Oracle;
use crate::{Error, Result};

/// The most inputs in one audit: sixteen times all of f32.
pub const MAX_POINTS: u64 = 1 << 36;
/// Inputs per call of the subject.
pub(crate) const BATCH: u64 = 1 << 14;
const AUTO_EXHAUSTIVE: f64 = 65536.0;

/// A choice of inputs. It parses from and prints as `auto`, `all`, `edges`, `hard`, `spaced:N` or `random:N`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Plan {
    /// `All` up to 2^16 inputs, and otherwise the other four together.
    #[default]
    Auto,
    /// Every bit pattern.
    All,
    /// Special values, binade boundaries, and where results overflow, turn subnormal, vanish or change sign.
    Edges,
    /// Inputs whose results lie very near a tie.
    Hard,
    /// This many, spread evenly over the bit patterns.
    Spaced(u64),
    /// This many seeded random ones.
    Random(u64),
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::All => f.write_str("all"),
            Self::Edges => f.write_str("edges"),
            Self::Hard => f.write_str("hard"),
            Self::Spaced(count) => write!(f, "spaced:{count}"),
            Self::Random(count) => write!(f, "random:{count}"),
        }
    }
}

impl FromStr for Plan {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |reason| Error::text(text, "an input plan", reason);
        let count =
            |text| ulplab_reports::parse_count(text).ok_or_else(|| refuse("N is a count such as 5000, 1e6 or 2^20"));
        let lower = text.trim().to_ascii_lowercase();
        match lower.split_once(':') {
            Some(("spaced", text)) => count(text).map(Self::Spaced),
            Some(("random", text)) => count(text).map(Self::Random),
            _ => [Self::Auto, Self::All, Self::Edges, Self::Hard]
                .into_iter()
                .find(|plan| plan.to_string() == lower)
                .ok_or_else(|| refuse("choose from auto, all, edges, hard, spaced:N, random:N")),
        }
    }
}

enum Source {
    All,
    Listed(Vec<Point>),
    Spaced,
    Random,
}

/// A plan's inputs as numbered batches, each of which can be made alone.
pub(crate) struct Inputs<'a> {
    domain: &'a Domain,
    sources: Vec<(Source, u64)>,
    seed: u64,
    /// Whether the special values are among them.
    has_landmarks: bool,
}

impl<'a> Inputs<'a> {
    pub fn new(plan: Plan, domain: &'a Domain, oracle: &Oracle, seed: u64) -> Result<Self> {
        let size = domain.size();
        let listed = |points: Vec<Point>| {
            let mut points: Vec<Point> = points.into_iter().filter(|point| domain.contains(point)).collect();
            points.sort_unstable();
            points.dedup();
            let count = points.len() as u64;
            (Source::Listed(points), count)
        };
        // MPFR is about a hundred times slower than the screen.
        let samples: u64 = if oracle.screen().is_some() { 1 << 20 } else { 1 << 15 };
        let sources = match plan {
            Plan::Auto if size > AUTO_EXHAUSTIVE => vec![
                listed([edges::points(domain, oracle)?, hard::points(domain, oracle, seed)].concat()),
                (Source::Spaced, samples.min(size as u64)),
                (Source::Random, samples),
            ],
            Plan::All if size > MAX_POINTS as f64 => {
                return Err(Error::TooManyInputs { count: size, limit: MAX_POINTS });
            }
            Plan::Auto | Plan::All => vec![(Source::All, size as u64)],
            Plan::Spaced(count) if count as f64 >= size => vec![(Source::All, size as u64)],
            Plan::Spaced(count) => vec![(Source::Spaced, count)],
            Plan::Random(count) => vec![(Source::Random, count)],
            Plan::Edges => vec![listed(edges::points(domain, oracle)?)],
            Plan::Hard => vec![listed(hard::points(domain, oracle, seed))],
        };
        let inputs =
            Self { domain, sources, seed, has_landmarks: matches!(plan, Plan::Auto | Plan::All | Plan::Edges) };
        match inputs.count() {
            0 => Err(Error::NoInputs(format!("the plan {plan} has no input here"))),
            count if count > MAX_POINTS => Err(Error::TooManyInputs { count: count as f64, limit: MAX_POINTS }),
            _ => Ok(inputs),
        }
    }

    pub fn count(&self) -> u64 {
        self.sources.iter().map(|(_, count)| count).sum()
    }

    pub fn is_exhaustive(&self) -> bool {
        matches!(self.sources[..], [(Source::All, _)])
    }

    /// Up to `wanted` of the inputs, from all over, for the probes. Special values come first if the plan has them.
    pub fn specimens(&self, wanted: usize) -> Vec<Point> {
        let mut points = Vec::new();
        if self.has_landmarks {
            let special = edges::crossed_landmarks(self.domain, edges::landmarks);
            points.extend(special.iter().step_by(special.len().div_ceil(wanted / 24)));
        }
        let Some(&(ref source, count)) = self.sources.last() else { return points };
        let rest = ((wanted - points.len()) as u64).min(count);
        // In steps of a prime, so that neighbours differ.
        let scattered = (0..rest).map(|index| (u128::from(index) * 2_654_435_761 % u128::from(count)) as u64);
        let mut random = generator(self.seed, if matches!(source, Source::All) { u64::MAX } else { 0 });
        points.extend(scattered.enumerate().map(|(place, index)| match source {
            Source::All if place % 4 != 3 => self.domain.ordinary(&mut random),
            Source::All | Source::Random => self.domain.random(&mut random),
            Source::Listed(listed) => listed[index as usize],
            Source::Spaced => self.domain.spaced(index, count),
        }));
        points
    }

    pub fn batches(&self) -> u64 {
        self.sources.iter().map(|(_, count)| count.div_ceil(BATCH)).sum()
    }

    pub fn batch(&self, mut number: u64) -> Batch {
        for (source, count) in &self.sources {
            if number >= count.div_ceil(BATCH) {
                number -= count.div_ceil(BATCH);
                continue;
            }
            let indices = number * BATCH..(*count).min((number + 1) * BATCH);
            return match source {
                Source::All => self.domain.consecutive(indices),
                Source::Listed(points) => self.domain.batch(indices.map(|index| points[index as usize])),
                Source::Spaced => self.domain.batch(indices.map(|index| self.domain.spaced(index, *count))),
                Source::Random => {
                    let mut random = generator(self.seed, number);
                    self.domain.batch(indices.map(|_| self.domain.random(&mut random)))
                }
            };
        }
        Batch::default()
    }
}

/// One stream a piece of work, so that the draws do not depend on which thread makes them.
pub(crate) fn generator(seed: u64, stream: u64) -> ChaCha8Rng {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    random.set_stream(stream);
    random
}
