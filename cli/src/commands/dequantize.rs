use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use ulplab_accuracy::DType;
use ulplab_accuracy::files::{self, Destination};
use ulplab_accuracy::quantization::Quantizer;

use crate::grading::parse_shape;
use crate::options::Common;
use crate::paths::must_differ;

#[derive(Args)]
#[command(after_help = "Examples:
  ulplab dequantize quantised.safetensors mxfp4 --output x.npy
  ulplab dequantize model.safetensors:weight fp8_e4m3,block=128x128 --result-dtype bf16 --output weight.safetensors
  ulplab dequantize elements.npy,scales.npy nvfp4,tensor_scale=0.01 --output x.npy")]
pub struct Arguments {
    /// A file with elements and scales, FILE:NAME for one of several such tensors, or the parts as ELEMENTS,SCALES
    #[arg(value_name = "FILE")]
    input: String,
    /// The block format, with any parameters after commas
    format: Quantizer,
    /// The dtype that each value is rounded to
    #[arg(long, value_name = "DTYPE", default_value = "f32")]
    result_dtype: DType,
    /// The tensor's shape, where the elements are flat or padded
    #[arg(long, value_name = "SIZES", value_parser = parse_shape)]
    shape: Option<Sizes>,
    /// A .npy or .safetensors file for the values
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
}

/// Under its own name, clap would take it for a list of flags.
type Sizes = Vec<usize>;

impl Arguments {
    pub fn run(&self, common: &Common) -> Result<()> {
        common.refuse_kernel_flags("no kernel is run")?;
        must_differ("--output", &self.output, files::paths_of(&self.input))?;
        let destination = Destination::new(&self.output)?;
        let scaled = files::read_scaled(&self.input, self.format, self.shape.as_deref())?;
        Ok(destination.write(&[("result".into(), scaled.dequantize(self.result_dtype)?)])?)
    }
}
