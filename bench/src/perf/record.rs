//! Adds criterion's latest results to a history.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use ulplab_kernels::Isa;
use ulplab_reports::Environment;
use ulplab_reports::history::{Estimate, FORMAT, History, Machine, Run};

use super::criterion;
use super::project::{self, Workspace, output, program};
use super::units::{self, Evidence};
use crate::error::{Error, Result};

/// What to record. Whatever is left out is asked of cargo, git and rustc.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Recording {
    /// Criterion's folder. By default it is where criterion itself would put it.
    pub criterion: Option<PathBuf>,
    /// A revision, or any label. By default it is the one checked out.
    pub commit: Option<String>,
    /// Tells this machine from others with the same processor.
    pub machine: String,
    /// Whether to take results that the history already has. Criterion keeps those of benchmarks that were not run again.
    pub again: bool,
    /// Only the benchmarks whose id contains this.
    pub only: String,
    /// What the figures count, where criterion's files do not say.
    pub unit: Option<String>,
}

impl Recording {
    /// Appends a run of the project in `folder` to the file `history`, and returns it.
    pub fn append(&self, folder: &Path, history: &Path) -> Result<Run> {
        let named = |variable| std::env::var_os(variable).map(PathBuf::from);
        let home = match self.criterion.clone().or_else(|| named("CRITERION_HOME")) {
            Some(home) => home,
            None => Workspace::at(folder)
                .map_or_else(|_| folder.join("target"), |cargo| cargo.target_directory)
                .join("criterion"),
        };
        let mut benchmarks = self.estimates(folder, &home)?;
        if benchmarks.is_empty() {
            return Err(Error::NoEstimates(home));
        }
        let environment = Environment { isa: Isa::best().to_string(), ..Environment::detect() };
        let (machine, toolchain) = (Machine::new(&self.machine, &environment), project::toolchain(folder)?);
        let (commit, commit_time) = self.commit(folder, history)?;
        History::append(history, |earlier| {
            // No two measurements agree in every digit.
            let digits = |estimate: &Estimate| {
                (estimate.id.clone(), [estimate.ns, estimate.interval[0], estimate.interval[1]].map(f64::to_bits))
            };
            let known: HashSet<_> = earlier.runs.iter().flat_map(|run| &run.benchmarks).map(digits).collect();
            benchmarks.retain(|estimate| self.again || !known.contains(&digits(estimate)));
            if benchmarks.is_empty() {
                return Err(Error::AlreadyRecorded(home));
            }
            Ok(Run { format: FORMAT, commit, commit_time, date: environment.date, machine, toolchain, benchmarks })
        })
    }

    /// The chosen results, each with its unit.
    fn estimates(&self, folder: &Path, home: &Path) -> Result<Vec<Estimate>> {
        let may_be_other = LazyCell::new(|| {
            Workspace::at(folder).is_ok_and(|cargo| units::has_own_measurement(&cargo.workspace_root))
        });
        let with_unit = |(estimate, evidence): (Estimate, Evidence)| {
            let refuse = |reason: String| Err(Error::cannot(format!("record {:?}", estimate.id))(reason));
            let unit = match (evidence, self.unit.clone()) {
                (Evidence::Unit(unit), _) | (Evidence::None, Some(unit)) => unit,
                (Evidence::NoTime, Some(unit)) if unit != "ns" => unit,
                (Evidence::None, None) if !*may_be_other => "ns".into(),
                (Evidence::None, None) => {
                    return refuse("the project has a measurement of its own, so this may be no time; name its unit, as in --unit cycles or --unit ns, with --only if the benchmarks differ".into());
                }
                _ => return refuse("it is no time; name its unit, as in --unit cycles".into()),
            };
            // A history keeps it for good, and it has no logarithm.
            if estimate.ns <= 0.0 {
                return refuse(format!("its median, {} {unit}, is not positive", estimate.ns));
            }
            Ok(Estimate { unit: (unit != "ns").then_some(unit), ..estimate })
        };
        let chosen = criterion::estimates(home)?.into_iter().filter(|(estimate, _)| estimate.id.contains(&self.only));
        chosen.map(with_unit).collect()
    }

    /// Its name and its time. A label that is no revision has the time of recording.
    fn commit(&self, folder: &Path, history: &Path) -> Result<(String, i64)> {
        let hash = match &self.commit {
            Some(label) => match project::commit(folder, label) {
                Ok(hash) => hash,
                Err(_) => return Ok((label.clone(), UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs() as i64))),
            },
            None => {
                output(&mut program("git", folder, &["rev-parse", "HEAD"]), "tell the commit; name it with --commit")?
            }
        };
        let action = "ask git about the commit";
        let git = |arguments: &[&str]| output(&mut program("git", folder, arguments), action);
        let time = git(&["show", "--no-patch", "--no-show-signature", "--format=%ct", &hash])?
            .parse()
            .map_err(Error::cannot(action))?;
        let (root, history) = (project::root(folder)?, fs::canonicalize(history).ok());
        let changed = git(&["diff-index", "--numstat", "--no-renames", "-z", "HEAD"])?;
        let mut changed = changed.split('\0').filter_map(|line| line.splitn(3, '\t').nth(2));
        let is_dirty = self.commit.is_none() && changed.any(|path| Some(root.join(path)) != history);
        Ok((if is_dirty { hash + "-dirty" } else { hash }, time))
    }
}
