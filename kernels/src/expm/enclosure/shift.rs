//! e^A = e^μ·e^(A − μI), where μ is the mean of the eigenvalues. If all are near it, that saves the squarings.

use super::ball::Ball;
use super::magnitude::Magnitude;
use super::series::{Outcome, Plan};
use super::square::Square;

/// A shift is below 2^this, so that its exponential is nowhere near [`FAR`](super::series::FAR).
const LARGEST: i128 = 80;

pub struct Shifted {
    /// A − μI.
    a: Square<Ball>,
    mean: Ball,
    pub plan: Plan,
}

fn exp(x: &Ball, precision: u64) -> Ball {
    let squarings = (x.size().ceiling() + 8).max(0);
    let (precision, one, mut small) = (precision + squarings as u64, Ball::of(1.0), x.clone());
    small.shift(-squarings);
    let nested = |inner: Ball, k: u64| {
        Ball::sum_of_products([(&one, &one), (&small, &inner.divided(k, precision))].into_iter(), precision)
    };
    // Each term is 2^-8 of the one before, or less.
    let mut sum = (1..=precision / 8 + 1).rev().fold(one.clone(), nested);
    sum.radius = sum.radius + Magnitude::two_to(-i128::from(precision));
    (0..squarings).fold(sum, |sum, _| Ball::sum_of_products([(&sum, &sum)].into_iter(), precision))
}

impl Shifted {
    /// None unless it needs clearly fewer squarings than the `unshifted` plan.
    pub fn new(a: &Square<Ball>, unshifted: &Plan, precision: u64) -> Option<Self> {
        let (one, minus_one) = (Ball::of(1.0), Ball::of(-1.0));
        let trace = Ball::sum_of_products((0..a.size).map(|i| (a.at(i, i), &one)), precision);
        (0..LARGEST).contains(&trace.size().ceiling()).then_some(())?;
        // Any number will do, so it has no error.
        let mean = Ball { radius: Magnitude::ZERO, ..trace.divided(a.size as u64, precision) };
        let a = a.by_entries(|i, j| match i == j {
            true => Ball::sum_of_products([(a.at(i, i), &one), (&mean, &minus_one)].into_iter(), precision),
            false => a.at(i, j).clone(),
        });
        let plan = Plan::new(&a, precision);
        (plan.squarings + 4 < unshifted.squarings).then_some(Self { a, mean, plan })
    }

    pub fn run(self, paths: &Square<Magnitude>) -> Outcome {
        let (precision, factor) = (self.plan.precision, exp(&self.mean, self.plan.precision));
        match self.plan.run(&self.a, paths) {
            Outcome::Whole(x) => {
                Outcome::Whole(x.map(|entry| Ball::sum_of_products([(entry, &factor)].into_iter(), precision)))
            }
            other => other,
        }
    }
}
