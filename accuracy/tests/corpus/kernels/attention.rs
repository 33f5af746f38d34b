//! Attention, whole and in tiles as in FlashAttention (Dao and others, 2022).

use std::f32::consts::LOG2_E;

use super::Cause::*;
use super::numerics::*;
use super::tensor::{map, padded};
use super::*;

const CAUSAL: &str = "attention; causal=true";

pub static DESIGNS: &[Design] = &[
    sound("attention", "whole rows", ALL, |_, t| WHOLE.run(t)),
    sound("attention", "weights stored", HALVES, |d, t| Attention { weights: d, ..WHOLE }.run(t)),
    sound("attention", "tiles", ALL, |d, t| Attention { weights: d, ..TILED }.run(t)),
    sound("attention", "tiles in base 2", ALL, |d, t| Attention { weights: d, in_base_2: true, ..TILED }.run(t)),
    sound("attention", "tiles on tensor cores", HALVES, |d, t| {
        Attention { weights: d, in_base_2: true, dot: |a, b| TensorCore::HOPPER.dot(a, b), ..TILED }.run(t)
    }),
    sound(CAUSAL, "whole rows", ALL, |_, t| Attention { visible: |row, _| row + 1, ..WHOLE }.run(t)),
    sound(CAUSAL, "tiles", ALL, |d, t| Attention { weights: d, visible: |row, _| row + 1, ..TILED }.run(t)),
    faulty("attention", "scores stored", HALVES, Narrow, |d, t| Attention { scores: d, ..WHOLE }.run(t)),
    faulty("attention", "narrow accumulator", HALVES, Narrow, |d, t| Attention { tile: 1, output: d, ..TILED }.run(t)),
    faulty("attention", "weights in bf16", &[Float::F16, Float::F32], NarrowAs("bf16"), |_, t| {
        Attention { weights: Float::BF16, ..TILED }.run(t)
    }),
    faulty("attention", "tf32", F32, NarrowAs("tf32"), |_, t| {
        Attention { dot: |a, b| plain_dot(&map(a, &cut_to_tf32), &map(b, &cut_to_tf32)), ..TILED }.run(t)
    }),
    faulty("attention", "no scale", ALL, Other("scale"), |_, t| Attention { scale: |_| 1.0, ..TILED }.run(t)),
    faulty("attention", "scale of 1/d", ALL, Other("1/d"), |_, t| Attention { scale: |d| 1.0 / d, ..TILED }.run(t)),
    faulty("attention", "output not rescaled", ALL, Unnamed, |_, t| Attention { rescales: false, ..TILED }.run(t)),
    faulty("attention", "no maximum subtracted", ALL, WrongSpecial, |_, t| {
        Attention { shift: |_| 0.0, ..WHOLE }.run(t)
    }),
    faulty("attention", "padded keys not masked", ALL, Other("padded"), |_, t| {
        Attention { pads: true, ..TILED }.run(t)
    }),
    faulty("attention", "last keys left out", ALL, Region, |_, t| {
        Attention { visible: |_, keys| keys / 8 * 8, ..TILED }.run(t)
    }),
    faulty("attention", "every head reads the first one's values", ALL, Batch, |_, t| {
        let first = t[2].by_row(&|index, _| t[2].row(index % t[2].height()).to_vec());
        TILED.run(&[t[0].clone(), t[1].clone(), first])
    }),
    faulty("attention", "as many keys as queries", ALL, Unnamed, |_, t| {
        let first = |head: Tensor| head.values[..t[0].height() * t[0].width()].to_vec();
        let cut = |keys: &Tensor| Tensor { values: heads(keys).into_iter().flat_map(first).collect(), ..t[0].clone() };
        TILED.run(&[t[0].clone(), cut(&t[1]), cut(&t[2])])
    }),
    faulty(CAUSAL, "no mask", ALL, Other("mask"), |_, t| TILED.run(t)),
    faulty(CAUSAL, "one key too many", ALL, Other("one key"), |_, t| {
        Attention { visible: |row, keys| keys.min(row + 2), ..TILED }.run(t)
    }),
    faulty(CAUSAL, "only whole tiles masked", ALL, Unnamed, |_, t| {
        Attention { visible: |row, keys| keys.min((row + 1).next_multiple_of(16)), ..TILED }.run(t)
    }),
];

