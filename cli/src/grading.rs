//! The flags that say what a reference is, and what its grade must be.

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use ulplab_accuracy::reference::{self, Reference};
use ulplab_accuracy::{Audit, Parameters, Precision, files};
use ulplab_reports::{Grade, Record, parse_count};

/// What makes a reference complete.
#[derive(Args)]
pub struct Steps {
    /// A parameter of the reference, such as eps=1e-6, axis=0, scale=0.125 or causal=True
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// What every step of the reference may round to: a dtype, or tf32 [default: f32, or f64 for f64 results]
    #[arg(long, value_name = "DTYPE")]
    pub steps: Option<Precision>,
}

/// That, and the shapes of the tensors that are drawn for it.
#[derive(Args)]
pub struct Terms {
    #[command(flatten)]
    steps: Steps,
    /// Draw tensors of this shape, as 64,4099: once for the first operand, or once for each
    #[arg(long, value_name = "SIZES", value_parser = parse_shape)]
    shape: Vec<Vec<usize>>,
}

#[derive(Args)]
pub struct Require {
    /// Fail below this grade
    #[arg(long, value_enum, value_name = "GRADE")]
    require: Option<Least>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Least {
    /// The roundings of the reference's own steps explain every error
    Rounding,
    /// Every result is the nearest one, and every tie goes to even
    #[value(alias = "correctly-rounded", alias = "correctly_rounded")]
    CorrectRounding,
}

/// Also as Python prints it. An empty one is a scalar's.
pub fn parse_shape(text: &str) -> Result<Vec<usize>> {
    let size = |text: &str| parse_count(text).and_then(|size| size.try_into().ok());
    let sizes = text.trim().trim_matches(['(', ')', '[', ']']).split_terminator([',', 'x', '×']);
    sizes.map(size).collect::<Option<_>>().context("a shape is sizes with commas between them, as in 64,4099")
}

/// The reference itself, or for `@FILE` what that holds.
pub fn text_of(op: &str) -> ulplab_accuracy::Result<String> {
    op.strip_prefix('@').map_or(Ok(op.into()), |path| files::read_formula(path.as_ref()))
}

impl Steps {
    pub fn reference(&self, op: &str) -> Result<Reference> {
        Ok(reference::with_parameters(&text_of(op)?, &Parameters::parse(&self.set)?)?)
    }
}

impl Terms {
    pub fn is_given(&self) -> bool {
        !self.steps.set.is_empty() || self.steps.steps.is_some() || !self.shape.is_empty()
    }

    pub fn reference(&self, op: &str) -> Result<Reference> {
        self.steps.reference(op)
    }

    pub fn apply<'a>(&self, audit: Audit<'a>) -> Audit<'a> {
        self.steps.steps.into_iter().fold(audit.shapes(&self.shape), Audit::steps)
    }

    /// Whether the record was made with just these.
    pub fn are_those_of(&self, record: &Record) -> bool {
        let parameters =
            self.reference(&record.op).map(|reference| reference.parameters()).unwrap_or(self.steps.set.clone());
        (&parameters, &self.steps.steps.map(|steps| steps.to_string()), &self.shape)
            == (&record.parameters, &record.steps, &record.shapes)
    }
}

impl Require {
    pub fn grade(&self) -> Option<Grade> {
        self.require.map(|least| match least {
            Least::Rounding => Grade::Rounding,
            Least::CorrectRounding => Grade::CorrectlyRounded,
        })
    }
}
