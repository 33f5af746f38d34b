//! A function in plain f64, which settles most inputs of a large audit without MPFR.

/// What a screen gives where it cannot keep its promise. No operand's NaN has this payload.
pub const UNSURE: f64 = f64::from_bits(0x7ff8_0000_0000_0001);

#[derive(Clone, Copy)]
pub struct Screen {
    /// Takes a column for each operand. It gives an infinity only where the exact value is one.
    pub run: fn(&[&[f64]], &mut [f64]),
    /// The relative error that it is trusted to stay within, for operands up to f32.
    pub error: f64,
}

/// A screen that is good to so many bits. Without them it is 48: 32 ULP of f64, where libraries claim 1 or 2.
macro_rules! screen {
    (|$($operand:ident),*| $body:expr) => {
        screen!(48, |$($operand),*| $body)
    };
    ($bits:literal, |$($operand:ident),*| $body:expr) => {
        $crate::reference::Screen {
            run: |columns, results| {
                let [$($operand),*] = std::array::from_fn(|operand| &columns[operand][..results.len()]);
                $crate::throughput::vectorised(#[inline(always)] move || {
                    for (index, result) in results.iter_mut().enumerate() {
                        $(let $operand = $operand[index];)*
                        *result = $body;
                    }
                })
            },
            error: $crate::format::two_to(-$bits),
        }
    };
}
pub(crate) use screen;

/// Keeps a finite argument of e^x or the like from leaving f64's range, which is far outside that of f32.
#[inline]
pub fn limited(x: f64, limit: f64) -> f64 {
    if x.is_finite() { x.clamp(-limit, limit) } else { x }
}

/// The library is slow to refuse a negative number, and the compiler would call it before the test.
#[inline]
pub fn log(x: f64) -> f64 {
    if x < 0.0 { f64::NAN } else { std::hint::black_box(x).ln() }
}

/// A huge number in place of an infinity that is only an overflow.
#[inline]
pub fn finite_unless(is_pole: bool, value: f64) -> f64 {
    if is_pole { value } else { value.clamp(-1e300, 1e300) }
}

/// `value`, unless it has cancelled to less than `floor`.
#[inline]
pub fn unless_below(floor: f64, value: f64) -> f64 {
    if value.abs() < floor { UNSURE } else { value }
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;
    use ulplab_kernels::{DType, Overflow};

    use super::*;
    use crate::bits::Point;
    use crate::metric::{Class, Target};
    use crate::oracle::Oracle;
    use crate::plan::{Domain, Inputs, Plan};
    use crate::reference::{self, Reference};

    fn check(oracle: &Oracle, screen: Screen, point: &Point) -> bool {
        let (operands, mut screened) = (oracle.values(point), [0.0]);
        (screen.run)(&operands.chunks(1).collect::<Vec<_>>(), &mut screened);
        if screened[0].to_bits() == UNSURE.to_bits() {
            return false;
        }
        let (exact, estimate) = (oracle.decide(point).unwrap().remove(0), Target::of_f64(screened[0], oracle.output));
        let (target, value) = (Target::of_exact(&exact, oracle.output), exact.value.to_f64());
        let agrees = match target.class {
            Class::Nan | Class::Infinite | Class::Overflow => {
                (estimate.class, estimate.rounded) == (target.class, target.rounded)
            }
            // Far below the range, only the sign counts.
            _ if value.abs() < 1e-150 => {
                screened[0].abs() < 1e-149 && (estimate.rounded == target.rounded || exact.any_sign)
            }
            _ => (screened[0] - value).abs() <= 0.5 * screen.error * value.abs(),
        };
        assert!(agrees, "{:?} of {operands:?} is {value:e}, not {:e}", oracle.reference, screened[0]);
        true
    }

    #[test]
    fn every_screen_keeps_to_half_its_error_and_settles_most_inputs() {
        reference::all().collect::<Vec<&Reference>>().into_par_iter().for_each(|function| {
            let oracle =
                Oracle::new(function, &vec![DType::F32; function.operands.len()], DType::F32, Overflow::Saturate)
                    .unwrap();
            let (domain, screen) = (Domain::new(&oracle, &[]).unwrap(), oracle.screen().unwrap());
            for plan in [Plan::Edges, Plan::Random(3000)] {
                let batch = Inputs::new(plan, &domain, &oracle, 0).unwrap().batch(0);
                let settled = (0..batch.len()).filter(|&index| check(&oracle, screen, &batch.point(index))).count();
                assert!(4 * settled > 3 * batch.len(), "{function:?}");
            }
        });
    }
}
