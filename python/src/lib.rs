//! `ulplab._native`: the lab and the kernels for Python. It converts, waits and raises, and decides nothing.
//!
//! python/ulplab/_native.pyi describes each name.

// The layers. Each imports only those before it.
mod errors;

mod arrays;

mod pool;

mod job;

mod reference;

mod judgement;

mod judging;

mod kernels;

mod quantization;

mod suite;

use std::ffi::OsString;

use pyo3::prelude::*;
use ulplab_cli::Host;

/// Runs the `ulplab` command, once in a process.
#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<OsString>, interpreter: OsString) -> u8 {
    py.detach(|| ulplab_cli::run(arguments, Host::Python(interpreter)))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    #[allow(non_upper_case_globals, reason = "it is Python's name")]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    use super::{
        arrays::{common_float, dtype_name},
        judgement::{Change, Judgement, Part, change},
        judging::{Plan, exact, judge, plan, plan_like, sweep, tolerances},
        kernels::{apply, matrix_exp},
        quantization::{
            audit_quantizer, check_format, dequantize, is_block_format, judge_consumer, judge_quantizer, quantize,
            signal_to_noise,
        },
        reference::Reference,
        run_command,
        suite::{Baseline, check_report_folder, table, update_baseline, write_report},
    };
}
