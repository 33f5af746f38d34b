//! rms_norm and layer_norm.

use super::Cause::*;
use super::numerics::*;
use super::tensor::{map, padded, zip};
use super::*;

pub const EPS: f32 = 1e-5;

pub static DESIGNS: &[Design] = &[
    sound("rms_norm", "serial", ALL, |_, t| rms_norm(t, &|x| inverse_root(mean_square(&serial, x)))),
    sound("rms_norm", "fused multiply-adds", ALL, |_, t| {
        rms_norm(t, &|x| inverse_root(fused_dot(x, x) * (1.0 / x.len() as f32)))
    }),
    sound("rms_norm", "divided by the root", ALL, |_, t| {
        t[0].rows(&|x| {
            let root = (mean_square(&pairwise, x) + EPS).sqrt();
            zip(x, &t[1].values, &|x, w| x * w / root)
        })
    }),
    sound("rms_norm", "a root with Newton's step", ALL, |_, t| {
        rms_norm(t, &|x| {
            let square = mean_square(&warp, x) + EPS;
            let rough = round_to_tf32(1.0 / square.sqrt());
            let better = rough * (1.5 - 0.5 * square * rough * rough);
            better * (1.5 - 0.5 * square * better * better)
        })
    }),
    faulty("rms_norm", "narrow accumulator", HALVES, Narrow, |d, t| {
        rms_norm(t, &|x| inverse_root(mean_square(&|squares| serial_in(d, squares), x)))
    }),
    faulty("rms_norm", "narrow factor", HALVES, Narrow, |d, t| {
        rms_norm(t, &|x| d.round(inverse_root(mean_square(&warp, x))))
    }),
    faulty("rms_norm", "squares in f16", F16, Narrow, |d, t| {
        rms_norm(t, &|x| inverse_root(warp(&map(x, &|x| d.round(x * x))) / x.len() as f32))
    }),
    faulty("rms_norm", "a root of 11 bits", F32, NarrowAs(""), |_, t| {
        rms_norm(t, &|x| round_to_tf32(inverse_root(mean_square(&warp, x))))
    }),
    faulty("rms_norm", "truncating store", HALVES, Truncation, |d, t| usual_rms_norm(t).truncated(d)),
    faulty("rms_norm", "eps outside the root", ALL, Other("outside"), |_, t| {
        rms_norm(t, &|x| 1.0 / (mean_square(&warp, x).sqrt() + EPS))
    }),
    faulty("rms_norm", "no eps", ALL, Other("without eps"), |_, t| {
        rms_norm(t, &|x| 1.0 / mean_square(&warp, x).sqrt())
    }),
    faulty("rms_norm", "eps of 1e-6", ALL, Other("1e-6"), |_, t| {
        rms_norm(t, &|x| 1.0 / (mean_square(&warp, x) + 1e-6).sqrt())
    }),
    faulty("rms_norm", "n − 1 for n", ALL, Scale("n − 1"), |_, t| {
        rms_norm(t, &|x| inverse_root(warp(&products(x, x)) / (x.len() - 1) as f32))
    }),
    faulty("rms_norm", "padding counted", ALL, Scale(""), |_, t| {
        rms_norm(t, &|x| inverse_root(mean_square(&warp, &padded(x, 32, 0.0))))
    }),
    faulty("rms_norm", "1 + w for w", ALL, Other("1 + w"), |_, t| {
        usual_rms_norm(&[t[0].clone(), t[1].map(&|w| 1.0 + w)])
    }),
    faulty("rms_norm", "mean over the whole batch", ALL, Batch, |_, t| {
        let factor = inverse_root(mean_square(&pairwise, &t[0].values));
        rms_norm(t, &|_| factor)
    }),
    faulty("rms_norm", "last rows not launched", ALL, Region, |_, t| usual_rms_norm(t).without_last_rows(4)),
    sound("layer_norm", "two serial passes", ALL, |_, t| layer_norm(t, &|x| two_pass(&serial, x), &inverse_root)),
    sound("layer_norm", "two passes of a warp", ALL, |_, t| usual_layer_norm(t)),
    sound("layer_norm", "Welford", ALL, |_, t| layer_norm(t, &welford, &inverse_root)),
    sound("layer_norm", "Welford in a tree, with fma", ALL, |_, t| {
        t[0].rows(&|x| {
            let (mean, squares) = merged_welford(x);
            let factor = inverse_root(squares / x.len() as f32);
            let affine = t[1].values.iter().zip(&t[2].values);
            x.iter().zip(affine).map(|(x, (w, &b))| libm::fmaf(x - mean, factor * w, b)).collect()
        })
    }),
    faulty("layer_norm", "one pass", ALL, Cancellation, |_, t| layer_norm(t, &|x| one_pass(&warp, x), &inverse_root)),
    faulty("layer_norm", "n − 1 for n", ALL, Other("n − 1"), |_, t| {
        let count = t[0].width() as f32;
        layer_norm(t, &|x| two_pass(&warp, x), &|variance| inverse_root(variance * count / (count - 1.0)))
    }),
    faulty("layer_norm", "eps outside the root", ALL, Other("outside"), |_, t| {
        layer_norm(t, &|x| two_pass(&warp, x), &|variance| 1.0 / (variance.sqrt() + EPS))
    }),
    faulty("layer_norm", "no eps", ALL, Other("without eps"), |_, t| {
        layer_norm(t, &|x| two_pass(&warp, x), &|variance| 1.0 / variance.sqrt())
    }),
    faulty("layer_norm", "narrow mean", HALVES, Narrow, |d, t| {
        let moments = |x: &[f32]| {
            let (mean, squares) = two_pass(&warp, x);
            (d.round(mean), squares)
        };
        layer_norm(t, &moments, &inverse_root)
    }),
    faulty("layer_norm", "stored before the bias", HALVES, Narrow, |d, t| {
        let scaled = usual_layer_norm(&[t[0].clone(), t[1].clone(), t[2].map(&|_| 0.0)]);
        scaled.rows(&|row| zip(row, &t[2].values, &|value, b| d.round(value) + b))
    }),
    faulty("layer_norm", "mean not subtracted", ALL, Other("mean"), |_, t| {
        layer_norm(t, &|x| (0.0, warp(&products(x, x))), &inverse_root)
    }),
    faulty("layer_norm", "tail not stored", ALL, Region, |_, t| usual_layer_norm(t).without_tail(4)),
];

