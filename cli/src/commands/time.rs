use anyhow::{Context, Result};
use clap::Args;
use ulplab_bench::{Effort, Layout, Subject, Workload};
use ulplab_kernels::DType;
use ulplab_reports::{parse_count, text};

use crate::options::Common;
use crate::terminal;

#[derive(Args)]
#[command(after_help = "Examples:
  ulplab time exp --dtype bf16 --size 2^20 --threads 1
  ulplab time xlogy --dtype f32 --size 1e6 --subject ulplab --subject ulplab:fast --subject std --subject copy")]
pub struct Arguments {
    /// The op
    op: String,
    /// The operands' dtype
    #[arg(long)]
    dtype: DType,
    /// Elements in the result, as 4096, 1e6 or 2^20
    #[arg(long, value_name = "N", default_value = "2^20", value_parser = parse_size)]
    size: u64,
    /// ulplab, ulplab:MODE, ulplab:ISA, std (a plain loop) or copy (as many bytes); repeat it to compare
    #[arg(long, default_value = "ulplab", value_delimiter = ',')]
    subject: Vec<String>,
    /// The last operand: contiguous, transposed, stepped, broadcast or scalar
    #[arg(long, default_value_t)]
    layout: Layout,
    /// How many turns each subject takes [default: 31]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    rounds: Option<u16>,
}

fn parse_size(text: &str) -> Result<u64> {
    parse_count(text).context("a size is a count such as 4096, 1e6 or 2^20")
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<()> {
        let workload = Workload::new(&self.op, self.dtype, self.layout, self.size)?;
        let context = common.context()?;
        let subjects: Vec<_> =
            self.subject.iter().map(|text| Subject::parse(text, context)).collect::<Result<_, _>>()?;
        let effort = self.rounds.map_or(Effort::THOROUGH, |rounds| Effort::THOROUGH.with_rounds(rounds.into()));
        let mut results = common.results();
        results.timings = ulplab_bench::time(&workload, &subjects, effort, common.seed)?;
        terminal::print(if common.json { results.to_json() } else { text::timings(&results.timings) })
    }
}
