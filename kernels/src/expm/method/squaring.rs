//! The squarings of X + D, to both ends of the range.

use bytemuck::{cast_slice, cast_slice_mut};

use super::{Goal, Solver, norm, scale};
use crate::dtype::two_to;
use crate::expm::estimate::Arithmetic;
use crate::expm::product::Route;
use crate::expm::tuning::{
    DOUBLE_WORD_ROUNDINGS, HUGE_NORM, HUGE_SCALE, LEAST_INTACT_ENTRY, MAX_SQUARINGS_IN_RANGE, TINY_NORM, TINY_SCALE,
};
use crate::lanes::{Float, Mask, Register};
use crate::math::double_word::DoubleWord;

/// The 1-norms of X and of X + D.
struct Norms {
    x: f64,
    whole: f64,
    is_carrying: bool,
}

/// What the squarings leave to judge their result by.
pub struct Squared {
    /// The norm of the error, as the norms of the squares bound it.
    pub error: f64,
    /// The same if no square amplified an error by more than 2.
    pub drift: f64,
    pub norm: f64,
}

impl Squared {
    const UNKNOWN: Self = Self { error: f64::INFINITY, drift: f64::INFINITY, norm: f64::NAN };
}

impl<V: Register, const ROWS: usize> Solver<'_, V, ROWS> {
    /// Squares X + D so many times, starting from D = I and an X that is off by `error`.
    #[inline(always)]
    pub(super) fn square(&mut self, times: u32, mut error: f64, arithmetic: Arithmetic) -> Squared {
        let Arithmetic { unit, product, is_double_word, .. } = arithmetic;
        let rounding = match self.shape.route {
            Route::Split { .. } if is_double_word => 2.0 * DOUBLE_WORD_ROUNDINGS * unit * unit,
            _ => {
                (product + 2.0 * unit)
                    * if is_double_word { DOUBLE_WORD_ROUNDINGS * unit * self.shape.rows as f64 } else { 1.0 }
            }
        };
        // The drift is kept without the factor that X has absorbed.
        let (mut drift, mut absorbed) = (error, 1.0);
        self.carry_identity();
        for left in (0..=times).rev() {
            if times > MAX_SQUARINGS_IN_RANGE && matches!(left, 1 | 2) && self.exponent != 0.0 {
                let factor = self.absorb_exponent(left, is_double_word);
                (error, absorbed) = (error * factor, absorbed * factor);
            }
            let norms = self.measure(is_double_word);
            if left == 0 {
                return Squared { error, drift: drift * absorbed.max(f64::MIN_POSITIVE), norm: norms.whole };
            }
            if matches!(self.goal, Goal::Within(_)) && !error.is_finite() && !(..1.0).contains(&drift) {
                return Squared::UNKNOWN;
            }
            let is_extreme = !(TINY_NORM..HUGE_NORM).contains(&norms.x);
            let own = rounding * norms.x * (norms.x + if norms.is_carrying { 2.0 } else { 0.0 })
                + self.square_once(norms.x, is_extreme, arithmetic);
            error = (2.0 * norms.whole + error) * error + own;
            absorbed *= absorbed;
            drift = 2.0 * drift + if absorbed == 1.0 { own } else { own / absorbed };
            std::mem::swap(&mut self.x, &mut self.next);
            if is_extreme && is_same(self.x.hi, self.next.hi) && (!is_double_word || is_same(self.x.lo, self.next.lo)) {
                let has_vanished = norms.whole == 0.0 && error == 0.0;
                return if has_vanished { Squared { error, drift: 0.0, norm: 0.0 } } else { Squared::UNKNOWN };
            }
        }
        unreachable!("the last turn returns")
    }

    /// D = I.
    #[inline(always)]
    pub(super) fn carry_identity(&mut self) {
        for (index, one) in cast_slice_mut::<V, V::Lane>(self.carried).iter_mut().enumerate() {
            *one = Float::splat(f64::from(index < self.embedding.size()));
        }
    }

    /// Multiplies by the root of 2^exponent that the squarings that are `left` will undo, and returns that factor. So
    /// a large incoming gradient can meet an e^A that would underflow, and a small one an e^A that would overflow.
    #[inline(always)]
    fn absorb_exponent(&mut self, left: u32, is_double_word: bool) -> f64 {
        self.add_carried(is_double_word);
        self.carried.fill(V::splat(0.0));
        let root = (self.exponent as i32 >> left).clamp(1 - V::BIAS as i32, V::BIAS as i32);
        self.exponent -= f64::from(root << left);
        scale(self.x.hi, two_to(root));
        scale(self.x.lo, two_to(root));
        two_to(root)
    }

    /// Moves the ones from D to X where they no longer dominate, and takes the norms.
    #[inline(always)]
    fn measure(&mut self, is_double_word: bool) -> Norms {
        let mut norms = Norms { x: norm(self.shape, self.x.hi, self.column_sums), whole: 0.0, is_carrying: false };
        let (sums, carried): (&[V::Lane], &mut [V::Lane]) =
            (cast_slice(self.column_sums), cast_slice_mut(self.carried));
        for index in 0..self.shape.rows {
            let place = index * (self.shape.columns * V::WIDTH + 1);
            let (entry, one): (f64, f64) = (cast_slice::<V, V::Lane>(self.x.hi)[place].into(), carried[index].into());
            norms.whole = norms.whole.max(sums[index].into() - entry.abs() + (entry + one).abs());
            if one == 1.0 && entry < -0.5 {
                carried[index] = Float::splat(0.0);
                add_one(self.x.borrowed(), place, is_double_word);
            }
            norms.is_carrying |= one == 1.0;
        }
        Norms { whole: if norms.x.is_finite() { norms.whole } else { f64::NAN }, ..norms }
    }

    /// The next X is X² + D·X + X·D. Returns the error of a split product.
    #[inline(always)]
    fn square_once(&mut self, norm: f64, is_extreme: bool, arithmetic: Arithmetic) -> f64 {
        let Arithmetic { is_double_word, is_normwise, .. } = arithmetic;
        let (shape, columns) = (self.shape, self.shape.columns);
        let (carried, by_row): (&[V], &[V::Lane]) = (self.carried, cast_slice(self.carried));
        // A plain result, which is also all that can be had for an entry that overflows.
        if !is_double_word || is_extreme {
            let plain = if is_double_word { &mut *self.higher[0].hi } else { &mut *self.next.hi };
            for (row, (plain, x)) in plain.chunks_exact_mut(columns).zip(self.x.hi.chunks_exact(columns)).enumerate() {
                for column in 0..columns {
                    let weight = carried[column] + V::splat(by_row[row].into());
                    plain[column] = V::select(weight.is_zero(), weight, weight * x[column]);
                }
            }
            if norm < two_to(V::BIAS as i32 / 2) {
                shape.accumulate(self.x.hi, self.x.hi, plain);
            } else {
                shape.accumulate_guarded(self.x.hi, plain);
            }
        }
        if const { V::IS_F32 } || !is_double_word {
            return 0.0;
        }

        // Near the ends of the range, a scaled copy keeps the low parts from vanishing and the terms finite.
        let lift = if norm < 1.0 { TINY_SCALE } else { HUGE_SCALE };
        let [plain, lifted, _] = &mut self.higher;
        if is_extreme {
            for place in 0..shape.length() {
                let (is_finite, zero) = (self.x.hi[place].is_finite(), V::splat(0.0));
                lifted.hi[place] = V::select(is_finite, self.x.hi[place] * V::splat(lift), zero);
                lifted.lo[place] = V::select(is_finite, self.x.lo[place] * V::splat(lift), zero);
            }
        }
        let (x, lift) = if is_extreme { (lifted.shared(), lift) } else { (self.x.shared(), 1.0) };
        let reach = (is_normwise && !is_extreme).then_some(norm * norm);
        let error = shape.double_word_product::<V, true, true>([x, x], reach, arithmetic, self.next.borrowed());
        for (row, &one) in by_row[..shape.rows].iter().enumerate() {
            for (place, &other) in (row * columns..).zip(&carried[..columns]) {
                let weight = (other + V::splat(one.into())) * V::splat(lift);
                let mut sum = DoubleWord { hi: self.next.hi[place], lo: self.next.lo[place] }
                    + DoubleWord { hi: x.hi[place] * weight, lo: x.lo[place] * weight };
                if is_extreme {
                    let (back, plain) = (V::splat(1.0 / (lift * lift)), plain.hi[place]);
                    // The copy lacks the entries that were not finite. If there are none, a term alone may overflow.
                    let is_whole = V::splat(norm).is_finite() | plain.is_finite();
                    let has_vanished = plain.abs().lt(back * V::splat(LEAST_INTACT_ENTRY));
                    let is_usable = is_whole & sum.hi.is_finite() & !has_vanished;
                    sum = DoubleWord {
                        hi: V::select(is_usable, sum.hi * back, plain),
                        lo: V::select(is_usable & (sum.hi * back).is_finite(), sum.lo * back, V::splat(0.0)),
                    };
                }
                DoubleWord { hi: self.next.hi[place], lo: self.next.lo[place] } = sum;
            }
        }
        if is_extreme { error / (lift * lift) } else { error }
    }

    #[inline(always)]
    pub(super) fn add_carried(&mut self, is_double_word: bool) {
        for (index, &one) in cast_slice::<V, V::Lane>(self.carried)[..self.shape.rows].iter().enumerate() {
            if one.into() == 1.0 {
                add_one(self.x.borrowed(), index * (self.shape.columns * V::WIDTH + 1), is_double_word);
            }
        }
    }
}

#[inline(always)]
fn add_one<V: Register>(x: DoubleWord<&mut [V]>, place: usize, is_double_word: bool) {
    let (hi, lo): (&mut [V::Lane], &mut [V::Lane]) = (cast_slice_mut(x.hi), cast_slice_mut(x.lo));
    if const { !V::IS_F32 } && is_double_word && hi[place].into().is_finite() {
        DoubleWord { hi: hi[place], lo: lo[place] } =
            DoubleWord { hi: hi[place], lo: lo[place] } + DoubleWord::splat(1.0, 0.0);
    } else {
        hi[place] = hi[place] + Float::splat(1.0);
    }
}

#[inline(always)]
fn is_same<V: Register>(first: &[V], second: &[V]) -> bool {
    for (&a, &b) in first.iter().zip(second) {
        if (!(a.eq(b) | (a.is_nan() & b.is_nan()))).any() {
            return false;
        }
    }
    true
}
