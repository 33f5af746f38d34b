//! What a record says of a quantiser, and of what quantisation costs. docs/quantization.md tells how it is found.

use serde::{Deserialize, Serialize};

/// How a quantiser's results were read, and how many of them are wrong.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Quantization {
    /// Which elements share a scale: `tensor`, `row`, a length or a tile.
    pub block: String,
    /// The order in which the scales are stored. None if the subject gave dequantised values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scale_layout: Option<String>,
    /// The scale of the whole tensor, or `amax` where it follows from each input. None for a format without one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tensor_scale: Option<String>,
    /// The rule that the scales were held to: the one that was named, or else the one that fits them best.
    pub scale_rule: String,
    /// Every rule that gives the scales of all ordinary blocks. There are several if the inputs do not tell them apart.
    pub fitting_rules: Vec<String>,
    /// How many scales there are.
    pub blocks: u64,
    /// How many of them are beyond rounding.
    pub wrong_scales: u64,
    /// How many elements are beyond rounding, whatever their block's scale.
    pub wrong_elements: u64,
    /// How many places of the padding hold garbage.
    pub wrong_padding: u64,
}

/// The ratio of a signal's power to that of an error in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SignalToNoise {
    /// Whose error it is.
    pub noise: Noise,
    /// The operand that it is measured in. None for the result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operand: Option<String>,
    /// That operand's block format.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
    /// 10·log10(Σ signal² / Σ error²), over the places where both are finite. None if there is no error.
    pub db: Option<f64>,
}

/// A source of error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Noise {
    /// The difference that quantising makes, with all arithmetic exact.
    Quantization,
    /// The difference between the kernel's result and the exact one for the quantised operands.
    Kernel,
}