pub fn mean_square(sum: Sum, x: &[f32]) -> f32 {
    sum(&products(x, x)) / x.len() as f32
}

pub fn inverse_root(mean_square: f32) -> f32 {
    1.0 / (mean_square + EPS).sqrt()
}

fn rms_norm(operands: &[Tensor], factor_of: &dyn Fn(&[f32]) -> f32) -> Tensor {
    operands[0].rows(&|x| {
        let factor = factor_of(x);
        zip(x, &operands[1].values, &|x, w| x * factor * w)
    })
}

fn usual_rms_norm(operands: &[Tensor]) -> Tensor {
    rms_norm(operands, &|x| inverse_root(mean_square(&warp, x)))
}

fn layer_norm(operands: &[Tensor], moments: Moments, factor_of: &dyn Fn(f32) -> f32) -> Tensor {
    operands[0].rows(&|x| {
        let (mean, squares) = moments(x);
        let factor = factor_of(squares / x.len() as f32);
        let scaled = zip(x, &operands[1].values, &|x, w| (x - mean) * factor * w);
        zip(&scaled, &operands[2].values, &|value, b| value + b)
    })
}

fn usual_layer_norm(operands: &[Tensor]) -> Tensor {
    layer_norm(operands, &|x| two_pass(&warp, x), &inverse_root)
}
