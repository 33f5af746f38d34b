//! The kinds of row on which kernels go wrong. TOSA's data sets for dot products were the model.

use crate::number::two_to;
use crate::plan::random::Random;

/// The mean of a row with an offset, in which one-pass variances cancel.
const OFFSET: f64 = 300.0;
/// Nearly equal values differ by one ULP, or by 2^this of their size if that is more.
const LEAST_STEP_EXPONENT: i32 = -10;
/// Their squares overflow f16, and so do their sums.
const LARGE: f64 = 1000.0;
/// Past the largest f16.
const HUGE: f64 = 2e5;
/// How far from 0 a logit must be for e^x to overflow or vanish, with room for the row's spread: in f32, and in f64.
const BEYOND_EXP: [f64; 2] = [120.0, 800.0];
/// The spread of wide rows. Activations level off within it, and most of a softmax's weights are negligible.
const WIDE: f64 = 8.0;
/// How far a rising row climbs.
const RISE: f64 = 24.0;
/// An outlier outweighs a thousand other logits, and is a large share of their squares.
const OUTLIER: f64 = 16.0;
/// Where a reference has no eps, tiny rows show whether the kernel has one.
const USUAL_EPS: f64 = 1e-5;

/// What the values along a reduced axis are like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Standard normal values.
    Normal,
    /// Sums only grow, so a narrow or truncating accumulator falls behind.
    Positive,
    /// Normal values, eight times as wide.
    Wide,
    /// Each value is near the largest so far, so an online softmax must rescale in every tile.
    Rising,
    /// One value throughout, so every addition rounds the same way.
    Equal,
    /// Sums of these are exact, so one lost term shows.
    ZerosAndOnes,
    /// One value far above the rest: last, first or anywhere.
    Outlier,
    /// Each value meets its negative somewhere, so the sum is far smaller than its terms.
    Cancelling,
    /// A mean that is large beside the spread.
    Offset,
    /// A large value, with a few elements a step away from it.
    NearlyEqual,
    /// So small that eps matters. Some rows are all zero.
    Tiny,
    /// Too large to square or to add up in f16.
    Large,
    /// Too large to pass through f16 at all.
    Huge,
    /// Logits whose e^x overflows.
    VeryPositive,
    /// Logits whose e^x vanishes.
    VeryNegative,
    /// Logits of which whole tiles are −∞, but never all.
    Masked,
}

/// What a row is drawn for.
#[derive(Clone, Copy)]
pub struct Setting {
    /// The significant bits of the operand's dtype.
    pub precision: u32,
    /// Whether the steps have the range of f64.
    pub has_wide_steps: bool,
    /// The small constant that the reference adds, if it has one.
    pub eps: Option<f64>,
}

impl Family {
    /// Its name in words.
    pub fn name(self) -> &'static str {
        match self {
            Self::Normal => "normal values",
            Self::Positive => "positive values",
            Self::Wide => "widely spread values",
            Self::Rising => "rising rows",
            Self::Equal => "equal values",
            Self::ZerosAndOnes => "zeros and ones",
            Self::Outlier => "one outlier",
            Self::Cancelling => "cancelling terms",
            Self::Offset => "rows with a large offset",
            Self::NearlyEqual => "nearly equal values",
            Self::Tiny => "tiny rows",
            Self::Large => "large values",
            Self::Huge => "values past the range of f16",
            Self::VeryPositive => "very positive rows",
            Self::VeryNegative => "very negative rows",
            Self::Masked => "masked tiles",
        }
    }

    /// The family of the rows that this one's are multiplied with.
    pub fn partner(self) -> Self {
        match self {
            Self::Positive | Self::ZerosAndOnes | Self::Equal => self,
            Self::Cancelling => Self::Equal,
            _ => Self::Normal,
        }
    }

    /// A row of at least one value. `variant` counts this family's rows, which take its forms in turn.
    pub fn row(self, length: usize, variant: usize, setting: Setting, random: &mut Random) -> Vec<f64> {
        let beyond_exp = BEYOND_EXP[usize::from(setting.has_wide_steps)];
        // Each row has a size of its own, so that nothing is right by chance, and no row can stand in for another.
        let size = random.uniform(1.0, 1.5);
        let sign = if variant.is_multiple_of(2) { 1.0 } else { -1.0 };
        let mut normal =
            |mean: f64, spread: f64| (0..length).map(|_| mean + spread * random.normal()).collect::<Vec<_>>();
        match self {
            Self::Normal => normal(0.0, 1.0),
            Self::Wide => normal(0.0, WIDE),
            Self::Offset => normal(sign * size * OFFSET, 2.0),
            Self::Large => normal(LARGE / 2.0, LARGE),
            Self::Huge => normal(0.0, HUGE),
            Self::VeryPositive => normal(size * beyond_exp, 2.0),
            Self::VeryNegative => normal(-size * beyond_exp, 2.0),
            Self::Tiny if variant % 4 == 3 && setting.eps.is_some() => vec![0.0; length],
            Self::Tiny => normal(0.0, libm::sqrt(setting.eps.unwrap_or(USUAL_EPS)) * two_to(-(variant as i32 % 4))),
            Self::Rising => {
                let climb = |(at, noise): (usize, &f64)| noise + RISE * (at as f64 / length as f64 - 0.5);
                normal(0.0, 0.25).iter().enumerate().map(climb).collect()
            }
            Self::Outlier => {
                let mut row = normal(0.0, 1.0);
                row[[length - 1, 0, random.below(length)][variant % 3]] = size * OUTLIER;
                row
            }
            Self::Masked => masked(normal(0.0, 2.0), variant, random),
            Self::Positive => (0..length).map(|_| random.uniform(0.0, size)).collect(),
            Self::Equal => vec![sign * size * two_to(-(variant as i32 % 3)); length],
            Self::ZerosAndOnes => (0..length).map(|_| random.below(2) as f64).collect(),
            Self::Cancelling => cancelling(length, random),
            Self::NearlyEqual => nearly_equal(length, sign * size * OFFSET, setting.precision, random),
        }
    }
}

fn masked(mut row: Vec<f64>, variant: usize, random: &mut Random) -> Vec<f64> {
    let length = row.len();
    let (anywhere, late) = (random.below(length), length - 1 - random.below(length.div_ceil(4)));
    for (at, value) in row.iter_mut().enumerate() {
        let is_kept = match variant % 4 {
            // Padding on the left, which fills the first tiles of any size.
            0 => at >= late,
            // A causal mask.
            1 => at <= anywhere,
            2 => at == late,
            // Every other tile.
            _ => at / 32 % 2 == anywhere / 32 % 2,
        };
        if !is_kept {
            *value = f64::NEG_INFINITY;
        }
    }
    row
}

/// Pairs of opposite values of many sizes. One or two values have no partner, so that the sum is not zero.
fn cancelling(length: usize, random: &mut Random) -> Vec<f64> {
    let mut row = Vec::with_capacity(length);
    while row.len() + 2 < length {
        let value = random.normal() * two_to(random.below(6) as i32 - 2);
        row.extend([value, -value]);
    }
    row.resize_with(length, || random.uniform(0.5, 1.0));
    random.shuffle(&mut row);
    row
}

fn nearly_equal(length: usize, value: f64, precision: u32, random: &mut Random) -> Vec<f64> {
    let step = two_to(libm::ilogb(value) + LEAST_STEP_EXPONENT.max(1 - precision as i32));
    let mut row = vec![value; length];
    for _ in 0..length.div_ceil(16) {
        row[random.below(length)] = value + random.sign() * step;
    }
    row
}
