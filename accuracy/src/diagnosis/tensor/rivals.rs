//! Other functions that a kernel may compute in place of the reference.

use std::collections::BTreeSet;

use super::evidence::{Evidence, Excerpt, Fit, Ranked, expectations};
use super::scale::PADDED_BLOCKS;
use crate::array::Array;
use crate::error::Result;
use crate::exact::{Formula, Parameters};
use crate::score::allowance::Expected;

/// A later rival replaces an earlier one that also fits only if it leaves less than this share of its errors.
const CLEARLY_BETTER: f64 = 0.5;

/// Functions that are taken for one another.
const KIN: &[&[&str]] = &[
    &["gelu", "gelu_tanh", "silu", "mish", "hardswish", "relu", "elu", "softplus"],
    &["sigmoid", "hardsigmoid"],
    &["swiglu", "geglu"],
    &["exp", "exp2", "exp10", "expm1"],
    &["log", "log2", "log10", "log1p"],
    &["sin", "cos"],
    &["sqrt", "rsqrt"],
    &["erf", "erfc"],
    &["gamma", "lgamma"],
    &["round", "floor", "ceil", "trunc"],
    &["softmax", "log_softmax"],
    &["var", "std"],
];

/// The references, a formula of their operands and parameters, and its name. `padding` is tried for every usual block.
const VARIANTS: &[(&[&str], &str, &str)] = &[
    (&["gelu", "gelu_tanh"], "x * sigmoid(1.702 * x)", "x·sigmoid(1.702·x)"),
    (&["geglu"], "gelu_tanh(x) * y", "geglu with gelu_tanh"),
    (&["geglu"], "x * gelu(y)", "geglu with its operands swapped"),
    (&["swiglu"], "x * silu(y)", "swiglu with its operands swapped"),
    (&["swiglu", "geglu"], "sigmoid(x) * y", "sigmoid(x)·y"),
    (&["cumsum"], "cumsum(x, axis) - x", "an exclusive cumsum"),
    (&["softmax"], "softmax(x * log(2), axis)", "a softmax in base 2"),
    (&["softmax"], "exp(x - logaddexp(logsumexp(x, axis), log(padding)))", "softmax of rows padded with zeros, not −∞"),
    (
        &["log_softmax"],
        "x - logaddexp(logsumexp(x, axis), log(padding))",
        "log_softmax of rows padded with zeros, not −∞",
    ),
    (&["logsumexp"], "logaddexp(logsumexp(x, axis), log(padding))", "logsumexp of rows padded with zeros, not −∞"),
    (&["rms_norm"], "x / (sqrt(mean(x * x, axis)) + eps) * w", "rms_norm with eps outside the root"),
    (&["rms_norm"], "rms_norm(x, 1 + w, eps, axis)", "rms_norm with 1 + w for w"),
    (&["rms_norm"], "layer_norm(x, w, 0, eps, axis)", "a norm that subtracts the mean"),
    (&["layer_norm"], "(x - mean(x, axis)) / (std(x, axis) + eps) * w + b", "layer_norm with eps outside the root"),
    (
        &["layer_norm"],
        "(x - mean(x, axis)) * rsqrt(var(x, axis, 1) + eps) * w + b",
        "layer_norm with n − 1 for n in the variance",
    ),
    (&["layer_norm"], "layer_norm(x, 1 + w, b, eps, axis)", "layer_norm with 1 + w for w"),
    (&["layer_norm"], "rms_norm(x, w, eps, axis) + b", "a norm that does not subtract the mean"),
    (&["matmul"], "a @ b.T", "a product with b transposed"),
    (&["matmul"], "a.T @ b", "a product with a transposed"),
    (&["rope"], "rope(x, cos, -sin, interleaved)", "rope turned the other way"),
    (&["attention"], "attention(q, k, v, scale=1, causal=causal)", "attention without its scale"),
    (&["attention"], "attention(q, k, v, scale=1 / size(q), causal=causal)", "attention with a scale of 1/d"),
    (&["attention"], "attention(q, k, v, causal=causal)", "attention with the usual scale of 1/√d"),
    (&["attention"], "attention(q, k, v, scale=scale)", "attention without a mask"),
    (&["attention"], "attention(q, k, v, scale=scale, causal=True)", "attention with a causal mask"),
    (
        &["attention"],
        "s = q @ k.T * scale; attention(q, k, v, scale=scale, mask=index(s, -1) - index(s, -2) < 1.5)",
        "attention with a causal mask that shows one key too many",
    ),
    (
        &["attention"],
        "s = q @ k.T; attention(q, k, v, scale=scale, mask=index(s, -1) - index(s, -2) <= size(s, -1) - size(s, -2))",
        "attention with a causal mask that ends at the last key, as in FlashAttention",
    ),
    (
        &["attention"],
        "attention(q, k, v, scale=scale) * sigmoid(logsumexp(q @ k.T * scale) - log(padding))",
        "attention over keys padded with zeros that are not masked",
    ),
];

