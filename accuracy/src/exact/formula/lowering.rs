//! Turns the syntax of a formula into nodes: it resolves names, matches arguments and expands definitions.

use std::collections::HashMap;

use super::syntax::{Argument, Expression, Kind, parse};
use super::tokens::{Mistake, Parsed, mistake};
use super::{Definition, Library, MAX_NODES, builtin, movement};
use crate::exact::graph::{Axes, Constant, Graph, NodeId, Op, Pointwise};
use crate::exact::precision::Precision;

/// What an expression stands for.
#[derive(Clone, Debug)]
pub enum Value {
    Node(NodeId),
    Axes(Axes),
    /// A tuple that is not of integers.
    Nodes(Vec<NodeId>),
    None,
}

/// Names and their values.
pub type Scope = HashMap<String, Value>;

/// Who wrote a text, which decides what an unknown name in it means.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    /// It is an operand.
    User,
    /// It is a mistake: the text is the value of a parameter.
    UserParameter,
    /// It is a mistake too. Such a text may call the functions that steer the allowance and the gradient.
    Library,
}

/// The state of one formula's translation.
pub struct Lowering {
    pub graph: Graph,
    library: Library,
    /// Each operand, with the offset where it first appears.
    pub operands: Vec<(usize, String)>,
    /// The user's parameters, and whether each has been used.
    pub parameters: HashMap<String, (Value, bool)>,
}

impl Lowering {
    pub fn new(graph: Graph, library: Library) -> Self {
        Self { graph, library, operands: Vec::new(), parameters: HashMap::new() }
    }

    pub fn script(&mut self, text: &str, mut scope: Scope, author: Author) -> Parsed<Value> {
        let script = parse(text)?;
        for (name, step) in script.steps {
            let value = self.value(&step, &scope, author)?;
            scope.insert(name, value);
        }
        self.value(&script.result, &scope, author)
    }

    /// One of the lab's own formulas, on these nodes.
    pub fn template(&mut self, text: &str, nodes: &[(&str, NodeId)]) -> Parsed<NodeId> {
        let scope = nodes.iter().map(|&(name, id)| (name.into(), Value::Node(id))).collect();
        self.script(text, scope, Author::Library)?.node(0)
    }

    fn value(&mut self, expression: &Expression, scope: &Scope, author: Author) -> Parsed<Value> {
        let offset = expression.offset;
        if self.graph.nodes().len() > MAX_NODES {
            return mistake(offset, format!("it has more operations than the limit of {MAX_NODES}"));
        }
        match &expression.kind {
            Kind::Number(text) => Ok(Value::Node(self.graph.decimal(text))),
            Kind::Name(name) => scope.get(name).cloned().map_or_else(|| self.unbound(name, offset, author), Ok),
            Kind::Call(name, arguments) if name == builtin::IN_F32 => {
                let outer = self.graph.steps.replace(Precision::F32);
                let value = self.call(name, arguments, offset, scope, author);
                self.graph.steps = outer;
                value
            }
            Kind::Call(name, arguments) => self.call(name, arguments, offset, scope, author),
            Kind::Tuple(items) => {
                let mut nodes = Vec::with_capacity(items.len());
                for Argument { value, .. } in items {
                    nodes.push(self.value(value, scope, author)?.node(value.offset)?);
                }
                let axes: Option<Axes> = nodes.iter().map(|&node| self.graph.as_integer(node)).collect();
                Ok(axes.map_or(Value::Nodes(nodes), Value::Axes))
            }
            Kind::Conditional(parts) => self.conditional(parts, scope, author),
        }
    }

    /// A condition that is a parameter chooses a branch at once.
    fn conditional(&mut self, parts: &[Expression; 3], scope: &Scope, author: Author) -> Parsed<Value> {
        let mut node = |part: &Expression| self.value(part, scope, author)?.node(part.offset);
        let (then, condition, otherwise) = (node(&parts[0])?, node(&parts[1])?, node(&parts[2])?);
        Ok(Value::Node(match self.graph.as_integer(condition) {
            Some(0) => otherwise,
            Some(_) => then,
            None => self.graph.pointwise(Pointwise::Select, &[condition, then, otherwise]),
        }))
    }

    fn unbound(&mut self, name: &str, offset: usize, author: Author) -> Parsed<Value> {
        if let Some(value) = self.parameter(name, author) {
            return Ok(value);
        }
        Ok(Value::Node(match name {
            "None" => return Ok(Value::None),
            "True" | "true" => self.graph.decimal("1"),
            "False" | "false" => self.graph.decimal("0"),
            "inf" | "nan" => self.graph.decimal(name),
            "pi" => self.graph.push(Op::Constant(Constant::Pi), &[]),
            "e" => self.graph.push(Op::Constant(Constant::E), &[]),
            _ if author != Author::User => return mistake(offset, format!("`{name}` is no constant")),
            _ => {
                if self.operands.iter().all(|(_, known)| known != name) {
                    self.operands.push((offset, name.into()));
                }
                self.graph.push(Op::Operand(name.into()), &[])
            }
        }))
    }

