//! The allowance of an elementwise formula, one point at a time.

use super::{Expected, Footnote, Gauge, Standing, Verdict};
use crate::error::Result;
use crate::exact::{Formula, Mode, PointEstimator, Precision, Roundings};
use crate::number::{DType, Format, Overflow};

/// Grades single results. Every method takes one value for each operand.
#[derive(Clone, Debug)]
pub struct PointAllowance {
    estimator: PointEstimator,
    pub gauge: Gauge,
}

impl PointAllowance {
    /// Without `steps`, they are f32, or f64 for a result of f64.
    pub fn new(
        formula: &Formula,
        operands: &[DType],
        result: DType,
        overflow: Overflow,
        steps: Option<Precision>,
    ) -> Result<Self> {
        let roundings = Roundings::new(result, steps)?;
        let estimator = PointEstimator::new(formula, operands, roundings)?;
        Ok(Self { gauge: Gauge::new(Format::new(result, overflow), estimator.program(), roundings), estimator })
    }

    /// The exact value with its reach. Ask [`Gauge::rejects_zero`] and [`Gauge::allowed`] about it.
    pub fn expected(&self, operands: &[f64], exact: Expected) -> Expected {
        self.gauge.reaching(exact, self.estimator.estimate(operands, Mode::Plain))
    }

    /// The verdict on a result, given what [`expected`](Self::expected) gave.
    pub fn judge(&self, operands: &[f64], expected: &Expected, got: f64) -> Verdict {
        let verdict = self.gauge.judge(expected, got, &mut |mode| Some(self.estimator.estimate(operands, mode)));
        let format = self.gauge.format;
        if got == 0.0
            && format.magnitude(format.round(expected.value)) == 0
            && format.round(got) != format.round(expected.value)
        {
            return Verdict::SIGN_OF_ZERO;
        }
        // Steps in another order easily make a NaN of an infinity, and either shows that something has overflowed.
        let has_infinities = expected.value.is_infinite() && operands.iter().any(|operand| operand.is_infinite());
        if verdict.standing == Standing::Beyond && got.is_nan() && has_infinities && !self.gauge.is_one_operation {
            return Verdict { standing: Standing::Footnote(Footnote::Indeterminate), share: 0.0, strain: 0.0 };
        }
        verdict
    }
}
