//! One module a command: its arguments, and the library calls that they become.

mod audit;
mod eval;
mod explain;
mod list;
mod report;
mod time;

use anyhow::Result;
use clap::Subcommand;
use ulplab_reports::Results;

use crate::options::Common;

#[derive(Subcommand)]
pub enum Command {
    /// Audit and time every op and dtype, and write a report
    Report(report::Arguments),
    /// Measure one kernel's error against MPFR
    Audit(audit::Arguments),
    /// Judge one result: is it a rounding or a bug?
    Explain(explain::Arguments),
    /// Run one op on files or numbers
    Eval(eval::Arguments),
    /// Time subjects in turn on the same data
    Time(time::Arguments),
    /// Show the ops, dtypes, instruction sets and back ends
    List,
}

pub enum Outcome {
    Done,
    LimitFailed,
}

impl Outcome {
    fn of(results: &Results) -> Self {
        if results.passed() { Self::Done } else { Self::LimitFailed }
    }
}

impl Command {
    pub fn run(&self, common: &Common) -> Result<Outcome> {
        match self {
            Self::Report(arguments) => arguments.run(common),
            Self::Audit(arguments) => arguments.run(common),
            Self::Explain(arguments) => arguments.run(common).map(|()| Outcome::Done),
            Self::Eval(arguments) => arguments.run(common).map(|()| Outcome::Done),
            Self::Time(arguments) => arguments.run(common).map(|()| Outcome::Done),
            Self::List => list::run(common).map(|()| Outcome::Done),
        }
    }
}
