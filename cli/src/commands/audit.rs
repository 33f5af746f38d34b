use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use ulplab_accuracy::{Audit, Plan, Ulplab, files};
use ulplab_kernels::DType;
use ulplab_reports::{PendingFile, Record, text};

use super::Outcome;
use crate::options::Common;
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Examples:
  ulplab audit exp --dtype bf16
  ulplab audit exp --dtype f32 --inputs all
  ulplab audit xlogy --dtype f64 --mode fast --inputs random:1e5 --range -1..1 --range 0.5..2
  ulplab audit exp --input x.npy --result y.npy --max-ulp 1")]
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
    /// Fail above this error, in place of the subject's own claim
    #[arg(long, value_name = "N", value_parser = parse_limit)]
    max_ulp: Option<f64>,
    /// Who decides the exact values
    #[arg(long, value_enum, default_value = "screened")]
    oracle: Oracle,
    /// Whether flushed subnormals fail the audit
    #[arg(long, value_enum, default_value = "deny")]
    flush: Flush,
    /// The operands of a result that was computed elsewhere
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
        let audit = Audit::new(&self.op)?
            .plan(self.inputs)
            .ranges(&self.range)
            .seed(common.seed)
            .screen(self.oracle == Oracle::Screened)
            .allow_flush(self.flush == Flush::Allow)
            .overflow(common.overflow)
            .progress(&progress);
        let audit = self.max_ulp.into_iter().fold(audit, Audit::max_ulp);
        match (&self.result, self.dtype) {
            (Some(result), dtype) => {
                let operands: Vec<_> =
                    self.input.iter().map(|input| files::read(input, dtype)).collect::<Result<_, _>>()?;
                Ok(Record {
                    subject: format!("file:{result}"),
                    ..audit.score(&operands, &files::read(result, dtype)?)?
                })
            }
            (None, Some(dtype)) => Ok(audit.run(&Ulplab::new(&self.op, common.context()?)?, dtype)?),
            (None, None) => bail!("name a dtype with --dtype"),
        }
    }
}
