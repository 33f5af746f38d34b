//! Every audit says whether roundings explain its errors.

use std::f32::consts::FRAC_1_SQRT_2;

use half::{bf16, f16};
use num_complex::Complex32;
use ulplab_accuracy::reference::{self, Reference, References};
use ulplab_accuracy::{Array, Audit, Closure, DType, Parameters, Plan, Subject, Ulplab, merge};
use ulplab_reports::{Footnote, Grade, Record, text};

fn gelu(x: f32) -> f32 {
    0.5 * x * (1.0 + libm::erff(x * FRAC_1_SQRT_2))
}

fn narrow(x: f32) -> f32 {
    bf16::from_f32(x).to_f32()
}

fn in_bf16(function: fn(f32) -> f32) -> Closure<'static> {
    Closure::of_scalars("mine", move |x: bf16| bf16::from_f32(function(x.to_f32())))
}

/// The kinds of the findings that are no footnotes.
fn causes(record: &Record) -> Vec<&str> {
    record.findings.iter().filter(|finding| !finding.footnote).map(|finding| finding.kind.as_str()).collect()
}

#[track_caller]
fn assert_grade(record: &Record, grade: Grade, expected: &[&str]) {
    assert_eq!((record.grade, &causes(record)[..]), (Some(grade), expected), "{}", text::record(record, 0));
    assert_eq!(record.worst_beyond.is_some(), record.beyond_rounding > Some(0));
}

#[test]
fn three_gelus_with_the_same_largest_error_are_told_apart() {
    let run = |function| Audit::new("gelu").unwrap().run(&in_bf16(function), DType::BF16).unwrap();
    let sound = run(gelu);
    let cut = run(|x| f32::from_bits(gelu(x).to_bits() & 0xffff_0000));
    let variant = run(|x| 0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x * x * x)).tanh()));
    assert!([&sound, &cut, &variant].iter().all(|record| record.max_ulp > 200.0));
    assert_grade(&sound, Grade::Rounding, &[]);
    assert_grade(&cut, Grade::BeyondRounding, &["truncation"]);
    assert_grade(&variant, Grade::BeyondRounding, &["other_function"]);
    assert!(text::record(&sound, 0).starts_with("Rounding: gelu in bf16 by mine; its steps seem to have 2"));
    assert!(variant.findings[0].detail.contains("gelu_tanh") && sound.footnotes.contains_key(&Footnote::AsWritten));
}

#[test]
fn narrow_steps_are_beyond_rounding_until_they_are_allowed() {
    let (audit, in_steps) = (Audit::new("silu").unwrap(), in_bf16(|x| x * narrow(1.0 / (1.0 + (-x).exp()))));
    let record = audit.run(&in_steps, DType::BF16).unwrap();
    assert_eq!((record.grade, causes(&record)[0]), (Some(Grade::BeyondRounding), "narrow_intermediate"));
    assert!((6..=10).contains(&record.step_bits.unwrap()), "{:?}", record.step_bits);
    let marked = Audit::new("x * bf16(sigmoid(x))").unwrap();
    for audit in [audit.steps("bf16".parse().unwrap()), marked] {
        assert_eq!(audit.require(Grade::Rounding).run(&in_steps, DType::BF16).unwrap().passed, Some(true));
    }
}

#[test]
fn only_correct_rounding_sees_a_tie_that_goes_the_wrong_way() {
    let away = Closure::of_scalars("away", |x: f32| bf16::from_bits(((x.to_bits() + 0x8000) >> 16) as u16));
    let audit = Audit::new("cast").unwrap().result_dtype(DType::BF16).plan(Plan::Hard).ranges(&["1e-9..1e9"]);
    let passes = |grade, subject: &dyn Subject| audit.clone().require(grade).run(subject, DType::F32).unwrap().passed;
    assert_eq!([Grade::Rounding, Grade::CorrectlyRounded].map(|grade| passes(grade, &away)), [Some(true), Some(false)]);
    assert_eq!(passes(Grade::CorrectlyRounded, &Closure::of_scalars("even", bf16::from_f32)), Some(true));
}

#[test]
fn a_check_that_zeros_would_pass_is_inconclusive() {
    let zeros = in_bf16(|_| 0.0);
    for (op, range) in
        [("gelu", "-9..-7"), ("sqrt(x + 1) - sqrt(x)", "1e20..1e30"), ("x - x", "1..2"), ("exp", "-500..-200")]
    {
        let record =
            Audit::new(op).unwrap().ranges(&[range]).require(Grade::Rounding).run(&zeros, DType::BF16).unwrap();
        assert_eq!((record.grade, record.passed), (Some(Grade::Inconclusive), Some(false)), "{op}");
    }
    let record = Audit::new("gelu").unwrap().ranges(&["-9..-3"]).run(&zeros, DType::BF16).unwrap();
    assert_eq!(record.grade, Some(Grade::BeyondRounding));
}

#[test]
fn a_flush_is_a_footnote_in_f32_and_a_fault_in_f16() {
    let single = Closure::of_scalars("ftz", |x: f32| Some(x.exp()).filter(|y| !y.is_subnormal()).unwrap_or(0.0));
    let record = Audit::new("exp").unwrap().plan(Plan::Edges).run(&single, DType::F32).unwrap();
    assert_grade(&record, Grade::Rounding, &[]);
    assert!(record.flushed > 0 && text::record(&record, 0).contains("Footnotes"));
    let flush = |y: f16| if y.to_bits() < 0x400 { f16::ZERO } else { y };
    let half = Closure::of_scalars("ftz", move |x: f16| flush(f16::from_f32(x.to_f32().exp())));
    assert_grade(
        &Audit::new("exp").unwrap().run(&half, DType::F16).unwrap(),
        Grade::BeyondRounding,
        &["flush_to_zero"],
    );
}

