use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use ulplab_bench::perf::{Comparison, Recording, Stage};
use ulplab_reports::history::History;
use ulplab_reports::{counted, printable};

use crate::alerts::Alerts;
use crate::options::{Common, cache_folder, parse_seconds};
use crate::outcome::Outcome;
use crate::paths::PAGE;
use crate::terminal;

const HISTORY: &str = "perf-history.jsonl";

#[derive(Subcommand)]
pub enum Command {
    /// Add criterion's latest results to the history
    Record(Record),
    /// Chart each benchmark over the commits, and list its steps
    History(Charts),
    /// Time two revisions in turns, and fail if the newer is slower
    Compare(Compare),
}

#[derive(Args)]
#[command(after_help = "Example:\n  cargo bench && ulplab perf record --machine ci-large")]
pub struct Record {
    /// The file to append to
    #[arg(long, value_name = "FILE", default_value = HISTORY)]
    history: PathBuf,
    /// Criterion's folder [default: $CRITERION_HOME, or criterion in cargo's target folder]
    #[arg(long, value_name = "DIR")]
    criterion: Option<PathBuf>,
    /// A revision, or any label [default: the one checked out]
    #[arg(long)]
    commit: Option<String>,
    /// Tells this machine from others with the same processor
    #[arg(long, value_name = "NAME")]
    machine: Option<String>,
    /// Also take results that the history already has
    #[arg(long)]
    again: bool,
    /// Only the benchmarks whose id contains this
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// What a measurement of the project's own counts, such as cycles [default: ns]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    unit: Option<String>,
}

#[derive(Args)]
#[command(after_help = "Example:\n  ulplab perf history --only exp/bf16 --output exp.html")]
pub struct Charts {
    /// The file that record wrote
    #[arg(long, value_name = "FILE", default_value = HISTORY)]
    history: PathBuf,
    /// The page of charts
    #[arg(long, value_name = "FILE", default_value = "perf-history.html")]
    output: PathBuf,
    /// Only the benchmarks whose id contains this
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// Only so many of the latest commits
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    last: u16,
}

#[derive(Args)]
#[command(after_help = "Examples:
  ulplab perf compare main
  ulplab perf compare v1.2 HEAD --filter '^exp/f32/' --threshold 3 -- --features simd")]
pub struct Compare {
    /// The older revision
    base: String,
    /// The newer one [default: the working tree as it is]
    head: Option<String>,
    /// Only the benchmarks whose id matches [default: speed-gate in [workspace.metadata.ulplab], or all]
    #[arg(long, value_name = "REGEX")]
    filter: Option<String>,
    /// Fail if a benchmark is surely slower by more than this [default: 5]
    #[arg(long, value_name = "PERCENT", value_parser = parse_threshold)]
    threshold: Option<f64>,
    /// How long to go on with undecided benchmarks [default: 100]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    budget: Option<Duration>,
    /// Where sources and builds are kept [default: ulplab/perf in your cache folder]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// More arguments for cargo bench
    #[arg(last = true, value_name = "CARGO ARGUMENT")]
    cargo: Vec<String>,
    #[command(flatten)]
    alerts: Alerts,
}

fn parse_threshold(text: &str) -> Result<f64> {
    let percent = text.trim_end_matches('%').trim().parse().ok().filter(|percent| (0.0..=1000.0).contains(percent));
    percent.context("a threshold is a percentage from 0 to 1000")
}

impl Command {
    pub fn run(&self, common: &Common) -> Result<Outcome> {
        match self {
            Self::Record(arguments) => arguments.run(common).map(|()| Outcome::Done),
            Self::History(arguments) => arguments.run(common).map(|()| Outcome::Done),
            Self::Compare(arguments) => arguments.run(common),
        }
    }
}

impl Record {
    fn run(&self, common: &Common) -> Result<()> {
        let mut recording = Recording::default();
        (recording.criterion, recording.commit) = (self.criterion.clone(), self.commit.clone());
        (recording.machine, recording.again) = (self.machine.clone().unwrap_or_default(), self.again);
        (recording.only, recording.unit) = (self.only.clone().unwrap_or_default(), self.unit.clone());
        let run = recording.append(Path::new("."), &self.history)?;
        if common.json {
            return terminal::print_json(&run);
        }
        let (count, commit, path) = (run.benchmarks.len(), printable(&run.commit), self.history.display());
        terminal::print(format_args!("Added {} of {commit} to {path}\n", counted(count, "benchmark")))
    }
}

impl Charts {
    fn run(&self, common: &Common) -> Result<()> {
        ensure!(self.history.exists(), "there is no history at {}; perf record starts one", self.history.display());
        let (history, path) = (History::read(&self.history)?, self.history.display());
        for line in &history.unfinished {
            terminal::remark(format_args!("warning: line {line} of {path} is left out: its run was cut short\n"));
        }
        let trends = history.trends(self.only.as_deref().unwrap_or_default(), self.last.into());
        ensure!(!trends.series.is_empty(), "{path} has no {}benchmark", if self.only.is_some() { "such " } else { "" });
        PAGE.create(&self.output, [&self.history])?.finish(trends.to_html()?.as_bytes())?;
        match common.json {
            true => terminal::print_json(&trends),
            false => terminal::print(format_args!("{}The charts are in {}\n", trends.to_text(), self.output.display())),
        }
    }
}

impl Compare {
    fn run(&self, common: &Common) -> Result<Outcome> {
        let mut comparison = Comparison::new(&self.base, self.cache.clone().unwrap_or_else(|| cache_folder("perf")));
        (comparison.head, comparison.filter) = (self.head.clone(), self.filter.clone());
        (comparison.cargo_arguments, comparison.seed) = (self.cargo.clone(), common.seed);
        comparison.threshold = self.threshold.unwrap_or(comparison.threshold);
        comparison.budget = self.budget.unwrap_or(comparison.budget);
        common.refuse_kernel_flags("perf compare runs the benchmarks as they are written")?;
        self.alerts.deliver(common, &[], || {
            let bar = terminal::progress_bar(1)?;
            bar.enable_steady_tick(Duration::from_secs(1));
            let progress = |stage: Stage| match stage {
                Stage::Building(revision) => bar.set_message(format!("build {revision}")),
                Stage::Timing(decided, count) => {
                    bar.set_message(format!("time {count} benchmarks"));
                    terminal::progress(&bar)(decided as u64, count as u64);
                }
                _ => {}
            };
            Ok(comparison.run(Path::new("."), &progress)?)
        })
    }
}
