//! What a history holds: one run of the benchmarks after another.

use serde::{Deserialize, Serialize};

use crate::model::environment::Environment;

/// The version of a history's lines that this release writes.
pub const FORMAT: u32 = 1;

/// The benchmarks of one commit on one machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// The version of the line's format.
    pub format: u32,
    /// The commit's hash, or any label. `-dirty` follows it if tracked files had changed.
    pub commit: String,
    /// When that was committed, in seconds since 1970. It orders the commits.
    pub commit_time: i64,
    /// When this was recorded, in UTC.
    pub date: String,
    /// Where it ran.
    pub machine: Machine,
    /// The compiler.
    pub toolchain: String,
    /// The results.
    pub benchmarks: Vec<Estimate>,
}

/// Runs share a line of a chart only if all of this is equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Machine {
    /// The user's name for it, or nothing.
    pub name: String,
    /// The processor's name.
    pub cpu: String,
    /// Its widest vector instructions, which tell apart the processors that a cloud gives one name.
    pub isa: String,
    /// The logical cores available.
    pub cores: usize,
    /// The operating system and architecture.
    pub platform: String,
}

impl Machine {
    /// The machine of this environment.
    pub fn new(name: &str, Environment { cpu, isa, platform, .. }: &Environment) -> Self {
        let cores = std::thread::available_parallelism().map_or(0, usize::from);
        Self { name: name.into(), cpu: cpu.clone(), isa: isa.clone(), cores, platform: platform.clone() }
    }
}

/// The time of one iteration of a benchmark.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The benchmark.
    pub id: String,
    /// The median.
    pub ns: f64,
    /// Its confidence interval within that run.
    pub interval: [f64; 2],
    /// What those count, if it is not nanoseconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
}

/// What a history file holds.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct History {
    /// In the order of recording.
    pub runs: Vec<Run>,
    /// The numbers of the lines that a killed run left unfinished.
    pub unfinished: Vec<usize>,
}
