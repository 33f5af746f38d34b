//! Reads criterion's files, and runs its benchmarks one at a time.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ulplab_reports::history::Estimate;
use ulplab_reports::median;
use walkdir::WalkDir;

use super::project::{make_empty, output};
use super::units::{self, Evidence};
use crate::error::{Error, Result};

/// criterion lists only so many bytes of an id.
const LISTED_BYTES: usize = 100;

/// Each folder in which criterion has left the last run of a benchmark.
fn last_runs(home: &Path) -> Result<Vec<PathBuf>> {
    let entries: Vec<_> = WalkDir::new(home)
        .sort_by_file_name()
        .into_iter()
        .collect::<walkdir::Result<_>>()
        .map_err(Error::cannot("read criterion's results"))?;
    let descriptions = entries.iter().map(|entry| entry.path()).filter(|path| path.ends_with("new/benchmark.json"));
    Ok(descriptions.filter_map(Path::parent).map(PathBuf::from).collect())
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let action = format!("read {}", path.display());
    serde_json::from_slice(&fs::read(path).map_err(Error::cannot(&action))?).map_err(Error::cannot(&action))
}

fn id_of(run: &Path) -> Result<String> {
    #[derive(Deserialize)]
    struct Description {
        full_id: String,
    }
    read(&run.join("benchmark.json")).map(|Description { full_id }| full_id)
}

/// The last result of every benchmark under `home`, and what tells of its unit.
pub fn estimates(home: &Path) -> Result<Vec<(Estimate, Evidence)>> {
    #[derive(Deserialize)]
    struct Estimates {
        median: Statistic,
    }
    #[derive(Deserialize)]
    struct Statistic {
        point_estimate: f64,
        confidence_interval: Interval,
    }
    #[derive(Deserialize)]
    struct Interval {
        lower_bound: f64,
        upper_bound: f64,
    }
    let estimate = |folder: &PathBuf| {
        let Estimates { median } = read(&folder.join("estimates.json"))?;
        let Interval { lower_bound, upper_bound } = median.confidence_interval;
        let (id, interval) = (id_of(folder)?, [lower_bound, upper_bound]);
        Ok((Estimate { id, ns: median.point_estimate, interval, unit: None }, units::of_run(folder)))
    };
    if home.is_dir() { last_runs(home)?.iter().map(estimate).collect() } else { Ok(Vec::new()) }
}

/// A built benchmark target.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Executable {
    /// The package's folder within the repository, and the target's name.
    pub name: String,
    pub program: PathBuf,
    /// Where cargo would run it.
    pub folder: PathBuf,
    /// The name and the path of each binary that was built with it.
    pub binaries: Vec<(String, PathBuf)>,
}

impl Executable {
    fn command(&self, home: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command
            .arg("--bench")
            .current_dir(&self.folder)
            .env("CRITERION_HOME", home)
            .env("CARGO_MANIFEST_DIR", &self.folder)
            .envs(self.binaries.iter().map(|(name, path)| (format!("CARGO_BIN_EXE_{name}"), path)));
        command
    }

    /// Measures the benchmarks that `choice` names, each for about `length`, and gives what was printed. It empties `home`.
    fn measure(&self, choice: &[&str], length: Duration, home: &Path, action: &str) -> Result<String> {
        let [warm_up, measurement] = [length / 4, length].map(|time| time.as_secs_f64().to_string());
        let mut command = self.command(home);
        command.args(["--warm-up-time", &warm_up, "--measurement-time", &measurement]);
        command.args(["--sample-size=10", "--nresamples=2", "--noplot", "--color=never"]).args(choice);
        make_empty(home)?;
        output(&mut command, action)
    }

    /// The ids that match criterion's regular expression.
    pub fn list(&self, filter: Option<&str>, home: &Path) -> Result<Vec<String>> {
        let (action, choice) = (format!("list the benchmarks of {}", self.name), [&["--"], filter.as_slice()].concat());
        let text = output(self.command(home).arg("--list").args(&choice), &action)?;
        let ids: Vec<String> =
            text.lines().filter_map(|line| line.strip_suffix(": benchmark")).map(String::from).collect();
        // The cut may fall up to three bytes early, and dots follow it.
        if ids.iter().all(|id| id.len() < LISTED_BYTES) {
            return Ok(ids);
        }
        // Only a run writes an id whole.
        self.measure(&choice, Duration::from_millis(1), home, &action)?;
        last_runs(home)?.iter().map(|run| id_of(run)).collect()
    }

    /// The time of one iteration, from a process of its own that measures for about `length`, and whether that is
    /// no time at all. It empties `home`.
    pub fn slice(&self, id: &str, length: Duration, home: &Path) -> Result<(f64, bool)> {
        #[derive(Deserialize)]
        struct Sample {
            iters: Vec<f64>,
            times: Vec<f64>,
        }
        let action = format!("run the benchmark {id:?}");
        let printed = self.measure(&["--exact", "--", id], length, home, &action)?;
        let folder = last_runs(home)?
            .pop()
            .ok_or("criterion saved no result in $CRITERION_HOME")
            .map_err(Error::cannot(&action))?;
        let Sample { iters, times } = read(&folder.join("sample.json"))?;
        Ok((median(times.iter().zip(&iters).map(|(time, iterations)| time / iterations)), units::is_no_time(&printed)))
    }
}
