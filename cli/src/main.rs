//! The `ulplab` program.

use std::process::ExitCode;

fn main() -> ExitCode {
    ulplab_cli::run(std::env::args_os(), ulplab_cli::Host::Program).into()
}
