//! Results files, and what is rendered from them.

use std::fs;

use serde_json::{Value, json};
use tempfile::tempdir;
use ulplab_reports::history::History;
use ulplab_reports::verdict::{Alert, Figures, Row, Status, Verdict};
use ulplab_reports::{Bin, Error, Grade, PendingFile, Record, ReportFolder, Results, text, to_html, to_markdown};

/// Written by `ulplab` in format 1. Every later release must read it whole, so it never changes.
const FORMAT_1: &str = include_str!("format-1.json");

fn read(bytes: impl AsRef<[u8]>) -> Result<Results, Error> {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("results.json"), bytes).unwrap();
    Results::read(folder.path().join("results.json"))
}

/// The sample with `change` applied to each value and its key.
fn changed(change: &dyn Fn(&str, &mut Value)) -> Results {
    fn visit(key: &str, value: &mut Value, change: &dyn Fn(&str, &mut Value)) {
        match value {
            Value::Object(fields) => fields.iter_mut().for_each(|(key, value)| visit(key, value, change)),
            Value::Array(items) => items.iter_mut().for_each(|value| visit(key, value, change)),
            _ => change(key, value),
        }
    }
    let mut value = serde_json::from_str(FORMAT_1).unwrap();
    visit("", &mut value, change);
    read(value.to_string()).unwrap()
}

#[test]
fn a_stored_file_opens_whole() {
    let written: Value = serde_json::from_str(&read(FORMAT_1).unwrap().to_json()).unwrap();
    assert_eq!(written, serde_json::from_str::<Value>(FORMAT_1).unwrap());
}

#[test]
fn a_file_as_windows_saves_it_reads_the_same() {
    let marked = format!("\u{feff}{}", FORMAT_1.replace('\n', "\r\n"));
    let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!([read(marked).unwrap(), read(utf16).unwrap()], [read(FORMAT_1).unwrap(), read(FORMAT_1).unwrap()]);
}

#[test]
fn only_the_core_fields_are_required_and_unknown_ones_are_ignored() {
    let record = json!({"op": "exp", "dtype": "f32", "subject": "mine", "count": 9, "exhaustive": false, "max_ulp": 0.75,
        "misrounded": 1, "special_mismatches": 0, "flushed": 0, "worst": [{"input_bits": ["0xbbe7328f"]}], "later": 1});
    let page = to_html(&read(json!({"format": 1, "results": [record]}).to_string()).unwrap()).unwrap();
    let page = page.replace("</span> <span>", " ");
    assert!(page.contains("≥ 0.750 ULP") && page.contains("ulplab explain exp 0xbbe7328f --dtype f32"));
}

