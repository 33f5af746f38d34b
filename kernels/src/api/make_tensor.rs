//! Seeded random tensors for tests and benchmarks, after `torch.testing.make_tensor`.

use crate::device::Device;
use crate::dtype::{DType, Element, FloatFormat, Scalar};
use crate::engine::{self, Draws, Span};
use crate::error::{Error, Result, Warning};
use crate::layout::{Layout, MemoryFormat};
use crate::storage::Memory;
use crate::tensor::Tensor;

/// Starts a tensor of values drawn uniformly from `[low, high)`.
///
/// The same options give the same values on every machine and device, whatever the strides.
///
/// ```
/// use ulplab_kernels::{DType, make_tensor};
///
/// let x = make_tensor(&[3, 4], DType::BF16).low(0).high(1).noncontiguous(true).seed(7).build()?;
/// assert_eq!(x.strides(), [8, 2]);
/// # Ok::<(), ulplab_kernels::Error>(())
/// ```
pub fn make_tensor(shape: &[usize], dtype: DType) -> MakeTensor {
    MakeTensor {
        shape: shape.to_vec(),
        dtype,
        low: None,
        high: None,
        requires_grad: false,
        noncontiguous: false,
        exclude_zero: false,
        memory_format: None,
        seed: 0,
        device: Device::Cpu,
    }
}

/// The options of [`make_tensor`].
#[derive(Clone, Debug)]
#[must_use]
pub struct MakeTensor {
    shape: Vec<usize>,
    dtype: DType,
    low: Option<Scalar>,
    high: Option<Scalar>,
    requires_grad: bool,
    noncontiguous: bool,
    exclude_zero: bool,
    memory_format: Option<MemoryFormat>,
    seed: u64,
    device: Device,
}

impl MakeTensor {
    /// The least value, clamped to the dtype. By default 0 for bool and unsigned integers, and otherwise −9.
    pub fn low(self, low: impl Into<Scalar>) -> Self {
        Self { low: Some(low.into()), ..self }
    }

    /// The limit that all values stay below. By default 2 for bool, 10 for integers, and otherwise 9.
    pub fn high(self, high: impl Into<Scalar>) -> Self {
        Self { high: Some(high.into()), ..self }
    }

    /// Makes it a leaf, as [`Tensor::with_requires_grad`] does. The dtype must be floating.
    pub fn requires_grad(self, requires_grad: bool) -> Self {
        Self { requires_grad, ..self }
    }

    /// Doubles the stride of the last dimension, unless there are fewer than two elements.
    pub fn noncontiguous(self, noncontiguous: bool) -> Self {
        Self { noncontiguous, ..self }
    }

    /// Replaces zeros with 1 (bool and integers) or the smallest normal number (in both parts, for complex).
    pub fn exclude_zero(self, exclude_zero: bool) -> Self {
        Self { exclude_zero, ..self }
    }

    /// The order in memory. It cannot be combined with `noncontiguous`.
    pub fn memory_format(self, format: MemoryFormat) -> Self {
        Self { memory_format: Some(format), ..self }
    }

    /// The seed, 0 by default.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Where it is drawn, the host by default.
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// Draws the tensor.
    pub fn build(&self) -> Result<Tensor> {
        Ok(self.build_with_warning()?.0)
    }

