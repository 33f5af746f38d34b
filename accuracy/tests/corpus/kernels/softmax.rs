//! softmax, log_softmax, logsumexp and cross_entropy.

use std::f32::consts::{LN_2, LOG2_E};

use super::Cause::*;
use super::numerics::*;
use super::tensor::{map, padded, whole_blocks};
use super::*;

pub static DESIGNS: &[Design] = &[
    sound("softmax", "serial", ALL, |_, t| t[0].rows(&|x| softmax(x, &serial))),
    sound("softmax", "pairwise", ALL, |_, t| t[0].rows(&|x| softmax(x, &pairwise))),
    sound("softmax", "base 2, times a reciprocal", ALL, |_, t| {
        t[0].rows(&|x| {
            let top = max(x);
            let powers = map(x, &|x| exp_in_base_2(x - top));
            let reciprocal = 1.0 / warp(&powers);
            map(&powers, &|power| power * reciprocal)
        })
    }),
    sound("softmax", "online", ALL, |_, t| t[0].rows(&|x| normalised(x, online(x, 1, Online::Sound)))),
    sound("softmax", "online in tiles", ALL, |_, t| t[0].rows(&|x| normalised(x, online(x, 64, Online::Sound)))),
    faulty("softmax", "narrow sum", HALVES, Narrow, |d, t| t[0].rows(&|x| softmax(x, &|e| serial_in(d, e)))),
    faulty("softmax", "narrow powers", HALVES, Narrow, |d, t| {
        t[0].rows(&|x| {
            let top = max(x);
            shares(&map(x, &|x| d.round(exp(x - top))))
        })
    }),
    faulty("softmax", "narrow differences", HALVES, Narrow, |d, t| {
        t[0].rows(&|x| {
            let top = max(x);
            shares(&map(x, &|x| exp(d.round(x - top))))
        })
    }),
    faulty("softmax", "through f16", F32, NarrowAs("f16"), |_, t| {
        t[0].rows(&|x| softmax(x, &warp)).map(&|p| Float::F16.round(p))
    }),
    faulty("softmax", "truncating store", HALVES, Truncation, |d, t| t[0].rows(&|x| softmax(x, &warp)).truncated(d)),
    faulty("softmax", "no maximum subtracted", ALL, WrongSpecial, |_, t| t[0].rows(&|x| shares(&map(x, &exp)))),
    faulty("softmax", "maximum starts at 0", ALL, WrongSpecial, |_, t| {
        t[0].rows(&|x| normalised(x, shifted(x, max(x).max(0.0), &warp)))
    }),
    faulty("softmax", "maximum of the whole batch", ALL, Batch, |_, t| {
        let top = max(&t[0].values);
        t[0].rows(&|x| normalised(x, shifted(x, top, &warp)))
    }),
    faulty("softmax", "padded with 0", ALL, Other("padded"), |_, t| {
        t[0].rows(&|x| softmax(&padded(x, 32, 0.0), &warp)[..x.len()].to_vec())
    }),
    faulty("softmax", "tail not stored", ALL, Region, |_, t| t[0].rows(&|x| softmax(x, &warp)).without_tail(8)),
    faulty("softmax", "online without rescaling", ALL, Unnamed, |_, t| {
        t[0].rows(&|x| normalised(x, online(x, 64, Online::NoRescaling)))
    }),
    faulty("softmax", "1e-5 added to the divisor", F32, Unnamed, |_, t| {
        t[0].rows(&|x| softmax(x, &|e| warp(e) + 1e-5))
    }),
    faulty("softmax", "base 2 without log2 e", ALL, Other("base 2"), |_, t| {
        t[0].rows(&|x| {
            let top = max(x);
            shares(&map(x, &|x| libm::exp2f(x - top)))
        })
    }),
    sound("log_softmax", "serial", ALL, |_, t| t[0].rows(&|x| log_shares(x, shifted(x, max(x), &serial)))),
    sound("log_softmax", "online", ALL, |_, t| t[0].rows(&|x| log_shares(x, online(x, 32, Online::Sound)))),
    faulty("log_softmax", "log of a stored softmax", HALVES, Narrow, |d, t| {
        t[0].rows(&|x| map(&softmax(x, &warp), &|p| log(d.round(p))))
    }),
    faulty("log_softmax", "narrow sum", HALVES, Narrow, |d, t| {
        t[0].rows(&|x| log_shares(x, shifted(x, max(x), &|e| serial_in(d, e))))
    }),
    faulty("log_softmax", "no maximum subtracted", ALL, WrongSpecial, |_, t| {
        t[0].rows(&|x| log_shares(x, shifted(x, 0.0, &warp)))
    }),
    faulty("log_softmax", "probabilities clamped", ALL, Unnamed, |_, t| {
        t[0].rows(&|x| map(&log_shares(x, shifted(x, max(x), &warp)), &|value| value.max(log(1e-12))))
    }),
    sound("logsumexp", "serial", ALL, |_, t| t[0].reduce(&|x| total(shifted(x, max(x), &serial)))),
    sound("logsumexp", "online in tiles", ALL, |_, t| t[0].reduce(&|x| total(online(x, 32, Online::Sound)))),
    sound("logsumexp", "base 2", ALL, |_, t| {
        t[0].reduce(&|x| {
            let top = max(x);
            libm::fmaf(libm::log2f(warp(&map(x, &|x| libm::exp2f((x - top) * LOG2_E)))), LN_2, top)
        })
    }),
    faulty("logsumexp", "a masked first tile gives NaN", ALL, WrongSpecial, |_, t| {
        t[0].reduce(&|x| total(online(x, 32, Online::Unguarded)))
    }),
    faulty("logsumexp", "no maximum subtracted", ALL, WrongSpecial, |_, t| {
        t[0].reduce(&|x| total(shifted(x, 0.0, &warp)))
    }),
    faulty("logsumexp", "tail left out", ALL, Region, |_, t| {
        t[0].reduce(&|x| total(shifted(whole_blocks(x, 8), max(x), &warp)))
    }),
    faulty("logsumexp", "narrow sum", HALVES, Narrow, |d, t| {
        t[0].reduce(&|x| total(shifted(x, max(x), &|e| serial_in(d, e))))
    }),
    sound("cross_entropy", "from log_softmax", ALL, |_, t| {
        losses(t, &|x, target| -log_shares(x, shifted(x, max(x), &serial))[target])
    }),
    sound("cross_entropy", "online", ALL, |_, t| {
        losses(t, &|x, target| {
            let (top, sum) = online(x, 128, Online::Sound);
            (top - x[target]) + log(sum)
        })
    }),
    sound("cross_entropy", "logsumexp less the logit", ALL, |_, t| {
        losses(t, &|x, target| total(shifted(x, max(x), &warp)) - x[target])
    }),
    faulty("cross_entropy", "logsumexp stored", HALVES, Narrow, |d, t| {
        losses(t, &|x, target| d.round(total(shifted(x, max(x), &warp))) - x[target])
    }),
    faulty("cross_entropy", "no maximum subtracted", ALL, WrongSpecial, |_, t| {
        losses(t, &|x, target| total(shifted(x, 0.0, &warp)) - x[target])
    }),
    faulty("cross_entropy", "sign lost", ALL, WrongSign, |_, t| {
        losses(t, &|x, target| log_shares(x, shifted(x, max(x), &warp))[target])
    }),
    faulty("cross_entropy", "target kept in a byte", ALL, Unnamed, |_, t| {
        losses(t, &|x, target| -log_shares(x, shifted(x, max(x), &warp))[target % 256])
    }),
];

