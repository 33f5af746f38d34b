//! The error of one matrix: ‖got − exact‖₁ / ‖exact‖₁ in units of u = 2^-precision, or a fault.

mod overflow;
mod standing;

use rug::Float;
use ulplab_reports::Fault;

use crate::array::Array;
use crate::error::{Error, Result, excerpt};
use crate::exact::matrix_exp::{Exponential, Parts, distance, exponential, norm};
use crate::number::{Class, Enclosed, Format, Overflow, Target, two_to};
use overflow::{Paths, exponents, without};
pub use standing::Standing;

pub struct Scored {
    /// The 1-norm of A.
    pub norm: f64,
    /// That of e^A.
    pub condition: Option<f64>,
    /// None if no entry of the result need be finite.
    pub error: Result<Option<f64>, Fault>,
}

fn parts_of(matrix: &Array, count: usize) -> Parts {
    let (format, bits, own) = (Format::of(matrix.dtype()), matrix.bits(), matrix.dtype().parts());
    let entry = |element: &[u64], part: usize| element.get(part).map_or(Float::new(53), |&bits| format.exact(bits));
    (0..count).map(|part| bits.chunks(own).map(|element| entry(element, part)).collect()).collect()
}

/// `operands` is A, or the incoming gradient and A. All are single matrices of the result's shape.
pub fn score(operands: &[Array], result: &Array, overflow: Overflow, with_condition: bool) -> Result<Scored> {
    let (order, dtype) = (result.shape()[0], result.dtype());
    let (format, count) = (Format::new(dtype, overflow), dtype.parts());
    let (a, direction) = match operands {
        [gradient, a] => {
            let mut adjoint = parts_of(&a.transposed(), count);
            adjoint.iter_mut().skip(1).flatten().for_each(|im| *im = -im.clone());
            (adjoint, Some(parts_of(gradient, count)))
        }
        _ => (parts_of(&operands[0], count), None),
    };
    let got = parts_of(result, count);
    let scored = |error| Ok(Scored { norm: norm(&a, order).to_f64().min(f64::MAX), condition: None, error });
    let unless = |is_right: bool, fault| scored(if is_right { Ok(None) } else { Err(fault) });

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
    let undecided = || Error::Undecided { op: "matrix_exp".into(), inputs: excerpt(&format!("{:?}", operands[0])) };
    let mut condition = None;
    let error = judge(&a, direction.as_ref(), &got, order, format, with_condition.then_some(&mut condition))
        .ok_or_else(undecided)?;
    scored(error).map(|scored| Scored { condition, ..scored })
}

/// Stands for the exponent of an entry that is too large for MPFR to follow.
const HUGE: i32 = 1 << 24;

fn shows_overflow(value: &Float, format: Format) -> bool {
    !value.is_finite() || *value.as_abs() == format.value(format.overflowed(false))
}

/// For finite operands. None if the exact value is undecided.
fn judge(
    a: &Parts,
    direction: Option<&Parts>,
    got: &Parts,
    order: usize,
    format: Format,
    condition: Option<&mut Option<f64>>,
) -> Option<Result<Option<f64>, Fault>> {
    // The entries that huge ones do not reach are the same without them.
    let (mut rest, mut huge) = (a.clone(), vec![false; order]);
    let (exact, plain) = loop {
        match exponential(&rest, direction, order, condition.is_some() && !huge.contains(&true))? {
            Exponential::Values { wanted, plain, condition: found } => {
                condition.into_iter().for_each(|condition| *condition = found);
                break (wanted, plain);
            }
            Exponential::Huge(more) => {
                more.iter().any(|&is_huge| is_huge).then_some(())?;
                huge.iter_mut().zip(more).for_each(|(huge, more)| *huge |= more);
                rest = without(a, |place| huge[place / order] || huge[place % order]);
            }
        }
    };
    let overflows =
        |value: &Float| Target::of_exact(&Enclosed::of(value.prec(), value), format).class == Class::Overflow;
    let overflowing =
        |parts: &Parts| exponents(&without(parts, |place| !parts.iter().any(|part| overflows(&part[place]))));
    let [mut of_plain, mut of_result] = [&plain, &exact].map(overflowing);
    for place in (0..order).filter(|&k| huge[k]).map(|k| k * (order + 1)) {
        of_plain[place] = Some(HUGE);
        of_result[place] = direction.is_none().then_some(HUGE);
    }
    let reach = match of_plain.iter().chain(&of_result).any(Option::is_some) {
        true => Paths::new(a, direction, order).largest_reaching(&of_plain, &of_result),
        false => vec![None; order * order],
    };
    // A derivative that is in range as a whole is judged as a whole, even if e^A is not.
    let is_whole = of_result.iter().all(Option::is_none) && !reach.contains(&Some(HUGE));
    let reach: Vec<Option<i32>> = reach.into_iter().map(|exponent| exponent.filter(|_| !is_whole)).collect();
    let overflows_in_row =
        |k: usize| got.iter().any(|part| part[k * order..][..order].iter().any(|value| shows_overflow(value, format)));
    if (0..order).any(|k| direction.is_none() && huge[k] && !overflows_in_row(k)) {
        return Some(Err(Fault::LateOverflow));
    }
    let of_reached = match reached_error(&exact, got, &reach, order, format) {
        Err(fault) => return Some(Err(fault)),
        Ok(error) => error,
    };

    let [got, exact] = [got, &exact].map(|parts| without(parts, |place| reach[place].is_some()));
    Some(match got.iter().flatten().find(|value| !value.is_finite()) {
        Some(value) => Err(if value.is_nan() { Fault::WrongNan } else { Fault::EarlyOverflow }),
        None => {
            let floor = two_to(format.min_exponent) * (got.len() as f64).sqrt();
            let of_others = reach.contains(&None).then(|| distance(&got, &exact, order, floor, format.precision));
            let relative = of_others.into_iter().chain(of_reached).reduce(f64::max);
            Ok(relative.map(|relative| (relative * two_to(format.precision as i32)).min(f64::MAX)))
        }
    })
}

/// The largest error of an entry that an overflow reaches, beside the norm that this overflow can give a matrix. Such an
/// entry may overflow too, and the largest must.
fn reached_error(
    exact: &Parts,
    got: &Parts,
    reach: &[Option<i32>],
    order: usize,
    format: Format,
) -> Result<Option<f64>, Fault> {
    let (mut largest, mut hides_huge) = (None::<f64>, reach.contains(&Some(HUGE)));
    for (exact, got) in exact.iter().zip(got) {
        for ((exact, got), reach) in
            exact.iter().zip(got).zip(reach).filter_map(|(pair, reach)| Some((pair, (*reach)?)))
        {
            let must_overflow = || {
                exact.get_exp() == Some(reach)
                    && Target::of_exact(&Enclosed::of(exact.prec(), exact), format).class == Class::Overflow
            };
            match shows_overflow(got, format) {
                true if reach == HUGE => hides_huge = false,
                true if must_overflow() && !got.is_nan() && (*got < 0) != (*exact < 0) => {
                    return Err(Fault::WrongInfinity);
                }
                false if must_overflow() => return Err(Fault::LateOverflow),
                false if reach != HUGE => {
                    let error = (Float::with_val(64, got - exact).abs() >> reach).to_f64() / order as f64;
                    largest = Some(largest.map_or(error, |largest| largest.max(error)));
                }
                _ => {}
            }
        }
    }
    if hides_huge { Err(Fault::LateOverflow) } else { Ok(largest) }
}
