//! The last resort: the Taylor series and the squarings in four times the precision of f64.
//!
//! The squarings of a matrix that is far from normal amplify roundings much more than its condition number says. A
//! normwise estimate cannot tell such a matrix from a merely stiff one, but two runs with different roundings can.

use bytemuck::cast_slice;

use super::{Solver, Squared, norm};
use crate::lanes::Register;
use crate::math::wide::Wide;
use crate::math::{decompose, two_to};
use crate::matrix_exp::product::Shape;

/// Each squaring costs a bit of the 200 here. Past so many, twice the precision with its carried ones does better.
pub const MAX_SQUARINGS: u32 = 128;
/// These take the norm from 8 to 2^-7, where the terms past [`DEGREE`] are below 2^-210.
pub const HALVINGS: i32 = 10;
pub const DEGREE: u32 = 21;
/// The norm is kept near 2^this: its square is finite, and far smaller entries keep all their parts.
pub const NORM_EXPONENT: f64 = 400.0;

/// An unevaluated sum of parts, each about an ulp of the one before.
#[derive(Clone, Copy)]
struct Fourfold<V>([V; 4]);

impl<V: Register> Fourfold<V> {
    #[inline(always)]
    fn of(value: V) -> Self {
        Self([value, V::splat(0.0), V::splat(0.0), V::splat(0.0)])
    }

    /// By long division.
    #[inline(always)]
    fn reciprocal(divisor: f64) -> Self {
        let (mut quotient, mut rest) = (Self::of(V::splat(0.0)), 1.0);
        for part in &mut quotient.0 {
            *part = V::splat(rest / divisor);
            rest = (rest / divisor).mul_add(-divisor, rest);
        }
        quotient
    }

    /// Adds a term of the size of the part at `level`. Only the last part is rounded.
    #[inline(always)]
    fn add(&mut self, mut term: V, level: usize) {
        for part in &mut self.0[level..3] {
            Wide { hi: *part, lo: term } = Wide::sum(*part, term);
        }
        self.0[3] = self.0[3] + term;
    }

    #[inline(always)]
    fn add_product(&mut self, a: Self, b: Self) {
        for (i, j) in [(0, 0), (0, 1), (1, 0), (0, 2), (1, 1), (2, 0)] {
            let Wide { hi, lo } = Wide::product(a.0[i], b.0[j]);
            self.add(hi, i + j);
            self.add(lo, i + j + 1);
        }
        for i in 0..4 {
            self.0[3] = a.0[i].mul_add(b.0[3 - i], self.0[3]);
        }
    }

    /// Restores the order of the parts, which sums that cancel upset.
    #[inline(always)]
    fn normalise(&mut self) {
        for _ in 0..4 {
            for level in (0..3).rev() {
                Wide { hi: self.0[level], lo: self.0[level + 1] } = Wide::sum(self.0[level], self.0[level + 1]);
            }
        }
    }
}

/// `out = a·b`.
#[inline(always)]
fn multiply<V: Register>(shape: Shape, a: &[Fourfold<V>], b: &[Fourfold<V>], out: &mut [Fourfold<V>]) {
    out.fill(Fourfold::of(V::splat(0.0)));
    for (a, out) in a.chunks_exact(shape.columns).zip(out.chunks_exact_mut(shape.columns)) {
        for (k, b) in b.chunks_exact(shape.columns).enumerate() {
            let lanes: &[V::Lane] = cast_slice(&a[k / V::WIDTH].0);
            if lanes[k % V::WIDTH].into() == 0.0 {
                continue;
            }
            let mut factor = Fourfold::of(V::splat(0.0));
            for (level, part) in factor.0.iter_mut().enumerate() {
                *part = V::splat(lanes[level * V::WIDTH + k % V::WIDTH].into());
            }
            for (sum, &b) in out.iter_mut().zip(b) {
                sum.add_product(factor, b);
            }
        }
        for sum in out {
            sum.normalise();
        }
    }
}

/// A result in twice the precision that the estimate could not vouch for.
pub struct Witness<V> {
    pub halvings: u32,
    last_norm: f64,
    result: Wide<Vec<V>>,
}

impl<V: Register> Solver<'_, V> {
    pub(super) fn witness(&self, halvings: u32, squared: &Squared) -> Witness<V> {
        Witness {
            halvings,
            last_norm: squared.last_norm,
            result: Wide { hi: self.x.hi.to_vec(), lo: self.x.lo.to_vec() },
        }
    }

    /// Changes the last few bits of X. Otherwise two runs can round to one value, and make the same errors from there.
    #[inline(always)]
    pub(super) fn disturb(&mut self) {
        for (lo, &hi) in self.x.lo.iter_mut().zip(&*self.x.hi) {
            *lo = hi.mul_add(V::splat(0.7 * two_to(-100)), *lo);
        }
    }

    /// Whether X agrees with the witness far more closely than `allowed`, as two wrong results would not by chance.
    /// Those that overflowed or vanished must have done so alike.
    #[inline(always)]
    pub(super) fn confirms(&mut self, witness: &Witness<V>, squared: &Squared, allowed: f64) -> bool {
        let Wide { hi, lo } = &witness.result;
        for (place, difference) in self.next.hi.iter_mut().enumerate() {
            *difference = (self.x.hi[place] - hi[place]) + (self.x.lo[place] - lo[place]);
        }
        let distance = self.embedding.norm::<V::Lane>(cast_slice(self.next.hi), self.shape.columns * V::WIDTH);
        let subnormal_roundings = f64::from_bits(4) * self.shape.rows as f64;
        let differs = distance > allowed * two_to(-10) + subnormal_roundings;
        !differs && (witness.last_norm / squared.last_norm - 1.0).abs() < two_to(-20)
    }

    /// Leaves e^B, squared so many times, in X. Returns the power of two that it is still to be multiplied by.
    #[inline(always)]
    pub(super) fn solve_fourfold(&mut self, squarings: u32) -> f64 {
        let (shape, zero) = (self.shape, Fourfold::of(V::splat(0.0)));
        let [mut b, mut x, mut next] = [(); 3].map(|()| vec![zero; shape.length()]);
        for (slot, &entry) in b.iter_mut().zip(&*self.b) {
            *slot = Fourfold::of(entry * V::splat(two_to(-HALVINGS)));
        }
        self.x.hi.fill(V::splat(0.0));
        self.carry_identity();
        self.add_carried(false);
        // Horner's rule: X = I + B·X/k.
        for k in (1..=DEGREE + 1).rev() {
            multiply(shape, &b, &x, &mut next);
            let reciprocal = Fourfold::reciprocal(k.into());
            for ((sum, &product), &identity) in x.iter_mut().zip(&next).zip(&*self.x.hi) {
                *sum = Fourfold::of(identity);
                sum.add_product(product, reciprocal);
                sum.normalise();
            }
        }

        let mut exponent = 0.0;
        for left in (0..=squarings + HALVINGS as u32).rev() {
            for (rounded, entry) in self.x.hi.iter_mut().zip(&x) {
                *rounded = entry.0[0] + entry.0[1];
            }
            if left > 0 {
                let lift = (NORM_EXPONENT - decompose(norm(shape, self.x.hi, self.column_sums)).1).min(1000.0);
                for part in x.iter_mut().flat_map(|entry| &mut entry.0) {
                    *part = *part * V::splat(two_to(lift as i32));
                }
                multiply(shape, &x, &x, &mut next);
                std::mem::swap(&mut x, &mut next);
                exponent = 2.0 * (exponent - lift);
            }
        }
        exponent
    }
}
