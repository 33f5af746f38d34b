//! Roundings, and the orders in which kernels add.

use std::f32::consts::LOG2_E;

use half::{bf16, f16};

use super::tensor::zip;

/// A dtype under test.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Float {
    BF16,
    F16,
    F32,
}

impl Float {
    pub fn round(self, value: f32) -> f32 {
        match self {
            Self::BF16 => bf16::from_f32(value).to_f32(),
            Self::F16 => f16::from_f32(value).to_f32(),
            Self::F32 => value,
        }
    }

    pub fn truncate(self, value: f32) -> f32 {
        match self {
            _ if self.round(value).abs() <= value.abs() || value.is_nan() => self.round(value),
            Self::BF16 => bf16::from_bits(bf16::from_f32(value).to_bits() - 1).to_f32(),
            _ => f16::from_bits(f16::from_f32(value).to_bits() - 1).to_f32(),
        }
    }
}

/// An f32 operand as tensor cores read it, with 10 fraction bits.
pub fn cut_to_tf32(value: f32) -> f32 {
    f32::from_bits(value.to_bits() & !0x1fff)
}

pub fn round_to_tf32(value: f32) -> f32 {
    cut_to_tf32(f32::from_bits(value.to_bits() + 0x1000))
}

pub fn exp(x: f32) -> f32 {
    libm::expf(x)
}

/// As CUDA's `__expf` computes it.
pub fn exp_in_base_2(x: f32) -> f32 {
    libm::exp2f(x * LOG2_E)
}

pub fn log(x: f32) -> f32 {
    libm::logf(x)
}

pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

pub fn max(values: &[f32]) -> f32 {
    values.iter().fold(f32::NEG_INFINITY, |top, &value| top.max(value))
}

pub type Sum<'a> = &'a dyn Fn(&[f32]) -> f32;

pub fn serial(terms: &[f32]) -> f32 {
    terms.iter().fold(0.0, |sum, term| sum + term)
}

pub fn reversed(terms: &[f32]) -> f32 {
    terms.iter().rev().fold(0.0, |sum, term| sum + term)
}

pub fn pairwise(terms: &[f32]) -> f32 {
    pairwise_in(Float::F32, terms)
}

pub fn pairwise_in(dtype: Float, terms: &[f32]) -> f32 {
    if terms.len() <= 1 {
        return serial(terms);
    }
    let (left, right) = terms.split_at(terms.len() / 2);
    dtype.round(pairwise_in(dtype, left) + pairwise_in(dtype, right))
}

/// Each lane adds every `count`th term, and a tree joins the lanes: a SIMD loop, or a warp with shuffles.
pub fn lanes(count: usize, terms: &[f32]) -> f32 {
    lanes_in(Float::F32, count, terms)
}

pub fn lanes_in(dtype: Float, count: usize, terms: &[f32]) -> f32 {
    let mut sums = vec![0.0; count];
    for block in terms.chunks(count) {
        sums.iter_mut().zip(block).for_each(|(sum, term)| *sum = dtype.round(*sum + term));
    }
    pairwise_in(dtype, &sums)
}

pub fn warp(terms: &[f32]) -> f32 {
    lanes(32, terms)
}

/// Sums of blocks, added in turn as by atomics.
pub fn blocks(size: usize, terms: &[f32]) -> f32 {
    terms.chunks(size).fold(0.0, |sum, block| sum + serial(block))
}

/// The same, into an accumulator of this dtype.
pub fn blocks_into(dtype: Float, size: usize, terms: &[f32]) -> f32 {
    terms.chunks(size).fold(0.0, |sum, block| dtype.round(sum + serial(block)))
}

pub fn serial_in(dtype: Float, terms: &[f32]) -> f32 {
    terms.iter().fold(0.0, |sum, term| dtype.round(sum + term))
}

