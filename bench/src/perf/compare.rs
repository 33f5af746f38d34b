//! The speed gate. A shared machine's speed drifts within seconds, so the two revisions run in turns of milliseconds.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use ulplab_reports::verdict::{Alert, Figures, Row, Status, Verdict};
use ulplab_reports::{change, shell_command};

use super::build::{Build, Builder};
use super::criterion::Executable;
use super::paired::{Pairs, RISK};
use super::project::{self, Workspace};
use crate::error::Result;

/// How long one revision measures in its turn.
const SLICE: Duration = Duration::from_millis(8);
/// One that lies on the threshold would go on for ever.
const MOST_PAIRS: usize = 1000;

/// Two revisions to compare, and how.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// The older revision.
    pub base: String,
    /// The newer one. By default it is the working tree as it is.
    pub head: Option<String>,
    /// A regular expression for the benchmarks' ids. By default it is the project's `speed-gate`, or all are run.
    pub filter: Option<String>,
    /// A benchmark fails if it is surely slower by more than so many percent. The default is 5.
    pub threshold: f64,
    /// After this, no benchmark that has an interval is run again. The default is 100 s.
    pub budget: Duration,
    /// More arguments for `cargo bench`.
    pub cargo_arguments: Vec<String>,
    /// Where sources and builds are kept.
    pub cache: PathBuf,
    /// Decides which revision goes first in each pair.
    pub seed: u64,
}

/// What a comparison is doing.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Stage<'a> {
    /// Building this revision.
    Building(&'a str),
    /// Timing. So many benchmarks are decided, of so many.
    Timing(usize, usize),
}

struct Benchmark<'a> {
    id: String,
    /// With the target's name, if another target has the same id.
    name: String,
    /// Those of the base and of the head.
    programs: [Option<&'a Executable>; 2],
}

impl Comparison {
    /// The defaults.
    pub fn new(base: &str, cache: PathBuf) -> Self {
        let (head, filter, cargo_arguments, budget) = (None, None, Vec::new(), Duration::from_secs(100));
        Self { base: base.into(), head, filter, threshold: 5.0, budget, cargo_arguments, cache, seed: 0 }
    }

