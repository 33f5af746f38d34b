use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::{decided, floats, parse, value_at};
use crate::exact::function::Function;
use crate::exact::{Formula, Parameters, PointFormula};
use crate::number::{DType, Format, Target, two_to};
use crate::support::generator;

const INF: f64 = f64::INFINITY;
const RUMP: &str = "333.75*b**6 + a**2*(11*a**2*b**2 - b**6 - 121*b**4 - 2) + 5.5*b**8 + a/(2*b)";

#[test]
fn values_are_right_however_much_they_cancel() {
    for (text, operands, expected) in [
        (RUMP, &[33096.0, 77617.0][..], -54767.0 / 66192.0),
        ("sqrt(x + 1) - sqrt(x)", &[two_to(100)], two_to(-51)),
        ("(x + 1) - 1", &[1e-300], 1e-300),
        ("(1 - cos(x)) / x**2", &[1e-200], 0.5),
        // Φ(−10) and Φ(−30), from tables of the normal distribution.
        ("0.5 + 0.5 * erf(x / sqrt(2))", &[-10.0], 7.619_853_024_160_525e-24),
        ("gelu(x) / x", &[-30.0], 4.906_713_927_148_187e-198),
        ("log(1 + exp(x))", &[1e300], 1e300),
    ] {
        assert_eq!(value_at(&parse(text), operands), expected, "{text}");
    }
}

#[test]
fn special_values_are_those_of_ieee_754() {
    for (text, x, expected) in [
        ("x - x", 0.3, 0.0),
        ("x - x", INF, f64::NAN),
        ("1 / (x - x)", 2.0, INF),
        ("-0 * x", 2.0, -0.0),
        ("exp(x) - 1", -0.0, 0.0),
        ("sqrt(x - 1)", 0.5, f64::NAN),
        ("where(x > 0, log(x), -inf)", -1.0, -INF),
        ("x * sigmoid(1.702 * x)", -1e30, -0.0),
        ("0.5 * x * (1 + erf(x / sqrt(2)))", -1e30, -0.0),
        ("maximum(x, 1)", f64::NAN, f64::NAN),
        ("exp(x) * 0", 1e30, 0.0),
    ] {
        let value = value_at(&parse(text), &[x]);
        assert!(
            value.to_bits() == expected.to_bits() || value.is_nan() && expected.is_nan(),
            "{text} at {x} is {value}"
        );
    }
}

#[test]
fn ties_and_near_ties_are_decided() {
    let rounded = |text: &str, x: f64| {
        let (exact, format) = (decided(&parse(text), &[x], DType::BF16), Format::of(DType::BF16));
        exact.is_known.then(|| format.value(Target::of_exact(&exact, format).rounded))
    };
    // bf16 has 256, 258 and 260.
    assert_eq!([2570.0, 2590.0].map(|x| rounded("0.1 * x", x)), [Some(256.0), Some(260.0)]);
    assert_eq!([257.0, 259.0].map(|x| rounded("x / 3 * 3", x)), [Some(256.0), Some(260.0)]);
    assert_eq!(rounded("x * tanh(1e30 * x)", 259.0), Some(258.0));
    assert_eq!(rounded("floor(0.1 * x) + (x / 10 == 3)", 30.0), Some(4.0));
    assert_eq!(rounded("sin(x)**2 + cos(x)**2 - 1", 1.0), Some(0.0));
    // These are a tie and a pole, which no interval can show.
    assert_eq!([rounded("exp(log(x))", 257.0), rounded("1 / (sqrt(x)**2 - x)", 2.0)], [None, None]);

    let exact = PointFormula::new(&parse("0.1 * x")).unwrap().exact(&floats(&[2570.0]), 120);
    assert!(exact.is_exact && exact.value == 257);
}

