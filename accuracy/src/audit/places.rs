//! Where among the inputs the largest errors gather.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use ulplab_reports::HotRange;

use crate::bits::Point;
use crate::format::two_to;
use crate::oracle::Oracle;

/// What a range may leave out at each end.
const LEFT_OUT: f64 = 0.05;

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
        for (component, (format, &bits)) in (0..).zip(oracle.inputs.iter().zip(point)) {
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

    /// For each component, the range of at least 90 % of the errors in the top two binades.
    pub fn hot_ranges(&self, oracle: &Oracle) -> Vec<HotRange> {
        let severity = |key: u64| i32::from((key >> 16) as u16);
        let least = self.0.keys().map(|&key| severity(key) - 1).max().unwrap_or(0).max(0);
        let range = |(component, format): (usize, &crate::format::Format)| {
            let mut binades = Self::default();
            let chosen = self.0.iter().filter(|&(&key, _)| key >> 32 == component as u64 && severity(key) >= least);
            chosen.for_each(|(&key, &place)| binades.join(key & 0xffff, place));
            let total: u64 = binades.0.values().map(|place| place.count).sum();
            let mut before = 0;
            let inner = binades.0.into_values().filter(|place| {
                let (start, end) = (before as f64 / total as f64, (before + place.count) as f64 / total as f64);
                before += place.count;
                end > LEFT_OUT && start < 1.0 - LEFT_OUT
            });
            let Place { count, first, last } = inner.reduce(Place::join)?;
            let [from, to] = [first, last].map(|ordinal| format.decimal(format.bits_at(ordinal)));
            let operand = oracle.component_name(component);
            Some(HotRange { operand, from, to, above_ulp: two_to(least - 1), inside: count, count: total })
        };
        oracle.inputs.iter().enumerate().filter_map(range).collect()
    }
}
