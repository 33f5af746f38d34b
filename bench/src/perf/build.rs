//! Builds the benchmarks of any revision, away from the working tree.
//!
//! Every revision is built in one folder, since a path ends up in the program, and only what differs is built again.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::criterion::Executable;
use super::project::{self, make_empty, output, program};
use crate::{Error, Result};

/// So many of the latest builds are kept for later comparisons.
const BUILDS_KEPT: usize = 4;
/// Written last, so that a build without it is known to be unfinished.
const MANIFEST: &str = "executables.json";

pub struct Builder {
    /// The top of the user's working tree.
    root: PathBuf,
    /// From there to where cargo is run.
    prefix: PathBuf,
    scratch: PathBuf,
    /// Held while the scratch folder is in use.
    _lock: File,
}

#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    target: Target,
    executable: PathBuf,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
}

fn short_digest(text: &str) -> String {
    format!("{:.16x}", Sha256::digest(text))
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

    /// Runs git on `tree` with an index of our own, so that the user's stays as it is.
    fn git(&self, tree: &Path, index: &Path, arguments: &[&str]) -> Result<String> {
        // With the lock held, one of git's can only be left from a run that was killed.
        let _ = fs::remove_file(index.with_extension("lock"));
        let mut git = program(
            "git",
            &self.root,
            &["-c", "core.sparseCheckout=false", "-c", "core.fsmonitor=false", "--work-tree"],
        );
        output(git.arg(tree).args(arguments).env("GIT_INDEX_FILE", index), "copy a revision")
    }

    /// The git tree of a revision, or of the working tree as it is, without ignored files.
    pub fn tree(&self, revision: Option<&str>) -> Result<String> {
        let index = self.scratch.join("snapshot");
        self.git(&self.root, &index, &["read-tree", &project::commit(&self.root, revision.unwrap_or("HEAD"))?])?;
        if revision.is_none() {
            let own =
                self.scratch.strip_prefix(&self.root).ok().map(|own| format!(":(exclude,literal){}", own.display()));
            let is_ignored = output(program("git", &self.root, &["check-ignore"]).arg(&self.scratch), "").is_ok();
            let paths = own.as_deref().filter(|_| !is_ignored);
            self.git(&self.root, &index, &[&["add", "--all", "--", "."], paths.as_slice()].concat())?;
        }
        self.git(&self.root, &index, &["write-tree"])
    }

    /// Rewrites only the files that differ from the last tree in that folder.
    fn check_out(&self, tree: &str, folder: &Path) -> Result<()> {
        let index = folder.with_file_name(format!("{}-index", folder.file_name().unwrap_or_default().display()));
        if !(folder.is_dir() && index.is_file()) {
            let _ = fs::remove_file(&index);
            make_empty(folder)?;
        }
        self.git(folder, &index, &["read-tree", "--reset", "-u", tree]).map(drop)
    }

    /// The benchmark programs of a tree. `name` is its revision, for messages.
    pub fn build(&self, tree: &str, name: &str, cargo_arguments: &[String]) -> Result<Vec<Executable>> {
        let source = self.scratch.join("source");
        let is_for_cargo =
            |name: &str| ["CARGO_", "RUST", "CC", "CXX", "CFLAGS"].iter().any(|start| name.starts_with(start));
        let settings: BTreeMap<_, _> =
            std::env::vars_os().filter(|(name, _)| is_for_cargo(&name.to_string_lossy())).collect();
        let key = (tree, &self.prefix, project::toolchain(&self.root)?, cargo_arguments, settings);
        let kept = self.scratch.join("builds").join(short_digest(&format!("{key:?}")));
        let earlier = fs::read(kept.join(MANIFEST)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let executables = earlier.map_or_else(
            || {
                make_empty(&kept)?;
                // The second copy is for benchmarks that read their revision's files.
                [&source, &kept.join("source")].into_iter().try_for_each(|folder| self.check_out(tree, folder))?;
                self.compile(&source, &kept, name, cargo_arguments)
            },
            Ok,
        )?;
        let manifest = serde_json::to_vec(&executables).map_err(Error::cannot("keep a build"))?;
        fs::write(kept.join(MANIFEST), manifest).map_err(Error::cannot("keep a build"))?;
        self.discard_old_builds();
        Ok(executables)
    }

    fn compile(&self, source: &Path, kept: &Path, name: &str, arguments: &[String]) -> Result<Vec<Executable>> {
        let action = format!("build the benchmarks of {name}");
        let folder = source.join(&self.prefix);
        if !folder.is_dir() {
            return Err(Error::cannot(action)(format!("it has no folder {}", self.prefix.display())));
        }
        let mut cargo =
            program("cargo", &folder, &["bench", "--no-run", "--quiet", "--message-format=json-render-diagnostics"]);
        if !arguments.iter().any(|argument| argument.starts_with("--bench")) {
            cargo.arg("--bench=*");
        }
        let messages = output(cargo.args(arguments).env("CARGO_TARGET_DIR", self.scratch.join("target")), &action)?;
        let artifacts = messages.lines().filter_map(|line| serde_json::from_str::<Artifact>(line).ok());
        let keep = |(index, Artifact { manifest_path, target, executable }): (usize, Artifact)| {
            let package =
                manifest_path.parent().and_then(|folder| folder.strip_prefix(source).ok()).unwrap_or(&self.prefix);
            let program = kept.join(format!("bench-{index:03}"));
            fs::copy(executable, &program).map_err(Error::cannot(&action))?;
            Ok(Executable {
                name: package.join(target.name).display().to_string(),
                program,
                folder: kept.join("source").join(package),
            })
        };
        artifacts.filter(|artifact| artifact.target.kind == ["bench"]).enumerate().map(keep).collect()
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
