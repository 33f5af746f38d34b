use super::{Expected, Footnote, PointAllowance, Standing, Verdict};
use crate::exact::{Formula, Parameters, PointFormula, Precision};
use crate::number::{DType, Overflow};

const BEYOND: Standing = Standing::Beyond;
const AS_WRITTEN: Standing = Standing::Footnote(Footnote::AsWritten);
const FLUSHED: Standing = Standing::Footnote(Footnote::FlushedSubnormal);

struct Check {
    exact: PointFormula,
    allowance: PointAllowance,
}

impl Check {
    fn new(text: &str, operand: DType, result: DType, steps: Option<Precision>) -> Self {
        let none = Parameters::default();
        let formula =
            if Formula::is_name(text) { Formula::named(text, &none) } else { Formula::parse(text, &none) }.unwrap();
        let operands = vec![operand; formula.operands().len()];
        let allowance = PointAllowance::new(&formula, &operands, result, Overflow::Saturate, steps).unwrap();
        Self { exact: PointFormula::new(&formula).unwrap(), allowance }
    }

    fn expected(&self, operands: &[f64]) -> Expected {
        let floats: Vec<rug::Float> = operands.iter().map(|&operand| rug::Float::with_val(53, operand)).collect();
        self.allowance
            .expected(operands, Expected::of_enclosed(&self.exact.decide(&floats, self.allowance.gauge.format)))
    }

    fn verdict(&self, operands: &[f64], got: f64) -> Verdict {
        self.allowance.judge(operands, &self.expected(operands), got)
    }

    /// How many of a spread of bf16 inputs are beyond rounding, and how many bits the steps seem to have.
    fn sweep(&self, kernel: impl Fn(f32) -> f32) -> (usize, Option<u32>) {
        let inputs = (0..=u16::MAX).step_by(13).map(|bits| f32::from_bits(u32::from(bits) << 16));
        let verdicts: Vec<Verdict> = inputs.map(|x| self.verdict(&[x.into()], kernel(x).into())).collect();
        let beyond = verdicts.iter().filter(|verdict| verdict.standing == BEYOND).count();
        (
            beyond,
            self.allowance
                .gauge
                .step_bits(verdicts.iter().fold(0.0, |most, verdict| verdict.strain.max(most)), beyond > 0),
        )
    }
}

fn bf16(value: f32) -> f32 {
    half::bf16::from_f32(value).to_f32()
}

fn gelu(x: f32) -> f32 {
    0.5 * x * (1.0 + libm::erff(x * std::f32::consts::FRAC_1_SQRT_2))
}

#[test]
fn a_sound_gelu_is_told_from_a_truncating_one_and_from_the_other_variant() {
    let check = Check::new("gelu", DType::BF16, DType::BF16, None);
    assert_eq!(check.sweep(|x| bf16(gelu(x))), (0, Some(24)));
    assert!(check.sweep(|x| f32::from_bits(gelu(x).to_bits() & 0xffff_0000)).0 > 20);
    assert!(check.sweep(|x| bf16(0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044715 * x * x * x)).tanh()))).0 > 5);
}

#[test]
fn a_narrow_step_is_beyond_rounding_unless_the_steps_or_a_mark_allow_it() {
    let in_steps = |x: f32| bf16(x * bf16(1.0 / (1.0 + (-x).exp())));
    let (beyond, bits) = Check::new("silu", DType::BF16, DType::BF16, None).sweep(in_steps);
    assert!(beyond > 20 && matches!(bits, Some(7..=9)), "{beyond} {bits:?}");
    assert_eq!(
        Check::new("silu", DType::BF16, DType::BF16, Precision::of(DType::BF16).ok()).sweep(in_steps),
        (0, Some(8))
    );
    assert_eq!(Check::new("x * bf16(sigmoid(x))", DType::BF16, DType::BF16, None).sweep(in_steps).0, 0);
}

#[test]
fn base_two_is_a_shortcut_inside_a_formula_but_not_for_exp_itself() {
    let exp = |x: f32| (x * std::f32::consts::LOG2_E).exp2();
    assert_eq!(Check::new("sigmoid", DType::BF16, DType::F32, None).sweep(|x| 1.0 / (1.0 + exp(-x))).0, 0);
    assert!(Check::new("exp", DType::BF16, DType::F32, None).sweep(exp).0 > 0);
    assert_eq!(
        Check::new("exp", DType::BF16, DType::F32, None)
            .sweep(|x| if x.abs() < 80.0 { x.exp().next_up().next_up() } else { x.exp() })
            .0,
        0
    );
}

