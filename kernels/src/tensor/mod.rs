//! The tensor: a strided view of shared storage, with the [`history`] of how it was computed.

mod apply;
mod dense;
mod display;
pub(crate) mod history;
mod matrix_exp;
mod operand;
mod transfer;
mod views;

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{cast_slice, checked};
use history::History;
pub use operand::Operand;

use crate::context::Context;
use crate::device::Device;
use crate::dtype::{DType, Element, Scalar, with_element};
use crate::error::{Error, Result, Warning};
use crate::layout::{Layout, MemoryFormat};
use crate::storage::{Buffer, Memory, Storage, View};

/// An n-dimensional array whose dtype and [`Device`] are chosen at run time.
///
/// As in PyTorch, a clone or a view shares its storage with the original, and an in-place op through one
/// shows in all. [`copy`](Self::copy) makes an independent tensor.
///
/// ```
/// use ulplab_kernels::Tensor;
///
/// let x = Tensor::from_slice(&[1, 2, 4, 8], &[2, 2])?;
/// assert_eq!(x.transpose(0, 1)?.reciprocal()?.to_vec::<f32>()?, [1.0, 0.25, 0.5, 0.125]);
/// # Ok::<(), ulplab_kernels::Error>(())
/// ```
#[derive(Clone)]
pub struct Tensor {
    pub(crate) storage: Arc<Storage>,
    pub(crate) layout: Layout,
    pub(crate) dtype: DType,
    pub(crate) history: Arc<History>,
}

impl Tensor {
    /// A new tensor on the host, of a dense `layout`, whose zeroed bytes `fill` may overwrite.
    fn build(layout: Layout, dtype: DType, fill: impl FnOnce(&mut [u8], &Layout)) -> Result<Self> {
        let mut buffer = Buffer::zeroed(layout.bytes(dtype)?)?;
        fill(buffer.bytes_mut(), &layout);
        Ok(Self::holding(Memory::Host(buffer), layout, dtype))
    }

    /// A new tensor of a dense `layout`, all of which `fill` writes.
    pub(crate) fn build_on(
        device: Device,
        layout: Layout,
        dtype: DType,
        fill: impl FnOnce(&mut Memory, &Layout) -> Result<()>,
    ) -> Result<Self> {
        let mut memory = Memory::new(layout.bytes(dtype)?, device)?;
        fill(&mut memory, &layout)?;
        Ok(Self::holding(memory, layout, dtype))
    }

    fn holding(memory: Memory, layout: Layout, dtype: DType) -> Self {
        Self { storage: Storage::new(Arc::new(memory)), layout, dtype, history: Arc::default() }
    }

    /// The present values, detached. They are copied only if the original is written to.
    pub(crate) fn frozen(&self) -> Self {
        Self { storage: Storage::new(self.storage.snapshot()), ..self.detach() }
    }

