//! Operands that the command line names.

use anyhow::{Result, bail, ensure};
use ulplab_accuracy::files::{self, Array, Hints};
use ulplab_kernels::{Category, DType};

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
pub fn check_dtype(dtype: Option<DType>, found: impl IntoIterator<Item = DType>) -> Result<()> {
    let found: Vec<DType> = found.into_iter().collect();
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

/// What `--dtype` names: nothing, one dtype for whichever operands need it, or one for each.
#[derive(Clone, Copy)]
pub struct NamedDTypes<'a>(&'a [DType]);

impl<'a> NamedDTypes<'a> {
    pub fn new(dtypes: &'a [DType], operands: usize) -> Result<Self> {
        ensure!(
            dtypes.len() <= 1 || dtypes.len() == operands,
            "give --dtype one dtype, or one for each of the {operands} operand(s)"
        );
        Ok(Self(dtypes))
    }

    pub fn single(self) -> Option<DType> {
        self.0.first().copied().filter(|_| self.0.len() == 1)
    }

    /// The one that was named for this operand alone.
    pub fn own(self, operand: usize) -> Option<DType> {
        self.0.get(operand).copied().filter(|_| self.0.len() > 1)
    }

    pub fn of(self, operand: usize) -> Option<DType> {
        self.own(operand).or(self.single())
    }

    /// The float that all of them promote to.
    pub fn promoted(self) -> Option<DType> {
        self.0.iter().copied().map(Some).reduce(|a, b| a?.promote(b?).ok())?.filter(|dtype| dtype.is_floating())
    }

    /// Refuses a file of integers that may be read as bits only because another file needs the dtype.
    pub fn check_integers(self, operands: &[&Array], may_be_widened: bool) -> Result<()> {
        let files = operands.iter().filter_map(|array| Some((array, array.source()?)));
        let Some(dtype) = self.single() else { return Ok(()) };
        for (array, source) in files.clone() {
            let Some(integers) = array.saved_as_integers() else { continue };
            let needs_dtype = |other: &Array| {
                let is_wider = other.dtype().category() == Category::Float && other.dtype().size() > dtype.size();
                other.saved_as_integers() != Some(integers) && (other.dtype() == dtype || may_be_widened && is_wider)
            };
            if let Some((_, other)) = files.clone().find(|(other, _)| needs_dtype(other)) {
                bail!(
                    "{source} holds {integers}, which may be integers or the bits of {dtype}, and {other} is saved in another \
                     way; name a dtype for each operand, as in --dtype {integers},{dtype} or --dtype {dtype},{dtype}"
                );
            }
        }
        Ok(())
    }
}