    /// Builds both revisions of the project in `folder`, times them and judges.
    pub fn run(&self, folder: &Path, progress: &dyn Fn(Stage)) -> Result<Verdict> {
        let builder = Builder::new(folder, &self.cache)?;
        let snapshots = [builder.snapshot(Some(&self.base))?, builder.snapshot(self.head.as_deref())?];
        snapshots[0].check_comparable(&snapshots[1])?;
        let configured = Workspace::at(folder).ok().and_then(|cargo| cargo.gate_filter().map(String::from));
        let filter = self.filter.clone().or(configured);
        let revisions = [self.base.as_str(), self.head.as_deref().unwrap_or("the working tree")];
        let build = |side: usize| {
            progress(Stage::Building(revisions[side]));
            builder.build(&snapshots[side], revisions[side], &self.cargo_arguments)
        };
        let (builds, home, start) = ([build(0)?, build(1)?], builder.criterion_home(), Instant::now());
        let benchmarks = benchmarks(&builder, &builds, filter.as_deref())?;
        let common: Vec<(&Benchmark, [&Executable; 2])> =
            benchmarks.iter().filter_map(|each| Some((each, [each.programs[0]?, each.programs[1]?]))).collect();

        let mut all: Vec<Pairs> =
            common.iter().map(|_| Pairs::new(common.len(), 1.0 + self.threshold / 100.0)).collect();
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        for _ in 0..MOST_PAIRS {
            let is_due = |pairs: &Pairs| pairs.judged().is_none() || pairs.is_open() && start.elapsed() < self.budget;
            progress(Stage::Timing(all.iter().filter(|pairs| !is_due(pairs)).count(), all.len()));
            for ((benchmark, programs), pairs) in common.iter().zip(&mut all).filter(|(_, pairs)| is_due(pairs)) {
                // By chance, so that nothing periodic can favour one side.
                let (first, mut times) = (usize::from(random.random::<bool>()), [0.0; 2]);
                for side in [first, 1 - first] {
                    builder.switch_to(Some(&builds[side]))?;
                    (times[side], pairs.is_no_time) = programs[side].slice(&benchmark.id, SLICE, &home)?;
                }
                pairs.push(times);
            }
        }

        let mut judged = all.iter().filter_map(Pairs::judged);
        let hashes = [Some(&self.base), self.head.as_ref()].map(|revision| project::commit(folder, revision?).ok());
        let row = |benchmark: &Benchmark| {
            let (status, speed) = match benchmark.programs {
                [None, _] => (Status::Added, None),
                [_, None] => (Status::Removed, None),
                _ => judged.next().map_or((Status::Unclear, None), |(status, paired)| (status, Some(paired))),
            };
            let alert = speed.as_ref().filter(|_| status != Status::Unchanged).map(|paired| {
                let [low, high] = paired.interval.map(change);
                let advice = if status == Status::Unclear { "; a larger --budget may decide it" } else { "" };
                let text = format!("its time changed by {} ({low} to {high}){advice}", change(paired.ratio));
                Alert { text, command: Some(self.command(&hashes, &benchmark.id)) }
            });
            Row {
                name: benchmark.name.clone(),
                status,
                figures: Figures::Speed { speed },
                alerts: alert.into_iter().collect(),
            }
        };
        let method = format!(
            "{} against {}, in {:.0} s{}. Worse is slower by more than {} %, with {} % confidence for all benchmarks together.",
            revisions[1],
            revisions[0],
            start.elapsed().as_secs_f64(),
            if filter.is_some() { ", on the benchmarks that the filter keeps" } else { "" },
            self.threshold,
            100.0 * (1.0 - RISK),
        );
        let left_out = match builds[1].left_out.join(", ") {
            names if names.is_empty() => names,
            names => {
                format!(" These targets need features, and were not built: {names}. Add them as in -- --all-features.")
            }
        };
        Ok(Verdict::new("speed", format!("Timed {method}{left_out}"), benchmarks.iter().map(row).collect()))
    }

    /// The command that compares this benchmark alone.
    fn command(&self, hashes: &[Option<String>], id: &str) -> String {
        let literal: String =
            id.chars().flat_map(|c| r"\.+*?()|[]{}^$".contains(c).then_some('\\').into_iter().chain([c])).collect();
        let (filter, threshold) = (format!("^{literal}$"), self.threshold.to_string());
        let mut words = vec!["perf", "compare"];
        words.extend(hashes.iter().flatten().map(|hash| &hash[..12]));
        words.extend(["--filter", &filter, "--threshold", &threshold]);
        words.extend((!self.cargo_arguments.is_empty()).then_some("--"));
        shell_command(words.into_iter().chain(self.cargo_arguments.iter().map(String::as_str)))
    }
}

/// Those of both builds. One that moved to another target is still the same, unless its id is in several.
fn benchmarks<'a>(builder: &Builder, builds: &'a [Build; 2], filter: Option<&str>) -> Result<Vec<Benchmark<'a>>> {
    let mut listed = Vec::new();
    for (side, build) in builds.iter().enumerate() {
        builder.switch_to(Some(build))?;
        for program in &build.executables {
            listed.extend(program.list(filter, &builder.criterion_home())?.into_iter().map(|id| (side, program, id)));
        }
    }
    let mut benchmarks: Vec<Benchmark> = Vec::new();
    for (side, program, id) in &listed {
        let is_shared =
            [0, 1].iter().any(|side| listed.iter().filter(|other| (&other.0, &other.2) == (side, id)).count() > 1);
        let name = if is_shared { format!("{id} ({})", program.name) } else { id.clone() };
        let index = benchmarks.iter().position(|known| known.name == name).unwrap_or_else(|| {
            benchmarks.push(Benchmark { id: id.clone(), name, programs: [None; 2] });
            benchmarks.len() - 1
        });
        benchmarks[index].programs[*side] = Some(program);
    }
    Ok(benchmarks)
}
