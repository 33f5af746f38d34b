//! The gate sees each region of the inputs, whatever the errors elsewhere.

use ulplab_accuracy::reference::References;
use ulplab_accuracy::{Audit, Closure, Plan, gate};
use ulplab_kernels::{Context, DType, Tensor};
use ulplab_reports::{Environment, Record, Results};

fn exp(x: f32) -> f32 {
    f64::from(x).exp() as f32
}

fn moved(value: f32, steps: u32) -> f32 {
    f32::from_bits(value.to_bits() + steps)
}

/// Of an exp that is so many steps too high.
fn audit(steps: fn(f32) -> u32) -> Record {
    let subject = Closure::of_scalars("mine", move |x: f32| moved(exp(x), steps(x)));
    Audit::new("exp").unwrap().plan(Plan::Random(30_000)).ranges(&["-80..80"]).run(&subject, DType::F32).unwrap()
}

/// The status and the text, with the old record as a baseline keeps it.
fn judged(old: &Record, new: &Record) -> (String, String) {
    let [old, new] =
        [old, new].map(|record| Results { results: vec![record.clone()], ..Results::new(Environment::default()) });
    let verdict =
        gate::compare(&serde_json::from_str(&old.to_baseline()).unwrap(), &new, &References::default()).unwrap();
    (format!("{:?}", verdict.rows[0].status), verdict.to_text())
}

#[test]
fn a_large_error_hides_no_other() {
    let old = audit(|x| if x < -64.0 { 1_000_000 } else { u32::from(x > 1.0) });
    assert_eq!(judged(&old, &old).0, "Unchanged");
    // Fewer results are misrounded, and the largest error is the same.
    let new = audit(|x| if x < -64.0 { 1_000_000 } else { 50 * u32::from((8.0..9.0).contains(&x)) });
    let (status, text) = judged(&old, &new);
    assert!(status == "Worse" && text.contains("in the region 8..10") && text.contains("exp(8."), "{text}");
    assert!(!text.contains("exp(-"), "{text}");
    // With nothing gained, even one step is a loss.
    let new = audit(|x| if x < -64.0 { 1_000_000 } else { u32::from(x > 1.5 || (0.5..0.51).contains(&x)) });
    assert!(new.misrounded < old.misrounded && judged(&old, &new).0 == "Worse");
}

#[test]
fn a_real_gain_pays_for_a_rounding_elsewhere_and_for_no_more() {
    let old = audit(|x| if x < -64.0 { 1_000_000 } else { 1 });
    assert_eq!(judged(&old, &audit(|x| 1 + u32::from(x > 1.0))).0, "Improved");
    assert_eq!(judged(&old, &audit(|x| 1 + 2 * u32::from(x > 1.0))).0, "Worse");
}

#[test]
fn a_mended_fault_excuses_no_large_error_beside_it() {
    let to_infinity = |x: f32| f32::INFINITY.to_bits() - exp(x).to_bits();
    let kernel = |first_infinite: f32, steps: u32| {
        let subject = Closure::new("kernel", move |x: &[Tensor]| {
            let wrong = |x: f32| match x {
                _ if x >= first_infinite => to_infinity(x),
                80.0..85.0 => steps,
                _ => 4_000_000 * u32::from(x < -64.0),
            };
            let results: Vec<f32> = x[0].to_vec()?.into_iter().map(|x| moved(exp(x), wrong(x))).collect();
            Tensor::from_slice(&results, x[0].shape())
        });
        let inputs: Vec<f32> = (-800..885).map(|tenths| tenths as f32 / 10.0).collect();
        Audit::new("exp").unwrap().run_on(&subject, &[Tensor::from_slice(&inputs, &[inputs.len()]).unwrap()]).unwrap()
    };
    let old = kernel(86.0, 0);
    assert_eq!([2, 100_000].map(|steps| judged(&old, &kernel(88.0, steps)).0), ["Improved", "Worse"]);
}

#[test]
fn a_fault_that_moves_is_a_new_one() {
    let with_nan_at = |spoilt: f32| {
        let subject = Closure::of_scalars("mine", move |x: f32| if x == spoilt { f32::NAN } else { exp(x) });
        Audit::new("exp").unwrap().plan(Plan::Edges).run(&subject, DType::F32).unwrap()
    };
    let (status, text) = judged(&with_nan_at(2.0), &with_nan_at(-4.0));
    assert!(status == "Worse" && text.contains("exp(-4)"), "{text}");
}

#[test]
fn two_operands_have_regions_of_both() {
    let audit = |is_spoilt: fn(f32, f32) -> bool| {
        let quotient = move |x: f32, y: f32| {
            moved(
                x / y,
                if x.max(y) > 64.0 {
                    9000
                } else if is_spoilt(x, y) {
                    90
                } else {
                    1
                },
            )
        };
        Audit::new("div")
            .unwrap()
            .plan(Plan::Random(30_000))
            .ranges(&["0.1..900"])
            .run(&Closure::of_scalars("mine", quotient), DType::F32)
            .unwrap()
    };
    let (status, text) = judged(&audit(|_, _| false), &audit(|x, y| x < 0.5 && (2.0..8.0).contains(&y)));
    assert!(status == "Worse" && text.contains("0.0625..0.5,2..8"), "{text}");
}

#[test]
fn each_family_of_matrices_is_a_region() {
    let audit = |factor: f64| {
        let subject = Closure::new("mine", move |a: &[Tensor]| {
            let factor = if a[0].shape()[0] == 2 { 1.001 } else { factor };
            let values: Vec<f64> =
                Context::default().matrix_exp(&a[0])?.to_vec::<f64>()?.iter().map(|value| value * factor).collect();
            Tensor::from_slice(&values, a[0].shape())
        });
        Audit::new("matrix_exp").unwrap().families(&["markov"]).run(&subject, DType::F64).unwrap()
    };
    let (status, text) = judged(&audit(1.0), &audit(1.0 + 1e-9));
    assert!(status == "Worse" && text.contains("in the region markov,"), "{text}");
}

#[test]
fn a_baseline_without_regions_passes_the_same_results_and_vouches_for_no_others() {
    let now = audit(|x| if x < -64.0 { 1_000_000 } else { 1 });
    let old = Record { regions: None, ..now.clone() };
    assert_eq!(judged(&old, &now).0, "Unchanged");
    let (status, text) = judged(&old, &audit(|x| if x < -64.0 { 1_000_000 } else { 50 * u32::from(x > 8.0) }));
    assert!(status == "Incomparable" && text.contains("--update"), "{text}");
}
