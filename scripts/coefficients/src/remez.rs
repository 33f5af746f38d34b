//! Weighted minimax polynomials by the Remez exchange, on a dense grid.

use rug::Float;
use rug::ops::Pow;

use crate::PRECISION;

const GRID: u32 = 2000;
const EXCHANGES: usize = 20;

/// The function to approximate at `x`, and what an error there costs.
pub struct Sample {
    pub value: Float,
    pub weight: Float,
}

pub struct Fit {
    /// Constant term first.
    pub coefficients: Vec<f64>,
    /// The largest weighted error on the grid, with the coefficients as rounded.
    pub error: f64,
}

/// Rounds the coefficients to `bits` one at a time and refits the rest, so that the higher terms
/// absorb the rounding of the lower.
pub fn fit(sample: impl Fn(&Float) -> Sample, (low, high): (f64, f64), terms: u32, bits: u32) -> Fit {
    // Cell midpoints keep the grid off zero, where the samples are 0/0.
    let mut grid: Vec<(Float, Sample)> = (0..GRID)
        .map(|i| {
            let share = (1 - (Float::with_val(PRECISION, f64::from(i) + 0.5) / GRID).cos_pi()) / 2;
            let x: Float = share * (high - low) + low;
            let sample = sample(&x);
            (x, sample)
        })
        .collect();
    let mut coefficients = Vec::new();
    for power in 0..terms {
        let coefficient = Float::with_val(bits, &minimax(&grid, power, terms)[0]);
        for (x, sample) in &mut grid {
            sample.value -= x.clone().pow(power) * &coefficient;
        }
        coefficients.push(coefficient.to_f64());
    }
    let errors = grid.iter().map(|(_, s)| (s.value.clone() * &s.weight).to_f64().abs());
    Fit { coefficients, error: errors.fold(0.0, f64::max) }
}

/// The best coefficients of x^first … x^(end − 1).
fn minimax(grid: &[(Float, Sample)], first: u32, end: u32) -> Vec<Float> {
    // Dividing x^first out leaves an ordinary polynomial, whose best error alternates.
    let points: Vec<(&Float, Float, Float)> = grid
        .iter()
        .map(|(x, s)| {
            let factor = x.clone().pow(first);
            (x, s.value.clone() / &factor, (factor * &s.weight).abs())
        })
        .collect();
    let terms = (end - first) as usize;
    let mut nodes: Vec<usize> = (0..=terms).map(|i| (2 * i + 1) * points.len() / (2 * terms + 3)).collect();
    let mut coefficients = Vec::new();
    for _ in 0..EXCHANGES {
        let rows = nodes.iter().zip([1, -1].into_iter().cycle()).map(|(&node, sign)| {
            let (x, value, weight) = &points[node];
            let powers = (0..terms).map(|power| (*x).clone().pow(power));
            powers.chain([sign / weight.clone(), value.clone()]).collect()
        });
        coefficients = solve(rows.collect());
        coefficients.truncate(terms);
        let errors: Vec<f64> = points
            .iter()
            .map(|(x, value, weight)| {
                let polynomial = coefficients.iter().rev().fold(Float::new(PRECISION), |sum, c| sum * *x + c);
                ((polynomial - value) * weight).to_f64()
            })
            .collect();
        nodes = alternating_extrema(&errors, terms + 1);
    }
    coefficients
}

fn alternating_extrema(errors: &[f64], count: usize) -> Vec<usize> {
    let mut extrema = vec![0];
    for (i, error) in errors.iter().enumerate() {
        let last = extrema.len() - 1;
        if error.signum() != errors[extrema[last]].signum() {
            extrema.push(i);
        } else if error.abs() > errors[extrema[last]].abs() {
            extrema[last] = i;
        }
    }
    while extrema.len() > count {
        let size = |place: usize| errors[extrema[place]].abs();
        let last = extrema.len() - 1;
        let smallest = (0..=last).min_by(|&a, &b| size(a).total_cmp(&size(b))).unwrap_or(0);
        // The signs must go on alternating, so an inner extremum leaves together with a neighbour.
        if extrema.len() == count + 1 || smallest == 0 || smallest == last {
            extrema.remove(if size(0) < size(last) { 0 } else { last });
        } else {
            let first = if size(smallest - 1) < size(smallest + 1) { smallest - 1 } else { smallest };
            extrema.drain(first..first + 2);
        }
    }
    extrema
}

/// Gauss–Jordan elimination on an augmented matrix.
fn solve(mut rows: Vec<Vec<Float>>) -> Vec<Float> {
    let n = rows.len();
    for column in 0..n {
        rows[column..].sort_by(|a, b| b[column].as_abs().total_cmp(&a[column].as_abs()));
        let pivot: Vec<Float> = rows[column].iter().map(|v| v.clone() / &rows[column][column]).collect();
        for row in &mut rows {
            let factor = row[column].clone();
            for (entry, p) in row.iter_mut().zip(&pivot) {
                *entry -= p * &factor;
            }
        }
        rows[column] = pivot;
    }
    rows.into_iter().map(|row| row[n].clone()).collect()
}
