//! What MPFR has found out about a value.

use std::cmp::Ordering;

use rug::float::Round;
use rug::ops::AssignRound;
use rug::{Complex, Float};

/// A true value, as far as it is known. Unless `value` is exact, it was cut towards zero, and the true one lies less
/// than 16 of its last places beyond.
#[derive(Clone, Debug)]
pub struct Enclosed {
    pub value: Float,
    pub is_exact: bool,
    /// For a zero or an infinity whose sign the standard leaves open.
    pub any_sign: bool,
    /// If not, no precision has settled it, and `value` means nothing.
    pub is_known: bool,
}

impl Enclosed {
    pub fn undecided() -> Self {
        Self { is_known: false, ..Self::of(2, f64::NAN) }
    }

    /// One operation of MPFR.
    pub fn of<T>(precision: u32, operation: T) -> Self
    where
        Float: AssignRound<T, Round = Round, Ordering = Ordering>,
    {
        let (value, ordering) = Float::with_val_round(precision, operation, Round::Zero);
        Self { value, is_exact: ordering.is_eq(), any_sign: false, is_known: true }
    }

    /// One operation of MPC.
    pub fn parts_of<T>(precision: u32, operation: T) -> [Self; 2]
    where
        Complex: AssignRound<T, Round = (Round, Round), Ordering = (Ordering, Ordering)>,
    {
        let (value, orderings) = Complex::with_val_round(precision, operation, (Round::Zero, Round::Zero));
        let (re, im) = value.into_real_imag();
        [(re, orderings.0), (im, orderings.1)].map(|(value, ordering)| Self {
            value,
            is_exact: ordering.is_eq(),
            any_sign: false,
            is_known: true,
        })
    }

    /// A quotient of products of operands. The products are exact, so it is one operation.
    pub fn ratio(precision: u32, numerator: [&Float; 2], denominator: [&Float; 2]) -> Self {
        let product = |[a, b]: [&Float; 2]| Float::with_val(a.prec() + b.prec(), a * b);
        Self::of(precision, &product(numerator) / &product(denominator))
    }

    pub fn times(self, factor: &Float) -> Self {
        let product = Self::of(self.value.prec(), &self.value * factor);
        Self { is_exact: self.is_exact && product.is_exact, ..product }
    }
}
