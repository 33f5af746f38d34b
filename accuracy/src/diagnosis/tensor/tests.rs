//! What the corpus does not show: the wording, the ranking, and results that come without a kernel.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::number::{DType, Format};
use crate::score::tensor::{Expectation, judge};

fn random(dtype: DType, shape: &[usize], seed: u64) -> Array<'static> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let values: Vec<f64> = (0..shape.iter().product()).map(|_| random.random_range(-3.0..3.0)).collect();
    Array::rounded(&values, dtype, shape).unwrap()
}

fn formula(text: &str) -> Formula {
    let read = if Formula::is_name(text) { Formula::named } else { Formula::parse };
    read(text, &Parameters::default()).unwrap()
}

/// The formula's exact values, each changed as its flat index says, and then rounded.
fn result(text: &str, operands: &[Array<'_>], dtype: DType, change: &dyn Fn(usize, f64) -> f64) -> Array<'static> {
    let expectation = Expectation::new(&formula(text), operands, dtype, &Options::default()).unwrap();
    let values: Vec<f64> =
        expectation.all().unwrap().iter().enumerate().map(|(index, exact)| change(index, exact.value)).collect();
    Array::rounded(&values, dtype, expectation.shape()).unwrap()
}

/// Each finding as `kind: detail`.
fn found(text: &str, operands: &[Array<'_>], result: &Array<'_>, kernel: Option<Kernel<'_>>) -> Vec<String> {
    let (formula, options) = (formula(text), Options::default());
    let judgement = judge(&formula, operands, result, &options).unwrap();
    let contract = Contract { formula: &formula, parameters: &Parameters::default(), options: &options };
    let findings = findings(contract, &[Trial { operands, result, judgement: &judgement }], kernel).unwrap();
    findings.iter().map(|finding| format!("{}: {}", finding.kind, finding.detail)).collect()
}

#[test]
fn a_region_is_given_as_a_slice_and_in_words() {
    let operands = [random(DType::BF16, &[16, 100], 1), random(DType::BF16, &[16, 100], 2)];
    let place = |is_hit: fn(usize, usize) -> bool, value: fn(f64) -> f64| {
        let change = |index, exact| if is_hit(index / 100, index % 100) { value(exact) } else { exact };
        found("swiglu", &operands, &result("swiglu", &operands, DType::BF16, &change), None)
    };
    let tail = "region: [:, 92:], the last 8 columns of every row. All are 0, as from a wrong tail mask.";
    assert_eq!(place(|_, column| column >= 92, |_| 0.0), [tail]);
    assert_eq!(place(|row, _| row == 3, |exact| exact + 1.0), ["region: [3, :], one row."]);
    assert_eq!(
        place(|_, column| column % 4 == 1, |_| 7.0),
        ["region: [:, 1::4], one column in 4 of every row. All are 7."]
    );
    assert_eq!(
        place(|row, column| row / 4 == 1 && column / 32 == 2, |exact| exact + 1.0),
        ["region: [4:8, 64:96], a tile of 4 × 32."]
    );
    assert_eq!(place(|_, _| true, |_| 0.0), ["region: [:, :], the whole result. All are 0."]);
    assert!(place(|row, column| (row * 100 + column) % 37 == 0, |exact| exact + 1.0).is_empty());
    assert!(place(|_, _| false, |_| 0.0).is_empty());
}

#[test]
fn a_nan_ranks_above_a_truncation() {
    let x = [random(DType::F16, &[4000], 3)];
    let cut = |value: f64| f64::from_bits(value.to_bits() >> 42 << 42);
    let got = result("exp(x)", &x, DType::F16, &|index, exact| if index == 9 { f64::NAN } else { cut(exact) });
    let findings = found("exp(x)", &x, &got, None);
    assert!(
        findings[0].starts_with("wrong_special: 1 result") && findings[1].starts_with("truncation"),
        "{findings:?}"
    );
}

#[test]
fn a_large_batch_is_diagnosed_from_an_excerpt() {
    let x = [random(DType::F32, &[700, 1000], 4)];
    let findings = found("softmax", &x, &result("softmax", &x, DType::F32, &|_, exact| exact * 1.37), None);
    assert!(findings.len() == 1 && findings[0].starts_with("scale: Results are 1.37 times"), "{findings:?}");
    assert!(!findings[0].contains("700,000"));
}

#[test]
fn one_row_of_equal_logits_shows_a_narrow_sum() {
    let filled = |value: f64| Array::rounded(&[value; 1024], DType::BF16, &[1024]).unwrap();
    let findings = found("softmax", &[filled(0.0)], &filled(1.0 / 256.0), None);
    assert!(findings.len() == 1 && findings[0].contains("narrow accumulator, of bf16"), "{findings:?}");
}

#[test]
fn a_sample_of_an_elementwise_audit_shows_the_other_gelu() {
    let x = [random(DType::BF16, &[256], 5)];
    let other = |text| {
        let findings = found("gelu", &x, &result(text, &x, DType::BF16, &|_, exact| exact), None);
        findings.into_iter().find(|finding| finding.starts_with("other_function"))
    };
    assert!(other("gelu_tanh").is_some_and(|finding| finding.contains("Results are those of gelu_tanh.")));
    assert!(other("gelu").is_none() && other("gelu(x) + 0.01").is_none());
}

#[test]
fn a_function_inside_a_formula_can_be_the_wrong_one() {
    let operands = [random(DType::F32, &[8, 40], 6), random(DType::F32, &[40, 8], 7)];
    let findings =
        found("gelu(x @ w)", &operands, &result("gelu_tanh(x @ w)", &operands, DType::F32, &|_, exact| exact), None);
    assert!(findings[0].contains("with gelu_tanh for gelu"), "{findings:?}");
}

#[test]
fn a_slightly_wrong_formula_is_not_taken_for_narrow_steps() {
    let operands = [1, 2, 3].map(|seed| random(DType::F32, &[48, 64], seed));
    for scale in ["0.125 * 1.0005", "0.125 * 0.9993", "0.125 * 1.002", "rsqrt(63)"] {
        let wrong = format!("attention(q, k, v, scale={scale})");
        let mut kernel = |operands: &[Array<'_>]| Ok(result(&wrong, operands, DType::F32, &|_, exact| exact));
        let got = kernel(&operands).unwrap();
        assert_eq!(found("attention", &operands, &got, Some(&mut kernel)), [""; 0], "{scale}");
    }
}

#[test]
fn results_of_few_bits_show_a_narrow_accumulator() {
    let operands = [random(DType::F8E4M3Fn, &[200, 64], 8), random(DType::F8E4M3Fn, &[200, 64], 9)];
    let (a, b) = (operands[0].values(), operands[1].values());
    let to_12_bits = |value: f64| f64::from_bits(value.to_bits() >> 41 << 41);
    let sums =
        a.chunks(64).zip(b.chunks(64)).map(|(a, b)| a.iter().zip(b).fold(0.0, |sum, (a, b)| to_12_bits(sum + a * b)));
    let got = Array::from_bits(sums.map(|sum| Format::of(DType::F32).round(sum)), DType::F32);
    let words = "narrow_intermediate: Results have only 12 significant bits of 24, as from a narrow accumulator.";
    assert_eq!(found("dot", &operands, &got, None), [words]);
}
