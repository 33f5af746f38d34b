//! Finds a reference by the name or the formula that a user or a record gives.

use std::sync::{Arc, LazyLock};

use ulplab_reports::Record;

use super::function::Function;
use super::textbook::TEXTBOOK;
use super::written::Written;
use super::{Definition, MatrixFunction, Reference, functions};
use crate::error::{Error, Result};
use crate::exact::{Formula, Parameters};
use crate::quantization::{BlockFormat, Quantizer};

static BUILT_IN: LazyLock<Vec<Reference>> = LazyLock::new(|| {
    let with_formula = |function: Function| {
        let written = Written::named(&function.name, &Parameters::default()).expect("each has a textbook formula");
        Reference::from(Function { written: Some(written), ..function })
    };
    let of_matrices = [MatrixFunction::Exp, MatrixFunction::ExpBackward].map(Definition::Matrix).map(Reference);
    functions::all().map(with_formula).chain(of_matrices).collect()
});

/// The references that have evaluators of their own. All others are formulas.
pub fn all() -> &'static [Reference] {
    &BUILT_IN
}

/// Every name of a reference, without the gradients that are derived from them.
pub fn names() -> Vec<&'static str> {
    let mut names: Vec<&str> = all().iter().map(Reference::name).collect();
    for name in TEXTBOOK.iter().map(|definition| definition.name).chain(Formula::tensor_names()) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

/// The reference of this name, in any case, or of this formula.
pub fn find(text: &str) -> Result<Reference> {
    with_parameters(text, &Parameters::default())
}

/// The same, with such constants as `eps` and `axis`.
pub fn with_parameters(text: &str, parameters: &Parameters) -> Result<Reference> {
    References::default().find(text, parameters)
}

/// The references that saved records may name: the built-in ones, formulas, and any of your own.
///
/// A record holds only its reference's name. To merge shards, to name the inputs that got worse and to plant faults for
/// a tolerance, the lab needs the function itself.
#[derive(Clone, Debug, Default)]
pub struct References {
    custom: Vec<Reference>,
}

impl References {
    /// With one more. Its name must be none of [`all`], and no other custom one's.
    pub fn with(mut self, reference: impl Into<Reference>) -> Result<Self> {
        let reference = reference.into();
        let Some(function) = reference.function().filter(|function| function.written.is_none()) else {
            return Ok(self);
        };
        match self.named(&function.name).map(Reference::function) {
            Some(Some(known)) if Arc::ptr_eq(known, function) => {}
            Some(_) => return Err(Error::NameTaken(function.name.clone())),
            None => self.custom.push(reference),
        }
        Ok(self)
    }

    fn named(&self, name: &str) -> Option<&Reference> {
        all().iter().chain(&self.custom).find(|reference| reference.name().eq_ignore_ascii_case(name))
    }

    /// The one of this name or formula.
    pub fn find(&self, text: &str, parameters: &Parameters) -> Result<Reference> {
        let name = text.trim();
        if let Some((operand, forward)) = name.strip_prefix("d/d").and_then(|rest| rest.split_once(':'))
            && operand.trim_end().chars().all(|character| character.is_alphanumeric() || character == '_')
            && !forward.trim_start().starts_with("d/d")
        {
            return self.find(forward, parameters)?.derivative(operand.trim_end());
        }
        match self.named(name) {
            Some(known) if parameters.iter().next().is_none() => Ok(known.clone()),
            Some(known) if known.written().is_none() => Err(Error::refused(format!("{name} takes no parameters"))),
            _ if name.split(',').next().is_some_and(|format| format.parse::<BlockFormat>().is_ok()) => {
                Ok(name.parse::<Quantizer>()?.with_all(parameters.iter())?.into())
            }
            _ if Formula::is_name(name) => Reference::of_formula(Written::named(name, parameters)?),
            // As a formula it would be its own operand, which no one means.
            _ if name.chars().all(|character| character.is_alphanumeric() || character == '_') => {
                let known = names().into_iter().chain(self.custom.iter().map(Reference::name));
                let known = known.chain(BlockFormat::ALL.iter().map(|format| format.name));
                Err(Error::unknown("op", name, known.chain(["or write a formula"])))
            }
            _ => Reference::of_formula(Written::parse(text, parameters)?),
        }
    }

    /// The one that a record was made with.
    pub fn of_record(&self, record: &Record) -> Result<Reference> {
        self.find(&record.op, &Parameters::parse(&record.parameters)?)
    }
}
