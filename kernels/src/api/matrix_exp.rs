//! The matrix exponential and its gradient.

use crate::context::{Context, Mode};
use crate::device::Device;
use crate::dtype::DType;
use crate::elementwise::EXP;
use crate::error::{Error, Result, Warning};
use crate::expm::MAX_TILED_ORDER;
use crate::tensor::Tensor;

/// e^A of each square matrix in the last two dimensions, as a contiguous tensor of the same shape and dtype.
///
/// The dtype must be floating. [`Context::matrix_exp_bound`] gives the error, and a matrix that would take too much work
/// to keep within it gives [`Error::MatrixTooHard`]. A NaN or an infinity makes its own
/// matrix NaN, except that 1×1 is [`exp`](crate::exp).
///
/// ```
/// use ulplab_kernels::{Tensor, matrix_exp};
///
/// let a = Tensor::from_slice(&[1.0, 1e17, 0.0, -1.0], &[2, 2])?;
/// let expected = [1.0_f64.exp(), 1.1752011936438014e17, 0.0, (-1.0_f64).exp()];
/// assert_eq!(matrix_exp(&a)?.to_vec::<f64>()?, expected);
/// # Ok::<(), ulplab_kernels::Error>(())
/// ```
pub fn matrix_exp(a: &Tensor) -> Result<Tensor> {
    Context::default().matrix_exp(a)
}

/// [`matrix_exp`] into `out`, by the rules of [`Context::apply_out`].
pub fn matrix_exp_out(a: &Tensor, out: &mut Tensor) -> Result<Option<Warning>> {
    Context::default().matrix_exp_out(a, out)
}

impl Tensor {
    /// [`matrix_exp`] of this tensor.
    pub fn matrix_exp(&self) -> Result<Self> {
        matrix_exp(self)
    }
}

impl Context {
    /// [`matrix_exp`] under these settings. Fast mode works in plain f64, or for larger matrices of narrower dtypes in f32.
    pub fn matrix_exp(&self, a: &Tensor) -> Result<Tensor> {
        if order_of(a)? == 1 {
            return self.apply(&EXP, &[a.into()])?.contiguous();
        }
        self.matrix_exp_derivative(&[(a, false)], a.dtype)
    }

    /// [`matrix_exp_out`] under these settings.
    pub fn matrix_exp_out(&self, a: &Tensor, out: &mut Tensor) -> Result<Option<Warning>> {
        let order = order_of(a)?;
        Error::check_cast(a.dtype, out.dtype)?;
        if a.requires_grad() || out.requires_grad() {
            return Err(Error::OutWithGradient);
        }
        a.check_same_device(out)?;
        if out.shape() != a.shape() {
            return Ok(out.replace_resized(self.cast(&self.matrix_exp(a)?, out.dtype)?));
        }
        let is_alike = order > 1 && out.dtype == a.dtype && out.can_be_filled_from(a);
        // Only the last resort knows whether it refuses a matrix, and by then others would have been written.
        let may_refuse_midway = self.mode == Mode::Accurate && (a.numel() > order * order || a.device() != Device::Cpu);
        if is_alike && !may_refuse_midway {
            let (context, a) = (self.with_parallel(self.may_spread_over(out)), a.frozen());
            let start = out.byte_range().start;
            out.storage.write(|memory| context.fill_matrices(&[(&a, false)], a.dtype, memory, start))?;
        } else if is_alike && out.numel() == out.storage_length() {
            out.storage.replace(self.matrix_exp(a)?.storage.snapshot());
        } else {
            self.assign(&self.matrix_exp(a)?, out)?;
        }
        Ok(None)
    }

    /// What [`Tensor::backward_with`] gives for [`matrix_exp`]: L(Aᴴ, G), where L(A, G) is the Fréchet derivative
    /// of e^A in the direction G. `gradient` is G, with the shape and dtype of `a`.
    pub fn matrix_exp_backward(&self, gradient: &Tensor, a: &Tensor) -> Result<Tensor> {
        order_of(a)?;
        Error::check_shape(a.shape(), gradient.shape())?;
        Error::check_dtype(a.dtype, gradient.dtype)?;
        a.check_same_device(gradient)?;
        self.matrix_exp_derivative(&[(a, true), (gradient, false)], a.dtype)
    }

    /// The error that [`matrix_exp`](Self::matrix_exp) and its gradient claim for `order`×`order` matrices:
    /// ‖got − exact‖₁ / ‖exact‖₁ in units of u = 2^-precision. There is none in fast mode.
    pub fn matrix_exp_bound(&self, dtype: DType, order: usize) -> Option<f64> {
        let in_f64 = if order <= MAX_TILED_ORDER { 4.0 } else { 16.0 };
        (dtype.is_floating() && self.mode == Mode::Accurate).then_some(if dtype.part() == DType::F64 {
            in_f64
        } else {
            1.05
        })
    }
}

/// The n of a floating tensor of shape (…, n, n).
fn order_of(a: &Tensor) -> Result<usize> {
    match *a.shape() {
        _ if !a.dtype.is_floating() => Err(Error::UnsupportedDType { what: "matrix_exp", dtype: a.dtype }),
        [.., rows, columns] if rows == columns => Ok(rows),
        _ => Err(Error::NotSquare(a.shape().to_vec())),
    }
}
