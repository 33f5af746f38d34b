//! Derives a gradient from a graph, in reverse mode. At ties and kinks it takes PyTorch's choices.

use super::Library;
use super::lowering::Lowering;
use super::tokens::{Parsed, mistake};
use crate::exact::graph::{Along, Graph, Movement, Node, NodeId, Op, Pointwise};

/// The gradient of the result with respect to one node, in that node's shape.
#[derive(Clone, Copy)]
struct Adjoint {
    node: NodeId,
    /// Whether a selection has put zeros into it. Those stay zero even where a slope is infinite or NaN, as that of
    /// `sqrt(x)` is in the unchosen half of `where(x > 0, sqrt(x), 0)`.
    is_masked: bool,
}

/// The graph of the gradient with respect to `operand`, given that of the last node as the operand `incoming`.
pub fn derive(graph: &Graph, operand: &str, incoming: &str) -> Parsed<Graph> {
    let nodes = graph.nodes();
    let mut lowering = Lowering::new(graph.clone(), Library::EMPTY);
    let variable = lowering.graph.push(Op::Operand(operand.into()), &[]);
    let mut varies = Vec::with_capacity(nodes.len());
    for (id, node) in nodes.iter().enumerate() {
        varies.push(id == variable || differentiable(node).any(|place| varies[node.inputs[place]]));
    }

    let root = nodes.len() - 1;
    let incoming = lowering.graph.push(Op::Operand(incoming.into()), &[]);
    let mut adjoints = vec![None; nodes.len()];
    adjoints[root] = Some(Adjoint { node: lowering.graph.push(Op::FitTo, &[incoming, root]), is_masked: false });
    for (id, node) in nodes.iter().enumerate().rev() {
        let Some(adjoint) = adjoints[id] else { continue };
        lowering.graph.steps = node.precision.filter(|_| node.op != Op::Pointwise(Pointwise::Mark));
        for place in differentiable(node).filter(|&place| varies[node.inputs[place]]) {
            let input = node.inputs[place];
            let mut share = pulled_back(&mut lowering, id, node, place, adjoint)?;
            if let Some(Adjoint { node: earlier, is_masked }) = adjoints[input] {
                let node = lowering.graph.pointwise(Pointwise::Add, &[earlier, share.node]);
                share = Adjoint { node, is_masked: is_masked || share.is_masked };
            }
            adjoints[input] = Some(share);
        }
    }

    let result = match adjoints.get(variable).copied().flatten() {
        Some(adjoint) => adjoint.node,
        None => lowering.template("fit_to(0, x)", &[("x", variable)])?,
    };
    Ok(lowering.graph.ending_at(result))
}

/// The places of the inputs that a gradient flows to.
fn differentiable(node: &Node) -> std::ops::Range<usize> {
    match &node.op {
        Op::Pointwise(Pointwise::Less | Pointwise::AtMost | Pointwise::Equal | Pointwise::Shift)
        | Op::Along(Along::ShareOfMax, _)
        | Op::Size(_)
        | Op::Position(_)
        | Op::IsFloat
        | Op::Detach => 0..0,
        Op::Pointwise(Pointwise::Select) => 1..3,
        Op::DerivedAs => 1..2,
        Op::Pointwise(Pointwise::Restated)
        | Op::RepeatForPairs(_)
        | Op::SumOfPairs(_)
        | Op::FitTo
        | Op::SumTo
        | Op::ReshapeLike
        | Op::MarkLike => 0..1,
        _ => 0..node.inputs.len(),
    }
}

