//! log y = k·ln 2 + log c + 2·atanh(s), where y = 2^k·m and s = (m − c)/(m + c).
//!
//! The logarithms need a positive, finite y; [`special`] serves the rest.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use super::constants::{
    ATANH_COARSE, ATANH_F32, ATANH_F64, ATANH_SERIES_HI, ATANH_SERIES_LO, ATANH_WIDE, LOG_TABLE_HI, LOG_TABLE_LO,
};
use super::wide::Wide;
use super::{exponent_of, fraction_mask, lift_subnormal, ln2, polynomial_in_pairs, two_to};
use crate::lanes::{Bits, Float, Lanes, Table};

/// The relative error of [`coarse`] is below this, with room for a few more roundings.
pub const COARSE_ERROR: f64 = two_to(-44);

/// Whether y is positive, finite and not subnormal.
#[inline(always)]
pub fn is_ordinary<F: Float>(y: F) -> F::Mask {
    F::splat(F::MIN_NORMAL).le(y) & y.lt(F::splat(f64::INFINITY))
}

/// Whether log y is infinite or NaN.
#[inline(always)]
pub fn is_special<F: Float>(y: F) -> F::Mask {
    !(F::splat(0.0).lt(y) & y.lt(F::splat(f64::INFINITY)))
}

/// log y, where [`is_special`] holds.
#[inline(always)]
pub fn special<F: Float>(y: F) -> F {
    let below_zero = F::select(y.lt(F::splat(0.0)), F::splat(f64::NAN), y);
    F::select(y.is_zero(), F::splat(f64::NEG_INFINITY), below_zero)
}

/// k and m, with m in [√½, √2).
#[inline(always)]
fn reduce<F: Float>(y: F) -> (F, F) {
    let lowest = F::splat(FRAC_1_SQRT_2).to_bits();
    let bits = y.to_bits() + (F::splat(1.0).to_bits() - lowest);
    (exponent_of(bits), F::from_bits((bits & fraction_mask::<F>()) + lowest))
}

/// log y for a normal y, in the lanes' own precision p, with relative error below 1.3·2^-p.
///
/// With f = m − 1, 2s = f − s·f. So the leading term is the exact f, and the rounding errors of s reach
/// only a correction that is under a fifth of the result.
#[inline(always)]
pub fn native<F: Float>(y: F) -> Wide<F> {
    let (k, m) = reduce(y);
    let f = m - F::splat(1.0);
    let s = f / (m + F::splat(1.0));
    let z = s * s;
    let series = polynomial_in_pairs(z, z * z, if F::IS_F32 { &ATANH_F32 } else { &ATANH_F64 });
    let (ln2_hi, ln2_lo) = ln2::<F>();
    Wide { hi: k.mul_add(ln2_hi, f), lo: s.mul_add(z.mul_add(series, -f), k * ln2_lo) }
}

/// log y for a normal y in f64 lanes, within [`COARSE_ERROR`].
#[inline(always)]
pub fn coarse<F: Float>(y: F) -> F {
    let (k, m) = reduce(y);
    let s = (m - F::splat(1.0)) / (m + F::splat(1.0));
    let z = s * s;
    let series = polynomial_in_pairs(z, z * z, &ATANH_COARSE);
    s.mul_add(z.mul_add(series, F::splat(2.0)), k * F::splat(LN_2))
}

/// The reduction to the nearest c = 1 + j/8, which leaves |s| ≤ 1/33.
struct Tabled<F> {
    /// k·ln 2 + log c. The high part is exact, and is zero around y = 1, so nothing cancels.
    base: Wide<F>,
    m: F,
    c: F,
}

/// Reduces y · 2^offset, for a normal y.
#[inline(always)]
fn reduce_by_table<L: Lanes>(y: L::F64, offset: L::F64) -> Tabled<L::F64> {
    let nearest = y.to_bits() + Bits::splat(1 << 48);
    let one = L::F64::splat(1.0).to_bits();
    let m = Float::from_bits(y.to_bits() - (nearest & Bits::splat(0xfff << 52)) + one);
    let c = Float::from_bits((nearest & Bits::splat(7 << 49)) | one);
    let (k, j) = (exponent_of::<L::F64>(nearest) + offset, nearest.shift_right(49));
    let (ln2_hi, ln2_lo) = ln2::<L::F64>();
    let hi = k.mul_add(ln2_hi, L::look_up(&const { Table::new(LOG_TABLE_HI) }, j));
    let lo = k.mul_add(ln2_lo, L::look_up(&const { Table::new(LOG_TABLE_LO) }, j));
    Tabled { base: Wide { hi, lo }, m, c }
}

/// log y for a normal y, with relative error below 2^-60. The low part is below 2^-11 of the high.
#[inline(always)]
pub fn wide_of_normal<L: Lanes>(y: L::F64) -> Wide<L::F64> {
    // Adding −0 changes no number, so the compiler drops it.
    wide_with_offset::<L>(y, Float::splat(-0.0))
}

/// As [`wide_of_normal`], subnormals included.
#[inline(always)]
pub fn wide<L: Lanes>(y: L::F64) -> Wide<L::F64> {
    let (y, offset) = lift_subnormal(y);
    wide_with_offset::<L>(y, offset)
}

#[inline(always)]
fn wide_with_offset<L: Lanes>(y: L::F64, offset: L::F64) -> Wide<L::F64> {
    let Tabled { base, m, c } = reduce_by_table::<L>(y, offset);
    let f = m - c;
    let inverse = L::F64::splat(2.0) / (m + c);
    let twice_s = f * inverse;
    let s = twice_s * Float::splat(0.5);
    // f − s·(2c + f). c has four bits, so the inner step is exact.
    let remainder = (-s).mul_add(f, (-twice_s).mul_add(c, f));
    let z = s * s;
    let series = polynomial_in_pairs(z, z * z, &ATANH_WIDE);
    let Wide { hi, lo } = Wide::ordered_sum(base.hi, twice_s);
    Wide { hi, lo: (s * z).mul_add(series, lo + remainder.mul_add(inverse, base.lo)) }
}

/// log y with relative error below 2^-88.
#[inline(always)]
pub fn precise<L: Lanes>(y: L::F64) -> Wide<L::F64> {
    let (y, offset) = lift_subnormal(y);
    let Tabled { base, m, c } = reduce_by_table::<L>(y, offset);
    let s = Wide::from(m - c).over(Wide::sum(m, c));
    let z = s * s;
    let mut series = Wide::splat(0.0, 0.0);
    for term in (0..ATANH_SERIES_HI.len()).rev() {
        series = (series + Wide::splat(ATANH_SERIES_HI[term], ATANH_SERIES_LO[term])) * z;
    }
    base + s * (series + Wide::splat(2.0, 0.0))
}
