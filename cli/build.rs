//! Records the commit and the compiler, which every results file names.

use std::process::Command;

fn output(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().into())
}

fn main() {
    let git = |arguments: &[&str]| output("git", arguments);
    let mut commit = None;
    // A packaged crate may be built inside someone else's repository.
    if git(&["rev-parse", "--show-prefix"]).as_deref() == Some("cli/") {
        commit = git(&["describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]);
        let sources =
            ["../kernels/src", "../accuracy/src", "../bench/src", "../reports/src", "../reports/templates", "src"]
                .map(String::from);
        for path in git(&["rev-parse", "--git-path", "logs/HEAD"]).into_iter().chain(sources) {
            println!("cargo::rerun-if-changed={path}");
        }
    }
    let rustc = std::env::var("RUSTC").ok().and_then(|rustc| output(&rustc, &["--version"]));
    println!("cargo::rustc-env=ULPLAB_COMMIT={}", commit.unwrap_or_default());
    println!("cargo::rustc-env=ULPLAB_RUSTC={}", rustc.unwrap_or_default());
}
