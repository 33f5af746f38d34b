//! Quantises by the exact rule.

use rayon::prelude::*;

use super::format::ScaleRule;
use super::grid::{Grid, SPAN, Span};
use super::layout::ScaleLayout;
use super::quantizer::{Quantizer, TensorScale};
use super::reader::Reader;
use super::rounding::ElementRounding;
use super::scaled::BlockScaled;
use crate::array::Array;
use crate::error::{Error, Result};
use crate::number::Format;
use crate::support::vectorised;

/// The largest magnitude in each block. It is NaN for a block that has one.
pub struct Amaxes(pub Vec<f64>);

impl Amaxes {
    pub fn of(x: &Array, grid: &Grid) -> Self {
        let reader = Reader::new(x);
        let of_batch = |blocks: std::ops::Range<usize>| {
            let (mut amaxes, mut buffer) = (Vec::with_capacity(blocks.len()), [0.0; SPAN]);
            vectorised(
                #[inline(always)]
                || {
                    for block in blocks {
                        // The bits of magnitudes sort as they do, with NaN above infinity.
                        let mut most = 0;
                        grid.for_spans(
                            block,
                            #[inline(always)]
                            |span| {
                                let values = reader.read(span, &mut buffer).iter();
                                most = values.fold(most, |most, value| most.max(value.abs().to_bits() as i64));
                            },
                        );
                        amaxes.push(f64::from_bits(most as u64));
                    }
                },
            );
            amaxes
        };
        Self(grid.batches().into_par_iter().map(of_batch).collect::<Vec<_>>().concat())
    }
}

impl Quantizer {
    pub(crate) fn check_input(&self, x: &Array) -> Result<()> {
        match x.dtype().is_real_float() {
            true => Ok(()),
            false => Err(Error::Operand { op: self.format.name.into(), dtype: x.dtype().name() }),
        }
    }

    /// The tensor scale that its parameter gives for `x`. It is 1 where there is none.
    pub(crate) fn tensor_scale_for(&self, x: &Array) -> f64 {
        match self.tensor_scale {
            None => 1.0,
            Some(TensorScale::Fixed(scale)) => scale.into(),
            Some(TensorScale::OfAmax) => {
                let (reader, mut buffer, mut amax) = (Reader::new(x), [0.0; SPAN], 0.0);
                for start in (0..x.count()).step_by(SPAN) {
                    let values =
                        reader.read(Span { start, length: SPAN.min(x.count() - start), stride: 1 }, &mut buffer);
                    amax = values.iter().map(|value| value.abs()).filter(|size| size.is_finite()).fold(amax, f64::max);
                }
                let reach = Format::of(self.format.element).max() * Format::of(self.format.scale).max();
                ((amax / reach) as f32).clamp(f32::MIN_POSITIVE, f32::MAX).into()
            }
        }
    }

    /// Gives each block the scale of the rule, and each value the nearest element under that, with ties to even.
    /// Elements saturate. A block with a NaN gets a NaN scale, and zeros for its elements.
    pub fn quantize<'a>(&self, x: &'a Array) -> Result<BlockScaled<'a>> {
        self.check_input(x)?;
        let (format, rule) = (self.format, self.rule.unwrap_or(self.format.rules()[0]));
        if rule == ScaleRule::Any {
            return Err(Error::refused("scale_rule=any only judges; name the rule to quantise by"));
        }
        let (grid, rounding, tensor_scale) =
            (self.grid(x.shape())?, ElementRounding::of(*self), self.tensor_scale_for(x));
        let scales: Vec<f64> =
            Amaxes::of(x, &grid).0.into_iter().map(|amax| rounding.scale(rule, amax, tensor_scale)).collect();

        let (reader, element, mut codes) = (Reader::new(x), Format::of(format.element), vec![0; x.count()]);
        let mut buffer = [0.0; SPAN];
        for (block, scale) in scales.iter().enumerate().filter(|(_, scale)| !scale.is_nan()) {
            grid.for_spans(block, |span| {
                for (place, value) in span.places().zip(reader.read(span, &mut buffer)) {
                    codes[place] = element.round(rounding.round(value / (scale * tensor_scale))) as u8;
                }
            });
        }

        let layout = self.layout.unwrap_or(ScaleLayout::Plain);
        let (scale_format, mut stored) = (Format::of(format.scale), vec![0; layout.count(&grid)]);
        layout.places(&grid).zip(&scales).for_each(|(place, &scale)| stored[place] = scale_format.round(scale));
        Ok(BlockScaled {
            quantizer: Self { rule: Some(rule), layout: Some(layout), ..*self },
            elements: Array::new(format.element, x.shape(), codes)?,
            stored: Array::from_bits(stored.into_iter(), format.scale).reshaped(&layout.shape(&grid))?,
            packed_axis: grid.axis,
            grid,
            scales,
            tensor_scale,
            garbage_elements: 0,
            original: Some(x.view()),
        })
    }
}
