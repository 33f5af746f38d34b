//! Rearrangements, stages and long chains.

use rand::RngExt;
use rand::seq::SliceRandom;

use super::parse;
use super::tensors::{array, assert_close, draw, evaluate};
use crate::array::Array;
use crate::exact::{Evaluation, Mode, Precision, Roundings};
use crate::number::DType;
use crate::support::{Control, generator};

fn counting(shape: &[usize]) -> Array<'static> {
    array(&(0..shape.iter().product()).map(|index: usize| index as f64).collect::<Vec<_>>(), shape)
}

fn places(places: &[i64], shape: &[usize]) -> Array<'static> {
    Array::from_slice(places, shape).unwrap().into_owned()
}

#[test]
fn each_movement_gives_what_numpy_gives() {
    let cases: [(&str, &[usize], &[f64]); 8] = [
        ("sum(reshape(x, (-1, 2)))", &[3, 1], &[1.0, 5.0, 9.0]),
        ("permute(unsqueeze(x, (0, -1)), (2, 0, 3, 1))", &[3, 1, 1, 2], &[0.0, 3.0, 1.0, 4.0, 2.0, 5.0]),
        ("squeeze(sum(x, 0), 0)", &[3], &[3.0, 5.0, 7.0]),
        ("broadcast_to(sum(x), (2, 2))", &[2, 2], &[3.0, 3.0, 12.0, 12.0]),
        ("slice(x, step=2)", &[2, 2], &[0.0, 2.0, 3.0, 5.0]),
        ("slice(slice(x, -1, axis=0), -9, -1)", &[1, 2], &[3.0, 4.0]),
        ("slice(x, 2, 1)", &[2, 0], &[]),
        ("cat((-slice(x, 2), slice(x, 3), slice(x, 0, 2)))", &[2, 3], &[-2.0, 0.0, 1.0, -5.0, 3.0, 4.0]),
    ];
    for (text, shape, expected) in cases {
        assert_eq!(parse(text).result_shape(&[&[2, 3]]).unwrap(), shape, "{text}");
        assert_close(&parse(text), &[counting(&[2, 3])], expected);
    }
    for source in ["x", "x + 0"] {
        let gather = |axis: i32| parse(&format!("gather({source}, i, {axis})"));
        assert_close(&gather(0), &[counting(&[2, 3]), places(&[1, 1], &[2, 1])], &[3.0, 4.0, 5.0, 3.0, 4.0, 5.0]);
        assert_close(&gather(1), &[counting(&[2, 3]), places(&[2, 0], &[2, 1])], &[2.0, 3.0]);
        assert_close(&gather(-1), &[counting(&[5]), places(&[4, 0, 2, 2], &[2, 2])], &[4.0, 0.0, 2.0, 2.0]);
    }
}

#[test]
fn a_movement_that_does_not_fit_is_refused() {
    let operands = [counting(&[2, 3]), places(&[0, 3], &[2])];
    for (text, reason) in [
        ("reshape(x, (4, -1))", "cannot be reshaped"),
        ("reshape(x, (-1, -1))", "no shape"),
        ("reshape(x, (2000000000, 2000000000, 2000000000))", "overflows"),
        ("broadcast_to(x, (3, 2))", "broadcast"),
        ("permute(x, (0, -2))", "not different axes"),
        ("permute(x, 0)", "no order"),
        ("squeeze(x)", "not all of size 1"),
        ("cat((x, x.T))", "cannot be joined"),
        ("gather(x, i)", "the index i holds 3, but its axis has 3 places"),
        ("gather(x, i - 1)", "an operand itself"),
    ] {
        let formula = parse(text);
        let error = Evaluation::new(&formula, &operands[..formula.operands().len()], Roundings::ANY).err().unwrap();
        assert!(error.to_string().contains(reason), "{error}");
    }
}

