//! Builds the benchmarks of any revision, away from the working tree.
//!
//! Every revision is built in the same two folders, `source` and `target`, so that equal code gives equal programs and
//! only what differs is built again. Those paths end up in the programs, as through `CARGO_MANIFEST_DIR` and
//! `CARGO_BIN_EXE_…`. So while a revision runs, the two names are links to its own copies.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::criterion::Executable;
use super::project::{self, Workspace, make_empty, output, program};
use super::snapshot::Snapshot;
use crate::error::{Error, Result};

/// So many of the latest builds are kept for later comparisons.
const BUILDS_KEPT: usize = 4;
/// Written last, so that a build without it is known to be unfinished.
const MANIFEST: &str = "build.json";
/// Both the scratch folder and each build have these.
const FOLDERS: [&str; 2] = ["source", "target"];

pub struct Builder {
    /// The top of the user's working tree.
    root: PathBuf,
    /// From there to where cargo is run.
    prefix: PathBuf,
    scratch: PathBuf,
    /// Held while the scratch folder is in use.
    _lock: File,
}

/// One revision's benchmarks, with all the files that they may open.
#[derive(Serialize, Deserialize)]
pub struct Build {
    pub executables: Vec<Executable>,
    /// The benchmark targets that need a feature which was not chosen.
    pub left_out: Vec<String>,
    folder: PathBuf,
}

/// What cargo says of a target that it built, or of a build script that it ran.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    package_id: String,
    manifest_path: PathBuf,
    target: project::Target,
    executable: Option<PathBuf>,
    filenames: Vec<PathBuf>,
    out_dir: Option<PathBuf>,
}

impl Message {
    fn has_kind(&self, kinds: &[&str]) -> bool {
        self.target.kind.iter().any(|kind| kinds.contains(&kind.as_str()))
    }

    /// The files and folders among its outputs that a benchmark may run or open.
    fn used_at_run_time(&self) -> impl Iterator<Item = &PathBuf> {
        let libraries = self.filenames.iter().filter(|_| self.has_kind(&["cdylib", "dylib"]));
        let is_own = self.package_id.contains("path+file:");
        libraries.chain(&self.executable).chain(self.out_dir.iter().filter(move |_| is_own))
    }
}

fn short_digest(text: &str) -> String {
    format!("{:.16x}", Sha256::digest(text))
}

