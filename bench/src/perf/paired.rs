//! Judges pairs of timings by the median of their ratios.
//!
//! The interval is a confidence sequence (Robbins, 1970): it holds at every count of pairs at once, so a benchmark may
//! stop as soon as it is decided. It counts only how many ratios lie on each side, and so assumes nothing of the noise.

use ulplab_reports::median;
use ulplab_reports::verdict::{Paired, Status};

/// The chance that any interval of a comparison ever misses its median.
pub const RISK: f64 = 0.05;

pub struct Pairs {
    /// The times of the base and of the head.
    times: Vec<[f64; 2]>,
    /// This benchmark's share of [`RISK`].
    risk: f64,
    /// The ratio from which it is slower.
    limit: f64,
    /// Whether the benchmark measures something other than time.
    pub is_no_time: bool,
}

/// How many of `count` sorted values may be cut from each end, for the rest to span the median. None if not even all do.
///
/// With k values on one side, the likelihood of a coin of unknown bias over that of a fair one is
/// 2^n·k!·(n − k)!/(n + 1)!. For a fair coin that is a martingale, which ever reaches 1/risk with that risk at most.
fn cut(count: usize, risk: f64) -> Option<usize> {
    let first = count as f64 * std::f64::consts::LN_2 - (count as f64 + 1.0).ln();
    let logs = (1..=count / 2).scan(first, |log, k| {
        *log += (k as f64 / (count - k + 1) as f64).ln();
        Some(*log)
    });
    [first].into_iter().chain(logs).take_while(|&log| log >= -risk.ln()).count().checked_sub(1)
}

impl Pairs {
    /// One of so many `benchmarks`, which is slower if it takes more than `limit` times as long.
    pub fn new(benchmarks: usize, limit: f64) -> Self {
        Self { times: Vec::new(), risk: RISK / benchmarks as f64, limit, is_no_time: false }
    }

    pub fn push(&mut self, base_and_head: [f64; 2]) {
        self.times.push(base_and_head);
    }

    /// None until there are enough for an interval.
    pub fn judged(&self) -> Option<(Status, Paired)> {
        let (pairs, cut) = (self.times.len(), cut(self.times.len(), self.risk)?);
        let mut ratios: Vec<f64> = self.times.iter().map(|[base, head]| head / base).collect();
        ratios.sort_by(f64::total_cmp);
        let (ratio, interval @ [low, high]) = (median(ratios.iter().copied()), [ratios[cut], ratios[pairs - 1 - cut]]);
        let status = match () {
            () if low > self.limit => Status::Worse,
            () if high < 1.0 / self.limit => Status::Improved,
            () if high <= self.limit => Status::Unchanged,
            () => Status::Unclear,
        };
        let [base_ns, head_ns] = [0, 1].map(|side| median(self.times.iter().map(|times| times[side])));
        Some((
            status,
            Paired { base_ns, head_ns, ratio, interval, pairs, unit: self.is_no_time.then(|| "units".into()) },
        ))
    }

    /// Whether more pairs might show a slowdown, or a gain that seems to be there.
    pub fn is_open(&self) -> bool {
        self.judged().is_none_or(|(status, paired)| {
            status == Status::Unclear || status == Status::Unchanged && paired.ratio < 1.0 / self.limit
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// Whether any of 20 benchmarks ends as slower. Each time varies by 6 %, and one in ten is up to twice as long.
    fn raises_alarm(seed: u64, limit: f64, first_ratio: f64) -> bool {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
        let mut noise = || {
            random.random_range(1.0..1.06) * if random.random_bool(0.1) { random.random_range(1.0..2.0) } else { 1.0 }
        };
        (0..20).any(|benchmark| {
            let mut pairs = Pairs::new(20, limit);
            while pairs.is_open() && pairs.times.len() < 100 {
                pairs.push([noise(), noise() * if benchmark == 0 { first_ratio } else { 1.0 }]);
            }
            pairs.judged().unwrap().0 == Status::Worse
        })
    }

    #[test]
    fn false_alarms_keep_to_the_risk_even_with_no_threshold_and_a_look_after_every_pair() {
        assert!((0..200).filter(|&seed| raises_alarm(seed, 1.0, 1.0)).count() <= 5);
        assert_eq!((0..200).filter(|&seed| raises_alarm(seed, 1.05, 1.0)).count(), 0);
    }

    #[test]
    fn a_slowdown_of_a_tenth_is_caught() {
        assert_eq!((0..200).filter(|&seed| raises_alarm(seed, 1.05, 1.1)).count(), 200);
    }

    #[test]
    fn more_benchmarks_need_more_pairs() {
        // 2^n/(n + 1) first reaches 20 at n = 8, and 2000 at n = 15. 2^32/(33·C(32, k)) is at least 480 up to k = 5.
        assert_eq!([cut(7, 0.05), cut(8, 0.05), cut(14, 5e-4), cut(15, 5e-4)], [None, Some(0), None, Some(0)]);
        assert_eq!([cut(0, 0.05), cut(32, 0.05 / 24.0)], [None, Some(5)]);
    }
}
