//! Asks git and cargo about a project.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use ulplab_reports::printable;

use crate::error::{Error, Result};

/// So many lines of a failed program's messages are passed on.
const LAST_LINES: usize = 25;

/// What a program printed. If it fails, the error says that it could not do `action`, and why.
pub fn output(command: &mut Command, action: &str) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| format!("{program}: {error}")).map_err(Error::cannot(action))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).trim_end().into());
    }
    let messages: Vec<String> = String::from_utf8_lossy(&output.stderr).trim().lines().map(printable).collect();
    let last = messages[messages.len().saturating_sub(LAST_LINES)..].join("\n");
    Err(Error::cannot(action)(if last.is_empty() { format!("{program}: {}", output.status) } else { last }))
}

pub fn program(name: &str, folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(name);
    command.current_dir(folder).args(arguments);
    command
}

/// The compiler that cargo would use here.
pub fn toolchain(folder: &Path) -> Result<String> {
    output(&mut program("rustc", folder, &["--version"]), "ask for the toolchain")
}

/// The hash of a commit.
pub fn commit(folder: &Path, revision: &str) -> Result<String> {
    let mut git =
        program("git", folder, &["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]);
    output(&mut git, &format!("find the commit {revision:?} (a shallow clone may lack it)"))
}

/// The top of the working tree.
pub fn root(folder: &Path) -> Result<PathBuf> {
    output(&mut program("git", folder, &["rev-parse", "--show-toplevel"]), "find a git repository").map(PathBuf::from)
}

/// What `cargo metadata` says of a workspace.
#[derive(Deserialize)]
pub struct Workspace {
    pub target_directory: PathBuf,
    pub workspace_root: PathBuf,
    metadata: serde_json::Value,
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    metadata: serde_json::Value,
    targets: Vec<Target>,
}

/// A library, binary or benchmark of a package.
#[derive(Default, Deserialize)]
pub struct Target {
    pub name: String,
    pub kind: Vec<String>,
    #[serde(default, rename = "required-features")]
    required_features: Vec<String>,
}

impl Workspace {
    pub fn at(folder: &Path) -> Result<Self> {
        let action = "read the cargo project";
        let text = output(&mut program("cargo", folder, &["metadata", "--no-deps", "--format-version=1"]), action)?;
        serde_json::from_str(&text).map_err(Error::cannot(action))
    }

    /// The names of the benchmark targets that are built only with some feature.
    pub fn benchmarks_with_features(&self) -> Vec<String> {
        let targets = self.packages.iter().flat_map(|package| &package.targets);
        let optional = targets.filter(|target| target.kind == ["bench"] && !target.required_features.is_empty());
        optional.map(|target| target.name.clone()).collect()
    }

    /// `speed-gate` under `[workspace.metadata.ulplab]` or `[package.metadata.ulplab]`.
    pub fn gate_filter(&self) -> Option<&str> {
        let mut tables = [&self.metadata].into_iter().chain(self.packages.iter().map(|package| &package.metadata));
        tables.find_map(|metadata| metadata["ulplab"]["speed-gate"].as_str())
    }
}

pub fn make_empty(folder: &Path) -> Result<()> {
    let removed = std::fs::remove_dir_all(folder)
        .or_else(|error| if error.kind() == std::io::ErrorKind::NotFound { Ok(()) } else { Err(error) });
    removed.and_then(|()| std::fs::create_dir_all(folder)).map_err(Error::cannot(format!("write {}", folder.display())))
}
