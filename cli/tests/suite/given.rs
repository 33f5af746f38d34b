//! Audits of the user's own arrays, and flags that must not be passed over.

use std::fs;

use serde_json::{Value, json};

use crate::shell::Shell;

/// Saves each `NAME DTYPE VALUES` as NAME.npy.
fn with_arrays(arrays: &[(&str, &str, &str)]) -> Shell {
    let shell = Shell::new();
    for (name, dtype, values) in arrays {
        fs::write(shell.path("values.txt"), values).unwrap();
        shell.stdout(&format!("eval tile values.txt --dtype {dtype} --reps 1 --output {name}.npy"), 0);
    }
    shell
}

fn record(shell: &Shell, line: &str) -> Value {
    shell.json(&format!("audit {line}"))["results"][0].take()
}

#[test]
fn a_subject_runs_on_the_inputs_that_are_given() {
    let shell = with_arrays(&[("x", "f32", "1 -0.0070556323 3"), ("a", "f64", "0 1\n0 0"), ("wide", "f32", "1 2")]);
    shell.refuses("audit exp --input missing.npy --dtype bf16", "cannot read missing.npy");
    let ours = record(&shell, "exp --input x.npy");
    assert_eq!([&ours["count"], &ours["inputs"], &ours["passed"]], [&json!(3), &json!("given"), &json!(true)]);
    assert_eq!(ours["arrays"], json!([{"role": "x", "source": "x.npy", "dtype": "f32", "shape": [3]}]));
    assert_eq!(record(&shell, "exp --input x.npy --range 0..2")["count"], json!(1));
    assert_eq!(record(&shell, "exp --input wide.npy --dtype bf16")["dtype"], json!("bf16"));
    assert_eq!(record(&shell, "xlogy --input x.npy 2.5")["count"], json!(3));
    assert_eq!(record(&shell, "matrix_exp --input a.npy")["matrices"][0]["error"], json!(0.0));
    shell.refuses("audit xlogy --input x.npy wide.npy", "do not broadcast");
    shell.refuses("audit exp --input x.npy --dtype bf16", "is no bf16");
    if cfg!(target_os = "linux") {
        shell.stdout("audit exp --input 0xbbe7328f --dtype f32 --subject c:libm.so.6:expf --max-ulp 0.5", 1);
    }
    shell.stdout("audit exp --input x.npy --output given.json", 0);
    assert!(shell.stdout("check --baseline given.json", 1).contains("--results"));
}

#[test]
fn a_range_filters_saved_results() {
    let shell = with_arrays(&[("x", "f32", "4 9 16"), ("y", "f32", "7 3 4")]);
    let audit = "audit sqrt --input x.npy --result y.npy --max-ulp 0.5";
    shell.stdout(audit, 1);
    assert!(shell.stdout(&format!("{audit} --range 5..20"), 0).contains("2 (sampled; plan given within 5..20)"));
    shell.refuses(&format!("{audit} --range 50..60"), "no input lies within 50..60");
}

#[test]
fn no_flag_is_passed_over() {
    let shell = with_arrays(&[("x", "f32", "4"), ("y", "f32", "2")]);
    shell.stdout("audit exp --dtype f32 --inputs edges --output saved.json", 0);
    let mut lines = vec![
        ("audit sqrt --input x.npy --result y.npy --mode fast", "--mode fast"),
        ("audit sqrt --input x.npy --result y.npy --backend cuda", "--backend cuda"),
        ("audit sqrt --input x.npy --result y.npy --isa scalar", "--isa scalar"),
        ("audit exp --input x.npy --inputs all", "cannot be used with"),
        ("audit exp --input x.npy --shard 1/2", "cannot be used with"),
        ("audit exp --dtype f32,f16", "takes 1 operand"),
        ("audit exp --dtype f32 --subject ulplab:fast --mode accurate", "--mode accurate"),
        ("audit matrix_exp --dtype f32 --result-dtype f64", "--result-dtype"),
        ("time exp --dtype f32 --norm 9", "--norm is for matrices"),
        ("time exp --dtype f32 --subject std --mode fast", "--mode fast"),
        ("report --from saved.json --mode fast", "--mode"),
        ("report --from saved.json --seed 3", "--seed 3"),
        ("tolerances --from saved.json --backend cuda", "--backend cuda"),
        ("tolerances --from saved.json --dtype f32,f16", "no chosen audit has f16"),
        ("check --baseline saved.json --results saved.json --backend cuda", "--backend cuda"),
        ("check --baseline saved.json --prune", "--update"),
        ("perf compare HEAD --mode fast", "--mode fast"),
    ];
    if cfg!(target_os = "linux") {
        lines.push(("audit exp --dtype f32 --subject c:libm.so.6:expf --mode fast", "--mode fast"));
        lines.push(("explain exp 1 --dtype f32 --subject c:libm.so.6:expf --backend cuda", "--backend cuda"));
        lines.push(("tolerances --op exp --dtype f32 --subject c:libm.so.6:expf --isa scalar", "--isa scalar"));
    }
    lines.into_iter().for_each(|(line, cause)| shell.refuses(line, cause));
}

