//! How each pointwise operation passes on the bound and the reach, for ordinary values.
//!
//! The rules have no branches that a compiler cannot turn into selections, so that loops of them vectorise. Where one
//! does not hold, it gives a bound or a reach that is not finite, and [`exceptional`] takes over.

use std::f64::consts::{LN_2, LOG2_E};

use super::exceptional::exceptional;
use super::{Estimate, UNDERFLOW};
use crate::exact::function::{EXP, Function, Shape, USUAL_ERROR};
use crate::exact::graph::Pointwise;
use crate::exact::program::Noise;
use crate::number::two_to;

/// Asks for the exceptional rule.
const NO_RULE: f64 = f64::NAN;
/// The slope at an argument holds across a distance this small beside the argument,
const SMALL_DISTANCE: f64 = two_to(-12);
/// if the value changes by no more than this share.
const SMALL_CHANGE: f64 = two_to(-8);
/// More than the slope then grows on the way.
const SLOPE_GROWTH: f64 = 1.0 + two_to(-5);

/// The operation on its inputs. Those that it does not have are ignored.
pub fn apply(op: Pointwise, inputs: [Estimate; 3], noise: &Noise) -> Estimate {
    apply_inline(op, inputs, noise)
}

/// The same, for a loop that is compiled for the processor's own instructions.
#[inline(always)]
pub fn apply_inline(op: Pointwise, [a, b, c]: [Estimate; 3], noise: &Noise) -> Estimate {
    let estimate = match op {
        Pointwise::Add => add(a, b, noise),
        Pointwise::Subtract => add(a, negate(b), noise),
        Pointwise::Multiply => multiply(a, b, noise),
        Pointwise::Divide => divide(a, b, noise),
        Pointwise::Power => power(a, b, noise),
        Pointwise::Atan2 => Estimate { value: a.value.atan2(b.value), bound: NO_RULE, reach: NO_RULE },
        Pointwise::Hypot => Estimate { value: a.value.hypot(b.value), bound: NO_RULE, reach: NO_RULE },
        Pointwise::Maximum => maximum(a, b),
        Pointwise::Minimum => negate(maximum(negate(a), negate(b))),
        Pointwise::Function(function) if *function == EXP => exp_given(a, a.value.exp(), noise),
        Pointwise::Function(function) => of_function(function, a, noise),
        Pointwise::Mark => mark(a, noise),
        Pointwise::Less => return compare(a, b, a.value < b.value),
        Pointwise::AtMost => return compare(a, b, a.value <= b.value),
        Pointwise::Equal => return compare(a, b, a.value == b.value),
        Pointwise::Negate => return negate(a),
        Pointwise::Select => return select(a, b, c),
        Pointwise::Shift => {
            return Estimate { bound: if a.bound.is_finite() { 0.0 } else { a.bound }, reach: 0.0, ..a };
        }
        Pointwise::Restated => return Estimate { reach: a.reach, ..b },
    };
    if estimate.is_ordinary() { estimate } else { exceptional(op, [a, b], estimate, noise) }
}

/// The rounded sum and what it lacks of the exact one (Knuth).
#[inline(always)]
pub fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let b_part = sum - a;
    (sum, (a - (sum - b_part)) + (b - b_part))
}

#[inline(always)]
pub fn negate(a: Estimate) -> Estimate {
    Estimate { value: -a.value, ..a }
}

#[inline(always)]
pub fn add(a: Estimate, b: Estimate, noise: &Noise) -> Estimate {
    let (value, lost) = two_sum(a.value, b.value);
    let (bound, reach) = (a.bound + b.bound, a.reach + b.reach);
    let own = noise.of_inputs[0] * a.value.abs() + noise.of_inputs[1] * b.value.abs() + noise.of_result(value);
    // Masks make this case common.
    let stays_infinite =
        ((a.value.abs() == f64::INFINITY) | (b.value.abs() == f64::INFINITY)) & (bound + reach < f64::INFINITY);
    Estimate {
        value,
        bound: if stays_infinite { 0.0 } else { bound + lost.abs() },
        reach: if stays_infinite { 0.0 } else { reach + own },
    }
}

/// The error that a product or a quotient this small may have, beyond what its residual shows.
#[inline(always)]
fn underflow(size: f64, is_exact_zero: bool) -> f64 {
    if (size < UNDERFLOW) & !is_exact_zero { UNDERFLOW } else { 0.0 }
}

