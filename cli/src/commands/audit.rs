use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use ulplab_accuracy::files::{self, Array, Hints};
use ulplab_accuracy::{Audit, Checkpoints, MatrixAudit, Plan, Progress, Shard, Subject, numbers, reference};
use ulplab_kernels::ops::{self, Entry};
use ulplab_kernels::{DType, Device, Tensor};
use ulplab_reports::{PendingFile, Record};

use super::deliver;
use crate::operands::{check_dtype, open_file};
use crate::options::{Common, cache_folder};
use crate::outcome::{INTERRUPTED, Outcome};
use crate::paths::must_differ;
use crate::subjects::{self, Outside};
use crate::terminal;

#[derive(Args)]
#[command(after_help = format!("Examples:
  ulplab audit exp --dtype bf16
  ulplab audit exp --dtype f32 --inputs all --subject c:libm.so.6:expf
  ulplab audit gelu --dtype bf16 --subject torch:torch.nn.functional.gelu
  ulplab audit cast --dtype f32 --result-dtype bf16 --subject c:./mine.so:to_bf16
  ulplab audit xlogy --dtype f64 --mode fast --inputs random:1e5 --range -1..1 --range 0.5..2
  ulplab audit exp --input x.npy --result y.npy --max-ulp 1
  ulplab audit matrix_exp --dtype f64 --family markov,decay_chain --size 4,32

