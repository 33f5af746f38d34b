//! Operands that the command line names.

use anyhow::{Result, bail, ensure};
use ulplab_accuracy::files::{self, Array, Hints};
use ulplab_kernels::DType;

/// Opens an argument that is not a number.
pub fn open_file(text: &str, hints: Hints) -> Result<Array> {
    let is_pickle = [".pt", ".pth"].iter().any(|ending| text.ends_with(ending));
    ensure!(
        !is_pickle,
        "torch.save's files are not read; use safetensors.torch.save_file({{\"x\": x}}, \"x.safetensors\")"
    );
    ensure!(files::is_source(text), "{text:?} is neither a number nor a {} file", files::ENDINGS);
    Ok(files::open(text, hints)?)
}

/// A dtype's flag converts nothing, so one that no tensor has is a mistake.
pub fn check_dtype(dtype: Option<DType>, found: impl Iterator<Item = DType>) -> Result<()> {
    let found: Vec<DType> = found.collect();
    match (dtype, found.first()) {
        (Some(dtype), Some(first)) if !found.contains(&dtype) => {
            bail!(
                "the file says that it holds {first}, not {dtype}; to convert its values, run: \
                 ulplab eval tile FILE --reps 1 --cast {dtype} --output NEW.npy"
            )
        }
        _ => Ok(()),
    }
}
