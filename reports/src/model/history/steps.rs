//! Finds where a noisy series of times moves to a new level, and stays there.
//!
//! It is the best partition into constant pieces when each piece costs a penalty that grows with the noise.

use crate::sequence::median;

/// A smaller change is no step.
const LEAST_STEP: f64 = 1.05;
/// A level holds for at least so many points, so that one bad run is no step.
const LEAST_POINTS: usize = 2;
/// A longer level is cut into pieces with no step between them, which keeps the time linear.
const MOST_POINTS: usize = 256;
/// Each piece costs this times ln(points) times the variance of the noise.
const PENALTY: f64 = 6.0;
/// For normal noise, the median distance between neighbours is so many standard deviations.
const NEIGHBOUR_DISTANCE: f64 = 0.954;
/// The relative noise is taken to be at least this, so that a piece always costs something.
const LEAST_NOISE: f64 = 0.005;

/// For each step, the index of the first point after it, and the levels on both sides.
pub fn find(times: &[f64]) -> Vec<(usize, [f64; 2])> {
    if times.len() < 2 * LEAST_POINTS {
        return Vec::new();
    }
    let logs: Vec<f64> = times.iter().map(|time| time.ln()).collect();
    let noise = median(logs.windows(2).map(|pair| (pair[1] - pair[0]).abs())) / NEIGHBOUR_DISTANCE;
    let without_spikes =
        |index: usize| median(logs[index.saturating_sub(1).min(logs.len() - 3)..][..3].iter().copied());
    let smooth: Vec<f64> = (0..logs.len()).map(without_spikes).collect();
    let ends = partition(&smooth, PENALTY * (times.len() as f64).ln() * noise.max(LEAST_NOISE).powi(2));
    let level = |start: usize, end: usize| median(times[start..end].iter().copied());
    let steps = ends.windows(3).map(|ends| (ends[1], [level(ends[0], ends[1]), level(ends[1], ends[2])]));
    steps.filter(|(_, [before, after])| (after / before).max(before / after) >= LEAST_STEP).collect()
}

/// The boundaries, from 0 to the length, of the pieces with the least squared deviation plus penalties.
fn partition(values: &[f64], penalty: f64) -> Vec<usize> {
    // For each prefix, its least cost and where its last piece starts.
    let mut best = vec![(0.0, 0)];
    for end in 1..=values.len() {
        let (mut sum, mut squares, mut least) = (0.0, 0.0, (f64::INFINITY, 0));
        for start in (end.saturating_sub(MOST_POINTS)..end).rev() {
            let value = values[start] - values[end - 1];
            (sum, squares) = (sum + value, squares + value * value);
            let cost = best[start].0 + penalty + squares - sum * sum / (end - start) as f64;
            if end - start >= LEAST_POINTS && cost < least.0 {
                least = (cost, start);
            }
        }
        best.push(least);
    }
    let mut ends: Vec<usize> =
        std::iter::successors(Some(values.len()), |&end| (end > 0).then(|| best[end].1)).collect();
    ends.reverse();
    ends
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// A standard deviation of 2 %, and one run in twenty half as slow again.
    fn noisy(seed: u64, count: usize, level: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
        let mut noise = || (0..4).map(|_| random.random_range(-0.0173..0.0173)).sum::<f64>().exp();
        (0..count).map(|index| level(index) * noise() * if index % 20 == 7 { 1.5 } else { 1.0 }).collect()
    }

    #[test]
    fn noise_and_lone_spikes_are_no_steps() {
        assert_eq!((0..200).filter(|&seed| !find(&noisy(seed, 60, |_| 100.0)).is_empty()).count(), 0);
    }

    #[test]
    fn a_long_level_is_one_level() {
        for seed in 0..100 {
            let steps = find(&noisy(seed, 1000 + seed as usize, |index| if index < 600 { 100.0 } else { 120.0 }));
            assert_eq!(steps.iter().map(|step| step.0).collect::<Vec<_>>(), [600], "{seed}");
        }
    }

    #[test]
    fn a_slowdown_and_its_mending_are_found_where_they_happened() {
        for seed in 0..200 {
            let steps = find(&noisy(seed, 60, |index| if (30..40).contains(&index) { 120.0 } else { 100.0 }));
            assert_eq!(steps.iter().map(|step| step.0).collect::<Vec<_>>(), [30, 40], "{seed}");
            assert!((steps[0].1[1] / steps[0].1[0] - 1.2).abs() < 0.05);
        }
        assert_eq!(find(&[5.0, 5.0, 9.0, 9.0]), [(2, [5.0, 9.0])]);
        assert_eq!(find(&[5.0, 5.0, 5.0, 9.0]), []);
    }
}
