//! Formulas: Python expressions of tensors, read into a graph.

mod builtin;
mod gradient;
mod lowering;
mod movement;
mod syntax;
#[cfg(test)]
mod tests;
mod tokens;

use std::fmt;

use lowering::{Author, Lowering, Scope};
use tokens::Mistake;

use super::graph::Graph;
use crate::error::{Error, Result};

/// The most nodes in a formula's graph, once its functions are expanded.
const MAX_NODES: usize = 50_000;

/// A function of tensors, with the steps by which it is written.
#[derive(Clone)]
pub struct Formula {
    text: String,
    operands: Vec<String>,
    /// Its last node is the result.
    graph: Graph,
}

/// Constants that a formula or a named reference is given, such as `eps` and `axis`. Each value is itself a formula,
/// without operands.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parameters(Vec<(String, String)>);

/// A function that is defined by a formula.
#[derive(Clone, Copy, Debug)]
pub struct Definition {
    /// What it is called by.
    pub name: &'static str,
    /// The arguments that must be given.
    pub operands: &'static [&'static str],
    /// The others, each with its default.
    pub parameters: &'static [(&'static str, &'static str)],
    /// The formula.
    pub text: &'static str,
}

/// The definitions that a formula may call.
#[derive(Clone, Copy)]
pub struct Library(pub &'static [&'static [Definition]]);

impl Formula {
    pub(crate) fn parse_with(text: &str, parameters: &Parameters, library: Library) -> Result<Self> {
        let mut lowering = Lowering::new(Graph::default(), library);
        for (name, value) in parameters.iter() {
            let read = lowering.script(value, Scope::new(), Author::UserParameter);
            let read = read.map_err(|mistake| located(&format!("the value of {name}"), value, &mistake))?;
            lowering.parameters.insert(name.into(), (read, false));
        }
        let root = lowering.script(text, Scope::new(), Author::User).and_then(|value| value.node(0));
        let root = root.map_err(|mistake| located("the formula", text, &mistake))?;
        if let Some((name, _)) = parameters.iter().find(|(name, _)| !lowering.parameters[*name].1) {
            return Err(Error::refused(format!("the formula has no use for the parameter {name}")));
        }
        lowering.operands.sort();
        let operands = lowering.operands.into_iter().map(|(_, name)| name).collect();
        Self::of_graph(text, operands, lowering.graph.ending_at(root))
    }

    /// The formula whose result is the graph's last node. `text` is what it is shown as.
    pub(crate) fn of_graph(text: &str, operands: Vec<String>, graph: Graph) -> Result<Self> {
        let reason = if operands.is_empty() {
            "has no operand".into()
        } else if graph.nodes().len() > MAX_NODES {
            format!("has more operations than the limit of {MAX_NODES}")
        } else {
            return Ok(Self { text: text.trim().into(), operands, graph });
        };
        Err(Error::refused(format!("the formula {reason}")))
    }

    /// The same formula, shown as this.
    pub(crate) fn called(self, name: &str) -> Self {
        Self { text: name.into(), ..self }
    }

    pub(crate) fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The operands' names, in the order of their first appearance.
    pub fn operands(&self) -> &[String] {
        &self.operands
    }

    /// Whether each element of the result depends only on the same element of operands that have one shape.
    pub fn is_elementwise(&self) -> bool {
        self.graph.nodes().iter().all(|node| node.op.is_elementwise())
    }

    /// The gradient with respect to an operand, in that operand's shape. Its operands are the gradient of the result,
    /// `g`, and then this formula's.
    pub fn gradient(&self, operand: &str) -> Result<Self> {
        if !self.operands.iter().any(|name| name == operand) {
            return Err(Error::unknown("operand", operand, self.operands.iter().map(String::as_str)));
        }
        let mut incoming = String::from("g");
        while self.operands.contains(&incoming) {
            incoming.push('_');
        }
        let graph = gradient::derive(&self.graph, operand, &incoming)
            .map_err(|mistake| Error::refused(format!("cannot derive the gradient: {}", mistake.reason)))?;
        let operands = std::iter::once(incoming).chain(self.operands.iter().cloned()).collect();
        Self::of_graph(&format!("the gradient of {} by {operand}", self.text), operands, graph)
    }
}

/// The error, with the part of the line around the mistake and a caret under it.
fn located(what: &str, text: &str, mistake: &Mistake) -> Error {
    const CONTEXT: usize = 40;
    let before: Vec<char> = text.chars().take(mistake.offset).collect();
    let column = before.iter().rev().take_while(|&&character| character != '\n').count();
    let place = match before.iter().filter(|&&character| character == '\n').count() {
        0 => format!("column {}", column + 1),
        breaks => format!("line {}, column {}", breaks + 1, column + 1),
    };
    let indent = column.min(CONTEXT);
    let line =
        text.chars().skip(before.len() - indent).take(indent + CONTEXT).take_while(|&character| character != '\n');
    let line: String = line.map(|character| if character.is_control() { ' ' } else { character }).collect();
    Error::refused(format!("cannot read {what} at {place}: {}\n  {line}\n  {}^", mistake.reason, " ".repeat(indent)))
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl fmt::Debug for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Formula").field(&self.text).finish()
    }
}

impl Parameters {
    /// From texts of the form `NAME=VALUE`.
    pub fn parse(settings: &[impl AsRef<str>]) -> Result<Self> {
        settings.iter().map(AsRef::as_ref).try_fold(Self::default(), |parameters, setting| {
            match setting.split_once('=').map(|(name, value)| (name.trim(), value.trim())) {
                Some((name, value)) if !name.is_empty() && !value.is_empty() => Ok(parameters.with(name, value)),
                _ => Err(Error::text(setting, "a parameter", "expected NAME=VALUE")),
            }
        })
    }

    /// With this one added, or changed.
    pub fn with(self, name: &str, value: impl ToString) -> Self {
        let mut parameters = self.without(name);
        parameters.0.push((name.into(), value.to_string()));
        parameters
    }

    pub(crate) fn without(mut self, name: &str) -> Self {
        self.0.retain(|(other, _)| other != name);
        self
    }

    /// The value of one, as it was given.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|(other, _)| *other == name).map(|(_, value)| value)
    }

    /// Each name with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

impl Definition {
    pub(crate) const fn new(name: &'static str, operands: &'static [&'static str], text: &'static str) -> Self {
        Self { name, operands, parameters: &[], text }
    }

    pub(crate) const fn with(self, parameters: &'static [(&'static str, &'static str)]) -> Self {
        Self { parameters, ..self }
    }

    pub(crate) fn parameter_names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.parameters.iter().map(|&(name, _)| name)
    }
}

impl Library {
    const EMPTY: Self = Self(&[]);

    fn definitions(self) -> impl Iterator<Item = &'static Definition> {
        self.0.iter().copied().flatten()
    }

    /// The functions that a user may call: those of every formula, and the library's.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        builtin::names().chain(self.definitions().map(|definition| definition.name))
    }

    /// One of those.
    pub fn callable(self, name: &str) -> Option<Definition> {
        self.names().find(|&known| known == name).and_then(|name| self.find(builtin::as_reduction(name), Author::User))
    }

    fn find(self, name: &str, author: Author) -> Option<Definition> {
        builtin::definition(name, author)
            .or_else(|| self.definitions().find(|definition| definition.name == name).copied())
    }
}
