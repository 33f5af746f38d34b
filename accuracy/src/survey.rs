//! The audits of a report: each of ulplab's kernels, in every dtype and mode that it has.

use ulplab_kernels::ops::{self, Entry};
use ulplab_kernels::{Context, DType, Device, Mode};
use ulplab_reports::Record;

use crate::audit::{Audit, Depth};
use crate::error::Result;
use crate::reference;
use crate::subject::Ulplab;
use crate::support::Progress;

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
        let audit = Audit::usual(reference::find(self.op())?, self.dtype.into(), self.depth);
        audit.overflow(self.context.overflow()).seed(seed).progress(progress).run(&ours, self.dtype)
    }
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
