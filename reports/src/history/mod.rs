//! Benchmark results over commits. The file has one line of JSON for each run, and is only ever appended to.

mod page;
mod steps;
mod trends;

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
pub use trends::{Point, Series, Step, Trends};

use crate::output::check_writable;
use crate::results::{contents, parse_versioned};
use crate::{Environment, Error, Result};

/// The version of a history's lines that this release writes.
pub const FORMAT: u32 = 1;
/// How every line begins.
const OPENING: &str = r#"{"format":"#;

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

impl Machine {
    /// The machine of this environment.
    pub fn new(name: &str, Environment { cpu, isa, platform, .. }: &Environment) -> Self {
        let cores = std::thread::available_parallelism().map_or(0, usize::from);
        Self { name: name.into(), cpu: cpu.clone(), isa: isa.clone(), cores, platform: platform.clone() }
    }

    fn label(&self) -> String {
        let Self { name, cpu, isa, cores, platform } = self;
        let hardware = format!("{cpu}, {isa}, {cores} cores, {platform}");
        if name.is_empty() { hardware } else { format!("{name} ({hardware})") }
    }
}

impl History {
    /// Reads a file of this or an earlier format.
    pub fn read(path: &Path) -> Result<Self> {
        let locked = File::open(path).and_then(|file| file.lock_shared().map(|()| file));
        let bytes = locked.and_then(|file| contents(&file));
        Self::parse(&bytes.map_err(|source| Error::Read { path: path.into(), source })?, path)
    }

    /// Appends the run that `make` gives for the history so far. Others wait meanwhile, and no earlier byte is rewritten.
    pub fn append<E: From<Error>>(
        path: &Path,
        make: impl FnOnce(&Self) -> std::result::Result<Run, E>,
    ) -> std::result::Result<Run, E> {
        let failed = |source| Error::Write { path: path.into(), source };
        let mut file = File::options().read(true).append(true).create(true).open(path).map_err(failed)?;
        file.metadata().and_then(|existing| check_writable(&existing)).map_err(failed)?;
        let bytes = file.lock().and_then(|()| contents(&file)).map_err(failed)?;
        if std::str::from_utf8(&bytes[..bytes.len().min(OPENING.len())]).is_err() {
            return Err(failed(io::Error::other("lines can be added only to UTF-8 text")).into());
        }
        let run = make(&Self::parse(&bytes, path)?)?;
        let opening = if bytes.last().is_some_and(|&last| last != b'\n') { "\n" } else { "" };
        let line = format!("{opening}{}\n", serde_json::to_string(&run).expect("it holds only strings and numbers"));
        file.write_all(line.as_bytes()).and_then(|()| file.sync_all()).map_err(failed)?;
        Ok(run)
    }

    fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        let (mut history, (text, ..)) = (Self::default(), encoding_rs::UTF_8.decode(bytes));
        for (index, line) in text.lines().map(str::trim).enumerate().filter(|(_, line)| !line.is_empty()) {
            match parse_versioned(line, path, FORMAT) {
                Err(Error::Damaged { .. }) if is_unfinished(line) => history.unfinished.push(index + 1),
                Err(Error::Damaged { source, .. }) => {
                    return Err(Error::DamagedHistory { path: path.into(), line: index + 1, source });
                }
                run => history.runs.push(run?),
            }
        }
        Ok(history)
    }
}

/// Whether it is the start of one of our lines. A crash may leave zeros for the rest.
fn is_unfinished(line: &str) -> bool {
    let line = line.trim_end_matches('\0');
    // A number that ends in its sign, point or `e` is an error of another kind, until it has one more digit.
    let ends_early = |text: &str| serde_json::from_str::<IgnoredAny>(text).is_err_and(|error| error.is_eof());
    OPENING.starts_with(line) || line.starts_with(OPENING) && (ends_early(line) || ends_early(&format!("{line}0")))
}
