use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use ulplab_accuracy::reference::References;
use ulplab_accuracy::{Depth, gate};
use ulplab_bench::Effort;
use ulplab_bench::suite::{self, Extent};
use ulplab_reports::verdict::{Status, Verdict};
use ulplab_reports::{ReportFolder, Results, text};

use crate::grading::Require;
use crate::options::Common;
use crate::outcome::Outcome;
use crate::paths::{is_same_file, must_differ};
use crate::selection::{NOTHING_CHOSEN, Selection, audit_planned};
use crate::subjects::{self, Chosen};
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Examples:
  ulplab report
  ulplab report --op exp --dtype bf16,f32 --full
  ulplab report --op exp --dtype f32 --subject ulplab --subject c:libm.so.6:expf --subject torch:torch.exp
  ulplab report --baseline accuracy.json
  ulplab report --from monday.json tuesday.json --out comparison")]
pub struct Arguments {
    /// The folder for index.html, report.md and results.json
    #[arg(long, value_name = "DIR", default_value = "ulplab-report")]
    out: PathBuf,
    /// Try every input wherever there are up to 2^32, and time more sizes for longer
    #[arg(long)]
    full: bool,
    /// Render saved results, and measure nothing
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["full", "op", "dtype", "subject", "set", "steps", "shape"])]
    from: Vec<PathBuf>,
    /// Also show how the audits differ from this baseline or results file. The exit status stays the same
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    require: Require,
    #[command(flatten)]
    selection: Selection,
}

struct Baseline<'a> {
    path: &'a Path,
    results: Results,
}

impl<'a> Baseline<'a> {
    /// Only the chosen rows, so that the others do not count as vanished.
    fn read(path: &'a Path, selection: &Selection, common: &Common) -> Result<Self> {
        let mut results = Results::read(path)?;
        results.results.retain(|record| selection.has_record(record, common));
        // What the gate refuses, such as a shard, is refused before anything is measured.
        gate::compare(&results, &results, &References::default())?;
        Ok(Self { path, results })
    }

    fn judge(&self, results: &Results) -> Result<Verdict> {
        Ok(gate::verdict(
            &gate::pair(&self.results, results),
            &References::default(),
            format!("The baseline is {}.", self.path.display()),
        )?)
    }
}

fn count_differences(Verdict { rows, .. }: &Verdict) -> String {
    let differing = rows.iter().filter(|row| row.status != Status::Unchanged).count();
    format!("{differing} of {} audits differ from the baseline or break their bound.\n", rows.len())
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Outcome> {
        let files = ReportFolder::FILES.map(|name| self.out.join(name));
        crate::paths::must_be_of_a_report(&self.out)?;
        let is_redrawn = matches!(&self.from[..], [only] if is_same_file(only, &files[2]));
        for file in &files[..files.len() - usize::from(is_redrawn)] {
            must_differ("--out", file, self.from.iter().chain(&self.baseline))?;
        }
        let baseline =
            self.baseline.as_deref().map(|path| Baseline::read(path, &self.selection, common)).transpose()?;
        let (folder, mut results) = if let [first, rest @ ..] = &self.from[..] {
            let results = Results::read_all(first, rest)?;
            ensure!(common.mode.is_none(), "--from shows every saved audit; leave out --mode");
            common.refuse_unlike(&results)?;
            (
                if is_redrawn { ReportFolder::around_its_results(&self.out) } else { ReportFolder::create(&self.out) }?,
                results,
            )
        } else if self.selection.subject.is_empty() {
            self.measure(common)?
        } else {
            self.compare(common)?
        };
        if let Some(required) = self.require.grade() {
            for record in &mut results.results {
                record.required = Some(required);
                record.passed = record.holds_bound();
            }
        }
        let verdict = baseline.map(|baseline| baseline.judge(&results)).transpose()?;
        folder.write(&results, verdict.as_ref())?;
        if common.json {
            terminal::print(results.to_json())?;
        } else {
            let page = self.out.join(ReportFolder::FILES[0]);
            let summary = text::overview(&results) + &verdict.as_ref().map(count_differences).unwrap_or_default();
            terminal::print(format_args!("{summary}The report is {}\n", page.display()))?;
        }
        Ok(Outcome::of(&results))
    }

    /// Audits each subject, and times them in turns on one thread.
    fn compare(&self, common: &Common) -> Result<(ReportFolder, Results)> {
        let (folder, mut results) = (ReportFolder::create(&self.out)?, common.results());
        let (op, chosen) = self.selection.subjects(common)?;
        let depth = if self.full { Depth::Exhaustive } else { Depth::Sampled };
        results.results = self.selection.audit_subjects(op, &chosen, common, depth, &[])?;
        let reference = self.selection.terms.reference(op)?;
        for &dtype in &self.selection.dtype {
            // The usual workload has no parameters.
            let Some(workload) =
                subjects::usual_workload(&reference, dtype.try_into()?)?.filter(|_| !self.selection.terms.is_given())
            else {
                break;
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
        let mut contests = suite::contests(common.context()?, common.device()?, extent);
        contests.retain(|contest| self.selection.has(contest.workload.op(), contest.workload.dtype().name()));
        ensure!(!contests.is_empty(), NOTHING_CHOSEN);

        let (folder, mut results) = (ReportFolder::create(&self.out)?, common.results());
        let bar = terminal::progress_bar(contests.len() as u64)?;
        for contest in &contests {
            bar.set_message(format!("time {} {}", contest.workload.op(), contest.workload.dtype()));
            results.timings.extend(ulplab_bench::time(&contest.workload, &contest.subjects, effort, common.seed)?);
            bar.inc(1);
        }
        drop(bar);
        // Last, so that no failure of a timing can cost these hours.
        results.results = audit_planned(&self.selection.planned(common, depth)?, common)?;
        Ok((folder, results))
    }
}
