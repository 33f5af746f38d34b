//! The gamma function and its logarithmic derivatives. Between two poles log |Γ| is convex, so ψ rises there, and its sign
//! at the ends of a range tells whether |Γ| rises, falls or turns.

use std::cmp::Ordering;

use rug::Float;
use rug::float::Round;

use super::end::Function;
use super::{End, Interval, Knowledge};

/// Γ rises from 1.4616… on.
const RISES_FROM: f64 = 1.5;
/// ψ is below 2^30 for every large argument, so a difference of two of its values loses fewer bits than this to its size.
const GUARD_BITS: u32 = 64;

const LOG_GAMMA: Function = |x, round| x.ln_abs_gamma_round(round).1;

impl Interval {
    /// Γ(x).
    pub fn gamma(&self) -> Self {
        let Knowledge::Range(low, _) = &self.knowledge else { return self.rising(Float::gamma_round) };
        if self.may_hold_pole() {
            return Self::undecided(self.precision);
        }
        // It is negative on (−1, 0), (−3, −2) and so on.
        let is_negative = low.value < 0 && !(low.value.clone().floor() / 2_u32).is_integer();
        match self.slope_of_log_gamma() {
            Some(slope) if slope.is_gt() != is_negative => self.rising(Float::gamma_round),
            Some(_) => self.falling(Float::gamma_round),
            None if is_negative => -self.lgamma().exp(),
            None => self.lgamma().exp(),
        }
    }

    /// log |Γ(x)|.
    pub fn lgamma(&self) -> Self {
        let Knowledge::Range(low, high) = &self.knowledge else { return self.rising(LOG_GAMMA) };
        if self.may_hold_pole() {
            return Self::undecided(self.precision);
        }
        match self.slope_of_log_gamma() {
            Some(Ordering::Greater) => self.rising(LOG_GAMMA),
            Some(_) => self.falling(LOG_GAMMA),
            None => {
                // A convex function lies above its tangent, and below the higher of its ends.
                let (start, at_start) = (Self::exactly(low.value.clone()), Self::at(LOG_GAMMA, &low.value));
                let tangent = &at_start + start.digamma() * (self - &start);
                tangent.hull(&at_start).hull(&Self::at(LOG_GAMMA, &high.value))
            }
        }
    }

    /// ψ(x) = Γ′(x)/Γ(x).
    pub fn digamma(&self) -> Self {
        if self.may_hold_pole() { Self::undecided(self.precision) } else { self.rising(Float::digamma_round) }
    }

    /// ψ′(x), which is +∞ at its poles.
    pub fn trigamma(&self) -> Self {
        let Some((low, high)) = self.ends() else { return self.clone() };
        match self.point() {
            Some(x) if x.is_infinite() => self.constant(if *x > 0 { 0.0 } else { f64::NAN }),
            Some(x) if x.is_integer() && *x <= 0 => self.constant(f64::INFINITY),
            _ if self.may_hold_pole() => Self::undecided(self.precision),
            _ if low.value < 0 => {
                (Self::pi(self.precision) / self.sin_pi()).square() - (self.constant(1.0) - self).trigamma()
            }
            _ => Self::between(trigamma_bound(high, Round::Down), trigamma_bound(low, Round::Up)),
        }
    }

    /// Whether it is a range that reaches zero or a negative integer.
    fn may_hold_pole(&self) -> bool {
        let Knowledge::Range(low, high) = &self.knowledge else { return false };
        let next_pole = low.value.clone().ceil();
        let reaches_it = if next_pole.is_zero() { high.compare_with(0.0).is_ge() } else { high.value >= next_pole };
        low.compare_with(0.0).is_le() && reaches_it
    }

    /// `None` if the range holds a minimum.
    fn slope_of_log_gamma(&self) -> Option<Ordering> {
        let (low, high) = self.bounds()?;
        if *low >= RISES_FROM {
            return Some(Ordering::Greater);
        }
        let [first, last] = [low, high].map(|end| Float::with_val(2, end.digamma_ref()).cmp0());
        first.filter(|_| first == last)
    }
}

/// A bound on ψ′ at a positive point, which MPFR lacks. ψ is concave there, so its slope lies between those of the chords
/// to the right and to the left. A chord of relative length 2^−p gives p bits, from values of 2p bits.
fn trigamma_bound(end: &End, side: Round) -> End {
    let precision = end.value.prec();
    let x = Interval::from_float(&end.value, 2 * precision + GUARD_BITS);
    let step = Interval::exactly(Float::with_val(precision, &end.value >> precision));
    let step = if side == Round::Down { step } else { -step };
    let chord = ((&x + &step).digamma() - x.digamma()) / step;
    let bound = match (chord.bounds(), side) {
        (Some((low, _)), Round::Down) if *low > 0 => Float::with_val_round(precision, low, side).0,
        (Some((_, high)), Round::Up) => Float::with_val_round(precision, high, side).0,
        // The limits, for an end at 0 or ∞ or at the edge of MPFR's range.
        (_, Round::Down) => Float::new(precision),
        _ => Float::with_val(precision, f64::INFINITY),
    };
    End::new(bound, side, true)
}
