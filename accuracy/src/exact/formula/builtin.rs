//! The functions and operators that every formula has: the graph's primitives, and shorthands for a few of them.

use super::lowering::{Author, Given, Scope, Value};
use super::tokens::{Parsed, mistake};
use super::{Definition, movement};
use crate::exact::function::Function;
use crate::exact::graph::{Along, Graph, NodeId, Op, Pairing, Pointwise};
use crate::exact::precision::Precision;

const X: &[&str] = &["x"];
const XY: &[&str] = &["x", "y"];
const LAST_AXIS: &[(&str, &str)] = &[("axis", "-1")];
const PAIRING: &[(&str, &str)] = &[("interleaved", "False")];
const MARKS: &[&str] = &["f64", "f32", "tf32", "f16", "bf16", "f8e4m3fn", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz"];
/// The steps that are written inside it round to f32, even for a result of f64.
pub const IN_F32: &str = "in_f32";
/// Kernels raise to powers up to this one by multiplying.
const MAX_MULTIPLIED_POWER: i32 = 4;

const fn primitive(name: &'static str, operands: &'static [&'static str]) -> Definition {
    Definition::new(name, operands, "")
}

/// Those with no text are made by [`apply`].
static PUBLIC: &[Definition] = &[
    primitive("add", XY),
    primitive("sub", XY),
    primitive("mul", XY),
    primitive("div", XY),
    primitive("pow", XY),
    primitive("atan2", &["y", "x"]),
    primitive("hypot", XY),
    primitive("maximum", XY),
    primitive("minimum", XY),
    primitive("neg", X),
    primitive("<", XY),
    primitive("<=", XY),
    primitive("==", XY),
    primitive("where", &["condition", "x", "y"]),
    primitive("matmul", &["a", "b"]),
    primitive("transpose", X).with(&[("dim0", "-2"), ("dim1", "-1")]),
    primitive("sum", X).with(LAST_AXIS),
    primitive("mean", X).with(LAST_AXIS),
    primitive("amax", X).with(LAST_AXIS),
    primitive("cumsum", X).with(LAST_AXIS),
    primitive("size", X).with(LAST_AXIS),
    primitive("index", X).with(LAST_AXIS),
    primitive("rotate_half", X).with(PAIRING),
    primitive("round_like", &["x", "model"]),
    primitive("detach", X),
    primitive("clamp", X).with(&[("min", "None"), ("max", "None")]),
    Definition::new("amin", X, "-amax(-x, axis)").with(LAST_AXIS),
    Definition::new("positive", X, "x"),
    Definition::new(IN_F32, X, "x"),
    Definition::new(">", XY, "y < x"),
    Definition::new(">=", XY, "y <= x"),
    Definition::new("!=", XY, "not x == y"),
    Definition::new("not", X, "where(x, 0, 1)"),
    Definition::new("and", XY, "where(x, where(y, 1, 0), 0)"),
    Definition::new("or", XY, "where(x, 1, where(y, 1, 0))"),
    Definition::new("isnan", X, "x != x"),
    Definition::new("isinf", X, "abs(x) == inf"),
    Definition::new("isfinite", X, "abs(x) < inf"),
];

/// For the lab's own definitions. [`Op`] and [`Pointwise`] say what each means.
static INTERNAL: &[Definition] = &[
    primitive("restated", &["written", "exact"]),
    primitive("derived_as", XY),
    primitive("shift", X),
    primitive("fit_to", &["x", "model"]),
    primitive("repeat_for_pairs", &["x", "model"]).with(PAIRING),
    primitive("is_float", X),
    Definition::new("masked", &["x", "mask"], "where(is_float(mask), x + mask, where(mask, x, -inf))"),
    Definition::new("sloped", &["y", "x", "slope"], "derived_as(y, x * detach(slope))"),
];

const ALIASES: &[(&[&str], &str)] = &[
    (&["+"], "add"),
    (&["-"], "sub"),
    (&["*"], "mul"),
    (&["/"], "div"),
    (&["**", "power"], "pow"),
    (&["@"], "matmul"),
    (&["&"], "and"),
    (&["|"], "or"),
    (&["T", "mT", "t", "swapaxes"], "transpose"),
    (&["concat", "concatenate"], "cat"),
    (&["expand_dims"], "unsqueeze"),
    (&["clip"], "clamp"),
    (&["fabs"], "abs"),
    (&["rint"], "round"),
    (&["arcsin"], "asin"),
    (&["arccos"], "acos"),
    (&["arctan"], "atan"),
    (&["arctan2"], "atan2"),
    (&["double"], "f64"),
    (&["float"], "f32"),
    (&["half", "fp16"], "f16"),
    (&["bfloat16"], "bf16"),
    (&["e4m3", "fp8_e4m3"], "f8e4m3fn"),
    (&["e5m2", "fp8_e5m2"], "f8e5m2"),
];

/// The names that a user may call.
pub fn names() -> impl Iterator<Item = &'static str> {
    let public = PUBLIC.iter().chain(movement::DEFINITIONS).map(|definition| definition.name).chain(["max", "min"]);
    let words = public.filter(|name| name.starts_with(char::is_alphabetic) && !["not", "and", "or"].contains(name));
    let functions = Function::all().map(|function| function.name).filter(|name| !name.starts_with("exact_"));
    words.chain(functions).chain(MARKS.iter().copied())
}

pub fn as_reduction(name: &str) -> &str {
    match name {
        "max" => "amax",
        "min" => "amin",
        _ => name,
    }
}

/// The function's own name. `max` and `min` are reductions as in NumPy, or choose between two values as in Python.
pub fn resolve<'a>(name: &'a str, given: &[Given<'_>], graph: &Graph, offset: usize) -> Parsed<&'a str> {
    let reduction = as_reduction(name);
    let choice = match name {
        "max" => "maximum",
        "min" => "minimum",
        _ => return Ok(ALIASES.iter().find(|(aliases, _)| aliases.contains(&name)).map_or(name, |alias| alias.1)),
    };
    let [(None, Value::Node(first), _), (None, Value::Node(second), _)] = given else { return Ok(reduction) };
    match graph.as_decimal(*second).and_then(|text| text.parse::<i32>().ok()) {
        Some(axis) if axis < 0 => Ok(reduction),
        Some(axis) if graph.as_decimal(*first).is_none() => mistake(
            offset,
            format!("this could mean {choice}(x, {axis}) or {name}(x, axis={axis}); write one of those"),
        ),
        _ => Ok(choice),
    }
}

pub fn definition(name: &str, author: Author) -> Option<Definition> {
    let internal = if author == Author::Library { INTERNAL } else { &[] };
    let of_one =
        Function::named(name).map(|function| function.name).or(MARKS.iter().copied().find(|&mark| mark == name));
    let listed = PUBLIC.iter().chain(movement::DEFINITIONS).chain(internal).find(|definition| definition.name == name);
    listed.copied().or(of_one.map(|name| primitive(name, X)))
}

/// The node for a primitive, whose arguments are all in the scope.
pub fn apply(graph: &mut Graph, definition: &Definition, scope: &Scope) -> Parsed<NodeId> {
    let inputs: Vec<NodeId> = definition.operands.iter().map(|&name| scope[name].node(0)).collect::<Parsed<_>>()?;
    let axes = || scope["axis"].axes(graph, 0);
    let one_axis = |name: &str| match scope[name].axes(graph, 0)?[..] {
        [axis] => Ok(axis),
        _ => mistake(0, format!("{} takes one axis", definition.name)),
    };
    let pairing = || match graph.as_integer(scope["interleaved"].node(0)?) {
        Some(0) => Ok(Pairing::Halves),
        Some(1) => Ok(Pairing::Neighbours),
        _ => mistake(0, "interleaved is True or False"),
    };
    let op = match definition.name {
        "neg" => return Ok(negated(graph, inputs[0])),
        "pow" => return Ok(power(graph, inputs[0], inputs[1])),
        // However it was rounded, only a NaN differs from itself.
        "==" if inputs[0] == inputs[1] => {
            let infinity = graph.decimal("inf");
            return Ok(graph.pointwise(Pointwise::AtMost, &[inputs[0], infinity]));
        }
        "clamp" => return clamped(graph, inputs[0], scope),
        "matmul" => Op::Product,
        "transpose" => Op::SwapAxes(one_axis("dim0")?, one_axis("dim1")?),
        "sum" => Op::Along(Along::Sum, axes()?),
        "mean" => Op::Along(Along::Mean, axes()?),
        "amax" => Op::Along(Along::Max, axes()?),
        "cumsum" => Op::Along(Along::RunningSum, axes()?),
        "size" => Op::Size(axes()?),
        "index" => Op::Position(one_axis("axis")?),
        "rotate_half" => Op::QuarterTurn(pairing()?),
        "repeat_for_pairs" => Op::RepeatForPairs(pairing()?),
        "round_like" => Op::MarkLike,
        "detach" => Op::Detach,
        "derived_as" => Op::DerivedAs,
        "fit_to" => Op::FitTo,
        "is_float" => Op::IsFloat,
        name => match (pointwise(name), name.parse::<Precision>()) {
            (Some(op), _) => Op::Pointwise(op),
            (None, Ok(precision)) => return Ok(graph.mark(inputs[0], precision)),
            (None, Err(error)) => return mistake(0, error.to_string()),
        },
    };
    Ok(graph.push(op, &inputs))
}

fn pointwise(name: &str) -> Option<Pointwise> {
    Some(match name {
        "add" => Pointwise::Add,
        "sub" => Pointwise::Subtract,
        "mul" => Pointwise::Multiply,
        "div" => Pointwise::Divide,
        "atan2" => Pointwise::Atan2,
        "hypot" => Pointwise::Hypot,
        "maximum" => Pointwise::Maximum,
        "minimum" => Pointwise::Minimum,
        "<" => Pointwise::Less,
        "<=" => Pointwise::AtMost,
        "==" => Pointwise::Equal,
        "where" => Pointwise::Select,
        "restated" => Pointwise::Restated,
        "shift" => Pointwise::Shift,
        _ => Pointwise::Function(Function::named(name)?),
    })
}

/// A negative number stays a decimal, so that it can serve as an axis.
fn negated(graph: &mut Graph, x: NodeId) -> NodeId {
    match graph.as_decimal(x).map(|text| text.strip_prefix('-').map_or(format!("-{text}"), String::from)) {
        Some(text) => graph.decimal(&text),
        None => graph.pointwise(Pointwise::Negate, &[x]),
    }
}

fn power(graph: &mut Graph, base: NodeId, exponent: NodeId) -> NodeId {
    match graph.as_integer(exponent) {
        Some(power @ 1..=MAX_MULTIPLIED_POWER) => {
            (1..power).fold(base, |product, _| graph.pointwise(Pointwise::Multiply, &[product, base]))
        }
        _ => graph.pointwise(Pointwise::Power, &[base, exponent]),
    }
}

/// By selection, so that at a limit the whole gradient goes to x.
fn clamped(graph: &mut Graph, mut x: NodeId, scope: &Scope) -> Parsed<NodeId> {
    for name in ["min", "max"] {
        if !matches!(scope[name], Value::None) {
            let limit = scope[name].node(0)?;
            let is_past = graph.pointwise(Pointwise::Less, &if name == "min" { [x, limit] } else { [limit, x] });
            x = graph.pointwise(Pointwise::Select, &[is_past, limit, x]);
        }
    }
    Ok(x)
}
