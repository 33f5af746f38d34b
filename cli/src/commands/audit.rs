use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use ulplab_accuracy::{Audit, MatrixAudit, Plan, files, numbers};
use ulplab_kernels::ops::{self, Entry};
use ulplab_kernels::{DType, Tensor};
use ulplab_reports::{PendingFile, Record, text};

use super::Outcome;
use crate::operands::{check_dtype, read_file};
use crate::options::Common;
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Examples:
  ulplab audit exp --dtype bf16
  ulplab audit exp --dtype f32 --inputs all
  ulplab audit xlogy --dtype f64 --mode fast --inputs random:1e5 --range -1..1 --range 0.5..2
  ulplab audit exp --input x.npy --result y.npy --max-ulp 1
  ulplab audit matrix_exp --dtype f64 --family markov,decay_chain --size 4,32")]
pub struct Arguments {
    /// The reference function
    op: String,
    /// The operands' dtype, or how to read files that were saved without theirs
    #[arg(long, required_unless_present = "result")]
    dtype: Option<DType>,
    /// Whose kernel to measure
    #[arg(long, default_value = "ulplab", value_parser = ["ulplab"], conflicts_with = "result")]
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
    /// Also save the results file
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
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

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<Outcome> {
        let output = self.output.as_deref().map(PendingFile::create).transpose()?;
        let mut results = common.results();
        results.results.push(self.measure(common)?);
        let json = results.to_json();
        output.map_or(Ok(()), |output| output.finish(json.as_bytes()))?;
        terminal::print(if common.json { json } else { text::record(&results.results[0], common.seed) })?;
        Ok(Outcome::of(&results))
    }

    fn measure(&self, common: &Common) -> Result<Record> {
        let bar = terminal::progress_bar(1)?;
        let progress = |done, count| {
            bar.set_length(count);
            bar.set_position(done);
        };
        let given = self.result.as_deref().map(|result| self.given(result, common)).transpose()?;
        let ours = || common.ours(&self.op);
        let dtype = || self.dtype.context("name a dtype with --dtype");
        let record = if ops::entry(&self.op).is_ok_and(Entry::takes_matrices) {
            ensure!(self.inputs == Plan::Auto && self.range.is_empty(), "choose matrices with --family and --size");
            let audit = MatrixAudit::new(&self.op)?.families(&self.family)?.sizes(&self.size)?;
            let audit = audit.seed(common.seed).overflow(common.overflow).progress(&progress);
            let audit = self.max_ulp.into_iter().fold(audit, MatrixAudit::max_error);
            match &given {
                Some((operands, result)) => audit.score(operands, result)?,
                None => audit.run(&ours()?, dtype()?)?,
            }
        } else {
            ensure!(self.family.is_empty() && self.size.is_empty(), "--family and --size are for matrix_exp");
            let audit = Audit::new(&self.op)?.plan(self.inputs).ranges(&self.range).seed(common.seed);
            let audit = audit.screen(self.oracle == Oracle::Screened).allow_flush(self.flush == Flush::Allow);
            let audit =
                self.max_ulp.into_iter().fold(audit.overflow(common.overflow).progress(&progress), Audit::max_ulp);
            match &given {
                Some((operands, result)) => audit.score(operands, result)?,
                None => audit.run(&ours()?, dtype()?)?,
            }
        };
        Ok(match &self.result {
            Some(result) => Record { subject: format!("file:{result}"), ..record },
            None => record,
        })
    }

    /// The operands and the result that were computed elsewhere. A number is read as Python would.
    fn given(&self, result: &str, common: &Common) -> Result<(Vec<Tensor>, Tensor)> {
        let read = |text: &String| {
            if !numbers::is_number(text) {
                return read_file(text, self.dtype);
            }
            Ok(numbers::tensor(text, numbers::natural_dtype(text, DType::F64)?, common.overflow)?)
        };
        let operands: Vec<Tensor> = self.input.iter().map(read).collect::<Result<_>>()?;
        let result = files::read(result, self.dtype)?;
        check_dtype(self.dtype, operands.iter().chain([&result]))?;
        Ok((operands, result))
    }
}
