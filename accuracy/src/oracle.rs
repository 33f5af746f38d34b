//! Decides the right result for given input bits, and scores another against it.

use rug::{Complex, Float};
use serde::{Deserialize, Serialize};
use ulplab_kernels::{Category, DType, Overflow};
use ulplab_reports::{Case, Fault, Record};

use crate::bits::{Parts, Point};
use crate::format::{Format, two_to};
use crate::metric::{Class, Score, Target};
use crate::reference::{self, Exact, Reference, Screen};
use crate::{Error, Result, numbers};

const FIRST_PRECISION: u32 = 120;
const MAX_PRECISION: u32 = 1 << 14;
/// The last bits of an inexact value, which a rounding may not depend on.
const DOUBTFUL_BITS: i32 = 8;

/// An input and a subject's result. They sort by their bits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sample {
    pub point: Point,
    pub got: Parts,
}

/// A reference function with the dtypes of its operands and its result.
pub struct Oracle {
    pub reference: &'static Reference,
    /// One per component of a [`Point`].
    pub inputs: Vec<Format>,
    pub output: Format,
    /// Components per operand and per result: 1 or 2.
    pub parts: usize,
    allows_flush: bool,
}

pub fn overflow_of(record: &Record) -> Result<Overflow> {
    Ok(record.settings.overflow.as_deref().map_or(Ok(Overflow::default()), str::parse)?)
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
            if !result.is_floating() {
                return Err(Error::IntegerResult(result));
            }
            if is_complex(dtype) != is_complex(result) {
                return Err(Error::ResultDType { op, operand: dtype, result });
            }
        }
        let parts = if is_complex(result) { 2 } else { 1 };
        let inputs = operands.iter().flat_map(|&dtype| vec![Format::new(dtype, overflow); parts]).collect();
        Ok(Self { reference, inputs, output: Format::new(result, overflow), parts, allows_flush: false })
    }

    /// The one that an audit had.
    pub fn of_record(record: &Record) -> Result<Self> {
        let reference = reference::find(&record.op)?;
        let operand = |index| record.operand_dtypes.get(index).unwrap_or(&record.dtype).parse();
        let operands: Vec<DType> = (0..reference.operands.len()).map(operand).collect::<ulplab_kernels::Result<_>>()?;
        let result = record.result_dtype.as_ref().unwrap_or(&record.dtype).parse()?;
        Ok(Self::new(reference, &operands, result, overflow_of(record)?)?.allowing_flush(record.allow_flush))
    }

    pub fn allowing_flush(self, allows_flush: bool) -> Self {
        Self { allows_flush, ..self }
    }

    /// Zero in place of the smallest subnormal, for an exact value below that, may be a rounding or a flush. It counts as
    /// a flush where those are allowed.
    #[inline]
    pub fn judge(&self, target: &Target, got: u64) -> Score {
        let score = target.score(got, self.output);
        let is_flush =
            self.allows_flush && score.misrounded && target.class == Class::Tiny && self.output.magnitude(got) == 0;
        if is_flush { Fault::FlushedResult.into() } else { score }
    }

    /// The reference's screen, if it has enough spare bits to be of use.
    pub fn screen(&self) -> Option<Screen> {
        let is_narrow = self.output.precision <= 24 && self.inputs.iter().all(|format| format.precision <= 32);
        self.reference.screen.filter(|_| self.parts == 1 && is_narrow)
    }

    /// Each part of the result at this precision.
    pub fn evaluate(&self, point: &Point, precision: u32) -> Vec<Exact> {
        let values: Vec<Float> = self.inputs.iter().zip(point).map(|(format, &bits)| format.exact(bits)).collect();
        match self.reference.complex.filter(|_| self.parts == 2) {
            Some(complex) => complex(&Complex::with_val(53, (&values[0], &values[1])), precision).into(),
            None => {
                let exact = (self.reference.real)(&values, precision);
                vec![Exact {
                    any_sign: exact.any_sign || self.reference.has_any_zero && exact.value.is_zero(),
                    ..exact
                }]
            }
        }
    }

    /// Each part of the result, at a precision that decides its rounding.
    pub fn decide(&self, point: &Point) -> Result<Vec<Exact>> {
        let mut precision = FIRST_PRECISION;
        while precision <= MAX_PRECISION {
            let parts = self.evaluate(point, precision);
            if !parts.iter().all(|part| part.is_known) {
                break;
            }
            if parts.iter().all(|part| self.is_decided(part)) {
                return Ok(parts);
            }
            precision *= 2;
        }
        Err(Error::Undecided { op: self.reference.name, inputs: self.operands(point).join(" ") })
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

    /// IEEE 754 has a signalling NaN give NaN even where a quiet one does not, as in pow(1, NaN). C leaves that open.
    pub fn is_signalled(&self, point: &Point, got: &Parts) -> bool {
        self.parts == 1
            && self.output.value(got[0]).is_nan()
            && self.inputs.iter().zip(point).any(|(format, &bits)| format.is_signalling(bits))
    }

    /// The targets that this result is held to.
    pub fn targets_of(&self, point: &Point, got: &Parts) -> Result<Vec<Target>> {
        if self.is_signalled(point, got) {
            Ok(vec![Target::of_f64(f64::NAN, self.output)])
        } else {
            self.targets(point)
        }
    }

    /// Scores each part of a result with MPFR. The second score of a real result is empty.
    pub fn score(&self, point: &Point, got: &Parts) -> Result<[Score; 2]> {
        self.score_against(&self.targets_of(point, got)?, point, got)
    }

    pub fn score_against(&self, targets: &[Target], point: &Point, got: &Parts) -> Result<[Score; 2]> {
        let mut scores = [Score::default(); 2];
        for (part, target) in targets.iter().enumerate() {
            scores[part] = self.judge(target, got[part]);
            if let Some(flushed) = self.flushed(point).filter(|_| scores[part].is_wrong())
                && self.targets(&flushed)?[part].score(got[part], self.output).is_right()
            {
                scores[part] = Fault::FlushedInput.into();
            }
        }
        Ok(scores)
    }

    /// The point with zeros for its subnormal operands, if it has any.
    #[inline]
    pub fn flushed(&self, point: &Point) -> Option<Point> {
        let mut flushed = *point;
        for (bits, format) in flushed.iter_mut().zip(&self.inputs).filter(|(bits, format)| format.is_subnormal(**bits))
        {
            *bits = format.with_sign(0, format.value(*bits) < 0.0);
        }
        (flushed != *point).then_some(flushed)
    }

    /// The real components' values. Exact, except for integers beyond 2^53.
    pub fn values(&self, point: &Point) -> Vec<f64> {
        self.inputs.iter().zip(point).map(|(format, &bits)| format.value(bits)).collect()
    }

    /// The name of a component of a [`Point`].
    pub fn component_name(&self, component: usize) -> String {
        let part = if self.parts == 2 { ["re ", "im "][component % 2] } else { "" };
        format!("{part}{}", self.reference.operands[component / self.parts].name)
    }

    /// The operands in decimal.
    pub fn operands(&self, point: &Point) -> Vec<String> {
        let operands = self.inputs.chunks(self.parts).zip(point.chunks(self.parts));
        operands.map(|(formats, bits)| numbers::operand(formats[0], bits, self.output)).collect()
    }

    /// A point with the result that `results` begins with.
    pub fn sample(&self, point: Point, results: &[u64]) -> Sample {
        Sample { point, got: [results[0], if self.parts == 2 { results[1] } else { 0 }] }
    }

    /// The same, with all NaNs alike.
    pub fn with_usual_nan(&self, Sample { point, got }: Sample) -> Sample {
        Sample { point, got: got.map(|bits| self.output.with_usual_nan(bits)) }
    }

    /// The sample with these bit patterns, as a record writes them.
    pub fn parse_sample(&self, inputs: &[impl AsRef<str>], result: &[impl AsRef<str>]) -> Option<Sample> {
        let mut sample = Sample { point: Point::default(), got: Parts::default() };
        for (index, format) in self.inputs.iter().enumerate() {
            sample.point[index] = format.parse_hex(inputs.get(index)?.as_ref())?;
        }
        for part in 0..self.parts {
            sample.got[part] = self.output.with_usual_nan(self.output.parse_hex(result.get(part)?.as_ref())?);
        }
        Some(sample)
    }

    /// Everything that a record says about one input.
    pub fn case(&self, Sample { point, got }: &Sample) -> Result<Case> {
        let targets = self.targets_of(point, got)?;
        let [re, im] = self.score_against(&targets, point, got)?;
        let error_ulp = re.fault.or(im.fault).is_none().then(|| re.error.max(im.error));
        let rounded: Vec<u64> = targets.iter().map(|target| target.rounded).collect();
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
