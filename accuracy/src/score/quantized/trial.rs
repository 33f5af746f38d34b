//! One call of a quantiser: its input, and one way to read what it gave.

use crate::array::Array;
use crate::error::{Error, Result};
use crate::number::DType;
use crate::quantization::{Amaxes, Block, BlockScaled, Grid, Quantizer, ScaleRule, TensorScale};

/// The blocks that fp8 with f32 scales commonly has. Dequantised values do not say which is theirs.
const COMMON_BLOCKS: [Block; 6] =
    [Block::Tensor, Block::Row, Block::Run(128), Block::Tile(128, 128), Block::Run(64), Block::Run(32)];

#[derive(Clone)]
pub enum Output<'a> {
    Stored(BlockScaled<'a>),
    /// Each element times its scales, rounded to a float dtype.
    Dequantized {
        values: Array<'a>,
        quantizer: Quantizer,
        grid: Grid,
        tensor_scale: f64,
    },
}

#[derive(Clone)]
pub struct Trial<'a> {
    pub x: &'a Array<'a>,
    pub output: Output<'a>,
    /// The largest magnitude in each block of `x`.
    pub amaxes: Vec<f64>,
}

impl<'a> Trial<'a> {
    pub fn new(x: &'a Array<'a>, output: Output<'a>) -> Self {
        let mut trial = Self { x, output, amaxes: Vec::new() };
        trial.amaxes = Amaxes::of(x, trial.grid()).0;
        trial
    }

    /// Each way to read the results that their shapes allow. There is at least one.
    pub fn readings(quantizer: Quantizer, x: &'a Array<'a>, results: &'a [Array<'a>]) -> Result<Vec<Self>> {
        quantizer.check_input(x)?;
        let (elements, scales, tensor_scale) = match results {
            [values] => return Self::of_values(quantizer, x, values),
            [elements, scales] => (elements, scales, None),
            [elements, scales, tensor_scale] => (elements, scales, Some(tensor_scale)),
            _ => {
                return Err(Error::refused(format!(
                    "a quantiser gives its elements, its scales and perhaps a tensor scale, or the dequantised values, not {} arrays",
                    results.len()
                )));
            }
        };
        let readings = quantizer.readings(elements, scales, tensor_scale, Some(x.shape())).map_err(|error| {
            match quantizer.readings(scales, elements, tensor_scale, Some(x.shape())) {
                Ok(_) => Error::refused(format!("{error}; the elements come first, and then the scales")),
                Err(_) => error,
            }
        })?;
        let trial = |mut stored: BlockScaled<'a>| {
            if quantizer.tensor_scale == Some(TensorScale::OfAmax) && tensor_scale.is_none() {
                stored.tensor_scale = quantizer.tensor_scale_for(x);
            }
            Self::new(x, Output::Stored(stored))
        };
        Ok(readings.into_iter().map(trial).collect())
    }

    fn of_values(quantizer: Quantizer, x: &'a Array<'a>, values: &'a Array<'a>) -> Result<Vec<Self>> {
        let (dtype, shape) = (values.dtype(), values.shape());
        if !dtype.is_real_float() || dtype.size() == 1 {
            let reason = format!(
                "one result is taken as dequantised values, and {dtype} looks like elements; give their scales too"
            );
            return Err(Error::refused(reason));
        }
        if quantizer.rule == Some(ScaleRule::Any) || quantizer.layout.is_some() {
            return Err(Error::refused(
                "scale_rule=any and scale_layout need the scales, and only dequantised values were given",
            ));
        }
        if shape != x.shape() && shape != [x.count()] {
            let reason = format!("the dequantised values should have the shape {:?}, and have {shape:?}", x.shape());
            return Err(Error::refused(reason));
        }
        let mut quantizers = vec![quantizer];
        if quantizer.known_block().is_none() {
            quantizers = COMMON_BLOCKS.map(|block| Quantizer { block: Some(block), ..quantizer }).into();
            quantizers.retain(|quantizer| quantizer.block == Some(Block::Tensor) || quantizer.grid(x.shape()).is_ok());
        }
        if quantizer.format.has_tensor_scale() && quantizer.tensor_scale.is_none() {
            quantizers.push(Quantizer { tensor_scale: Some(TensorScale::OfAmax), ..quantizer });
        }
        let read = |quantizer| Self::dequantized(quantizer, x, values.view());
        let mut trials: Vec<Self> = quantizers.into_iter().map(read).collect::<Result<_>>()?;
        // Where the amax is not finite, a kernel may do without a tensor scale.
        if quantizer.tensor_scale == Some(TensorScale::OfAmax) && trials[0].amaxes.iter().any(|amax| !amax.is_finite())
        {
            trials.push(read(Quantizer { tensor_scale: None, ..quantizer })?);
        }
        Ok(trials)
    }

    pub fn dequantized(quantizer: Quantizer, x: &'a Array<'a>, values: Array<'a>) -> Result<Self> {
        let (grid, tensor_scale) = (quantizer.grid(x.shape())?, quantizer.tensor_scale_for(x));
        Ok(Self::new(x, Output::Dequantized { values, quantizer, grid, tensor_scale }))
    }

    /// With the parameters that the output was read by.
    pub fn quantizer(&self) -> Quantizer {
        match &self.output {
            Output::Stored(stored) => stored.quantizer,
            Output::Dequantized { quantizer, .. } => *quantizer,
        }
    }

    pub fn grid(&self) -> &Grid {
        match &self.output {
            Output::Stored(stored) => &stored.grid,
            Output::Dequantized { grid, .. } => grid,
        }
    }

    pub fn tensor_scale(&self) -> f64 {
        match &self.output {
            Output::Stored(stored) => stored.tensor_scale,
            Output::Dequantized { tensor_scale, .. } => *tensor_scale,
        }
    }

    /// The elements, or the dequantised values.
    pub fn values(&self) -> &Array<'a> {
        match &self.output {
            Output::Stored(stored) => &stored.elements,
            Output::Dequantized { values, .. } => values,
        }
    }

    pub fn stored(&self) -> Option<&BlockScaled<'a>> {
        match &self.output {
            Output::Stored(stored) => Some(stored),
            Output::Dequantized { .. } => None,
        }
    }

    /// That of the dequantised values.
    pub fn result_dtype(&self) -> Option<DType> {
        self.stored().is_none().then(|| self.values().dtype())
    }
}
