//! Whether a block has the right scale.

use super::elements::{Scratch, is_f32_subnormal};
use super::judge::Judge;
use crate::number::two_to;
use crate::quantization::ScaleRule;

/// Dequantised values have another scale if it leaves at most one in so many of the wrong ones.
pub(super) const CLEARLY_FEWER: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockKind {
    Ordinary,
    /// Its scale would lie below the normal range of the scales, or of f32.
    Tiny,
    Zero,
    Infinite,
    Nan,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ScaleStanding {
    Exact,
    /// A rounded step explains it.
    Rounding,
    /// It is another sound choice for a block that is not ordinary.
    Harmless,
    Wrong,
}

pub struct Verdict {
    pub standing: ScaleStanding,
    /// As it was stored, or as the dequantised values show it.
    pub scale: f64,
    /// The scale that the elements are held to. None if they do not matter, as under a NaN.
    pub under: Option<f64>,
}

fn harmless_if(is_sound: bool) -> ScaleStanding {
    if is_sound { ScaleStanding::Harmless } else { ScaleStanding::Wrong }
}

impl Judge<'_> {
    #[inline]
    pub fn kind(&self, amax: f64) -> BlockKind {
        match amax {
            0.0 => BlockKind::Zero,
            f64::INFINITY => BlockKind::Infinite,
            _ if amax.is_nan() => BlockKind::Nan,
            _ if amax < self.rounding.largest * self.tensor_scale * self.rounding.least_normal_scale => BlockKind::Tiny,
            _ => BlockKind::Ordinary,
        }
    }

    #[inline]
    pub fn scale_by(&self, rule: ScaleRule, amax: f64) -> f64 {
        self.rounding.scale(rule, amax, self.tensor_scale)
    }

    /// The least and the largest scale that the steps can give.
    fn scale_range(&self, rule: ScaleRule, amax: f64) -> [f64; 2] {
        let is_exact = rule.gives_powers() && !self.has_narrow_steps && f64::from(amax as f32) == amax;
        let slack = if is_exact { 0.0 } else { self.slack };
        [-slack, slack].map(|error| self.scale_by(rule, amax * (1.0 + error)))
    }

    /// Kernels hold a tiny block's scale to the least normal one, or round it to a subnormal or to zero.
    fn tiny_range(&self, rule: ScaleRule, amax: f64) -> [f64; 2] {
        let unbounded = self.rounding.unbounded_scale(rule, amax * (1.0 - self.slack), self.tensor_scale);
        [self.rounding.round_scale(unbounded), self.rounding.least_normal_scale * (1.0 + self.slack)]
    }

    /// For a block that is ordinary or tiny.
    #[inline]
    pub fn scale_standing(&self, rule: ScaleRule, amax: f64, scale: f64) -> ScaleStanding {
        let is_within = |[low, high]: [f64; 2]| (low..=high).contains(&scale);
        if scale == self.scale_by(rule, amax) || rule == ScaleRule::Any && scale > 0.0 && scale.is_finite() {
            ScaleStanding::Exact
        } else if is_within(self.scale_range(rule, amax)) {
            ScaleStanding::Rounding
        } else if is_f32_subnormal(amax) {
            // A kernel that flushes takes it for a block of zeros.
            harmless_if(is_within([0.0, f64::MAX]))
        } else {
            harmless_if(self.kind(amax) == BlockKind::Tiny && is_within(self.tiny_range(rule, amax)))
        }
    }

    /// What a kernel finds whose maximum passes over NaNs and infinities.
    pub(super) fn finite_amax(&self, block: usize) -> f64 {
        let mut amax = 0.0;
        self.for_elements(block, |_, x, _| amax = if x.is_finite() { x.abs().max(amax) } else { amax });
        amax
    }

    /// Whether each NaN of the block decodes to NaN, and each infinity to NaN or to what f32 takes for itself.
    fn keeps_specials(&self, block: usize, decoder: f64) -> bool {
        let mut keeps = true;
        self.for_elements(block, |_, x, got| {
            let value = got * decoder;
            keeps &= x.is_finite() || value.is_nan() || f64::from(value as f32) == x;
        });
        keeps
    }

    #[inline]
    pub(super) fn verdict(&self, block: usize, scratch: &mut Scratch) -> Verdict {
        match self.trial.stored() {
            _ if self.is_poisoned => Verdict { standing: ScaleStanding::Harmless, scale: f64::NAN, under: None },
            Some(stored) if self.wrong_tensor_scale.is_some_and(|wrong| wrong.block == block) => {
                Verdict { standing: ScaleStanding::Wrong, scale: stored.scales[block], under: None }
            }
            Some(stored) => self.of_stored(block, stored.scales[block], scratch),
            None => self.of_dequantized(block, scratch),
        }
    }

    #[inline]
    fn of_stored(&self, block: usize, scale: f64, scratch: &mut Scratch) -> Verdict {
        let (amax, divisor) = (self.trial.amaxes[block], scale * self.tensor_scale);
        let is_usable = |scale: f64| (0.0..f64::INFINITY).contains(&(scale * self.tensor_scale));
        let is_own = || {
            let is_positive = divisor > 0.0 && divisor.is_finite();
            is_positive && (self.rule == ScaleRule::Any || scale == self.scale_by(self.rule, amax))
        };
        let standing = match self.kind(amax) {
            BlockKind::Nan if scale.is_nan() => ScaleStanding::Exact,
            BlockKind::Zero | BlockKind::Infinite if is_own() => ScaleStanding::Exact,
            BlockKind::Nan | BlockKind::Infinite => harmless_if(self.keeps_specials(block, divisor)),
            BlockKind::Zero => harmless_if(is_usable(scale)),
            _ if self.tensor_scale > 0.0 && is_usable(scale) => self.scale_standing(self.rule, amax, scale),
            _ => harmless_if(is_f32_subnormal(amax) && is_usable(scale)),
        };
        let under = match standing {
            ScaleStanding::Wrong if !amax.is_finite() => None,
            // The elements may follow the wrong scale, or the scale may have been spoilt after they were found.
            ScaleStanding::Wrong => [self.scale_by(self.rule, amax), scale]
                .into_iter()
                .filter(|&scale| is_usable(scale))
                .min_by_key(|&scale| self.wrong_under(block, scale, scratch)),
            _ => Some(scale).filter(|&scale| is_usable(scale)),
        };
        Verdict { standing, scale, under }
    }

    fn of_dequantized(&self, block: usize, scratch: &mut Scratch) -> Verdict {
        let amax = self.trial.amaxes[block];
        let own = self.scale_by(self.rule, amax);
        let with = |standing, scale| Verdict { standing, scale, under: Some(scale) };
        if amax.is_nan() {
            let mut is_all_nan = true;
            self.for_elements(block, |_, _, got| is_all_nan &= got.is_nan());
            return match is_all_nan {
                true => Verdict { standing: ScaleStanding::Exact, scale: own, under: None },
                false => self.of_dequantized_specials(block, scratch),
            };
        }
        let wrong = self.wrong_under(block, own, scratch);
        if wrong == 0 || amax == 0.0 {
            return with(ScaleStanding::Exact, own);
        }
        if amax.is_infinite() {
            return self.of_dequantized_specials(block, scratch);
        }
        let judged = self.other_scales(block, own).into_iter().map(|scale| {
            let standing = self.scale_standing(self.rule, amax, scale);
            (self.wrong_under(block, scale, scratch), standing, scale)
        });
        match judged.min_by_key(|&(left, standing, _)| (left, standing == ScaleStanding::Wrong)) {
            Some((left, standing, scale)) if left * CLEARLY_FEWER < wrong => with(standing, scale),
            _ => with(ScaleStanding::Exact, own),
        }
    }

    fn of_dequantized_specials(&self, block: usize, scratch: &mut Scratch) -> Verdict {
        let scale = self.scale_by(self.rule, self.finite_amax(block));
        let standing = harmless_if(self.keeps_specials(block, 1.0));
        let fits = standing != ScaleStanding::Wrong && self.wrong_under(block, scale, scratch) == 0;
        Verdict { standing, scale, under: fits.then_some(scale) }
    }

    /// Those that dequantised values may have been made with, in place of the rule's.
    fn other_scales(&self, block: usize, own: f64) -> Vec<f64> {
        let amax = self.trial.amaxes[block];
        let mut scales = self.scale_range(self.rule, amax).to_vec();
        if self.kind(amax) == BlockKind::Tiny {
            let unbounded = self.rounding.unbounded_scale(self.rule, amax, self.tensor_scale);
            scales.extend([unbounded, self.rounding.least_normal_scale, self.rounding.smallest_scale]);
        }
        scales.extend([1, -1, 2, -2].map(|exponent| own * two_to(exponent)));
        if !self.rule.gives_powers() {
            let mut peak = 0.0;
            self.for_elements(block, |_, _, got| peak = got.abs().max(peak));
            scales.push(peak / (self.rounding.largest * self.tensor_scale));
        }
        let mut scales: Vec<f64> = scales.into_iter().map(|scale| self.rounding.round_scale(scale)).collect();
        scales.retain(|&scale| scale != own && (scale > 0.0 || self.kind(amax) == BlockKind::Tiny));
        scales.dedup();
        scales
    }
}
