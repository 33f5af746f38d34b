//! The last resort: e^A in ball arithmetic, whose precision doubles until the balls are small enough.
//!
//! Every number carries a bound on its own error and an exponent of 128 bits, so nothing here rests on an estimate.

mod ball;
mod magnitude;
mod product;
mod series;
mod shift;
mod square;
mod structure;

use ball::Ball;
use magnitude::Magnitude;
use series::{FAR, Outcome, Plan};
use shift::Shifted;
use square::Square;

use super::embedding::Embedding;
use crate::dtype::two_to;

/// No matrix of up to this order is refused for its work, unless an entry is past [`ALWAYS_SOLVED_ENTRY`].
const ALWAYS_SOLVED_ORDER: usize = 128;
/// A little above 10^20, which may have been rounded up.
const ALWAYS_SOLVED_ENTRY: f64 = two_to(67);
/// Any other gets attempts of up to 2^this multiply-adds, which is a few minutes of one core.
const WORK_EXPONENT: i32 = 42;
/// No matrix gets more bits. A gradient that is finite only because far larger terms cancel could ask for any number.
const MAX_PRECISION: u64 = 1 << 15;

/// The precision that was too much work.
pub struct TooMuchWork(pub u64);

pub struct Request<'a> {
    pub embedding: &'a Embedding,
    /// The relative error to stay within.
    pub limit: f64,
    /// The largest value of the result's dtype.
    pub max: f64,
    pub parallel: bool,
}

/// The real matrix, and what is known of its exponential so far.
struct State {
    /// Balanced, and without the rows and columns of huge entries.
    a: Square<Ball>,
    shifts: Vec<i128>,
    /// The paths along the entries of `a`.
    remaining_paths: Square<Magnitude>,
    /// Those of the whole matrix.
    paths: Square<Magnitude>,
    /// Whether each place on the diagonal is on a cycle that grows past [`FAR`].
    is_huge: Vec<bool>,
    signs: Option<Vec<f64>>,
    /// The power of two that the directions were divided by.
    exponent: i128,
}

