//! e^A in balls of one precision: a Taylor polynomial of B = A/2^s with a bound on its tail, squared s times.
//!
//! The scaling follows ‖A^q‖^(1/q), which can lie far below ‖A‖ (Al-Mohy and Higham, 2009). So a matrix that is nearly
//! nilpotent needs few of the squarings that would cancel.

use super::ball::Ball;
use super::magnitude::Magnitude;
use super::square::Square;

/// The powers of B shrink by at least so many bits each, in the long run.
const SMALLNESS: i128 = 4;
/// No product returns from beyond 2^±this, and no squaring from there overflows an exponent.
pub const FAR: i128 = 1 << 100;

pub enum Outcome {
    Whole(Square<Ball>),
    /// e^(tA) for some t up to 1, at which it has passed [`FAR`].
    Huge(Square<Ball>),
    /// The errors have grown as large as the matrix.
    Lost,
}

pub struct Plan {
    pub precision: u64,
    pub squarings: i128,
    /// B^step.
    power: Square<Ball>,
    step: usize,
    /// The polynomial has so many times `step` terms.
    blocks: usize,
    /// No entry of the other terms' sum is larger.
    tail: Magnitude,
}

fn scaled(matrix: &Square<Ball>, bits: i128) -> Square<Ball> {
    let mut copy = matrix.clone();
    copy.entries.iter_mut().for_each(|entry| entry.shift(bits));
    copy
}

impl Plan {
    pub fn new(a: &Square<Ball>, precision: u64) -> Self {
        // ‖A^(2^j)‖ < 2^norms[j]. The floor is for a power that is zero.
        let floor = -64 * i128::from(precision);
        let norm = |power: &Square<Ball>| power.map(Ball::reach).norm().ceiling().max(floor);
        let rate = |norms: &[i128]| (((norms[norms.len() - 1] - 1) >> (norms.len() - 1)) + 1).max(-SMALLNESS);
        let (mut norms, mut latest) = (vec![norm(a)], a.clone());
        let (mut power, mut kept) = (a.clone(), 1);
        while kept < 4 || 1 << norms.len() <= precision / 8 && rate(&norms[..kept]) > 1 - SMALLNESS {
            latest = latest.times(&latest, precision);
            norms.push(norm(&latest));
            // A longer step costs products, so it must save a few squarings.
            if kept < 4 || rate(&norms) + 2 < rate(&norms[..kept]) {
                (power, kept) = (latest.clone(), norms.len());
            }
        }
        let (rate, step) = (rate(&norms[..kept]), 1 << (kept - 1));
        let squarings = rate + SMALLNESS;
        // With the bits of k, ‖B^k‖ < 2^(hump − k·SMALLNESS).
        let hump: i128 = norms[..kept].iter().enumerate().map(|(j, norm)| (norm - (rate << j)).max(0)).sum();
        let (mut terms, mut exponent) = (0_usize, hump + 1);
        while exponent > -i128::from(precision) || terms % step != 0 {
            terms += 1;
            exponent -= SMALLNESS + i128::from(terms.ilog2());
        }
        let power = scaled(&power, -squarings * step as i128);
        Self { precision, squarings, power, step, blocks: terms / step, tail: Magnitude::two_to(exponent) }
    }

    /// How many matrix products are left.
    pub fn products(&self) -> f64 {
        (self.step + self.blocks) as f64 + self.squarings as f64
    }

    /// Horner's rule in B, with polynomials in B^step as coefficients. So no error meets more than `step` factors of B.
    fn polynomial(&self, a: &Square<Ball>, paths: &Square<Magnitude>) -> Square<Ball> {
        let (precision, b, one) = (self.precision, scaled(a, -self.squarings), Ball::of(1.0));
        let mut powers = vec![a.by_entries(|i, j| Ball::of((i == j).into())), self.power.clone()];
        while powers.len() < self.blocks {
            powers.push(powers[powers.len() - 1].times(&self.power, precision));
        }
        let mut inverse_factorials = vec![one.clone()];
        for k in 1..self.step * self.blocks {
            inverse_factorials.push(inverse_factorials[k - 1].clone().divided(k as u64, precision));
        }
        let mut sum = a.map(|_| Ball::ZERO);
        for first in (0..self.step).rev() {
            let higher = if first + 1 == self.step { sum } else { sum.times(&b, precision) };
            sum = a.by_entries(|i, j| {
                let weights = inverse_factorials[first..].iter().step_by(self.step);
                let terms = powers.iter().map(|power| power.at(i, j)).zip(weights);
                Ball::sum_of_products(terms.chain([(higher.at(i, j), &one)]), precision)
            });
        }
        for (entry, &path) in sum.entries.iter_mut().zip(&paths.entries) {
            entry.radius = entry.radius + self.tail * path;
        }
        sum
    }

    /// `paths` are those of A. Off them, every power is zero.
    pub fn run(self, a: &Square<Ball>, paths: &Square<Magnitude>) -> Outcome {
        let mut x = self.polynomial(a, paths);
        drop(self.power);
        for _ in 0..self.squarings {
            let (norm, error) = (x.map(Ball::size).norm(), x.map(|entry| entry.radius).norm());
            if error.shifted(2) > norm && error.ceiling() > -2 {
                return Outcome::Lost;
            }
            match (norm + error).ceiling() {
                FAR.. => return Outcome::Huge(x),
                // Nothing brings it back into any dtype's range.
                ..-0x1_0000_0000 => return Outcome::Whole(x.map(|_| Ball::ZERO)),
                _ => x = x.times(&x, self.precision),
            }
        }
        Outcome::Whole(x)
    }
}
