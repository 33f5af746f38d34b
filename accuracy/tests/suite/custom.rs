//! A custom reference gives the right value, or says that it is undecided.

use rug::Float;
use rug::float::Constant;
use ulplab_accuracy::reference::Reference;
use ulplab_accuracy::{Audit, Closure, Error, Plan};
use ulplab_kernels::{DType, Tensor};

type Formula = fn(Float) -> Float;

/// The correctly rounded f64, which a NaN or else a one is faulted for not being.
fn value(formula: fn(Float) -> Float, x: f64) -> Result<f64, Error> {
    let audit = Audit::against(Reference::custom("mine", move |[x]| formula(x)));
    let tensor = |value: f64| Tensor::from_slice(&[value], &[1]).unwrap();
    let fault = |got| audit.score(&[tensor(x)], &tensor(got)).map(|record| record.faults.into_iter().next());
    Ok(fault(f64::NAN)?.or(fault(1.0)?).unwrap().example.rounded.parse().unwrap())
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
        let record =
            audit.plan(Plan::Random(300)).ranges(&["-3e38..3e38"]).max_ulp(0.501).run(&subject, DType::F32).unwrap();
        assert_eq!(record.passed, Some(true), "{}", ulplab_reports::text::record(&record, 0));
    }
}