impl Request<'_> {
    /// `operands` are finite, and as [`Embedding::write`] takes them.
    pub fn solve(&self, operands: &[&[f64]], result: &mut [f64]) -> Result<(), TooMuchWork> {
        let size = self.embedding.size() as f64;
        let is_promised = self.embedding.order <= ALWAYS_SOLVED_ORDER
            && operands[0].iter().all(|entry| entry.abs() <= ALWAYS_SOLVED_ENTRY);
        let afford = |precision: u64, products: f64| {
            // Planes of about 20 bits, and the cost of cutting and joining them.
            let work = products * size * size * (size + 64.0) * (precision as f64 / 20.0).powi(2) / 2.0;
            let is_affordable = precision <= MAX_PRECISION && (is_promised || work <= two_to(WORK_EXPONENT));
            if is_affordable { Ok(()) } else { Err(TooMuchWork(precision)) }
        };
        afford(128, 40.0)?;
        let mut state = self.embed(operands);
        let first = 96 + 2 * state.a.map(Ball::size).norm().ceiling().clamp(16, 80) as u64;
        let mut precision = first;
        loop {
            afford(precision, 20.0)?;
            let (plan, paths) = (Plan::new(&state.a, precision), &state.remaining_paths);
            // Few matrices gain by a shift, and those fail the first attempt.
            let shifted = (precision > first).then(|| Shifted::new(&state.a, &plan, precision)).flatten();
            afford(precision, shifted.as_ref().map_or(&plan, |shifted| &shifted.plan).products())?;
            match shifted.map_or_else(|| plan.run(&state.a, paths), |shifted| shifted.run(paths)) {
                Outcome::Whole(x) => {
                    if self.read(&state, x, result) {
                        return Ok(());
                    }
                }
                Outcome::Huge(x) if state.set_aside(&x) => continue,
                Outcome::Huge(_) | Outcome::Lost => {}
            }
            precision *= 2;
        }
    }

    fn embed(&self, operands: &[&[f64]]) -> State {
        let size = self.embedding.size();
        let mut a = Square { size, entries: vec![Ball::ZERO; size * size], parallel: self.parallel };
        let mut exponent = 0;
        for (index, values) in operands.iter().enumerate() {
            let largest = values.iter().fold(0.0, |largest, value| value.abs().max(largest));
            let own = if index == 0 { 0 } else { Magnitude::new(largest, 0).ceiling() };
            self.embedding.for_each_place(index, values, size, |place, value| {
                a.entries[place] = Ball::of(value);
                a.entries[place].shift(-own);
            });
            exponent += own;
        }
        let (paths, signs, shifts) = (a.map(Ball::size).paths(), structure::signs(&a), structure::balance(&mut a));
        State { a, shifts, remaining_paths: paths.clone(), paths, is_huge: vec![false; size], signs, exponent }
    }

    /// Writes the wanted block of `x`, and says whether it is precise enough.
    ///
    /// An entry that an overflow reaches is held to the size of that overflow, and the others to their own largest.
    fn read(&self, state: &State, mut x: Square<Ball>, result: &mut [f64]) -> bool {
        structure::apply(&mut x, |i, j| state.shifts[j] - state.shifts[i] + state.exponent);
        let (places, max): (Vec<usize>, _) = (self.embedding.wanted(x.size).collect(), Magnitude::new(self.max, 0));
        let overflow = |entry: &Ball| {
            if entry.is_certain() && entry.size() > max { entry.size() } else { Magnitude::ZERO }
        };
        let mut overflows = x.map(|_| Magnitude::ZERO);
        places.iter().for_each(|&place| overflows.entries[place] = overflow(&x.entries[place]));
        let huge = x.by_entries(|i, j| Magnitude::new((i == j && state.is_huge[i]).into(), 0));
        let [reach, of_huge] = [overflows, huge].map(|sources| state.paths.times(&sources).times(&state.paths).entries);
        let spared = places.iter().filter(|&&place| reach[place].is_zero() && of_huge[place].is_zero());
        let least = Magnitude::new(f64::MIN_POSITIVE, 0);
        let largest = spared.fold(least, |largest, &place| largest.max(x.entries[place].size()));
        // The margin makes nearly every large entry correctly rounded.
        let share = Magnitude::new(self.limit / (x.size as f64).powi(3), -10);
        places.iter().zip(result).all(|(&place, slot)| {
            if !of_huge[place].is_zero() {
                let sign = state.signs.as_ref().map_or(f64::NAN, |signs| signs[place / x.size] * signs[place % x.size]);
                *slot = sign * f64::INFINITY;
                return true;
            }
            let entry = &x.entries[place];
            *slot = if !entry.is_certain() && entry.reach() > max { f64::NAN } else { entry.to_f64() };
            entry.radius <= share * if reach[place].is_zero() { largest } else { reach[place] }
        })
    }
}

impl State {
    /// Takes the cycles that have made `x` huge out of A. The entries that they do not reach are the same without them.
    /// False if there is none to be sure of.
    fn set_aside(&mut self, x: &Square<Ball>) -> bool {
        let (size, leads) = (x.size, |i, j| !self.paths.at(i, j).is_zero());
        let is_far = |entry: &Ball| entry.is_certain() && entry.size().ceiling() > FAR / 4;
        let found: Vec<usize> = (0..size).filter(|&k| (0..size).any(|l| is_far(x.at(k, l)) && leads(l, k))).collect();
        if found.is_empty() {
            return false;
        }
        for (i, is_huge) in self.is_huge.iter_mut().enumerate() {
            *is_huge |= found.iter().any(|&k| leads(i, k) && leads(k, i));
        }
        let is_out = |i: usize, j: usize| self.is_huge[i] || self.is_huge[j];
        self.a = x.by_entries(|i, j| if is_out(i, j) { Ball::ZERO } else { self.a.at(i, j).clone() });
        self.remaining_paths = self.a.map(Ball::size).paths();
        true
    }
}
