//! Compares two tensors, and describes the worst element.

use crate::dtype::{C128, DType, Element, Scalar};
use crate::error::{Error, Result};
use crate::tensor::Tensor;

/// How far an element may be from the expected one. NaN matches only NaN, and an infinity only itself.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Tolerance {
    /// |actual − expected| ≤ atol + rtol·|expected|, in one dtype.
    Close {
        /// The relative part.
        rtol: f64,
        /// The absolute part.
        atol: f64,
    },
    /// Units in the last place of the actual dtype, for each part. The expected values may be in a wider dtype,
    /// and the unit is that of their binade. Zeros must agree in sign.
    Ulp(f64),
}

impl Tolerance {
    /// The defaults of `torch.testing.assert_close`. Bool, integers and fp8 must be equal.
    pub fn pytorch(dtype: DType) -> Self {
        let (rtol, atol) = match dtype.part() {
            DType::F16 => (1e-3, 1e-5),
            DType::BF16 => (1.6e-2, 1e-5),
            DType::F32 => (1.3e-6, 1e-5),
            DType::F64 => (1e-7, 1e-7),
            _ => (0.0, 0.0),
        };
        Self::Close { rtol, atol }
    }

    /// The distance between two elements, and what is allowed.
    fn measure(self, actual: Scalar, expected: Scalar, dtype: DType) -> (f64, f64) {
        let integer = |value| match value {
            Scalar::Int(value) => Some(i128::from(value)),
            Scalar::UInt(value) => Some(i128::from(value)),
            _ => None,
        };
        let exact = integer(actual).zip(integer(expected)).map(|(a, b)| a.abs_diff(b) as f64);
        let (actual, expected) = (C128::from_scalar(actual), C128::from_scalar(expected));
        match self {
            Self::Close { rtol, atol } => {
                let distance = difference(actual.re, expected.re).hypot(difference(actual.im, expected.im));
                let size = if expected.is_finite() { expected.norm().min(f64::MAX) } else { 0.0 };
                (exact.unwrap_or(distance), atol + rtol * size)
            }
            Self::Ulp(limit) => {
                let distance =
                    ulps(actual.re, expected.re, dtype.part()).max(ulps(actual.im, expected.im, dtype.part()));
                (exact.unwrap_or(distance), limit)
            }
        }
    }
}

fn difference(actual: f64, expected: f64) -> f64 {
    if actual == expected || actual.is_nan() && expected.is_nan() {
        0.0
    } else {
        (actual - expected).abs().min(f64::INFINITY)
    }
}

fn ulps(actual: f64, expected: f64, dtype: DType) -> f64 {
    let Some(format) = dtype.float_format() else { return difference(actual, expected) };
    let rounded =
        crate::dtype::with_element!(dtype, T => f64::from_scalar(T::from_scalar(expected.into()).to_scalar()));
    if !rounded.is_finite() || expected.abs() > format.max && actual == rounded {
        // A special value, or an overflow: only the dtype's own rendering of it is right.
        return difference(actual, rounded);
    }
    if actual == 0.0 && rounded == 0.0 && actual.to_bits() != rounded.to_bits() {
        return f64::INFINITY;
    }
    difference(actual, expected) / format.spacing_at(expected.clamp(-format.max, format.max))
}

/// Compares two tensors of one shape. [`Error::NotClose`] describes the worst element.
pub fn compare(actual: &Tensor, expected: &Tensor, tolerance: Tolerance) -> Result<()> {
    Error::check_shape(expected.shape(), actual.shape())?;
    if matches!(tolerance, Tolerance::Close { .. }) && actual.dtype != expected.dtype {
        return Err(Error::DTypeMismatch { expected: expected.dtype, found: actual.dtype });
    }
    let (values, wanted) = (actual.to_scalars()?, expected.to_scalars()?);
    let measured = values.iter().zip(&wanted).map(|(&a, &b)| tolerance.measure(a, b, actual.dtype)).enumerate();
    // Written so that a limit of NaN allows nothing.
    let failures = measured.filter(|(_, (distance, allowed))| !distance.le(allowed));
    let excess = |(distance, allowed): (f64, f64)| distance / allowed.max(f64::MIN_POSITIVE.sqrt());
    let worst = failures.clone().reduce(|worst, next| if excess(next.1) > excess(worst.1) { next } else { worst });
    let Some((place, (distance, allowed))) = worst else { return Ok(()) };
    let mut rest = place;
    let mut index: Vec<usize> = actual.shape().iter().rev().map(|size| (rest % size, rest /= size).0).collect();
    index.reverse();
    let unit = if matches!(tolerance, Tolerance::Ulp(_)) { " ULP" } else { "" };
    let worst = format!(
        "{} where {} was expected: {distance:?}{unit} apart, with {allowed:?}{unit} allowed",
        values[place], wanted[place]
    );
    Err(Error::NotClose { failures: failures.count(), count: values.len(), dtype: actual.dtype, index, worst })
}

/// Panics unless the tensors have one shape and dtype, and agree within [`Tolerance::pytorch`].
#[track_caller]
pub fn assert_close(actual: &Tensor, expected: &Tensor) {
    assert_within(actual, expected, Tolerance::pytorch(actual.dtype));
}

/// Panics unless the tensors have one shape, and agree within [`Tolerance::Ulp`].
#[track_caller]
pub fn assert_ulp(actual: &Tensor, expected: &Tensor, max_ulp: f64) {
    assert_within(actual, expected, Tolerance::Ulp(max_ulp));
}

/// Panics unless [`compare`] passes.
#[track_caller]
pub fn assert_within(actual: &Tensor, expected: &Tensor, tolerance: Tolerance) {
    if let Err(mismatch) = compare(actual, expected, tolerance) {
        panic!("{mismatch}");
    }
}
