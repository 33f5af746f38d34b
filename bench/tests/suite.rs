//! What the suite covers and what a timing says. No test asserts a speed.

use std::collections::BTreeSet;

use ulplab_bench::suite::{Extent, contests};
use ulplab_bench::{Effort, Error, Layout, Subject, Workload, time};
use ulplab_kernels::{Context, DType, Device, ops};

fn ids() -> Vec<String> {
    let mut ids = Vec::new();
    for contest in contests(Context::default(), Device::Cpu, Extent::Full) {
        let (op, dtype, size) = (contest.workload.op(), contest.workload.dtype(), contest.workload.label());
        ids.extend(contest.subjects.iter().map(|subject| format!("{op}/{dtype}/{}/{size}", contest.variant(subject))));
    }
    ids
}

#[test]
fn every_op_has_a_benchmark_and_a_floor_in_every_dtype() {
    let ids = ids();
    assert_eq!(ids.iter().collect::<BTreeSet<_>>().len(), ids.len(), "ids must be unique");
    for (op, dtype) in ops::entries().flat_map(|op| DType::ALL.iter().map(move |&dtype| (op, dtype))) {
        for variant in ["accurate", "copy"] {
            let id =
                format!("{}/{dtype}/{variant}/{}", op.name(), if op.takes_matrices() { "4096x4x4" } else { "1048576" });
            assert_eq!(ids.contains(&id), op.supports(dtype), "{id}");
        }
    }
}

/// People filter by these, and criterion files its history under them.
#[test]
fn the_ids_are_stable() {
    let ids = ids();
    for id in [
        "exp/bf16/accurate/1",
        "exp/f32/fast/16777216",
        "exp/f64/parallel/16777216",
        "reciprocal/f16/std/4096",
        "reciprocal/f32/transposed/1048576",
        "xlogy/f32/stepped/1048576",
        "xlogy/bf16/broadcast/1048576",
        "xlogy/f64/scalar/1048576",
        "matrix_exp/f32/fast/1x512x512",
        "matrix_exp/f64/hard/16x64x64",
    ] {
        assert!(ids.iter().any(|known| known == id), "{id}");
    }
}

#[test]
fn each_subject_gets_a_timing_in_its_place() {
    let subjects = ["std", "ulplab:fast:scalar", "copy"].map(|text| Subject::parse(text, Context::default()).unwrap());
    let workload = Workload::new("xlogy", DType::F32, Layout::Contiguous, 77).unwrap();
    let timings = time(&workload, &subjects, Effort::QUICK, 0).unwrap();
    assert_eq!(timings.iter().map(|timing| &*timing.subject).collect::<Vec<_>>(), ["std", "ulplab", "copy"]);
    assert_eq!(
        (timings[1].settings.mode.as_deref(), timings[1].settings.isa.as_deref()),
        (Some("fast"), Some("scalar"))
    );
    for timing in timings {
        assert!([f64::MIN_POSITIVE, timing.ns_quartiles[0], timing.ns_per_call, timing.ns_quartiles[1]].is_sorted());
        assert_eq!((timing.ns_per_element, workload.bytes()), (timing.ns_per_call / 77.0, 77 * 12));
    }
}

#[test]
fn each_kind_of_values_is_what_its_name_says() {
    type Test = fn(f32) -> bool;
    let kinds: [(&str, Test); 6] = [
        ("ordinary", |value| value.is_normal() && value.abs() < 1e4),
        ("nan", f32::is_nan),
        ("-inf", |value| value == f32::NEG_INFINITY),
        ("zeros", |value| value == 0.0),
        ("subnormal", f32::is_subnormal),
        ("huge", |value| value.is_finite() && value > 1e38),
    ];
    for (name, is_so) in kinds {
        let workload = Workload::new("xlogy", DType::F32, Layout::Stepped, 100)
            .unwrap()
            .with_values(name.parse().unwrap())
            .unwrap();
        assert!(
            workload.operands(0).unwrap().iter().flat_map(|operand| operand.to_vec().unwrap()).all(is_so),
            "{name}"
        );
        let [timing] = &time(&workload, &[Subject::Copy { parallel: false }], Effort::QUICK, 0).unwrap()[..] else {
            panic!()
        };
        assert_eq!((timing.values.as_deref().unwrap_or("ordinary"), timing.ns_by_round.len()), (name, timing.rounds));
    }
}

/// A baseline that computed something else would make every ratio meaningless.
#[test]
fn the_plain_loops_compute_their_ops() {
    for &op in ops::ALL {
        let draw = |seed| ulplab_kernels::make_tensor(&[50], DType::F64).low(0.5).seed(seed).build().unwrap();
        let tensors: Vec<_> = (0..op.operands().len() as u64).map(draw).collect();
        let inputs: Vec<Vec<f64>> = tensors.iter().map(|tensor| tensor.to_vec().unwrap()).collect();
        let mut output = [0.0_f64; 50];
        let inputs: Vec<&[u8]> = inputs.iter().map(|input| bytemuck::cast_slice(input)).collect();
        op.plain_loop(DType::F64).unwrap()(&inputs, bytemuck::cast_slice_mut(&mut output));
        let ours = Context::default().apply(op, &tensors.iter().map(Into::into).collect::<Vec<_>>()).unwrap();
        ulplab_kernels::testing::assert_ulp(&ulplab_kernels::Tensor::from_slice(&output, &[50]).unwrap(), &ours, 4.0);
    }
}

#[test]
fn work_that_cannot_be_timed_is_refused() {
    let exp = |dtype, layout, size| Workload::new("exp", dtype, layout, size);
    for size in [0, (1 << 28) + 1] {
        assert!(matches!(exp(DType::F32, Layout::Contiguous, size), Err(Error::Size { .. })));
    }
    assert!(matches!(exp(DType::F32, Layout::Scalar, 1), Err(Error::NoScalarOperand("exp"))));
    let complex = exp(DType::C64, Layout::Contiguous, 1).unwrap();
    assert!(matches!(time(&complex, &[Subject::Std], Effort::QUICK, 0), Err(Error::NoPlainLoop { .. })));
}

#[test]
fn a_device_is_timed_beside_its_own_copy_with_the_transfers_apart() {
    let all = contests(Context::default(), Device::CudaHost, Extent::Full);
    let contest = all
        .iter()
        .find(|contest| (contest.workload.dtype(), contest.workload.size()) == (DType::F32, 1 << 20))
        .unwrap();
    let variants: Vec<String> = contest.subjects.iter().map(|subject| contest.variant(subject)).collect();
    assert_eq!(variants, ["accurate", "fast", "transfers", "copy"].map(|name| format!("cuda-host-{name}")));
    for timing in time(&contest.workload, &contest.subjects, Effort::QUICK.with_rounds(1), 0).unwrap() {
        assert_eq!(
            (timing.settings.backend.as_deref(), timing.settings.gpu, timing.settings.isa),
            (Some("cuda-host"), None, None)
        );
    }
}
