//! A derived tolerance passes the kernel that it came from, and little else.

use half::f16;
use ulplab_accuracy::reference::References;
use ulplab_accuracy::{Audit, Closure, Plan, tolerances};
use ulplab_kernels::DType;
use ulplab_reports::tolerances::{Derived, Tolerance};
use ulplab_reports::{Environment, Results};

type Kernel = fn(f64) -> f64;

fn nearest(value: f64) -> f16 {
    ulplab_kernels::Tensor::full(&[1], value, DType::F16).unwrap().to_vec().unwrap()[0]
}

fn derived(op: &str, kernel: Kernel, plan: Plan, range: &str) -> Derived {
    let subject = Closure::of_scalars("mine", move |x: f16| nearest(kernel(x.to_f64())));
    let record = Audit::new(op).unwrap().plan(plan).ranges(&[range]).run(&subject, DType::F16).unwrap();
    tolerances(&Results { results: vec![record], ..Results::new(Environment::default()) }, &References::default(), 1.25)
        .unwrap()
        .tolerances
        .remove(0)
}

#[test]
fn it_covers_every_input_and_half_of_it_does_not() {
    let table: [(&str, Kernel, Kernel); 5] = [
        ("exp", f64::exp, |x| x.exp() * 1.002),
        ("exp", f64::exp, |x| nearest(x * std::f64::consts::LOG2_E).to_f64().exp2()),
        ("exp", f64::exp, |x| if x < -9.7 { 0.0 } else { x.exp() * 1.0001 }),
        ("expm1", f64::exp_m1, |x| nearest(x.exp()).to_f64() - 1.0),
        ("sin", f64::sin, |x| x.sin() + 2e-5),
    ];
    for (op, exact, kernel) in table {
        let inputs = || (0..=u16::MAX).map(|bits| f16::from_bits(bits).to_f64()).filter(|x| (-20.0..=10.0).contains(x));
        let passes = |Tolerance { rtol, atol }, is_rounded: bool| {
            inputs().all(|x| {
                let reference = if is_rounded { nearest(exact(x)).to_f64() } else { exact(x) };
                (nearest(kernel(x)).to_f64() - reference).abs() <= atol + rtol * reference.abs()
            })
        };
        let [whole, sampled] = [Plan::All, Plan::Random(20_000)].map(|plan| derived(op, kernel, plan, "-20..10"));
        for row in [&whole, &sampled] {
            assert!(passes(row.exact.tolerance, false) && passes(row.rounded.tolerance, true), "{row:?}");
        }
        let Tolerance { rtol, atol } = whole.exact.tolerance;
        assert!(rtol < 0.02 && (whole.margin, sampled.margin) == (1.0, 1.25), "{whole:?}");
        assert!(!passes(Tolerance { rtol: rtol / 2.0, atol: atol / 2.0 }, false), "{whole:?}");
    }
}

#[test]
fn what_no_tolerance_covers_is_counted() {
    let row = derived("exp", |x| if x >= 11.0 { f64::INFINITY } else { x.exp() }, Plan::All, "0..12");
    // From 11 to 11.0859375 in steps of 2^-7.
    assert_eq!((row.uncovered, row.rounded.tolerance), (12, Tolerance::default()));
}
