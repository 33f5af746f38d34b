//! The named references on tensors, each a line of formula, and the lookup of any name as a formula.
//!
//! `shift(m)` is a number that cancels out of the result, so that its own error does too.

use super::textbook::TEXTBOOK;
use crate::error::{Error, Result};
use crate::exact::{Definition, Formula, Library, Parameters};

const X: &[&str] = &["x"];
const XY: &[&str] = &["x", "y"];
const AXIS: (&str, &str) = ("axis", "-1");
const EPS: (&str, &str) = ("eps", "1e-5");
/// The parameter that stands for an optional operand.
const MASK: &str = "mask";

static TENSORS: &[Definition] = &[
    // The error of the mean enters a two-pass variance squared. Welford's also has it times the drift of the deviations.
    Definition::new(
        "var",
        X,
        "mu = mean(x, axis); d = x - mu; n = size(x, axis); exact = sum(d * d, axis) / (n - correction)
         d = x - shift(mu); slip = mu - shift(mu); drift = max(abs(cumsum(d, axis)), axis=axis) / n
         derived_as(restated((mean(d * d, axis) + slip * (slip + 2 * drift)) * (n / (n - correction)), exact), exact)",
    )
    .with(&[AXIS, ("correction", "0")]),
    Definition::new("std", X, "sqrt(var(x, axis, correction))").with(&[AXIS, ("correction", "0")]),
    Definition::new(
        "logsumexp",
        X,
        "m = max(x, axis=axis); m = shift(where(isinf(m), 0, m)); m + log(sum(exp(x - m), axis))",
    )
    .with(&[AXIS]),
    Definition::new("softmax", X, "p = exp(x - shift(max(x, axis=axis))); p / sum(p, axis)").with(&[AXIS]),
    Definition::new("log_softmax", X, "d = x - shift(max(x, axis=axis)); d - log(sum(exp(d), axis))").with(&[AXIS]),
    Definition::new("rms_norm", &["x", "w"], "x * rsqrt(mean(x * x, axis) + eps) * w").with(&[EPS, AXIS]),
    Definition::new("layer_norm", &["x", "w", "b"], "(x - mean(x, axis)) * rsqrt(var(x, axis) + eps) * w + b")
        .with(&[EPS, AXIS]),
    Definition::new("dot", &["a", "b"], "sum(a * b, axis)").with(&[AXIS]),
    Definition::new(
        "attention",
        &["q", "k", "v"],
        "s = q @ k.T * scale; s = masked(s, mask); s = where(index(s, -1) <= index(s, -2), s, -inf) if causal else s
         round_like(softmax(s), v) @ v",
    )
    .with(&[(MASK, "None"), ("scale", "rsqrt(size(q))"), ("causal", "False")]),
    Definition::new("swiglu", XY, "silu(x) * y"),
    Definition::new("geglu", XY, "gelu(x) * y"),
    Definition::new(
        "rope",
        &["x", "cos", "sin"],
        "x * repeat_for_pairs(cos, x, interleaved) + rotate_half(x, interleaved) * repeat_for_pairs(sin, x, interleaved)",
    )
    .with(&[("interleaved", "False")]),
    Definition::new(
        "cross_entropy",
        &["x", "target"],
        "sum(where(index(x, axis) == fit_to(target, max(x, axis=axis)), -log_softmax(x, axis), 0), axis)",
    )
    .with(&[AXIS]),
];

/// The tensor references that are primitives of every formula.
const PRIMITIVE_TENSORS: &[&str] = &["sum", "mean", "cumsum", "matmul"];

const LIBRARY: Library = Library(&[TEXTBOOK, TENSORS]);

