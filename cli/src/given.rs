//! The operands that `audit --input` names, and the result that `--result` does.

use anyhow::{Context, Result, bail, ensure};
use ulplab_accuracy::files::{self, Array, Hints, Origin};
use ulplab_accuracy::numbers;
use ulplab_kernels::{DType, Overflow};
use ulplab_reports::ArrayRead;

use crate::operands::{NamedDTypes, check_dtype, open_file};

/// What the only operand may be called, beside its own name.
const INPUT_NAMES: [&str; 3] = ["input", "inputs", "in"];
const RESULT_NAMES: [&str; 8] = ["result", "results", "output", "outputs", "out", "got", "actual", "y"];

/// What the command line says of the arrays.
pub struct Request<'a> {
    pub op: &'a str,
    /// Those of the op's operands.
    pub names: &'a [&'a str],
    pub inputs: &'a [String],
    pub result: Option<&'a str>,
    pub dtypes: NamedDTypes<'a>,
    pub result_dtype: Option<DType>,
    pub overflow: Overflow,
}

pub struct Given {
    pub operands: Vec<Array>,
    pub result: Option<Array>,
    /// Where each came from.
    pub arrays: Vec<ArrayRead>,
}

impl Request<'_> {
    /// One file may hold all the arrays, under their usual names.
    pub fn read(&self) -> Result<Given> {
        let texts = match self.inputs {
            [only] if self.names.len() > 1 && files::is_source(only) && files::path_of(only) == only => {
                self.names.iter().map(|name| format!("{only}:{name}")).collect()
            }
            inputs => inputs.to_vec(),
        };
        let (count, names) = (self.names.len(), self.names.join(", "));
        ensure!(texts.len() == count, "{} takes {count} operand(s) ({names}), not {}", self.op, texts.len());
        let open = |(index, text): (usize, &String)| {
            (!numbers::is_number(text)).then(|| self.operand(index, text)).transpose()
        };
        let files = texts.iter().enumerate().map(open).collect::<Result<Vec<_>>>();
        let mut files = files.map_err(|error| match self.inputs.len() < count {
            true => {
                error.context(format!("{} takes {count} operand(s) ({names}), and one file was given for all", self.op))
            }
            false => error,
        })?;
        self.dtypes.check_integers(&files.iter().flatten().collect::<Vec<_>>(), true)?;
        let result = self.result.map(|text| self.result(text)).transpose()?;
        if let Some(result) =
            result.as_ref().filter(|result| result.saved_as_integers().is_none() && self.result_dtype.is_none())
        {
            let all: Vec<&Array> = files.iter().flatten().chain([result]).collect();
            self.dtypes.check_integers(&all, false).context("name the result's dtype too, with --result-dtype")?;
        }
        self.narrow(&mut files, result.as_ref())?;

        let beside = files.iter().flatten().next().map(Array::dtype);
        let operand = |(index, (file, text)): (usize, (Option<Array>, &String))| {
            file.map_or_else(|| self.number(index, text, beside), Ok)
        };
        let operands: Vec<Array> = files.into_iter().zip(&texts).enumerate().map(operand).collect::<Result<_>>()?;
        check_dtype(self.dtypes.single(), operands.iter().chain(&result).map(Array::dtype))?;
        let result = result.map(|result| self.held_to_its_dtype(result, &operands)).transpose()?;
        let roles = self.names.iter().chain(&["result"]).zip(operands.iter().chain(&result)).enumerate();
        let read = |(index, (role, array)): (usize, (&&str, &Array))| ArrayRead {
            role: (*role).into(),
            source: array.source().unwrap_or_else(|| texts[index].trim().into()),
            dtype: array.dtype().to_string(),
            shape: array.shape().into(),
        };
        Ok(Given { arrays: roles.map(read).collect(), operands, result })
    }

    fn operand(&self, index: usize, text: &str) -> Result<Array> {
        let names: Vec<&str> =
            [self.names[index]].into_iter().chain(INPUT_NAMES.into_iter().filter(|_| self.names.len() == 1)).collect();
        let mut hints = Hints::new(self.dtypes.of(index), self.overflow, &names);
        hints.needs_name = self.result == Some(text);
        hints.origin = if self.result.is_some() { Origin::Operand } else { Origin::Typed };
        open_file(text, hints)
    }

    fn result(&self, text: &str) -> Result<Array> {
        let names: Vec<&str> = RESULT_NAMES.into_iter().filter(|name| !self.names.contains(name)).collect();
        let operands = [self.names, &INPUT_NAMES].concat();
        let mut hints = Hints::new(self.result_dtype.or(self.dtypes.promoted()), self.overflow, &names);
        (hints.needs_name, hints.operands, hints.origin) =
            (self.inputs.iter().any(|input| input == text), &operands, Origin::Result);
        open_file(text, hints)
    }

    /// Beside a file and a result, it is a scalar as Python would read it. A subject gets it in the file's dtype.
    fn number(&self, index: usize, text: &str, beside: Option<DType>) -> Result<Array> {
        let usual = match beside {
            None => self.dtypes.single(),
            Some(dtype) => (self.result.is_none() && dtype.is_floating()).then_some(dtype),
        };
        let dtype = self.dtypes.own(index).or(usual).map_or_else(|| numbers::natural_dtype(text, DType::F64), Ok)?;
        Ok(numbers::tensor(text, dtype, self.overflow)?.into())
    }

    /// PyTorch's users save bf16 as f32, since NumPy lacks it. Beside a result, one dtype may be meant for one file only.
    fn narrow(&self, operands: &mut [Option<Array>], result: Option<&Array>) -> Result<()> {
        let is_met = |dtype| operands.iter().flatten().chain(result).any(|array| array.dtype() == dtype);
        let for_all = self.dtypes.single().filter(|&dtype| result.is_none() || !is_met(dtype));
        for (index, operand) in
            operands.iter_mut().enumerate().filter_map(|(index, operand)| Some((index, operand.as_mut()?)))
        {
            let Some(dtype) = self.dtypes.own(index).or(for_all) else { continue };
            operand.narrow_to(dtype);
            check_dtype(self.dtypes.own(index).or(for_all.filter(|_| result.is_none())), [operand.dtype()])?;
        }
        Ok(())
    }

    /// A result is judged in ULP of its dtype, so that must be the one which the user means.
    fn held_to_its_dtype(&self, mut result: Array, operands: &[Array]) -> Result<Array> {
        let (source, is_cast) = (result.source().unwrap_or_default(), self.op.eq_ignore_ascii_case("cast"));
        ensure!(
            !operands.iter().any(|operand| operand.is_same(&result)),
            "{source} cannot be both the input and the result; pick each as FILE:NAME, or FILE:2 for the second column"
        );
        let named = self.result_dtype.or(self.dtypes.promoted().filter(|_| !is_cast));
        named.into_iter().for_each(|dtype| result.narrow_to(dtype));
        let found = result.dtype();
        match named {
            Some(expected) if expected != found && found.is_floating() => {
                bail!(
                    "{source} holds {found}, not {expected}; if the kernel should return {found}, say so with --result-dtype {found}"
                )
            }
            _ => Ok(result),
        }
    }
}