    /// The present values, for the length of a call.
    pub(crate) fn read(&self) -> View<'_> {
        View { memory: self.storage.snapshot(), layout: &self.layout, dtype: self.dtype }
    }

    /// Elements in the whole storage.
    pub(crate) fn storage_length(&self) -> usize {
        self.storage.snapshot().len() / self.dtype.size()
    }

    /// Makes an `out` of the wrong shape the result. Its old storage is untouched, and so are other views of that.
    pub(crate) fn replace_resized(&mut self, result: Self) -> Option<Warning> {
        let old = std::mem::replace(self, result);
        (old.numel() > 0).then(|| Warning::Resized { from: old.shape().to_vec(), to: self.shape().to_vec() })
    }

    /// Whether it is one run of memory that can be written while `source` is being read.
    pub(crate) fn can_be_filled_from(&self, source: &Self) -> bool {
        self.is_contiguous() && !self.shares_storage_with(source) && self.numel() > 0
    }

    /// Where in its storage a tensor without gaps lies.
    pub(crate) fn byte_range(&self) -> Range<usize> {
        self.layout.byte_range(self.dtype)
    }

    /// A contiguous tensor of zeros, on the host.
    pub fn zeros(shape: &[usize], dtype: DType) -> Result<Self> {
        Self::zeros_on(shape, dtype, Device::Cpu)
    }

    /// [`zeros`](Self::zeros) on any device.
    pub fn zeros_on(shape: &[usize], dtype: DType, device: Device) -> Result<Self> {
        Self::build_on(device, Layout::contiguous(shape)?, dtype, |memory, _| memory.zero())
    }

    /// A contiguous tensor on the host with `value`, cast to `dtype`, in every element.
    pub fn full(shape: &[usize], value: impl Into<Scalar>, dtype: DType) -> Result<Self> {
        Self::full_on(shape, value, dtype, Device::Cpu)
    }

    /// [`full`](Self::full) on any device.
    pub fn full_on(shape: &[usize], value: impl Into<Scalar>, dtype: DType, device: Device) -> Result<Self> {
        Self::filled(shape, value.into(), dtype, device)
    }

    /// Not generic, so that callers do not compile the code for every dtype again.
    fn filled(shape: &[usize], value: Scalar, dtype: DType, device: Device) -> Result<Self> {
        let element = with_element!(dtype, T => Self::from_slice(&[T::from_scalar(value)], &[]))?;
        Context::default().convert_on(device, &element, dtype, Layout::contiguous(shape)?)
    }

    /// A copy of `values`, read in row-major order.
    pub fn from_slice<T: Element>(values: &[T], shape: &[usize]) -> Result<Self> {
        Error::check_length(Layout::contiguous(shape)?.count(), values.len(), "elements")?;
        Self::from_bytes(cast_slice(values), shape, T::DTYPE)
    }

    /// A copy of row-major elements in this machine's byte order. For bool, any byte but zero is true.
    pub fn from_bytes(bytes: &[u8], shape: &[usize], dtype: DType) -> Result<Self> {
        let layout = Layout::contiguous(shape)?;
        Error::check_length(layout.bytes(dtype)?, bytes.len(), "bytes")?;
        Self::build(layout, dtype, |target, _| {
            target.copy_from_slice(bytes);
            if dtype == DType::Bool {
                target.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
            }
        })
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// How many elements apart the neighbours along each dimension lie.
    pub fn strides(&self) -> &[usize] {
        &self.layout.strides
    }

    /// The number of dimensions.
    pub fn rank(&self) -> usize {
        self.layout.shape.len()
    }

    /// The number of elements.
    pub fn numel(&self) -> usize {
        self.layout.count()
    }

    /// Whether the elements lie in row-major order without gaps.
    pub fn is_contiguous(&self) -> bool {
        self.has_memory_format(MemoryFormat::Contiguous)
    }

    /// Whether the elements lie in this format's order without gaps.
    pub fn has_memory_format(&self, format: MemoryFormat) -> bool {
        self.layout.has_format(format)
    }

    /// Whether it is a leaf, or was computed from one.
    pub fn requires_grad(&self) -> bool {
        self.history.is_recorded()
    }

    /// A view of the same storage that takes no part in gradients.
    #[must_use]
    pub fn detach(&self) -> Self {
        Self { storage: self.storage.clone(), layout: self.layout.clone(), dtype: self.dtype, history: Arc::default() }
    }

    /// Whether the two are views of one storage.
    pub fn shares_storage_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage)
    }

    /// The elements in row-major order. `T` must be the tensor's dtype. This and the next two copy from a device.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        Error::check_dtype(T::DTYPE, self.dtype)?;
        self.collect(|element: T| element)
    }

    /// The exact values in row-major order, whatever the dtype.
    pub fn to_scalars(&self) -> Result<Vec<Scalar>> {
        with_element!(self.dtype, T => self.collect(T::to_scalar))
    }

    /// The elements' bytes in row-major order and this machine's byte order.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.collect(|byte: u8| byte)
    }

    fn collect<T: Element, U>(&self, convert: impl Fn(T) -> U) -> Result<Vec<U>> {
        let packed = self.contiguous()?.to(Device::Cpu)?;
        let view = packed.read();
        let elements: &[T] = checked::cast_slice(view.dense_bytes()?);
        let mut values = Vec::new();
        let bytes = elements.len().saturating_mul(size_of::<U>());
        values.try_reserve_exact(elements.len()).map_err(|_| Error::OutOfMemory { bytes })?;
        values.extend(elements.iter().map(|&element| convert(element)));
        Ok(values)
    }

    /// An independent tensor with the same values and order of dimensions: PyTorch's `clone`.
    pub fn copy(&self) -> Result<Self> {
        Context::default().convert(self, self.dtype, self.layout.packed())
    }

    /// This tensor if it is contiguous, and otherwise a contiguous copy.
    pub fn contiguous(&self) -> Result<Self> {
        self.to_memory_format(MemoryFormat::Contiguous)
    }

    /// This tensor if it has the format, and otherwise a copy that has.
    pub fn to_memory_format(&self, format: MemoryFormat) -> Result<Self> {
        let layout = Layout::formatted(self.shape(), format)?;
        if self.layout.steps_like(&layout) {
            return Ok(self.clone());
        }
        Context::default().convert(self, self.dtype, layout)
    }

    /// This tensor if it has the dtype, and otherwise a converted copy.
    ///
    /// To a float, every source rounds once, to nearest even. To an integer, floats truncate and
    /// saturate (NaN gives 0) and integers wrap. A complex number gives a real dtype its real part.
    /// [`Context::cast`] offers the other overflow policy for `f8e4m3fn`.
    pub fn to_dtype(&self, dtype: DType) -> Result<Self> {
        Context::default().cast(self, dtype)
    }
}
