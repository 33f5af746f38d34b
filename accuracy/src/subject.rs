//! What an audit measures: anything that turns operands into results.

use ulplab_kernels::ops::{self, Bound, Entry};
use ulplab_kernels::{Context, DType, Device, MAX_BOUNDED_MATRIX, Operand, Tensor};
use ulplab_reports::{Limit, Settings};

use crate::{Error, Result};

/// A kernel under audit. It is called from several threads at once, on batches in no fixed order.
pub trait Subject: Sync {
    /// Its name in the record.
    fn name(&self) -> String;

    /// The results for operands of equal shape and dtype: vectors, or for a matrix function single matrices.
    fn evaluate(&self, operands: &[Tensor]) -> Result<Tensor>;

    /// The error that it claims not to exceed.
    fn claim(&self, _operand: DType, _result: DType) -> Option<Limit> {
        None
    }

    /// How it is run.
    fn settings(&self) -> Settings {
        Settings::default()
    }

    /// [`evaluate`](Self::evaluate), refusing a result of the wrong shape or, if one is given, the wrong dtype.
    fn evaluate_checked(&self, operands: &[Tensor], dtype: Option<DType>) -> Result<Tensor> {
        let result = self.evaluate(operands)?;
        let (dtype, shape) = (dtype.unwrap_or(result.dtype()), operands[0].shape());
        if (result.dtype(), result.shape()) == (dtype, shape) {
            return Ok(result);
        }
        let reason =
            format!("it returned {} of shape {:?}, not {dtype} of shape {shape:?}", result.dtype(), result.shape());
        Err(Error::Subject { subject: self.name(), reason })
    }
}

/// One of ulplab's own kernels, called as any user would call it.
#[derive(Clone, Copy, Debug)]
pub struct Ulplab {
    op: Entry,
    context: Context,
    device: Device,
}

impl Ulplab {
    /// The op of this name, under these settings.
    pub fn new(op: &str, context: Context) -> Result<Self> {
        // An audit already gives each thread its own batches.
        Ok(Self { op: ops::entry(op)?, context: context.with_parallel(false), device: Device::Cpu })
    }

    /// The same on a device, to which it moves the operands. The error says what is missing to use that.
    pub fn on(self, device: Device) -> Result<Self> {
        Ok(device.gpu_name().map(|_| Self { device, ..self })?)
    }
}

impl Subject for Ulplab {
    fn name(&self) -> String {
        "ulplab".into()
    }

    fn evaluate(&self, operands: &[Tensor]) -> Result<Tensor> {
        let operands: Vec<Tensor> =
            operands.iter().map(|operand| operand.to(self.device)).collect::<ulplab_kernels::Result<_>>()?;
        let result = match (self.op, &operands[..]) {
            (Entry::Elementwise(op), _) => {
                self.context.apply(op, &operands.iter().map(Operand::from).collect::<Vec<_>>())?
            }
            (Entry::MatrixExp, [a]) => self.context.matrix_exp(a)?,
            (Entry::MatrixExpBackward, [gradient, a]) => self.context.matrix_exp_backward(gradient, a)?,
            _ => {
                let reason = format!("{} cannot be audited with {} operand(s)", self.op.name(), operands.len());
                return Err(Error::Subject { subject: self.name(), reason });
            }
        };
        Ok(result.to(Device::Cpu)?)
    }

    fn claim(&self, operand: DType, result: DType) -> Option<Limit> {
        let bound = match self.op {
            Entry::Elementwise(op) => op.bound(operand, result, self.context.mode()),
            _ => Bound::Ulp(self.context.matrix_exp_bound(result, MAX_BOUNDED_MATRIX)?),
        };
        Some(match bound {
            Bound::CorrectlyRounded => Limit { max_ulp: 0.5, correctly_rounded: true },
            Bound::Ulp(max_ulp) => Limit { max_ulp, correctly_rounded: false },
        })
    }

    fn settings(&self) -> Settings {
        Settings::on(self.device, self.device.gpu_name().unwrap_or_default())
            .with_kernel(self.context.isa().name(), self.context.mode().name())
    }
}

/// A closure as a subject.
pub struct Closure<F> {
    name: String,
    function: F,
}

impl<F: Fn(&[Tensor]) -> ulplab_kernels::Result<Tensor> + Sync> Closure<F> {
    /// Wraps a function from 1-d operands to their results.
    pub fn new(name: &str, function: F) -> Self {
        Self { name: name.into(), function }
    }
}

impl<F: Fn(&[Tensor]) -> ulplab_kernels::Result<Tensor> + Sync> Subject for Closure<F> {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn evaluate(&self, operands: &[Tensor]) -> Result<Tensor> {
        (self.function)(operands).map_err(|error| Error::Subject { subject: self.name(), reason: error.to_string() })
    }
}