#[test]
fn damaged_and_newer_files_are_refused() {
    for text in ["", "[]", r#"{"format": 1}"#, &FORMAT_1[..FORMAT_1.len() / 2]] {
        assert!(matches!(read(text), Err(Error::Damaged { .. })));
    }
    assert!(matches!(read(r#"{"format": 2, "results": 0}"#), Err(Error::Format { format: 2, .. })));
}

#[test]
fn the_page_stands_alone_and_every_link_leads_somewhere() {
    let mut results = read(FORMAT_1).unwrap();
    results.timings.push(results.timings[0].clone());
    results.timings[0].size = 16;
    let page = to_html(&results).unwrap();
    assert!(["src=", "http:", "https:", "url(", "@import"].iter().all(|outside| !page.contains(outside)));
    let targets: Vec<&str> = page.split("href=\"#").skip(1).flat_map(|rest| rest.split('"').next()).collect();
    assert!(targets.contains(&"exp-bf16") && targets.iter().all(|id| page.contains(&format!("id=\"{id}\""))));
    for part in ["Error against input", "Spread of errors", "Throughput against size", "Worst inputs", "FAIL"] {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn a_bar_narrower_than_a_pixel_still_shows() {
    let mut results = read(FORMAT_1).unwrap();
    results.results[0].histogram = vec![Bin { above: 2_f64.powi(1000), up_to: 2_f64.powi(1001), count: 9 }];
    let page = to_html(&results).unwrap();
    let bar = page.split_once("<rect ").unwrap().1.split_once('>').unwrap().0;
    assert!(bar.contains(r#"width="1""#), "{bar}");
}

#[test]
fn ties_that_are_rounded_the_wrong_way_show_in_the_histogram() {
    let mut results = read(FORMAT_1).unwrap();
    results.results.truncate(1);
    results.results[0].histogram = vec![Bin { above: 0.4375, up_to: 0.5, count: 1000 }];
    for misrounded in [0, 128] {
        results.results[0].misrounded = misrounded;
        let page = to_html(&results).unwrap();
        let red_bars = page.split("<rect ").filter(|rest| rest.split('>').next().unwrap().contains("#D55E00")).count();
        assert_eq!(red_bars, usize::from(misrounded > 0));
    }
}

/// Each subject has its name, grade, misrounded results and time. All have the same largest error.
fn conclusion_of(subjects: &[(&str, Grade, u64, f64)]) -> String {
    let mut results = read(FORMAT_1).unwrap();
    let (model, timing) = (results.results[0].clone(), results.timings[0].clone());
    (results.results, results.timings) = Default::default();
    for &(name, grade, misrounded, ns_per_element) in subjects {
        let (subject, settings) = (name.to_owned(), Default::default);
        let (grade, beyond_rounding) = (Some(grade), Some(if grade.passes() { 0 } else { misrounded }));
        let record = Record { subject, grade, beyond_rounding, misrounded, settings: settings(), ..model.clone() };
        let (op, dtype, subject) = (record.op.clone(), record.dtype.clone(), name.into());
        let timing =
            ulplab_reports::Timing { op, dtype, subject, ns_per_element, settings: settings(), ..timing.clone() };
        results.results.push(record);
        results.timings.push(timing);
    }
    text::overview(&results).lines().find(|line| line.starts_with("For ")).unwrap().into()
}

#[test]
fn a_comparison_concludes_by_grade_and_weighs_only_sound_subjects_for_speed() {
    let (a, b, c) = (
        ("a", Grade::Rounding, 900, 1.0),
        ("b", Grade::CorrectlyRounded, 0, 2.5),
        ("c", Grade::BeyondRounding, 3, 0.1),
    );
    assert_eq!(
        conclusion_of(&[a, b, c]),
        "For exp in bf16, b is the most accurate (correctly rounded), but it takes 2.5 times as long as a, the fastest of \
         those within rounding. c is beyond rounding. 3 of 33,026 results err by more than f32 steps and one rounding to bf16 can."
    );
    assert!(conclusion_of(&[c, a]).contains("a is the most accurate (within rounding, with 2.7 % of the results not"));
    let twins = conclusion_of(&[b, ("d", b.1, 0, 1.0)]);
    assert!(twins.ends_with("b and d are equally accurate (correctly rounded), and d is the fastest."), "{twins}");
    assert!(conclusion_of(&[c, ("d", c.1, 1, 1.0)]).contains("no subject is shown to be within rounding"));
}

#[test]
fn the_headline_names_the_audits_that_have_no_bound() {
    let mut results = read(FORMAT_1).unwrap();
    results.results.truncate(1);
    results.results.push(Record { op: "tanh".into(), bound: None, passed: None, ..results.results[0].clone() });
    let text = text::overview(&results);
    assert!(
        text.contains("1 of 1 audit with a bound passes.") && text.contains("asked for: tanh by ulplab."),
        "{text}"
    );
}

#[test]
fn every_op_is_in_one_table_of_at_most_six() {
    let mut results = read(FORMAT_1).unwrap();
    let ops = (0..7).map(|index| format!("op{index}")).chain(["op0_backward".into()]);
    results.results = ops.map(|op| Record { op, ..results.results[0].clone() }).collect();
    results.timings.clear();
    let page = to_html(&results).unwrap();
    let tables = page.split("<table class=\"matrix").skip(1).map(|rest| rest.split_once("</table>").unwrap().0);
    assert_eq!(tables.map(|table| table.matches("<a ").count()).collect::<Vec<_>>(), [4, 3, 1]);
    assert!(results.results.iter().all(|record| page.contains(&format!("href=\"#{}-bf16\"", record.op))));
}

fn row(status: Status, old: Option<&Record>, new: Option<&Record>, alerts: Vec<Alert>) -> Row {
    let record = new.or(old).unwrap();
    let Record { op, dtype, subject, .. } = record.clone();
    let figures = Figures::Accuracy { op, dtype, subject, old: old.map(Into::into), new: new.map(Into::into) };
    Row { name: record.label(), status, figures, alerts }
}

/// The page and the Markdown.
fn compared(results: &Results, method: &str, rows: Vec<Row>) -> [String; 2] {
    let (folder, verdict) = (tempdir().unwrap(), Verdict::new("accuracy", method.into(), rows));
    ReportFolder::create(folder.path()).unwrap().write(results, Some(&verdict)).unwrap();
    ["index.html", "report.md"].map(|name| fs::read_to_string(folder.path().join(name)).unwrap())
}

#[test]
fn differences_are_listed_and_marked_on_their_own_audits() {
    let results = read(FORMAT_1).unwrap();
    let [exp, file, reciprocal] = &results.results[..] else { unreachable!() };
    let mut fast = exp.clone();
    fast.settings.mode = Some("fast".into());
    let alert = |text: &str| vec![text.to_owned().into()];
    let rows = vec![
        row(Status::Unchanged, Some(exp), Some(exp), Vec::new()),
        row(Status::Missing, Some(&fast), None, alert("--update drops it")),
        row(Status::Worse, Some(&Record { misrounded: 2, ..file.clone() }), Some(file), alert("one input is worse")),
        row(Status::Added, None, Some(reciprocal), Vec::new()),
    ];
    let [page, markdown] = compared(&results, "", rows);
    for text in [&page, &markdown] {
        let parts = ["1 worse, 1 vanished, 1 new, 1 unchanged.", "2 → 3", "≥ 112.472912 ULP", "one input is worse"];
        assert!(parts.iter().all(|part| text.contains(part)) && !text.contains("--update"));
    }
    assert!(page.contains(r#"<tbody data-op="exp" data-dtype="bf16" data-subject="ulplab fast">"#));
    let mark = |article: &'_ str| Some(article.split_once("</mark></h3>")?.0.rsplit_once('>')?.1.to_owned());
    let marks: Vec<_> = page.split("<article").skip(1).map(mark).collect();
    assert_eq!(marks, [None, Some("worse".into()), Some("new".into())]);
    assert!(!to_html(&results).unwrap().contains("baseline</h2>") && !to_markdown(&results).contains("baseline"));
}

#[test]
fn only_a_sampled_maximum_is_marked_as_a_lower_bound() {
    for is_exhaustive in [true, false] {
        let results =
            changed(&|key, value| *value = if key == "exhaustive" { is_exhaustive.into() } else { value.take() });
        for text in [to_html(&results).unwrap(), to_markdown(&results), text::overview(&results)] {
            assert_eq!(text.contains("≥ 0.49"), !is_exhaustive);
        }
    }
}

#[test]
fn text_from_a_file_stays_text() {
    const HOSTILE: &str = "\"><x-tag>|[a](b)`\n\x1b[2J';$(id)";
    let results = changed(&|key, value| {
        if value.is_string() && !["kind", "layout"].contains(&key) {
            *value = HOSTILE.into();
        }
    });
    let (page, markdown) = (to_html(&results).unwrap(), to_markdown(&results));
    assert!(page.contains("x-tag") && !page.contains("<x-tag"));
    for line in markdown.lines().filter(|line| !line.starts_with("    ")) {
        assert!(!line.contains("<x-tag") && !line.contains("[a](b)"), "{line}");
        assert!(!line.starts_with('|') || line.replace("\\|", "").matches('|').count() == 13, "{line}");
    }
    let (record, alert) = (Some(&results.results[0]), Alert { text: HOSTILE.into(), command: Some("<x-tag>".into()) });
    for text in compared(&results, HOSTILE, vec![row(Status::Worse, record, record, vec![alert])]) {
        assert!(text.lines().all(|line| line.starts_with("    ") || !line.contains("<x-tag")));
        assert!(!text.contains('\x1b'));
    }
    let audit = text::record(&results.results[0], 0);
    assert!(
        [&audit, &markdown, &text::overview(&results), &text::timings(&results.timings)]
            .iter()
            .all(|t| !t.contains('\x1b'))
    );
    let words = shlex::split(audit.split_once("To see the first: ").unwrap().1).unwrap();
    assert!(words[2].starts_with("\"><x-tag>") && words[2].ends_with("';$(id)"), "{words:?}");
}

#[test]
fn no_number_in_a_file_breaks_the_rendering() {
    for (float, count) in [(0.0, 0), (-1.0, 1), (f64::MAX, u64::MAX), (-f64::MAX, u64::MAX), (5e-324, 0)] {
        for parity in [None, Some(0), Some(1)] {
            let results = changed(&|key, value| match value {
                _ if key == "format" || parity == Some(key.len() % 2) => {}
                Value::Number(number) => *value = if number.is_f64() { float.into() } else { count.into() },
                _ => {}
            });
            assert!(to_html(&results).unwrap().len() < 200_000 && to_markdown(&results).len() < 20_000);
        }
    }
}

#[test]
fn appended_results_keep_their_own_environment() {
    let (mut results, elsewhere) = (
        read(FORMAT_1).unwrap(),
        changed(&|key, value| *value = if key == "cpu" { "Other".into() } else { value.take() }),
    );
    let own = results.results.len();
    results.append(elsewhere);
    assert_eq!(
        (&results.results[0].environment, &*results.results[own].environment.as_ref().unwrap().cpu),
        (&None, "Other")
    );
}

#[test]
fn files_are_replaced_together_or_not_at_all() {
    let (kept, lost) = (tempdir().unwrap(), tempdir().unwrap());
    fs::write(kept.path().join("a"), "old").unwrap();
    let [first, second] = [&kept, &lost].map(|folder| PendingFile::create(&folder.path().join("a")).unwrap());
    drop(lost);
    assert!(matches!(PendingFile::finish_all(&[(&first, b"new"), (&second, b"new")]), Err(Error::Write { .. })));
    assert_eq!(
        (fs::read(kept.path().join("a")).unwrap(), fs::read_dir(kept.path()).unwrap().count()),
        (b"old".into(), 1)
    );
    assert!(matches!(ReportFolder::create(&kept.path().join("a")), Err(Error::Write { .. })));
}

/// Written by `check --update` and `perf record` in format 1. They never change either.
const BASELINE_1: &str = include_str!("baseline-1.json");
const HISTORY_1: &str = include_str!("history-1.jsonl");

fn read_history(text: &str) -> Result<History, Error> {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("history"), text).unwrap();
    History::read(&folder.path().join("history"))
}

#[test]
fn a_stored_baseline_and_history_open_whole() {
    assert_eq!(read(BASELINE_1).unwrap().to_baseline(), BASELINE_1);
    let history = read_history(HISTORY_1).unwrap();
    let lines: String = history.runs.iter().map(|run| serde_json::to_string(run).unwrap() + "\n").collect();
    assert_eq!((&*lines, history.runs.len()), (HISTORY_1, 2));
    assert_eq!(read_history(&format!("\u{feff}{}", HISTORY_1.replace('\n', "\r\n\r\n"))).unwrap(), history);
    assert!(matches!(read_history(&format!("{HISTORY_1}{{\"format\":2}}")), Err(Error::Format { format: 2, .. })));
    assert!(matches!(read_history(&format!("<<<<<<< HEAD\n{HISTORY_1}")), Err(Error::DamagedHistory { line: 1, .. })));
}

#[test]
fn a_user_s_text_stays_text_in_every_alert() {
    let name = "a|b <x-tag> & \"c\" 100%,\n::error::forged\x1b[2J";
    let alerts = vec![name.to_owned().into()];
    let row = Row { name: name.into(), status: Status::Worse, figures: Figures::Speed { speed: None }, alerts };
    let verdict = Verdict::new("speed", name.into(), vec![row]);
    let [text, markdown, junit] = [verdict.to_text(), verdict.to_markdown(), verdict.to_junit().unwrap()];
    for form in [&text, &markdown, &junit, &verdict.to_annotations()] {
        assert!(!form.contains("\n::error::forged") && !form.contains('\x1b'), "{form}");
    }
    assert!(!junit.contains("<x-tag>") && !junit.contains("\"c\""));
    assert!(
        markdown.lines().all(|line| line.starts_with("    ") || !line.contains("<x-tag>") && !line.contains("a|b"))
    );
    assert!(verdict.to_annotations().contains(r"100%25%2C\n%3A%3Aerror"));
}

#[test]
fn a_history_may_be_cut_at_any_byte() {
    let folder = tempfile::tempdir().unwrap();
    let (path, whole) = (folder.path().join("history.jsonl"), include_str!("history-1.jsonl"));
    let line = whole.lines().next().unwrap().replacen(
        r#""benchmarks":["#,
        r#""benchmarks":[{"id":"é\u0001\"","ns":1.5e-7,"interval":[-1.0,1E+2]},"#,
        1,
    );
    for (cut, padding) in (1..line.len()).flat_map(|cut| [(cut, ""), (cut, "\0\0")]) {
        std::fs::write(&path, [&line.as_bytes()[..cut], padding.as_bytes(), b"\n", line.as_bytes()].concat()).unwrap();
        let history = ulplab_reports::history::History::read(&path).unwrap_or_else(|error| panic!("{cut}: {error}"));
        assert_eq!((history.runs.len(), history.unfinished), (1, vec![1]), "{cut}");
    }
    std::fs::write(&path, line.replace("1.5e-7", "1.")).unwrap();
    assert!(ulplab_reports::history::History::read(&path).is_err());
}
