//! The backward pass. It is made of ordinary ops, so that it can itself be recorded and differentiated.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::chain::Chain;
use crate::context::Context;
use crate::device::Device;
use crate::dtype::DType;
use crate::engine;
use crate::error::{Error, Result};
use crate::layout::Layout;
use crate::tensor::Tensor;
use crate::tensor::history::{Call, Edge, Function, Node, Rule, record_copy, record_zeroing};

/// Whether a backward pass is itself recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum GradMode {
    /// The gradients are plain tensors.
    #[default]
    Discard,
    /// They can be differentiated again: PyTorch's `create_graph`.
    Create,
}

/// The gradient of `output` for each of `inputs`, given the incoming `gradient`. No leaf's own sum changes.
///
/// An input that the output does not depend on gets zeros. Unlike in PyTorch, a view's gradient includes every
/// use of its elements, even through the original tensor. An expanded input is
/// refused, since it shows elements twice. A [`copy`](Tensor::copy) is a variable of its own.
///
/// ```
/// use ulplab_kernels::{GradMode, Tensor, grad};
///
/// let x = Tensor::from_slice(&[2.0], &[])?.with_requires_grad()?;
/// let one = Tensor::from_slice(&[1.0], &[])?;
/// let slope = grad(&x.reciprocal()?, &[&x], &one, GradMode::Create)?.remove(0);
/// let curvature = grad(&slope, &[&x], &one, GradMode::Discard)?.remove(0);
/// assert_eq!((slope.to_vec::<f64>()?, curvature.to_vec::<f64>()?), (vec![-0.25], vec![0.25]));
/// # Ok::<(), ulplab_kernels::Error>(())
/// ```
pub fn grad(output: &Tensor, inputs: &[&Tensor], gradient: &Tensor, graph: GradMode) -> Result<Vec<Tensor>> {
    if inputs.iter().any(|input| input.layout.is_expanded()) {
        return Err(Error::ExpandedVariable);
    }
    let age = |input: &&Tensor| input.history.node().map(|node| node.age).ok_or(Error::NoGradient("an input"));
    let ages: Vec<u64> = inputs.iter().map(age).collect::<Result<_>>()?;
    let oldest = ages.iter().copied().min().unwrap_or(u64::MAX);
    let found =
        Pass { pending: BTreeMap::new(), graph, oldest }.run(output, gradient, |node| ages.contains(&node.age))?;
    let of_input = |(input, age): (&&Tensor, &u64)| match found.iter().find(|(node, _)| node.age == *age) {
        Some((_, flat)) => flat.view(input.layout.clone()).copy(),
        None => Tensor::zeros_on(input.shape(), input.dtype, input.device()),
    };
    inputs.iter().zip(&ages).map(of_input).collect()
}

pub fn into_leaves(output: &Tensor, gradient: &Tensor) -> Result<()> {
    let pass = Pass { pending: BTreeMap::new(), graph: GradMode::Discard, oldest: 0 };
    let found = pass.run(output, gradient, |node| matches!(node.rule, Rule::Leaf { .. }))?;
    // Every pass locks its leaves in the same order, and none changes until all the sums exist.
    let mut updates = Vec::new();
    for (node, flat) in &found {
        let Rule::Leaf { layout, .. } = &node.rule else { continue };
        let Some(slot) = node.gradient_of(layout) else { continue };
        let (new, packed) = (flat.view(layout.clone()), layout.packed());
        let total = match &*slot {
            Some(old) => {
                sum(node.device, &[(old.detach(), packed.clone()), (new, packed.clone())], packed, node.dtype)?
            }
            None => Context::default().with_parallel(false).convert(&new, node.dtype, packed)?,
        };
        updates.push((slot, total));
    }
    updates.into_iter().for_each(|(mut slot, total)| *slot = Some(total));
    Ok(())
}

/// Values to add to a flat gradient, and where each goes.
type Term = (Tensor, Layout);

struct Pass {
    /// By age. The youngest has all its terms, since only younger nodes add to it.
    pending: BTreeMap<u64, (Arc<Node>, Vec<Term>)>,
    graph: GradMode,
    /// Nothing older is wanted.
    oldest: u64,
}

impl Pass {
    /// The flat gradient of each wanted node that it reaches, youngest first.
    fn run(
        mut self,
        output: &Tensor,
        gradient: &Tensor,
        is_wanted: impl Fn(&Node) -> bool,
    ) -> Result<Vec<(Arc<Node>, Tensor)>> {
        let root = output.history.node().ok_or(Error::NoGradient("the output"))?;
        Error::check_shape(output.shape(), gradient.shape())?;
        Error::check_cast(gradient.dtype, output.dtype)?;
        output.check_same_device(gradient)?;
        let gradient = if self.graph == GradMode::Create { gradient.clone() } else { gradient.detach() };
        self.send(&root, (gradient, output.layout.clone()));
        let mut found = Vec::new();
        while let Some((_, (node, terms))) = self.pending.pop_last() {
            let flat = total(&terms, &node)?;
            self.pass_on(&node, &flat)?;
            found.extend(is_wanted(&node).then_some((node, flat)));
        }
        Ok(found)
    }

