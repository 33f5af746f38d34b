//! The audits of a report: each of ulplab's kernels, in every dtype and mode that it has.

use ulplab_kernels::ops::{self, Entry};
use ulplab_kernels::{Category, Context, DType, Device, Mode, Overflow};
use ulplab_reports::Record;

use crate::oracle::overflow_of;
use crate::{Audit, MatrixAudit, Plan, Progress, Result, Subject, Ulplab, reference};

/// How many inputs a survey tries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Depth {
    /// The `auto` plan.
    Sampled,
    /// Every input, wherever real float operands have up to 2^32, and larger matrices.
    Exhaustive,
}

/// One audit of a survey.
#[derive(Clone, Copy, Debug)]
pub struct Planned {
    op: Entry,
    dtype: DType,
    context: Context,
    device: Device,
    depth: Depth,
}

impl Planned {
    /// The op's name.
    pub fn op(&self) -> &'static str {
        self.op.name()
    }

    /// The operands' dtype.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// Whether this record is of its kernel, on whatever inputs.
    pub fn has_kernel_of(&self, record: &Record) -> bool {
        let mode = record.settings.mode.as_deref().unwrap_or(Mode::Accurate.name());
        record.is_ours()
            && (self.op(), self.dtype.name(), self.context.mode().name()) == (&record.op, &record.dtype, mode)
    }

    /// Runs it.
    pub fn run(&self, seed: u64, progress: Progress) -> Result<Record> {
        let ours = Ulplab::new(self.op(), self.context)?.on(self.device)?;
        audit(self.op(), &ours, self.dtype, self.depth, self.context.overflow(), seed, progress)
    }
}

/// The audit that a report makes of any subject.
pub fn audit(
    op: &str,
    subject: &dyn Subject,
    dtype: DType,
    depth: Depth,
    overflow: Overflow,
    seed: u64,
    progress: Progress,
) -> Result<Record> {
    let is_real = dtype.category() == Category::Float;
    if let Some(entry) = ops::entry(op).ok().filter(|entry| entry.takes_matrices()) {
        // MPFR's time goes with the cube of the size, and is 3 to 4 times more for a gradient or complex numbers.
        let larger = usize::from(is_real && dtype.size() >= 4) + usize::from(depth == Depth::Exhaustive) * 2;
        let sizes = &[2, 3, 4, 8, 16, 32, 64][..larger + if matches!(entry, Entry::MatrixExp) { 4 } else { 3 }];
        return MatrixAudit::new(op)?
            .sizes(sizes)?
            .overflow(overflow)
            .seed(seed)
            .progress(progress)
            .run(subject, dtype);
    }
    let function = reference::find(op)?;
    let can_sweep = is_real && dtype.size() * function.operands.len() <= 4;
    let plan = if depth == Depth::Exhaustive && can_sweep { Plan::All } else { Plan::Auto };
    Audit::against(function).plan(plan).overflow(overflow).seed(seed).progress(progress).run(subject, dtype)
}

/// Makes the audit that a record describes, with its seed. Its limit stands in for a subject that claims none.
pub fn repeat(record: &Record, subject: &dyn Subject, progress: Progress) -> Result<Record> {
    let (dtype, seed, overflow): (DType, _, _) = (record.dtype.parse()?, record.seed(0), overflow_of(record)?);
    let result = record.result_dtype.as_deref().map_or(Ok(dtype), str::parse)?;
    let new = if ops::entry(&record.op).is_ok_and(Entry::takes_matrices) {
        let sizes: Vec<usize> = record.sizes.iter().map(|&size| size as usize).collect();
        let audit = MatrixAudit::new(&record.op)?.families(&record.families)?.sizes(&sizes)?;
        audit.overflow(overflow).seed(seed).progress(progress).run(subject, dtype)?
    } else {
        let unnamed = if record.exhaustive { Plan::All } else { Plan::Auto };
        let plan = if record.inputs.is_empty() { unnamed } else { record.inputs.parse()? };
        let audit = Audit::new(&record.op)?.plan(plan).ranges(&record.ranges).result_dtype(result);
        let audit = audit.allow_flush(record.allow_flush).overflow(overflow).seed(seed);
        audit.progress(progress).run(subject, dtype)?
    };
    let new = Record { bound: if record.is_ours() { new.bound } else { new.bound.or(record.bound) }, ..new };
    Ok(Record { passed: new.holds_bound(), ..new })
}

/// The audits, op by op, with the dtypes that most people use first. `context` gives all but the mode.
/// Without one, fast mode is audited too wherever it is another kernel.
pub fn audits(context: Context, mode: Option<Mode>, device: Device, depth: Depth) -> Vec<Planned> {
    let mut dtypes = DType::ALL.to_vec();
    dtypes.sort_by_key(|dtype| (!dtype.is_floating(), dtype.is_floating() && dtype.size() == 1));
    let mut audits = Vec::new();
    for op in ops::entries().filter(|op| !matches!(op, Entry::Tile | Entry::Repeat)) {
        for &dtype in dtypes.iter().filter(|&&dtype| op.supports(dtype)) {
            let is_usual = |mode| mode == Mode::Accurate || op.has_fast_kernel(dtype);
            let modes = Mode::ALL.iter().filter(|&&each| mode.map_or(is_usual(each), |named| named == each));
            audits.extend(modes.map(|&mode| Planned { op, dtype, context: context.with_mode(mode), device, depth }));
        }
    }
    audits
}