#[derive(Clone, Copy)]
struct Attention {
    tile: usize,
    dot: fn(&[f32], &[f32]) -> f32,
    /// From the length of a key.
    scale: fn(f32) -> f32,
    /// How many keys a query sees, from its index and their count.
    visible: fn(usize, usize) -> usize,
    /// What is subtracted from the scores, from their maximum.
    shift: fn(f32) -> f32,
    in_base_2: bool,
    rescales: bool,
    /// Whether the last tile is filled with keys of zero.
    pads: bool,
    scores: Float,
    weights: Float,
    output: Float,
}

const TILED: Attention = Attention {
    tile: 32,
    dot: plain_dot,
    scale: |length| 1.0 / length.sqrt(),
    visible: |_, keys| keys,
    shift: |top| top,
    in_base_2: false,
    rescales: true,
    pads: false,
    scores: Float::F32,
    weights: Float::F32,
    output: Float::F32,
};
const WHOLE: Attention = Attention { tile: usize::MAX, ..TILED };

/// The matrices of a tensor's last two axes.
pub fn heads(tensor: &Tensor) -> Vec<Tensor> {
    let shape = vec![tensor.height(), tensor.width()];
    tensor
        .values
        .chunks(shape[0] * shape[1])
        .map(|head| Tensor { shape: shape.clone(), values: head.to_vec() })
        .collect()
}

impl Attention {
    fn run(&self, operands: &[Tensor]) -> Tensor {
        let (queries, keys) = (&operands[0], heads(&operands[1]));
        let values: Vec<Tensor> = heads(&operands[2]).iter().map(Tensor::transposed).collect();
        let scale = (self.scale)(queries.width() as f32) * if self.in_base_2 { LOG2_E } else { 1.0 };
        queries.by_row(&|index, query| {
            let (head, position) = (index / queries.height(), index % queries.height());
            let score = |key| self.scores.round((self.dot)(query, keys[head].row(key)) * scale);
            let scores: Vec<f32> = (0..(self.visible)(position, keys[head].height())).map(score).collect();
            let scores = if self.pads { padded(&scores, self.tile, 0.0) } else { scores };
            self.weighted(&scores, &values[head])
        })
    }

    /// `columns` holds the values' columns as its rows.
    fn weighted(&self, scores: &[f32], columns: &Tensor) -> Vec<f32> {
        let power = if self.in_base_2 { libm::exp2f } else { exp };
        let (mut shift, mut divisor, mut output) = (f32::NEG_INFINITY, 0.0, vec![0.0; columns.row_count()]);
        for (index, tile) in scores.chunks(self.tile).enumerate() {
            let next = (self.shift)(shift.max(max(tile)));
            let (factor, powers) = (power(shift - next), map(tile, &|score| power(score - next)));
            (shift, divisor) = (next, divisor * factor + pairwise(&powers));
            // A kernel that has the whole row divides before it multiplies.
            let early_divisor = if self.tile == WHOLE.tile { std::mem::replace(&mut divisor, 1.0) } else { 1.0 };
            let weights = map(&powers, &|power| self.weights.round(power / early_divisor));
            for (column, sum) in output.iter_mut().enumerate() {
                let kept = if self.rescales { *sum * factor } else { *sum };
                let values = &columns.row(column)[index * self.tile..];
                *sum = self.output.round(kept + (self.dot)(&weights, &values[..values.len().min(tile.len())]));
            }
        }
        map(&output, &|sum| sum / divisor)
    }
}
