//! `perf` on someone else's project. Its benchmarks report times that they are told, so no test depends on a clock.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::shell::{Shell, repository};

const MANIFEST: &str = r#"
[package]
name = "theirs"
edition = "2024"

[dev-dependencies]
criterion = { version = "0.8", default-features = false, features = ["cargo_bench_support"] }

[[bench]]
name = "theirs"
harness = false

[profile.bench]
opt-level = 0
"#;

/// The times come from a file that is compiled in, and those of `read` from one that is opened.
const BENCH: &str = r#"
fn main() {
    let mut criterion = criterion::Criterion::default().configure_from_args();
    let read = std::fs::read_to_string("read.txt").unwrap();
    for (id, ms) in include_str!("../times.txt").lines().chain(read.lines()).filter_map(|line| line.rsplit_once('=')) {
        let time = std::time::Duration::from_millis(ms.parse().unwrap());
        // The sleep keeps the counts of iterations small.
        criterion.bench_function(id, |bencher| bencher.iter_custom(|count| {
            std::thread::sleep(std::time::Duration::from_micros(100));
            time.mul_f64(count as f64)
        }));
    }
}
"#;

fn run(shell: &Shell, line: &str) -> String {
    let words = shlex::split(line).unwrap();
    let mut command = Command::new(&words[0]);
    let output = command.args(&words[1..]).current_dir(shell.path("")).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn commit(shell: &Shell) {
    run(shell, "git add --all");
    run(shell, "git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit -qm change");
}

/// Both projects use one folder in turn, so that criterion is built once.
#[test]
fn revisions_are_built_and_compared() {
    let (mut shell, cache) = (Shell::new(), tempfile::tempdir().unwrap());
    shell.export("CARGO_NET_OFFLINE", "true");
    two_revisions_are_compared_and_the_working_tree_is_left_alone(&shell, &cache);
    fs::remove_dir_all(shell.path("")).and_then(|()| fs::create_dir(shell.path(""))).unwrap();
    each_revision_runs_its_own_binaries_files_and_submodules(&shell, &cache);
}

fn two_revisions_are_compared_and_the_working_tree_is_left_alone(shell: &Shell, cache: &TempDir) {
    fs::create_dir(shell.path("benches")).unwrap();
    let write = |name, text: &str| fs::write(shell.path(name), text).unwrap();
    fs::copy(repository().join("Cargo.lock"), shell.path("Cargo.lock")).unwrap();
    write("Cargo.toml", MANIFEST);
    write("benches/theirs.rs", BENCH);
    write("times.txt", "same=100\n-a (b)/c.d=100\nfaster=100\nold=100\n");
    write("read.txt", "read=100");
    run(shell, "git init -q");
    commit(shell);
    write("times.txt", "same=103\n-a (b)/c.d=110\nfaster=80\nnew=100\n");
    write("read.txt", "read=120");
    let state = || (run(shell, "git status --porcelain --ignored"), run(shell, "git diff"), run(shell, "git reflog"));
    let (before, compare) = (state(), format!("perf compare --cache {}", cache.path().display()));

    let verdict: Value = serde_json::from_str(&shell.stdout(&format!("{compare} HEAD --json"), 1)).unwrap();
    let rows = verdict["rows"].as_array().unwrap();
    let statuses: Vec<String> =
        rows.iter().map(|row| format!("{} {}", row["status"], row["name"]).replace('"', "")).collect();
    assert_eq!(
        statuses,
        ["worse -a (b)/c.d", "worse read", "improved faster", "added new", "removed old", "unchanged same"]
    );
    assert!((rows[0]["speed"]["ratio"].as_f64().unwrap() - 1.1).abs() < 1e-6);
    assert_eq!(state(), before);

    let alone = rows[0]["alerts"][0]["command"].as_str().unwrap().replace("ulplab perf compare", &compare);
    assert!(shell.stdout(&alone, 1).ends_with("FAILS: 1 worse.\n"));
    assert!(
        shell.stdout(&format!("{compare} HEAD --filter 'same|read' --threshold 25"), 0).ends_with("2 unchanged.\n")
    );
    assert!(shell.stdout(&format!("{compare} HEAD --filter none"), 1).contains("nothing to compare"));
    shell.refuses(&format!("{compare} HEAD --filter '('"), "regular expression");
    shell.refuses(&format!("{compare} elsewhere"), "elsewhere");

    // The last slice is a real folder of criterion's.
    shell.stdout(&format!("{compare} HEAD HEAD --filter faster"), 0);
    let scratch = fs::read_dir(cache.path()).unwrap().next().unwrap().unwrap().path();
    let recorded = shell.json(&format!("perf record --criterion {}", scratch.join("criterion").display()));
    assert_eq!((&recorded["benchmarks"][0]["id"], &recorded["benchmarks"][0]["ns"]), (&json!("faster"), &json!(1e8)));
    assert_eq!(recorded["commit"], run(shell, "git rev-parse HEAD").replace('\n', "-dirty"));
    write("benches/theirs.rs", "no Rust");
    shell.refuses(&format!("{compare} HEAD"), "cannot build the benchmarks of the working tree");
}

const WHOLE_MANIFEST: &str = r#"
[[bench]]
name = "optional"
harness = false
required-features = ["extra"]

[features]
extra = []
"#;

/// Each time comes by a path that is compiled in.
const WHOLE_BENCH: &str = r#"
fn main() {
    let mut criterion = criterion::Criterion::default().configure_from_args();
    let read = |path: &str| std::fs::read_to_string(path).unwrap();
    let printed = std::process::Command::new(env!("CARGO_BIN_EXE_theirs")).output().unwrap().stdout;
    for (id, ms) in [
        ("binary".to_owned(), String::from_utf8(printed).unwrap()),
        ("file".to_owned(), read(concat!(env!("CARGO_MANIFEST_DIR"), "/read.txt"))),
        ("generated".to_owned(), read(concat!(env!("OUT_DIR"), "/copy.txt"))),
        ("submodule".to_owned(), include_str!("../inner/time.txt").to_owned()),
        ("long".repeat(30) + "1", read("read.txt")),
        ("long".repeat(30) + "2", "100".to_owned()),
    ] {
        let time = std::time::Duration::from_millis(ms.parse().unwrap());
        criterion.bench_function(&id, |bencher| bencher.iter_custom(|count| {
            std::thread::sleep(std::time::Duration::from_micros(100));
            time.mul_f64(count as f64)
        }));
    }
}
"#;

fn each_revision_runs_its_own_binaries_files_and_submodules(shell: &Shell, cache: &TempDir) {
    let inner = Shell::new();
    fs::write(inner.path("time.txt"), "100").unwrap();
    run(&inner, "git init -q");
    commit(&inner);
    ["benches", "src"].iter().for_each(|folder| fs::create_dir(shell.path(folder)).unwrap());
    let write = |name, text: &str| fs::write(shell.path(name), text).unwrap();
    fs::copy(repository().join("Cargo.lock"), shell.path("Cargo.lock")).unwrap();
    write("Cargo.toml", &[MANIFEST, WHOLE_MANIFEST].concat());
    write("benches/theirs.rs", WHOLE_BENCH);
    write("benches/optional.rs", "no Rust");
    write(
        "build.rs",
        r#"fn main() { std::fs::copy("read.txt", std::env::var("OUT_DIR").unwrap() + "/copy.txt").unwrap(); }"#,
    );
    let set_times = |ms: &str| {
        write("src/main.rs", &format!(r#"fn main() {{ print!("{ms}") }}"#));
        write("read.txt", ms);
        write("inner/time.txt", ms);
    };
    run(shell, "git init -q");
    run(shell, &format!("git -c protocol.file.allow=always submodule -q add {} inner", inner.path("").display()));
    set_times("100");
    commit(shell);
    set_times("150");

    let compare = format!("perf compare --cache {}", cache.path().display());
    let text = shell.stdout(&format!("{compare} HEAD"), 1);
    assert!(text.ends_with("FAILS: 5 worse, 1 unchanged.\n") && text.contains("were not built: optional."), "{text}");
    // Once committed, the submodule's files come from its own history.
    run(
        shell,
        "git -C inner -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit -qam change",
    );
    commit(shell);
    write("inner/time.txt", "100");
    assert!(shell.stdout(&format!("{compare} HEAD^ HEAD --filter submodule"), 1).ends_with("FAILS: 1 worse.\n"));
    assert_eq!(shell.text_of("inner/time.txt"), "100");
}

#[test]
fn a_figure_that_is_no_time_is_not_stored_as_one() {
    let shell = Shell::new();
    let unit = |line: &str| {
        shell.json(&format!("perf record --criterion results --again --commit a {line}"))["benchmarks"][0]["unit"]
            .clone()
    };
    let refuses = |cause| shell.refuses("perf record --criterion results --again --commit a", cause);
    leave_result(&shell, "results", "sum", 5000.0);
    assert_eq!(unit(""), Value::Null);
    fs::create_dir(shell.path("src")).unwrap();
    fs::write(shell.path("Cargo.toml"), "[package]\nname = 'theirs'\nedition = '2024'\n[workspace]").unwrap();
    fs::write(shell.path("src/lib.rs"), concat!("Criterion::default().with_", "measurement(Cycles)")).unwrap();
    refuses("may be no time");
    assert_eq!([unit("--unit cycles"), unit("--unit ns")], [json!("cycles"), Value::Null]);

    fs::create_dir(shell.path("results/any/report")).unwrap();
    let show = |text: &str| {
        fs::write(
            shell.path("results/any/report/index.html"),
            format!("<td>Median</td>\n<td class=\"ci-bound\">{text}</td>"),
        )
        .unwrap()
    };
    show("5.0000 µs");
    assert_eq!(unit(""), Value::Null);
    show("5.0000 Kcycles");
    refuses("it is no time");
    let csv = "group,function,value,throughput_num,throughput_type,sample_measured_value,unit,iteration_count\n\"a,b\",,,,,5000.0,bytes,1\n";
    fs::write(shell.path("results/any/new/raw.csv"), csv).unwrap();
    assert_eq!(unit(""), json!("bytes"));
    assert_eq!(shell.json("perf history")["series"].as_array().unwrap().len(), 3);
    assert!(shell.text_of("perf-history.html").contains("cycles per iteration"));
}

fn leave_result(shell: &Shell, folder: &str, id: &str, ns: f64) {
    let folder = shell.path(folder).join("any/new");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("benchmark.json"), json!({"full_id": id}).to_string()).unwrap();
    let median = json!({"point_estimate": ns, "confidence_interval": {"lower_bound": ns, "upper_bound": ns}});
    fs::write(folder.join("estimates.json"), json!({"median": median}).to_string()).unwrap();
}

#[test]
fn concurrent_and_killed_runs_lose_no_entry() {
    let shell = Shell::new();
    shell.refuses("perf record --criterion absent --commit a", "run cargo bench first");
    let start = |index: u8| {
        leave_result(&shell, &index.to_string(), "é", 1.0 + f64::from(index));
        let line = format!("perf record --criterion {index} --commit c{index}");
        shell.command(&line).stdout(Stdio::null()).spawn().unwrap()
    };
    let children: Vec<_> = (0..8).map(start).collect();
    assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));
    shell.refuses("perf record --criterion 3 --commit later", "in the history already");

    let whole = shell.text_of("perf-history.jsonl");
    let line = whole.lines().next().unwrap();
    for cut in [3, 11, line.find(".0").unwrap() + 1, line.find('é').unwrap() + 1, line.len() - 1] {
        let torn = [whole.as_bytes(), &line.as_bytes()[..cut]].concat();
        fs::write(shell.path("perf-history.jsonl"), &torn).unwrap();
        shell.stdout("perf record --criterion 3 --commit later --again", 0);
        assert!(fs::read(shell.path("perf-history.jsonl")).unwrap().starts_with(&torn));
        let output = shell.run("perf history --json");
        assert!(String::from_utf8_lossy(&output.stderr).contains("line 9"));
        assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["commits"].as_array().unwrap().len(), 9);
    }
    shell.refuses("perf history --output perf-history.jsonl", "would replace");
    fs::write(shell.path("notes.json"), "{\n  \"format\": 1\n}\n").unwrap();
    shell.refuses("perf record --criterion 3 --commit a --history notes.json", "is not a history");
    assert_eq!(shell.text_of("notes.json"), "{\n  \"format\": 1\n}\n");
}

