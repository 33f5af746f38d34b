//! Rotary position embeddings, which turn each element of a row's first half with its partner in the second.

use super::Cause::*;
use super::*;

pub static DESIGNS: &[Design] = &[
    sound("rope", "two products", ALL, |_, t| rope(t, &usual)),
    sound("rope", "a fused multiply-add", ALL, |_, t| {
        rope(t, &|x, cos, partner, sin| libm::fmaf(x, cos, partner * sin))
    }),
    faulty("rope", "narrow products", HALVES, Narrow, |d, t| {
        rope(t, &|x, cos, partner, sin| d.round(x * cos) + d.round(partner * sin))
    }),
    faulty("rope", "tables in bf16", &[Float::F16, Float::F32], NarrowAs("bf16"), |_, t| {
        rope(t, &|x, cos, partner, sin| usual(x, Float::BF16.round(cos), partner, Float::BF16.round(sin)))
    }),
    faulty("rope", "turned the other way", ALL, Other("other way"), |_, t| {
        rope(t, &|x, cos, partner, sin| usual(x, cos, partner, -sin))
    }),
    faulty("rope", "neighbours paired", ALL, Other("interleaved"), |_, t| {
        t[0].by_row(&|index, x| {
            let partner = |at: usize| if at.is_multiple_of(2) { -x[at + 1] } else { x[at - 1] };
            (0..x.len()).map(|at| usual(x[at], t[1].row(index)[at], partner(at), t[2].row(index)[at])).collect()
        })
    }),
    faulty("rope", "second half from the first one's result", ALL, Region, |_, t| {
        let turned = rope(t, &usual);
        let half = t[0].width() / 2;
        let overwritten = t[0].by_row(&|index, x| [&turned.row(index)[..half], &x[half..]].concat());
        let again = rope(&[overwritten, t[1].clone(), t[2].clone()], &usual);
        turned.by_row(&|index, row| [&row[..half], &again.row(index)[half..]].concat())
    }),
    faulty("rope", "truncating store", HALVES, Truncation, |d, t| rope(t, &usual).truncated(d)),
];

fn usual(x: f32, cos: f32, partner: f32, sin: f32) -> f32 {
    x * cos + partner * sin
}

fn rope(operands: &[Tensor], turn: &dyn Fn(f32, f32, f32, f32) -> f32) -> Tensor {
    operands[0].by_row(&|index, x| {
        let (cos, sin, half) = (operands[1].row(index), operands[2].row(index), x.len() / 2);
        let partner = |at: usize| if at < half { -x[at + half] } else { x[at - half] };
        (0..x.len()).map(|at| turn(x[at], cos[at], partner(at), sin[at])).collect()
    })
}
