//! Figures of a row of numbers that tell how its sum may round. All of them run in vectors.

use super::rules::two_sum;
use crate::exact::precision::binade;
use crate::number::two_to;

/// Partial results that are kept apart, so that the loops vectorise.
const WIDTH: usize = 8;

/// Combines a function of the numbers, in an order that suits vectors. `neutral` must leave any result as it is.
#[inline(always)]
fn reduce(numbers: &[f64], neutral: f64, term: impl Fn(f64) -> f64, combine: impl Fn(f64, f64) -> f64) -> f64 {
    let (chunks, rest) = numbers.as_chunks::<{ 2 * WIDTH }>();
    let mut partial = [neutral; 2 * WIDTH];
    for chunk in chunks {
        for lane in 0..2 * WIDTH {
            partial[lane] = combine(partial[lane], term(chunk[lane]));
        }
    }
    let mut result = neutral;
    if !chunks.is_empty() {
        // Hidden from the optimiser, which would otherwise fit the loop above to this one.
        let partial = std::hint::black_box(partial);
        for lane in 0..WIDTH {
            result = combine(result, combine(partial[lane], partial[lane + WIDTH]));
        }
    }
    for &number in rest {
        result = combine(result, term(number));
    }
    result
}

#[inline(always)]
pub fn sum_of(numbers: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    reduce(
        numbers,
        0.0,
        term,
        #[inline(always)]
        |sum, term| sum + term,
    )
}

/// It passes over NaNs.
#[inline(always)]
pub fn largest_of(numbers: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    reduce(
        numbers,
        f64::NEG_INFINITY,
        term,
        #[inline(always)]
        |largest, term| if term > largest { term } else { largest },
    )
}

/// The largest power of two that divides them all.
#[inline(always)]
pub fn common_grid(numbers: &[f64]) -> f64 {
    -largest_of(
        numbers,
        #[inline(always)]
        |number| {
            let size = number.abs();
            let without_last_bit = f64::from_bits(size.to_bits() & size.to_bits().wrapping_sub(1));
            let last_bit = if size == binade(size) { size } else { size - without_last_bit };
            if size == 0.0 { f64::NEG_INFINITY } else { -last_bit }
        },
    )
}

/// A number that rises by about 1 with each doubling: the bits of a float are roughly its logarithm.
#[inline(always)]
pub fn rough_log2(size: f64) -> f64 {
    const FRACTION_BITS: i32 = 20;
    let top_bits = f64::from_bits(two_to(52).to_bits() | size.to_bits() >> (52 - FRACTION_BITS)) - two_to(52);
    top_bits * two_to(-FRACTION_BITS) - 1023.0
}

/// How much of the numbers' weight would round the same way on a grid of spacing 1.
///
/// `placed` gives a number's position and weight. Each weight is turned by an angle in proportion to its position, and
/// the length of their sum is returned. Numbers in one cluster add up in full, wherever it lies, while scattered ones
/// cancel to about √n. So the answer holds for a kernel that scales its terms, too. Two clusters can cancel by chance,
/// which is why there are several frequencies. They are irrational, so that values of a narrow dtype do not line up.
#[inline(always)]
pub fn alike(numbers: &[f64], placed: impl Fn(f64) -> (f64, f64)) -> f64 {
    const FREQUENCIES: [f64; 3] = [0.309_016_994_374_947_4, 0.377_438_833_123_346_4, 0.438_719_416_561_673_2];
    let (chunks, rest) = numbers.as_chunks();
    let (rest, mut largest) = (padded(rest), 0.0_f64);
    for frequency in FREQUENCIES {
        // Triangle waves stand in for the cosine and the sine.
        let mut parts = [[0.0; WIDTH]; 2];
        for chunk in chunks.iter().chain([&rest]) {
            for lane in 0..WIDTH {
                let (position, weight) = placed(chunk[lane]);
                let turns = position * frequency;
                let angle = turns - turns.round_ties_even();
                let cosine = 1.0 - 4.0 * angle.abs();
                parts[0][lane] += weight * cosine;
                parts[1][lane] += weight * (1.0 - cosine.abs()).copysign(angle);
            }
        }
        let [real, imaginary] = std::hint::black_box(parts).map(|part| part.iter().sum::<f64>());
        // The length of a turned weight is its sum of parts, since they are triangle waves.
        largest = largest.max(real.abs() + imaginary.abs());
    }
    largest
}