    fn send(&mut self, node: &Arc<Node>, term: Term) {
        self.pending.entry(node.age).or_insert_with(|| (node.clone(), Vec::new())).1.push(term);
    }

    fn pass_on(&mut self, node: &Node, flat: &Tensor) -> Result<()> {
        let oldest = self.oldest;
        if let Some((previous, overwritten)) = node.previous.as_ref().filter(|(previous, _)| previous.age >= oldest) {
            let rest = flat.detach().copy()?;
            Context::default().assign(&Tensor::zeros(&[], node.dtype)?, &rest.view(overwritten.clone()))?;
            record_zeroing(&rest, flat, overwritten);
            self.send(previous, (rest, flat.layout.clone()));
        }
        for edge in node.edges.iter().filter(|edge| edge.source.age >= oldest) {
            let g = flat.view(edge.written.clone());
            let values = if let Rule::Op(call) = &node.rule { self.through(call, node, edge, &g)? } else { Some(g) };
            if let Some(values) = values {
                self.send(&edge.source, (values, edge.read.clone()));
            }
        }
        Ok(())
    }

    /// The gradient of one operand of an op, in the result's shape. None if it is zero.
    fn through(&self, call: &Call, node: &Node, edge: &Edge, g: &Tensor) -> Result<Option<Tensor>> {
        if call.watched.iter().any(|(storage, writes)| storage.writes() != *writes) {
            return Err(Error::Overwritten { op: call.function.name() });
        }
        let operands: Vec<Tensor> = call.operands.iter().map(Tensor::detach).collect();
        if self.graph == GradMode::Create {
            node.edges.iter().for_each(|edge| operands[edge.operand].history.set(edge.source.clone()));
        }
        let widest = node.dtype.widest();
        // Terms that will be summed stay in f64: one of them may overflow or vanish although the sum does not.
        let is_final = !edge.read.is_expanded() && edge.source.dtype.widest() == widest;
        let last = if is_final { edge.source.dtype } else { widest };
        let chain = Chain { context: call.context, incoming: g, operands: &operands, widest, last };
        match &call.function {
            Function::Elementwise(op) => chain.evaluate(&op.gradients[edge.operand]),
            Function::MatrixExp(marks) => through_matrix_exp(&chain, marks, edge.operand).map(Some),
        }
    }
}

/// The sum of a node's terms, as a vector that fills a storage of its own. Terms that are all on one other device are
/// summed there, so that only the sum has to travel.
fn total(terms: &[Term], node: &Node) -> Result<Tensor> {
    let device = terms[0].0.device();
    if terms.iter().all(|(values, _)| values.device() == device) {
        return total_on(device, terms, node)?.to(node.device);
    }
    let moved = terms.iter().map(|(values, layout)| Ok((values.to(node.device)?, layout.clone())));
    total_on(node.device, &moved.collect::<Result<Vec<Term>>>()?, node)
}

fn total_on(device: Device, terms: &[Term], node: &Node) -> Result<Tensor> {
    let flat = Layout::contiguous(&[node.length])?;
    if let [(values, layout)] = terms
        && layout.count() == node.length
        && !layout.is_expanded()
    {
        let is_flat =
            values.dtype == node.dtype && values.storage_length() == node.length && values.layout.steps_like(layout);
        let values =
            if is_flat { values.clone() } else { Context::default().convert(values, node.dtype, layout.clone())? };
        return Ok(values.view(flat));
    }
    let total = sum(device, terms, flat, node.dtype)?;
    record_copy(&total, terms.iter().map(|(values, layout)| (values, &values.layout, layout)));
    Ok(total)
}

/// A tensor of the dense `layout`, with no record. The terms are on `device`.
fn sum(device: Device, terms: &[Term], layout: Layout, dtype: DType) -> Result<Tensor> {
    let views: Vec<_> = terms.iter().map(|(values, places)| (values.read(), places)).collect();
    Tensor::build_on(device, layout, dtype, |memory, _| engine::sum(&views, dtype, memory))
}

/// The adjoint of a derivative of exp at A is that derivative at Aᴴ. So the gradient for a direction swaps it for
/// g, and the gradient for A adds g as one more direction. For a marked operand, all of that is transposed again.
fn through_matrix_exp(chain: &Chain, marks: &[bool], operand: usize) -> Result<Tensor> {
    let Chain { incoming: g, operands, .. } = *chain;
    let kept = (0..operands.len()).filter(|&index| index == 0 || index != operand);
    let adjoints = kept.map(|index| (&operands[index], marks[index] == marks[operand]));
    chain.context.matrix_exp_derivative(&adjoints.chain([(g, marks[operand])]).collect::<Vec<_>>(), chain.last)
}
