//! The trigonometric functions. A range shorter than half a period holds at most one turn or pole, and the sign of the
//! slope at its ends shows whether it does.

use std::cmp::Ordering;

use rug::Float;
use rug::float::Round;

use super::end::Function;
use super::{End, Interval, Knowledge};

/// Reducing an argument takes as many bits of π as its exponent. Beyond this exponent and the working precision, which is
/// far past every dtype, only the amplitude is given.
const MAX_REDUCED_EXPONENT: u32 = 1 << 14;
/// A little less than π.
const HALF_PERIOD: f64 = 3.0;

/// A sinusoid of amplitude 1.
struct Wave {
    value: Function,
    /// The sign of its derivative.
    slope: fn(&Float) -> Option<Ordering>,
    half_period: f64,
}

const SINE: Wave = Wave { value: Float::sin_round, slope: cosine_sign, half_period: HALF_PERIOD };
const COSINE: Wave = Wave {
    value: Float::cos_round,
    slope: |x| Float::with_val(2, x.sin_ref()).cmp0().map(Ordering::reverse),
    half_period: HALF_PERIOD,
};
const SINE_OF_PI_TIMES: Wave =
    Wave { value: Float::sin_pi_round, slope: |x| Float::with_val(2, x.cos_pi_ref()).cmp0(), half_period: 1.0 };

fn cosine_sign(x: &Float) -> Option<Ordering> {
    Float::with_val(2, x.cos_ref()).cmp0()
}

impl Interval {
    /// sin x.
    pub fn sin(&self) -> Self {
        self.wave(&SINE)
    }

    /// cos x.
    pub fn cos(&self) -> Self {
        self.abs().wave(&COSINE)
    }

    /// tan x.
    pub fn tan(&self) -> Self {
        let may_hold_pole = self.is_too_large_to_reduce()
            || matches!(&self.knowledge, Knowledge::Range(low, high)
                if low.distance_to(high) >= HALF_PERIOD || cosine_sign(&low.value) != cosine_sign(&high.value));
        if may_hold_pole { Self::undecided(self.precision) } else { self.rising(Float::tan_round) }
    }

    /// sin(πx)/(πx), with its limits at zero and at the infinities.
    pub fn sinc(&self) -> Self {
        let (size, one) = (self.abs(), self.constant(1.0));
        let Some((low, high)) = size.ends() else { return size };
        if size.is_zero() {
            return one;
        }
        if size.point().is_some_and(|value| value.is_integer() || value.is_infinite()) {
            return self.constant(0.0);
        }
        let is_tiny = high.value.get_exp().is_some_and(|exponent| exponent < -(self.precision as i32));
        if low.value.is_zero() || is_tiny {
            // Taylor's series gives 1 − 2x² < sinc x < 1, except at zero.
            let least = (&one - self.constant(2.0) * size.square()).maximum(&-&one);
            let top = End::new(Float::with_val(self.precision, 1), Round::Up, !size.straddles_zero());
            return least.ends().map_or(size.clone(), |(bottom, _)| Self::between(bottom.clone(), top));
        }
        size.sin_pi() / (Self::pi(self.precision) * size)
    }

    /// sin(πx).
    pub(super) fn sin_pi(&self) -> Self {
        self.wave(&SINE_OF_PI_TIMES)
    }

    pub(super) fn is_too_large_to_reduce(&self) -> bool {
        let limit = MAX_REDUCED_EXPONENT.max(self.precision) as i32;
        self.bounds().is_some_and(|(low, high)| [low, high].iter().any(|end| end.get_exp() > Some(limit)))
    }

    /// From −1 to 1.
    pub(super) fn unit_range(&self) -> Self {
        self.constant(-1.0).hull(&self.constant(1.0))
    }

    fn wave(&self, wave: &Wave) -> Self {
        if self.is_too_large_to_reduce() {
            return self.unit_range();
        }
        let Knowledge::Range(low, high) = &self.knowledge else { return self.rising(wave.value) };
        if low.distance_to(high) >= wave.half_period {
            return self.unit_range();
        }
        let turning_at = |peak: f64| {
            Self::at(wave.value, &low.value).hull(&Self::at(wave.value, &high.value)).hull(&self.constant(peak))
        };
        match ((wave.slope)(&low.value), (wave.slope)(&high.value)) {
            (Some(Ordering::Greater), Some(Ordering::Less)) => turning_at(1.0),
            (Some(Ordering::Less), Some(Ordering::Greater)) => turning_at(-1.0),
            (Some(Ordering::Less), _) | (_, Some(Ordering::Less)) => self.falling(wave.value),
            _ => self.rising(wave.value),
        }
    }
}
