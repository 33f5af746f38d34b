use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Result, anyhow, ensure};
use clap::Args;
use ulplab_accuracy::gate::{self, Pair};
use ulplab_accuracy::survey::{self, Depth};
use ulplab_reports::verdict::Verdict;
use ulplab_reports::{PendingFile, Record, Results};

use crate::alerts::Alerts;
use crate::options::Common;
use crate::outcome::Outcome;
use crate::selection::Selection;
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Examples:
  ulplab check --baseline accuracy.json --update --op gelu --dtype bf16,f16 --subject torch:mine.py:gelu
  ulplab check --baseline accuracy.json
  ulplab check --baseline accuracy.json --results today.json --junit accuracy.xml

To gate on a --range or a --max-ulp, save that audit with --output, and adopt it with --update --results.
A baseline names the code that is run, so trust it as you would a script.")]
pub struct Arguments {
    /// The results to be no worse than
    #[arg(long, value_name = "FILE")]
    baseline: PathBuf,
    /// Compare these saved results, and run nothing
    #[arg(long, value_name = "FILE", num_args = 1..)]
    results: Vec<PathBuf>,
    /// Write the new results into the baseline. Whatever the flags below choose is added if it is not there
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    alerts: Alerts,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Outcome> {
        self.alerts.must_spare(&self.results.iter().chain([&self.baseline]).collect::<Vec<_>>())?;
        self.alerts.deliver(common, || self.verdict(common))
    }

    fn verdict(&self, common: &Common) -> Result<Verdict> {
        let (path, exists) = (self.baseline.display(), self.baseline.exists());
        ensure!(exists || self.update, "there is no baseline at {path}; --update makes one");
        let mut baseline = if exists { Results::read(&self.baseline)? } else { common.results() };
        let output = self.update.then(|| PendingFile::create(&self.baseline)).transpose()?;
        let whole: Vec<Record> = baseline.seeded_records().collect();
        let is_chosen = |record: &Record| self.selection.has_record(record, common);
        baseline.results.retain(is_chosen);
        // With no row at all, the verdict says that there is nothing to compare.
        if let Some(name) = self.selection.unmatched(&baseline.results) {
            ensure!(
                self.update || baseline.results.is_empty(),
                "{path} has no chosen row for {name}; --update adds one"
            );
        }

        let pairs = if let [first, rest @ ..] = &self.results[..] {
            let mut results = Results::read_all(first, rest)?;
            results.results.retain(is_chosen);
            gate::pair(&baseline, &results)
        } else {
            let old: Vec<Record> = baseline.seeded_records().collect();
            let mut pairs = self.repeat(&old, common)?;
            if self.update && (!exists || self.selection.is_given()) {
                let added =
                    Results { results: self.selection.audit(common, Depth::Sampled, &old)?, ..common.results() };
                pairs.extend(added.seeded_records().map(|new| Pair::new(None, Some(Ok(new)))));
            }
            pairs
        };
        let Some(output) = output else { return Ok(gate::verdict(&pairs, format!("Compared with {path}."))?) };

        let verdict = gate::verdict(&pairs, format!("Wrote {path}."))?;
        let renewed = gate::renewed(whole, is_chosen, pairs);
        baseline.results = renewed.map_err(|reason| anyhow!("{path} is left as it was: {reason}"))?;
        output.finish(baseline.to_baseline().as_bytes())?;
        Ok(verdict.accepted())
    }

    fn repeat(&self, records: &[Record], common: &Common) -> Result<Vec<Pair>> {
        common.device()?;
        // An interpreter takes seconds to start, so neighbouring audits share one.
        let last_started = Mutex::new(None);
        let repeat = |old: &Record, progress: ulplab_accuracy::Progress| {
            ensure!(old.can_be_rerun(), "its subject cannot be run from here; give its new results with --results");
            let (common, result) = (common.repeating(old)?, old.result_dtype.as_deref().map(str::parse).transpose()?);
            let key = (old.subject.clone(), old.settings.clone(), result);
            let started = last_started.lock().ok().and_then(|mut last| last.take());
            let subject = match started.filter(|(known, _)| *known == key) {
                Some((_, subject)) => subject,
                None => self.selection.outside.choose(&old.subject, &common, result, 1)?,
            };
            let new = subject.audited(&old.op, result, &common, |subject| survey::repeat(old, subject, progress))?;
            if let Ok(mut last) = last_started.lock() {
                *last = Some((key, subject));
            }
            Ok(new)
        };
        terminal::audit_each(records, records.iter().all(Record::is_ours), Record::label, |old, progress| {
            Ok(Pair::new(Some(old.clone()), Some(repeat(old, progress).map_err(|error| format!("{error:#}")))))
        })
    }
}