/// A shift, and the sum of e^(x − shift).
type Partition = (f32, f32);

fn shifted(x: &[f32], shift: f32, sum: Sum) -> Partition {
    (shift, sum(&map(x, &|x| exp(x - shift))))
}

#[derive(Clone, Copy, PartialEq)]
enum Online {
    Sound,
    /// It subtracts −∞ from −∞ while every logit so far is masked.
    Unguarded,
    NoRescaling,
}

/// The one-pass method of Milakov and Gimelshein (2018).
fn online(x: &[f32], tile: usize, method: Online) -> Partition {
    x.chunks(tile).fold((f32::NEG_INFINITY, 0.0), |(top, sum), tile| {
        let next = top.max(max(tile));
        if next == f32::NEG_INFINITY && method != Online::Unguarded {
            return (top, sum);
        }
        let factor = if method == Online::NoRescaling { 1.0 } else { exp(top - next) };
        (next, sum * factor + shifted(tile, next, &pairwise).1)
    })
}

pub fn softmax(x: &[f32], sum: Sum) -> Vec<f32> {
    normalised(x, shifted(x, max(x), sum))
}

fn normalised(x: &[f32], (shift, sum): Partition) -> Vec<f32> {
    map(x, &|x| exp(x - shift) / sum)
}

fn shares(powers: &[f32]) -> Vec<f32> {
    let sum = warp(powers);
    map(powers, &|power| power / sum)
}

fn log_shares(x: &[f32], (shift, sum): Partition) -> Vec<f32> {
    let log_of_sum = log(sum);
    map(x, &|x| (x - shift) - log_of_sum)
}

fn total((shift, sum): Partition) -> f32 {
    shift + log(sum)
}

fn losses(operands: &[Tensor], loss: &dyn Fn(&[f32], usize) -> f32) -> Tensor {
    operands[0].by_row(&|index, x| vec![loss(x, operands[1].values[index] as usize)])
}