#[inline(always)]
pub fn multiply(a: Estimate, b: Estimate, noise: &Noise) -> Estimate {
    let value = a.value * b.value;
    let spread = |of_a: f64, of_b: f64| (a.value.abs() + of_a) * of_b + b.value.abs() * of_a;
    let lost = a.value.mul_add(b.value, -value).abs() + underflow(value.abs(), a.is_zero() | b.is_zero());
    Estimate { value, bound: spread(a.bound, b.bound) + lost, reach: spread(a.reach, b.reach) + noise.of_result(value) }
}

#[inline(always)]
pub fn divide(a: Estimate, b: Estimate, noise: &Noise) -> Estimate {
    let (value, divisor) = (a.value / b.value, b.value.abs());
    // With t = distance/divisor at most ½, 1/(1 − t) ≤ 1 + 2t.
    let reciprocal = 1.0 / divisor;
    let spread = |of_a: f64, of_b: f64| {
        let share = of_b * reciprocal;
        if share <= 0.5 { (of_a * reciprocal + value.abs() * share) * (1.0 + 2.0 * share) } else { NO_RULE }
    };
    let residual = value.mul_add(b.value, -a.value).abs() + underflow(a.value.abs(), a.is_zero());
    let bound = spread(a.bound + residual, b.bound) + underflow(value.abs(), a.is_zero());
    Estimate { value, bound, reach: spread(a.reach, b.reach) + noise.of_result(value) }
}

/// NaN prevails, and +0 is above −0.
#[inline(always)]
pub fn maximum(a: Estimate, b: Estimate) -> Estimate {
    let is_first = (a.value > b.value) | a.value.is_nan() | ((a.value == b.value) & b.value.is_sign_negative());
    let (chosen, other) = if is_first { (a, b) } else { (b, a) };
    let spread = |own: f64, of_other: f64| {
        let past = of_other - (chosen.value - other.value);
        let spread = if past > own { past } else { own };
        if own + of_other < f64::INFINITY { spread } else { NO_RULE }
    };
    Estimate { value: chosen.value, bound: spread(chosen.bound, other.bound), reach: spread(chosen.reach, other.reach) }
}

/// A truth that is off by one where the two sides are within each other's distance.
#[inline(always)]
pub fn compare(a: Estimate, b: Estimate, holds: bool) -> Estimate {
    let gap = (a.value - b.value).abs();
    let doubt = |distance: f64| f64::from(!((distance == 0.0) | (gap > distance) | a.is_nan() | b.is_nan()));
    Estimate { value: f64::from(holds), bound: doubt(a.bound + b.bound), reach: doubt(a.reach + b.reach) }
}

/// Where the condition is in doubt, either branch is right.
#[inline(always)]
pub fn select(condition: Estimate, then: Estimate, otherwise: Estimate) -> Estimate {
    let (chosen, other) = if condition.value != 0.0 { (then, otherwise) } else { (otherwise, then) };
    let is_sure = |distance: f64| (distance == 0.0) | (condition.value.abs() > distance);
    let gap = if chosen.value == other.value { 0.0 } else { (chosen.value - other.value).abs() };
    let either = gap + chosen.bound + other.bound;
    let doubtful_bound = if either < f64::INFINITY { either } else { f64::NAN };
    let is_within_reach = is_sure(condition.reach) | gap.is_nan() | (gap + other.reach <= chosen.reach);
    Estimate {
        value: chosen.value,
        bound: if is_sure(condition.bound) { chosen.bound } else { doubtful_bound },
        reach: if is_within_reach { chosen.reach } else { gap + other.reach },
    }
}

/// A value that a kernel has exactly, and that fits, is not changed by a rounding.
#[inline(always)]
pub fn mark(a: Estimate, noise: &Noise) -> Estimate {
    let stays =
        (a.bound + a.reach == 0.0) & noise.limits.holds(a.value) | a.value.is_nan() | (a.value.abs() == f64::INFINITY);
    Estimate { reach: if stays { a.reach } else { a.reach + noise.of_result(a.value.abs() + a.reach) }, ..a }
}

/// The arguments for which [`quick_exp`] holds.
const EXP_RANGE: f64 = 700.0;
/// Below this, e^x is zero in f64.
const EXP_VANISHES: f64 = -750.0;

