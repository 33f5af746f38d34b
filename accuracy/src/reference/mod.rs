//! The mathematical functions that results are compared with, computed by MPFR and MPC.

mod exp;
mod reciprocal;
mod xlogy;

use std::cmp::Ordering;
use std::fmt;
use std::ops::Range;

use rug::float::Round;
use rug::ops::AssignRound;
use rug::{Complex, Float};

use crate::format::Format;
use crate::{Error, Result};

/// Every reference function.
pub static ALL: &[&Reference] = &[
    &exp::EXP,
    &reciprocal::RECIPROCAL,
    &xlogy::XLOGY,
    &exp::BACKWARD,
    &reciprocal::BACKWARD,
    &xlogy::BACKWARD_X,
    &xlogy::BACKWARD_Y,
];

/// The reference function of this name.
pub fn find(name: &str) -> Result<&'static Reference> {
    ALL.iter().copied().find(|reference| reference.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let known: Vec<&str> = ALL.iter().map(|reference| reference.name).collect();
        Error::UnknownOp { name: name.into(), known: known.join(", ") }
    })
}

/// A function, with its special values and what is known of its difficult inputs.
pub struct Reference {
    pub(crate) name: &'static str,
    pub(crate) formula: &'static str,
    pub(crate) operands: &'static [Operand],
    /// The value at a given precision.
    pub(crate) real: fn(&[Float], u32) -> Exact,
    /// Both parts, for a function of one complex operand.
    pub(crate) complex: Option<OfComplex>,
    /// The function in plain f64, within [`SCREEN_ERROR`](crate::oracle::SCREEN_ERROR) for operands up to f32.
    pub(crate) screen: Option<fn(&[f64]) -> f64>,
    pub(crate) hard: Construction,
}

type OfComplex = fn(&Complex, u32) -> [Exact; 2];

impl Reference {
    /// The name on the command line.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it computes.
    pub fn formula(&self) -> &'static str {
        self.formula
    }

    /// The operands' names, in order.
    pub fn operand_names(&self) -> Vec<&'static str> {
        self.operands.iter().map(|operand| operand.name).collect()
    }

    pub(crate) fn check_arity(&self, found: usize) -> Result<()> {
        if found == self.operands.len() {
            Ok(())
        } else {
            Err(Error::Arity { op: self.name, names: self.operand_names(), found })
        }
    }
}

impl fmt::Debug for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// Where an operand is interesting. Sampling favours that region, and never keeps to it.
pub(crate) struct Operand {
    pub name: &'static str,
    /// Whether negative values only give NaN.
    pub positive: bool,
    /// The magnitudes outside which a result in this format no longer changes, if there are such.
    pub window: Option<fn(Format) -> Range<f64>>,
}

impl Operand {
    const fn any(name: &'static str) -> Self {
        Self { name, positive: false, window: None }
    }

    const fn positive(name: &'static str) -> Self {
        Self { positive: true, ..Self::any(name) }
    }
}

/// A way to build inputs whose results lie far nearer to a tie than a search would find.
pub(crate) enum Construction {
    /// The result is proportional to the first operand, so continued fractions apply.
    Proportional,
    /// The input for a result of this precision near the tie 1 + odd·2^-precision.
    Inverse(fn(tie: Float) -> Float),
}

/// A value, cut towards zero. Unless it is exact, the true one lies less than 16 of its last places beyond.
#[derive(Clone, Debug)]
pub(crate) struct Exact {
    pub value: Float,
    pub is_exact: bool,
    /// For a zero or an infinity whose sign the standard leaves open.
    pub any_sign: bool,
}

impl Exact {
    /// One operation of MPFR.
    pub fn of<T>(precision: u32, operation: T) -> Self
    where
        Float: AssignRound<T, Round = Round, Ordering = Ordering>,
    {
        let (value, ordering) = Float::with_val_round(precision, operation, Round::Zero);
        Self { value, is_exact: ordering.is_eq(), any_sign: false }
    }

    /// One operation of MPC.
    fn parts_of<T>(precision: u32, operation: T) -> [Self; 2]
    where
        Complex: AssignRound<T, Round = (Round, Round), Ordering = (Ordering, Ordering)>,
    {
        let (value, orderings) = Complex::with_val_round(precision, operation, (Round::Zero, Round::Zero));
        let (re, im) = value.into_real_imag();
        [(re, orderings.0), (im, orderings.1)].map(|(value, ordering)| Self {
            value,
            is_exact: ordering.is_eq(),
            any_sign: false,
        })
    }

    /// A quotient of products of operands. The products are exact, so it is one operation.
    fn ratio(precision: u32, numerator: [&Float; 2], denominator: [&Float; 2]) -> Self {
        let product = |[a, b]: [&Float; 2]| Float::with_val(a.prec() + b.prec(), a * b);
        Self::of(precision, &product(numerator) / &product(denominator))
    }

    fn times(self, factor: &Float) -> Self {
        let product = Self::of(self.value.prec(), &self.value * factor);
        Self { is_exact: self.is_exact && product.is_exact, ..product }
    }
}
