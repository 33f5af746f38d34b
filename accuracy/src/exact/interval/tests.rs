//! The law of interval arithmetic: whatever point of the operands is taken, its result lies in the result.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

const PRECISION: u32 = 64;
/// Of the results at points, so that they are far narrower than what must hold them.
const FINE: u32 = 160;

type Unary = fn(&Interval) -> Interval;
type Binary = fn(&Interval, &Interval) -> Interval;

macro_rules! named {
    ($($name:ident)*) => { &[$((stringify!($name), Interval::$name)),*] };
}

const UNARY: &[(&str, Unary)] = named!(
    abs sign floor ceil trunc round reciprocal square exp exp2 exp10 expm1 log log2 log10 log1p sqrt rsqrt cbrt sin cos
    tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc gamma lgamma digamma trigamma j0 j1 y0 y1 sinc sigmoid
);
const BINARY: &[(&str, Binary)] = &[
    ("+", |a, b| a + b),
    ("-", |a, b| a - b),
    ("*", |a, b| a * b),
    ("/", |a, b| a / b),
    ("pow", Interval::pow),
    ("atan2", Interval::atan2),
    ("hypot", Interval::hypot),
    ("minimum", Interval::minimum),
    ("maximum", Interval::maximum),
    ("logaddexp", Interval::logaddexp),
    ("sum", |a, b| Interval::sum([a, b], a.precision)),
    ("dot", |a, b| Interval::dot([(a, b), (b, b)], a.precision)),
];

fn point(value: f64) -> Interval {
    Interval::from_f64(value, PRECISION)
}

fn decimal(text: &str) -> Interval {
    Interval::from_decimal(text, PRECISION).unwrap()
}

/// An operand, and some values that it may have.
struct Sample {
    interval: Interval,
    members: Vec<Interval>,
}

impl Sample {
    fn of_point(value: f64) -> Self {
        Self { interval: point(value), members: vec![Interval::from_f64(value, FINE)] }
    }

    fn of_range(low: f64, high: f64, open: [bool; 2]) -> Self {
        let end = |value: f64, side, is_open| {
            End::new(Float::with_val(PRECISION, value), side, is_open || value.is_infinite())
        };
        let (bottom, top) = (end(low, Round::Down, open[0]), end(high, Round::Up, open[1]));
        let (from, to) = (low.max(-1e6), high.min(1e6));
        let spread = [0.0, 1e-9, 0.3, 0.5, 0.8, 1.0 - 1e-9, 1.0].map(|share| from + share * (to - from));
        let notable = [-3.0, -2.0, -1.0, -0.504, -0.0, 0.0, 0.5, 1.0, 1.461_632, 2.0, 3.0, low, high];
        let is_member = |value: &f64| bottom.compare_with(*value).is_le() && top.compare_with(*value).is_ge();
        let members = spread.into_iter().chain(notable).filter(is_member).map(|value| Interval::from_f64(value, FINE));
        Self { members: members.collect(), interval: Interval::between(bottom, top) }
    }
}

/// Every point of `marks`, and every range between two of them, open and closed.
fn samples_between(marks: &[f64]) -> Vec<Sample> {
    let points = marks.iter().chain(&[-0.0, f64::NAN]).map(|&value| Sample::of_point(value));
    let pairs =
        marks.iter().flat_map(|&low| marks.iter().filter(move |&&high| low < high).map(move |&high| (low, high)));
    let ranges = pairs.flat_map(|(low, high)| [false, true].map(|is_open| Sample::of_range(low, high, [is_open; 2])));
    points.chain(ranges).chain([Sample::of_range(-0.0, 0.0, [false; 2])]).collect()
}

fn holds(outer: &Interval, inner: &Interval) -> bool {
    match (outer.ends(), inner.ends()) {
        _ if outer.is_undecided() => true,
        // A fine result that is a range may itself overhang, so it is enough that they meet.
        (Some(outer), Some(fine)) if inner.point().is_none() => {
            outer.0.compare(fine.1).is_le() && fine.0.compare(outer.1).is_le() && outer.0.value != f64::INFINITY
        }
        (Some(outer), Some(fine)) => outer.0.order(fine.0).is_le() && fine.1.order(outer.1).is_le(),
        _ => outer.is_nan() && inner.is_nan(),
    }
}

