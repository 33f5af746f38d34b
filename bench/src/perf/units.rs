//! What a benchmark's figures count. A project may have criterion measure anything, and its JSON does not say what.

use std::fs;
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

/// The units in which criterion shows a time.
const TIMES: [&str; 6] = ["ps", "ns", "µs", "us", "ms", "s"];

/// What criterion has left to tell of a benchmark's unit.
#[derive(Debug, PartialEq)]
pub enum Evidence {
    /// The unit of the figures as they are stored.
    Unit(String),
    /// It was shown as something other than a time, perhaps scaled.
    NoTime,
    None,
}

/// The word after the first number.
fn unit_in(text: &str) -> Option<&str> {
    text.split_whitespace().nth(1).map(|word| word.trim_end_matches(']'))
}

/// `run` is the folder of its last run. The CSV file and the page are both optional features.
pub fn of_run(run: &Path) -> Evidence {
    let from_csv = fs::read_to_string(run.join("raw.csv")).ok().and_then(|text| {
        let (header, row) = text.split_once('\n')?;
        // From the right, since a benchmark's name may hold commas.
        let place = header.trim().rsplit(',').position(|name| name == "unit")?;
        Some(row.lines().next()?.rsplit(',').nth(place)?.to_owned())
    });
    let page = fs::read_to_string(run.with_file_name("report").join("index.html")).unwrap_or_default();
    let median = page.split_once("<td>Median</td>").and_then(|(_, rest)| rest.split_once('>')?.1.split_once('<'));
    match (from_csv, median.map(|(shown, _)| unit_in(shown))) {
        (Some(unit), _) => Evidence::Unit(unit),
        (_, Some(Some(shown))) if TIMES.contains(&shown) => Evidence::Unit("ns".into()),
        (_, Some(_)) => Evidence::NoTime,
        _ => Evidence::None,
    }
}

/// Whether a benchmark printed its result as something other than a time.
pub fn is_no_time(printed: &str) -> bool {
    let shown = printed.split_once("time:").and_then(|(_, rest)| unit_in(rest));
    shown.is_some_and(|shown| !TIMES.contains(&shown))
}

/// Whether any source under this folder gives criterion a measurement of its own.
pub fn has_own_measurement(folder: &Path) -> bool {
    // Cargo tags its build folders.
    let is_source = |entry: &DirEntry| entry.file_name() != ".git" && !entry.path().join("CACHEDIR.TAG").exists();
    // In two parts, so that this file does not match.
    let call = format!(".{}(", "with_measurement");
    let mut files = WalkDir::new(folder).into_iter().filter_entry(is_source).flatten().map(DirEntry::into_path);
    files.any(|path| {
        path.extension().is_some_and(|ending| ending == "rs")
            && fs::read_to_string(path).is_ok_and(|text| text.contains(&call))
    })
}
