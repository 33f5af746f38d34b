//! A block format with the choices that it leaves open.

use std::str::FromStr;

use super::format::{BlockFormat, ScaleRule};
use super::grid::{Block, Grid};
use super::layout::ScaleLayout;
use crate::error::{Error, Result, excerpt};

const PARAMETERS: [&str; 6] = ["axis", "block", "min_scale", "scale_layout", "scale_rule", "tensor_scale"];

/// The scale of a whole tensor in NVFP4.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TensorScale {
    /// This number.
    Fixed(f32),
    /// The tensor's largest finite magnitude over 6·448, which gives its block the largest scale: `amax`.
    OfAmax,
}

/// A block format and its parameters. It parses from `mxfp4`, or from `mxfp4,axis=0,scale_rule=rceil`.
///
/// A parameter that is not set has its usual value in [`quantize`](Self::quantize). Where elements and scales are read,
/// it is found from them, if they tell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantizer {
    pub(crate) format: BlockFormat,
    pub(crate) axis: Option<isize>,
    pub(crate) block: Option<Block>,
    pub(crate) min_scale: Option<f32>,
    pub(crate) layout: Option<ScaleLayout>,
    pub(crate) rule: Option<ScaleRule>,
    pub(crate) tensor_scale: Option<TensorScale>,
}

impl From<BlockFormat> for Quantizer {
    fn from(format: BlockFormat) -> Self {
        Self { format, axis: None, block: None, min_scale: None, layout: None, rule: None, tensor_scale: None }
    }
}

impl Quantizer {
    /// Its format.
    pub fn format(&self) -> BlockFormat {
        self.format
    }

    /// The rule that was set, if any.
    pub fn scale_rule(&self) -> Option<ScaleRule> {
        self.rule
    }

    /// With one parameter: `axis`, `block`, `min_scale`, `scale_layout`, `scale_rule` or `tensor_scale`.
    pub fn with(mut self, name: &str, value: impl ToString) -> Result<Self> {
        let (format, value) = (self.format, value.to_string());
        let value = value.trim().trim_matches(['"', '\'']);
        let positive = |what: &str, or: &str| {
            let scale = value.parse().ok().filter(|scale: &f32| *scale > 0.0 && scale.is_finite());
            scale.ok_or_else(|| Error::text(value, what, format!("write {or}a number above zero that f32 holds")))
        };
        match name.trim() {
            "axis" => self.axis = Some(value.parse().map_err(|_| Error::text(value, "an axis", "it is no integer"))?),
            "block" => self.block = Some(value.parse()?),
            "scale_layout" => self.layout = Some(value.parse()?),
            "scale_rule" => {
                let rule = value.parse()?;
                if rule != ScaleRule::Any && !format.rules().contains(&rule) {
                    let rules: Vec<&str> = format.rules().iter().map(|rule| rule.name()).collect();
                    let reason = format!("{format} has no scale rule {rule}; choose from {}, any", rules.join(", "));
                    return Err(Error::refused(reason));
                }
                self.rule = Some(rule);
            }
            "tensor_scale" if !format.has_tensor_scale() => return Err(self.lacks_tensor_scale()),
            "tensor_scale" if value.eq_ignore_ascii_case("amax") => self.tensor_scale = Some(TensorScale::OfAmax),
            "tensor_scale" => self.tensor_scale = Some(TensorScale::Fixed(positive("a tensor scale", "amax, or ")?)),
            "min_scale" => self.min_scale = Some(positive("a scale", "")?),
            other => {
                let reason =
                    format!("{format} has no parameter {}; it takes {}", excerpt(other), PARAMETERS.join(", "));
                return Err(Error::refused(reason));
            }
        }
        Ok(self)
    }

    /// With each of these names and values.
    pub fn with_all<'a>(self, parameters: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self> {
        parameters.into_iter().try_fold(self, |quantizer, (name, value)| quantizer.with(name, value))
    }

    /// Those that are set, each as `NAME=VALUE`, in the order of their names.
    pub fn parameters(&self) -> Vec<String> {
        let values = [
            self.axis.map(|axis| axis.to_string()),
            self.block.map(|block| block.to_string()),
            self.min_scale.map(|scale| format!("{scale:?}")),
            self.layout.map(|layout| layout.to_string()),
            self.rule.map(|rule| rule.to_string()),
            self.tensor_scale.map(|scale| match scale {
                TensorScale::Fixed(scale) => format!("{scale:?}"),
                TensorScale::OfAmax => "amax".into(),
            }),
        ];
        PARAMETERS.iter().zip(values).filter_map(|(name, value)| Some(format!("{name}={}", value?))).collect()
    }

    pub(super) fn lacks_tensor_scale(&self) -> Error {
        Error::refused(format!("{} has no tensor scale; only nvfp4 has one", self.format))
    }

    /// The block that was set, or else the format's own.
    pub(crate) fn known_block(&self) -> Option<Block> {
        self.block.or(self.format.length.map(Block::Run))
    }

    pub(crate) fn usual_block(&self) -> Block {
        self.known_block().unwrap_or(Block::Tensor)
    }

    pub(crate) fn grid(&self, shape: &[usize]) -> Result<Grid> {
        Grid::new(shape, self.usual_block(), self.axis.unwrap_or(-1))
    }
}

impl FromStr for Quantizer {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut words = text.split(',');
        let format: BlockFormat = words.next().unwrap_or_default().parse()?;
        words.try_fold(format.into(), |quantizer: Self, word| {
            let (name, value) =
                word.split_once('=').ok_or_else(|| Error::text(word, "a parameter", "write NAME=VALUE"))?;
            quantizer.with(name, value)
        })
    }
}