fn random_formula(random: &mut ChaCha8Rng, depth: u32) -> String {
    let inner = |random: &mut ChaCha8Rng| random_formula(random, depth - 1);
    let pick = |random: &mut ChaCha8Rng, choices: &[&'static str]| choices[random.random_range(0..choices.len())];
    match if depth == 0 { 0 } else { random.random_range(0..12) } {
        0 => pick(random, &["x", "x", "y", "y", "1", "0.1", "3"]).into(),
        1..=5 => format!(
            "({} {} {})",
            inner(random),
            pick(random, &["+", "-", "*", "/", "+", "*", "**", "<", "=="]),
            inner(random)
        ),
        6 => {
            format!("{}({}, {})", pick(random, &["maximum", "minimum", "hypot", "atan2"]), inner(random), inner(random))
        }
        7 => format!("where({} < y, {}, {})", inner(random), inner(random), inner(random)),
        8 => format!("exp({})", inner(random)),
        _ => {
            // MPFR is slow to reduce the huge arguments that these would be given inside a formula.
            let names: Vec<&str> = Function::all().map(|function| function.name).collect();
            let name = pick(random, &names);
            let is_slow =
                ["sin", "cos", "tan", "j", "y"].iter().any(|start| name.starts_with(start)) || name.ends_with("gamma");
            format!("{name}({})", if is_slow { pick(random, &["x", "0.1 * y", "x - y"]).into() } else { inner(random) })
        }
    }
}

/// Whether the screen settled it, which it must then have done rightly.
fn screen_agrees(formula: &Formula, point: &PointFormula, operands: &[f64]) -> bool {
    const UNSURE: f64 = 0.123_456_789;
    let mut screened = [0.0];
    point.screen(&operands.chunks(1).collect::<Vec<_>>(), &mut screened, UNSURE);
    let [screened] = screened;
    if screened == UNSURE {
        return false;
    }
    let exact = point.exact(&floats(operands), 64);
    let value = exact.value.to_f64();
    let agrees = match value.abs() {
        _ if !exact.is_known => true,
        _ if !exact.value.is_finite() => screened == value || screened.is_nan() && value.is_nan(),
        1e151.. => screened.is_finite() && screened * value.signum() > 1e149,
        ..1e-151 => screened.abs() < 1e-149,
        size => (screened - value).abs() <= PointFormula::SCREEN_ERROR * size,
    };
    assert!(agrees, "{formula} at {operands:?} is {value:e}, not {screened:e}");
    true
}

fn random_operand(random: &mut ChaCha8Rng) -> f64 {
    const EDGES: &[f64] = &[0.0, 1.0, 2.0, 0.5, 3.0, 10.0, 1e-40, 1e-9, 90.0, 720.0, 800.0, 1e30, INF, f64::NAN];
    let size = if random.random() {
        EDGES[random.random_range(0..EDGES.len())]
    } else {
        random.random_range(-6.0..4.0_f64).exp2()
    };
    f64::from(if random.random() { size } else { -size } as f32)
}

#[test]
fn the_screen_keeps_its_promise_on_random_formulas() {
    let (mut random, mut settled, mut tried) = (generator(2, 0), 0, 0);
    for _ in 0..std::env::var("N").map_or(1500, |n| n.parse().unwrap()) {
        let Ok(formula) = Formula::parse(&random_formula(&mut random, 3), &Parameters::default()) else { continue };
        let point = PointFormula::new(&formula).unwrap();
        for _ in 0..12 {
            let operands: Vec<f64> = formula.operands().iter().map(|_| random_operand(&mut random)).collect();
            settled += u32::from(screen_agrees(&formula, &point, &operands));
            tried += 1;
        }
    }
    assert!(settled > tried / 10 * 9, "{settled} of {tried}");
}

#[test]
fn the_screen_settles_the_tails_of_activations() {
    for text in [
        "x * sigmoid(1.702 * x)",
        "x / (1 + exp(-x))",
        "0.5 * x * (1 + erf(x / sqrt(2)))",
        "0.5 * x * (1 + tanh(0.7978845608 * (x + 0.044715 * x**3)))",
        "x * tanh(log(1 + exp(x)))",
        "where(x > 0, x, exp(x) - 1)",
    ] {
        for formula in [parse(text), parse(text).gradient("x").unwrap()] {
            let point = PointFormula::new(&formula).unwrap();
            let inputs = (-140..128).flat_map(|exponent| [1.25, -1.25].map(|x| x * two_to(exponent)));
            let unsure: Vec<f64> = inputs
                .filter(|&x| !screen_agrees(&formula, &point, &[1.0, x][2 - formula.operands().len()..]))
                .collect();
            println!("{formula} {} {:?}", unsure.len(), &unsure[..unsure.len().min(4)]);
        }
    }
}

#[test]
fn every_derivative_is_the_limit_of_its_difference_quotient() {
    let of_one = Formula::names().filter(|name| {
        Formula::named(name, &Parameters::default())
            .is_ok_and(|formula| formula.operands().len() == 1 && formula.is_elementwise())
    });
    let of_two = ["pow", "atan2", "hypot", "div", "maximum", "minimum", "xlogy", "xlog1py", "logaddexp"];
    let calls = of_one.filter(|name| !["trigamma", "detach"].contains(name)).map(|name| format!("{name}(#)"));
    for call in calls.chain(of_two.iter().flat_map(|name| [format!("{name}(#, 1.25)"), format!("{name}(1.25, #)")])) {
        let gradient = parse(&call.replace('#', "x")).gradient("x").unwrap();
        let quotient =
            parse(&format!("({} - {}) / 2e-15", call.replace('#', "x + 1e-15"), call.replace('#', "x - 1e-15")));
        let mut compared = 0;
        for x in [-3.7, -0.6, 0.3, 1.7, 4.2] {
            let (derived, expected) = (value_at(&gradient, &[2.0, x]) / 2.0, value_at(&quotient, &[x]));
            assert!(
                expected.is_nan() || (derived - expected).abs() <= 1e-15 * expected.abs(),
                "{call} at {x}: {derived}"
            );
            compared += u32::from(!expected.is_nan());
        }
        assert!(compared > 0, "{call}");
    }
}

#[test]
fn gradients_at_ties_and_masks_are_pytorchs() {
    for (text, x, expected) in [
        ("relu(x)", 0.0, 0.0),
        ("abs(x)", 0.0, 0.0),
        ("maximum(x, 1)", 1.0, 0.5),
        ("clamp(x, -1, 1)", 1.0, 1.0),
        ("softplus(x)", 0.0, 0.5),
        ("x**0", 0.0, 0.0),
        ("sigmoid(x)", -INF, 0.0),
        ("x * detach(x) + floor(x)", 3.0, 3.0),
        // Here autograd gives 0·NaN.
        ("where(x > 0, sqrt(x), 2 * x)", -1.0, 2.0),
    ] {
        assert_eq!(value_at(&parse(text).gradient("x").unwrap(), &[1.0, x]), expected, "{text}");
    }
}