/// What a node's adjoint adds to that of one of its inputs.
fn pulled_back(lowering: &mut Lowering, id: NodeId, node: &Node, place: usize, adjoint: Adjoint) -> Parsed<Adjoint> {
    let (g, input, graph) = (adjoint.node, node.inputs[place], &mut lowering.graph);
    let share = match &node.op {
        Op::Pointwise(Pointwise::Mark) => graph.insert(Node { inputs: vec![g], ..node.clone() }),
        Op::Pointwise(op) => return through_pointwise(lowering, *op, id, node, place, adjoint),
        Op::Along(Along::Sum, _) | Op::SumTo => graph.push(Op::FitTo, &[g, input]),
        Op::Along(Along::Mean, axes) => {
            let count = graph.push(Op::Size(axes.clone()), &[input]);
            lowering.template("fit_to(g / n, x)", &[("g", g), ("n", count), ("x", input)])?
        }
        Op::Along(Along::Max, axes) => {
            let share = graph.push(Op::Along(Along::ShareOfMax, axes.clone()), &[input]);
            let node = lowering.template("where(share, g * share, 0)", &[("g", g), ("share", share)])?;
            return Ok(Adjoint { node, is_masked: true });
        }
        Op::Along(Along::RunningSum, axes) => graph.push(Op::Along(Along::RunningSumFromEnd, axes.clone()), &[g]),
        Op::Along(Along::RunningSumFromEnd, axes) => graph.push(Op::Along(Along::RunningSum, axes.clone()), &[g]),
        Op::Product => graph.push(Op::ProductGradient(place), &[g, node.inputs[0], node.inputs[1]]),
        Op::SwapAxes(..) => graph.push(node.op.clone(), &[g]),
        Op::QuarterTurn(_) => {
            let turned = graph.push(node.op.clone(), &[g]);
            graph.pointwise(Pointwise::Negate, &[turned])
        }
        Op::RepeatForPairs(pairing) => graph.push(Op::SumOfPairs(*pairing), &[g, input]),
        Op::FitTo | Op::Move(Movement::BroadcastTo(_)) => graph.push(Op::SumTo, &[g, input]),
        Op::Move(Movement::Reshape(_) | Movement::Squeeze(_) | Movement::Unsqueeze(_)) | Op::ReshapeLike => {
            graph.push(Op::ReshapeLike, &[g, input])
        }
        Op::Move(Movement::Permute(order)) => {
            let mut inverse: Vec<i32> = (0..).take(order.len()).collect();
            inverse.sort_by_key(|&place| order[place as usize].rem_euclid(order.len() as i32));
            graph.push(Op::Move(Movement::Permute(inverse)), &[g])
        }
        Op::Move(_) => return mistake(0, "slice, cat and gather have none in a formula"),
        Op::MarkLike => graph.push(Op::MarkLike, &[g, node.inputs[1]]),
        Op::DerivedAs => g,
        _ => return mistake(0, "the gradient of a product or a rotation cannot be differentiated again"),
    };
    Ok(Adjoint { node: share, ..adjoint })
}

fn through_pointwise(
    lowering: &mut Lowering,
    op: Pointwise,
    id: NodeId,
    node: &Node,
    place: usize,
    adjoint: Adjoint,
) -> Parsed<Adjoint> {
    // g is the adjoint, y the node, x the input in question, and `other` the other one.
    let rule = match (op, place) {
        (Pointwise::Subtract, 1) | (Pointwise::Negate, _) => "-g",
        (Pointwise::Multiply, _) => "g * other",
        (Pointwise::Divide, 0) => "g / other",
        (Pointwise::Divide, _) => "-g * (y / x)",
        (Pointwise::Power, 0) => "where(other == 0, 0, g * (other * x**(other - 1)))",
        (Pointwise::Power, _) => "where(other == 0 and x >= 0, 0, g * (y * log(other)))",
        (Pointwise::Atan2, 0) => "g * other / (x*x + other*other)",
        (Pointwise::Atan2, _) => "-g * other / (x*x + other*other)",
        (Pointwise::Hypot, _) => "g * (x / y)",
        (Pointwise::Maximum, _) => "where(x < other, 0, where(x == other, g / 2, g))",
        (Pointwise::Minimum, _) => "where(x > other, 0, where(x == other, g / 2, g))",
        (Pointwise::Select, 1) => "where(other, g, 0)",
        (Pointwise::Select, _) => "where(other, 0, g)",
        (Pointwise::Function(function), _) if function.derivative.is_empty() => {
            return mistake(0, format!("the derivative of {} is not known", function.name));
        }
        (Pointwise::Function(function), _) => &format!("g * ({})", function.derivative),
        _ => "g",
    };
    let (x, other) = (node.inputs[place], node.inputs[if place == 0 { node.inputs.len() - 1 } else { 0 }]);
    let mut share = lowering.template(rule, &[("g", adjoint.node), ("y", id), ("x", x), ("other", other)])?;
    let selects = matches!(op, Pointwise::Maximum | Pointwise::Minimum | Pointwise::Select);
    if adjoint.is_masked && !selects && !matches!(rule, "g" | "-g") {
        share = lowering
            .template("where(g == 0 and not isfinite(share), 0, share)", &[("g", adjoint.node), ("share", share)])?;
    }
    Ok(Adjoint { node: lowering.graph.push(Op::SumTo, &[share, x]), is_masked: adjoint.is_masked || selects })
}
