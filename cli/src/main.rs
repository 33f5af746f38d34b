//! The `ulplab` command: arguments, progress and exit codes. The work is done by the libraries.

mod alerts;
mod commands;
mod operands;
mod options;
mod selection;
mod subjects;
mod terminal;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use ulplab_accuracy::numbers;

use commands::{Command, Outcome};
use options::Common;

/// Tells a rounding from a bug: an accuracy and speed lab for low-precision kernels.
#[derive(Parser)]
#[command(name = "ulplab", version, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

const AFTER_HELP: &str =
    "Exit status: 0 done, and any limit held; 1 a limit or a gate failed; 2 bad usage or bad input; 130 interrupted.";
/// What a shell gives for Ctrl-C.
const INTERRUPTED: u8 = 130;

/// Clap would take `-inf` or `-1e-3` for a flag. The space stops that, and numbers are trimmed when read.
fn shield_negative_number(argument: OsString) -> OsString {
    match argument.to_str() {
        Some(text) if text.starts_with('-') && numbers::is_number(text) => format!(" {text}").into(),
        _ => argument,
    }
}

fn main() -> ExitCode {
    let Arguments { command, common } = Arguments::parse_from(std::env::args_os().map(shield_negative_number));
    match command.run(&common) {
        Ok(Outcome::Done) => ExitCode::SUCCESS,
        Ok(Outcome::LimitFailed) => ExitCode::FAILURE,
        Err(error) => {
            // With stderr gone too, the status is all that is left to say.
            let _ = writeln!(std::io::stderr(), "error: {error:#}");
            let is_interrupted = matches!(error.downcast_ref(), Some(ulplab_accuracy::Error::Interrupted { .. }));
            ExitCode::from(if is_interrupted { INTERRUPTED } else { 2 })
        }
    }
}
