//! Special values, binade boundaries, and the thresholds where a result changes its class or its sign.
//!
//! The thresholds are found by bisection on the reference, so a new function needs no list of them.

use rayon::prelude::*;

use super::domain::{Axis, Domain};
use crate::error::Result;
use crate::number::{Class, Format, Target, two_to};
use crate::score::{Oracle, Point};
use crate::support::hash;

/// How many values are tried on each side of a threshold.
const REACH: u64 = 4;

/// Only a function of more than three operands has more combinations of landmarks than this.
const MOST_CROSSED: usize = 1 << 17;

/// Every combination of these ordinals of each axis, or if those are too many a fixed sample of them.
pub fn crossed_landmarks(domain: &Domain, ordinals: impl Fn(&Axis) -> Vec<u64>) -> Vec<Point> {
    let ordinals: Vec<Vec<u64>> = domain.axes.iter().map(ordinals).collect();
    let count = ordinals.iter().try_fold(1_usize, |count, own| count.checked_mul(own.len()));
    let count = count.filter(|&count| count <= MOST_CROSSED);
    let point = |number: usize| {
        domain.point(|axis, _| {
            let place = match count {
                // The last axis moves fastest.
                Some(_) => number / ordinals[axis + 1..].iter().map(Vec::len).product::<usize>(),
                None => hash([number as u64, axis as u64]) as usize,
            };
            ordinals[axis][place % ordinals[axis].len()]
        })
    };
    (0..count.unwrap_or(MOST_CROSSED)).map(point).collect()
}

pub fn points(domain: &Domain, oracle: &Oracle) -> Result<Vec<Point>> {
    let operands = oracle.function.operands.len();
    let mut points = crossed_landmarks(domain, |axis| [landmarks(axis), round_numbers(axis, operands)].concat());
    let landmarks: Vec<Vec<u64>> = domain.axes.iter().map(landmarks).collect();
    let lines: Vec<Line> = (0..domain.axes.len())
        .flat_map(|index| bases(domain, operands).into_iter().map(move |base| (index, base)))
        .map(|(index, base)| Line { base, index, format: domain.axes[index].format, oracle })
        .collect();
    let along = |line: &Line| {
        let mut ordinals = binade_boundaries(line.format, domain.axes.len());
        // The parts of a complex result oscillate along the imaginary axis.
        if oracle.parts == 1 || line.index == 0 {
            for pair in landmarks[line.index].windows(2) {
                line.thresholds((pair[0], line.class(pair[0])?), (pair[1], line.class(pair[1])?), &mut ordinals)?;
            }
        }
        if domain.axes.len() == 1 {
            line.crossings(&mut ordinals)?;
        }
        Ok(ordinals.into_iter().map(|ordinal| line.at(ordinal)).collect::<Vec<_>>())
    };
    points.extend(lines.par_iter().map(along).collect::<Result<Vec<_>>>()?.into_iter().flatten());
    Ok(points)
}

fn around(ordinal: u64, reach: u64, format: Format) -> impl Iterator<Item = u64> {
    ordinal.saturating_sub(reach)..=ordinal.saturating_add(reach).min(format.last())
}

/// The ordinals, ascending, of NaN, the zeros, the ends of each kind of number, 1, and the ends of the range.
pub fn landmarks(axis: &Axis) -> Vec<u64> {
    let format = axis.format;
    let min_normal = two_to(format.min_exponent);
    let mut ordinals = vec![axis.run.first, axis.run.last];
    for magnitude in [0.0, min_normal, 1.0, format.max()] {
        ordinals
            .extend([-magnitude, magnitude].iter().flat_map(|&value| around(format.ordinal_near(value), 1, format)));
    }
    ordinals.extend([format.ordinal(1), format.ordinal_near(-3.0), format.ordinal_near(3.0)]);
    if format.is_float() {
        ordinals.push(format.ordinal(format.nan()));
    }
    ordinals.retain(|&ordinal| axis.run.contains(ordinal));
    ordinals.sort_unstable();
    ordinals.dedup();
    ordinals
}

/// The ordinals of values that kernels of several operands treat apart, as pow does whole and half exponents, with both
/// signs. A function of one operand meets them among its binades' boundaries.
fn round_numbers(axis: &Axis, operands: usize) -> Vec<u64> {
    // The last odd number, and where integers of 32 bits end.
    let large = [two_to(axis.format.precision as i32) - 1.0, two_to(31), two_to(32)];
    let magnitudes = match operands {
        1 => Vec::new(),
        2 => [&[0.25, 0.5, 1.5, 2.0, 2.5, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 100.0][..], &large].concat(),
        _ => vec![0.5, 2.0, 4.0],
    };
    let ordinals =
        magnitudes.into_iter().flat_map(|value| [-value, value]).map(|value| axis.format.ordinal_near(value));
    ordinals.filter(|&ordinal| axis.run.contains(ordinal)).collect()
}

