//! Finds where a noisy series of times moves to a new level, drifts, or ends in a slow commit.
//!
//! It takes the best partition of the logarithms into level and sloping pieces, when each piece and each slope costs a
//! penalty that grows with the noise.

use std::ops::Range;

use serde::Serialize;

use crate::sequence::median;

/// A smaller change is not reported.
const LEAST_CHANGE: f64 = 1.05;
/// The first and the last level hold for at least so many points, so that one bad run is no step.
const LEAST_LEVEL_POINTS: usize = 2;
/// Fewer points tell nothing of their noise, and show no drift.
pub const LEAST_POINTS: usize = 4;
/// A longer piece is cut into several, which keeps the time linear.
const MOST_POINTS: usize = 256;
/// Each piece and each slope costs this times ln(points) times the variance of the noise.
const PENALTY: f64 = 6.0;
/// For normal noise, the median size of a first and of a second difference is so many standard deviations.
const MEDIAN_DIFFERENCES: [f64; 2] = [0.954, 1.652];
/// The relative noise is taken to be at least this, so that a piece always costs something.
const LEAST_NOISE: f64 = 0.005;
/// A drift goes on across a seam that is at most so many times as steep.
const STEEPEST_SEAM: f64 = 3.0;
/// Beside a drift, a step must be larger by so many standard deviations.
const SEAM_DEVIATIONS: f64 = 4.0;
/// The newest point is suspect at so many standard deviations, and at more if few points tell what those are.
const SUSPECT_DEVIATIONS: f64 = 4.0;
const SUSPECT_DEVIATIONS_PER_POINT: f64 = 32.0;

/// A change of at least 5 % at one commit that stands out of the noise.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// The place among the series' points of the first one at the new level.
    pub point: usize,
    /// The old level.
    pub before_ns: f64,
    /// The new one.
    pub after_ns: f64,
}

/// A change of at least 5 % that is spread over many commits.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Drift {
    /// The places among the series' points of its first and its last one.
    pub points: [usize; 2],
    /// The level at the first.
    pub before_ns: f64,
    /// The level at the last.
    pub after_ns: f64,
}

/// All that is found in one series.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Changes {
    /// Those that last for two commits or more.
    pub steps: Vec<Step>,
    /// The gradual ones.
    pub drifts: Vec<Drift>,
    /// The newest point, if it is slower than the earlier ones explain. One run cannot show that this lasts.
    pub suspect: Option<Step>,
}

/// A straight line through the logarithms of some points.
#[derive(Clone)]
struct Piece {
    points: Range<usize>,
    slope: f64,
}

impl Changes {
    pub(super) fn find(times: &[f64]) -> Self {
        let mut changes = Self::default();
        if times.len() < LEAST_POINTS {
            return changes;
        }
        let logs: Vec<f64> = times.iter().map(|time| time.ln()).collect();
        let (noise, count) = (noise(&logs), times.len() as f64);
        let smooth = without_spikes(times);
        let logs: Vec<f64> = smooth.iter().map(|time| time.ln()).collect();
        let pieces = with_whole_drifts(partition(&logs, PENALTY * count.ln() * noise.powi(2)), &logs);
        let at = |piece: &Piece, place: usize| {
            // A line through a curve overshoots at its ends.
            let points = if piece.slope == 0.0 { piece.points.clone() } else { place..place + 1 };
            median(smooth[points].iter().copied())
        };
        let mut drift: Option<Drift> = None;
        for (number, piece) in pieces.iter().enumerate() {
            let (first, last) = (piece.points.start, piece.points.end - 1);
            let step = number.checked_sub(1).and_then(|earlier| {
                let (before_ns, after_ns) = (at(&pieces[earlier], first - 1), at(piece, first));
                let slopes = [pieces[earlier].slope, piece.slope, 0.0];
                // The end of a slope is one point, with all its noise.
                let doubt = if slopes == [0.0; 3] { 0.0 } else { SEAM_DEVIATIONS * noise };
                let is_new = |slope: &f64| ((after_ns / before_ns).ln() - slope).abs() >= LEAST_CHANGE.ln() + doubt;
                slopes.iter().all(is_new).then_some(Step { point: first, before_ns, after_ns })
            });
            let goes_on = |drift: &Drift| step.is_none() && (drift.after_ns - drift.before_ns) * piece.slope > 0.0;
            changes.drifts.extend(drift.take_if(|drift| !goes_on(drift)));
            changes.steps.extend(step);
            if piece.slope != 0.0 {
                let (start, before_ns) = drift.map_or((first, at(piece, first)), |own| (own.points[0], own.before_ns));
                drift = Some(Drift { points: [start, last], before_ns, after_ns: at(piece, last) });
            }
        }
        changes.drifts.extend(drift);
        changes.drifts.retain(|drift| (drift.after_ns / drift.before_ns).ln().abs() >= LEAST_CHANGE.ln());

        let (newest, piece) = (times.len() - 1, &pieces[pieces.len() - 1]);
        let before_ns = at(piece, newest - 1);
        let excess = (times[newest] / before_ns).ln() - piece.slope.max(0.0);
        let deviations = SUSPECT_DEVIATIONS + SUSPECT_DEVIATIONS_PER_POINT / count;
        let is_suspect = excess >= LEAST_CHANGE.ln().max(deviations * noise);
        changes.suspect = is_suspect.then_some(Step { point: newest, before_ns, after_ns: times[newest] });
        changes
    }
}

