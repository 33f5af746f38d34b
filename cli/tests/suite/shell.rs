//! Runs the program in an empty folder.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub struct Shell {
    folder: TempDir,
    variables: Vec<(&'static str, OsString)>,
    preparation: Option<&'static str>,
}

impl Shell {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), variables: Vec::new(), preparation: None }
    }

    pub fn export(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.variables.push((name, value.into()));
    }

    /// Has a shell run this before each later command, which inherits its limits.
    pub fn prepare(&mut self, script: &'static str) {
        self.preparation = Some(script);
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn command(&self, line: &str) -> Command {
        let program = env!("CARGO_BIN_EXE_ulplab");
        let mut command = Command::new(if self.preparation.is_some() { "sh" } else { program });
        if let Some(script) = self.preparation {
            command.args(["-c", &format!(r#"{script}; exec "$0" "$@""#), program]);
        }
        command.args(shlex::split(line).unwrap()).current_dir(&self.folder).envs(self.variables.clone());
        command
    }

    pub fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// The output of a command that must exit with `status`, and say nothing on stderr.
    #[track_caller]
    pub fn stdout(&self, line: &str, status: i32) -> String {
        let output = self.run(line);
        assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(status), ""), "{line}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.stdout(&format!("{line} --json"), 0)).unwrap()
    }

    /// The command must exit with 2, and name this cause.
    #[track_caller]
    pub fn refuses(&self, line: &str, cause: &str) {
        let output = self.run(line);
        let message = String::from_utf8_lossy(&output.stderr);
        let is_refused = output.status.code() == Some(2) && output.stdout.is_empty();
        assert!(is_refused && message.contains(cause), "{line}: {message}");
    }

    pub fn text_of(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Builds a shared library with `compiler`, which may hold flags.
    pub fn compile(&self, compiler: &str, source: &str, library: &str) {
        let words = shlex::split(compiler).unwrap();
        let mut command = Command::new(&words[0]);
        command.args(["-shared", "-fPIC", source, "-o", library]).args(&words[1..]).current_dir(&self.folder);
        assert!(command.status().unwrap().success());
    }
}
