//! Where results were made.

use serde::{Deserialize, Serialize};

/// The machine and software behind a results file. What is not known is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Environment {
    /// The processor's name.
    pub cpu: String,
    /// Its widest instruction set that has kernels.
    pub isa: String,
    /// The operating system and architecture.
    pub platform: String,
    /// The threads available to the run.
    pub threads: usize,
    /// The version of ulplab.
    pub ulplab: String,
    /// The commit that it was built from.
    pub commit: String,
    /// `release`, or `debug` for a build whose timings say little.
    pub build: String,
    /// The compiler.
    pub rustc: String,
    /// The version of MPFR.
    pub mpfr: String,
    /// The seed of the random inputs.
    pub seed: u64,
    /// When the run began, in UTC.
    pub date: String,
}

impl Environment {
    /// This machine, now. The caller fills in what belongs to its build and its run.
    pub fn detect() -> Self {
        let mut system = sysinfo::System::new();
        system.refresh_cpu_list(sysinfo::CpuRefreshKind::nothing());
        Self {
            cpu: system.cpus().first().map(|cpu| cpu.brand().trim().to_owned()).unwrap_or_default(),
            platform: format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
            ulplab: env!("CARGO_PKG_VERSION").into(),
            date: humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string(),
            ..Self::default()
        }
    }
}