fn check_unary(samples: &[Sample]) {
    for (name, function) in UNARY {
        for Sample { interval, members } in samples {
            let outer = function(interval);
            for member in members {
                let inner = function(member);
                assert!(holds(&outer, &inner), "{name} {interval:?} = {outer:?}, but at {member:?} it is {inner:?}");
            }
        }
    }
}

#[test]
fn functions_hold_every_value_across_poles_edges_and_turns() {
    check_unary(&samples_between(&[f64::NEG_INFINITY, -2.5, -1.0, -0.75, 0.0, 0.5, 1.0, 1.75, 4.0, f64::INFINITY]));
}

#[test]
fn functions_hold_every_value_of_seeded_ranges() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut sample = |_| {
        let (low, width) = (random.random_range(-8.0..12.0), 4.0 / f64::from(1 << random.random_range(0..8)));
        Sample::of_range(low, low + width, [random.random(), random.random()])
    };
    check_unary(&(0..60).map(&mut sample).collect::<Vec<_>>());
}

#[test]
fn operations_and_comparisons_hold_every_pair_of_values() {
    let mut samples = samples_between(&[f64::NEG_INFINITY, -2.0, 0.0, 0.5, 1.0, 3.0, f64::INFINITY]);
    samples.extend([Sample::of_point(-3.0), Sample::of_point(-0.5), Sample::of_range(-1.75, -1.25, [false; 2])]);
    for sample in &mut samples {
        sample.members.retain(|member| {
            member.point().is_some_and(|value| (value.to_f64() * 4.0).fract() == 0.0 || !value.is_finite())
        });
    }
    for (a, b) in samples.iter().flat_map(|a| samples.iter().map(move |b| (a, b))) {
        let members = || a.members.iter().flat_map(|x| b.members.iter().map(move |y| (x, y)));
        let (a, b) = (&a.interval, &b.interval);
        for (name, operation) in BINARY {
            let outer = operation(a, b);
            for (x, y) in members() {
                let inner = operation(x, y);
                assert!(holds(&outer, &inner), "{a:?} {name} {b:?} = {outer:?}, but at {x:?}, {y:?} it is {inner:?}");
            }
        }
        for (x, y) in members() {
            let (x, y) = (x.point().unwrap(), y.point().unwrap());
            for (claim, truth) in [(a.is_less(b), x < y), (a.is_at_most(b), x <= y), (a.is_equal(b), x == y)] {
                assert!(claim.is_none_or(|claim| claim == truth), "{a:?} and {b:?} at {x} and {y}");
            }
        }
    }
}

#[test]
fn narrow_operands_give_narrow_results() {
    let operands = ["-7.3", "-2.6", "-0.3", "1e-40", "0.3", "1.1", "1.7", "5.3", "40.1"].map(decimal);
    for x in &operands {
        for (name, function) in UNARY {
            let result = function(x);
            assert!(result.is_accurate_to(48), "{name} {x:?} = {result:?}");
        }
        for (y, (name, operation)) in operands.iter().flat_map(|y| BINARY.iter().map(move |entry| (y, entry))) {
            let (result, cancels) = (operation(x, y), x.abs().is_equal(&y.abs()).is_none());
            assert!(cancels || result.is_accurate_to(48), "{x:?} {name} {y:?} = {result:?}");
        }
    }
}

#[test]
fn points_follow_ieee_754() {
    let values = [f64::NEG_INFINITY, -3.0, -0.5, -0.0, 0.0, 0.5, 1.0, 4.0, f64::INFINITY, f64::NAN];
    let plain: [fn(f64, f64) -> f64; 7] =
        [|a, b| a + b, |a, b| a - b, |a, b| a * b, |a, b| a / b, libm::pow, libm::atan2, libm::hypot];
    for ((name, operation), plain) in BINARY.iter().zip(plain) {
        for (a, b) in values.iter().flat_map(|&a| values.map(|b| (a, b))) {
            let (result, expected) = (operation(&point(a), &point(b)), plain(a, b));
            let got = result.bounds().map_or(f64::NAN, |(low, _)| low.to_f64());
            if expected.is_normal() {
                assert!((got / expected - 1.0).abs() < 1e-15, "{a} {name} {b} = {result:?}");
            } else {
                assert_eq!(format!("{:?}", result.point().map(Float::to_f64)), format!("Some({expected:?})"));
            }
        }
    }
    assert_eq!(*point(-0.0).rsqrt().point().unwrap(), f64::NEG_INFINITY);
    assert_eq!(point(2.5).round().compare_with(2.0), Some(Ordering::Equal));
}

