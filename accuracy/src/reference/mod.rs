//! The mathematical functions that results are compared with, computed by MPFR and MPC.

mod activation;
mod black_box;
mod custom;
mod elementary;
mod exp;
mod interval;
mod reciprocal;
mod screen;
mod special;
mod xlogy;

use std::cmp::Ordering;
use std::fmt;
use std::ops::Range;

use rug::float::Round;
use rug::ops::AssignRound;
use rug::{Complex, Float};
pub(crate) use screen::{Screen, UNSURE};

use crate::format::{Format, two_to};
use crate::{Error, Result};

/// Every reference function: first those of ulplab's own kernels.
pub fn all() -> impl Iterator<Item = &'static Reference> {
    [exp::ALL, reciprocal::ALL, xlogy::ALL, elementary::ALL, special::ALL, activation::ALL].into_iter().flatten()
}

/// The reference function of this name.
pub fn find(name: &str) -> Result<&'static Reference> {
    all().find(|reference| reference.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let known: Vec<&str> = all().map(|reference| reference.name).collect();
        Error::UnknownOp { name: name.into(), known: known.join(", ") }
    })
}

/// A function, with its special values and what is known of its difficult inputs.
pub struct Reference {
    pub(crate) name: &'static str,
    pub(crate) formula: &'static str,
    pub(crate) operands: &'static [Operand],
    /// The value at a given precision.
    pub(crate) real: OfReals,
    /// Both parts, for a function of one complex operand.
    pub(crate) complex: Option<OfComplex>,
    pub(crate) screen: Option<Screen>,
    pub(crate) hard: Option<Construction>,
    /// Whether a result that is exactly zero may have either sign.
    pub(crate) has_any_zero: bool,
    pub(crate) steps: &'static [Step],
}

/// Intermediates that kernels are apt to round to too few bits.
pub(crate) struct Step {
    pub name: &'static str,
    /// The result from the operands, with each of those intermediates passed through the rounding.
    pub formula: fn(&[f64], Rounding) -> f64,
}

type Rounding<'a> = &'a dyn Fn(f64) -> f64;
type OfReals = &'static (dyn Fn(&[Float], u32) -> Exact + Sync);
type OfComplex = fn(&Complex, u32) -> [Exact; 2];

/// One of MPFR's functions of one operand.
macro_rules! mpfr {
    ($method:ident) => {
        &|x, precision| $crate::reference::Exact::of(precision, x[0].$method())
    };
}
use mpfr;

impl Reference {
    const BLANK: Self = Self {
        name: "",
        formula: "",
        operands: &[],
        real: &|_, precision| Exact::of(precision, f64::NAN),
        complex: None,
        screen: None,
        hard: None,
        has_any_zero: false,
        steps: &[],
    };

    const fn new(
        name: &'static str,
        formula: &'static str,
        operands: &'static [Operand],
        real: OfReals,
        screen: Screen,
    ) -> Self {
        Self { name, formula, operands, real, screen: Some(screen), ..Self::BLANK }
    }

    const fn hard(self, construction: Construction) -> Self {
        Self { hard: Some(construction), ..self }
    }

    const fn inverse(self, inverse: fn(Float) -> Float) -> Self {
        self.hard(Construction::Inverse(inverse))
    }

    const fn with_steps(self, steps: &'static [Step]) -> Self {
        Self { steps, ..self }
    }

    const fn with_any_zero(self) -> Self {
        Self { has_any_zero: true, ..self }
    }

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

    /// Ordinary values of each operand, on which to time the function.
    #[doc(hidden)]
    pub fn typical(&self) -> Vec<Range<f64>> {
        self.operands.iter().map(|operand| operand.typical[0]..operand.typical[1]).collect()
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
    typical: [f64; 2],
}

impl Operand {
    /// Of e^x, from where that leaves 1 to where it vanishes.
    const EXPONENT: Self = Self::any("x")
        .within(|format| two_to(-3 - format.precision as i32)..0.75 * f64::from(2 - format.min_ulp_exponent()));
    /// Of a function that soon levels off or vanishes.
    const SATURATING: Self = Self::any("x").within(|format| two_to(-2 - format.precision as i32 / 2)..40.0);

    const fn any(name: &'static str) -> Self {
        Self { name, positive: false, window: None, typical: [-9.0, 9.0] }
    }

    const fn positive(name: &'static str) -> Self {
        Self { positive: true, ..Self::any(name) }.typically(0.5, 1000.0)
    }

    const fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    const fn within(self, window: fn(Format) -> Range<f64>) -> Self {
        Self { window: Some(window), ..self }
    }

    const fn typically(self, low: f64, high: f64) -> Self {
        Self { typical: [low, high], ..self }
    }
}

/// A way to build inputs whose results lie far nearer to a tie than a search would find.
#[derive(Clone, Copy)]
pub(crate) enum Construction {
    /// The result is proportional to the first operand, so continued fractions apply.
    Proportional,
    /// The input for a result of this precision near the tie 1 + odd·2^-precision.
    Inverse(fn(tie: Float) -> Float),
    /// The result is the operand, so the ties themselves and their neighbours can be tried.
    Ties,
}

/// A value, cut towards zero. Unless it is exact, the true one lies less than 16 of its last places beyond.
#[derive(Clone, Debug)]
pub(crate) struct Exact {
    pub value: Float,
    pub is_exact: bool,
    /// For a zero or an infinity whose sign the standard leaves open.
    pub any_sign: bool,
    /// If not, no precision has settled it, and `value` means nothing.
    pub is_known: bool,
}

impl Exact {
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
            is_known: true,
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
