//! Sums, running sums and maxima along axes, and how far a sum in any usual order may stray.

use std::borrow::Cow;

use super::field::{Field, Lane};
use super::rules::{apply, two_sum};
use super::statistics::{Total, common_grid, count_alike, has_trend, largest_of, sum_of, total};
use super::{Estimate, UNIT};
use crate::exact::graph::{Along, Pointwise};
use crate::exact::program::{Noise, Summation};
use crate::number::two_to;
use crate::support::vectorised;

/// Whether sums of squares of numbers up to this size, and their products, stay well within f64.
pub fn is_moderate(size: f64) -> bool {
    size == 0.0 || (two_to(-200)..two_to(200)).contains(&size)
}

pub fn along(op: Along, axes: &[usize], input: &Field, noise: &Noise) -> Field {
    let order: Vec<usize> =
        (0..input.shape.len()).filter(|axis| !axes.contains(axis)).chain(axes.iter().copied()).collect();
    let lanes = if order.is_sorted() { Cow::Borrowed(input) } else { Cow::Owned(input.permuted(&order)) };
    let (outer, inner) = lanes.shape.split_at(order.len() - axes.len());
    let (count, length) = (outer.iter().product::<usize>(), inner.iter().product::<usize>());
    let mut shape = input.shape.clone();
    axes.iter().for_each(|&axis| shape[axis] = 1);
    let shape = if op.is_reduction() { &shape } else { &lanes.shape };
    let mut result = Field { left_range: input.left_range, ..Field::filled(shape, Estimate::default()) };
    for index in 0..count {
        let (lane, start) = (lanes.lane(index * length, length), index * length);
        match op {
            Along::Sum => result.set(index, rounded(sum(lane, noise, false), noise)),
            Along::Mean => {
                let inputs = [sum(lane, noise, true), Estimate::exact(length as f64), Estimate::default()];
                result.set(index, apply(Pointwise::Divide, inputs, noise));
            }
            Along::Max => result.set(index, maximum(lane)),
            Along::ShareOfMax => shares_of_max(lane, &mut |place, share| result.set(start + place, share)),
            Along::RunningSum => {
                running_sums(lane, &mut lane.iter(), noise, &mut |place, sum| result.set(start + place, sum))
            }
            Along::RunningSumFromEnd => {
                running_sums(lane, &mut lane.iter().rev(), noise, &mut |place, sum| {
                    result.set(start + length - 1 - place, sum)
                });
            }
        }
    }
    if op.is_reduction() || order.is_sorted() {
        return result;
    }
    let mut inverse: Vec<usize> = (0..order.len()).collect();
    inverse.sort_by_key(|&place| order[place]);
    result.permuted(&inverse)
}

/// With the rounding of the finished sum to the step's precision.
pub fn rounded(sum: Estimate, noise: &Noise) -> Estimate {
    if sum.value.is_finite() { Estimate { reach: sum.reach + noise.of_result(sum.value), ..sum } } else { sum }
}

/// One addition of a serial sum, for terms that are special or extreme. Its reach is that of the worst case.
pub fn add_carefully(sum: Estimate, term: Estimate, summation: Summation) -> Estimate {
    apply(Pointwise::Add, [sum, term, term], &Noise { relative: 2.0 * summation.unit, ..Noise::NONE })
}

/// What the allowance of a sum depends on.
#[derive(Default)]
struct Terms {
    /// Of those that are not zero.
    count: f64,
    /// How many may round the same way.
    alike: f64,
    /// Σ|t|
    size: f64,
    /// Σt²
    squares: f64,
    /// The largest partial sum.
    peak: f64,
    /// Σr, Σr² and Σr·sign(t), for the terms' reaches r.
    reaches: [f64; 3],
}

impl Terms {
    /// The size of the partial sums in any order that does not depend on the terms.
    fn partial_sums(&self) -> f64 {
        (self.squares + self.peak * self.peak).sqrt()
    }

