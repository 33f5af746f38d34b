//! No command loses what the user has stored.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::shell::Shell;

fn stored(shell: &Shell, name: &str) -> Value {
    serde_json::from_str(&shell.text_of(name)).unwrap()
}

fn rows(shell: &Shell) -> Vec<Value> {
    stored(shell, "base.json")["results"].as_array().unwrap().clone()
}

#[test]
fn updates_at_the_same_time_keep_each_other_s_rows() {
    let shell = Shell::new();
    let dtypes = ["f8e4m3fn", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz", "i8", "u8"];
    // The first round makes the file, and the second finds it there.
    for (round, op) in ["exp", "reciprocal"].into_iter().enumerate() {
        let start = |dtype| {
            shell
                .command(&format!("check --baseline base.json --update --op {op} --dtype {dtype}"))
                .stdout(Stdio::null())
                .spawn()
        };
        let children: Vec<_> = dtypes.iter().map(|dtype| start(dtype).unwrap()).collect();
        assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));
        assert_eq!(rows(&shell).len(), (round + 1) * dtypes.len());
    }
}

#[test]
fn rows_are_dropped_only_when_that_is_asked_for() {
    let shell = Shell::new();
    shell.stdout("check --baseline base.json --update --op exp --dtype i8,u8,f8e5m2", 0);
    let before = shell.text_of("base.json");
    shell.stdout("audit exp --dtype u8 --output one.json", 0);
    shell.stdout("check --baseline base.json --update --results one.json", 0);
    assert_eq!(shell.text_of("base.json"), before);
    for (file, value) in [("a.txt", "2"), ("b.txt", "3")] {
        fs::write(shell.path(file), value).unwrap();
        shell.stdout(&format!("audit sqrt --dtype f32 --input 4 --result {file} --output file.json"), 0);
        shell.stdout("check --baseline base.json --update --results file.json", 0);
    }
    assert_eq!(rows(&shell).len(), 5);
    assert!(
        shell
            .stdout("check --baseline base.json --update --results one.json --prune --op exp", 0)
            .contains("2 removed")
    );
    assert_eq!(rows(&shell).len(), 3);
}

#[test]
fn a_row_keeps_its_limit_and_its_gate() {
    let (shell, check) = (Shell::new(), "check --baseline base.json");
    let save = |result: &str, flags: &str| {
        fs::write(shell.path("y.txt"), result).unwrap();
        shell.stdout(&format!("audit sqrt --dtype f32 --input 4 --result y.txt {flags} --output new.json"), 0);
    };
    save("0x40000001", "--max-ulp 3");
    shell.stdout(&format!("{check} --update --results new.json"), 0);
    save("0x40000002", "");
    shell.stdout(&format!("{check} --results new.json"), 1);
    shell.stdout(&format!("{check} --results new.json --gate limit"), 0);
    shell.stdout(&format!("{check} --update --results new.json --gate limit"), 0);
    save("0x40000003", "");
    assert!(shell.stdout(&format!("{check} --results new.json"), 0).contains("1 changed"));
    shell.stdout(&format!("{check} --update --results new.json"), 0);
    assert_eq!([&rows(&shell)[0]["bound"]["max_ulp"], &rows(&shell)[0]["limit_only"]], [&json!(3.0), &json!(true)]);
    // A looser limit of its own does not get it past the baseline's.
    save("0x40000004", "--max-ulp 9");
    assert!(shell.stdout(&format!("{check} --results new.json"), 1).contains("1 broken"));
    shell.stdout(&format!("{check} --results new.json --max-ulp 4"), 0);
    save("2", "");
    shell.refuses("check --baseline other.json --update --results new.json --gate limit", "has no limit");

    // One that is tighter than our kernel's claim outlasts the claim.
    let ours = "check --baseline ours.json --update";
    shell.stdout(&format!("{ours} --op exp --dtype f32 --mode fast --max-ulp 0.9"), 0);
    shell.stdout(ours, 0);
    assert_eq!(stored(&shell, "ours.json")["results"][0]["bound"]["max_ulp"], json!(0.9));
}

#[test]
fn a_results_file_that_is_updated_keeps_all_else() {
    let shell = Shell::new();
    shell.stdout("report --op reciprocal --dtype i8,u8", 0);
    let before = stored(&shell, "ulplab-report/results.json");
    shell.stdout("check --baseline ulplab-report/results.json --update --dtype u8", 0);
    let after = stored(&shell, "ulplab-report/results.json");
    assert!(before["timings"][0].is_object() && before["results"][1]["dtype"] == "i8");
    for place in ["/timings", "/environment", "/results/1", "/results/0/histogram"] {
        assert_eq!(after.pointer(place).unwrap(), before.pointer(place).unwrap(), "{place}");
    }
}

#[test]
fn no_output_replaces_an_input_or_a_file_that_is_read_only() {
    let shell = Shell::new();
    shell.stdout("eval tile 1.5 --reps 2 --output m.safetensors", 0);
    shell.stdout("audit exp --dtype i8 --shard 1/1 --output part.json", 0);
    shell.stdout("report --op exp --dtype i8 --out report", 0);
    fs::write(shell.path("mine.c"), "float f(float x) { return x; }").unwrap();
    fs::copy(shell.path("report/results.json"), shell.path("locked.json")).unwrap();
    let mut permissions = fs::metadata(shell.path("locked.json")).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(shell.path("locked.json"), permissions).unwrap();
    let contents = || {
        ["m.safetensors", "part.json", "report/results.json", "mine.c", "locked.json"]
            .map(|name| fs::read(shell.path(name)).unwrap())
    };
    let before = contents();
    for (line, cause) in [
        ("eval exp m.safetensors:result --output m.safetensors", "would replace"),
        ("eval exp 1.5 --grad m.safetensors --output ./m.safetensors", "would replace"),
        ("audit exp --dtype i8 --output mine.c", "would replace mine.c"),
        ("check --baseline locked.json --junit mine.c", "would replace mine.c"),
        ("check --baseline locked.json --markdown mine.c", "would replace mine.c"),
        ("merge part.json --output part.json", "would replace"),
        ("report --op exp --dtype i8 --out report --baseline report/results.json", "would replace"),
        ("report --from report/results.json locked.json --out report", "would replace"),
        ("audit exp --dtype i8 --output locked.json", "read-only"),
        ("check --baseline locked.json --update", "read-only"),
    ] {
        shell.refuses(line, cause);
    }
    shell.stdout("report --from report/results.json --out report", 0);
    assert!(contents() == before);
}

#[test]
fn the_summary_of_a_step_is_added_to() {
    let mut shell = Shell::new();
    shell.stdout("check --baseline base.json --update --op exp --dtype i8", 0);
    fs::write(shell.path("summary"), "Earlier words.").unwrap();
    shell.export("GITHUB_STEP_SUMMARY", shell.path("summary"));
    for file in ["summary", "summary", "own.md", "own.md"] {
        shell.stdout(&format!("check --baseline base.json --markdown {file}"), 0);
    }
    assert_eq!(shell.text_of("summary"), format!("Earlier words.\n{0}\n{0}", shell.text_of("own.md")));
}

#[test]
fn a_report_replaces_no_page_of_another_site() {
    let shell = Shell::new();
    fs::write(shell.path("index.html"), "<h1>Home</h1>").unwrap();
    shell.refuses("report --out .", "is no part of a report");
    assert_eq!(fs::read_to_string(shell.path("index.html")).unwrap(), "<h1>Home</h1>");
}