/// Values that a parameter has elsewhere, each with the words for it.
const SETTINGS: &[(&str, &str, &str)] = &[
    ("eps", "0", "without eps"),
    ("eps", "1e-6", "with eps = 1e-6"),
    ("eps", "1e-5", "with eps = 1e-5"),
    ("eps", "1e-8", "with eps = 1e-8"),
    ("eps", "1e-3", "with eps = 1e-3"),
    ("interleaved", "True", "with interleaved pairs"),
    ("interleaved", "False", "with the halves paired"),
    ("axis", "-1", "along the last axis"),
    ("axis", "0", "along the first axis"),
];

pub fn other_function(evidence: &Evidence<'_>) -> Result<Option<Ranked>> {
    let mut best: Option<(Fit, String)> = None;
    for (rival, words) in rivals(evidence) {
        let fit = evidence.test_everywhere(&|excerpt| predicted(evidence, excerpt, &rival));
        let is_better = |fit: &Fit| best.as_ref().is_none_or(|(known, _)| fit.residue < CLEARLY_BETTER * known.residue);
        if let Some(fit) = fit.filter(is_better) {
            best = Some((fit, words));
        }
    }
    Ok(best.map(|(fit, words)| evidence.explained("other_function", &format!("Results are those of {words}."), &fit)))
}

/// None if the rival cannot take these operands, or gives another shape.
fn predicted(evidence: &Evidence<'_>, excerpt: &Excerpt, rival: &Formula) -> Option<Vec<Expected>> {
    let names = evidence.contract.formula.operands();
    let operand = |name: &String| Some(excerpt.operands[names.iter().position(|own| own == name)?].view());
    let operands: Vec<Array<'_>> = rival.operands().iter().map(operand).collect::<Option<_>>()?;
    let shape = rival.result_shape(&operands.iter().map(Array::shape).collect::<Vec<_>>()).ok();
    shape.filter(|shape| *shape == excerpt.program.shape)?;
    expectations(rival, &operands, excerpt.dtype, evidence.contract.options).ok().map(|(expected, _)| expected)
}

/// Each with its name. One that does not parse, such as a function with a parameter that it lacks, is no rival.
fn rivals(evidence: &Evidence<'_>) -> Vec<(Formula, String)> {
    let (text, parameters) = (evidence.contract.formula.to_string(), evidence.contract.parameters);
    let name = text.strip_suffix("(x)").unwrap_or(&text);
    if !Formula::is_name(name) {
        return of_formula(&text, parameters);
    }
    let Some((forward, suffix)) = name.split_once("_backward") else {
        return of_name(name, parameters, &evidence.sizes);
    };
    let differentiated = |(rival, words): (Formula, String)| {
        let operand = suffix.strip_prefix('_').or(evidence.contract.formula.operands().get(1).map(String::as_str))?;
        Some((rival.gradient(operand).ok()?, format!("the gradient of {words}")))
    };
    of_name(forward, parameters, &evidence.sizes).into_iter().filter_map(differentiated).collect()
}

fn kin(name: &str) -> impl Iterator<Item = &'static str> {
    let group = KIN.iter().find(|group| group.contains(&name)).copied().unwrap_or_default();
    group.iter().copied().filter(move |&other| other != name)
}

/// The formula with one of its functions replaced.
fn of_formula(text: &str, parameters: &Parameters) -> Vec<(Formula, String)> {
    let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut rivals = Vec::new();
    for (end, _) in text.match_indices('(') {
        let before = text[..end].trim_end_matches(is_in_name);
        let name = &text[before.len()..end];
        for other in kin(name) {
            let rival = Formula::parse(&format!("{before}{other}{}", &text[end..]), parameters);
            rivals.extend(rival.ok().map(|rival| (rival, format!("the formula with {other} for {name}"))));
        }
    }
    rivals
}

fn of_name(name: &str, parameters: &Parameters, sizes: &BTreeSet<usize>) -> Vec<(Formula, String)> {
    let mut rivals: Vec<_> = kin(name).map(|other| (Formula::named(other, parameters), other.to_string())).collect();
    let taken = Formula::parameters_of(name);
    for (parameter, value, words) in SETTINGS.iter().filter(|setting| taken.iter().any(|(own, _)| *own == setting.0)) {
        rivals.push((Formula::named(name, &parameters.clone().with(parameter, value)), format!("{name} {words}")));
    }
    let step = |(parameter, default): &(&str, &str)| {
        format!("{parameter} = {}; ", parameters.get(parameter).unwrap_or(default))
    };
    let steps: String = taken.iter().map(step).collect();
    let paddings = sizes.iter().flat_map(|&size| PADDED_BLOCKS.map(|block| size.next_multiple_of(block) - size));
    let paddings: BTreeSet<usize> = paddings.filter(|&padding| padding > 0).collect();
    for (_, text, words) in VARIANTS.iter().filter(|variant| variant.0.contains(&name)) {
        for padding in paddings.iter().chain([&1]).take(if text.contains("padding") { paddings.len() } else { 1 }) {
            let rival = Formula::parse(&format!("padding = {padding}; {steps}{text}"), &Parameters::default());
            rivals.push((rival, (*words).into()));
        }
    }
    rivals.into_iter().filter_map(|(rival, words)| Some((rival.ok()?, words))).collect()
}
