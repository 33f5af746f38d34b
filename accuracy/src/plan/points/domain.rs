//! The inputs that an audit may try: a run of consecutive values for each component.

use std::ops::Range;

use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::Batch;
use crate::error::{Error, Result};
use crate::number::{self, Format};
use crate::score::{Oracle, Point};
use crate::support::{hash, vectorised};

/// The magnitudes that sampling favours for an operand with no window of its own.
const EVERYDAY: Range<f64> = 0.0625..1024.0;

/// Ordinals from `first` to `last`, both included.
#[derive(Clone, Copy)]
pub struct Run {
    pub first: u64,
    pub last: u64,
}

impl Run {
    fn size(self) -> u128 {
        u128::from(self.last - self.first) + 1
    }

    /// The ordinal `share` / 2^64 of the way along.
    fn at(self, share: u64) -> u64 {
        self.first + ((self.size() * u128::from(share)) >> 64) as u64
    }

    pub fn contains(self, ordinal: u64) -> bool {
        (self.first..=self.last).contains(&ordinal)
    }

    fn overlap(self, other: Self) -> Option<Self> {
        let (first, last) = (self.first.max(other.first), self.last.min(other.last));
        (first <= last).then_some(Self { first, last })
    }
}

/// One real component of the operands.
pub struct Axis {
    pub format: Format,
    pub run: Run,
    /// The parts of `run` that sampling favours. Never empty.
    favoured: Vec<Run>,
    one: u64,
}

impl Axis {
    fn new(format: Format, run: Run, magnitudes: Range<f64>, positive: bool) -> Self {
        let between = |low: f64, high: f64| Run { first: format.ordinal_near(low), last: format.ordinal_near(high) };
        let (low, high) = (magnitudes.start, magnitudes.end.min(format.max()));
        // The top few binades again, where results span the most.
        let mut favoured = vec![between(low, high), between(high / 8.0, high)];
        if !positive {
            favoured.extend([between(-high, -low), between(-high, -high / 8.0)]);
        }
        favoured = favoured.into_iter().filter_map(|favoured| favoured.overlap(run)).collect();
        if favoured.is_empty() {
            favoured.push(run);
        }
        Self { format, run, favoured, one: format.ordinal_near(1.0) }
    }

    /// An ordinal from the favoured region.
    fn ordinary(&self, random: &mut ChaCha8Rng) -> u64 {
        self.favoured[random.next_u32() as usize % self.favoured.len()].at(random.next_u64())
    }

    /// Three in eight from all bit patterns, one in eight at any distance from 1, and the rest favoured.
    fn random(&self, random: &mut ChaCha8Rng) -> u64 {
        match random.next_u32() % 8 {
            0..3 => self.run.at(random.next_u64()),
            3 => {
                let reach = 1 << (random.next_u32() % self.format.precision);
                let around = Run { first: self.one.saturating_sub(reach), last: self.one.saturating_add(reach) };
                around.overlap(self.run).unwrap_or(self.run).at(random.next_u64())
            }
            _ => self.ordinary(random),
        }
    }
}

pub struct Domain {
    pub axes: Vec<Axis>,
}

impl Domain {
    /// `ranges` holds no `LO..HI`, one for all operands, or one for each.
    pub fn new(oracle: &Oracle, ranges: &[String]) -> Result<Self> {
        let operands = &oracle.function.operands;
        if ranges.len() > 1 && ranges.len() != operands.len() {
            return Err(Error::RangeCount { operands: operands.len(), found: ranges.len() });
        }
        let axis = |(component, &format): (usize, &Format)| {
            let index = component / oracle.parts;
            let range = ranges.get(index).or(ranges.first());
            let run = range.map_or(Ok(Run { first: 0, last: format.last() }), |range| run_of(range, format))?;
            let magnitudes = operands[index].window.map_or(EVERYDAY, |window| window(oracle.output));
            Ok(Axis::new(format, run, magnitudes, operands[index].positive))
        };
        Ok(Self { axes: oracle.inputs.iter().enumerate().map(axis).collect::<Result<_>>()? })
    }

    pub fn size(&self) -> f64 {
        self.axes.iter().map(|axis| axis.run.size() as f64).product()
    }