    fn reach(&self, summation: Summation) -> f64 {
        let likely = summation.of_random_terms(self.count) * self.partial_sums()
            + Summation::SAME_WAY * summation.unit * self.alike * self.peak;
        let cut_factor = if summation.cuts { 4.0 } else { 1.0 };
        let worst = cut_factor * summation.unit * (self.count - 1.0).max(0.0) * self.size;
        // An error that is the same share of every term adds up like the terms themselves.
        let [linear, squares, signed] = self.reaches;
        let independent = Summation::QUADRATURE * squares.sqrt() + signed.abs();
        likely.min(worst) + if summation.has_shared_error { linear } else { linear.min(independent) }
    }
}

/// Whether the accumulator holds every partial sum exactly, as it does for small whole numbers.
#[inline(always)]
fn is_exact_in_any_order(terms: &[f64], size: f64, summation: Summation) -> bool {
    size * summation.unit <= common_grid(terms)
}

/// A kernel may scale the terms of a mean first, or update it as Welford does, so that no addition is exact.
fn sum(lane: Lane<'_>, noise: &Noise, is_mean: bool) -> Estimate {
    let summation = noise.summation;
    let ordinary = vectorised(
        #[inline(always)]
        || {
            let Lane { values, bounds, reaches } = lane;
            let (size, bound, linear) =
                (sum_of(values, f64::abs), sum_of(bounds, |bound| bound), sum_of(reaches, |reach| reach));
            if !is_moderate(size) || !(bound + linear * linear).is_finite() {
                return None;
            }
            let Total { value, lost, peak } = total(values);
            let count = if is_mean { values.len() as f64 } else { sum_of(values, |term| f64::from(term != 0.0)) };
            let mut terms =
                Terms { count, size, squares: sum_of(values, |term| term * term), peak, ..Terms::default() };
            terms.reaches = [linear, 0.0, linear];
            if linear > 0.0 && !summation.has_shared_error && value.abs() < size / 2.0 {
                let signed = values.iter().zip(reaches).map(|(&value, reach)| reach.copysign(value)).sum();
                terms.reaches = [linear, sum_of(reaches, |reach| reach * reach), signed];
            }
            if size > 0.0 && (is_mean || linear > 0.0 || !is_exact_in_any_order(values, size, summation)) {
                terms.alike = count_alike(values, 2.0 * summation.unit * peak);
            }
            if is_mean && has_trend(values, value / count) {
                // The steps of a running mean are then alike, though the terms are not.
                terms.alike = count;
            }
            let own = if lost == 0.0 { 0.0 } else { UNIT * (value.abs() + values.len() as f64 * lost) };
            let scaling = if is_mean { summation.unit * size } else { 0.0 };
            Some(Estimate { value, bound: bound + own, reach: terms.reach(summation) + scaling })
        },
    );
    match ordinary {
        Some(sum) if sum.value == 0.0 && lane.count() > 0 && lane.values.iter().all(|term| term.is_sign_negative()) => {
            Estimate { value: -0.0, ..sum }
        }
        Some(sum) => sum,
        None => lane.iter().fold(Estimate::exact(-0.0), |sum, term| add_carefully(sum, term, summation)),
    }
}

