//! The files of a revision, with those of its submodules, and copies of them away from the working tree.

use std::fs;
use std::path::{Path, PathBuf};

use super::project::{self, make_empty, output, program};
use crate::error::{Error, Result};

/// The mode by which git marks a submodule in a tree.
const SUBMODULE: &str = "160000 commit ";

/// A repository's own files, and then those of each submodule.
#[derive(Debug)]
pub struct Snapshot(Vec<Part>);

#[derive(Debug, PartialEq)]
struct Part {
    /// From the top of the working tree.
    path: PathBuf,
    /// None for a submodule that was never cloned.
    repository: Option<PathBuf>,
    /// A git tree, or for such a submodule its commit.
    hash: String,
}

/// Runs git on `files` with an index of our own, so that the user's stays as it is.
fn git(repository: &Path, files: &Path, index: &Path, arguments: &[&str]) -> Result<String> {
    // The scratch folder is locked, so a lock of git's can only be left from a run that was killed.
    let _ = fs::remove_file(index.with_extension("lock"));
    let settings = ["core.sparseCheckout=false", "core.fsmonitor=false", "submodule.recurse=false"];
    let mut git = program("git", files, &settings.map(|setting| ["-c", setting]).concat());
    git.arg("--git-dir").arg(repository).args(["--work-tree", "."]).args(arguments);
    output(git.env("GIT_INDEX_FILE", index), "copy a revision")
}

fn repository_of(folder: &Path) -> Result<PathBuf> {
    output(&mut program("git", folder, &["rev-parse", "--absolute-git-dir"]), "find a git repository")
        .map(PathBuf::from)
}

struct Taker<'a> {
    root: &'a Path,
    scratch: &'a Path,
    parts: Vec<Part>,
}

impl Taker<'_> {
    /// Adds a repository at a commit, or else its working tree as it is, and then its submodules.
    fn add(&mut self, path: PathBuf, repository: PathBuf, commit: Option<&str>) -> Result<()> {
        let (folder, index) = (self.root.join(&path), self.scratch.join("snapshot"));
        let files = if commit.is_some() { self.scratch } else { &folder };
        let git = |arguments: &[&str]| git(&repository, files, &index, arguments);
        git(&["read-tree", commit.unwrap_or("HEAD")]).map_err(|error| match commit {
            Some(commit) if !self.parts.is_empty() => {
                Error::cannot(format!("copy the submodule {}", path.display()))(format!("fetch its commit {commit}"))
            }
            _ => error,
        })?;
        if commit.is_none() {
            let own = self.scratch.strip_prefix(&folder).ok().map(|own| format!(":(exclude,literal){}", own.display()));
            let is_ignored = output(program("git", &folder, &["check-ignore"]).arg(self.scratch), "").is_ok();
            git(&[&["add", "--all", "--", "."], own.as_deref().filter(|_| !is_ignored).as_slice()].concat())?;
        }
        let hash = git(&["write-tree"])?;
        let entries = git(&["ls-tree", "-r", "-z", "--full-tree", &hash])?;
        self.parts.push(Part { path: path.clone(), repository: Some(repository.clone()), hash });
        for (pinned, name) in entries.split('\0').filter_map(|entry| entry.strip_prefix(SUBMODULE)?.split_once('\t')) {
            // git keeps the repository of a submodule that has left the working tree.
            let (inner, kept) = (folder.join(name), repository.join("modules").join(name));
            if inner.join(".git").exists() {
                self.add(path.join(name), repository_of(&inner)?, commit.and(Some(pinned)))?;
            } else if kept.is_dir() {
                self.add(path.join(name), kept, Some(pinned))?;
            } else {
                self.parts.push(Part { path: path.join(name), repository: None, hash: pinned.into() });
            }
        }
        Ok(())
    }
}

impl Snapshot {
    /// Of a revision, or of the working tree under `root` as it is, without ignored files.
    pub fn take(root: &Path, scratch: &Path, revision: Option<&str>) -> Result<Self> {
        let commit = revision.map(|revision| project::commit(root, revision)).transpose()?;
        let mut taker = Taker { root, scratch, parts: Vec::new() };
        taker.add(PathBuf::new(), repository_of(root)?, commit.as_deref())?;
        Ok(Self(taker.parts))
    }

    /// Refuses two snapshots that differ in a submodule whose files are not at hand.
    pub fn check_comparable(&self, other: &Self) -> Result<()> {
        let is_alone = |part: &&Part| !(self.0.contains(part) && other.0.contains(part));
        match self.0.iter().chain(&other.0).filter(is_alone).find(|part| part.repository.is_none()) {
            Some(part) => Err(Error::cannot(format!("copy the submodule {}", part.path.display()))(
                "it differs between the revisions, and is not cloned; run git submodule update --init --recursive",
            )),
            None => Ok(()),
        }
    }

    /// Rewrites only the files that differ from the last snapshot in that folder.
    pub fn check_out(&self, folder: &Path) -> Result<()> {
        let indices = folder.with_extension("indices");
        let (listing, paths) = (indices.join("paths"), self.0.iter().map(|part| (&part.path, &part.repository)));
        let paths = format!("{:?}", paths.collect::<Vec<_>>());
        let failed = || Error::cannot(format!("write {}", folder.display()));
        if !folder.is_dir() || fs::read_to_string(&listing).ok().as_ref() != Some(&paths) {
            make_empty(&indices).and_then(|()| make_empty(folder))?;
            fs::write(listing, paths).map_err(failed())?;
        }
        for (number, Part { path, repository, hash }) in self.0.iter().enumerate() {
            let Some(repository) = repository else { continue };
            fs::create_dir_all(folder.join(path)).map_err(failed())?;
            let index = indices.join(number.to_string());
            git(repository, &folder.join(path), &index, &["read-tree", "--reset", "-u", hash])?;
        }
        Ok(())
    }
}
