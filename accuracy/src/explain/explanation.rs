//! What is said of one result, as JSON and as text.

use std::fmt;

use serde::Serialize;
use ulplab_reports::{Fault, Grade, beside, printable, two_digits, ulp_text};

use super::typed::Typed;
use crate::number::Number;

/// The source of a result that is the correctly rounded one itself.
pub const REFERENCE: &str = "reference";

/// The exact value at one input, and how a result compares. It prints as text and serialises as JSON.
///
/// For a complex result, each list has an entry for each part, and the error is the larger of theirs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The reference function.
    pub op: String,
    /// The operands' dtype, or each one's.
    pub dtype: String,
    /// The result's dtype.
    pub result_dtype: String,
    /// The operands, after rounding to the dtype.
    pub inputs: Vec<Typed>,
    /// Their bit patterns.
    pub input_bits: Vec<String>,
    /// Which element of the result is explained, if it has several: the worst one, or else the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<Vec<usize>>,
    /// The exact value, to more digits than the dtype has.
    pub exact: String,
    /// The dtype's values around it, lower first. Empty where it is a special value or overflows.
    pub neighbours: Vec<Neighbour>,
    /// The correctly rounded result.
    pub rounded: Number,
    /// Its bit patterns.
    pub rounded_bits: Vec<String>,
    /// The result that is judged.
    pub got: Number,
    /// Its bit patterns.
    pub got_bits: Vec<String>,
    /// `given`, `reference`, or the subject that computed it.
    pub source: String,
    /// Its error, unless it has a fault.
    pub error_ulp: Option<f64>,
    /// What is wrong with it, where no distance says that.
    pub fault: Option<Fault>,
    /// Whether it is the correctly rounded result.
    pub correctly_rounded: bool,
    /// Whether the roundings of the reference's own steps explain it.
    pub grade: Grade,
    /// How far from the exact value they allow a result to be.
    pub allowed: Option<f64>,
    /// The precision at which the steps would explain it, if there is one.
    pub step_bits: Option<u32>,
    /// The conclusion, in a sentence or two.
    pub verdict: String,
    /// The typed numbers that the dtype does not hold, and what they became.
    pub notes: Vec<String>,
}

/// A value of the result's dtype next to the exact value.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Neighbour {
    /// `below` or `above`; `at` where the exact value is this one. A complex result adds `re` or `im`.
    pub side: String,
    /// The value.
    pub value: Number,
    /// Its bit pattern.
    pub bits: String,
    /// Its distance from the exact value, if it is finite.
    pub error_ulp: Option<f64>,
}

/// With the digits that show which side of a tie, or of the next value, a result is on.
pub fn distance_text(error: f64) -> String {
    beside(error, if error < 0.75 { 0.5 } else { 1.0 }, ulp_text(error))
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inputs: Vec<String> = self.inputs.iter().map(Typed::to_string).collect();
        let promoted =
            if self.dtype == self.result_dtype { String::new() } else { format!(", giving {}", self.result_dtype) };
        let is_name = self.op.chars().all(|character| character.is_alphanumeric() || character == '_');
        let call = if is_name {
            format!("{}({})", self.op, inputs.join(", "))
        } else {
            format!("{} at {}", self.op, inputs.join(", "))
        };
        writeln!(f, "{} in {}{promoted}", printable(&call), self.dtype)?;
        self.notes.iter().try_for_each(|note| writeln!(f, "  note      {note}"))?;
        self.index.iter().try_for_each(|index| writeln!(f, "  element   {index:?}"))?;
        writeln!(f, "  exact     {}", self.exact)?;
        let values = self.neighbours.iter().map(|neighbour| &neighbour.value).chain([&self.rounded, &self.got]);
        let width = values.map(|value| value.to_string().len()).max().unwrap_or(0);
        let mut row = |label: &str, value: &Number, error: Option<f64>| {
            let distance = error.map_or(String::new(), |error| format!("  {} ULP away", distance_text(error)));
            writeln!(f, "  {label:<9} {value:<width$}  {}{distance}", value.hex().join(" "))
        };
        self.neighbours.iter().try_for_each(|neighbour| row(&neighbour.side, &neighbour.value, neighbour.error_ulp))?;
        row("rounded", &self.rounded, None)?;
        if self.source != REFERENCE {
            row(if self.source == "ulplab" { &self.source } else { "got" }, &self.got, self.error_ulp)?;
        }
        write!(f, "{}", self.verdict)?;
        let allowed = self.allowed.map_or(String::new(), |allowed| format!(", which allow ±{}", two_digits(allowed)));
        match self.grade {
            Grade::CorrectlyRounded => Ok(()),
            Grade::Rounding => write!(f, "\nRounding: it is explained by the reference's own steps{allowed}."),
            Grade::Inconclusive => {
                write!(f, "\nInconclusive: even zero is explained by the reference's own steps{allowed}.")
            }
            Grade::BeyondRounding => {
                write!(f, "\nBeyond rounding: it is not explained by the reference's own steps{allowed}.")
            }
        }
    }
}
