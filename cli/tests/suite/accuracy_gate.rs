//! `check` as a team would use it.

use std::fs;

use serde_json::{Value, json};
use ulplab_accuracy::{Depth, survey};
use ulplab_kernels::{Context, Device};
use ulplab_reports::{Record, Results};

use crate::shell::{Shell, repository};

const CREATE: &str = "check --baseline base.json --update --op sqrt --dtype bf16 --subject c:./mine.so:root";
const CHECK: &str = "check --baseline base.json";

/// Builds a bf16 square root that is one step too high for these inputs.
fn build(shell: &Shell, wrong_if: &str) {
    let source = format!(
        "#include <math.h>
        #include <stdint.h>
        uint16_t root(uint16_t x) {{
            union {{ uint32_t bits; float value; }} u = {{(uint32_t)x << 16}};
            u.value = sqrtf(u.value);
            return isnan(u.value) ? 0x7fc0 : ((u.bits + 0x7fff + (u.bits >> 16 & 1)) >> 16) + ({wrong_if});
        }}"
    );
    fs::write(shell.path("mine.c"), source).unwrap();
    shell.compile("cc -O1 -lm", "mine.c", "mine.so");
}

fn with_baseline(wrong_if: &str) -> Shell {
    let shell = Shell::new();
    build(&shell, wrong_if);
    shell.stdout(CREATE, 0);
    shell
}

