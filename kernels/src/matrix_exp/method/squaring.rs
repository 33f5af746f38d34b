//! The squarings of X + D, to both ends of the range.

use bytemuck::{cast_slice, cast_slice_mut};

use super::{Solver, norm, scale};
use crate::lanes::{Float, Mask, Register};
use crate::math::two_to;
use crate::math::wide::Wide;
use crate::matrix_exp::estimate::Arithmetic;

/// The 1-norms of X and of X + D.
struct Norms {
    x: f64,
    whole: f64,
    is_carrying: bool,
}

impl<V: Register> Solver<'_, V> {
    /// Squares X + D so many times. Returns the error that `error` grows to, and the norm of the result.
    #[inline(always)]
    pub(super) fn square(&mut self, times: u32, mut error: f64, arithmetic: Arithmetic) -> (f64, f64) {
        let Arithmetic { unit, product, is_wide, .. } = arithmetic;
        let rounding = (product + 2.0 * unit) * if is_wide { 8.0 * unit * self.shape.rows as f64 } else { 1.0 };
        for (index, one) in cast_slice_mut::<V, V::Lane>(self.carried).iter_mut().enumerate() {
            *one = Float::splat(f64::from(index < self.embedding.size()));
        }
        for left in (0..=times).rev() {
            if left == 2 && self.exponent.abs() > 32.0 {
                error *= self.absorb_exponent(is_wide);
            }
            let norms = self.measure(is_wide);
            if left == 0 {
                return (error, norms.whole);
            }
            error =
                2.0 * norms.whole * error + rounding * norms.x * (norms.x + if norms.is_carrying { 2.0 } else { 0.0 });
            let is_extreme = !(two_to(-400)..two_to(500)).contains(&norms.x);
            self.square_once(norms.x, is_extreme, arithmetic);
            std::mem::swap(&mut self.x, &mut self.next);
            if is_extreme && is_same(self.x.hi, self.next.hi) && (!is_wide || is_same(self.x.lo, self.next.lo)) {
                return (error, norms.whole);
            }
        }
        unreachable!("the last turn returns")
    }

    /// Multiplies by the fourth root of 2^exponent, which it returns. So a huge incoming gradient can meet an e^A
    /// that would underflow, and a tiny one an e^A that would overflow.
    #[inline(always)]
    fn absorb_exponent(&mut self, is_wide: bool) -> f64 {
        self.add_carried(is_wide);
        self.carried.fill(V::splat(0.0));
        let quarter = (self.exponent as i32 / 4).clamp(1 - V::BIAS as i32, V::BIAS as i32);
        self.exponent -= f64::from(4 * quarter);
        scale(self.x.hi, two_to(quarter));
        scale(self.x.lo, two_to(quarter));
        two_to(quarter)
    }

    /// Moves the ones from D to X where they no longer dominate, and takes the norms.
    #[inline(always)]
    fn measure(&mut self, is_wide: bool) -> Norms {
        let mut norms = Norms { x: norm(self.shape, self.x.hi, self.column_sums), whole: 0.0, is_carrying: false };
        let (sums, carried): (&[V::Lane], &mut [V::Lane]) =
            (cast_slice(self.column_sums), cast_slice_mut(self.carried));
        for index in 0..self.shape.rows {
            let place = index * (self.shape.columns * V::WIDTH + 1);
            let (entry, one): (f64, f64) = (cast_slice::<V, V::Lane>(self.x.hi)[place].into(), carried[index].into());
            norms.whole = norms.whole.max(sums[index].into() - entry.abs() + (entry + one).abs());
            if one == 1.0 && entry < -0.5 {
                carried[index] = Float::splat(0.0);
                add_one(self.x.borrowed(), place, is_wide);
            }
            norms.is_carrying |= one == 1.0;
        }
        Norms { whole: if norms.x.is_finite() { norms.whole } else { f64::NAN }, ..norms }
    }

    /// The next X is X² + D·X + X·D.
    #[inline(always)]
    fn square_once(&mut self, norm: f64, is_extreme: bool, Arithmetic { is_wide, is_normwise, .. }: Arithmetic) {
        let (shape, columns) = (self.shape, self.shape.columns);
        let (carried, by_row): (&[V], &[V::Lane]) = (self.carried, cast_slice(self.carried));
        // A plain result, which is also all that can be had for an entry that overflows.
        if !is_wide || is_extreme {
            let plain = if is_wide { &mut *self.higher[0].hi } else { &mut *self.next.hi };
            for (row, (plain, x)) in plain.chunks_exact_mut(columns).zip(self.x.hi.chunks_exact(columns)).enumerate() {
                for column in 0..columns {
                    let weight = carried[column] + V::splat(by_row[row].into());
                    plain[column] = V::select(weight.is_zero(), weight, weight * x[column]);
                }
            }
            if norm.is_finite() {
                shape.accumulate(self.x.hi, self.x.hi, plain);
            } else {
                shape.accumulate_guarded(self.x.hi, plain);
            }
        }
        if !is_wide {
            return;
        }

        // Near the ends of the range, a scaled copy keeps the low parts from vanishing and the offsets finite.
        let lift = if norm < 1.0 { two_to(300) } else { 0.25 };
        let [plain, lifted, _] = &mut self.higher;
        if is_extreme {
            for place in 0..shape.length() {
                let (is_finite, zero) = (self.x.hi[place].is_finite(), V::splat(0.0));
                lifted.hi[place] = V::select(is_finite, self.x.hi[place] * V::splat(lift), zero);
                lifted.lo[place] = V::select(is_finite, self.x.lo[place] * V::splat(lift), zero);
            }
        }
        let (x, lift) = if is_extreme { (lifted.shared(), lift) } else { (self.x.shared(), 1.0) };
        shape.wide::<V, true, true>([x, x], (is_normwise && !is_extreme).then_some(norm * norm), self.next.borrowed());
        for (row, &one) in by_row[..shape.rows].iter().enumerate() {
            for (place, &other) in (row * columns..).zip(&carried[..columns]) {
                let weight = (other + V::splat(one.into())) * V::splat(lift);
                let mut sum = Wide { hi: self.next.hi[place], lo: self.next.lo[place] }
                    + Wide { hi: x.hi[place] * weight, lo: x.lo[place] * weight };
                if is_extreme {
                    let (back, plain) = (V::splat(1.0 / (lift * lift)), plain.hi[place]);
                    let is_finite = plain.is_finite() & (sum.hi * back).is_finite();
                    sum = Wide {
                        hi: V::select(is_finite, sum.hi * back, plain),
                        lo: V::select(is_finite, sum.lo * back, V::splat(0.0)),
                    };
                }
                Wide { hi: self.next.hi[place], lo: self.next.lo[place] } = sum;
            }
        }
    }

    #[inline(always)]
    pub(super) fn add_carried(&mut self, is_wide: bool) {
        for (index, &one) in cast_slice::<V, V::Lane>(self.carried)[..self.shape.rows].iter().enumerate() {
            if one.into() == 1.0 {
                add_one(self.x.borrowed(), index * (self.shape.columns * V::WIDTH + 1), is_wide);
            }
        }
    }
}

#[inline(always)]
fn add_one<V: Register>(x: Wide<&mut [V]>, place: usize, is_wide: bool) {
    let (hi, lo): (&mut [V::Lane], &mut [V::Lane]) = (cast_slice_mut(x.hi), cast_slice_mut(x.lo));
    if is_wide && hi[place].into().is_finite() {
        Wide { hi: hi[place], lo: lo[place] } = Wide { hi: hi[place], lo: lo[place] } + Wide::splat(1.0, 0.0);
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
