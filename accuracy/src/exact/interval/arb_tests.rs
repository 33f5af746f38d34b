//! Exact values against those of Arb (Johansson, 2017), through python-flint.

use std::io::Write;
use std::process::{Command, Stdio};

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rug::Float;

use crate::exact::{Formula, Parameters, PointFormula};

const BITS: u32 = 160;
/// A value that is cut to `BITS` may be 16 of its last places short.
const AGREED_BITS: u32 = BITS - 6;
const RANDOM_FORMULAS: usize = 1000;

const OF_ONE: &str = "abs exp exp2 exp10 expm1 log log2 log10 log1p sqrt rsqrt cbrt sin cos tan asin acos atan sinh cosh tanh \
    asinh acosh atanh erf erfc gamma lgamma digamma trigamma j0 j1 y0 y1 sinc sigmoid gelu floor ceil";
const OF_TWO: &[&str] = &["hypot", "atan2", "logaddexp", "maximum", "minimum"];
const CONSTANTS: &[&str] = &["0.1", "3", "1e-30", "2.5", "pi", "e"];

const HARD: &[(&str, f64, f64)] = &[
    // Rump's polynomial, of which f64 gets no digit.
    ("333.75*y**6 + x**2*(11*x**2*y**2 - y**6 - 121*y**4 - 2) + 5.5*y**8 + x/(2*y)", 77617.0, 33096.0),
    ("sqrt(x + 1) - sqrt(x)", 1e30, 0.0),
    ("sqrt(x + 1) - sqrt(x)", 1e300, 0.0),
    ("0.5 * x * (1 + erf(x / sqrt(2)))", -30.0, 0.0),
    ("gelu(x)", -37.5, 0.0),
    ("(1 - cos(x)) / x**2", 1e-100, 0.0),
    ("exp(x) - 1 - x", 1e-60, 0.0),
    ("exp(pi * sqrt(x)) - 262537412640768744", 163.0, 0.0),
    // The f64 that lies nearest to a multiple of π/2.
    ("tan(x)", 5.319_372_648_326_541e255, 0.0),
    ("sin(0.1 * x)", 1e300, 0.0),
    ("cos(pi * x + 1e-40) + 1", 1.0, 0.0),
    ("gamma(x + 1e-50)", -3.0, 0.0),
    ("trigamma(x + 1e-50)", -3.0, 0.0),
    ("lgamma(1 + 0.1 * x)", 1e-70, 0.0),
    // Near the least value of Γ, and near zeros of the Bessel functions.
    ("digamma(x)", 1.461_632_144_968_362_3, 0.0),
    ("gamma(x * 0.1)", 14.616_321_449_683_623, 0.0),
    ("j0(x * 0.1)", 24.048_255_576_957_73, 0.0),
    ("y1(x * 0.1)", 21.971_413_260_310_17, 0.0),
    ("j1(x * 0.1)", 1e20, 0.0),
    ("1 - sinc(x * 0.1)", 1e-40, 0.0),
    ("(x * 0.1)**y", -7.0, 51.0),
    ("atan2(x * 0.1, y) - pi", 1e-80, -1.0),
];

fn random_formula(depth: u32, random: &mut ChaCha8Rng) -> String {
    if depth == 0 {
        return (*[&["x", "y"][..], &["x"], CONSTANTS].choose(random).unwrap().choose(random).unwrap()).into();
    }
    let (a, b) = (random_formula(depth - 1, random), random_formula(random.random_range(0..depth), random));
    let function = *OF_ONE.split_whitespace().collect::<Vec<_>>().choose(random).unwrap();
    match random.random_range(0..10) {
        0..5 => format!("{function}({a})"),
        5..8 => format!("({a} {} {b})", ["+", "-", "*", "/", "**"].choose(random).unwrap()),
        8 => format!("{}({a}, {b})", OF_TWO.choose(random).unwrap()),
        // A difference quotient, which cancels a hundred bits.
        _ => format!("(({function}({a} + 1e-30) - {function}({a})) * 1e30)"),
    }
}

fn values_by_arb(cases: &[(String, f64, f64)]) -> Vec<Option<Float>> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/check/arb.py");
    let mut python = Command::new("python").arg(script).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let lines: Vec<String> = cases.iter().map(|(text, x, y)| format!("{text}\t{x:e}\t{y:e}")).collect();
    python.stdin.take().unwrap().write_all(lines.join("\n").as_bytes()).unwrap();
    let output = String::from_utf8(python.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(output.lines().count(), cases.len());
    output
        .lines()
        .map(|line| (line != "unknown").then(|| Float::with_val(2 * BITS, Float::parse(line).unwrap())))
        .collect()
}

#[test]
#[ignore = "needs python-flint: scripts/with-peers"]
fn exact_values_agree_with_arb() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut cases: Vec<(String, f64, f64)> = HARD.iter().map(|&(text, x, y)| (text.into(), x, y)).collect();
    while cases.len() < HARD.len() + RANDOM_FORMULAS {
        let text = random_formula(random.random_range(1..5), &mut random);
        let [x, y] =
            [(); 2].map(|()| random.random_range(-0.5..1.0) * [1e-9, 1.0, 1.0, 8.0, 1e4].choose(&mut random).unwrap());
        cases.extend(Formula::parse(&text, &Parameters::default()).is_ok().then_some((text, x, y)));
    }
    let values = values_by_arb(&cases);
    assert!(values[..HARD.len()].iter().all(Option::is_some));
    assert!(values.iter().flatten().count() > RANDOM_FORMULAS / 2);

    for ((text, x, y), by_arb) in cases.iter().zip(values).filter_map(|(case, value)| Some((case, value?))) {
        let formula = Formula::parse(text, &Parameters::default()).unwrap();
        let operand = |name: &String| Float::with_val(53, if name == "x" { x } else { y });
        let ours = PointFormula::new(&formula)
            .unwrap()
            .exact(&formula.operands().iter().map(operand).collect::<Vec<_>>(), BITS);
        let agrees = (by_arb.clone() - &ours.value).abs() << AGREED_BITS <= *by_arb.as_abs();
        assert!(ours.is_known && agrees, "{text} at {x:e}, {y:e} is {by_arb}, not {ours:?}");
    }
}
