//! The metric catches kernels that were broken on purpose, and names the fault.

use half::{bf16, f16};
use ulplab_accuracy::{Audit, Closure, Error, Plan};
use ulplab_kernels::{C64, DType, Element, Tensor};
use ulplab_reports::{Fault, Record};

/// Audits our kernel with `damage` done to each result, given the input and the right result.
fn damaged<T: Element>(
    audit: Audit,
    op: fn(&Tensor) -> ulplab_kernels::Result<Tensor>,
    damage: fn(T, T) -> T,
) -> Record {
    let subject = Closure::new("damaged", |x: &[Tensor]| {
        let pairs = x[0].to_vec()?.into_iter().zip(op(&x[0])?.to_vec()?);
        Tensor::from_slice(&pairs.map(|(x, right)| damage(x, right)).collect::<Vec<T>>(), x[0].shape())
    });
    audit.run(&subject, T::DTYPE).unwrap()
}

fn exp() -> Audit<'static> {
    Audit::new("exp").unwrap().max_ulp(0.5)
}

fn faults(record: &Record) -> Vec<Fault> {
    record.faults.iter().map(|fault| fault.kind).collect()
}

#[test]
fn an_undamaged_kernel_passes() {
    let record = damaged::<bf16>(exp(), Tensor::exp, |_, right| right);
    assert_eq!((record.passed, record.count, record.misrounded), (Some(true), 65536, 0));
    assert_eq!(record.histogram.iter().map(|bin| bin.count).sum::<u64>(), 65536);
}

#[test]
fn truncation_and_offsets_show_in_the_maximum() {
    let truncating =
        damaged::<bf16>(exp(), Tensor::exp, |x, _| bf16::from_bits((x.to_f32().exp().to_bits() >> 16) as u16));
    assert!((0.99..=1.0).contains(&truncating.max_ulp) && truncating.misrounded > 1000);
    let offset = |_, right: f64| right.next_up().next_up();
    let offset = damaged(exp().plan(Plan::Random(20_000)).ranges(&["0.1..0.4"]), Tensor::exp, offset);
    assert!((2.49..2.51).contains(&offset.max_ulp), "{}", offset.max_ulp);
    assert_eq!([truncating.passed, offset.passed], [Some(false); 2]);
}

#[test]
fn one_wrong_input_is_found_and_named() {
    let record = damaged::<bf16>(
        exp(),
        Tensor::exp,
        |x, right| if x.to_f32() == 8.875 { bf16::from_f32(7168.0) } else { right },
    );
    assert_eq!((record.passed, record.misrounded), (Some(false), 1));
    assert_eq!((&*record.worst[0].input_bits[0], &*record.worst[0].rounded), ("0x410e", "7136"));
    assert!((record.max_ulp - (7168.0 - 8.875_f64.exp()) / 32.0).abs() < 1e-12);
}

#[test]
fn rounding_twice_misses_two_f16_inputs() {
    let record = damaged::<f16>(exp(), Tensor::exp, |x, _| f16::from_f32(x.to_f64().exp() as f32));
    let mut inputs: Vec<&str> = record.worst[..2].iter().map(|case| &*case.inputs[0]).collect();
    inputs.sort_unstable();
    assert_eq!((record.misrounded, inputs), (2, vec!["0.007297515869140625", "0.0226898193359375"]));
}

#[test]
fn faults_are_counted_apart_although_the_maximum_stays_at_one_half() {
    type Damage = fn(f32, f32) -> f32;
    let table: [(Damage, Fault, &str); 6] = [
        (|x, right| if x > 88.72283 - 1e-5 { f32::INFINITY } else { right }, Fault::EarlyOverflow, "early_overflow"),
        (|x, right| if x.is_finite() { right.min(f32::MAX) } else { right }, Fault::LateOverflow, "wrong_special"),
        (
            |_, right| if right.is_subnormal() && right > 2e-45 { 0.0 } else { right },
            Fault::FlushedResult,
            "flush_to_zero",
        ),
        (|x, right| if x.is_nan() { 1.0 } else { right }, Fault::WrongNan, "wrong_special"),
        (|x, right| if x == f32::INFINITY { -x } else { right }, Fault::WrongInfinity, "wrong_special"),
        (|_, right| if right == 0.0 { -0.0 } else { right }, Fault::WrongZeroSign, "wrong_special"),
    ];
    for (damage, fault, finding) in table {
        let record = damaged(exp().plan(Plan::Edges), Tensor::exp, damage);
        assert_eq!((faults(&record), &*record.findings[0].kind), (vec![fault], finding));
        assert_eq!((record.passed, record.misrounded), (Some(false), 0), "{fault:?}");
        assert_eq!((record.flushed > 0, record.special_mismatches > 0), (fault.is_flush(), !fault.is_flush()));
        assert!(record.max_ulp <= 0.5);
    }
}

#[test]
fn flushing_is_counted_exactly_and_can_be_allowed() {
    let audit = || Audit::new("reciprocal").unwrap().max_ulp(0.5);
    let flush: fn(f16, f16) -> f16 = |x, right| match x.classify() {
        std::num::FpCategory::Subnormal => f16::INFINITY.copysign(x),
        _ => right,
    };
    let record = damaged(audit(), Tensor::reciprocal, flush);
    // The subnormals up to 2^-16 overflow anyway.
    assert_eq!(
        (faults(&record), record.flushed, record.passed),
        (vec![Fault::FlushedInput], 2 * (1023 - 256), Some(false))
    );
    let allowed = damaged(audit().allow_flush(true), Tensor::reciprocal, flush);
    assert_eq!((allowed.flushed, allowed.passed), (record.flushed, Some(true)));
}

#[test]
fn each_part_of_a_complex_result_is_judged_by_its_own_size() {
    let audit = exp().max_ulp(0.501).plan(Plan::Random(3000));
    let lose_small_part = |_, z: C64| if z.im.abs() < 1e-9 * z.re.abs() { C64::new(z.re, z.im * 1.001) } else { z };
    assert!(damaged(audit.clone(), Tensor::exp, lose_small_part).max_ulp > 1000.0);
    let naive = damaged::<C64>(audit.plan(Plan::Edges), Tensor::exp, |z, _| C64::from_polar(z.re.exp(), z.im));
    assert!(faults(&naive).contains(&Fault::EarlyOverflow));
}

#[test]
fn a_subject_that_returns_the_wrong_shape_is_an_error() {
    let short = Closure::new("short", |x: &[Tensor]| x[0].slice(0, ..1, 1)?.exp());
    assert!(
        matches!(exp().run(&short, DType::F16), Err(Error::Subject { reason, .. }) if reason.contains("shape [1]"))
    );
}
