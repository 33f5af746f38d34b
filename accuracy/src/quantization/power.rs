//! Signal and noise.

/// The sums of the squares of a signal and of an error in it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Power {
    pub signal: f64,
    pub noise: f64,
}

impl Power {
    /// Of pairs of a value and what stands for it.
    pub fn of(pairs: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let mut power = Self::default();
        pairs.into_iter().for_each(|(value, got)| power.add_pair(value, got));
        power
    }

    /// A pair counts only if both its squares are finite.
    #[inline]
    pub fn add_pair(&mut self, value: f64, got: f64) {
        let pair = Self { signal: value * value, noise: (got - value) * (got - value) };
        if (pair.signal + pair.noise).is_finite() {
            self.add(pair);
        }
    }

    #[inline]
    pub fn add(&mut self, other: Self) {
        (self.signal, self.noise) = (self.signal + other.signal, self.noise + other.noise);
    }

    /// To two decimals. None if there is no noise.
    pub fn decibels(self) -> Option<f64> {
        let ratio = (self.signal / self.noise).clamp(f64::MIN_POSITIVE, f64::MAX);
        (self.noise > 0.0 && !ratio.is_nan()).then(|| (1000.0 * libm::log10(ratio)).round() / 100.0)
    }
}
