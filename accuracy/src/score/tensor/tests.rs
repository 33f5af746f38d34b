use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use rand::RngExt;

use super::{Expectation, Grade, Judgement, Options, judge};
use crate::array::Array;
use crate::error::Error;
use crate::exact::{Formula, Parameters, Precision};
use crate::number::DType::{self, BF16, F32, F64};
use crate::score::allowance::Footnote;
use crate::support::{Control, generator};

type Kernel<'a> = &'a dyn Fn(&[f32]) -> Vec<f32>;

fn formula(text: &str) -> Formula {
    let none = Parameters::default();
    if Formula::is_name(text) { Formula::named(text, &none) } else { Formula::parse(text, &none) }.unwrap()
}

fn array(values: &[f32], dtype: DType, shape: &[usize]) -> Array<'static> {
    Array::rounded(&values.iter().map(|&value| value.into()).collect::<Vec<_>>(), dtype, shape).unwrap()
}

fn singles(array: &Array<'_>) -> Vec<f32> {
    array.values().into_iter().map(|value| value as f32).collect()
}

/// Within 1 of the offset.
fn draw(seed: u64, offset: f32, dtype: DType, shape: &[usize]) -> Array<'static> {
    let mut random = generator(seed, 0);
    array(
        &(0..shape.iter().product()).map(|_| offset + random.random_range(-1.0..1.0_f32)).collect::<Vec<_>>(),
        dtype,
        shape,
    )
}

fn judged(text: &str, operands: &[Array<'_>], got: &[f32], dtype: DType, steps: Option<Precision>) -> Judgement {
    let (formula, shapes) = (formula(text), operands.iter().map(Array::shape).collect::<Vec<_>>());
    let got = array(got, dtype, &formula.result_shape(&shapes).unwrap());
    judge(&formula, operands, &got, &Options { steps, ..Options::default() }).unwrap()
}

fn by_rows(text: &str, x: &Array<'_>, kernel: Kernel<'_>) -> Judgement {
    let got: Vec<f32> = singles(x).chunks(x.shape()[1]).flat_map(kernel).collect();
    judged(text, &[x.view()], &got, x.dtype(), None)
}

fn passes(judgement: &Judgement) -> bool {
    matches!(judgement.grade(), Grade::CorrectlyRounded | Grade::Rounding)
}

fn bf16(value: f32) -> f32 {
    half::bf16::from_f32(value).to_f32()
}

fn cut(value: f32, bits: u32) -> f32 {
    f32::from_bits(value.to_bits() & u32::MAX << (24 - bits))
}

fn serial(terms: &[f32]) -> f32 {
    terms.iter().sum()
}

fn in_lanes(terms: &[f32], lanes: usize) -> f32 {
    (0..lanes).map(|lane| terms.iter().skip(lane).step_by(lanes).sum::<f32>()).sum()
}

/// Rows whose serial sums err far more than a random walk.
fn hard_rows(length: usize) -> Array<'static> {
    let mut random = generator(7, 0);
    let mut values = Vec::new();
    for family in (0..7).cycle().take(70) {
        let (size, other) = (random.random_range(0.1..1.0_f32), random.random_range(0.1..1.0_f32));
        values.extend((0..length).map(|place| match (family, random.random_range(0.0..1.0_f32)) {
            (0, _) => size,
            (1, noise) => size + 1e-5 * noise,
            (2, noise) => [size, other][usize::from(noise < 0.5)],
            (3, noise) => [noise, 2e7 * size][usize::from(place == 0)],
            (4, noise) => (size + noise).copysign(length as f32 / 2.0 - place as f32),
            (5, noise) => (size + noise) * [1.0, -1.0][place % 2],
            (_, noise) => noise - 0.5,
        }));
    }
    array(&values, F32, &[70, length])
}

#[test]
fn sums_in_any_usual_order_pass_even_where_their_terms_round_alike() {
    let (x, ones) = (hard_rows(4099), array(&[1.0; 4099], F32, &[4099]));
    for lanes in [1, 2, 32] {
        let got: Vec<f32> = singles(&x).chunks(4099).map(|row| in_lanes(row, lanes)).collect();
        assert_eq!(judged("sum", &[x.view()], &got, F32, None).grade(), Grade::Rounding);
        assert_eq!(judged("matmul", &[x.view(), ones.view()], &got, F32, None).grade(), Grade::Rounding);
    }
    let running =
        |row: &[f32]| row.iter().scan(0.0, |sum, term| Some(std::mem::replace(sum, *sum + term) + term)).collect();
    assert!(passes(&by_rows("cumsum", &x, &running)));
    assert!(passes(&by_rows("mean", &x, &|row| vec![row.iter().map(|term| term / 4099.0).sum()])));
}

