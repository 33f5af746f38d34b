//! The record of a computation.
//!
//! A node describes a whole storage as a flat vector, and its gradient is such a vector too. So a view needs no
//! node: an edge says where it read. Broadcasting, slicing and in-place ops on views all come down to layouts.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use super::{Operand, Tensor};
use crate::context::Context;
use crate::device::Device;
use crate::dtype::DType;
use crate::elementwise::Op;
use crate::error::{Error, Result};
use crate::layout::Layout;
use crate::storage::Storage;
use crate::threads::lock;

/// The latest node of a storage, shared by all its views that are not detached.
#[derive(Default)]
pub struct History {
    node: Mutex<Option<Arc<Node>>>,
    /// Spares the lock to the calls that involve no gradient.
    is_recorded: AtomicBool,
}

impl History {
    pub fn is_recorded(&self) -> bool {
        self.is_recorded.load(Ordering::Acquire)
    }

    pub fn node(&self) -> Option<Arc<Node>> {
        self.is_recorded().then(|| lock(&self.node).clone())?
    }

    pub fn set(&self, node: Arc<Node>) {
        *lock(&self.node) = Some(node);
        self.is_recorded.store(true, Ordering::Release);
    }
}

pub struct Node {
    /// Rises with time, so it is above those of all the nodes that this one came from.
    pub age: u64,
    /// Elements in the storage.
    pub length: usize,
    pub dtype: DType,
    pub device: Device,
    pub rule: Rule,
    pub edges: Vec<Edge>,
    /// What the storage held before, of which all but the given elements remain.
    pub previous: Option<(Arc<Node>, Layout)>,
}

/// Elements of another storage went into elements of this one. Both layouts have one shape.
pub struct Edge {
    pub source: Arc<Node>,
    pub read: Layout,
    pub written: Layout,
    /// Its place among the op's operands.
    pub operand: usize,
}

pub enum Rule {
    Leaf {
        layout: Layout,
        gradient: Box<Mutex<Option<Tensor>>>,
    },
    /// Copies, casts and sums: the gradient passes along each edge as it is.
    Copy,
    Op(Box<Call>),
}

pub enum Function {
    Elementwise(&'static Op),
    /// [`Context::matrix_exp_derivative`], with each operand's mark.
    MatrixExp(Vec<bool>),
}

impl Function {
    pub fn name(&self) -> &'static str {
        if let Self::Elementwise(op) = self { op.name } else { "matrix_exp" }
    }

    fn saves_result(&self) -> bool {
        matches!(self, Self::Elementwise(op) if op.saves_result)
    }
}

pub struct Call {
    pub function: Function,
    pub context: Context,
    /// The operands' values at the time, detached.
    pub operands: Vec<Tensor>,
    /// Storages that must keep their count of writes until the backward pass.
    pub watched: Vec<(Arc<Storage>, u64)>,
}

impl Node {
    fn new(of: &Tensor, rule: Rule, edges: Vec<Edge>, previous: Option<(Arc<Self>, Layout)>) -> Arc<Self> {
        static CLOCK: AtomicU64 = AtomicU64::new(0);
        let age = CLOCK.fetch_add(1, Ordering::Relaxed);
        Arc::new(Self { age, length: of.storage_length(), dtype: of.dtype, device: of.device(), rule, edges, previous })
    }

    pub fn leaf(tensor: &Tensor) -> Arc<Self> {
        Self::new(tensor, Rule::Leaf { layout: tensor.layout.clone(), gradient: Box::default() }, Vec::new(), None)
    }

    /// The accumulated gradient, if this is a leaf and `view` is its very layout.
    pub fn gradient_of(&self, view: &Layout) -> Option<MutexGuard<'_, Option<Tensor>>> {
        let Rule::Leaf { layout, gradient } = &self.rule else { return None };
        (layout == view).then(|| lock(gradient))
    }

    fn take_sources(&mut self) -> impl Iterator<Item = Arc<Self>> {
        self.edges.drain(..).map(|edge| edge.source).chain(self.previous.take().map(|(node, _)| node))
    }
}

/// A loop, since dropping a long chain by recursion would overflow the stack.
impl Drop for Node {
    fn drop(&mut self) {
        let mut sources: Vec<Arc<Self>> = self.take_sources().collect();
        while let Some(source) = sources.pop() {
            if let Some(mut source) = Arc::into_inner(source) {
                sources.extend(source.take_sources());
            }
        }
    }
}