    /// Draws the tensor, and tells of the deprecated `low == high`.
    pub fn build_with_warning(&self) -> Result<(Tensor, Option<Warning>)> {
        if self.noncontiguous && self.memory_format.is_some() {
            return Err(Error::NoncontiguousWithMemoryFormat);
        }
        let format = self.memory_format.unwrap_or_default();
        let count = Layout::formatted(&self.shape, format)?.count();
        let (span, warning) = self.span()?;
        let spread = if self.noncontiguous && count > 1 { 2 } else { 1 };
        let mut padded_shape = self.shape.clone();
        if let Some(last) = padded_shape.last_mut() {
            *last *= spread;
        }
        let draws = Draws { seed: self.seed, span, excludes_zero: self.exclude_zero, spread, dtype: self.dtype };
        let fill = |memory: &mut Memory, _: &Layout| engine::random(&draws, memory);
        let mut tensor = Tensor::build_on(self.device, Layout::contiguous(&padded_shape)?, self.dtype, fill)?;
        if spread > 1 {
            let last = tensor.rank() - 1;
            (tensor.layout.shape[last], tensor.layout.strides[last]) = (self.shape[last], spread);
        } else {
            tensor = tensor.to_memory_format(format)?;
        }
        Ok((if self.requires_grad { tensor.with_requires_grad()? } else { tensor }, warning))
    }

    fn span(&self) -> Result<(Span, Option<Warning>)> {
        let dtype = self.dtype;
        let (default_low, default_high) = match dtype.integer_range() {
            _ if dtype == DType::Bool => (0, 2),
            Some(range) => ((-9).max(*range.start() as i64), 10),
            None => (-9, 9),
        };
        let (low, high) =
            (self.low.unwrap_or(Scalar::Int(default_low)), self.high.unwrap_or(Scalar::Int(default_high)));
        let refuse = |reason| Err(Error::Bounds { low, high, dtype, reason });
        let (real_low, real_high) = (f64::from_scalar(low), f64::from_scalar(high));
        if real_low.is_nan() || real_high.is_nan() || [low, high].iter().any(|bound| bound.dtype() == DType::C128) {
            return refuse("a bound must be a real number, and not NaN");
        }
        // The ceilings tell apart the large integers that f64 cannot.
        let (low_key, high_key) = ((real_low, ceiling(low)), (real_high, ceiling(high)));
        let is_constant = low_key == high_key && dtype.is_floating() && dtype.size() > 1;
        if low_key >= high_key && !is_constant {
            return refuse("low must be less than high");
        }
        const OUTSIDE: &str = "the range lies wholly outside the dtype";
        const EMPTY: &str = "the range holds no value of the dtype";
        if let Some(range) = dtype.integer_range() {
            if ceiling(low) > *range.end() || ceiling(high) <= *range.start() {
                return refuse(OUTSIDE);
            }
            let (first, last) = (ceiling(low).max(*range.start()), (ceiling(high) - 1).min(*range.end()));
            return if first > last { refuse(EMPTY) } else { Ok((Span::Integers { first, last }, None)) };
        }
        let format = dtype.float_format().ok_or(Error::UnsupportedDType { what: "make_tensor", dtype })?;
        if real_low > format.max || real_high < -format.max {
            return refuse(OUTSIDE);
        }
        let (low, high) = (real_low.max(-format.max), real_high.min(format.max));
        if is_constant {
            return Ok((Span::Floats { low, high, first: low, last: high }, Some(Warning::EqualBounds)));
        }
        let round_up = |value: f64| -round_down(-value, format);
        // An integer bound that f64 has rounded moves to the f64 above it.
        let at_or_above = |(real, ceiling): (f64, i128)| {
            if (1e15..1e20).contains(&real.abs()) && real.fract() == 0.0 && (real as i128) < ceiling {
                real.next_up()
            } else {
                real
            }
        };
        let first = round_up(at_or_above(low_key).max(-format.max)) + 0.0;
        let last = round_down(at_or_above(high_key).next_down().min(format.max), format) + 0.0;
        if first > last { refuse(EMPTY) } else { Ok((Span::Floats { low, high, first, last }, None)) }
    }
}

fn round_down(value: f64, format: FloatFormat) -> f64 {
    let spacing = format.spacing_at(value);
    (value / spacing).floor() * spacing
}

fn ceiling(bound: Scalar) -> i128 {
    match bound {
        Scalar::Int(value) => value.into(),
        Scalar::UInt(value) => value.into(),
        other => f64::from_scalar(other).ceil() as i128,
    }
}