#[test]
fn the_allowance_of_scattered_terms_stays_narrow() {
    let x = draw(1, 2.0, F32, &[4, 4099]);
    assert!(passes(&by_rows("mean", &x, &|row| vec![serial(row) / 4099.0])));
    assert_eq!(by_rows("mean", &x, &|row| vec![serial(row) / 4098.8]).counts.beyond_rounding, 4);
    let ones = array(&[1.0; 20_000], F32, &[1, 20_000]);
    assert_eq!(by_rows("sum", &ones, &|row| vec![serial(&row[1..])]).grade(), Grade::BeyondRounding);
}

#[test]
fn a_variance_may_take_two_passes_or_welfords_but_not_one() {
    let welford = |row: &[f32]| {
        let (mut mean, mut squares) = (0.0, 0.0);
        for (done, x) in row.iter().enumerate() {
            let step = x - mean;
            mean += step / (done + 1) as f32;
            squares += step * (x - mean);
        }
        vec![squares / row.len() as f32]
    };
    let moments = |row: &[f32], about: f32| {
        [1, 2].map(|power| row.iter().map(|x| (x - about).powi(power)).sum::<f32>() / row.len() as f32)
    };
    let ramp: Vec<f32> = (0..1000).map(|place| 300.0 + 0.0013 * place as f32).collect();
    for x in [draw(1, 100.0, F32, &[16, 1000]), array(&ramp, F32, &[1, 1000]), hard_rows(1000)] {
        assert!(passes(&by_rows("var", &x, &welford)));
        assert!(passes(&by_rows("var", &x, &|row| vec![moments(row, moments(row, 0.0)[0])[1]])));
        assert!(!passes(&by_rows("var", &x, &|row| vec![moments(row, 0.0)[1] - moments(row, 0.0)[0].powi(2)])));
    }
}

fn product(a: &Array<'_>, b: &Array<'_>, dot: impl Fn(&mut dyn Iterator<Item = (f32, f32)>) -> f32) -> Vec<f32> {
    let (depth, rows, columns) = (b.shape()[0], singles(a), singles(&b.transposed()));
    let pairs = rows.chunks(depth).flat_map(|row| columns.chunks(depth).map(move |column| (row, column)));
    pairs.map(|(row, column)| dot(&mut row.iter().copied().zip(column.iter().copied()))).collect()
}

#[test]
fn tf32_needs_its_steps_and_shows_its_bits() {
    let operands = [draw(1, 0.0, F32, &[20, 300]), draw(2, 0.0, F32, &[300, 20])];
    let got = product(&operands[0], &operands[1], |terms| terms.map(|(a, b)| cut(a, 11) * cut(b, 11)).sum());
    let strict = judged("matmul", &operands, &got, F32, None);
    assert!(
        strict.grade() == Grade::BeyondRounding && matches!(strict.step_bits, Some(10..=15)),
        "{:?}",
        strict.step_bits
    );
    assert_eq!(judged("matmul", &operands, &got, F32, Some(Precision::TF32)).grade(), Grade::Rounding);
}

#[test]
fn an_accumulator_may_cut_for_narrow_factors_and_start_at_the_addend() {
    let cutting = |start: f32, terms: &mut dyn Iterator<Item = (f32, f32)>| {
        terms.fold(start, |sum, (a, b)| {
            let exact = f64::from(sum) + f64::from(a) * f64::from(b);
            f64::from_bits(exact.to_bits() & u64::MAX << 29) as f32
        })
    };
    let [a, b] = [(1, [4, 8000]), (2, [8000, 4])].map(|(seed, shape)| draw(seed, 1.0, BF16, &shape));
    let got = product(&a, &b, |terms| cutting(0.0, terms));
    assert!(passes(&judged("matmul", &[a.view(), b.view()], &got, F32, None)));
    let [wide_a, wide_b] = [(1, [4, 8000]), (2, [8000, 4])].map(|(seed, shape)| draw(seed, 1.0, F32, &shape));
    assert!(!passes(&judged(
        "matmul",
        &[wide_a.view(), wide_b.view()],
        &product(&wide_a, &wide_b, |terms| cutting(0.0, terms)),
        F32,
        None
    )));
    let got = product(&a, &b, |terms| terms.fold(3e6, |sum, (a, b)| sum + a * b));
    assert!(passes(&judged("a @ b + c", &[a, b, array(&[3e6], F32, &[])], &got, F32, None)));
}

