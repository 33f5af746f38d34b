//! The functions that rearrange elements.

use super::Definition;
use super::lowering::{Scope, Value};
use super::tokens::{Parsed, mistake};
use crate::exact::graph::{Graph, Movement, NodeId, Op};

const LAST_AXIS: (&str, &str) = ("axis", "-1");

pub static DEFINITIONS: &[Definition] = &[
    Definition::new("reshape", &["x", "shape"], ""),
    Definition::new("broadcast_to", &["x", "shape"], ""),
    Definition::new("permute", &["x", "order"], ""),
    Definition::new("squeeze", &["x"], "").with(&[LAST_AXIS]),
    Definition::new("unsqueeze", &["x"], "").with(&[LAST_AXIS]),
    Definition::new("slice", &["x"], "").with(&[("start", "None"), ("stop", "None"), ("step", "1"), LAST_AXIS]),
    Definition::new("cat", &["parts"], "").with(&[LAST_AXIS]),
    Definition::new("gather", &["x", "index"], "").with(&[LAST_AXIS]),
];

pub fn defines(name: &str) -> bool {
    DEFINITIONS.iter().any(|definition| definition.name == name)
}

/// The node for one of them, whose arguments are all in the scope.
pub fn apply(graph: &mut Graph, name: &str, scope: &Scope) -> Parsed<NodeId> {
    let integers = |argument: &str| match scope[argument].axes(graph, 0) {
        Ok(integers) if !integers.is_empty() => Ok(integers),
        _ => mistake(0, format!("the {argument} of {name} is an integer or a tuple of integers")),
    };
    let integer = |argument: &str| match integers(argument).as_deref() {
        Ok(&[integer]) => Ok(integer),
        _ => mistake(0, format!("the {argument} of {name} is an integer")),
    };
    let optional = |argument: &str| (!matches!(scope[argument], Value::None)).then(|| integer(argument)).transpose();
    let inputs = match name {
        "cat" => match &scope["parts"] {
            Value::Nodes(parts) => parts.clone(),
            _ => return mistake(0, "cat takes a tuple of tensors, as in cat((x, y), axis)"),
        },
        "gather" => vec![scope["x"].node(0)?, scope["index"].node(0)?],
        _ => vec![scope["x"].node(0)?],
    };
    let movement = match name {
        "reshape" => Movement::Reshape(integers("shape")?),
        "broadcast_to" => Movement::BroadcastTo(integers("shape")?),
        "permute" => Movement::Permute(integers("order")?),
        "squeeze" => Movement::Squeeze(integers("axis")?),
        "unsqueeze" => Movement::Unsqueeze(integers("axis")?),
        "cat" => Movement::Concatenate(integer("axis")?),
        "gather" => Movement::Gather(integer("axis")?),
        _ => {
            let Ok(step @ 1..) = usize::try_from(integer("step")?) else {
                return mistake(0, "the step of a slice is positive");
            };
            Movement::Slice { axis: integer("axis")?, start: optional("start")?, stop: optional("stop")?, step }
        }
    };
    Ok(graph.push(Op::Move(movement), &inputs))
}
