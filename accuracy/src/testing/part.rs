//! One result of a kernel, or one gradient, as it was judged.

use std::sync::Arc;

use ulplab_reports::{Grade, Record};

use super::replay::Replay;
use crate::array::{Array, list_shapes};
use crate::audit::Audit;
use crate::error::{Error, Result};
use crate::reference::{Metric, Reference};
use crate::subject::Subject;

/// A record, and what a message says beside it.
#[derive(Clone, Debug)]
pub struct Part {
    /// What the reference is called. By default that is the record's `op`.
    pub title: String,
    /// Which part it is, such as `gradient of w`. It is empty for a kernel's only result.
    pub label: String,
    /// The figures.
    pub record: Record,
    /// That of the result, if there was one call.
    pub shape: Option<Vec<usize>>,
    /// The names of the reference's operands.
    pub operands: Vec<String>,
    pub(super) replay: Option<Arc<Replay>>,
}

impl Part {
    /// Any record, with no replay.
    pub fn new(record: Record) -> Self {
        Self { title: record.op.clone(), label: String::new(), record, shape: None, operands: Vec::new(), replay: None }
    }

    /// A record of an audit against this reference.
    pub fn of_reference(record: Record, reference: &Reference) -> Self {
        Self { operands: reference.operand_names().into_iter().map(String::from).collect(), ..Self::new(record) }
    }

    /// Scores a result, and keeps a replay if it fails. Axes of size 1 do not matter in its shape. The kernel that gave
    /// it helps to find the cause of a failure, and is called only on operands of the same shapes.
    pub fn judge(audit: &Audit, operands: &[Array], result: &Array, kernel: Option<&dyn Subject>) -> Result<Self> {
        let (reference, shapes) = (audit.reference(), operands.iter().map(Array::shape).collect::<Vec<_>>());
        let wanted = reference.result_shape(&shapes)?;
        if !wanted.iter().filter(|&&size| size != 1).eq(result.shape().iter().filter(|&&size| size != 1)) {
            return Err(Error::refused(format!(
                "the result has shape {:?}, but the reference gives {wanted:?} for operands of {}",
                result.shape(),
                list_shapes(&shapes)
            )));
        }
        let keeps_shape = reference.metric() == Metric::Allowance;
        let fitted = if keeps_shape { result.view() } else { result.view().reshaped(&wanted)? };
        let record = audit.score_by(kernel, operands, &fitted)?;
        let replay = (record.passed == Some(false)).then(|| Replay::new(audit, operands, &fitted, &record));
        let replay = replay.transpose()?.map(Arc::new);
        Ok(Self { shape: Some(result.shape().into()), replay, ..Self::of_reference(record, reference) })
    }

    /// A record with none is inconclusive.
    pub fn grade(&self) -> Grade {
        self.record.grade.unwrap_or(Grade::Inconclusive)
    }

    /// Whether its grade is too low, or it broke another requirement.
    pub fn fails(&self) -> bool {
        !self.record.passed.unwrap_or(self.grade().passes())
    }

    /// Whether it is inconclusive only because every exact value is zero or not finite, and it has just those values.
    /// The gradient of an input that does not matter is so.
    pub(super) fn is_trivially_right(&self) -> bool {
        let Record { misrounded, faults, undecided, matrices, findings, .. } = &self.record;
        self.grade() == Grade::Inconclusive
            && (*misrounded, *undecided, matrices.len()) == (0, None, 0)
            && faults.iter().all(|fault| fault.kind == ulplab_reports::Fault::WrongZeroSign)
            && !findings.iter().any(|finding| finding.tells_of_variation() && !finding.footnote)
    }

    /// The record for a report of many tests, in which this one has that name.
    pub fn record_for(&self, test: &str) -> Record {
        let mut record = Record { subject: test.into(), ..self.record.clone() };
        if self.title != record.op {
            // The command line does not know the title, so no command is offered to explain a case.
            record.cases_mut().for_each(|case| case.input_bits.clear());
            record.op.clone_from(&self.title);
        }
        record
    }
}
