//! How errors are spread, in bins that are fine enough for percentiles.

use serde::{Deserialize, Serialize};
use ulplab_reports::{Bin, Percentile};

/// Bins of equal width up to 1 ULP.
pub const LINEAR_BINS: usize = 256;
/// Bins in each binade above that. As many make one bin of a record.
const GROUP: usize = 16;
const SHIFT: u32 = 52 - GROUP.ilog2();

/// A bin holds its upper edge, and the first also zero.
#[inline]
pub fn bin(error: f64) -> usize {
    if error <= 1.0 {
        (error * LINEAR_BINS as f64).next_down() as u32 as usize
    } else {
        LINEAR_BINS + ((error.next_down().to_bits() - 1_f64.to_bits()) >> SHIFT) as usize
    }
}

/// The binade of errors that a bin lies in: 0 up to 1 ULP, 1 up to 2, and so on.
pub fn severity(bin: usize) -> u32 {
    bin.checked_sub(LINEAR_BINS).map_or(0, |above| 1 + (above / GROUP) as u32)
}

pub fn upper_edge(bin: usize) -> f64 {
    lower_edge(bin + 1)
}

fn lower_edge(bin: usize) -> f64 {
    match bin.checked_sub(LINEAR_BINS) {
        None => bin as f64 / LINEAR_BINS as f64,
        Some(above) => f64::from_bits(1_f64.to_bits() + ((above as u64) << SHIFT)).min(f64::MAX),
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Histogram(Vec<u64>);

impl Histogram {
    #[inline]
    pub fn add(&mut self, bin: usize, count: u64) {
        if bin >= self.0.len() {
            self.0.resize(bin + 1, 0);
        }
        self.0[bin] += count;
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().enumerate().for_each(|(bin, &count)| self.add(bin, count));
    }

    pub fn bins(&self) -> Vec<Bin> {
        let group = |(index, counts): (usize, &[u64])| Bin {
            above: lower_edge(index * GROUP),
            up_to: lower_edge((index + 1) * GROUP),
            count: counts.iter().sum(),
        };
        self.0.chunks(GROUP).enumerate().map(group).filter(|bin| bin.count > 0).collect()
    }

    /// Each is the upper edge of its bin, or the largest error if that is less.
    pub fn percentiles(&self, largest: f64) -> Vec<Percentile> {
        let total: u64 = self.0.iter().sum();
        let at = |percent: f64| {
            let mut below = 0;
            let bin = self.0.iter().position(|count| {
                below += count;
                below > 0 && below as f64 >= total as f64 * percent / 100.0
            })?;
            Some(Percentile { percent, up_to: upper_edge(bin).min(largest) })
        };
        [50.0, 90.0, 99.0, 99.9].into_iter().filter_map(at).collect()
    }
}
