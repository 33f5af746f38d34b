//! A trial with the rule and the steps that it is held to.

use std::ops::Range;

use rayon::prelude::*;
use ulplab_reports::Grade;

use super::elements::Scratch;
use super::scales::{BlockKind, ScaleStanding, Verdict};
use super::tally::{FaultyBlock, Tally};
use super::tensor_scale::WrongTensorScale;
use super::trial::Trial;
use crate::exact::Precision;
use crate::number::Format;
use crate::quantization::{ElementRounding, Reader, ScaleRule};

/// A kernel may find a scale, or an element's quotient, in so many steps of f32. The longest usual way takes two
/// approximate reciprocals and three products.
const F32_ROUNDINGS: f64 = 8.0;
/// With narrow steps, so many of them are narrow.
const NARROW_ROUNDINGS: f64 = 3.0;
/// A sample of the blocks has about so many elements.
const SAMPLED: usize = 1 << 15;

pub struct Judge<'a> {
    pub trial: &'a Trial<'a>,
    pub rule: ScaleRule,
    pub rounding: ElementRounding,
    pub tensor_scale: f64,
    pub wrong_tensor_scale: Option<WrongTensorScale>,
    /// The relative error that the steps can give a quotient that is not exact.
    pub(super) slack: f64,
    pub(super) has_narrow_steps: bool,
    pub(super) inputs: Reader<'a>,
    pub(super) outputs: Reader<'a>,
    /// That of dequantised values.
    pub(super) result: Option<Format>,
    /// Whether an infinity or a NaN of the input has reached the tensor scale, and through it every value.
    pub(super) is_poisoned: bool,
}

impl<'a> Judge<'a> {
    pub fn new(trial: &'a Trial<'a>, rule: ScaleRule, steps: Option<Precision>) -> Self {
        let (narrow, quantizer) = (steps.filter(|steps| steps.is_narrow()), trial.quantizer());
        let has_lost_all = || match trial.stored() {
            Some(stored) => !stored.tensor_scale.is_finite(),
            None => trial.values().values().iter().all(|value| value.is_nan()),
        };
        let slack = F32_ROUNDINGS * Precision::F32.unit() + narrow.map_or(0.0, |steps| NARROW_ROUNDINGS * steps.unit());
        Self {
            trial,
            rule,
            rounding: ElementRounding::of(quantizer),
            tensor_scale: trial.tensor_scale(),
            wrong_tensor_scale: WrongTensorScale::of(trial, slack),
            slack,
            has_narrow_steps: narrow.is_some(),
            inputs: Reader::new(trial.x),
            outputs: Reader::new(trial.values()),
            result: trial.result_dtype().map(Format::of),
            is_poisoned: quantizer.format.has_tensor_scale()
                && trial.amaxes.iter().any(|amax| !amax.is_finite())
                && has_lost_all(),
        }
    }

    /// Of the whole tensor.
    pub fn tally(&self) -> Tally {
        let of_batch = |blocks: Range<usize>| self.tally_of(blocks);
        let tallies: Vec<Tally> = self.trial.grid().batches().into_par_iter().map(of_batch).collect();
        let wrong_padding = self.trial.stored().map_or(0, |stored| stored.garbage().into_iter().sum());
        Tally { wrong_padding, ..tallies.into_iter().fold(Tally::default(), Tally::merged) }
    }

    /// Blocks that are spread over the tensor. The step is odd, so that it meets every column of a usual shape.
    pub(super) fn sample(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.trial.grid().blocks()).step_by((self.trial.x.count() / SAMPLED) | 1)
    }

    /// The share of the scales that are wrong in that sample, plus that of the elements. None if it is inconclusive.
    pub fn sampled_wrongs(&self) -> Option<f64> {
        let tally = self.tally_of(self.sample());
        let shares =
            tally.wrong_scales as f64 / tally.blocks as f64 + tally.wrong_elements as f64 / tally.elements as f64;
        (tally.grade() != Grade::Inconclusive).then_some(shares)
    }

    /// Whether the block would be wrong if its values were lost.
    fn is_telling(&self, block: usize, verdict: &Verdict) -> bool {
        let amax = self.trial.amaxes[block];
        if !amax.is_finite() && verdict.standing == ScaleStanding::Exact {
            return true;
        }
        let amax = if amax.is_finite() { amax } else { self.finite_amax(block) };
        let divisor = verdict.under.unwrap_or(0.0) * self.tensor_scale;
        divisor > 0.0 && self.rounding.round(amax / divisor) != 0.0
    }

    fn tally_of(&self, blocks: impl Iterator<Item = usize>) -> Tally {
        let (mut tally, mut scratch, mut spare) = (Tally::default(), Scratch::new(), Scratch::new());
        for block in blocks {
            let (verdict, wrong_before) = (self.verdict(block, &mut spare), tally.wrong_elements);
            let amax = self.trial.amaxes[block];
            if let Some(under) = verdict.under {
                let scales = [under, verdict.scale];
                tally.elements += self.scan(block, scales, &mut scratch, |place, x, got| {
                    tally.add(self.standing(x, got, under, amax), || self.miss(place, x, got, under));
                });
            } else {
                tally.elements += self.trial.grid().size(block) as u64;
            }
            tally.is_telling = tally.is_telling || self.is_telling(block, &verdict);
            tally.blocks += 1;
            let has_wrong_scale = verdict.standing == ScaleStanding::Wrong;
            tally.wrong_scales += u64::from(has_wrong_scale);
            // A tiny block's values depend on the choice. The other special blocks have the same values, or no right ones.
            let is_other_tiny = verdict.standing == ScaleStanding::Harmless && self.kind(amax) == BlockKind::Tiny;
            tally.rounded_scales += u64::from(verdict.standing == ScaleStanding::Rounding || is_other_tiny);
            tally.special_scales += u64::from(verdict.standing == ScaleStanding::Harmless);
            if has_wrong_scale || tally.wrong_elements > wrong_before {
                let (scale, under, kind) = (verdict.scale, verdict.under, self.kind(amax));
                tally.faulty.push(FaultyBlock { block, kind, scale, has_wrong_scale, under });
            }
        }
        (tally.power, tally.max_ulp) = (scratch.power(), tally.max_ulp.max(scratch.largest_error()));
        tally
    }
}
