//! The rule for special values, overflows and large errors: try the operation at the ends of its inputs' ranges.

use super::rules::own_error;
use super::{Estimate, UNDERFLOW, UNIT};
use crate::exact::function::{Shape, USUAL_ERROR};
use crate::exact::graph::Pointwise;
use crate::exact::program::Noise;

const UNKNOWN: f64 = f64::NAN;

/// Replaces the bound and the reach of `quick` where they are not finite.
#[cold]
pub fn exceptional(op: Pointwise, inputs: [Estimate; 2], quick: Estimate, noise: &Noise) -> Estimate {
    let inputs = match op {
        Pointwise::Mark => {
            return Estimate { reach: if quick.reach.is_nan() { f64::INFINITY } else { quick.reach }, ..quick };
        }
        Pointwise::Function(_) => [inputs[0], Estimate::exact(1.0)],
        _ => inputs,
    };
    let value = evaluate(op, inputs[0].value, inputs[1].value);
    let (value, bound) = if quick.bound.is_finite() { (quick.value, quick.bound) } else { bounded(op, inputs, value) };
    let reach = if quick.reach.is_finite() { quick.reach } else { reach(op, inputs, value, noise) };
    Estimate { value, bound, reach }
}

fn evaluate(op: Pointwise, a: f64, b: f64) -> f64 {
    match op {
        Pointwise::Add => a + b,
        Pointwise::Subtract => a - b,
        Pointwise::Multiply => a * b,
        Pointwise::Divide => a / b,
        Pointwise::Power => a.powf(b),
        Pointwise::Atan2 => a.atan2(b),
        Pointwise::Hypot => a.hypot(b),
        Pointwise::Maximum | Pointwise::Minimum if a.is_nan() || b.is_nan() => f64::NAN,
        Pointwise::Maximum => std::cmp::max_by(a, b, f64::total_cmp),
        Pointwise::Minimum => std::cmp::min_by(a, b, f64::total_cmp),
        Pointwise::Function(function) => (function.value)(a),
        _ => a,
    }
}

/// The ends of a range, and zero if that lies inside: every operation here is monotone on each side of zero.
#[derive(Clone, Copy)]
struct Samples([f64; 3], usize);

impl Samples {
    fn around(value: f64, distance: f64) -> Self {
        match (value - distance, value + distance) {
            _ if distance == 0.0 => Self([value; 3], 1),
            _ if distance == f64::INFINITY => Self::between(-distance, distance),
            (low, high) => Self::between(low.next_down(), high.next_up()),
        }
    }

    fn between(low: f64, high: f64) -> Self {
        Self([low, high, 0.0], if low <= 0.0 && high >= 0.0 { 3 } else { 2 })
    }

    fn spans_zero(self) -> bool {
        self.1 == 3
    }
}

/// The results at all pairs of samples.
struct Outcomes {
    low: f64,
    high: f64,
    has_nan: bool,
}

impl Outcomes {
    fn of(op: Pointwise, [a, b]: [Samples; 2]) -> Self {
        let mut outcomes = Self { low: f64::INFINITY, high: f64::NEG_INFINITY, has_nan: false };
        for result in a.0[..a.1].iter().flat_map(|&a| b.0[..b.1].iter().map(move |&b| evaluate(op, a, b))) {
            outcomes.has_nan |= result.is_nan();
            (outcomes.low, outcomes.high) = (outcomes.low.min(result), outcomes.high.max(result));
        }
        outcomes
    }

    fn are_all_nan(&self) -> bool {
        self.low > self.high
    }
}

