//! The unit tests of the modules that have some. The library's own harness would compile every kernel a second time.
//!
//! To test another module, list it here with the layers that it imports. A test below fails until then.
#![allow(dead_code, unused_imports, unused_macros, reason = "the rest of the library is not here to use them")]

#[path = "../src/engine/gpu/division.rs"]
mod division;
#[path = "../src/dtype/mod.rs"]
mod dtype;
#[path = "../src/lanes/mod.rs"]
mod lanes;
#[path = "../src/math/mod.rs"]
mod math;

use std::fs;
use std::path::{Path, PathBuf};

fn files_with_tests(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| files_with_tests(&entry.unwrap().path())).collect();
    }
    let text = fs::read_to_string(path).unwrap_or_default();
    if text.contains("#[test]") || text.contains("cfg(test)") { vec![path.into()] } else { Vec::new() }
}

#[test]
fn every_unit_test_of_the_library_is_run_here() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let modules: Vec<PathBuf> = include_str!("units.rs")
        .lines()
        .filter_map(|line| line.strip_prefix("#[path = \"../")?.strip_suffix("\"]"))
        .map(|path| root.join(path.trim_end_matches("/mod.rs")))
        .collect();
    let (run, not_run): (Vec<_>, Vec<_>) =
        files_with_tests(&root.join("src")).into_iter().partition(|file| modules.iter().any(|m| file.starts_with(m)));
    assert!(!run.is_empty(), "the search finds no tests at all");
    assert!(not_run.is_empty(), "the tests in {not_run:?} are never run; list their modules in tests/units.rs");
}
