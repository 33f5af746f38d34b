//! References that are given by a formula.

use crate::error::Result;
use crate::exact::{Formula, Parameters};

/// A reference as it is written. Its steps are its allowance.
#[derive(Clone, Debug)]
pub struct Written {
    pub formula: Formula,
    /// What a record calls it.
    pub name: String,
    pub parameters: Parameters,
    /// Whether it is one of the named references of tensors, or a gradient of one.
    pub is_for_tensors: bool,
}

impl Written {
    pub fn named(name: &str, parameters: &Parameters) -> Result<Self> {
        let name = name.to_ascii_lowercase();
        let forward = name.split("_backward").next();
        let is_for_tensors = Formula::tensor_names().any(|known| Some(known) == forward);
        Ok(Self { formula: Formula::named(&name, parameters)?, name, parameters: parameters.clone(), is_for_tensors })
    }

    pub fn parse(text: &str, parameters: &Parameters) -> Result<Self> {
        let formula = Formula::parse(text, parameters)?;
        Ok(Self { formula, name: on_one_line(text), parameters: parameters.clone(), is_for_tensors: false })
    }
}

/// The same formula, fit for a table and for a command.
fn on_one_line(text: &str) -> String {
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
    lines.filter(|line| !line.is_empty()).fold(String::new(), |joined, line| {
        let is_open = joined.matches(['(', '[']).count() > joined.matches([')', ']']).count();
        let gap = if joined.is_empty() {
            ""
        } else if is_open || joined.ends_with(';') {
            " "
        } else {
            "; "
        };
        joined + gap + line
    })
}
