//! Gives the forms that cancel or overflow a twin that does not, so that f64 can settle their exact values.

use crate::exact::function::{ERF, ERFC, EXP, EXPM1, Function, LOG, LOG1P, TANH};
use crate::exact::graph::{Graph, Node, NodeId, Op, Pointwise};

/// The graph with those twins, and without the nodes that only steer a gradient.
pub fn restated(graph: &Graph) -> Graph {
    let (mut new, mut new_ids) = (Graph::default(), Vec::<NodeId>::new());
    for node in graph.nodes() {
        let inputs: Vec<NodeId> = node.inputs.iter().map(|&input| new_ids[input]).collect();
        if matches!(node.op, Op::DerivedAs | Op::Detach) {
            new_ids.push(inputs[0]);
            continue;
        }
        let written = new.insert(Node { inputs, ..node.clone() });
        let twin = twin(&mut new, written);
        new_ids.push(twin.map_or(written, |twin| new.pointwise(Pointwise::Restated, &[written, twin])));
    }
    new.ending_at(new_ids[new_ids.len() - 1])
}

fn twin(graph: &mut Graph, id: NodeId) -> Option<NodeId> {
    if graph.unmarked(id) != id {
        return None;
    }
    if let Some(z) = one_plus(graph, id).and_then(|term| argument(graph, term, &ERF)) {
        let z = graph.pointwise(Pointwise::Negate, &[z]);
        return Some(call(graph, &ERFC, z));
    }
    if let Some(z) = one_minus(graph, id).and_then(|term| argument(graph, term, &ERF)) {
        return Some(call(graph, &ERFC, z));
    }
    if let Some(z) = one_plus(graph, id).and_then(|term| argument(graph, term, &TANH)) {
        return Some(logistic(graph, "2", "-2", z));
    }
    if let Some(z) = one_minus(graph, id).and_then(|term| argument(graph, term, &TANH)) {
        return Some(logistic(graph, "2", "2", z));
    }
    // 1 − 1/(1 + e^z)
    if let Some(&[numerator, denominator]) =
        one_minus(graph, id).and_then(|term| graph.inputs_of(term, Pointwise::Divide))
        && is_one(graph, numerator)
        && let Some(z) = one_plus(graph, denominator).and_then(|term| argument(graph, term, &EXP))
    {
        return Some(logistic(graph, "1", "-1", z));
    }
    if let Some(&[power, one]) = graph.inputs_of(id, Pointwise::Subtract)
        && let Some(z) = argument(graph, power, &EXP).filter(|_| is_one(graph, one))
    {
        return Some(call_at_positive_zero(graph, &EXPM1, z));
    }
    let from_log = argument(graph, id, &LOG).and_then(|sum| one_plus(graph, sum));
    match from_log.or(argument(graph, id, &LOG1P)).and_then(|term| argument(graph, term, &EXP)) {
        Some(z) => Some(softplus(graph, z)),
        None => from_log.map(|term| call_at_positive_zero(graph, &LOG1P, term)),
    }
}

fn is_one(graph: &Graph, id: NodeId) -> bool {
    graph.as_integer(id) == Some(1)
}

/// The t of 1 + t or t + 1.
fn one_plus(graph: &Graph, id: NodeId) -> Option<NodeId> {
    let &[a, b] = graph.inputs_of(graph.unmarked(id), Pointwise::Add)? else { return None };
    is_one(graph, a).then_some(b).or(is_one(graph, b).then_some(a))
}

/// The t of 1 − t.
fn one_minus(graph: &Graph, id: NodeId) -> Option<NodeId> {
    graph.inputs_of(id, Pointwise::Subtract).filter(|inputs| is_one(graph, inputs[0])).map(|inputs| inputs[1])
}

fn argument(graph: &Graph, id: NodeId, function: &'static Function) -> Option<NodeId> {
    graph.inputs_of(graph.unmarked(id), Pointwise::Function(function)).map(|inputs| inputs[0])
}

fn call(graph: &mut Graph, function: &'static Function, z: NodeId) -> NodeId {
    graph.pointwise(Pointwise::Function(function), &[z])
}

fn with_constant(graph: &mut Graph, constant: &str, op: Pointwise, z: NodeId) -> NodeId {
    let constant = graph.decimal(constant);
    graph.pointwise(op, &[constant, z])
}

/// e^z − 1 and log(1 + z) are +0 at −0, where expm1 and log1p keep the sign. Adding zero drops it.
fn call_at_positive_zero(graph: &mut Graph, function: &'static Function, z: NodeId) -> NodeId {
    let z = with_constant(graph, "0", Pointwise::Add, z);
    call(graph, function, z)
}

/// height/(1 + e^(rate·z))
fn logistic(graph: &mut Graph, height: &str, rate: &str, z: NodeId) -> NodeId {
    let exponent = with_constant(graph, rate, Pointwise::Multiply, z);
    let power = call(graph, &EXP, exponent);
    let denominator = with_constant(graph, "1", Pointwise::Add, power);
    with_constant(graph, height, Pointwise::Divide, denominator)
}

/// max(z, 0) + log1p(e^min(z, −z))
fn softplus(graph: &mut Graph, z: NodeId) -> NodeId {
    let negated = graph.pointwise(Pointwise::Negate, &[z]);
    let exponent = graph.pointwise(Pointwise::Minimum, &[z, negated]);
    let power = call(graph, &EXP, exponent);
    let parts = [with_constant(graph, "0", Pointwise::Maximum, z), call(graph, &LOG1P, power)];
    graph.pointwise(Pointwise::Add, &parts)
}
