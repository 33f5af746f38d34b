//! The arguments of an op: tensors and scalars.

use std::sync::{Arc, LazyLock};

use bytemuck::{bytes_of, bytes_of_mut};

use super::Tensor;
use crate::context::Rank;
use crate::device::Device;
use crate::dtype::{C128, DType, Element, Scalar, with_element};
use crate::engine::{Place, Source};
use crate::error::{Error, Result};
use crate::layout::Layout;
use crate::storage::Memory;

/// A tensor or a scalar. References to tensors and plain numbers convert into it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Operand<'a> {
    /// A tensor.
    Tensor(&'a Tensor),
    /// A number. Its exact value is used, whatever the result dtype.
    Scalar(Scalar),
}

impl<'a> From<&'a Tensor> for Operand<'a> {
    fn from(tensor: &'a Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

impl From<Scalar> for Operand<'_> {
    fn from(value: Scalar) -> Self {
        Self::Scalar(value)
    }
}

impl<T: Element> From<T> for Operand<'_> {
    fn from(value: T) -> Self {
        Self::Scalar(value.to_scalar())
    }
}

impl<'a> Operand<'a> {
    /// The tensor, unless it is a scalar.
    pub fn tensor(&self) -> Option<&'a Tensor> {
        if let Self::Tensor(tensor) = self { Some(tensor) } else { None }
    }

    pub(crate) fn requires_grad(&self) -> bool {
        self.tensor().is_some_and(Tensor::requires_grad)
    }

    pub(crate) fn dtype_and_rank(&self) -> (DType, Rank) {
        match self {
            Self::Tensor(tensor) if tensor.rank() > 0 => (tensor.dtype, Rank::Dimensioned),
            Self::Tensor(tensor) => (tensor.dtype, Rank::ZeroDimensional),
            Self::Scalar(value) => (value.dtype(), Rank::Scalar),
        }
    }

    pub(crate) fn layout(&self) -> &'a Layout {
        static ZERO_DIMENSIONAL: LazyLock<Layout> = LazyLock::new(Layout::default);
        match self {
            Self::Tensor(tensor) => &tensor.layout,
            Self::Scalar(_) => &ZERO_DIMENSIONAL,
        }
    }

    /// Its values, fixed for the length of a call that gives `result` and writes to `output`.
    pub(super) fn hold(&self, result: DType, output: Option<&Tensor>) -> Result<Held<'a>> {
        Ok(match (*self, output) {
            (Self::Tensor(tensor), Some(output)) if tensor.shares_storage_with(output) => {
                if (&tensor.layout, tensor.dtype) == (&output.layout, output.dtype) {
                    Held::Output(tensor)
                } else {
                    // Any other overlap could read what the call has already written.
                    let copy = tensor.detach().copy()?;
                    Held::Copy(copy.storage.snapshot(), Box::new(copy))
                }
            }
            (Self::Tensor(tensor), _) => Held::Snapshot(tensor.storage.snapshot(), tensor),
            (Self::Scalar(value), _) => {
                let narrowed = with_element!(result, T => T::from_scalar(value).to_scalar());
                let fits = result.size() < 8 && C128::from_scalar(narrowed) == C128::from_scalar(value);
                let dtype = if fits { result } else { value.dtype() };
                let mut bytes = C128::default();
                with_element!(dtype, T => {
                    bytes_of_mut(&mut bytes)[..dtype.size()].copy_from_slice(bytes_of(&T::from_scalar(value)));
                });
                Held::Scalar(bytes, dtype, self.layout())
            }
        })
    }
}

/// Where a call runs. As in PyTorch, a 0-d operand on the host may join tensors on any device, but `output` may not.
pub fn common_device(operands: &[Operand], output: Option<&Tensor>) -> Result<Device> {
    let is_placed = |tensor: &&Tensor| tensor.device() != Device::Cpu || tensor.rank() > 0;
    let mut devices = operands.iter().filter_map(Operand::tensor).filter(is_placed).chain(output).map(Tensor::device);
    let first = devices.next().unwrap_or_default();
    devices.find(|&other| other != first).map_or(Ok(first), |other| Err(Error::DeviceMismatch(first, other)))
}

pub enum Held<'a> {
    Snapshot(Arc<Memory>, &'a Tensor),
    Copy(Arc<Memory>, Box<Tensor>),
    Output(&'a Tensor),
    Scalar(C128, DType, &'a Layout),
}

impl Held<'_> {
    pub fn source(&self) -> Source<'_> {
        let (place, tensor): (_, &Tensor) = match self {
            Self::Snapshot(memory, tensor) => (Place::Memory(memory), tensor),
            Self::Copy(memory, tensor) => (Place::Memory(memory), tensor),
            Self::Output(tensor) => (Place::Output, tensor),
            Self::Scalar(bytes, dtype, layout) => {
                return Source { place: Place::Value(&bytes_of(bytes)[..dtype.size()]), layout, dtype: *dtype };
            }
        };
        Source { place, layout: &tensor.layout, dtype: tensor.dtype }
    }
}
