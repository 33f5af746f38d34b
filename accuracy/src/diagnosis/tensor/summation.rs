//! The faulty ways to add that a replay knows.

use super::replay::cut;
use crate::exact::{Precision, binade};
use crate::number::two_to;

/// Hopper's tensor cores add products of fp8 in blocks of this many, and cut them to this many significant bits
/// (Khattak and Mikaitis).
const FP8_BLOCK: usize = 32;
pub const FP8_ACCUMULATOR_BITS: u32 = 14;

/// A way to add up terms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Adder {
    Exact,
    /// The sums of blocks of this size go into a narrow accumulator in turn.
    Blocks(usize, Precision),
    /// The sums of blocks of this size are stored narrow, and then added exactly.
    StoredBlocks(usize, Precision),
    /// Each of so many narrow accumulators takes every so-manyth term, and a narrow tree joins them.
    Lanes(usize, Precision),
    /// A narrow tree, by halves.
    Tree(Precision),
    Fp8TensorCore,
    /// Only so many terms are added.
    First(usize),
}

impl Adder {
    pub fn total(self, terms: &[f64]) -> f64 {
        let exact = |terms: &[f64]| terms.iter().sum::<f64>();
        match self {
            Self::Exact => exact(terms),
            Self::First(count) => exact(&terms[..count.min(terms.len())]),
            Self::Blocks(size, precision) => {
                let limits = precision.limits();
                terms.chunks(size).fold(0.0, |sum, block| limits.round(sum + exact(block)))
            }
            Self::StoredBlocks(size, precision) => {
                let limits = precision.limits();
                terms.chunks(size).map(|block| limits.round(exact(block))).sum()
            }
            Self::Lanes(count, precision) => {
                let (limits, mut sums) = (precision.limits(), vec![0.0; count]);
                for block in terms.chunks(count) {
                    sums.iter_mut().zip(block).for_each(|(sum, term)| *sum = limits.round(*sum + term));
                }
                Self::Tree(precision).total(&sums)
            }
            Self::Tree(precision) => {
                let limits = precision.limits();
                tree(terms, &|sum| limits.round(sum))
            }
            Self::Fp8TensorCore => terms.chunks(FP8_BLOCK).fold(0.0, |sum, block| {
                let unit = |size: f64| binade(size.max(two_to(-500))) * two_to(1 - FP8_ACCUMULATOR_BITS as i32);
                let aligned = unit(block.iter().fold(sum.abs(), |top: f64, term| top.max(term.abs())));
                let total = block.iter().fold(cut(sum, aligned), |total, &term| total + cut(term, aligned));
                cut(total, unit(total.abs()))
            }),
        }
    }

    /// Running sums. Within a block they are exact, and what is carried to the next one is narrow.
    pub fn scan(self, terms: &mut [f64]) {
        let (size, limits) = match self {
            Self::Blocks(size, precision) => (size, precision.limits()),
            _ => (usize::MAX, Precision::F64.limits()),
        };
        let mut sum = 0.0;
        for block in terms.chunks_mut(size) {
            for term in block {
                sum += *term;
                *term = sum;
            }
            sum = limits.round(sum);
        }
    }
}

fn tree(terms: &[f64], round: &dyn Fn(f64) -> f64) -> f64 {
    if terms.len() <= 1 {
        return terms.iter().sum();
    }
    let (left, right) = terms.split_at(terms.len() / 2);
    round(tree(left, round) + tree(right, round))
}