#[test]
fn values_beyond_the_range_of_mpfr_keep_their_sign_and_stay_finite() {
    let (huge, tiny) = (point(1e30).exp(), point(-1e30).exp());
    assert!(huge.is_finite() && (&huge * point(0.0)).is_zero() && !huge.is_accurate_to(1));
    for positive in [&tiny, &huge.reciprocal(), &point(1e5).erfc(), &point(-1e30).sigmoid(), &tiny.sin(), &tiny.j1()] {
        assert_eq!(positive.compare_with(0.0), Some(Ordering::Greater), "{positive:?}");
        assert_eq!(positive.compare_with(5e-324), Some(Ordering::Less), "{positive:?}");
    }
    assert!((-&tiny).bounds().unwrap().1.is_sign_negative() && (-&tiny).sqrt().is_nan());
    assert!(tiny.log().is_finite() && (&tiny * point(f64::INFINITY)).is_infinite());
    assert!(point(1e30).tanh().floor().is_zero());
    assert!(point(1e30).logaddexp(&point(-1e30)).is_accurate_to(60));
}

#[test]
fn every_function_ends_on_the_largest_and_smallest_arguments() {
    for power in [point(1e9), point(-1e9), point(1e30), point(-1e30), point(20_000.0), point(1023.0), point(30.5)] {
        for x in [power.exp2(), -power.exp2(), power.exp2() * decimal("0.7")] {
            for (name, function) in UNARY {
                let result = function(&x);
                assert!(result.bounds().is_none_or(|(low, high)| low <= high), "{name} {x:?} = {result:?}");
            }
        }
    }
}

#[test]
fn a_pole_or_an_edge_within_reach_is_undecided() {
    let nearly_zero = decimal("0.1") * point(10.0) - point(1.0);
    let half_pi = Interval::pi(PRECISION) / point(2.0);
    let results = [
        nearly_zero.reciprocal(),
        nearly_zero.sqrt(),
        nearly_zero.log(),
        half_pi.tan(),
        (&nearly_zero - point(3.0)).gamma(),
        point(-2.0).pow(&(&nearly_zero + point(3.0))),
        point(1.0).hull(&point(f64::INFINITY)),
    ];
    assert!(results.iter().all(Interval::is_undecided), "{results:?}");
    assert_eq!(nearly_zero.is_less(&point(0.0)), None);
    assert!(half_pi.sin().is_accurate_to(60) && decimal("-0.1").pow(&point(3.0)).is_accurate_to(60));
}

#[test]
fn trigamma_has_its_known_values() {
    let pi_squared = Interval::pi(200).square();
    for (x, divisor, added) in [(1.0, 6.0, 0.0), (0.5, 2.0, 0.0), (2.0, 6.0, -1.0), (-0.5, 2.0, 4.0)] {
        let value = Interval::from_f64(x, 200).trigamma();
        assert!(value.is_accurate_to(190) && value.is_equal(&(&pi_squared / point(divisor) + point(added))).is_none());
    }
}

#[test]
fn long_sums_of_points_stay_exact() {
    let terms: Vec<Interval> = (1..=5000).map(|term| point(f64::from(term))).collect();
    assert_eq!(*Interval::sum(&terms, PRECISION).point().unwrap(), 5000.0 * 5001.0 / 2.0);
    assert_eq!(*Interval::dot(terms.iter().zip(&terms), PRECISION).point().unwrap(), 5000.0 * 5001.0 * 10001.0 / 6.0);
    let cancelled = Interval::sum(&[point(1e20), point(1.0), point(-1e20), point(-1.0)], PRECISION);
    assert!(cancelled.point().is_some_and(|zero| zero.is_zero() && zero.is_sign_positive()));
    assert!(Interval::sum(&vec![decimal("0.1"); 5000], PRECISION).is_accurate_to(61));
}
