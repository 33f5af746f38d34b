//! What an audit measures: anything that turns operands into results.

use ulplab_kernels::ops::{self, ErrorBound, Entry};
use ulplab_kernels::{Context, DType, Device, MAX_BOUNDED_MATRIX, Operand, Tensor};
use ulplab_reports::{Limit, Settings};

use crate::{Error, Result, reference};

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

    /// Which version of it this is.
    fn version(&self) -> Option<String> {
        None
    }

    /// [`evaluate`](Self::evaluate), refusing a result of the wrong shape or, if one is given, the wrong dtype.
    fn evaluate_checked(&self, operands: &[Tensor], dtype: Option<DType>) -> Result<Tensor> {
        let result = self.evaluate(operands)?;
        let (dtype, shape) = (dtype.unwrap_or(result.dtype()), operands[0].shape());
        if (result.dtype(), result.shape()) == (dtype, shape) {
            return Ok(result);
        }
        let reason = match result.dtype() {
            found if result.shape() == shape => {
                format!("it returned {found}, not {dtype}; if it should, add --result-dtype {found}")
            }
            _ => format!("it returned shape {:?}, not {shape:?}", result.shape()),
        };
        Err(Error::Subject { subject: self.name(), reason })
    }
}

/// One of ulplab's own kernels, called as any user would call it.
#[derive(Clone, Copy, Debug)]
pub struct Ulplab {
    op: Kernel,
    context: Context,
    device: Device,
}

#[derive(Clone, Copy, Debug)]
enum Kernel {
    Op(Entry),
    Cast(DType),
}

impl Ulplab {
    /// The op of this name, under these settings.
    pub fn new(op: &str, context: Context) -> Result<Self> {
        let op = ops::entry(op).map_err(|_| {
            reference::find(op).map_or_else(|unknown| unknown, |known| Error::NoKernel(known.name.into()))
        })?;
        Ok(Self { op: Kernel::Op(op), ..Self::cast(DType::F32, context) })
    }

    /// The cast to this dtype.
    pub fn cast(to: DType, context: Context) -> Self {
        // An audit already gives each thread its own batches.
        Self { op: Kernel::Cast(to), context: context.with_parallel(false), device: Device::Cpu }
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
            (Kernel::Op(Entry::Elementwise(op)), _) => {
                self.context.apply(op, &operands.iter().map(Operand::from).collect::<Vec<_>>())?
            }
            (Kernel::Cast(to), [x]) => self.context.cast(x, to)?,
            (Kernel::Op(Entry::MatrixExp), [a]) => self.context.matrix_exp(a)?,
            (Kernel::Op(Entry::MatrixExpBackward), [gradient, a]) => self.context.matrix_exp_backward(gradient, a)?,
            _ => {
                let reason = format!("this op cannot be audited with {} operand(s)", operands.len());
                return Err(Error::Subject { subject: self.name(), reason });
            }
        };
        Ok(result.to(Device::Cpu)?)
    }

    fn claim(&self, operand: DType, result: DType) -> Option<Limit> {
        let bound = match self.op {
            Kernel::Cast(_) => ErrorBound::CorrectlyRounded,
            Kernel::Op(Entry::Elementwise(op)) => op.bound(operand, result, self.context.mode()),
            _ => ErrorBound::Ulp(self.context.matrix_exp_bound(result, MAX_BOUNDED_MATRIX)?),
        };
        Some(match bound {
            ErrorBound::CorrectlyRounded => Limit { max_ulp: 0.5, correctly_rounded: true },
            ErrorBound::Ulp(max_ulp) => Limit { max_ulp, correctly_rounded: false },
        })
    }

    fn settings(&self) -> Settings {
        Settings::on(self.device, self.device.gpu_name().unwrap_or_default())
            .with_kernel(self.context.isa().name(), self.context.mode().name())
    }
}
