use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use ulplab_accuracy::survey::{self, Depth};
use ulplab_bench::Effort;
use ulplab_bench::suite::{self, Extent};
use ulplab_kernels::DType;
use ulplab_kernels::ops::{self, Entry};
use ulplab_reports::{ReportFolder, Results, text};

use super::Outcome;
use crate::options::Common;
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Examples:
  ulplab report
  ulplab report --op exp --dtype bf16,f32 --full
  ulplab report --from monday.json tuesday.json --out comparison")]
pub struct Arguments {
    /// The folder for index.html, report.md and results.json
    #[arg(long, value_name = "DIR", default_value = "ulplab-report")]
    out: PathBuf,
    /// Try every input wherever there are up to 2^32, and time more sizes for longer
    #[arg(long)]
    full: bool,
    /// Only these ops
    #[arg(long, value_delimiter = ',', value_parser = |name: &str| ops::entry(name).map(Entry::name))]
    op: Vec<&'static str>,
    /// Only these dtypes
    #[arg(long, value_delimiter = ',')]
    dtype: Vec<DType>,
    /// Render saved results, and measure nothing
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["full", "op", "dtype"])]
    from: Vec<PathBuf>,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Outcome> {
        let (folder, results) = if let [first, rest @ ..] = &self.from[..] {
            let mut results = Results::read(first)?;
            rest.iter().try_for_each(|path| Results::read(path).map(|more| results.append(more)))?;
            (ReportFolder::create(&self.out)?, results)
        } else {
            self.measure(common)?
        };
        folder.write(&results)?;
        if common.json {
            terminal::print(results.to_json())?;
        } else {
            let page = self.out.join(ReportFolder::FILES[0]);
            terminal::print(format_args!("{}The report is {}\n", text::overview(&results), page.display()))?;
        }
        Ok(Outcome::of(&results))
    }

    fn measure(&self, common: &Common) -> Result<(ReportFolder, Results)> {
        let (depth, extent, effort) = if self.full {
            (Depth::Exhaustive, Extent::Full, Effort::THOROUGH.with_rounds(11))
        } else {
            (Depth::Sampled, Extent::Brief, Effort::QUICK)
        };
        let is_chosen = |op, dtype| {
            (self.op.is_empty() || self.op.contains(&op)) && (self.dtype.is_empty() || self.dtype.contains(&dtype))
        };
        let mut audits = survey::audits(common.context()?, common.device()?, depth);
        audits.retain(|audit| is_chosen(audit.op(), audit.dtype()));
        let mut contests = suite::contests(common.context()?, common.device()?, extent);
        contests.retain(|contest| is_chosen(contest.workload.op(), contest.workload.dtype()));
        ensure!(!contests.is_empty(), "none of these ops takes any of these dtypes; see ulplab list");

        let folder = ReportFolder::create(&self.out)?;
        let mut results = common.results();
        // An audit takes about as long as this many contests.
        const AUDIT: u64 = 8;
        let bar = terminal::progress_bar(AUDIT * audits.len() as u64 + contests.len() as u64)?;
        for audit in &audits {
            let start = bar.position();
            let progress = |done: u64, count: u64| {
                bar.set_position(start + AUDIT * done / count);
                bar.set_message(format!("audit {} {}, {}%", audit.op(), audit.dtype(), 100 * done / count));
            };
            results.results.push(audit.run(common.seed, &progress)?);
            bar.set_position(start + AUDIT);
        }
        for contest in &contests {
            bar.set_message(format!("time {} {}", contest.workload.op(), contest.workload.dtype()));
            results.timings.extend(ulplab_bench::time(&contest.workload, &contest.subjects, effort, common.seed)?);
            bar.inc(1);
        }
        Ok((folder, results))
    }
}
