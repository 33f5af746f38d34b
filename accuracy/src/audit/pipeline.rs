//! The steps that every audit takes: check the settings, get results, measure them, and hold the record to its bound.

use ulplab_reports::{Record, Settings};

use super::builder::Audit;
use super::{elementwise, matrices};
use crate::array::{Array, ToArray};
use crate::error::{Error, Result, Setting};
use crate::files::{Given, Source, share_shape};
use crate::number::DType;
use crate::plan::Plan;
use crate::reference::{Definition, Metric, References};
use crate::subject::Subject;

/// The most elements that a subject is given in one call.
const MAX_CALL: u64 = 1 << 28;

impl Audit<'_> {
    /// Measures `subject` on operands of `dtype` that the lab chooses.
    pub fn run(&self, subject: &dyn Subject, dtype: impl Into<DType>) -> Result<Record> {
        self.check_settings(false)?;
        let dtypes = vec![dtype.into(); self.reference.operand_names().len()];
        let result = self.result_dtype_of(subject, &dtypes)?;
        let heading = self.heading(&dtypes, result, Some(subject))?;
        judged(match self.reference.0 {
            Definition::Elementwise(_) => elementwise::drawn(self, heading, subject, &dtypes, result),
            Definition::Matrix(function) => matrices::drawn(self, heading, subject, function, dtypes[0]),
        })
    }

    /// Measures `subject` on these operands. It is called once on the whole of them. For an elementwise function they
    /// are broadcast to one shape first, and the probes follow.
    pub fn run_on(&self, subject: &dyn Subject, operands: &[impl ToArray]) -> Result<Record> {
        self.call_and_measure(subject, sources(operands)?)
    }

    /// Scores a result that was computed elsewhere. The operands may differ in dtype. With [`ranges`](Self::ranges),
    /// only the elements whose operands lie in those count.
    pub fn score(&self, operands: &[impl ToArray], result: &impl ToArray) -> Result<Record> {
        self.measure(sources(operands)?, result.to_array()?.into(), None)
    }

    /// [`run_on`](Self::run_on) for a user's files if there is a subject, and otherwise [`score`](Self::score), which
    /// reads those of an elementwise function a block at a time. There must be a subject or a result, and not both.
    pub fn of_files(&self, Given { operands, result, arrays }: Given, subject: Option<&dyn Subject>) -> Result<Record> {
        let record = match (result, subject) {
            (None, Some(subject)) => self.call_and_measure(subject, operands)?,
            (Some(result), None) => self.measure(operands, result, None)?,
            _ => return Err(Error::refused("give either a subject or its result")),
        };
        Ok(Record { arrays, ..record })
    }

    fn call_and_measure(&self, subject: &dyn Subject, mut operands: Vec<Source>) -> Result<Record> {
        // What cannot be scored is refused before the call.
        self.check_settings(true)?;
        share_shape(operands.iter_mut().collect())?;
        let mut shape = self.reference.result_shape(&operands.iter().map(Source::shape).collect::<Vec<_>>())?;
        // Not every library takes an array with no dimension.
        shape.resize(shape.len().max(1), 1);
        match shape.iter().map(|&size| size as f64).product() {
            0.0 => return Err(Error::NoInputs("the operands have no elements".into())),
            count if count > MAX_CALL as f64 => return Err(Error::TooLargeForACall { count, limit: MAX_CALL }),
            _ => {}
        }
        let whole = operands.into_iter().map(|operand| Ok(operand.into_array()?.broadcast_to(&shape)));
        let operands: Vec<Array> = whole.collect::<Result<_>>()?;
        let own = operands[0].dtype();
        let is_kept = own.is_floating() && operands.iter().all(|operand| operand.dtype() == own);
        let result = subject.evaluate_checked(&operands, &shape, self.result.or(is_kept.then_some(own)))?;
        self.measure(operands.into_iter().map(Source::from).collect(), result.into(), Some(subject))
    }

    fn measure<'s>(
        &self,
        operands: Vec<Source<'s>>,
        result: Source<'s>,
        subject: Option<&dyn Subject>,
    ) -> Result<Record> {
        self.check_settings(true)?;
        if self.result.is_some_and(|named| named != result.dtype()) {
            return Err(self.unused(Setting::ResultDType));
        }
        let dtypes: Vec<DType> = operands.iter().map(Source::dtype).collect();
        let heading = Record { inputs: "given".into(), ..self.heading(&dtypes, result.dtype(), subject)? };
        judged(match self.reference.0 {
            Definition::Elementwise(_) => elementwise::given(self, heading, subject, operands, result),
            Definition::Matrix(_) => matrices::given(self, heading, subject, operands, result),
        })
    }

    fn unused(&self, setting: Setting) -> Error {
        Error::Unused { op: self.reference.name().into(), setting }
    }

    /// A setting that is passed over would make the record say what was not done.
    fn check_settings(&self, is_given: bool) -> Result<()> {
        if let Some(limit) = self.limit.filter(|limit| !(0.0..f64::INFINITY).contains(&limit.max_ulp)) {
            return Err(Error::Limit(limit.max_ulp));
        }
        // A record knows its reference by name alone.
        References::default().with(&self.reference)?;
        let is_elementwise = self.reference.metric() == Metric::Elementwise;
        let settings = [
            (Setting::Plan, self.plan != Plan::Auto, is_elementwise && !is_given),
            (Setting::Ranges, !self.ranges.is_empty(), is_elementwise),
            (Setting::Families, !self.families.is_empty() || !self.sizes.is_empty(), !is_elementwise && !is_given),
            (Setting::Pieces, self.shard.is_some() || self.checkpoints.is_some(), is_elementwise && !is_given),
            (Setting::Flush, self.allow_flush, is_elementwise),
        ];
        let unusable = settings.into_iter().find(|&(_, is_set, is_usable)| is_set && !is_usable);
        unusable.map_or(Ok(()), |(setting, ..)| Err(self.unused(setting)))
    }

    fn result_dtype_of(&self, subject: &dyn Subject, dtypes: &[DType]) -> Result<DType> {
        let dtype = dtypes[0];
        match (self.reference.metric(), self.result) {
            (Metric::Normwise, _) if !dtype.is_floating() => {
                Err(Error::Operand { op: self.reference.name().into(), dtype: dtype.name() })
            }
            (Metric::Normwise, Some(named)) if named != dtype => Err(self.unused(Setting::ResultDType)),
            (_, None) if !dtype.is_floating() => {
                let ones = vec![Array::from_bits([1].into_iter(), dtype); dtypes.len()];
                Ok(subject.evaluate_checked(&ones, &[1], None)?.dtype())
            }
            (_, named) => Ok(named.unwrap_or(dtype)),
        }
    }

    /// The record, with nothing measured yet.
    fn heading(&self, operands: &[DType], result: DType, subject: Option<&dyn Subject>) -> Result<Record> {
        self.reference.check_dtypes(operands, result)?;
        let differ = operands.iter().any(|&dtype| dtype != operands[0]);
        let overflow = (result == DType::F8E4M3Fn).then(|| self.overflow.to_string());
        Ok(Record {
            op: self.reference.name().into(),
            dtype: operands[0].to_string(),
            operand_dtypes: operands.iter().filter(|_| differ).map(DType::to_string).collect(),
            result_dtype: (result != operands[0]).then(|| result.to_string()),
            subject: subject.map_or("tensor".into(), Subject::name),
            subject_version: subject.and_then(Subject::version),
            settings: Settings { overflow, ..subject.map(Subject::settings).unwrap_or_default() },
            bound: self.limit,
            ranges: self.ranges.clone(),
            allow_flush: self.allow_flush,
            ..Record::default()
        })
    }
}

fn sources(arrays: &[impl ToArray]) -> Result<Vec<Source<'_>>> {
    arrays.iter().map(|array| Ok(array.to_array()?.into())).collect()
}

fn judged(record: Result<Record>) -> Result<Record> {
    record.map(|record| Record { passed: record.holds_bound(), ..record })
}