#[test]
fn a_result_is_judged_in_the_dtype_that_was_meant() {
    let shell = with_arrays(&[
        ("x64", "f64", "2"),
        ("y32", "f32", "1.4142135"),
        ("raw", "bf16", "2"),
        ("widened", "f32", "1.4140625"),
    ]);
    shell.refuses("audit sqrt --input x64.npy --result y32.npy --dtype f64", "holds f32, not f64");
    assert!(
        shell
            .stdout("audit sqrt --input x64.npy --result y32.npy", 0)
            .starts_with("Correctly rounded: sqrt in f64 → f32")
    );
    shell.stdout("audit sqrt --input x64.npy --result y32.npy --result-dtype f32 --max-ulp 0.5", 0);
    shell.stdout("audit cast --input x64.npy --result y32.npy", 0);
    let widened = record(&shell, "sqrt --dtype bf16 --input raw.npy --result widened.npy --max-ulp 0.5");
    assert_eq!((widened.get("result_dtype"), &widened["misrounded"]), (None, &json!(0)));
    shell.refuses("audit sqrt --dtype bf16 --input raw.npy --result y32.npy", "--result-dtype");
    shell.stdout("audit sqrt --dtype bf16 --input raw.npy --result y32.npy --result-dtype f32 --max-ulp 0.5", 0);
}

#[test]
fn an_ambiguous_name_is_refused_and_the_chosen_ones_are_shown() {
    let shell = Shell::new();
    let audit = "audit sqrt --dtype f32 --input io.csv --result io.csv --max-ulp 0.5";
    for header in
        ["x,y,y_kernel", "x,y,triton", "x,out,out_triton", "x,output,kernel_output", "x,result,x_bf16", "x,y,result"]
    {
        fs::write(shell.path("io.csv"), format!("{header}\n4,2,7\n")).unwrap();
        shell.refuses(audit, "is ambiguous; pick one as FILE:NAME");
    }
    for (text, name) in [("x,y\n4,2", "y"), ("x,result,result_ref\n4,2,7", "result"), ("X,Got,grad_x\n4,2,7", "Got")] {
        fs::write(shell.path("io.csv"), text).unwrap();
        assert!(shell.stdout(audit, 0).contains(&format!("result from io.csv:{name}, as f32[1]")), "{text}");
    }
    fs::write(shell.path("io.csv"), "x,result,note\n4,7,suspect\n9,3,\n16,4,\n").unwrap();
    assert!(shell.stdout(audit, 1).contains("3 (sampled"));
    for (text, cause) in [
        ("x,result\n4,\n9,\n", "line 2"),
        ("x\tresult\n4\t\n9\t\n", "line 2"),
        ("4.0,2.0\n9.0,3.0\n", "both the input and the result"),
        ("x,result\n2,1.41421\n3,1.73205\n", "line 2: \"1.41421\" has too few digits"),
        ("x,result\n4.000000,2.000000\n", "line 2: \"2.000000\" has too few digits"),
    ] {
        fs::write(shell.path("io.csv"), text).unwrap();
        shell.refuses(audit, cause);
    }
}

#[test]
fn integers_beside_raw_floats_need_a_dtype_each() {
    let shell = with_arrays(&[
        ("one", "i16", "1"),
        ("half", "bf16", "0.5"),
        ("bits", "i16", "16128"),
        ("y", "bf16", "-0.69140625"),
    ]);
    for line in ["eval xlogy one.npy half.npy", "audit xlogy --input one.npy half.npy --result y.npy"] {
        shell.refuses(&format!("{line} --dtype bf16"), "may be integers or the bits of bf16");
    }
    let value = |line: &str| shell.json(&format!("eval xlogy {line}"))["result"]["values"][0].clone();
    assert_eq!(value("one.npy half.npy --dtype i16,bf16"), json!(-0.69140625));
    for line in ["bits.npy half.npy --dtype bf16,bf16", "bits.npy bits.npy --dtype bf16"] {
        assert_eq!(value(line), json!(-0.345703125), "{line}");
    }
    shell.stdout("audit xlogy --input one.npy half.npy --result y.npy --dtype i16,bf16 --max-ulp 0.5", 0);
}

#[test]
fn a_column_that_is_named_as_the_operand_is_no_result() {
    let shell = with_arrays(&[]);
    ["a.csv", "b.csv"].iter().for_each(|name| fs::write(shell.path(name), "x\n9.5\n12\n").unwrap());
    shell.refuses("audit elu --dtype f32 --input a.csv --result b.csv", "its only column is \"x\"");
}

#[test]
fn a_subject_has_a_row_for_each_of_its_own_inputs_and_a_looser_limit_is_told() {
    let shell = with_arrays(&[]);
    let adopt = |text: &str, limit: &str| {
        fs::write(shell.path("x.txt"), text).unwrap();
        shell.stdout(
            &format!(
                "audit exp --dtype f32 --input x.txt --subject c:libm.so.6:expf --max-ulp {limit} --output one.json"
            ),
            0,
        );
        shell.stdout("check --baseline b.json --update --results one.json", 0)
    };
    assert!(![adopt("1\n2\n", "2"), adopt("3\n4\n", "2")].concat().contains("rose"));
    assert!(adopt("1\n2\n", "9").contains("rose from 2 to 9"));
    let stored: Value = serde_json::from_slice(&fs::read(shell.path("b.json")).unwrap()).unwrap();
    assert_eq!(stored["results"].as_array().unwrap().len(), 2);
}
