//! e^A and its derivative in MPFR: the Taylor series of A/2^s, then s squarings.
//!
//! None of the kernel's devices is used. Precision alone makes it right, and rises until two runs agree. They could
//! agree in losing the same small terms, or in being exact by luck. So the first has noise added at every step, which shows
//! how far any rounding can grow.

use rayon::prelude::*;
use rug::Float;

use crate::support::hash;

/// Two runs agree if they are this many bits alike, in the 1-norm.
const AGREEMENT: u32 = 72;
const MAX_PRECISION: u32 = 1 << 15;
/// The scaled matrix has a norm below 2^-SMALLNESS.
const SMALLNESS: u32 = 6;
/// No power of a matrix of any dtype returns from beyond 2^±FAR.
const FAR: i32 = 1 << 20;

/// A difference is taken over 2^-this of the norm.
const STEP_BITS: u32 = 80;

/// The bits of a part's index: whether it is a multiple of i, with i² = −1, and of ε, with ε² = 0.
/// e^(A + εG) = e^A + ε·L(A, G) gives the derivative.
const IMAGINARY: usize = 1;
const DUAL: usize = 2;

/// The row-major entries of a real matrix, or of the real and the imaginary part of a complex one.
pub type Parts = Vec<Vec<Float>>;

pub enum Exponential {
    /// What was asked for, e^A itself, and the condition number of that unless it vanishes.
    Values { wanted: Parts, plain: Parts, condition: Option<f64> },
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

    /// The Taylor series, nested from its last term: I + B·(I + B/2·(…)). The terms come a few at a time, from stored powers.
    fn series(self) -> Self {
        let (mut terms, mut bits) = (0_u32, 0);
        while bits <= self.precision {
            terms += 1;
            bits += SMALLNESS + terms.ilog2();
        }
        let (step, mut identity) = (terms.isqrt() + 1, self.clone());
        identity.entries().for_each(|entry| *entry = Float::new(self.precision));
        let mut sum = identity.clone();
        identity.parts[0].iter_mut().step_by(self.order + 1).for_each(|entry| *entry += 1);
        let mut powers = vec![identity, self];
        (1..step as usize).for_each(|last| powers.push(powers[last].times(&powers[1])));
        for k in (0..(terms + 1).next_multiple_of(step)).rev() {
            if (k + 1) % step == 0 {
                sum = sum.times(&powers[step as usize]);
            }
            for (sum, power) in sum.entries().zip(powers[(k % step) as usize].parts.iter().flatten()) {
                *sum /= k + 1;
                *sum += power;
            }
        }
        sum
    }

    /// Moves every entry by up to a few of its last places.
    fn dither(&mut self, step: u32) {
        let precision = self.precision;
        for (place, entry) in self.entries().enumerate() {
            *entry += Float::with_val(32, &*entry * noise(place, step)) >> (precision - 3);
        }
    }

    /// Squares only until the entries are [`FAR`] out, and says how many squarings are then left.
    fn exp(&self, squarings: u32, precision: u32, is_noisy: bool) -> (Self, u32) {
        let mut scaled = Self { precision, ..self.clone() };
        scaled.entries().for_each(|entry| *entry = Float::with_val(precision, &*entry) >> squarings);
        let mut sum = scaled.series();
        let mut left = squarings;
        while left > 0 && sum.exponent().is_some_and(|exponent| exponent.abs() < FAR) {
            if is_noisy {
                sum.dither(left);
            }
            (sum, left) = (sum.times(&sum), left - 1);
        }
        (sum, left)
    }

    /// The derivative of e^A in a direction, from `plain`, which is e^A. A difference of two runs is the quicker way to
    /// it, where that is small enough to be linear.
    fn slope(&self, plain: &Self, direction: &Parts, squarings: u32) -> Parts {
        let step = (norm(&self.pair(0), self.order).max(&Float::with_val(2, 1)) / frobenius(direction)) >> STEP_BITS;
        let mut moved = Self { parts: with_direction(&self.pair(0), None), ..*self };
        for (entry, change) in moved.entries().zip(direction.iter().flatten()) {
            *entry = Float::with_val(plain.precision, change * &step + &*entry);
        }
        let (mut moved, left) = moved.exp(squarings, plain.precision, false);
        if left > 0 || distance(&moved.pair(0), &plain.pair(0), self.order, 0.0, 0) > 1e-3 {
            let dual = Self { parts: with_direction(&self.pair(0), Some(direction)), ..*self };
            return dual.exp(squarings, plain.precision, false).0.pair(DUAL);
        }
        moved
            .entries()
            .zip(plain.parts.iter().flatten())
            .for_each(|(entry, plain)| *entry = Float::with_val(64, &*entry - plain) / &step);
        moved.pair(0)
    }

