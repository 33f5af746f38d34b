use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use ulplab_accuracy::gate::{self, Pair, Terms};
use ulplab_accuracy::reference::References;
use ulplab_accuracy::{Depth, Subject};
use ulplab_reports::verdict::Verdict;
use ulplab_reports::{Environment, PendingFile, Record, Results};

use crate::advice;
use crate::alerts::Alerts;
use crate::grading::Require;
use crate::options::{Common, parse_limit};
use crate::outcome::Outcome;
use crate::selection::Selection;
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Examples:
  ulplab check --baseline accuracy.json --update --op gelu --dtype bf16,f16 --subject torch:mine.py:gelu
  ulplab check --baseline accuracy.json
  ulplab check --baseline accuracy.json --update --op exp --dtype f32 --subject torch:torch.exp --gate limit --max-ulp 1
  ulplab check --baseline accuracy.json --results today.json --junit accuracy.xml

To gate on a --range, save that audit with --output, and adopt it with --update --results.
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
    /// Also drop the chosen rows that the results lack
    #[arg(long, requires_all = ["update", "results"])]
    prune: bool,
    /// The limit of the chosen rows, in place of their own. --update keeps it
    #[arg(long, value_name = "N", value_parser = parse_limit)]
    max_ulp: Option<f64>,
    /// What the chosen rows are held to. --update keeps it [default: as the baseline says, or figures]
    #[arg(long, value_enum)]
    gate: Option<Gate>,
    #[command(flatten)]
    require: Require,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    alerts: Alerts,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Gate {
    /// The baseline's figures, and any limit
    Figures,
    /// The limit and the required grade alone, for a subject that changes with its library or its machine
    Limit,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Outcome> {
        let inputs: Vec<&PathBuf> = self.results.iter().chain([&self.baseline]).collect();
        self.alerts.deliver(common, &inputs, || self.verdict(common))
    }

    fn verdict(&self, common: &Common) -> Result<Verdict> {
        let (path, exists) = (self.baseline.display(), self.baseline.exists());
        ensure!(exists || self.update, "there is no baseline at {path}; --update makes one");
        let mut baseline = if exists { Results::read(&self.baseline)? } else { common.results() };
        let output = self.update.then(|| PendingFile::create(&self.baseline)).transpose()?;
        baseline.results.retain(|record| self.selection.has_record(record, common));
        // With no row at all, the verdict says that there is nothing to compare.
        if let Some(name) = self.selection.unmatched(&baseline.results) {
            ensure!(
                self.update || baseline.results.is_empty(),
                "{path} has no chosen row for {name}; --update adds one"
            );
        }
        let mut pairs = match &self.results[..] {
            [first, rest @ ..] => self.pair_saved(&baseline, Results::read_all(first, rest)?, common)?,
            [] => self.pair_measured(&baseline, !exists, common)?,
        };
        let limit_only = self.gate.map(|gate| gate == Gate::Limit);
        let terms = Terms { max_ulp: self.max_ulp, required: self.require.grade(), limit_only, is_update: self.update };
        let limit = |pair: &Pair| Some(pair.old.as_ref()?.bound?.max_ulp);
        let limits: Vec<_> = pairs.iter().map(limit).collect();
        pairs.iter_mut().try_for_each(|pair| terms.apply(pair))?;
        let loosened = |(pair, before): (&Pair, Option<f64>)| {
            let (label, before, after) = (pair.old.as_ref()?.label(), before?, limit(pair)?);
            (after > before).then(|| format!(" The limit of {label} rose from {before} to {after}."))
        };
        let loosened: String = pairs.iter().zip(limits).filter_map(loosened).collect();

        let has_own_seed = |old: &Record| !old.exhaustive && common.seed != 0 && old.seed(0) != common.seed;
        let seeds = if pairs.iter().flat_map(|pair| &pair.old).any(has_own_seed) {
            " Its rows keep their own seeds; --seed is for new ones."
        } else {
            ""
        };
        let Some(output) = output else {
            return Ok(gate::verdict(&pairs, &References::default(), format!("Compared with {path}.{seeds}"))?);
        };
        let verdict = gate::verdict(&pairs, &References::default(), format!("Wrote {path}.{loosened}{seeds}"))?;
        output.revise(|exists| self.renewed(exists, &pairs, common))?;
        Ok(verdict.accepted())
    }

    fn pair_saved(&self, baseline: &Results, mut results: Results, common: &Common) -> Result<Vec<Pair>> {
        results.results.retain(|record| self.selection.has_record(record, common));
        common.refuse_unlike(&results)?;
        if self.update && !self.prune {
            return Ok(gate::pair_twins(baseline, &results).into_iter().filter(|pair| pair.new.is_some()).collect());
        }
        Ok(gate::pair(baseline, &results))
    }

    fn pair_measured(&self, baseline: &Results, is_new: bool, common: &Common) -> Result<Vec<Pair>> {
        let old: Vec<Record> = baseline.seeded_records().collect();
        if let Some(flag) = common.unmet_overflow(&old).filter(|_| !self.update) {
            bail!("the baseline's rows keep their own policy; leave out {flag}");
        }
        let mut pairs = self.repeat(&old, common)?;
        if self.update && (is_new || self.selection.is_given()) {
            let added = Results { results: self.selection.audit(common, Depth::Sampled, &old)?, ..common.results() };
            pairs.extend(added.seeded_records().map(|new| Pair::new(None, Some(Ok(new)))));
        }
        // A row that could not be run fails the gate by itself.
        let used: Option<Vec<_>> = pairs.iter().map(|pair| Some(pair.new.clone()?.ok()?.settings)).collect();
        used.filter(|used| !used.is_empty()).map_or(Ok(()), |used| common.refuse_unmet(&used))?;
        Ok(pairs)
    }

    /// The baseline's next text. It is read anew, since another update may have ended meanwhile.
    fn renewed(&self, exists: bool, pairs: &[Pair], common: &Common) -> Result<String> {
        let mut baseline = if exists { Results::read(&self.baseline)? } else { common.results() };
        let is_whole_file = exists && baseline.is_more_than_a_baseline();
        let renewed = gate::renewed(baseline.seeded_records().collect(), pairs);
        baseline.results = renewed.with_context(|| format!("{} is left as it was", self.baseline.display()))?;
        for record in &mut baseline.results {
            record.environment.take_if(|environment| *environment == baseline.environment);
        }
        Ok(if is_whole_file { baseline.to_json() } else { baseline.to_baseline() })
    }

    fn repeat(&self, records: &[Record], common: &Common) -> Result<Vec<Pair>> {
        common.device()?;
        // An interpreter takes seconds to start, so neighbouring audits share one.
        let (last_started, here) = (Mutex::new(None), common.results().environment);
        let repeat = |old: &Record, progress: ulplab_accuracy::Progress| {
            ensure!(old.can_be_rerun(), "its subject cannot be run from here; give its new results with --results");
            let (common, result) = (common.repeating(old)?, old.result_dtype.as_deref().map(str::parse).transpose()?);
            let key = (old.subject.clone(), old.settings.clone(), result);
            let started = last_started.lock().ok().and_then(|mut last| last.take());
            let subject = match started.filter(|(known, _)| *known == key) {
                Some((_, subject)) => subject,
                None => self.selection.outside.choose(&old.subject, &common, result, 1)?,
            };
            let again = |subject: &dyn Subject| ulplab_accuracy::repeat(old, &References::default(), subject, progress);
            let new = subject.audited(&old.op, result, &common, again)?;
            if let Ok(mut last) = last_started.lock() {
                *last = Some((key, subject));
            }
            Ok(Record { environment: Some(Environment { seed: old.seed(0), ..here.clone() }), ..new })
        };
        terminal::audit_each(records, records.iter().all(Record::is_ours), Record::label, |old, progress| {
            Ok(Pair::new(Some(old.clone()), Some(repeat(old, progress).map_err(|error| advice::explained(&error)))))
        })
    }
}
