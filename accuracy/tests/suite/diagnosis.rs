//! Each kind of finding, from a fault that was planted. A sound kernel has none.

use std::f32::consts::{LN_2, LOG2_E};
use std::sync::atomic::{AtomicU32, Ordering};

use half::{bf16, f16};
use ulplab_accuracy::{Audit, Closure, Error, Plan, ScalarFunction, Ulplab};
use ulplab_kernels::{Context, DType, Mode, Tensor};
use ulplab_reports::{Record, text};

fn audit<S, F: ScalarFunction<S>>(op: &str, ranges: &[&str], function: F) -> Record {
    let audit = Audit::new(op)
        .unwrap()
        .plan(Plan::Random(if F::DTYPES.0 == DType::F64.into() { 3000 } else { 50_000 }))
        .ranges(ranges);
    audit.run(&Closure::of_scalars("planted", function), F::DTYPES.0).unwrap()
}

fn right_exp(x: f32) -> f32 {
    f64::from(x).exp() as f32
}

/// The record must have just this finding, with these words and an example that is wrong.
#[track_caller]
fn assert_finds(record: &Record, kind: &str, words: &str) {
    let [finding] = &record.findings[..] else { panic!("{}", text::record(record, 0)) };
    let example = finding.example.as_ref().unwrap();
    assert!(
        finding.kind == kind && finding.detail.contains(words) && example.result_bits != example.rounded_bits,
        "{finding:?}"
    );
}

#[test]
fn sound_kernels_have_no_finding() {
    let fast = Ulplab::new("exp", Context::default().with_mode(Mode::Fast)).unwrap();
    for record in [
        audit("exp", &[], f32::exp),
        audit("tanh", &[], f32::tanh),
        audit("atan", &[], f32::atan),
        audit("sin", &[], f64::sin),
        audit("sqrt", &[], |x: bf16| bf16::from_f32(x.to_f32().sqrt())),
        audit("xlogy", &["1..9"], |x: f32, y: f32| x * y.ln()),
        Audit::new("exp").unwrap().run(&fast, DType::F32).unwrap(),
    ] {
        assert_eq!(record.findings, [], "{}", record.op);
        assert!(record.mean_error.unwrap().abs() < 0.05 || record.op == "atan", "{}", text::record(&record, 0));
    }
}

#[test]
fn an_overflow_by_a_rounding_is_no_flushed_input() {
    let rounding_twice = |x: f16, y: f16| x * f16::from_f32(y.to_f32().ln());
    let record = audit("xlogy", &["6512..6512", "4e-5..5e-5"], rounding_twice);
    assert!(record.flushed == 0 && record.findings.iter().any(|finding| finding.kind == "early_overflow"));
    let flushing = audit("xlogy", &["6512..6512", "4e-5..5e-5"], |_: f16, _: f16| f16::NEG_INFINITY);
    assert_finds(&flushing, "flush_to_zero", "operand");
}

#[test]
fn a_kernel_that_only_flushes_passes_where_that_is_allowed() {
    let flushing =
        Closure::of_scalars("planted", |x: f32| if right_exp(x).is_subnormal() { 0.0 } else { right_exp(x) });
    for screen in [false, true] {
        let audit = Audit::new("exp").unwrap().plan(Plan::Random(2000)).ranges(&["-105..-102"]).screen(screen);
        let record = audit.max_ulp(0.5).allow_flush(true).run(&flushing, DType::F32).unwrap();
        assert!(record.passed == Some(true) && record.misrounded == 0 && record.flushed > 1000);
    }
}

#[test]
fn truncation_is_told_from_a_bias() {
    let cut = |value: f64| f64::from_bits(value.to_bits() & !0x1fff_ffff) as f32;
    let truncating = audit("sin", &["-9..9"], |x: f32| cut(f64::from(x).sin()));
    assert_finds(&truncating, "truncation", "100 % of those");
    let high = audit("exp", &["1..9"], |x: f32| right_exp(x).next_up());
    assert_finds(&high, "bias", "too high");
    assert!((high.mean_error.unwrap() - 1.0).abs() < 0.01 && (high.percentiles[0].up_to - 1.0).abs() < 0.07);
    assert_finds(
        &audit("sin", &["1..9"], |x: f32| (f64::from(x).sin() * (1.0 + 4e-8)) as f32),
        "bias",
        "too large in magnitude",
    );
}