#[test]
fn a_time_that_is_not_positive_stays_out_of_the_history() {
    let shell = Shell::new();
    for ns in [0.0, -1.0] {
        leave_result(&shell, "results", "sum", ns);
        shell.refuses("perf record --criterion results --commit a", "is not positive");
    }
    assert!(!shell.path("perf-history.jsonl").exists());
}

#[test]
fn a_change_of_machine_is_no_step() {
    let shell = Shell::new();
    for index in 0..12_u8 {
        let (machine, ns) = [("small", 200.0), ("large", 100.0), ("large", 130.0)][usize::from(index / 4)];
        leave_result(&shell, "results", "<b>sum</b>", ns + f64::from(index) / 10.0);
        shell.stdout(&format!("perf record --criterion results --commit c{index} --machine {machine}"), 0);
    }
    let text = shell.stdout("perf history", 0);
    assert!(
        text.contains("c7..c8")
            && text.contains("1 slowdown and 0 gains in 1 benchmark, over 12 commits on 2 machines")
    );
    let page = shell.text_of("perf-history.html");
    let lines = ["#0072B2", "#E69F00", "#808080"].map(|colour| page.matches(&format!(r#" stroke="{colour}""#)).count());
    assert!(lines == [1; 3] && !page.contains("<b>sum"), "{lines:?}");
    assert_eq!(shell.json("perf history --last 3")["commits"], json!(["c9", "c10", "c11"]));
}

#[test]
fn a_slow_newest_commit_is_named_and_too_few_commits_are_no_all_clear() {
    let shell = Shell::new();
    for (index, ns) in [100.0, 100.1, 100.2, 100.3, 300.0].into_iter().enumerate() {
        leave_result(&shell, "results", "sum", ns);
        shell.stdout(&format!("perf record --criterion results --commit c{index}"), 0);
        assert_eq!(shell.stdout("perf history", 0).contains("too few commits"), index < 3);
    }
    assert!(shell.stdout("perf history", 0).contains("The newest commit, c4, is suspect: sum is at +199.4 %"));
    assert_eq!(shell.json("perf history")["series"][0]["suspect"]["point"], 4);
}
