use rand::RngExt;

use super::parse;
use crate::array::Array;
use crate::exact::{Evaluation, Formula, Mode, Parameters, Roundings};
use crate::number::{DType, Format};
use crate::support::generator;

const INF: f64 = f64::INFINITY;

fn named(name: &str, settings: &[&str]) -> Formula {
    Formula::named(name, &Parameters::parse(settings).unwrap()).unwrap()
}

pub fn array(values: &[f64], shape: &[usize]) -> Array<'static> {
    Array::rounded(values, DType::F64, shape).unwrap()
}

/// Targets and masks for operands of those names, and otherwise floats between −2 and 2.
pub fn draw(name: &str, shape: &[usize], dtype: DType, seed: u64) -> Array<'static> {
    let (mut random, count) = (generator(seed, name.bytes().map(u64::from).sum()), shape.iter().product());
    match name {
        "target" => Array::from_bits((0..count).map(|_| random.random_range(0..3)), DType::I64).reshaped(shape),
        "mask" => Array::from_bits((0..count).map(|index| u64::from(index % 3 != 1)), DType::Bool).reshaped(shape),
        _ => Array::rounded(&(0..count).map(|_| random.random_range(-2.0..2.0)).collect::<Vec<_>>(), dtype, shape),
    }
    .unwrap()
}

/// The fast evaluator's values. Every `step`-th is checked to be within its bound of MPFR's.
pub fn evaluate(formula: &Formula, operands: &[Array<'_>], step: usize) -> Vec<f64> {
    let evaluation = Evaluation::new(formula, operands, Roundings::new(DType::F32, None).unwrap()).unwrap();
    let (mut estimator, mut certifier) = (evaluation.estimator(Mode::Plain), evaluation.certifier());
    let shape = evaluation.program().padded_shape();
    let mut values = vec![None; shape.iter().product()];
    for region in evaluation.blocks() {
        let field = estimator.estimate(&region);
        for (place, index) in region.indices(shape).into_iter().enumerate() {
            let estimate = field.get(place);
            assert!(values[index].replace(estimate.value).is_none() && estimate.reach >= 0.0);
            if index % step == 0 {
                let exact = certifier.decide(index, Format::of(DType::F64)).value;
                let error = (exact.clone() - estimate.value).abs();
                let is_right = error <= estimate.bound * 1.01
                    || exact == estimate.value
                    || exact.is_nan() && estimate.value.is_nan();
                assert!(is_right && estimate.bound < 1e-9, "{formula} at {index} is {exact}, not {estimate:?}");
            }
        }
    }
    values.into_iter().map(Option::unwrap).collect()
}

pub fn assert_close(formula: &Formula, operands: &[Array<'_>], expected: &[f64]) {
    let values = evaluate(formula, operands, 1);
    let is_close = |(a, b): (&f64, &f64)| a == b || (a - b).abs() < 1e-12 || a.is_nan() && b.is_nan();
    assert!(values.len() == expected.len() && values.iter().zip(expected).all(is_close), "{formula} gives {values:?}");
}

#[test]
fn each_named_reference_gives_its_textbook_value() {
    let (ln2, ln3) = (2_f64.ln(), 3_f64.ln());
    let (x, logits) = (array(&[1.0, 3.0, 7.0, -1.0], &[2, 2]), array(&[0.0, ln3, -INF, 5.0], &[2, 2]));
    let (w, ones) = (array(&[2.0, 10.0], &[2]), array(&[1.0, 1.0], &[2]));
    let targets = Array::from_slice(&[0_i64, 1], &[2]).unwrap();
    let (q, k, v) = (array(&[ln3, ln3], &[2, 1]), array(&[0.0, 1.0], &[2, 1]), array(&[4.0, 8.0], &[2, 1]));
    let mask = Array::new(DType::Bool, &[2], &[0_u8, 1][..]).unwrap();
    let (row, cos, sin) = (array(&[1.0, 2.0, 3.0, 4.0], &[4]), array(&[1.0, 0.0], &[2]), array(&[0.0, 1.0], &[2]));
    type Case<'a> = (&'a str, &'a [&'a str], &'a [&'a Array<'a>], &'a [f64]);
    let cases: &[Case<'_>] = &[
        ("sum", &[], &[&x], &[4.0, 6.0]),
        ("mean", &["axis=0"], &[&x], &[4.0, 1.0]),
        ("var", &[], &[&x], &[1.0, 16.0]),
        ("var", &["correction=1", "axis=None"], &[&x], &[35.0 / 3.0]),
        ("cumsum", &["axis=0"], &[&x], &[1.0, 3.0, 8.0, 2.0]),
        ("logsumexp", &[], &[&logits], &[2.0 * ln2, 5.0]),
        ("logsumexp", &[], &[&array(&[-INF, -INF, INF, 1e9], &[2, 2])], &[-INF, INF]),
        ("softmax", &[], &[&logits], &[0.25, 0.75, 0.0, 1.0]),
        ("log_softmax", &[], &[&logits], &[-2.0 * ln2, ln3 - 2.0 * ln2, -INF, 0.0]),
        ("rms_norm", &["eps=11"], &[&x, &w], &[0.5, 7.5, 14.0 / 6.0, -10.0 / 6.0]),
        ("layer_norm", &["eps=0"], &[&x, &w, &ones], &[-1.0, 11.0, 3.0, -9.0]),
        ("dot", &[], &[&x, &w], &[32.0, 4.0]),
        ("matmul", &[], &[&x, &x], &[22.0, 0.0, 0.0, 22.0]),
        ("matmul", &[], &[&logits, &cos], &[0.0, -INF]),
        ("attention", &[], &[&q, &k, &v], &[7.0, 7.0]),
        ("attention", &["scale=2", "causal=True"], &[&q, &k, &v], &[4.0, 7.6]),
        ("attention", &["mask=True"], &[&q, &k, &v, &mask], &[8.0, 8.0]),
        ("attention", &["mask=True"], &[&q, &k, &v, &array(&[ln3, 0.0], &[2])], &[6.0, 6.0]),
        ("swiglu", &[], &[&q, &v], &[3.0 * ln3, 6.0 * ln3]),
        ("geglu", &[], &[&k, &v], &[0.0, 8.0 * 0.841_344_746_068_543]),
        ("rope", &[], &[&row, &cos, &sin], &[1.0, -4.0, 3.0, 2.0]),
        ("rope", &["interleaved=True"], &[&row, &cos, &sin], &[1.0, 2.0, -4.0, 3.0]),
        ("cross_entropy", &[], &[&logits, &targets], &[2.0 * ln2, 0.0]),
        ("cross_entropy_backward", &[], &[&w, &logits, &targets], &[-1.5, 1.5, 0.0, 0.0]),
        ("log_softmax_backward", &[], &[&ones, &logits], &[0.5, -0.5, 1.0, -1.0]),
        ("max_backward", &[], &[&w, &array(&[3.0, 3.0, -INF, 0.0], &[2, 2])], &[1.0, 1.0, 0.0, 10.0]),
        ("sum", &[], &[&array(&[], &[2, 0])], &[0.0, 0.0]),
    ];
    for (name, settings, operands, expected) in cases {
        assert_close(
            &named(name, settings),
            &operands.iter().map(|operand| operand.view()).collect::<Vec<_>>(),
            expected,
        );
    }
}

