//! A history rearranged as one series for each benchmark and machine.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::changes::Changes;
use super::runs::{FORMAT, History, Machine, Run};
use crate::sequence::median;

/// Each benchmark's times over the commits.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Trends {
    /// The version of this JSON.
    pub format: u32,
    /// The oldest first.
    pub commits: Vec<String>,
    /// Sorted by benchmark.
    pub series: Vec<Series>,
}

/// One benchmark on one machine.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Series {
    /// Its id.
    pub benchmark: String,
    /// What its figures count, if it is not nanoseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// Where it ran.
    pub machine: Machine,
    /// One for each commit that it ran at.
    pub points: Vec<Point>,
    /// Where its time moved.
    #[serde(flatten)]
    pub changes: Changes,
}

/// A series at one commit.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Point {
    /// A place in [`Trends::commits`].
    pub commit: usize,
    /// The median over that commit's runs.
    pub ns: f64,
    /// That of its last run.
    pub toolchain: String,
}

impl History {
    /// The benchmarks whose id contains `filter`, over the `last` so many commits.
    pub fn trends(&self, filter: &str, last: usize) -> Trends {
        let mut runs: Vec<&Run> = self.runs.iter().collect();
        runs.sort_by_key(|run| run.commit_time);
        let mut places = HashMap::new();
        let mut commits = Vec::new();
        for run in &runs {
            places.entry(&run.commit).or_insert_with(|| (commits.len(), commits.push(run.commit.clone())).0);
        }
        let skipped = commits.len().saturating_sub(last);

        type Times<'a> = BTreeMap<usize, Vec<(f64, &'a str)>>;
        type Key<'a> = (&'a str, &'a Option<String>, &'a Machine);
        let mut all: BTreeMap<Key, Times> = BTreeMap::new();
        for (run, commit) in runs.iter().filter_map(|run| Some((run, places[&run.commit].checked_sub(skipped)?))) {
            for estimate in run.benchmarks.iter().filter(|estimate| estimate.id.contains(filter)) {
                let times = all.entry((&estimate.id, &estimate.unit, &run.machine)).or_default();
                times.entry(commit).or_default().push((estimate.ns, &run.toolchain));
            }
        }
        let series = |((benchmark, unit, machine), times): (Key, Times)| {
            let point = |(commit, runs): (usize, Vec<(f64, &str)>)| Point {
                commit,
                ns: median(runs.iter().map(|run| run.0)),
                toolchain: runs[runs.len() - 1].1.into(),
            };
            let points: Vec<Point> = times.into_iter().map(point).collect();
            let changes = Changes::find(&points.iter().map(|point| point.ns).collect::<Vec<_>>());
            Series { benchmark: benchmark.into(), unit: unit.clone(), machine: machine.clone(), changes, points }
        };
        Trends { format: FORMAT, commits: commits.split_off(skipped), series: all.into_iter().map(series).collect() }
    }
}