impl Formula {
    /// Reads a formula such as `x * rsqrt(mean(x**2) + eps) * w`. A name that is neither a step, a constant nor one of
    /// the parameters is an operand.
    ///
    /// ```
    /// use ulplab_accuracy::{Formula, Parameters};
    ///
    /// let norm = Formula::parse("x * rsqrt(mean(x**2) + eps) * w", &Parameters::default().with("eps", "1e-6"))?;
    /// assert_eq!(norm.operands(), ["x", "w"]);
    /// assert_eq!(norm.gradient("w")?.result_shape(&[&[8, 64], &[8, 64], &[64]])?, [64]);
    /// # Ok::<(), ulplab_accuracy::Error>(())
    /// ```
    pub fn parse(text: &str, parameters: &Parameters) -> Result<Self> {
        Self::parse_with(text, parameters, LIBRARY)
    }

    /// The formula of a named function: a tensor reference, an elementwise one, or the gradient of either as
    /// `NAME_backward` or `NAME_backward_OPERAND`. With `mask=True`, attention takes a mask as its last operand.
    pub fn named(name: &str, parameters: &Parameters) -> Result<Self> {
        let name = name.to_ascii_lowercase();
        let unknown = || Error::unknown("reference", &name, Self::names());
        if let Some(definition) = LIBRARY.callable(&name) {
            return of_definition(&definition, parameters);
        }
        let (forward, suffix) = name.split_once("_backward").ok_or_else(unknown)?;
        let forward = of_definition(&LIBRARY.callable(forward).ok_or_else(unknown)?, parameters)?;
        let operand = match (suffix.strip_prefix('_'), forward.operands()) {
            (Some(operand), _) => operand,
            (None, _) if !suffix.is_empty() => return Err(unknown()),
            (None, [only]) => only,
            (None, [first, second]) if second == "target" => first,
            (None, several) => {
                let names: Vec<String> = several.iter().map(|operand| format!("{name}_{operand}")).collect();
                return Err(Error::refused(format!(
                    "{forward} has several operands; choose from {}",
                    names.join(", ")
                )));
            }
        };
        Ok(forward.gradient(operand)?.called(&name))
    }

    /// Whether [`named`](Self::named) knows this name, or would say which gradients it has.
    pub fn is_name(name: &str) -> bool {
        let name = name.to_ascii_lowercase();
        let forward = name.split_once("_backward").map_or(&*name, |(forward, _)| forward);
        name.chars().all(|character| character.is_alphanumeric() || character == '_')
            && LIBRARY.callable(forward).is_some()
    }

    /// Every function that a formula may call.
    pub fn names() -> impl Iterator<Item = &'static str> {
        LIBRARY.names()
    }

    /// The named references on tensors.
    pub fn tensor_names() -> impl Iterator<Item = &'static str> {
        let defined = TENSORS.iter().map(|definition| definition.name);
        PRIMITIVE_TENSORS.iter().copied().chain(defined)
    }

    /// The parameters that a named function takes, each with its default.
    pub fn parameters_of(name: &str) -> &'static [(&'static str, &'static str)] {
        let forward = name.split_once("_backward").map_or(name, |(forward, _)| forward);
        LIBRARY.callable(forward).map_or(&[], |definition| definition.parameters)
    }
}

fn of_definition(definition: &Definition, parameters: &Parameters) -> Result<Formula> {
    let (name, taken) = (definition.name, definition.parameter_names().collect::<Vec<_>>());
    if let Some((unknown, _)) = parameters.iter().find(|(given, _)| !taken.contains(given)) {
        let choice = if taken.is_empty() { "none".into() } else { taken.join(", ") };
        return Err(Error::refused(format!("{name} has no parameter {unknown}; it takes {choice}")));
    }
    let mut arguments = definition.operands.join(", ");
    match parameters.get(MASK) {
        None | Some("False" | "false" | "0" | "None") => (),
        Some("True" | "true" | "1") => arguments += ", mask=mask",
        Some(other) => return Err(Error::text(other, "the parameter mask", "expected True or False")),
    }
    Ok(Formula::parse(&format!("{name}({arguments})"), &parameters.clone().without(MASK))?.called(name))
}
