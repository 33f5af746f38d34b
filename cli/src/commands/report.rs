use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::Args;
use ulplab_accuracy::survey::{self, Depth};
use ulplab_accuracy::{Subject, reference};
use ulplab_bench::suite::{self, Extent};
use ulplab_bench::{Effort, Layout, Timed, Workload};
use ulplab_kernels::DType;
use ulplab_kernels::ops::{self, Entry};
use ulplab_reports::{MatrixBatch, ReportFolder, Results, text};

use super::Outcome;
use crate::options::Common;
use crate::subjects::{self, Chosen, Outside};
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Examples:
  ulplab report
  ulplab report --op exp --dtype bf16,f32 --full
  ulplab report --op exp --dtype f32 --subject ulplab --subject c:libm.so.6:expf --subject torch:torch.exp
  ulplab report --from monday.json tuesday.json --out comparison")]
pub struct Arguments {
    /// The folder for index.html, report.md and results.json
    #[arg(long, value_name = "DIR", default_value = "ulplab-report")]
    out: PathBuf,
    /// Try every input wherever there are up to 2^32, and time more sizes for longer
    #[arg(long)]
    full: bool,
    /// Only these ops
    #[arg(long, value_delimiter = ',', value_parser = parse_op)]
    op: Vec<&'static str>,
    /// Only these dtypes
    #[arg(long, value_delimiter = ',')]
    dtype: Vec<DType>,
    /// Set these subjects side by side, as for audit, on one --op and in each --dtype
    #[arg(long, requires_all = ["op", "dtype"])]
    subject: Vec<String>,
    /// Render saved results, and measure nothing
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["full", "op", "dtype", "subject"])]
    from: Vec<PathBuf>,
    #[command(flatten)]
    outside: Outside,
}

fn parse_op(name: &str) -> ulplab_accuracy::Result<&'static str> {
    ops::entry(name).map(Entry::name).or_else(|_| reference::find(name).map(|function| function.name()))
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Outcome> {
        let (folder, results) = if let [first, rest @ ..] = &self.from[..] {
            let mut results = Results::read(first)?;
            rest.iter().try_for_each(|path| Results::read(path).map(|more| results.append(more)))?;
            (ReportFolder::create(&self.out)?, results)
        } else if self.subject.is_empty() {
            self.measure(common)?
        } else {
            self.compare(common)?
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

    /// Audits each subject, and times them in turns on one thread.
    fn compare(&self, common: &Common) -> Result<(ReportFolder, Results)> {
        let [op] = self.op[..] else { bail!("a subject computes one function, so name one --op") };
        let (folder, mut results) = (ReportFolder::create(&self.out)?, common.results());
        let chosen: Vec<Chosen> =
            self.subject.iter().map(|text| self.outside.choose(text, common, None, 1)).collect::<Result<_>>()?;
        let (bar, depth) = (terminal::progress_bar(1)?, if self.full { Depth::Exhaustive } else { Depth::Sampled });
        for &dtype in &self.dtype {
            for subject in &chosen {
                bar.set_message(format!("audit {} {dtype}", subject.name()));
                let audit = |subject: &dyn Subject| {
                    survey::audit(op, subject, dtype, depth, common.overflow, common.seed, &terminal::progress(&bar))
                };
                results.results.push(subject.audited(op, None, common, audit)?);
            }
            let workload = match ops::entry(op).is_ok_and(Entry::takes_matrices) {
                true => {
                    Workload::of_matrices(op, dtype, MatrixBatch { count: 4096, size: 4, norm: suite::USUAL_NORM })?
                }
                false => subjects::workload(op, dtype, Layout::Contiguous, 1 << 20)?,
            };
            let has_ours = chosen.iter().any(|subject| matches!(subject, Chosen::Builtin(_)));
            let workload = if has_ours { workload.on(common.device()?) } else { workload };
            results.timings.extend(ulplab_bench::time(
                &workload,
                &chosen,
                Effort::THOROUGH.with_rounds(11),
                common.seed,
            )?);
        }
        Ok((folder, results))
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
        ensure!(
            !contests.is_empty(),
            "none of these ops takes any of these dtypes; see ulplab list, or name a kernel with --subject"
        );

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