/// Notes that each source, read through the first layout, was added into the fresh `result` at the second.
pub fn record_copy<'a>(result: &Tensor, sources: impl IntoIterator<Item = (&'a Tensor, &'a Layout, &'a Layout)>) {
    let edge = |(source, read, written): (&Tensor, &Layout, &Layout)| {
        Some(Edge { source: source.history.node()?, read: read.clone(), written: written.clone(), operand: 0 })
    };
    let edges: Vec<Edge> = sources.into_iter().filter_map(edge).collect();
    if !edges.is_empty() && result.dtype.is_floating() {
        result.history.set(Node::new(result, Rule::Copy, edges, None));
    }
}

/// Notes that the fresh `result` is `source` with zeros at `zeroed`.
pub fn record_zeroing(result: &Tensor, source: &Tensor, zeroed: &Layout) {
    if let Some(source) = source.history.node() {
        result.history.set(Node::new(result, Rule::Copy, Vec::new(), Some((source, zeroed.clone()))));
    }
}

/// A call that is about to run on operands that require a gradient.
pub struct Recording {
    call: Box<Call>,
    sources: Vec<Option<Arc<Node>>>,
}

impl Recording {
    /// None if no operand requires a gradient. `receiver` is the tensor that an in-place call overwrites.
    pub fn start(
        context: &Context,
        op: &'static Op,
        operands: &[Operand],
        receiver: Option<&Tensor>,
    ) -> Result<Option<Self>> {
        let is_needed = operands.iter().any(Operand::requires_grad);
        is_needed.then(|| Self::new(context, Function::Elementwise(op), operands, receiver)).transpose()
    }

    /// As [`start`](Self::start), for [`Context::matrix_exp_derivative`].
    pub fn of_matrix_exp(context: &Context, operands: &[(&Tensor, bool)]) -> Result<Option<Self>> {
        let record = || {
            let (operands, marks): (Vec<Operand>, _) =
                operands.iter().map(|&(tensor, mark)| (Operand::from(tensor), mark)).unzip();
            Self::new(context, Function::MatrixExp(marks), &operands, None)
        };
        operands.iter().any(|(tensor, _)| tensor.requires_grad()).then(record).transpose()
    }

    fn new(context: &Context, function: Function, operands: &[Operand], receiver: Option<&Tensor>) -> Result<Self> {
        if receiver
            .and_then(|receiver| receiver.history.node())
            .is_some_and(|node| matches!(node.rule, Rule::Leaf { .. }))
        {
            return Err(Error::InPlaceOnLeaf);
        }
        let save = |operand: &Operand| match *operand {
            Operand::Tensor(tensor) => Ok(tensor.frozen()),
            Operand::Scalar(value) => Tensor::full(&[], value, value.dtype()),
        };
        let tensors = operands.iter().filter_map(Operand::tensor);
        let watched = tensors
            .filter(|tensor| !function.saves_result() && receiver.is_none_or(|r| !r.shares_storage_with(tensor)));
        let call = Call {
            context: *context,
            operands: operands.iter().map(save).collect::<Result<_>>()?,
            watched: watched.map(watch).collect(),
            function,
        };
        let sources = operands.iter().map(|operand| operand.tensor()?.history.node()).collect();
        Ok(Self { call: Box::new(call), sources })
    }

    /// Attaches the call to the tensor that it has written.
    pub fn finish(mut self, result: &Tensor) {
        let edge = |(operand, source): (usize, Option<Arc<Node>>)| {
            let read = self.call.operands[operand].layout.broadcast_to(result.shape());
            Some(Edge { source: source?, read, written: result.layout.clone(), operand })
        };
        let edges = self.sources.into_iter().enumerate().filter_map(edge).collect();
        self.call.watched.extend(self.call.function.saves_result().then(|| watch(result)));
        let previous = result.history.node().filter(|previous| result.numel() < previous.length);
        let previous = previous.map(|previous| (previous, result.layout.clone()));
        result.history.set(Node::new(result, Rule::Op(self.call), edges, previous));
    }
}

fn watch(tensor: &Tensor) -> (Arc<Storage>, u64) {
    (tensor.storage.clone(), tensor.storage.writes())
}