/// Its standard deviation. A drift inflates the first differences, and a step in a short series the second.
fn noise(values: &[f64]) -> f64 {
    let first = median(values.windows(2).map(|pair| (pair[1] - pair[0]).abs()));
    let second = median(values.windows(3).map(|three| (three[0] - 2.0 * three[1] + three[2]).abs()));
    (first / MEDIAN_DIFFERENCES[0]).min(second / MEDIAN_DIFFERENCES[1]).max(LEAST_NOISE)
}

/// Medians of three. Each end is held between its neighbour and where the trend would put it, much as by Tukey's rule.
fn without_spikes(times: &[f64]) -> Vec<f64> {
    let mut inner: Vec<f64> = times.windows(3).map(|three| median(three.iter().copied())).collect();
    // A spike and a slow newest point must not outvote the point between them.
    if let [.., earlier, latest] = &mut inner[..] {
        *latest = median([*earlier, times[times.len() - 2], times[times.len() - 1]].into_iter());
    }
    let end = |own: f64, next: f64, further: f64| {
        let ends = [next * next / further, 2.0 * next - further];
        own.clamp(ends.into_iter().fold(next, f64::min), ends.into_iter().fold(next, f64::max))
    };
    let first = end(times[0], inner[0], inner[1]);
    let last = end(times[times.len() - 1], inner[inner.len() - 1], inner[inner.len() - 2]);
    [&[first], &inner[..], &[last]].concat()
}

/// A drift that curves leaves a few points at its ends, which go on in the same way but are too few to slope.
fn with_whole_drifts(pieces: Vec<Piece>, values: &[f64]) -> Vec<Piece> {
    let goes_on = |short: &Piece, drift: &Piece, seam: usize| {
        let rise = (values[short.points.end - 1] - values[short.points.start]) * drift.slope.signum();
        let is_smooth = (0.0..=STEEPEST_SEAM).contains(&((values[seam] - values[seam - 1]) / drift.slope));
        short.points.len() < LEAST_POINTS && rise > 0.0 && is_smooth
    };
    pieces.into_iter().fold(Vec::new(), |mut whole: Vec<Piece>, piece| {
        match whole.last_mut() {
            Some(last) if goes_on(&piece, last, piece.points.start) => last.points.end = piece.points.end,
            Some(last) if goes_on(last, &piece, piece.points.start) => {
                *last = Piece { points: last.points.start..piece.points.end, ..piece };
            }
            _ => whole.push(piece),
        }
        whole
    })
}