#[test]
fn one_newly_misrounded_input_fails_and_is_named_in_every_form() {
    let shell = with_baseline("0");
    let before = shell.text_of("base.json");
    assert!(shell.stdout(CHECK, 0).ends_with("passes: 1 unchanged.\n"));
    build(&shell, "x == 0x4000");
    let text = shell.stdout(&format!("{CHECK} --annotations --markdown pr.md --junit gate.xml"), 1);
    let alert =
        "sqrt(2) in bf16, input 0x4000: was 1.4140625 (0x3fb5, 0.019336 ULP), is 1.421875 (0x3fb6, 0.980664 ULP)";
    let annotation = text.lines().find(|line| line.starts_with("::error title=WORSE sqrt bf16")).unwrap();
    for form in [&text, annotation, &shell.text_of("pr.md"), &shell.text_of("gate.xml")] {
        assert!(form.contains(alert) && form.contains("misrounded: 0 → 1"), "{form}");
    }
    let command = text.lines().find_map(|line| line.trim().strip_prefix("ulplab ")).unwrap();
    assert!(command.contains("--subject") && shell.json(command)["correctly_rounded"] == json!(false));
    assert_eq!(shell.text_of("base.json"), before);

    shell.stdout(&format!("{CHECK} --update"), 0);
    assert!(shell.text_of("base.json").contains(r#""wrong":"0x4000=0x3fb6""#));
    shell.stdout(CHECK, 0);
    build(&shell, "0");
    assert!(shell.stdout(CHECK, 0).contains("misrounded: 1 → 0"));
    shell.stdout(&format!("{CHECK} --update"), 0);
    assert_eq!(shell.text_of("base.json"), before);
}

#[test]
fn a_mended_input_does_not_pay_for_a_spoilt_one() {
    // √2 and √8 have one significand, so every figure stays.
    let shell = with_baseline("x == 0x4000");
    build(&shell, "x == 0x4100");
    let text = shell.stdout(CHECK, 1);
    assert!(text.contains("the outputs changed, and the figures did not") && text.contains("sqrt(8)"), "{text}");
}

#[test]
fn the_gate_probes_the_tail() {
    let shell = Shell::new();
    let build = |tail: &str| {
        let source = format!(
            "#include <math.h>
            #include <stddef.h>
            void root(const _Float16 *x, _Float16 *out, size_t n) {{
                for (size_t i = 0; i < n; i++) out[i] = i < n / 8 * 8 ? sqrtf(x[i]) : {tail};
            }}"
        );
        fs::write(shell.path("mine.c"), source).unwrap();
        shell.compile("cc -O1 -lm", "mine.c", "mine.so");
    };
    build("sqrtf(x[i])");
    shell.stdout(&format!("{CHECK} --update --op sqrt --dtype f16 --subject c-array:./mine.so:root"), 0);
    build("1");
    assert!(shell.stdout(CHECK, 1).contains("1 worse"));
}

#[test]
fn nothing_passes_for_want_of_a_comparison() {
    let shell = with_baseline("0");
    shell.refuses("check --baseline absent.json", "no baseline");
    shell.stdout("audit exp --dtype f16 --output other.json", 0);
    assert!(shell.stdout(&format!("{CHECK} --results other.json"), 1).contains("1 missing, 1 added"));
    assert!(shell.stdout(&format!("{CHECK} --op exp --junit gate.xml"), 1).contains("nothing to compare"));
    assert!(shell.text_of("gate.xml").contains(r#"failures="1""#));
    shell.stdout("audit exp --dtype f16 --shard 1/2 --output shard.json", 0);
    shell.refuses(&format!("{CHECK} --results shard.json"), "merge");

    let before = shell.text_of("base.json");
    fs::remove_file(shell.path("mine.so")).unwrap();
    assert!(shell.stdout(CHECK, 1).contains("INCOMPARABLE"));
    shell.refuses(&format!("{CHECK} --update"), "left as it was");
    fs::write(shell.path("newer.json"), before.replace(r#""format": 1"#, r#""format": 2"#)).unwrap();
    shell.refuses("check --baseline newer.json --update", "newer.json has format 2");
    assert_eq!(shell.text_of("base.json"), before);
}

#[test]
fn a_baseline_repeats_any_audit_and_names_no_machine() {
    let shell = Shell::new();
    let audits = [
        "exp --dtype f32 --mode fast --inputs random:3000 --range -2..2 --seed 7",
        "exp --dtype f8e4m3fn --overflow nan",
        "cast --dtype f16 --result-dtype f8e5m2",
        "reciprocal --dtype c64 --inputs edges",
        "exp --dtype i8 --result-dtype f64",
        "matrix_exp --dtype f32 --family markov --size 3 --seed 2",
        "exp --dtype f32 --subject c:libm.so.6:expf --inputs edges --max-ulp 0.7 --flush allow",
    ];
    let save =
        |(index, audit)| (shell.stdout(&format!("audit {audit} --output {index}.json"), 0), format!("{index}.json")).1;
    let files = audits.iter().enumerate().map(save).collect::<Vec<_>>().join(" ");
    shell.stdout(&format!("{CHECK} --update --results {files}"), 0);
    let written = shell.text_of("base.json");
    assert!(written.lines().count() == audits.len() + 2 && !written.contains("isa") && !written.contains("date"));
    for rest in [format!("--results {files}"), "--isa scalar --threads 1 --seed 9".into()] {
        assert!(shell.stdout(&format!("{CHECK} {rest}"), 0).ends_with("7 unchanged.\n"), "{rest}");
    }
    shell.stdout(&format!("{CHECK} --update --isa scalar"), 0);
    assert_eq!(shell.text_of("base.json"), written);
    shell.stdout(&format!("{CHECK} --update --op reciprocal --dtype bf16"), 0);
    assert!(shell.text_of("base.json").starts_with(written.strip_suffix("\n]}\n").unwrap()));
    shell.stdout("report --from base.json", 0);

    shell.stdout(&format!("audit {} --output 0.json", audits[0].replace("seed 7", "seed 8")), 0);
    assert!(shell.stdout(&format!("{CHECK} --results {files}"), 1).contains("the inputs differ"));
}

#[test]
fn a_report_shows_how_the_chosen_audits_differ_and_does_not_fail_for_it() {
    let shell = with_baseline("0");
    shell.stdout(&format!("{CHECK} --update --op reciprocal --dtype f8e5m2"), 0);
    build(&shell, "x == 0x4000");
    for (source, headline) in [
        ("--op sqrt --dtype bf16 --subject c:./mine.so:root", "\n1 worse. "),
        ("--from ulplab-report/results.json", "\n1 worse, 1 vanished. "),
    ] {
        shell.stdout(&format!("report {source} --baseline base.json"), 0);
        let markdown = shell.text_of("ulplab-report/report.md");
        assert!(markdown.contains(headline) && markdown.contains("input 0x4000"), "{markdown}");
    }
    shell.refuses("report --baseline absent.json", "absent.json");
}

#[test]
fn each_figure_fails_alone() {
    let shell = Shell::new();
    let results = shell.json("audit exp --dtype f32 --mode fast --inputs random:3000");
    fs::write(shell.path("base.json"), results.to_string()).unwrap();
    for (field, value, status) in [
        ("max_ulp", json!(0.99), "worse"),
        ("misrounded", json!(2999), "worse"),
        ("max_ulp", json!(1.01), "broken"),
        ("special_mismatches", json!(1), "broken"),
        ("flushed", json!(1), "broken"),
        ("count", json!(5), "incomparable"),
        ("digest", json!("0"), "changed"),
        ("misrounded", json!(1), "improved"),
    ] {
        let mut changed = results.clone();
        changed["results"][0][field] = value;
        for (has_bound, status) in [(true, status), (false, if status == "broken" { "worse" } else { status })] {
            changed["results"][0]["bound"] =
                if has_bound { results["results"][0]["bound"].clone() } else { Value::Null };
            fs::write(shell.path("new.json"), changed.to_string()).unwrap();
            let code = i32::from(!["changed", "improved"].contains(&status));
            let verdict: Value =
                serde_json::from_str(&shell.stdout(&format!("{CHECK} --results new.json --json"), code)).unwrap();
            assert_eq!(verdict["rows"][0]["status"], status, "{field}");
        }
    }
}

#[test]
fn the_project_s_baseline_has_every_kernel() {
    let baseline = Results::read(repository().join("accuracy/baseline.json")).unwrap();
    for audit in survey::audits(Context::default(), None, Device::Cpu, Depth::Sampled) {
        assert!(baseline.results.iter().any(|record| audit.has_kernel_of(record)), "{audit:?}");
    }
}

/// exp in bf16. A bias of 0x7fff rounds to nearest even.
const EXP: &str = r"#include <math.h>
#include <stdint.h>
#include <string.h>
static uint16_t rounded(uint16_t x, uint32_t bias) {
    uint32_t bits = (uint32_t)x << 16;
    float value;
    memcpy(&value, &bits, 4);
    value = exp(value);
    memcpy(&bits, &value, 4);
    return isnan(value) ? 0x7fc0 : (bits + bias + (bits >> 16 & 1)) >> 16;
}
uint16_t sound(uint16_t x) { return rounded(x, 0x7fff); }
uint16_t planted(uint16_t x) { return rounded(x, 0x7ffd); }
";

/// What lies just past a tie is rounded down. The sound twin shows that this is the cause.
#[test]
fn one_misrounded_bf16_result_turns_the_project_s_own_gate_red() {
    let shell = Shell::new();
    fs::write(shell.path("mine.c"), EXP).unwrap();
    shell.compile("cc -O1 -lm", "mine.c", "mine.so");
    let mut baseline = Results::read(repository().join("accuracy/baseline.json")).unwrap();
    let ours = baseline.results.iter().find(|record| record.op == "exp" && record.dtype == "bf16").unwrap();
    baseline.results =
        ["sound", "planted"].map(|name| Record { subject: format!("c:./mine.so:{name}"), ..ours.clone() }).into();
    fs::write(shell.path("base.json"), baseline.to_baseline()).unwrap();
    let text = shell.stdout(CHECK, 1);
    assert!(text.contains("exp(6.84375) in bf16, input 0x40db: was 940") && text.contains(", is 936"), "{text}");
    assert!(text.ends_with("FAILS: 1 broken, 1 unchanged.\n"), "{text}");
}

#[test]
fn no_regression_hides_behind_a_twin_or_a_filter_and_no_alert_replaces_the_baseline() {
    let shell = with_baseline("0");
    let before = shell.text_of("base.json");
    for (wrong_if, file) in [("0", "good.json"), ("x == 0x4000", "bad.json")] {
        build(&shell, wrong_if);
        shell.stdout(&format!("audit sqrt --dtype bf16 --subject c:./mine.so:root --output {file}"), 0);
    }
    for files in ["good.json bad.json", "bad.json good.json"] {
        assert!(shell.stdout(&format!("{CHECK} --results {files}"), 1).ends_with("1 worse, 1 unchanged.\n"));
        shell.refuses(&format!("{CHECK} --update --results {files}"), "more than once");
    }
    shell.refuses(&format!("{CHECK} --dtype bf16,f32"), "no chosen row for f32");
    shell.refuses(&format!("{CHECK} --markdown ./base.json"), "would replace base.json");
    assert_eq!(shell.text_of("base.json"), before);
    assert!(shell.stdout(&format!("{CHECK} --update"), 0).ends_with("allows worse results in 1 row.\n"));
}
