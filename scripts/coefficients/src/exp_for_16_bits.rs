//! Fits a table of `exp::unscaled_for_16_bits` to the inputs that it will see: every f16, or every bf16.

use rug::Float;

/// Significant bits, and the exponents of the smallest and the largest normal numbers.
#[derive(Clone, Copy)]
pub struct Format(i32, i32, i32);

pub const F16: Format = Format(11, -14, 15);
pub const BF16: Format = Format(8, -126, 127);
/// Past this, the kernels clamp their input.
const LIMIT: f64 = 160.0;
/// How many f32 steps an entry may move.
const REACH: i32 = 8;

impl Format {
    fn spacing_at(self, value: f64) -> f64 {
        let exponent = (value.abs().to_bits() >> 52) as i32 - 1023;
        2_f64.powi(exponent.max(self.1) + 1 - self.0)
    }

    fn round(self, value: f64) -> f64 {
        let rounded = (value / self.spacing_at(value)).round_ties_even() * self.spacing_at(value);
        if rounded < 2_f64.powi(self.2 + 1) { rounded } else { f64::INFINITY }
    }

    fn inputs(self) -> impl Iterator<Item = f64> {
        let magnitudes = std::iter::successors(Some(0.0), move |&x| Some(x + self.spacing_at(x)));
        magnitudes.take_while(|&x| x <= LIMIT).flat_map(|x| [x, -x])
    }
}

/// An input, reduced as the kernel does it, and the result that it must end with.
struct Case {
    eighths: i32,
    t: f32,
    format: Format,
    expected: f64,
}

impl Case {
    fn new(format: Format, x: f64) -> Self {
        let log2_e = std::f32::consts::LOG2_E;
        let eighths = (x * f64::from(log2_e) * 8.0).round_ties_even() as i32;
        let t = (x as f32).mul_add(log2_e, -eighths as f32 / 8.0);
        Self { eighths, t, format, expected: format.round(Float::with_val(53, x).exp().to_f64()) }
    }

    fn passes_with(&self, coefficients: &[f64], entry: f32) -> bool {
        let slope = coefficients.iter().rev().fold(0.0, |sum: f32, &next| sum.mul_add(self.t, next as f32));
        let scaled = f64::from((entry * self.t).mul_add(slope, entry)) * 2_f64.powi(self.eighths >> 3);
        self.format.round((scaled as f32).into()) == self.expected
    }
}

/// The value and the f32 around it, nearest first.
fn neighbours(value: f32) -> impl Iterator<Item = f32> {
    let moves = (0..=REACH).flat_map(|steps| [steps, -steps]).skip(1);
    moves.map(move |steps| f32::from_bits(value.to_bits().wrapping_add_signed(steps)))
}

/// For each j, the f32 nearest to 2^(j/8) with which every result rounds correctly.
pub fn table(format: Format, coefficients: &[f64]) -> [f64; 8] {
    let cases: Vec<Case> = format.inputs().map(|x| Case::new(format, x)).collect();
    std::array::from_fn(|j| {
        let fits = |&entry: &f32| {
            cases.iter().all(|case| case.eighths & 7 != j as i32 || case.passes_with(coefficients, entry))
        };
        let found = neighbours(Float::with_val(24, j as f64 / 8.0).exp2().to_f32()).find(fits);
        found.unwrap_or_else(|| panic!("no entry near 2^({j}/8) rounds every input correctly")).into()
    })
}
