//! A failure as files, and the command that judges them again.

use std::path::Path;

use sha2::{Digest, Sha256};
use ulplab_reports::{Case, Grade, PendingFile, Record, shell_command};

use crate::array::Array;
use crate::audit::Audit;
use crate::diagnosis::tensor::around;
use crate::error::{Error, Refusal, Result};
use crate::files::Destination;
use crate::reference::Metric;

/// A result is cut to about so many elements.
const MOST_ELEMENTS: usize = 1 << 14;
/// A longer formula goes into a file.
const LONGEST_FORMULA: usize = 80;

#[derive(Debug)]
pub struct Replay {
    reference: String,
    /// The operands, and then the result.
    tensors: Vec<(String, Array<'static>)>,
    flags: Vec<String>,
}

type Call = (Vec<Array<'static>>, Array<'static>);

/// The slices around the worst element, if they fail in the same way by themselves.
fn smaller(audit: &Audit, operands: &[Array], result: &Array, record: &Record) -> Result<Option<Call>> {
    let (Some(written), Some(worst)) = (audit.reference().written(), &record.worst_beyond) else { return Ok(None) };
    let is_point = audit.reference().metric() == Metric::Elementwise;
    let slices =
        worst.index.as_ref().and_then(|index| around(&written.formula, operands, result, index, MOST_ELEMENTS));
    let Some((operands, result)) = slices else { return Ok(None) };
    let is_same = |case: &Case| is_point || (&case.result_bits, &case.exact) == (&worst.result_bits, &worst.exact);
    match audit.score(&operands, &result) {
        Ok(again) => Ok(again.worst_beyond.as_ref().is_some_and(is_same).then_some((operands, result))),
        Err(Error::Cancelled) => Err(Error::Cancelled),
        Err(_) => Ok(None),
    }
}

impl Replay {
    pub fn new(audit: &Audit, operands: &[Array], result: &Array, record: &Record) -> Result<Self> {
        let owned = |array: &Array| array.view().into_owned();
        let (operands, result) = smaller(audit, operands, result, record)?
            .unwrap_or_else(|| (operands.iter().map(owned).collect(), owned(result)));
        let mut names: Vec<String> = audit.reference().operand_names().into_iter().map(String::from).collect();
        let mut result_name = String::from("result");
        while names.contains(&result_name) {
            result_name.push('_');
        }
        names.push(result_name);

        let required = if record.required == Some(Grade::CorrectlyRounded) { "correct-rounding" } else { "rounding" };
        let overflow = record.settings.overflow.iter().map(|policy| ["--overflow", policy]);
        let flags = (record.parameters.iter().map(|parameter| ["--set", parameter]))
            .chain(record.steps.iter().map(|steps| ["--steps", steps]))
            .chain(overflow)
            .chain([["--require", required]]);
        Ok(Self {
            reference: record.op.clone(),
            tensors: names.into_iter().zip(operands.into_iter().chain([result])).collect(),
            flags: flags.flatten().map(String::from).collect(),
        })
    }

    /// For a quantiser, whose result is its elements: with their scales, and the tensor scale if there is one.
    pub fn with_scales(mut self, scales: &[Array]) -> Self {
        for (name, array) in ["result_scales", "result_tensor_scale"].into_iter().zip(scales) {
            self.tensors.insert(1, (name.into(), array.view().into_owned()));
        }
        self
    }

    /// The files are named for their contents, so no replay replaces another.
    fn stem(&self, title: &str) -> String {
        let mut hash = Sha256::new_with_prefix(&self.reference);
        for (_, tensor) in &self.tensors {
            hash.update(format!("{}{:?}", tensor.dtype(), tensor.shape()));
            hash.update(tensor.bytes());
        }
        let word: String = title.chars().take_while(|c| c.is_ascii_alphanumeric() || *c == '_').take(24).collect();
        format!("{}-{:.8}", if word.len() > 2 { &word } else { "replay" }, format!("{:x}", hash.finalize()))
    }

    /// Writes the files, and gives the command.
    pub fn save(&self, folder: &Path, title: &str) -> Result<String> {
        std::fs::create_dir_all(folder).map_err(|error| Refusal::from(error).of_file("create", folder))?;
        let stem = self.stem(title);
        let path = |ending: &str| folder.join(format!("{stem}.{ending}")).display().to_string();
        let mut reference = self.reference.clone();
        if reference.len() > LONGEST_FORMULA {
            PendingFile::create(Path::new(&path("formula")))?.finish(format!("{reference}\n").as_bytes())?;
            reference = format!("@{}", path("formula"));
        }
        // The safetensors format lacks most complex dtypes.
        let (inputs, result) = if self.tensors.iter().any(|(_, tensor)| tensor.dtype().is_complex()) {
            let save = |tensor: &(String, Array<'static>)| {
                let path = path(&format!("{}.npy", tensor.0));
                Destination::new(Path::new(&path))?.write(std::slice::from_ref(tensor)).map(|()| path)
            };
            let mut paths: Vec<String> = self.tensors.iter().map(save).collect::<Result<_>>()?;
            let result = paths.split_off(paths.len() - 1).concat();
            (paths, result)
        } else {
            let path = path("safetensors");
            Destination::new(Path::new(&path))?.write(&self.tensors)?;
            let picked = |place: usize| format!("{path}:{}", self.tensors[place].0);
            (vec![if self.tensors.len() == 2 { picked(0) } else { path.clone() }], picked(self.tensors.len() - 1))
        };
        let words = ["audit", &reference, "--input"].into_iter().chain(inputs.iter().map(String::as_str));
        Ok(shell_command(words.chain(["--result", &result]).chain(self.flags.iter().map(String::as_str))))
    }
}