#[test]
fn the_lookup_says_what_it_does_not_know() {
    for (name, setting, reason) in [
        ("softmax", "eps=1", "softmax has no parameter eps; it takes axis"),
        ("gelu_backward", "axis=0", "it takes none"),
        ("rms_norm_backward", "eps=1", "choose from rms_norm_backward_x, rms_norm_backward_w"),
        ("rms_norm_backward_b", "eps=1", "unknown operand"),
        ("softmax_backwards", "axis=0", "unknown reference"),
        ("attention", "mask=2", "True or False"),
        ("attention", "causal=maybe", "no constant"),
    ] {
        let error = Formula::named(name, &Parameters::parse(&[setting]).unwrap()).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}

/// Each with its operands' shapes.
fn small_cases() -> Vec<(Formula, Vec<&'static [usize]>)> {
    const X: &[usize] = &[2, 3, 4];
    let mut cases: Vec<(Formula, Vec<&[usize]>)> = vec![
        (named("rms_norm", &[]), vec![X, &[4]]),
        (
            parse("y = permute(reshape(x, (4, -1, 2)), (1, -1, 0)); exp(y) * broadcast_to(unsqueeze(w, 0), (2, 4))"),
            vec![X, &[4]],
        ),
        (parse("in_f32(squeeze(logsumexp(x, 1), 1))"), vec![X]),
        (named("layer_norm", &["axis=(-2, -1)"]), vec![X, &[3, 4], &[4]]),
        (named("dot", &[]), vec![X, &[4]]),
        (named("matmul", &[]), vec![X, &[4, 5]]),
        (named("matmul", &[]), vec![&[3], X]),
        (named("matmul", &[]), vec![X, &[4]]),
        (named("attention", &["causal=True"]), vec![X, &[5, 4], &[2, 5, 3]]),
        (named("attention", &["mask=True"]), vec![X, X, X, &[3, 3]]),
        (named("swiglu", &[]), vec![X, &[3, 1]]),
        (named("geglu", &[]), vec![&[4], X]),
        (named("rope", &[]), vec![X, &[3, 4], &[3, 2]]),
        (named("rope", &["interleaved=True"]), vec![X, &[3, 2], &[4]]),
        (named("cross_entropy", &["axis=1"]), vec![X, &[2, 4]]),
        (parse("m = max(x * 0.1, axis=0); min(tanh(x)) * m + transpose(transpose(x, 0, 2) * 2, 2, 0)"), vec![X]),
    ];
    for name in ["sum", "mean", "var", "std", "cumsum", "logsumexp", "softmax", "log_softmax"] {
        cases.extend(["axis=-1", "axis=0", "axis=(0, 2)"].map(|axis| (named(name, &[axis]), vec![X])));
    }
    cases
}

#[test]
fn every_gradient_is_the_slope_along_a_direction() {
    const STEP: f64 = 1e-6;
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    for (formula, shapes) in small_cases() {
        let names = formula.operands();
        let operands: Vec<Array<'_>> =
            names.iter().zip(&shapes).map(|(name, shape)| draw(name, shape, DType::F32, 1)).collect();
        let g = draw("g", &formula.result_shape(&shapes).unwrap(), DType::BF16, 1);
        for (place, name) in names.iter().enumerate().filter(|(place, _)| operands[*place].dtype().is_floating()) {
            let direction = draw(name, shapes[place], DType::F64, 2).values();
            let [above, below] = [STEP, -STEP].map(|step| {
                let mut moved = operands.clone();
                let values: Vec<f64> =
                    operands[place].values().iter().zip(&direction).map(|(x, d)| x + step * d).collect();
                moved[place] = array(&values, shapes[place]);
                dot(&evaluate(&formula, &moved, 1), &g.values())
            });
            let gradient = evaluate(&formula.gradient(name).unwrap(), &[&[g.view()], &operands[..]].concat(), 1);
            let slope = (above - below) / (2.0 * STEP);
            assert!((dot(&gradient, &direction) - slope).abs() < 1e-6 * (1.0 + slope.abs()), "{formula} by {name}");
            assert_eq!(gradient.len(), direction.len());
        }
    }
}

#[test]
fn blocks_and_pieces_fit_together() {
    let cases: [(Formula, &[&[usize]], usize); 7] = [
        (named("softmax", &["axis=0"]), &[&[700, 201]], 9001),
        (named("cumsum", &["axis=0"]), &[&[90, 201]], 501),
        (named("cumsum", &[]), &[&[2, 9001]], 501),
        (named("rope", &[]), &[&[2, 9002], &[9002], &[4501]], 501),
        (parse("a @ b.T + sum(a).T"), &[&[67, 2050], &[67, 2050]], 301),
        (named("matmul", &[]), &[&[2, 1, 30, 2100], &[2100, 259]], 301),
        (
            named("attention_backward_v", &["causal=True"]),
            &[&[2, 50, 3], &[2, 50, 2], &[2, 2700, 2], &[2, 2700, 3]],
            usize::MAX,
        ),
    ];
    for (formula, shapes, step) in cases {
        let operands: Vec<Array<'_>> =
            formula.operands().iter().zip(shapes).map(|(name, shape)| draw(name, shape, DType::F32, 3)).collect();
        evaluate(&formula, &operands, step);
    }
}

#[test]
fn a_block_of_attention_needs_only_some_rows_of_the_scores() {
    let q = Array::from_bits(std::iter::repeat_n(0, 4 * 4096 * 64), DType::BF16).reshaped(&[4, 4096, 64]).unwrap();
    let operands = [q.view(), q.view(), q.view()];
    let evaluation = Evaluation::new(&named("attention", &[]), &operands, Roundings::ANY).unwrap();
    assert!(evaluation.blocks().iter().all(|block| matches!(block.shape()[..], [1, ..=32, 64])));
}