/// The value, which is saturated if it overflowed, and its bound.
fn bounded(op: Pointwise, inputs: [Estimate; 2], value: f64) -> (f64, f64) {
    let [a, b] = inputs;
    if value.is_nan() && (a.is_nan() && op != Pointwise::Power || b.is_nan() && a.bound == 0.0) {
        return (value, 0.0);
    }
    let is_special = |input: Estimate| input.bound == 0.0 && (input.value == 0.0 || !input.value.is_finite());
    let ranges = [(a, b), (b, a)].map(|(input, other)| match input.is_huge() {
        // Beside an infinity, or times zero, one finite number is as good as another.
        true if is_special(other) && (other.value != 0.0 || op == Pointwise::Multiply) => {
            Samples::around(input.value, 0.0)
        }
        true if input.value > 0.0 => Samples::between(input.value, f64::INFINITY),
        true => Samples::between(f64::NEG_INFINITY, input.value),
        false => Samples::around(input.value, input.bound),
    });
    let may_leap = match op {
        Pointwise::Divide => ranges[1].spans_zero(),
        Pointwise::Power => {
            let [low, high, _] = ranges[1].0;
            let may_be_whole = b.bound != 0.0 && low.ceil() <= high;
            ranges[0].spans_zero() && low <= 0.0 || ranges[0].0[0] < 0.0 && may_be_whole
        }
        Pointwise::Atan2 => ranges[0].spans_zero() && ranges[1].0[0] <= 0.0,
        Pointwise::Function(function) => matches!(function.shape, Shape::Wave | Shape::Irregular) && a.bound != 0.0,
        _ => false,
    };
    let outcomes = Outcomes::of(op, ranges);
    let Outcomes { low, high, has_nan } = outcomes;
    if a.bound.is_nan() || b.bound.is_nan() || may_leap || has_nan && !outcomes.are_all_nan() {
        return (value.clamp(-f64::MAX, f64::MAX), UNKNOWN);
    }
    let is_exact = match op {
        Pointwise::Function(function) => a.bound == 0.0 && (function.is_exact)(a.value, value),
        Pointwise::Add | Pointwise::Subtract => a.value.is_infinite() || b.value.is_infinite(),
        Pointwise::Hypot => a.value.is_infinite() || b.value.is_infinite() || a.is_zero() && b.is_zero(),
        Pointwise::Atan2 => value == 0.0 && (a.is_zero() || b.value.is_infinite()),
        Pointwise::Maximum | Pointwise::Minimum => true,
        _ => is_special(a) || is_special(b),
    };
    if outcomes.are_all_nan() || low == high && is_exact {
        return (value, 0.0);
    }
    if low.is_finite() && high.is_finite() {
        let own = match op {
            Pointwise::Function(function) => own_error(function, a, value),
            _ => USUAL_ERROR * value.abs() + UNDERFLOW,
        };
        let bound = (high - value).max(value - low) + own;
        return (value, if bound.is_finite() { bound } else { UNKNOWN });
    }
    let nearest = if low > 0.0 { low } else { high };
    let is_overflow = (low > 0.0 || high < 0.0) && !a.value.is_infinite() && !b.value.is_infinite();
    let at_least = nearest.clamp(-f64::MAX, f64::MAX) * (1.0 - USUAL_ERROR - UNIT);
    if is_overflow { (at_least, f64::INFINITY) } else { (value.clamp(-f64::MAX, f64::MAX), UNKNOWN) }
}

fn reach(op: Pointwise, inputs: [Estimate; 2], value: f64, noise: &Noise) -> f64 {
    let distances = [0, 1].map(|place| {
        let Estimate { value, reach, .. } = inputs[place];
        if value.is_finite() { reach + noise.of_inputs[place] * value.abs() } else { reach }
    });
    let outcomes = Outcomes::of(op, [0, 1].map(|place| Samples::around(inputs[place].value, distances[place])));
    let Outcomes { low, high, .. } = outcomes;
    if !value.is_finite() {
        return if outcomes.are_all_nan() || low == value && high == value { 0.0 } else { f64::INFINITY };
    }
    let mut spread = if outcomes.are_all_nan() { 0.0 } else { (high - value).max(value - low).max(0.0) };
    let mut scale = value.abs();
    if let Pointwise::Function(function) = op {
        // The ends say nothing of the turning points and the poles between them.
        let along_slope = || 2.0 * (function.slope)(inputs[0].value, value).abs() * distances[0];
        spread = match function.shape {
            _ if distances[0] == 0.0 => 0.0,
            Shape::Wave => 2.0,
            Shape::Irregular if along_slope() > scale.max(1.0) => f64::INFINITY,
            Shape::Irregular => spread.max(along_slope()),
            _ => spread,
        };
        scale = (function.scale)(inputs[0].value, value).min(f64::MAX);
    }
    // As written it overflows for certain, and what follows from that is judged apart. A kernel that avoids the
    // overflow has no such value, so all that matters here is that it is large.
    if low > noise.limits.max || high < -noise.limits.max {
        spread = spread.min(value.abs() / 4.0);
    }
    spread + noise.library * scale + noise.absolute + noise.of_result(value)
}