    fn parameter(&mut self, name: &str, author: Author) -> Option<Value> {
        let (value, is_used) = self.parameters.get_mut(name).filter(|_| author == Author::User)?;
        *is_used = true;
        Some(value.clone())
    }

    fn call(
        &mut self,
        name: &str,
        arguments: &[Argument],
        offset: usize,
        scope: &Scope,
        author: Author,
    ) -> Parsed<Value> {
        let mut given = Vec::with_capacity(arguments.len());
        for Argument { keyword, value } in arguments {
            given.push((keyword.as_deref(), self.value(value, scope, author)?, value.offset));
        }
        self.apply(name, given, offset, author)
    }

    #[inline(never)]
    fn apply(&mut self, name: &str, given: Vec<Given<'_>>, offset: usize, author: Author) -> Parsed<Value> {
        let name = builtin::resolve(name, &given, &self.graph, offset)?;
        let Some(definition) = self.library.find(name, author) else {
            return mistake(offset, format!("unknown function `{name}`{}", self.suggestion(name)));
        };
        let scope = self.bound_arguments(&definition, given, offset, author)?;
        let result = match definition.text {
            "" if movement::defines(name) => movement::apply(&mut self.graph, name, &scope).map(Value::Node),
            "" => builtin::apply(&mut self.graph, &definition, &scope).map(Value::Node),
            // The mask is optional.
            _ if name == "masked" && matches!(scope["mask"], Value::None) => Ok(scope["x"].clone()),
            text => self.script(text, scope, Author::Library),
        };
        result.map_err(|Mistake { reason, .. }| Mistake { offset, reason })
    }

    /// As Python binds them, except that the user's parameters come before the defaults.
    fn bound_arguments(
        &mut self,
        definition: &Definition,
        given: Vec<Given<'_>>,
        offset: usize,
        author: Author,
    ) -> Parsed<Scope> {
        let function = definition.name;
        let names: Vec<&str> = definition.operands.iter().copied().chain(definition.parameter_names()).collect();
        let mut scope = Scope::new();
        for (place, (keyword, value, offset)) in given.into_iter().enumerate() {
            let name = match keyword {
                Some("dim") => "axis",
                Some("keepdim" | "keepdims") if names.contains(&"axis") => {
                    if self.graph.as_integer(value.node(offset)?) != Some(1) {
                        return mistake(offset, "a reduction always keeps its axes");
                    }
                    continue;
                }
                keyword => keyword.or(names.get(place).copied()).unwrap_or_default(),
            };
            if !names.contains(&name) {
                return mistake(offset, format!("{function} takes only {}", names.join(", ")));
            }
            if scope.insert(name.into(), value).is_some() {
                return mistake(offset, format!("{function} is given {name} twice"));
            }
        }
        if let Some(missing) = definition.operands.iter().find(|&&name| !scope.contains_key(name)) {
            return mistake(offset, format!("{function}({}) lacks {missing}", definition.operands.join(", ")));
        }
        for &(name, default) in definition.parameters {
            if !scope.contains_key(name) {
                let value = match self.parameter(name, author) {
                    Some(value) => value,
                    None => self
                        .script(default, scope.clone(), Author::Library)
                        .map_err(|inner| Mistake { offset, ..inner })?,
                };
                scope.insert(name.into(), value);
            }
        }
        Ok(scope)
    }

    fn suggestion(&self, unknown: &str) -> String {
        const NEAR_EDITS: usize = 2;
        let nearest = self.library.names().map(|name| (edit_distance(unknown, name), name)).min();
        let near = nearest.filter(|&(edits, _)| edits <= NEAR_EDITS.min(unknown.len() / 2));
        near.map_or(String::new(), |(_, name)| format!("; did you mean `{name}`?"))
    }
}

/// An argument's keyword, value and offset.
pub type Given<'a> = (Option<&'a str>, Value, usize);

impl Value {
    pub fn node(&self, offset: usize) -> Parsed<NodeId> {
        match self {
            Self::Node(id) => Ok(*id),
            _ => mistake(offset, "expected a number or a tensor, not None or a tuple"),
        }
    }

    pub fn axes(&self, graph: &Graph, offset: usize) -> Parsed<Axes> {
        let axes = match self {
            Self::Axes(axes) => Some(axes.clone()),
            Self::None => Some(Axes::new()),
            Self::Node(id) => graph.as_integer(*id).map(|axis| vec![axis]),
            Self::Nodes(_) => None,
        };
        axes.map_or_else(|| mistake(offset, "an axis is an integer, a tuple of integers, or None for all axes"), Ok)
    }
}

/// Levenshtein's.
fn edit_distance(a: &str, b: &str) -> usize {
    let mut row: Vec<usize> = (0..=b.chars().count()).collect();
    for (done, a) in a.chars().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], done + 1);
        for (column, b) in b.chars().enumerate() {
            let edits = (diagonal + usize::from(a != b)).min(row[column] + 1).min(row[column + 1] + 1);
            diagonal = std::mem::replace(&mut row[column + 1], edits);
        }
    }
    row[row.len() - 1]
}
