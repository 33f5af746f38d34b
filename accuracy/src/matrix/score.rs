//! The error of one matrix: ‖got − exact‖₁ / ‖exact‖₁ in units of u = 2^-precision, or a fault.

use rug::Float;
use ulplab_kernels::{Overflow, Tensor};
use ulplab_reports::Fault;

use super::reference::{Exponential, Parts, distance, exponential, norm};
use crate::format::{Format, two_to};
use crate::metric::{Class, Target};
use crate::reference::Exact;
use crate::{Error, Result, bits};

pub struct Scored {
    /// The 1-norm of A.
    pub norm: f64,
    /// None if the result is rightly not finite.
    pub error: Result<Option<f64>, Fault>,
}

fn parts_of(matrix: &Tensor, count: usize) -> Result<Parts> {
    let (dtype, bits) = (matrix.dtype(), bits::of_tensor(matrix)?);
    let (format, own) = (Format::new(dtype, Overflow::default()), dtype.parts());
    let entry = |element: &[u64], part: usize| element.get(part).map_or(Float::new(53), |&bits| format.exact(bits));
    Ok((0..count).map(|part| bits.chunks(own).map(|element| entry(element, part)).collect()).collect())
}

/// `operands` is A, or the incoming gradient and A. All are single matrices of the result's shape.
pub fn score(operands: &[Tensor], result: &Tensor, overflow: Overflow) -> Result<Scored> {
    let (order, dtype) = (result.shape()[0], result.dtype());
    let (format, count) = (Format::new(dtype, overflow), dtype.parts());
    let (a, direction) = match operands {
        [gradient, a] => {
            let mut adjoint = parts_of(&a.transpose(0, 1)?, count)?;
            adjoint.iter_mut().skip(1).flatten().for_each(|im| *im = -im.clone());
            (adjoint, Some(parts_of(gradient, count)?))
        }
        _ => (parts_of(&operands[0], count)?, None),
    };
    let got = parts_of(result, count)?;
    let scored = |error| Ok(Scored { norm: norm(&a, order).to_f64().min(f64::MAX), error });
    let unless = |is_right: bool, fault| scored(if is_right { Ok(None) } else { Err(fault) });
    let saturated = format.value(format.overflowed(false));
    let shows_overflow = |value: &Float| !value.is_finite() || value.clone().abs() == saturated;

    if !a.iter().chain(direction.iter().flatten()).flatten().all(Float::is_finite) {
        // A 1×1 matrix is exp, which has limits at the infinities.
        if order == 1 && direction.is_none() && a[0][0].is_infinite() {
            // Only the modulus of a complex number has one.
            let value = got[1..].iter().fold(got[0][0].clone(), |re, im| re.hypot(&im[0]));
            let fault = if value.is_nan() { Fault::WrongNan } else { Fault::WrongInfinity };
            return unless(value == a[0][0].clone().exp(), fault);
        }
        return unless(got[0].iter().all(Float::is_nan), Fault::WrongNan);
    }
    let undecided = || Error::Undecided { op: "matrix_exp", inputs: format!("{:#}", operands[0]), precision: 1 << 14 };
    let Exponential::Values(exact) = exponential(&a, direction.as_ref(), order).ok_or_else(undecided)? else {
        return unless(got.iter().flatten().any(shows_overflow), Fault::LateOverflow);
    };
    let pairs = exact.iter().flatten().zip(got.iter().flatten());
    let (largest, its_result) = pairs.max_by(|a, b| a.0.as_abs().total_cmp(&b.0.as_abs())).expect("it has entries");
    // Beside an entry that overflows, the others have no normwise error.
    if Target::of_exact(&Exact::of(largest.prec(), largest), format).class == Class::Overflow {
        if !shows_overflow(its_result) {
            return scored(Err(Fault::LateOverflow));
        }
        return unless(its_result.is_nan() || (*its_result < 0) == (*largest < 0), Fault::WrongInfinity);
    }
    scored(match got.iter().flatten().find(|value| !value.is_finite()) {
        Some(value) => Err(if value.is_nan() { Fault::WrongNan } else { Fault::EarlyOverflow }),
        None => {
            let floor = two_to(format.min_exponent) * (count as f64).sqrt();
            let relative = distance(&got, &exact, order, floor, format.precision);
            Ok(Some((relative * two_to(format.precision as i32)).min(f64::MAX)))
        }
    })
}
