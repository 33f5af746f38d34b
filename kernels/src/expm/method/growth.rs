//! How much the squarings can amplify an error, by the logarithmic norm: ‖e^(tA)‖ ≤ e^(t·μ(A)).
//!
//! A bound from the norms of the squares multiplies their excess over 1 at every step. This one pays it once, which is
//! what a rotation, a Markov chain or a diffusion needs.

use crate::dtype::two_to;

/// At least ‖e^(sA)·E·e^(tA)‖₁ / ‖E‖₁ for s + t ≤ 1, where A is `b`·2^squarings.
#[inline(never)]
pub fn amplification<T: Copy + Into<f64>>(b: &[T], size: usize, stride: usize, squarings: u32) -> f64 {
    let (entry, count) = (|i: usize, j: usize| -> f64 { b[i * stride + j].into() }, size as f64);
    let growth = |other: &dyn Fn(usize, usize) -> f64| {
        let line = |i: usize| {
            let sum: f64 = (0..size).filter(|&j| j != i).map(|j| other(i, j).abs()).sum();
            entry(i, i) + sum * (1.0 + count * f64::EPSILON)
        };
        let rate = (0..size).map(line).fold(0.0, f64::max) * two_to(squarings.min(1023) as i32);
        // 1.45 is above 1 / ln 2.
        two_to((1.45 * rate).ceil().min(1000.0) as i32)
    };
    // In the 1-norm, the 2-norm by Gershgorin's circles, and the ∞-norm, each with the cost of the change of norm.
    let of_symmetric_part = growth(&|i, j| (entry(i, j) + entry(j, i)) / 2.0);
    growth(&|i, j| entry(j, i)).min(count * of_symmetric_part).min(count * count * growth(&entry))
}