/// The pieces with the least squared deviation plus penalties.
fn partition(values: &[f64], penalty: f64) -> Vec<Piece> {
    // For each prefix, its least cost and its last piece.
    let mut best = vec![(0.0, Piece { points: 0..0, slope: 0.0 })];
    for end in 1..=values.len() {
        let (mut sum, mut squares, mut moment) = (0.0, 0.0, 0.0);
        let mut least = (f64::INFINITY, Piece { points: 0..end, slope: 0.0 });
        for start in (end.saturating_sub(MOST_POINTS)..end).rev() {
            let (value, count) = (values[start] - values[end - 1], (end - start) as f64);
            (sum, squares, moment) = (sum + value, squares + value * value, moment + value * (1.0 - count));
            let level_cost = best[start].0 + penalty + squares - sum * sum / count;
            let covariance = moment - sum * (1.0 - count) / 2.0;
            let slope = covariance / (count * (count * count - 1.0) / 12.0);
            let sloping_cost = level_cost + penalty - slope * covariance;
            // Spikes are gone, so a lone point between two others lies on the way from one level to the next.
            let least_level = if start == 0 || end == values.len() { LEAST_LEVEL_POINTS } else { 1 };
            for (cost, slope, least_points) in [(level_cost, 0.0, least_level), (sloping_cost, slope, LEAST_POINTS)] {
                if end - start >= least_points && cost < least.0 {
                    least = (cost, Piece { points: start..end, slope });
                }
            }
        }
        best.push(least);
    }
    let earlier = |piece: &Piece| (piece.points.start > 0).then(|| best[piece.points.start].1.clone());
    let mut pieces: Vec<Piece> = std::iter::successors(Some(best[values.len()].1.clone()), earlier).collect();
    pieces.reverse();
    pieces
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

    fn places(changes: &Changes) -> Vec<usize> {
        changes.steps.iter().map(|step| step.point).collect()
    }

    #[test]
    fn noise_and_lone_spikes_are_no_changes() {
        let is_found = |&seed: &u64| Changes::find(&noisy(seed, 60, |_| 100.0)) != Changes::default();
        assert_eq!((0..200).filter(is_found).collect::<Vec<_>>(), [0; 0]);
        assert_eq!(Changes::find(&[100.0, 110.0].repeat(15)), Changes::default());
    }

    #[test]
    fn a_long_level_is_one_level() {
        for seed in 0..100 {
            let times = noisy(seed, 1000 + seed as usize, |index| if index < 600 { 100.0 } else { 120.0 });
            let changes = Changes::find(&times);
            assert_eq!((places(&changes), changes.drifts), (vec![600], Vec::new()), "{seed}");
        }
    }

    #[test]
    fn a_slowdown_and_its_mending_are_found_where_they_happened() {
        for seed in 0..200 {
            let changes =
                Changes::find(&noisy(seed, 60, |index| if (30..40).contains(&index) { 120.0 } else { 100.0 }));
            assert_eq!((places(&changes), &changes.drifts), (vec![30, 40], &Vec::new()), "{seed}");
            assert!((changes.steps[0].after_ns / changes.steps[0].before_ns - 1.2).abs() < 0.05);
        }
        assert_eq!(Changes::find(&[5.0, 5.0, 9.0, 9.0]).steps, [Step { point: 2, before_ns: 5.0, after_ns: 9.0 }]);
    }

    #[test]
    fn a_slow_newest_commit_is_a_suspect_and_a_fast_one_is_not() {
        for count in [3, 39] {
            let ending_in = |ns: f64| Changes::find(&[vec![100.0; count], vec![ns]].concat());
            let suspect = Some(Step { point: count, before_ns: 100.0, after_ns: 300.0 });
            assert_eq!(ending_in(300.0), Changes { suspect, ..Changes::default() });
            assert_eq!([ending_in(30.0), ending_in(104.0)], [Changes::default(), Changes::default()]);
        }
        for seed in 0..200 {
            let changes = Changes::find(&noisy(seed, 60, |index| if index == 59 { 125.0 } else { 100.0 }));
            assert!(changes.suspect.is_some() && changes.steps.is_empty(), "{seed}: {changes:?}");
        }
    }

    #[test]
    fn a_drift_is_blamed_on_no_commit() {
        let steep = Changes::find(&[100.0, 200.0, 300.0, 400.0, 500.0, 600.0]);
        let [Drift { points, before_ns, after_ns }] = steep.drifts[..] else { panic!("{steep:?}") };
        assert_eq!((points, before_ns.round(), after_ns.round()), ([0, 5], 100.0, 600.0));
        assert!(steep.steps.is_empty() && steep.suspect.is_none(), "{steep:?}");
        let level = |index: usize| 100.0 * 1.02_f64.powi(index.clamp(10, 50) as i32 - 10);
        let clean = Changes::find(&(0..60).map(level).collect::<Vec<_>>());
        assert!(clean.steps.is_empty() && clean.drifts.len() == 1 && clean.suspect.is_none(), "{clean:?}");
        let found = |seed: u64| Changes::find(&noisy(seed, 60, level));
        assert!((0..200).map(found).all(|changes| changes.drifts.iter().any(|drift| drift.after_ns > drift.before_ns)));
        let blamed = (0..200).filter(|&seed| !found(seed).steps.is_empty()).count();
        assert!(blamed <= 10, "{blamed} of 200");
    }

    #[test]
    fn steps_that_are_near_each_other_or_near_a_spike_keep_their_places() {
        let twice = Changes::find(&[vec![100.0; 20], vec![150.0], vec![225.0; 19]].concat());
        assert_eq!((places(&twice), twice.drifts), (vec![20, 21], Vec::new()));
        let spiked = Changes::find(&[vec![100.0; 37], vec![300.0, 100.0, 300.0]].concat());
        assert!(spiked.steps.is_empty() && spiked.suspect.is_some(), "{spiked:?}");
    }

    #[test]
    fn a_step_within_a_drift_is_still_found() {
        let level = |index: i32| 1.01_f64.powi(index) * if index < 20 { 100.0 } else { 150.0 };
        assert_eq!(places(&Changes::find(&(0..40).map(level).collect::<Vec<_>>())), [20]);
    }
}
