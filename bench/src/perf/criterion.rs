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

use super::project::output;
use crate::{Error, Result};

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

/// The last result of every benchmark under `home`.
pub fn estimates(home: &Path) -> Result<Vec<Estimate>> {
    #[derive(Deserialize)]
    struct Description {
        full_id: String,
    }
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
        let Description { full_id } = read(&folder.join("benchmark.json"))?;
        let Estimates { median } = read(&folder.join("estimates.json"))?;
        // A history keeps it for good, and it has no logarithm.
        if median.point_estimate <= 0.0 {
            let reason = format!("its median, {} ns, is not positive", median.point_estimate);
            return Err(Error::cannot(format!("record {full_id:?}"))(reason));
        }
        let Interval { lower_bound, upper_bound } = median.confidence_interval;
        Ok(Estimate { id: full_id, ns: median.point_estimate, interval: [lower_bound, upper_bound] })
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
}

impl Executable {
    fn command(&self, home: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command
            .arg("--bench")
            .current_dir(&self.folder)
            .env("CRITERION_HOME", home)
            .env("CARGO_MANIFEST_DIR", &self.folder);
        command
    }

    /// The ids that match criterion's regular expression.
    pub fn list(&self, filter: Option<&str>, home: &Path) -> Result<Vec<String>> {
        let text = output(
            self.command(home).args(["--list", "--"]).args(filter),
            &format!("list the benchmarks of {}", self.name),
        )?;
        Ok(text.lines().filter_map(|line| line.strip_suffix(": benchmark")).map(String::from).collect())
    }

    /// The time of one iteration, from a process of its own that measures for about `length`. It empties `home`.
    pub fn slice(&self, id: &str, length: Duration, home: &Path) -> Result<f64> {
        #[derive(Deserialize)]
        struct Sample {
            iters: Vec<f64>,
            times: Vec<f64>,
        }
        let action = format!("run the benchmark {id:?}");
        let [warm_up, measurement] = [length / 4, length].map(|time| time.as_secs_f64().to_string());
        let mut command = self.command(home);
        command.args(["--warm-up-time", &warm_up, "--measurement-time", &measurement]);
        command.args(["--sample-size=10", "--nresamples=2", "--noplot", "--exact", "--", id]);
        super::project::make_empty(home)?;
        output(&mut command, &action)?;
        let folder = last_runs(home)?
            .pop()
            .ok_or("criterion saved no result in $CRITERION_HOME")
            .map_err(Error::cannot(&action))?;
        let Sample { iters, times } = read(&folder.join("sample.json"))?;
        Ok(median(times.iter().zip(&iters).map(|(time, iterations)| time / iterations)))
    }
}