/// How many terms may round the same way when each is added to a sum whose spacing is `spacing`. A term smaller than
/// that can lose no more than itself, and counts for so much less.
#[inline(always)]
pub fn count_alike(terms: &[f64], spacing: f64) -> f64 {
    let scale = 1.0 / spacing;
    alike(
        terms,
        #[inline(always)]
        |term| {
            let position = term.abs() * scale;
            (position, if position < 0.25 { 4.0 * position } else { 1.0 })
        },
    )
}

/// Whether the sums of the deviations from the mean wander further than they would in a random order.
#[inline(always)]
pub fn has_trend(terms: &[f64], mean: f64) -> bool {
    /// In units of √(Σd²). By Kolmogorov's distribution, a random order passes it once in 1,500 times.
    const WANDERING: f64 = 2.0;
    const CHECKPOINTS: usize = 8;
    let (mut sum, mut farthest) = (0.0, 0.0_f64);
    for part in terms.chunks(terms.len().div_ceil(CHECKPOINTS).max(1)) {
        sum += sum_of(part, |term| term - mean);
        farthest = farthest.max(sum.abs());
    }
    farthest > WANDERING * sum_of(terms, |term| (term - mean) * (term - mean)).sqrt()
}

#[inline(always)]
fn padded(rest: &[f64]) -> [f64; WIDTH] {
    let mut chunk = [0.0; WIDTH];
    chunk[..rest.len()].copy_from_slice(rest);
    chunk
}

/// A sum of finite terms, compensated as by Ogita, Rump and Oishi.
pub struct Total {
    pub value: f64,
    /// The sum of the sizes of what the additions lost. It is zero if they were exact.
    pub lost: f64,
    /// How large the partial sums grow, in the order given or in interleaved lanes.
    pub peak: f64,
}

#[inline(always)]
pub fn total(terms: &[f64]) -> Total {
    /// Chunks between two looks at the running sum.
    const STRETCH: usize = 4;
    let mut parts = [[0.0; WIDTH]; 4];
    let mut peak = 0.0_f64;
    let (chunks, rest) = terms.as_chunks();
    for stretch in chunks.chunks(STRETCH).chain([&[padded(rest)][..]]) {
        let [mut sums, mut corrections, mut lost, mut peaks] = parts;
        for chunk in stretch {
            for lane in 0..WIDTH {
                let (sum, correction) = two_sum(sums[lane], chunk[lane]);
                sums[lane] = sum;
                corrections[lane] += correction;
                lost[lane] += correction.abs();
                peaks[lane] = if sum.abs() > peaks[lane] { sum.abs() } else { peaks[lane] };
            }
        }
        parts = std::hint::black_box([sums, corrections, lost, peaks]);
        peak = peak.max(parts[0].iter().sum::<f64>().abs());
    }
    let [sums, corrections, lost, peaks] = parts;
    let (mut sum, mut correction, mut lost) = (0.0, corrections.iter().sum::<f64>(), lost.iter().sum::<f64>());
    for term in sums {
        let (next, error) = two_sum(sum, term);
        (sum, correction, lost) = (next, correction + error, lost + error.abs());
    }
    // A kernel with fewer lanes has larger sums in each.
    let lane_peak = 2.0 * peaks.into_iter().fold(0.0, f64::max);
    let size = sum_of(terms, f64::abs);
    Total { value: sum + correction, lost, peak: peak.max(lane_peak.min(size)) }
}
