use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use ulplab_accuracy::External;
use ulplab_bench::suite::USUAL_NORM;
use ulplab_bench::{Effort, Layout, Values, Workload};
use ulplab_kernels::{DType, Device};
use ulplab_reports::{MatrixBatch, parse_count, text};

use crate::options::Common;
use crate::subjects::{self, Chosen, Outside};
use crate::terminal;

/// Each holds its operands, and perhaps an interpreter, for the whole run.
const MAX_ENTRANTS: usize = 32;

#[derive(Args)]
#[command(after_help = format!("Examples:
  ulplab time exp --dtype bf16 --size 2^20 --threads 1
  ulplab time xlogy --dtype f32 --size 1e6 --subject ulplab --subject ulplab:fast --subject std --subject copy
  ulplab time exp --dtype bf16 --values ordinary,-inf,subnormal --layout contiguous,transposed
  ulplab time matrix_exp --dtype f64 --size 4096,4,4
  ulplab time log --dtype f32 --subject c:libm.so.6:logf --subject torch:torch.log --threads 1

{}", subjects::HELP))]
pub struct Arguments {
    /// The op
    op: String,
    /// The operands' dtype; name several to compare
    #[arg(long, required = true, value_delimiter = ',')]
    dtype: Vec<DType>,
    /// Elements in the result, as 4096, 1e6 or 2^20. For matrix_exp, B,N,N or N,N
    #[arg(long, value_name = "N", default_value = "2^20", value_parser = parse_size, value_delimiter = ',')]
    size: Vec<u64>,
    /// The 1-norm of the matrices [default: 4]
    #[arg(long)]
    norm: Option<f64>,
    /// One of those below, std (a plain loop), copy (as many bytes) or transfers; repeat it to compare
    #[arg(long, default_value = "ulplab", value_delimiter = ',')]
    subject: Vec<String>,
    /// The last operand: contiguous, transposed, stepped, broadcast or scalar; name several to compare
    #[arg(long, default_value = "contiguous", value_delimiter = ',')]
    layout: Vec<Layout>,
    /// What the operands hold: ordinary, nan, -inf, zeros, subnormal or huge; name several to compare
    #[arg(long, default_value = "ordinary", value_delimiter = ',', allow_hyphen_values = true)]
    values: Vec<Values>,
    /// How many turns each subject takes [default: 31]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    rounds: Option<u16>,
    #[command(flatten)]
    outside: Outside,
}

fn parse_size(text: &str) -> Result<u64> {
    parse_count(text).context("a size is a count such as 4096, 1e6 or 2^20")
}

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<()> {
        // An outside subject moves its own operands, and may well do without NVRTC.
        let is_outside = self.subject.iter().all(|text| External::is_named_by(text));
        let device = if is_outside { Device::Cpu } else { common.device()? };
        if let Some(subject) = self.subject.iter().find(|text| External::is_compiled(text)) {
            ensure!(self.dtype.len() == 1, "{subject} takes one dtype, so name one");
        }
        let mut workloads = Vec::new();
        for (&dtype, &layout) in
            self.dtype.iter().flat_map(|dtype| self.layout.iter().map(move |layout| (dtype, layout)))
        {
            for &values in &self.values {
                workloads.push(self.workload(dtype, layout)?.with_values(values)?.on(device));
            }
        }
        ensure!(workloads.len() * self.subject.len() <= MAX_ENTRANTS, "at most {MAX_ENTRANTS} timings can take turns");
        // An outside subject's process holds the operands of one workload.
        let choose = |text: &String| self.outside.choose(text, common, None, rayon::current_num_threads());
        let subjects: Vec<_> = workloads.iter().flat_map(|_| self.subject.iter().map(choose)).collect::<Result<_>>()?;
        Chosen::check_flags(&subjects, common)?;
        let entrants =
            workloads.iter().flat_map(|workload| std::iter::repeat_n(workload, self.subject.len())).zip(&subjects);
        let effort = self.rounds.map_or(Effort::THOROUGH, |rounds| Effort::THOROUGH.with_rounds(rounds.into()));
        let mut results = common.results();
        results.timings = ulplab_bench::race(&entrants.collect::<Vec<_>>(), effort, common.seed)?;
        terminal::print(if common.json { results.to_json() } else { text::race(&results.timings) })
    }

    fn workload(&self, dtype: DType, layout: Layout) -> Result<Workload> {
        ensure!(self.norm.is_none() || self.size.len() > 1, "--norm is for matrices, whose size is B,N,N");
        let of_matrices = |count, size| {
            let norm = self.norm.unwrap_or(USUAL_NORM);
            ensure!(layout == Layout::Contiguous, "matrices are timed in the contiguous layout only");
            ensure!((0.0..f64::INFINITY).contains(&norm), "a norm is a finite number, not below zero");
            Ok(Workload::of_matrices(&self.op, dtype, MatrixBatch { count, size, norm })?)
        };
        match self.size[..] {
            [size] => subjects::workload(&self.op, dtype, layout, size),
            [rows, columns] if rows == columns => of_matrices(1, rows),
            [count, rows, columns] if rows == columns => of_matrices(count, rows),
            _ => bail!("a size is one count, or B,N,N for a batch of square matrices"),
        }
    }
}
