//! The tolerances that kernel tests use today, to compare the allowance with.

use super::kernels::Tensor;
use crate::{Array, DType};

/// The exact results of one draw.
pub struct Sample {
    dtype: DType,
    exact: Vec<f64>,
    /// What a test gets from a reference in f64 that it casts to the dtype.
    rounded: Vec<f64>,
    /// The largest error of a plain, sound kernel.
    usual_error: f64,
}

pub struct Rule {
    pub name: &'static str,
    /// How many of the draws it is given. The first has normal values, as most tests do.
    draws: usize,
    accepts: fn(&Sample, &[f32]) -> bool,
}

pub const RULES: [Rule; 6] = [
    Rule {
        name: "`assert_close` with its default tolerances, on normal values",
        draws: 1,
        accepts: default_tolerances,
    },
    Rule { name: "The same, on all the lab's inputs", draws: usize::MAX, accepts: default_tolerances },
    Rule { name: "At most twice a plain kernel's largest error, on normal values", draws: 1, accepts: twice_the_usual },
    Rule { name: "The same, on all the lab's inputs", draws: usize::MAX, accepts: twice_the_usual },
    Rule { name: "rtol = atol = 1e-2, or 1e-4 in f32, on normal values", draws: 1, accepts: loose_tolerances },
    Rule { name: "The same, on all the lab's inputs", draws: usize::MAX, accepts: loose_tolerances },
];

impl Rule {
    pub fn passes(&self, samples: &[Sample], results: &[Tensor]) -> bool {
        samples.iter().zip(results).take(self.draws).all(|(sample, got)| (self.accepts)(sample, &got.values))
    }
}

impl Sample {
    pub fn new(dtype: DType, exact: Vec<f64>, usual: &[f32]) -> Self {
        let rounded = Array::rounded(&exact, dtype, &[exact.len()]).unwrap().values();
        Self { dtype, usual_error: largest_error(&exact, usual), exact, rounded }
    }

    fn is_close(&self, got: &[f32], rtol: f64, atol: f64) -> bool {
        let is_close =
            |(got, expected): (f64, &f64)| got == *expected || (got - expected).abs() <= atol + rtol * expected.abs();
        got.iter().copied().map(f64::from).zip(&self.rounded).all(is_close)
    }
}

fn largest_error(exact: &[f64], got: &[f32]) -> f64 {
    let error = |(got, exact): (f64, &f64)| if got == *exact { 0.0 } else { (got - exact).abs() };
    got.iter()
        .copied()
        .map(f64::from)
        .zip(exact)
        .map(error)
        .map(|error| if error.is_nan() { f64::INFINITY } else { error })
        .fold(0.0, f64::max)
}

/// Those of `torch.testing.assert_close`.
fn default_tolerances(sample: &Sample, got: &[f32]) -> bool {
    let rtol = match sample.dtype {
        DType::BF16 => 1.6e-2,
        DType::F16 => 1e-3,
        _ => 1.3e-6,
    };
    sample.is_close(got, rtol, 1e-5)
}

/// As in FlashAttention's tests.
fn twice_the_usual(sample: &Sample, got: &[f32]) -> bool {
    largest_error(&sample.exact, got) <= 2.0 * sample.usual_error
}

fn loose_tolerances(sample: &Sample, got: &[f32]) -> bool {
    let tolerance = if sample.dtype == DType::F32 { 1e-4 } else { 1e-2 };
    sample.is_close(got, tolerance, tolerance)
}
