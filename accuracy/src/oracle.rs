//! Decides the right result for given input bits, and scores another against it.

use rug::{Complex, Float};
use ulplab_kernels::{Category, DType, Overflow};
use ulplab_reports::{Case, Fault};

use crate::format::{Format, two_to};
use crate::metric::{Score, Target};
use crate::reference::{Exact, Reference};
use crate::{Error, Result, numbers};

/// The relative error that a screen is trusted to stay within: 32 ULP of f64, where libraries claim 1 or 2.
pub const SCREEN_ERROR: f64 = 1.0 / (1_u64 << 48) as f64;

const FIRST_PRECISION: u32 = 120;
const MAX_PRECISION: u32 = 1 << 14;
/// The last bits of an inexact value, which a rounding may not depend on.
const DOUBTFUL_BITS: i32 = 8;

/// The bits of each real component of the operands: one for a real operand, two for a complex one.
pub type Point = [u64; 4];
/// The bits of a result's real and imaginary part. The second is zero for a real result.
pub type Parts = [u64; 2];

/// A reference function with the dtypes of its operands and its result.
pub struct Oracle {
    pub reference: &'static Reference,
    /// One per component of a [`Point`].
    pub inputs: Vec<Format>,
    pub output: Format,
    /// Components per operand and per result: 1 or 2.
    pub parts: usize,
}

impl Oracle {
    pub fn new(reference: &'static Reference, operands: &[DType], result: DType, overflow: Overflow) -> Result<Self> {
        let op = reference.name;
        reference.check_arity(operands.len())?;
        let is_complex = |dtype: DType| dtype.category() == Category::Complex;
        for &dtype in operands {
            if is_complex(dtype) && reference.complex.is_none() {
                return Err(Error::Operand { op, dtype });
            }
            if !result.is_floating() || is_complex(dtype) != is_complex(result) {
                return Err(Error::ResultDType { op, operand: dtype, result });
            }
        }
        let parts = if is_complex(result) { 2 } else { 1 };
        let inputs = operands.iter().flat_map(|&dtype| vec![Format::new(dtype, overflow); parts]).collect();
        Ok(Self { reference, inputs, output: Format::new(result, overflow), parts })
    }

    /// Whether [`screen`](Self::screen) has enough spare bits to be of use.
    pub fn can_screen(&self) -> bool {
        let is_narrow = |format: &Format| format.precision <= 24;
        self.reference.screen.is_some()
            && self.parts == 1
            && is_narrow(&self.output)
            && self.inputs.iter().all(|format| is_narrow(format) || !format.is_float())
    }

    /// The result in plain f64.
    #[inline]
    pub fn screen(&self, point: &Point) -> f64 {
        let mut values = [0.0; 4];
        for ((value, format), &bits) in values.iter_mut().zip(&self.inputs).zip(point) {
            *value = format.value(bits);
        }
        self.reference.screen.map_or(f64::NAN, |screen| screen(&values))
    }

    /// Each part of the result at this precision.
    pub fn evaluate(&self, point: &Point, precision: u32) -> Vec<Exact> {
        let values: Vec<Float> = self.inputs.iter().zip(point).map(|(format, &bits)| format.exact(bits)).collect();
        match self.reference.complex.filter(|_| self.parts == 2) {
            Some(complex) => complex(&Complex::with_val(53, (&values[0], &values[1])), precision).into(),
            None => vec![(self.reference.real)(&values, precision)],
        }
    }

    /// Each part of the result, at a precision that decides its rounding.
    pub fn decide(&self, point: &Point) -> Result<Vec<Exact>> {
        let mut precision = FIRST_PRECISION;
        while precision <= MAX_PRECISION {
            let parts = self.evaluate(point, precision);
            if parts.iter().all(|part| self.is_decided(part)) {
                return Ok(parts);
            }
            precision *= 2;
        }
        Err(Error::Undecided { op: self.reference.name, inputs: self.operands(point).join(" "), precision })
    }

    fn is_decided(&self, exact: &Exact) -> bool {
        if exact.is_exact || !exact.value.is_normal() {
            return true;
        }
        let target = Target::of_exact(exact, self.output);
        if 0.5 - target.offset.abs() > two_to(-40) {
            return true;
        }
        let doubt = exact.value.clone() >> (exact.value.prec() as i32 - DOUBTFUL_BITS);
        let outer = Exact { value: doubt + &exact.value, ..exact.clone() };
        Target::of_exact(&outer, self.output).rounded == target.rounded
    }

    pub fn targets(&self, point: &Point) -> Result<Vec<Target>> {
        Ok(self.decide(point)?.iter().map(|exact| Target::of_exact(exact, self.output)).collect())
    }

    /// Scores each part of a result with MPFR. The second score of a real result is empty.
    pub fn score(&self, point: &Point, got: &Parts) -> Result<[Score; 2]> {
        let mut scores = [Score::default(); 2];
        for (part, target) in self.targets(point)?.iter().enumerate() {
            let score = target.score(got[part], self.output);
            let is_wrong = score.fault.is_some() || score.error >= 1.0;
            let is_flushed = is_wrong && self.is_result_of_flushed(point, part, got[part])?;
            scores[part] = if is_flushed { Fault::FlushedInput.into() } else { score };
        }
        Ok(scores)
    }

    pub fn has_subnormal(&self, point: &Point) -> bool {
        self.inputs.iter().zip(point).any(|(format, &bits)| format.is_subnormal(bits))
    }

    /// Whether `got` would be right if the subnormal operands were zeros.
    fn is_result_of_flushed(&self, point: &Point, part: usize, got: u64) -> Result<bool> {
        if !self.has_subnormal(point) {
            return Ok(false);
        }
        let mut flushed = *point;
        for (bits, format) in flushed.iter_mut().zip(&self.inputs).filter(|(bits, format)| format.is_subnormal(**bits))
        {
            *bits = format.with_sign(0, format.value(*bits) < 0.0);
        }
        let score = self.targets(&flushed)?[part].score(got, self.output);
        Ok(score.fault.is_none() && !score.misrounded)
    }

    /// The operands in decimal.
    pub fn operands(&self, point: &Point) -> Vec<String> {
        let operands = self.inputs.chunks(self.parts).zip(point.chunks(self.parts));
        operands.map(|(formats, bits)| numbers::decimal(formats[0], bits)).collect()
    }

    /// Everything that a record says about one input.
    pub fn case(&self, point: &Point, got: &Parts, error_ulp: Option<f64>) -> Result<Case> {
        let rounded: Vec<u64> = self.targets(point)?.iter().map(|target| target.rounded).collect();
        let got = &got[..self.parts];
        let hex = |parts: &[u64]| parts.iter().map(|&bits| self.output.hex(bits)).collect();
        Ok(Case {
            input_bits: self.inputs.iter().zip(point).map(|(format, &bits)| format.hex(bits)).collect(),
            result_bits: hex(got),
            rounded_bits: hex(&rounded),
            inputs: self.operands(point),
            result: numbers::decimal(self.output, got),
            rounded: numbers::decimal(self.output, &rounded),
            error_ulp,
        })
    }
}