/// Kahan's compensated sum.
pub fn compensated(terms: &[f32]) -> f32 {
    let step = |(sum, lost): (f32, f32), term: &f32| {
        let corrected = term - lost;
        (sum + corrected, ((sum + corrected) - sum) - corrected)
    };
    terms.iter().fold((0.0, 0.0), step).0
}

pub fn in_f64(terms: &[f32]) -> f32 {
    terms.iter().map(|&term| f64::from(term)).sum::<f64>() as f32
}

pub fn products(a: &[f32], b: &[f32]) -> Vec<f32> {
    zip(a, b, &|a, b| a * b)
}

pub type Dot<'a> = &'a dyn Fn(&[f32], &[f32]) -> f32;

pub fn fused_dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).fold(0.0, |sum, (&a, &b)| libm::fmaf(a, b, sum))
}

pub fn plain_dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + a * b)
}

/// Tensor cores, after Fasi, Higham, Mikaitis and Pranesh (2021): a block of exact products and the accumulator are
/// aligned to the largest of them, cut to some fraction bits, and added. The sum is cut too.
#[derive(Clone, Copy)]
pub struct TensorCore {
    pub block: usize,
    pub fraction_bits: i32,
}

impl TensorCore {
    pub const VOLTA: Self = Self { block: 4, fraction_bits: 23 };
    pub const AMPERE: Self = Self { block: 8, fraction_bits: 24 };
    pub const HOPPER: Self = Self { block: 16, fraction_bits: 25 };
    /// As Hopper adds products of fp8.
    pub const NARROW: Self = Self { block: 32, fraction_bits: 13 };

    pub fn dot(self, a: &[f32], b: &[f32]) -> f32 {
        // The cast cuts towards zero.
        let cut = |value: f64, unit: f64| (value / unit) as i64 as f64 * unit;
        let unit_of = |value: f64, bits: i32| {
            f64::from_bits(value.max(1e-200).to_bits() & 0x7ff << 52) / f64::from(1_u32 << bits)
        };
        let add_block = |sum: f64, (a, b): (&[f32], &[f32])| {
            let terms = || a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).chain([sum]);
            let unit = unit_of(terms().fold(0.0, |top, term| term.abs().max(top)), self.fraction_bits);
            let total: f64 = terms().map(|term| cut(term, unit)).sum();
            cut(total, unit_of(total.abs(), self.fraction_bits.min(23)))
        };
        a.chunks(self.block).zip(b.chunks(self.block)).fold(0.0, add_block) as f32
    }
}

/// The mean, and the sum of squared deviations from it.
pub type Moments<'a> = &'a dyn Fn(&[f32]) -> (f32, f32);

pub fn two_pass(sum: Sum, x: &[f32]) -> (f32, f32) {
    let mean = sum(x) / x.len() as f32;
    (mean, sum(&super::tensor::map(x, &|x| (x - mean) * (x - mean))))
}

/// Welford's running update.
pub fn welford(x: &[f32]) -> (f32, f32) {
    x.iter().enumerate().fold((0.0, 0.0), |(mean, squares), (index, x)| {
        let next = mean + (x - mean) / (index + 1) as f32;
        (next, squares + (x - mean) * (x - next))
    })
}

/// Welford's update in each half, joined by the formula of Chan, Golub and LeVeque.
pub fn merged_welford(x: &[f32]) -> (f32, f32) {
    if x.len() <= 16 {
        return welford(x);
    }
    let (left, right) = x.split_at(x.len() / 2);
    let ((left_mean, left_squares), (right_mean, right_squares)) = (merged_welford(left), merged_welford(right));
    let (gap, share) = (right_mean - left_mean, right.len() as f32 / x.len() as f32);
    (left_mean + gap * share, left_squares + right_squares + gap * gap * left.len() as f32 * share)
}

/// E[x²] − E[x]², which cancels.
pub fn one_pass(sum: Sum, x: &[f32]) -> (f32, f32) {
    let count = x.len() as f32;
    let mean = sum(x) / count;
    (mean, (sum(&products(x, x)) / count - mean * mean).max(0.0) * count)
}
