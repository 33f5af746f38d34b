use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum};
use ulplab_accuracy::Depth;
use ulplab_accuracy::reference::References;
use ulplab_reports::Results;

use crate::options::Common;
use crate::selection::Selection;
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Examples:
  ulplab tolerances --op exp --dtype bf16,f16,f32
  ulplab tolerances --op gelu --dtype bf16 --subject torch:mine.py:gelu --format python
  ulplab tolerances --op matmul --dtype bf16 --shape 64,4096 --shape 4096,64
  ulplab audit silu --dtype bf16 --subject torch:mine.py:silu --range -20..20 --output silu.json
  ulplab tolerances --from silu.json --format rust")]
pub struct Arguments {
    /// Take saved results, and measure nothing
    #[arg(long, value_name = "FILE", num_args = 1..)]
    from: Vec<PathBuf>,
    /// What to print
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    /// The factor on errors that were only sampled
    #[arg(long, value_name = "FACTOR", default_value_t = ulplab_accuracy::DEFAULT_MARGIN)]
    margin: f64,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Table,
    Json,
    Python,
    Rust,
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<()> {
        ensure!(
            !common.json || matches!(self.format, Format::Table | Format::Json),
            "give --json or --format, not both"
        );
        let mut results = match &self.from[..] {
            [first, rest @ ..] => Results::read_all(first, rest)?,
            [] => {
                let audit = || self.selection.audit(common, Depth::Sampled, &[]);
                Results { results: self.selection.allowances(common)?.map_or_else(audit, Ok)?, ..common.results() }
            }
        };
        if !self.from.is_empty() && (self.selection.is_given() || common.mode.is_some()) {
            results.results.retain(|record| self.selection.has_record(record, common));
            ensure!(!results.results.is_empty(), "no saved audit has such an op, dtype, subject and mode");
            self.selection.unmatched(&results.results).map_or(Ok(()), |name| bail!("no chosen audit has {name}"))?;
        }
        if !self.from.is_empty() {
            common.refuse_unlike(&results)?;
        }
        let tolerances = ulplab_accuracy::tolerances(&results, &References::default(), self.margin)?;
        // Code goes into a file, where its comments are seldom read.
        if matches!(self.format, Format::Python | Format::Rust) && io::stderr().is_terminal() {
            terminal::remark(tolerances.findings_text());
        }
        match self.format {
            Format::Table if !common.json => terminal::print(tolerances.to_text()),
            Format::Table | Format::Json => terminal::print_json(&tolerances),
            Format::Python => terminal::print(tolerances.to_python()?),
            Format::Rust => terminal::print(tolerances.to_rust()?),
        }
    }
}