#[test]
fn functions_without_a_formula_may_err_as_one_call_of_a_library() {
    let grade = |audit: Audit, subject: &dyn Subject, dtype: DType| {
        audit.plan(Plan::Random(300)).ranges(&["0.5..2"]).probe(false).run(subject, dtype).unwrap().grade.unwrap()
    };
    for (factor, expected) in [(1.0, Grade::Rounding), (1.000_01, Grade::BeyondRounding)] {
        let cube = Closure::of_scalars("mine", move |x: f32| x * x * x * factor);
        assert_eq!(
            grade(Audit::against(Reference::custom("cube", |[x]| x.clone().square() * x)), &cube, DType::F32),
            expected
        );
        let complex = Closure::of_scalars("mine", move |z: Complex32| z.exp() * factor);
        assert_eq!(grade(Audit::new("exp").unwrap(), &complex, DType::C64), expected);
    }
}

#[test]
fn a_matrix_is_allowed_its_condition_number_and_no_more() {
    let ours = Ulplab::new("matrix_exp", Default::default()).unwrap();
    let audit = Audit::new("matrix_exp").unwrap().families(&["markov"]).sizes(&[3]).without_conditions();
    for (factor, expected) in [(1.0 + 1e-15, Grade::Rounding), (1.0 + 1e-9, Grade::BeyondRounding)] {
        let scaled = Closure::of_arrays("scaled", |a| {
            let values: Vec<f64> =
                ours.evaluate(a, a[0].shape())?.values().iter().map(|value| value * factor).collect();
            Array::rounded(&values, DType::F64, a[0].shape())
        });
        assert_eq!(audit.run(&scaled, DType::F64).unwrap().grade, Some(expected));
    }
}

#[test]
fn a_formula_is_swept_screened_and_sharded_like_a_name() {
    let quick = Closure::of_scalars("mine", |x: f16| f16::from_f32(x.to_f32() / (1.0 + (-1.702 * x.to_f32()).exp())));
    let parameters = Parameters::default().with("slope", "1.702");
    let audit =
        Audit::against(reference::with_parameters("gate = sigmoid(slope * x)\n x * gate", &parameters).unwrap());
    let whole = audit.run(&quick, DType::F16).unwrap();
    assert!(whole.exhaustive && whole.grade == Some(Grade::Rounding), "{}", text::record(&whole, 0));
    assert_eq!(whole.op, "gate = sigmoid(slope * x); x * gate");
    let shard = |name: &str| (name.into(), audit.clone().shard(name.parse().unwrap()).run(&quick, DType::F16).unwrap());
    assert_eq!(merge(&["1/2", "2/2"].map(shard), &References::default()).unwrap(), whole);
    let part = audit.ranges(&["-12..-1"]);
    assert_eq!(part.run(&quick, DType::F16).unwrap(), part.screen(false).run(&quick, DType::F16).unwrap());
}

#[test]
fn a_case_from_a_tensor_has_its_index_and_a_pattern_of_them_is_named() {
    let values: Vec<f64> = (0..12 * 100).map(|place| f64::from(place % 97) / 24.0 + 0.5).collect();
    let x = Array::rounded(&values, DType::BF16, &[12, 100]).unwrap();
    let result = |(place, x): (usize, f64)| if place % 100 >= 96 { 0.0 } else { gelu(x as f32).into() };
    let got =
        Array::rounded(&x.values().into_iter().enumerate().map(result).collect::<Vec<_>>(), DType::BF16, &[12, 100])
            .unwrap();
    let record = Audit::new("gelu").unwrap().score(&[x], &got).unwrap();
    assert_eq!((record.beyond_rounding, causes(&record)[0]), (Some(48), "region"));
    assert!(record.findings[0].detail.contains("[:, 96:]"), "{}", record.findings[0].detail);
    let cases = record.worst.iter().chain(&record.worst_beyond);
    assert!(cases.map(|case| case.index.clone().unwrap()).all(|index| index[0] < 12 && index[1] >= 96));
}

#[test]
fn every_name_that_is_listed_is_a_reference_and_a_custom_one_may_take_that_of_a_formula() {
    assert!(reference::names().iter().all(|name| reference::find(name).unwrap().name() == *name));
    assert!(["softmax", "attention", "relu", "gelu"].iter().all(|name| reference::names().contains(name)));
    assert!(reference::find("sofmax").unwrap_err().to_string().contains("unknown op"));
    let halved = Audit::against(Reference::custom("relu", |[x]| x / 2)).ranges(&["1..2"]);
    assert_eq!(halved.run(&in_bf16(|x| x / 2.0), DType::BF16).unwrap().grade, Some(Grade::CorrectlyRounded));
}

#[test]
fn an_addend_that_was_saved_like_the_result_meets_its_own_row() {
    let array = |values: &[f64], shape: &[usize]| Array::rounded(values, DType::F32, shape).unwrap();
    let (a, c) = (array(&[1.0, 2.0, 3.0, 4.0], &[2, 2]), array(&[10.0, 20.0], &[2]));
    let grade =
        |result: Array| Audit::new("sum(a) + c").unwrap().score(&[a.clone(), c.clone()], &result).unwrap().grade;
    assert_eq!(grade(array(&[13.0, 27.0], &[2])), Some(Grade::CorrectlyRounded));
    assert_eq!(grade(array(&[23.0, 17.0], &[2])), Some(Grade::BeyondRounding));
    // What broadcasts as it stands is left so.
    assert_eq!(grade(array(&[13.0, 23.0, 17.0, 27.0], &[2, 2])), Some(Grade::CorrectlyRounded));
}
