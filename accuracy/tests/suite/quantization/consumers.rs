//! A kernel with block-scaled operands is graded on its own arithmetic.

use half::bf16;
use ulplab_accuracy::quantization::Quantizer;
use ulplab_accuracy::{Array, Audit, Closure, DType, ToArray};
use ulplab_reports::{Grade, Noise, text};

use super::model::ordinary;

const INNER: usize = 256;

/// a @ b.T of fp8 elements with a scale for each row. Each partial sum goes through `kept`.
fn scaled_product(kept: fn(f32) -> f32) -> Closure<'static> {
    Closure::of_arrays("mine", move |operands| {
        let [a, a_scales, b, b_scales] = [0, 1, 2, 3].map(|place| operands[place].values());
        let mut results = Vec::new();
        for (row, row_scale) in a.chunks(INNER).zip(&a_scales) {
            for (column, column_scale) in b.chunks(INNER).zip(&b_scales) {
                let sum = row.iter().zip(column).fold(0.0, |sum, (a, b)| kept(sum + (a * b) as f32));
                results.push(sum * *row_scale as f32 * *column_scale as f32);
            }
        }
        Ok(Array::from_slice(&results, &[a_scales.len(), b_scales.len()])?.into_owned())
    })
}

fn decibels(signal: &[f64], noisy: &[f64]) -> f64 {
    let noise: f64 = signal.iter().zip(noisy).map(|(a, b)| (a - b).powi(2)).sum();
    10.0 * (signal.iter().map(|a| a * a).sum::<f64>() / noise).log10()
}

fn product(a: &[f64], b: &[f64]) -> Vec<f64> {
    let dot = |row: &[f64], column: &[f64]| row.iter().zip(column).map(|(a, b)| a * b).sum();
    a.chunks(INNER).flat_map(|row| b.chunks(INNER).map(move |column| dot(row, column))).collect()
}

#[test]
fn the_error_of_the_quantisation_is_told_apart_from_the_kernel_s() {
    let (a, b, quantizer) =
        (ordinary(24, INNER), ordinary(20, INNER), "fp8_e4m3,block=row".parse::<Quantizer>().unwrap());
    let operands = [&a, &b].map(|x| quantizer.quantize(x).unwrap());
    let audit = Audit::new("a @ b.T").unwrap();
    let sound = audit.run_on(&scaled_product(|sum| sum), &operands).unwrap();
    let narrow = audit.run_on(&scaled_product(|sum| bf16::from_f32(sum).to_f32()), &operands).unwrap();
    assert_eq!([sound.grade, narrow.grade], [Grade::Rounding, Grade::BeyondRounding].map(Some));
    assert!(text::record(&sound, 0).starts_with("Rounding: a @ b.T in fp8_e4m3,fp8_e4m3 → f32"));

    let [of_a, _, of_result, of_kernel] = &sound.signal_to_noise[..] else { panic!("{:?}", sound.signal_to_noise) };
    let exact = product(&operands[0].values(), &operands[1].values());
    assert!((of_a.db.unwrap() - decibels(&a.values(), &operands[0].values())).abs() < 0.01);
    assert!((of_result.db.unwrap() - decibels(&product(&a.values(), &b.values()), &exact)).abs() < 0.01);
    assert_eq!((of_kernel.noise, &narrow.signal_to_noise[..3]), (Noise::Kernel, &sound.signal_to_noise[..3]));
    assert!(of_kernel.db > Some(120.0) && narrow.signal_to_noise[3].db < Some(50.0));
}

#[test]
fn a_result_that_ignores_the_quantisation_fails() {
    let (a, b) = (ordinary(8, INNER), ordinary(6, INNER));
    let weights = "mxfp4".parse::<Quantizer>().unwrap().quantize(&b).unwrap();
    let operands: [&dyn ToArray; 2] = [&a, &weights];
    for (b, grade) in [(weights.values(), Grade::CorrectlyRounded), (b.values(), Grade::BeyondRounding)] {
        let result = Array::rounded(&product(&a.values(), &b), DType::BF16, &[8, 6]).unwrap();
        let record = Audit::new("a @ b.T").unwrap().score(&operands, &result).unwrap();
        assert_eq!((record.grade, &record.operand_formats[..]), (Some(grade), &["f32", "mxfp4"].map(String::from)[..]));
    }
}

#[test]
fn tensor_cores_may_cut_the_sums_of_scaled_operands() {
    const TERMS: usize = 4096;
    let values: Vec<f64> = ordinary(8, TERMS).values().iter().map(|value| value.abs()).collect();
    let x = Array::rounded(&values, DType::F32, &[8, TERMS]).unwrap();
    let scaled = "fp8_e4m3,block=row".parse::<Quantizer>().unwrap().quantize(&x).unwrap();
    let (values, audit) = (scaled.values(), Audit::new("a @ b.T").unwrap());
    // Each pair of products is added with a cut towards zero.
    let cut = |sum: f64| f64::from_bits(sum.to_bits() >> 29 << 29);
    let dot = |a: &[f64], b: &[f64]| {
        let products: Vec<f64> = a.iter().zip(b).map(|(a, b)| a * b).collect();
        products.chunks(2).fold(0.0, |sum, part| cut(sum + part.iter().sum::<f64>()))
    };
    let sums: Vec<f64> = values.chunks(TERMS).flat_map(|a| values.chunks(TERMS).map(move |b| dot(a, b))).collect();
    let result = Array::rounded(&sums, DType::F32, &[8, 8]).unwrap();
    let plain = Array::rounded(&values, DType::F64, &[8, TERMS]).unwrap();
    let grades = [audit.score(&[&scaled, &scaled], &result), audit.score(&[&plain, &plain], &result)];
    assert_eq!(grades.map(|record| record.unwrap().grade), [Grade::Rounding, Grade::BeyondRounding].map(Some));
}
