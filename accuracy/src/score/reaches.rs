//! The rtol and atol that cover the allowance of every element of a tensor.

use ulplab_reports::Allowed;
use ulplab_reports::tolerances::Tolerance;

use super::allowance::Expected;
use crate::number::{Format, rounded_up, two_to};

const BINADES: usize = 1 << 11;
/// The largest results, in so many binades, set rtol.
const TOP_BINADES: usize = 3;
/// Smaller results may raise it by this factor. Beyond that, atol covers them.
const GROWTH: f64 = 2.0;

/// The largest reach in each binade of the exact value.
#[derive(Clone)]
pub struct Reaches(Vec<Option<f64>>);

impl Default for Reaches {
    fn default() -> Self {
        Self(vec![None; BINADES])
    }
}

impl Reaches {
    #[inline]
    pub fn add(&mut self, expected: &Expected) {
        if (expected.value + expected.reach).is_finite() {
            let largest = &mut self.0[(expected.value.abs().to_bits() >> 52) as usize];
            *largest = Some(largest.unwrap_or(0.0).max(expected.reach));
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.0
            .iter_mut()
            .zip(&other.0)
            .for_each(|(own, &other)| *own = own.iter().copied().chain(other).reduce(f64::max));
    }

    /// None if no exact value is finite.
    pub fn allowed(&self, format: Format) -> Option<Allowed> {
        let top = self.0.iter().rposition(Option::is_some)?;
        let relative =
            |binade: usize, reach: f64| if reach == 0.0 { 0.0 } else { reach / f64::from_bits((binade as u64) << 52) };
        let reaches = || self.0.iter().enumerate().filter_map(|(binade, reach)| Some((binade, (*reach)?)));
        let of_largest = reaches().filter(|&(binade, _)| binade > 0 && binade + TOP_BINADES > top);
        let limit = GROWTH * of_largest.map(|(binade, reach)| relative(binade, reach)).fold(0.0, f64::max);
        let (rtol, atol) =
            reaches().fold((0.0_f64, 0.0_f64), |(rtol, atol), (binade, reach)| match relative(binade, reach) {
                share if share <= limit => (rtol.max(share), atol),
                _ => (rtol, atol.max(reach)),
            });
        // The result is rounded once, and a rounded reference once more. Each rounding also scales the reach.
        let tolerance = |roundings: f64| {
            let unit = roundings * two_to(-(format.precision as i32));
            let subnormal = roundings * format.value(1) / 2.0;
            Tolerance {
                rtol: rounded_up((unit + rtol) * (1.0 + unit), 0),
                atol: rounded_up(atol * (1.0 + unit) + subnormal, 0),
            }
        };
        Some(Allowed { exact: tolerance(1.0), rounded: tolerance(2.0) })
    }
}
