//! Where among the inputs the largest errors gather.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use ulplab_reports::HotRange;

use crate::number::{Format, two_to};
use crate::score::{Oracle, Point};

/// What a range may leave out at each end.
const LEFT_OUT: f64 = 0.05;
/// A range that holds a larger share of all inputs says nothing of where the errors gather.
const WIDEST: f64 = 0.5;

/// The misrounded results of one severity, at one binade of an operand. The ends are ordinals.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Place {
    count: u64,
    first: u64,
    last: u64,
}

/// Keyed by component, severity and binade, in 16 bits each.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Places(BTreeMap<u64, Place>);

impl Place {
    fn join(self, other: Self) -> Self {
        Self { count: self.count + other.count, first: self.first.min(other.first), last: self.last.max(other.last) }
    }
}

impl Places {
    pub fn add(&mut self, point: &Point, severity: u32, oracle: &Oracle) {
        for (component, (format, &bits)) in (0..).zip(oracle.inputs.iter().zip(point.iter())) {
            let (value, ordinal) = (format.value(bits), format.ordinal(bits));
            let binade = (value.to_bits() >> 52) ^ if value.is_sign_negative() { 0xfff } else { 0x800 };
            let key = component << 32 | u64::from(severity) << 16 | binade;
            self.join(key, Place { count: 1, first: ordinal, last: ordinal });
        }
    }

    fn join(&mut self, key: u64, place: Place) {
        self.0.entry(key).and_modify(|known| *known = known.join(place)).or_insert(place);
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(&key, &place)| self.join(key, place));
    }

    fn total(&self) -> u64 {
        self.0.values().map(|place| place.count).sum()
    }

    /// Of those keyed by binade alone, all but what is left out at the ends.
    fn inner(&self) -> Option<Place> {
        let (total, mut before) = (self.total() as f64, 0);
        let inner = self.0.values().copied().filter(|place| {
            let (start, end) = (before as f64 / total, (before + place.count) as f64 / total);
            before += place.count;
            end > LEFT_OUT && start < 1.0 - LEFT_OUT
        });
        inner.reduce(Place::join)
    }

    /// The same, with each negative binade joined to its positive one.
    fn folded(&self, format: Format) -> Self {
        let mut folded = Self::default();
        for (&binade, place) in &self.0 {
            let [a, b] =
                [place.first, place.last].map(|ordinal| format.ordinal(format.magnitude(format.bits_at(ordinal))));
            folded.join(binade.max(binade ^ 0xfff), Place { count: place.count, first: a.min(b), last: a.max(b) });
        }
        folded
    }

    /// For each component, the range of at least 90 % of the errors in the top two binades, if that is narrow.
    /// `extents` are the numbers of values that the components can have.
    pub fn hot_ranges(&self, oracle: &Oracle, extents: &[f64]) -> Vec<HotRange> {
        let severity = |key: u64| i32::from((key >> 16) as u16);
        let least = self.0.keys().map(|&key| severity(key) - 1).max().unwrap_or(0).max(0);
        let range = |(component, format): (usize, &Format)| {
            let mut binades = Self::default();
            let chosen = self.0.iter().filter(|&(&key, _)| key >> 32 == component as u64 && severity(key) >= least);
            chosen.for_each(|(&key, &place)| binades.join(key & 0xffff, place));
            let (mut operand, total) = (oracle.component_name(component), binades.total());
            let mut inner = binades.inner()?;
            let [first, last] = [inner.first, inner.last].map(|ordinal| format.value(format.bits_at(ordinal)));
            // A range across zero would hide that only large magnitudes are affected.
            let is_folded = format.is_float() && first < 0.0 && 0.0 < last;
            if is_folded {
                (operand, inner) = (format!("|{operand}|"), binades.folded(*format).inner()?);
            }
            if (inner.last - inner.first) as f64 * if is_folded { 2.0 } else { 1.0 } > WIDEST * extents[component] {
                return None;
            }
            let [from, to] = [inner.first, inner.last].map(|ordinal| format.decimal(format.bits_at(ordinal)));
            Some(HotRange { operand, from, to, above_ulp: two_to(least - 1), inside: inner.count, count: total })
        };
        oracle.inputs.iter().enumerate().filter_map(range).collect()
    }
}