#[test]
fn the_ends_of_the_range_are_footnotes_only_where_the_formula_explains_them() {
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    let cases: &[(&str, DType, &[f64], f64, Standing)] = &[
        ("silu", DType::F32, &[-90.0], -0.0, AS_WRITTEN),
        ("silu", DType::F32, &[-70.0], -0.0, BEYOND),
        ("silu", DType::F32, &[-inf], nan, AS_WRITTEN),
        ("silu", DType::F32, &[-1e30], 1.0, BEYOND),
        ("sigmoid_backward", DType::F32, &[1.0, -90.0], nan, BEYOND),
        ("exp(x) / (1 + exp(x))", DType::F32, &[100.0], nan, AS_WRITTEN),
        ("sigmoid", DType::F32, &[100.0], nan, BEYOND),
        ("gelu", DType::F32, &[2e38], inf, AS_WRITTEN),
        ("gelu", DType::F32, &[1e38], inf, BEYOND),
        ("softplus", DType::F32, &[100.0], inf, BEYOND),
        ("sqrt(x*x + y*y)", DType::F64, &[3e200, 4e200], inf, AS_WRITTEN),
        ("sqrt(x*x + y*y)", DType::F64, &[3e200, 4e200], 5e200_f64.next_up(), Standing::Within),
        ("exp", DType::F32, &[-90.0], 0.0, FLUSHED),
        ("exp", DType::F16, &[-12.0], 0.0, BEYOND),
        ("exp", DType::F64, &[-720.0], 0.0, BEYOND),
        ("log", DType::F32, &[1e-40_f32.into()], -inf, FLUSHED),
        ("log", DType::F32, &[1e-40_f32.into()], -88.0, BEYOND),
        ("relu", DType::F32, &[-1.0], -0.0, Standing::Footnote(Footnote::SignOfZero)),
        ("x * exp(-x)", DType::F32, &[inf], 0.0, Standing::Footnote(Footnote::Indeterminate)),
        ("sin", DType::F32, &[inf], 0.0, BEYOND),
        ("sqrt(x) + 1", DType::F32, &[-1.0], 0.0, BEYOND),
        ("x * y", DType::F16, &[255.9, 256.0], inf, BEYOND),
        ("x * y", DType::F16, &[256.0, 256.0], 65504.0, BEYOND),
        ("x * y", DType::F16, &[255.9375 - 1e-6, 256.0], inf, Standing::Within),
        ("x * y", DType::F8E4M3Fn, &[100.0, 100.0], 448.0, Standing::Within),
        ("x * y", DType::F8E4M3Fn, &[100.0, 100.0], nan, BEYOND),
    ];
    for &(text, result, operands, got, standing) in cases {
        let check = Check::new(text, if result == DType::F64 { result } else { DType::F32 }, result, None);
        assert_eq!(check.verdict(operands, got).standing, standing, "{text} at {operands:?} giving {got}");
    }
}

#[test]
fn within_the_noise_either_branch_is_right() {
    let near_third = f64::from(1.0_f32 / 3.0);
    for (text, branches) in [("where(3 * x > 1, 5, 7)", [5.0, 7.0]), ("floor(2 / 3 / x)", [1.0, 2.0])] {
        let check = Check::new(text, DType::F32, DType::F32, None);
        assert_eq!(branches.map(|got| check.verdict(&[near_third], got).standing), [Standing::Within; 2]);
        assert_eq!(branches.map(|got| check.verdict(&[0.34], got).standing), [Standing::Within, BEYOND]);
    }
    // An operand has no noise.
    assert_eq!(Check::new("where(x > 1, 5, 7)", DType::F32, DType::F32, None).verdict(&[1.0], 5.0).standing, BEYOND);
}

#[test]
fn the_last_rounding_is_budgeted_once() {
    let (cast, sum) =
        (Check::new("cast", DType::F32, DType::BF16, None), Check::new("x + y", DType::F32, DType::F32, None));
    // Below 256 the spacing of bf16 is 1, and above it is 2.
    assert_eq!(
        [255.4, 255.5, 257.0, 257.1].map(|x| cast.verdict(&[x], 256.0).standing == BEYOND),
        [true, false, false, true]
    );
    assert_eq!(sum.verdict(&[1.0, 1e-7], 1.0).standing, BEYOND);
}

#[test]
fn an_allowance_that_takes_in_zero_says_so() {
    let check = Check::new("sqrt(x + 1) - sqrt(x)", DType::F64, DType::F64, None);
    let rejects_zero = |x: f64| check.allowance.gauge.rejects_zero(&check.expected(&[x]));
    assert!(rejects_zero(1e6) && !rejects_zero(1e30));
    assert_eq!([0.0, 5e-16].map(|got| check.verdict(&[1e30], got).standing), [Standing::Within; 2]);
}
