//! A computation as a graph of a few primitives. It knows no shapes: binding gives it those.

use std::collections::HashMap;

use super::function::Function;
use super::precision::Precision;

/// A node's place in its graph. Every node comes after its inputs.
pub type NodeId = usize;

/// Axes as Python counts them, from either end. An empty list stands for every axis.
pub type Axes = Vec<i32>;

/// A real number that is known exactly.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// Digits with an optional sign, point and exponent, or `inf` or `nan`.
    Decimal(String),
    Pi,
    E,
}

/// An operation on single elements. Its inputs broadcast.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pointwise {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Atan2,
    Hypot,
    Maximum,
    Minimum,
    /// The comparisons give 1 or 0.
    Less,
    AtMost,
    Equal,
    Negate,
    Function(&'static Function),
    /// The second input where the first is not zero, and otherwise the third.
    Select,
    /// The input, which a kernel may round to the node's precision here.
    Mark,
    /// A number that the result does not depend on, as softmax does not on the maximum that it subtracts. It has
    /// neither an error nor a gradient.
    Shift,
    /// Two forms of one value. The first is the one that a kernel computes. The second gives the exact value, since
    /// it cancels less or has the right limits.
    Restated,
}

/// An operation on the elements along some axes, taken in row-major order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Along {
    Sum,
    Mean,
    Max,
    /// 1/k at each of the k largest elements, and 0 elsewhere: the gradient of their maximum.
    ShareOfMax,
    RunningSum,
    RunningSumFromEnd,
}

impl Along {
    pub fn is_reduction(self) -> bool {
        matches!(self, Self::Sum | Self::Mean | Self::Max)
    }
}

/// Which elements of the last axis make a pair in a rotary embedding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pairing {
    /// i and i + n/2.
    Halves,
    /// 2i and 2i + 1.
    Neighbours,
}

/// A rearrangement of elements, by NumPy's rules.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Movement {
    /// One size may be −1.
    Reshape(Vec<i32>),
    BroadcastTo(Vec<i32>),
    Permute(Axes),
    Squeeze(Axes),
    /// The axes are counted in the result.
    Unsqueeze(Axes),
    Slice {
        axis: i32,
        start: Option<i32>,
        stop: Option<i32>,
        step: usize,
    },
    /// Of any number of inputs.
    Concatenate(i32),
    /// The second input is an operand that gives places along the axis. The other axes of the two broadcast.
    Gather(i32),
}

/// What a node does. An input that is called a model only lends its shape or its dtype.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Operand(String),
    Constant(Constant),
    Pointwise(Pointwise),
    /// A reduction keeps its axes, with size 1.
    Along(Along, Axes),
    /// The matrix product, with NumPy's rules for vectors and batches.
    Product,
    /// The gradient of a product's left (0) or right (1) factor, from that of the product and the two factors.
    ProductGradient(usize),
    SwapAxes(i32, i32),
    Move(Movement),
    /// The input's elements in the model's shape.
    ReshapeLike,
    /// Turns each pair (a, b) into (−b, a).
    QuarterTurn(Pairing),
    /// Repeats each element for both members of a pair, if the last axis is half as long as the model's.
    RepeatForPairs(Pairing),
    /// The gradient of that: adds up each pair, if the last axis is twice as long as the model's.
    SumOfPairs(Pairing),
    /// The input in the model's shape. They differ in axes of size 1, or else the input broadcasts.
    FitTo,
    /// The input summed over the axes along which the model would broadcast to it.
    SumTo,
    /// How many elements the model has along these axes.
    Size(Axes),
    /// 0, 1, 2, … along one axis of the model.
    Position(i32),
    /// Whether the model is an operand of a float dtype, or was computed from one by arithmetic.
    IsFloat,
    /// A mark whose precision is the model's dtype.
    MarkLike,
    /// The first input, which is differentiated as the second would be.
    DerivedAs,
    /// The input, with no gradient.
    Detach,
}

