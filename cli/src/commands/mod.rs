//! One module a command: its arguments, and the library calls that they become.

mod audit;
mod check;
mod completions;
mod dequantize;
mod eval;
mod explain;
mod list;
mod merge;
mod perf;
mod quantize;
mod report;
mod time;
mod tolerances;

use anyhow::Result;
use clap::Subcommand;
use ulplab_reports::{PendingFile, Results, text};

use crate::options::Common;
use crate::outcome::Outcome;
use crate::terminal;

#[derive(Subcommand)]
pub enum Command {
    /// Audit and time every op and dtype, and write a report
    Report(report::Arguments),
    /// Measure one kernel's error against MPFR
    Audit(audit::Arguments),
    /// Join the shards of an audit
    Merge(merge::Arguments),
    /// Judge one result: is it a rounding or a bug?
    Explain(explain::Arguments),
    /// Run one op on files or numbers
    Eval(eval::Arguments),
    /// Quantise a tensor by the exact rule, and show what each block format loses
    Quantize(quantize::Arguments),
    /// Turn elements and scales into their values
    Dequantize(dequantize::Arguments),
    /// Time subjects in turn on the same data
    Time(time::Arguments),
    /// Derive the ULP bound, rtol and atol that a test should use
    Tolerances(tolerances::Arguments),
    /// Fail if any audit is worse than its baseline
    Check(check::Arguments),
    /// Track criterion's benchmarks, and fail on a slowdown
    #[command(
        subcommand,
        after_help = "Examples:\n  ulplab perf compare main\n  cargo bench && ulplab perf record && ulplab perf history"
    )]
    Perf(perf::Command),
    /// Show the ops, dtypes, instruction sets and back ends
    #[command(after_help = "Example:\n  ulplab list --json")]
    List,
    /// Print a script that completes commands and flags in your shell
    Completions(completions::Arguments),
    /// Run a C or CUDA subject for another ulplab
    #[command(hide = true)]
    Worker { configuration: String },
}

/// Prints audits, and saves them too if there is a file for that.
fn deliver(results: &Results, output: Option<PendingFile>, common: &Common) -> Result<Outcome> {
    let json = results.to_json();
    output.map_or(Ok(()), |output| output.finish(json.as_bytes()))?;
    let texts: Vec<String> =
        results.results.iter().map(|record| text::record(record, results.environment.seed)).collect();
    terminal::print(if common.json { json } else { texts.join("\n") })?;
    Ok(Outcome::of(results))
}

impl Command {
    /// `grammar` gives that of the whole program.
    pub fn run(&self, common: &Common, grammar: fn() -> clap::Command) -> Result<Outcome> {
        if !matches!(self, Self::Worker { .. }) {
            common.start_threads()?;
        }
        match self {
            Self::Merge(arguments) => arguments.run(common),
            Self::Worker { configuration } => {
                Ok(ulplab_accuracy::external::serve(configuration).map(|()| Outcome::Done)?)
            }
            Self::Report(arguments) => arguments.run(common),
            Self::Audit(arguments) => arguments.run(common),
            Self::Explain(arguments) => arguments.run(common).map(|()| Outcome::Done),
            Self::Eval(arguments) => arguments.run(common).map(|()| Outcome::Done),
            Self::Quantize(arguments) => arguments.run(common).map(|()| Outcome::Done),
            Self::Dequantize(arguments) => arguments.run(common).map(|()| Outcome::Done),
            Self::Time(arguments) => arguments.run(common).map(|()| Outcome::Done),
            Self::Tolerances(arguments) => arguments.run(common).map(|()| Outcome::Done),
            Self::Check(arguments) => arguments.run(common),
            Self::Perf(command) => command.run(common),
            Self::Completions(arguments) => arguments.run(grammar()).map(|()| Outcome::Done),
            Self::List => list::run(common).map(|()| Outcome::Done),
        }
    }
}
