//! A custom reference gives the right value, or says that it is undecided.

use std::sync::Arc;

use half::bf16;
use rug::Float;
use rug::float::Constant;
use ulplab_accuracy::reference::{Reference, References};
use ulplab_accuracy::{Array, Audit, Closure, DType, Error, Plan, gate, merge, tolerances};
use ulplab_reports::{Environment, Record, Results};

type Formula = fn(Float) -> Float;

/// The correctly rounded f64, which a NaN or else a one is faulted for not being.
fn value(formula: fn(Float) -> Float, x: f64) -> Result<f64, Error> {
    let audit = Audit::against(Reference::custom("mine", move |[x]| formula(x)));
    let array = |value: f64| Array::rounded(&[value], DType::F64, &[1]).unwrap();
    let fault = |got| audit.score(&[array(x)], &array(got)).map(|record| record.faults.into_iter().next());
    Ok(fault(f64::NAN).transpose().or_else(|| fault(1.0).transpose()).unwrap()?.example.rounded.parse().unwrap())
}

fn normal_distribution(x: &Float) -> Float {
    (1 + (x / Float::with_val(x.prec(), 2).sqrt()).erf()) / 2
}

fn density(x: &Float) -> Float {
    (-x.clone().square() / 2_u8).exp() / (Float::with_val(x.prec(), Constant::Pi) * 2_u8).sqrt()
}

/// The same with erfc, which does not cancel.
fn tail(x: &Float) -> Float {
    (-x.clone() / Float::with_val(x.prec(), 2).sqrt()).erfc() / 2
}

#[test]
fn a_term_that_two_precisions_both_lose_is_found() {
    type Formula = fn(Float) -> Float;
    let pairs: [(Formula, Formula); 3] = [
        (|x| normal_distribution(&x) * x, |x| tail(&x) * x),
        (|x| normal_distribution(&x) + density(&x) * x, |x| tail(&x) + density(&x) * x),
        (|x| normal_distribution(&x) / density(&x) + x.sin(), |x| tail(&x) / density(&x) + x.sin()),
    ];
    for ((cancelling, careful), x) in pairs.into_iter().flat_map(|pair| [-9.0, -25.0, -37.0, -60.0].map(|x| (pair, x)))
    {
        assert_eq!(value(cancelling, x).unwrap(), careful(Float::with_val(200, x)).to_f64(), "{x}");
    }
    assert!((value(pairs[0].0, -25.0).unwrap() / -7.6e-137 - 1.0).abs() < 0.01);
}

#[test]
fn what_no_precision_settles_is_undecided() {
    let formulas: [(Formula, f64); 4] = [
        (|x| normal_distribution(&x) / density(&x), -1000.0),
        (|x| normal_distribution(&x).ln(), -1000.0),
        (|x| x.exp().ln_1p(), 1e30),
        (|x| x.clone().sinh() / x.cosh(), 1e30),
    ];
    for (formula, x) in formulas {
        let outcome = value(formula, x);
        assert!(matches!(outcome, Err(Error::Undecided { .. })), "{x}: {outcome:?}");
    }
}

#[test]
fn true_zeros_poles_and_limits_are_decided() {
    let cases: [(Formula, f64, f64); 7] = [
        (|x| normal_distribution(&x) * x, 0.0, 0.0),
        (|x| normal_distribution(&x) * x, -1e30, 0.0),
        (|x| normal_distribution(&x) * x, 1e30, 1e30),
        (|x| Float::with_val(x.prec(), Constant::Pi) / x, 0.0, f64::INFINITY),
        (|x| x.exp() - 1, 1e30, f64::INFINITY),
        (|x| ((-x).exp() + 1_u8).recip(), -1e30, 0.0),
        (|x| x.exp().ln_1p(), 1e5, 1e5),
    ];
    for (formula, x, expected) in cases {
        assert_eq!(value(formula, x).unwrap(), expected, "{x}");
    }
    assert!(value(|x| x.sin().ln(), 4.0).unwrap().is_nan());
}

#[test]
fn a_cancelling_gelu_gives_the_record_of_the_one_built_in() {
    let custom = Reference::custom("my_gelu", |[x]| normal_distribution(&x) * x);
    let subject = Closure::of_scalars("erfc", |x: f32| (f64::from(x) * tail(&Float::with_val(60, x)).to_f64()) as f32);
    for audit in [Audit::against(custom), Audit::new("gelu").unwrap()] {
        let record = audit
            .plan(Plan::Random(300))
            .probe(false)
            .ranges(&["-3e38..3e38"])
            .max_ulp(0.501)
            .run(&subject, DType::F32)
            .unwrap();
        assert_eq!(record.passed, Some(true), "{}", ulplab_reports::text::record(&record, 0));
    }
}

#[test]
fn it_is_sharded_gated_and_given_tolerances_like_one_built_in() {
    let cube = Reference::custom("cube", |[x]| x.clone().square() * x);
    let known = References::default().with(&cube).unwrap();
    let audit = Audit::against(&cube).ranges(&["1..4"]);
    let subject = |spoilt: f32| {
        Closure::of_scalars("mine", move |x: bf16| bf16::from_f32(x.to_f32().powi(3) + f32::from(x.to_f32() == spoilt)))
    };
    let [sound, broken] = [0.0, 2.0].map(|spoilt| audit.run(&subject(spoilt), DType::BF16).unwrap());
    let shard =
        |name: &str| (name.into(), audit.clone().shard(name.parse().unwrap()).run(&subject(2.0), DType::BF16).unwrap());
    let shards = ["1/2", "2/2"].map(shard);
    assert_eq!(merge(&shards, &known).unwrap(), broken);
    assert!(merge(&shards, &References::default()).unwrap_err().to_string().contains("unknown op \"cube\""));

    let file = |record: &Record| Results { results: vec![record.clone()], ..Results::new(Environment::default()) };
    let verdict = gate::compare(&file(&sound), &file(&broken), &known).unwrap().to_text();
    assert!(verdict.contains("cube(2) in bf16, input 0x4000: was 8"), "{verdict}");
    assert!(tolerances(&file(&sound), &known, 1.25).unwrap().tolerances[0].exact.catches.contains(&"truncation"));
    assert!(known.with(Reference::custom("Cube", |[x]| x)).is_err());
}

#[test]
fn it_is_freed_with_its_last_owner() {
    let witness = Arc::new(());
    let held = witness.clone();
    let audit = Audit::against(Reference::custom("mine", move |[x]| x + Arc::strong_count(&held)));
    assert_eq!(Arc::strong_count(&witness), 2);
    drop(audit);
    assert_eq!(Arc::strong_count(&witness), 1);
}

#[test]
fn it_takes_any_number_of_operands() {
    let total = Reference::custom("total", |[a, b, c, d, e, f]| a + b + c + d + e + f);
    let summing = |operands: usize| {
        Closure::of_arrays("mine", move |arrays| {
            let columns: Vec<Vec<f64>> = arrays[..operands].iter().map(Array::values).collect();
            let sums: Vec<f64> =
                (0..arrays[0].count()).map(|row| columns.iter().map(|column| column[row]).sum()).collect();
            Array::rounded(&sums, DType::F16, arrays[0].shape())
        })
    };
    for plan in [Plan::Random(500), Plan::Spaced(500)] {
        let audit = Audit::against(&total).plan(plan).ranges(&["-100..100"]).max_ulp(0.5).probe(false);
        let [all, short] = [6, 5].map(|operands| audit.run(&summing(operands), DType::F16).unwrap());
        assert_eq!((all.passed, short.passed, short.worst[0].inputs.len()), (Some(true), Some(false), 6));
    }
}
