//! The value of a formula that can only be called, and not looked into.
//!
//! Two runs that agree prove little, since both may have lost the same small term beside a large one. MPFR's flags tell
//! more: whether any step was rounded, and how large and small the steps were. If all lie within 2^±reach, then
//! 2·reach more bits keep every term that a later step could bring back.
#![allow(unsafe_code)]

use gmp_mpfr_sys::mpfr;
use rug::Float;

use crate::number::Enclosed;

/// The first holds every f64.
const REACHES: [u32; 3] = [1100, 4400, 17_600];
/// Beyond 2^±this, all values of one sign are the same to every dtype.
const BEYOND: i32 = 1090;

type Formula<'a> = &'a dyn Fn(&[Float]) -> Float;

struct Run {
    value: Float,
    is_rounded: bool,
    /// Whether a step overflowed or underflowed.
    left_range: bool,
    met_pole: bool,
}

/// Puts back this thread's range of exponents, even after a panic.
struct Range([mpfr::exp_t; 2]);

impl Range {
    fn set([least, most]: [mpfr::exp_t; 2]) -> Self {
        // SAFETY: the range is this thread's own, and holds every f64, so it holds the operands. No value that is made
        // under it lies outside the wider range that follows.
        unsafe {
            let earlier = Self([mpfr::get_emin(), mpfr::get_emax()]);
            mpfr::set_emin(least);
            mpfr::set_emax(most);
            earlier
        }
    }
}

impl Drop for Range {
    fn drop(&mut self) {
        std::mem::forget(Self::set(self.0));
    }
}

/// One call. With a `reach`, steps beyond 2^±reach overflow or vanish.
fn run(formula: Formula, operands: &[Float], precision: u32, reach: Option<u32>) -> Run {
    let operands: Vec<Float> = operands.iter().map(|operand| Float::with_val(precision, operand)).collect();
    let _range = reach.map(|reach| Range::set([-1, 1].map(|sign| sign * reach as mpfr::exp_t)));
    // SAFETY: the flags are this thread's own.
    unsafe { mpfr::clear_flags() };
    let value = formula(&operands);
    // SAFETY: as above.
    let [is_rounded, left_range, met_pole] =
        unsafe { [mpfr::inexflag_p(), mpfr::overflow_p() | mpfr::underflow_p(), mpfr::divby0_p()] }
            .map(|flag| flag != 0);
    Run { value, is_rounded, left_range, met_pole }
}

fn is_same(a: &Float, b: &Float) -> bool {
    a == b || a.is_nan() && b.is_nan()
}

/// 1 for a value too large for any dtype, −1 for one too small, and otherwise 0.
fn extreme(value: &Float) -> i32 {
    match value.get_exp() {
        Some(exponent) => i32::from(exponent > BEYOND) - i32::from(exponent < -BEYOND),
        None => i32::from(value.is_infinite()) - i32::from(value.is_zero()),
    }
}

/// Whether a zero, an infinity or a NaN is the formula's own, and does not come of MPFR's range or of a lost term.
fn is_special_by_right(formula: Formula, operands: &[Float], precision: u32, last: &Run) -> bool {
    let moved =
        |by: &dyn Fn(&Float) -> Float| run(formula, &operands.iter().map(by).collect::<Vec<_>>(), precision, None);
    if last.met_pole && last.value.is_infinite() {
        // A pole is a point. A term that is lost stays lost nearby.
        let nearby =
            moved(&|x| Float::with_val(128, x) + (Float::with_val(64, x.abs_ref()).max(&Float::with_val(2, 1)) >> 60));
        if nearby.met_pole && nearby.value == last.value {
            return false;
        }
    }
    // It must be out of every dtype's range already with the largest operands that MPFR's own range allows.
    let mut smaller = (1..1100).map(|halvings: u32| moved(&|x| Float::with_val(64, x) >> halvings));
    !last.left_range
        || smaller
            .find(|run| !run.left_range)
            .is_some_and(|run| extreme(&run.value) != 0 && extreme(&run.value) == extreme(&last.value))
}

/// The formula's value, or undecided.
pub fn settled(formula: Formula, operands: &[Float], precision: u32) -> Enclosed {
    let short = precision + 64;
    let first = run(formula, operands, short, None);
    if !first.is_rounded {
        return Enclosed::of(precision, &first.value);
    }
    let mut earlier = first.value.clone();
    for reach in REACHES {
        let (last, confined) =
            (run(formula, operands, short + 2 * reach, None), run(formula, operands, short, Some(reach)));
        let (value, cut) = (&last.value, Enclosed::of(precision, &last.value));
        let has_stood_still = is_same(value, &earlier);
        let is_near = (Float::with_val(64, value - &earlier) << precision).abs() < *value.as_abs();
        if !last.is_rounded {
            return cut;
        }
        if is_near && !has_stood_still && !confined.left_range {
            return Enclosed { is_exact: false, ..cut };
        }
        // Something is still lost, or a step is out of reach. That is harmless unless a huge factor meets a tiny one.
        let is_extreme = extreme(value) != 0 && extreme(value) == extreme(&earlier);
        if reach > REACHES[0] && (has_stood_still || is_near || is_extreme) {
            let is_harmless = first.value.is_nan() || !confined.value.is_nan();
            if is_harmless && (value.is_normal() || is_special_by_right(formula, operands, short, &last)) {
                // A zero that is left of a cancellation has no sign to go by.
                let any_sign = value.is_zero() && !last.left_range && !operands.iter().any(Float::is_zero);
                return Enclosed { is_exact: cut.is_exact && has_stood_still, any_sign, ..cut };
            }
        }
        earlier = last.value;
    }
    Enclosed::undecided()
}
