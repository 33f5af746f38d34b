//! A seeded search for a matrix that breaks the bound of `matrix_exp`: structures, scales and similarity transforms.
//!
//! `ULPLAB_FUZZ_CASES` raises the number of cases, and the later ones are larger.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use ulplab_accuracy::{Audit, Ulplab};
use ulplab_kernels::DType::{BF16, C64, C128, F32, F64};
use ulplab_kernels::{C128 as Complex, Context, DType, Tensor, make_tensor};
use ulplab_reports::{parse_count, text};

/// So many cases stand for one matrix.
const COST: u64 = 10;

fn structured(n: usize, random: &mut ChaCha8Rng) -> Vec<f64> {
    let (is_whole, spread) = (random.random_bool(0.5), [0, 0, 10, 60][random.random_range(0..4)]);
    let mut draw = || {
        let value = if is_whole { f64::from(random.random_range(-3..=3)) } else { random.random_range(-1.0..1.0) };
        value * 2_f64.powi(-random.random_range(0..=spread))
    };
    let (values, kind): (Vec<f64>, _) = ((0..n * n).map(|_| draw()).collect(), random.random_range(0..10));
    let at = |i: usize, j: usize| values[i * n + j];
    let rates_from = |i: usize| (0..n).filter(|&k| k != i).map(|k| at(i, k).abs()).sum::<f64>();
    let entry = |i: usize, j: usize| match kind {
        0 => at(i, j) - at(j, i),
        1 => at(i, j) * f64::from(i < j),
        2 => at(i, j) * f64::from(j == i + 1),
        3 if i == j => -at(i, j).abs(),
        3 => at(i, j) * f64::from(i < j),
        4 if i == j => -rates_from(i),
        4 => at(i, j).abs(),
        5 => -(0..n / 2 + 1).map(|k| at(i, k) * at(j, k)).sum::<f64>(),
        6 => at(i, 0) * at(n - 1, j),
        7 => at(i, j) * f64::from((i + 1) % n == j),
        8 => (at(i, j) - at(j, i)) * f64::from(i / 2 == j / 2) + at(i, j) * f64::from(i / 2 < j / 2),
        _ => at(i, j),
    };
    (0..n * n).map(|place| entry(place / n, place % n)).collect()
}

/// Adds multiples of rows, and scales some, each with the inverse step on the columns.
fn transform(a: &mut [f64], n: usize, widest: i32, random: &mut ChaCha8Rng) {
    for _ in 0..[0, 1, n, 2 * n][random.random_range(0..4)] {
        let (i, step) = (random.random_range(0..n), random.random_range(1..n));
        let (j, multiple) = ((i + step) % n, f64::from(random.random_range(-2..=2)));
        (0..n).for_each(|k| a[i * n + k] += multiple * a[j * n + k]);
        (0..n).for_each(|k| a[k * n + j] -= multiple * a[k * n + i]);
    }
    let span = [0, 0, 12, widest][random.random_range(0..4)];
    let exponents: Vec<i32> = (0..n).map(|_| random.random_range(0..=span)).collect();
    (0..n * n).for_each(|place| a[place] *= 2_f64.powi(exponents[place / n] - exponents[place % n]));
}

fn drawn(n: usize, dtype: DType, random: &mut ChaCha8Rng) -> Tensor {
    let (mut a, widest) = (structured(n, random), if dtype.part() == F64 && n < 9 { 400 } else { 30 });
    transform(&mut a, n, widest, random);
    let highest = [4, 8, 20, 66, if widest > 30 { 150 } else { 40 }][random.random_range(0..5)];
    let scale = 2_f64.powi(random.random_range(-8..=highest));
    let shift = [0.0, 0.0, 1.0, -30.0, 700.0, -1000.0][random.random_range(0..6)] * random.random_range(0.5..1.0);
    let is_complex = dtype != dtype.part();
    let turn = if is_complex {
        [Complex::ONE, Complex::I, Complex::new(1.0, 0.5)][random.random_range(0..3)]
    } else {
        Complex::ONE
    };
    let entries: Vec<Complex> =
        (0..n * n).map(|place| turn * scale * a[place] + shift * f64::from(place % (n + 1) == 0)).collect();
    let reals: Vec<f64> = entries.iter().map(|entry| entry.re).collect();
    let a = if is_complex { Tensor::from_slice(&entries, &[n, n]) } else { Tensor::from_slice(&reals, &[n, n]) };
    a.unwrap().to_dtype(dtype).unwrap()
}

#[test]
fn no_matrix_breaks_the_bound() {
    let cases = std::env::var("ULPLAB_FUZZ_CASES").map_or(5000, |cases| parse_count(&cases).unwrap()) / COST;
    let has_an_error = |seed: u64| {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let dtype = [F64, F64, F64, C128, F32, C64, BF16][random.random_range(0..7)];
        let is_gradient = random.random_bool(0.25);
        let n = match seed {
            _ if seed % 2000 == 1999 && !is_gradient => random.random_range(65..72),
            _ if seed % 50 == 49 => random.random_range(9..18),
            _ => random.random_range(2..7),
        };
        let mut operands = vec![drawn(n, dtype, &mut random)];
        if is_gradient {
            let size = 2_f64.powi(random.random_range(-100..100));
            operands.insert(0, make_tensor(&[n, n], dtype).low(-size).high(size).seed(seed).build().unwrap());
        }
        let op = if is_gradient { "matrix_exp_backward" } else { "matrix_exp" };
        let record = Audit::new(op)
            .unwrap()
            .without_conditions()
            .run_on(&Ulplab::new(op, Context::default()).unwrap(), &operands);
        let record = record.unwrap_or_else(|error| panic!("case {seed}: {error}"));
        assert_eq!(
            record.passed,
            Some(true),
            "case {seed}: {:#}\n{}",
            operands.last().unwrap(),
            text::record(&record, 0)
        );
        record.matrices[0].error.is_some()
    };
    // One that overflows as a whole shows little.
    assert!(2 * (0..cases).into_par_iter().filter(|&seed| has_an_error(seed)).count() as u64 > cases);
}
