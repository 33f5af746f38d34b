//! sum, mean, var and cumsum.

use std::cell::Cell;

use super::Cause::*;
use super::numerics::*;
use super::tensor::{map, padded, whole_blocks};
use super::*;

pub static DESIGNS: &[Design] = &[
    sound("sum", "serial", ALL, |_, t| t[0].reduce(&serial)),
    sound("sum", "from the end", ALL, |_, t| t[0].reduce(&reversed)),
    sound("sum", "pairwise", ALL, |_, t| t[0].reduce(&pairwise)),
    sound("sum", "8 lanes", ALL, |_, t| t[0].reduce(&|x| lanes(8, x))),
    sound("sum", "blocks of 128", ALL, |_, t| t[0].reduce(&|x| blocks(128, x))),
    sound("sum", "compensated", ALL, |_, t| t[0].reduce(&compensated)),
    sound("sum", "in f64", ALL, |_, t| t[0].reduce(&in_f64)),
    faulty("sum", "narrow accumulator", HALVES, Narrow, |d, t| t[0].reduce(&|x| serial_in(d, x))),
    faulty("sum", "narrow tree", HALVES, Narrow, |d, t| t[0].reduce(&|x| pairwise_in(d, x))),
    faulty("sum", "narrow atomics", HALVES, Narrow, |d, t| t[0].reduce(&|x| blocks_into(d, 128, x))),
    faulty("sum", "terms in bf16", F32, NarrowAs("bf16"), |_, t| t[0].map(&|x| Float::BF16.round(x)).reduce(&warp)),
    faulty("sum", "truncating store", HALVES, Truncation, |d, t| t[0].reduce(&warp).truncated(d)),
    faulty("sum", "tail left out", ALL, Region, |_, t| t[0].reduce(&|x| warp(whole_blocks(x, 8)))),
    faulty("sum", "only the first 4,096", ALL, Region, |_, t| t[0].reduce(&|x| warp(&x[..x.len().min(4096)]))),
    faulty("sum", "padded stride", ALL, Batch, |_, t| t[0].with_padded_stride(8).reduce(&warp)),
    faulty("sum", "accumulator not cleared between rows", ALL, Batch, |_, t| {
        let carried = Cell::new(0.0);
        t[0].reduce(&|x| {
            carried.set(carried.get() + warp(x));
            carried.get()
        })
    }),
    faulty("sum", "a race loses a block", ALL, Nondeterministic, |_, t| {
        let lost = next_call() % 4;
        t[0].reduce(&|x| {
            let parts = x.chunks(x.len().div_ceil(4)).enumerate();
            parts.filter(|(index, _)| *index != lost).map(|(_, part)| serial(part)).sum()
        })
    }),
    sound("mean", "serial, then divided", ALL, |_, t| t[0].reduce(&|x| serial(x) / count(x))),
    sound("mean", "times a reciprocal", ALL, |_, t| t[0].reduce(&|x| warp(x) * (1.0 / count(x)))),
    sound("mean", "terms divided first", ALL, |_, t| t[0].reduce(&|x| pairwise(&map(x, &|term| term / count(x))))),
    sound("mean", "running", ALL, |_, t| t[0].reduce(&|x| welford(x).0)),
    faulty("mean", "n − 1 for n", ALL, Scale("n − 1"), |_, t| t[0].reduce(&|x| warp(x) / (count(x) - 1.0))),
    faulty("mean", "padding counted", ALL, Scale(""), |_, t| t[0].reduce(&|x| warp(x) / count(&padded(x, 32, 0.0)))),
    faulty("mean", "sum stored before dividing", HALVES, Narrow, |d, t| t[0].reduce(&|x| d.round(warp(x)) / count(x))),
    faulty("mean", "narrow lanes", HALVES, Narrow, |d, t| t[0].reduce(&|x| lanes_in(d, 32, x) / count(x))),
    sound("var", "two serial passes", ALL, |_, t| variance(&t[0], &|x| two_pass(&serial, x))),
    sound("var", "two passes of a warp", ALL, |_, t| variance(&t[0], &|x| two_pass(&warp, x))),
    sound("var", "Welford", ALL, |_, t| variance(&t[0], &welford)),
    sound("var", "Welford in a tree", ALL, |_, t| variance(&t[0], &merged_welford)),
    faulty("var", "one pass", ALL, Cancellation, |_, t| variance(&t[0], &|x| one_pass(&warp, x))),
    faulty("var", "n − 1 for n", ALL, Scale("n − 1 for n"), |_, t| {
        t[0].reduce(&|x| two_pass(&warp, x).1 / (count(x) - 1.0))
    }),
    faulty("var", "narrow accumulator", HALVES, Narrow, |d, t| variance(&t[0], &|x| two_pass(&|x| serial_in(d, x), x))),
    faulty("var", "padding counted as deviation", ALL, Unnamed, |_, t| {
        variance(&t[0], &|x| {
            let mean = warp(x) / count(x);
            (mean, warp(&map(&padded(x, 32, 0.0), &|x| (x - mean) * (x - mean))))
        })
    }),
    sound("cumsum", "serial", ALL, |_, t| t[0].rows(&|x| running(Float::F32, x))),
    sound("cumsum", "Hillis and Steele", ALL, |_, t| t[0].rows(&doubling)),
    sound("cumsum", "tiles with a carry", ALL, |_, t| t[0].rows(&|x| tiled(x, &|carry| carry))),
    faulty("cumsum", "narrow accumulator", HALVES, Narrow, |d, t| t[0].rows(&|x| running(d, x))),
    faulty("cumsum", "carry read from the output", HALVES, Narrow, |d, t| {
        t[0].rows(&|x| tiled(x, &|carry| d.round(carry)))
    }),
    faulty("cumsum", "carry lost", ALL, Region, |_, t| t[0].rows(&|x| tiled(x, &|_| 0.0))),
    faulty("cumsum", "exclusive", ALL, Other("exclusive"), |_, t| {
        t[0].rows(&|x| [&[0.0], &running(Float::F32, x)[..x.len() - 1]].concat())
    }),
    faulty("cumsum", "truncating store", HALVES, Truncation, |d, t| t[0].rows(&doubling).truncated(d)),
];

fn count(x: &[f32]) -> f32 {
    x.len() as f32
}

/// Stands in for the scheduler's whim.
fn next_call() -> usize {
    thread_local!(static CALLS: Cell<usize> = const { Cell::new(0) });
    CALLS.replace(CALLS.get() + 1)
}

fn variance(x: &Tensor, moments: Moments) -> Tensor {
    x.reduce(&|x| moments(x).1 / count(x))
}

fn running(accumulator: Float, x: &[f32]) -> Vec<f32> {
    let step = |sum: &mut f32, term: &f32| {
        *sum = accumulator.round(*sum + term);
        Some(*sum)
    };
    x.iter().scan(0.0, step).collect()
}

/// A scan in log n rounds.
fn doubling(x: &[f32]) -> Vec<f32> {
    let mut sums = x.to_vec();
    for distance in (0..).map(|round| 1 << round).take_while(|&distance| distance < x.len()) {
        for index in (distance..x.len()).rev() {
            sums[index] += sums[index - distance];
        }
    }
    sums
}

fn tiled(x: &[f32], pass_on: &dyn Fn(f32) -> f32) -> Vec<f32> {
    x.chunks(64).fold(Vec::new(), |mut sums, tile| {
        let carry = sums.last().map_or(0.0, |&last| pass_on(last));
        sums.extend(doubling(tile).iter().map(|sum| sum + carry));
        sums
    })
}