/// The certain evaluator finds each element by its index alone, and so checks the fast one's regions.
#[test]
fn random_chains_of_movements_agree_across_blocks() {
    const FACTORS: [usize; 7] = [2, 3, 4, 5, 7, 6, 5];
    let mut random = generator(5, 0);
    for _ in 0..40 {
        let (mut text, mut factors) = (String::from("y = x * 3"), FACTORS);
        for _ in 0..2 {
            factors.shuffle(&mut random);
            let (first, second) = (random.random_range(0..4), random.random_range(4..8));
            let shape = [&factors[..first], &factors[first..second], &factors[second..]];
            let [a, b, c] = shape.map(|run| run.iter().product::<usize>());
            let (order, axis) = (["(2, 0, 1)", "(0, 2, 1)", "(0, 1, 2)"][first % 3], random.random_range(0..3));
            text += &format!(
                "; y = permute(reshape(y, ({a}, {b}, {c})), {order})
                 y = cat((slice(y, 1, None, 2, {axis}), slice(y, 0, None, 2, {axis})), {axis})"
            );
        }
        let mut values = evaluate(&parse(&text), &[counting(&[60, 420])], 97);
        values.sort_by(f64::total_cmp);
        assert!(values.iter().enumerate().all(|(index, &value)| value == 3.0 * index as f64), "{text}");
    }
}

#[test]
fn layers_are_cut_into_stages_and_keep_their_values() {
    let formula = parse(&("x = x + attention(x @ w, gather(tanh(x), i, 0), x) @ w / 8;".repeat(3) + "x"));
    let reversed: Vec<i64> = (0..12).rev().collect();
    let operands = [draw("x", &[12, 4], DType::F32, 1), draw("w", &[4, 4], DType::F32, 1), places(&reversed, &[12, 1])];
    evaluate(&formula, &operands, 5);
    let evaluation = Evaluation::new(&formula, &operands, Roundings::ANY).unwrap();
    assert!(evaluation.program().instructions.iter().filter(|instruction| instruction.is_stage).count() >= 6);
}

#[test]
fn a_long_chain_leaves_the_stack_alone() {
    assert_close(&parse(&("x = x + 1;".repeat(20_000) + "x")), &[counting(&[2])], &[20_000.0, 20_001.0]);
}

#[test]
fn steps_in_f32_reach_as_far_in_a_result_of_f64_and_never_narrow_the_audits() {
    let operands = [draw("x", &[50], DType::F32, 1)];
    let reach = |text: &str, result: DType, steps: Option<Precision>| {
        let evaluation = Evaluation::new(&parse(text), &operands, Roundings::new(result, steps).unwrap()).unwrap();
        evaluation.estimator(Mode::Plain).estimate(&evaluation.blocks()[0]).reaches[0]
    };
    let (in_f32, coarse) = (reach("softmax(x)", DType::F32, None), Some(Precision::TF32));
    assert_eq!(reach("in_f32(softmax(x))", DType::F64, None), in_f32);
    assert!(reach("y = softmax(x); in_f32(y)", DType::F64, None) < 1e-6 * in_f32);
    assert_eq!(reach("in_f32(softmax(x))", DType::F32, coarse), reach("softmax(x)", DType::F32, coarse));
}

fn reaches(text: &str, operands: &[Array<'_>], is_prepared: bool) -> Vec<f64> {
    let evaluation = Evaluation::new(&parse(text), operands, Roundings::new(DType::F32, None).unwrap()).unwrap();
    if is_prepared {
        evaluation.prepare(Control::default()).unwrap();
    }
    let mut estimator = evaluation.estimator(Mode::Plain);
    evaluation.blocks().iter().flat_map(|block| estimator.estimate(block).reaches.clone()).collect()
}

#[test]
fn runs_narrow_the_reach_of_a_long_chain_unless_it_may_leap() {
    let operands = [draw("x", &[8, 32], DType::F32, 1), draw("w", &[32, 32], DType::F32, 1)];
    let gain = |layer: &str, count: usize| {
        let text = format!("x = bf16({layer} @ w / 6);").repeat(count) + "x";
        let [wide, narrow] = [false, true].map(|is_prepared| reaches(&text, &operands, is_prepared));
        assert!(wide.iter().zip(&narrow).all(|(wide, narrow)| narrow <= wide && *narrow > 0.0));
        wide.iter().sum::<f64>() / narrow.iter().sum::<f64>()
    };
    assert!(gain("relu(x)", 5) > 10.0);
    assert_eq!(gain("relu(x)", 2), 1.0);
    assert_eq!(gain("where(x > 0, x, 1)", 5), 1.0);
}

#[test]
fn a_rounded_number_is_never_taken_for_a_nan() {
    let operands = [draw("x", &[50], DType::F32, 1)];
    assert_eq!(
        reaches("where(isnan(exp(x)), 0, exp(x) * x)", &operands, false),
        reaches("exp(x) * x", &operands, false)
    );
}