#[test]
fn narrow_intermediates_are_found_at_the_start_in_the_middle_and_at_the_end() {
    let half = |value: f32| f16::from_f32(value).to_f32();
    let in_bf16 = |value: f32| bf16::from_f32(value).to_f32();
    for (record, words) in [
        (
            audit("exp", &["0.1..9"], |x: f32| half(x.exp())),
            "only 11 significant bits of 24, as if they had passed through f16",
        ),
        (audit("exp", &["0.1..9"], |x: f32| in_bf16(x).exp()), "x rounded to bf16 first"),
        (audit("exp", &["0.1..9"], |x: f32| half(x * LOG2_E).exp2()), "rounding x·log2 e to f16"),
        (audit("log", &["2..900"], |x: f32| half(x.log2()) * LN_2), "results stay the same"),
        (audit("exp", &["0.1..9"], |x: f64| f64::from((x as f32).exp())), "through f32"),
        (
            audit("xlogy", &["2..900"], |x: bf16, y: bf16| bf16::from_f32(x.to_f32() * in_bf16(y.to_f32().ln()))),
            "rounding log y to bf16",
        ),
    ] {
        assert_finds(&record, "narrow_intermediate", words);
    }
    // As inaccurate as those, but for another reason.
    let rough = audit("exp", &["-0.5..0.5"], |x: f32| 1.0 + x * (1.0 + x * (0.5 + x / 6.0)));
    assert!(rough.max_ulp > 1000.0 && rough.findings.iter().all(|finding| finding.kind != "narrow_intermediate"));
}

#[test]
fn faults_at_the_ends_of_the_range_are_named() {
    assert_finds(
        &audit("exp", &[], |x: f32| if x > 88.0 { f32::INFINITY } else { right_exp(x) }),
        "early_overflow",
        "in range",
    );
    assert_finds(
        &audit("exp", &["-80..0"], |x: f32| if x < -70.0 { 0.0 } else { right_exp(x) }),
        "flush_to_zero",
        "a normal number",
    );
    let flushing = |x: f32| (if x.is_subnormal() { 0.0 * x } else { x }).sqrt();
    assert_finds(&audit("sqrt", &[], flushing), "flush_to_zero", "a subnormal operand");
    assert_finds(&audit("log", &[], |x: f32| x.abs().ln()), "wrong_special", "NaN");
}

fn cast<S, F: ScalarFunction<S>>(function: F) -> Record {
    let audit = Audit::new("cast").unwrap().ranges(&["-6e4..6e4"]).result_dtype(F::DTYPES.1);
    audit.run(&Closure::of_scalars("planted", function), F::DTYPES.0).unwrap()
}

/// To so many significant bits, with ties to even.
fn shortened(x: f32, bits: u32) -> f32 {
    let dropped = 24 - bits;
    f32::from_bits((x.to_bits() + (1 << (dropped - 1)) - 1 + (x.to_bits() >> dropped & 1)) >> dropped << dropped)
}

#[test]
fn ties_that_go_away_from_zero_are_told_from_results_that_all_do() {
    assert_finds(&cast(|x: f32| bf16::from_bits(((x.to_bits() + 0x8000) >> 16) as u16)), "ties_away", "not to even");
    assert_finds(
        &cast(|x: f32| bf16::from_bits(((x.to_bits() + 0xffff) >> 16) as u16)),
        "bias",
        "too large in magnitude",
    );
    // The exact values lie just inside the ties.
    let beside_ties = audit("xlog1py", &["3..3", "1e-200..1e-100"], |x: f64, y: f64| x * y);
    assert!(beside_ties.misrounded > 100 && beside_ties.findings.iter().all(|finding| finding.kind != "ties_away"));
}

#[test]
fn a_double_rounding_is_named_by_its_first_format() {
    assert_finds(&cast(|x: f32| bf16::from_f32(shortened(x, 11))), "narrow_intermediate", "to f16 first");
    assert_finds(&cast(|x: f32| bf16::from_f32(shortened(x, 10))), "narrow_intermediate", "to about 10 bits first");
    assert_finds(&cast(|x: f64| f16::from_f32(x as f32)), "narrow_intermediate", "to f32 first");
}

#[test]
fn steps_in_f32_are_no_finding_and_steps_in_bf16_are() {
    let run = |round: fn(f32) -> f32| {
        let silu = move |x: bf16| bf16::from_f32(x.to_f32() * round(1.0 / (1.0 + (-x.to_f32()).exp())));
        Audit::new("silu")
            .unwrap()
            .ranges(&["-80..80"])
            .run(&Closure::of_scalars("planted", silu), DType::BF16)
            .unwrap()
    };
    assert_eq!(run(|value| value).findings, []);
    assert_finds(&run(|value| shortened(value, 8)), "narrow_intermediate", "rounding sigmoid x to bf16");
}