{}", subjects::HELP))]
pub struct Arguments {
    /// The reference function
    op: String,
    /// The operands' dtype, or how to read files that were saved without theirs
    #[arg(long, required_unless_present_any = ["input", "result"])]
    dtype: Option<DType>,
    /// The result's dtype, where that is not the operands'
    #[arg(long, value_name = "DTYPE")]
    result_dtype: Option<DType>,
    /// Whose kernel to measure: see below
    #[arg(long, default_value = "ulplab", conflicts_with = "result")]
    subject: String,
    /// auto, all, edges, hard, spaced:N or random:N
    #[arg(long, value_name = "PLAN", default_value_t, conflicts_with = "result")]
    inputs: Plan,
    /// Keep to these values, ends included: once for all operands, or once for each
    #[arg(long, value_name = "LO..HI", allow_hyphen_values = true, conflicts_with = "result")]
    range: Vec<String>,
    /// For matrix_exp, these families of matrices [default: all that `list` shows]
    #[arg(long, value_name = "NAME", value_delimiter = ',', conflicts_with = "result")]
    family: Vec<String>,
    /// For matrix_exp, N×N matrices of these sizes [default: 2,3,4,8]
    #[arg(long, value_name = "N", value_delimiter = ',', conflicts_with = "result")]
    size: Vec<usize>,
    /// Fail above this error (for matrices, in u), in place of the subject's own claim
    #[arg(long, value_name = "N", value_parser = parse_limit)]
    max_ulp: Option<f64>,
    /// Who decides the exact values
    #[arg(long, value_enum, default_value = "screened")]
    oracle: Oracle,
    /// Whether flushed subnormals fail the audit
    #[arg(long, value_enum, default_value = "deny")]
    flush: Flush,
    /// The operands of a result that was computed elsewhere: files, or numbers
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "result")]
    input: Vec<String>,
    /// That result
    #[arg(long, value_name = "FILE", requires = "input")]
    result: Option<String>,
    /// Take only this share of the inputs, for merge to join. I counts from 0 or from 1
    #[arg(long, value_name = "I/N", conflicts_with = "result")]
    shard: Option<Shard>,
    /// Continue from where this audit was stopped, if it was
    #[arg(long, conflicts_with = "result")]
    resume: bool,
    /// Where unfinished work is kept [default: ulplab/checkpoints in your cache folder]
    #[arg(long, value_name = "DIR", conflicts_with = "result")]
    checkpoints: Option<PathBuf>,
    /// Also save the results file
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    outside: Outside,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Oracle {
    /// f64 where that cannot change the record, and MPFR elsewhere
    Screened,
    /// MPFR for every input
    Mpfr,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Flush {
    Deny,
    Allow,
}

fn parse_limit(text: &str) -> Result<f64> {
    match text.trim().parse() {
        Ok(limit) if (0.0..f64::INFINITY).contains(&limit) => Ok(limit),
        _ => bail!("a limit is a finite number, not below zero"),
    }
}

/// Set by the first Ctrl-C or SIGTERM.
static STOP: AtomicBool = AtomicBool::new(false);

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Outcome> {
        let files = self.input.iter().chain(&self.result).map(|source| files::path_of(source));
        self.output.iter().try_for_each(|output| must_differ("--output", output, files.clone()))?;
        let output = self.output.as_deref().map(PendingFile::create).transpose()?;
        let (mut results, bar) = (common.results(), terminal::progress_bar(1)?);
        let record = match ops::entry(&self.op).is_ok_and(Entry::takes_matrices) {
            true => self.of_matrices(common, &terminal::progress(&bar))?,
            false => self.of_elements(common, &terminal::progress(&bar))?,
        };
        drop(bar);
        results.results.push(match &self.result {
            Some(result) => Record { subject: format!("file:{result}"), ..record },
            None => record,
        });
        deliver(&results, output, common)
    }

    fn of_subject(
        &self,
        common: &Common,
        audit: impl FnOnce(&dyn Subject, DType) -> ulplab_accuracy::Result<Record>,
    ) -> Result<Record> {
        let dtype = self.dtype.context("name a dtype with --dtype")?;
        let chosen = self.outside.choose(&self.subject, common, self.result_dtype, 1)?;
        chosen.audited(&self.op, self.result_dtype, common, |subject| {
            if common.backend() != Device::Cpu && subject.settings().backend.is_none() {
                let reason = format!("it does not run on {}; leave out --backend", common.backend());
                return Err(ulplab_accuracy::Error::subject(subject.name(), reason));
            }
            audit(subject, dtype)
        })
    }

    fn of_matrices(&self, common: &Common, progress: Progress) -> Result<Record> {
        ensure!(self.inputs == Plan::Auto && self.range.is_empty(), "choose matrices with --family and --size");
        ensure!(self.shard.is_none() && !self.resume, "--shard and --resume are for elementwise functions");
        ensure!(self.flush == Flush::Deny, "flushes are not counted in matrices; leave out --flush");
        let audit = MatrixAudit::new(&self.op)?.families(&self.family)?.sizes(&self.size)?;
        let audit = audit.seed(common.seed).overflow(common.overflow).progress(progress);
        let audit = self.max_ulp.into_iter().fold(audit, MatrixAudit::max_ulp);
        let Some(result) = &self.result else {
            return self.of_subject(common, |subject, dtype| audit.run(subject, dtype));
        };
        let (operands, result) = self.given(&ops::entry(&self.op)?.operand_names(), result, common)?;
        let operands: Vec<Tensor> = operands.iter().map(Array::to_tensor).collect::<Result<_, _>>()?;
        Ok(audit.score(&operands, &result.to_tensor()?)?)
    }

    fn of_elements(&self, common: &Common, progress: Progress) -> Result<Record> {
        ensure!(self.family.is_empty() && self.size.is_empty(), "--family and --size are for matrix_exp");
        let function = reference::find(&self.op)?;
        let audit = Audit::against(function).plan(self.inputs).ranges(&self.range).seed(common.seed);
        let audit = audit.screen(self.oracle == Oracle::Screened).allow_flush(self.flush == Flush::Allow);
        let audit = self.max_ulp.into_iter().fold(audit.overflow(common.overflow).progress(progress), Audit::max_ulp);
        if let Some(result) = &self.result {
            let (operands, result) = self.given(&function.operand_names(), result, common)?;
            return Ok(audit.score_arrays(operands, result)?);
        }
        let folder = self.checkpoints.clone().unwrap_or_else(|| cache_folder("checkpoints"));
        let audit =
            self.shard.into_iter().fold(audit.checkpoints(Checkpoints::new(&folder, &STOP, self.resume)), Audit::shard);
        // The second does not wait for the batches in hand.
        ctrlc::set_handler(|| {
            if STOP.swap(true, Ordering::Relaxed) {
                std::process::exit(INTERRUPTED.into())
            }
        })?;
        self.of_subject(common, |subject, dtype| {
            self.result_dtype.into_iter().fold(audit, Audit::result_dtype).run(subject, dtype)
        })
    }

    /// The operands and the result that were computed elsewhere. One file may hold them all, under their usual names.
    fn given(&self, names: &[&str], result: &str, common: &Common) -> Result<(Vec<Array>, Array)> {
        let open = |text: &str, dtype, names: &[&str]| {
            let mut hints = Hints::new(dtype, common.overflow, names);
            hints.needs_name = text == result && self.input.iter().any(|input| input == result);
            open_file(text, hints)
        };
        let operand = |(index, text): (usize, &String)| {
            if numbers::is_number(text) {
                // Beside a file, it is a scalar as Python would read it.
                let dtype = match self.dtype.filter(|_| self.input.iter().all(|text| numbers::is_number(text))) {
                    Some(dtype) => dtype,
                    None => numbers::natural_dtype(text, DType::F64)?,
                };
                return Ok(numbers::tensor(text, dtype, common.overflow)?.into());
            }
            let usual = [names.get(index).copied().unwrap_or_default(), "input", "inputs", "in"];
            open(text, self.dtype, &usual[..if names.len() == 1 { 4 } else { 1 }])
        };
        let mut operands: Vec<Array> = self.input.iter().enumerate().map(operand).collect::<Result<_>>()?;
        if let [only] = &self.input[..] {
            // The others are taken from it only if it has them by name.
            let named = |name: &&str| open(&format!("{only}:{name}"), self.dtype, &[]).ok();
            operands.extend(names[1..].iter().map_while(named));
        }
        let usual = ["result", "results", "output", "outputs", "out", "got", "actual", "y"];
        let mut result =
            open(result, self.result_dtype.or(self.dtype), &usual[..usual.len() - usize::from(names.contains(&"y"))])?;
        // PyTorch's users save bf16 as f32, since NumPy lacks it.
        if let Some(dtype) =
            self.dtype.filter(|&dtype| operands.iter().chain([&result]).all(|array| array.dtype() != dtype))
        {
            operands.iter_mut().for_each(|operand| operand.narrow_to(dtype));
            result.narrow_to(self.result_dtype.unwrap_or(dtype));
        }
        self.result_dtype.into_iter().for_each(|dtype| result.narrow_to(dtype));
        check_dtype(self.result_dtype, [result.dtype()].into_iter())?;
        check_dtype(self.dtype, operands.iter().chain([&result]).map(Array::dtype))?;
        Ok((operands, result))
    }
}
