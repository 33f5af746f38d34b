//! A wrong result counts in whatever call it was seen, and once.

use half::f16;
use ulplab_accuracy::reference::References;
use ulplab_accuracy::{Audit, Closure, DEFAULT_MARGIN, Plan, merge, tolerances};
use ulplab_kernels::{DType, Tensor};
use ulplab_reports::{Environment, Results, text};

/// A square root that gives 1 wherever `is_spoilt` says, given the place, the length and the value.
fn spoilt(is_spoilt: fn(usize, usize, f16) -> bool) -> Closure<'static> {
    Closure::new("planted", move |x: &[Tensor]| {
        let root = |(index, value): (usize, f16)| match is_spoilt(index, x[0].numel(), value) {
            true => f16::ONE,
            false => f16::from_f32(value.to_f32().sqrt()),
        };
        Tensor::from_slice(&x[0].to_vec()?.into_iter().enumerate().map(root).collect::<Vec<_>>(), x[0].shape())
    })
}

fn audit() -> Audit<'static> {
    Audit::new("sqrt").unwrap().max_ulp(0.5)
}

#[test]
fn a_fault_that_no_batch_of_the_plan_reaches_fails_the_limit() {
    let faults: [fn(usize, usize, f16) -> bool; 4] = [
        |index, count, _| index >= count / 8 * 8,
        |_, count, _| count == 1,
        |index, _, _| index >= 1 << 16,
        |index, count, value| index >= count / 8 * 8 && value == f16::INFINITY,
    ];
    for (number, fault) in faults.into_iter().enumerate() {
        let record = audit().run(&spoilt(fault), DType::F16).unwrap();
        assert_eq!((record.passed, record.count), (Some(false), 1 << 16), "{number}");
        assert!(!record.is_flawless() && !record.is_conclusive() && text::record(&record, 0).contains('≥'));
        assert_eq!(audit().probe(false).run(&spoilt(fault), DType::F16).unwrap().passed, Some(true));
        let results = Results { results: vec![record], ..Results::new(Environment::default()) };
        assert_eq!(
            tolerances(&results, &References::default(), DEFAULT_MARGIN).unwrap().tolerances[0].basis,
            "sampled"
        );
    }
}

#[test]
fn a_result_that_the_plan_has_too_is_counted_once() {
    let subject = spoilt(|_, _, value| value.to_bits() % 3 == 0);
    for plan in [Plan::All, Plan::Edges, Plan::Hard, Plan::Spaced(500), Plan::Random(10), Plan::Random(40_000)] {
        let [probed, plain] =
            [true, false].map(|probe| audit().plan(plan).probe(probe).run(&subject, DType::F16).unwrap());
        assert_eq!(probed, plain, "{plan}");
    }
}

#[test]
fn shards_count_the_probes_as_the_whole_audit_does() {
    let subject = spoilt(|index, count, value| index >= count / 8 * 8 || value.to_bits() % 5 == 0);
    let shard = |text: &str| (text.to_owned(), audit().shard(text.parse().unwrap()).run(&subject, DType::F16).unwrap());
    assert_eq!(
        merge(&["1/3", "2/3", "3/3"].map(shard), &References::default()).unwrap(),
        audit().run(&subject, DType::F16).unwrap()
    );
}

#[test]
fn given_inputs_are_passed_whole_and_probed() {
    let x = [Tensor::full(&[4, 16], 9, DType::F16).unwrap()];
    let passes = |fault| audit().run_on(&spoilt(fault), &x).unwrap().passed;
    assert_eq!(passes(|_, _, _| false), Some(true));
    assert_eq!([passes(|_, count, _| count == 64), passes(|index, count, _| index >= count / 8 * 8)], [Some(false); 2]);
}