/// Copies a file or a folder under `from` to the same place under `to`, where that lacks it.
fn copy_within(path: &Path, from: &Path, to: &Path) -> io::Result<()> {
    for entry in WalkDir::new(path) {
        let entry = entry?;
        let Ok(copy) = entry.path().strip_prefix(from).map(|rest| to.join(rest)) else { continue };
        if entry.path().is_file() && !copy.exists() {
            copy.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}

impl Builder {
    /// Takes a folder under `cache` for the repository that holds `folder`. It waits for another that has it.
    pub fn new(folder: &Path, cache: &Path) -> Result<Self> {
        let root = project::root(folder)?;
        let prefix =
            output(&mut program("git", folder, &["rev-parse", "--show-prefix"]), "find a git repository")?.into();
        let scratch = cache.join(short_digest(&root.to_string_lossy()));
        let locked = fs::create_dir_all(scratch.join("builds")).and_then(|()| {
            let lock = File::create(scratch.join("lock"))?;
            lock.lock().and_then(|()| Ok((scratch.canonicalize()?, lock)))
        });
        let (scratch, _lock) = locked.map_err(Error::cannot(format!("write {}", scratch.display())))?;
        Ok(Self { root, prefix, scratch, _lock })
    }

    /// A place for criterion's files.
    pub fn criterion_home(&self) -> PathBuf {
        self.scratch.join("criterion")
    }

    /// The files of a revision, or of the working tree as it is.
    pub fn snapshot(&self, revision: Option<&str>) -> Result<Snapshot> {
        Snapshot::take(&self.root, &self.scratch, revision)
    }

    /// Has the paths that are compiled into the programs lead to this build, or with none to where cargo works.
    pub fn switch_to(&self, build: Option<&Build>) -> Result<()> {
        let switch = |name: &str| {
            let (path, parked) = (self.scratch.join(name), self.scratch.join(format!("parked-{name}")));
            match path.symlink_metadata() {
                Ok(found) if found.is_symlink() => fs::remove_file(&path)?,
                Ok(_) if build.is_some() => fs::rename(&path, &parked)?,
                _ => {}
            }
            match build {
                Some(build) => std::os::unix::fs::symlink(build.folder.join(name), path),
                None if parked.exists() => fs::rename(parked, path),
                None => Ok(()),
            }
        };
        FOLDERS.into_iter().try_for_each(switch).map_err(Error::cannot(format!("write {}", self.scratch.display())))
    }

    /// The benchmarks of a snapshot. `name` is its revision, for messages.
    pub fn build(&self, snapshot: &Snapshot, name: &str, cargo_arguments: &[String]) -> Result<Build> {
        let is_for_cargo =
            |name: &str| ["CARGO_", "RUST", "CC", "CXX", "CFLAGS"].iter().any(|start| name.starts_with(start));
        let settings: BTreeMap<_, _> =
            std::env::vars_os().filter(|(name, _)| is_for_cargo(&name.to_string_lossy())).collect();
        let key = (snapshot, &self.scratch, &self.prefix, project::toolchain(&self.root)?, cargo_arguments, settings);
        let kept = self.scratch.join("builds").join(short_digest(&format!("{key:?}")));
        let earlier = fs::read(kept.join(MANIFEST)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let build = match earlier {
            Some(build) => build,
            None => {
                self.switch_to(None).and_then(|()| make_empty(&kept))?;
                [&self.scratch, &kept].into_iter().try_for_each(|place| snapshot.check_out(&place.join("source")))?;
                self.compile(&kept, name, cargo_arguments)?
            }
        };
        let manifest = serde_json::to_vec(&build).map_err(Error::cannot("keep a build"))?;
        fs::write(kept.join(MANIFEST), manifest).map_err(Error::cannot("keep a build"))?;
        self.discard_old_builds();
        Ok(build)
    }

    fn compile(&self, kept: &Path, name: &str, arguments: &[String]) -> Result<Build> {
        let action = format!("build the benchmarks of {name}");
        let [source, target] = FOLDERS.map(|name| self.scratch.join(name));
        let folder = source.join(&self.prefix);
        if !folder.is_dir() {
            return Err(Error::cannot(action)(format!("it has no folder {}", self.prefix.display())));
        }
        let mut cargo =
            program("cargo", &folder, &["bench", "--no-run", "--quiet", "--message-format=json-render-diagnostics"]);
        let mut optional = Vec::new();
        if !arguments.iter().any(|argument| argument.starts_with("--bench")) {
            optional = Workspace::at(&folder).map_or(Vec::new(), |workspace| workspace.benchmarks_with_features());
            // The second builds no test harness, but refuses a target that lacks its features.
            cargo.arg(if optional.is_empty() { "--bench=*" } else { "--benches" });
        }
        cargo.args(arguments).env("CARGO_TARGET_DIR", &target).env("CARGO_BUILD_BUILD_DIR", &target);
        let messages: Vec<Message> =
            output(&mut cargo, &action)?.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        // A build script may have written among the sources.
        let mut used = messages.iter().flat_map(Message::used_at_run_time).chain([&source]);
        used.try_for_each(|path| copy_within(path, &self.scratch, kept))
            .and_then(|()| fs::create_dir_all(kept.join("target/tmp")))
            .map_err(Error::cannot(&action))?;

        let built = |kind| messages.iter().filter(move |message| message.has_kind(&[kind]));
        let binary = |message: &Message| {
            // A binary is also built as a test harness, among the dependencies.
            let path = message.executable.clone().filter(|path| path.ends_with(&message.target.name))?;
            Some((message.target.name.clone(), path))
        };
        let executable = |message: &Message| {
            let package = message.manifest_path.parent()?.strip_prefix(&source).unwrap_or(&self.prefix);
            Some(Executable {
                name: package.join(&message.target.name).display().to_string(),
                program: message.executable.clone()?,
                folder: source.join(package),
                binaries: built("bin").filter_map(binary).collect(),
            })
        };
        optional.retain(|name| built("bench").all(|message| message.target.name != *name));
        Ok(Build {
            executables: built("bench").filter_map(executable).collect(),
            left_out: optional,
            folder: kept.into(),
        })
    }

    /// What cannot be removed costs only room.
    fn discard_old_builds(&self) {
        let mut builds: Vec<PathBuf> = fs::read_dir(self.scratch.join("builds"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect();
        builds.sort_by_cached_key(|build| fs::metadata(build.join(MANIFEST)).and_then(|file| file.modified()).ok());
        builds.iter().rev().skip(BUILDS_KEPT).for_each(|build| drop(fs::remove_dir_all(build)));
    }
}