impl Op {
    /// Whether each element of the result depends only on the same element of inputs that have one shape.
    pub fn is_elementwise(&self) -> bool {
        matches!(
            self,
            Self::Operand(_)
                | Self::Constant(_)
                | Self::Pointwise(_)
                | Self::FitTo
                | Self::SumTo
                | Self::IsFloat
                | Self::MarkLike
                | Self::DerivedAs
                | Self::Detach
        )
    }
}

/// One step of a computation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    pub inputs: Vec<NodeId>,
    /// What a mark rounds to. Any other step rounds to this or to the audit's steps, whichever is coarser.
    pub precision: Option<Precision>,
}

/// Nodes in an order in which they can be computed. Equal nodes are stored once.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    nodes: Vec<Node>,
    known: HashMap<Node, NodeId>,
    /// The precision of the steps that are pushed from now on.
    pub steps: Option<Precision>,
}

impl Graph {
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// Adds a node whose inputs are in the graph already.
    pub fn insert(&mut self, node: Node) -> NodeId {
        *self.known.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            self.nodes.len() - 1
        })
    }

    pub fn push(&mut self, op: Op, inputs: &[NodeId]) -> NodeId {
        let precision = self.steps.filter(|_| !inputs.is_empty());
        self.insert(Node { op, inputs: inputs.into(), precision })
    }

    pub fn pointwise(&mut self, op: Pointwise, inputs: &[NodeId]) -> NodeId {
        self.push(Op::Pointwise(op), inputs)
    }

    pub fn mark(&mut self, input: NodeId, precision: Precision) -> NodeId {
        self.insert(Node { op: Op::Pointwise(Pointwise::Mark), inputs: vec![input], precision: Some(precision) })
    }

    pub fn decimal(&mut self, text: &str) -> NodeId {
        self.push(Op::Constant(Constant::Decimal(text.into())), &[])
    }

    /// The text of a node that is a decimal.
    pub fn as_decimal(&self, id: NodeId) -> Option<&str> {
        match &self.nodes[id].op {
            Op::Constant(Constant::Decimal(text)) => Some(text),
            _ => None,
        }
    }

    /// The value of a node that is written as an integer, with or without `.0`.
    pub fn as_integer(&self, id: NodeId) -> Option<i32> {
        let text = self.as_decimal(id)?;
        text.strip_suffix(".0").or(text.strip_suffix('.')).unwrap_or(text).parse().ok()
    }

    /// The inputs of a node that does this.
    pub fn inputs_of(&self, id: NodeId, op: Pointwise) -> Option<&[NodeId]> {
        (self.nodes[id].op == Op::Pointwise(op)).then_some(&self.nodes[id].inputs)
    }

    /// The node that is under any marks.
    pub fn unmarked(&self, mut id: NodeId) -> NodeId {
        while let Some(&[input]) = self.inputs_of(id, Pointwise::Mark) {
            id = input;
        }
        id
    }

    /// Only the nodes that `root` needs, so that it comes last.
    pub fn ending_at(&self, root: NodeId) -> Self {
        let is_needed = needed_by(root, |id| &self.nodes[id].inputs);
        let (mut graph, mut new_ids) = (Self::default(), vec![0; root + 1]);
        for (id, node) in self.nodes[..=root].iter().enumerate().filter(|(id, _)| is_needed[*id]) {
            let inputs = node.inputs.iter().map(|&input| new_ids[input]).collect();
            new_ids[id] = graph.insert(Node { inputs, ..node.clone() });
        }
        graph
    }
}

/// For each node up to `root`, whether the root needs it.
pub fn needed_by<'a>(root: NodeId, inputs_of: impl Fn(NodeId) -> &'a [NodeId]) -> Vec<bool> {
    let mut is_needed = vec![false; root + 1];
    is_needed[root] = true;
    for id in (0..=root).rev() {
        if is_needed[id] {
            inputs_of(id).iter().for_each(|&input| is_needed[input] = true);
        }
    }
    is_needed
}