/// Each power of two and its neighbours. With several axes, f64 gives only every eighth.
fn binade_boundaries(format: Format, axes: usize) -> Vec<u64> {
    let exponents = format.min_ulp_exponent()..=format.max().log2().min(1023.0) as i32;
    let step = if axes > 1 && format.precision == 53 { 8 } else { 1 };
    let powers = exponents.step_by(step).map(|exponent| two_to(exponent / 2) * two_to(exponent - exponent / 2));
    powers.flat_map(|power| [-power, power]).flat_map(|value| around(format.ordinal_near(value), 1, format)).collect()
}

/// The values that the other components keep while one moves: ordinary, near 1, tiny and huge. Other operands
/// are also negative, and whole.
fn bases(domain: &Domain, operands: usize) -> Vec<Point> {
    const VALUES: [fn(Format) -> f64; 6] = [
        |_| 2.7,
        |_| 0.3,
        |_| 1.01,
        |_| 700.0,
        |format| two_to(format.min_exponent) * 0.7,
        |format| format.max() * 0.7,
    ];
    let count = if domain.axes.len() == 1 { 1 } else { VALUES.len() };
    let base = |choice: usize| {
        domain.point(|index, axis| {
            // From the third axis on, the choices differ, so that tiny meets huge.
            let value = VALUES[(choice + index / 2) % VALUES.len()](axis.format);
            axis.format.ordinal_near(value).clamp(axis.run.first, axis.run.last)
        })
    };
    let all_at =
        |value: f64| domain.point(|_, axis| axis.format.ordinal_near(value).clamp(axis.run.first, axis.run.last));
    (0..count).map(base).chain([-2.7, -2.0, -3.0, 2.0, 3.0].into_iter().filter(|_| operands == 2).map(all_at)).collect()
}

/// The points that differ from `base` in one component.
struct Line<'a> {
    base: Point,
    index: usize,
    format: Format,
    oracle: &'a Oracle,
}

/// The class of each part of a result, and whether it rounds to zero.
type Kind = Vec<(Class, bool)>;

impl Line<'_> {
    fn at(&self, ordinal: u64) -> Point {
        let mut point = self.base.clone();
        point[self.index] = self.format.bits_at(ordinal);
        point
    }

    /// None at all where the value is undecided.
    fn targets(&self, ordinal: u64) -> Result<Vec<Target>> {
        Ok(self.oracle.if_decided(self.oracle.targets(&self.at(ordinal)))?.unwrap_or_default())
    }

    fn class(&self, ordinal: u64) -> Result<Kind> {
        let targets = self.targets(ordinal)?;
        Ok(targets.iter().map(|target| (target.class, self.oracle.output.value(target.rounded) == 0.0)).collect())
    }

    /// The zeros and poles of moderate size, near which a kernel's terms cancel.
    fn crossings(&self, found: &mut Vec<u64>) -> Result<()> {
        let is_negative = |ordinal: u64| {
            Ok::<_, crate::error::Error>(self.targets(ordinal)?.iter().take(1).any(|target| target.negative))
        };
        // Off the integers, where some have their poles.
        let grid = (-64..256).map(|step| self.format.ordinal_near(f64::from(step) / 4.0 + 0.01));
        let signs: Vec<(u64, bool)> =
            grid.map(|ordinal| Ok((ordinal, is_negative(ordinal)?))).collect::<Result<_>>()?;
        for pair in signs.windows(2).filter(|pair| pair[0].1 != pair[1].1) {
            let [(mut low, sign), (mut high, _)] = [pair[0], pair[1]];
            while high - low > 1 {
                let middle = low.midpoint(high);
                (low, high) = if is_negative(middle)? == sign { (middle, high) } else { (low, middle) };
            }
            found.extend(around(low, REACH, self.format));
        }
        Ok(())
    }

    fn thresholds(&self, low: (u64, Kind), high: (u64, Kind), found: &mut Vec<u64>) -> Result<()> {
        if low.1 == high.1 {
            return Ok(());
        }
        if high.0 - low.0 == 1 {
            found.extend(around(low.0, REACH, self.format));
            return Ok(());
        }
        let ordinal = low.0.midpoint(high.0);
        let middle = (ordinal, self.class(ordinal)?);
        self.thresholds(low, middle.clone(), found)?;
        self.thresholds(middle, high, found)
    }
}