/// `ordered` gives the lane's terms from either end.
fn running_sums(
    lane: Lane<'_>,
    ordered: &mut dyn Iterator<Item = Estimate>,
    noise: &Noise,
    put: &mut dyn FnMut(usize, Estimate),
) {
    let summation = noise.summation;
    let finite: Vec<f64> = lane.values.iter().map(|&term| if term.is_finite() { term } else { 0.0 }).collect();
    let size = sum_of(&finite, f64::abs);
    let is_exact = lane.reaches.iter().all(|&reach| reach == 0.0) && is_exact_in_any_order(&finite, size, summation);
    let spacing = 2.0 * summation.unit * total(&finite).peak;
    let most_alike = if is_exact || !is_moderate(size) || spacing == 0.0 { 0.0 } else { count_alike(&finite, spacing) };

    let (mut terms, mut last) = (Terms::default(), Estimate::exact(-0.0));
    let (mut sum, mut correction, mut lost, mut bound, mut is_ordinary) = (-0.0, 0.0, 0.0, 0.0, is_moderate(size));
    for (place, term) in ordered.enumerate() {
        is_ordinary &= (term.value + term.bound + term.reach * term.reach).is_finite();
        last = if is_ordinary {
            let (next, error) = two_sum(sum, term.value);
            (sum, correction, lost, bound) = (next, correction + error, lost + error.abs(), bound + term.bound);
            let [linear, squares, signed] = terms.reaches;
            terms = Terms {
                count: terms.count + f64::from(term.value != 0.0),
                alike: most_alike.min(terms.count),
                size: terms.size + term.value.abs(),
                squares: terms.squares + term.value * term.value,
                peak: terms.peak.max(sum.abs()),
                reaches: [
                    linear + term.reach,
                    squares + term.reach * term.reach,
                    signed + term.reach.copysign(term.value),
                ],
            };
            let (value, own) = if lost == 0.0 {
                (sum, 0.0)
            } else {
                (sum + correction, UNIT * (sum.abs() + (place + 2) as f64 * lost))
            };
            Estimate { value, bound: bound + own, reach: terms.reach(summation) }
        } else {
            add_carefully(last, term, summation)
        };
        put(place, rounded(last, noise));
    }
}

fn maximum(lane: Lane<'_>) -> Estimate {
    let [value, nans, bound, reach] = vectorised(
        #[inline(always)]
        || {
            let nans = sum_of(lane.values, |value| f64::from(value.is_nan()));
            [
                largest_of(lane.values, |value| value),
                nans,
                sum_of(lane.bounds, |bound| bound),
                largest_of(lane.reaches, |reach| reach),
            ]
        },
    );
    if nans > 0.0 || value == 0.0 || !bound.is_finite() {
        let larger = |a, b| apply(Pointwise::Maximum, [a, b, b], &Noise::NONE);
        return lane.iter().fold(Estimate::exact(f64::NEG_INFINITY), larger);
    }
    // How far any element may rise above the largest. Most spans have none that is near enough to.
    const SPAN: usize = 64;
    let spread = |distances: &[f64], any: f64| {
        let mut rise = 0.0_f64;
        for (others, distances) in lane.values.chunks(SPAN).zip(distances.chunks(SPAN)).filter(|_| any > 0.0) {
            let is_near = others.iter().fold(false, |is_near, other| is_near | (value - other <= any));
            let rises = others.iter().zip(distances).map(|(other, distance)| (other - value) + distance);
            rise = if is_near { rises.fold(rise, f64::max) } else { rise };
        }
        rise
    };
    Estimate { value, bound: spread(lane.bounds, bound), reach: spread(lane.reaches, reach) }
}

/// Where several elements are within each other's distance of the top, any of them may have the whole share.
fn shares_of_max(lane: Lane<'_>, put: &mut dyn FnMut(usize, Estimate)) {
    let top = maximum(lane);
    let winners = lane.values.iter().filter(|&&value| value == top.value).count();
    let may_win = |value: f64, distance: f64| value == top.value || top.value - value <= distance;
    let is_open = |distances: &[f64], of_top: f64| {
        let rivals = lane.values.iter().zip(distances).filter(|&(&value, own)| may_win(value, own + of_top));
        of_top != 0.0 && rivals.count() > 1
    };
    let (is_unsure, is_within_noise) = (is_open(lane.bounds, top.bound), is_open(lane.reaches, top.reach));
    for (place, Estimate { value, bound, reach }) in lane.iter().enumerate() {
        let share = if top.value.is_nan() { f64::NAN } else { f64::from(value == top.value) / winners as f64 };
        let own = if winners.is_power_of_two() || winners == 0 { 0.0 } else { UNIT * share };
        let doubt = f64::from(is_unsure && may_win(value, bound + top.bound));
        let bound = if top.bound.is_finite() { own + doubt } else { f64::NAN };
        put(
            place,
            Estimate { value: share, bound, reach: f64::from(is_within_noise && may_win(value, reach + top.reach)) },
        );
    }
}