    pub fn contains(&self, point: &Point) -> bool {
        self.axes.iter().zip(point.iter()).all(|(axis, &bits)| axis.run.contains(axis.format.ordinal(bits)))
    }

    /// The point with the given ordinal on each axis.
    #[inline]
    pub fn point(&self, mut ordinal: impl FnMut(usize, &Axis) -> u64) -> Point {
        self.axes.iter().enumerate().map(|(index, axis)| axis.format.bits_at(ordinal(index, axis))).collect()
    }

    pub fn batch(&self, points: impl Iterator<Item = Point>) -> Batch {
        let mut columns = vec![Vec::with_capacity(points.size_hint().0); self.axes.len()];
        points.for_each(|point| columns.iter_mut().zip(point.iter()).for_each(|(column, &bits)| column.push(bits)));
        Batch { columns }
    }

    /// These places in the list of all points, in which the first axis moves fastest.
    pub fn consecutive(&self, indices: Range<u64>) -> Batch {
        let fastest = &self.axes[0];
        let mut columns = vec![Vec::new(); self.axes.len()];
        let mut index = indices.start;
        while index < indices.end {
            let mut rest = u128::from(index);
            let start = self.point(|_, axis| {
                let place = rest % axis.run.size();
                rest /= axis.run.size();
                axis.run.first + place as u64
            });
            let first = fastest.format.ordinal(start[0]);
            let length = (fastest.run.last - first).min(indices.end - index - 1) + 1;
            let format = fastest.format;
            let filled = columns[0].len();
            columns[0].resize(filled + length as usize, 0);
            let run = &mut columns[0][filled..];
            vectorised(
                #[inline(always)]
                move || {
                    for (step, bits) in run.iter_mut().enumerate() {
                        *bits = format.bits_at(first.wrapping_add(step as u64));
                    }
                },
            );
            columns
                .iter_mut()
                .zip(start.iter().copied())
                .skip(1)
                .for_each(|(column, bits)| column.resize(column.len() + length as usize, bits));
            index += length;
        }
        Batch { columns }
    }

    /// The first axis in even steps from end to end. The others advance by irrational shares of their length,
    /// so that, unlike a grid, no value of any axis is used twice.
    pub fn spaced(&self, index: u64, count: u64) -> Point {
        // The fractions of the golden ratio, √2 and √3. For any further axis, random bits do as well.
        const SHARES: [u64; 3] = [0x9e37_79b9_7f4a_7c15, 0x6a09_e667_f3bc_c909, 0xbb67_ae85_84ca_a73b];
        self.point(|position, axis| match position {
            0 => axis.run.first + ((axis.run.size() - 1) * u128::from(index) / u128::from(count - 1).max(1)) as u64,
            _ => axis
                .run
                .at(index.wrapping_mul(SHARES.get(position - 1).copied().unwrap_or_else(|| hash([position as u64])))),
        })
    }

    pub fn random(&self, random: &mut ChaCha8Rng) -> Point {
        self.point(|_, axis| axis.random(random))
    }

    pub fn ordinary(&self, random: &mut ChaCha8Rng) -> Point {
        self.point(|_, axis| axis.ordinary(random))
    }
}

/// The values v with LO ≤ v ≤ HI. An end that is left out is infinite.
fn run_of(range: &str, format: Format) -> Result<Run> {
    let refuse = |reason: String| Error::text(range, "a range", reason);
    let ends = range.split_once("..").filter(|(_, high)| !high.starts_with('.'));
    let (low, high) = ends.ok_or_else(|| refuse("write LO..HI, as in -1..0.5".into()))?;
    let end = |text: &str, default| {
        let exact =
            number::read_exactly(if text.trim().is_empty() { default } else { text }, format).map_err(refuse)?;
        if exact.value.is_nan() { Err(refuse("NaN has no place in the order".into())) } else { Ok(exact.value) }
    };
    let (low, high) = (end(low, "-inf")?, end(high.trim_start_matches('='), "inf")?);
    let first = format.count_below(|bits| format.exact(bits) < low);
    let past_last = format.count_below(|bits| format.exact(bits) <= high);
    if first >= past_last {
        return Err(Error::NoInputs(format!("the range {range} holds no value of the dtype")));
    }
    Ok(Run { first: first as u64, last: (past_last - 1) as u64 })
}