/// One head, with its weights passed through `round`.
fn attention([q, k, v]: &[Array<'_>; 3], round: fn(f32) -> f32) -> Vec<f32> {
    let dot = |terms: &mut dyn Iterator<Item = (f32, f32)>| terms.map(|(a, b)| a * b).sum();
    let mut weights = product(q, &k.transposed(), dot);
    for row in weights.chunks_mut(k.shape()[0]) {
        row.iter_mut().for_each(|score| *score = (*score / (q.shape()[1] as f32).sqrt()).exp());
        let total = serial(row);
        row.iter_mut().for_each(|weight| *weight = round(*weight / total));
    }
    product(&array(&weights, F32, &[q.shape()[0], k.shape()[0]]), v, dot)
}

#[test]
fn the_mean_error_shows_a_truncation_that_each_elements_allowance_hides() {
    let operands = [1, 2, 3].map(|seed| draw(seed, 0.0, BF16, &[150, 32]));
    let sound = attention(&operands, bf16);
    let judgement = judged("attention", &operands, &sound, BF16, None);
    assert!(judgement.grade() == Grade::Rounding && judgement.bias.share() < 0.5);
    let judgement = judged(
        "attention",
        &operands,
        &attention(&operands, |weight| weight).iter().map(|&y| cut(y, 8)).collect::<Vec<_>>(),
        BF16,
        None,
    );
    assert!(judgement.grade() == Grade::BeyondRounding && judgement.bias.mean < 0.0, "{:?}", judgement.bias);
    assert_eq!(judgement.counts.beyond_rounding, 0);
}

#[test]
fn equal_weights_may_all_round_the_same_way() {
    for length in [111, 119, 123, 127] {
        let operands =
            [array(&[0.0; 64], BF16, &[8, 8]), draw(1, 0.0, BF16, &[length, 8]), draw(2, 3.0, BF16, &[length, 256])];
        assert!(passes(&judged("attention", &operands, &attention(&operands, bf16), F32, None)));
        assert!(!passes(&judged("attention", &operands, &attention(&operands, |weight| weight * 1.008), F32, None)));
    }
}

#[test]
fn a_fault_is_counted_placed_and_merged() {
    let x = draw(1, 0.0, BF16, &[40, 1, 500]);
    let mut got: Vec<f32> = singles(&x).iter().map(|x| x * x).collect();
    let sound = judged("x * x", &[x.view()], &got, BF16, None);
    assert!(sound.grade() == Grade::CorrectlyRounded && sound.counts.max_ulp <= 0.5 && sound.step_bits == Some(24));
    (got[1234], got[19_999]) = (f32::NAN, 1.25 * got[19_999]);
    let faulty = judge(&formula("x * x"), &[x.view()], &array(&got, BF16, &[40, 500]), &Options::default()).unwrap();
    assert_eq!(faulty.beyond[0].iter().collect::<Vec<_>>(), [1234, 19_999]);

    let mut merged = sound;
    merged.merge(faulty);
    assert_eq!(
        (merged.grade(), merged.counts.scored, merged.counts.beyond_rounding),
        (Grade::BeyondRounding, 40_000, 2)
    );
    let places: Vec<_> = merged.worst.iter().map(|case| (case.draw, &case.index[..], case.is_confirmed)).collect();
    assert_eq!(places[..2], [(1, &[2, 234][..], true), (1, &[39, 499], true)]);
    assert_eq!(merged.worst[1].exact, x.values()[19_999].powi(2));
    assert!(merged.counts.max_ulp > 30.0 && merged.step_bits.is_none());
}

#[test]
fn what_zeros_would_pass_is_inconclusive() {
    let x = draw(1, 0.0, F32, &[100]);
    let grade = |text: &str, got: &[f32]| judged(text, &[x.view()], got, F32, None).grade();
    assert_eq!(grade("(x + 1e9) - 1e9", &[0.0; 100]), Grade::Inconclusive);
    assert_eq!(grade("(x + 1e9) - 1e9", &singles(&x)), Grade::CorrectlyRounded);
    assert_eq!(grade("(x + 1e9) - 1e9", &[1e4; 100]), Grade::BeyondRounding);
    assert_eq!(grade("x - x", &[0.0; 100]), Grade::Inconclusive);
    assert_eq!(judged("x", &[array(&[], F32, &[0, 3])], &[], F32, None).grade(), Grade::Inconclusive);
    let undecided = judged("1 / (sqrt(x)**2 - x)", &[array(&[2.0, 3.0], F32, &[2])], &[1.0, f32::NAN], F32, None);
    assert_eq!((undecided.grade(), undecided.counts.undecided), (Grade::Inconclusive, 2));
}

#[test]
fn an_undecided_element_can_still_be_beyond_rounding() {
    let judgement = judged("exp(log(x))", &[array(&[257.0; 2], F32, &[2])], &[258.0, 260.0], BF16, None);
    assert_eq!((judgement.counts.undecided, judgement.counts.beyond_rounding), (2, 1));
    assert!(!judgement.worst[0].is_confirmed);
}

#[test]
fn masks_and_overflows_on_the_way_are_footnotes_but_a_made_up_nan_is_not() {
    let (masked, nan) = (f32::NEG_INFINITY, f32::NAN);
    let x = [array(&[masked, masked, masked, 3.0], F32, &[2, 2])];
    assert!(passes(&judged("softmax", &x, &[nan, nan, 0.0, 1.0], F32, None)));
    assert_eq!(judged("softmax", &x, &[0.0, 0.0, 0.0, 1.0], F32, None).counts.footnotes[&Footnote::Indeterminate], 2);
    assert_eq!(judged("softmax", &x, &[nan; 4], F32, None).counts.beyond_rounding, 2);
    let x = [array(&[100.0, 100.0, 0.0, 0.0], F32, &[2, 2])];
    assert_eq!(
        judged("exp(x) / sum(exp(x))", &x, &[nan, nan, 0.5, 0.5], F32, None).counts.footnotes[&Footnote::AsWritten],
        2
    );
    assert_eq!(judged("softmax", &x, &[nan, nan, 0.5, 0.5], F32, None).counts.beyond_rounding, 2);
}

#[test]
fn results_of_f64_have_steps_of_f64() {
    for scale in [1.0, 1e-170, 1e170] {
        let x: Vec<f64> = draw(1, 0.0, F32, &[800]).values().iter().map(|x| x * scale / 3.0).collect();
        let grade = |factor: f64| {
            let got: Vec<f64> = x.chunks(100).map(|row| row.iter().sum::<f64>() * factor).collect();
            let (x, got) = (Array::rounded(&x, F64, &[8, 100]).unwrap(), Array::rounded(&got, F64, &[8]).unwrap());
            judge(&formula("sum"), &[x], &got, &Options::default()).unwrap().grade()
        };
        assert_eq!([1.0, 1.0 + 1e-12].map(grade), [Grade::Rounding, Grade::BeyondRounding]);
    }
}

#[test]
fn the_expectation_of_every_element_rounds_to_a_perfect_result() {
    let x = [draw(1, 0.0, BF16, &[30, 700])];
    let all = Expectation::new(&formula("log_softmax"), &x, BF16, &Options::default()).unwrap().all().unwrap();
    let got = Array::rounded(&all.iter().map(|expected| expected.value).collect::<Vec<_>>(), BF16, &[30, 700]).unwrap();
    assert_eq!(judge(&formula("log_softmax"), &x, &got, &Options::default()).unwrap().grade(), Grade::CorrectlyRounded);
    assert!(all.iter().all(|expected| (1e-6..1e-4).contains(&expected.reach)));
}

#[test]
fn it_reports_progress_stops_when_told_and_refuses_what_does_not_fit() {
    let (x, done, cancel) = ([draw(1, 0.0, F32, &[30, 700])], AtomicU64::new(0), AtomicBool::new(false));
    let progress = |count: u64, _| _ = done.fetch_max(count, Ordering::Relaxed);
    let options = Options { control: Control { progress: &progress, cancel: Some(&cancel) }, ..Options::default() };
    judge(&formula("x"), &x, &x[0], &options).unwrap();
    assert_eq!(done.load(Ordering::Relaxed), 21_000);
    cancel.store(true, Ordering::Relaxed);
    assert!(matches!(judge(&formula("x"), &x, &x[0], &options), Err(Error::Cancelled)));

    let refusal = |got: &Array<'_>| judge(&formula("sum"), &x, got, &Options::default()).err().unwrap().to_string();
    assert!(refusal(&x[0]).contains("gives shape [30, 1], not [30, 700]"));
    assert!(refusal(&Array::from_slice(&[0_i32; 30], &[30]).unwrap()).contains("dtype i32"));
}
