//! The exact rule: a block's scale from its amax, and an element from its quotient.

use super::format::ScaleRule;
use super::quantizer::Quantizer;
use crate::number::{DType, Format, two_to};

const EXPONENT_BITS: u64 = 0x7ff << 52;
/// The scales of e8m0 reach so far on both sides.
const MAX_SCALE_EXPONENT: i32 = 127;

/// The arithmetic of one block format, on values in f64.
///
/// A quotient of f64 lands on a tie of the elements or of the scales only if the exact one does: a tie times a divisor
/// has few enough bits to be an f64 itself. So rounding the quotient again is rounding the exact value once.
#[derive(Clone, Copy, Debug)]
pub struct ElementRounding {
    pub largest: f64,
    pub min_normal: f64,
    /// The spacing of the elements between 1 and 2.
    epsilon: f64,
    emax: i32,
    scales: Format,
    pub has_power_scales: bool,
    pub has_f32_scales: bool,
    /// The least scale that is normal in its own dtype and in f32, or the parameter `min_scale` if that is larger.
    pub least_normal_scale: f64,
    /// The smallest positive value of the scales' dtype.
    pub smallest_scale: f64,
    /// The least power of two that a rule gives.
    least_power: f64,
}

impl ElementRounding {
    pub fn of(Quantizer { format, min_scale, .. }: Quantizer) -> Self {
        let (element, scales) = (Format::of(format.element), Format::of(format.scale));
        let floor = f64::from(min_scale.unwrap_or(0.0)).max(two_to(-MAX_SCALE_EXPONENT)).min(scales.max());
        let least_power = Self::binade(floor, 0.0) * if floor > Self::binade(floor, 0.0) { 2.0 } else { 1.0 };
        let floor = if scales.is_exponent_only() { least_power } else { scales.value(scales.round(floor)) };
        Self {
            largest: element.max(),
            min_normal: two_to(element.min_exponent),
            epsilon: two_to(1 - element.precision as i32),
            emax: element.max_exponent(),
            scales,
            has_power_scales: scales.is_exponent_only(),
            has_f32_scales: format.scale == DType::F32,
            least_normal_scale: floor.max(two_to(scales.min_exponent)).max(f32::MIN_POSITIVE.into()),
            smallest_scale: two_to(scales.min_ulp_exponent()),
            least_power,
        }
    }

    /// The power of two at or below a magnitude, which is held to at least `least` first.
    #[inline(always)]
    pub fn binade(size: f64, least: f64) -> f64 {
        f64::from_bits((if size > least { size } else { least }).to_bits() & EXPONENT_BITS)
    }

    /// The magnitude, held to the largest element. So is NaN.
    #[inline(always)]
    pub fn saturated(&self, value: f64) -> f64 {
        if value.abs() < self.largest { value.abs() } else { self.largest }
    }

    /// The spacing of the elements around a saturated magnitude.
    #[inline(always)]
    pub fn spacing(&self, size: f64) -> f64 {
        Self::binade(size, self.min_normal) * self.epsilon
    }

    /// The nearest element, with ties to even. It has no branch, so that it vectorises.
    #[inline(always)]
    pub fn round(&self, value: f64) -> f64 {
        let size = self.saturated(value);
        // Beside this number, f64 has the spacing of the elements.
        let shifter = self.spacing(size) * two_to(52);
        ((size + shifter) - shifter).copysign(value)
    }

    /// The values of amax between 1 and 2 at which `rceil` and `even` step up.
    #[inline]
    pub fn thresholds(&self) -> [f64; 2] {
        [self.largest * two_to(-self.emax), 2.0 - self.epsilon / 2.0]
    }

    /// The nearest scale, even a subnormal one or zero.
    #[inline]
    pub fn round_scale(&self, scale: f64) -> f64 {
        let scale = scale.min(self.scales.max());
        if self.has_power_scales {
            return Self::binade(scale * (4.0 / 3.0), self.smallest_scale);
        }
        let shifter = Self::binade(scale, two_to(self.scales.min_exponent)) * two_to(53 - self.scales.precision as i32);
        (scale + shifter) - shifter
    }

    /// What a rule gives, before that is held to the range of the scales and rounded to their dtype.
    #[inline]
    pub fn unbounded_scale(&self, rule: ScaleRule, amax: f64, tensor_scale: f64) -> f64 {
        let fraction = f64::from_bits(amax.to_bits() & !EXPONENT_BITS | 1_f64.to_bits());
        let steps_up = match rule {
            ScaleRule::Floor => false,
            ScaleRule::Ceil => fraction > 1.0,
            ScaleRule::Rceil => fraction > self.thresholds()[0],
            ScaleRule::Even => fraction >= self.thresholds()[1],
            ScaleRule::Nearest | ScaleRule::Any => return amax / (self.largest * tensor_scale),
        };
        Self::binade(amax, 0.0) * two_to(i32::from(steps_up) - self.emax)
    }

    /// The scale of a block. One NaN makes it NaN.
    #[inline]
    pub fn scale(&self, rule: ScaleRule, amax: f64, tensor_scale: f64) -> f64 {
        let scale = self.unbounded_scale(rule, amax, tensor_scale);
        match rule.gives_powers() {
            _ if amax.is_nan() => f64::NAN,
            true => scale.max(self.least_power).min(two_to(MAX_SCALE_EXPONENT)),
            false => self.round_scale(scale.max(self.least_normal_scale)),
        }
    }
}