/// e^x as 2^k times Taylor's series for the rest. Unlike a call of the library, it vectorises.
#[inline(always)]
pub fn quick_exp(x: f64) -> f64 {
    const SHIFTER: f64 = 1.5 * two_to(52);
    const WHAT_F64_LACKS_OF_LN_2: f64 = 2.319_046_813_846_3e-17;
    const RECIPROCAL_FACTORIALS: [f64; 14] = {
        let (mut terms, mut degree) = ([1.0; 14], 1);
        while degree < terms.len() {
            terms[degree] = terms[degree - 1] / degree as f64;
            degree += 1;
        }
        terms
    };
    let x = x.clamp(-EXP_RANGE, EXP_RANGE);
    let shifted = x.mul_add(LOG2_E, SHIFTER);
    let rest = (SHIFTER - shifted).mul_add(WHAT_F64_LACKS_OF_LN_2, (SHIFTER - shifted).mul_add(LN_2, x));
    let mut series = 0.0_f64;
    for degree in (0..RECIPROCAL_FACTORIALS.len()).rev() {
        series = series.mul_add(rest, RECIPROCAL_FACTORIALS[degree]);
    }
    series * f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52)
}

/// The rule for e^a, given its value.
#[inline(always)]
pub fn exp_given(a: Estimate, value: f64, noise: &Noise) -> Estimate {
    // e^r − 1 ≤ r + r², and up to here that leaves the value clear of zero.
    const MAX_DISTANCE: f64 = 0.25;
    let is_in_range = a.value.abs() <= EXP_RANGE;
    let spread =
        |distance: f64| if is_in_range & (distance <= MAX_DISTANCE) { distance * (1.0 + distance) } else { NO_RULE };
    let own_error = if a.is_zero() { 0.0 } else { USUAL_ERROR };
    let bound = value * (spread(a.bound) + own_error) + underflow(value, false);
    let reach = value * (spread(a.reach + noise.of_inputs[0] * a.value.abs()) + noise.library) + noise.of_result(value);
    let vanishes = a.value + 2.0 * (a.bound + a.reach) < EXP_VANISHES;
    let bound_of_zero = if a.value == f64::NEG_INFINITY { 0.0 } else { UNDERFLOW };
    Estimate {
        value: if vanishes { 0.0 } else { value },
        bound: if vanishes { bound_of_zero } else { bound },
        reach: if vanishes { 0.0 } else { reach },
    }
}

/// The error of a function's own value in f64.
pub fn own_error(function: &Function, a: Estimate, value: f64) -> f64 {
    if function.error == 0.0 || a.bound == 0.0 && (function.is_exact)(a.value, value) {
        return 0.0;
    }
    function.error * (function.scale)(a.value, value) + underflow(value.abs(), false)
}

fn of_function(function: &Function, a: Estimate, noise: &Noise) -> Estimate {
    /// No wave here bends more sharply, or spans more.
    const WAVE_LIMIT: f64 = 2.0;
    let (x, value) = (a.value, (function.value)(a.value));
    let scale = (function.scale)(x, value);
    let slope = if a.bound + a.reach == 0.0 { 0.0 } else { (function.slope)(x, value).abs() };
    let spread = |distance: f64| match function.shape {
        _ if distance == 0.0 => 0.0,
        _ if !distance.is_finite() => NO_RULE,
        Shape::Wave => (distance * (slope + WAVE_LIMIT * distance)).min(WAVE_LIMIT),
        Shape::Stepped => NO_RULE,
        Shape::Irregular if distance > SMALL_DISTANCE => NO_RULE,
        _ if distance <= SMALL_DISTANCE * x.abs() && slope * distance <= SMALL_CHANGE * scale => {
            SLOPE_GROWTH * slope * distance
        }
        _ => NO_RULE,
    };
    let own = noise.library * scale + noise.absolute + noise.of_result(value);
    Estimate { value, bound: spread(a.bound) + own_error(function, a, value), reach: spread(a.reach) + own }
}

fn power(base: Estimate, exponent: Estimate, noise: &Noise) -> Estimate {
    let value = base.value.powf(exponent.value);
    if !value.is_normal() || !base.value.is_normal() {
        return Estimate { value, bound: NO_RULE, reach: NO_RULE };
    }
    let spread = |of_base: f64, of_exponent: f64| {
        let through_exponent = if of_exponent == 0.0 { 0.0 } else { base.value.abs().ln().abs() * of_exponent };
        let share = of_base / base.value.abs();
        let change = (exponent.value.abs() + of_exponent) * share + through_exponent;
        if change <= SMALL_CHANGE && share <= SMALL_CHANGE { SLOPE_GROWTH * change } else { NO_RULE }
    };
    // A negative base needs an exponent that is surely whole.
    let bound = if base.value < 0.0 && exponent.bound != 0.0 { NO_RULE } else { spread(base.bound, exponent.bound) };
    let reach = spread(base.reach, exponent.reach + noise.of_inputs[1] * exponent.value.abs()) + noise.library;
    Estimate { value, bound: value.abs() * (bound + USUAL_ERROR), reach: value.abs() * reach + noise.of_result(value) }
}