#[test]
fn a_wrong_sign_is_no_flush_and_no_narrow_intermediate() {
    let kinds = |record: Record| record.findings.into_iter().map(|finding| finding.kind).collect::<Vec<_>>();
    let unsigned = Closure::of_scalars("planted", |x: f32, y: f32| x.abs().powf(y));
    let record = Audit::new("pow").unwrap().plan(Plan::Edges).allow_flush(true).run(&unsigned, DType::F32).unwrap();
    assert_eq!((record.flushed, kinds(record)), (0, vec!["wrong_sign".into(), "wrong_special".into()]));
    let below_zero = |x: f32| (0.5 * (0.5 * f64::from(x.clamp(-18.0, 18.0))).tanh() * (1.0 + 1.2e-7)) as f32 + 0.5;
    assert_eq!(kinds(audit("sigmoid", &["-80..80"], below_zero)), ["wrong_sign", "cancellation"]);
}

#[test]
fn zeros_are_put_down_to_what_explains_them() {
    assert_finds(&audit("expm1", &["-1..1"], |x: f32| x.exp() - 1.0), "cancellation", "subtracted");
    assert_finds(&audit("log1p", &["0..1"], |x: f64| (1.0 + x).ln()), "cancellation", "subtracted");
    assert_finds(
        &audit("exp", &["-9..9"], |x: f32| if x > 8.0 { 0.0 } else { right_exp(x) }),
        "wrong_zero",
        "far from an underflow",
    );
}

#[test]
fn a_finding_counts_as_the_record_does_and_shows_one_of_its_own_errors() {
    // A few results are far too low, and they are not what the finding is about.
    let record = audit("exp", &["1..9"], |x: f32| if x > 8.9 { 0.5 * right_exp(x) } else { right_exp(x).next_up() });
    assert_finds(&record, "bias", &format!("of the {} misrounded results", ulplab_reports::grouped(record.misrounded)));
    assert!(record.findings[0].example.as_ref().unwrap().error_ulp.unwrap() < 2.0);
}

#[test]
fn a_tail_that_differs_is_told_from_chance() {
    let run = |is_odd_one: &(dyn Fn(usize, usize) -> bool + Sync)| {
        let subject = Closure::new("planted", |x: &[Tensor]| {
            let result = |(index, value): (usize, f32)| {
                if is_odd_one(index, x[0].numel()) { right_exp(value).next_up() } else { right_exp(value) }
            };
            Tensor::from_slice(&x[0].to_vec()?.into_iter().enumerate().map(result).collect::<Vec<_>>(), x[0].shape())
        });
        Audit::new("exp").unwrap().plan(Plan::Random(1 << 14)).ranges(&["-9..9"]).run(&subject, DType::F32).unwrap()
    };
    assert_finds(&run(&|index, count| index >= count / 16 * 16), "position_dependent", "as element");
    for rest in [2, 4, 6] {
        assert_finds(&run(&|index, count| count % 8 == rest && index + 1 == count), "position_dependent", "as element");
    }
    assert_finds(&run(&|index, _| index == 1024), "position_dependent", "as element");
    let calls = AtomicU32::new(0);
    assert_finds(
        &run(&|_, _| calls.fetch_add(1, Ordering::Relaxed) % 1000 == 999),
        "nondeterministic",
        "The same call",
    );
}

#[test]
fn errors_at_large_operands_of_both_signs_gather_by_magnitude() {
    let subject =
        Closure::of_scalars("mine", |x: f32| f64::from(x).sin() as f32 * if x.abs() < 8.0 { 1.0 } else { 1.001 });
    let record =
        Audit::new("sin").unwrap().plan(Plan::Random(5000)).ranges(&["-30..30"]).run(&subject, DType::F32).unwrap();
    let range = &record.hot_ranges[0];
    let [from, to] = [&range.from, &range.to].map(|text| text.parse::<f32>().unwrap());
    assert!(range.operand == "|x|" && (8.0..9.0).contains(&from) && (29.0..=30.0).contains(&to), "{range:?}");
}

#[test]
fn the_range_where_errors_gather_is_that_of_the_fault() {
    let record = audit("exp", &[], |x: f32| if (10.0..11.0).contains(&x) { x.exp() * 1.000001 } else { x.exp() });
    let range = &record.hot_ranges[0];
    let [from, to] = [&range.from, &range.to].map(|end| end.parse::<f32>().unwrap());
    assert!((10.0..10.1).contains(&from) && (10.9..11.0).contains(&to) && range.inside == range.count, "{range:?}");
}

#[test]
fn a_panic_is_an_error_that_names_its_input() {
    let subject = Closure::of_scalars("fragile", |x: f16| if x.to_f32() == 3.5 { panic!("no") } else { x });
    let Err(Error::Subject { reason, .. }) = Audit::new("exp").unwrap().run(&subject, DType::F16) else { panic!() };
    assert_eq!(reason, "for x = 3.5 (0x4300), it panicked: no");
}

#[test]
fn errors_that_are_everywhere_gather_nowhere() {
    let record = audit("reciprocal", &[], |x: f32| (1.0 / x).next_up());
    assert!(record.misrounded > 1000 && record.hot_ranges.is_empty(), "{:?}", record.hot_ranges);
}
