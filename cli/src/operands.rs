//! Operands that the command line names.

use anyhow::{Result, bail, ensure};
use ulplab_accuracy::files;
use ulplab_kernels::{DType, Tensor};

/// Reads an argument that is not a number.
pub fn read_file(text: &str, dtype: Option<DType>) -> Result<Tensor> {
    ensure!(files::is_source(text), "{text:?} is neither a number nor a .npy or .safetensors file");
    Ok(files::read(text, dtype)?)
}

/// `--dtype` converts nothing, so one that no tensor has is a mistake.
pub fn check_dtype<'a>(dtype: Option<DType>, tensors: impl Iterator<Item = &'a Tensor>) -> Result<()> {
    let found: Vec<DType> = tensors.map(Tensor::dtype).collect();
    match (dtype, found.first()) {
        (Some(dtype), Some(first)) if !found.contains(&dtype) => {
            bail!("the file says that it holds {first}, not {dtype}; to convert it, use eval --cast {dtype}")
        }
        _ => Ok(()),
    }
}
