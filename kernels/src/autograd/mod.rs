//! Reverse-mode gradients.
//!
//! A tensor's [history](crate::tensor::history) records what it was computed from. [`backward`] walks that record in
//! reverse, and [`chain`] evaluates each op's gradient rule.

mod backward;
mod chain;

pub use backward::{GradMode, grad};

use crate::error::{Error, Result};
use crate::tensor::Tensor;
use crate::tensor::history::Node;

impl Tensor {
    /// A leaf with these values: ops on it are recorded, and [`backward`](Self::backward) adds to its
    /// [`grad`](Self::grad). It shares this tensor's storage, unless that is expanded.
    ///
    /// ```
    /// use ulplab_kernels::{Tensor, xlogy};
    ///
    /// let x = Tensor::from_slice(&[0.0], &[])?.with_requires_grad()?;
    /// xlogy(&x, 2.0)?.backward()?;
    /// assert_eq!(x.grad().unwrap().to_vec::<f64>()?, [2.0_f64.ln()]);
    /// # Ok::<(), ulplab_kernels::Error>(())
    /// ```
    pub fn with_requires_grad(&self) -> Result<Self> {
        if !self.dtype.is_floating() {
            return Err(Error::UnsupportedDType { what: "requires_grad", dtype: self.dtype });
        }
        // Each element needs a gradient of its own.
        let leaf = if self.layout.is_expanded() { self.detach().copy()? } else { self.detach() };
        leaf.history.set(Node::leaf(&leaf));
        Ok(leaf)
    }

    /// The sum of the gradients that have reached this leaf. None before the first, and for other tensors.
    pub fn grad(&self) -> Option<Self> {
        self.history.node()?.gradient_of(&self.layout)?.clone()
    }

    /// As [`grad`](Self::grad), and starts the sum afresh.
    pub fn take_grad(&self) -> Option<Self> {
        self.history.node()?.gradient_of(&self.layout)?.take()
    }

    /// Adds the gradient of this one real element to each leaf that it came from. It can be called again.
    pub fn backward(&self) -> Result<()> {
        if self.numel() != 1 || self.dtype != self.dtype.part() {
            return Err(Error::GradientNeeded);
        }
        self.backward_with(&Self::full_on(self.shape(), 1, self.dtype, self.device())?)
    }

    /// As [`backward`](Self::backward) for any tensor, given the incoming gradient, which has its shape.
    pub fn backward_with(&self, gradient: &Self) -> Result<()> {
        backward::into_leaves(self, gradient)
    }
}
