use sha2::{Digest, Sha256};

use super::*;
use crate::score::tensor::{Expectation, Options};

fn reference(text: &str, settings: &[&str]) -> (Formula, Parameters) {
    let parameters = Parameters::parse(settings).unwrap();
    (if Formula::is_name(text) { Formula::named } else { Formula::parse }(text, &parameters).unwrap(), parameters)
}

fn plan(text: &str, settings: &[&str], dtype: DType) -> TensorPlan {
    let (formula, parameters) = reference(text, settings);
    TensorPlan::new(&formula, &parameters, &[dtype], dtype).unwrap()
}

fn first_shapes(plan: &TensorPlan) -> Vec<Vec<usize>> {
    plan.draws().next().unwrap().unwrap().operands.iter().map(|operand| operand.shape().to_vec()).collect()
}

/// Each name, and each of its gradients.
fn names() -> Vec<String> {
    let with_gradients = |name: &str| {
        let operands = reference(name, &[]).0.operands().to_vec();
        let gradients =
            operands.iter().filter(|operand| *operand != "target").map(|operand| format!("{name}_backward_{operand}"));
        gradients.chain([name.into()]).collect::<Vec<_>>()
    };
    Formula::tensor_names().flat_map(with_gradients).collect()
}

/// Only log_softmax has infinite results, where it is masked.
fn assert_results_are_in_range(text: &str, settings: &[&str]) {
    let (formula, _) = reference(text, settings);
    for Draw { name, operands } in plan(text, settings, DType::F16).draws().map(Result::unwrap) {
        let expectation = Expectation::new(&formula, &operands, DType::F16, &Options::default()).unwrap();
        let is_in_range = |value: f64| value.abs() < 65504.0 || text == "log_softmax" && value == f64::NEG_INFINITY;
        assert!(
            expectation.all().unwrap().iter().all(|exact| is_in_range(exact.value)),
            "{text} {settings:?} on {name}"
        );
    }
}

#[test]
fn every_named_reference_has_finite_results_in_f16() {
    // The gradient of a standard deviation of zero is undefined.
    names().iter().filter(|name| *name != "std_backward_x").for_each(|name| assert_results_are_in_range(name, &[]));
}

#[test]
fn parameters_and_formulas_get_inputs_that_fit() {
    for (text, settings) in [
        ("softmax", &["axis=0"][..]),
        ("sum_backward", &["axis=2"]),
        ("layer_norm", &["axis=-3", "eps=1e-12"]),
        ("rms_norm", &["eps=0"]),
        ("cross_entropy_backward", &["axis=0"]),
        ("attention", &["mask=True", "scale=0.5"]),
        ("attention", &["causal=True"]),
        ("rope", &["interleaved=True"]),
        ("silu_backward", &[]),
        ("x * rsqrt(mean(x**2) + 1e-5) * w", &[]),
        ("m = max(x); p = exp(x - m); p / sum(p)", &[]),
        ("relu(x @ w.T + b)", &[]),
        ("sum(x * y, axis=0)", &[]),
    ] {
        assert_results_are_in_range(text, settings);
    }
}

#[test]
fn the_families_lie_along_the_axis() {
    let plan = plan("logsumexp", &["axis=0"], DType::F32);
    let draw = plan.draws().map(Result::unwrap).find(|draw| draw.name == "masked tiles").unwrap();
    let (shape, values) = (draw.operands[0].shape(), draw.operands[0].values());
    assert_eq!(shape, [1003, 6]);
    assert!(values.iter().step_by(6).take(512).all(|&value| value == f64::NEG_INFINITY));
}

fn named_draw(plan: &TensorPlan, name: &str) -> Vec<Array<'static>> {
    plan.draws().map(Result::unwrap).find(|draw| draw.name == name).unwrap().operands
}

#[test]
fn a_row_spans_all_the_reduced_axes() {
    let plan = plan("var(x, axis=(0, 2))", &[], DType::F32).shapes(&[vec![4, 3, 5]]).unwrap();
    let values = named_draw(&plan, "rows with a large offset")[0].values();
    let is_like_its_row = |(index, value): (usize, &f64)| (value - values[index / 5 % 3 * 5]).abs() < 20.0;
    assert!(values.iter().enumerate().all(is_like_its_row) && values[0] * values[5] < -1e4);
}

#[test]
fn later_operands_get_hard_values_too() {
    let operands = named_draw(&plan("swiglu", &[], DType::BF16), "mixed rows in the later operands");
    let [x, y] = [0, 1].map(|place| operands[place].values().into_iter().fold(0.0, f64::max));
    assert!(x < 10.0 && y > 100.0, "{x} {y}");
}

