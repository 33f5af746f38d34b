//! dot and matmul.

use super::Cause::*;
use super::numerics::*;
use super::tensor::{map, whole_blocks, zip};
use super::*;

pub static DESIGNS: &[Design] = &[
    sound("dot", "serial", ALL, |_, t| dots(t, &plain_dot)),
    sound("dot", "fused multiply-adds", ALL, |_, t| dots(t, &fused_dot)),
    sound("dot", "a warp", ALL, |_, t| dots(t, &|a, b| warp(&products(a, b)))),
    faulty("dot", "narrow accumulator", HALVES, Narrow, |d, t| dots(t, &|a, b| serial_in(d, &products(a, b)))),
    faulty("dot", "narrow products", HALVES, Narrow, |d, t| dots(t, &|a, b| warp(&zip(a, b, &|a, b| d.round(a * b))))),
    faulty("dot", "last term left out", ALL, Region, |_, t| dots(t, &|a, b| plain_dot(&a[..a.len() - 1], b))),
    faulty("dot", "truncating store", HALVES, Truncation, |d, t| dots(t, &fused_dot).truncated(d)),
    sound("matmul", "serial", ALL, |_, t| matmul(&t[0], &t[1], &plain_dot)),
    sound("matmul", "fused multiply-adds", ALL, |_, t| matmul(&t[0], &t[1], &fused_dot)),
    sound("matmul", "split along k", ALL, |_, t| matmul(&t[0], &t[1], &|a, b| blocks(64, &products(a, b)))),
    sound("matmul", "Volta's tensor cores", F16, |_, t| matmul(&t[0], &t[1], &|a, b| TensorCore::VOLTA.dot(a, b))),
    sound("matmul", "Ampere's tensor cores", HALVES, |_, t| matmul(&t[0], &t[1], &|a, b| TensorCore::AMPERE.dot(a, b))),
    sound("matmul", "Hopper's tensor cores", HALVES, |_, t| matmul(&t[0], &t[1], &|a, b| TensorCore::HOPPER.dot(a, b))),
    faulty("matmul", "narrow accumulator", HALVES, Narrow, |d, t| {
        matmul(&t[0], &t[1], &|a, b| blocks_into(d, 8, &products(a, b)))
    }),
    faulty("matmul", "narrow sums of a split along k", HALVES, Narrow, |d, t| {
        matmul(&t[0], &t[1], &|a, b| products(a, b).chunks(128).map(|part| d.round(serial(part))).sum())
    }),
    faulty("matmul", "an accumulator of 14 bits", HALVES, NarrowAs("accumulator"), |_, t| {
        matmul(&t[0], &t[1], &|a, b| TensorCore::NARROW.dot(a, b))
    }),
    faulty("matmul", "operands cut to tf32", F32, NarrowAs("tf32"), |_, t| through(t, &cut_to_tf32)),
    faulty("matmul", "operands rounded to tf32", F32, NarrowAs("tf32"), |_, t| through(t, &round_to_tf32)),
    faulty("matmul", "operands in bf16", &[Float::F16, Float::F32], NarrowAs("bf16"), |_, t| {
        through(t, &|value| Float::BF16.round(value))
    }),
    faulty("matmul", "truncating store", HALVES, Truncation, |d, t| matmul(&t[0], &t[1], &plain_dot).truncated(d)),
    faulty("matmul", "tail of k left out", ALL, Region, |_, t| {
        matmul(&t[0], &t[1], &|a, b| plain_dot(whole_blocks(a, 8), b))
    }),
    faulty("matmul", "last columns not stored", ALL, Region, |_, t| matmul(&t[0], &t[1], &plain_dot).without_tail(16)),
    faulty("matmul", "one tile added twice", ALL, Region, |_, t| {
        matmul(&t[0], &t[1], &plain_dot).by_row(&|index, row| {
            let is_in_tile = |column: usize| index / 8 == 1 && column / 8 == 1;
            row.iter()
                .enumerate()
                .map(|(column, value)| if is_in_tile(column) { 2.0 * value } else { *value })
                .collect()
        })
    }),
    faulty("matmul", "b read by columns", ALL, Unnamed, |_, t| {
        let misread = Tensor { shape: vec![t[1].width(), t[1].height()], values: t[1].values.clone() };
        matmul(&t[0], &misread.transposed(), &plain_dot)
    }),
    faulty("matmul", "a quantised with one scale for the batch", ALL, Batch, |_, t| {
        let step = max(&map(&t[0].values, &f32::abs)).max(f32::MIN_POSITIVE) / 127.0;
        matmul(&t[0].map(&|value| (value / step).round() * step), &t[1], &plain_dot)
    }),
];

fn dots(operands: &[Tensor], dot: Dot) -> Tensor {
    operands[0].by_row(&|index, a| vec![dot(a, operands[1].row(index))])
}

pub fn matmul(a: &Tensor, b: &Tensor, dot: Dot) -> Tensor {
    let columns = b.transposed();
    a.rows(&|row| (0..columns.row_count()).map(|column| dot(row, columns.row(column))).collect())
}

fn through(operands: &[Tensor], rounding: &dyn Fn(f32) -> f32) -> Tensor {
    matmul(&operands[0].map(rounding), &operands[1].map(rounding), &plain_dot)
}
