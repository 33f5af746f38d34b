//! e^A and its derivative in MPFR: the Taylor series of A/2^s term by term, then s squarings.
//!
//! None of the kernel's devices is used. Precision alone makes it right, and rises until two runs agree.

use rayon::prelude::*;
use rug::Float;

/// Two runs agree if they are this many bits alike, in the 1-norm.
const AGREEMENT: u32 = 72;
const MAX_PRECISION: u32 = 1 << 14;
/// The scaled matrix has a norm below 2^-SMALLNESS.
const SMALLNESS: u32 = 6;
/// No power of a matrix of any dtype returns from beyond 2^±FAR.
const FAR: i32 = 1 << 20;

/// The bits of a part's index: whether it is a multiple of i, with i² = −1, and of ε, with ε² = 0.
/// e^(A + εG) = e^A + ε·L(A, G) gives the derivative.
const IMAGINARY: usize = 1;
const DUAL: usize = 2;

/// The row-major entries of a real matrix, or of the real and the imaginary part of a complex one.
pub type Parts = Vec<Vec<Float>>;

pub enum Exponential {
    Values(Parts),
    /// Far beyond any dtype.
    Huge,
}

#[derive(Clone)]
struct Matrix {
    order: usize,
    precision: u32,
    /// Empty where there is no such part.
    parts: [Vec<Float>; 4],
}

impl Matrix {
    fn entries(&mut self) -> impl Iterator<Item = &mut Float> {
        self.parts.iter_mut().flatten()
    }

    fn times(&self, other: &Self) -> Self {
        let order = self.order;
        let part = |part: usize| {
            let mut sums = vec![Float::new(self.precision); self.parts[part].len()];
            let rows = sums.par_chunks_mut(order).with_min_len(1024 / (order * order) + 1).enumerate();
            rows.for_each(|(i, row)| {
                for left in (0..4).filter(|left| left & (left ^ part) & DUAL == 0 && !self.parts[*left].is_empty()) {
                    let factors = self.parts[left][i * order..][..order].iter();
                    for (a, terms) in factors.zip(other.parts[left ^ part].chunks(order)).filter(|(a, _)| !a.is_zero())
                    {
                        let negated = a.as_neg();
                        let a = if left & (left ^ part) & IMAGINARY == 0 { a } else { &*negated };
                        row.iter_mut().zip(terms).filter(|(_, b)| !b.is_zero()).for_each(|(sum, b)| *sum += a * b);
                    }
                }
            });
            sums
        };
        Self { parts: [0, 1, 2, 3].map(part), ..*self }
    }

    fn exp(&self, squarings: u32, precision: u32) -> Exponential {
        let mut scaled = Self { precision, ..self.clone() };
        scaled.entries().for_each(|entry| *entry = Float::with_val(precision, &*entry) >> squarings);
        let (mut sum, mut term, mut bits) = (scaled.clone(), scaled.clone(), 0);
        sum.parts[0].iter_mut().step_by(self.order + 1).for_each(|entry| *entry += 1);
        for k in 2_u32.. {
            term = term.times(&scaled);
            term.entries().for_each(|entry| *entry /= k);
            sum.entries().zip(term.entries()).for_each(|(sum, term)| *sum += &*term);
            bits += SMALLNESS + k.ilog2();
            if bits > precision {
                break;
            }
        }
        for _ in 0..squarings {
            match sum.entries().filter_map(|entry| entry.get_exp()).max() {
                Some(FAR..) => return Exponential::Huge,
                Some(exponent) if exponent > -FAR => sum = sum.times(&sum),
                _ => break,
            }
        }
        let wanted = if self.parts[DUAL].is_empty() { 0 } else { DUAL };
        Exponential::Values(sum.parts.into_iter().skip(wanted).take(2).filter(|part| !part.is_empty()).collect())
    }
}

/// The 1-norm of the matrix whose entries have the moduli of `parts`, or `floor` if that is more.
pub fn norm(parts: &[Vec<Float>], order: usize, floor: f64) -> Float {
    let modulus = |place: usize| {
        parts.iter().fold(Float::new(64), |modulus, part| modulus.hypot(&part[place])).max(&Float::with_val(53, floor))
    };
    let column = |j: usize| (0..order).fold(Float::new(64), |sum, i| sum + modulus(i * order + j));
    (0..order).fold(Float::new(64), |largest, j| largest.max(&column(j)))
}

/// ‖got − exact‖₁ / ‖exact‖₁, where an exact entry counts as at least `floor`.
pub fn distance(got: &Parts, exact: &Parts, order: usize, floor: f64) -> f64 {
    let difference = |(got, exact): (&Vec<Float>, &Vec<Float>)| {
        got.iter().zip(exact).map(|(got, exact)| Float::with_val(64, got - exact)).collect()
    };
    (norm(&got.iter().zip(exact).map(difference).collect::<Parts>(), order, 0.0) / norm(exact, order, floor)).to_f64()
}

/// e^A of finite entries, or with a `direction` its derivative there. None if no precision settles it.
pub fn exponential(a: &Parts, direction: Option<&Parts>, order: usize) -> Option<Exponential> {
    let part = |parts: Option<&Parts>, index| parts.and_then(|parts| parts.get(index)).cloned().unwrap_or_default();
    let parts = [part(Some(a), 0), part(Some(a), IMAGINARY), part(direction, 0), part(direction, IMAGINARY)];
    let matrix = Matrix { order, precision: 64, parts };
    let squarings = norm(a, order, 0.0).get_exp().map_or(0, |exponent| (exponent + SMALLNESS as i32).max(0) as u32);

    // The squarings' share keeps even the first run from losing a small entry of A beside the 1 of I.
    let mut precision = AGREEMENT + 24 + squarings;
    let mut previous = matrix.exp(squarings, precision);
    while precision <= MAX_PRECISION {
        precision += precision / 2;
        let next = matrix.exp(squarings, precision);
        match (&previous, &next) {
            (Exponential::Huge, Exponential::Huge) => return Some(next),
            (Exponential::Values(first), Exponential::Values(second))
                if distance(first, second, order, f64::MIN_POSITIVE) < 0.5_f64.powi(AGREEMENT as i32) =>
            {
                return Some(next);
            }
            _ => previous = next,
        }
    }
    None
}
