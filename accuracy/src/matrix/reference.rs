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
    /// What was asked for, and e^A itself.
    Values { wanted: Parts, plain: Parts },
    /// Far beyond any dtype, because of the places on the diagonal that are marked.
    Huge(Vec<bool>),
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

    /// Squares only until the entries are [`FAR`] out, and says how many squarings are then left.
    fn exp(&self, squarings: u32, precision: u32) -> (Self, u32) {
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
        let mut left = squarings;
        while left > 0 && sum.exponent().is_some_and(|exponent| exponent.abs() < FAR) {
            (sum, left) = (sum.times(&sum), left - 1);
        }
        (sum, left)
    }

    fn exponent(&self) -> Option<i32> {
        self.parts.iter().flatten().filter_map(Float::get_exp).max()
    }

    /// The parts of one entry of e^A.
    fn pair_at(&self, place: usize) -> impl Iterator<Item = &Float> {
        self.parts[..2].iter().filter_map(move |part| part.get(place))
    }

    /// The real and any imaginary part, from index `first`.
    fn pair(&self, first: usize) -> Parts {
        self.parts[first..][..2].iter().filter(|part| !part.is_empty()).cloned().collect()
    }
}

/// The largest column sum of the entries' moduli, each passed through `weight`.
fn weighted_norm(parts: &[Vec<Float>], order: usize, weight: impl Fn(Float) -> Float) -> Float {
    let modulus = |place: usize| parts.iter().fold(Float::new(64), |modulus, part| modulus.hypot(&part[place]));
    let column = |j: usize| (0..order).fold(Float::new(64), |sum, i| sum + weight(modulus(i * order + j)));
    (0..order).fold(Float::new(64), |largest, j| largest.max(&column(j)))
}

pub fn norm(parts: &[Vec<Float>], order: usize) -> Float {
    weighted_norm(parts, order, |modulus| modulus)
}

/// ‖got − exact‖₁ / ‖exact‖₁, for a format of so many `bits` whose smallest normal number is `floor`.
///
/// A smaller entry counts as 2^bits times the most that rounding it can cost, so correct rounding is within 2^-bits.
pub fn distance(got: &Parts, exact: &Parts, order: usize, floor: f64, bits: u32) -> f64 {
    let difference = |(got, exact): (&Vec<Float>, &Vec<Float>)| {
        got.iter().zip(exact).map(|(got, exact)| Float::with_val(64, got - exact)).collect()
    };
    let floor = Float::with_val(53, floor);
    let size = weighted_norm(exact, order, |modulus| (modulus.clone() << bits).min(&floor).max(&modulus)).max(&floor);
    (norm(&got.iter().zip(exact).map(difference).collect::<Parts>(), order) / size).to_f64()
}

/// e^A of finite entries, or with a `direction` its derivative there. None if no precision settles it.
pub fn exponential(a: &Parts, direction: Option<&Parts>, order: usize) -> Option<Exponential> {
    let part = |parts: Option<&Parts>, index| parts.and_then(|parts| parts.get(index)).cloned().unwrap_or_default();
    let parts = [part(Some(a), 0), part(Some(a), IMAGINARY), part(direction, 0), part(direction, IMAGINARY)];
    let matrix = Matrix { order, precision: 64, parts };
    let squarings = norm(a, order).get_exp().map_or(0, |exponent| (exponent + SMALLNESS as i32).max(0) as u32);

    // The squarings' share keeps even the first run from losing a small entry of A beside the 1 of I.
    let mut precision = AGREEMENT + 24 + squarings;
    let mut previous = matrix.exp(squarings, precision);
    let wanted = if direction.is_some() { DUAL } else { 0 };
    while precision <= MAX_PRECISION {
        precision += precision / 2;
        let (next, left) = matrix.exp(squarings, precision);
        // Roundings alone can send a run far out, so those that stop there must agree as well.
        let (compared, floor) = if left == 0 { (wanted, f64::MIN_POSITIVE) } else { (0, 0.0) };
        let apart = distance(&previous.0.pair(compared), &next.pair(compared), order, floor, 0);
        if left == previous.1 && apart < 0.5_f64.powi(AGREEMENT as i32) {
            if next.exponent() < Some(FAR) {
                return Some(Exponential::Values { wanted: next.pair(wanted), plain: next.pair(0) });
            }
            let is_huge = |k: usize| next.pair_at(k * (order + 1)).any(|entry| entry.get_exp() > Some(FAR / 2));
            return Some(Exponential::Huge((0..order).map(is_huge).collect()));
        }
        previous = (next, left);
    }
    None
}
