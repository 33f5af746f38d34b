//! The `ulplab` command: arguments, progress and exit codes. The work is done by the libraries.

mod advice;
mod alerts;
mod commands;
mod grading;
mod host;
mod options;
mod outcome;
mod paths;
mod selection;
mod subjects;
mod terminal;

use std::ffi::OsString;

use clap::{CommandFactory, Parser};
use ulplab_accuracy::number;

use commands::Command;
pub use host::Host;
use options::Common;
pub use options::environment;
use outcome::{INTERRUPTED, Outcome};

/// Tells a rounding from a bug: an accuracy and speed lab for low-precision kernels.
#[derive(Parser)]
#[command(name = "ulplab", version, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

const AFTER_HELP: &str = "Examples:
  ulplab explain exp 8.875 --dtype bf16 --got 7136              is this result right?
  ulplab audit exp --input x.npy --result y.npy --max-ulp 1     are all of these?
  ulplab audit exp --dtype f32 --subject c:./mine.so:my_exp     how wrong is my kernel, and why?
  ulplab audit softmax --dtype bf16 --subject torch:k.py:f      a rounding, or a bug?
  ulplab tolerances --op exp --dtype bf16                       which rtol and atol?
  ulplab report                                                 everything about our kernels

Exit status: 0 done, and any limit held; 1 a limit or a gate failed; 2 bad usage or bad input; 130 interrupted.";

/// Clap would take `-inf` or `-1e-3` for a flag. The space stops that, and number are trimmed when read.
fn shield_negative_number(argument: OsString) -> OsString {
    match argument.to_str() {
        Some(text) if text.starts_with('-') && number::is_number(text) => format!(" {text}").into(),
        _ => argument,
    }
}

/// Runs the command, and gives its exit status. The first argument is the program's name. It sets up rayon's global pool
/// and may handle Ctrl-C, so a process calls it once.
pub fn run(arguments: impl IntoIterator<Item = OsString>, host: Host) -> u8 {
    let Arguments { command, mut common } = Arguments::parse_from(arguments.into_iter().map(shield_negative_number));
    common.host = host;
    match command.run(&common, Arguments::command) {
        Ok(Outcome::Done) => 0,
        Ok(Outcome::LimitFailed) => 1,
        Err(error) => {
            terminal::remark(format_args!("error: {}\n", advice::explained(&error)));
            let is_interrupted = matches!(error.downcast_ref(), Some(ulplab_accuracy::Error::Interrupted { .. }));
            if is_interrupted { INTERRUPTED } else { 2 }
        }
    }
}