#[test]
fn attention_gets_batches_and_unless_it_is_causal_more_keys_than_queries() {
    let shapes = |setting| -> Vec<Vec<usize>> {
        let operands = named_draw(&plan("attention", &[setting], DType::BF16), "several batches");
        operands.iter().map(|operand| operand.shape().into()).collect()
    };
    assert_eq!(shapes("mask=True"), [[2, 3, 19, 16], [2, 3, 67, 16], [2, 3, 67, 16], [2, 1, 19, 67]]);
    assert_eq!(shapes("causal=True"), [[2, 3, 19, 16]; 3]);
}

#[test]
fn a_formula_gets_masks_unless_they_make_it_undefined() {
    let has_masks = |text| plan(text, &[], DType::F32).draws().any(|draw| draw.unwrap().name == "masked tiles");
    assert!(has_masks("m = max(x); p = exp(x - m); p / sum(p)"));
    assert!(!has_masks("-sum(softmax(x) * log_softmax(x))"));
}

#[test]
fn given_shapes_are_kept_and_completed() {
    let shaped = |text, shapes: &[&[usize]]| {
        plan(text, &[], DType::BF16).shapes(&shapes.iter().map(|shape| shape.to_vec()).collect::<Vec<_>>())
    };
    assert_eq!(first_shapes(&shaped("layer_norm", &[&[2, 3, 5]]).unwrap()), [&[2, 3, 5][..], &[5], &[5]]);
    assert_eq!(first_shapes(&shaped("matmul_backward_b", &[&[4, 2, 3], &[3]]).unwrap())[0], [4, 2]);
    assert_eq!(first_shapes(&shaped("cross_entropy_backward", &[&[4, 9]]).unwrap()), [&[4][..], &[4, 9], &[4]]);
    for (text, shapes) in
        [("softmax", &[&[1][..]][..]), ("swiglu", &[&[], &[]]), ("rope", &[&[3, 8], &[3, 4], &[3, 4]])]
    {
        assert!(shaped(text, shapes).unwrap().draws().all(|draw| draw.is_ok()), "{text}");
    }
    for (text, shapes) in [
        ("softmax", &[&[4, 0][..]][..]),
        ("softmax", &[&[1 << 20, 1 << 20]]),
        ("softmax", &[&[4], &[4]]),
        ("softmax", &[]),
        ("matmul", &[&[4, 4]]),
        ("matmul", &[&[4, 3], &[4, 3]]),
        ("attention", &[&[4]]),
    ] {
        assert!(shaped(text, shapes).is_err(), "{text} {shapes:?}");
    }
}

#[test]
fn narrow_and_integer_dtypes_hold_what_is_drawn() {
    let (formula, parameters) = reference("cross_entropy", &[]);
    let plan = TensorPlan::new(&formula, &parameters, &[DType::F8E4M3Fn, DType::U8], DType::F32).unwrap();
    for Draw { operands, .. } in plan.draws().map(Result::unwrap) {
        assert!(operands[0].values().iter().all(|logit| logit.is_finite()));
        assert!(operands[1].values().iter().all(|&target| target < operands[0].shape()[1] as f64));
    }
    assert!(TensorPlan::new(&formula, &parameters, &[DType::C64], DType::F32).is_err());
    assert!(TensorPlan::new(&formula, &parameters, &[DType::F32; 3], DType::F32).is_err());
}

#[test]
fn rotary_tables_hold_cosines_and_sines_of_one_angle_for_each_pair() {
    for (setting, partner) in [("interleaved=False", 32), ("interleaved=True", 1)] {
        let draw = plan("rope", &[setting], DType::F64).draws().next().unwrap().unwrap();
        let [cos, sin] = [1, 2].map(|operand| draw.operands[operand].values());
        assert!(cos.iter().zip(&sin).all(|(cos, sin)| (cos.hypot(*sin) - 1.0).abs() < 1e-15));
        assert!(sin[64] == libm::sin(1.0) && sin[64 + partner] == sin[64] && sin[66] < sin[64]);
    }
}

/// Baselines store digests of results, so a change here makes every one of them stale.
#[test]
fn the_bits_depend_on_the_seed_alone() {
    let digest = |seed| {
        let plans = ["layer_norm", "cross_entropy", "matmul", "attention", "rope"]
            .map(|name| plan(name, &[], DType::F64).seed(seed));
        let operands = plans.iter().flat_map(TensorPlan::draws).flat_map(|draw| draw.unwrap().operands);
        let bytes: Vec<u8> = operands.flat_map(|operand| operand.bits()).flat_map(u64::to_le_bytes).collect();
        format!("{:.16x}", Sha256::digest(bytes))
    };
    assert_eq!(digest(0), "bdccb134007cdf5b");
    assert_ne!(digest(1), digest(0));
}