    /// ‖L‖·‖A‖ / ‖e^A‖ in the Frobenius norm, where L is the derivative. One step of the power method on LᴴL gives ‖L‖
    /// from below (Kenney and Laub, 1989).
    fn condition(&self, plain: &Self, squarings: u32) -> Option<f64> {
        let (order, a) = (self.order, self.pair(0));
        let drawn = |part| (0..order * order).map(|place| Float::with_val(53, noise(place, part))).collect();
        let first = self.slope(plain, &(0..a.len() as u32).map(drawn).collect(), squarings);
        frobenius(&first).is_normal().then_some(())?;
        let adjoint = |(part, sign): (&Vec<Float>, i32)| {
            (0..order * order).map(|place| part[place % order * order + place / order].clone() * sign).collect()
        };
        let second = self.slope(plain, &first.iter().zip([1, -1]).map(adjoint).collect(), squarings);
        let condition = frobenius(&second) / frobenius(&first) * frobenius(&a) / frobenius(&plain.pair(0));
        condition.is_finite().then(|| Float::with_val(10, condition).to_f64().min(f64::MAX))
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

/// Of either sign, and from ½ to 1 in size.
fn noise(place: usize, step: u32) -> f64 {
    let half = hash([place as u64, step.into()]) as i64 as f64 / 2_f64.powi(64);
    half + 0.5_f64.copysign(half)
}

fn frobenius(parts: &Parts) -> Float {
    parts.iter().flatten().fold(Float::new(64), |sum, entry| sum + entry * entry).sqrt()
}

fn with_direction(a: &Parts, direction: Option<&Parts>) -> [Vec<Float>; 4] {
    let part = |parts: Option<&Parts>, index| parts.and_then(|parts| parts.get(index)).cloned().unwrap_or_default();
    [part(Some(a), 0), part(Some(a), IMAGINARY), part(direction, 0), part(direction, IMAGINARY)]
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
pub fn exponential(a: &Parts, direction: Option<&Parts>, order: usize, with_condition: bool) -> Option<Exponential> {
    let matrix = Matrix { order, precision: 64, parts: with_direction(a, direction) };
    let squarings = norm(a, order).get_exp().map_or(0, |exponent| (exponent + SMALLNESS as i32).max(0) as u32);

    // The squarings' share keeps even the first run from losing a small entry of A beside the 1 of I.
    let mut precision = AGREEMENT + 24 + squarings;
    let wanted = if direction.is_some() { DUAL } else { 0 };
    while precision <= MAX_PRECISION {
        let (previous, (next, left)) =
            (matrix.exp(squarings, precision, true), matrix.exp(squarings, precision + 64, false));
        // Roundings alone can send a run far out, so those that stop there must agree as well.
        let (compared, floor) = if left == 0 { (wanted, f64::MIN_POSITIVE) } else { (0, 0.0) };
        let apart = distance(&previous.0.pair(compared), &next.pair(compared), order, floor, 0);
        if left == previous.1 && apart < 0.5_f64.powi(AGREEMENT as i32) {
            if next.exponent() < Some(FAR) {
                let condition = (with_condition && left == 0).then(|| matrix.condition(&next, squarings)).flatten();
                return Some(Exponential::Values { wanted: next.pair(wanted), plain: next.pair(0), condition });
            }
            let is_huge = |k: usize| next.pair_at(k * (order + 1)).any(|entry| entry.get_exp() > Some(FAR / 2));
            return Some(Exponential::Huge((0..order).map(is_huge).collect()));
        }
        precision *= 2;
    }
    None
}
